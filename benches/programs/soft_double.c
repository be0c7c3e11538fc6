// Double precision, which a guest does in software: elimination on random matrices.
#include "bench.h"

enum { ORDER = 16 };

static double magnitude(double value) { return value < 0 ? -value : value; }

static double determinant(double matrix[ORDER][ORDER]) {
    double product = 1;
    for (int column = 0; column < ORDER; column++) {
        int pivot = column;
        for (int row = column + 1; row < ORDER; row++) {
            if (magnitude(matrix[row][column]) > magnitude(matrix[pivot][column])) pivot = row;
        }
        for (int i = column; i < ORDER && pivot != column; i++) {
            double held = matrix[column][i];
            matrix[column][i] = -matrix[pivot][i];
            matrix[pivot][i] = held;
        }
        product *= matrix[column][column];
        for (int row = column + 1; row < ORDER; row++) {
            double factor = matrix[row][column] / matrix[column][column];
            for (int i = column + 1; i < ORDER; i++) matrix[row][i] -= factor * matrix[column][i];
        }
    }
    return product;
}

int main(void) {
    static double matrix[ORDER][ORDER];
    double total = 0;
    for (int round = 0; round < SIZE; round++) {
        for (int i = 0; i < ORDER * ORDER; i++) matrix[i / ORDER][i % ORDER] = (int32_t)next_random() / 2147483648.0;
        total += magnitude(determinant(matrix));
    }
    printf("mean determinant: %.4f\n", total / SIZE);
    return 0;
}
