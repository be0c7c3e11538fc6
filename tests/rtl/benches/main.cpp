// Clocks the bench until it finishes.
#include "Vbench.h"

int main(int argc, char **argv) {
    VerilatedContext context;
    context.commandArgs(argc, argv);
    Vbench bench{&context};
    while (!context.gotFinish()) {
        bench.eval();
        bench.clk = bench.clk == 0 ? 1 : 0;
    }
    bench.final();
    return 0;
}
