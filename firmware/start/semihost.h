// Calls to a simulator or a debugger, with the operations of the RISC-V semihosting specification.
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

// Gives -1 where no host answers.
long __semihost(long operation, long *block);

static inline long semihost(long operation, long *block) {
    return __semihost(operation, block);
}

#endif
