// Takeuchi's function: a call every dozen instructions, in a pattern that seldom repeats.
#include "bench.h"

static __attribute__((noinline)) int tak(int x, int y, int z) {
    return y < x ? tak(tak(x - 1, y, z), tak(y - 1, z, x), tak(z - 1, x, y)) : z;
}

int main(void) {
    report("takeuchi", tak(SIZE, SIZE - 9, SIZE - 19));
    return 0;
}
