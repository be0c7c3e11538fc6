//! Finds the branches that only choose between values, so that they can be compiled without a branch.
//!
//! RV32 has no conditional move, so `min`, a clamp or an instruction of a CRC is a branch over a few instructions, which the
//! host often mispredicts. Compiled code runs both arms instead, and selects their results and their costs.
//!
//! The arms may meet at one address and yet leave the pipeline in two states. The instructions there are then twins: one
//! stands in for both, provided that they go on alike and that their costs differ by a constant.

use smallvec::SmallVec;
use tickrv_isa::{Binary, Body, Node, register};
use tickrv_machine::graph::{EdgeId, Insn, InsnId, Key, Shape};
use tickrv_machine::{Budget, Machine};

/// The instructions in both arms, and the registers that they write.
const MAX_STEPS: usize = 6;
const MAX_WRITES: u32 = 3;
/// A branch that goes one way more often than this is predicted well enough.
pub const MAX_BIAS: f32 = 0.9;

pub struct Choice {
    /// What runs if the branch is not taken, and if it is.
    pub arms: [Vec<Insn>; 2],
    /// Of the branch and each arm.
    pub costs: [Budget; 2],
    /// Where the first arm ends.
    pub next: Key,
    /// Where the second ends, if that is a twin.
    pub twin: Option<InsnId>,
}

/// The places along an arm, each with the cost of getting there, and the instructions between them.
struct Arm {
    places: SmallVec<[(Key, Budget); MAX_STEPS + 1]>,
    steps: SmallVec<[Insn; 2]>,
}

/// The behaviour of an instruction that only computes integers or jumps, and so can run when it should not have.
fn harmless_body<'a>(machine: &'a Machine, step: &Insn) -> Option<&'a Body> {
    use Binary::{Divide, DivideSigned, Remainder, RemainderSigned};
    let (instruction, isa) = (step.decoded.ok()?.id, machine.isa());
    let is_harmless = |node: &Node| match node {
        Node::Binary(op, ..) => !matches!(op, Divide | DivideSigned | Remainder | RemainderSigned),
        Node::Constant(_) | Node::Field(_) | Node::Pc | Node::NextPc | Node::Unary(..) | Node::Select { .. } => true,
        Node::Read(_) | Node::Write { .. } | Node::Jump { .. } => true,
        _ => false,
    };
    let is_plain = !step.may_stop() && !step.is_call() && !isa.instruction(instruction).uses_fpu();
    Some(isa.behaviour(instruction).1).filter(|body| is_plain && body.nodes.iter().all(is_harmless))
}

/// The edge by which a harmless instruction always goes on.
fn harmless_edge(machine: &Machine, step: &Insn) -> Option<EdgeId> {
    match (step.shape, harmless_body(machine, step)?.jump()) {
        (Shape::Straight, _) => Some(step.edges[0]),
        (Shape::Branch, Some((_, None))) => Some(step.edges[1]),
        _ => None,
    }
}

fn walk(machine: &Machine, first: EdgeId) -> Arm {
    let graph = machine.graph();
    let mut arm = Arm { places: SmallVec::new(), steps: SmallVec::new() };
    let (mut edge, mut cost) = (graph.edge(first), Budget(0));
    loop {
        cost = cost + edge.cost;
        arm.places.push((edge.next, cost));
        let step = graph.insn_at(edge.next).map(|id| graph.insn(id)).filter(|_| arm.steps.len() < MAX_STEPS);
        let Some((step, next)) = step.and_then(|step| Some((step, harmless_edge(machine, step)?))) else { return arm };
        arm.steps.push(step.clone());
        edge = graph.edge(next);
    }
}

/// How much more the instruction at `second` costs than that at `first`, if they are twins.
fn twins(machine: &Machine, first: Key, second: Key) -> Option<Budget> {
    let graph = machine.graph();
    let [first, second] = [graph.insn(graph.insn_at(first)?), graph.insn(graph.insn_at(second)?)];
    let is_plain = |step: &Insn| !step.may_stop() && step.off_range == 0 && step.irregular == 0;
    let usual_edges = match first.shape {
        _ if first.shape != second.shape || first.is_call() || !is_plain(first) || !is_plain(second) => return None,
        Shape::Straight => 1,
        Shape::Branch => 2,
        _ => return None,
    };
    let mut differences = first.edges.iter().zip(&second.edges).take(usual_edges).map(|(&first, &second)| {
        let (first, second) = (graph.edge(first), graph.edge(second));
        (first.next == second.next && first.outcome == second.outcome).then(|| second.cost - first.cost)
    });
    let difference = differences.next()??;
    differences.all(|other| other == Some(difference)).then_some(difference)
}

/// `can_be_twin` says whether compiled code does an instruction in place.
pub fn find(machine: &Machine, branch: &Insn, can_be_twin: impl Fn(&Insn) -> bool) -> Option<Choice> {
    let graph = machine.graph();
    harmless_body(machine, branch).filter(|_| branch.issue.destination.is_none())?;
    let arms = [0, 1].map(|side| walk(machine, branch.edges[side]));
    let mut lengths = (0..=MAX_STEPS).flat_map(|total| (0..=total).map(move |first| [first, total - first]));
    lengths.find_map(|lengths| {
        let [(next, first_cost), (other, second_cost)] =
            [*arms[0].places.get(lengths[0])?, *arms[1].places.get(lengths[1])?];
        let extra = match next == other {
            true => Budget(0),
            false if next.pc() == other.pc() && can_be_twin(graph.insn(graph.insn_at(next)?)) => {
                twins(machine, next, other)?
            }
            false => return None,
        };
        let arms = [0, 1].map(|side| arms[side].steps[..lengths[side]].to_vec());
        let written = arms.iter().flatten().filter_map(|step| step.issue.destination);
        let written = written.filter(|&it| it != register::ZERO).fold(0u64, |set, it| set | 1 << it);
        let twin = graph.insn_at(other).filter(|_| next != other);
        let choice = Choice { arms, costs: [first_cost, second_cost + extra], next, twin };
        (written.count_ones() <= MAX_WRITES).then_some(choice)
    })
}
