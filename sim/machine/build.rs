//! Turns the standard descriptions' bodies into the interpreter's handlers. See src/interpreter.rs.

use std::fmt::{self, Write};
use std::path::PathBuf;

use tickrv_isa::{Body, Instruction, Isa, MAX_OPERANDS, Node, OperandKind, SystemCall, Value};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let isa = Isa::standard();
    let (mut source, mut handlers) = (String::new(), Vec::new());
    for instruction in &isa.instructions {
        let Some((_, body)) = instruction.behaviour().filter(|(_, body)| is_native(instruction, body)) else {
            handlers.push("None".to_owned());
            continue;
        };
        let name = format!("run_{}", instruction.name().replace('.', "_"));
        writeln!(source, "fn {name}(ops: &[Op], registers: &mut Registers, bus: &mut Bus<'_>) -> Flow {{")?;
        write_body(&mut source, instruction, body)?;
        writeln!(source, "}}\n")?;
        handlers.push(format!("Some({name})"));
    }
    writeln!(source, "/// By instruction id.")?;
    writeln!(source, "pub(super) static HANDLERS: [Option<Handler>; {}] = [{}];", handlers.len(), handlers.join(", "))?;
    std::fs::write(PathBuf::from(std::env::var("OUT_DIR")?).join("native.rs"), source)?;
    Ok(())
}

/// Whether an `Op` can hold the operands, and the handler can give up before it has changed anything.
fn is_native(instruction: &Instruction, body: &Body) -> bool {
    let is_immediate = |node: &&Node| matches!(node, Node::Field(_));
    let registers_fit = (instruction.syntax.operands.iter().enumerate())
        .all(|(index, operand)| index < 4 || !operand.kind.is_register());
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
        && !body.is_system()
        && !body.has_latency()
        && body.nodes.iter().filter(is_immediate).count() <= 1
        && body.nodes.iter().filter(|node| matches!(node, Node::Store { .. })).count() <= 1
}

fn write_body(out: &mut String, instruction: &Instruction, body: &Body) -> fmt::Result {
    writeln!(out, "    let [op, next, ..] = ops else {{ return Flow::leave(ops) }};")?;
    let mut flow = "(next.handler)(&ops[1..], registers, bus)".to_owned();
    let fields = vec![0; instruction.syntax.operands.len()];
    for (index, node) in body.nodes.iter().enumerate() {
        let unless = |guard: Option<Value>| guard.map_or(String::new(), |guard| format!("v{guard} == 0 || "));
        let leave_if = |condition: String| format!("if {condition} {{ return Flow::leave(ops); }}");
        let define = |value: String| format!("let v{index} = {value};");
        let line = match *node {
            Node::Constant(constant) => define(format!("{constant}u32")),
            Node::Field(_) => define("op.immediate".into()),
            Node::Read(operand) => define(format!("registers.get(op.registers[{operand}])")),
            Node::ReadState(slot) => define(format!("registers.get(FIRST_STATE + {slot})")),
            Node::Pc => define("op.pc".into()),
            Node::NextPc => define("op.pc.wrapping_add(op.length.into())".into()),
            Node::Unary(op, a) => define(format!("Unary::{op:?}.apply(v{a})")),
            Node::Binary(op, a, b) => define(format!("Binary::{op:?}.apply(v{a}, v{b})")),
            Node::Select { condition, then, otherwise } => {
                define(format!("if v{condition} != 0 {{ v{then} }} else {{ v{otherwise} }}"))
            }
            Node::Float { op, arguments: [a, b, c] } => {
                define(format!("float::apply(FloatOp::{op:?}, [v{a}, v{b}, v{c}], op.rounding, &mut registers.fflags)"))
            }
            Node::Load { width, signed, address, guard: None } => format!(
                "let Some(v{index}) = bus.load(Width::{width:?}, {signed}, v{address}) else {{ return Flow::leave(ops) }};"
            ),
            Node::System { call: SystemCall::Trap, guard: Some(guard), .. } => leave_if(format!("v{guard} != 0")),
            Node::Jump { target, guard } if body.constant(target, &fields, 0, 0).is_some() => {
                flow =
                    guard.map_or("Flow::branch(op, true)".into(), |guard| format!("Flow::branch(op, v{guard} != 0)"));
                continue;
            }
            Node::Jump { target, guard: None } => {
                flow = format!("Flow::jump(ops, v{target})");
                leave_if(format!("v{target} & bus.misaligned_pc != 0"))
            }
            // A store that does not happen costs no wait states, and so is not the usual case.
            Node::Store { width, address, value, guard } => {
                leave_if(format!("{}bus.store(Width::{width:?}, v{address}, v{value}).is_none()", unless(guard)))
            }
            Node::Write { operand, value } => format!("registers.set(op.registers[{operand}], v{value});"),
            Node::WriteState { slot, value } => format!("registers.set(FIRST_STATE + {slot}, v{value});"),
            _ => panic!("{} has a node that the generator does not know: {node:?}", instruction.name()),
        };
        writeln!(out, "    {line}")?;
    }
    writeln!(out, "    {flow}")
}
