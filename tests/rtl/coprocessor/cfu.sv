// A custom function unit for VexRiscv, as xaccumulate.isa describes it. It is busy until its response has been taken.
module coprocessor (
    input  logic        clk,
    input  logic        valid,
    output logic        ready,
    input  logic [ 9:0] operation,
    input  logic [31:0] rs1,
    input  logic [31:0] rs2,
    output logic        responds,
    input  logic        takes_response,
    output logic [31:0] result
);
  logic [31:0] total = 0;
  logic [2:0] left = 0;

  // funct3 = 0 adds its operands at once. 1 accumulates their product, in as many cycles as rs2's low bits say.
  wire accumulates = operation[2:0] == 1;
  assign ready = left == 0 && takes_response;
  assign responds = left == 1 || ready && valid && !accumulates;
  assign result = left == 0 ? rs1 + rs2 : total;

  always_ff @(posedge clk) begin
    if (valid && ready && accumulates) {total, left} <= {total + rs1 * rs2, 3'(rs2[1:0]) + 3'd1};
    else if (left > 1 || left == 1 && takes_response) left <= left - 1;
  end
endmodule
