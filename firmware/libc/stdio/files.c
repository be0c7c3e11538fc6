// Opening, positioning and removing files.
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "../../start/export.h"
#include "../posix/system.h"
#include "stream.h"

static struct file files[FOPEN_MAX - STANDARD_STREAMS];
static unsigned char buffers[FOPEN_MAX - STANDARD_STREAMS][BUFSIZ];

static int open_in_mode(const char *name, const char *mode) {
    if (*mode != 'r' && *mode != 'w' && *mode != 'a') return errno = EINVAL, -1;
    int flags = strchr(mode, '+') ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
    if (*mode != 'r') flags |= O_CREAT | (*mode == 'w' ? O_TRUNC : O_APPEND) | (strchr(mode, 'x') ? O_EXCL : 0);
    return _open(name, flags, 0666);
}

static struct file *unused_file(void) {
    for (int i = 0; i < FOPEN_MAX - STANDARD_STREAMS; i++) {
        if (!files[i].is_open) return files[i].buffer = buffers[i], &files[i];
    }
    return errno = EMFILE, NULL;
}

static FILE *attach(struct file *file, int descriptor) {
    if (descriptor < 0) return NULL;
    *file = (struct file){{STANDARD_STREAMS}, .is_open = 1, .descriptor = descriptor, .buffer = file->buffer};
    return &file->head;
}

// The table is looked at first, so that a call that cannot succeed empties no file.
EXPORT FILE *fopen(const char *name, const char *mode) {
    struct file *file = unused_file();
    return file ? attach(file, open_in_mode(name, mode)) : NULL;
}

EXPORT FILE *fdopen(int descriptor, const char *mode) {
    struct file *file = unused_file();
    return (void)mode, file ? attach(file, descriptor) : NULL;
}

EXPORT int fclose(FILE *stream) {
    struct file *file = __file_of(stream);
    int descriptor = file->descriptor;
    __file_drop_input(file);
    file->is_open = 0, file->descriptor = -1;
    return _close(descriptor) == 0 ? 0 : EOF;
}

EXPORT FILE *freopen(const char *name, const char *mode, FILE *stream) {
    // Text and binary files are the same, so there is no mode to change.
    if (!name) return stream;
    fclose(stream);
    return attach(__file_of(stream), open_in_mode(name, mode)) ? stream : NULL;
}

EXPORT int fseek(FILE *stream, long offset, int origin) {
    struct file *file = __file_of(stream);
    if (origin == SEEK_CUR) offset -= file->end - file->next + (file->returned != 0);
    if (_lseek(file->descriptor, offset, origin) < 0) return -1;
    __file_drop_input(file);
    file->has_ended = 0;
    return 0;
}

EXPORT long ftell(FILE *stream) {
    struct file *file = __file_of(stream);
    long position = _lseek(file->descriptor, 0, SEEK_CUR);
    return position < 0 ? -1 : position - (file->end - file->next) - (file->returned != 0);
}

EXPORT void rewind(FILE *stream) { fseek(stream, 0, SEEK_SET), clearerr(stream); }
EXPORT int fgetpos(FILE *stream, fpos_t *position) { return (*position = ftell(stream)) < 0 ? -1 : 0; }
EXPORT int fsetpos(FILE *stream, const fpos_t *position) { return fseek(stream, *position, SEEK_SET); }

EXPORT int remove(const char *name) { return _unlink(name); }
EXPORT int rename(const char *from, const char *to) { return _rename(from, to); }

EXPORT char *tmpnam(char *name) {
    static char own[L_tmpnam];
    static unsigned count;
    if (!name) name = own;
    for (int tries = 0; tries < TMP_MAX; tries++) {
        strcpy(name, "tickrv-aaa.tmp");
        for (unsigned i = 0, rest = count++; i < 3; i++, rest /= 16) name[9 - i] += rest % 16;
        int descriptor = _open(name, O_RDONLY, 0);
        if (descriptor < 0) return name;
        _close(descriptor);
    }
    return NULL;
}

// The file lives on without its name for as long as it is open.
EXPORT FILE *tmpfile(void) {
    char name[L_tmpnam];
    FILE *stream = tmpnam(name) ? fopen(name, "w+x") : NULL;
    if (stream) remove(name);
    return stream;
}
