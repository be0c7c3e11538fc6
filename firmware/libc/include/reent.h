#ifndef _REENT_H
#define _REENT_H

#include <sys/features.h>
#include <sys/types.h>

// newlib's state for each thread, which RTOS ports keep and hand to their system calls. This library uses none of it.
struct _reent {
    int _errno;
};

#define _REENT _impure_ptr
#define _REENT_INIT(thread) {0}
#define _REENT_INIT_PTR(thread) ((thread)->_errno = 0)

__BEGIN_DECLS

extern struct _reent *_impure_ptr;
void _reclaim_reent(struct _reent *);

__END_DECLS

#endif
