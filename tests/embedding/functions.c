// Calls each function of the library, rightly and wrongly.
#include "check.h"

static const char *program;

struct device {
    tickrv *simulator;
    uint32_t written, cause;
};

static void device(void *context, tickrv_access *access) {
    struct device *self = context;
    CHECK(tickrv_run(self->simulator, 1) == TICKRV_BUSY);
    if (!access->is_store) {
        access->value = access->size == 1 ? 0xfe : 41;
    } else if (access->offset == 0) {
        self->written = access->value;
        access->interrupt_lines = 1 << 11;
        access->pause = true;
    } else {
        self->cause = access->value;
        access->interrupt_lines = 0;
    }
}

static void refusals(tickrv *simulator) {
    uint64_t value;
    uint32_t word;
    CHECK(tickrv_run(NULL, 1) == TICKRV_ERROR && SAYS(NULL, "no simulator"));
    CHECK(tickrv_run(simulator, 1) == TICKRV_ERROR && SAYS(simulator, "no program"));
    CHECK(tickrv_set(simulator, "colour", "red") == TICKRV_ERROR && SAYS(simulator, "no setting \"colour\""));
    CHECK(tickrv_set(simulator, "device", "16") == TICKRV_ERROR && SAYS(simulator, "0x40000000+0x100"));
    CHECK(tickrv_load(simulator, NULL) == TICKRV_ERROR && SAYS(simulator, "null"));
    CHECK(tickrv_load(simulator, "absent.elf") == TICKRV_ERROR && SAYS(simulator, "absent.elf: cannot read"));
    load(simulator, program, CRASH);
    CHECK(tickrv_symbol(simulator, "absent", &word, NULL) == TICKRV_ERROR && SAYS(simulator, "no symbol `absent`"));
    CHECK(tickrv_read(simulator, 0, &word, 4) == TICKRV_ERROR && SAYS(simulator, "not all memory"));
    CHECK(tickrv_write(simulator, 0x80000000, &word, SIZE_MAX) == TICKRV_ERROR);
    CHECK(tickrv_get_register(simulator, TICKRV_CSR + 0x5ff, &value) == TICKRV_ERROR);
    CHECK(tickrv_set_register(simulator, TICKRV_CYCLES, 0) == TICKRV_ERROR);
    CHECK(tickrv_attach(simulator, 2, 4, device, NULL) == TICKRV_ERROR && SAYS(simulator, "cannot attach"));
    CHECK(tickrv_run(simulator, UINT64_MAX) == TICKRV_TRAPPED && SAYS(simulator, "driven.c:") && SAYS(simulator, "load access fault"));
    int32_t code;
    CHECK(tickrv_exit_code(simulator, &code) == TICKRV_ERROR);
    load(simulator, program, SPIN);
    CHECK(tickrv_finish(simulator) == TICKRV_ERROR && SAYS(simulator, "nothing was checked"));
}

static void registers_and_steps(tickrv *simulator) {
    tickrv_retired retired;
    load(simulator, program, SPIN);
    CHECK(tickrv_step(simulator, &retired) == TICKRV_OK);
    CHECK(retired.pc == address_of(simulator, "_start") && retired.next_pc == get(simulator, TICKRV_PC));
    CHECK(retired.rd == 3 && retired.rd_value == get(simulator, 3) && !retired.trapped && retired.length == 4);
    CHECK(retired.cycle == 0 && retired.cycles == get(simulator, TICKRV_CYCLES) && get(simulator, TICKRV_INSTRUCTIONS) == 1);
    for (uint64_t end = 5000; end <= 10000; end += 5000) {
        CHECK(tickrv_run(simulator, 5000) == TICKRV_OK && get(simulator, TICKRV_CYCLES) - end < 10);
    }
    CHECK(tickrv_set_register(simulator, TICKRV_CSR + 0x340, 77) == TICKRV_OK && get(simulator, TICKRV_CSR + 0x340) == 77);
    CHECK(tickrv_set_register(simulator, TICKRV_F0, 0x3f800000) == TICKRV_OK);
    CHECK((uint32_t)get(simulator, TICKRV_F0) == 0x3f800000);
}

static void devices_and_interrupts(tickrv *simulator) {
    struct device state = {.simulator = simulator};
    int32_t code;
    load(simulator, program, USE_DEVICE);
    CHECK(tickrv_attach(simulator, 0x40000000, 8, device, &state) == TICKRV_OK);
    CHECK(tickrv_run(simulator, UINT64_MAX) == TICKRV_OK && state.written == 42 && state.cause == 0);
    CHECK(tickrv_run(simulator, UINT64_MAX) == TICKRV_IDLE && state.cause == 0x8000000b);
    CHECK(tickrv_set_register(simulator, TICKRV_INTERRUPT_LINES, 1 << 11) == TICKRV_OK);
    CHECK(tickrv_run(simulator, UINT64_MAX) == TICKRV_ENDED && get(simulator, TICKRV_INTERRUPT_LINES) == 0);
    CHECK(tickrv_exit_code(simulator, &code) == TICKRV_OK && (int8_t)code == -2);
}

static void lockstep(tickrv *simulator) {
    tickrv_retired first;
    load(simulator, program, SPIN);
    CHECK(tickrv_step(simulator, &first) == TICKRV_OK);
    tickrv_rvfi rvfi = {.pc_rdata = first.pc, .insn = first.insn, .rd_addr = first.rd, .rd_wdata = first.rd_value, .mode = 3};
    load(simulator, program, SPIN);
    CHECK(tickrv_check(simulator, &rvfi) == TICKRV_OK);
    CHECK(tickrv_run(simulator, 1) == TICKRV_ERROR && SAYS(simulator, "lock-step"));
    CHECK(tickrv_finish(simulator) == TICKRV_OK && SAYS(simulator, "agree on 1 instructions"));
    load(simulator, program, SPIN);
    rvfi.rd_wdata++;
    CHECK(tickrv_check(simulator, &rvfi) == TICKRV_MISMATCH && SAYS(simulator, "result mismatch at instruction 1"));
    CHECK(tickrv_finish(simulator) == TICKRV_ERROR && SAYS(simulator, "result mismatch"));
}

int main(int count, char **words) {
    CHECK(count == 2 && strchr(tickrv_version(), '.') != NULL);
    program = words[1];
    tickrv *simulator = tickrv_new();
    refusals(simulator);
    registers_and_steps(simulator);
    devices_and_interrupts(simulator);
    lockstep(simulator);
    tickrv_free(simulator);
    tickrv_free(NULL);
    puts("passed");
}
