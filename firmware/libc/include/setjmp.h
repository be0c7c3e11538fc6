#ifndef _SETJMP_H
#define _SETJMP_H

#include <sys/features.h>

// ra, sp, s0 to s11, and fs0 to fs11; or ra, sp, s0 and s1.
#if defined __riscv_float_abi_double
typedef long long jmp_buf[19];
#elif defined __riscv_abi_rve
typedef long jmp_buf[4];
#else
typedef long jmp_buf[26];
#endif

__BEGIN_DECLS

__attribute__((__returns_twice__)) int setjmp(jmp_buf);
__attribute__((__noreturn__)) void longjmp(jmp_buf, int);

__END_DECLS

#endif
