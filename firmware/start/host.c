// Semihosting that does no harm on the machine's hardware.
#include "export.h"
#include "host.h"

#if MACHINE_HAS_DEBUGGER

EXPORT long __semihost(long operation, long *block) {
    return call_by_breakpoint(operation, block);
}

#elif MACHINE_MAY_BE_QEMU

enum { MSTATUS_MIE = 8 };

// Without QEMU's `-semihosting` the breakpoint traps, so a handler steps over it and makes it fail.
static long call_under_handler(long operation, long *block) {
    long status, handler, old_handler, installed, result = -1;
    __asm__ volatile("j 2f\n.balign 4\n"
                     "1: csrr a0, mepc\naddi a0, a0, 4\ncsrw mepc, a0\nli a0, -1\nmret\n"
                     "2: la %0, 1b"
                     : "=r"(handler));
    __asm__ volatile("csrrci %0, mstatus, %1" : "=r"(status) : "i"(MSTATUS_MIE));
    __asm__ volatile("csrrw %0, mtvec, %2\ncsrr %1, mtvec" : "=&r"(old_handler), "=r"(installed) : "r"(handler));
    // Some cores take only an aligned or vectored table.
    if (installed == handler) result = call_by_breakpoint(operation, block);
    __asm__ volatile("csrw mtvec, %0\ncsrw mstatus, %1" : : "r"(old_handler), "r"(status) : "memory");
    return result;
}

EXPORT long __semihost(long operation, long *block) {
    int is_tickrv = call_by_hint(SEMIHOST_ARGUMENTS_SIZE, 0, 0) != 0;
    return is_tickrv ? call_by_hint(operation, (long)block, -1) : call_under_handler(operation, block);
}

#else

EXPORT long __semihost(long operation, long *block) {
    return call_by_hint(operation, (long)block, -1);
}

#endif
