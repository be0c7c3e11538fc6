// Calls main with the command line from the host. The words live on the stack, and take only the room that they need.
#include "export.h"
#include "host.h"
#include "machine.h"

int main(int count, char **values, char **environment);
_Noreturn void exit(int status);

#if MACHINE_HAS_DEBUGGER || MACHINE_MAY_BE_QEMU

enum { SEMIHOST_ERRNO = 0x13, LONGEST_LINE = 4096 };

static __attribute__((noinline)) int line_fits(long size) {
    char line[size];
    return semihost(SEMIHOST_GET_COMMAND_LINE, (long[]){(long)line, size}) == 0;
}

static long line_size(void) {
    long size = call_by_hint(SEMIHOST_COMMAND_LINE_SIZE, 0, 0);
    if (size != 0 || semihost(SEMIHOST_ERRNO, 0) < 0) return size;
    // Other hosts say only that a buffer is too small.
    for (size = 64; size <= LONGEST_LINE; size *= 2)
        if (line_fits(size)) return size;
    return 0;
}

#else

// The program's name alone is not fetched, so that a run with no arguments takes the cycles that the hardware does.
static long line_size(void) {
    return call_by_hint(SEMIHOST_COMMAND_LINE_SIZE, 2, 0);
}

#endif

// Spaces separate words, except between quotes.
static int split(char *next, char **values) {
    int count = 0;
    while (*next) {
        if (*next == ' ') {
            next++;
            continue;
        }
        char end = *next == '"' || *next == '\'' ? *next++ : ' ';
        values[count++] = next;
        while (*next && !(*next == end && (end == ' ' || next[1] == ' ' || !next[1]))) next++;
        if (*next) *next++ = 0;
    }
    return count;
}

EXPORT _Noreturn void __call_main_with_arguments(void) {
    long size = line_size();
    // With a pointer to each word, a line can take three times its length.
    if (size > MACHINE_STACK_SIZE / 4) {
        static const char message[] = "the command line is too long for the stack\n";
        call_by_hint(SEMIHOST_WRITE, (long)(long[]){2, (long)message, sizeof message - 1}, 0);
        _exit(127);
    }
    char line[size + 1];
    if (size == 0 || semihost(SEMIHOST_GET_COMMAND_LINE, (long[]){(long)line, size}) != 0) line[0] = 0;
    int spaces = 0;
    for (char *next = line; *next; next++) spaces += *next == ' ';
    char *values[spaces + 2];
    int count = split(line, values);
    if (count == 0) values[count++] = line;
    values[count] = 0;
    exit(main(count, values, values + count));
}
