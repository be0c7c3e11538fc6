#include <errno.h>
#include <malloc.h>

#include "../start/export.h"

EXPORT void *memalign(size_t alignment, size_t size) { return aligned_alloc(alignment, size); }

EXPORT int posix_memalign(void **result, size_t alignment, size_t size) {
    void *block = alignment < sizeof(void *) ? (errno = EINVAL, NULL) : aligned_alloc(alignment, size);
    return block ? *result = block, 0 : errno;
}
