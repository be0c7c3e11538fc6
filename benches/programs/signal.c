// Floats with exact results: 16-bit samples, half of them silent, are converted, filtered, clipped and converted back.
#include <math.h>

#include "bench.h"

enum { SAMPLES = 4096, TAPS = 16 };

static int16_t input[SAMPLES], output[SAMPLES];
static float scaled[SAMPLES];
// Sixteenths, with zeros among them: every product and sum is exact, fused or not.
static float taps[TAPS];

int main(void) {
    for (int i = 0; i < TAPS; i++) taps[i] = i % 3 ? ((int)random_below(17) - 8) / 16.0f : 0.0f;
    uint32_t checksum = 0;
    for (int round = 0; round < SIZE; round++) {
        for (int i = 0; i < SAMPLES; i++) input[i] = (i + round) & 128 ? 0 : (int)random_below(65536) - 32768;
        for (int i = 0; i < SAMPLES; i++) scaled[i] = input[i] / 32768.0f;
        for (int i = TAPS; i < SAMPLES; i++) {
            float sum = 0.0f;
            for (int tap = 0; tap < TAPS; tap++) sum += taps[tap] * scaled[i - tap];
            if (fabsf(sum) > 0.75f) sum = copysignf(0.75f, sum);
            output[i] = (int16_t)(sum * 32768.0f);
        }
        for (int i = 0; i < SAMPLES; i += 16) checksum = mix(checksum, output[i]);
    }
    report("signal", checksum);
    return 0;
}
