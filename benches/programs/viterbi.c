// Small arrays of bytes and halfwords: a convolutional code, sent through noise and decoded.
#include "bench.h"

enum { STATES = 64, BITS = 1024, TAIL = 6, STRONG = 15 };

static uint8_t message[BITS], received[BITS][2], choices[BITS][STATES], outputs[2 * STATES];

static int parity(unsigned value) { return value ? (int)(value & 1) ^ parity(value >> 1) : 0; }

static void send(void) {
    for (unsigned i = 0, shifted = 0; i < BITS; i++) {
        message[i] = i < BITS - TAIL && random_below(2);
        shifted = (shifted << 1 | message[i]) % (2 * STATES);
        for (int half = 0; half < 2; half++) {
            int noise = random_below(10);
            received[i][half] = outputs[shifted] >> half & 1 ? STRONG - noise : noise;
        }
    }
}

static uint32_t wrong_bits(void) {
    uint16_t costs[2][STATES];
    for (int state = 0; state < STATES; state++) costs[0][state] = state ? 1000 : 0;
    for (int i = 0; i < BITS; i++) {
        const uint16_t *before = costs[i & 1];
        int first = received[i][0], second = received[i][1];
        uint8_t misfit[4] = {
            first + second, STRONG - first + second, first + STRONG - second, 2 * STRONG - first - second,
        };
        for (int state = 0; state < STATES; state++) {
            int from_low = before[state / 2] + misfit[outputs[state]];
            int from_high = before[(state + STATES) / 2] + misfit[outputs[state + STATES]];
            choices[i][state] = from_high < from_low;
            costs[~i & 1][state] = from_high < from_low ? from_high : from_low;
        }
    }
    uint32_t wrong = 0;
    for (int i = BITS - 1, state = 0; i >= 0; i--) {
        wrong += (state & 1) != message[i];
        state = (state + choices[i][state] * STATES) / 2;
    }
    return wrong + costs[BITS & 1][0] * 1024;
}

int main(void) {
    for (unsigned i = 0; i < COUNT(outputs); i++) outputs[i] = parity(i & 0171) | parity(i & 0133) << 1;
    uint32_t checksum = 0;
    for (int round = 0; round < SIZE; round++) {
        send();
        checksum = mix(checksum, wrong_bits());
    }
    report("viterbi", checksum);
    return 0;
}
