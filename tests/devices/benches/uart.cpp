// Clocks a SoC, and is the terminal on its UART: Vbench CYCLES_A_BIT [PROMPT KEYS]... PROMPT
// It types the keys at each prompt, and ends at the last. The cycle of each prompt goes to stderr.
#include <cstdio>
#include <cstdlib>
#include <string>

#include "Vbench.h"

int main(int argc, char **argv) {
    VerilatedContext context;
    Vbench soc{&context};
    const double bit = atof(argv[1]);
    std::string prompt = argv[2], shown, typed;
    long heard_from = -1, typed_from = 0;
    int heard_bits = 0, byte = 0, next = 3;
    for (long cycle = 0; cycle < 40000000; cycle++) {
        // Twenty bits for each byte leave the guest time to echo it.
        const long position = (cycle - typed_from) / bit;
        const size_t index = position / 20;
        soc.serial_rx = index >= typed.size() || (0xffe00 | (unsigned char)typed[index] << 1) >> position % 20 & 1;
        soc.clk = 0;
        soc.eval();
        soc.clk = 1;
        soc.eval();
        if (heard_from < 0) {
            if (cycle > 4 && !soc.serial_tx) heard_from = cycle, heard_bits = byte = 0;
        } else if (cycle - heard_from >= (heard_bits + 1.5) * bit) {
            if (heard_bits < 8) {
                byte |= soc.serial_tx << heard_bits++;
                continue;
            }
            heard_from = -1;
            putchar(byte);
            shown += byte;
            if (shown.size() < prompt.size() || shown.compare(shown.size() - prompt.size(), prompt.size(), prompt)) continue;
            fprintf(stderr, "%ld\n", cycle);
            if (next == argc) return 0;
            typed = argv[next], prompt = argv[next + 1], next += 2, typed_from = cycle;
        }
    }
    return 1;
}
