//! A synthesisable package that decodes the instructions and their operands.

use std::fmt::{self, Formatter};

use tickrv_isa::Operand;

use super::vectors;
use crate::described::{Described, constant_name};

pub fn write(out: &mut Formatter<'_>, described: Described) -> fmt::Result {
    let operands = described.operands();
    writeln!(out, "// The decoder of {}", described.title())?;
    writeln!(out, "/* verilator lint_off UNUSED */\npackage {}_pkg;", described.extension.name)?;
    for (_, instruction) in described.instructions() {
        let name = constant_name(instruction.name());
        writeln!(out, "  localparam logic [31:0] MATCH_{name} = 32'h{:08x};", instruction.pattern)?;
        writeln!(out, "  localparam logic [31:0] MASK_{name} = 32'h{:08x};", instruction.mask)?;
    }
    for csr in described.csrs() {
        let name = constant_name(&csr.name);
        writeln!(out, "  localparam logic [11:0] CSR_{name} = 12'h{:03x};", csr.number)?;
        if let Some((slot, writable)) = csr.storage {
            let reset = described.isa.state[usize::from(slot)].reset;
            writeln!(out, "  localparam logic [31:0] RESET_{name} = 32'h{reset:08x};")?;
            writeln!(out, "  localparam logic [31:0] WRITABLE_{name} = 32'h{writable:08x};")?;
        }
    }

    let names = described.instructions().map(|(_, it)| format!(",\n    OP_{}", constant_name(it.name())));
    let top_bit = described.instructions().count().max(1).ilog2();
    writeln!(out, "\n  typedef enum logic [{top_bit}:0] {{\n    NO_OP{}\n  }} op_e;", names.collect::<String>())?;

    writeln!(out, "\n  // A register's number, or an immediate with its sign, scale and bias applied.")?;
    for (name, operand) in &operands {
        writeln!(
            out,
            "  function automatic logic [{}:0] operand_{name}(input logic [31:0] word);",
            width(operand) - 1
        )?;
        writeln!(out, "    operand_{name} = {};\n  endfunction\n", value(operand))?;
    }

    writeln!(out, "  // A 16-bit instruction lies in the low half of the word.")?;
    writeln!(out, "  function automatic op_e decode(input logic [31:0] word);\n    decode = NO_OP;")?;
    for (_, instruction) in described.instructions() {
        let name = constant_name(instruction.name());
        write!(out, "    if ((word & MASK_{name}) == MATCH_{name}")?;
        for (function, operand) in
            operands.iter().filter(|it| instruction.syntax.operands.iter().any(|own| **own == *it.1))
        {
            let (bits, reachable) = (width(operand), |&&value: &&u32| operand.extract(operand.scatter(value)) == value);
            let mut exceptions = operand.except.iter().filter(reachable);
            exceptions.try_for_each(|value| write!(out, " && operand_{function}(word) != {bits}'h{value:x}"))?;
        }
        writeln!(out, ") decode = OP_{name};")?;
    }
    writeln!(
        out,
        "  endfunction\n\n  // One line of the test vectors, as $readmemh gives it.\n  typedef struct packed {{"
    )?;
    vectors::columns(described).iter().try_for_each(|(name, _)| writeln!(out, "    logic [31:0] {name};"))?;
    writeln!(out, "  }} vector_t;\nendpackage\n/* verilator lint_on UNUSED */")
}

fn width(operand: &Operand) -> u32 {
    if operand.kind.is_register() { 5 } else { 32 }
}

fn value(operand: &Operand) -> String {
    let (bits, shift) = (width(operand), u32::from(operand.shift));
    let spare = bits.saturating_sub(operand.width() + shift);
    let mut parts = Vec::new();
    match operand.bits.first() {
        _ if spare == 0 => {}
        Some((sign, _)) if operand.kind.is_signed() => parts.push(format!("{{{spare}{{word[{sign}]}}}}")),
        _ => parts.push(format!("{spare}'b0")),
    }
    parts.extend(operand.bits.iter().map(|(high, low)| format!("word[{high}:{low}]")));
    parts.extend((shift > 0).then(|| format!("{}'b0", shift.min(bits))));
    let bias = if operand.bias == 0 { String::new() } else { format!(" + {bits}'h{:x}", operand.bias) };
    format!("{{{}}}{bias}", parts.join(", "))
}
