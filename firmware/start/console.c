// The console: the machine's 16550 UART, its one-register console, or else the host's.
#include "export.h"
#include "machine.h"

#if defined MACHINE_UART16550

#define UART ((volatile unsigned char *)MACHINE_UART16550)
enum { DATA = 0, LINE_STATUS = 5, DATA_READY = 0x01, TRANSMITTER_EMPTY = 0x20 };

EXPORT void __console_write(const char *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        while (!(UART[LINE_STATUS] & TRANSMITTER_EMPTY)) continue;
        UART[DATA] = bytes[i];
    }
}

EXPORT int __console_read(void) {
    while (!(UART[LINE_STATUS] & DATA_READY)) continue;
    return UART[DATA];
}

#elif defined MACHINE_CONSOLE

EXPORT void __console_write(const char *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) *(volatile unsigned *)MACHINE_CONSOLE = (unsigned char)bytes[i];
}

EXPORT int __console_read(void) {
    return -1;
}

#else

#include "semihost.h"

enum { FOR_READING = 0, FOR_WRITING = 4 };

// Returns how many of the bytes were not transferred.
static long transfer(long operation, long mode, long *handle, const void *bytes, size_t count) {
    if (*handle < 0) *handle = semihost(SEMIHOST_OPEN, (long[]){(long)":tt", mode, 3});
    return semihost(operation, (long[]){*handle, (long)bytes, (long)count});
}

EXPORT void __console_write(const char *bytes, size_t count) {
    static long handle = -1;
    transfer(SEMIHOST_WRITE, FOR_WRITING, &handle, bytes, count);
}

EXPORT int __console_read(void) {
    static long handle = -1;
    unsigned char byte = 0;
    return transfer(SEMIHOST_READ, FOR_READING, &handle, &byte, 1) == 0 ? byte : -1;
}

#endif
