// Made-up text for the compressors: words from a small vocabulary, the first ones more often.
#ifndef TEXT_H
#define TEXT_H

#include <stddef.h>
#include <stdint.h>

static inline uint32_t step(uint32_t state) { return state * 1664525 + 1013904223; }

static inline void make_text(unsigned char *text, size_t bytes, uint32_t seed) {
    enum { WORDS = 512 };
    for (size_t at = 0; at < bytes;) {
        seed = step(seed);
        uint32_t word = (seed >> 8) % WORDS * (seed >> 23) / WORDS, letters = word;
        for (uint32_t i = 0; i < 2 + word % 7 && at < bytes; i++) {
            letters = step(letters * 31 + i);
            text[at++] = 'a' + (letters >> 16) % 26;
        }
        if (at < bytes) text[at++] = seed >> 28 ? ' ' : '\n';
    }
}

// FNV-1a, carried on from `hash`.
static inline uint32_t hash_bytes(uint32_t hash, const void *data, size_t bytes) {
    for (size_t at = 0; at < bytes; at++) hash = (hash ^ ((const unsigned char *)data)[at]) * 16777619;
    return hash;
}

#endif
