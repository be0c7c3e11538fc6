// The console and the exit as Linux system calls.
#include "system.h"

enum { CALL_WRITE = 64, CALL_EXIT = 93, STDOUT = 1 };

static char line[256];
static unsigned length;

static void system_call(long number, long first, long second, long third) {
#ifdef __riscv_32e
    register long call __asm__("t0") = number;
#else
    register long call __asm__("a7") = number;
#endif
    register long a0 __asm__("a0") = first;
    register long a1 __asm__("a1") = second;
    register long a2 __asm__("a2") = third;
    __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(call) : "memory");
}

static void flush(void) {
    if (length > 0) system_call(CALL_WRITE, STDOUT, (long)line, length);
    length = 0;
}

void system_start(void) {}

void system_put(char character) {
    line[length++] = character;
    if (character == '\n' || length == sizeof line) flush();
}

void _exit(int status) {
    flush();
    for (;;) system_call(CALL_EXIT, status, 0, 0);
}
