// Branchy search: alpha-beta on four-in-a-row, playing against itself.
#include "bench.h"

// The board has a border, so that a line can be followed without checking its ends.
enum { COLUMNS = 7, ROWS = 6, STRIDE = COLUMNS + 1, DEPTH = 7, WIN = 10000 };

static signed char board[(ROWS + 2) * STRIDE + 2];
static int height[COLUMNS];
static uint32_t nodes;

static int cell(int column) { return (height[column] + 1) * STRIDE + column + 1; }

static int worth(int at, int player) {
    static const int directions[] = {1, STRIDE - 1, STRIDE, STRIDE + 1};
    int total = 0;
    for (unsigned i = 0; i < COUNT(directions); i++) {
        int step = directions[i], length = 1;
        for (int next = at + step; board[next] == player; next += step) length++;
        for (int next = at - step; board[next] == player; next -= step) length++;
        if (length >= 4) return WIN;
        total += length * length;
    }
    return total;
}

static int search(int player, int depth, int score, int alpha, int beta, int *best) {
    static const int order[COLUMNS] = {3, 2, 4, 1, 5, 0, 6};
    nodes++;
    if (depth == 0) return score;
    for (int i = 0; i < COLUMNS && alpha < beta; i++) {
        int column = order[i], at = cell(column), reply;
        if (height[column] == ROWS) continue;
        int value = worth(at, player);
        if (value < WIN) {
            board[at] = player, height[column]++;
            value = -search(-player, depth - 1, -(score + value), -beta, -alpha, &reply);
            board[at] = 0, height[column]--;
        }
        if (value > alpha) alpha = value, *best = column;
    }
    return alpha;
}

int main(void) {
    uint32_t checksum = 0;
    for (int move = 0, player = 1; move < SIZE; move++, player = -player) {
        if (move % 16 == 0) memset(board, 0, sizeof board), memset(height, 0, sizeof height);
        int column = random_below(COLUMNS);
        if (move % 16 >= 4) checksum = mix(checksum, search(player, DEPTH, 0, -2 * WIN, 2 * WIN, &column));
        if (height[column] < ROWS) board[cell(column)] = player, height[column]++;
    }
    report("search", mix(checksum, nodes));
    return 0;
}
