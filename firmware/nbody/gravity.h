// Newtonian gravity by direct summation, in single precision, with G = 1.
// It needs no library where the processor has a square root, and also compiles for the host.
#ifndef GRAVITY_H
#define GRAVITY_H

// Each member points at one value for every body.
struct bodies {
    int count;
    float *x, *y, *z, *mass;
    float *vx, *vy, *vz; // only for leapfrog_step and kinetic_energy
};

// The acceleration of each body, and the potential where it is.
struct field {
    float *ax, *ay, *az, *potential;
};

// Fills `field` and returns the total potential energy.
float gravity(const struct bodies *bodies, float softening, const struct field *field);

float kinetic_energy(const struct bodies *bodies);

// One kick-drift-kick step. `field` is that of the current positions, before and after.
// Returns the new potential energy.
float leapfrog_step(const struct bodies *bodies, float softening, float time_step, const struct field *field);

#endif
