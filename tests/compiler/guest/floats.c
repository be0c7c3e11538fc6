// Floats wherever a target may keep them: across calls, in spills, in packed structures, in `asm` and as bits.
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#define APART __attribute__((noipa))
#define CHECK(condition) ((condition) ? 0 : (printf("line %d\n", __LINE__), failures++))

static int failures;
static volatile double third = 1.0 / 3, two = 2;

static APART uint64_t bits_of(double number) { return (union { double number; uint64_t bits; }){number}.bits; }
static APART double from_bits(uint64_t bits) { return (union { uint64_t bits; double number; }){bits}.number; }

// It keeps singles in the registers that a caller might think of for its doubles.
static APART float singles(float x, int depth) {
    float a = x + 1, b = x * 2, c = x - 3;
    return depth == 0 ? x : singles(x, depth - 1) + a + b + c;
}

#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17)
static APART void crowded(void) {
#define DECLARE(n) double wide##n = third * (n + 1); float narrow##n = (float)two + n;
    EACH(DECLARE)
    CHECK(singles(1, 2) == 5);
#define COMPARE(n) CHECK(wide##n == third * (n + 1) && narrow##n == n + 2);
    EACH(COMPARE)
}

struct __attribute__((packed)) packed { char tag; double value; };
struct __attribute__((packed, aligned(4))) on_a_word { int tag; double value; };
struct pair { double x, y; };
struct mixed { float x; double y; };

static APART struct packed negated(struct packed p) { return (struct packed){p.tag + 1, -p.value}; }
static APART void halve(struct on_a_word *p) { p->value /= 2; }
static APART struct mixed narrowed(struct pair p) { return (struct mixed){p.y, p.x}; }

// Under ilp32, the second straddles the last register and the stack.
static APART double straddled(double a, int b, int c, int d, int e, int f, double g, int h, double i) {
    return a + b + c + d + e + f + 2 * g + h + 4 * i;
}

static APART double summed(int count, ...) {
    va_list list;
    va_start(list, count);
    double sum = 0;
    while (count--) sum += va_arg(list, double), sum *= va_arg(list, int);
    va_end(list);
    return sum;
}

static jmp_buf landing;
static APART void leave(void) { longjmp(landing, 1 + (singles(1, 2) < 0)); }

static APART double through_longjmp(double kept) {
    if (setjmp(landing) == 0) leave();
    return kept;
}

static APART void aligned(int count) {
    double number;
    long long integer;
    void *volatile addresses[] = {&number, &integer, __builtin_alloca(count)};
    CHECK((uintptr_t)addresses[0] % 8 == 0 && (uintptr_t)addresses[1] % 8 == 0 && (uintptr_t)addresses[2] % 16 == 0);
}

static APART void in_asm(double x, float y) {
    double same = x;
    asm("" : "+r"(same));
    CHECK(same == x);
#if __riscv_flen == 64
    double sum, tied;
    asm("fadd.d %0, %1, %2" : "=f"(sum) : "f"(x), "f"(0.5));
    asm("fmul.d %0, %0, %2" : "=f"(tied) : "0"(x), "f"(sum));
    register double named asm("ft3") = x;
    asm("fneg.d ft3, ft3" : "+f"(named));
    double opposite = named;
    CHECK(sum == x + 0.5 && tied == x * sum && opposite == -x);
#elif defined __riscv_zfinx
    asm("fadd.s %0, %0, %1" : "+r"(y) : "r"(-0.0f));
#endif
    CHECK(y == 1.5f);
}

int main(void) {
    CHECK(bits_of(third) == 0x3fd5555555555555 && bits_of(-0.0) == 1ull << 63 && bits_of(0.0) == 0);
    CHECK(bits_of(from_bits(0x7ff0000000000001)) == 0x7ff0000000000001);
    CHECK(bits_of(__builtin_copysign(third, -two)) == 0xbfd5555555555555 && __builtin_fabs(-third) == third);
    CHECK(bits_of(__builtin_sqrt(two)) == 0x3ff6a09e667f3bcd && __builtin_isnan(__builtin_sqrt(-two)));
    CHECK(__builtin_fma(third, 3, -1) == -0x1p-54 && __builtin_fmaf(third, 3, -1) == 0x1p-25f);
    CHECK(__builtin_fmin(two, third) == third && __builtin_fmax(two, __builtin_nan("")) == 2);
    CHECK((int)(-8 * third) == -2 && (unsigned)(two * 2e9) == 4000000000u && (long long)(two * 1e15) == 2000000000000000);
    crowded();
    struct packed p = negated((struct packed){1, third});
    struct on_a_word words[2] = {{1, third}, {2, two}};
    halve(&words[0]), halve(&words[1]);
    CHECK(p.tag == 2 && p.value == -third && words[0].value == third / 2 && words[1].value == 1);
    struct mixed m = narrowed((struct pair){third, two});
    CHECK(m.x == 2 && m.y == third);
    CHECK(straddled(0.5, 1, 2, 3, 4, 5, 0.25, 6, 0.125) == 22.5);
    CHECK(summed(4, 0.5, 2, 1.5, 2, two, 3, 0.25, 4) == 85);
    CHECK(through_longjmp(third) == third);
    aligned(1), aligned(5);
    in_asm(third, 1.5f);
    return failures;
}
