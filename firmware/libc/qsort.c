// Introsort: quicksort, with insertion sort for short ranges and heapsort for those that keep splitting badly.
#include <stdint.h>
#include <stdlib.h>

#include "../start/export.h"

enum { SHORT_RANGE = 8 };

typedef int comparison(const void *, const void *);

static inline void swap(char *a, char *b, size_t size) {
    char *end = a + size;
    if ((((uintptr_t)a | size) & 3) == 0) {
        do {
            uint32_t word = *(uint32_t *)a;
            *(uint32_t *)a = *(uint32_t *)b;
            *(uint32_t *)b = word;
        } while (b += 4, (a += 4) != end);
    } else {
        do {
            char byte = *a;
            *a = *b;
            *b = byte;
        } while (b++, ++a != end);
    }
}

static void sift_down(char *base, size_t parent, size_t count, size_t size, comparison *compare) {
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        if (child + 1 < count && compare(base + child * size, base + (child + 1) * size) < 0) child++;
        if (compare(base + parent * size, base + child * size) >= 0) return;
        swap(base + parent * size, base + child * size, size);
    }
}

static void heapsort(char *base, size_t count, size_t size, comparison *compare) {
    for (size_t parent = count / 2; parent-- > 0;) sift_down(base, parent, count, size, compare);
    while (--count > 0) {
        swap(base, base + count * size, size);
        sift_down(base, 0, count, size, compare);
    }
}

// Returns where the pivot, the median of three, ends up. The bounds hold even for an inconsistent comparison.
static char *partition(char *first, size_t count, size_t size, comparison *compare) {
    char *low = first + size, *middle = first + count / 2 * size, *high = first + (count - 1) * size;
    if (compare(low, middle) > 0) swap(low, middle, size);
    if (compare(middle, high) > 0) {
        swap(middle, high, size);
        if (compare(low, middle) > 0) swap(low, middle, size);
    }
    swap(first, middle, size);
    for (;;) {
        do low += size;
        while (low < high && compare(low, first) < 0);
        do high -= size;
        while (high >= low && compare(high, first) > 0);
        if (low >= high) break;
        swap(low, high, size);
    }
    swap(first, high, size);
    return high;
}

static void sort(char *base, size_t count, size_t size, comparison *compare, unsigned splits_left) {
    while (count > SHORT_RANGE) {
        if (splits_left-- == 0) {
            heapsort(base, count, size, compare);
            return;
        }
        char *pivot = partition(base, count, size, compare);
        size_t below = (size_t)(pivot - base) / size, above = count - below - 1;
        // Recursing into the smaller side keeps the stack shallow.
        if (below < above) {
            sort(base, below, size, compare, splits_left);
            base = pivot + size, count = above;
        } else {
            sort(pivot + size, above, size, compare, splits_left);
            count = below;
        }
    }
    for (char *next = base + size, *end = base + count * size; next < end; next += size) {
        for (char *at = next; at != base && compare(at - size, at) > 0; at -= size) swap(at - size, at, size);
    }
}

EXPORT void qsort(void *base, size_t count, size_t size, comparison *compare) {
    unsigned splits = 0;
    for (size_t rest = count; rest > 0; rest /= 2) splits += 2;
    if (count > 1 && size > 0) sort(base, count, size, compare, splits);
}

EXPORT void *bsearch(const void *key, const void *base, size_t count, size_t size, comparison *compare) {
    while (count > 0) {
        char *middle = (char *)base + count / 2 * size;
        int order = compare(key, middle);
        if (order == 0) return middle;
        if (order > 0) base = middle + size, count--;
        count /= 2;
    }
    return NULL;
}
