// Counts the ways to place queens, and solves a knight's tour by backtracking.
#include "bench.h"

enum { SIDE = 9, BOARD = 5 };

static uint32_t place(int8_t *columns, int row) {
    if (row == SIDE) return 1;
    uint32_t ways = 0;
    for (int column = 0; column < SIDE; column++) {
        int other = 0;
        while (other < row && columns[other] != column && columns[other] - column != row - other &&
               column - columns[other] != row - other)
            other++;
        if (other < row) continue;
        columns[row] = column;
        ways += place(columns, row + 1);
    }
    return ways;
}

static int tour(uint8_t visited[BOARD][BOARD], int x, int y, int length) {
    static const int8_t moves[8][2] = {{1, 2}, {2, 1}, {2, -1}, {1, -2}, {-1, -2}, {-2, -1}, {-2, 1}, {-1, 2}};
    if ((unsigned)x >= BOARD || (unsigned)y >= BOARD || visited[y][x]) return 0;
    visited[y][x] = length;
    if (length == BOARD * BOARD) return 1;
    for (unsigned move = 0; move < COUNT(moves); move++) {
        if (tour(visited, x + moves[move][0], y + moves[move][1], length + 1)) return 1;
    }
    visited[y][x] = 0;
    return 0;
}

int main(void) {
    uint32_t checksum = 0;
    for (int round = 0; round < SIZE; round++) {
        int8_t columns[SIDE] = {round % SIDE};
        uint8_t visited[BOARD][BOARD] = {{0}};
        checksum = mix(checksum, place(columns, round % 2));
        tour(visited, round % 2 * 4, round / 2 % 2 * 4, 1);
        checksum = mix(checksum, visited[2][1]);
    }
    report("queens", checksum);
    return 0;
}
