// Holds a core in lock-step with tickrv, through its RISC-V Formal Interface. Link libtickrv, and bind it:
//
//   bind my_core tickrv_lockstep #(.PROGRAM("firmware.elf")) lockstep (.clock(clk), .reset(!rst_n), .*);
//
// A mismatch ends the simulation with $fatal. The plusargs +tickrv_program=, +tickrv_machine=, +tickrv_core= and
// +tickrv_extension= take the place of those parameters, and +tickrv_options= adds to OPTIONS.
module tickrv_lockstep #(
    parameter string PROGRAM = "",
    // A built-in name or a file, as the command takes them.
    parameter string MACHINE = "",
    parameter string CORE = "",
    parameter string EXTENSION = "",
    // Further settings, such as "cycles device=0x40000000+0x100".
    parameter string OPTIONS = "",
    // Whether to call $finish when the program ends.
    parameter bit FINISH = 0,
    // The channels are taken in order.
    parameter int NRET = 1
) (
    input logic clock,
    input logic reset,
    input logic [NRET-1:0] rvfi_valid,
    input logic [NRET-1:0] rvfi_trap,
    input logic [NRET*2-1:0] rvfi_mode,
    input logic [NRET*32-1:0] rvfi_pc_rdata,
    input logic [NRET*32-1:0] rvfi_insn,
    input logic [NRET*5-1:0] rvfi_rs1_addr,
    input logic [NRET*32-1:0] rvfi_rs1_rdata,
    input logic [NRET*5-1:0] rvfi_rs2_addr,
    input logic [NRET*32-1:0] rvfi_rs2_rdata,
    input logic [NRET*5-1:0] rvfi_rd_addr,
    input logic [NRET*32-1:0] rvfi_rd_wdata,
    input logic [NRET*32-1:0] rvfi_mem_addr,
    input logic [NRET*4-1:0] rvfi_mem_rmask,
    input logic [NRET*4-1:0] rvfi_mem_wmask,
    input logic [NRET*32-1:0] rvfi_mem_rdata,
    input logic [NRET*32-1:0] rvfi_mem_wdata
);
  import "DPI-C" function chandle tickrv_dpi_new();
  import "DPI-C" function void tickrv_dpi_free(chandle simulator);
  import "DPI-C" function string tickrv_dpi_message(chandle simulator);
  import "DPI-C" function int tickrv_dpi_set(chandle simulator, string key, string value);
  import "DPI-C" function int tickrv_dpi_load(chandle simulator, string path);
  import "DPI-C" function int tickrv_dpi_finish(chandle simulator);
  import "DPI-C" function int tickrv_dpi_check(
    chandle simulator, longint cycle, longint small_fields, int pc_rdata, int insn, int rs1_rdata, int rs2_rdata,
    int rd_wdata, int mem_addr, int mem_rdata, int mem_wdata
  );

  // A bench may pass this to the functions of tickrv.h.
  chandle simulator;
  // The program has ended, with everything in agreement.
  bit ended = 0;
  longint cycle = 0;

  function automatic void must(int status);
    if (status < 0) $fatal(1, "tickrv: %s", tickrv_dpi_message(simulator));
  endfunction

  initial begin
    string path, machine, core, extension, options;
    if (!$value$plusargs("tickrv_program=%s", path)) path = PROGRAM;
    if (!$value$plusargs("tickrv_machine=%s", machine)) machine = MACHINE;
    if (!$value$plusargs("tickrv_core=%s", core)) core = CORE;
    if (!$value$plusargs("tickrv_extension=%s", extension)) extension = EXTENSION;
    if (!$value$plusargs("tickrv_options=%s", options)) options = "";
    if (path == "") $fatal(1, "tickrv: no program is given: set PROGRAM, or run with +tickrv_program=FILE");
    simulator = tickrv_dpi_new();
    must(tickrv_dpi_set(simulator, "machine", machine));
    must(tickrv_dpi_set(simulator, "core", core));
    must(tickrv_dpi_set(simulator, "extension", extension));
    must(tickrv_dpi_set(simulator, "", OPTIONS));
    must(tickrv_dpi_set(simulator, "", options));
    must(tickrv_dpi_load(simulator, path));
    options = tickrv_dpi_message(simulator);
    if (options != "") $warning("tickrv: %s", options);
  end

  always @(posedge clock) begin
    cycle <= cycle + 1;
    for (int channel = 0; channel < NRET; channel++) begin
      if (!reset && rvfi_valid[channel]) begin
        automatic int status = tickrv_dpi_check(
            simulator,
            cycle,
            {
              16'(rvfi_trap[channel]),
              8'(rvfi_mode[channel*2+:2]),
              8'(rvfi_mem_wmask[channel*4+:4]),
              8'(rvfi_mem_rmask[channel*4+:4]),
              8'(rvfi_rd_addr[channel*5+:5]),
              8'(rvfi_rs2_addr[channel*5+:5]),
              8'(rvfi_rs1_addr[channel*5+:5])
            },
            rvfi_pc_rdata[channel*32+:32],
            rvfi_insn[channel*32+:32],
            rvfi_rs1_rdata[channel*32+:32],
            rvfi_rs2_rdata[channel*32+:32],
            rvfi_rd_wdata[channel*32+:32],
            rvfi_mem_addr[channel*32+:32],
            rvfi_mem_rdata[channel*32+:32],
            rvfi_mem_wdata[channel*32+:32]
        );
        must(status);
        if (status > 0) ended <= 1;
      end
    end
    if (ended && FINISH) $finish;
  end

  final begin
    must(tickrv_dpi_finish(simulator));
    $display("tickrv: %s", tickrv_dpi_message(simulator));
    tickrv_dpi_free(simulator);
  end
endmodule
