/* tickrv's cycle-counting RV32 simulator. This file is generated from bindings/c/src.
 *
 * A function that takes a simulator gives a status, and tickrv_message says more. Each simulator is for one thread at a
 * time, and any number can run side by side. No pointer may be null unless its function says so. */

#ifndef TICKRV_H
#define TICKRV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Registers 0 to 31 are x0 to x31. This is f0, with all 64 bits: a single has 32 ones above it.
#define TICKRV_F0 32

#define TICKRV_PC 64

// The counts since reset, which cannot be set.
#define TICKRV_CYCLES 65

#define TICKRV_INSTRUCTIONS 66

// The interrupt lines that are held high, laid out as in mip.
#define TICKRV_INTERRUPT_LINES 67

// Add a CSR's number to this.
#define TICKRV_CSR 4096

// A simulator.
typedef struct tickrv tickrv;

typedef int32_t tickrv_status;

// One instruction, or the taking of an interrupt.
typedef struct {
    // The count before it.
    uint64_t cycle;
    uint32_t cycles;
    uint32_t pc;
    uint32_t next_pc;
    uint32_t insn;
    // In bytes; 0 for an interrupt or a failed fetch.
    uint32_t length;
    // The register that it wrote, or 0, and the low word of the value.
    uint32_t rd;
    uint32_t rd_value;
    // If it trapped, mcause.
    uint32_t cause;
    bool trapped;
} tickrv_retired;

// A load from a device, or a store to it.
typedef struct {
    uint64_t cycle;
    // From the device's base.
    uint32_t offset;
    // 1, 2 or 4 bytes.
    uint32_t size;
    // What is stored. For a load, the device sets it.
    uint32_t value;
    // As TICKRV_INTERRUPT_LINES. The device may change them.
    uint32_t interrupt_lines;
    bool is_store;
    // The device sets this to make tickrv_run return after this instruction.
    bool pause;
} tickrv_access;

// It runs on the simulator's stack, of some megabytes, in the default float mode. It must return: no longjmp, and no
// exception.
typedef void (*tickrv_device)(void *context, tickrv_access *access);

// One channel of the RISC-V Formal Interface, by its signals' names after rvfi_. rd_addr may also name a float register.
typedef struct {
    // The cycle in which rvfi_valid is high, from any origin.
    uint64_t cycle;
    uint32_t pc_rdata;
    uint32_t insn;
    uint32_t rs1_rdata;
    uint32_t rs2_rdata;
    uint32_t rd_wdata;
    uint32_t mem_addr;
    uint32_t mem_rdata;
    uint32_t mem_wdata;
    uint8_t rs1_addr;
    uint8_t rs2_addr;
    uint8_t rd_addr;
    uint8_t mem_rmask;
    uint8_t mem_wmask;
    uint8_t mode;
    uint8_t trap;
} tickrv_rvfi;

// The call has done its work, and the program can go on.
#define TICKRV_OK 0

// The program has ended by its own choice or, in lock-step, both sides have halted.
#define TICKRV_ENDED 1

// The program waits, and only an interrupt from outside can end that.
#define TICKRV_IDLE 2

// Bad input, or a fault of tickrv's own. Only such a fault makes every later call fail too.
#define TICKRV_ERROR -1

// The program cannot go on after a trap.
#define TICKRV_TRAPPED -2

// The RTL and the simulator differ.
#define TICKRV_MISMATCH -3

// One of the simulator's own devices has made this call.
#define TICKRV_BUSY -4

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Such as "0.1.0".
const char *tickrv_version(void);

// A simulator with no program; null if there is no memory for one.
tickrv *tickrv_new(void);

// It takes null too.
void tickrv_free(tickrv *simulator);

// Why the last call failed, or what tickrv_load and tickrv_finish have to say. It lasts until the next call.
const char *tickrv_message(tickrv * simulator);

// Chooses something for the next tickrv_load, such as "core" and "ibex". The manual lists the keys.
tickrv_status tickrv_set(tickrv * simulator, const char *key, const char *value);

// Makes a new machine at reset, with a program of any format that tickrv runs. Warnings are left as the message.
tickrv_status tickrv_load(tickrv * simulator, const char *path);

// Runs at full speed until the program stops, a device pauses it, or so many more cycles have passed.
tickrv_status tickrv_run(tickrv * simulator, uint64_t max_cycles);

// Runs one instruction or takes one interrupt, and fills in retired unless that is null. With any other status than
// TICKRV_OK, nothing has run.
tickrv_status tickrv_step(tickrv * simulator, tickrv_retired *retired);

// It is an error if the program has not ended by its own choice.
tickrv_status tickrv_exit_code(tickrv * simulator, int32_t *code);

tickrv_status tickrv_get_register(tickrv * simulator, uint32_t number, uint64_t *value);

tickrv_status tickrv_set_register(tickrv * simulator, uint32_t number, uint64_t value);

// size may be null.
tickrv_status tickrv_symbol(tickrv * simulator, const char *name, uint32_t *address, uint32_t *size);

// Reads memory, but no device.
tickrv_status tickrv_read(tickrv * simulator, uint32_t address, void *bytes, size_t length);

// Writes RAM or ROM, but no device. In lock-step, this is how to pass on what DMA has written.
tickrv_status tickrv_write(tickrv * simulator, uint32_t address, const void *bytes, size_t length);

// Maps a device at base, over any memory there. base and size are multiples of 4, and context may be null.
tickrv_status tickrv_attach(tickrv * simulator, uint32_t base, uint32_t size, tickrv_device device, void *context);

// Checks the next instruction that the RTL has retired. The first call begins the lock-step.
tickrv_status tickrv_check(tickrv * simulator, const tickrv_rvfi *rvfi);

// Ends the lock-step, and leaves a summary as the message. It gives TICKRV_ENDED if the program has, and an error after a
// mismatch or if nothing was checked.
tickrv_status tickrv_finish(tickrv * simulator);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TICKRV_H */
