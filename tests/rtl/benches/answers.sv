// Gives each answer, in order, one cycle after its request plus the wait states.
module answers
  import bench_pkg::*;
(
    input  logic        clk,
    input  logic [31:0] now,
    input  logic [31:0] waits,
    input  answer_t     asked,
    output answer_t     given
);
  answer_t queue[4];
  logic [31:0] due[4];
  logic [1:0] head = 0, tail = 0;

  assign given = head != tail && due[head] <= now ? queue[head] : '0;

  always_ff @(posedge clk) begin
    if (given.valid) head <= head + 1;
    if (asked.valid) begin
      queue[tail] <= asked;
      due[tail] <= now + 1 + waits;
      tail <= tail + 1;
    end
  end
endmodule
