// What start-up code and RTOS ports for newlib expect of it.
#include <reent.h>

#include "../../start/export.h"

typedef void function(void);

extern function *__preinit_array_start[] __attribute__((weak)), *__preinit_array_end[] __attribute__((weak));
extern function *__init_array_start[] __attribute__((weak)), *__init_array_end[] __attribute__((weak));
extern function *__fini_array_start[] __attribute__((weak)), *__fini_array_end[] __attribute__((weak));
function _init __attribute__((weak));

EXPORT void __libc_init_array(void) {
    for (function **next = __preinit_array_start; next != __preinit_array_end; next++) (*next)();
    if (_init) _init();
    for (function **next = __init_array_start; next != __init_array_end; next++) (*next)();
}

EXPORT void __libc_fini_array(void) {
    for (function **next = __fini_array_end; next != __fini_array_start;) (*--next)();
}

static struct _reent first_thread;

EXPORT struct _reent *_impure_ptr = &first_thread;
EXPORT void _reclaim_reent(struct _reent *thread) { (void)thread; }
