// No guard: each inclusion follows NDEBUG afresh.
#undef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) ((condition) ? (void)0 : __assert_func(__FILE__, __LINE__, __func__, #condition))
#endif

#define static_assert _Static_assert

__attribute__((__noreturn__)) void __assert_func(const char *, int, const char *, const char *);
