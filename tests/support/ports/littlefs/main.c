// Writes, renames and removes files on a flash chip in RAM, for ROUNDS mounts. Each file must read back as it was
// written, and the chip's bytes are hashed, so that a corrupt file system shows even if it still reads well.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lfs.h"
#include "text.h"

enum { BLOCK_BYTES = 512, BLOCKS = 256, FILES = 24, MOST_BYTES = 1500 };

static unsigned char flash[BLOCKS][BLOCK_BYTES], text[MOST_BYTES], seen[MOST_BYTES];
static struct { uint32_t seed, bytes; } files[FILES];
static lfs_t lfs;

static int read_flash(const struct lfs_config *c, lfs_block_t block, lfs_off_t at, void *to, lfs_size_t bytes) {
    (void)c;
    memcpy(to, &flash[block][at], bytes);
    return 0;
}

static int program(const struct lfs_config *c, lfs_block_t block, lfs_off_t at, const void *from, lfs_size_t bytes) {
    (void)c;
    memcpy(&flash[block][at], from, bytes);
    return 0;
}

static int erase(const struct lfs_config *c, lfs_block_t block) {
    memset(flash[block], 0xff, c->block_size);
    return 0;
}

static int flush(const struct lfs_config *c) { return c == NULL; }

static const struct lfs_config config = {
    .read = read_flash, .prog = program, .erase = erase, .sync = flush,
    .read_size = 16, .prog_size = 16, .block_size = BLOCK_BYTES, .block_count = BLOCKS,
    .block_cycles = 20, .cache_size = 64, .lookahead_size = 16,
};

#define CHECK(call) check(call, __LINE__)
static int check(int result, int line) {
    if (result >= 0) return result;
    printf("littlefs: error %d at line %d\n", result, line);
    exit(1);
}

static const char *name_of(unsigned index) {
    static char name[] = "d/file-?";
    name[0] = 'a' + index % 3, name[7] = 'a' + index;
    return name;
}

static void replace(unsigned index, uint32_t seed) {
    lfs_file_t file;
    // Short files lie among the metadata.
    files[index].seed = seed, files[index].bytes = 1 + (seed >> 8) % (seed >> 31 ? 40 : MOST_BYTES);
    make_text(text, files[index].bytes, seed);
    CHECK(lfs_file_open(&lfs, &file, "new", LFS_O_WRONLY | LFS_O_CREAT | LFS_O_TRUNC));
    CHECK(lfs_file_write(&lfs, &file, text, files[index].bytes));
    CHECK(lfs_file_close(&lfs, &file));
    CHECK(lfs_setattr(&lfs, "new", 's', &seed, sizeof seed));
    CHECK(lfs_rename(&lfs, "new", name_of(index)));
}

static void verify(unsigned index) {
    lfs_file_t file;
    uint32_t seed = 0, bytes = files[index].bytes;
    int opened = lfs_file_open(&lfs, &file, name_of(index), LFS_O_RDONLY);
    CHECK(opened == (bytes ? 0 : LFS_ERR_NOENT) ? 0 : -1);
    if (bytes == 0) return;
    CHECK(lfs_getattr(&lfs, name_of(index), 's', &seed, sizeof seed));
    make_text(text, bytes, files[index].seed);
    CHECK(lfs_file_read(&lfs, &file, seen, sizeof seen) == (lfs_ssize_t)bytes ? 0 : -1);
    CHECK(seed == files[index].seed && memcmp(text, seen, bytes) == 0 ? 0 : -1);
    CHECK(lfs_file_close(&lfs, &file));
}

int main(void) {
    uint32_t seed = 1, used = 0;
    CHECK(lfs_format(&lfs, &config));
    for (unsigned round = 0; round < ROUNDS; round++) {
        CHECK(lfs_mount(&lfs, &config));
        for (char folder[] = "a"; round == 0 && folder[0] <= 'c'; folder[0]++) CHECK(lfs_mkdir(&lfs, folder));
        for (int change = 0; change < 20; change++) {
            seed = step(seed);
            unsigned index = (seed >> 16) % FILES;
            if (files[index].bytes == 0 || seed >> 12 & 3) {
                replace(index, seed);
            } else {
                CHECK(lfs_remove(&lfs, name_of(index)));
                files[index].bytes = 0;
            }
        }
        for (unsigned index = 0; index < FILES; index++) verify(index);
        used += CHECK(lfs_fs_size(&lfs));
        CHECK(lfs_unmount(&lfs));
    }
    printf("littlefs: %u blocks, hash %08x\n", (unsigned)used, (unsigned)hash_bytes(0, flash, sizeof flash));
    return 0;
}
