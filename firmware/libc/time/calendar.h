#ifndef CALENDAR_H
#define CALENDAR_H

static inline int days_in_year(long long year) { return 365 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)); }

#endif
