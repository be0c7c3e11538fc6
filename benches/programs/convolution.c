// The layers of a quantised neural network: int8 convolutions, dense and depthwise, pooling and a classifier.
#include "bench.h"

enum { SIDE = 16, INPUTS = 8, OUTPUTS = 8, CLASSES = 10 };

typedef struct {
    int height, width, inputs, outputs, kernel, padding, stride;
    int32_t input_offset, output_offset, multiplier, shift;
} layer;

static int8_t image[SIDE * SIDE * INPUTS], first[SIDE * SIDE * OUTPUTS], second[SIDE * SIDE * OUTPUTS];
static int8_t weights[OUTPUTS * 3 * 3 * INPUTS], dense[CLASSES][SIDE * SIDE * OUTPUTS / 4];
static int32_t biases[CLASSES];

static inline int8_t requantise(int32_t sum, const layer *l) {
    int32_t scaled = (int32_t)(((int64_t)sum * l->multiplier + (1 << 30)) >> 31);
    scaled = (scaled >> l->shift) + l->output_offset;
    return scaled < -128 ? -128 : scaled > 127 ? 127 : scaled;
}

void convolve(const layer *l, const int8_t *in, const int8_t *filter, const int32_t *bias, int8_t *out) {
    for (int y = 0; y < l->height; y++)
        for (int x = 0; x < l->width; x++)
            for (int o = 0; o < l->outputs; o++) {
                int32_t sum = bias[o];
                for (int ky = 0; ky < l->kernel; ky++)
                    for (int kx = 0; kx < l->kernel; kx++) {
                        int row = y * l->stride + ky - l->padding, column = x * l->stride + kx - l->padding;
                        if (row < 0 || row >= l->height || column < 0 || column >= l->width) continue;
                        for (int i = 0; i < l->inputs; i++)
                            sum += (in[(row * l->width + column) * l->inputs + i] + l->input_offset) *
                                   filter[((o * l->kernel + ky) * l->kernel + kx) * l->inputs + i];
                    }
                out[(y * l->width + x) * l->outputs + o] = requantise(sum, l);
            }
}

void convolve_depthwise(const layer *l, int8_t in[SIDE][SIDE][OUTPUTS], int8_t filter[3][3][OUTPUTS], int8_t *out) {
    for (int y = 0; y < SIDE - 2; y++)
        for (int x = 0; x < SIDE - 2; x++)
            for (int c = 0; c < OUTPUTS; c++) {
                int32_t sum = biases[c];
                for (int ky = 0; ky < 3; ky++)
                    for (int kx = 0; kx < 3; kx++) sum += in[y + ky][x + kx][c] * filter[ky][kx][c];
                out[(y * SIDE + x) * OUTPUTS + c] = requantise(sum, l);
            }
}

void pool(const int8_t *in, int8_t *out, int side, int channels) {
    for (int y = 0; y < side / 2; y++)
        for (int x = 0; x < side / 2; x++)
            for (int c = 0; c < channels; c++) {
                int8_t most = -128;
                for (int k = 0; k < 4; k++) {
                    int8_t value = in[((2 * y + k / 2) * side + 2 * x + k % 2) * channels + c];
                    if (value > most) most = value;
                }
                *out++ = most;
            }
}

int main(void) {
    static layer shape = {SIDE, SIDE, INPUTS, OUTPUTS, 3, 1, 1, 3, -5, 1518500250, 8};
    for (unsigned i = 0; i < COUNT(weights); i++) weights[i] = next_random();
    for (unsigned i = 0; i < CLASSES; i++) {
        biases[i] = random_below(2000);
        for (unsigned j = 0; j < COUNT(dense[i]); j++) dense[i][j] = next_random();
    }
    uint32_t checksum = 0;
    for (int round = 0; round < SIZE; round++) {
        for (unsigned i = 0; i < COUNT(image); i++) image[i] = next_random();
        convolve(&shape, image, weights, biases, first);
        convolve_depthwise(&shape, (void *)first, (void *)weights, second);
        pool(second, first, SIDE, OUTPUTS);
        for (int class = 0; class < CLASSES; class++) {
            int32_t score = biases[class];
            for (unsigned i = 0; i < COUNT(dense[class]); i++) score += first[i] * dense[class][i];
            checksum = mix(checksum, score);
        }
    }
    report("convolution", checksum);
    return 0;
}
