#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>

#include "../../start/export.h"

EXPORT ssize_t getdelim(char **line, size_t *room, int last, FILE *stream) {
    size_t length = 0;
    if (!*line) *room = 0;
    for (int character = EOF - 1; character != last && (character = fgetc(stream)) != EOF;) {
        if (length + 2 > *room) {
            char *larger = realloc(*line, 2 * length + 64);
            if (!larger) return -1;
            *line = larger, *room = 2 * length + 64;
        }
        (*line)[length++] = character, (*line)[length] = 0;
    }
    return length > 0 ? (int)length : -1;
}

EXPORT ssize_t getline(char **line, size_t *room, FILE *stream) { return getdelim(line, room, '\n', stream); }
