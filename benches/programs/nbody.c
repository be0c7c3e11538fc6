// The firmware's gravity kernel on a Plummer sphere: one evaluation, then SIZE - 1 leapfrog steps from rest.
#include "../../firmware/nbody/gravity.h"
#include "bench.h"

// Made from the model: its four arrays in a row, and room for seven more.
extern const int body_count;
extern gravity_real arrays[];

static gravity_real *array(int index) { return arrays + index * body_count; }

int main(void) {
    struct bodies bodies = {body_count, array(0), array(1), array(2), array(3), array(4), array(5), array(6)};
    struct field field = {array(7), array(8), array(9), array(10)};
    gravity_real energy = gravity(&bodies, 0.0f, &field);
    printf("potential energy: %.4f\n", energy);
    for (int step = 1; step < SIZE; step++) energy = leapfrog_step(&bodies, 0.0f, 1.0f / 1024, &field);
    report_exact(energy);
    return 0;
}
