#include <stdio.h>

int total, limit = 5;
float scale = 1.5f;

__attribute__((noinline)) int square(int value) {
    return value * value; // square
}

__attribute__((noinline)) float scaled(float value) {
    return value * scale;
}

int main(void) {
    for (int i = 1; i <= limit; i++) {
        int next = square(i);       // call
        total += next;              // add
        printf("%d: %d\n", i, total); // print
    }
    if (total == 0)
        puts("never"); // never
    return (int)scaled((float)total);
}
