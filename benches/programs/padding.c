// int8 convolutions that test for the image's edge in their innermost loops, with every index spelt out.
#include "bench.h"

enum { SIDE = 12, CHANNELS = 8, FILTERS = 4, KERNEL = 3 };

static int8_t image[CHANNELS * SIDE * SIDE], weights[FILTERS * CHANNELS * KERNEL * KERNEL], result[FILTERS * SIDE * SIDE];
// The first kernel's shape is known only when it runs.
static volatile int side = SIDE, channels = CHANNELS, filters = FILTERS, kernel = KERNEL;

static int8_t activate(int32_t sum) { return sum >> 8 > 127 ? 127 : sum < 0 ? 0 : sum >> 8; }

void channels_first(const int8_t *in, const int8_t *w, int8_t *out, int height, int width, int depth, int count, int k) {
    for (int f = 0; f < count; f++)
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++) {
                int32_t sum = 0;
                for (int c = 0; c < depth; c++)
                    for (int ky = 0; ky < k; ky++)
                        for (int kx = 0; kx < k; kx++) {
                            int row = y + ky - k / 2, column = x + kx - k / 2;
                            if (row >= 0 && row < height && column >= 0 && column < width)
                                sum += in[(c * height + row) * width + column] * w[((f * depth + c) * k + ky) * k + kx];
                        }
                out[(f * height + y) * width + x] = activate(sum);
            }
}

void channels_last(const int8_t *in, const int8_t *w, int8_t *out) {
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            for (int f = 0; f < FILTERS; f++) {
                int32_t sum = 0;
                for (int ky = 0; ky < KERNEL; ky++)
                    for (int kx = 0; kx < KERNEL; kx++)
                        for (int c = 0; c < CHANNELS; c++) {
                            int row = y + ky - 1, column = x + kx - 1;
                            int is_outside = row < 0 || column < 0 || row >= SIDE || column >= SIDE;
                            int value = is_outside ? 0 : in[(row * SIDE + column) * CHANNELS + c];
                            sum += value * w[((f * KERNEL + ky) * KERNEL + kx) * CHANNELS + c];
                        }
                out[(y * SIDE + x) * FILTERS + f] = activate(sum);
            }
}

int main(void) {
    uint32_t checksum = 0;
    for (unsigned i = 0; i < COUNT(weights); i++) weights[i] = next_random();
    for (int round = 0; round < 2 * SIZE; round++) {
        for (unsigned i = 0; i < COUNT(image); i++) image[i] = next_random();
        if (round % 2) {
            channels_first(image, weights, result, side, side, channels, filters, kernel);
        } else {
            channels_last(image, weights, result);
        }
        for (unsigned i = 0; i < COUNT(result); i++) checksum = mix(checksum, result[i]);
    }
    report("padding", checksum);
    return 0;
}
