#ifndef _UNISTD_H
#define _UNISTD_H

#include <sys/features.h>
#include <sys/types.h>

#define STDIN_FILENO 0
#define STDOUT_FILENO 1
#define STDERR_FILENO 2
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2
#define F_OK 0
#define X_OK 1
#define W_OK 2
#define R_OK 4

__BEGIN_DECLS

int access(const char *, int);
int close(int);
int isatty(int);
off_t lseek(int, off_t, int);
ssize_t read(int, void *, size_t);
ssize_t write(int, const void *, size_t);
int unlink(const char *);

extern char *optarg;
extern int optind, opterr, optopt;
int getopt(int, char *const *, const char *);

pid_t getpid(void);
void *sbrk(ptrdiff_t);
unsigned sleep(unsigned);
int usleep(useconds_t);
__attribute__((__noreturn__)) void _exit(int);

__END_DECLS

#endif
