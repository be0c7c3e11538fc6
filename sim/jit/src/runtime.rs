//! Passes control between the interpreter and compiled code, and decides what to compile when.
//!
//! Compiled code calls back in here for the slow path. The [`Runtime`] is therefore reached through a raw pointer, and
//! no reference to it or to the machine is alive while compiled code runs.

#![allow(unsafe_code)]

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use rustc_hash::FxHashSet;
use tickrv_float::Rounding;
use tickrv_isa::{FloatOp, Precision};
use tickrv_machine::graph::{InsnId, Key};
use tickrv_machine::{Budget, Machine, Pause, Pauses, Stop};

use crate::backend::{Departure, EntryPoint, Helpers, UnitId};
use crate::cache::CodeCache;
use crate::frame::{Frame, MEMORY};
use crate::ir::{ExitId, ExitReason, MARGIN};
use crate::region::Tier;
use crate::{Options, Statistics, host_float};

const MARGIN_COST: Budget = Budget(MARGIN << Budget::CYCLE_SHIFT);
/// Cranelift takes some forty times as long as the x86-64 emitter, so code must be that much hotter.
const CRANELIFT_PATIENCE: u32 = 32;
/// A region is compiled again after one side exit for every so many of its instructions, and twice as many each time.
/// The exits have then cost about as much as compiling will.
const INSTRUCTIONS_PER_EXIT: [usize; 2] = [8, 4];

const MAX_BATCH: usize = 32;

/// Runs a [`Machine`] on compiled code, to the same state and counts as [`Machine::run`].
pub struct Jit {
    options: Options,
    cache: Option<CodeCache>,
    /// The machine that the code is for.
    machine: Option<u64>,
    is_unsupported: bool,
    /// Where code has become warm since any was last compiled.
    warm: Vec<Key>,
    statistics: Statistics,
}

struct Runtime<'a> {
    jit: &'a mut Jit,
    machine: &'a mut Machine,
    /// Whether the host's float state is lent to the guest while compiled code runs.
    lends_floats: bool,
    /// From the slow path, as when a user's device panics. It cannot unwind through compiled code.
    panic: Option<Box<dyn Any + Send>>,
}

impl Jit {
    /// It costs nothing until some code is hot. On a host that cannot run compiled code, it only interprets.
    pub fn new(options: Options) -> Self {
        Self {
            options,
            cache: None,
            machine: None,
            is_unsupported: false,
            warm: Vec::new(),
            statistics: Statistics::default(),
        }
    }

    pub fn statistics(&self) -> Statistics {
        self.statistics
    }

    /// Runs until the guest stops or the cycle count reaches `max_cycles`.
    pub fn run(&mut self, machine: &mut Machine, max_cycles: u64) -> Stop {
        // Compiled code is safe only with the memory and the graph that it was made for.
        if self.machine != Some(machine.owner()) {
            self.cache = None;
            machine.forget_code();
            self.machine = Some(machine.change_owner());
        }
        machine.begin_run(max_cycles);
        let _host_floats = host_float::DefaultFloatMode::enter();
        let mut runtime = Runtime { jit: self, machine, lends_floats: false, panic: None };
        let stop = runtime.run();
        machine.end_run();
        stop
    }

    /// How often the interpreter takes an edge before the code that it leads to is compiled: a power of two.
    fn threshold(&self) -> u32 {
        let Some(cache) = &self.cache else { return if self.is_unsupported { 0 } else { self.options.warm } };
        let patience = if cache.backend.first_tier() == Tier::Optimised { CRANELIFT_PATIENCE } else { 1 };
        // Code that does not all fit must prove itself anew each time, so that compiling does not take over.
        match self.options.warm {
            1 => 1,
            warm => warm.saturating_mul(patience << cache.evictions.min(10)).min(1 << 30),
        }
    }
}

impl Runtime<'_> {
    fn run(&mut self) -> Stop {
        let mut must_advance = false;
        loop {
            let before = self.machine.awake_cycles();
            let pauses = Pauses { margin: MARGIN_COST, threshold: self.jit.threshold(), must_advance };
            let pause = self.machine.interpret(pauses);
            self.jit.statistics.interpreted_cycles += self.machine.awake_cycles() - before;
            self.drop_stale_code();
            must_advance = match pause {
                Pause::Stopped(stop) => return stop,
                Pause::Stale => false,
                Pause::Hot(id) => !self.compile_first(id),
                Pause::Entry => self.run_compiled(),
            };
        }
    }

    #[inline]
    fn drop_stale_code(&mut self) {
        match &mut self.jit.cache {
            Some(cache) if cache.generation != self.machine.generation() => cache.reset(self.machine),
            Some(cache) => cache.drop_rewritten(self.machine),
            None => {}
        }
    }

    /// Code is compiled in batches, which is quicker: when one part has become warm a second time, or there are many.
    /// Gives whether there is now code for `root`.
    fn compile_first(&mut self, root: InsnId) -> bool {
        let jit = &mut *self.jit;
        let key = self.machine.graph().insn(root).key;
        if !jit.warm.contains(&key) {
            jit.warm.push(key);
            if jit.warm.len() < MAX_BATCH && jit.options.warm > 1 {
                return false;
            }
        }
        if jit.cache.is_none() && !jit.is_unsupported {
            let helpers =
                Helpers { slow_path: slow_path as *const () as usize, soft_float: soft_float as *const () as usize };
            jit.cache = CodeCache::new(jit.options, self.machine, helpers);
            jit.is_unsupported = jit.cache.is_none();
        }
        let Some(cache) = &mut jit.cache else { return false };
        let mut covered = FxHashSet::default();
        for key in jit.warm.drain(..) {
            let graph = self.machine.graph();
            let id = graph.insn_at(key).filter(|&id| graph.entry_key(id).is_none() && !covered.contains(&id));
            let tier = cache.backend.first_tier();
            if let Some(unit) = id.and_then(|id| cache.compile(self.machine, id, tier, &mut jit.statistics)) {
                covered.extend(cache.unit(unit).insns.iter().copied());
            }
        }
        self.machine.graph().entry_key(root).is_some()
    }

    /// Runs compiled code for as long as there is some. Gives whether the slow path must run the next instruction.
    fn run_compiled(&mut self) -> bool {
        let mut is_first = true;
        loop {
            let (key, budget) = self.machine.position();
            let Some(cache) = &mut self.jit.cache else { return true };
            let Some(entry) = cache.entry(key).filter(|_| (budget + MARGIN_COST).has_time()) else { return is_first };
            if cache.seal().is_none() {
                (self.jit.cache, self.jit.is_unsupported) = (None, true);
                self.machine.forget_code();
                return false;
            }
            is_first = false;
            if let Departure::Exit(unit, exit) = self.enter(entry)
                && self.side_exit(unit, exit)
            {
                return true;
            }
        }
    }

    fn enter(&mut self, entry: EntryPoint) -> Departure {
        let cache = self.jit.cache.as_ref().expect("there is code");
        let (trampoline, jump_cache) = (cache.backend.trampoline(), cache.jump_cache.address());
        self.lends_floats = cache.uses_host_flags;
        let runtime = &raw mut *self;
        // SAFETY: `self` is reached only through this pointer until compiled code has returned. The code was compiled
        // for this machine in its present generation, and checks each guest access against bounds within the mapping
        // that `base` points into.
        let key = unsafe {
            (*runtime).hand_over();
            let frame = Frame::of((*runtime).machine);
            (frame.runtime, frame.jump_cache) = (runtime.expose_provenance() as u64, jump_cache);
            (frame.exit, frame.masks) = (Frame::NO_EXIT, Frame::MASKS);
            let base = (*runtime).machine.memory_mut().host_base().wrapping_sub(MEMORY as usize);
            Key(trampoline(base, entry.0))
        };
        if let Some(payload) = self.panic.take() {
            panic::resume_unwind(payload);
        }
        let departure = self.jit.cache.as_ref().expect("there is code").backend.depart(self.machine, key);
        if let Departure::At(key) = departure {
            self.take_over(key, Budget(0));
        }
        departure
    }

    /// Prepares for compiled code to go on, and gives it the key.
    #[inline]
    fn hand_over(&mut self) -> Key {
        let (key, budget) = self.machine.hand_over();
        Frame::of(self.machine).budget = (budget + MARGIN_COST).0;
        if self.lends_floats {
            host_float::lend(
                self.machine.graph().context(key).flags.float.frm,
                self.machine.memory().registers().fflags,
            );
        }
        key
    }

    #[inline]
    fn take_over(&mut self, key: Key, pending: Budget) {
        if self.lends_floats {
            self.machine.memory_mut().registers_mut().fflags |= host_float::take_back();
        }
        let budget = Budget(Frame::of(self.machine).budget) - MARGIN_COST + pending;
        self.machine.take_over(key, budget);
    }

    /// Makes compiled code leave at once, by giving it no time.
    #[cold]
    fn abandon(&mut self, payload: Box<dyn Any + Send>) -> Key {
        self.panic = Some(payload);
        Frame::of(self.machine).budget = MARGIN_COST.0;
        self.machine.position().0
    }

    /// Takes over at an exit, and compiles its region again if that is due. Gives whether the code must not be entered
    /// again before an instruction has run.
    fn side_exit(&mut self, id: UnitId, exit: ExitId) -> bool {
        let exit = self.jit.cache.as_mut().expect("there is code").unit(id).exits[exit.0 as usize];
        let is_cheaper = Frame::of(self.machine).surcharge() == 0;
        let (insn, pending) = match exit.twin.filter(|twin| twin.is_cheaper == is_cheaper) {
            Some(twin) => (twin.insn, exit.pending - Budget(twin.refund.into())),
            None => (exit.insn, exit.pending),
        };
        self.take_over(self.machine.graph().insn(insn).key, pending);
        let Jit { cache: Some(cache), statistics, .. } = self.jit else { return true };
        match exit.reason {
            ExitReason::Deadline => {}
            ExitReason::Hot => {
                // What is still needed of it is compiled again, and then leads into the optimised code.
                cache.drop_unit(self.machine, id);
                let is_optimised = cache.owner(self.machine.position().0).is_some_and(|it| it.tier == Tier::Optimised);
                return !is_optimised && cache.compile(self.machine, insn, Tier::Optimised, statistics).is_none();
            }
            ExitReason::Guard => {
                statistics.side_exits += 1;
                self.machine.note_side_exit(exit.insn);
                let unit = cache.unit(id);
                unit.side_exits += 1;
                let (root, tier, attempts) = (unit.root, unit.tier, unit.attempts);
                let patience = if cache.backend.first_tier() == Tier::Optimised { CRANELIFT_PATIENCE } else { 1 };
                let unit = cache.unit(id);
                let price = (8 + unit.insns.len() / INSTRUCTIONS_PER_EXIT[tier as usize]) as u32 * patience;
                if unit.side_exits >> attempts.min(20) >= price {
                    cache.drop_unit(self.machine, id);
                    if let Some(new) = cache.compile(self.machine, root, tier, statistics) {
                        cache.unit(new).attempts = attempts + 1;
                    }
                }
            }
        }
        true
    }
}

/// For compiled code that has an instruction interpreted.
unsafe extern "C" fn slow_path(runtime: *mut Runtime<'_>, insn: u32) -> u64 {
    // SAFETY: compiled code passes the pointer that `enter` gave it.
    let this = unsafe { &mut *runtime };
    let id = InsnId::new(insn as usize);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        this.take_over(this.machine.graph().insn(id).key, Budget(0));
        this.machine.run_slow(id);
        this.hand_over().0
    }));
    outcome.unwrap_or_else(|payload| this.abandon(payload).0)
}

extern "C" fn soft_float(flags: &mut u32, operation: u32, a: u64, b: u64, c: u64) -> u64 {
    let [op, precision, rounding, _] = operation.to_le_bytes();
    let (op, precision) =
        (FloatOp::ALL[usize::from(op)], [Precision::Single, Precision::Double][usize::from(precision)]);
    let kept = if op.takes(precision) == Some(Precision::Double) { u64::MAX } else { u32::MAX.into() };
    op.apply(precision, [a, b, c].map(|it| it & kept), Rounding::ALL[usize::from(rounding)], flags)
}
