// printf and strtol.
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "cases.h"

static char format[32], text[6000];

static const char *any_format(const char *size, const char *letters) {
    char *next = format, letter = letters[random32() % strlen(letters)];
    *next++ = '%';
    // glibc drops the zeros of %#g when rounding carries into the exponent.
    for (const char *flag = (letter | 0x20) == 'g' ? "-+ 0" : "-+ #0"; *flag; flag++) {
        if (random32() % 4 == 0) *next++ = *flag;
    }
    if (random32() % 2) next += sprintf(next, "%d", (int)(random32() % 30 + 1));
    if (random32() % 4) {
        int limit = random32() % 16 ? 20 : 1100;
        next += sprintf(next, ".%d", (int)(random32() % limit));
    }
    sprintf(next, "%s%c", size, letter);
    return format;
}

#define PRINT(size, letters, expression)                         \
    do {                                                         \
        any_format(size, letters);                               \
        see(snprintf(text, sizeof text, format, expression));    \
        see_text(format), see_text(text);                        \
    } while (0)

int main(void) {
    GROUP("int") { PRINT("", "diuoxX", edgy32()); PRINT("h", "dux", edgy32()); PRINT("hh", "duo", edgy32()); }
    GROUP("long long") PRINT("ll", "diuoxX", (unsigned long long)edgy64());
    GROUP("double") PRINT("", "eEfFgGaA", any_double());
    GROUP("ties") PRINT("", "efga", (random32() % 2000) / (double)(1 << left % 12));
    GROUP("nines") PRINT("", "efg", (left % 2 ? 1e6 : 1e-4) * (1 - 1.0 / (1ull << left % 60)));
    GROUP("long double") PRINT("L", "efg", (long double)edgy64() * (left % 150 ? 0x1p-70L :
        left % 300 ? 0x1p-16400L : 0x1p9000L));
    GROUP("cut") {
        memset(text, '?', 40);
        see(snprintf(text, left % 30, "%*.*s|%c%%%zu", left % 21 - 10, left % 7 - 2, "string", 'a' + left % 26,
            (size_t)left));
        text[39] = 0;
        see_text(text);
    }
    GROUP("strtol") {
        static const char *const starts[] = {"", "", "", "-", "+", " \t-", "0x", "-0X", "0", "--"};
        static const int bases[] = {0, 0, 2, 8, 10, 10, 16, 36};
        const char *start = starts[random32() % 10];
        sprintf(text, left % 3 ? "%s%llu%s" : "%s%llx%s", start, (unsigned long long)edgy64(), left % 5 ? "" : "9z!");
        char *end;
        int base = bases[random32() % 8];
        errno = 0, see(strtoll(text, &end, base)), see(end - text), see(errno == ERANGE);
        errno = 0, see(strtoull(text, &end, base)), see(end - text), see(errno == ERANGE);
        long value = strtol(text, NULL, base);
        see(value > INT32_MAX ? INT32_MAX : value < INT32_MIN ? INT32_MIN : value);
    }
    int count;
    printf("%" PRId32 " %" PRIx64 " %" PRIuFAST8 " %p %#g %#.3g %#.0g %200s%n|\n", INT32_MIN, UINT64_MAX,
        (uint_fast8_t)5,
           (void *)0x1234, 1.0, 1e-10, 20.0, "longer than the buffer", &count);
    fprintf(stdout, "%d %d\n", count, atoi(" -12x"));
}
