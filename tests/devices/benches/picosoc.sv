// PicoSoC with a flash that serves plain reads, and answers all else with zeros.
module bench (
    input  logic clk,
    input  logic serial_rx,
    output logic serial_tx
);
    logic [3:0] age = 0;
    logic deselected, flash_clock, last_clock = 0, to_flash, from_flash = 0;
    logic [7:0] flash[0:2**21-1];
    logic [31:0] address, command, count;
    initial $readmemh("flash.hex", flash);

    picosoc soc (
        .clk, .resetn(&age), .iomem_addr(address), .iomem_ready(address[31:24] == 3), .iomem_rdata(0),
        .ser_tx(serial_tx), .ser_rx(serial_rx), .flash_csb(deselected), .flash_clk(flash_clock),
        .flash_io0_do(to_flash), .flash_io0_di(0), .flash_io1_di(from_flash), .flash_io2_di(0), .flash_io3_di(0)
    );

    always @(posedge clk) if (!(&age)) age <= age + 1;

    always @(negedge clk) begin
        last_clock <= flash_clock;
        if (deselected) begin
            count <= 0;
            from_flash <= 0;
        end else if (flash_clock && !last_clock) begin
            if (count < 32) command <= {command[30:0], to_flash};
            count <= count + 1;
        end else if (!flash_clock && count >= 32 && command[31:24] == 3) begin
            from_flash <= flash[command[20:0]+(count-32)/8][7-count%8];
        end
    end
endmodule
