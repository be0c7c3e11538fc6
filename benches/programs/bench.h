// What the benchmark programs share. Each takes its amount of work from SIZE, and prints the same on every target.
#ifndef BENCH_H
#define BENCH_H

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline uint32_t next_random(void) {
    static uint32_t state = 0x2545f491;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

// Limits are at most 65,536.
static inline uint32_t random_below(uint32_t limit) { return (next_random() >> 16) * limit >> 16; }

static inline uint32_t mix(uint32_t checksum, uint32_t value) {
    return (checksum ^ value) * 16777619 + (checksum >> 27);
}

static inline void report(const char *what, uint32_t checksum) { printf("%s: %08x\n", what, (unsigned)checksum); }

// A compiler may fuse other multiplications and additions for the host, so only simulators must agree on this line.
static inline void report_exact(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    report("exact", bits);
}

#endif
