// Calls a little of each part of newlib, and prints the results exactly.
#include <math.h>
#include <newlib.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int compare(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

int main(int argc, char **argv) {
    printf("newlib %s, %s\n", _NEWLIB_VERSION, argv[1]);
    double (*const functions[])(double) = {sin, cos, tan, atan, exp, log, sqrt, cbrt, tanh, erf, lgamma, log1p};
    enum { COUNT = sizeof functions / sizeof *functions };
    double *results = malloc(COUNT * sizeof *results);
    for (double x = strtod("1.25e-3", 0); x < 500; x *= 3.7) {
        for (int i = 0; i < COUNT; i++) results[i] = functions[i](x);
        qsort(results, COUNT, sizeof *results, compare);
        for (int i = 0; i < COUNT; i++) printf("%.17g ", results[i]);
        printf("%.9g %.17g\n", sinf(x) + powf(x, 0.3f), pow(x, -2.5));
    }
    free(results);

    char text[80], word[16];
    time_t moment = 1000000000;
    strftime(text, sizeof text, "%A %d %B %Y %T", gmtime(&moment));
    int day, fields = sscanf(text, "%15s %d", word, &day);
    printf("%s|%d %s %d|%s\n", text, fields, word, day, strstr(text, "Sep"));

    static jmp_buf place;
    if (setjmp(place) == 0) longjmp(place, 1);
    return argc;
}
