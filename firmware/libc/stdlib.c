// The small functions of stdlib.h.
#include <inttypes.h>
#include <stdlib.h>

#include "../start/export.h"

EXPORT int abs(int value) { return value < 0 ? -value : value; }
EXPORT long labs(long value) { return value < 0 ? -value : value; }
EXPORT long long llabs(long long value) { return value < 0 ? -value : value; }
EXPORT intmax_t imaxabs(intmax_t value) { return value < 0 ? -value : value; }
EXPORT div_t div(int a, int b) { return (div_t){a / b, a % b}; }
EXPORT ldiv_t ldiv(long a, long b) { return (ldiv_t){a / b, a % b}; }
EXPORT lldiv_t lldiv(long long a, long long b) { return (lldiv_t){a / b, a % b}; }
EXPORT imaxdiv_t imaxdiv(intmax_t a, intmax_t b) { return (imaxdiv_t){a / b, a % b}; }

EXPORT char *getenv(const char *name) {
    (void)name;
    return NULL;
}

// There is no command processor.
EXPORT int system(const char *command) { return command ? -1 : 0; }

// Knuth's 64-bit congruential generator, whose high bits are the good ones.
static uint64_t state = 1;

EXPORT void srand(unsigned seed) {
    state = seed;
}

EXPORT int rand(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 33;
}
