// Filters sound in fixed point, codes it as four-bit differences, and decodes it again.
#include "bench.h"

enum { SAMPLES = 4096, TAPS = 12, STEPS = 64 };

struct coder {
    int predicted, index;
};

static int16_t raw[SAMPLES + TAPS], filtered[SAMPLES], steps[STEPS];
static uint8_t codes[SAMPLES];

static int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

static int decode(struct coder *coder, unsigned code) {
    static const int8_t moves[8] = {-1, -1, -1, -1, 2, 3, 5, 7};
    int difference = (2 * (code & 7) + 1) * steps[coder->index] >> 3;
    coder->predicted = clamp(coder->predicted + (code & 8 ? -difference : difference), INT16_MIN, INT16_MAX);
    coder->index = clamp(coder->index + moves[code & 7], 0, STEPS - 1);
    return coder->predicted;
}

static unsigned encode(struct coder *coder, int sample) {
    int rest = sample - coder->predicted, step = steps[coder->index];
    unsigned code = rest < 0 ? 8 : 0;
    if (rest < 0) rest = -rest;
    for (unsigned bit = 4; bit > 0; bit >>= 1, step >>= 1) {
        if (rest < step) continue;
        code |= bit;
        rest -= step;
    }
    decode(coder, code);
    return code;
}

int main(void) {
    static const int16_t taps[TAPS] = {-210, -380, 540, 2700, 5600, 8100, 8100, 5600, 2700, 540, -380, -210};
    uint32_t checksum = 0;
    for (int index = 0, step = 8; index < STEPS; index++, step += step / 8) steps[index] = step;
    for (int block = 0; block < SIZE; block++) {
        for (unsigned i = 0; i < COUNT(raw); i++) raw[i] = (int)random_below(8000) - 4000 + (i & 64 ? 6000 : -6000);
        for (int i = 0; i < SAMPLES; i++) {
            int sum = 0;
            for (int tap = 0; tap < TAPS; tap++) sum += raw[i + tap] * taps[tap];
            filtered[i] = sum >> 15;
        }
        struct coder encoder = {0, 0}, decoder = {0, 0};
        for (int i = 0; i < SAMPLES; i++) codes[i] = encode(&encoder, filtered[i]);
        for (int i = 0; i < SAMPLES; i++) checksum = mix(checksum, decode(&decoder, codes[i]));
    }
    report("adpcm", checksum);
    return 0;
}
