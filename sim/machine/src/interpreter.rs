//! The interpreter's fast path: threaded code over pre-decoded operations, whose handlers build.rs generates from the
//! standard descriptions. Each handler ends by calling the next, which the optimiser turns into a jump. A chain of
//! such calls is short, so nothing depends on that.
//!
//! It pays for a whole basic block as it enters it, so nothing is counted between jumps. An operation that
//! meets anything unusual leaves before it has changed anything; the rest of the block is refunded, and the slow path
//! does that instruction.

use tickrv_float::Rounding;
use tickrv_isa::{Binary, Decoded, FloatOp, Instruction, InstructionId, Node, Precision, Size, Unary, Wide, register};

use crate::graph::{EdgeId, EdgeLabel, EdgeRow, Graph, InsnId, NO_EDGE};
use crate::memory::{AccessKinds, FIRST_STATE, FastRange, Memory, PAGE, Parts, Registers, SINK};
use crate::{Budget, float};

/// The cycles after which handlers stop calling each other.
const MAX_CHAIN: i64 = 1024;

/// Runs the first of `ops`, and carries on for as long as nothing is unusual.
type Handler = fn(ops: &[Op], &mut Registers, &mut FastPath<'_>) -> Flow;

#[derive(Clone, Copy)]
pub(crate) struct Op {
    handler: Handler,
    /// In the order of the syntax, their places in [`Registers::words`].
    registers: [u8; 4],
    /// Or a float operation's rounding mode.
    immediate: u32,
    next_pc: u32,
    /// The first of a branch's two edges; or the edge that an indirect jump took last.
    pub edge: EdgeId,
    /// Where that edge and the next lead. With a copy here, the next block begins a load sooner.
    pub targets: [InsnId; 2],
}

impl Op {
    pub const LEAVE: Self = Self {
        handler: |ops, _, _| Flow::leave(ops),
        registers: [0; 4],
        immediate: 0,
        next_pc: 0,
        edge: NO_EDGE,
        targets: [InsnId::new(0); 2],
    };

    /// Ends a block by following its last instruction's edge.
    pub fn goto(edge: EdgeId) -> Self {
        Self { handler: |ops, registers, fast| follow::<0>(&ops[0], registers, fast), edge, ..Self::LEAVE }
    }

    /// Has it run the next instruction too, if there is a handler for the two.
    pub fn paired(self, first: InstructionId, next: Option<InstructionId>) -> Self {
        Self { handler: next.and_then(|next| handlers::pair((first, next))).unwrap_or(self.handler), ..self }
    }

    #[inline(always)]
    fn accesses(&self) -> AccessKinds {
        AccessKinds(self.registers[3])
    }

    #[inline(always)]
    fn rounding(&self) -> Rounding {
        Rounding::from_bits(self.immediate).unwrap_or(Rounding::NearestEven)
    }
}

/// As much of an [`Op`] as its word decides.
#[derive(Clone, Copy)]
pub(crate) struct UnplacedOp {
    handler: Handler,
    registers: [u8; 4],
    immediate: u32,
}

impl UnplacedOp {
    pub const LEAVE: Self = Self { handler: Op::LEAVE.handler, registers: [0; 4], immediate: 0 };

    #[inline]
    pub fn of(instruction: &Instruction, decoded: &Decoded, rounding: Rounding) -> Option<Self> {
        let (mut op, body) =
            (Self { handler: handlers::single(decoded.id)?, ..Self::LEAVE }, instruction.behaviour()?.1);
        for node in &body.nodes {
            match *node {
                // Handlers take the pc to be 4 before the next. A jump's own use of it has been worked out already.
                Node::Pc if decoded.length != 4 && body.jump().is_none() => return None,
                Node::Float { .. } => op.immediate = rounding as u32,
                Node::Field(index) => op.immediate = decoded.operands[usize::from(index)],
                Node::Read(index) => {
                    op.registers[instruction.register_rank(index)] =
                        Registers::word_of(instruction.register(index, decoded))
                }
                Node::Write { operand, .. } => {
                    let register = instruction.register(operand, decoded);
                    op.registers[instruction.register_rank(operand)] =
                        if register == register::ZERO { SINK } else { Registers::word_of(register) };
                }
                _ => {}
            }
        }
        Some(op)
    }

    /// A load or a store has a byte to spare for `accesses`, and may try the ranges that those name.
    #[inline]
    pub fn placed(mut self, next_pc: u32, edge: EdgeId, accesses: AccessKinds) -> Op {
        self.registers[3] |= accesses.0;
        Op { handler: self.handler, registers: self.registers, immediate: self.immediate, next_pc, edge, ..Op::LEAVE }
    }
}

/// How a chain of handlers ended. Two words, so that it comes back in registers.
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

pub(crate) enum FastExit {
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
    let (edge, target) = (op.edge.index() + SIDE, op.targets[SIDE].index());
    if let Some(row) = fast.edges.get_mut(edge)
        && row.can_be_followed(fast.budget, fast.hot_mask)
        && let Some(first) = fast.ops.get(target)
    {
        (fast.budget, row.count) = (fast.budget + row.link_cost, row.count.wrapping_add(1));
        return (first.handler)(&fast.ops[target..], registers, fast);
    }
    std::hint::cold_path();
    Flow { left: 0, value: edge as u32 }
}

#[inline(always)]
fn branch(op: &Op, is_taken: bool, registers: &mut Registers, fast: &mut FastPath<'_>) -> Flow {
    if is_taken {
        // Keeps this a branch, which the host predicts. As arithmetic, the next block would wait for its operands.
        std::hint::black_box(());
        return follow::<1>(op, registers, fast);
    }
    follow::<0>(op, registers, fast)
}

#[inline(always)]
fn jump(ops: &[Op], target: u32, registers: &mut Registers, fast: &mut FastPath<'_>) -> Flow {
    let is_as_before = fast.edges.get(ops[0].edge.index()).is_some_and(|row| row.next_pc == target);
    if is_as_before { follow::<0>(&ops[0], registers, fast) } else { Flow::jump(ops, target) }
}

impl EdgeRow {
    /// Whether there is time for the block that it leads to, and one more count does not make it hot.
    #[inline(always)]
    fn can_be_followed(&self, budget: Budget, hot_mask: u32) -> bool {
        (budget + self.link_cost).has_time() && self.count.wrapping_add(1) & hot_mask != 0
    }
}

/// All that handlers need besides the registers.
struct FastPath<'a> {
    ops: &'a [Op],
    edges: &'a mut [EdgeRow],
    /// It runs out at the deadline, or when the chain of handlers is long enough.
    budget: Budget,
    hot_mask: u32,
    main: Ram<'a>,
    /// The guest's bytes below the main range and above it.
    around: [&'a mut [u8]; 2],
    ranges: &'a [FastRange],
    marks: &'a mut [u8],
    misaligned_pc: u32,
}

/// The main range, with its bytes.
struct Ram<'a> {
    bytes: &'a mut [u8],
    start: u32,
    /// The offset from which a store needs nothing more. While snapshots are kept, it is out of reach.
    plain_floor: usize,
    /// The offset below which stores take the slow path.
    store_floor: usize,
}

impl<'a> Ram<'a> {
    #[inline(always)]
    fn new(range: FastRange, bytes: &'a mut [u8], has_marks: bool) -> Self {
        let store_floor = (range.store_start - range.start) as usize;
        Self {
            bytes,
            start: range.start as u32,
            plain_floor: if has_marks { usize::MAX } else { store_floor },
            store_floor,
        }
    }

    /// The bytes of an access, if they lie in it from the offset `floor` on.
    #[inline(always)]
    fn at(&mut self, size: Size, address: u32, floor: usize) -> Option<&mut [u8]> {
        let offset = address.wrapping_sub(self.start) as usize;
        self.bytes.get_mut(offset..offset + size.bytes() as usize).filter(|_| offset >= floor)
    }
}

impl<'a> FastPath<'a> {
    /// With no edges, so that handlers stop at the first jump.
    #[inline(always)]
    fn of(memory: &'a mut Memory, misaligned_pc: u32) -> (&'a mut Registers, Self) {
        let Parts { registers, ranges, bytes: [below, main, above], marks } = memory.parts();
        let (main, around) = (Ram::new(ranges[0], main, !marks.is_empty()), [below, above]);
        let (ops, edges) = (&[][..], &mut [][..]);
        (registers, Self { ops, edges, budget: Budget(0), hot_mask: 0, main, around, ranges, marks, misaligned_pc })
    }

    /// The bytes of an access to another range that costs what the main one does.
    #[inline(always)]
    fn elsewhere(&mut self, op: &Op, size: Size, address: u32, is_store: bool) -> Option<&mut [u8]> {
        let (main, bytes) = (self.ranges.first()?, u64::from(address)..u64::from(address) + u64::from(size.bytes()));
        let (index, range) =
            self.ranges.iter().enumerate().skip(1).find(|(_, it)| it.holds(bytes.clone(), is_store))?;
        (op.accesses().contains(AccessKinds::range(index)) && range.data_wait == main.data_wait).then_some(())?;
        let [below, above] = &mut self.around;
        let rest = match bytes.start.checked_sub(main.end) {
            Some(distance) => above.get_mut(distance as usize..),
            None => below.len().checked_sub(main.start.checked_sub(bytes.start)? as usize).map(|at| &mut below[at..]),
        };
        rest?.get_mut(..size.bytes() as usize)
    }

    #[inline(always)]
    fn load(&mut self, op: &Op, size: Size, signed: bool, address: u32) -> Option<u64> {
        address.is_multiple_of(size.width().bytes()).then_some(())?;
        let place = match self.main.at(size, address, 0) {
            Some(place) => place,
            None => {
                std::hint::cold_path();
                self.elsewhere(op, size, address, false)?
            }
        };
        let mut bytes = [0; 8];
        bytes[..size.bytes() as usize].copy_from_slice(place);
        let value = u64::from_le_bytes(bytes);
        Some(if signed { size.width().sign_extend(value as u32).into() } else { value })
    }

    #[inline(always)]
    fn store(&mut self, op: &Op, size: Size, address: u32, value: u64) -> Option<()> {
        address.is_multiple_of(size.width().bytes()).then_some(())?;
        let bytes = &value.to_le_bytes()[..size.bytes() as usize];
        if let Some(place) = self.main.at(size, address, self.main.plain_floor) {
            place.copy_from_slice(bytes);
            return Some(());
        }
        std::hint::cold_path();
        match self.main.at(size, address, self.main.store_floor) {
            Some(place) => place.copy_from_slice(bytes),
            None => self.elsewhere(op, size, address, true)?.copy_from_slice(bytes),
        }
        self.marks.get_mut(address as usize / PAGE).into_iter().for_each(|mark| *mark = 1);
        Some(())
    }
}

// Some values, such as a branch's target, are worked out when the instruction is decoded and not here.
#[allow(unused_variables, clippy::identity_op, clippy::unnecessary_cast)]
mod handlers {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/handlers.rs"));
}

/// Where a stretch of interpretation begins and must end.
pub(crate) struct Stretch {
    pub first: InsnId,
    /// The bits that must be clear in a jump's target.
    pub misaligned_pc: u32,
    /// An edge ends the stretch when none of these bits is set in its count.
    pub hot_mask: u32,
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
    let op = Op { edge: graph.ops[id.index()].edge, ..graph.op_alone(id) };
    match (op.handler)(&[op, Op::LEAVE], registers, &mut fast) {
        Flow { left: 0, value } => Some(Ok(EdgeId::new(value as usize))),
        Flow { left: 1, .. } => Some(Ok(op.edge)),
        Flow { value, .. } => (value & 1 == 0).then(|| graph.jump_edge(id, value)),
    }
}

/// Runs for as long as `budget` has time for whole blocks. It must have time for the first.
#[inline(never)]
pub(crate) fn run(graph: &mut Graph, memory: &mut Memory, budget: &mut Budget, stretch: Stretch) -> FastExit {
    let Stretch { first: mut at, misaligned_pc, hot_mask } = stretch;
    let mut paid = *budget + graph.row(at).ahead();
    let exit = loop {
        let early = Budget::cost((-paid.cycles() - MAX_CHAIN).max(0) as u32, 0);
        let (registers, fast) = FastPath::of(memory, misaligned_pc);
        let (ops, edges) = (&graph.ops[..], &mut graph.edges[..]);
        let mut fast = FastPath { ops, edges, budget: paid + early, hot_mask, ..fast };
        let Flow { left, value } = (ops[at.index()].handler)(&ops[at.index()..], registers, &mut fast);
        paid = fast.budget - early;
        let mut edge = EdgeId::new(value as usize);
        if left != 0 {
            at = InsnId::new(graph.ops.len() - left as usize);
            if value & 1 != 0 {
                paid = paid - graph.row(at).ahead();
                break FastExit::Before(at);
            }
            edge = match graph.jump_edge(at, value) {
                Ok(edge) => edge,
                Err(label) => break FastExit::NoEdge(at, label),
            };
            let op = &mut graph.ops[at.index()];
            (op.edge, op.targets[0]) = (edge, graph.edges[edge.index()].target);
        }
        let row = &mut graph.edges[edge.index()];
        if !row.can_be_followed(paid, hot_mask) {
            break FastExit::Along(edge);
        }
        (paid, at, row.count) = (paid + row.link_cost, row.target, row.count.wrapping_add(1));
    };
    *budget = paid;
    exit
}
