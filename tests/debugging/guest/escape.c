#include <setjmp.h>

static jmp_buf way_out;
volatile int sink;

__attribute__((noinline)) void dig(int depth) {
    if (depth == 0)
        longjmp(way_out, 1);
    if (sink >= 0)
        dig(depth - 1);
    sink++;
}

__attribute__((noinline)) void afterwards(void) {
    sink++;
}

int main(void) {
    for (volatile int round = 0; round < 10; round++) {
        if (!setjmp(way_out))
            dig(3);
        afterwards();
    }
    return 0;
}
