volatile int sink;
int *volatile nowhere = (int *)4;
void (*volatile wild)(void) = (void (*)(void))8;

static inline __attribute__((always_inline)) void poke(int value) {
#ifdef WILD
    wild(); // wild
#endif
    *nowhere = value; // poke
}

__attribute__((noinline)) void leaf(int value) {
    poke(value); // leaf
    sink = 1;
}

__attribute__((noinline)) void descend(int depth) {
    if (depth == 0) {
        leaf(sink); // bottom
        sink = 2;
        return;
    }
    descend(depth - 1); // deeper
    sink = depth;
}

#ifdef HANDLER
__attribute__((aligned(4))) static void handler(void) {
    __asm__ volatile("li sp, 0; li ra, 0");
    for (;;) {}
}
#endif

int main(void) {
#ifdef HANDLER
    __asm__ volatile("csrw mtvec, %0" : : "r"(handler));
#endif
    descend(1000 + sink); // main
    return sink;
}
