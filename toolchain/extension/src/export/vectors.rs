//! Test vectors for `$readmemh`: on each line one instruction, with all that it reads and all that it gives.

use std::collections::BTreeSet;
use std::fmt::{self, Formatter};

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickrv_isa::{Body, InstructionId, Isa, Node, Operand, OperandKind, Piece, Style, SystemCall};

use crate::described::{Described, Names, piece_after};
use crate::examples;
use crate::trial::{Access, Hart, Trial, occurrence};

const INTEGER_EDGES: [u32; 8] = [0, 1, 2, u32::MAX, i32::MAX as u32, 1 << 31, 0xffff, 0x1_0000];
/// Zeros, ones, infinities, both kinds of NaN, and the ends of the normal and subnormal ranges.
const FLOAT_EDGES: [u32; 12] = [
    0,
    0x8000_0000,
    0x3f80_0000,
    0xbf80_0000,
    0x7f80_0000,
    0xff80_0000,
    0x7fc0_0000,
    0x7f80_0001,
    0x7f7f_ffff,
    0x0080_0000,
    0x007f_ffff,
    1,
];

/// What a column holds for a trial.
type Reader<'a> = Box<dyn Fn(&Trial) -> u32 + 'a>;

/// The columns that the extension has a use for, in order.
pub fn columns(described: Described<'_>) -> Vec<(String, Reader<'_>)> {
    let (isa, mut names, mut columns) = (described.isa, Names::default(), Vec::<(String, Reader)>::new());
    let mut add = |name: &str, reader| columns.push((names.fresh(name), reader));
    let nodes = || described.bodies().flat_map(|body| &body.nodes);
    add("word", Box::new(move |trial| word(isa, trial)));
    for (name, operand) in described.operands().into_iter().filter(|(_, operand)| operand.kind.is_register()) {
        let index_in = move |id| isa.instruction(id).syntax.operands.iter().position(|it| **it == *operand);
        let usages = || described.instructions().filter_map(|(id, _)| Some(described.usage(id, index_in(id)?)));
        // A double takes two columns, its high word first.
        let words: &[(&str, u32)] = if operand.is_double { &[("_high", 32), ("_low", 0)] } else { &[("", 0)] };
        for (direction, is_out) in [("in", false), ("out", true)] {
            for &(word, shift) in words.iter().filter(|_| usages().any(|it| if is_out { it.writes } else { it.reads }))
            {
                let held = move |trial: &Trial| {
                    let hart = if is_out { &trial.after } else { &trial.before };
                    index_in(trial.decoded.id).map_or(0, |index| hart.operand(operand, trial.decoded.operands[index]))
                };
                add(&format!("{name}{word}_{direction}"), Box::new(move |trial| (held(trial) >> shift) as u32));
            }
        }
    }
    let uses_csrs =
        nodes().any(|it| matches!(it, Node::System { call: SystemCall::ReadCsr | SystemCall::WriteCsr, .. }));
    let named = nodes().filter_map(|node| match *node {
        Node::ReadState(slot) | Node::WriteState { slot, .. } => Some(slot),
        _ => None,
    });
    let numbered = isa.csrs.iter().filter_map(|csr| csr.storage).filter(|_| uses_csrs).map(|(slot, _)| slot);
    for slot in named.chain(numbered).map(usize::from).collect::<BTreeSet<_>>() {
        add(&format!("{}_in", isa.state[slot].name), Box::new(move |trial| trial.before.state[slot]));
        add(&format!("{}_out", isa.state[slot].name), Box::new(move |trial| trial.after.state[slot]));
    }
    if uses_csrs || nodes().any(|node| matches!(node, Node::Float { .. })) {
        add("frm", Box::new(|trial| trial.before.frm));
        add("fflags", Box::new(|trial| trial.after.flags));
    }
    for (kind, is_store) in [("load", false), ("store", true)] {
        let accesses = |node: &Node| match (*node, is_store) {
            (Node::Store { size, .. }, true) | (Node::Load { size, .. }, false) => size.offsets().count(),
            _ => 0,
        };
        let count = |body: &Body| body.nodes.iter().map(accesses).sum();
        for index in 0..described.bodies().map(count).max().unwrap_or(0) {
            type Part = fn(&Access) -> u32;
            let parts: [(&str, Part); 3] =
                [("bytes", |it| it.width.bytes()), ("address", |it| it.address), ("data", |it| it.value)];
            for (part, read) in parts {
                let reader = move |trial: &Trial| {
                    [&trial.loads, &trial.stores][usize::from(is_store)].get(index).map_or(0, read)
                };
                add(&format!("{kind}{index}_{part}"), Box::new(reader));
            }
        }
    }
    if nodes().any(|node| matches!(node, Node::Pc | Node::NextPc | Node::Jump { .. })) {
        add("pc_in", Box::new(|trial| trial.before.pc));
        add("pc_out", Box::new(|trial| trial.after.pc));
    }
    if described.bodies().any(Body::has_latency) {
        add("latency", Box::new(|trial| trial.latency.unwrap_or(0)));
    }
    if nodes().any(|node| matches!(node, Node::System { .. }))
        || described.instructions().any(|(_, it)| it.rounding_operand().is_some())
    {
        add("traps", Box::new(|trial| trial.trap.is_some().into()));
        add("cause", Box::new(|trial| trial.trap.unwrap_or(0)));
    }
    columns
}

fn word(isa: &Isa, trial: &Trial) -> u32 {
    isa.instruction(trial.decoded.id).encode(&trial.decoded.operands).expect("its operands were chosen to fit")
}

pub fn write(out: &mut Formatter<'_>, described: Described, count: u32) -> fmt::Result {
    let (isa, columns) = (described.isa, columns(described));
    let names: Vec<&str> = columns.iter().map(|(name, _)| name.as_str()).collect();
    writeln!(out, "// Test vectors for {}\n// {}", described.title(), names.join(" "))?;
    let mut write_line = |trial: &Trial| {
        let cells: Vec<String> = columns.iter().map(|(_, read)| format!("{:08x}", read(trial))).collect();
        let text = isa.disassemble(&trial.decoded, trial.before.pc, Style { no_aliases: true, ..Style::default() });
        writeln!(out, "{} // {text}", cells.join("_"))
    };
    // Hidden state goes on from line to line, as hardware cannot be told to load it.
    let mut state = Hart::at_reset(isa);
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for (id, _) in std::iter::repeat_n(described.instructions(), count as usize).flatten() {
        if let Some(trial) = random_trial(isa, id, &state, &mut random) {
            write_line(&trial)?;
            state = trial.after;
        }
    }
    described.examples().filter_map(|example| examples::run(described, example).ok()).try_for_each(|it| write_line(&it))
}

/// `None` if it needs a whole machine.
fn random_trial(isa: &Isa, id: InstructionId, last: &Hart, random: &mut ChaCha8Rng) -> Option<Trial> {
    let decoded = occurrence(isa, id, |_, operand| (0..4).map(|_| field(operand, random)).collect());
    let mut hart = Hart {
        state: last.state.clone(),
        elements: last.elements.clone(),
        background: |address| (address.wrapping_mul(0x9e37_79b9) >> 24) as u8,
        frm: random.random_range(0..5),
        pc: random.random::<u32>() & !3,
        ..Hart::at_reset(isa)
    };
    for (slot, writable) in isa.csrs.iter().filter(|csr| csr.number < 0xc00).filter_map(|csr| csr.storage) {
        let word = &mut hart.state[usize::from(slot)];
        *word = *word & !writable | integer(random) & writable;
    }
    let syntax = &isa.instruction(id).syntax;
    for (index, operand) in syntax.operands.iter().enumerate() {
        let value = match (operand.kind, piece_after(syntax, index)) {
            (OperandKind::FloatRegister, _) if operand.is_double => double(random),
            (OperandKind::FloatRegister, _) => float(random).into(),
            (OperandKind::IntegerRegister, Some(Piece::Open | Piece::Close)) => (random.random::<u32>() & !3).into(),
            (OperandKind::IntegerRegister, _) => integer(random).into(),
            _ => continue,
        };
        hart.set_operand(operand, decoded.operands[index], value);
    }
    Trial::run(isa, decoded, hart).ok()
}

fn field(operand: &Operand, random: &mut ChaCha8Rng) -> u32 {
    let (least, greatest) = operand.range();
    match random.random_range(0..8) {
        0 => least as u32,
        1 => greatest as u32,
        _ => operand.extract(random.random()),
    }
}

fn integer(random: &mut ChaCha8Rng) -> u32 {
    match random.random_range(0..4) {
        0 => *INTEGER_EDGES.choose(random).expect("there are some"),
        1 => random.random(),
        2 => random.random::<u32>() >> random.random_range(0..32),
        _ => (random.random::<i32>() >> random.random_range(0..32)) as u32,
    }
}

fn float(random: &mut ChaCha8Rng) -> u32 {
    match random.random_range(0..4) {
        0 => *FLOAT_EDGES.choose(random).expect("there are some"),
        1 => random.random(),
        2 => (random.random_range(-16..=16) as f32).to_bits(),
        _ => random.random_range(-100.0f32..100.0).to_bits(),
    }
}

fn double(random: &mut ChaCha8Rng) -> u64 {
    const EDGES: [u64; 6] = [0x7ff8 << 48, 0x7ff0 << 48 | 1, f64::MAX.to_bits(), 1 << 52, (1 << 52) - 1, 1];
    match random.random_range(0..4) {
        0 => *EDGES.choose(random).expect("there are some"),
        1 => random.random(),
        // The bits of a widened NaN differ from host to host.
        2 => Some(f64::from(f32::from_bits(float(random)))).filter(|it| !it.is_nan()).unwrap_or(0.0).to_bits(),
        _ => random.random_range(-100.0f64..100.0).to_bits(),
    }
}
