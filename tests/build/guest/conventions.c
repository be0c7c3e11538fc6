// What the runtime must do differently under each ISA and ABI. The output is the same under all of them.
#include <assert.h>
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static volatile double doubles[] = {1.0 / 3, 2, 1e300, -7.25};
static volatile float floats[] = {0.1f, 2};
static int constructed;
static struct { jmp_buf place; unsigned guard; } saved = {.guard = 0x600d};

__attribute__((constructor)) static void first(void) { constructed += 1; }
__attribute__((constructor)) static void second(void) { constructed += 10; }

// It fills the registers that a callee preserves with other values, and leaves without restoring them.
__attribute__((noinline)) static void leave(void) {
    double a = doubles[2], b = doubles[3], c = -doubles[1];
    float d = -floats[0];
    long e = doubles[3], f = doubles[1];
    if (rand() >= 0) longjmp(saved.place, 5);
    printf("%g %g %g %g %ld %ld\n", a, b, c, d, e, f);
}

__attribute__((noinline)) static int try_and_leave(void) {
    if (setjmp(saved.place) == 0) leave();
    return saved.guard;
}

// The last of these arrive on the stack, above whatever a shared prologue has pushed.
__attribute__((noinline)) long long many(int a, int b, int c, int d, int e, long long f, int g, long long h) {
    srand(a + b + c + d + e);
    return f + g + h + a;
}

static _Atomic unsigned char narrow = 250;
static _Atomic int word = 5;
static _Atomic long long wide = 0xffffffff;

int main(int count, char **words) {
    double third = doubles[0], two = doubles[1];
    float tenth = floats[0];
    int guard = try_and_leave();
    printf("%d %s %d %x %.17g %g %.9g\n", count, words[count - 1], constructed, guard, third, two, tenth);
    printf("%llx %.21Lg\n", many(count, 2, 3, 4, 5, 1LL << 40, 7, 1LL << 50), sqrtl(two));
    printf("%a %a %a %a\n", sqrt(two), sqrtf(floats[1]), fma(third, 3, -1), fmaf(tenth, 10, -1));
    printf("%.14f %.5f %.14f %.5f %lld\n", sin(two), cosf(tenth), pow(two, third), logf(tenth), llround(two * 1e17));
    assert(errno == 0 && isnan(sqrt(doubles[3])) && errno == EDOM);

    int expected = 12;
    narrow += 10, word += 7, wide += 1;
    int has_swapped = atomic_compare_exchange_strong(&word, &expected, 99);
    printf("%d %d %d %llx\n", narrow, has_swapped, atomic_exchange(&word, 0), wide);

#if defined __riscv_flen || defined __riscv_zfinx
    fesetround(FE_UPWARD), feclearexcept(FE_ALL_EXCEPT);
    floats[0] = floats[1] + 1e-9f;
    doubles[0] = doubles[1] + 1e-19;
    assert(fetestexcept(FE_ALL_EXCEPT) == FE_INEXACT && floats[0] > 2 && doubles[0] > 2);
#endif
    return 0;
}
