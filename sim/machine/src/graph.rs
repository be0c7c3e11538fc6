//! Decoded code, as a graph that both engines run on.
//!
//! A node, [`Insn`], is an instruction in one [`Context`]: the pipeline's state and the translation flags. An [`Edge`] is one
//! outcome of it, with its cost and the key that comes next. The timing model is asked once for each kind of edge.
//!
//! Most code runs only a few times, so making the graph must be cheap. Each node and edge is a row of 32 bytes, and
//! names what it shares with others by index; [`Insn`] and [`Edge`] are views that gather it.

mod index;
mod invalidation;
mod transitions;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tickrv_float::Rounding;
use tickrv_isa::register::Register;
use tickrv_isa::{Class, Decoded, Isa};
use tickrv_timing::{Core, Issue, Lookup, Outcome, Pipeline};

use self::index::AddressIndex;
pub(crate) use self::transitions::Surroundings;
use self::transitions::{SurroundingsId, TransitionId, Transitions};
use crate::float::FloatMode;
use crate::interpreter::{Op, UnplacedOp};
use crate::memory::AccessKinds;
use crate::words::{DecodeCache, WordId, WordIssue};
use crate::{Budget, RightsId, TransferKind, Trap};

/// Declares a typed index.
macro_rules! typed_index {
    ($(#[$attribute:meta])* $visibility:vis $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        $visibility struct $name(u32);

        impl $name {
            #[inline(always)]
            pub const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline(always)]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use typed_index;

typed_index!(pub InsnId);
typed_index!(pub EdgeId);

/// An edge that is never linked. It ends every list of edges.
pub(crate) const NO_EDGE: EdgeId = EdgeId(0);
const NO_WORD: WordId = WordId::new(u32::MAX as usize);
const NO_INSN: InsnId = InsnId(u32::MAX);
/// Past this, the graph is thrown away and made again as it is needed.
const MAX_EDGES: usize = 1 << 22;

/// An address and the number of a [`Context`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key(pub u64);

impl Key {
    pub fn pc(self) -> u32 {
        self.0 as u32
    }

    pub fn context_number(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[must_use]
    pub fn at(self, pc: u32) -> Self {
        Self(self.0 >> 32 << 32 | u64::from(pc))
    }
}

/// The part of the hart's state that code is decoded for. It changes seldom, so it needs no test as code runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TranslationFlags {
    pub float: FloatMode,
    pub rights: RightsId,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context {
    pub pipeline: Pipeline,
    pub flags: TranslationFlags,
    /// Which of an instruction's micro-operations comes next. Most instructions are only one.
    pub micro_op: u8,
}

/// How an instruction usually ends. Any can also trap, or make an unusual access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// By its first edge.
    Straight,
    /// By its first edge if it does not jump, and its second if it does, to an address known in advance.
    Branch,
    /// By an edge for each target.
    Indirect,
    /// At the next instruction, by an edge for each latency.
    Timed,
    /// In a way that only the slow path knows.
    Slow,
}

/// The bits of [`InsnRow::flags`].
pub(crate) mod flag {
    /// An idle loop may begin here.
    pub const MAY_IDLE: u8 = 1;
    pub const BREAKPOINT: u8 = 2;
    /// Its shape is [`super::Shape::Slow`], whatever that of its word.
    pub const SLOW: u8 = 4;
    /// The fast path has a handler for it.
    pub const HAS_HANDLER: u8 = 8;
    /// Compiled code begins here.
    pub const ENTRY: u8 = 16;
    /// The guest has overwritten it. It is kept for the sake of the edges that name it.
    pub const STALE: u8 = 32;
    /// The fast path comes to it from the row before, with no jump.
    pub const FOLLOWS: u8 = 64;
    /// [`crate::Machine::side_checks`] has some.
    pub const SIDE_CHECKS: u8 = 128;
}

#[derive(Clone, Copy)]
pub(crate) struct InsnRow {
    pub key: Key,
    /// [`NO_WORD`] if it always traps.
    word: WordId,
    surroundings: SurroundingsId,
    first_edge: EdgeId,
    /// The next in the list of those at this address.
    same_address: InsnId,
    /// The cost from here to the start of the last instruction of its block: cycles above, instructions in the low
    /// byte.
    ahead: u32,
    pub flags: u8,
    pub accesses: AccessKinds,
    pub side_exits: u8,
    /// How often a run, an interrupt or compiled code has come here.
    pub arrivals: u8,
}

impl InsnRow {
    #[inline]
    pub fn ahead(&self) -> Budget {
        Budget::cost(self.ahead >> 8, self.ahead & 0xff)
    }

    #[inline]
    pub fn is_fast(&self) -> bool {
        self.flags & (flag::HAS_HANDLER | flag::ENTRY | flag::STALE) == flag::HAS_HANDLER
    }
}

#[derive(Clone, Copy)]
pub(crate) struct EdgeRow {
    /// For the fast path: the edge's own cost and that of the block that it leads to, or more than any deadline allows.
    pub link_cost: Budget,
    pub target: InsnId,
    pub next_pc: u32,
    /// How often the interpreter has taken it. It does not count a straight instruction's first edge.
    pub count: u32,
    from: InsnId,
    transition: TransitionId,
    /// The next edge of the same instruction.
    sibling: EdgeId,
}

const UNLINKED: Budget = Budget(i64::MAX / 2);

/// A decoded instruction.
#[derive(Clone, Copy)]
pub struct Insn<'a> {
    pub key: Key,
    pub bits: u32,
    /// The expanded instruction, or the trap that it always takes.
    pub decoded: Result<&'a Decoded, &'a Trap>,
    pub issue: &'a WordIssue,
    surroundings: &'a Surroundings,
    /// Whether the core has a formula for its latency.
    pub has_formula: bool,
    pub shape: Shape,
    pub rounding: Rounding,
    /// Whether it may move the stack pointer down, as opposed to setting it.
    pub moves_stack: bool,
    /// The kinds of access that the slow path has seen it make.
    pub accesses: AccessKinds,
    /// How often compiled code has left it to the interpreter.
    pub side_exits: u8,
    pub(crate) flags: u8,
    first_edge: EdgeId,
}

/// Where a latency formula finds one of its inputs.
#[derive(Clone, Copy)]
pub enum FormulaInput {
    Register(Register),
    Immediate(u32),
}

#[inline]
pub(crate) fn end_of(key: Key, issue: &WordIssue) -> u32 {
    key.pc().wrapping_add(if issue.is_partial { 0 } else { issue.length.into() })
}

impl Insn<'_> {
    /// All that the timing model is told of it.
    #[inline]
    pub fn placed_issue(&self) -> Issue {
        self.issue.at(self.key.pc(), self.surroundings)
    }

    /// Whether the machine must look at it before it runs.
    pub fn may_stop(&self) -> bool {
        self.flags & (flag::MAY_IDLE | flag::BREAKPOINT) != 0
    }

    pub fn has_side_checks(&self) -> bool {
        self.flags & flag::SIDE_CHECKS != 0
    }

    pub fn is_stale(&self) -> bool {
        self.flags & flag::STALE != 0
    }

    /// Whether it is a jump that leaves a return address.
    pub fn is_call(&self) -> bool {
        matches!(self.shape, Shape::Branch | Shape::Indirect) && self.issue.destination.is_some_and(|link| link != 0)
    }

    /// Where control goes if it does not jump.
    pub fn end(&self) -> u32 {
        end_of(self.key, self.issue)
    }

    /// The usual edge of a straight instruction, or those of a branch.
    pub fn usual_edge(&self, is_taken: bool) -> EdgeId {
        EdgeId(self.first_edge.0 + u32::from(is_taken))
    }

    /// What a latency formula has as rs1, rs2 and rs3. An immediate stands in for a missing rs2, and
    /// a store's offset for rs3.
    pub fn formula_sources(&self, isa: &Isa) -> [FormulaInput; 3] {
        let immediate = || {
            let decoded = self.decoded.ok()?;
            let index = isa.instruction(decoded.id).syntax.operands.iter().position(|it| it.kind.is_number())?;
            Some(decoded.operands[index])
        };
        let [rs1, rs2, rs3] = self.issue.sources.map(|source| source.map(FormulaInput::Register));
        let zero = FormulaInput::Immediate(0);
        [
            rs1.unwrap_or(zero),
            rs2.unwrap_or_else(|| immediate().map_or(zero, FormulaInput::Immediate)),
            rs3.or_else(|| immediate().filter(|_| self.issue.class == Class::Store).map(FormulaInput::Immediate))
                .unwrap_or(zero),
        ]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: InsnId,
    pub outcome: Outcome,
    pub cost: Budget,
    pub next: Key,
    /// What the observer is told.
    pub transfer: Option<TransferKind>,
    /// Where it leads, once the interpreter has taken it.
    pub target: Option<InsnId>,
}

/// All that decides which edge an instruction takes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct EdgeLabel {
    pub outcome: Outcome,
    pub next_pc: u32,
    pub flags: TranslationFlags,
}

#[derive(Default)]
pub struct Graph {
    pub(crate) insns: Vec<InsnRow>,
    pub(crate) edges: Vec<EdgeRow>,
    /// By instruction, in blocks that end with a jump. A spare one comes last, so that every handler has a next.
    pub(crate) ops: Vec<Op>,
    pub(crate) words: DecodeCache,
    /// The bits of the instructions that do not decode, and their traps.
    traps: FxHashMap<InsnId, (u32, Trap, WordIssue)>,
    /// By edge, while the machine is observed.
    transfers: Vec<Option<TransferKind>>,
    index: AddressIndex,
    transitions: Transitions,
    /// The edges after each instruction's first two.
    later_edges: FxHashMap<(InsnId, EdgeLabel), EdgeId>,
    /// The edges of indirect jumps by their targets, for the fast path.
    jump_edges: FxHashMap<(InsnId, u32), EdgeId>,
    /// The keys that indirect jumps have gone to, by address.
    landings: FxHashMap<u32, SmallVec<[Key; 1]>>,
    pub(crate) has_entries: bool,
    /// The addresses of the instructions that have been overwritten since the JIT last asked.
    pub(crate) rewritten: Vec<u32>,
    /// How often an edge has led to such an instruction since all were last unlinked.
    stale_arrivals: usize,
}

impl Graph {
    pub(crate) fn new() -> Self {
        let (from, transition, sibling) = (NO_INSN, TransitionId::default(), NO_EDGE);
        let no_edge = EdgeRow { link_cost: UNLINKED, target: NO_INSN, next_pc: 1, count: 0, from, transition, sibling };
        // Untouched room costs no memory, and spares a small program the copies of growing.
        const ROOM: usize = 1 << 14;
        let (insns, edges, ops) = (Vec::with_capacity(ROOM), Vec::with_capacity(ROOM), Vec::with_capacity(ROOM));
        let mut graph = Self { insns, edges, ops, words: DecodeCache::with_capacity(ROOM / 4), ..Self::default() };
        graph.edges.push(no_edge);
        graph.ops.push(Op::LEAVE);
        graph
    }

    #[inline(always)]
    pub fn insn(&self, id: InsnId) -> Insn<'_> {
        let &InsnRow { key, word, surroundings, first_edge, flags, accesses, side_exits, .. } = self.row(id);
        let (bits, decoded, issue, shape, rounding, moves_stack, has_formula) = match self.words.get(word) {
            Some(it) => (it.bits, Ok(&it.decoded), &it.issue, it.shape, it.rounding, it.moves_stack, it.has_formula),
            None => {
                let (bits, trap, issue) = self.trap_of(id);
                (*bits, Err(trap), issue, Shape::Slow, Rounding::NearestEven, false, false)
            }
        };
        let (surroundings, shape) =
            (self.transitions.surroundings(surroundings), if flags & flag::SLOW != 0 { Shape::Slow } else { shape });
        Insn {
            key,
            bits,
            decoded,
            issue,
            surroundings,
            has_formula,
            shape,
            rounding,
            moves_stack,
            accesses,
            side_exits,
            flags,
            first_edge,
        }
    }

    #[cold]
    fn trap_of(&self, id: InsnId) -> &(u32, Trap, WordIssue) {
        &self.traps[&id]
    }

    #[inline(always)]
    pub(crate) fn row(&self, id: InsnId) -> &InsnRow {
        &self.insns[id.index()]
    }

    #[inline(always)]
    pub fn edge(&self, id: EdgeId) -> Edge {
        let EdgeRow { from, transition, next_pc, target, .. } = self.edges[id.index()];
        let (transition, transfer) = (self.transitions.get(transition), self.transfers.get(id.index()).copied());
        let (outcome, cost, next) = (transition.outcome, transition.cost, transition.next.at(next_pc));
        Edge { from, outcome, cost, next, transfer: transfer.flatten(), target: (target != NO_INSN).then_some(target) }
    }

    /// An instruction's edges. The usual ones come first.
    pub fn edges_of(&self, id: InsnId) -> impl Iterator<Item = EdgeId> {
        let known = |edge: EdgeId| (edge != NO_EDGE).then_some(edge);
        std::iter::successors(known(self.row(id).first_edge), move |edge| known(self.edges[edge.index()].sibling))
    }

    /// The instruction that an edge leads to, if the interpreter has linked it.
    #[inline]
    pub fn linked_successor(&self, edge: EdgeId) -> Option<InsnId> {
        let target = self.edges[edge.index()].target;
        self.insns.get(target.index()).is_some_and(|row| row.flags & flag::STALE == 0).then_some(target)
    }

    /// The same, if it has been decoded.
    pub fn successor(&self, edge: EdgeId) -> Option<InsnId> {
        self.linked_successor(edge).or_else(|| self.insn_at(self.edge(edge).next))
    }

    /// An instruction's key, if compiled code begins there.
    #[inline]
    pub fn entry_key(&self, id: InsnId) -> Option<Key> {
        Some(self.row(id)).filter(|row| row.flags & flag::ENTRY != 0).map(|row| row.key)
    }

    /// The keys at which indirect jumps, such as returns, have arrived at `pc`.
    pub fn landings(&self, pc: u32) -> &[Key] {
        self.landings.get(&pc).map_or(&[], |keys| keys)
    }

    #[inline]
    pub fn context(&self, key: Key) -> &Context {
        self.transitions.context(key)
    }

    pub(crate) fn key(&mut self, pc: u32, context: Context) -> Key {
        self.transitions.key(context).at(pc)
    }

    /// Adds an instruction with no edges. Its operation leaves it to the slow path.
    #[inline]
    pub(crate) fn add_insn(
        &mut self,
        key: Key,
        word: Result<WordId, (u32, Trap)>,
        surroundings: &Surroundings,
        flags: u8,
    ) -> InsnId {
        let id = InsnId::new(self.insns.len());
        let word = word
            .map_err(|(bits, trap)| self.traps.insert(id, (bits, trap, WordIssue::illegal(bits))))
            .unwrap_or(NO_WORD);
        let (surroundings, same_address) =
            (self.transitions.surroundings_id(surroundings), self.index.insert(key.pc(), id));
        let (first_edge, accesses) = (NO_EDGE, AccessKinds::NONE);
        self.insns.push(InsnRow {
            key,
            word,
            surroundings,
            first_edge,
            same_address,
            ahead: 0,
            flags,
            accesses,
            side_exits: 0,
            arrivals: 0,
        });
        self.ops.push(Op::LEAVE);
        id
    }

    /// Ends a block whose last instruction does not jump, with a row that only follows that instruction's edge.
    pub(crate) fn end_block(&mut self) {
        let last = *self.insns.last().expect("a block has an instruction");
        self.insns.push(InsnRow { first_edge: NO_EDGE, same_address: NO_INSN, flags: flag::STALE, ..last });
        self.ops.insert(self.ops.len() - 1, Op::goto(last.first_edge));
    }

    /// Joins the instructions from `first` to `last` into a block, and gives them their operations.
    pub(crate) fn finish_block(&mut self, first: InsnId, last: InsnId) {
        self.install_op(last);
        for index in (first.index()..last.index()).rev() {
            let (edge, next) = (self.insns[index].first_edge, InsnId::new(index + 1));
            let cost = self.edge(edge).cost;
            self.insns[index].ahead = self.row(next).ahead + ((cost.cycles() as u32) << 8) + cost.instructions() as u32;
            self.insns[index + 1].flags |= flag::FOLLOWS;
            let link_cost = cost + self.row(next).ahead();
            let row = &mut self.edges[edge.index()];
            (row.link_cost, row.target) = (link_cost, next);
            self.install_op(InsnId::new(index));
        }
    }

    /// The operation of an instruction, on its own.
    #[inline]
    pub(crate) fn op_alone(&self, id: InsnId) -> Op {
        let row = self.row(id);
        let word = self.words.get(row.word).filter(|_| row.flags & flag::HAS_HANDLER != 0);
        let (op, end) =
            word.and_then(|word| Some((word.op?, end_of(row.key, &word.issue)))).unwrap_or((UnplacedOp::LEAVE, 0));
        op.placed(end, row.first_edge, row.accesses)
    }

    /// Gives an instruction the operation that its flags, and those of the next, call for.
    #[inline]
    fn install_op(&mut self, id: InsnId) {
        let kind = |row: &InsnRow| self.words.get(row.word).filter(|_| row.is_fast()).map(|word| word.decoded.id);
        let next = self.insns.get(id.index() + 1).filter(|next| next.flags & flag::FOLLOWS != 0);
        let mut op = match kind(self.row(id)) {
            Some(first) => self.op_alone(id).paired(first, next.and_then(kind)),
            None => UnplacedOp::LEAVE.placed(0, self.row(id).first_edge, AccessKinds::NONE),
        };
        op.targets = self.ops[id.index()].targets;
        op.edge = if self.insn(id).shape == Shape::Indirect { NO_EDGE } else { op.edge };
        self.ops[id.index()] = op;
    }

    /// Adds to the kinds of access that an instruction has been seen to make.
    #[inline]
    pub(crate) fn note_accesses(&mut self, id: InsnId, new: AccessKinds) {
        let known = &mut self.insns[id.index()].accesses;
        if std::mem::replace(known, known.with(new)) != *known {
            self.install_op(id);
        }
    }

    /// Changes flags that decide whether the fast path may run an instruction.
    pub(crate) fn set_flag(&mut self, id: InsnId, flag: u8, is_set: bool) {
        let flags = &mut self.insns[id.index()].flags;
        *flags = if is_set { *flags | flag } else { *flags & !flag };
        let follows = *flags & flag::FOLLOWS != 0;
        self.install_op(id);
        if follows {
            self.install_op(InsnId(id.0 - 1));
        }
    }

    #[inline]
    pub(crate) fn find_edge(&self, id: InsnId, label: EdgeLabel) -> Option<EdgeId> {
        let is_labelled = |&edge: &EdgeId| {
            let row = &self.edges[edge.index()];
            let transition = self.transitions.get(row.transition);
            row.next_pc == label.next_pc && transition.outcome == label.outcome && transition.flags == label.flags
        };
        self.edges_of(id).take(2).find(is_labelled).or_else(|| self.later_edges.get(&(id, label)).copied())
    }

    /// The edge of an indirect jump to `pc`, or else the label that it needs one for.
    #[inline]
    pub(crate) fn jump_edge(&self, id: InsnId, pc: u32) -> Result<EdgeId, EdgeLabel> {
        self.jump_edges.get(&(id, pc)).copied().ok_or_else(|| {
            let outcome = Outcome { taken: true, ..Outcome::default() };
            EdgeLabel { outcome, next_pc: pc, flags: self.context(self.row(id).key).flags }
        })
    }

    /// What an instruction does to the caches, if it ends in `outcome`.
    #[inline]
    pub(crate) fn lookups(&mut self, core: &Core, id: InsnId, outcome: Outcome) -> &[Lookup] {
        if !core.has_caches() {
            return &[];
        }
        let mut usual = self.edges_of(id).take(2).map(|edge| self.edges[edge.index()].transition);
        let known = usual.find(|&it| self.transitions.get(it).outcome == outcome);
        drop(usual);
        let transition =
            known.unwrap_or_else(|| self.find_transition(core, id, outcome, self.context(self.row(id).key).flags));
        self.transitions.lookups(transition)
    }

    #[inline]
    fn find_transition(&mut self, core: &Core, id: InsnId, outcome: Outcome, flags: TranslationFlags) -> TransitionId {
        let InsnRow { key, word, surroundings, .. } = self.insns[id.index()];
        let issue = self.words.get(word).map_or_else(|| &self.traps[&id].2, |word| &word.issue);
        self.transitions.find(core, (key, issue, surroundings), outcome, flags)
    }

    pub(crate) fn add_edge(&mut self, core: &Core, id: InsnId, label: EdgeLabel) -> EdgeId {
        let (edge, row) = (EdgeId::new(self.edges.len()), *self.row(id));
        let transition = self.find_transition(core, id, label.outcome, label.flags);
        let mut sibling = NO_EDGE;
        match (row.first_edge, self.edges[row.first_edge.index()].sibling) {
            (NO_EDGE, _) => self.insns[id.index()].first_edge = edge,
            (first, NO_EDGE) => self.edges[first.index()].sibling = edge,
            (_, second) => {
                sibling = std::mem::replace(&mut self.edges[second.index()].sibling, edge);
                self.later_edges.insert((id, label), edge);
            }
        }
        let next_pc = label.next_pc;
        self.edges.push(EdgeRow {
            link_cost: UNLINKED,
            target: NO_INSN,
            next_pc,
            count: 0,
            from: id,
            transition,
            sibling,
        });
        if label.outcome.taken && self.insn(id).shape == Shape::Indirect {
            if label.outcome == (Outcome { taken: true, ..Outcome::default() }) {
                self.jump_edges.insert((id, next_pc), edge);
            }
            let (next, keys) =
                (self.transitions.get(transition).next.at(next_pc), self.landings.entry(next_pc).or_default());
            keys.extend((!keys.contains(&next)).then_some(next));
        }
        edge
    }

    pub(crate) fn set_transfer(&mut self, edge: EdgeId, kind: TransferKind) {
        self.transfers.resize(self.transfers.len().max(edge.index() + 1), None);
        self.transfers[edge.index()] = Some(kind);
    }

    /// The cost and the next context of one outcome of an instruction, with no edge made for it.
    pub(crate) fn transition(&mut self, core: &Core, id: InsnId, outcome: Outcome) -> (Budget, Key) {
        let transition = self.find_transition(core, id, outcome, self.context(self.row(id).key).flags);
        (self.transitions.get(transition).cost, self.transitions.get(transition).next)
    }

    pub(crate) fn link(&mut self, edge: EdgeId, target: InsnId) {
        let Edge { from, cost, transfer, .. } = self.edge(edge);
        // The edge is followed by its instruction's operation, or by the one that ends the block after that.
        for op in self.ops[from.index()..from.index() + 2].iter_mut().filter(|op| op.edge != NO_EDGE) {
            if let Some(slot) = op.targets.get_mut(edge.0.wrapping_sub(op.edge.0) as usize) {
                *slot = target;
            }
        }
        // The fast path stops where the observer is to be told.
        let link_cost = if transfer.is_some() { UNLINKED } else { cost + self.row(target).ahead() };
        let row = &mut self.edges[edge.index()];
        (row.link_cost, row.target) = (link_cost, target);
    }

    pub(crate) fn is_full(&self) -> bool {
        self.edges.len() > MAX_EDGES
    }
}
