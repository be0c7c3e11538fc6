//! The interpreter's fast path: threaded code over pre-decoded operations, whose handlers build.rs generates from the
//! standard descriptions. Each handler ends by calling the next, which the optimiser turns into a jump. A chain of
//! such calls is short, so nothing depends on that.
//!
//! It pays for a whole run of instructions as it enters it, so nothing is counted between jumps. An operation that
//! meets anything unusual leaves before it has changed anything; the rest of the run is refunded, and the slow path
//! does that instruction.

use tickrv_float::Rounding;
use tickrv_isa::{Binary, Decoded, FloatOp, Instruction, InstructionId, Node, Unary, Width, register};

use crate::graph::{EdgeId, EdgeLabel, Graph, InsnId, NO_EDGE};
use crate::memory::{FIRST_STATE, Memory, PAGE, Registers, SINK};
use crate::{Budget, float};

/// The cycles after which handlers stop calling each other.
const MAX_CHAIN: i64 = 1024;

/// Runs the first of `ops`, and carries on for as long as nothing is unusual.
type Handler = fn(ops: &[Op], &mut Registers, &mut FastPath<'_>) -> Flow;

#[derive(Clone, Copy)]
pub(crate) struct Op {
    handler: Handler,
    id: InstructionId,
    /// False if it leaves its instruction to the slow path.
    pub is_fast: bool,
    rounding: Rounding,
    length: u8,
    /// By operand index.
    registers: [u8; 4],
    immediate: u32,
    pc: u32,
    /// The first of a branch's two edges; or the edge that an indirect jump took last.
    pub edge: EdgeId,
    /// Where the links of that edge and the next lead. With a copy here, the next run begins a load sooner.
    pub targets: [u32; 2],
}

impl Op {
    pub const LEAVE: Self = Self {
        handler: |ops, _, _| Flow::leave(ops),
        id: InstructionId::MAX,
        is_fast: false,
        rounding: Rounding::NearestEven,
        length: 0,
        registers: [0; 4],
        immediate: 0,
        pc: 0,
        edge: NO_EDGE,
        targets: [0; 2],
    };

    /// Ends a run by following its last instruction's edge.
    pub fn goto(edge: EdgeId) -> Self {
        Self { handler: |ops, registers, fast| follow::<0>(&ops[0], registers, fast), edge, ..Self::LEAVE }
    }

    /// Has it run `next` too, if there is a handler for the two; and otherwise only itself.
    pub fn pair_with(&mut self, next: &Self) {
        self.handler = native::pair((self.id, next.id)).or(native::single(self.id)).unwrap_or(self.handler);
    }

    pub fn at(self, pc: u32) -> Self {
        Self { pc, ..self }
    }

    pub fn fast(instruction: &Instruction, decoded: &Decoded, rounding: Rounding) -> Option<Self> {
        let handler = native::single(decoded.id)?;
        let mut op = Self { handler, id: decoded.id, is_fast: true, rounding, length: decoded.length, ..Self::LEAVE };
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
    pub cost: Budget,
    pub op: u32,
    pub pc: u32,
    pub count: u32,
}

impl Link {
    /// No deadline leaves time for it.
    pub const UNLINKED: Self = Self { cost: Budget(i64::MAX / 2), op: 0, pc: 1, count: 0 };
}

/// How a run ended. Two words, so that it comes back in registers.
struct Flow {
    /// The operations from the one that ended it on; or 0 if `value` is the edge to follow.
    left: u32,
    /// An indirect jump's target; or an odd number if the operation has not run.
    value: u32,
}

impl Flow {
    #[inline(always)]
    fn jump(ops: &[Op], target: u32) -> Self {
        Self { left: ops.len() as u32, value: target }
    }

    #[inline(always)]
    fn leave(ops: &[Op]) -> Self {
        std::hint::cold_path();
        Self::jump(ops, 1)
    }
}

pub(crate) enum Exit {
    /// This instruction has not run.
    Before(InsnId),
    /// The instruction has run, and its edge is not yet paid for.
    Along(EdgeId),
    /// The instruction has run, and has no edge yet for its label.
    NoEdge(InsnId, EdgeLabel),
}

/// Goes along the first or the second edge of `op`.
#[inline(always)]
fn follow<const SIDE: usize>(op: &Op, registers: &mut Registers, fast: &mut FastPath<'_>) -> Flow {
    let (edge, target) = (op.edge as usize + SIDE, op.targets[SIDE] as usize);
    if let Some(link) = fast.links.get_mut(edge)
        && (fast.budget + link.cost).has_time()
        && let Some(first) = fast.ops.get(target)
    {
        (fast.budget, link.count) = (fast.budget + link.cost, link.count.wrapping_add(1));
        return (first.handler)(&fast.ops[target..], registers, fast);
    }
    std::hint::cold_path();
    Flow { left: 0, value: edge as EdgeId }
}

#[inline(always)]
fn branch(op: &Op, is_taken: bool, registers: &mut Registers, fast: &mut FastPath<'_>) -> Flow {
    if is_taken {
        // Keeps this a branch, which the host predicts. As arithmetic, the next run would wait for its operands.
        std::hint::black_box(());
        return follow::<1>(op, registers, fast);
    }
    follow::<0>(op, registers, fast)
}

#[inline(always)]
fn jump(ops: &[Op], target: u32, registers: &mut Registers, fast: &mut FastPath<'_>) -> Flow {
    let is_as_before = fast.links.get(ops[0].edge as usize).is_some_and(|link| link.pc == target);
    if is_as_before && target != fast.return_to {
        follow::<0>(&ops[0], registers, fast)
    } else {
        Flow::jump(ops, target)
    }
}

/// All that handlers need besides the registers.
struct FastPath<'a> {
    ops: &'a [Op],
    links: &'a mut [Link],
    /// It runs out at the deadline, or when the chain of handlers is long enough.
    budget: Budget,
    return_to: u32,
    fast_range: &'a mut [u8],
    fast_start: u32,
    /// The offset in the fast range below which stores take the slow path.
    store_floor: usize,
    /// While snapshots are kept, that floor is out of reach, and stores from this one on mark their page.
    marking_floor: usize,
    marks: &'a mut [u8],
    misaligned_pc: u32,
}

impl Registers {
    #[inline(always)]
    fn get(&self, index: u8) -> u32 {
        self.words[usize::from(index)]
    }

    #[inline(always)]
    fn set(&mut self, index: u8, value: u32) {
        self.words[usize::from(index)] = value;
    }
}

impl<'a> FastPath<'a> {
    /// With no links, so that handlers stop at the first jump.
    #[inline(always)]
    fn of(memory: &'a mut Memory, misaligned_pc: u32) -> (&'a mut Registers, Self) {
        let bounds = memory.fast_range();
        let (registers, fast_range, marks) = memory.split();
        let marking_floor = (bounds.store_start - u64::from(bounds.start)) as usize;
        let store_floor = if marks.is_empty() { marking_floor } else { usize::MAX };
        let (ops, links, budget, return_to, fast_start) = (&[][..], &mut [][..], Budget(0), 1, bounds.start);
        let fast = Self {
            ops,
            links,
            budget,
            return_to,
            fast_range,
            fast_start,
            store_floor,
            marking_floor,
            marks,
            misaligned_pc,
        };
        (registers, fast)
    }

    #[inline(always)]
    fn offset(&self, width: Width, address: u32) -> Option<usize> {
        address.is_multiple_of(width.bytes()).then_some(address.wrapping_sub(self.fast_start) as usize)
    }

    #[inline(always)]
    fn load(&self, width: Width, signed: bool, address: u32) -> Option<u32> {
        let (offset, size) = (self.offset(width, address)?, width.bytes() as usize);
        let mut bytes = [0; 4];
        bytes[..size].copy_from_slice(self.fast_range.get(offset..offset + size)?);
        let value = u32::from_le_bytes(bytes);
        Some(if signed { width.sign_extend(value) } else { value })
    }

    #[inline(always)]
    fn store(&mut self, width: Width, address: u32, value: u32) -> Option<()> {
        let offset = self.offset(width, address)?;
        if offset < self.store_floor {
            std::hint::cold_path();
            *self.marks.get_mut(address as usize / PAGE).filter(|_| offset >= self.marking_floor)? = 1;
        }
        let size = width.bytes() as usize;
        self.fast_range.get_mut(offset..offset + size)?.copy_from_slice(&value.to_le_bytes()[..size]);
        Some(())
    }
}

// Some values, such as a branch's target, are worked out when the instruction is decoded and not here.
#[allow(unused_variables, clippy::identity_op)]
mod native {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/native.rs"));
}

/// Where a stretch of interpretation begins and must end.
pub(crate) struct Stretch {
    pub first: InsnId,
    /// The bits that must be clear in a jump's target.
    pub misaligned_pc: u32,
    /// An indirect jump to this address ends the stretch.
    pub return_to: u32,
}

/// Runs one instruction, unless it needs the slow path. Gives its edge, or the label that it needs one for.
#[inline]
pub(crate) fn run_one(
    graph: &Graph,
    memory: &mut Memory,
    id: InsnId,
    misaligned_pc: u32,
) -> Option<Result<EdgeId, EdgeLabel>> {
    let (registers, mut fast) = FastPath::of(memory, misaligned_pc);
    let mut op = graph.ops[graph.insn(id).op as usize];
    op.pair_with(&Op::LEAVE);
    match (op.handler)(&[op, Op::LEAVE], registers, &mut fast) {
        Flow { left: 0, value } => Some(Ok(value)),
        Flow { left: 1, .. } => Some(Ok(op.edge)),
        Flow { value, .. } => (value & 1 == 0).then(|| graph.jump_edge(id, value)),
    }
}

/// Runs for as long as `budget` has time for whole runs. It must have time for the first.
#[inline(never)]
pub(crate) fn run(graph: &mut Graph, memory: &mut Memory, budget: &mut Budget, stretch: Stretch) -> Exit {
    let mut paid = *budget + graph.insn(stretch.first).ahead;
    let mut at = graph.insn(stretch.first).op as usize;
    let exit = loop {
        let early = Budget::cost((-paid.cycles() - MAX_CHAIN).max(0) as u32, 0);
        let (registers, fast) = FastPath::of(memory, stretch.misaligned_pc);
        let (ops, links) = (&graph.ops[..], &mut graph.links[..]);
        let mut fast = FastPath { ops, links, budget: paid + early, return_to: stretch.return_to, ..fast };
        let Flow { left, value } = (fast.ops[at].handler)(&fast.ops[at..], registers, &mut fast);
        paid = fast.budget - early;
        let mut edge = value;
        if left != 0 {
            at = graph.ops.len() - left as usize;
            edge = graph.ops[at].edge;
            if value & 1 != 0 {
                let id = graph.op_insns[at];
                paid = paid - graph.insn(id).ahead;
                break Exit::Before(id);
            } else if graph.links[edge as usize].pc != value {
                match graph.jump_edge(graph.op_insns[at], value) {
                    Ok(found) => {
                        edge = found;
                        (graph.ops[at].edge, graph.ops[at].targets[0]) = (edge, graph.links[edge as usize].op);
                    }
                    Err(label) => break Exit::NoEdge(graph.op_insns[at], label),
                }
            }
            if value == stretch.return_to {
                break Exit::Along(edge);
            }
        }
        let link = &mut graph.links[edge as usize];
        if !(paid + link.cost).has_time() {
            break Exit::Along(edge);
        }
        (paid, at, link.count) = (paid + link.cost, link.op as usize, link.count.wrapping_add(1));
    };
    *budget = paid;
    exit
}
