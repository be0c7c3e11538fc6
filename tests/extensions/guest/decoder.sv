// Decodes each of xevery's test vectors with its package, and prints the instruction's number and some operands.
module decoder;
  import xevery_pkg::*;

  logic [$bits(vector_t)-1:0] lines[0:`LINES-1];
  vector_t line;

  initial begin
    $readmemh("xevery.vectors", lines);
    for (int index = 0; index < `LINES; index++) begin
      line = lines[index];
      case (decode(line.word))
        OP_EV_TALLY: $display("ev.tally %0d,%0d", $signed(operand_wide(line.word)), $signed(operand_biased(line.word)));
        OP_EV_LW: $display("ev.lw %0d,%0d", $signed(operand_offset(line.word)), operand_stride(line.word));
        OP_EV_ROL: $display("ev.rol %0d", operand_step(line.word));
        OP_EV_ODD: $display("ev.odd %0d", line.rd_out == line.fourth_in - line.few_in && operand_few(line.word) >= 8);
        NO_OP: $display("nothing");
        default: $display("other");
      endcase
    end
    // `ev.tally` with the value that its last operand excepts.
    if (decode(32'h0045_200b) != NO_OP) $display("an exception was decoded");
  end
endmodule
