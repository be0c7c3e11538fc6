// The system calls, under newlib's names. Each has a default here, and a program may define its own, as it would for
// newlib. No public header declares them, since vendors' prototypes differ.
#ifndef SYSTEM_H
#define SYSTEM_H

#include <reent.h>
#include <stddef.h>

struct stat;
struct timeval;
struct tms;

int _open(const char *name, int flags, int permissions);
int _close(int descriptor);
int _read(int descriptor, void *bytes, size_t count);
int _write(int descriptor, const void *bytes, size_t count);
long _lseek(int descriptor, long offset, int origin);
int _fstat(int descriptor, struct stat *);
int _stat(const char *name, struct stat *);
int _isatty(int descriptor);
int _unlink(const char *name);
int _rename(const char *from, const char *to);
void *_sbrk(ptrdiff_t increment);
int _gettimeofday(struct timeval *, void *zone);
unsigned long _times(struct tms *);
int _getpid(void);
int _kill(int process, int signal);

// Ports for an RTOS define these instead.
int _read_r(struct _reent *, int descriptor, void *bytes, size_t count);
int _write_r(struct _reent *, int descriptor, const void *bytes, size_t count);
void *_sbrk_r(struct _reent *, ptrdiff_t increment);

#endif
