// Frames: large, growing, over-aligned, left early, and come back into.
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "show.h"

APART static unsigned mix(const volatile char *bytes, unsigned count) {
    unsigned hash = 0;
    for (unsigned at = 0; at < count; at += 97) hash = hash * 31 + bytes[at];
    return hash;
}

APART static long long many(int a, int b, int c, int d, int e, int f, int g, long long h, float i, double j, ...) {
    char large[70000];
    va_list rest;
    va_start(rest, j);
    memset(large, a, sizeof large);
    large[69937] = va_arg(rest, int);
    long long total = va_arg(rest, long long) + mix(large, sizeof large);
    va_end(rest);
    return total + b + c + d + e + f + g + h + (int)i + (int)j;
}

APART static unsigned growing(int count) {
    _Alignas(256) char aligned[3000];
    unsigned hash = (uintptr_t)aligned % 256;
    memset(aligned, 3, sizeof aligned);
    for (int round = 1; round < 3000; round++) {
        char varying[count * 1000];
        memset(varying, round, 200);
        hash += mix(varying, 200) + (uintptr_t)varying % 16;
    }
    char *taken = memset(__builtin_alloca(count), 9, count);
    hash += many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12LL);
    return hash + mix(aligned, sizeof aligned) + taken[0] + taken[count - 1];
}

#define TEN(each, tens) each(tens##0) each(tens##1) each(tens##2) each(tens##3) each(tens##4) \
    each(tens##5) each(tens##6) each(tens##7) each(tens##8) each(tens##9)
#define FORTY(each) TEN(each, 1) TEN(each, 2) TEN(each, 3) TEN(each, 4)
#define DECLARE(n) unsigned whole##n = mix(text, n) + n; float real##n = whole##n % 1000;
#define STIR(n) whole##n += hash; real##n += 1; hash = hash * 3 + whole##n + (int)real##n;

APART static unsigned crowded(int rounds) {
    char text[5000] = "spilled";
    unsigned hash = 0;
    FORTY(DECLARE)
    while (rounds--) { FORTY(STIR) }
    return hash;
}

APART static int seldom_framed(const char *text, int count) {
    if (count < 2) return count;
    if (*text == 'x') return -count;
    return mix(text, count) + seldom_framed(text + 1, count - 1) * count;
}

struct pair { int first; float second; };
static jmp_buf back;

APART static struct pair leave(int code) { longjmp(back, code + crowded(1) % 2); }

APART static struct pair come_back(struct pair given) {
    if (setjmp(back)) return given;
    return leave(1);
}

APART static int leave_last(void) { longjmp(back, 1); }

APART static int keep_frame(void) {
    if (setjmp(back)) return 7;
    return leave_last();
}

static _Thread_local int own = 5, blank[1000];

int main(void) {
    SHOW(many(1, 2, 3, 4, 5, 6, 7, 1LL << 33 | 8, 9, 10, 11, 12LL << 32));
    SHOW(growing(40));
    SHOW(crowded(3));
    SHOW(seldom_framed("abcxyz", 6) + seldom_framed("ab", 2));
    SHOW(come_back((struct pair){3, 4}).second);
    SHOW(keep_frame());
    blank[999] = own++;
    SHOW(blank[999] + own + mix((char *)blank, sizeof blank));
}
