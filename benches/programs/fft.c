// Float loads, stores and butterflies: Fourier transforms of noise, whose power must be kept.
#include <math.h>

#include "bench.h"

enum { POINTS = 1024 };

static struct complex {
    float real, imaginary;
} data[POINTS], turns[POINTS / 2];

static void transform(void) {
    for (int half = POINTS / 2, stride = 1; half > 0; half /= 2, stride *= 2) {
        for (int start = 0; start < POINTS; start += 2 * half) {
            for (int i = 0; i < half; i++) {
                struct complex *low = &data[start + i], *high = low + half, turn = turns[i * stride];
                float real = low->real - high->real, imaginary = low->imaginary - high->imaginary;
                *low = (struct complex){low->real + high->real, low->imaginary + high->imaginary};
                *high = (struct complex){real * turn.real - imaginary * turn.imaginary,
                                         real * turn.imaginary + imaginary * turn.real};
            }
        }
    }
}

static float power(void) {
    float sum = 0.0f;
    for (int i = 0; i < POINTS; i++) sum += data[i].real * data[i].real + data[i].imaginary * data[i].imaginary;
    return sum;
}

int main(void) {
    for (int i = 0; i < POINTS / 2; i++) {
        float angle = -6.2831853f * i / POINTS;
        turns[i] = (struct complex){cosf(angle), sinf(angle)};
    }
    float gain = 0.0f;
    for (int round = 0; round < SIZE; round++) {
        for (int i = 0; i < POINTS; i++) data[i] = (struct complex){(int32_t)next_random() * 1e-9f, 0.0f};
        float before = power();
        transform();
        gain += power() / before / POINTS;
    }
    printf("gain: %.3f\n", gain / SIZE);
    report_exact(data[1].real);
    return 0;
}
