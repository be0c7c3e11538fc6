// Fits the polynomials of the math library, and prints them with its constants:
//     cc scripts/fit_math.c -lmpfr -lgmp -o fit
//     for name in coefficients fpu_coefficients long_coefficients; do ./fit $name > firmware/libc/math/$name.h; done
// Each polynomial interpolates at Chebyshev nodes, and has the lowest degree whose error is below its last bit.
#define MPFR_WANT_FLOAT128
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <mpfr.h>

typedef _Float128 quad;
typedef int mpfr_function(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);

enum { PRECISION = 2048, MOST_TERMS = 40, GAMMA_TERMS = 64, SAMPLES = 200, ERFC_ROWS = 6 };

static int width;
static int erfc_power;
static mpfr_t value, other;

static quad call(mpfr_function *function, quad x) {
    MPFR_DECL_INIT(number, 128);
    mpfr_set_float128(number, x, MPFR_RNDN);
    function(number, number, MPFR_RNDN);
    return mpfr_get_float128(number, MPFR_RNDN);
}

static quad power_of_two(int power) { return call(mpfr_exp2, power); }
static quad magnitude(quad x) { return x < 0 ? -x : x; }

// Prints the lowest `words` words of number * 2^scale, most significant first.
static void print_words(mpfr_srcptr number, int scale, int words, const char *separator) {
    mpz_t whole, word;
    mpz_inits(whole, word, NULL);
    mpfr_t scaled;
    mpfr_init2(scaled, mpfr_get_prec(number));
    mpfr_mul_2si(scaled, number, scale, MPFR_RNDN);
    mpfr_get_z(whole, scaled, MPFR_RNDN);
    while (words-- > 0) {
        mpz_fdiv_q_2exp(word, whole, words * width);
        mpz_fdiv_r_2exp(word, word, width);
        gmp_printf("0x%0*Zx%s", width / 4, word, words == 0 ? "" : words % (256 / width) ? ", " : separator);
    }
    mpz_clears(whole, word, NULL);
    mpfr_clear(scaled);
}

static void start_item(int index, int per_line) { fputs(index % per_line ? " " : "\n    ", stdout); }

static void print_pair(mpfr_srcptr number, int integer_bits) {
    printf("{");
    print_words(number, 2 * width - integer_bits, 2, "");
    printf("}");
}

// Prints a `struct extended`, and leaves what it could not hold in `value`.
static void print_extended(const char *name) {
    MPFR_DECL_INIT(rounded, 64);
    mpfr_set_prec(other, width);
    mpfr_set(other, value, MPFR_RNDN);
    mpfr_abs(rounded, other, MPFR_RNDN);
    printf("static const struct extended %s = {", name);
    print_words(rounded, width - mpfr_get_exp(rounded), 1, "");
    printf(", %ld, %d};\n", (long)mpfr_get_exp(rounded) - 1, mpfr_sgn(other) < 0);
    mpfr_sub(value, value, other, MPFR_RNDN);
    mpfr_set_prec(other, PRECISION);
}

static void interpolate(quad function(quad), quad low, quad high, int terms, quad *coefficients) {
    quad nodes[MOST_TERMS], differences[MOST_TERMS];
    for (int i = 0; i < terms; i++) {
        quad angle = call(mpfr_acos, -1) * (2 * i + 1) / (2 * terms);
        nodes[i] = (low + high) / 2 + (high - low) / 2 * call(mpfr_cos, angle);
        differences[i] = function(nodes[i]);
    }
    for (int order = 1; order < terms; order++) {
        for (int i = terms - 1; i >= order; i--) {
            differences[i] = (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - order]);
        }
    }
    // From Newton's form to powers.
    for (int i = 0; i < terms; i++) coefficients[i] = 0;
    for (int node = terms - 1; node >= 0; node--) {
        for (int i = terms - 1; i >= 0; i--) {
            coefficients[i] = (i > 0 ? coefficients[i - 1] : differences[node]) - nodes[node] * coefficients[i];
        }
    }
}

static int terms_needed(quad function(quad), quad low, quad high, int good_bits) {
    quad exact[SAMPLES], coefficients[MOST_TERMS], step = (high - low) / SAMPLES;
    for (int i = 0; i < SAMPLES; i++) exact[i] = function(low + step * i + step / 2);
    for (int terms = 2; terms <= MOST_TERMS; terms++) {
        interpolate(function, low, high, terms, coefficients);
        quad worst = 0;
        for (int i = 0; i < SAMPLES; i++) {
            quad sum = 0;
            for (int k = terms - 1; k >= 0; k--) sum = sum * (low + step * i + step / 2) + coefficients[k];
            if (magnitude(sum - exact[i]) > worst) worst = magnitude(sum - exact[i]);
        }
        if (worst < power_of_two(-good_bits)) return terms;
    }
    abort();
}

static void print_coefficients(quad function(quad), quad low, quad high, int terms) {
    quad coefficients[MOST_TERMS];
    interpolate(function, low, high, terms, coefficients);
    for (int i = 0; i < terms; i++) {
        if (magnitude(coefficients[terms - 1 - i]) >= 2) abort();
        mpfr_set_float128(value, coefficients[terms - 1 - i], MPFR_RNDN);
        start_item(i, 256 / width);
        print_words(value, width - 2, 1, "");
        printf(",");
    }
}

static void fit(const char *name, const char *meaning, quad function(quad), quad low, quad high) {
    printf("// %s\nstatic const bits %s[] = {", meaning, name);
    print_coefficients(function, low, high, terms_needed(function, low, high, width - 2));
    printf("\n};\n");
}

static quad expm1_ratio(quad t) { return call(mpfr_expm1, t) / t; }
static quad log1p_ratio(quad t) { return call(mpfr_log1p, t) / t; }
static quad sine_ratio(quad t) { return call(mpfr_sin, call(mpfr_sqrt, 2 * t)) / call(mpfr_sqrt, 2 * t); }
static quad cosine(quad t) { return call(mpfr_cos, call(mpfr_sqrt, 2 * t)); }
static quad arctangent_ratio(quad t) { return call(mpfr_atan, call(mpfr_sqrt, t / 2)) / call(mpfr_sqrt, t / 2); }
static quad erf_ratio(quad t) { return call(mpfr_erf, call(mpfr_sqrt, 2 * t)) / call(mpfr_sqrt, 2 * t); }

// By its series, since the closed form cancels near zero.
static quad log_tail(quad t) {
    quad sum = 0;
    for (int k = 30; k >= 2; k--) sum = -(sum * t / 16 + (quad)1 / k);
    return sum;
}

static quad scaled_erfc(quad t) {
    quad x = (t + 1.5) * power_of_two(erfc_power);
    return power_of_two(erfc_power + 1) * call(mpfr_erfc, x) * call(mpfr_exp, x * x);
}

static quad stirling_tail(quad t) {
    quad x = 16 / call(mpfr_sqrt, t), leading = (x - 0.5) * call(mpfr_log, x) - x;
    return x * (call(mpfr_lngamma, x) - leading - call(mpfr_log, 2 * call(mpfr_acos, -1)) / 2);
}

static void print_erfc(void) {
    int terms = 0;
    for (erfc_power = -1; erfc_power < ERFC_ROWS - 1; erfc_power++) {
        int needed = terms_needed(scaled_erfc, -0.5, 0.5, width - 2);
        if (needed > terms) terms = needed;
    }
    printf("// Row r: 2^r erfc(x) exp(x^2), where x = 2^(r - 1) (t + 3/2).\n");
    printf("static const bits SCALED_ERFC[][%d] = {{", terms);
    for (erfc_power = -1; erfc_power < ERFC_ROWS - 1; erfc_power++) {
        print_coefficients(scaled_erfc, -0.5, 0.5, terms);
        printf(erfc_power < ERFC_ROWS - 2 ? "\n}, {" : "\n}};\n");
    }
}

static int log_reciprocal(int row) { return (2 * 256 * 32 / (32 + row) + 1) / 2; }

static void print_logarithms(void) {
    printf("// 256 / (1 + i/32), rounded, and the logarithm of 256 over that, in fixed point.\n");
    printf("static const uint16_t LOG_RECIPROCALS[] = {");
    for (int i = 0; i <= 32; i++) {
        start_item(i, 17);
        printf("%d,", log_reciprocal(i));
    }
    printf("\n};\nstatic const struct pair LOG_TABLE[] = {");
    for (int i = 0; i <= 32; i++) {
        mpfr_set_ui(value, 256, MPFR_RNDN);
        mpfr_div_ui(value, value, log_reciprocal(i), MPFR_RNDN);
        mpfr_log(value, value, MPFR_RNDN);
        start_item(i, 128 / width);
        print_pair(value, 12);
        printf(",");
    }
    printf("\n};\n");
}

// The Taylor series of 1 / gamma(1 + t), from that of its logarithm: k a[k] = euler a[k-1] - zeta(2) a[k-2] ...
// Gives how many terms exceed 2^-good_bits where t is 1/2.
static int reciprocal_gamma_series(mpfr_t *series, int good_bits) {
    int terms = 0;
    for (int k = 0; k < GAMMA_TERMS; k++) {
        mpfr_init_set_ui(series[k], k == 0, MPFR_RNDN);
        for (int j = 1; j <= k; j++) {
            MPFR_DECL_INIT(term, 512);
            if (j == 1) mpfr_const_euler(term, MPFR_RNDN);
            else mpfr_zeta_ui(term, j, MPFR_RNDN);
            mpfr_div_si(term, term, j % 2 ? k : -k, MPFR_RNDN);
            mpfr_fma(series[k], term, series[k - j], series[k], MPFR_RNDN);
        }
        if (mpfr_get_exp(series[k]) - k > -good_bits) terms = k + 1;
    }
    return terms;
}

static void print_reciprocal_gamma(void) {
    mpfr_t series[GAMMA_TERMS];
    int terms = reciprocal_gamma_series(series, 2 * width - 6);
    printf("// 1 / gamma(1 + t), with two integer bits in two words.\nstatic const struct pair RECIPROCAL_GAMMA[] = {");
    for (int i = 0; i < terms; i++) {
        start_item(i, 128 / width);
        print_pair(series[terms - 1 - i], 2);
        printf(",");
    }
    printf("\n};\n");
    for (int k = 0; k < GAMMA_TERMS; k++) mpfr_clear(series[k]);
}

static void print_logarithm_constants(unsigned base, const char *high, const char *low, const char *inverse) {
    mpfr_log_ui(value, base, MPFR_RNDN);
    print_extended(high);
    print_extended(low);
    mpfr_log_ui(value, base, MPFR_RNDN);
    mpfr_ui_div(value, 1, value, MPFR_RNDN);
    print_extended(inverse);
}

static void print_constants(void) {
    print_logarithm_constants(2, "LN2_HIGH", "LN2_LOW", "LOG2_E");
    print_logarithm_constants(10, "LN10_HIGH", "LN10_LOW", "LOG10_E");
    mpfr_const_pi(value, MPFR_RNDN);
    print_extended("PI");
    mpfr_const_pi(value, MPFR_RNDN);
    mpfr_mul_2ui(value, value, 1, MPFR_RNDN);
    mpfr_sqrt(value, value, MPFR_RNDN);
    mpfr_log(value, value, MPFR_RNDN);
    print_extended("LN_ROOT_TWO_PI");
    int words = width == 32 ? 8 : 20;
    mpfr_const_pi(value, MPFR_RNDN);
    mpfr_ui_div(value, 2, value, MPFR_RNDN);
    printf("// The first word is the whole part.\nstatic const bits TWO_OVER_PI[] = {\n    ");
    print_words(value, (words - 1) * width, words, ",\n    ");
    printf("\n};\n");
}

static void print_for_integers(void) {
    printf("// Made by scripts/fit_math.c. Coefficients have two integer bits, and the highest power is first.\n");
    for (width = 32; width <= 64; width += 32) {
        printf(width == 32 ? "#if WIDTH == 32\n\n" : "\n#else\n\n");
        print_constants();
        fit("EXPM1_RATIO", "expm1(t) / t", expm1_ratio, -0.3468, 0.3469);
        fit("LOG1P_RATIO", "log1p(t) / t", log1p_ratio, -0.25, 0.2501);
        fit("LOG_TAIL", "(log1p(z) - z) / z^2, where t = 16 z", log_tail, -0.32, 0.32);
        print_logarithms();
        fit("SINE_RATIO", "sin(x) / x, where t = x^2 / 2", sine_ratio, 0, 0.3085);
        fit("COSINE", "cos(x), where t = x^2 / 2", cosine, 0, 0.3085);
        fit("ARCTANGENT_RATIO", "atan(x) / x, where t = 2 x^2", arctangent_ratio, 0, 0.356);
        fit("ERF_RATIO", "erf(x) / x, where t = x^2 / 2", erf_ratio, 0, 0.5);
        print_erfc();
        print_reciprocal_gamma();
        fit("STIRLING_TAIL", "x times the rest of Stirling's series, where t = 256 / x^2", stirling_tail, 0, 0.25);
    }
    printf("\n#endif\n");
}

static int digits(void) { return width == 32 ? 24 : 53; }

// Prints `value` as a float or a double, and leaves what that could not hold.
static void print_real(const char *after) {
    double rounded = width == 32 ? mpfr_get_flt(value, MPFR_RNDN) : mpfr_get_d(value, MPFR_RNDN);
    printf("%a%s", rounded, after);
    mpfr_sub_d(value, value, rounded, MPFR_RNDN);
}

static void print_twofold(const char *name) {
    printf("static const struct twofold TWOFOLD_%s = {", name);
    print_real(", ");
    print_real("};\n");
}

static void fit_reals(const char *name, const char *meaning, quad function(quad), quad low, quad high, int more_bits) {
    quad coefficients[MOST_TERMS];
    int terms = terms_needed(function, low, high, digits() + more_bits);
    interpolate(function, low, high, terms, coefficients);
    printf("// %s\nstatic const real %s[] = {", meaning, name);
    for (int i = 0; i < terms; i++) {
        mpfr_set_float128(value, coefficients[terms - 1 - i], MPFR_RNDN);
        start_item(i, 4);
        print_real(",");
    }
    printf("\n};\n");
}

// The sum of t^k / (first + step k)!, or with no factorial. The closed forms cancel near zero.
static quad series_at(quad t, int first, int step, int has_factorial) {
    quad sum = 0, power = 1;
    for (int k = 0; k < MOST_TERMS; k++, power *= t) {
        sum += power / (has_factorial ? call(mpfr_gamma, first + step * k + 1) : first + step * k);
    }
    return sum;
}

static quad exp_cubic(quad t) { return 2 * series_at(t, 3, 1, 1); }
static quad log_cubic(quad t) { return 2 * series_at(-t, 3, 1, 0); }
static quad sine_cubic(quad t) { return -series_at(-t, 3, 2, 1); }
static quad cosine_quartic(quad t) { return 4 * series_at(-2 * t, 4, 2, 1); }
static quad arctangent_cubic(quad t) { return -series_at(-t, 3, 2, 0); }
static quad arcsine_cubic(quad t) { return (call(mpfr_asin, call(mpfr_sqrt, t)) / call(mpfr_sqrt, t) - 1) / t; }
static quad stirling_ratio(quad t) { return stirling_tail(256 * t); }
static quad gamma_linear(void) { return call(mpfr_digamma, 2); }
static quad gamma_square(void) { return (call(mpfr_zeta, 2) - 1) / 2; }
static quad gamma_cubic(quad t) { return ((call(mpfr_lngamma, 2 + t) / t - gamma_linear()) / t - gamma_square()) / t; }

static void print_gamma_for_fpu(void) {
    mpfr_set_float128(value, gamma_linear(), MPFR_RNDN);
    print_twofold("GAMMA_LINEAR");
    mpfr_set_float128(value, gamma_square(), MPFR_RNDN);
    print_twofold("GAMMA_SQUARE");
    fit_reals("GAMMA_CUBIC", "ln gamma(2 + t), less those two terms, over t^3", gamma_cubic, -0.5, 0.5001, 4);
    mpfr_set_float128(value, call(mpfr_log, 2 * call(mpfr_acos, -1)) / 2, MPFR_RNDN);
    printf("static const real REAL_LN_ROOT_TWO_PI = ");
    print_real(";\n");
    fit_reals("STIRLING_RATIO", "x times the rest of Stirling's series, where t = 1/x^2", stirling_ratio, 0, 0.016, -2);
}

static void print_logarithm_rows(void) {
    printf("// As LOG_RECIPROCALS and LOG_TABLE. A sum of one `high` and an exponent times another is exact.\n");
    printf("static const struct logarithm_row { real inverse, high, low; } LOG_ROWS[] = {");
    for (int i = 0; i <= 32; i++) {
        mpfr_set_ui(value, 256, MPFR_RNDN);
        mpfr_div_ui(value, value, log_reciprocal(i), MPFR_RNDN);
        mpfr_log(value, value, MPFR_RNDN);
        int places = 2 * digits() - width;
        mpfr_mul_2si(other, value, places, MPFR_RNDN);
        mpfr_round(other, other);
        mpfr_div_2si(other, other, places, MPFR_RNDN);
        mpfr_sub(value, value, other, MPFR_RNDN);
        start_item(i, 2);
        printf("{%a, %a, ", log_reciprocal(i) / 256.0, mpfr_get_d(other, MPFR_RNDN));
        print_real("},");
    }
    printf("\n};\n");
}

static void print_for_fpu(void) {
    printf("// Made by scripts/fit_math.c. The highest power is first.\n");
    for (width = 32; width <= 64; width += 32) {
        printf(width == 32 ? "#if WIDTH == 32\n\n" : "\n#else\n\n");
        for (int base = 2; base <= 10; base += 8) {
            mpfr_log_ui(value, base, MPFR_RNDN);
            mpfr_ui_div(other, 1, value, MPFR_RNDN);
            print_twofold(base == 2 ? "LN2" : "LN10");
            mpfr_swap(value, other);
            print_twofold(base == 2 ? "LOG2_E" : "LOG10_E");
        }
        mpfr_set_ui(value, 1, MPFR_RNDN);
        mpfr_div_ui(value, value, 3, MPFR_RNDN);
        print_twofold("THIRD");
        mpfr_const_pi(value, MPFR_RNDN);
        mpfr_div_ui(value, value, 2, MPFR_RNDN);
        print_twofold("HALF_PI");
        printf("static const real HALF_PI_THIRD_WORD = ");
        print_real(";\n");
        fit_reals("EXP_CUBIC", "(expm1(t) - t - t^2/2) / (t^3/2)", exp_cubic, -0.3467, 0.3467, 0);
        fit_reals("LOG_CUBIC", "(log1p(t) - t + t^2/2) / (t^3/2)", log_cubic, -0.02, 0.02, 0);
        print_logarithm_rows();
        fit_reals("SINE_CUBIC", "(sin(x) - x) / x^3, where t = x^2", sine_cubic, 0, 0.62, 4);
        fit_reals("COSINE_QUARTIC", "(cos(x) - 1 + t) / t^2, where t = x^2/2", cosine_quartic, 0, 0.31, 2);
        fit_reals("ARCTANGENT_CUBIC", "(atan(x) - x) / x^3, where t = x^2", arctangent_cubic, 0, 0.1716, 1);
        fit_reals("ARCSINE_CUBIC", "(asin(x) - x) / x^3, where t = x^2", arcsine_cubic, 0, 0.25, 2);
        print_gamma_for_fpu();
    }
    printf("\n#endif\n");
}

enum { BIG_WORDS = 8, LONG_DOUBLE_EXPONENTS = 16384 };

// As a `struct big`.
static void print_big(mpfr_srcptr number, const char *after) {
    MPFR_DECL_INIT(rounded, 32 * BIG_WORDS);
    mpfr_abs(rounded, number, MPFR_RNDN);
    printf("{{");
    print_words(rounded, 32 * BIG_WORDS - mpfr_get_exp(rounded), BIG_WORDS, "");
    printf("}, %ld, %d}%s", (long)mpfr_get_exp(rounded) - 1, mpfr_sgn(number) < 0, after);
}

static void print_big_constant(const char *name) {
    printf("static const struct big %s =\n    ", name);
    print_big(value, ";\n");
}

static void print_for_long_double(void) {
    width = 32;
    printf("// Made by scripts/fit_math.c.\n");
    mpfr_log_ui(value, 2, MPFR_RNDN);
    print_big_constant("LN2");
    mpfr_log_ui(value, 10, MPFR_RNDN);
    mpfr_ui_div(value, 1, value, MPFR_RNDN);
    print_big_constant("LOG10_E");
    mpfr_const_pi(value, MPFR_RNDN);
    print_big_constant("PI");

    mpfr_t series[GAMMA_TERMS];
    printf("// 1 / gamma(1 + t). The highest power is first.\nstatic const struct big RECIPROCAL_GAMMA[] = {\n");
    for (int k = reciprocal_gamma_series(series, 32 * BIG_WORDS - 8) - 1; k >= 0; k--) {
        printf("    ");
        print_big(series[k], ",\n");
    }
    for (int k = 0; k < GAMMA_TERMS; k++) mpfr_clear(series[k]);

    int words = LONG_DOUBLE_EXPONENTS / 32 + 2 * BIG_WORDS;
    mpfr_set_prec(value, 32 * words + 64);
    mpfr_const_pi(value, MPFR_RNDN);
    mpfr_ui_div(value, 2, value, MPFR_RNDN);
    printf("};\n// The words after the point.\nstatic const uint32_t TWO_OVER_PI[] = {\n    ");
    print_words(value, 32 * words, words, ",\n    ");
    printf("\n};\n");
}

int main(int count, char **words) {
    mpfr_set_default_prec(PRECISION);
    mpfr_inits(value, other, NULL);
    const char *name = count == 2 ? words[1] : "";
    if (strcmp(name, "coefficients") == 0) print_for_integers();
    else if (strcmp(name, "fpu_coefficients") == 0) print_for_fpu();
    else if (strcmp(name, "long_coefficients") == 0) print_for_long_double();
    else return fputs("name coefficients, fpu_coefficients or long_coefficients\n", stderr), 2;
}
