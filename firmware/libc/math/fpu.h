// Where an FPU has the precision, the common functions first try it. It takes ordinary arguments when rounding is to
// nearest. Special values, errors, the ends of the range and the other modes are left to the integer arithmetic.
#ifndef FPU_H
#define FPU_H

#include "../../support/ieee.h"

#if HAS_FPU

#include "twofold.h"

// NAME_on_fpu gives whether it has stored a result.
#define TRY_FPU(name, ...)                                                                        \
    do {                                                                                          \
        real result;                                                                              \
        if (rounding_mode() == NEAREST_EVEN && name##_on_fpu(&result, __VA_ARGS__)) return result; \
    } while (0)

// Below 2^TINY a cube would come near underflow. Below 2^SMALL, two words hold too little of x in 1 + x.
enum { TINY = -30, SMALL = -FRACTION / 2 };

#else

#define TRY_FPU(name, ...) ((void)0)

#endif

#endif
