// Calls to the simulator or debugger, as the RISC-V semihosting specification defines them.
#ifndef SEMIHOST_H
#define SEMIHOST_H

enum {
    SEMIHOST_OPEN = 0x01,
    SEMIHOST_WRITE = 0x05,
    SEMIHOST_READ = 0x06,
    SEMIHOST_GET_COMMAND_LINE = 0x15,
    SEMIHOST_EXIT_EXTENDED = 0x20,
    SEMIHOST_APPLICATION_EXIT = 0x20026,
};

static inline long semihost(long operation, long *block) {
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
