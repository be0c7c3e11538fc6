// Checks every builtin of xevery.isa and xlovetech.isa against plain C. The status is the line that fails.
#define CHECK(condition) \
    if (!(condition)) return __LINE__

#if __riscv_xevery != 2003000 || __riscv_xlovetech != 1000000
#error the extensions have no macros
#endif

static int words[16];
static signed char bytes[4] = {1, 0, -128, 5};

__attribute__((noinline)) static unsigned same(unsigned value) { return value; }

int main(void) {
    enum { TWO = 2 };
    unsigned seed = 1, total = 1000;
    for (int turn = 0; turn < 2000; turn++) {
        unsigned a = seed = seed * 1664525 + 1013904223, b = a >> 7 ^ a << 9, c = ~a * b;
        CHECK((unsigned)__builtin_riscv_lt_mac(a, b, c) == a + b * c);
        CHECK((unsigned)__builtin_riscv_lt_mac(__builtin_riscv_lt_mac(a, 0, b), a, a) == a + a * a);
        CHECK((unsigned)__builtin_riscv_lt_dslliadd(a, 0, b, 4) == a + (b << 4));
        CHECK((unsigned)__builtin_riscv_lt_dslliadd(a, TWO + 1, b, 11) == (a << 3) + (b << 11));

        CHECK((unsigned)__builtin_riscv_ev_blend(a, b, c) == ((a & c) | (b & ~c)));
        CHECK((unsigned)__builtin_riscv_ev_odd(same(a), same(b)) == a - b);
        CHECK((unsigned)__builtin_riscv_ev_upper(a, 0x80001) == (a ^ 0x80001000));
        CHECK((unsigned)__builtin_riscv_ev_rol(a, 5) == (a << 5 | a >> 27));
        CHECK((unsigned)__builtin_riscv_ev_square(a) == a * a);
        CHECK(__builtin_riscv_ev_count(a) == __builtin_popcount(a));
        __builtin_riscv_ev_assert(a | 1);

        __builtin_riscv_ev_tally(a, -2048, -14);
        __builtin_riscv_ev_tally(b, 2040, -7);
        total += a + b - 8 - 21;
        __asm__ volatile("csrw 0x7c8, %0" : : "r"(c));
        CHECK((unsigned)__builtin_riscv_ev_total() == total + 0x100 + (c & 0xff));

        int *place = &words[3];
        words[1] = (int)a;
        CHECK((unsigned)__builtin_riscv_ev_lw(-8, &place, 12) == a && place == &words[6]);
        words[7] = -1;
        __builtin_riscv_ev_sh(turn % 3 ? 0x1234 : 0, 6, place);
        CHECK(words[7] == (turn % 3 ? 0x3412ffff : -1));
        CHECK((unsigned)__builtin_riscv_ev_swap(b, &words[1]) == a && (unsigned)words[1] == b);
        CHECK(__builtin_riscv_ev_lb(a >> 30, b & 64 ? bytes : 0) == (b & 64 && bytes[a >> 30] ? bytes[a >> 30] : -1));

        CHECK(__builtin_riscv_ev_lerp(1, (float)turn, 0.25f) == 1 + (float)(turn - 1) / 4);
        CHECK(__builtin_riscv_ev_scale(-0.25f, 4 * turn + 2) == -turn);
    }
    return 0;
}
