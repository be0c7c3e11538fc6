#define WIDTH 64
#define _DEFAULT_SOURCE
#include <math.h>

#include "../../start/export.h"
#include "special.h"

EXPORT double erf(double x) { return to_real(error_function(to_bits(x))); }
EXPORT double erfc(double x) { return to_real(complementary_error_function(to_bits(x))); }
EXPORT double tgamma(double x) { return to_real(gamma_function(to_bits(x))); }
EXPORT double lgamma(double x) { return to_real(log_gamma(to_bits(x), &signgam)); }
EXPORT double lgamma_r(double x, int *sign) { return to_real(log_gamma(to_bits(x), sign)); }
