// The spellings of attributes that vendors' code takes from newlib. No other header includes this one.
#ifndef _SYS_CDEFS_H
#define _SYS_CDEFS_H

#include <sys/features.h>

#define __CONCAT1(a, b) a##b
#define __CONCAT(a, b) __CONCAT1(a, b)
#define __STRING(text) #text
#define __XSTRING(text) __STRING(text)

#define __aligned(bytes) __attribute__((__aligned__(bytes)))
#define __always_inline __inline__ __attribute__((__always_inline__))
#define __dead2 __attribute__((__noreturn__))
#define __noinline __attribute__((__noinline__))
#define __packed __attribute__((__packed__))
#define __printflike(format, first) __attribute__((__format__(__printf__, format, first)))
#define __pure __attribute__((__pure__))
#define __section(name) __attribute__((__section__(name)))
#define __unused __attribute__((__unused__))
#define __used __attribute__((__used__))
#define __weak_symbol __attribute__((__weak__))

#define __predict_true(condition) __builtin_expect((condition), 1)
#define __predict_false(condition) __builtin_expect((condition), 0)
#define __containerof(pointer, type, member) ((type *)((char *)(pointer) - __builtin_offsetof(type, member)))

#endif
