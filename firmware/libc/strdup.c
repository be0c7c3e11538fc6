#include <stdlib.h>
#include <string.h>

#include "../start/export.h"

EXPORT char *strndup(const char *string, size_t most) {
    size_t length = strnlen(string, most);
    char *copy = malloc(length + 1);
    if (!copy) return NULL;
    copy[length] = 0;
    return memcpy(copy, string, length);
}

EXPORT char *strdup(const char *string) {
    return strndup(string, (size_t)-1);
}
