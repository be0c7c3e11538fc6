// PicoRV32 with its own interrupts, on memory with no wait states. It is plain Verilog, for Icarus as well.
//
//   +image=FILE   words for $readmemh, from 0x8000_0000 on
//
// It has the console and the finisher of QEMU's virt board, and at 0x2000_0000 a source of noise that no machine of
// tickrv's has.
`timescale 1ns / 1ps
module bench (
    input wire clk
);
  localparam integer Words = 1 << 19;
  localparam [31:0] Base = 32'h8000_0000, Noise = 32'h2000_0000, Uart = 32'h1000_0000, Finisher = 32'h0010_0000;

  reg [31:0] memory[0:Words-1];
  reg [31:0] read_data = 0, noise = 1;
  reg [3:0] resetting = 4'hf, finishing = 0;
  reg ready = 0;
  reg [1023:0] file;
  wire reads, writes;
  wire [3:0] strobes;
  wire [31:0] address, write_data;
  wire [31:0] mask = {{8{strobes[3]}}, {8{strobes[2]}}, {8{strobes[1]}}, {8{strobes[0]}}};
  wire [18:0] word = address[20:2];

  initial begin
    for (integer index = 0; index < Words; index = index + 1) memory[index] = 0;
    if ($value$plusargs("image=%s", file)) $readmemh(file, memory);
  end

  picorv32 #(
      .PROGADDR_RESET(Base),
      .PROGADDR_IRQ(32'h801f_fff0),
      .ENABLE_IRQ(1),
      .ENABLE_MUL(1),
      .ENABLE_DIV(1),
      .BARREL_SHIFTER(1)
  ) core (
      .clk(clk),
      .resetn(!resetting[0]),
      .irq(32'b0),
      .mem_la_read(reads),
      .mem_la_write(writes),
      .mem_la_wstrb(strobes),
      .mem_la_addr(address),
      .mem_la_wdata(write_data),
      .mem_ready(ready),
      .mem_rdata(read_data)
  );

  always @(posedge clk) begin
    resetting <= resetting >> 1;
    noise <= noise * 32'd1664525 + 32'd1013904223;
    ready <= !resetting[0] && (reads || writes);
    if (reads) read_data <= address >= Base ? memory[word] : address == Noise ? noise : 32'h6000;
    if (writes && address >= Base) memory[word] <= memory[word] & ~mask | write_data & mask;
    if (writes && address == Uart) $write("%c", write_data[7:0]);
    // The guest stores there again and again, which leaves the checker time to see the end.
    if (writes && address == Finisher) finishing <= finishing + 1;
    if (finishing[3]) $finish;
  end
endmodule
