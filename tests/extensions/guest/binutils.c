// Reads the exports for binutils as its sources would, on the host.
#include <stdio.h>

#include "xevery-opc.h"
#include "xlovetech-opc.h"

_Static_assert(EXTRACT_XEVERY_WIDE(0x8105200b) == -2048 && EXTRACT_XEVERY_BIASED(0x8105200b) == -14, "extracts");
_Static_assert((MATCH_EV_TALLY | ENCODE_XEVERY_WIDE(2040) | ENCODE_XEVERY_BIASED(-7)) == 0x7ec02c0b, "encodes");
_Static_assert(VALID_XEVERY_WIDE(-8) && !VALID_XEVERY_WIDE(4) && !VALID_XEVERY_BIASED(-9), "validates");

enum { INSN_CLASS_XLOVETECH, match_opcode };

static const struct {
    const char *name;
    int xlen, insn_class;
    const char *operands;
    unsigned match, mask, match_function, flags;
} rows[] = {
#include "xlovetech-opc.c"
};

int main(void) {
#define DECLARE_INSN(name, match, mask) printf("%s %x %x\n", #name, match, mask);
#define DECLARE_CSR(name, number, class, first, last) printf("%s %x\n", #name, number);
#include "xlovetech-opc.h"
    for (unsigned index = 0; index < sizeof rows / sizeof *rows; index++) {
        printf("%s %s %x\n", rows[index].name, rows[index].operands, rows[index].match);
    }
}
