// Gives the coprocessor each exported test vector, and checks its result and its time.
module vectors;
  import xcarryless_pkg::*;

  localparam int CoreCycles = 4;

  logic [$bits(vector_t)-1:0] lines[0:`LINES-1];
  vector_t line;
  logic clk = 0, valid = 0, ready;
  logic [31:0] product;
  int cycles, passed = 0;

  coprocessor unit (.clk, .valid, .word(line.word), .rs1(line.rs1_in), .rs2(line.rs2_in), .busy(), .ready, .product);

  task automatic tick;
    #1 clk = 1;
    #1 clk = 0;
  endtask

  initial begin
    $readmemh("xcarryless.vectors", lines);
    for (int index = 0; index < `LINES; index++) begin
      line  = lines[index];
      valid = 1;
      for (cycles = CoreCycles; !ready && cycles < 100; cycles++) tick();
      if (product === line.rd_out && cycles === line.latency) passed++;
      else $display("line %0d: %h after %0d cycles", index, product, cycles);
      valid = 0;
      tick();
    end
    $display("%0d passed", passed);
  end
endmodule
