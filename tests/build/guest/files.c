// Seeded operations on files in the working folder, through streams and through descriptors.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cases.h"

static char bytes[700];

static const char *any_name(void) { return (const char *[]){"a.dat", "b.dat", "c.dat"}[random32() % 3]; }

static size_t any_bytes(void) {
    size_t count = random32() % (random32() % 4 ? 20 : sizeof bytes);
    for (size_t i = 0; i < count; i++) bytes[i] = "12 \n\xff"[random32() % 5];
    return count;
}

static void see_bytes(long count) {
    see(count);
    for (long i = 0; i < count; i++) see_word((unsigned char)bytes[i]);
}

static void read_stream(FILE *file) {
    int number = 0;
    char *line = NULL;
    switch (random32() % 6) {
    case 0: see(fgetc(file)); break;
    case 1: see_bytes(3 * fread(bytes, 3, any_bytes() / 3, file)); break;
    case 2: see_text(fgets(bytes, 9, file) ? bytes : "none"); break;
    case 3: see(fscanf(file, "%3d ", &number)), see(number); break;
    case 4: if ((number = getc(file)) != EOF) see(ungetc(number, file)); break;
    default: see(getline(&line, &(size_t){0}, file)), free(line);
    }
    see(!!feof(file)), see(!!ferror(file));
}

static void write_stream(FILE *file) {
    switch (random32() % 3) {
    case 0: see(fputc(random32() % 2 ? '\n' : -1, file)); break;
    case 1: see(fwrite(bytes, 1, any_bytes(), file)); break;
    default: see(fprintf(file, "%*d\n", (int)(random32() % 200), 21));
    }
}

static void use_stream(FILE *file, const char *mode) {
    int can_read = *mode == 'r' || strchr(mode, '+'), can_write = *mode != 'r' || strchr(mode, '+');
    for (int turn = 0; turn < 4; turn++) {
        int writes = can_write && (!can_read || random32() % 2), origin = random32() % 3;
        for (int i = 0; i < 3; i++) writes ? write_stream(file) : read_stream(file);
        see(ftell(file));
        // C asks for a seek between reading and writing.
        see(fseek(file, 0, SEEK_CUR));
        see(fseek(file, (int)(random32() % 40) - 10, origin));
    }
    see(fclose(file));
}

static void see_failure(void) { see(errno == ENOENT ? 1 : errno == EEXIST ? 2 : errno == EBADF ? 3 : 4); }

int main(void) {
    const char *modes[] = {"r", "rb", "r+", "w", "w+b", "wx", "a", "a+"};
    for (int i = 0; i < 8; i++) {
        GROUP(modes[i]) {
            const char *mode = left % 2 ? modes[i] : modes[random32() % 8];
            FILE *file = fopen(any_name(), mode);
            // Where `a+` starts to read is the library's choice.
            if (file && *mode == 'a' && mode[1]) rewind(file);
            file ? use_stream(file, mode) : see_failure();
            if (left % 8 == 0 && remove(any_name()) != 0) see_failure();
            if (left % 8 == 4 && rename(any_name(), "c.dat") != 0) see_failure();
        }
    }
    GROUP("descriptors") {
        int flags = random32() % 3;
        const int choices[] = {O_CREAT, O_CREAT | O_EXCL, O_TRUNC, O_APPEND};
        for (int i = 0; i < 4; i++) flags |= random32() % 3 == 0 && (flags & O_ACCMODE) != O_RDONLY ? choices[i] : 0;
        int descriptor = open(any_name(), flags, 0666);
        if (descriptor < 0) see_failure();
        struct stat status;
        see(write(descriptor, bytes, any_bytes())), see(lseek(descriptor, random32() % 9, SEEK_SET));
        see_bytes(read(descriptor, bytes, 30));
        see(fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1);
        see(isatty(descriptor)), see(close(descriptor)), see(access(any_name(), R_OK));
        if (left % 4 == 0) see(unlink(any_name()));
    }
    GROUP("temporary files") use_stream(tmpfile(), "w+");
}
