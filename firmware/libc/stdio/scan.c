// scanf's format strings, and its forms that read from a string.
#include "scan.h"

#include <stdint.h>
#include <string.h>

#include "../../start/export.h"

struct field {
    // Null under `*`.
    void *target;
    // In bytes, of an integer and of a float.
    int integer_size, float_size;
    size_t width;
};

static void store_integer(const struct field *field, uint64_t value) {
    if (field->target) memcpy(field->target, &value, field->integer_size);
}

static int scan_integer(struct input *input, const struct field *field, unsigned base, int is_signed) {
    int is_negative = accept_sign(input), has_digits = accept(input, '0'), overflows = 0;
    if (has_digits && (base == 0 || base == 16) && accept(input, 'x')) base = 16, has_digits = 0;
    if (base == 0) base = has_digits ? 8 : 10;
    uint64_t value = 0;
    for (unsigned digit; (digit = digit_value(peek(input))) < base; has_digits = 1, take(input)) {
        overflows |= __builtin_mul_overflow(value, base, &value) | __builtin_add_overflow(value, digit, &value);
    }
    // As strtoll and strtoull do.
    uint64_t limit = is_signed ? (uint64_t)INT64_MAX + is_negative : UINT64_MAX;
    if (has_digits) store_integer(field, overflows || value > limit ? limit : is_negative ? -value : value);
    return has_digits;
}

static int scan_float(struct input *input, const struct field *field) {
    uint32_t value[4];
    size_t end = __scan_float(input, value, field->float_size);
    if (end == 0 || end != input->count) return 0;
    if (field->target) memcpy(field->target, value, field->float_size);
    return 1;
}

// `set` is what stands between the brackets, after any `^`.
static int is_in_set(int character, const unsigned char *set, const unsigned char *end) {
    for (; set != end; set++) {
        if (character == *set) return 1;
        if (end - set > 2 && set[1] == '-' && set[0] <= set[2]) {
            if (character >= set[0] && character <= set[2]) return 1;
            set += 2;
        }
    }
    return 0;
}

// `%c`, `%s` and `%[`. The format has been read up to and with the letter.
static int scan_text(struct input *input, const struct field *field, const char **format) {
    int letter = (*format)[-1], is_inverted = letter == '[' && **format == '^';
    const char *set = *format + is_inverted, *end = set;
    if (letter == '[') {
        if (!*set || !(end = strchr(set + 1, ']'))) return 0;
        *format = end + 1;
    }
    char *target = field->target;
    size_t length = 0;
    for (int next; (next = peek(input)) >= 0; take(input), length++) {
        if (letter == 's' && is_space(next)) break;
        if (letter == '[' && is_in_set(next, (const unsigned char *)set, (const unsigned char *)end) == is_inverted) {
            break;
        }
        if (target) target[length] = next;
    }
    if (target && length > 0 && letter != 'c') target[length] = 0;
    return letter == 'c' ? input->count == input->limit : length > 0;
}

static void parse_field(const char **format, struct field *field) {
    const char *next = *format;
    for (; *next >= '0' && *next <= '9'; next++) field->width = 10 * field->width + (*next - '0');
    switch (*next++) {
    case 'h': field->integer_size = *next == 'h' ? next++, 1 : 2; break;
    case 'l': field->integer_size = *next == 'l' ? next++, 8 : 4, field->float_size = 8; break;
    case 'j': case 'L': field->integer_size = 8, field->float_size = 16; break;
    case 'z': case 't': break;
    default: next--;
    }
    *format = next;
}

// Returns whether the input matched.
static int convert(struct input *input, const struct field *field, const char **format) {
    switch (*(*format)++) {
    case 'd': return scan_integer(input, field, 10, 1);
    case 'i': return scan_integer(input, field, 0, 1);
    case 'u': return scan_integer(input, field, 10, 0);
    case 'o': return scan_integer(input, field, 8, 0);
    case 'b': return scan_integer(input, field, 2, 0);
    case 'x': case 'X': case 'p': return scan_integer(input, field, 16, 0);
    case 'a': case 'A': case 'e': case 'E': case 'f': case 'F': case 'g': case 'G': return scan_float(input, field);
    // There are no wide characters.
    case 'c': case 's': case '[': return field->float_size == 4 && scan_text(input, field, format);
    default: return 0;
    }
}

EXPORT int __scan(struct input *input, const char *format, va_list arguments) {
    int assigned = 0;
    while (*format) {
        int letter = (unsigned char)*format++;
        if (is_space(letter)) {
            skip_space(input);
            continue;
        }
        if (letter != '%' || *format == '%') {
            if (letter == '%') format++, skip_space(input);
            if (peek(input) != letter) return peek(input) == EOF && assigned == 0 ? EOF : assigned;
            take(input);
            continue;
        }
        struct field field = {*format == '*' ? format++, NULL : va_arg(arguments, void *), 4, 4, 0};
        parse_field(&format, &field);
        if (*format == 'n') {
            store_integer(&field, input->count), format++;
            continue;
        }
        if (*format != 'c' && *format != '[') skip_space(input);
        if (peek(input) == EOF) return assigned == 0 ? EOF : assigned;
        if (field.width > 0 || *format == 'c') input->limit = input->count + (field.width > 0 ? field.width : 1);
        if (!convert(input, &field, &format)) break;
        input->limit = SIZE_MAX;
        assigned += field.target != NULL;
    }
    return assigned;
}

EXPORT int vsscanf(const char *string, const char *format, va_list arguments) {
    struct input input = string_input(string);
    return __scan(&input, format, arguments);
}

EXPORT int sscanf(const char *string, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int count = vsscanf(string, format, arguments);
    va_end(arguments);
    return count;
}
