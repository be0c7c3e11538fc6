// Deflates and inflates made-up text ROUNDS times, and checks that it comes back.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "text.h"
#include "zlib.h"

enum { TEXT_BYTES = 64 << 10 };

static unsigned char text[TEXT_BYTES], packed[2 * TEXT_BYTES], unpacked[TEXT_BYTES];
static uint64_t arena[(320 << 10) / sizeof(uint64_t)];
static size_t arena_used;

static voidpf allocate(voidpf unused, uInt count, uInt size) {
    (void)unused;
    size_t start = arena_used;
    arena_used += (count * size + sizeof *arena - 1) / sizeof *arena;
    return arena_used <= sizeof arena / sizeof *arena ? arena + start : Z_NULL;
}

static void release(voidpf unused, voidpf block) { (void)unused, (void)block; }

static z_stream new_stream(unsigned char *in, uInt in_bytes, unsigned char *out, uInt out_bytes) {
    arena_used = 0;
    return (z_stream){
        .next_in = in, .avail_in = in_bytes, .next_out = out, .avail_out = out_bytes,
        .zalloc = allocate, .zfree = release,
    };
}

int main(void) {
    uLong checksum = 0, total = 0;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        make_text(text, sizeof text, round);
        z_stream stream = new_stream(text, sizeof text, packed, sizeof packed);
        if (deflateInit(&stream, Z_DEFAULT_COMPRESSION) != Z_OK || deflate(&stream, Z_FINISH) != Z_STREAM_END) return 1;
        uInt bytes = stream.total_out;
        checksum = crc32(checksum, packed, bytes);
        total += bytes;
        stream = new_stream(packed, bytes, unpacked, sizeof unpacked);
        if (inflateInit(&stream) != Z_OK || inflate(&stream, Z_FINISH) != Z_STREAM_END) return 2;
        if (memcmp(text, unpacked, sizeof text) != 0) return 3;
    }
    printf("zlib: %lu bytes, CRC %08lx\n", total, checksum);
    return 0;
}
