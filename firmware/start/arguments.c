// The command line, from the host. The build links this only for a `main` with parameters.
#include "export.h"
#include "semihost.h"

enum { LONGEST_LINE = 4096 };

// Returned in a0 and a1, where main expects them.
struct arguments {
    int count;
    char **values;
};

#if defined MACHINE_FINISHER

// QEMU's board. Without its `-semihosting` the call traps, so a handler steps over it and makes it fail.
static long ask_host(long *block) {
    long old_handler;
    __asm__ volatile("j 2f\n.balign 4\n"
                     "1: csrr a0, mepc\naddi a0, a0, 4\ncsrw mepc, a0\nli a0, -1\nmret\n"
                     "2: la %0, 1b\ncsrrw %0, mtvec, %0"
                     : "=r"(old_handler));
    long result = semihost(SEMIHOST_GET_COMMAND_LINE, block);
    __asm__ volatile("csrw mtvec, %0" : : "r"(old_handler) : "memory");
    return result;
}

#elif !defined MACHINE_UART16550 && !defined MACHINE_CONSOLE && !defined MACHINE_EXIT && !MACHINE_IDLE_IS_END

// The machine relies on a host anyway.
static long ask_host(long *block) {
    return semihost(SEMIHOST_GET_COMMAND_LINE, block);
}

#else
// The machine may be hardware, where a host call would trap.
#define HAS_NO_HOST
#endif

EXPORT struct arguments __fetch_arguments(void) {
    static char program[] = "";
#ifdef HAS_NO_HOST
    static char *values[] = {program, 0};
    return (struct arguments){1, values};
#else
    // Not zeroed at start-up, to save the time.
    static char line[LONGEST_LINE] __attribute__((section(".noinit")));
    static char *values[LONGEST_LINE / 2 + 2] __attribute__((section(".noinit")));
    int count = 0;
    if (ask_host((long[]){(long)line, sizeof line}) != 0) line[0] = 0;
    // Spaces separate words, except between double quotes.
    for (char *next = line; *next;) {
        if (*next == ' ') {
            next++;
            continue;
        }
        char end = *next == '"' ? *next++ : ' ';
        values[count++] = next;
        while (*next && !(*next == end && (end == ' ' || next[1] == ' ' || !next[1]))) next++;
        if (*next) *next++ = 0;
    }
    if (count == 0) values[count++] = program;
    values[count] = 0;
    return (struct arguments){count, values};
#endif
}
