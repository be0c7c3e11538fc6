#include <fenv.h>

#include "../../start/export.h"
#include "../../support/rounding.h"

enum { MODE_SHIFT = 5 };

static fenv_t get(void) {
    fenv_t environment = 0;
#if HAS_FCSR
    __asm__ volatile("csrr %0, fcsr" : "=r"(environment) : : "memory");
#endif
    return environment;
}

static int set(fenv_t environment) {
#if HAS_FCSR
    __asm__ volatile("csrw fcsr, %0" : : "r"(environment) : "memory");
#endif
    return (void)environment, 0;
}

// RISC-V has no traps on floats, so raising an exception only sets its flag.
EXPORT int feraiseexcept(int flags) { return set(get() | (flags & FE_ALL_EXCEPT)); }
EXPORT int feclearexcept(int flags) { return set(get() & ~(flags & FE_ALL_EXCEPT)); }
EXPORT int fetestexcept(int flags) { return get() & flags & FE_ALL_EXCEPT; }
EXPORT int fegetexceptflag(fexcept_t *saved, int flags) { return *saved = fetestexcept(flags), 0; }

EXPORT int fesetexceptflag(const fexcept_t *saved, int flags) {
    return feclearexcept(flags), feraiseexcept(*saved & flags);
}

EXPORT int fegetround(void) { return get() >> MODE_SHIFT; }

EXPORT int fesetround(int mode) {
    if ((unsigned)mode > (HAS_FCSR ? NEAREST_AWAY : NEAREST_EVEN)) return 1;
    return set(mode << MODE_SHIFT | (get() & FE_ALL_EXCEPT));
}

EXPORT int fegetenv(fenv_t *saved) { return *saved = get(), 0; }
EXPORT int fesetenv(const fenv_t *saved) { return set(saved == FE_DFL_ENV ? 0 : *saved); }
EXPORT int feholdexcept(fenv_t *saved) { return fegetenv(saved), feclearexcept(FE_ALL_EXCEPT); }

EXPORT int feupdateenv(const fenv_t *saved) {
    int flags = fetestexcept(FE_ALL_EXCEPT);
    return fesetenv(saved), feraiseexcept(flags);
}
