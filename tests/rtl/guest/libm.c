// The C library's mathematics on POINTS arguments, checked by identities.
#include <math.h>

static int differs(float got, float expected) { return !(fabsf(got - expected) <= 1e-3f * (1.0f + fabsf(expected))); }

int main(void) {
    int failures = 0;
    for (int point = 1; point <= POINTS; point++) {
        volatile float x = (float)point * (6.0f / POINTS);
        float sine = sinf(x), cosine = cosf(x);
        failures += differs(hypotf(sine, cosine), 1.0f);
        failures += differs(tanf(x) * cosine, sine);
        failures += differs(logf(expf(x)), x);
        failures += differs(powf(x, 1.5f), x * sqrtf(x));
        failures += differs(atan2f(x, 2.0f), asinf(x / sqrtf(x * x + 4.0f)));
        failures += differs(tanhf(x), sinhf(x) / coshf(x));
        failures += differs(cbrtf(x * x * x), x);
        failures += differs(fmodf(x, 0.375f) + 0.375f * floorf(x / 0.375f), x);
        failures += differs(erff(x) + erfcf(x), 1.0f);
    }
    return failures + differs((float)exp(log((double)failures + 3.0)), 3.0f);
}
