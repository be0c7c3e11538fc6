#ifndef _SIGNAL_H
#define _SIGNAL_H

#include <sys/features.h>
#include <sys/types.h>

typedef int sig_atomic_t;
typedef void __sighandler(int);

#define SIG_DFL ((__sighandler *)0)
#define SIG_IGN ((__sighandler *)1)
#define SIG_ERR ((__sighandler *)-1)

#define SIGHUP 1
#define SIGINT 2
#define SIGQUIT 3
#define SIGILL 4
#define SIGTRAP 5
#define SIGABRT 6
#define SIGFPE 8
#define SIGKILL 9
#define SIGBUS 10
#define SIGSEGV 11
#define SIGPIPE 13
#define SIGALRM 14
#define SIGTERM 15
#define SIGUSR1 30
#define SIGUSR2 31
#define NSIG 32

__BEGIN_DECLS

__sighandler *signal(int, __sighandler *);
int raise(int);
int kill(pid_t, int);

__END_DECLS

#endif
