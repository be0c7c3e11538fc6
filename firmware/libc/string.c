// Measuring, comparing and copying strings.
#include <stdint.h>
#include <string.h>

#include "../start/export.h"

// An aligned word that holds part of a string can be read whole.
static inline int has_zero_byte(uint32_t word) {
    return ((word - 0x01010101) & ~word & 0x80808080) != 0;
}

static inline int both_aligned(const void *a, const void *b) {
    return (((uintptr_t)a | (uintptr_t)b) & 3) == 0;
}

EXPORT size_t strlen(const char *string) {
    const char *end = string;
    for (; (uintptr_t)end & 3; end++) {
        if (!*end) return end - string;
    }
    while (!has_zero_byte(*(const uint32_t *)end)) end += 4;
    while (*end) end++;
    return end - string;
}

EXPORT size_t strnlen(const char *string, size_t most) {
    size_t length = 0;
    while (length < most && string[length]) length++;
    return length;
}

EXPORT int strcmp(const char *a, const char *b) {
    if (both_aligned(a, b)) {
        while (*(const uint32_t *)a == *(const uint32_t *)b) {
            if (has_zero_byte(*(const uint32_t *)a)) return 0;
            a += 4, b += 4;
        }
    }
    while (*a && *a == *b) a++, b++;
    return (unsigned char)*a - (unsigned char)*b;
}

EXPORT int strcoll(const char *a, const char *b) {
    return strcmp(a, b);
}

EXPORT int strncmp(const char *a, const char *b, size_t most) {
    for (; most > 0; most--, a++, b++) {
        if (*a != *b || !*a) return (unsigned char)*a - (unsigned char)*b;
    }
    return 0;
}

static inline int folded(unsigned char c) {
    return c >= 'A' && c <= 'Z' ? c | 0x20 : c;
}

EXPORT int strncasecmp(const char *a, const char *b, size_t most) {
    for (; most > 0; most--, a++, b++) {
        if (folded(*a) != folded(*b) || !*a) return folded(*a) - folded(*b);
    }
    return 0;
}

EXPORT int strcasecmp(const char *a, const char *b) {
    return strncasecmp(a, b, SIZE_MAX);
}

// Returns the end of the copy.
static inline char *copy(char *to, const char *from) {
    if (both_aligned(to, from)) {
        for (; !has_zero_byte(*(const uint32_t *)from); to += 4, from += 4) *(uint32_t *)to = *(const uint32_t *)from;
    }
    while ((*to = *from++) != 0) to++;
    return to;
}

EXPORT char *stpcpy(char *to, const char *from) {
    return copy(to, from);
}

EXPORT char *strcpy(char *to, const char *from) {
    copy(to, from);
    return to;
}

EXPORT char *strncpy(char *to, const char *from, size_t size) {
    size_t i = 0;
    for (; i < size && from[i]; i++) to[i] = from[i];
    for (; i < size; i++) to[i] = 0;
    return to;
}

EXPORT char *strcat(char *to, const char *from) {
    copy(to + strlen(to), from);
    return to;
}

EXPORT char *strncat(char *to, const char *from, size_t most) {
    char *end = to + strlen(to);
    for (; most > 0 && *from; most--) *end++ = *from++;
    *end = 0;
    return to;
}
