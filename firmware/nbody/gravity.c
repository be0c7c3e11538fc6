#include "gravity.h"

typedef gravity_real real;

// The compiler's own square root may call the library, to set errno.
static inline real square_root(real value) {
    real root;
#if defined GRAVITY_DOUBLE && defined __riscv_fsqrt && __riscv_flen == 64
    __asm__("fsqrt.d %0, %1" : "=f"(root) : "f"(value));
#elif defined GRAVITY_DOUBLE
    root = __builtin_sqrt(value);
#elif defined __riscv_fsqrt && defined __riscv_flen
    __asm__("fsqrt.s %0, %1" : "=f"(root) : "f"(value));
#else
    root = __builtin_sqrtf(value);
#endif
    return root;
}

// Kahan's summation: a total's error does not grow with the number of bodies.
struct sum {
    real total, excess;
};

static inline void add(struct sum *sum, real term) {
    real corrected = term - sum->excess;
    real total = sum->total + corrected;
    sum->excess = (total - sum->total) - corrected;
    sum->total = total;
}

real gravity(const struct bodies *bodies, real softening, const struct field *field) {
    const int count = bodies->count;
    const real *x = bodies->x, *y = bodies->y, *z = bodies->z, *mass = bodies->mass;
    const real softening_squared = softening * softening;
    struct sum energy = {0.0f, 0.0f};
    for (int i = 0; i < count; i++) {
        const real xi = x[i], yi = y[i], zi = z[i];
        real ax = 0.0f, ay = 0.0f, az = 0.0f, potential = 0.0f;
        for (int j = 0; j < count; j++) {
            if (j == i) continue;
            real dx = x[j] - xi, dy = y[j] - yi, dz = z[j] - zi;
            real inverse = 1.0f / square_root(softening_squared + dx * dx + dy * dy + dz * dz);
            real depth = mass[j] * inverse;
            // The cube of the inverse alone would leave single precision's range sooner.
            real pull = depth * (inverse * inverse);
            potential -= depth;
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        field->ax[i] = ax;
        field->ay[i] = ay;
        field->az[i] = az;
        field->potential[i] = potential;
        add(&energy, 0.5f * mass[i] * potential);
    }
    return energy.total;
}

real kinetic_energy(const struct bodies *bodies) {
    struct sum energy = {0.0f, 0.0f};
    for (int i = 0; i < bodies->count; i++) {
        real vx = bodies->vx[i], vy = bodies->vy[i], vz = bodies->vz[i];
        add(&energy, 0.5f * bodies->mass[i] * (vx * vx + vy * vy + vz * vz));
    }
    return energy.total;
}

static void advance(int count, real *value, const real *rate, real time) {
    for (int i = 0; i < count; i++) value[i] += rate[i] * time;
}

static void kick(const struct bodies *bodies, const struct field *field, real time) {
    advance(bodies->count, bodies->vx, field->ax, time);
    advance(bodies->count, bodies->vy, field->ay, time);
    advance(bodies->count, bodies->vz, field->az, time);
}

real leapfrog_step(const struct bodies *bodies, real softening, real time_step, const struct field *field) {
    kick(bodies, field, 0.5f * time_step);
    advance(bodies->count, bodies->x, bodies->vx, time_step);
    advance(bodies->count, bodies->y, bodies->vy, time_step);
    advance(bodies->count, bodies->z, bodies->vz, time_step);
    real energy = gravity(bodies, softening, field);
    kick(bodies, field, 0.5f * time_step);
    return energy;
}
