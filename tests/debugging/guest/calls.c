// Long runs of calls of every shape, in patterns that repeat, drift, and change.
#include <setjmp.h>

#define APART __attribute__((noinline))

static volatile unsigned sink;
static jmp_buf escape;

APART int odd(int n);
APART int even(int n) { return n ? odd(n - 1) : 1; }
APART int odd(int n) { return n ? even(n - 1) : 0; }

APART int leaf(int x) { return x * 3 + (int)sink; }
APART int wrap(int x) { return x & 64 ? x : leaf(x ^ 5); }
APART int twice(int x) { return wrap(wrap(x) + leaf(x)); }

APART int fibonacci(int n) { return n < 2 ? wrap(n) : fibonacci(n - 1) ^ fibonacci(n - 2); }

APART int descend(int depth, int escapes) {
    if (depth == 0 && escapes) longjmp(escape, 1);
    volatile int kept = depth;
    return depth ? descend(depth - 1, escapes) + kept : twice(kept);
}

static int (*const choices[])(int) = {even, odd, leaf, wrap, twice};

int main(void) {
    for (int i = 0; i < 100000; i++) sink += twice(i) / (i | 1);
    sink += even(200000) + fibonacci(24);
    for (volatile int depth = 0; depth < 700; depth++) {
        if (!setjmp(escape)) sink += descend(depth, depth % 50 == 7);
    }
    for (unsigned i = 0, random = 1; i < 30000; i++, random = random * 1103515245 + 12345) {
        sink += choices[(random >> 16) % 5](random >> 29);
    }
    return 0;
}
