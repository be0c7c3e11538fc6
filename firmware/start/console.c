// The console: the machine's 16550, LiteX or PicoSoC UART, its one-register console, or else the host's.
#include "export.h"
#include "host.h"
#include "machine.h"

#if defined MACHINE_UART16550 || defined MACHINE_LITEX_UART

#ifdef MACHINE_UART16550

#define UART ((volatile unsigned char *)MACHINE_UART16550)
enum { DATA = 0, LINE_STATUS = MACHINE_LINE_STATUS, DATA_READY = 0x01, TRANSMITTER_EMPTY = 0x20 };

static inline int can_send(void) { return UART[LINE_STATUS] & TRANSMITTER_EMPTY; }
static inline int can_receive(void) { return UART[LINE_STATUS] & DATA_READY; }
static inline int receive(void) { return UART[DATA]; }

#else

#define UART ((volatile unsigned *)MACHINE_LITEX_UART)
enum { DATA = 0, TRANSMITTER_FULL = 1, RECEIVER_EMPTY = 2, PENDING_EVENTS = 4, RECEIVED = 2 };

static inline int can_send(void) { return !UART[TRANSMITTER_FULL]; }
static inline int can_receive(void) { return !UART[RECEIVER_EMPTY]; }

// Clearing the event is what takes the byte from the FIFO.
static inline int receive(void) {
    unsigned char byte = UART[DATA];
    UART[PENDING_EVENTS] = RECEIVED;
    return byte;
}

#endif

EXPORT void __console_write(const char *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        while (!can_send()) continue;
        UART[DATA] = bytes[i];
    }
}

EXPORT int __console_read(void) {
    // A serial line has no end, but a pipe into the simulator has. Its last bytes may still be in the UART.
    for (;;) {
        int has_ended = call_by_hint(SEMIHOST_INPUT_ENDED, 0, 0);
        if (can_receive()) return receive();
        if (has_ended) return -1;
    }
}

#elif defined MACHINE_PICOSOC_UART

#define UART ((volatile int *)MACHINE_PICOSOC_UART)
enum { DIVIDER, DATA, DIVIDER_AT_RESET = 1 };

// A rate that the program has set stands.
static inline void set_rate(void) {
    if (MACHINE_BAUD_DIVIDER > DIVIDER_AT_RESET && UART[DIVIDER] == DIVIDER_AT_RESET) {
        UART[DIVIDER] = MACHINE_BAUD_DIVIDER;
    }
}

// A store stalls until the line is free.
EXPORT void __console_write(const char *bytes, size_t count) {
    set_rate();
    for (size_t i = 0; i < count; i++) UART[DATA] = (unsigned char)bytes[i];
}

// With no byte, the register reads as -1.
EXPORT int __console_read(void) {
    set_rate();
    for (;;) {
        int has_ended = call_by_hint(SEMIHOST_INPUT_ENDED, 0, 0), byte = UART[DATA];
        if (byte >= 0 || has_ended) return byte;
    }
}

#elif defined MACHINE_CONSOLE

EXPORT void __console_write(const char *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) *(volatile unsigned *)MACHINE_CONSOLE = (unsigned char)bytes[i];
}

EXPORT int __console_read(void) {
    return -1;
}

#elif MACHINE_HAS_DEBUGGER

enum { FOR_READING = 0, FOR_WRITING = 4 };

// Returns how many of the bytes were not transferred.
static long transfer(long operation, long mode, long *handle, const void *bytes, size_t count) {
    if (*handle < 0) *handle = call_by_breakpoint(SEMIHOST_OPEN, (long[]){(long)":tt", mode, 3});
    return call_by_breakpoint(operation, (long[]){*handle, (long)bytes, (long)count});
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

#else

enum { STANDARD_INPUT, STANDARD_OUTPUT };

// The hardware drops the bytes, in as many cycles as tickrv takes to show them.
EXPORT void __console_write(const char *bytes, size_t count) {
    call_by_hint(SEMIHOST_WRITE, (long)(long[]){STANDARD_OUTPUT, (long)bytes, (long)count}, 0);
}

EXPORT int __console_read(void) {
    unsigned char byte = 0;
    return call_by_hint(SEMIHOST_READ, (long)(long[]){STANDARD_INPUT, (long)&byte, 1}, 1) == 0 ? byte : -1;
}

#endif
