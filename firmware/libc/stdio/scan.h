// What scanf and strtod share: input with one character of look-ahead.
#ifndef SCAN_H
#define SCAN_H

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

// Besides a character and EOF: nothing has been looked at; and what lies past a field's width.
enum { NOT_READ = EOF - 1, PAST_FIELD = EOF - 2 };

struct input {
    // `read` is null for a string.
    const void *source;
    int (*read)(FILE *);
    int ahead;
    // How many characters have been taken, and how many may be.
    size_t count, limit;
};

static inline struct input string_input(const char *string) { return (struct input){string, NULL, NOT_READ, 0, -1}; }

static inline int peek(struct input *input) {
    if (input->count >= input->limit) return PAST_FIELD;
    if (!input->read) {
        int byte = ((const unsigned char *)input->source)[input->count];
        return byte ? byte : EOF;
    }
    return input->ahead == NOT_READ ? input->ahead = input->read((FILE *)input->source) : input->ahead;
}

static inline void take(struct input *input) { input->ahead = NOT_READ, input->count++; }

// Takes the character, or a lower-case letter's capital, if it is next.
static inline int accept(struct input *input, int wanted) {
    int next = peek(input);
    if (next != wanted && !(wanted >= 'a' && wanted <= 'z' && next == wanted - 'a' + 'A')) return 0;
    return take(input), 1;
}

// Takes any sign, and says whether it was a minus.
static inline int accept_sign(struct input *input) { return accept(input, '-') || (accept(input, '+'), 0); }

static inline int is_space(int character) { return character == ' ' || (character >= '\t' && character <= '\r'); }

static inline void skip_space(struct input *input) {
    while (is_space(peek(input))) take(input);
}

// 36 or more for what is no digit.
static inline unsigned digit_value(int character) {
    if (character >= '0' && character <= '9') return character - '0';
    return (character | 0x20) >= 'a' ? (character | 0x20) - 'a' + 10 : 36;
}

int __scan(struct input *, const char *format, va_list);

// Takes all that could begin a number, and stores the longest number among that, of `size` bytes. Returns the count
// of characters at its end, or 0 if there is none.
size_t __scan_float(struct input *, void *value, int size);

#endif
