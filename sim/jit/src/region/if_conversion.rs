//! Finds the branches that only choose between values, so that they can be compiled without a branch.
//!
//! RV32 has no conditional move, so `min`, a clamp or a step of a CRC is a branch over a few instructions, which the
//! host often mispredicts. Compiled code runs both arms instead, and selects their results and their costs.
//!
//! The arms may meet at one address and yet leave the pipeline in two states. The decoded instructions there are then
//! twins: one stands in for both, provided that they go on alike and that their costs differ by a constant.

use smallvec::SmallVec;
use tickrv_machine::Budget;
use tickrv_machine::graph::{EdgeId, Insn, InsnId, Key, Shape};
use tickrv_machine::memory::AccessKinds;

use super::Selector;
use super::traits::Traits;
use crate::ir::TwinExit;

/// The instructions in both arms, and the registers that they write.
const MAX_LENGTH: usize = 6;
const MAX_WRITES: u32 = 3;

pub struct Conversion {
    /// What runs if the branch is not taken, and if it is.
    pub arms: [SmallVec<[InsnId; MAX_LENGTH]>; 2],
    /// Of the branch and each arm. They differ by less than 2^31.
    pub costs: [Budget; 2],
    pub writes: u32,
    pub next: Key,
    /// The other instruction that the one at `next` stands for.
    pub twin: Option<TwinExit>,
}

/// The places along an arm, each with the cost of getting there.
type Arm = SmallVec<[(InsnId, Budget); MAX_LENGTH + 1]>;

impl Selector<'_> {
    fn traits_of(&mut self, id: InsnId) -> Option<Traits> {
        let insn = self.machine.graph().insn(id);
        let decoded = insn.decoded.ok().filter(|_| !insn.may_stop() && !insn.is_call())?;
        Some(*self.traits.get(self.machine.isa(), decoded.id)).filter(|traits| traits.is_lowerable)
    }

    fn walk(&mut self, mut edge: EdgeId) -> Arm {
        let (mut arm, mut cost) = (Arm::new(), Budget(0));
        while let Some(id) = self.machine.graph().successor(edge) {
            cost = cost + self.machine.graph().edge(edge).cost;
            arm.push((id, cost));
            let traits = self.traits_of(id).filter(|traits| traits.is_harmless && arm.len() <= MAX_LENGTH);
            let insn = self.machine.graph().insn(id);
            edge = match (insn.shape, traits) {
                (Shape::Straight, Some(_)) => insn.usual_edge(false),
                (Shape::Branch, Some(traits)) if traits.always_jumps => insn.usual_edge(true),
                _ => break,
            };
        }
        arm
    }

    /// How much more the second instruction costs than the first, if they are twins.
    fn twins(&mut self, ids: [InsnId; 2]) -> Option<Budget> {
        self.traits_of(ids[0]).zip(self.traits_of(ids[1]))?;
        let graph = self.machine.graph();
        let [first, second] = ids.map(|id| graph.insn(id));
        let is_plain = |insn: &Insn| insn.accesses == AccessKinds::NONE && insn.side_exits == 0;
        let usual_edges = match first.shape {
            _ if first.key.pc() != second.key.pc() || first.shape != second.shape => return None,
            Shape::Straight if is_plain(&first) && is_plain(&second) => 1,
            Shape::Branch => 2,
            _ => return None,
        };
        let mut differences =
            graph.edges_of(ids[0]).zip(graph.edges_of(ids[1])).take(usual_edges).map(|(first, second)| {
                let (first, second) = (graph.edge(first), graph.edge(second));
                (first.next == second.next && first.outcome == second.outcome).then(|| second.cost - first.cost)
            });
        let difference = differences.next()??;
        differences.all(|other| other == Some(difference)).then_some(difference)
    }

    pub(super) fn convert(&mut self, branch: InsnId, may_have_twin: bool) -> Option<Conversion> {
        self.traits_of(branch).filter(|traits| traits.is_harmless)?;
        let insn = self.machine.graph().insn(branch);
        let edges = insn.issue.destination.is_none().then(|| [false, true].map(|it| insn.usual_edge(it)))?;
        let arms = edges.map(|edge| self.walk(edge));
        let mut lengths = (0..=MAX_LENGTH).flat_map(|total| (0..=total).map(move |first| [first, total - first]));
        lengths.find_map(|lengths| {
            let ends = [*arms[0].get(lengths[0])?, *arms[1].get(lengths[1])?];
            let (ids, mut costs) = (ends.map(|end| end.0), ends.map(|end| end.1));
            let (mut kept, mut twin) = (0, None);
            if ids[0] != ids[1] {
                // The cheaper twin is kept, so that the budget is never charged too little.
                let difference = self.twins(ids).filter(|_| may_have_twin)?.0;
                kept = usize::from(difference < 0);
                let (other, refund) = (1 - kept, u32::try_from(difference.abs()).ok()?);
                costs[other].0 += i64::from(refund);
                (costs[0] != costs[1]).then_some(())?;
                twin = Some(TwinExit { insn: ids[other], refund, is_cheaper: costs[other] < costs[kept] });
            }
            i32::try_from((costs[0] - costs[1]).0.abs()).ok()?;
            let arms = [0, 1].map(|side| arms[side][..lengths[side]].iter().map(|it| it.0).collect::<SmallVec<_>>());
            let mut writes = 0;
            for &id in arms.iter().flatten() {
                let decoded = *self.machine.graph().insn(id).decoded.ok()?;
                writes |= self.traits_of(id)?.summary(self.machine.isa(), &decoded).writes;
            }
            let next = self.machine.graph().insn(ids[kept]).key;
            (writes.count_ones() <= MAX_WRITES).then_some(Conversion { arms, costs, writes, next, twin })
        })
    }
}
