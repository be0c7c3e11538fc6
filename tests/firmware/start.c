#include <stdio.h>
#include <stdlib.h>

volatile int initialised = 7, zeroed;

__attribute__((constructor)) static void before(void) { puts("constructor"); }

static void after(void) { puts("handler"); }

int main(void) {
    atexit(after);
    printf("main %d %d\n", initialised, zeroed);
    return 3;
}
