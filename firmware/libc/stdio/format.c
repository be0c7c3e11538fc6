// printf's format strings, and every conversion but those of floats.
#include "format.h"

#include <limits.h>
#include <string.h>

#include "../../start/export.h"

enum size { CHAR, SHORT, WORD, LONG_LONG, LONG_DOUBLE };

// How many of `count` bytes fit now.
static size_t take_room(struct output *output, size_t count) {
    if (output->room == 0 && output->flush) output->flush(output);
    if (count > output->room) count = output->room;
    output->room -= count;
    return count;
}

// A `step` of 0 repeats one byte.
__attribute__((noinline)) static void put(struct output *output, const char *bytes, int count, int step) {
    if (count > 0) output->count += count;
    for (size_t part; count > 0 && (part = take_room(output, count)) > 0; count -= part) {
        char *next = output->next, *end = output->next += part;
        do *next++ = *bytes, bytes += step;
        while (next != end);
    }
}

EXPORT void __format_bytes(struct output *output, const char *bytes, int count) { put(output, bytes, count, 1); }
EXPORT void __format_repeat(struct output *output, char byte, int count) { put(output, &byte, count, 0); }

EXPORT int __format_begin(struct output *output, const struct conversion *conversion, int length) {
    int padding = conversion->width - conversion->prefix_length - length;
    unsigned style = conversion->flags & (LEFT | ZEROS);
    if (padding > 0 && style == 0) __format_repeat(output, ' ', padding);
    if (conversion->prefix_length > 0) __format_bytes(output, conversion->prefix, conversion->prefix_length);
    if (padding > 0 && style == ZEROS) __format_repeat(output, '0', padding);
    return style & LEFT ? padding : 0;
}

EXPORT char *__format_decimal(char *end, uint32_t value) {
    while (value > 0) {
#ifdef __riscv_mul
        uint32_t tenth = (uint64_t)value * 0xcccccccd >> 35;
#else
        // 0.8 is 0.110011... in binary. The sum falls short by at most 1.
        uint32_t tenth = (value >> 1) + (value >> 2);
        tenth += tenth >> 4;
        tenth += tenth >> 8;
        tenth = (tenth + (tenth >> 16)) >> 3;
        tenth += value - tenth * 10 > 9;
#endif
        *--end = '0' + (value - tenth * 10);
        value = tenth;
    }
    return end;
}

static char *decimal_digits(char *end, uint64_t value) {
    uint32_t words[2] = {value, value >> 32};
    while (words[1] > 0) {
        char *start = __format_decimal(end, divide_by_billion(words, 2));
        for (end -= 9; start != end;) *--start = '0';
    }
    return __format_decimal(end, words[0]);
}

static void write_value(struct output *output, struct conversion *conversion, int zeros, const char *text, int length) {
    int padding = __format_begin(output, conversion, zeros + length);
    if (zeros > 0) __format_repeat(output, '0', zeros);
    __format_bytes(output, text, length);
    if (padding > 0) __format_repeat(output, ' ', padding);
}

static void write_integer(struct output *output, struct conversion *conversion, uint64_t value) {
    char buffer[64], *end = buffer + sizeof buffer, *digits = end, letter = conversion->letter;
    unsigned bits = letter == 'o' ? 3 : letter == 'b' ? 1 : (letter | 0x20) == 'x' || letter == 'p' ? 4 : 0;
    int is_alternate = conversion->flags & ALTERNATE;
    if (bits == 0) {
        digits = decimal_digits(end, value);
    } else {
        if (letter == 'p' || (is_alternate && value != 0 && letter != 'o')) {
            conversion->prefix[0] = '0';
            conversion->prefix[1] = letter == 'p' ? 'x' : letter;
            conversion->prefix_length = 2;
        }
        const char *alphabet = letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
        for (uint32_t low = value, high = value >> 32; low | high; high >>= bits) {
            *--digits = alphabet[low & ((1 << bits) - 1)];
            low = low >> bits | high << (32 - bits);
        }
    }
    int length = end - digits, fewest = conversion->precision < 0 ? 1 : conversion->precision;
    if (letter == 'o' && is_alternate && fewest <= length) fewest = length + 1;
    if (conversion->precision >= 0) conversion->flags &= ~ZEROS;
    write_value(output, conversion, fewest > length ? fewest - length : 0, digits, length);
}

static int parse_count(const char **format, va_list *arguments) {
    if (**format == '*') {
        ++*format;
        return va_arg(*arguments, int);
    }
    int count = 0;
    for (; **format >= '0' && **format <= '9'; ++*format) {
        count = count < INT_MAX / 10 ? count * 10 + (**format - '0') : INT_MAX;
    }
    return count;
}

// Reads from after the % to the letter, and returns the size of the argument.
static enum size parse_conversion(const char **format, va_list *arguments, struct conversion *conversion) {
    const char *next = *format;
    conversion->flags = conversion->width = conversion->prefix_length = 0;
    conversion->precision = -1;
    // Flags, digits and the rest all come before the letters in ASCII.
    if (*next < 'A') {
        for (;; next++) {
            if (*next == '0') conversion->flags |= ZEROS;
            else if (*next == '-') conversion->flags |= LEFT;
            else if (*next == '+') conversion->flags |= PLUS;
            else if (*next == ' ') conversion->flags |= SPACE;
            else if (*next == '#') conversion->flags |= ALTERNATE;
            else if (*next != '\'') break;
        }
        conversion->width = parse_count(&next, arguments);
        if (conversion->width < 0) conversion->flags |= LEFT, conversion->width = -conversion->width;
        if (*next == '.') next++, conversion->precision = parse_count(&next, arguments);
    }
    enum size size = WORD;
    switch (*next++) {
    case 'h': size = *next == 'h' ? next++, CHAR : SHORT; break;
    case 'l': size = *next == 'l' ? next++, LONG_LONG : WORD; break;
    case 'j': size = LONG_LONG; break;
    case 'L': size = LONG_DOUBLE; break;
    case 'z': case 't': break;
    default: next--;
    }
    conversion->letter = *next;
    *format = *next ? next + 1 : next;
    return size;
}

static int64_t signed_argument(va_list *arguments, enum size size) {
    if (size >= LONG_LONG) return va_arg(*arguments, long long);
    int value = va_arg(*arguments, int);
    return size == CHAR ? (signed char)value : size == SHORT ? (short)value : value;
}

static uint64_t unsigned_argument(va_list *arguments, enum size size) {
    if (size >= LONG_LONG) return va_arg(*arguments, unsigned long long);
    unsigned value = va_arg(*arguments, unsigned);
    return size == CHAR ? (unsigned char)value : size == SHORT ? (unsigned short)value : value;
}

static void store_count(void *place, enum size size, size_t count) {
    if (size == CHAR) *(signed char *)place = count;
    else if (size == SHORT) *(short *)place = count;
    else if (size == WORD) *(int *)place = count;
    else *(long long *)place = count;
}

static void convert(struct output *output, const char **format, va_list *arguments) {
    const char *start = (*format)++;
    struct conversion conversion;
    enum size size = parse_conversion(format, arguments, &conversion);
    switch (conversion.letter) {
    case 'd': case 'i': {
        int64_t value = signed_argument(arguments, size);
        add_sign(&conversion, value < 0);
        write_integer(output, &conversion, value < 0 ? -(uint64_t)value : (uint64_t)value);
        break;
    }
    case 'u': case 'o': case 'x': case 'X': case 'b': case 'p':
        write_integer(output, &conversion, unsigned_argument(arguments, size));
        break;
    case 'c': {
        char character = va_arg(*arguments, int);
        conversion.flags &= ~ZEROS;
        write_value(output, &conversion, 0, &character, 1);
        break;
    }
    case 's': {
        const char *string = va_arg(*arguments, const char *);
        if (!string) string = "(null)";
        conversion.flags &= ~ZEROS;
        int length = conversion.precision < 0 ? strlen(string) : strnlen(string, conversion.precision);
        write_value(output, &conversion, 0, string, length);
        break;
    }
    case 'a': case 'A': case 'e': case 'E': case 'f': case 'F': case 'g': case 'G': {
        union { double as_double; long double as_long_double; uint32_t words[4]; } value;
        if (size == LONG_DOUBLE) value.as_long_double = va_arg(*arguments, long double);
        else value.as_double = va_arg(*arguments, double);
        __format_float(output, &conversion, value.words, size == LONG_DOUBLE ? 4 : 2);
        break;
    }
    case 'n': store_count(va_arg(*arguments, void *), size, output->count); break;
    case '%': __format_bytes(output, "%", 1); break;
    default: __format_bytes(output, start, *format - start);
    }
}

EXPORT int __format(struct output *output, const char *format, va_list list) {
    va_list arguments;
    va_copy(arguments, list);
    while (*format) {
        const char *start = format;
        while (*format && *format != '%') format++;
        if (format != start) __format_bytes(output, start, format - start);
        if (*format) convert(output, &format, &arguments);
    }
    va_end(arguments);
    return output->count <= INT_MAX ? (int)output->count : -1;
}
