// The streams of a program that opens no file: all three are the console, and keep no state.
//
// stream.c overrides the weak functions when a program uses anything more, so that the others pay nothing for it.
#ifndef CONSOLE_H
#define CONSOLE_H

#include <stdio.h>

// The descriptor of a standard stream. Any other is the head of a larger structure.
struct __stream {
    char number;
};

// A null stream is stdout. Returns 0, or EOF if not all was written.
int __stream_write(const char *bytes, size_t count, FILE *);
int __stream_put(int character, FILE *);
int __stream_read(FILE *);

#define WRITE_TO_CONSOLE                                                                       \
    __attribute__((weak)) int __stream_write(const char *bytes, size_t count, FILE *stream) { \
        return (void)stream, __console_write(bytes, count), 0;                                 \
    }

#endif
