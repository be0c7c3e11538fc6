// Fits the polynomials of the math library, and prints them with its constants:
//     cc scripts/fit_math.c -lmpfr -lgmp -o fit && ./fit > firmware/libc/math/coefficients.h
// Each polynomial interpolates at Chebyshev nodes, and has the lowest degree whose error is below its last bit.
#define MPFR_WANT_FLOAT128
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <mpfr.h>

typedef _Float128 quad;
typedef int mpfr_function(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);

enum { PRECISION = 2048, MOST_TERMS = 40, SAMPLES = 200, ERFC_ROWS = 6 };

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
    MPFR_DECL_INIT(scaled, PRECISION);
    mpfr_mul_2si(scaled, number, scale, MPFR_RNDN);
    mpfr_get_z(whole, scaled, MPFR_RNDN);
    while (words-- > 0) {
        mpz_fdiv_q_2exp(word, whole, words * width);
        mpz_fdiv_r_2exp(word, word, width);
        gmp_printf("0x%0*Zx%s", width / 4, word, words == 0 ? "" : words % (256 / width) ? ", " : separator);
    }
    mpz_clears(whole, word, NULL);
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

static int terms_needed(quad function(quad), quad low, quad high) {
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
        if (worst < power_of_two(2 - width)) return terms;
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
    print_coefficients(function, low, high, terms_needed(function, low, high));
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
        int needed = terms_needed(scaled_erfc, -0.5, 0.5);
        if (needed > terms) terms = needed;
    }
    printf("// Row r: 2^r erfc(x) exp(x^2), where x = 2^(r - 1) (t + 3/2).\n");
    printf("static const bits SCALED_ERFC[][%d] = {{", terms);
    for (erfc_power = -1; erfc_power < ERFC_ROWS - 1; erfc_power++) {
        print_coefficients(scaled_erfc, -0.5, 0.5, terms);
        printf(erfc_power < ERFC_ROWS - 2 ? "\n}, {" : "\n}};\n");
    }
}

static void print_logarithms(void) {
    int reciprocals[33];
    printf("// 256 / (1 + i/32), rounded, and the logarithm of 256 over that, in fixed point.\n");
    printf("static const uint16_t LOG_RECIPROCALS[] = {");
    for (int i = 0; i <= 32; i++) {
        start_item(i, 17);
        printf("%d,", reciprocals[i] = (2 * 256 * 32 / (32 + i) + 1) / 2);
    }
    printf("\n};\nstatic const struct pair LOG_TABLE[] = {");
    for (int i = 0; i <= 32; i++) {
        mpfr_set_ui(value, 256, MPFR_RNDN);
        mpfr_div_ui(value, value, reciprocals[i], MPFR_RNDN);
        mpfr_log(value, value, MPFR_RNDN);
        start_item(i, 128 / width);
        print_pair(value, 12);
        printf(",");
    }
    printf("\n};\n");
}

// The Taylor series, from that of its logarithm: k a[k] = euler a[k-1] - zeta(2) a[k-2] + zeta(3) a[k-3] ...
static void print_reciprocal_gamma(void) {
    mpfr_t series[MOST_TERMS];
    int terms = 0;
    for (int k = 0; k < MOST_TERMS; k++) {
        mpfr_init_set_ui(series[k], k == 0, MPFR_RNDN);
        for (int j = 1; j <= k; j++) {
            MPFR_DECL_INIT(term, 256);
            if (j == 1) mpfr_const_euler(term, MPFR_RNDN);
            else mpfr_zeta_ui(term, j, MPFR_RNDN);
            mpfr_div_si(term, term, j % 2 ? k : -k, MPFR_RNDN);
            mpfr_fma(series[k], term, series[k - j], series[k], MPFR_RNDN);
        }
        if (mpfr_get_exp(series[k]) - k > 6 - 2 * width) terms = k + 1;
    }
    printf("// 1 / gamma(1 + t), with two integer bits in two words.\nstatic const struct pair RECIPROCAL_GAMMA[] = {");
    for (int i = 0; i < terms; i++) {
        start_item(i, 128 / width);
        print_pair(series[terms - 1 - i], 2);
        printf(",");
    }
    printf("\n};\n");
    for (int k = 0; k < MOST_TERMS; k++) mpfr_clear(series[k]);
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

int main(void) {
    mpfr_set_default_prec(PRECISION);
    mpfr_inits(value, other, NULL);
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
