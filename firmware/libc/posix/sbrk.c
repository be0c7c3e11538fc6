// A heap that grows by sbrk, for a program that calls that or defines it. It overrides heap.c.
#include <stdint.h>
#include <unistd.h>

#include "../../start/export.h"
#include "../heap.h"
#include "system.h"

EXPORT const char __adapter_for_sbrk = 0;
EXPORT const char __adapter_for_sbrk_r = 0;

EXPORT void *_sbrk_r(struct _reent *thread, ptrdiff_t increment) { return (void)thread, _sbrk(increment); }
EXPORT void *sbrk(ptrdiff_t increment) { return _sbrk_r(_REENT, increment); }

// The end of what malloc has been given.
static char *limit;

char *__heap_base(void) { return limit = sbrk(0); }

int __heap_has_room(char *top, size_t size) {
    size_t wanted = top + size - limit;
    if ((uintptr_t)top + size < size || limit == (char *)-1) return 0;
    if (top + size <= limit) return 1;
    // The heap is one stretch, so it cannot grow past memory that the program has taken for itself.
    if (sbrk(0) != limit || sbrk(wanted) != limit) return 0;
    limit += wanted;
    return 1;
}
