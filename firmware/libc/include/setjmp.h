#ifndef _SETJMP_H
#define _SETJMP_H

#include <sys/features.h>

// ra, sp, s0 to s11, and fs0 to fs11.
typedef long jmp_buf[26];

__BEGIN_DECLS

__attribute__((__returns_twice__)) int setjmp(jmp_buf);
__attribute__((__noreturn__)) void longjmp(jmp_buf, int);

__END_DECLS

#endif
