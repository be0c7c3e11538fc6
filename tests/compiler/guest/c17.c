// The parts of C17 that GCC's test programs and Csmith touch least.
#include <assert.h>
#include <setjmp.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

static volatile int three = 3;

static char *stack_mark(int length) {
    char array[length];
    char *volatile mark = array;
    return mark;
}

static int trace(int order, int matrix[order][order]) {
    int sum = 0;
    for (int (*row)[order] = matrix; row < matrix + order; row++) sum += (*row)[row - matrix];
    return sum;
}

static void variable_length_arrays(void) {
    int order = three;
    typedef int row[order];
    order++;
    row matrix[order - 1];
    assert(sizeof(row) == 12 && sizeof matrix == 36 && order == 4);
    for (int i = 0; i < 9; i++) matrix[i / 3][i % 3] = i;
    assert(trace(3, matrix) == 12);

    // Each way of leaving the scope gives the memory back.
    char *before = stack_mark(three);
    int rounds = 0;
again:
    for (int i = 0; i < 3; i++) {
        alignas(64) volatile char block[1000 * three];
        block[0] = 1;
        assert((uintptr_t)block % 64 == 0);
        if (i == 0) continue;
        if (++rounds < 5) goto again;
        break;
    }
    assert(stack_mark(three) == before);
}

static void initialisers(void) {
    struct shape {
        char name[4];
        union {
            struct {
                short width, height;
            };
            long long area;
        };
        const int *sides;
    } shapes[] = {[2] = {"tri", .sides = (int[]){three, 4, 5}}, [0].height = three, [1] = {.name[1] = 'x'}};
    assert(sizeof shapes / sizeof *shapes == 3 && shapes[2].sides[0] == 3 && shapes[2].area == 0);
    assert(shapes[0].width == 0 && shapes[0].height == 3 && memcmp(shapes[1].name, "\0x\0", 4) == 0);
    for (int i = 0; i < three; i++) {
        int *fresh = (int[4]){i};
        assert(fresh[0] == i && fresh[3] == 0);
        fresh[3] = 1;
    }
    alignas(256) volatile int aligned = 1;
    assert((uintptr_t)&aligned % 256 == 0 && aligned == 1);
}

struct wide {
    double numbers[3];
};

static double sum_of(const char *kinds, ...) {
    va_list first, list;
    va_start(first, kinds);
    va_copy(list, first);
    double sum = va_arg(first, int);
    for (; *kinds; kinds++) {
        if (*kinds == 'i') sum += va_arg(list, int);
        if (*kinds == 'l') sum += va_arg(list, long long);
        if (*kinds == 'd') sum += va_arg(list, double);
        if (*kinds == 'w') sum += va_arg(list, struct wide).numbers[2];
    }
    va_end(list);
    va_end(first);
    return sum;
}

static void atomics(void) {
    static _Atomic unsigned char bytes[4] = {1, 255, 3, 4};
    static _Atomic short half = -2;
    static _Atomic long long wide = 0xffffffff;
    static _Atomic float real = 1.5f;
    static int numbers[4];
    static int *_Atomic pointer = numbers;
    static atomic_flag flag = ATOMIC_FLAG_INIT;
    assert(bytes[1]++ == 255 && bytes[0] == 1 && bytes[1] == 0 && bytes[2] == 3);
    assert((half *= three) == -6 && atomic_fetch_sub(&half, 1) == -6 && half == -7);
    assert(++wide == 0x100000000 && (real += 2) == 3.5f && (pointer += three) == numbers + 3);
    short expected = 0;
    assert(!atomic_compare_exchange_strong(&half, &expected, 9) && expected == -7);
    assert(atomic_compare_exchange_strong(&half, &expected, 9) && half == 9);
    assert(!atomic_flag_test_and_set(&flag) && atomic_flag_test_and_set(&flag));
    assert(__sync_val_compare_and_swap(numbers, 0, 5) == 0 && __atomic_xor_fetch(numbers, 1, __ATOMIC_RELAXED) == 4);
}

static jmp_buf landing;

static void jumps(void) {
    volatile int visits = 0;
    int kept = three * 5;
    if (setjmp(landing) < 3) longjmp(landing, ++visits);
    assert(visits == 3 && kept == 15);
}

int main(void) {
    static _Thread_local int own = 7, zero;
    variable_length_arrays();
    initialisers();
    assert(sum_of("ilidwdl", 1, 1LL << 40, (char)2, 0.5f, (struct wide){{0, 0, 8}}, 0.25, -(1LL << 40)) == 12.75);
    atomics();
    jumps();
    assert((own += three) == 10 && zero == 0);
    assert(_Generic(three, int: 1, default: 0) && strcmp(__func__, "main") == 0);
}
