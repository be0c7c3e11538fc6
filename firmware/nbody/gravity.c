#include "gravity.h"

static inline float square_root(float value) {
#ifdef __riscv_fsqrt
    // The compiler's own sqrtf may call the library, to set errno.
    float root;
    __asm__("fsqrt.s %0, %1" : "=f"(root) : "f"(value));
    return root;
#else
    return __builtin_sqrtf(value);
#endif
}

// Kahan's summation: a total's error does not grow with the number of bodies.
struct sum {
    float total, excess;
};

static inline void add(struct sum *sum, float term) {
    float corrected = term - sum->excess;
    float total = sum->total + corrected;
    sum->excess = (total - sum->total) - corrected;
    sum->total = total;
}

float gravity(const struct bodies *bodies, float softening, const struct field *field) {
    const int count = bodies->count;
    const float *x = bodies->x, *y = bodies->y, *z = bodies->z, *mass = bodies->mass;
    const float softening_squared = softening * softening;
    struct sum energy = {0.0f, 0.0f};
    for (int i = 0; i < count; i++) {
        const float xi = x[i], yi = y[i], zi = z[i];
        float ax = 0.0f, ay = 0.0f, az = 0.0f, potential = 0.0f;
        for (int j = 0; j < count; j++) {
            if (j == i) continue;
            float dx = x[j] - xi, dy = y[j] - yi, dz = z[j] - zi;
            float inverse = 1.0f / square_root(softening_squared + dx * dx + dy * dy + dz * dz);
            float depth = mass[j] * inverse;
            // The cube of the inverse alone would leave single precision's range sooner.
            float pull = depth * (inverse * inverse);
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

float kinetic_energy(const struct bodies *bodies) {
    struct sum energy = {0.0f, 0.0f};
    for (int i = 0; i < bodies->count; i++) {
        float vx = bodies->vx[i], vy = bodies->vy[i], vz = bodies->vz[i];
        add(&energy, 0.5f * bodies->mass[i] * (vx * vx + vy * vy + vz * vz));
    }
    return energy.total;
}

static void advance(int count, float *value, const float *rate, float time) {
    for (int i = 0; i < count; i++) value[i] += rate[i] * time;
}

static void kick(const struct bodies *bodies, const struct field *field, float time) {
    advance(bodies->count, bodies->vx, field->ax, time);
    advance(bodies->count, bodies->vy, field->ay, time);
    advance(bodies->count, bodies->vz, field->az, time);
}

float leapfrog_step(const struct bodies *bodies, float softening, float time_step, const struct field *field) {
    kick(bodies, field, 0.5f * time_step);
    advance(bodies->count, bodies->x, bodies->vx, time_step);
    advance(bodies->count, bodies->y, bodies->vy, time_step);
    advance(bodies->count, bodies->z, bodies->vz, time_step);
    float energy = gravity(bodies, softening, field);
    kick(bodies, field, 0.5f * time_step);
    return energy;
}
