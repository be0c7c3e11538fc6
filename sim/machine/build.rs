//! Turns the standard descriptions' bodies into the interpreter's handlers. See src/interpreter.rs.

use std::fmt::{self, Write};
use std::path::PathBuf;

use tickrv_isa::{Body, Instruction, Isa, MAX_OPERANDS, Node, OperandKind, Precision, Size, SystemCall, Value};

/// The commonest instructions in compiled code. Each also gets a handler for every one of them, and every jump, that
/// can follow it, which saves a dispatch.
const COMMON: [&str; 14] =
    ["addi", "lw", "sw", "add", "slli", "srli", "andi", "lbu", "lui", "xor", "or", "and", "sub", "mul"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const PARAMETERS: &str = "(ops: &[Op], registers: &mut Registers, fast: &mut FastPath<'_>) -> Flow";
    let isa = Isa::standard();
    let fast: Vec<(usize, &Instruction, &Body)> = (isa.instructions.iter().enumerate())
        .filter_map(|(id, instruction)| Some((id, instruction, instruction.behaviour()?.1)))
        .filter(|(_, instruction, body)| is_fast(instruction, body))
        .collect();
    let (mut source, mut singles, mut pairs) = (String::new(), String::new(), String::new());
    for &(id, instruction, body) in &fast {
        // Extensions that share an instruction each have a copy.
        let name = format!("{}_{id}", instruction.name().replace('.', "_"));
        writeln!(singles, "        {id} => run_{name},")?;
        writeln!(
            source,
            "fn run_{name}{PARAMETERS} {{\n    let [op, next, ..] = ops else {{ return Flow::leave(ops) }};"
        )?;
        let flow = write_body(&mut source, instruction, body)?;
        writeln!(source, "    {flow}\n}}\n")?;
        let is_common = |instruction: &Instruction| COMMON.contains(&instruction.name());
        for &(second_id, second, second_body) in fast.iter().filter(|_| is_common(instruction)) {
            if is_common(second) || second_body.jump().is_some() {
                let name = format!("run_{name}_{}", second.name());
                writeln!(pairs, "        ({id}, {second_id}) => {name},")?;
                writeln!(source, "fn {name}{PARAMETERS} {{")?;
                writeln!(source, "    let [op, second, next, ..] = ops else {{ return Flow::leave(ops) }};")?;
                write_body(&mut source, instruction, body)?;
                writeln!(source, "    let (op, ops) = (second, &ops[1..]);")?;
                let flow = write_body(&mut source, second, second_body)?;
                writeln!(source, "    {flow}\n}}\n")?;
            }
        }
    }
    for (name, key, arms) in [("single", "InstructionId", singles), ("pair", "(InstructionId, InstructionId)", pairs)] {
        writeln!(source, "pub(super) fn {name}(key: {key}) -> Option<Handler> {{")?;
        writeln!(source, "    Some(match key {{\n{arms}        _ => return None,\n    }})\n}}\n")?;
    }
    std::fs::write(PathBuf::from(std::env::var("OUT_DIR")?).join("handlers.rs"), source)?;
    Ok(())
}

/// Whether an `Op` can hold the operands, and the handler can give up before it has changed anything.
fn is_fast(instruction: &Instruction, body: &Body) -> bool {
    // A float operation keeps its rounding mode where others keep their immediate.
    let is_immediate = |node: &&Node| matches!(node, Node::Field(_) | Node::Float { .. });
    let registers = instruction.syntax.operands.iter().filter(|operand| operand.kind.is_register());
    let registers_fit = registers.count() <= if body.loads() || body.stores() { 3 } else { 4 };
    let no_register_numbers = body.nodes.iter().all(|node| match *node {
        Node::Field(index) => {
            let kind = instruction.syntax.operands[usize::from(index)].kind;
            !kind.is_register() && kind != OperandKind::Rounding
        }
        _ => true,
    });
    let read_and_written = (0..MAX_OPERANDS).any(|index| body.reads(index) && body.writes(index));
    registers_fit
        && no_register_numbers
        && !read_and_written
        && !body.is_sequence()
        && !body.is_system()
        && !body.has_latency()
        && body.nodes.iter().filter(is_immediate).count() <= 1
        && body.nodes.iter().filter(|node| matches!(node, Node::Store { .. })).count() <= 1
}

/// Writes the statements for `op`, and gives the expression that carries on.
fn write_body(out: &mut String, instruction: &Instruction, body: &Body) -> Result<String, fmt::Error> {
    let mut flow = "(next.handler)(&ops[1..], registers, fast)".to_owned();
    let fields = vec![0; instruction.syntax.operands.len()];
    let register = |operand: u8| format!("op.registers[{}]", instruction.register_rank(operand));
    let is_float = |operand: u8| instruction.syntax.operands[usize::from(operand)].kind == OperandKind::FloatRegister;
    for (index, node) in body.nodes.iter().enumerate() {
        let unless = |guard: Option<Value>| guard.map_or(String::new(), |guard| format!("v{guard} == 0 || "));
        let leave_if = |condition: String| format!("if {condition} {{ return Flow::leave(ops); }}");
        let define = |value: String| format!("let v{index} = {value};");
        let line = match *node {
            Node::Constant(constant) => define(format!("{constant}u32")),
            Node::Field(_) => define("op.immediate".into()),
            Node::Read(operand) if is_float(operand) => define(format!("registers.double({})", register(operand))),
            Node::Wide(op, a, b) => {
                let cast = if op.gives_wide() { "" } else { " as u32" };
                define(format!("Wide::{op:?}.apply(v{a} as u64, v{b} as u64){cast}"))
            }
            Node::Read(operand) => define(format!("registers.get({})", register(operand))),
            Node::ReadState(slot) => define(format!("registers.get(FIRST_STATE + {slot})")),
            Node::Pc => define("op.next_pc.wrapping_sub(4)".into()),
            Node::NextPc => define("op.next_pc".into()),
            Node::Unary(op, a) => define(format!("Unary::{op:?}.apply(v{a})")),
            Node::Binary(op, a, b) => define(format!("Binary::{op:?}.apply(v{a}, v{b})")),
            Node::Select { condition, then, otherwise } => {
                define(format!("if v{condition} != 0 {{ v{then} }} else {{ v{otherwise} }}"))
            }
            Node::Float { op, precision, arguments: [a, b, c] } => {
                let arguments =
                    format!("[v{a} as u64, v{b} as u64, v{c} as u64], op.rounding(), &mut registers.fflags");
                let cast = if op.gives_float() && precision == Precision::Double { "" } else { " as u32" };
                define(format!("float::apply(FloatOp::{op:?}, Precision::{precision:?}, {arguments}){cast}"))
            }
            Node::Load { size, signed, address, guard: None } => format!(
                "let Some(loaded) = fast.load(op, Size::{size:?}, {signed}, v{address}) else {{ return Flow::leave(ops) }}; {}",
                define(format!("loaded{}", if size == Size::Double { "" } else { " as u32" }))
            ),
            Node::System { call: SystemCall::Trap, guard: Some(guard), .. } => leave_if(format!("v{guard} != 0")),
            Node::Jump { target, guard } if body.constant(target, &fields, 0, 0).is_some() => {
                flow = guard.map_or("branch(op, true, registers, fast)".into(), |guard| {
                    format!("branch(op, v{guard} != 0, registers, fast)")
                });
                continue;
            }
            Node::Jump { target, guard: None } => {
                flow = format!("jump(ops, v{target}, registers, fast)");
                leave_if(format!("v{target} & fast.misaligned_pc != 0"))
            }
            // A store that does not happen costs no wait states, and so is not the usual case.
            Node::Store { size, address, value, guard } => leave_if(format!(
                "{}fast.store(op, Size::{size:?}, v{address}, v{value} as u64).is_none()",
                unless(guard)
            )),
            Node::Write { operand, value } if is_float(operand) => {
                format!("registers.set_double({}, v{value});", register(operand))
            }
            Node::Write { operand, value } => format!("registers.set({}, v{value});", register(operand)),
            Node::WriteState { slot, value } => format!("registers.set(FIRST_STATE + {slot}, v{value});"),
            _ => panic!("{} has a node that the generator does not know: {node:?}", instruction.name()),
        };
        writeln!(out, "    {line}")?;
    }
    Ok(flow)
}
