// Compresses a text at several levels, and expands it again.
#include <stdio.h>
#include <string.h>
#include <zlib-ng.h>

static uint8_t text[60000], packed[70000], unpacked[sizeof text];

int main(void) {
    size_t length = 0;
    for (unsigned i = 0; length + 40 < sizeof text; i++) {
        length += sprintf((char *)text + length, "%u squares to %u\n", i % 997, i * i % 1009);
    }
    for (int level = 1; level <= 9; level += 2) {
        size_t packed_length = sizeof packed, unpacked_length = sizeof unpacked;
        if (zng_compress2(packed, &packed_length, text, length, level) != Z_OK) return 1;
        if (zng_uncompress(unpacked, &unpacked_length, packed, packed_length) != Z_OK) return 2;
        if (unpacked_length != length || memcmp(text, unpacked, length) != 0) return 3;
        unsigned long check = zng_crc32(0, packed, packed_length);
        printf("level %d: %zu bytes, CRC %08lx\n", level, packed_length, check);
    }
}
