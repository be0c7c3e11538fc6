// picolibc's standard streams, on the machine's console.
#include <stdio.h>

#include "../start/export.h"
#include "../start/machine.h"

static int put(char byte, FILE *stream) {
    (void)stream;
    __console_write(&byte, 1);
    return (unsigned char)byte;
}

static int get(FILE *stream) {
    (void)stream;
    int byte = __console_read();
    return byte < 0 ? _FDEV_EOF : byte;
}

static FILE input = FDEV_SETUP_STREAM(NULL, get, NULL, _FDEV_SETUP_READ);
static FILE output = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);

EXPORT FILE *const stdin = &input;
EXPORT FILE *const stdout = &output;
EXPORT FILE *const stderr = &output;
