// The inputs of `tickrv nbody`, and room for its results. sizes.h and the .bin files are made for each run.
#include "sizes.h"

#ifdef GRAVITY_DOUBLE
#define REAL 8
#else
#define REAL 4
#endif

.macro object name
    .global \name
    .type \name, @object
    .balign REAL
\name:
.endm

    .section .rodata
object job
    .incbin "job.bin"

    .data
object base0 // x[n] y[n] z[n] m[n]
    .incbin "model0.bin"
object velocities // vx[n] vy[n] vz[n], if there are steps to take
    .incbin "velocities.bin"

    .section .noinit, "aw", @nobits
object first_field // ax[n] ay[n] az[n] potential[n], before any step
    .space 4 * REAL * BODIES
object res // the total potential energy, before any step
    .space REAL
object last_field
#if SAMPLES
    .space 4 * REAL * BODIES
object energies // the total energy at the start, and after every so many steps
    .space REAL * SAMPLES
#else
object energies
#endif
