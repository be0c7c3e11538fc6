// CV32E40P on the bench.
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
  cv32e40p_top #(`PARAMETERS) top (
      .clk_i(clk),
      .rst_ni(running),
      .boot_addr_i(ResetAddress),
      .instr_req_o(fetch.valid),
      .instr_gnt_i(1'b1),
      .instr_addr_o(fetch.address),
      .instr_rvalid_i(fetched.valid),
      .instr_rdata_i(fetched.data),
      .data_req_o(access.valid),
      .data_gnt_i(1'b1),
      .data_we_o(access.write),
      .data_be_o(access.bytes),
      .data_addr_o(access.address),
      .data_wdata_o(access.data),
      .data_rvalid_i(accessed.valid),
      .data_rdata_i(accessed.data),
      .irq_i({24'b0, timer_interrupt, 7'b0}),
      .fetch_enable_i(1'b1)
  );

  assign {fetch.write, fetch.bytes, fetch.data} = '0;

  // The register file is written in every cycle of a long instruction. Only the last write is its result.
  wire loaded = top.core_i.regfile_we_wb && top.core_i.lsu_ready_wb && !top.core_i.data_misaligned_ex;
  wire divided = top.core_i.ex_stage_i.apu_valid && !top.core_i.ex_stage_i.apu_singlecycle;
  wire computed = top.core_i.regfile_alu_we_fw && (top.core_i.ex_ready || top.core_i.csr_access_ex || divided);

  // An instruction starts in the cycle after it leaves the decode stage.
  always_ff @(posedge clk) begin
    start <= '{running && top.core_i.id_valid && top.core_i.is_decoding, top.core_i.pc_id};
    writes[0] <= '{loaded, top.core_i.regfile_waddr_fw_wb_o, top.core_i.regfile_wdata};
    writes[1] <= '{computed, top.core_i.regfile_alu_waddr_fw, top.core_i.regfile_alu_wdata_fw};
  end
endmodule
