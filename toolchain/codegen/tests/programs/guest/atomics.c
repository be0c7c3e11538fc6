// Every operation on every lane of a word, beside the same done plainly. GCC 12 has no code for the narrow ones.
#include "show.h"

static union {
    uint32_t word;
    uint8_t bytes[4];
} cell;

#ifdef REFERENCE
#define UPDATE(place, new) ({ __auto_type old = *(place); *(place) = (new); old; })
#define FETCH(name, place, value, new) UPDATE(place, new)
#define SWAP(place, seen, value) (*(place) == *(seen) ? (*(place) = (value), 1) : (*(seen) = *(place), 0))
#else
#define FETCH(name, place, value, new) __atomic_##name(place, value, __ATOMIC_SEQ_CST)
#define SWAP(place, seen, value) __atomic_compare_exchange_n(place, seen, value, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
#endif

#define STEP(result) (SHOW(result), SHOW(cell.word))
#define LANES(type)                                              \
    for (unsigned at = 0; at < 4; at += sizeof(type)) {          \
        volatile type *place = (type *)(cell.bytes + at);        \
        type value = (type)0x8badf09d, seen = 1;                 \
        cell.word = 0xfedc8a98;                                  \
        STEP(FETCH(fetch_add, place, value, old + value));       \
        STEP(FETCH(fetch_xor, place, value, old ^ value));       \
        STEP(FETCH(fetch_sub, place, value, old - value));       \
        STEP(FETCH(fetch_nand, place, value, ~(old & value)));   \
        STEP(FETCH(fetch_or, place, 0x41, old | 0x41));          \
        STEP(FETCH(fetch_and, place, value, old & value));       \
        STEP(FETCH(exchange_n, place, value, value));            \
        STEP(SWAP(place, &seen, 0));                             \
        STEP(SWAP(place, &seen, -2));                            \
        __atomic_thread_fence(__ATOMIC_SEQ_CST);                 \
        __asm__ volatile("" : : : "memory");                     \
    }

int main(void) {
    LANES(int8_t) LANES(uint8_t) LANES(int16_t) LANES(uint16_t) LANES(uint32_t)
}
