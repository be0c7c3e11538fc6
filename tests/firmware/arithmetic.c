#include <stdio.h>

volatile unsigned long long factorial = 1;
volatile long long quotient = -1000003;
volatile double root = 1;

int main(void) {
    for (int i = 2; i <= 20; i++) factorial *= i;
    quotient = (long long)factorial / quotient;
    for (int i = 0; i < 6; i++) root = (root + 2 / root) / 2;
    printf("%llu %f\n", factorial, root);
    return 0;
}
