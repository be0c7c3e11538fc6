// Memory and the devices of QEMU's virt board around one core, which the module `hart` wraps.
//
//   +image=FILE                   words for $readmemh, from the reset address on
//   +fetch_wait=N, +data_wait=N   the memory's wait states; devices have none
//   +slow_bytes=N                 only so many bytes, from the reset address on, have those wait states
//   +restart                      a core that halts is reset, and keeps its registers
//   +trace=FILE                   gets "s PC CYCLE" as an instruction starts, and "w REGISTER VALUE" for each write
//
// The program's output goes to stdout. The last line, "end STATUS INSTRUCTIONS CYCLES", counts from the start of the
// first instruction to the start of the one after the store to the finisher.
module bench
  import bench_pkg::*;
(
    input logic clk
);
  localparam int Words = 1 << 20;
  localparam int CycleLimit = 200_000_000;
  localparam logic [31:0] TimerCompare = 32'h0200_4000;
  localparam logic [31:0] Timer = 32'h0200_bff8;
  localparam logic [31:0] Uart = 32'h1000_0000;

  logic [31:0] memory[Words];
  logic [31:0] now = 0, first = 0, instructions = 0, total = 0, status = 0, fetch_wait, data_wait, slow_bytes;
  logic [63:0] timer_compare = '1;
  // Reset must have a falling edge, since the cores gate their clocks during it.
  logic running = 1, finishing = 0;
  int trace = 0;

  request_t fetch, access;
  answer_t fetched, accessed, fetch_result, access_result;
  start_t start;
  write_t writes[2];

  // Like the cycle count, the timer starts with the first instruction.
  wire [31:0] elapsed = instructions == 0 ? 0 : now - first;
  wire timer_interrupt = 64'(elapsed) >= timer_compare;

  hart hart (.*);
`ifdef WISHBONE
  // The wrapper counts the wait states itself, and makes its request in the cycle of the acknowledgement. Its stores
  // are posted, so it also says when the last one has retired. Memory shows again at the uncached addresses.
  assign {fetched, accessed} = {fetch_result, access_result};
  wire ending = hart.ending;
  wire [31:0] address = access.address & 32'h7fff_fffc;
`else
  answers fetch_answers (.clk, .now, .waits(slow_fetch ? fetch_wait : 0), .asked(fetch_result), .given(fetched));
  answers access_answers (.clk, .now, .waits(slow_access ? data_wait : 0), .asked(access_result), .given(accessed));
  wire ending = finishing;
  wire [31:0] address = access.address & ~32'd3;
`endif

  initial begin
    string file;
    if ($value$plusargs("image=%s", file)) $readmemh(file, memory);
    if ($value$plusargs("trace=%s", file)) trace = $fopen(file, "w");
    if (!$value$plusargs("fetch_wait=%d", fetch_wait)) fetch_wait = 0;
    if (!$value$plusargs("data_wait=%d", data_wait)) data_wait = 0;
    if (!$value$plusargs("slow_bytes=%d", slow_bytes)) slow_bytes = 4 * Words;
  end

  wire [31:0] word = (address - ResetAddress) >> 2;
  wire in_memory = word < Words;
  wire slow_fetch = fetch.address - ResetAddress < slow_bytes;
  wire slow_access = address - ResetAddress < slow_bytes;
  wire [31:0] mask = {{8{access.bytes[3]}}, {8{access.bytes[2]}}, {8{access.bytes[1]}}, {8{access.bytes[0]}}};

  assign fetch_result = '{valid: fetch.valid, error: 0, data: memory[(fetch.address - ResetAddress) >> 2]};

  always_comb begin
    access_result = '{valid: access.valid, error: 0, data: 0};
    if (in_memory) access_result.data = memory[word];
    else if (address == Uart + 4) access_result.data = 32'h6000;  // the transmitter is empty
    else if (address == Timer) access_result.data = elapsed;
    else access_result.error = !(address inside {Finisher, TimerCompare, TimerCompare + 4, Timer + 4, Uart});
  end

  always_ff @(posedge clk) begin
    now <= now + 1;
    running <= now > 2;
    if (now == CycleLimit) $fatal(1, "the program does not end");
    if (start.valid && start.pc < ResetAddress) $fatal(1, "the program has run off to %h", start.pc);
    if (access.valid && access.write && !finishing) begin
      if (in_memory) memory[word] <= memory[word] & ~mask | access.data & mask;
      if (address == Uart) $write("%c", access.data[7:0]);
      if (address == TimerCompare) timer_compare[31:0] <= access.data;
      if (address == TimerCompare + 4) timer_compare[63:32] <= access.data;
      if (address == Finisher) {finishing, status} <= {1'b1, access.data >> 16};
    end
    foreach (writes[port]) begin
      if (trace != 0 && total == 0 && writes[port].valid) begin
        $fdisplay(trace, "w %0h %0h", writes[port].index, writes[port].value);
      end
    end
    if (total != 0 && finishing) begin
      $display("\nend %0d %0d %0d", status, instructions, total);
      if (trace != 0) $fclose(trace);
      $finish;
    end else if (start.valid && ending) begin
      if (total == 0) total <= elapsed;
    end else if (start.valid) begin
      if (instructions == 0) first <= now;
      instructions <= instructions + 1;
      if (trace != 0) $fdisplay(trace, "s %0h %0h", start.pc, elapsed);
    end
  end
endmodule
