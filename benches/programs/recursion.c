// Recurses far deeper than a host's return predictor reaches, and does next to nothing in each call.
#include "bench.h"

static __attribute__((noinline)) uint32_t descend(uint32_t depth) {
    if (depth == 0) return 1;
    volatile uint32_t kept = depth;
    return descend(depth - 1) * 5 + kept;
}

int main(void) {
    uint32_t checksum = 0;
    for (uint32_t round = 0; round < SIZE; round++) checksum = mix(checksum, descend(5000 + round % 7));
    report("recursion", checksum);
    return 0;
}
