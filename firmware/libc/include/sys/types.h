#ifndef _SYS_TYPES_H
#define _SYS_TYPES_H

#include <stddef.h>
#include <stdint.h>

typedef int ssize_t, pid_t;
typedef long off_t, suseconds_t, blksize_t, blkcnt_t;
typedef unsigned long clock_t, clockid_t, useconds_t, mode_t;
typedef long long time_t;
typedef short dev_t;
typedef unsigned short ino_t, nlink_t, uid_t, gid_t;
typedef char *caddr_t;
typedef unsigned char u_char;
typedef unsigned short u_short;
typedef unsigned u_int;
typedef unsigned long u_long;

#endif
