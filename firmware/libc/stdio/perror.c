#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "../../start/export.h"

EXPORT void perror(const char *subject) {
    const char *reason = strerror(errno);
    if (subject && *subject) fputs(subject, stderr), fputs(": ", stderr);
    fputs(reason, stderr), fputc('\n', stderr);
}
