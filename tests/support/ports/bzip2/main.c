// Compresses and expands made-up text ROUNDS times, and checks that it comes back.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bzlib.h"
#include "text.h"

enum { TEXT_BYTES = 32 << 10 };

static unsigned char text[TEXT_BYTES];
static char packed[2 * TEXT_BYTES], unpacked[TEXT_BYTES];
static uint64_t arena[(1280 << 10) / sizeof(uint64_t)];
static size_t arena_used;

void bz_internal_error(int code) { exit(code % 100 + 10); }

static void *allocate(void *unused, int count, int size) {
    (void)unused;
    size_t start = arena_used;
    arena_used += (count * size + sizeof *arena - 1) / sizeof *arena;
    return arena_used <= sizeof arena / sizeof *arena ? arena + start : NULL;
}

static void release(void *unused, void *block) { (void)unused, (void)block; }

static bz_stream new_stream(char *in, unsigned in_bytes, char *out, unsigned out_bytes) {
    arena_used = 0;
    return (bz_stream){
        .next_in = in, .avail_in = in_bytes, .next_out = out, .avail_out = out_bytes,
        .bzalloc = allocate, .bzfree = release,
    };
}

int main(void) {
    uint32_t hash = 0, total = 0;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        // A short block takes the other sort, and the low-memory decoder.
        unsigned size = round % 2 ? TEXT_BYTES / 4 : TEXT_BYTES;
        make_text(text, size, round);
        bz_stream stream = new_stream((char *)text, size, packed, sizeof packed);
        if (BZ2_bzCompressInit(&stream, 1, 0, 0) != BZ_OK || BZ2_bzCompress(&stream, BZ_FINISH) != BZ_STREAM_END) return 1;
        unsigned bytes = stream.total_out_lo32;
        hash = hash_bytes(hash, packed, bytes);
        total += bytes;
        stream = new_stream(packed, bytes, unpacked, sizeof unpacked);
        if (BZ2_bzDecompressInit(&stream, 0, round % 2) != BZ_OK || BZ2_bzDecompress(&stream) != BZ_STREAM_END) return 2;
        if (memcmp(text, unpacked, size) != 0) return 3;
    }
    printf("bzip2: %u bytes, hash %08x\n", (unsigned)total, (unsigned)hash);
    return 0;
}
