// `cl.mul` of xcarryless.isa, for PicoRV32's coprocessor port. It decodes with the exported package.
module coprocessor (
    input  logic        clk,
    input  logic        valid,
    input  logic [31:0] word,
    input  logic [31:0] rs1,
    input  logic [31:0] rs2,
    output logic        busy = 0,
    output logic        ready,
    output logic [31:0] product
);
  import xcarryless_pkg::*;

  logic [31:0] left, right;

  assign ready = busy && right == 0;

  always_ff @(posedge clk) begin
    if (busy) begin
      if (right[0]) product <= product ^ left;
      left  <= left << 1;
      right <= right >> 1;
      busy  <= !ready;
    end else if (valid && decode(word) == OP_CL_MUL) begin
      product <= 0;
      left <= rs1 << operand_scale(word);
      right <= rs2;
      busy <= 1;
    end
  end
endmodule
