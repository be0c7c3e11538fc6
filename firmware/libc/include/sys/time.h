#ifndef _SYS_TIME_H
#define _SYS_TIME_H

#include <sys/features.h>
#include <time.h>

struct timeval {
    time_t tv_sec;
    suseconds_t tv_usec;
};

struct timezone {
    int tz_minuteswest, tz_dsttime;
};

__BEGIN_DECLS

int gettimeofday(struct timeval *__restrict, void *__restrict);

__END_DECLS

#endif
