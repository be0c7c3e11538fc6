//! Caches and the branch predictor.
//!
//! Their contents are far too large for the automaton's state, so they are kept beside it. Looking an instruction up in
//! them gives a small [`SideOutcome`], which is part of its [`Outcome`]. Which lines it fetches is for the model to
//! say, since only that knows how far a wrong path gets.

use std::ops::{Range, RangeInclusive};

use serde::Deserialize;
use smallvec::SmallVec;
use tickrv_isa::Class;

use crate::description::{Model, Prediction};
use crate::{Core, Issue, Outcome, Pipeline, Stalls};

/// What the side state says of one instruction. The default is that everything hits.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub struct SideOutcome {
    /// A bit for each lookup of [`Core::step_with_lookups`].
    pub fetch_misses: u16,
    /// With a miss: the wait states of a refill's later words.
    pub fetch_burst_wait: u8,
    pub data: DataAccess,
    pub data_burst_wait: u8,
    /// For a load that hits: a bit for each store in flight, newest first, that wrote some of the same bytes.
    pub overlaps: u8,
    /// The predictor takes this branch.
    pub predicted: bool,
    /// The first instruction of the wrong path takes more than a cycle, where its operands decide that; or it is a
    /// branch, and goes against the prediction.
    pub next_is_unusual: bool,
}

impl SideOutcome {
    pub fn has_miss(&self) -> bool {
        self.fetch_misses != 0 || self.data == DataAccess::Miss
    }

    pub fn misses(&self, lookup: usize) -> bool {
        self.fetch_misses.checked_shr(lookup as u32).is_some_and(|bits| bits & 1 != 0)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub enum DataAccess {
    /// Also any store, and any access on a core with no data cache.
    #[default]
    Hit,
    Miss,
    Uncached,
    /// It made none, as when `sc.w` fails.
    None,
}

/// Something that a step does to the caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lookup {
    /// Of the code at this offset from the instruction.
    Fetch(i32),
    FlushInstructions,
    FlushData,
}

pub type Lookups = SmallVec<[Lookup; 4]>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Replacement {
    #[default]
    Lru,
    Fifo,
}

/// A cache, as a core file describes it. A data cache writes through, and a store allocates nothing.
#[derive(Clone, Debug)]
pub(crate) struct Cache {
    pub size: u32,
    pub line: u32,
    pub ways: u32,
    pub replacement: Replacement,
    /// What a miss costs beyond its refill, where the pipeline does not decide that.
    pub miss_penalty: u16,
    pub store_queue: usize,
    pub uncached: Vec<RangeInclusive<u32>>,
    /// The mask and the bits of an instruction that empties it.
    pub flush: Option<(u32, u32)>,
}

impl Cache {
    pub fn sets(&self) -> u32 {
        self.size / self.line / self.ways
    }

    /// The cycles for which a line holds the bus.
    pub fn refill(&self, wait: u8, burst_wait: u8) -> u16 {
        u16::from(wait) + 1 + (self.line / 4 - 1) as u16 * (u16::from(burst_wait) + 1)
    }
}

/// Where a cache's tags lie among the words that the owner of a [`SideState`] keeps for them.
#[derive(Clone, Debug)]
pub struct Tags {
    /// For each set, its ways' `address >> line_bits`, or [`Self::EMPTY`]. The last way is the next to be replaced.
    /// A hit in the first changes nothing.
    pub words: Range<usize>,
    pub line_bits: u32,
    pub set_mask: u32,
    pub ways: usize,
    replacement: Replacement,
}

impl Tags {
    pub const EMPTY: u32 = u32::MAX;

    fn new(cache: &Cache, first: usize) -> Self {
        Self {
            words: first..first + (cache.size / cache.line) as usize,
            line_bits: cache.line.ilog2(),
            set_mask: cache.sets() - 1,
            ways: cache.ways as usize,
            replacement: cache.replacement,
        }
    }

    /// Whether a hit moves its line to the first way.
    pub fn is_lru(&self) -> bool {
        self.replacement == Replacement::Lru
    }

    #[inline]
    fn first_way(&self, line: u32) -> usize {
        self.words.start + (line & self.set_mask) as usize * self.ways
    }

    /// Gives whether the line was there. Afterwards it is.
    #[inline]
    fn access(&self, words: &mut [u32], address: u32) -> bool {
        let line = address >> self.line_bits;
        let set = &mut words[self.first_way(line)..][..self.ways];
        let way = set.iter().position(|&held| held == line);
        if way.is_none() || way != Some(0) && self.is_lru() {
            set.copy_within(..way.unwrap_or(self.ways - 1), 1);
            set[0] = line;
        }
        way.is_some()
    }
}

/// A load or a store that an instruction has made.
#[derive(Clone, Copy, Debug)]
pub struct MemoryAccess {
    pub address: u32,
    pub size: u32,
}

/// What the side state must be asked about an instruction. If all the answers are the usual ones, its
/// [`SideOutcome`] is the default and nothing but `recent_stores` changes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SideChecks {
    /// The lines at these offsets from it are in the instruction cache.
    pub fetches: SmallVec<[i32; 4]>,
    /// The line that it loads from is in the data cache.
    pub load: bool,
    /// It loads from another word than this many of the `recent_stores` wrote.
    pub overlaps: usize,
    /// It must be added to the `recent_stores`.
    pub store: bool,
    /// Its outcome says whether it is the branch that the predictor takes. See [`SideState::training`].
    pub predictor: bool,
    /// No simple test will do.
    pub always: bool,
}

#[derive(Clone, Debug)]
pub struct SideState {
    pub instructions: Option<Tags>,
    pub data: Option<Tags>,
    /// The addresses and sizes of the last stores, newest first.
    pub recent_stores: [u32; 2],
    pub recent_sizes: [u32; 2],
    /// The address of the branch that the predictor takes, or an odd number.
    pub last_taken: u32,
}

impl Core {
    /// Whether any instruction's [`SideOutcome`] can be other than the default.
    pub fn has_side_state(&self) -> bool {
        self.has_caches() || self.stages.model == Model::FiveStage || self.has_side_predictor()
    }

    #[inline]
    pub fn has_caches(&self) -> bool {
        self.icache.is_some() || self.dcache.is_some()
    }

    /// Three stages keep the predictor's entry in the pipeline's own state.
    fn has_side_predictor(&self) -> bool {
        self.branches.prediction == Prediction::LastTaken && self.stages.model == Model::InOrder
    }

    /// `lookups` are those of all the outcomes that the instruction usually has.
    pub fn side_checks(&self, pipeline: &Pipeline, issue: &Issue, lookups: impl Iterator<Item = Lookup>) -> SideChecks {
        let is_cached = self.dcache.is_some();
        let load = is_cached && matches!(issue.class, Class::Load | Class::Atomic);
        let store = is_cached && self.stages.model == Model::FiveStage && issue.class == Class::Store;
        let is_predicted = self.has_side_predictor() && trains_predictor(issue);
        let may_not_access = issue.class == Class::Store && issue.destination.is_some();
        let predictor = is_predicted && issue.class == Class::Branch;
        let always = is_predicted && !predictor || may_not_access || self.depends_on_next(issue);
        let overlaps = if load { pipeline.stores_in_flight() } else { 0 };
        let mut checks = SideChecks { fetches: SmallVec::new(), load, overlaps, store, predictor, always };
        for lookup in lookups {
            match lookup {
                Lookup::Fetch(offset) => checks.fetches.push(offset),
                Lookup::FlushInstructions | Lookup::FlushData => checks.always = true,
            }
        }
        checks.fetches.sort_unstable();
        checks.fetches.dedup();
        checks
    }

    /// The addresses whose loads pass the data cache by.
    pub fn uncached(&self) -> &[RangeInclusive<u32>] {
        self.dcache.as_ref().map_or(&[], |cache| &cache.uncached)
    }

    /// If a load is to be replayed, and a branch just behind it is resolved before that: whether the branch is guessed
    /// to be taken.
    pub fn guess_behind_replay(&self, issue: &Issue, outcome: &Outcome) -> Option<bool> {
        let may_replay =
            self.branches.in_execute && (outcome.side.data == DataAccess::Miss || outcome.side.overlaps != 0);
        issue.lookahead?.path[1].filter(|next| may_replay && next.class == Class::Branch).map(|next| next.is_predicted)
    }

    /// Whether it matters to `issue` if the next instruction on the predicted path would stall.
    pub fn depends_on_next(&self, issue: &Issue) -> bool {
        let next = issue.lookahead.and_then(|lookahead| lookahead.path[1]);
        matches!(issue.class, Class::Branch | Class::JumpRegister)
            && next.is_some_and(|it| it.stalls == Stalls::Sometimes)
    }
}

fn trains_predictor(issue: &Issue) -> bool {
    issue.lookahead.and_then(|lookahead| lookahead.path[0]).is_some_and(|own| own.is_backward_branch)
        || issue.class == Class::FenceI
}

impl SideState {
    pub fn new(core: &Core) -> Self {
        let instructions = core.icache.as_ref().map(|cache| Tags::new(cache, 0));
        let first_of_data = instructions.as_ref().map_or(0, |tags| tags.words.end);
        Self {
            instructions,
            data: core.dcache.as_ref().map(|cache| Tags::new(cache, first_of_data)),
            recent_stores: [0; 2],
            recent_sizes: [0; 2],
            last_taken: 1,
        }
    }

    /// How many words the tags take. The owner keeps them, where compiled code can reach them cheaply, and fills them
    /// with [`Tags::EMPTY`] at a reset.
    pub fn tag_words(&self) -> usize {
        self.data.as_ref().or(self.instructions.as_ref()).map_or(0, |tags| tags.words.end)
    }

    /// Whether fetches from these addresses would all hit, and change nothing.
    #[inline]
    pub fn holds_code(&self, words: &[u32], addresses: &[u32]) -> bool {
        let Some(tags) = &self.instructions else { return true };
        addresses.iter().map(|address| address >> tags.line_bits).all(|line| words[tags.first_way(line)] == line)
    }

    #[inline]
    pub fn note_store(&mut self, MemoryAccess { address, size }: MemoryAccess) {
        self.recent_stores = [address, self.recent_stores[0]];
        self.recent_sizes = [size, self.recent_sizes[0]];
    }

    /// [`Core::counter_delay`] for an instruction that has yet to be looked up.
    pub fn counter_delay(
        &self,
        words: &[u32],
        (core, pipeline, issue): (&Core, &Pipeline, &Issue),
        burst_wait: impl Fn() -> u8,
    ) -> u32 {
        let mut outcome = Outcome::default();
        if let Some(tags) = &self.instructions {
            let (trial, mut words) = (Self { data: None, ..self.clone() }, words[..tags.words.end].to_vec());
            let mut from = 0;
            let lookups = |outcome: &Outcome| core.step_with_lookups(&mut pipeline.clone(), issue, outcome).1;
            while let Some(missed) = trial.fetch(&mut words, issue.address, &lookups(&outcome), from) {
                outcome.side.fetch_misses |= 1 << missed;
                (outcome.side.fetch_burst_wait, from) = (burst_wait(), missed + 1);
            }
        }
        core.counter_delay(pipeline, issue, &outcome)
    }

    /// Fills in all of `outcome.side` that does not concern fetches.
    pub fn execute(
        &mut self,
        words: &mut [u32],
        (core, pipeline, issue): (&Core, &Pipeline, &Issue),
        access: Option<MemoryAccess>,
        burst_wait: impl Fn(u32) -> u8,
        outcome: &mut Outcome,
    ) {
        match (issue.class, access) {
            _ if outcome.trapped => self.last_taken = 1,
            (Class::Store, Some(access)) => self.note_store(access),
            (Class::Load | Class::Atomic, Some(access)) => {
                self.load(words, core, pipeline, access, &mut outcome.side);
                if outcome.side.data == DataAccess::Miss {
                    outcome.side.data_burst_wait = burst_wait(access.address);
                }
            }
            (Class::Store, None) => outcome.side.data = DataAccess::None,
            _ if core.has_side_predictor() && trains_predictor(issue) => {
                outcome.side.predicted = self.last_taken == issue.address;
                let otherwise = if issue.class == Class::FenceI { 1 } else { self.last_taken };
                self.last_taken = Self::training(issue.address, outcome).unwrap_or(otherwise);
            }
            _ => {}
        }
    }

    /// What a branch that the predictor follows leaves in `last_taken`, if that changes.
    pub fn training(address: u32, outcome: &Outcome) -> Option<u32> {
        (outcome.taken != outcome.side.predicted).then_some(if outcome.taken { address } else { 1 })
    }

    fn load(&self, words: &mut [u32], core: &Core, pipeline: &Pipeline, access: MemoryAccess, side: &mut SideOutcome) {
        let (Some(cache), Some(tags)) = (&core.dcache, &self.data) else { return };
        if cache.uncached.iter().any(|range| range.contains(&access.address)) {
            side.data = DataAccess::Uncached;
        } else if !tags.access(words, access.address) {
            side.data = DataAccess::Miss;
        } else {
            for index in 0..pipeline.stores_in_flight() {
                let distance = access.address.wrapping_sub(self.recent_stores[index]);
                let overlaps = distance < self.recent_sizes[index] || distance.wrapping_neg() < access.size;
                side.overlaps |= u8::from(overlaps) << index;
            }
        }
    }

    /// Makes the lookups of the instruction at `address`, from the one with this index, and stops after a miss. Gives
    /// its index, which has a bit in [`SideOutcome::fetch_misses`].
    #[inline]
    pub fn fetch(&self, words: &mut [u32], address: u32, lookups: &[Lookup], from: usize) -> Option<usize> {
        (from..lookups.len()).find(|&index| match (lookups[index], &self.instructions, &self.data) {
            (Lookup::Fetch(offset), Some(tags), _) => {
                !tags.access(words, address.wrapping_add_signed(offset)) && index < u16::BITS as usize
            }
            (Lookup::FlushInstructions, Some(tags), _) | (Lookup::FlushData, _, Some(tags)) => {
                words[tags.words.clone()].fill(Tags::EMPTY);
                false
            }
            _ => false,
        })
    }

    /// In five stages an interrupt takes the place of an instruction in the decode stage, so that one's line is fetched
    /// first. Gives the cycles that this takes.
    pub fn fetch_interrupted(&self, words: &mut [u32], core: &Core, address: u32, wait: u8, burst_wait: u8) -> u32 {
        const REPLAY: u32 = 4;
        let (Model::FiveStage, Some(cache), Some(tags)) = (core.stages.model, &core.icache, &self.instructions) else {
            return 0;
        };
        if tags.access(words, address) { 0 } else { u32::from(cache.refill(wait, burst_wait)) + REPLAY }
    }
}
