// The firmware of `tickrv nbody`. It does no I/O: the job is in the image, and the results are read from memory.
#include "gravity.h"

typedef gravity_real real;

// The job is data, so that this file is compiled once for all models.
extern const struct job {
    real softening, time_step;
    int count, steps, steps_a_sample;
} job;

// data.S says what each holds.
extern real base0[], velocities[], first_field[], last_field[], res, energies[];

static struct field field_at(real *arrays, int count) {
    return (struct field){arrays, arrays + count, arrays + 2 * count, arrays + 3 * count};
}

static void integrate(const struct bodies *bodies) {
    // The first field is kept for the check. Written so, the copy needs no C library.
    for (volatile real *to = last_field, *from = first_field; to != last_field + 4 * job.count;) *to++ = *from++;
    const struct field field = field_at(last_field, job.count);
    real *sample = energies;
    *sample++ = res + kinetic_energy(bodies);
    for (int steps_left = job.steps, until_sample = job.steps_a_sample; steps_left > 0;) {
        real potential_energy = leapfrog_step(bodies, job.softening, job.time_step, &field);
        if (--steps_left == 0 || --until_sample == 0) {
            *sample++ = potential_energy + kinetic_energy(bodies);
            until_sample = job.steps_a_sample;
        }
    }
}

int main(void) {
    const int n = job.count;
    struct bodies bodies = {n, base0, base0 + n, base0 + 2 * n, base0 + 3 * n, velocities, velocities, velocities};
    const struct field field = field_at(first_field, n);
    res = gravity(&bodies, job.softening, &field);
    if (job.steps > 0) {
        bodies.vy += n;
        bodies.vz += 2 * n;
        integrate(&bodies);
    }
    return 0;
}
