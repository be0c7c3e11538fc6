//! Chooses a region and its layout by trace selection: follow the likeliest edges from the root until they meet the
//! region again, then start the next trace at the likeliest edge that has been passed over.

use std::collections::BinaryHeap;
use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet};
use tickrv_machine::Machine;
use tickrv_machine::graph::{InsnId, Key};

use super::cache_variants::UnusualCases;
use super::{JoinKind, Kind, Region, Tier, TraitTable, Vertex, VertexId, When};

/// The most vertices in a region, by tier.
const MAX_VERTICES: [usize; 2] = [150, 1500];
/// The bodies of custom instructions can be far longer than the standard ones.
const MAX_NODES: usize = 20_000;
/// A trace that is less likely than this, beside the root, is left to code of its own. By tier.
const MIN_LIKELIHOOD: [f32; 2] = [0.1, 1e-4];

/// A pipeline forgets a miss within this many instructions.
const MAX_DETOUR: u8 = 12;

/// A chain of inlined calls, as an index into [`Selector::frames`]. The outermost code has 0.
pub(super) type FrameId = u16;

pub(super) struct InlinedCall {
    pub caller: FrameId,
    pub return_to: u32,
    pub depth: usize,
}

/// Where an arc leads, before it has a vertex.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Site {
    pub insn: InsnId,
    pub frame: FrameId,
    /// Which of the instruction's ways to run.
    pub variant: u8,
}

impl Hash for Site {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_usize(self.insn.index() ^ (usize::from(self.frame) << 22) ^ (usize::from(self.variant) << 28));
    }
}

/// What leads to a vertex: an arc of another, or its fallback.
type Origin = (VertexId, Option<usize>);

/// A vertex, and what lies beyond it.
pub(super) struct Variant {
    pub vertex: Vertex,
    /// The frame that its arcs lead into.
    pub frame: FrameId,
    /// The variant to fall back to.
    pub fallback: Option<u8>,
    /// Whether only what the caches hold leads to that variant.
    pub falls_back_on_detour: bool,
}

pub struct Selector<'a> {
    pub(super) machine: &'a mut Machine,
    pub(super) traits: &'a mut TraitTable,
    pub(super) tier: Tier,
    pub(super) frames: Vec<InlinedCall>,
    /// Whether the code at a key is to be jumped to, and not copied.
    is_shared: &'a dyn Fn(Key) -> bool,
    pub(super) rewritten: &'a FxHashSet<u32>,
    pub(super) unusual: FxHashMap<InsnId, UnusualCases>,
    vertices: Vec<Vertex>,
    /// By vertex: for how many more instructions the ways on from it, and its fallback, count as a detour.
    detours: Vec<[u8; 2]>,
    numbers: FxHashMap<Site, VertexId>,
    pub(super) nodes: usize,
    /// The starts of traces, by the bits of their likelihood, which sort as it does.
    queue: BinaryHeap<(u32, Origin, Site)>,
}

impl<'a> Selector<'a> {
    pub fn new(
        machine: &'a mut Machine,
        traits: &'a mut TraitTable,
        tier: Tier,
        is_shared: &'a dyn Fn(Key) -> bool,
        rewritten: &'a FxHashSet<u32>,
    ) -> Self {
        let frames = vec![InlinedCall { caller: 0, return_to: 1, depth: 0 }];
        let expected = MAX_VERTICES[Tier::Baseline as usize];
        let (vertices, numbers) =
            (Vec::with_capacity(expected), FxHashMap::with_capacity_and_hasher(expected, Default::default()));
        Self {
            machine,
            traits,
            tier,
            frames,
            is_shared,
            rewritten,
            unusual: FxHashMap::default(),
            vertices,
            detours: Vec::with_capacity(expected),
            numbers,
            nodes: 0,
            queue: BinaryHeap::new(),
        }
    }

    pub fn select(mut self, root: InsnId) -> Region {
        self.trace(Site { insn: root, frame: 0, variant: 0 }, None, 1.0);
        self.vertices[0].is_entry = true;
        while let Some((likelihood, source, place)) = self.queue.pop() {
            let likelihood = f32::from_bits(likelihood);
            if let Some(&known) = self.numbers.get(&place) {
                self.join(source, known);
            } else if place.variant > 0 || self.admits(place, likelihood) {
                self.trace(place, Some(source), likelihood);
            }
        }
        Region { tier: self.tier, vertices: self.vertices }
    }

    fn admits(&self, place: Site, likelihood: f32) -> bool {
        self.vertices.len() < MAX_VERTICES[self.tier as usize]
            && self.nodes < MAX_NODES
            && likelihood >= MIN_LIKELIHOOD[self.tier as usize]
            && (place.frame != 0 || !self.machine.graph().entry_key(place.insn).is_some_and(self.is_shared))
    }

    fn connect(&mut self, (from, arc): Origin, to: VertexId) {
        match arc {
            Some(arc) => self.vertices[from].arcs[arc].to = Some(to),
            None => {
                // Each way of a branch may miss in the cache.
                if self.vertices[from].side.is_some() && self.vertices[from].arcs.len() > 1 {
                    self.vertices[to].join = Some(JoinKind::Any);
                }
                self.vertices[from].fallback = Some(to);
            }
        }
    }

    fn join(&mut self, source: Origin, to: VertexId) {
        self.connect(source, to);
        let kind = if self.detour(source) > 0 { JoinKind::Detours } else { JoinKind::Any };
        self.vertices[to].join = self.vertices[to].join.max(Some(kind));
    }

    fn detour(&self, (from, arc): Origin) -> u8 {
        self.detours[from][usize::from(arc.is_none())]
    }

    fn trace(&mut self, mut place: Site, mut source: Option<Origin>, mut likelihood: f32) {
        let first = self.vertices.len();
        // The number of twins in a row, which bounds how long two paths run as one.
        let mut twins = 0;
        loop {
            let number = self.vertices.len();
            let Variant { mut vertex, frame, fallback, falls_back_on_detour } = self.choose(place, twins);
            let follows_call = |(from, arc): Origin| {
                arc.is_some_and(|arc| self.vertices[from].arcs[arc].when == When::Arrived)
                    && !matches!(self.vertices[from].kind, Kind::Slow)
            };
            vertex.is_entry = place.frame == 0 && source.is_some_and(follows_call);
            // A twin stands for two instructions, so nothing else may jump to it.
            if twins == 0 {
                self.numbers.insert(place, number);
            }
            twins = if vertex.surcharge().is_some_and(|it| it.twin.is_some()) { twins + 1 } else { 0 };
            let keeps_facts = !matches!(vertex.kind, Kind::Slow | Kind::Transfer(..));
            let left = source.filter(|_| keeps_facts).map_or(0, |source| self.detour(source).saturating_sub(1));
            self.detours.push([left, if falls_back_on_detour { MAX_DETOUR } else { 0 }]);
            self.vertices.push(vertex);
            if let Some(source) = source {
                self.connect(source, number);
            }
            if let Some(variant) = fallback {
                let fallback = Site { variant, ..place };
                self.queue.push(((likelihood / 2.0).to_bits(), (number, None), fallback));
            }
            let (mut next, mut has_looped) = (None, false);
            for index in 0..self.vertices[number].arcs.len() {
                let arc = self.vertices[number].arcs[index];
                let insn = arc.successor.or_else(|| self.machine.graph().insn_at(arc.next));
                let Some(insn) = insn.filter(|_| arc.probability > 0.0) else { continue };
                let (to, source) = (Site { insn, frame, variant: 0 }, (number, Some(index)));
                // A loop's exit is unlikely on each turn, but sure to come.
                let share = if has_looped || index == 0 { arc.probability.max(0.9) } else { arc.probability };
                match self.numbers.get(&to).filter(|_| twins == 0) {
                    Some(&known) => {
                        self.join(source, known);
                        if known >= first {
                            let head = &mut self.vertices[known];
                            head.loop_end.get_or_insert(number);
                            head.is_entry |= frame == 0;
                            has_looped = true;
                        }
                    }
                    None if twins > 0 || (index == 0 || has_looped && next.is_none()) && self.admits(to, 1.0) => {
                        next = Some((to, source, share));
                    }
                    None => self.queue.push(((likelihood * share).to_bits(), source, to)),
                }
            }
            let Some((to, from, share)) = next else { break };
            // A long trace is not a cold one: paths that part soon meet again.
            (place, source, likelihood) = (to, Some(from), likelihood * share.max(0.98));
        }
    }
}
