// What Ibex's Smepmp tests need beside their own start-up code. They leave one address open for their verdict.
int main(void);

__asm__(".pushsection .text.boot, \"ax\"\nj _start\n.popsection");

void exit(int verdict) {
    unsigned cause;
    __asm__ volatile("csrr %0, mcause" : "=r"(cause));
    for (;;) *(volatile unsigned *)0x8ffffff8 = (0x80 | cause << 3 | (verdict > 6 ? 7 : verdict)) << 16 | 0x3333;
}

void tohost_exit(int verdict) {
    exit(verdict);
}

void _init(void) {
    exit(main());
}
