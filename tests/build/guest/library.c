// Strings, ctype, sorting, the heap, setjmp and exit.
#include <assert.h>
#include <ctype.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#ifndef __riscv
#include <strings.h>
#endif

#include "cases.h"

static _Alignas(4) char a[256], b[256];

static int sign(int value) { return (value > 0) - (value < 0); }
static int offset(const void *found, const char *start) { return found ? (const char *)found - start : -1; }

static char *any_string(char *buffer, unsigned longest) {
    char *string = buffer + (random32() % 2 ? 0 : random32() % 8);
    unsigned length = random32() % longest;
    for (unsigned i = 0; i < length; i++) string[i] = "aaaaabA\x81"[random32() % 8];
    string[length] = 0;
    return string;
}

static void see_buffer(void) {
    for (unsigned i = 0; i < sizeof a; i += 4) see_word(*(uint32_t *)(a + i));
}

static size_t item_size;
static int compare_items(const void *x, const void *y) { return memcmp(x, y, item_size); }

// McIlroy's adversary, which drives any plain quicksort to quadratic time.
static int values[2000], solid, candidate, comparisons;
static int compare_adversely(const void *first, const void *second) {
    int x = *(const int *)first, y = *(const int *)second;
    comparisons++;
    if (values[x] == 2000 && values[y] == 2000) values[x == candidate ? x : y] = solid++;
    candidate = values[x] == 2000 ? x : values[y] == 2000 ? y : candidate;
    return values[x] - values[y];
}

static void check_sorting(void) {
    GROUP("qsort") {
        item_size = 1 + left % 8;
        size_t count = random32() % (sizeof a / item_size);
        for (unsigned i = 0; i < sizeof a; i++) a[i] = random32() >> (left % 3 ? 24 : 31);
        qsort(a, count, item_size, compare_items);
        see_buffer();
        see(bsearch(a + 200 / item_size * item_size, a, count, item_size, compare_items) != NULL);
    }
    static int order[2000];
    for (int i = 0; i < 2000; i++) order[i] = i, values[i] = 2000;
    qsort(order, 2000, sizeof *order, compare_adversely);
    for (int i = 1; i < 2000; i++) assert(values[order[i - 1]] <= values[order[i]]);
    assert(comparisons < 100000);
}

static void check_heap(void) {
    static unsigned char *blocks[64];
    static size_t sizes[64];
    for (int step = 0; step < 20 * CASES + 64; step++) {
        int is_ending = step >= 20 * CASES, slot = is_ending ? step % 64 : (int)(random32() % 64),
            choice = random32() % 4;
        size_t size = 1 + random32() % (16 << step % 7), alignment = choice == 1 ? 4 << step % 7 : 16;
        for (size_t i = 0; i < sizes[slot]; i++) assert(blocks[slot][i] == slot + 1);
        if (choice > 0 || is_ending) free(blocks[slot]), blocks[slot] = NULL, sizes[slot] = 0;
        if (choice == 3 || is_ending) continue;
        unsigned char *block = choice == 0 ? realloc(blocks[slot], size) : choice == 1 ? aligned_alloc(alignment,
            size) : calloc(size, 1);
        assert(block && (uintptr_t)block % alignment == 0);
        for (size_t i = 0; i < size && i < sizes[slot]; i++) assert(block[i] == slot + 1);
        for (size_t i = 0; choice == 2 && i < size; i++) assert(block[i] == 0);
        blocks[slot] = memset(block, slot + 1, sizes[slot] = size);
    }
    volatile size_t huge = SIZE_MAX;
    assert(!malloc(huge) && !calloc(huge / 2, 4) && !aligned_alloc(64, huge - 63));
#ifdef __riscv
    // Everything has merged again, and the heap ends before the stack.
    extern char __heap_start[], __heap_end[];
    assert(malloc(__heap_end - __heap_start - 48) && !malloc(64));
#endif
}

static jmp_buf place;
static __attribute__((noinline)) void jump(int value) { longjmp(place, value); }
static void first_handler(void) { puts("first handler"); }
static void second_handler(void) { puts("second handler"); }
static __attribute__((constructor(102))) void later(void) { puts("later constructor"); }
static __attribute__((constructor(101))) void earlier(void) { puts("earlier constructor"); }
static __attribute__((destructor)) void last(void) { puts("destructor"); }
_Thread_local _Alignas(64) int zeroed, preset = 41;

int main(void) {
    GROUP("blocks") {
        for (unsigned i = 0; i < sizeof a; i++) b[i] = a[i] = i ^ left;
        unsigned to = random32() % 100, from = random32() % 100, count = random32() % (left % 2 ? 150 : 12);
        see(offset(memmove(a + to, a + from, count), a)), see_buffer();
        see(sign(memcmp(a + from, b + from, count))), see(sign(memcmp(a + to, b + from, count)));
        see(offset(memcpy(a + from, b + to, count), a)), see_buffer();
        see(offset(memset(a + to, left, count), a)), see_buffer();
        see(offset(memchr(b + to, left >> 1, count), b));
    }
    GROUP("strings") {
        char *x = any_string(a, 40), *y = any_string(b, left % 2 ? 5 : 40);
        unsigned most = random32() % 20;
        if (left % 5 == 0) strcpy(y, x);
        see(strlen(x)), see(strnlen(x, most)), see(sign(strcmp(x, y))), see(sign(strncmp(x, y, most)));
        see(sign(strcasecmp(x, y))), see(strspn(x, y)), see(strcspn(x, y)), see(offset(strpbrk(x, y), x));
        see(offset(strchr(x, *y), x)), see(offset(strrchr(x, *y), x)), see(offset(strstr(x, y), x));
        see_text(strcat(x, y)), see_text(strncat(x, y, most));
        char *copy = strndup(x, most);
        see_text(copy), free(copy);
        for (char *token = strtok(x, "bA"); token; token = strtok(NULL, "bA")) see_text(token);
        strncpy(x, y, most), see(offset(stpcpy(a + 128, y), a)), see_buffer();
    }
    int (*const classes[])(int) = {isalnum, isalpha, isblank, iscntrl, isdigit, isgraph, islower, isprint,
        ispunct, isspace, isupper, isxdigit};
    for (int c = EOF; c < 256; c++) {
        for (int i = 0; i < 12; i++) see(classes[i](c) != 0);
        see(tolower(c)), see(toupper(c));
    }
    end_group("ctype");
    check_sorting();
    check_heap();
    switch (setjmp(place)) {
    case 0: jump(0); break;
    case 1: jump(7); break;
    case 7: puts("jumped twice");
    }
    printf("%d %d %d\n", ++zeroed, ++preset, (int)((uintptr_t)&preset % 64));
    atexit(first_handler);
    atexit(second_handler);
}
