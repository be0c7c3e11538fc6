// What C++ objects need that have no exceptions, run-time types or standard library, by the Itanium C++ ABI's names.
#include <stdlib.h>

#include "../start/export.h"

EXPORT void *__dso_handle;

struct destructor {
    void (*destroy)(void *);
    void *object;
    struct destructor *earlier;
};

static struct destructor *latest;

static void destroy_all(void) {
    for (struct destructor *next; (next = latest);) {
        latest = next->earlier;
        next->destroy(next->object);
    }
}

EXPORT int __cxa_atexit(void (*destroy)(void *), void *object, void *module) {
    (void)module;
    struct destructor *added = malloc(sizeof *added);
    if (!added || (!latest && atexit(destroy_all) != 0)) return -1;
    *added = (struct destructor){destroy, object, latest};
    latest = added;
    return 0;
}

// There is one thread, so a guard is only its first byte.
EXPORT int __cxa_guard_acquire(char *guard) { return !*guard; }
EXPORT void __cxa_guard_release(char *guard) { *guard = 1; }
EXPORT void __cxa_guard_abort(char *guard) { (void)guard; }

EXPORT void __cxa_pure_virtual(void) { abort(); }

// `new` and `new[]`, which cannot throw here.
EXPORT void *_Znwj(size_t size) {
    void *memory = malloc(size ? size : 1);
    if (!memory) abort();
    return memory;
}
EXPORT void *_Znaj(size_t size) { return _Znwj(size); }

// `delete` and `delete[]`, without and with the size.
EXPORT void _ZdlPv(void *memory) { free(memory); }
EXPORT void _ZdaPv(void *memory) { _ZdlPv(memory); }
EXPORT void _ZdlPvj(void *memory, __attribute__((unused)) size_t size) { _ZdlPv(memory); }
EXPORT void _ZdaPvj(void *memory, __attribute__((unused)) size_t size) { _ZdaPv(memory); }
