// PicoSoC with a flash that only reads, and a terminal that types Enter and stops at the menu's prompt.
module bench (
    input logic clk
);
  // At the firmware's divisor.
  localparam int BitCycles = 106;
  localparam logic [9:0] Enter = {1'b1, 8'h0d, 1'b0};
  localparam logic [7:0] Leds = 3;

  logic [7:0] flash[1 << 21];
  initial $readmemh("hx8kdemo_fw.hex", flash);

  int now = 0, edges = 0;
  logic select_n, flash_clk, last_flash_clk = 0, to_flash, from_flash = 0;
  logic [31:0] command = 0, address;
  logic [71:0] recent = 0;
  // Repeated, since the UART keeps only the last byte and the firmware is not listening at first.
  wire [31:0] bit_index = now / BitCycles % 1024;

  picosoc soc (
      .clk,
      .resetn(now > 8),
      .iomem_addr(address),
      .iomem_ready(address[31:24] == Leds),
      .iomem_rdata(32'b0),
      .ser_rx(bit_index < 10 && now > 10_000 ? Enter[bit_index[3:0]] : 1'b1),
      .flash_csb(select_n),
      .flash_clk,
      .flash_io0_do(to_flash),
      .flash_io1_di(from_flash)
  );

  // A read is the byte 3 and an address, after which the flash sends a bit for each clock.
  wire [31:0] sent = edges - 32;
  always_ff @(negedge clk) begin
    last_flash_clk <= flash_clk;
    if (select_n) edges <= 0;
    else if (flash_clk && !last_flash_clk) begin
      if (edges < 32) command <= {command[30:0], to_flash};
      edges <= edges + 1;
    end else if (!flash_clk) begin
      from_flash <= edges >= 32 && command[31:24] == 3 && flash[command[20:0]+sent[23:3]][7-sent[2:0]];
    end
  end

  always_ff @(posedge clk) begin
    now <= now + 1;
    if (now == 50_000_000) $fatal(1, "the menu does not come");
    if (soc.simpleuart.reg_dat_we && !soc.simpleuart.reg_dat_wait) begin
      $write("%c", soc.mem_wdata[7:0]);
      recent <= {recent[63:0], soc.mem_wdata[7:0]};
    end
    if (recent == "Command> ") $finish;
  end
endmodule
