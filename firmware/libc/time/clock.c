// Clocks and delays, by the host's count of time. In tickrv that is simulated time, and 1970 begins at reset.
#include <errno.h>
#include <stdint.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#include "../../start/export.h"
#include "../../start/semihost.h"
#include "../posix/system.h"

enum { CALENDAR_TIME = 0x11, ELAPSED = 0x30, TICK_FREQUENCY = 0x31, MILLION = 1000000, BILLION = 1000000000 };

static int read_elapsed(struct timespec *time) {
    static long frequency;
    uint64_t ticks;
    if (frequency <= 0) frequency = semihost(TICK_FREQUENCY, NULL);
    if (frequency <= 0 || semihost(ELAPSED, (long *)&ticks) != 0) return errno = ENOSYS, -1;
    *time = (struct timespec){ticks / frequency, ticks % frequency * BILLION / frequency};
    return 0;
}

EXPORT clock_t _times(struct tms *times) {
    struct timespec elapsed;
    if (read_elapsed(&elapsed) != 0) return -1;
    *times = (struct tms){.tms_utime = (clock_t)elapsed.tv_sec * MILLION + elapsed.tv_nsec / 1000};
    return times->tms_utime;
}

// The calendar is read once, so that the seconds and their fraction come from one clock.
EXPORT int _gettimeofday(struct timeval *time, void *zone) {
    static time_t start = -1;
    struct timespec elapsed;
    if ((void)zone, read_elapsed(&elapsed) != 0) return -1;
    if (start < 0) start = (unsigned long)semihost(CALENDAR_TIME, NULL) - elapsed.tv_sec;
    *time = (struct timeval){start + elapsed.tv_sec, elapsed.tv_nsec / 1000};
    return 0;
}

EXPORT clock_t times(struct tms *times) { return _times(times); }
EXPORT int gettimeofday(struct timeval *time, void *zone) { return _gettimeofday(time, zone); }

EXPORT clock_t clock(void) {
    struct tms times;
    return _times(&times) == (clock_t)-1 ? (clock_t)-1 : times.tms_utime + times.tms_stime;
}

EXPORT time_t time(time_t *copy) {
    struct timeval now;
    if (_gettimeofday(&now, NULL) != 0) now.tv_sec = -1;
    return copy ? *copy = now.tv_sec : now.tv_sec;
}

EXPORT int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock == CLOCK_MONOTONIC || clock == CLOCK_PROCESS_CPUTIME_ID) return read_elapsed(time);
    if (clock != CLOCK_REALTIME) return errno = EINVAL, -1;
    struct timeval now;
    if (_gettimeofday(&now, NULL) != 0) return -1;
    *time = (struct timespec){now.tv_sec, now.tv_usec * 1000};
    return 0;
}

EXPORT int timespec_get(struct timespec *time, int base) {
    return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, time) == 0 ? base : 0;
}

EXPORT int nanosleep(const struct timespec *length, struct timespec *left) {
    struct timespec start, now;
    if ((void)left, length->tv_sec < 0 || (unsigned long)length->tv_nsec >= BILLION) return errno = EINVAL, -1;
    if (read_elapsed(&start) != 0) return -1;
    while (read_elapsed(&now) == 0) {
        int64_t rest = (length->tv_sec + start.tv_sec - now.tv_sec) * BILLION + length->tv_nsec +
            start.tv_nsec - now.tv_nsec;
        if (rest <= 0) return 0;
        // Asking the host is slow. A turn of this loop takes less than 8 microseconds on any likely clock.
        for (unsigned turns = rest < BILLION ? (unsigned)rest >> 13 : 1 << 17; turns > 0; turns--) __asm__ volatile("");
    }
    return -1;
}

EXPORT int usleep(useconds_t length) {
    return nanosleep(&(struct timespec){length / MILLION, length % MILLION * 1000}, NULL);
}

EXPORT unsigned sleep(unsigned seconds) { return nanosleep(&(struct timespec){seconds, 0}, NULL) == 0 ? 0 : seconds; }
