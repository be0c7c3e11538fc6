// No guard: each inclusion follows NDEBUG afresh.
#include <sys/features.h>

#undef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) ((condition) ? (void)0 : __assert_func(__FILE__, __LINE__, __func__, #condition))
#endif

#ifndef __cplusplus
#define static_assert _Static_assert
#endif

__BEGIN_DECLS
__attribute__((__noreturn__)) void __assert_func(const char *, int, const char *, const char *);
__END_DECLS
