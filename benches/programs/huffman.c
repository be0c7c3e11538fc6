// Bit streams: builds a Huffman code for skewed bytes, encodes them and decodes them. It is built compressed.
#include "bench.h"

enum { SYMBOLS = 256, NODES = 2 * SYMBOLS - 1, BYTES = 32768 };

static uint8_t message[BYTES], stream[2 * BYTES];
static uint32_t weight[NODES], codes[NODES];
static uint16_t children[NODES][2];
static uint8_t lengths[NODES];

static int take_lightest(int count) {
    int lightest = 0;
    for (int node = 1; node < count; node++) {
        if (weight[node] < weight[lightest]) lightest = node;
    }
    weight[count] += weight[lightest];
    weight[lightest] = UINT32_MAX;
    return lightest;
}

static void build_code(void) {
    for (int node = 0; node < NODES; node++) weight[node] = node < SYMBOLS;
    for (int i = 0; i < BYTES; i++) weight[message[i]]++;
    for (int node = SYMBOLS; node < NODES; node++) {
        for (int bit = 0; bit < 2; bit++) children[node][bit] = take_lightest(node);
    }
    for (int node = NODES - 1; node >= SYMBOLS; node--) {
        for (int bit = 0; bit < 2; bit++) {
            codes[children[node][bit]] = codes[node] | (uint32_t)bit << lengths[node];
            lengths[children[node][bit]] = lengths[node] + 1;
        }
    }
}

static uint32_t encode(void) {
    uint32_t bytes = 0, pending = 0, bits = 0;
    for (int i = 0; i < BYTES; i++) {
        pending |= codes[message[i]] << bits;
        for (bits += lengths[message[i]]; bits >= 8; bits -= 8, pending >>= 8) stream[bytes++] = pending;
    }
    stream[bytes] = pending;
    return bytes;
}

static int decodes(void) {
    for (uint32_t i = 0, at = 0; i < BYTES; i++) {
        int node = NODES - 1;
        for (; node >= SYMBOLS; at++) node = children[node][stream[at / 8] >> at % 8 & 1];
        if (node != message[i]) return 0;
    }
    return 1;
}

int main(void) {
    uint32_t checksum = 0;
    for (int round = 0; round < SIZE; round++) {
        for (int i = 0; i < BYTES; i++) message[i] = random_below(1 + random_below(1 + random_below(SYMBOLS)));
        build_code();
        checksum = mix(checksum, encode());
        if (!decodes()) return 1;
    }
    report("huffman", checksum);
    return 0;
}
