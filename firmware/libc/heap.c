// The heap that the linker script sets aside.
#include "heap.h"

#include "../start/export.h"

extern char __heap_start[], __heap_end[];

EXPORT char *__heap_base(void) { return __heap_start; }
EXPORT int __heap_has_room(char *top, size_t size) { return top < __heap_end && size <= (size_t)(__heap_end - top); }
