#define WIDTH 32
#define _DEFAULT_SOURCE
#include <math.h>

#include "../../start/export.h"
#include "special.h"

EXPORT float erff(float x) { return to_real(error_function(to_bits(x))); }
EXPORT float erfcf(float x) { return to_real(complementary_error_function(to_bits(x))); }
EXPORT float tgammaf(float x) { return to_real(gamma_function(to_bits(x))); }
EXPORT float lgammaf(float x) { return to_real(log_gamma(to_bits(x), &signgam)); }
EXPORT float lgammaf_r(float x, int *sign) { return to_real(log_gamma(to_bits(x), sign)); }
