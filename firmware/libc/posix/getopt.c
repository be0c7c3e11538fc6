// POSIX's getopt, which stops at the first argument that is no option.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../../start/export.h"

EXPORT char *optarg;
EXPORT int optind = 1;
EXPORT int opterr = 1;
EXPORT int optopt;

static int complain(const char *program, const char *options, const char *complaint) {
    const char *parts[] = {program, complaint, (char[]){'-', optopt, '\n', 0}};
    for (int i = 0; i < 3 && opterr && *options != ':'; i++) fputs(parts[i], stderr);
    return '?';
}

EXPORT int getopt(int count, char *const *arguments, const char *options) {
    // What is left of an argument that holds several options.
    static char *rest = "";
    if (!*rest) {
        if (optind >= count || arguments[optind][0] != '-' || !arguments[optind][1]) return -1;
        if (strcmp(arguments[optind], "--") == 0) return optind++, -1;
        rest = arguments[optind] + 1;
    }
    optopt = (unsigned char)*rest++;
    const char *known = optopt == ':' ? NULL : strchr(options, optopt);
    optind += !*rest;
    if (!known) return complain(arguments[0], options, ": unknown option ");
    if (known[1] != ':') return optopt;
    if (optind >= count) return *options == ':' ? ':' : complain(arguments[0], options, ": no value for ");
    optarg = *rest ? rest : arguments[optind];
    rest = "", optind++;
    return optopt;
}
