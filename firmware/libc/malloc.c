// A heap with boundary tags and segregated free lists, after Knuth and TLSF.
//
// A block is a header word and then its payload, which is 16-byte aligned. A free block repeats its size in its last
// word, so that its successor can merge with it. No two free blocks are neighbours, and none touches `top`, where the
// untouched memory begins. Each list holds one class of sizes; a bit map finds the next class that has a block.
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../start/export.h"
#include "../support/bits.h"
#include "heap.h"

enum { ALIGNMENT = 16, HEADER = sizeof(size_t), IS_FREE = 1, FOLLOWS_FREE = 2, EXACT_CLASSES = 8, CLASSES = 32 };

struct block {
    size_t header;
    struct block *next, **link_to_here;
};

static char *top;
static struct block *lists[CLASSES];
static uint32_t lists_in_use;

static size_t size_of(const struct block *block) { return block->header & -ALIGNMENT; }
static struct block *at(void *start, size_t offset) { return (struct block *)((char *)start + offset); }
static struct block *block_of(void *payload) { return (struct block *)((char *)payload - HEADER); }

// One class for each size up to 128, and then one for each power of two.
static unsigned class_of(size_t size) {
    if (size <= EXACT_CLASSES * ALIGNMENT) return size / ALIGNMENT - 1;
    return EXACT_CLASSES + 24 - leading_zeros(size - 1);
}

// The size of the block for a request, or 0 if there can be none.
static size_t block_size(size_t request) {
    return request < 0x7fffff00 ? (request + HEADER + ALIGNMENT - 1) & -ALIGNMENT : 0;
}

// Leaves the class's bit set: the search clears it when it finds the list empty.
static void unlist(struct block *block) {
    *block->link_to_here = block->next;
    if (block->next) block->next->link_to_here = block->link_to_here;
}

// Frees a stretch whose predecessor is in use.
static void release(struct block *block, size_t size) {
    struct block *after = at(block, size);
    if ((char *)after == top) {
        top = (char *)block;
        return;
    }
    if (after->header & IS_FREE) {
        unlist(after);
        size += size_of(after);
    }
    block->header = size | IS_FREE;
    at(block, size - HEADER)->header = size;
    at(block, size)->header |= FOLLOWS_FREE;
    unsigned class = class_of(size);
    block->next = lists[class];
    block->link_to_here = &lists[class];
    if (block->next) block->next->link_to_here = &block->next;
    lists[class] = block;
    lists_in_use |= (uint32_t)1 << class;
}

// Puts the first `size` of the `room` bytes at `block` in use, and frees the rest.
static void *use(struct block *block, size_t size, size_t room) {
    block->header = size | (block->header & FOLLOWS_FREE);
    if (room > size) release(at(block, size), room - size);
    else if ((char *)at(block, size) != top) at(block, size)->header &= ~(size_t)FOLLOWS_FREE;
    return (char *)block + HEADER;
}

// Looks at no more than `patience` blocks of the request's own class, in which some may be too small.
static struct block *find_free(size_t size, size_t patience) {
    unsigned class = class_of(size);
    for (struct block *block = lists[class]; block && patience-- > 0; block = block->next) {
        if (size_of(block) >= size) return block;
    }
    for (uint32_t larger; (larger = lists_in_use & (uint32_t)-2 << class) != 0;) {
        unsigned found = trailing_zeros(larger);
        if (lists[found]) return lists[found];
        lists_in_use &= ~((uint32_t)1 << found);
    }
    return NULL;
}

static void *out_of_memory(void) {
    errno = ENOMEM;
    return NULL;
}

EXPORT void *malloc(size_t request) {
    size_t size = block_size(request);
    if (size == 0) return out_of_memory();
    if (!top) top = (char *)(((uintptr_t)__heap_base() + HEADER + ALIGNMENT - 1) & -ALIGNMENT) - HEADER;
    int has_room = __heap_has_room(top, size);
    struct block *block = find_free(size, has_room ? 4 : SIZE_MAX);
    if (block) {
        unlist(block);
        return use(block, size, size_of(block));
    }
    if (!has_room) return out_of_memory();
    block = (struct block *)top;
    top += size;
    block->header = size;
    return (char *)block + HEADER;
}

EXPORT void free(void *payload) {
    if (!payload) return;
    struct block *block = block_of(payload);
    size_t size = size_of(block);
    if (block->header & FOLLOWS_FREE) {
        size_t size_before = ((size_t *)block)[-1];
        block = (struct block *)((char *)block - size_before);
        unlist(block);
        size += size_before;
    }
    release(block, size);
}

EXPORT void *calloc(size_t count, size_t size) {
    if ((count | size) > 0xffff && size != 0 && count > SIZE_MAX / size) return out_of_memory();
    void *payload = malloc(count * size);
    return payload ? memset(payload, 0, count * size) : NULL;
}

EXPORT void *realloc(void *payload, size_t request) {
    if (!payload) return malloc(request);
    struct block *block = block_of(payload);
    size_t size = block_size(request), room = size_of(block);
    if (size == 0) return out_of_memory();
    if (size <= room) return use(block, size, room);
    struct block *after = at(block, room);
    if ((char *)after == top) {
        if (__heap_has_room(top, size - room)) {
            top += size - room;
            return use(block, size, size);
        }
    } else if (after->header & IS_FREE && room + size_of(after) >= size) {
        unlist(after);
        return use(block, size, room + size_of(after));
    }
    void *moved = malloc(request);
    if (!moved) return NULL;
    memcpy(moved, payload, room - HEADER);
    free(payload);
    return moved;
}

EXPORT void *aligned_alloc(size_t alignment, size_t request) {
    if (alignment == 0 || (alignment & (alignment - 1)) != 0) {
        errno = EINVAL;
        return NULL;
    }
    if (alignment <= ALIGNMENT) return malloc(request);
    char *payload = block_size(request) ? malloc(request + alignment) : out_of_memory();
    if (!payload) return NULL;
    struct block *block = block_of(payload);
    size_t room = size_of(block), skipped = -(uintptr_t)payload & (alignment - 1);
    if (skipped > 0) {
        at(block, skipped)->header = room - skipped;
        release(block, skipped);
    }
    return use(at(block, skipped), block_size(request), room - skipped);
}
