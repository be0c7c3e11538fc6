// The errors of math.h, which show both in errno and in the flags.
#ifndef ERRORS_H
#define ERRORS_H

#include <errno.h>

#include "../../support/ieee.h"

#define ONE ((bits)BIAS << FRACTION)

INLINE int is_zero(bits value) { return (value & ~SIGN) == 0; }
INLINE int is_finite(bits value) { return exponent_of(value) != TOP_EXPONENT; }
INLINE bits quieted(bits value) { return is_nan(value) ? nan_result(value, value) : value; }

static inline bits domain_error(void) {
    errno = EDOM;
    return invalid_result();
}

static inline bits pole_error(bits sign) {
    errno = ERANGE;
    raise_flags(DIVIDE_BY_ZERO);
    return sign | INFINITE;
}

#endif
