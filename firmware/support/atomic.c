// Atomic operations that the processor has no instruction for. There is one hart, so holding off interrupts is enough.
// Compilers reserve these names for their built-ins, so each function gets its symbol from a label.
#include <stddef.h>
#include <stdint.h>

// EXPORT __atomic_*
// EXPORT __sync_*

enum { INTERRUPTS_ENABLED = 8 }; // mstatus.MIE

static inline unsigned hold_interrupts(void) {
    unsigned status;
    __asm__ volatile("csrrci %0, mstatus, %1" : "=r"(status) : "i"(INTERRUPTS_ENABLED) : "memory");
    return status & INTERRUPTS_ENABLED;
}

static inline void restore_interrupts(unsigned were_enabled) {
    __asm__ volatile("csrs mstatus, %0" : : "r"(were_enabled) : "memory");
}

#define DEFINE(type, name, parameters)                                    \
    __attribute__((weak)) type own##name parameters __asm__(#name); \
    type own##name parameters

// Stores `new`, which may depend on `old`, and returns `result`. The memory order, if passed, is ignored.
#define UPDATE(type, new, result)         \
    unsigned held = hold_interrupts();    \
    type old = *place, stored = (new);    \
    *place = stored;                      \
    restore_interrupts(held);             \
    return result

#define OPERATION(type, size, name, new)                                                                 \
    DEFINE(type, __atomic_fetch_##name##_##size, (type *place, type value)) { UPDATE(type, new, old); }     \
    DEFINE(type, __atomic_##name##_fetch_##size, (type *place, type value)) { UPDATE(type, new, stored); }  \
    DEFINE(type, __sync_fetch_and_##name##_##size, (type *place, type value)) { UPDATE(type, new, old); }   \
    DEFINE(type, __sync_##name##_and_fetch_##size, (type *place, type value)) { UPDATE(type, new, stored); }

#define SIZE(type, size)                                                                                  \
    OPERATION(type, size, add, old + value)                                                               \
    OPERATION(type, size, sub, old - value)                                                               \
    OPERATION(type, size, and, old & value)                                                               \
    OPERATION(type, size, or, old | value)                                                                \
    OPERATION(type, size, xor, old ^ value)                                                               \
    OPERATION(type, size, nand, ~(old & value))                                                           \
    DEFINE(type, __atomic_exchange_##size, (type *place, type value)) { UPDATE(type, value, old); }       \
    DEFINE(type, __sync_lock_test_and_set_##size, (type *place, type value)) { UPDATE(type, value, old); } \
    DEFINE(void, __atomic_store_##size, (type *place, type value)) {                                      \
        unsigned held = hold_interrupts();                                                                \
        *place = value;                                                                                   \
        restore_interrupts(held);                                                                         \
    }                                                                                                     \
    DEFINE(type, __atomic_load_##size, (const type *place)) {                                             \
        unsigned held = hold_interrupts();                                                                \
        type value = *place;                                                                              \
        restore_interrupts(held);                                                                         \
        return value;                                                                                     \
    }                                                                                                     \
    DEFINE(type, __sync_val_compare_and_swap_##size, (type *place, type expected, type value)) {          \
        UPDATE(type, old == expected ? value : old, old);                                                 \
    }                                                                                                     \
    DEFINE(_Bool, __sync_bool_compare_and_swap_##size, (type *place, type expected, type value)) {        \
        UPDATE(type, old == expected ? value : old, old == expected);                                     \
    }                                                                                                     \
    DEFINE(_Bool, __atomic_compare_exchange_##size, (type *place, type *expected, type value)) {          \
        UPDATE(type, old == *expected ? value : old, old == *expected || (*expected = old, 0));           \
    }

SIZE(uint8_t, 1)
SIZE(uint16_t, 2)
SIZE(uint32_t, 4)
SIZE(uint64_t, 8)

// Objects of any other size.

static void copy(size_t size, char *to, const char *from) {
    unsigned held = hold_interrupts();
    for (size_t i = 0; i < size; i++) to[i] = from[i];
    restore_interrupts(held);
}

DEFINE(void, __atomic_load, (size_t size, const char *place, char *value)) { copy(size, value, place); }
DEFINE(void, __atomic_store, (size_t size, char *place, const char *value)) { copy(size, place, value); }

DEFINE(void, __atomic_exchange, (size_t size, char *place, const char *value, char *old)) {
    unsigned held = hold_interrupts();
    for (size_t i = 0; i < size; i++) {
        char byte = place[i];
        place[i] = value[i], old[i] = byte;
    }
    restore_interrupts(held);
}

DEFINE(_Bool, __atomic_compare_exchange, (size_t size, char *place, char *expected, const char *value)) {
    unsigned held = hold_interrupts();
    size_t same = 0;
    while (same < size && place[same] == expected[same]) same++;
    if (same == size) copy(size, place, value);
    else copy(size, expected, place);
    restore_interrupts(held);
    return same == size;
}

DEFINE(_Bool, __atomic_is_lock_free, (size_t size)) { return (void)size, 1; }
