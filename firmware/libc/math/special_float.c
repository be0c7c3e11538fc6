#define WIDTH 32
#define _DEFAULT_SOURCE
#include <math.h>

#include "../../start/export.h"
#include "special.h"
#include "special_fpu.h"

static float log_gamma_with_sign(float x, int *sign) {
    TRY_FPU(lgamma, x, sign);
    return to_real(log_gamma(to_bits(x), sign));
}

EXPORT float erff(float x) { return to_real(error_function(to_bits(x))); }
EXPORT float erfcf(float x) { return to_real(complementary_error_function(to_bits(x))); }
EXPORT float tgammaf(float x) { TRY_FPU(tgamma, x); return to_real(gamma_function(to_bits(x))); }
EXPORT float lgammaf(float x) { return log_gamma_with_sign(x, &signgam); }
EXPORT float lgammaf_r(float x, int *sign) { return log_gamma_with_sign(x, sign); }
