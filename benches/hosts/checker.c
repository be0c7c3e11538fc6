// Records a program as RTL would report it, and times the checker on those records. It prints the count, then
// nanoseconds for each: with cycles compared, and of tickrv_step.
#include <stdio.h>
#include <stdlib.h>
#include <tickrv.h>
#include <time.h>

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static void must(tickrv *simulator, tickrv_status status) {
    if (status >= TICKRV_OK) return;
    fprintf(stderr, "%s\n", tickrv_message(simulator));
    exit(1);
}

// The program has no compressed or float instructions.
static int record(tickrv *simulator, uint32_t x[32], tickrv_rvfi *rvfi) {
    enum { LOAD = 0x03, STORE = 0x23 };
    tickrv_retired retired;
    if (tickrv_step(simulator, &retired) != TICKRV_OK) return 0;
    uint32_t insn = retired.insn, rs1 = insn >> 15 & 31, rs2 = insn >> 20 & 31, mask = (1 << (1 << (insn >> 12 & 3))) - 1;
    *rvfi = (tickrv_rvfi){.cycle = retired.cycle + retired.cycles, .pc_rdata = retired.pc, .insn = insn, .mode = 3,
                          .rs1_addr = rs1, .rs1_rdata = x[rs1], .rs2_addr = rs2, .rs2_rdata = x[rs2],
                          .rd_addr = retired.rd, .rd_wdata = retired.rd_value,
                          .mem_rdata = retired.rd_value, .mem_wdata = x[rs2]};
    if ((insn & 0x7f) == LOAD) rvfi->mem_addr = x[rs1] + ((int32_t)insn >> 20), rvfi->mem_rmask = mask;
    if ((insn & 0x7f) == STORE) rvfi->mem_addr = x[rs1] + (((int32_t)insn >> 20 & ~31) | (insn >> 7 & 31)), rvfi->mem_wmask = mask;
    x[retired.rd] = retired.rd_value;
    return 1;
}

int main(int count, char **words) {
    enum { BATCH = 4096 };
    static tickrv_rvfi records[BATCH];
    uint32_t x[32] = {0};
    tickrv *rtl = tickrv_new(), *checker = tickrv_new();
    must(checker, tickrv_set(checker, "cycles", "on"));
    must(rtl, tickrv_load(rtl, words[count - 1]));
    must(checker, tickrv_load(checker, words[count - 1]));
    double checking = 0, stepping = 0;
    long total = 0;
    for (int filled = BATCH; filled == BATCH; total += filled) {
        double start = seconds();
        for (filled = 0; filled < BATCH && record(rtl, x, &records[filled]); filled++) {}
        double middle = seconds();
        for (int index = 0; index < filled; index++) must(checker, tickrv_check(checker, &records[index]));
        stepping += middle - start, checking += seconds() - middle;
    }
    must(checker, tickrv_finish(checker));
    printf("%ld %f %f\n", total, checking / total * 1e9, stepping / total * 1e9);
}
