// printf's conversions of floats: exact, rounded to nearest even, and in integer arithmetic alone.
//
// The value is laid out as a long fixed-point number. Dividing its whole part by 10^9, and multiplying its fraction
// by 10^9, gives nine digits at a time, for only as long as digits are wanted. The stack holds what the value needs.
#include "../../start/export.h"
#include "format.h"

// significand * 2^exponent
struct binary {
    uint32_t significand[4];
    int words, exponent;
};

// 0.digits * 10^point, with no zero at either end of the digits. Zero has no digits, and a point of 1.
struct decimal {
    char *digits;
    int count, point;
};

static int smaller(int a, int b) { return a < b ? a : b; }
static int larger(int a, int b) { return a > b ? a : b; }

static char *nine_digits(char *end, uint32_t value) {
    for (char *start = __format_decimal(end, value); start != end - 9;) *--start = '0';
    return end - 9;
}

// Keeps `wanted` digits. `has_more` says that non-zero digits follow those that were worked out.
static void round_digits(struct decimal *decimal, int wanted, int has_more) {
    char *digits = decimal->digits;
    if (wanted < decimal->count) {
        for (int i = wanted + 1; wanted >= 0 && i < decimal->count; i++) has_more |= digits[i] != '0';
        int is_odd = wanted > 0 && digits[wanted - 1] & 1;
        decimal->count = larger(wanted, 0);
        if (wanted >= 0 && (digits[wanted] > '5' || (digits[wanted] == '5' && (has_more || is_odd)))) {
            while (decimal->count > 0 && digits[decimal->count - 1] == '9') decimal->count--;
            if (decimal->count > 0) digits[decimal->count - 1]++;
            else digits[0] = '1', decimal->count = 1, decimal->point++;
        }
    }
    while (decimal->count > 0 && digits[decimal->count - 1] == '0') decimal->count--;
    if (decimal->count == 0) decimal->point = 1;
}

// Writes the digits from `first` to before `last`, where those outside the stored ones are zeros.
static void write_digits(struct output *output, const struct decimal *decimal, int first, int last) {
    int start = smaller(larger(first, 0), last), end = larger(smaller(last, decimal->count), start);
    if (start > first) __format_repeat(output, '0', start - first);
    if (end > start) __format_bytes(output, decimal->digits + start, end - start);
    if (last > end) __format_repeat(output, '0', last - end);
}

// Writes the digits with a point after `point` of them, and then an exponent if there is a `marker` for it.
static void write_number(struct output *output, const struct conversion *conversion, const struct decimal *decimal,
                         int point, int precision, char marker, int exponent) {
    char buffer[8], *end = buffer + sizeof buffer, *suffix = end;
    if (marker) {
        suffix = __format_decimal(end, exponent < 0 ? -exponent : exponent);
        while (end - suffix < (marker == 'e' ? 2 : 1)) *--suffix = '0';
        *--suffix = exponent < 0 ? '-' : '+';
        *--suffix = conversion->letter & 0x20 ? marker : marker - 0x20;
    }
    int whole = larger(point, 1), has_point = precision > 0 || conversion->flags & ALTERNATE;
    int padding = __format_begin(output, conversion, whole + has_point + precision + (end - suffix));
    write_digits(output, decimal, point - whole, point);
    if (has_point) __format_bytes(output, ".", 1);
    write_digits(output, decimal, point, point + precision);
    if (marker) __format_bytes(output, suffix, end - suffix);
    if (padding > 0) __format_repeat(output, ' ', padding);
}

static void write_decimal(struct output *output, const struct conversion *conversion, const struct binary *value) {
    char style = conversion->letter | 0x20;
    int precision = conversion->precision < 0 ? 6 : smaller(conversion->precision, 1 << 30);
    if (style == 'g' && precision == 0) precision = 1;

    // number[low..point) is the fraction, and number[point..high) the whole part.
    int point = value->exponent < 0 ? (31 - value->exponent) / 32 : 0;
    unsigned offset = value->exponent + 32 * point, shift = offset % 32;
    int low = 0, high = larger(offset / 32 + value->words + 1, point);
    uint32_t number[high];
    for (int i = 0; i < high; i++) number[i] = 0;
    for (int i = 0; i < value->words; i++) {
        number[offset / 32 + i] |= value->significand[i] << shift;
        number[offset / 32 + i + 1] = value->significand[i] >> 1 >> (31 - shift);
    }

    int whole_room = 10 * (high - point) + 9;
    char buffer[whole_room + smaller(precision, 32 * point) + 20];
    char *start = buffer + whole_room, *end = start;
    for (;;) {
        while (high > point && number[high - 1] == 0) high--;
        if (high <= point + 1) break;
        start = nine_digits(start, divide_by_billion(number + point, high - point));
    }
    if (high > point) start = __format_decimal(start, number[point]);
    while (start != end && *start == '0') start++;
    struct decimal decimal = {start, end - start, end - start};

    // The words of the fraction above `high` are zero, and need no multiplying yet.
    high = smaller(value->words + 1, point);
    int wanted;
    for (;;) {
        while (low < high && number[low] == 0) low++;
        wanted = style == 'f' ? decimal.point + precision : style == 'e' ? precision + 1 : precision;
        if (low == high || decimal.count > wanted) break;
        uint32_t carry = 0;
        for (int i = low; i < high; i++) {
            uint64_t product = (uint64_t)number[i] * 1000000000u + carry;
            number[i] = product, carry = product >> 32;
        }
        if (high < point && carry != 0) number[high++] = carry, carry = 0;
        if (decimal.count > 0) {
            nine_digits(decimal.digits + (decimal.count += 9), carry);
        } else {
            decimal.digits = __format_decimal(end + 9, carry);
            decimal.count = end + 9 - decimal.digits;
            decimal.point -= 9 - decimal.count;
        }
    }
    round_digits(&decimal, wanted, low < high);

    if (style == 'g') {
        style = decimal.point > precision || decimal.point < -3 ? 'e' : 'f';
        int significant = conversion->flags & ALTERNATE ? precision : decimal.count;
        precision = larger(significant - (style == 'e' ? 1 : decimal.point), 0);
    }
    if (style == 'f') write_number(output, conversion, &decimal, decimal.point, precision, 0, 0);
    else write_number(output, conversion, &decimal, 1, precision, 'e', decimal.point - 1);
}

// Both formats have a whole number of hexadecimal digits after the point: `count` of them.
static void write_hexadecimal(struct output *output, struct conversion *conversion, const struct binary *value,
    int count) {
    char digits[29];
    int is_zero = 1, exponent = value->exponent + 4 * count, precision = smaller(conversion->precision, 1 << 30);
    for (int i = 0; i <= count; i++) {
        digits[count - i] = value->significand[i / 8] >> i % 8 * 4 & 15;
        if (digits[count - i]) is_zero = 0;
    }
    while (count > 0 && digits[count] == 0) count--;
    if (precision < 0) precision = count;
    if (precision < count) {
        int rest = digits[precision + 1];
        int carry = rest > 8 || (rest == 8 && (count > precision + 1 || digits[precision] & 1));
        count = precision;
        for (int i = count; carry && i >= 0; i--) carry = (digits[i] = (digits[i] + 1) & 15) == 0;
    }
    int letter_case = conversion->letter & 0x20;
    for (int i = 0; i <= count; i++) digits[i] += digits[i] < 10 ? '0' : 'A' - 10 + letter_case;
    conversion->prefix[conversion->prefix_length++] = '0';
    conversion->prefix[conversion->prefix_length++] = 'X' + letter_case;
    write_number(output, conversion, &(struct decimal){digits, count + 1, 1}, 1, precision, 'p', is_zero ? 0 :
        exponent);
}

EXPORT void __format_float(struct output *output, struct conversion *conversion, const uint32_t *words, int count) {
    int top_fraction_bits = count == 2 ? 20 : 16, fraction_bits = 32 * (count - 1) + top_fraction_bits;
    uint32_t top = words[count - 1], hidden_bit = (uint32_t)1 << top_fraction_bits, fraction = 0;
    int biased = (top & 0x7fffffff) >> top_fraction_bits, all_ones = 0x7fffffff >> top_fraction_bits;
    struct binary value;
    value.words = count;
    for (int i = 0; i < count; i++) fraction |= value.significand[i] = i < count - 1 ? words[i] :
        top & (hidden_bit - 1);
    if (biased > 0) value.significand[count - 1] |= hidden_bit;
    value.exponent = biased == 0 && fraction == 0 ? 0 : larger(biased, 1) - all_ones / 2 - fraction_bits;

    add_sign(conversion, top >> 31);
    if (biased == all_ones) {
        conversion->flags &= ~ZEROS;
        int padding = __format_begin(output, conversion, 3);
        __format_bytes(output, conversion->letter & 0x20 ? (fraction ? "nan" : "inf") : (fraction ? "NAN" : "INF"), 3);
        __format_repeat(output, ' ', padding);
    } else if ((conversion->letter | 0x20) == 'a') {
        write_hexadecimal(output, conversion, &value, fraction_bits / 4);
    } else {
        write_decimal(output, conversion, &value);
    }
}
