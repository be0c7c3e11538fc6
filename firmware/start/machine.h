// What the C library needs of a machine. A program may define these itself, to use a device of its own.
#ifndef MACHINE_H
#define MACHINE_H

#include <stddef.h>

void __console_write(const char *bytes, size_t count);

// The next byte, or -1 at the end of the input.
int __console_read(void);

_Noreturn void _exit(int status);

#endif
