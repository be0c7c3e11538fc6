// Works a little, and sleeps until the next timer interrupt.
int main(void) {
    static volatile unsigned total;
    for (unsigned round = 0; round < 100; round++) {
        for (unsigned step = 0; step < round % 7; step++) total += step;
        __asm__ volatile("wfi");
    }
    return 0;
}
