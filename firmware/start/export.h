// A line that starts with EXPORT defines a symbol of the runtime. The build reads these lines to find the file that
// defines a symbol, so the name must be on that line, and be its last word before any `(`, `[`, `=` or `;`.
// Symbols that macros make are covered by a comment, of the form `// EXPORT prefix*`.
// The symbols are weak: a program may define any of them itself.
#ifndef EXPORT_H
#define EXPORT_H

#ifdef __ASSEMBLER__
// Starts a function in a section of its own, which the linker drops if nothing uses it.
.macro EXPORT name
    .section .text.\name, "ax", @progbits
    .weak \name
    .type \name, @function
    .balign 4
\name:
.endm
#else
#define EXPORT __attribute__((weak))
#endif

#endif
