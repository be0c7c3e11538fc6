// The spellings of attributes that vendors' code takes from newlib. As there, stdio.h, stdlib.h and string.h bring
// them in. A definition that the program has made already stands.
#ifndef _SYS_CDEFS_H
#define _SYS_CDEFS_H

#include <sys/features.h>

#define __CONCAT1(a, b) a##b
#ifndef __CONCAT
#define __CONCAT(a, b) __CONCAT1(a, b)
#endif
#ifndef __STRING
#define __STRING(text) #text
#endif
#define __XSTRING(text) __STRING(text)

#ifndef __aligned
#define __aligned(bytes) __attribute__((__aligned__(bytes)))
#endif
#ifndef __always_inline
#define __always_inline __inline__ __attribute__((__always_inline__))
#endif
#define __dead2 __attribute__((__noreturn__))
#ifndef __noinline
#define __noinline __attribute__((__noinline__))
#endif
#ifndef __packed
#define __packed __attribute__((__packed__))
#endif
#define __printflike(format, first) __attribute__((__format__(__printf__, format, first)))
#ifndef __pure
#define __pure __attribute__((__pure__))
#endif
#ifndef __section
#define __section(name) __attribute__((__section__(name)))
#endif
#ifndef __unused
#define __unused __attribute__((__unused__))
#endif
#ifndef __used
#define __used __attribute__((__used__))
#endif
#define __weak_symbol __attribute__((__weak__))

#define __predict_true(condition) __builtin_expect((condition), 1)
#define __predict_false(condition) __builtin_expect((condition), 0)
#define __containerof(pointer, type, member) ((type *)((char *)(pointer) - __builtin_offsetof(type, member)))

#endif
