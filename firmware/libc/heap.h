// Where malloc's memory comes from: heap.c, or else posix/sbrk.c.
#ifndef HEAP_H
#define HEAP_H

#include <stddef.h>

char *__heap_base(void);

// Whether `size` bytes at `top` may be used.
int __heap_has_room(char *top, size_t size);

#endif
