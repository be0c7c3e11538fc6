// The packaged environment ends a test with a store that only Ibex's bench understands. This one ends it with an
// ecall, on which the environment's own handler writes TESTNUM to tohost.
#ifndef TICKRV_RISCV_TEST_H
#define TICKRV_RISCV_TEST_H

#include "p/riscv_test.h"

#undef RVTEST_PASS
#define RVTEST_PASS li TESTNUM, 1; li a7, 93; li a0, 0; ecall

// A failure before the first case has number 0, which must not read as success.
#undef RVTEST_FAIL
#define RVTEST_FAIL seqz a0, TESTNUM; or a0, a0, TESTNUM; slli a0, a0, 1; ori TESTNUM, a0, 1; li a7, 93; ecall

#endif
