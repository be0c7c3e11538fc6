// Pointer chasing: look-ups in an unbalanced tree, and walks along a shuffled list through the same nodes.
#include "bench.h"

enum { NODES = 8192 };

static struct node {
    struct node *child[2], *next;
    uint32_t key, visits;
} nodes[NODES];

static struct node **find(struct node **link, uint32_t key) {
    while (*link && (*link)->key != key) link = &(*link)->child[key > (*link)->key];
    return link;
}

int main(void) {
    struct node *root = NULL;
    for (uint32_t i = 0; i < NODES; i++) {
        struct node *before = &nodes[random_below(i)];
        nodes[i].key = next_random();
        nodes[i].next = i ? before->next : nodes;
        before->next = &nodes[i];
        *find(&root, nodes[i].key) = &nodes[i];
    }
    uint32_t checksum = 0;
    struct node *at = nodes;
    for (int round = 0; round < SIZE; round++) {
        for (int i = 0; i < NODES / 4; i++) (*find(&root, nodes[random_below(NODES)].key))->visits++;
        for (int i = 0; i < 3 * NODES; i++, at = at->next) checksum += at->visits ^ at->key;
    }
    report("pointers", checksum);
    return 0;
}
