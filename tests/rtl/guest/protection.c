// Sets the PMP up at random, round after round, and tries accesses, jumps and privileged instructions in both modes.
// It prints each register as it reads back, and how each trial ends. SEED chooses it all. With EVERY_ENCODING it also
// writes reserved values, of which harts differ in what they keep. Without HAS_PMP it tries only the modes.
#include <stdint.h>

enum { ENTRIES = 16, ROUNDS = 30, TRIALS = 40, ARENA_BYTES = 256 };
enum { R = 1, W = 2, X = 4, MATCHING = 0x18, TOR = 8, NAPOT = 0x18, LOCK = 0x80 };
enum { MPIE = 1 << 7, MPP = 3 << 11, MPRV = 1 << 17, TW = 1 << 21, STATUS_BITS = 8 | MPIE | MPP | MPRV | TW };
enum { LOAD, STORE = 3, JUMP = 6, READ_CSR, WAIT = 12, RETURN, NOTHING, OPERATIONS, TIMER_BIT = 1 << 7 };

// The last entry opens the 2 MiB below this, which hold the program, to both modes.
#define ARENA 0x80200000u
#define WORD(address) (*(volatile uint32_t *)(address))
#define READ(csr) ({ uint32_t value; __asm__ volatile("csrr %0, " #csr : "=r"(value)); value; })
#define WRITE(csr, value) __asm__ volatile("csrw " #csr ", %0" : : "r"(value) : "memory")

// Runs the operation at `code` under `status`, and comes back in machine mode from the trap that ends it.
uint32_t try(uint32_t address, uint32_t value, uint32_t code, uint32_t status);
extern const char operations[], vectors[];
__asm__(".pushsection .text.trial, \"ax\"\n.option push\n.option norvc\n.option norelax\n"
        ".macro operation text:vararg\n\\text\necall\n.endm\n"
        ".balign 256\nvectors: .rept 8\nj 1f\n.endr\n"
        "1: csrrw a0, mstatus, zero\ncsrw mie, zero\nret\n"
        "try: csrw mepc, a2\ncsrw mstatus, a3\nmret\n"
        "operations:\n"
        ".irp access, lb, lh, lw, sb, sh, sw\noperation \\access a1, 0(a0)\n.endr\n"
        "operation jr a0\n"
        ".irp csr, mscratch, pmpcfg0, mcycle, cycle, instreth\noperation csrr a1, \\csr\n.endr\n"
        "operation wfi\noperation mret\noperation nop\n"
        ".option pop\n.popsection");

// What the arena holds: `ecall`s, which in its second half straddle words.
static union {
    uint16_t halves[ARENA_BYTES / 2 + 4];
    uint8_t bytes[ARENA_BYTES + 8];
} pattern;

static uint32_t below(uint32_t limit) {
    static uint32_t state = SEED * 0x9e3779b9u + 1;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return (state >> 8) % limit;
}

static void put(char character) {
    *(volatile char *)0x10000000 = character;
}

static void show(uint32_t value) {
    int shift = 28;
    while (shift > 0 && value >> shift == 0) shift -= 4;
    for (; shift >= 0; shift -= 4) put("0123456789abcdef"[value >> shift & 15]);
    put(' ');
}

static uint32_t random_config(int entry, int round) {
    uint32_t config = below(32) | (round > ROUNDS / 2 && below(12) == 0 ? LOCK : 0);
    if (entry == ENTRIES - 1) return NAPOT | R | W | X;
    if (below(3) == 0 || (entry == 0 && (config & MATCHING) == TOR)) config &= ~MATCHING;
#ifdef EVERY_ENCODING
    return config | below(4) << 5;
#else
    return config & R ? config : config & ~W;
#endif
}

static void configure(int round) {
    uint32_t configs[ENTRIES / 4] = {0};
    for (int entry = 0; entry < ENTRIES; entry++) configs[entry / 4] |= random_config(entry, round) << entry % 4 * 8;
#define EACH_ADDRESS(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11) f(12) f(13) f(14)
#define EACH_CONFIG(f) f(0) f(1) f(2) f(3)
#define SET_ADDRESS(n) WRITE(pmpaddr##n, ARENA / 4 + below(ARENA_BYTES / 4));
#define SET_CONFIG(n) WRITE(pmpcfg##n, configs[n]);
#define SHOW_ADDRESS(n) show(READ(pmpaddr##n) - ARENA / 4);
#define SHOW_CONFIG(n) show(READ(pmpcfg##n));
    EACH_ADDRESS(SET_ADDRESS) EACH_CONFIG(SET_CONFIG) EACH_ADDRESS(SHOW_ADDRESS) EACH_CONFIG(SHOW_CONFIG) put('\n');
}

static void trial(void) {
    uint32_t operation = below(2) ? below(JUMP + 1) : below(OPERATIONS), offset = below(ARENA_BYTES), value = 0;
    uint32_t status = (below(3) ? 0 : MPP) | below(2) * MPIE | below(2) * MPRV | below(2) * TW;
#ifdef EVERY_ENCODING
    if (below(8) == 0) status ^= (1 + below(2)) << 11;
#else
    // QEMU 7.2 does not clear MPRV on the way to user mode, and checks only the first half of an instruction.
    if (operation == JUMP) offset %= ARENA_BYTES / 2;
    if (!(status & MPP) || operation == RETURN) status &= ~MPRV;
#endif
    if (operation == JUMP) offset &= ~1;
    if (operation < JUMP && below(4)) offset &= -1u << operation % 3;
    for (int byte = 0; byte < 4; byte++) value |= (uint32_t)pattern.bytes[offset + byte] << 8 * byte;
    WRITE(mcounteren, below(8));
    // The timer's interrupt is always pending. It ends any `wfi` that is legal.
    int is_refused = (status & (MPP | TW)) == TW;
    WRITE(mie, (operation == WAIT && !is_refused) || (operation == NOTHING && below(2)) ? TIMER_BIT : 0);
    uint32_t after = try(ARENA + offset, value, (uint32_t)operations + 8 * operation, status);
    uint32_t cause = READ(mcause), pc = READ(mepc);
    show(operation), show(offset), show(status), put(':'), show(cause), show(after & STATUS_BITS);
    show(pc - (pc < ARENA ? (uint32_t)operations : ARENA));
    // Only an access fault has a value on every hart.
    if (cause == 1 || cause == 5 || cause == 7) show(READ(mtval) - ARENA);
    put('\n');
}

int main(void) {
    for (int half = 0; half < ARENA_BYTES / 2; half += 2) pattern.halves[half + (half >= ARENA_BYTES / 4)] = 0x73;
    for (unsigned byte = 0; byte < sizeof pattern; byte++) *(volatile uint8_t *)(ARENA + byte) = pattern.bytes[byte];
    WORD(0x2004000) = WORD(0x2004004) = 0;
    show(READ(mstatus)), show(READ(misa) >> 20 & 1), put('\n');
    WRITE(mtvec, vectors + 1);
    if (HAS_PMP) WRITE(pmpaddr15, (ARENA - (1 << 20) - 1) / 4);
    __asm__ volatile("fence.i" : : : "memory");
    for (int round = 0; round < ROUNDS; round++) {
        if (HAS_PMP) configure(round);
        for (int count = 0; count < TRIALS; count++) trial();
    }
    return 0;
}
