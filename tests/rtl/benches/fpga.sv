// The machine `fpga` around one core: 16 MiB of RAM at 0, and nothing else. It loads ram.hex.
//
// The last line, "idle PC INSTRUCTIONS CYCLES", counts up to the start of a jump to itself. A trap is fatal.
module bench
  import bench_pkg::*;
(
    input logic clk
);
  localparam int Words = 1 << 22;
  localparam logic [31:0] JumpToItself = 32'h0000_006f;

  logic [31:0] memory[Words];
  logic [31:0] now = 0, first = 0, instructions = 0;
  logic running = 1;
  wire timer_interrupt = 0;

  request_t fetch, access;
  answer_t fetched, accessed, fetch_result, access_result;
  start_t start;
  write_t writes[2];

  hart hart (.*);
  answers fetch_answers (.clk, .now, .waits(0), .asked(fetch_result), .given(fetched));
  answers access_answers (.clk, .now, .waits(0), .asked(access_result), .given(accessed));

  initial $readmemh("ram.hex", memory);

  wire [21:0] word = access.address[23:2];
  wire [31:0] mask = {{8{access.bytes[3]}}, {8{access.bytes[2]}}, {8{access.bytes[1]}}, {8{access.bytes[0]}}};
  assign fetch_result = '{valid: fetch.valid, error: 0, data: memory[fetch.address[23:2]]};
  assign access_result = '{valid: access.valid, error: 0, data: memory[word]};

  always_ff @(posedge clk) begin
    now <= now + 1;
    running <= now > 2;
    if (now == 1_000_000) $fatal(1, "the program does not end");
    if (start.valid && start.pc < ResetAddress) $fatal(1, "the program has trapped");
    if (access.valid && access.address >= 4 * Words) $fatal(1, "there is nothing at %h", access.address);
    if (access.valid && access.address == Finisher) $fatal(1, "the program expects virt's finisher");
    if (access.valid && access.write) memory[word] <= memory[word] & ~mask | access.data & mask;
    if (start.valid && memory[start.pc[23:2]] == JumpToItself) begin
      $display("idle %0d %0d %0d", start.pc, instructions, now - first);
      $finish;
    end else if (start.valid) begin
      if (instructions == 0) first <= now;
      instructions <= instructions + 1;
    end
  end
endmodule
