// Runs Dhrystone RUNS times without a clock, then checks the variables whose final values it documents.
#include "dhrystone.h"

#undef NUMBER_OF_RUNS
#define NUMBER_OF_RUNS RUNS
#undef Start_Timer
#define Start_Timer() Begin_Time = 0
#undef Stop_Timer
#define Stop_Timer() End_Time = Too_Small_Time

#define main dhrystone
#define printf debug_printf
#include "dhrystone_main.c"
#undef main
#undef printf

int main(void) {
    dhrystone(0, 0);
    printf("Dhrystone: %d %d %c %c %d %d\n", Int_Glob, Bool_Glob, Ch_1_Glob, Ch_2_Glob, Arr_1_Glob[8],
           Arr_2_Glob[8][7]);
    return !(Int_Glob == 5 && Bool_Glob == 1 && Ch_1_Glob == 'A' && Ch_2_Glob == 'B' && Arr_1_Glob[8] == 7 &&
             Arr_2_Glob[8][7] == RUNS + 10);
}
