// Compresses and expands made-up text ROUNDS times, with each strategy in turn, and checks that it comes back.
#include <stdio.h>
#include <string.h>

#define ZSTD_STATIC_LINKING_ONLY
#include "text.h"
#include "zstd.h"

enum { TEXT_BYTES = 16 << 10 };

static unsigned char text[TEXT_BYTES], packed[2 * TEXT_BYTES], unpacked[TEXT_BYTES];
static uint64_t arena[(1 << 20) / sizeof(uint64_t)];

int main(void) {
    uint32_t hash = 0, total = 0;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        make_text(text, sizeof text, round);
        ZSTD_CCtx *packer = ZSTD_initStaticCCtx(arena, sizeof arena);
        ZSTD_CCtx_setParameter(packer, ZSTD_c_strategy, ZSTD_fast + round % ZSTD_btultra2);
        ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);
        size_t bytes = ZSTD_compress2(packer, packed, sizeof packed, text, sizeof text);
        if (ZSTD_isError(bytes)) return 1;
        hash = hash_bytes(hash, packed, bytes);
        total += bytes;
        ZSTD_DCtx *unpacker = ZSTD_initStaticDCtx(arena, sizeof arena);
        if (ZSTD_decompressDCtx(unpacker, unpacked, sizeof unpacked, packed, bytes) != sizeof text) return 2;
        if (memcmp(text, unpacked, sizeof text) != 0) return 3;
    }
    printf("zstd: %u bytes, hash %08x\n", (unsigned)total, (unsigned)hash);
    return 0;
}
