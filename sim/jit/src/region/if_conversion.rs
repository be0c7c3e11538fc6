//! Finds the branches that only choose between values, so that they can be compiled without a branch.
//!
//! RV32 has no conditional move, so `min`, a clamp or a step of a CRC is a branch over a few instructions, which the
//! host often mispredicts. Compiled code runs both arms instead, and selects their results and their costs.
//!
//! The arms may meet at one address and yet leave the pipeline in two states. The decoded instructions there are then
//! twins: one stands in for both, provided that they go on alike and that their costs differ by a constant.
//!
//! With an instruction cache, all that either path would fetch must hit, which changes nothing. Otherwise the branch
//! stays one.

use smallvec::SmallVec;
use tickrv_machine::Budget;
use tickrv_machine::graph::{EdgeId, Insn, InsnId, Shape};
use tickrv_machine::memory::AccessKinds;
use tickrv_timing::SideChecks;

use super::traits::Traits;
use super::{Arc, Selector, When};
use crate::ir::{MARGIN, TwinExit};

/// The instructions in both arms, and the registers that they write.
const MAX_LENGTH: usize = 6;
const MAX_WRITES: u32 = 3;

pub struct Conversion {
    /// What runs if the branch is not taken, and if it is.
    pub arms: [SmallVec<[InsnId; MAX_LENGTH]>; 2],
    pub writes: u32,
    pub surcharge: Surcharge,
    /// What the branch, its arms and their twins look up in the instruction cache.
    pub fetches: SmallVec<[u32; 8]>,
}

/// What each of two paths that run as one costs above the cheaper. That cost itself is on the vertex's arc.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Surcharge {
    pub amounts: [u32; 2],
    /// The other instruction that the next one stands for.
    pub twin: Option<TwinExit>,
}

/// The places along an arm, each with the cost of getting there.
type Arm = SmallVec<[(InsnId, Budget); MAX_LENGTH + 1]>;

impl Selector<'_> {
    fn traits_of(&mut self, id: InsnId) -> Option<Traits> {
        let insn = self.machine.graph().insn(id);
        let decoded = insn.decoded.ok().filter(|_| !insn.may_stop() && !insn.is_call())?;
        let traits = *self.traits.get(self.machine.isa(), decoded.id);
        (traits.is_lowerable && self.fetches_alone(id).is_some()).then_some(traits)
    }

    /// The addresses that an instruction fetches from, unless it asks the caches or the predictor anything else.
    fn fetches_alone(&mut self, id: InsnId) -> Option<impl Iterator<Item = u32> + use<>> {
        let insn = self.machine.graph().insn(id);
        let pc = insn.key.pc();
        let mut checks = if insn.has_side_checks() { self.machine.side_checks(id) } else { SideChecks::default() };
        let offsets = std::mem::take(&mut checks.fetches);
        (checks == SideChecks::default()).then(|| offsets.into_iter().map(move |offset| pc.wrapping_add_signed(offset)))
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
        let (traits, _) = self.traits_of(ids[0]).zip(self.traits_of(ids[1]))?;
        let graph = self.machine.graph();
        let [first, second] = ids.map(|id| graph.insn(id));
        let is_plain = |insn: &Insn| traits.is_harmless || insn.accesses == AccessKinds::NONE && insn.side_exits == 0;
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

    /// One arc for two paths that end at these instructions with these costs, if they meet there.
    fn merge(&mut self, ends: [(InsnId, Budget); 2], may_have_twin: bool) -> Option<(Arc, Surcharge)> {
        let (ids, mut costs) = (ends.map(|end| end.0), ends.map(|end| end.1));
        let (mut kept, mut twin) = (0, None);
        if ids[0] != ids[1] {
            // The cheaper twin is kept, so that the budget is never charged too little.
            let difference = may_have_twin.then(|| self.twins(ids))??.0;
            kept = usize::from(difference < 0);
            let (other, refund) = (1 - kept, u32::try_from(difference.abs()).ok()?);
            costs[other].0 += i64::from(refund);
            (costs[0] != costs[1]).then_some(())?;
            twin = Some(TwinExit { insn: ids[other], refund, is_cheaper: costs[other] < costs[kept] });
        }
        // The budget cannot be tested within an arm.
        (costs[0].max(costs[1]).cycles() < MARGIN / 2).then_some(())?;
        let cost = costs[0].min(costs[1]);
        let [first, second] = costs.map(|it| u32::try_from((it - cost).0).ok());
        let arc = Arc::free(When::Always, self.machine.graph().insn(ids[kept]).key);
        Some((Arc { cost, successor: Some(ids[kept]), ..arc }, Surcharge { amounts: [first?, second?], twin }))
    }

    /// The same for two edges of one instruction.
    pub(super) fn merge_edges(&mut self, edges: [EdgeId; 2], may_have_twin: bool) -> Option<(Arc, Surcharge)> {
        let graph = self.machine.graph();
        let [first, second] = edges.map(|edge| Some((graph.successor(edge)?, graph.edge(edge).cost)));
        self.merge([first?, second?], may_have_twin)
    }

    pub(super) fn convert(&mut self, branch: InsnId, may_have_twin: bool) -> Option<(Arc, Conversion)> {
        self.traits_of(branch).filter(|traits| traits.is_harmless)?;
        let insn = self.machine.graph().insn(branch);
        let edges = insn.issue.destination.is_none().then(|| [false, true].map(|it| insn.usual_edge(it)))?;
        let arms = edges.map(|edge| self.walk(edge));
        let mut lengths = (0..=MAX_LENGTH).flat_map(|total| (0..=total).map(move |first| [first, total - first]));
        lengths.find_map(|lengths| {
            let (arc, surcharge) = self.merge([*arms[0].get(lengths[0])?, *arms[1].get(lengths[1])?], may_have_twin)?;
            let arms = [0, 1].map(|side| arms[side][..lengths[side]].iter().map(|it| it.0).collect::<SmallVec<_>>());
            let mut writes = 0;
            for &id in arms.iter().flatten() {
                let decoded = *self.machine.graph().insn(id).decoded.ok()?;
                writes |= self.traits_of(id)?.summary(self.machine.isa(), &decoded).writes;
            }
            let twins = surcharge.twin.map(|twin| twin.insn).zip(arc.successor).into_iter().flat_map(<[_; 2]>::from);
            let ids = [branch].into_iter().chain(arms.iter().flatten().copied()).chain(twins);
            let fetches = ids.filter_map(|id| self.fetches_alone(id)).flatten().collect();
            (writes.count_ones() <= MAX_WRITES).then_some((arc, Conversion { arms, writes, surcharge, fetches }))
        })
    }
}
