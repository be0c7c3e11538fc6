// Formatted output to a string.
#include <stdio.h>

#include "../../start/export.h"
#include "format.h"

EXPORT int vsnprintf(char *string, size_t size, const char *format, va_list arguments) {
    struct output output = {string, size > 0 ? size - 1 : 0, 0, NULL};
    int count = __format(&output, format, arguments);
    if (size > 0) *output.next = 0;
    return count;
}

EXPORT int vsprintf(char *string, const char *format, va_list arguments) {
    return vsnprintf(string, SIZE_MAX, format, arguments);
}

EXPORT int snprintf(char *string, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int count = vsnprintf(string, size, format, arguments);
    va_end(arguments);
    return count;
}

EXPORT int sprintf(char *string, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int count = vsnprintf(string, SIZE_MAX, format, arguments);
    va_end(arguments);
    return count;
}

// newlib's names for those without floats.
EXPORT int siprintf(char *, const char *, ...) __attribute__((alias("sprintf"), format(printf, 2, 3)));
EXPORT int sniprintf(char *, size_t, const char *, ...) __attribute__((alias("snprintf"), format(printf, 3, 4)));
