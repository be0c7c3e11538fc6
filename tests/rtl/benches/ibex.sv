// Ibex on the bench.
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
  // Ibex's own tests report to this address.
  logic [31:0] address;
  assign access.address = address == 32'h8fff_fff8 ? Finisher : address;

  ibex_top #(`PARAMETERS) top (
      .clk_i(clk),
      .rst_ni(running),
      .boot_addr_i(ResetAddress - 32'h80),
      .instr_req_o(fetch.valid),
      .instr_gnt_i(1'b1),
      .instr_addr_o(fetch.address),
      .instr_rvalid_i(fetched.valid),
      .instr_rdata_i(fetched.data),
      .data_req_o(access.valid),
      .data_gnt_i(1'b1),
      .data_we_o(access.write),
      .data_be_o(access.bytes),
      .data_addr_o(address),
      .data_wdata_o(access.data),
      .data_rvalid_i(accessed.valid),
      .data_rdata_i(accessed.data),
      .data_err_i(accessed.error),
      .irq_timer_i(timer_interrupt),
      .fetch_enable_i(ibex_pkg::IbexMuBiOn),
      .scan_rst_ni(1'b1)
  );

  assign {fetch.write, fetch.bytes, fetch.data} = '0;

  // Only with a write-back stage can a new instruction have to wait, for a loaded value.
  logic waited = 0;
  wire due = top.u_ibex_core.instr_valid_id && (top.u_ibex_core.instr_new_id || waited);
  wire waits = top.u_ibex_core.id_stage_i.stall_ld_hz;
  assign start = '{due && !waits, top.u_ibex_core.pc_id};
  assign writes[1] = '0;

  always_ff @(posedge clk) begin
    waited <= due && waits;
    writes[0] <= '{top.u_ibex_core.rf_we_wb, 6'(top.u_ibex_core.rf_waddr_wb), top.u_ibex_core.rf_wdata_wb};
  end
endmodule
