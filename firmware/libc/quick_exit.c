#include <stdlib.h>

#include "../start/export.h"

static void (*handlers[32])(void);
static unsigned handler_count;

EXPORT int at_quick_exit(void (*handler)(void)) {
    if (handler_count == sizeof handlers / sizeof *handlers) return -1;
    handlers[handler_count++] = handler;
    return 0;
}

EXPORT void quick_exit(int status) {
    while (handler_count > 0) handlers[--handler_count]();
    _Exit(status);
}
