// Formatted output to a stream.
#include <stdio.h>

#include "../../start/export.h"
#include "../../start/machine.h"
#include "console.h"
#include "format.h"

WRITE_TO_CONSOLE

struct stream_output {
    struct output output;
    FILE *stream;
    // 0 or EOF.
    int status;
    char buffer[128];
};

static void flush(struct output *output) {
    struct stream_output *buffered = (struct stream_output *)output;
    size_t count = output->next - buffered->buffer;
    output->next = buffered->buffer;
    output->room = sizeof buffered->buffer;
    if (count > 0) buffered->status |= __stream_write(buffered->buffer, count, buffered->stream);
}

EXPORT int vfprintf(FILE *stream, const char *format, va_list arguments) {
    struct stream_output buffered;
    buffered.output = (struct output){buffered.buffer, sizeof buffered.buffer, 0, flush};
    buffered.stream = stream, buffered.status = 0;
    int count = __format(&buffered.output, format, arguments);
    flush(&buffered.output);
    return count | buffered.status;
}

EXPORT int vprintf(const char *format, va_list arguments) { return vfprintf(NULL, format, arguments); }

EXPORT int printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int count = vfprintf(NULL, format, arguments);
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

// newlib's name for a printf without floats.
EXPORT int iprintf(const char *, ...) __attribute__((alias("printf"), format(printf, 1, 2)));
