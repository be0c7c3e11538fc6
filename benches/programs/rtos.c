// A small preemptive kernel on the virt machine, and a pipeline of tasks that pass numbers through its queues. Like a
// real RTOS it masks interrupts around each queue operation, yields by `ecall`, and saves every register at a switch.
// With STACK_GUARDS, each switch also moves a PMP entry to the bottom of the task's stack, and MPRV makes it bind.
#include "bench.h"

#define MTIME ((volatile uint32_t *)0x200bff8)
#define MTIMECMP ((volatile uint32_t *)0x2004000)

enum { TASKS = 4, QUEUE_LENGTH = 8, STACK_WORDS = 256, FRAME_WORDS = 32, TICK = 1000 };
enum { MSTATUS_MIE = 1 << 3, MSTATUS_MPIE = 1 << 7, MSTATUS_MPP = 3 << 11, MIE_TIMER = 1 << 7 };
#ifdef STACK_GUARDS
enum { TASK_STATUS = 1 << 17 };
#else
enum { TASK_STATUS = 0 };
#endif
// A frame holds each register at its own number, and these two in the places of zero and sp.
enum { FRAME_PC = 0, FRAME_STATUS = 2, FRAME_GP = 3, FRAME_TP = 4, FRAME_ARGUMENT = 10 };

struct task {
    uint32_t *frame;
    volatile int is_blocked;
};

struct queue {
    uint32_t items[QUEUE_LENGTH];
    uint32_t head, count;
    struct task *waiter;
};

static struct task tasks[TASKS], *current = tasks;
static struct queue queues[TASKS - 1];
static uint32_t stacks[TASKS][STACK_WORDS] __attribute__((aligned(16)));
static int nesting;

void trap_entry(void);

__asm__(".macro each_register op\n"
        ".irp n, 1,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "\\op x\\n, 4*\\n(sp)\n"
        ".endr\n"
        ".endm\n"
        ".pushsection .text\n"
        ".balign 4\n"
        "trap_entry: addi sp, sp, -128; each_register sw\n"
        "csrr t0, mepc; sw t0, 0(sp); csrr t0, mstatus; sw t0, 8(sp)\n"
        "mv a0, sp; csrr a1, mcause; call schedule; mv sp, a0\n"
        "lw t0, 0(sp); csrw mepc, t0; lw t0, 8(sp); csrw mstatus, t0\n"
        "each_register lw; addi sp, sp, 128; mret\n"
        ".popsection");

static void guard_stack(void) {
#ifdef STACK_GUARDS
    // Entry 0 allows nothing in 16 bytes, and entry 1 everything elsewhere.
    __asm__ volatile("csrw pmpaddr0, %0; csrw pmpaddr1, %1; csrw pmpcfg0, %2"
                     :
                     : "r"((uintptr_t)stacks[current - tasks] >> 2 | 1), "r"(-1), "r"(0x1f18));
#endif
}

__attribute__((used)) uint32_t *schedule(uint32_t *frame, int32_t cause) {
    if (cause < 0) {
        MTIMECMP[0] = MTIME[0] + TICK;
    } else {
        frame[FRAME_PC] += 4;
    }
    current->frame = frame;
    do {
        current = current + 1 == tasks + TASKS ? tasks : current + 1;
    } while (current->is_blocked);
    guard_stack();
    return current->frame;
}

static __attribute__((noinline)) void enter_critical(void) {
    __asm__ volatile("csrc mstatus, %0" : : "i"(MSTATUS_MIE) : "memory");
    nesting++;
}

static __attribute__((noinline)) void exit_critical(void) {
    if (--nesting == 0) __asm__ volatile("csrs mstatus, %0" : : "i"(MSTATUS_MIE) : "memory");
}

// Returns within a critical section, once the queue no longer holds `count` items.
static void wait_unless(struct queue *queue, uint32_t count) {
    enter_critical();
    while (queue->count == count) {
        queue->waiter = current;
        current->is_blocked = 1;
        exit_critical();
        __asm__ volatile("ecall" : : : "memory");
        enter_critical();
    }
}

static void wake_and_exit(struct queue *queue) {
    if (queue->waiter) queue->waiter->is_blocked = 0;
    queue->waiter = NULL;
    exit_critical();
}

static __attribute__((noinline)) void send(struct queue *queue, uint32_t item) {
    wait_unless(queue, QUEUE_LENGTH);
    queue->items[(queue->head + queue->count++) % QUEUE_LENGTH] = item;
    wake_and_exit(queue);
}

static __attribute__((noinline)) uint32_t receive(struct queue *queue) {
    wait_unless(queue, 0);
    uint32_t item = queue->items[queue->head++ % QUEUE_LENGTH];
    queue->count--;
    wake_and_exit(queue);
    return item;
}

static void stage(uint32_t index) {
    for (uint32_t state = index;;) {
        uint32_t item = index == 1 ? next_random() : receive(&queues[index - 2]);
        for (uint32_t round = item % 4; round < 6; round++) state = mix(state, item >> round);
        send(&queues[index - 1], state);
    }
}

int main(void) {
    for (uint32_t index = 1; index < TASKS; index++) {
        uint32_t *frame = tasks[index].frame = stacks[index] + STACK_WORDS - FRAME_WORDS;
        frame[FRAME_PC] = (uintptr_t)stage;
        frame[FRAME_STATUS] = MSTATUS_MPP | MSTATUS_MPIE | TASK_STATUS;
        frame[FRAME_ARGUMENT] = index;
        __asm__("mv %0, gp; mv %1, tp" : "=r"(frame[FRAME_GP]), "=r"(frame[FRAME_TP]));
    }
    MTIMECMP[0] = MTIME[0] + TICK;
    MTIMECMP[1] = 0;
    guard_stack();
    __asm__ volatile("csrw mtvec, %0; csrs mie, %1; csrs mstatus, %2"
                     :
                     : "r"(trap_entry), "r"(MIE_TIMER), "r"(MSTATUS_MIE | TASK_STATUS)
                     : "memory");
    uint32_t checksum = 0;
    for (int item = 0; item < SIZE; item++) checksum = mix(checksum, receive(&queues[TASKS - 2]));
    enter_critical();
    report("pipeline", checksum);
    return 0;
}
