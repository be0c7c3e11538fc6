// Sends every trap to on_trap, in a way that suits every core: some have only vectored mode, on a 256-byte boundary.
#ifndef VECTORS_H
#define VECTORS_H

void on_trap(void);

static inline void install_vectors(void) {
    __asm__ volatile(".pushsection .text.vectors, \"ax\"\n"
                     ".balign 256\n"
                     ".option push\n"
                     ".option norvc\n"
                     "1: .rept 8\n"
                     "j on_trap\n"
                     ".endr\n"
                     ".option pop\n"
                     ".popsection\n"
                     "la t0, 1b + 1\n"
                     "csrw mtvec, t0"
                     :
                     :
                     : "t0");
}

#endif
