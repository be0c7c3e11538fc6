//! Lowers a region to one Cranelift function: `(base, budget, key) -> (key, budget)`.
//!
//! `base` points among the guest's registers, with guest memory above it. The function runs from the entry that `key`
//! names, if it has one, and gives the key to go on from, with every register back in memory.
//!
//! Cranelift's optimiser is off. The guest's compiler has done that work, and float operations must stay where they
//! are, since the host accrues their flags.

mod arithmetic;
mod calls;
mod choice;
mod float;
mod flow;
mod instruction;
mod joins;
mod memory;
mod state;
mod trail;

use std::ops::Range;
use std::sync::Arc;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    AbiParam, Block, BlockArg, Function, Inst, InstBuilder, MemFlagsData, Signature, Type, Value,
};
use cranelift_codegen::isa::CallConv;
use smallvec::SmallVec;
use tickrv_isa::{Isa, register};
use tickrv_machine::Budget;
use tickrv_machine::graph::Key;
use tickrv_machine::memory::{FastRange, REGISTERS_BELOW, Registers};
use tickrv_timing::Core;

pub use self::calls::{identity, trampoline};
use self::joins::{Arrival, Head, SIDE_DOOR};
use self::memory::Pointers;
use self::state::{Checkpoint, State, Test, Word};
use crate::analysis::Analysis;
use crate::region::{Kind, Region};

/// How far `base` is above the first register, so that all 64 are within a one-byte displacement.
const BASE_ABOVE_REGISTERS: i64 = 128;
/// How far the first guest byte is above `base`.
pub const MEMORY_ABOVE_BASE: i64 = REGISTERS_BELOW as i64 - BASE_ABOVE_REGISTERS;

/// The words of [`Registers::scratch`].
#[derive(Clone, Copy)]
pub enum Scratch {
    /// The budget, on its way to or from Rust.
    Budget,
    /// One more than the number of the region that last met something that it was not compiled for.
    Blame,
    /// The lowest address that the host's stack may reach.
    StackLimit,
    /// The argument for the helpers.
    Runtime,
}

impl Scratch {
    fn offset(self) -> i32 {
        (std::mem::offset_of!(Registers, scratch) as i64 + 8 * self as i64 - BASE_ABOVE_REGISTERS) as i32
    }
}

/// What is the same for all regions of one generation of one machine.
#[derive(Clone)]
pub struct Environment {
    pub isa: Arc<Isa>,
    pub core: Core,
    pub window: FastRange,
    pub span: Range<u64>,
    pub permissions_below: usize,
    /// How far below the first guest byte the trace buffer is, if the code is to leave one.
    pub trace_below: Option<usize>,
    pub watches_stack: bool,
    pub misaligned_pc: u32,
    /// The address of the code arena. The table of entries lies just below it.
    pub arena: usize,
    pub helpers: Helpers,
    /// Whether the host's float flags and rounding mode are the guest's while compiled code runs.
    pub host_flags: bool,
    pub has_fma: bool,
    pub c_convention: CallConv,
}

/// The addresses of the functions that compiled code calls.
#[derive(Clone, Copy)]
pub struct Helpers {
    pub resume: usize,
    pub step: usize,
    pub float: usize,
}

/// What a region's code needs of whoever enters it.
pub struct Needs {
    /// The keys that it can be entered at, and the time that it needs in hand at each.
    pub entries: Vec<(Key, Budget)>,
    pub host_flags: bool,
}

struct Emitter<'a> {
    cursor: FuncCursor<'a>,
    environment: &'a Environment,
    region: &'a Region,
    analysis: &'a Analysis,
    base: Value,
    /// The vertex that is being lowered, and the guest's state there.
    at: usize,
    state: State,
    /// Where a failed check goes back to.
    checkpoint: Option<Checkpoint>,
    /// Float results that may be NaNs, which the host does not make canonical.
    untested: SmallVec<[Value; 8]>,
    /// Host addresses worked out since paths last met: a word, an offset from it, and the place of that.
    pointers: Pointers,
    /// The last store of each register, unless it has been loaded since.
    unseen_stores: [Option<Inst>; register::COUNT],
    /// How many vertices have been lowered, and how many had been when each register was last written.
    lowered: usize,
    written_at: [usize; register::COUNT],
    /// The ways into each vertex that has not been lowered yet, and into the loops that have.
    arrivals: Vec<Vec<Arrival>>,
    heads: Vec<Option<Head>>,
    /// Blocks that take a key and a budget and return them: the first after blaming this region.
    side_exit: Block,
    exit: Block,
    uses_host_flags: bool,
}

fn signature(convention: CallConv, parameters: &[Type], results: &[Type]) -> Signature {
    let list = |types: &[Type]| types.iter().map(|&it| AbiParam::new(it)).collect();
    Signature { params: list(parameters), returns: list(results), call_conv: convention }
}

fn region_signature() -> Signature {
    signature(CallConv::Tail, &[I64; 3], &[I64; 2])
}

fn arguments(values: &[Value]) -> SmallVec<[BlockArg; 16]> {
    values.iter().map(|&value| BlockArg::Value(value)).collect()
}

fn new_block(function: &mut Function, parameters: &[Type]) -> (Block, SmallVec<[Value; 4]>) {
    let block = function.dfg.make_block();
    function.layout.append_block(block);
    (block, parameters.iter().map(|&it| function.dfg.append_block_param(block, it)).collect())
}

/// Fills `function`, which is empty, with the code of the region that has this `number`.
pub fn region(function: &mut Function, environment: &Environment, region: &Region, number: u32) -> Needs {
    let analysis = Analysis::new(&environment.isa, region);
    function.signature = region_signature();
    let (entry, parameters) = new_block(function, &[I64; 3]);
    let (side_exit, exit) = (new_block(function, &[I64; 2]).0, new_block(function, &[I64; 2]).0);
    let mut emitter = Emitter {
        cursor: FuncCursor::new(function).at_bottom(entry),
        environment,
        region,
        analysis: &analysis,
        base: parameters[0],
        at: 0,
        state: State::new(parameters[1]),
        checkpoint: None,
        untested: SmallVec::new(),
        pointers: Pointers::new(),
        unseen_stores: [None; register::COUNT],
        lowered: 0,
        written_at: [0; register::COUNT],
        arrivals: region.vertices.iter().map(|_| Vec::new()).collect(),
        heads: region.vertices.iter().map(|_| None).collect(),
        side_exit,
        exit,
        uses_host_flags: false,
    };
    emitter.prologue(parameters[2]);
    for &vertex in &analysis.order {
        if emitter.enter(vertex) {
            emitter.lower();
            emitter.lowered += 1;
        }
    }
    emitter.epilogue(number);
    let entries = analysis.entries.iter().map(|&it| (region.vertices[it].step.key, analysis.margin[it])).collect();
    Needs { entries, host_flags: emitter.uses_host_flags }
}

impl Emitter<'_> {
    fn prologue(&mut self, key: Value) {
        let refuse = self.cold_block();
        self.in_block(refuse, |this| {
            this.cursor.ins().jump(this.exit, &arguments(&[key, this.state.budget]));
        });
        if self.region.vertices.iter().any(|vertex| matches!(vertex.kind, Kind::Call { .. })) {
            let (top, limit) = (self.cursor.ins().get_stack_pointer(I64), self.scratch(Scratch::StackLimit));
            self.leave_if(Test::Integer(IntCC::UnsignedLessThan, top, limit), refuse);
        }
        // The table has no keys, so each region knows its own. The root's way comes first, as it sets the layout.
        let (root, others) = (self.block(), self.cold_block());
        let root_key = self.key(self.region.vertices[0].step.key);
        let is_root = self.cursor.ins().icmp(IntCC::Equal, key, root_key);
        self.cursor.ins().brif(is_root, root, &[], others, &[]);
        self.in_block(root, |this| this.admit(0, refuse));
        let mut entries = self.analysis.entries[1..].to_vec();
        entries.sort_by_key(|&vertex| self.region.vertices[vertex].step.key);
        self.in_block(others, |this| this.search(key, &entries, refuse));
    }

    /// A binary search for `key` among the entries.
    fn search(&mut self, key: Value, entries: &[usize], refuse: Block) {
        let Some(&middle) = entries.get(entries.len() / 2) else {
            self.cursor.ins().jump(refuse, &[]);
            return;
        };
        let known = self.key(self.region.vertices[middle].step.key);
        if entries.len() == 1 {
            self.leave_if(Test::Integer(IntCC::NotEqual, key, known), refuse);
            return self.admit(middle, refuse);
        }
        let (below, rest) = entries.split_at(entries.len() / 2);
        let is_below = Word::Test(Test::Integer(IntCC::UnsignedLessThan, key, known));
        self.branch(is_below, 0.5, |this| this.search(key, below, refuse));
        self.search(key, rest, refuse);
    }

    fn admit(&mut self, vertex: usize, refuse: Block) {
        let out_of_time = self.is_out_of_time(self.analysis.margin[vertex]);
        self.leave_if(out_of_time, refuse);
        self.arrive(vertex, if vertex == 0 { 1.0 } else { SIDE_DOOR });
    }

    fn epilogue(&mut self, number: u32) {
        for block in [self.side_exit, self.exit] {
            self.cursor.func.layout.set_cold(block);
            self.cursor.goto_bottom(block);
            if block == self.side_exit {
                let blame = self.wide(i64::from(number) + 1);
                self.set_scratch(Scratch::Blame, blame);
            }
            let results = self.cursor.func.dfg.block_params(block).to_vec();
            self.cursor.ins().return_(&results);
        }
    }

    fn current(&self) -> Block {
        self.cursor.current_block().expect("the cursor is always in a block")
    }

    /// A new block, which is cold if the current one is.
    fn block(&mut self) -> Block {
        let block = new_block(self.cursor.func, &[]).0;
        if self.cursor.func.layout.is_cold(self.current()) {
            self.cursor.func.layout.set_cold(block);
        }
        block
    }

    fn cold_block(&mut self) -> Block {
        let block = self.block();
        self.cursor.func.layout.set_cold(block);
        block
    }

    /// Fills another block, and comes back to this one with the state as it was.
    fn in_block(&mut self, block: Block, fill: impl FnOnce(&mut Self)) {
        let here = (self.current(), self.state.clone(), self.checkpoint.take(), std::mem::take(&mut self.untested));
        let pointers = self.pointers.clone();
        self.cursor.goto_bottom(block);
        fill(self);
        self.pointers = pointers;
        self.cursor.goto_bottom(here.0);
        (self.state, self.checkpoint, self.untested) = (here.1, here.2, here.3);
    }

    /// Goes on in a new block unless the test holds. Cranelift lays a branch's second target out next.
    fn leave_if(&mut self, test: Test, to: Block) {
        let (condition, next) = (self.condition(test), self.block());
        self.cursor.ins().brif(condition, to, &[], next, &[]);
        self.cursor.goto_bottom(next);
    }

    fn narrow(&mut self, constant: u32) -> Value {
        self.cursor.ins().iconst(I32, i64::from(constant))
    }

    fn wide(&mut self, constant: i64) -> Value {
        self.cursor.ins().iconst(I64, constant)
    }

    fn key(&mut self, key: Key) -> Value {
        self.wide(key.0 as i64)
    }

    fn scratch(&mut self, word: Scratch) -> Value {
        self.cursor.ins().load(I64, MemFlagsData::trusted(), self.base, word.offset())
    }

    fn set_scratch(&mut self, word: Scratch, value: Value) {
        self.cursor.ins().store(MemFlagsData::trusted(), value, self.base, word.offset());
    }
}
