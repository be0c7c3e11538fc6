// Runs +image=FILE on Ibex's own simple system, which writes the program's output to ibex_simple_system.log.
module bench (
    input logic clk
);
  logic [31:0] now = 0;
  logic running = 1;

  ibex_simple_system system (.IO_CLK(clk), .IO_RST_N(running));

  initial begin
    string file;
    if ($value$plusargs("image=%s", file)) $readmemh(file, system.u_ram.u_ram.generic.mem);
  end

  always_ff @(posedge clk) begin
    now <= now + 1;
    running <= now > 2;
    if (now == 20_000_000) $fatal(1, "the program does not end");
  end
endmodule

// The RAM wrapper that Ibex's own build generates.
module prim_ram_2p #(
    parameter int Width = 32,
    parameter int Depth = 1,
    parameter int DataBitsPerMask = 1,
    parameter MemInitFile = ""
) (
    input logic clk_a_i, clk_b_i, a_req_i, b_req_i, a_write_i, b_write_i,
    input logic [$clog2(Depth)-1:0] a_addr_i, b_addr_i,
    input logic [Width-1:0] a_wdata_i, b_wdata_i, a_wmask_i, b_wmask_i,
    input prim_ram_2p_pkg::ram_2p_cfg_t cfg_i,
    output logic [Width-1:0] a_rdata_o, b_rdata_o
);
  prim_generic_ram_2p #(Width, Depth, DataBitsPerMask, MemInitFile) generic (.*);
endmodule
