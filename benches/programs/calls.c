// Calls through pointers: random expression trees whose nodes evaluate themselves.
#include "bench.h"

enum { TREES = 8, DEPTH = 7 };

struct node {
    uint32_t (*evaluate)(const struct node *);
    const struct node *left, *right;
    uint32_t value;
};

static struct node pool[TREES << (DEPTH + 1)];
static uint32_t variables[8];

static uint32_t left(const struct node *node) { return node->left->evaluate(node->left); }
static uint32_t right(const struct node *node) { return node->right->evaluate(node->right); }

static uint32_t constant(const struct node *node) { return node->value; }
static uint32_t variable(const struct node *node) { return variables[node->value % COUNT(variables)]; }
static uint32_t sum(const struct node *node) { return left(node) + right(node); }
static uint32_t difference(const struct node *node) { return left(node) - right(node); }
static uint32_t product(const struct node *node) { return left(node) * (right(node) | 1); }
static uint32_t exclusive_or(const struct node *node) { return left(node) ^ right(node); }
static uint32_t shifted(const struct node *node) { return (left(node) >> (node->value & 7)) + right(node); }
static uint32_t fallback(const struct node *node) {
    uint32_t first = left(node);
    return first & 15 ? first + right(node) : first;
}

static const struct node *grow(int depth) {
    static uint32_t (*const branches[])(const struct node *) = {
        sum, difference, product, exclusive_or, shifted, fallback,
    };
    static size_t used;
    struct node *node = &pool[used++];
    node->value = next_random();
    if (depth == 0 || (depth < 4 && random_below(4) == 0)) {
        node->evaluate = random_below(3) ? variable : constant;
    } else {
        node->evaluate = branches[random_below(COUNT(branches))];
        node->left = grow(depth - 1);
        node->right = grow(depth - 1);
    }
    return node;
}

int main(void) {
    const struct node *trees[TREES];
    for (int i = 0; i < TREES; i++) trees[i] = grow(DEPTH);
    uint32_t checksum = 0;
    for (uint32_t i = 0; i < SIZE; i++) {
        const struct node *tree = trees[i % TREES];
        checksum = mix(checksum, tree->evaluate(tree));
        variables[random_below(COUNT(variables))] = checksum;
    }
    report("calls", checksum);
    return 0;
}
