#define WIDTH 64
#define _DEFAULT_SOURCE
#include <math.h>

#include "../../start/export.h"
#include "special.h"
#include "special_fpu.h"

static double log_gamma_with_sign(double x, int *sign) {
    TRY_FPU(lgamma, x, sign);
    return to_real(log_gamma(to_bits(x), sign));
}

EXPORT double erf(double x) { return to_real(error_function(to_bits(x))); }
EXPORT double erfc(double x) { return to_real(complementary_error_function(to_bits(x))); }
EXPORT double tgamma(double x) { TRY_FPU(tgamma, x); return to_real(gamma_function(to_bits(x))); }
EXPORT double lgamma(double x) { return log_gamma_with_sign(x, &signgam); }
EXPORT double lgamma_r(double x, int *sign) { return log_gamma_with_sign(x, sign); }
