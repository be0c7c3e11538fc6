#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "../start/export.h"

static unsigned digit_value(unsigned char c) {
    if (c >= '0' && c <= '9') return c - '0';
    return (c | 0x20) >= 'a' ? (c | 0x20) - 'a' + 10u : UINT_MAX;
}

// `largest` is that of the result's type, which is to be cut from the low bits of what this returns.
static uint64_t parse(const char *string, char **end, unsigned base, uint64_t largest, int is_signed) {
    if (end) *end = (char *)string;
    if (base == 1 || base > 36) {
        errno = EINVAL;
        return 0;
    }
    while (*string == ' ' || (*string >= '\t' && *string <= '\r')) string++;
    int is_negative = *string == '-';
    if (is_negative || *string == '+') string++;
    if ((base == 0 || base == 16) && string[0] == '0' && (string[1] | 0x20) == 'x' && digit_value(string[2]) < 16) {
        string += 2;
        base = 16;
    }
    if (base == 0) base = *string == '0' ? 8 : 10;
    if (digit_value(*string) >= base) return 0;

    uint32_t low = 0, high = 0, overflow = 0;
    unsigned digit;
    // Any base and digit keep a number below 2^26 within one word.
    for (; low < 1 << 26 && (digit = digit_value(*string)) < base; string++) low = low * base + digit;
    for (; (digit = digit_value(*string)) < base; string++) {
        uint64_t next_low = (uint64_t)low * base + digit;
        uint64_t next_high = (uint64_t)high * base + (next_low >> 32);
        low = next_low, high = next_high, overflow |= next_high >> 32;
    }
    if (end) *end = (char *)string;

    uint64_t magnitude = (uint64_t)high << 32 | low, limit = largest + (is_signed && is_negative);
    if (overflow || magnitude > limit) {
        errno = ERANGE;
        return limit;
    }
    return is_negative ? -magnitude : magnitude;
}

EXPORT long strtol(const char *string, char **end, int base) { return parse(string, end, base, LONG_MAX, 1); }
EXPORT long long strtoll(const char *string, char **end, int base) { return parse(string, end, base, LLONG_MAX, 1); }
EXPORT intmax_t strtoimax(const char *string, char **end, int base) { return parse(string, end, base, INTMAX_MAX, 1); }

EXPORT unsigned long strtoul(const char *string, char **end, int base) {
    return parse(string, end, base, ULONG_MAX, 0);
}

EXPORT unsigned long long strtoull(const char *string, char **end, int base) {
    return parse(string, end, base, ULLONG_MAX, 0);
}

EXPORT uintmax_t strtoumax(const char *string, char **end, int base) {
    return parse(string, end, base, UINTMAX_MAX, 0);
}

EXPORT int atoi(const char *string) { return parse(string, NULL, 10, INT_MAX, 1); }
EXPORT long atol(const char *string) { return parse(string, NULL, 10, LONG_MAX, 1); }
EXPORT long long atoll(const char *string) { return parse(string, NULL, 10, LLONG_MAX, 1); }
