// The two instructions that reach a host.
#ifndef HOST_H
#define HOST_H

#include "semihost.h"

// tickrv's own operations.
enum { SEMIHOST_INPUT_ENDED = 0x100, SEMIHOST_ARGUMENTS_SIZE = 0x101, SEMIHOST_ARGUMENTS = 0x102 };

// tickrv serves this HINT. To hardware it is a no-op, which leaves `unanswered` as the result.
static inline long call_by_hint(long operation, long parameter, long unanswered) {
    register long result __asm__("a0") = unanswered;
    register long a1 __asm__("a1") = parameter;
    register long a2 __asm__("a2") = operation;
    __asm__ volatile("slti zero, zero, 0x748" : "+r"(result) : "r"(a1), "r"(a2) : "memory");
    return result;
}

// The specification's call, which traps unless a debugger or a simulator serves it.
static inline long call_by_breakpoint(long operation, long *block) {
    register long result __asm__("a0") = operation;
    register long *argument __asm__("a1") = block;
    // The host recognises exactly these three instructions, uncompressed and within one page.
    __asm__ volatile(".balign 16\n.option push\n.option norvc\n"
                     "slli zero, zero, 0x1f\nebreak\nsrai zero, zero, 7\n"
                     ".option pop"
                     : "+r"(result)
                     : "r"(argument)
                     : "memory");
    return result;
}

#endif
