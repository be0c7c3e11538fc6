// Runs another program, built with -Dmain=user_main, in user mode: its code cannot be written, nor its data run.
#undef main
#include <stdint.h>
#include <stdlib.h>

enum { READ = 1, WRITE = 2, EXECUTE = 4, TOP_OF_RANGE = 8 };
enum { MSTATUS_MPP = 3 << 11 };

extern char __base[], __data_start[], __stack_top[];
int user_main(int count, char **arguments);

static void enter(void) { exit(user_main(0, NULL)); }

int main(void) {
    uint32_t data = TOP_OF_RANGE | READ | WRITE, code = TOP_OF_RANGE | READ | EXECUTE;
    __asm__ volatile("csrw pmpaddr0, %0; csrw pmpaddr1, %1; csrw pmpaddr2, %2; csrw pmpcfg0, %3"
                     :
                     : "r"((uintptr_t)__base >> 2), "r"((uintptr_t)__data_start >> 2), "r"((uintptr_t)__stack_top >> 2),
                       "r"(data | code << 8 | data << 16));
    __asm__ volatile("csrw mcounteren, %0; csrw mepc, %1; csrc mstatus, %2; mret"
                     :
                     : "r"(-1), "r"(enter), "r"(MSTATUS_MPP));
}
