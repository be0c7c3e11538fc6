// Formatted input from a stream.
#include "../../start/export.h"
#include "scan.h"

EXPORT int vfscanf(FILE *stream, const char *format, va_list arguments) {
    struct input input = {stream, fgetc, NOT_READ, 0, -1};
    int count = __scan(&input, format, arguments);
    if (input.ahead >= 0) ungetc(input.ahead, stream);
    return count;
}

EXPORT int vscanf(const char *format, va_list arguments) { return vfscanf(stdin, format, arguments); }

EXPORT int fscanf(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int count = vfscanf(stream, format, arguments);
    va_end(arguments);
    return count;
}

EXPORT int scanf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int count = vfscanf(stdin, format, arguments);
    va_end(arguments);
    return count;
}
