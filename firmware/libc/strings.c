// The string functions that come from BSD.
#include <string.h>
#include <strings.h>

#include "../start/export.h"

EXPORT int bcmp(const void *a, const void *b, size_t count) { return memcmp(a, b, count); }
EXPORT void bcopy(const void *from, void *to, size_t count) { memmove(to, from, count); }
EXPORT void bzero(void *block, size_t count) { memset(block, 0, count); }
EXPORT char *index(const char *string, int wanted) { return strchr(string, wanted); }
EXPORT char *rindex(const char *string, int wanted) { return strrchr(string, wanted); }
EXPORT int ffs(int word) { return word ? __builtin_ctz(word) + 1 : 0; }

EXPORT size_t strlcpy(char *to, const char *from, size_t room) {
    size_t length = strlen(from);
    if (room > 0) *(char *)mempcpy(to, from, length < room ? length : room - 1) = 0;
    return length;
}

EXPORT size_t strlcat(char *to, const char *from, size_t room) {
    size_t used = strnlen(to, room);
    return used + strlcpy(to + used, from, room - used);
}

EXPORT char *strsep(char **rest, const char *separators) {
    char *word = *rest;
    if (word && (*rest = strpbrk(word, separators)) != NULL) *(*rest)++ = 0;
    return word;
}
