// The gravity kernel and one leapfrog step, on BODIES bodies scattered through a cube.
#include <stdint.h>

#include "gravity.h"

static float x[BODIES], y[BODIES], z[BODIES], mass[BODIES], vx[BODIES], vy[BODIES], vz[BODIES];
static float ax[BODIES], ay[BODIES], az[BODIES], potential[BODIES];

static float scatter(void) {
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return (float)(state >> 8) * 0x1p-24f;
}

int main(void) {
    const struct bodies bodies = {BODIES, x, y, z, mass, vx, vy, vz};
    const struct field field = {ax, ay, az, potential};
    for (int i = 0; i < BODIES; i++) {
        x[i] = scatter();
        y[i] = scatter();
        z[i] = scatter();
        mass[i] = 1.0f / BODIES;
    }
    float before = gravity(&bodies, 0.0f, &field);
    float after = leapfrog_step(&bodies, 0.0f, 0x1p-8f, &field) + kinetic_energy(&bodies);
    return !(before < 0.0f && after > before * 1.01f && after < before * 0.99f);
}
