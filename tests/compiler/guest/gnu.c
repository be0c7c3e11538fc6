// The GNU C that firmware uses, on the `virt` machine.
#include <assert.h>
#include <stdint.h>

#define NOINLINE __attribute__((noinline))
#define MOST(a, b) ({ typeof(a) first = (a); __auto_type second = (b); first > second ? first : second; })
#define SOFTWARE_INTERRUPT (*(volatile uint32_t *)0x2000000)
#define CSR(instruction) ".option push\n.option arch, +zicsr\n" instruction "\n.option pop"

static volatile int three = 3;
register unsigned counter __asm__("s1");

static inline __attribute__((always_inline)) uint32_t swap_scratch(uint32_t value) {
    uint32_t old;
    __asm__ volatile(CSR("csrrw %[old], %[csr], %z[new]") : [old] "=r"(old) : [csr] "i"(0x340), [new] "rJ"(value));
    return old;
}

__attribute__((naked)) static int difference(__attribute__((unused)) int a, __attribute__((unused)) int b) {
    __asm__("sub a0, a0, a1\nret");
}

__asm__(".pushsection .text.plus_one, \"ax\"\n.balign 4\nplus_one: addi a0, a0, 1\nret\n.popsection");
int increment(int) __asm__("plus_one");

static void assembly(void) {
    swap_scratch(three);
    assert(swap_scratch(0) == 3 && swap_scratch(5) == 0);
    int early, tied, words[2] = {1, 2};
    __asm__("li %0, 10\nadd %0, %0, %2\nadd %1, %1, %0" : "=&r"(early), "=r"(tied) : "r"(three), "1"(100));
    assert(early == 13 && tied == 113);
    __asm__("lw t0, %1\nadd%i2 t0, t0, %2\nsw t0, %0" : "=m"(words[0]) : "m"(words[1]), "rI"(40) : "t0");
    assert(words[0] == 42);
    __asm__ volatile("sw zero, 4(%0)\nli t2, 0\n.Lunique%=:" : : "r"(words) : "memory", "t2");
    assert(words[1] == 0);
    register int a3 __asm__("a3") = three;
    register int t1 __asm__("t1");
    __asm__("slli t1, a3, 2" : "=r"(t1) : "r"(a3));
    assert(t1 == 12 && difference(three, 5) == -2 && increment(three) == 4);
    register uintptr_t stack __asm__("sp");
    __asm__("" : "=r"(stack));
    assert(stack <= (uintptr_t)words && (uintptr_t)words - stack < 1000);
#ifdef __riscv_flen
    float root;
    __asm__("fsqrt.s %0, %1" : "=f"(root) : "f"(three * 3.0f));
    assert(root == 3);
#endif
}

static volatile int interrupts;
static volatile float disturbed = 1;

NOINLINE static void disturb(void) {
    __asm__ volatile("li a0, 0\nli a5, 0\nli t0, 0" : : : "a0", "a5", "t0");
#ifndef __riscv_32e
    __asm__ volatile("li a7, 0\nli t6, 0" : : : "a7", "t6");
#endif
    disturbed = disturbed * 3 + disturbed;
}

__attribute__((interrupt, aligned(4))) static void handler(void) {
    SOFTWARE_INTERRUPT = 0;
    disturb();
    interrupts++;
}

NOINLINE static int interrupted(int a, int b, int c, int d, int e, int f, int g, int h, float scale) {
    SOFTWARE_INTERRUPT = 1;
    while (!interrupts) {}
    return (a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + interrupts) * scale;
}

static void interruption(void) {
    uintptr_t before;
    __asm__ volatile(CSR("csrrw %0, mtvec, %1\ncsrsi mie, 8\ncsrsi mstatus, 8") : "=r"(before) : "r"(handler));
    assert(interrupted(three, three, three, three, three, three, three, three, three) == 327 && disturbed == 4);
    __asm__ volatile(CSR("csrci mstatus, 8\ncsrw mtvec, %0") : : "r"(before));
}

static int interpret(const unsigned char *code) {
    static const void *const operations[] = {&&stop, &&add, &&twice};
    int value = 0;
    goto *operations[*code++];
add:
    value += three;
    goto *operations[*code++];
twice:
    value *= 2;
    goto *operations[*code++];
stop:
    return value;
}

__attribute__((noipa)) static int kind(long long value) {
    counter++;
    switch (value) {
    case '0' ... '9': return 1;
    case -100000 ... -1: return 2;
    case 1LL << 32 ... 1LL << 40: return 3;
    default: return 0;
    }
}

int default_handler(void) { return 1; }
int uart_handler(void) __attribute__((weak, alias("default_handler")));
extern int absent(void) __attribute__((weak));

__attribute__((section("commands"), used)) static const int first_command = 10, second_command = 20;
extern const int __start_commands[], __stop_commands[];

static int constructed;
__attribute__((constructor(200))) static void later(void) { constructed = constructed * 10 + 2; }
__attribute__((constructor(101))) static void sooner(void) { constructed = constructed * 10 + 1; }

static void release(int **count) { ++**count; }

static void attributes(void) {
    assert(uart_handler() == 1 && !absent && constructed == 12);
    int sum = 0;
    for (const int *command = __start_commands; command != __stop_commands; command++) sum += *command;
    assert(sum == 30);

    int released = 0;
    for (int i = 0; i < three; i++) {
        __attribute__((cleanup(release))) int *guard = &released;
        if (i == 1) continue;
    }
    assert(released == 3);

    static union {
        uint8_t bytes[12];
        struct __attribute__((packed)) {
            uint8_t kind;
            uint32_t length;
            uint64_t flags : 4, address : 44;
        };
    } packet __attribute__((aligned(64))) = {{1, 2, 3, 4, 5, 0x21, 0x43}};
    packet.address += (uint64_t)three << 40;
    assert((uintptr_t)&packet % 64 == 0 && packet.length == 0x05040302 && packet.flags == 1);
    assert(packet.address == 0x30000000432 && packet.bytes[10] == 0x30 && packet.bytes[11] == 0);
}

static void builtins(void) {
    unsigned bits = three << 8;
    assert(__builtin_clz(bits) == 22 && __builtin_ctz(bits) == 8 && __builtin_popcount(bits) == 2);
    assert(__builtin_ffsll((uint64_t)bits << 32) == 41 && __builtin_clrsb(-three) == 29 && !__builtin_parity(bits));
    assert(__builtin_bswap16(bits) == 3 && __builtin_bswap32(bits) == 0x30000 && __builtin_bswap64(three) >> 56 == 3);
    int8_t narrow;
    uint64_t wide;
    assert(__builtin_mul_overflow(three, 50, &narrow) && narrow == -106 && __builtin_sub_overflow(2, three, &wide));
    assert(__builtin_isinf(three / 0.0f) && __builtin_signbit(-0.0 * three) && __builtin_fabsf(-1.0f * three) == 3);
    float third = -1.0f / three, root = __builtin_sqrt(-third), none = __builtin_sqrt(third);
    assert(root == 0x1.279a74p-1f && none != none && __builtin_fabs(third) > 0.25 && __builtin_powi(three, 3) == 27);
    assert(__builtin_expect(three, 0) == 3 && __builtin_constant_p(1 + 2) && !__builtin_constant_p(three));
    assert(__builtin_return_address(0) != 0 && (uintptr_t)__builtin_alloca(three) % 16 == 0);
}

int main(void) {
    assembly();
    interruption();
    counter = 0;
    assert(interpret((unsigned char[]){1, 2, 1, 2, 0}) == 18);
    assert(kind('7') == 1 && kind(-three) == 2 && kind((long long)three << 33) == 3 && kind(1LL << 31) == 0);
    assert(counter == 4 && MOST(three, 2.5) == 3 && (three - 3 ?: 9) == 9);
    attributes();
    builtins();
}
