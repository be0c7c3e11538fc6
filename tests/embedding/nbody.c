// Runs the gravity firmware, and prints its potential energy and its cycles.
#include <stdio.h>
#include <tickrv.h>

int main(int count, char **words) {
    tickrv *simulator = tickrv_new();
    uint32_t address;
    uint64_t cycles;
    float energy;
    if (count != 2 || tickrv_load(simulator, words[1]) != TICKRV_OK || tickrv_run(simulator, UINT64_MAX) != TICKRV_ENDED ||
        tickrv_symbol(simulator, "res", &address, NULL) != TICKRV_OK ||
        tickrv_read(simulator, address, &energy, sizeof energy) != TICKRV_OK ||
        tickrv_get_register(simulator, TICKRV_CYCLES, &cycles) != TICKRV_OK) {
        fprintf(stderr, "%s\n", tickrv_message(simulator));
        return 1;
    }
    printf("%.5f in %llu cycles\n", energy, (unsigned long long)cycles);
    tickrv_free(simulator);
}
