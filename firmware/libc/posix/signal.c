// Signals, which only the program itself can raise.
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "../../start/export.h"
#include "system.h"

static __sighandler *handlers[NSIG];

EXPORT __sighandler *signal(int number, __sighandler *handler) {
    if (number <= 0 || number >= NSIG) return errno = EINVAL, SIG_ERR;
    __sighandler *before = handlers[number];
    handlers[number] = handler;
    return before;
}

EXPORT int raise(int number) {
    if (number <= 0 || number >= NSIG) return errno = EINVAL, -1;
    __sighandler *handler = handlers[number];
    if (handler == SIG_DFL) return _kill(_getpid(), number);
    if (handler != SIG_IGN) handlers[number] = SIG_DFL, handler(number);
    return 0;
}

EXPORT int _getpid(void) { return 1; }

// The status is the one that a shell gives.
EXPORT int _kill(int process, int number) {
    if (process != _getpid()) return errno = ESRCH, -1;
    if (number != 0) _exit(128 + number);
    return 0;
}

EXPORT pid_t getpid(void) { return _getpid(); }

EXPORT int kill(pid_t process, int number) {
    return process == _getpid() && number ? raise(number) : _kill(process, number);
}
