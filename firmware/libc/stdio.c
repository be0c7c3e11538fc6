// Characters and lines, to and from the console.
#include <stdio.h>
#include <string.h>

#include "../start/export.h"
#include "../start/machine.h"

struct __stream {
    char unused;
};

static const FILE streams[3];

EXPORT FILE *const stdin = (FILE *)&streams[0];
EXPORT FILE *const stdout = (FILE *)&streams[1];
EXPORT FILE *const stderr = (FILE *)&streams[2];

EXPORT int fputc(int character, FILE *stream) {
    (void)stream;
    char byte = character;
    __console_write(&byte, 1);
    return (unsigned char)byte;
}

EXPORT int putc(int character, FILE *stream) { return fputc(character, stream); }
EXPORT int putchar(int character) { return fputc(character, stdout); }

EXPORT int fputs(const char *string, FILE *stream) {
    (void)stream;
    __console_write(string, strlen(string));
    return 0;
}

EXPORT int puts(const char *string) {
    fputs(string, stdout);
    return fputc('\n', stdout);
}

EXPORT size_t fwrite(const void *items, size_t size, size_t count, FILE *stream) {
    (void)stream;
    __console_write(items, size * count);
    return size ? count : 0;
}

// Nothing is buffered, so these have nothing to do.
EXPORT int fflush(FILE *stream) { return (void)stream, 0; }
EXPORT void setbuf(FILE *stream, char *buffer) { (void)stream, (void)buffer; }

EXPORT int setvbuf(FILE *stream, char *buffer, int mode, size_t size) {
    return (void)stream, (void)buffer, (void)mode, (void)size, 0;
}

EXPORT int fgetc(FILE *stream) { return stream == stdin ? __console_read() : EOF; }
EXPORT int getc(FILE *stream) { return fgetc(stream); }
EXPORT int getchar(void) { return fgetc(stdin); }

EXPORT char *fgets(char *line, int size, FILE *stream) {
    int length = 0, character = 0;
    while (length < size - 1 && character != '\n' && (character = fgetc(stream)) != EOF) line[length++] = character;
    if (size <= 0 || (length == 0 && character == EOF)) return NULL;
    line[length] = 0;
    return line;
}
