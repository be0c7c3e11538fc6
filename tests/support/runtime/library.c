// What picolibc asks of a system that has a console, but no files and no clock.
#include <stdio.h>

#include "system.h"

static int put(char character, FILE *file) {
    (void)file;
    system_put(character);
    return (unsigned char)character;
}

static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdin = &console, *const stdout = &console, *const stderr = &console;

static int unsupported(void) { return -1; }

#define UNSUPPORTED(name) int name##_stand_in(void) __asm__(#name) __attribute__((weak, alias("unsupported")))
UNSUPPORTED(open);
UNSUPPORTED(close);
UNSUPPORTED(read);
UNSUPPORTED(write);
UNSUPPORTED(lseek);
UNSUPPORTED(gettimeofday);
UNSUPPORTED(getpid);
UNSUPPORTED(kill);
