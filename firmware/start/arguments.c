// Calls main with the command line from the host. The words live on the stack, and take only the room that they need.
#include "export.h"
#include "host.h"
#include "machine.h"

int main(int count, char **values, char **environment);
_Noreturn void exit(int status);

#if MACHINE_HAS_DEBUGGER || MACHINE_MAY_BE_QEMU

enum { SEMIHOST_LAST_ERROR = 0x13, LONGEST_LINE = 4096 };

// Spaces separate words, except between double quotes.
static _Noreturn void call_main_with_line(char *next) {
    int spaces = 0, count = 0;
    for (char *letter = next; *letter; letter++) spaces += *letter == ' ';
    char *values[spaces + 2];
    while (*next) {
        if (*next == ' ') {
            next++;
            continue;
        }
        char end = *next == '"' ? *next++ : ' ';
        values[count++] = next;
        while (*next && !(*next == end && (end == ' ' || next[1] == ' ' || !next[1]))) next++;
        if (*next) *next++ = 0;
    }
    if (count == 0) values[count++] = next;
    values[count] = 0;
    exit(main(count, values, values + count));
}

// Another host gives one string, and says only that a buffer is too small. This returns if no host gives it.
static void try_other_host(void) {
    if (semihost(SEMIHOST_LAST_ERROR, 0) < 0) return;
    for (long size = 64; size <= LONGEST_LINE; size *= 2) {
        char line[size];
        if (semihost(SEMIHOST_GET_COMMAND_LINE, (long[]){(long)line, size}) == 0) call_main_with_line(line);
    }
}

#else

static void try_other_host(void) {}

#endif

// Short command lines all leave sp where the hardware has it.
enum { GRANULE = 128 };

// tickrv lays the words out itself, so this takes the same cycles for any command line, and on hardware.
EXPORT _Noreturn void __call_main_with_arguments(void) {
    long needed = call_by_hint(SEMIHOST_ARGUMENTS_SIZE, 0, 0);
    if (needed == 0) try_other_host();
    long size = (needed | (GRANULE - 1)) + 1;
    if (size > GRANULE + MACHINE_STACK_SIZE / 2) {
        static const char message[] = "the command line is too long for the stack\n";
        call_by_hint(SEMIHOST_WRITE, (long)(long[]){2, (long)message, sizeof message - 1}, 0);
        _exit(127);
    }
    // argc, argv and the environment. Unless the host writes over it, argv[0] is empty.
    char *block[size / sizeof(char *)];
    block[0] = (char *)1;
    block[1] = (char *)&block[2];
    block[2] = block[3] = 0;
    call_by_hint(SEMIHOST_ARGUMENTS, (long)block, 0);
    int count = (long)block[0];
    exit(main(count, block + 1, block + count + 2));
}
