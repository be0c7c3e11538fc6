#include <stdlib.h>

#include "coremark.h"

// The seeds of the performance run, the number of iterations, and 0 for all three algorithms.
volatile ee_s32 seed1_volatile = 0, seed2_volatile = 0, seed3_volatile = 0x66;
volatile ee_s32 seed4_volatile = ITERATIONS, seed5_volatile = 0;

ee_u32 default_num_contexts = 1;

void start_time(void) {}
void stop_time(void) {}
CORE_TICKS get_time(void) { return 0; }
secs_ret time_in_secs(CORE_TICKS ticks) { return ticks; }

void portable_init(core_portable *port, int *argc, char *argv[]) { (void)port, (void)argc, (void)argv; }

// CoreMark's main returns 0 even when a checksum is wrong.
void portable_fini(core_portable *port) {
    const core_results *results = (const core_results *)((char *)port - offsetof(core_results, port));
    if (results->err != 0) exit(1);
}
