// POSIX's names for the system calls on files.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../start/export.h"
#include "system.h"

EXPORT int _read_r(struct _reent *thread, int descriptor, void *bytes, size_t count) {
    return (void)thread, _read(descriptor, bytes, count);
}

EXPORT int _write_r(struct _reent *thread, int descriptor, const void *bytes, size_t count) {
    return (void)thread, _write(descriptor, bytes, count);
}

EXPORT int open(const char *name, int flags, ...) { return _open(name, flags, 0666); }

EXPORT int creat(const char *name, mode_t permissions) {
    return _open(name, O_WRONLY | O_CREAT | O_TRUNC, permissions);
}

EXPORT int close(int descriptor) { return _close(descriptor); }
EXPORT ssize_t read(int descriptor, void *bytes, size_t count) { return _read_r(_REENT, descriptor, bytes, count); }

EXPORT ssize_t write(int descriptor, const void *bytes, size_t count) {
    return _write_r(_REENT, descriptor, bytes, count);
}

EXPORT off_t lseek(int descriptor, off_t offset, int origin) { return _lseek(descriptor, offset, origin); }
EXPORT int fstat(int descriptor, struct stat *status) { return _fstat(descriptor, status); }
EXPORT int stat(const char *name, struct stat *status) { return _stat(name, status); }
EXPORT int isatty(int descriptor) { return _isatty(descriptor); }
EXPORT int unlink(const char *name) { return _unlink(name); }

EXPORT int access(const char *name, int wanted) {
    int descriptor = _open(name, wanted & W_OK ? O_RDWR : O_RDONLY, 0);
    return descriptor < 0 ? -1 : _close(descriptor);
}
