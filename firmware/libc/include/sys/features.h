#ifndef _SYS_FEATURES_H
#define _SYS_FEATURES_H

// Vendors' code asks whether it has newlib, whose headers and system calls this library has, as picolibc does.
#define __NEWLIB__ 3
#define __NEWLIB_MINOR__ 3
#define __NEWLIB_PATCHLEVEL__ 0

#ifdef __cplusplus
#define __BEGIN_DECLS extern "C" {
#define __END_DECLS }
#else
#define __BEGIN_DECLS
#define __END_DECLS
#endif

// Names beyond C's own that a program may well have itself are declared only if it asks for them.
#if defined _GNU_SOURCE || defined _DEFAULT_SOURCE || defined _BSD_SOURCE || defined _POSIX_C_SOURCE || \
    defined _XOPEN_SOURCE
#define __POSIX_NAMES
#endif

#endif
