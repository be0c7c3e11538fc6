#include "gravity.h"

enum { STEPS = 400 };

float x[] = {0.5f, -0.5f}, y[2], z[2], mass[] = {0.5f, 0.5f}, vx[2], vy[] = {0.5f, -0.5f}, vz[2];
float ax[2], ay[2], az[2], potential[2], energy;

int main(void) {
    const struct bodies bodies = {2, x, y, z, mass, vx, vy, vz};
    const struct field field = {ax, ay, az, potential};
    energy = gravity(&bodies, 0, &field);
    for (int step = 0; step < STEPS; step++) energy = leapfrog_step(&bodies, 0, 6.2831853f / STEPS, &field);
    energy += kinetic_energy(&bodies);
    return 0;
}
