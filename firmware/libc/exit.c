#include <stdlib.h>

#include "../start/export.h"
#include "../start/machine.h"

typedef void function(void);

// Weak, so that a linker script need not define them.
extern function *__fini_array_start[] __attribute__((weak)), *__fini_array_end[] __attribute__((weak));

// Set by atexit, so that a program that never calls it links no table.
static function *run_handlers;

static function *handlers[32];
static unsigned handler_count;

static void run_each_handler(void) {
    while (handler_count > 0) handlers[--handler_count]();
}

// Start-up code for newlib registers this, but exit runs the destructors by itself.
function __libc_fini_array __attribute__((weak));

EXPORT int atexit(function *handler) {
    if (handler == __libc_fini_array) return 0;
    if (handler_count == sizeof handlers / sizeof *handlers) return -1;
    handlers[handler_count++] = handler;
    run_handlers = run_each_handler;
    return 0;
}

EXPORT void exit(int status) {
    if (run_handlers) run_handlers();
    for (function **next = __fini_array_end; next != __fini_array_start;) (*--next)();
    _exit(status);
}

EXPORT void _Exit(int status) {
    _exit(status);
}

// The status that a shell gives for SIGABRT.
EXPORT void abort(void) {
    _exit(134);
}
