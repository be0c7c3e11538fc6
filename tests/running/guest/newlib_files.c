// Uses every file call of libgloss. The folder holds `keep`, `cut` and `sub/inner`.
#define _DEFAULT_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

// newlib has no public wrappers for these.
int _openat(int, const char *, int, int), _fstatat(int, const char *, struct stat *, int);
int _faccessat(int, const char *, int, int), _access(const char *, int), _lstat(const char *, struct stat *);

#define CHECK(condition) ((condition) || (puts(#condition), exit(1), 0))

static int holds(const char *name, const char *expected) {
    char text[32] = "";
    FILE *file = fopen(name, "r");
    return file && (fread(text, 1, sizeof text, file), !fclose(file)) && !strcmp(text, expected);
}

static int put(int handle, const char *text) {
    return handle > 2 && write(handle, text, strlen(text)) == (int)strlen(text) && !close(handle);
}

static int open_here(const char *name, int flags, ...) {
    return _openat(AT_FDCWD, name, flags, 0644);
}

static void try_flags(int (*open)(const char *, int, ...)) {
    CHECK(put(open("keep", O_RDWR | O_CREAT, 0644), "") && holds("keep", "kept"));
    CHECK(put(open("keep", O_WRONLY | O_CREAT, 0644), "k") && holds("keep", "kept"));
    CHECK(open("keep", O_WRONLY | O_CREAT | O_EXCL, 0644) == -1 && errno == EEXIST);
    CHECK(open("new", O_WRONLY | O_TRUNC) == -1 && errno == ENOENT);
    CHECK(put(open("new", O_WRONLY | O_CREAT, 0644), "a") && put(open("new", O_WRONLY | O_APPEND), "b"));
    CHECK(holds("new", "ab") && put(open("new", O_WRONLY | O_APPEND | O_TRUNC), "c") && holds("new", "c"));
    CHECK(!unlink("new") && open("new", O_RDONLY | O_CREAT, 0644) > 2 && holds("new", "") && !unlink("new"));
    CHECK(put(open("cut", O_WRONLY | O_TRUNC), "x") && holds("cut", "x"));
}

int main(int argc, char **argv) {
    try_flags(open);
    try_flags(open_here);

    FILE *file = fopen("log", "w+");
    CHECK(file && fputs("one", file) >= 0 && !fseek(file, -2, SEEK_END) && fgetc(file) == 'n' && !fclose(file));
    CHECK((file = fopen("log", "a")) && fputs("two", file) >= 0 && !fclose(file));
    CHECK(!rename("log", "sub/log") && holds("sub/log", "onetwo") && _access("log", F_OK) == -1);

    struct stat status;
    int folder = open("sub", O_RDONLY);
    CHECK(!stat("sub", &status) && S_ISDIR(status.st_mode) && !status.st_mtime && !status.st_ctime);
    CHECK(!fstat(folder, &status) && S_ISDIR(status.st_mode) && !isatty(folder) && isatty(1));
    CHECK(!_fstatat(folder, "inner", &status, 0) && S_ISREG(status.st_mode) && status.st_size == 5);
    CHECK(!_lstat("link", &status) && S_ISLNK(status.st_mode) && !stat("link", &status) && status.st_size == 4);
    CHECK(!_fstatat(AT_FDCWD, "link", &status, AT_SYMLINK_NOFOLLOW) && S_ISLNK(status.st_mode));
    CHECK(put(_openat(folder, "keep", O_RDWR | O_CREAT, 0644), "in") && holds("sub/keep", "in") && holds("keep", "kept"));
    CHECK(!_faccessat(AT_FDCWD, "keep", R_OK | W_OK, 0) && !stat(".", &status) && S_ISDIR(status.st_mode));

    struct timeval time;
    CHECK(!gettimeofday(&time, 0) && time.tv_sec == 0 && time.tv_usec > 0 && malloc(1 << 20));
    puts(argv[argc - 1]);
    return getchar();
}
