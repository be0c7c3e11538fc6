// Dates as text, in the "C" locale.
#include <time.h>

#include "../../start/export.h"
#include "calendar.h"

static const char DAYS[7][10] = {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
static const char MONTHS[12][10] = {"January", "February", "March",     "April",   "May",      "June",
                                    "July",    "August",   "September", "October", "November", "December"};

// What does not fit is counted, and dropped.
struct text {
    char *bytes;
    size_t room, length;
};

static void put(struct text *text, const char *bytes, size_t most) {
    for (; most > 0 && *bytes; most--, bytes++, text->length++) {
        if (text->length < text->room) text->bytes[text->length] = *bytes;
    }
}

static void put_number(struct text *text, int value, int width, char padding) {
    char digits[12], *end = digits + sizeof digits, *start = end;
    unsigned magnitude = value < 0 ? -(unsigned)value : (unsigned)value;
    do *--start = '0' + magnitude % 10;
    while ((magnitude /= 10) > 0);
    if (value < 0) *--start = '-';
    while (end - start < width) *--start = padding;
    put(text, start, end - start);
}

static int modulo(int value, int divisor) { return (value % divisor + divisor) % divisor; }

// The week of ISO 8601, which belongs to the year that holds its Thursday.
static int iso_week(const struct tm *date, int *year) {
    int thursday = date->tm_yday + 3 - (date->tm_wday + 6) % 7;
    *year = date->tm_year + 1900;
    if (thursday < 0) thursday += days_in_year(--*year);
    else if (thursday >= days_in_year(*year)) thursday -= days_in_year((*year)++);
    return thursday / 7 + 1;
}

static void put_format(struct text *, const char *format, const struct tm *);

static void convert(struct text *text, char letter, const struct tm *date) {
    int year = date->tm_year + 1900, week_year, week = iso_week(date, &week_year);
    const char *day = (unsigned)date->tm_wday < 7 ? DAYS[date->tm_wday] : "?";
    const char *month = (unsigned)date->tm_mon < 12 ? MONTHS[date->tm_mon] : "?";
    switch (letter) {
    case 'a': put(text, day, 3); break;
    case 'A': put(text, day, -1); break;
    case 'b': case 'h': put(text, month, 3); break;
    case 'B': put(text, month, -1); break;
    case 'c': put_format(text, "%a %b %e %T %Y", date); break;
    case 'C': put_number(text, (year - modulo(year, 100)) / 100, 2, '0'); break;
    case 'd': put_number(text, date->tm_mday, 2, '0'); break;
    case 'D': case 'x': put_format(text, "%m/%d/%y", date); break;
    case 'e': put_number(text, date->tm_mday, 2, ' '); break;
    case 'F': put_format(text, "%Y-%m-%d", date); break;
    case 'g': put_number(text, modulo(week_year, 100), 2, '0'); break;
    case 'G': put_number(text, week_year, 1, '0'); break;
    case 'H': put_number(text, date->tm_hour, 2, '0'); break;
    case 'I': put_number(text, (date->tm_hour + 11) % 12 + 1, 2, '0'); break;
    case 'j': put_number(text, date->tm_yday + 1, 3, '0'); break;
    case 'm': put_number(text, date->tm_mon + 1, 2, '0'); break;
    case 'M': put_number(text, date->tm_min, 2, '0'); break;
    case 'n': put(text, "\n", 1); break;
    case 'p': put(text, date->tm_hour < 12 ? "AM" : "PM", 2); break;
    case 'r': put_format(text, "%I:%M:%S %p", date); break;
    case 'R': put_format(text, "%H:%M", date); break;
    case 'S': put_number(text, date->tm_sec, 2, '0'); break;
    case 't': put(text, "\t", 1); break;
    case 'T': case 'X': put_format(text, "%H:%M:%S", date); break;
    case 'u': put_number(text, (date->tm_wday + 6) % 7 + 1, 1, '0'); break;
    case 'U': put_number(text, (date->tm_yday + 7 - date->tm_wday) / 7, 2, '0'); break;
    case 'V': put_number(text, week, 2, '0'); break;
    case 'w': put_number(text, date->tm_wday, 1, '0'); break;
    case 'W': put_number(text, (date->tm_yday + 7 - (date->tm_wday + 6) % 7) / 7, 2, '0'); break;
    case 'y': put_number(text, modulo(year, 100), 2, '0'); break;
    case 'Y': put_number(text, year, 1, '0'); break;
    case 'z': put(text, "+0000", -1); break;
    case 'Z': put(text, "UTC", -1); break;
    default: put(text, (char[]){'%', letter}, letter == '%' ? 1 : 2);
    }
}

static void put_format(struct text *text, const char *format, const struct tm *date) {
    for (; *format; format++) {
        if (*format != '%' || !format[1]) {
            put(text, format, 1);
            continue;
        }
        // The locale has no other forms for these to choose.
        format += (format[1] == 'E' || format[1] == 'O') && format[2] ? 2 : 1;
        convert(text, *format, date);
    }
}

EXPORT size_t strftime(char *bytes, size_t room, const char *format, const struct tm *date) {
    struct text text = {bytes, room, 0};
    put_format(&text, format, date);
    if (text.length >= room) return 0;
    bytes[text.length] = 0;
    return text.length;
}

enum { LINE = 26 };

static char line[LINE];

EXPORT char *asctime_r(const struct tm *date, char *bytes) {
    return date && strftime(bytes, LINE, "%c\n", date) ? bytes : NULL;
}

EXPORT char *ctime_r(const time_t *time, char *bytes) { return asctime_r(localtime_r(time, &(struct tm){0}), bytes); }
EXPORT char *asctime(const struct tm *date) { return asctime_r(date, line); }
EXPORT char *ctime(const time_t *time) { return ctime_r(time, line); }
