// The state of a stream, for programs that need more than console.h gives.
#ifndef STREAM_H
#define STREAM_H

#include "console.h"

enum { STANDARD_STREAMS = 3 };

// Only reading is buffered. Each call that writes reaches the file before it returns, so no crash loses any of it.
struct file {
    FILE head;
    char is_open, has_ended, has_failed;
    int descriptor;
    // The byte that ungetc gave back, plus one.
    int returned;
    // BUFSIZ bytes, or none; and the part of them that is still to be read.
    unsigned char *buffer, *next, *end;
};

struct file *__file_of(FILE *);

// Forgets what has been read ahead, and returns how many bytes that was.
int __file_drop_input(struct file *);

#endif
