// A plain kernel for 128 bodies. Its results follow its inputs, past the end of the image.
enum { N = 128 };

extern float base0[];

void grav_kernel(int n, const float *x, const float *y, const float *z, const float *m, float *ax, float *ay,
                 float *az, float *pt, float *res) {
    float total = 0;
    for (int i = 0; i < n; i++) {
        float sum_x = 0, sum_y = 0, sum_z = 0, potential = 0;
        for (int j = 0; j < n; j++) {
            if (j == i) continue;
            float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i], distance;
            __asm__("fsqrt.s %0, %1" : "=f"(distance) : "f"(dx * dx + dy * dy + dz * dz));
            float inverse = 1 / distance, pull = m[j] * inverse * inverse * inverse;
            sum_x += pull * dx, sum_y += pull * dy, sum_z += pull * dz;
            potential -= m[j] * inverse;
        }
        ax[i] = sum_x, ay[i] = sum_y, az[i] = sum_z, pt[i] = potential;
        total += m[i] * potential;
    }
    *res = total / 2;
}

int main(void) {
    float *in = base0, *out = base0 + 4 * N;
    grav_kernel(N, in, in + N, in + 2 * N, in + 3 * N, out, out + N, out + 2 * N, out + 3 * N, out + 4 * N);
    return 0;
}
