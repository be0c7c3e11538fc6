#include <errno.h>

#include "../../start/export.h"
#include "system.h"

extern char __heap_start[], __heap_end[];

EXPORT void *_sbrk(ptrdiff_t increment) {
    static char *end = __heap_start;
    if (increment > __heap_end - end || increment < __heap_start - end) return errno = ENOMEM, (void *)-1;
    return (end += increment) - increment;
}
