//! The interpreter's inner loop: a native `match` over pre-decoded operations, which build.rs generates from the
//! standard descriptions.
//!
//! It pays for a whole run of instructions as it enters it, so nothing is counted between jumps. An operation that
//! meets anything unusual leaves before it has changed anything; the rest of the run is refunded, and the general path
//! does that instruction.

use tickrv_float::Rounding;
use tickrv_isa::{Binary, Decoded, FloatOp, Instruction, Node, Unary, Width, register};
use tickrv_timing::Outcome;

use crate::graph::{Choice, EdgeId, Graph, StepId};
use crate::memory::{FIRST_STATE, Memory, Registers, SINK};
use crate::{Meter, float};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Op {
    pub code: u8,
    rounding: Rounding,
    length: u8,
    /// By operand index.
    registers: [u8; 4],
    immediate: u32,
    pc: u32,
    /// The first of a branch's two edges; or the edge that an indirect jump took last.
    pub edge: EdgeId,
}

impl Op {
    pub fn control(code: u8, edge: EdgeId) -> Self {
        Self { code, rounding: Rounding::NearestEven, length: 0, registers: [0; 4], immediate: 0, pc: 0, edge }
    }

    pub fn native(instruction: &Instruction, decoded: &Decoded, pc: u32, rounding: Rounding) -> Option<Self> {
        let code = CODES.get(usize::from(decoded.id)).copied().flatten()?;
        let mut op = Self { rounding, length: decoded.length, pc, ..Self::control(code, 0) };
        for node in &instruction.behaviour()?.1.nodes {
            match *node {
                Node::Field(index) => op.immediate = decoded.operands[usize::from(index)],
                Node::Read(index) => op.registers[usize::from(index)] = instruction.register(index, decoded),
                Node::Write { operand, .. } => {
                    let register = instruction.register(operand, decoded);
                    op.registers[usize::from(operand)] = if register == register::ZERO { SINK } else { register };
                }
                _ => {}
            }
        }
        Some(op)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    /// The edge's own cost, and that of the run that it leads to.
    pub cost: Meter,
    pub op: u32,
    pub pc: u32,
    pub count: u32,
}

impl Link {
    /// No deadline leaves time for it.
    pub const UNLINKED: Self = Self { cost: Meter(i64::MAX / 2), op: 0, pc: 1, count: 0 };
}

enum Flow {
    Next,
    Branch(bool),
    Jump(u32),
    Leave,
}

pub(crate) enum Exit {
    /// This step has not run.
    Before(StepId),
    /// The step has run, and its edge is not yet paid for.
    Along(EdgeId),
    /// The step has run, and has no edge yet for its choice.
    Unforeseen(StepId, Choice),
}

struct Hart<'a> {
    registers: &'a mut Registers,
    window: &'a mut [u8],
    window_start: u32,
    /// The offset in the window below which stores take the general path.
    store_floor: usize,
    misaligned_pc: u32,
}

impl Hart<'_> {
    #[inline(always)]
    fn get(&self, index: u8) -> u32 {
        self.registers.words[usize::from(index)]
    }

    #[inline(always)]
    fn set(&mut self, index: u8, value: u32) {
        self.registers.words[usize::from(index)] = value;
    }

    #[inline(always)]
    fn float(&mut self, op: FloatOp, arguments: [u32; 3], rounding: Rounding) -> u32 {
        float::apply(op, arguments, rounding, &mut self.registers.fflags)
    }

    #[inline(always)]
    fn offset(&self, width: Width, address: u32) -> Option<usize> {
        address.is_multiple_of(width.bytes()).then_some(address.wrapping_sub(self.window_start) as usize)
    }

    #[inline(always)]
    fn load(&self, width: Width, signed: bool, address: u32) -> Option<u32> {
        let (offset, size) = (self.offset(width, address)?, width.bytes() as usize);
        let mut bytes = [0; 4];
        bytes[..size].copy_from_slice(self.window.get(offset..offset + size)?);
        let value = u32::from_le_bytes(bytes);
        Some(if signed { width.sign_extend(value) } else { value })
    }

    #[inline(always)]
    fn store(&mut self, width: Width, address: u32, value: u32) -> Option<()> {
        let offset = self.offset(width, address).filter(|&offset| offset >= self.store_floor)?;
        let size = width.bytes() as usize;
        self.window.get_mut(offset..offset + size)?.copy_from_slice(&value.to_le_bytes()[..size]);
        Some(())
    }
}

// Some values, such as a branch's target, are worked out when the instruction is decoded and not here.
#[allow(unused_variables, clippy::identity_op)]
mod native {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/native.rs"));
}

use native::CODES;
pub(crate) use native::{GOTO, LEAVE};

/// Where a stretch of interpretation begins and must end.
pub(crate) struct Stretch {
    pub first: StepId,
    /// The bits that must be clear in a jump's target.
    pub misaligned_pc: u32,
    /// An indirect jump to this address ends the stretch.
    pub return_to: u32,
}

/// Runs for as long as `meter` has time for whole runs. It must have time for the first.
#[inline(never)]
pub(crate) fn run(graph: &mut Graph, memory: &mut Memory, meter: &mut Meter, stretch: Stretch) -> Exit {
    let bounds = memory.window();
    let (registers, window) = memory.split();
    let store_floor = (bounds.store_start - u64::from(bounds.start)) as usize;
    let mut hart =
        Hart { registers, window, window_start: bounds.start, store_floor, misaligned_pc: stretch.misaligned_pc };
    let mut paid = *meter + graph.step(stretch.first).ahead;
    let mut at = graph.step(stretch.first).op as usize;
    let exit = loop {
        let (ops, links) = (graph.ops.as_slice(), graph.links.as_mut_slice());
        let mut follow = |link: &mut Link| {
            let after = paid + link.cost;
            after.has_time().then(|| {
                (paid, link.count) = (after, link.count.wrapping_add(1));
                link.op as usize
            })
        };
        let end = loop {
            let op = &ops[at];
            let edge = match native::execute(op, &mut hart) {
                Flow::Next => {
                    at += 1;
                    continue;
                }
                Flow::Branch(false) => op.edge,
                Flow::Branch(true) => op.edge + 1,
                Flow::Jump(target) if target != stretch.return_to && links[op.edge as usize].pc == target => op.edge,
                Flow::Jump(target) => break Ok(target),
                Flow::Leave => break Err(None),
            };
            match follow(&mut links[edge as usize]) {
                Some(next) => at = next,
                None => break Err(Some(edge)),
            }
        };
        let id = graph.op_steps[at];
        let next_pc = match end {
            Ok(target) => target,
            Err(Some(edge)) => break Exit::Along(edge),
            Err(None) => {
                paid = paid - graph.step(id).ahead;
                break Exit::Before(id);
            }
        };
        let outcome = Outcome { taken: true, ..Outcome::default() };
        let choice = Choice { outcome, next_pc, float: graph.context(graph.step(id).key).float };
        let Some(edge) = graph.find_edge(id, choice) else { break Exit::Unforeseen(id, choice) };
        graph.ops[at].edge = edge;
        match (next_pc != stretch.return_to).then(|| follow(&mut graph.links[edge as usize])).flatten() {
            Some(next) => at = next,
            None => break Exit::Along(edge),
        }
    };
    *meter = paid;
    exit
}
