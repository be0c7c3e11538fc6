#ifndef _ERRNO_H
#define _ERRNO_H

extern int errno;
#define errno errno

#define EIO 5
#define ENOMEM 12
#define EINVAL 22
#define EDOM 33
#define ERANGE 34
#define EILSEQ 138
#define EOVERFLOW 139

#endif
