// Formatted output to the console.
#include <stdio.h>

#include "../start/export.h"
#include "../start/machine.h"
#include "format.h"

struct console_output {
    struct output output;
    char buffer[128];
};

static void flush(struct output *output) {
    struct console_output *console = (struct console_output *)output;
    if (output->next != console->buffer) __console_write(console->buffer, output->next - console->buffer);
    output->next = console->buffer;
    output->room = sizeof console->buffer;
}

EXPORT int vprintf(const char *format, va_list arguments) {
    struct console_output console;
    console.output = (struct output){console.buffer, sizeof console.buffer, 0, flush};
    int count = __format(&console.output, format, arguments);
    flush(&console.output);
    return count;
}

EXPORT int vfprintf(FILE *stream, const char *format, va_list arguments) {
    (void)stream;
    return vprintf(format, arguments);
}

EXPORT int printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int count = vprintf(format, arguments);
    va_end(arguments);
    return count;
}

EXPORT int fprintf(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int count = vfprintf(stream, format, arguments);
    va_end(arguments);
    return count;
}
