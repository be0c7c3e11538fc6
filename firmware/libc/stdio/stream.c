// Streams with state, on top of the system calls. A program that defines one of those, as it would for newlib, gets
// this file too, so that printf and getchar reach it.
#include "stream.h"

#include <string.h>

#include "../../start/export.h"
#include "../posix/system.h"

EXPORT const char __adapter_for_write = 0;
EXPORT const char __adapter_for_write_r = 0;
EXPORT const char __adapter_for_read = 0;
EXPORT const char __adapter_for_read_r = 0;

static struct file standard[STANDARD_STREAMS] = {
    {.is_open = 1, .descriptor = 0}, {.is_open = 1, .descriptor = 1}, {.is_open = 1, .descriptor = 2}};

EXPORT struct file *__file_of(FILE *stream) {
    if (!stream) return &standard[1];
    return stream->number < STANDARD_STREAMS ? &standard[+stream->number] : (struct file *)stream;
}

EXPORT int __file_drop_input(struct file *file) {
    int count = file->end - file->next + (file->returned != 0);
    file->next = file->end, file->returned = 0;
    return count;
}

// Returns how many of the bytes were written.
static size_t write_all(struct file *file, const char *bytes, size_t count) {
    // What has been read ahead lies past the stream's position.
    if (file->next != file->end) _lseek(file->descriptor, -__file_drop_input(file), SEEK_CUR);
    size_t done = 0;
    for (int part; done < count; done += part) {
        if ((part = _write_r(_REENT, file->descriptor, bytes + done, count - done)) <= 0) {
            file->has_failed = 1;
            break;
        }
    }
    return done;
}

int __stream_write(const char *bytes, size_t count, FILE *stream) {
    return write_all(__file_of(stream), bytes, count) == count ? 0 : EOF;
}

int __stream_put(int character, FILE *stream) {
    char byte = character;
    return __stream_write(&byte, 1, stream) | (unsigned char)byte;
}

// Returns 0 at the end, or after an error.
static size_t read_some(struct file *file, void *bytes, size_t room) {
    int count = file->has_ended ? 0 : _read_r(_REENT, file->descriptor, bytes, room);
    if (count < 0) file->has_failed = 1;
    if (count == 0) file->has_ended = 1;
    return count < 0 ? 0 : count;
}

int __stream_read(FILE *stream) {
    struct file *file = __file_of(stream);
    int returned = file->returned;
    if (returned) return file->returned = 0, returned - 1;
    if (!file->buffer) {
        unsigned char byte;
        return read_some(file, &byte, 1) ? byte : EOF;
    }
    if (file->next == file->end) file->end = (file->next = file->buffer) + read_some(file, file->buffer, BUFSIZ);
    return file->next == file->end ? EOF : *file->next++;
}

EXPORT size_t fread(void *items, size_t size, size_t count, FILE *stream) {
    struct file *file = __file_of(stream);
    unsigned char *next = items, *end = next + size * count;
    for (size_t part = 1; next != end && part > 0; next += part) {
        size_t wanted = end - next;
        if (!file->returned && file->next != file->end) {
            part = (size_t)(file->end - file->next) < wanted ? (size_t)(file->end - file->next) : wanted;
            memcpy(next, file->next, part);
            file->next += part;
        } else if (!file->returned && (wanted >= BUFSIZ || !file->buffer)) {
            part = read_some(file, next, wanted);
        } else {
            int byte = __stream_read(stream);
            if ((part = byte != EOF) != 0) *next = byte;
        }
    }
    return size ? (next - (unsigned char *)items) / size : 0;
}

EXPORT int ungetc(int character, FILE *stream) {
    struct file *file = __file_of(stream);
    if (character == EOF || file->returned) return EOF;
    file->has_ended = 0;
    file->returned = (unsigned char)character + 1;
    return (unsigned char)character;
}

EXPORT int feof(FILE *stream) { return __file_of(stream)->has_ended; }
EXPORT int ferror(FILE *stream) { return __file_of(stream)->has_failed; }
EXPORT void clearerr(FILE *stream) { __file_of(stream)->has_ended = __file_of(stream)->has_failed = 0; }
EXPORT int fileno(FILE *stream) { return __file_of(stream)->descriptor; }
