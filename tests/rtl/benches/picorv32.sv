// PicoRV32 on the bench. Its one bus serves both ports, and requests are taken from the look-ahead interface.
module hart
  import bench_pkg::*;
(
    input  logic     clk,
    input  logic     running,
    input  logic     timer_interrupt,
    output request_t fetch,
    input  answer_t  fetched,
    output request_t access,
    input  answer_t  accessed,
    output start_t   start,
    output write_t   writes[2]
);
  request_t request;
  logic reads, trap;

`ifdef COPROCESSOR
  logic valid, busy, ready;
  logic [31:0] word, rs1, rs2, product;
  coprocessor coprocessor (.*);

  picorv32 #(.PROGADDR_RESET(ResetAddress), .ENABLE_PCPI(1), `PARAMETERS) top (
      .pcpi_valid(valid),
      .pcpi_insn(word),
      .pcpi_rs1(rs1),
      .pcpi_rs2(rs2),
      .pcpi_wait(busy),
      .pcpi_ready(ready),
      .pcpi_wr(ready),
      .pcpi_rd(product),
`else
  picorv32 #(.PROGADDR_RESET(ResetAddress), `PARAMETERS) top (
`endif
      .clk,
      .resetn(running && !trap),
      .trap,
      .mem_la_read(reads),
      .mem_la_write(request.write),
      .mem_la_wstrb(request.bytes),
      .mem_la_addr(request.address),
      .mem_la_wdata(request.data),
      .mem_ready(fetched.valid || accessed.valid),
      .mem_rdata(fetched.data | accessed.data)
  );

  wire fetches = top.mem_do_prefetch || top.mem_do_rinst;
  assign request.valid = reads || request.write;
  assign fetch = fetches ? request : '0;
  assign access = fetches ? '0 : request;

  logic launched = 0;
  assign start = '{launched, top.reg_pc};
  assign writes[1] = '0;

  always_ff @(posedge clk) begin
    launched <= running && !trap && top.launch_next_insn;
    writes[0] <= '{top.cpuregs_write, 6'(top.latched_rd), top.cpuregs_wrdata};
    if (trap && !$test$plusargs("restart")) $fatal(1, "PicoRV32 has halted at %h", top.reg_pc);
  end
endmodule
