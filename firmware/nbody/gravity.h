// Newtonian gravity by direct summation, with G = 1. GRAVITY_DOUBLE chooses double precision.
// It needs no library where the processor has a square root, and also compiles for the host.
#ifndef GRAVITY_H
#define GRAVITY_H

#ifdef GRAVITY_DOUBLE
typedef double gravity_real;
#else
typedef float gravity_real;
#endif

// Each member points at one value for every body.
struct bodies {
    int count;
    gravity_real *x, *y, *z, *mass;
    gravity_real *vx, *vy, *vz; // only for leapfrog_step and kinetic_energy
};

// The acceleration of each body, and the potential where it is.
struct field {
    gravity_real *ax, *ay, *az, *potential;
};

// Fills `field` and returns the total potential energy.
gravity_real gravity(const struct bodies *bodies, gravity_real softening, const struct field *field);

gravity_real kinetic_energy(const struct bodies *bodies);

// One kick-drift-kick step. `field` is that of the current positions, before and after.
// Returns the new potential energy.
gravity_real leapfrog_step(const struct bodies *bodies, gravity_real softening, gravity_real time_step,
                           const struct field *field);

#endif
