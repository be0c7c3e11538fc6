// Preloaded into a bench, it leaves only the cost of the RVFI port, whose logic Verilator drops if nothing reads it.
int tickrv_dpi_check(void) { return 0; }
int tickrv_dpi_finish(void) { return 0; }
