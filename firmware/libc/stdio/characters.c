// Characters and lines, to and from a stream.
#include <stdio.h>
#include <string.h>

#include "../../start/export.h"
#include "../../start/machine.h"
#include "console.h"

static const FILE streams[3] = {{0}, {1}, {2}};

EXPORT FILE *const stdin = (FILE *)&streams[0];
EXPORT FILE *const stdout = (FILE *)&streams[1];
EXPORT FILE *const stderr = (FILE *)&streams[2];

WRITE_TO_CONSOLE

__attribute__((weak)) int __stream_read(FILE *stream) { return stream == stdin ? __console_read() : EOF; }

__attribute__((weak)) int __stream_put(int character, FILE *stream) {
    char byte = character;
    return (void)stream, __console_write(&byte, 1), (unsigned char)byte;
}

EXPORT int fputc(int character, FILE *stream) { return __stream_put(character, stream); }
EXPORT int putc(int character, FILE *stream) { return fputc(character, stream); }
EXPORT int putchar(int character) { return fputc(character, stdout); }

EXPORT int fputs(const char *string, FILE *stream) { return __stream_write(string, strlen(string), stream); }

EXPORT int puts(const char *string) {
    return __stream_write(string, strlen(string), NULL) == 0 ? __stream_write("\n", 1, NULL) : EOF;
}

EXPORT size_t fwrite(const void *items, size_t size, size_t count, FILE *stream) {
    return size && __stream_write(items, size * count, stream) == 0 ? count : 0;
}

// No output is buffered, so these have nothing to do.
EXPORT int fflush(FILE *stream) { return (void)stream, 0; }
EXPORT void setbuf(FILE *stream, char *buffer) { (void)stream, (void)buffer; }

EXPORT int setvbuf(FILE *stream, char *buffer, int mode, size_t size) {
    return (void)stream, (void)buffer, (void)mode, (void)size, 0;
}

EXPORT int fgetc(FILE *stream) { return __stream_read(stream); }
EXPORT int getc(FILE *stream) { return fgetc(stream); }
EXPORT int getchar(void) { return fgetc(stdin); }

EXPORT char *fgets(char *line, int size, FILE *stream) {
    int length = 0, character = 0;
    while (length < size - 1 && character != '\n' && (character = fgetc(stream)) != EOF) line[length++] = character;
    if (size <= 0 || (length == 0 && character == EOF)) return NULL;
    line[length] = 0;
    return line;
}
