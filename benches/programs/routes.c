// A heap and a graph: Dijkstra's shortest paths across rough ground.
#include "bench.h"

enum { SIDE = 128, CELLS = SIDE * SIDE };

static uint8_t roughness[CELLS];
static uint32_t distance[CELLS];
static struct entry {
    uint32_t distance;
    int cell;
} heap[4 * CELLS];
static int heap_size;

static void push(struct entry entry) {
    int at = heap_size++;
    for (; at > 0 && heap[(at - 1) / 2].distance > entry.distance; at = (at - 1) / 2) heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
}

static struct entry pop(void) {
    struct entry top = heap[0], last = heap[--heap_size];
    int at = 0;
    for (int child = 1; child < heap_size; at = child, child = 2 * at + 1) {
        if (child + 1 < heap_size && heap[child + 1].distance < heap[child].distance) child++;
        if (last.distance <= heap[child].distance) break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return top;
}

static void relax(struct entry from, int cell) {
    uint32_t total = from.distance + roughness[cell] + roughness[from.cell] / 2;
    if (total >= distance[cell]) return;
    distance[cell] = total;
    push((struct entry){total, cell});
}

int main(void) {
    for (int cell = 0; cell < CELLS; cell++) roughness[cell] = 1 + random_below(200);
    uint32_t checksum = 0;
    for (int round = 0; round < SIZE; round++) {
        int start = random_below(CELLS);
        for (int cell = 0; cell < CELLS; cell++) distance[cell] = cell == start ? 0 : UINT32_MAX;
        push((struct entry){0, start});
        while (heap_size > 0) {
            struct entry here = pop();
            if (here.distance > distance[here.cell]) continue;
            if (here.cell % SIDE > 0) relax(here, here.cell - 1);
            if (here.cell % SIDE < SIDE - 1) relax(here, here.cell + 1);
            if (here.cell >= SIDE) relax(here, here.cell - SIDE);
            if (here.cell < CELLS - SIDE) relax(here, here.cell + SIDE);
        }
        checksum = mix(checksum, distance[random_below(CELLS)]);
    }
    report("routes", checksum);
    return 0;
}
