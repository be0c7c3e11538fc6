// Text to numbers, and dates both ways.
#define _GNU_SOURCE
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "cases.h"

#ifdef __riscv
#define strtoq strtold
#else
#define strtoq strtof128
#endif

#define PICK(...) (char *[]){__VA_ARGS__}[random32() % (sizeof(char *[]){__VA_ARGS__} / sizeof(char *))]

static char text[1500];

static void append_digits(const char *alphabet, unsigned count) {
    char *end = strchr(text, 0);
    while (count-- > 0) *end++ = alphabet[random32() % strlen(alphabet)];
    *end = 0;
}

static void any_number(int exponent_range) {
    int is_hexadecimal = random32() % 4 == 0;
    const char *alphabet = is_hexadecimal ? "0018fFa" : PICK("0123456789", "09", "0005");
    strcpy(text, PICK("", "", "-", "+", " \t"));
    strcat(text, is_hexadecimal ? "0x" : "");
    append_digits(alphabet, 1 + random32() % 20);
    strcat(text, PICK(".", ".", ""));
    append_digits(alphabet, random32() % 16 ? random32() % 20 : random32() % 900);
    int exponent = (int)(random32() % (2 * exponent_range)) - exponent_range;
    if (random32() % 4) {
        sprintf(strchr(text, 0), is_hexadecimal ? "p%d" : "E%+d", is_hexadecimal ? 3 * exponent : exponent);
    }
}

#define SEE_CONVERTED(type, function)      \
    do {                                   \
        char *end;                         \
        errno = 0;                         \
        SEE_REAL(type, function(text, &end)); \
        see(end - text), see(errno == ERANGE); \
    } while (0)

static void see_each_precision(void) {
    SEE_CONVERTED(float, strtof);
    SEE_CONVERTED(double, strtod);
    SEE_CONVERTED(quad, strtoq);
}

// The exact tie above a value, or that with its last digit changed.
static void tie_between(long double low, long double high, int variant) {
    sprintf(text, "%.800Le", (low + high) / 2);
    char *exponent = strchr(text, 'e');
    if (exponent && variant == 1) exponent[-1] = '1';
    if (exponent && variant == 2) memmove(text + 25, exponent, strlen(exponent) + 1);
}

static void scan_something(void) {
    text[0] = 0;
    for (int i = random32() % 4; i > 0; i--) {
        strcat(text, PICK("12", "-7", "+077", "0x1F", "4000000000", "-99999999999999999999", "2.5", "-.5e1", "word",
                          "]-^", "%", "0"));
        strcat(text, PICK(" ", ",", "\n\t", ", "));
    }
    char format[64] = "";
    for (int i = 0; i < 3; i++) {
        strcat(format, PICK("%d", "%i", "%hhu", "%hd", "%llx", "%lli", "%o", "%3d", "%f", "%lg", "%3s", "%s", "%c",
                            "%2[0-9]", "%[^,]", "%[]^-]"));
        strcat(format, PICK("", " ", ",", " ,", "%*[, ]", "%*c", "%%"));
    }
    union { char bytes[80]; long long aligned; } fields[3] = {0};
    int count = -1;
    see(sscanf(text, strcat(format, "%n"), &fields[0], &fields[1], &fields[2], &count)), see(count);
    for (unsigned i = 0; i < sizeof fields; i += 4) see_word(*(uint32_t *)((char *)fields + i));
}

int main(void) {
    GROUP("small exponents") any_number(45), see_each_precision();
    GROUP("large exponents") any_number(left % 32 ? 340 : 5000), see_each_precision();
    GROUP("ties of floats") {
        float value = any_float();
        if (isfinite(value)) tie_between(value, nextafterf(value, 0), left % 3), see_each_precision();
    }
    GROUP("ties of doubles") {
        double value = any_double();
        if (isfinite(value)) tie_between(value, nextafter(value, 0), left % 3), see_each_precision();
    }
    GROUP("what is almost a number") {
        text[0] = 0;
        for (int i = 0; i < 4; i++) {
            strcat(text, PICK("", "-", "0", "0x", ".", "1", "e", "e-", "p+", "INF", "inity", "nan", "(a_1", ")",
                              "e99999999999"));
        }
        see_each_precision();
    }
    GROUP("sscanf") scan_something();
    GROUP("sscanf with inttypes.h") {
        int8_t narrow;
        uint_fast16_t fast;
        int32_t word;
        uint64_t wide;
        sprintf(text, "%d %u %d %llx", left % 128, left, -left, (unsigned long long)edgy64());
        see(sscanf(text, "%" SCNd8 "%" SCNuFAST16 "%" SCNi32 "%" SCNx64, &narrow, &fast, &word, &wide));
        see(narrow), see(fast), see(word), see(wide);
    }
    GROUP("dates") {
        time_t time = (int64_t)edgy64() >> (left % 2 ? 29 : 32);
        struct tm date = *gmtime(&time);
        see(strftime(text, left % 16 ? sizeof text : 99,
                     "%a%A%b%B%c%C%d%D%e%F%g%G%h%H%I%j%m%M%n%p%r%R%S%t%T%u%U%V%w%W%x%X%y%Y%z%%%Ey%Od", &date));
        if (left % 16) see_text(text);
        see_text(asctime(&date));
    }
    GROUP("dates out of range") {
        struct tm date = {0};
        int *fields[] = {&date.tm_sec, &date.tm_min, &date.tm_hour, &date.tm_mday, &date.tm_mon, &date.tm_year};
        for (int i = 0; i < 6; i++) *fields[i] = (int32_t)random32() >> (8 + left % 20);
        time_t time = timegm(&date);
        see(time), see(date.tm_yday), see(date.tm_wday);
        SEE_REAL(double, difftime(time, left));
        for (int i = 0; i < 6; i++) see(*fields[i]);
    }
}
