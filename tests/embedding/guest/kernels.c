// Functions to call from outside. There is no `main`.
#include <stdint.h>
#include <string.h>

typedef float real;
struct pair { int a, b; };

float table[8];
int calls = 100;

real dot(const real *restrict a, const real *restrict b, int count) {
    real sum = 0;
    for (int i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

void add(int32_t *sum, const int32_t *a, const int32_t *b, unsigned count) {
    for (unsigned i = 0; i < count; i++) sum[i] = a[i] + b[i];
}

float table_sum(void) { return dot(table, table, 8); }
int count_calls(void) { return ++calls; }
unsigned length(const char *text) { return text ? strlen(text) : -1u; }
int8_t narrow(int8_t a, uint16_t b) { return a - b; }
int64_t wide(int a, int64_t b) { return a * b; }
int first(struct pair pair) { return pair.a; }
int peek(volatile int *address) { return *address; }
void spin(void) { for (;;) (*(volatile int *)&calls)++; }

// Whatever the ABI, some of these go in registers of each kind, and some on the stack.
double many(float a, double b, int c, int64_t d, float e, double f, int8_t g, int64_t h, double i, int j, int64_t k,
            float l, float m, double n, float o, double p, int q, double r) {
    double all[] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r}, sum = 0;
    for (int index = 0; index < 18; index++) sum += all[index] * (index + 1);
    return sum;
}

__attribute__((noinline, used)) static int hidden(int a) { return a + calls; }
