// Floats with calls, comparisons and roots: a ray tracer over mirrored spheres, SIZE pixels square.
#include <math.h>

#include "bench.h"

struct vector {
    float x, y, z;
};

static struct sphere {
    struct vector centre;
    float radius;
} spheres[24];

static float dot(struct vector a, struct vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static struct vector along(struct vector from, struct vector by, float times) {
    return (struct vector){from.x + by.x * times, from.y + by.y * times, from.z + by.z * times};
}

static struct vector unit(struct vector a) { return along((struct vector){0, 0, 0}, a, 1.0f / sqrtf(dot(a, a))); }

static const struct sphere *first_hit(struct vector from, struct vector direction, float *distance) {
    const struct sphere *hit = NULL;
    *distance = INFINITY;
    for (const struct sphere *sphere = spheres; sphere < spheres + COUNT(spheres); sphere++) {
        struct vector offset = along(sphere->centre, from, -1.0f);
        float middle = dot(offset, direction);
        float chord = middle * middle - dot(offset, offset) + sphere->radius * sphere->radius;
        if (chord < 0.0f) continue;
        float entry = middle - sqrtf(chord);
        if (entry > 0.01f && entry < *distance) *distance = entry, hit = sphere;
    }
    return hit;
}

static float trace(struct vector from, struct vector direction, int bounces) {
    static const struct vector sun = {0.48f, 0.8f, -0.36f};
    float distance;
    const struct sphere *hit = first_hit(from, direction, &distance);
    if (!hit) return 0.3f + 0.2f * direction.y;
    struct vector point = along(from, direction, distance), normal = unit(along(point, hit->centre, -1.0f));
    float light = dot(normal, sun);
    if (light < 0.0f || first_hit(point, sun, &distance)) light = 0.0f;
    if (bounces == 0) return light;
    return 0.6f * light + 0.4f * trace(point, along(direction, normal, -2.0f * dot(direction, normal)), bounces - 1);
}

static float between(float low, float high) { return low + (high - low) * random_below(1024) / 1024; }

int main(void) {
    for (unsigned i = 0; i < COUNT(spheres); i++) {
        spheres[i].centre.x = between(-5, 5);
        spheres[i].centre.y = between(-5, 5);
        spheres[i].centre.z = between(8, 16);
        spheres[i].radius = between(0.5f, 2);
    }
    float total = 0.0f;
    for (int row = 0; row < SIZE; row++) {
        for (int column = 0; column < SIZE; column++) {
            struct vector direction = {(float)column / SIZE - 0.5f, 0.5f - (float)row / SIZE, 1.0f};
            total += trace((struct vector){0, 0, 0}, unit(direction), 3);
        }
    }
    printf("brightness: %.2f\n", total / SIZE / SIZE);
    report_exact(total);
    return 0;
}
