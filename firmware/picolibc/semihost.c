// picolibc's files and clocks reach the host as ours do, and so fail on hardware and do not trap.
#include "../start/semihost.h"
#include "../start/export.h"

EXPORT unsigned long sys_semihost(unsigned long operation, unsigned long parameter) {
    return semihost(operation, (long *)parameter);
}
