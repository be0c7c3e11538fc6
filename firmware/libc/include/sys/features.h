#ifndef _SYS_FEATURES_H
#define _SYS_FEATURES_H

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
