// Dates in the Gregorian calendar. Local time is UTC.
#include "calendar.h"

#include <errno.h>
#include <stdint.h>
#include <time.h>

#include "../../start/export.h"

// Years are counted from March, which puts the leap day last. Year 0 begins so many days before 1970.
enum { DAY = 24 * 60 * 60, DAYS_IN_ERA = 146097, YEARS_IN_ERA = 400, EPOCH = 719468, THURSDAY = 4 };

// Rounds down, and leaves a remainder that is not negative.
static int64_t divide(int64_t number, int divisor, int *remainder) {
    int64_t quotient = number / divisor;
    *remainder = number - quotient * divisor;
    return *remainder < 0 ? *remainder += divisor, quotient - 1 : quotient;
}

static int days_before_year(int year) { return 365 * year + year / 4 - year / 100 + year / 400; }
static int days_before_month(int month) { return (153 * month + 2) / 5; }

EXPORT struct tm *gmtime_r(const time_t *time, struct tm *date) {
    int second, day, weekday;
    int64_t days = divide(*time, DAY, &second), era = divide(days + EPOCH, DAYS_IN_ERA, &day);
    divide(days + THURSDAY, 7, &weekday);
    int year_of_era = day / 365 - (days_before_year(day / 365) > day);
    day -= days_before_year(year_of_era);
    int month = (5 * day + 2) / 153, is_early = month >= 10;
    int64_t year = era * YEARS_IN_ERA + year_of_era + is_early;
    if (year - 1900 != (int)(year - 1900)) return errno = EOVERFLOW, NULL;
    *date = (struct tm){
        .tm_sec = second % 60, .tm_min = second / 60 % 60, .tm_hour = second / 3600,
        .tm_mday = day - days_before_month(month) + 1, .tm_mon = (month + 2) % 12, .tm_year = year - 1900,
        .tm_wday = weekday, .tm_yday = day - days_before_month(10) + (is_early ? 0 : days_in_year(year)),
    };
    return date;
}

EXPORT time_t timegm(struct tm *date) {
    int month, year;
    int64_t era = divide(divide((int64_t)date->tm_mon - 2, 12, &month) + date->tm_year + 1900, YEARS_IN_ERA, &year);
    int64_t days = era * DAYS_IN_ERA + days_before_year(year) + days_before_month(month) + date->tm_mday - 1 - EPOCH;
    time_t time = ((days * 24 + date->tm_hour) * 60 + date->tm_min) * 60 + date->tm_sec;
    return gmtime_r(&time, date) ? time : -1;
}

EXPORT struct tm *gmtime(const time_t *time) {
    static struct tm date;
    return gmtime_r(time, &date);
}

EXPORT struct tm *localtime_r(const time_t *time, struct tm *date) { return gmtime_r(time, date); }
EXPORT struct tm *localtime(const time_t *time) { return gmtime(time); }
EXPORT time_t mktime(struct tm *date) { return timegm(date); }

EXPORT double difftime(time_t end, time_t start) {
    return end < start ? -(double)((uint64_t)start - end) : (double)((uint64_t)end - start);
}

EXPORT void tzset(void) {}
