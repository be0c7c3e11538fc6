// The "C" locale is the only one.
#include <limits.h>
#include <locale.h>
#include <string.h>

#include "../start/export.h"

EXPORT char *setlocale(int category, const char *name) {
    return (void)category, !name || !*name || strcmp(name, "C") == 0 || strcmp(name, "POSIX") == 0 ? "C" : NULL;
}

EXPORT struct lconv *localeconv(void) {
    static struct lconv conventions = {
        ".", "", "", "", "", "", "", "", "", "",
        CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX,
        CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX,
    };
    return &conventions;
}

EXPORT size_t strxfrm(char *to, const char *from, size_t room) {
    size_t length = strlen(from);
    if (length < room) memcpy(to, from, length + 1);
    return length;
}
