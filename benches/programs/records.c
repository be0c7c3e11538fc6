// Library code: formats records, sorts them with qsort, finds them with bsearch and parses them back.
#include <stdlib.h>

#include "bench.h"

static struct record {
    char name[16];
    char balance[12];
} records[2048];

static int by_name(const void *a, const void *b) { return strcmp(a, b); }

int main(void) {
    static const char *const towns[] = {"oslo", "lima", "pune", "kobe", "graz"};
    uint32_t checksum = 0;
    for (int round = 0; round < SIZE; round++) {
        for (unsigned i = 0; i < COUNT(records); i++) {
            const char *town = towns[random_below(COUNT(towns))];
            snprintf(records[i].name, sizeof records[i].name, "%.4s-%04x", town, (i * 40503 + round) & 0xffff);
            snprintf(records[i].balance, sizeof records[i].balance, "%d", (int)(next_random() >> 8) - 8000000);
        }
        struct record wanted = records[0];
        qsort(records, COUNT(records), sizeof *records, by_name);
        for (unsigned i = 0; i < COUNT(records); i++) {
            const struct record *found = bsearch(&wanted, records, COUNT(records), sizeof *records, by_name);
            checksum = mix(checksum, strtol(found->balance, NULL, 10));
            wanted = records[random_below(COUNT(records))];
        }
    }
    report("records", checksum);
    return 0;
}
