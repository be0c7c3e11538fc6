// Choices that no predictor can learn: the edit distance of random texts, and a heap that sorts the results.
#include "bench.h"

enum { LENGTH = 120, BATCH = 512 };

static int least(int a, int b) { return a < b ? a : b; }

static int distance(const char *left, const char *right) {
    static int row[LENGTH + 1];
    for (int j = 0; j <= LENGTH; j++) row[j] = j;
    for (int i = 0; i < LENGTH; i++) {
        int diagonal = row[0]++;
        for (int j = 0; j < LENGTH; j++) {
            int best = least(least(row[j], row[j + 1]) + 1, diagonal + (left[i] != right[j]));
            diagonal = row[j + 1];
            row[j + 1] = best;
        }
    }
    return row[LENGTH];
}

static void sift(uint32_t *heap, int at, int count) {
    uint32_t value = heap[at];
    for (int child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && heap[child + 1] > heap[child]) child++;
        if (heap[child] <= value) break;
        heap[at] = heap[child];
    }
    heap[at] = value;
}

int main(void) {
    static char texts[2][LENGTH];
    static uint32_t heap[BATCH];
    uint32_t checksum = 0;
    for (int round = 0; round < SIZE; round++) {
        for (int i = 0; i < 2 * LENGTH; i++) texts[i % 2][i / 2] = "ACGT"[random_below(4)];
        uint32_t score = distance(texts[0], texts[1]);
        for (int i = 0; i < BATCH; i++) heap[i] = next_random() / score;
        for (int at = BATCH / 2; at-- > 0;) sift(heap, at, BATCH);
        for (int count = BATCH; count-- > 1;) {
            checksum = mix(checksum, heap[0]);
            heap[0] = heap[count];
            sift(heap, 0, count);
        }
    }
    report("alignment", checksum);
    return 0;
}
