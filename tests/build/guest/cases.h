// Seeded, edge-biased operands, and a digest of the results, for programs that run on the host and on the guest.
// Each group of results prints one line. With -DVERBOSE every result prints, to find the one that differs.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef __riscv
typedef long double quad;
#else
typedef _Float128 quad;
#endif

static uint32_t state = 0x2545f491, digest;

static uint32_t random32(void) {
    state ^= state << 13;
    state ^= state >> 17;
    return state ^= state << 5;
}

// Runs of ones and zeros find the carries that uniform bits miss.
static uint32_t edgy32(void) {
    uint32_t choice = random32(), word = random32();
    switch (choice & 7) {
    case 0: return 0;
    case 1: return UINT32_MAX;
    case 2: return (UINT32_MAX << (choice >> 8 & 31)) ^ (UINT32_MAX << (choice >> 16 & 31));
    case 3: return word >> (choice >> 8 & 31);
    case 4: return word << (choice >> 8 & 31);
    default: return word;
    }
}

static uint64_t edgy64(void) {
    uint64_t high = edgy32();
    return high << 32 | edgy32();
}

// The word with the sign and exponent. Exponents gather at both ends, and near the middle, where sums cancel.
static uint32_t top_word(int fraction_bits) {
    uint32_t choice = random32(), all_ones = 0x7fffffff >> fraction_bits, exponent = random32();
    switch (choice & 7) {
    case 0: exponent = exponent & 1 ? 0 : exponent >> 1 & 3; break;
    case 1: exponent = all_ones - (exponent & 3); break;
    case 2: case 3: exponent = all_ones / 2 - 2 + (exponent & 3); break;
    case 4: case 5: exponent = all_ones / 2 - 63 + (exponent & 127); break;
    }
    return (choice & 0x80000000) | (exponent & all_ones) << fraction_bits | edgy32() >> (32 - fraction_bits);
}

#define ANY(name, type, fraction_bits)                                                  \
    static inline type name(void) {                                                     \
        union { type value; uint32_t words[sizeof(type) / 4]; } pun;                    \
        for (unsigned i = 0; i < sizeof(type) / 4 - 1; i++) pun.words[i] = edgy32();    \
        pun.words[sizeof(type) / 4 - 1] = top_word(fraction_bits);                      \
        return pun.value;                                                               \
    }
ANY(any_float, float, 23)
ANY(any_double, double, 20)
ANY(any_quad, quad, 16)

static void see_word(uint32_t word) {
#ifdef VERBOSE
    printf("%08x\n", (unsigned)word);
#endif
    digest = ((digest << 5 | digest >> 27) ^ word) + (digest >> 3) + 0x9e3779b9;
}

static inline void see(uint64_t value) {
    see_word(value);
    see_word(value >> 32);
}

static inline void see_text(const char *text) {
#ifdef VERBOSE
    puts(text);
#else
    do see_word((unsigned char)*text);
    while (*text++);
#endif
}

// Processors differ on which NaN they give.
#define SEE_REAL(type, expression)                                                              \
    do {                                                                                        \
        union { type value; uint32_t words[sizeof(type) / 4]; } pun = {expression};             \
        for (unsigned i = 0; i < sizeof(type) / 4; i++) see_word(pun.value != pun.value ? 1 : pun.words[i]); \
    } while (0)

static void end_group(const char *name) {
    printf("%s %08x\n", name, (unsigned)digest);
    digest = 0;
}

#define GROUP(name) for (int left = CASES; left > 0 || (end_group(name), 0); left--)
