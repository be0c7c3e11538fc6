// VexRiscv on the bench, with two Wishbone ports. An instruction is noted as it retires.
//
//   +burst_wait=N   the wait states of a cache line's later words; by default, those of its first
//   +shared_bus     both ports go through a round-robin arbiter with a registered grant, as LiteX's do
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
  localparam logic [2:0] Incrementing = 3'b010;

  logic [1:0] asks, acknowledged, in_burst = 0;
  logic [29:0] word[2];
  logic [2:0] kind[2];
  logic [31:0] waited[2], waits[2], burst_wait;
  logic is_shared, has_bursts, grant = 0, ending = 0;

  initial begin
    is_shared  = $test$plusargs("shared_bus") != 0;
    has_bursts = $value$plusargs("burst_wait=%d", burst_wait) != 0;
  end

`ifdef COPROCESSOR
  logic valid, ready, responds, takes_response;
  logic [9:0] operation;
  logic [31:0] rs1, rs2, result;
  coprocessor coprocessor (.*);
`endif

  VexRiscv top (
`ifdef COPROCESSOR
      .CfuPlugin_bus_cmd_valid(valid),
      .CfuPlugin_bus_cmd_ready(ready),
      .CfuPlugin_bus_cmd_payload_function_id(operation),
      .CfuPlugin_bus_cmd_payload_inputs_0(rs1),
      .CfuPlugin_bus_cmd_payload_inputs_1(rs2),
      .CfuPlugin_bus_rsp_valid(responds),
      .CfuPlugin_bus_rsp_ready(takes_response),
      .CfuPlugin_bus_rsp_payload_outputs_0(result),
`endif
      .clk,
      .reset(!running),
      .externalResetVector(ResetAddress),
      .timerInterrupt(timer_interrupt),
      .iBusWishbone_STB(asks[0]),
      .iBusWishbone_ACK(acknowledged[0]),
      .iBusWishbone_ADR(word[0]),
      .iBusWishbone_CTI(kind[0]),
      .iBusWishbone_DAT_MISO(fetched.data),
      .dBusWishbone_STB(asks[1]),
      .dBusWishbone_ACK(acknowledged[1]),
      .dBusWishbone_ADR(word[1]),
      .dBusWishbone_CTI(kind[1]),
      .dBusWishbone_WE(access.write),
      .dBusWishbone_SEL(access.bytes),
      .dBusWishbone_DAT_MOSI(access.data),
      .dBusWishbone_DAT_MISO(accessed.data)
  );

  wire [1:0] is_granted = is_shared ? {grant, !grant} : 2'b11;
  assign waits[0] = !bench.slow_fetch ? 0 : has_bursts && in_burst[0] ? burst_wait : bench.fetch_wait;
  assign waits[1] = !bench.slow_access ? 0 : has_bursts && in_burst[1] ? burst_wait : bench.data_wait;
  assign acknowledged = asks & is_granted & {waited[1] >= waits[1], waited[0] >= waits[0]};
  assign fetch = '{valid: acknowledged[0], address: {word[0], 2'b0}, default: 0};
  assign {access.valid, access.address} = {acknowledged[1], word[1], 2'b0};

  // An instruction that traps leaves a bubble, which is noted in its place.
  wire is_awake = running && bench.now > 3;
  assign start = '{is_awake && (top.lastStageIsFiring || top.CsrPlugin_exception), top.lastStagePc};
  assign writes[1] = '0;

  always_ff @(posedge clk) begin
    foreach (waited[port]) begin
      waited[port] <= running && asks[port] && is_granted[port] && !acknowledged[port] ? waited[port] + 1 : 0;
      if (acknowledged[port]) in_burst[port] <= kind[port] == Incrementing;
    end
    if (!asks[grant] && asks[!grant]) grant <= !grant;
    writes[0] <= '{
        is_awake && top.lastStageRegFileWrite_valid,
        6'(top.lastStageRegFileWrite_payload_address),
        top.lastStageRegFileWrite_payload_data
    };
    if (start.valid && top.lastStageInstruction[6:0] == 7'h23 && top.writeBack_REGFILE_WRITE_DATA == Finisher) ending <= 1;
  end

`ifdef COUNTS_IN_RESET
  // This variant's counter has no reset, so it would count the bench's own.
  initial top.CsrPlugin_mcycle = -4;
`endif
endmodule
