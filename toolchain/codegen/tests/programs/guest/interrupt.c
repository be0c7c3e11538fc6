// A handler that calls a function must keep every register of the code that it interrupts.
#ifdef __riscv_32e
#define EACH_INTEGER(X) X(1) X(5) X(6) X(7) X(10) X(11) X(12) X(13) X(14) X(15)
#else
#define EACH_INTEGER(X) X(1) X(5) X(6) X(7) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(28) X(29) X(30) X(31)
#endif
#if __riscv_flen == 64
#define TO_FLOAT "fcvt.d.w"
#define FROM_FLOAT "fcvt.w.d"
#else
#define TO_FLOAT "fmv.w.x"
#define FROM_FLOAT "fmv.x.w"
#endif
#ifdef __riscv_flen
#define EACH_FLOAT(X) \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(28) X(29) X(30) X(31)
#else
#define EACH_FLOAT(X)
#endif
#define NAME(n) "x" #n,
#define FLOAT_NAME(n) "f" #n,
#define CLOBBERS EACH_INTEGER(NAME) EACH_FLOAT(FLOAT_NAME) "memory"

static volatile int handled;

static void __attribute__((noinline)) trample(void) {
#define SPOIL(n) "li x" #n ", -1\n"
#define SPOIL_FLOAT(n) "fmv.w.x f" #n ", x5\n"
    asm volatile(EACH_INTEGER(SPOIL) EACH_FLOAT(SPOIL_FLOAT) : : : CLOBBERS);
    handled++;
}

static void __attribute__((interrupt, aligned(4))) handler(void) {
    unsigned pc;
    asm volatile("csrr %0, mepc" : "=r"(pc));
    trample();
    asm volatile("csrw mepc, %0" : : "r"(pc + 4));
}

int main(void) {
    unsigned wrong = 0, scratch;
    asm volatile("csrw mtvec, %0" : : "r"(handler));
#define FILL(n) "li x" #n ", " #n "\n"
#define FILL_FLOAT(n) "li %1, " #n "\n" TO_FLOAT " f" #n ", %1\n"
#define CHECK(n) "xori %1, x" #n ", " #n "\nor %0, %0, %1\n"
#define CHECK_FLOAT(n) FROM_FLOAT " %1, f" #n "\nxori %1, %1, " #n "\nor %0, %0, %1\n"
    asm volatile(EACH_INTEGER(FILL) EACH_FLOAT(FILL_FLOAT) "ecall\n" EACH_INTEGER(CHECK) EACH_FLOAT(CHECK_FLOAT)
                 : "+r"(wrong), "=&r"(scratch) : : CLOBBERS);
    return wrong != 0 || handled != 1;
}
