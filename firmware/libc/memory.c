// Blocks of bytes, moved a word at a time. No access is misaligned: some cores trap on that.
#include <stdint.h>
#include <string.h>

#include "../start/export.h"

#define IS_ALIGNED(pointer) (((uintptr_t)(pointer) & 3) == 0)

// Also right for blocks that overlap, if `to` is the lower.
static inline void copy_upward(unsigned char *to, const unsigned char *from, size_t count) {
    unsigned char *end = to + count;
    if (count >= 8) {
        while (!IS_ALIGNED(to)) *to++ = *from++;
        unsigned char *words_end = (unsigned char *)((uintptr_t)end & -4);
        if (IS_ALIGNED(from)) {
            for (unsigned char *blocks_end = to + ((end - to) & -32); to != blocks_end; to += 32, from += 32) {
                const uint32_t *in = (const uint32_t *)from;
                uint32_t *out = (uint32_t *)to;
                uint32_t a = in[0], b = in[1], c = in[2], d = in[3], e = in[4], f = in[5], g = in[6], h = in[7];
                out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f, out[6] = g, out[7] = h;
            }
            for (; to != words_end; to += 4, from += 4) *(uint32_t *)to = *(const uint32_t *)from;
        } else {
            // Each word is spliced from two aligned ones, which both hold bytes of the source.
            unsigned shift = ((uintptr_t)from & 3) * 8;
            const uint32_t *in = (const uint32_t *)((uintptr_t)from & -4);
            from += words_end - to;
            for (uint32_t low = *in; to != words_end; to += 4) {
                uint32_t high = *++in, word = low >> shift;
                *(uint32_t *)to = word | high << (32 - shift);
                low = high;
            }
        }
    }
    while (to != end) *to++ = *from++;
}

EXPORT void *memcpy(void *to, const void *from, size_t count) {
    copy_upward(to, from, count);
    return to;
}

EXPORT void *mempcpy(void *to, const void *from, size_t count) {
    return (char *)memcpy(to, from, count) + count;
}

EXPORT void *memmove(void *to, const void *from, size_t count) {
    if ((uintptr_t)to - (uintptr_t)from >= count) {
        copy_upward(to, from, count);
        return to;
    }
    unsigned char *start = to, *out = start + count;
    const unsigned char *in = (const unsigned char *)from + count;
    if (count >= 8 && IS_ALIGNED(out - in)) {
        while (!IS_ALIGNED(out)) *--out = *--in;
        for (unsigned char *last = out - ((out - start) & -4); out != last;) {
            out -= 4, in -= 4;
            *(uint32_t *)out = *(const uint32_t *)in;
        }
    }
    while (out != start) *--out = *--in;
    return to;
}

EXPORT void *memset(void *block, int byte, size_t count) {
    unsigned char *to = block, *end = to + count;
    if (count >= 8) {
        uint32_t word = (unsigned char)byte;
        word |= word << 8;
        word |= word << 16;
        while (!IS_ALIGNED(to)) *to++ = byte;
        for (unsigned char *blocks_end = to + ((end - to) & -32); to != blocks_end; to += 32) {
            uint32_t *out = (uint32_t *)to;
            out[0] = out[1] = out[2] = out[3] = out[4] = out[5] = out[6] = out[7] = word;
        }
        for (unsigned char *words_end = (unsigned char *)((uintptr_t)end & -4); to != words_end; to += 4) {
            *(uint32_t *)to = word;
        }
    }
    while (to != end) *to++ = byte;
    return block;
}

EXPORT int memcmp(const void *first, const void *second, size_t count) {
    const unsigned char *a = first, *b = second, *end = a + count;
    if (IS_ALIGNED((uintptr_t)a | (uintptr_t)b)) {
        const unsigned char *words_end = a + (count & -4);
        while (a != words_end && *(const uint32_t *)a == *(const uint32_t *)b) a += 4, b += 4;
    }
    for (; a != end; a++, b++) {
        if (*a != *b) return *a - *b;
    }
    return 0;
}

EXPORT void *memchr(const void *block, int byte, size_t count) {
    for (const unsigned char *next = block; count > 0; count--, next++) {
        if (*next == (unsigned char)byte) return (void *)next;
    }
    return NULL;
}
