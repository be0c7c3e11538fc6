// Runs +image=FILE on CV32E40P's own example bench, whose top module needs a simulator with delays.
module bench (
    input logic clk
);
  logic [31:0] now = 0, status;
  logic running = 1, exited;

  cv32e40p_tb_subsystem #(.RAM_ADDR_WIDTH(22), .FPU(1)) system (
      .clk_i(clk),
      .rst_ni(running),
      .fetch_enable_i(1'b1),
      .exit_valid_o(exited),
      .exit_value_o(status)
  );

  initial begin
    string file;
    if ($value$plusargs("image=%s", file)) $readmemh(file, system.ram_i.dp_ram_i.mem);
  end

  always_ff @(posedge clk) begin
    now <= now + 1;
    running <= now > 2;
    if (now == 20_000_000) $fatal(1, "the program does not end");
    if (exited) begin
      $display("\nend %0d", status);
      $finish;
    end
  end
endmodule
