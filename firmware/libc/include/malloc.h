#ifndef _MALLOC_H
#define _MALLOC_H

#include <stdlib.h>
#include <sys/features.h>

__BEGIN_DECLS

void *memalign(size_t, size_t);

__END_DECLS

#endif
