#include "gravity.h"

float x[] = {0, 1, 1, 0}, y[] = {0, 0, 1, 1}, z[4], mass[] = {0.25f, 0.25f, 0.25f, 0.25f};
float ax[4], ay[4], az[4], potential[4], energy;

int main(void) {
    const struct bodies bodies = {.count = 4, .x = x, .y = y, .z = z, .mass = mass};
    const struct field field = {ax, ay, az, potential};
    energy = gravity(&bodies, 0, &field);
    return 0;
}
