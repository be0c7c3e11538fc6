// Floating point with a 160-bit significand: room for a long double, or for the exact product of two doubles.
#ifndef WIDE_H
#define WIDE_H

#include <stdint.h>

enum { WIDE_WORDS = 5 };

// A finite value is significand * 2^(exponent - 158). The significand has bit 158 set, and a sticky lowest bit.
struct wide {
    enum wide_kind { WIDE_ZERO, WIDE_FINITE, WIDE_INFINITE, WIDE_NAN } kind;
    int is_negative, exponent;
    uint32_t significand[WIDE_WORDS];
};

// `size` is that of a float, a double or a long double.
void __wide_unpack(struct wide *, const void *value, int size);
// Returns whether the value overflowed or underflowed.
int __wide_pack(void *value, int size, struct wide *);

// Sets the kind, and moves the significand's top bit into place.
void __wide_normalise(struct wide *);

void __wide_from_integer(struct wide *, int is_negative, uint64_t magnitude);

// Truncates to an integer of `width` bits. What is out of range gives the nearest that is in range.
uint64_t __wide_to_integer(const struct wide *, int width, int is_signed);

// These leave the result in `a`, and may change `b`.
void __wide_add(struct wide *a, struct wide *b);
void __wide_multiply(struct wide *a, struct wide *b);
void __wide_divide(struct wide *a, struct wide *b);

#endif
