#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tickrv.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))
#define SAYS(simulator, text) (strstr(tickrv_message(simulator), text) != NULL)

static inline uint64_t get(tickrv *simulator, uint32_t number) {
    uint64_t value;
    CHECK(tickrv_get_register(simulator, number, &value) == TICKRV_OK);
    return value;
}

static inline uint32_t address_of(tickrv *simulator, const char *name) {
    uint32_t address;
    CHECK(tickrv_symbol(simulator, name, &address, NULL) == TICKRV_OK);
    return address;
}

// Loads guest/driven.c, and chooses what it does.
static inline void load(tickrv *simulator, const char *path, uint32_t job) {
    CHECK(tickrv_load(simulator, path) == TICKRV_OK);
    CHECK(tickrv_write(simulator, address_of(simulator, "job"), &job, sizeof job) == TICKRV_OK);
}

enum { GREET, USE_DEVICE, CRASH, COMPUTE, SPIN };

#endif
