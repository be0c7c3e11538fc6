#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "../start/export.h"

// Without printf, which is several times the size of a small program.
EXPORT void __assert_func(const char *file, int line, const char *function, const char *condition) {
    char buffer[12], *digits = buffer + sizeof buffer;
    *--digits = 0;
    do *--digits = '0' + (unsigned)line % 10;
    while ((line = (unsigned)line / 10) != 0);
    const char *parts[] = {file, ":", digits, ": ", function, ": assertion `", condition, "` failed\n"};
    for (unsigned i = 0; i < sizeof parts / sizeof *parts; i++) fputs(parts[i], stderr);
    abort();
}
