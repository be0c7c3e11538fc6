//! The interpreter's inner loop: threaded code over pre-decoded operations, whose handlers build.rs generates from the
//! standard descriptions. Each handler ends by calling the next, which the optimiser turns into a jump. A chain of
//! such calls is short, so nothing depends on that.
//!
//! It pays for a whole run of instructions as it enters it, so nothing is counted between jumps. An operation that
//! meets anything unusual leaves before it has changed anything; the rest of the run is refunded, and the general path
//! does that instruction.

use tickrv_float::Rounding;
use tickrv_isa::{Binary, Decoded, FloatOp, Instruction, InstructionId, Node, Unary, Width, register};

use crate::graph::{Choice, EdgeId, Graph, NO_EDGE, StepId};
use crate::memory::{FIRST_STATE, Memory, PAGE, Registers, SINK};
use crate::{Meter, float};

/// The cycles after which handlers stop calling each other.
const MAX_CHAIN: i64 = 1024;

/// Runs the first of `ops`, and carries on for as long as nothing is unusual.
type Handler = fn(ops: &[Op], &mut Registers, &mut Bus<'_>) -> Flow;

#[derive(Clone, Copy)]
pub(crate) struct Op {
    handler: Handler,
    id: InstructionId,
    /// False if it leaves its instruction to the general path.
    pub is_native: bool,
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
        is_native: false,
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
        Self { handler: |ops, registers, bus| follow::<0>(&ops[0], registers, bus), edge, ..Self::LEAVE }
    }

    /// Has it run `next` too, if there is a handler for the two; and otherwise only itself.
    pub fn pair_with(&mut self, next: &Self) {
        self.handler = native::pair((self.id, next.id)).or(native::single(self.id)).unwrap_or(self.handler);
    }

    pub fn at(self, pc: u32) -> Self {
        Self { pc, ..self }
    }

    pub fn native(instruction: &Instruction, decoded: &Decoded, rounding: Rounding) -> Option<Self> {
        let handler = native::single(decoded.id)?;
        let mut op = Self { handler, id: decoded.id, is_native: true, rounding, length: decoded.length, ..Self::LEAVE };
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
    /// This step has not run.
    Before(StepId),
    /// The step has run, and its edge is not yet paid for.
    Along(EdgeId),
    /// The step has run, and has no edge yet for its choice.
    Unforeseen(StepId, Choice),
}

/// Goes along the first or the second edge of `op`.
#[inline(always)]
fn follow<const SIDE: usize>(op: &Op, registers: &mut Registers, bus: &mut Bus<'_>) -> Flow {
    let (edge, target) = (op.edge as usize + SIDE, op.targets[SIDE] as usize);
    if let Some(link) = bus.links.get_mut(edge)
        && (bus.meter + link.cost).has_time()
        && let Some(first) = bus.ops.get(target)
    {
        (bus.meter, link.count) = (bus.meter + link.cost, link.count.wrapping_add(1));
        return (first.handler)(&bus.ops[target..], registers, bus);
    }
    std::hint::cold_path();
    Flow { left: 0, value: edge as EdgeId }
}

#[inline(always)]
fn branch(op: &Op, is_taken: bool, registers: &mut Registers, bus: &mut Bus<'_>) -> Flow {
    if is_taken {
        // Keeps this a branch, which the host predicts. As arithmetic, the next run would wait for its operands.
        std::hint::black_box(());
        return follow::<1>(op, registers, bus);
    }
    follow::<0>(op, registers, bus)
}

#[inline(always)]
fn jump(ops: &[Op], target: u32, registers: &mut Registers, bus: &mut Bus<'_>) -> Flow {
    let is_as_before = bus.links.get(ops[0].edge as usize).is_some_and(|link| link.pc == target);
    if is_as_before && target != bus.return_to { follow::<0>(&ops[0], registers, bus) } else { Flow::jump(ops, target) }
}

/// All that handlers need besides the registers.
struct Bus<'a> {
    ops: &'a [Op],
    links: &'a mut [Link],
    /// It runs out at the deadline, or when the chain of handlers is long enough.
    meter: Meter,
    return_to: u32,
    window: &'a mut [u8],
    window_start: u32,
    /// The offset in the window below which stores take the general path.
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

impl<'a> Bus<'a> {
    /// With no links, so that handlers stop at the first jump.
    #[inline(always)]
    fn of(memory: &'a mut Memory, misaligned_pc: u32) -> (&'a mut Registers, Self) {
        let bounds = memory.window();
        let (registers, window, marks) = memory.split();
        let marking_floor = (bounds.store_start - u64::from(bounds.start)) as usize;
        let store_floor = if marks.is_empty() { marking_floor } else { usize::MAX };
        let (ops, links, meter, return_to, window_start) = (&[][..], &mut [][..], Meter(0), 1, bounds.start);
        let bus = Self {
            ops,
            links,
            meter,
            return_to,
            window,
            window_start,
            store_floor,
            marking_floor,
            marks,
            misaligned_pc,
        };
        (registers, bus)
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
        let offset = self.offset(width, address)?;
        if offset < self.store_floor {
            std::hint::cold_path();
            *self.marks.get_mut(address as usize / PAGE).filter(|_| offset >= self.marking_floor)? = 1;
        }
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

/// Where a stretch of interpretation begins and must end.
pub(crate) struct Stretch {
    pub first: StepId,
    /// The bits that must be clear in a jump's target.
    pub misaligned_pc: u32,
    /// An indirect jump to this address ends the stretch.
    pub return_to: u32,
}

/// Runs one step, unless it needs the general path. Gives its edge, or the choice that it needs one for.
#[inline]
pub(crate) fn run_one(
    graph: &Graph,
    memory: &mut Memory,
    id: StepId,
    misaligned_pc: u32,
) -> Option<Result<EdgeId, Choice>> {
    let (registers, mut bus) = Bus::of(memory, misaligned_pc);
    let mut op = graph.ops[graph.step(id).op as usize];
    op.pair_with(&Op::LEAVE);
    match (op.handler)(&[op, Op::LEAVE], registers, &mut bus) {
        Flow { left: 0, value } => Some(Ok(value)),
        Flow { left: 1, .. } => Some(Ok(op.edge)),
        Flow { value, .. } => (value & 1 == 0).then(|| graph.jump_edge(id, value)),
    }
}

/// Runs for as long as `meter` has time for whole runs. It must have time for the first.
#[inline(never)]
pub(crate) fn run(graph: &mut Graph, memory: &mut Memory, meter: &mut Meter, stretch: Stretch) -> Exit {
    let mut paid = *meter + graph.step(stretch.first).ahead;
    let mut at = graph.step(stretch.first).op as usize;
    let exit = loop {
        let early = Meter::cost((-paid.cycles() - MAX_CHAIN).max(0) as u32, 0);
        let (registers, bus) = Bus::of(memory, stretch.misaligned_pc);
        let (ops, links) = (&graph.ops[..], &mut graph.links[..]);
        let mut bus = Bus { ops, links, meter: paid + early, return_to: stretch.return_to, ..bus };
        let Flow { left, value } = (bus.ops[at].handler)(&bus.ops[at..], registers, &mut bus);
        paid = bus.meter - early;
        let mut edge = value;
        if left != 0 {
            at = graph.ops.len() - left as usize;
            edge = graph.ops[at].edge;
            if value & 1 != 0 {
                let id = graph.op_steps[at];
                paid = paid - graph.step(id).ahead;
                break Exit::Before(id);
            } else if graph.links[edge as usize].pc != value {
                match graph.jump_edge(graph.op_steps[at], value) {
                    Ok(found) => {
                        edge = found;
                        (graph.ops[at].edge, graph.ops[at].targets[0]) = (edge, graph.links[edge as usize].op);
                    }
                    Err(choice) => break Exit::Unforeseen(graph.op_steps[at], choice),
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
    *meter = paid;
    exit
}
