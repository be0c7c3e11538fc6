// The default system calls on files: descriptors 0 to 2 are the console, and the others are the host's files.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "../../start/export.h"
#include "../../start/machine.h"
#include "../../start/semihost.h"
#include "system.h"

enum { CLOSE = 0x02, SEEK = 0x0a, LENGTH = 0x0c, REMOVE = 0x0e, RENAME = 0x0f, LAST_ERROR = 0x13 };

// Semihosting has fopen's modes, and no flags. These are the binary ones.
enum { READING = 1, UPDATING = 2, EMPTYING = 5, APPENDING = 9 };

enum { FIRST_FILE = 3, FILES = 20 };

// The host does not tell a file's position.
static struct host_file {
    long handle, position;
    int flags, is_open;
} files[FILES];

static int failure(int error) { return errno = error, -1; }

static int host_failure(void) {
    long error = semihost(LAST_ERROR, NULL);
    return failure(error < 0 ? ENOSYS : error == 0 ? EIO : error);
}

static int is_console(int descriptor) { return (unsigned)descriptor < FIRST_FILE; }

static struct host_file *file_of(int descriptor) {
    unsigned index = descriptor - FIRST_FILE;
    return index < FILES && files[index].is_open ? &files[index] : (errno = EBADF, NULL);
}

static long open_in_mode(const char *name, int mode) {
    return semihost(SEMIHOST_OPEN, (long[]){(long)name, mode, strlen(name)});
}

// The handle, or -1 with errno set.
static long open_on_host(const char *name, int flags) {
    int access = flags & O_ACCMODE, update = access == O_RDWR ? UPDATING : 0;
    long handle = -1;
    // Only a mode that neither makes nor empties a file can tell whether it is there.
    if ((flags & (O_CREAT | O_EXCL)) != O_CREAT || !(flags & (O_TRUNC | O_APPEND))) {
        handle = open_in_mode(name, access == O_RDONLY ? READING : READING | UPDATING);
        if (handle < 0 && (host_failure(), errno != ENOENT || !(flags & O_CREAT))) return -1;
        int is_refused = flags & O_CREAT && flags & O_EXCL;
        if (handle >= 0 && !is_refused && !(flags & (O_TRUNC | O_APPEND))) return handle;
        if (handle >= 0) semihost(CLOSE, &handle);
        if (handle >= 0 && is_refused) return failure(EEXIST);
    }
    handle = open_in_mode(name, (flags & O_APPEND && !(flags & O_TRUNC) ? APPENDING : EMPTYING) | update);
    return handle < 0 ? host_failure() : handle;
}

EXPORT int _open(const char *name, int flags, int permissions) {
    (void)permissions;
    int index = 0;
    while (index < FILES && files[index].is_open) index++;
    if (index == FILES) return failure(EMFILE);
    long handle = open_on_host(name, flags);
    if (handle < 0) return -1;
    files[index] = (struct host_file){handle, 0, flags, 1};
    if (flags & O_APPEND && (flags & O_ACCMODE) == O_WRONLY) _lseek(FIRST_FILE + index, 0, SEEK_END);
    return FIRST_FILE + index;
}

EXPORT int _close(int descriptor) {
    if (is_console(descriptor)) return 0;
    struct host_file *file = file_of(descriptor);
    if (!file) return -1;
    file->is_open = 0;
    return semihost(CLOSE, &file->handle) == 0 ? 0 : host_failure();
}

static int transfer(int descriptor, int operation, const void *bytes, size_t count) {
    struct host_file *file = file_of(descriptor);
    int is_write = operation == SEMIHOST_WRITE;
    if (!file || (file->flags & O_ACCMODE) == (is_write ? O_RDONLY : O_WRONLY)) return failure(EBADF);
    if (is_write && file->flags & O_APPEND) _lseek(descriptor, 0, SEEK_END);
    size_t left = semihost(operation, (long[]){file->handle, (long)bytes, count});
    if (left > count || (is_write && count > 0 && left == count)) return host_failure();
    file->position += count - left;
    return count - left;
}

EXPORT int _write(int descriptor, const void *bytes, size_t count) {
    if (!is_console(descriptor)) return transfer(descriptor, SEMIHOST_WRITE, bytes, count);
    __console_write(bytes, count);
    return count;
}

// The console gives a line at most, so that a program can answer it.
EXPORT int _read(int descriptor, void *bytes, size_t count) {
    if (!is_console(descriptor)) return transfer(descriptor, SEMIHOST_READ, bytes, count);
    size_t done = 0;
    for (int byte = 0; done < count && byte != '\n' && (byte = __console_read()) >= 0;) ((char *)bytes)[done++] = byte;
    return done;
}

EXPORT long _lseek(int descriptor, long offset, int origin) {
    if (is_console(descriptor)) return failure(ESPIPE);
    struct host_file *file = file_of(descriptor);
    if (!file) return -1;
    if (origin == SEEK_CUR && offset == 0) return file->position;
    long start = origin == SEEK_SET ? 0 : origin == SEEK_CUR ? file->position : semihost(LENGTH, &file->handle);
    if (start < 0) return host_failure();
    if ((unsigned)origin > SEEK_END || __builtin_add_overflow(start, offset, &offset) || offset < 0) {
        return failure(EINVAL);
    }
    return semihost(SEEK, (long[]){file->handle, offset}) == 0 ? file->position = offset : host_failure();
}

EXPORT int _fstat(int descriptor, struct stat *status) {
    *status = (struct stat){.st_mode = (is_console(descriptor) ? S_IFCHR : S_IFREG) | 0666, .st_nlink = 1,
                            .st_blksize = BUFSIZ};
    if (is_console(descriptor)) return 0;
    struct host_file *file = file_of(descriptor);
    if (!file) return -1;
    return (status->st_size = semihost(LENGTH, &file->handle)) < 0 ? host_failure() : 0;
}

EXPORT int _stat(const char *name, struct stat *status) {
    int descriptor = _open(name, O_RDONLY, 0);
    if (descriptor < 0) return -1;
    int result = _fstat(descriptor, status);
    _close(descriptor);
    return result;
}

EXPORT int _isatty(int descriptor) { return is_console(descriptor) || (file_of(descriptor) && (errno = ENOTTY, 0)); }

EXPORT int _unlink(const char *name) {
    return semihost(REMOVE, (long[]){(long)name, strlen(name)}) == 0 ? 0 : host_failure();
}

EXPORT int _rename(const char *from, const char *to) {
    return semihost(RENAME, (long[]){(long)from, strlen(from), (long)to, strlen(to)}) == 0 ? 0 : host_failure();
}
