// The end of a program: the machine's finisher, its exit or halt register, an idle loop, or else a call to the host.
#include "export.h"
#include "host.h"
#include "machine.h"

EXPORT _Noreturn void _exit(int status) {
#if defined MACHINE_FINISHER
    // The device takes 16 bits, and a failure must not become 0.
    unsigned code = status & 0xffff ? (unsigned)status : 1;
    *(volatile unsigned *)MACHINE_FINISHER = status == 0 ? 0x5555 : code << 16 | 0x3333;
#elif defined MACHINE_EXIT
    *(volatile int *)MACHINE_EXIT = status;
#else
    // Neither a halt nor an idle loop can tell of a failure.
    int has_ended = MACHINE_IDLE_IS_END && status == 0;
#ifdef MACHINE_HALT
    if (status == 0) *(volatile int *)MACHINE_HALT = has_ended = 1;
#endif
    if (!has_ended) {
        long block[] = {SEMIHOST_APPLICATION_EXIT, status};
        if (MACHINE_HAS_DEBUGGER) call_by_breakpoint(SEMIHOST_EXIT_EXTENDED, block);
        else call_by_hint(SEMIHOST_EXIT_EXTENDED, (long)block, 0);
    }
#endif
    for (;;) continue;
}
