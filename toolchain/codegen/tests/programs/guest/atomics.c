// Every atomic operation at every width and place in a word. The reference does the same in plain C.
#include <stdint.h>
#include <stdio.h>

#ifdef REFERENCE
#define UPDATE(place, new_value) ({ typeof(*(place)) old = *(place); *(place) = (new_value); old; })
#define FETCH(name, place, value, new_value) UPDATE(place, new_value)
#define EXCHANGE(place, value) UPDATE(place, value)
#define SWAP_IF(place, expected, value) (*(place) == *(expected) ? (*(place) = (value), 1) : (*(expected) = *(place), 0))
#else
#define FETCH(name, place, value, new_value) __atomic_fetch_##name(place, value, __ATOMIC_SEQ_CST)
#define EXCHANGE(place, value) __atomic_exchange_n(place, value, __ATOMIC_ACQ_REL)
#define SWAP_IF(place, expected, value) \
    __atomic_compare_exchange_n(place, expected, value, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)
#endif

static union {
    uint32_t words[2];
    int32_t s32[2];
    int16_t s16[4];
    uint16_t u16[4];
    int8_t s8[8];
    uint8_t u8[8];
} memory = {{0x89abcdef, 0x01f3e567}};

static void show(long result) {
    printf("%ld %lx %lx\n", result, (unsigned long)memory.words[0], (unsigned long)memory.words[1]);
}

#define EXERCISE(array)                                                         \
    for (unsigned i = 0; i < sizeof memory.array / sizeof *memory.array; i++) { \
        typeof(*memory.array) *place = &memory.array[i];                        \
        typeof(*place) value = 0x1357e9d1u * (i + 1), expected = 1;             \
        show(FETCH(add, place, value, (uint32_t)old + value));                  \
        show(FETCH(xor, place, value, old ^ value));                            \
        show(FETCH(sub, place, value, (uint32_t)old - value));                  \
        show(FETCH(nand, place, value, ~(old & value)));                        \
        show(FETCH(and, place, ~value, old & ~value));                          \
        show(FETCH(or, place, value, old | value));                             \
        show(EXCHANGE(place, ~value));                                          \
        show(SWAP_IF(place, &expected, value));                                 \
        show(expected);                                                         \
        show(SWAP_IF(place, &expected, value));                                 \
    }

int main(void) {
    EXERCISE(s32)
    EXERCISE(s16)
    EXERCISE(u16)
    EXERCISE(s8)
    EXERCISE(u8)
    return 0;
}
