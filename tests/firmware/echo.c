#include <ctype.h>
#include <stdio.h>

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) printf("%d: %s\n", i, argv[i]);
    for (int c; (c = getchar()) != EOF;) putchar(toupper(c));
    return 0;
}
