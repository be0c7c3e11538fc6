//! Passes control between the interpreter and compiled code.
//!
//! Compiled code calls back in here, so [`dispatch`] nests. The [`Runtime`] is therefore reached through a raw pointer,
//! and no reference to it or to the machine is alive while compiled code runs.

#![allow(unsafe_code)]

use tickrv_float::Rounding;
use tickrv_isa::FloatOp;
use tickrv_machine::graph::Key;
use tickrv_machine::{Budget, Leg, Machine, Pause, Stop};

use crate::emit::{Helpers, MEMORY_ABOVE_BASE, Scratch};
use crate::policy::Translations;
use crate::{Options, Statistics, host_float};

/// Has every compiled frame return at once. No real key has this context.
const UNWIND: Key = Key(u64::MAX);
/// The host stack that guest calls may take. Deeper recursion unwinds it, and goes on.
const STACK_BYTES: usize = 512 << 10;
/// Rust's frames see the limit a little before compiled ones, so that a refused call always leads to unwinding.
const STACK_SLACK: usize = 16 << 10;
/// After a side exit, the interpreter has this many cycles to find its way back before it is sampled.
const DETOUR: u64 = 300;

/// Runs a [`Machine`] on compiled code, to the same state and counts as [`Machine::run`].
pub struct Jit {
    options: Options,
    translations: Option<Translations>,
    /// The machine that the translations are for.
    machine: Option<u64>,
    is_unsupported: bool,
    /// The cycles still to interpret before the next sample.
    until_sample: u64,
    statistics: Statistics,
}

struct Runtime<'a> {
    jit: &'a mut Jit,
    machine: &'a mut Machine,
    stack_limit: usize,
    stop: Option<Stop>,
    /// Whether the host's float state is the guest's.
    lent: bool,
}

enum Next {
    Enter { trampoline: usize, code: usize },
    Return,
    Unwind,
}

impl Jit {
    /// It costs nothing until some code is hot. On a host that cannot run compiled code, it only interprets.
    pub fn new(options: Options) -> Self {
        // Short runs end before compiling would pay.
        let until_sample = if options.eager { 0 } else { 5 * options.sample_interval };
        Self {
            options,
            translations: None,
            machine: None,
            is_unsupported: false,
            until_sample,
            statistics: Statistics::default(),
        }
    }

    pub fn statistics(&self) -> Statistics {
        self.statistics
    }

    /// Runs until the guest stops or the cycle count reaches `max_cycles`.
    pub fn run(&mut self, machine: &mut Machine, max_cycles: u64) -> Stop {
        // Compiled code is safe only with the memory and the graph that it was made for.
        if self.machine != Some(machine.lease()) {
            self.translations = None;
            machine.forget_code();
            self.machine = Some(machine.renew_lease());
        }
        machine.begin_run(max_cycles);
        let stack_limit = stack_pointer().saturating_sub(STACK_BYTES);
        let mut runtime = Runtime { jit: self, machine, stack_limit, stop: None, lent: false };
        loop {
            runtime.drop_stale_code();
            // SAFETY: the runtime outlives the call, and is not otherwise used during it.
            unsafe { dispatch(&raw mut runtime, Leg::ENDLESS.return_to, false) };
            if let Some(stop) = runtime.stop {
                runtime.machine.end_run();
                return stop;
            }
        }
    }
}

#[inline(always)]
fn stack_pointer() -> usize {
    let marker = 0u8;
    std::hint::black_box(&raw const marker).addr()
}

impl Runtime<'_> {
    fn drop_stale_code(&mut self) {
        let Some(translations) = &mut self.jit.translations else { return };
        if translations.is_full {
            self.machine.forget_code();
        }
        if translations.generation != self.machine.generation() {
            translations.reset(self.machine);
        }
    }

    fn scratch(&mut self, word: Scratch) -> &mut u64 {
        &mut self.machine.memory_mut().registers_mut().scratch[word as usize]
    }

    /// Prepares for compiled code to go on, and gives it the key.
    #[inline]
    fn hand_over(&mut self) -> Key {
        let (key, budget) = self.machine.position();
        *self.scratch(Scratch::Budget) = budget.0 as u64;
        self.lent = self.jit.translations.as_ref().is_some_and(|translations| translations.uses_host_flags);
        if self.lent {
            host_float::lend(self.machine.graph().context(key).float.frm, self.machine.memory().registers().fflags);
        }
        key
    }

    #[inline]
    fn take_over(&mut self, key: Key) {
        if std::mem::take(&mut self.lent) {
            self.machine.memory_mut().registers_mut().fflags |= host_float::take_back();
        }
        let budget = Budget(*self.scratch(Scratch::Budget) as i64);
        self.machine.set_position(key, budget);
    }

    fn sample(&mut self, id: u32) {
        let jit = &mut *self.jit;
        if jit.translations.is_none() && !jit.is_unsupported {
            let helpers = Helpers {
                resume: resume as *const () as usize,
                step: step as *const () as usize,
                float: float as *const () as usize,
            };
            jit.translations = Translations::new(jit.options, self.machine, helpers);
            jit.is_unsupported = jit.translations.is_none();
        }
        let is_hot = jit.translations.as_mut().map(|it| it.sample(self.machine, id, &mut jit.statistics));
        jit.until_sample = match is_hot {
            None => u64::MAX,
            Some(_) if jit.options.eager => 0,
            Some(true) => jit.options.sample_interval,
            Some(false) => jit.options.sample_interval / 16,
        };
    }

    /// Interprets until there is compiled code to enter. `after_code` is whether such code has just given up.
    fn interpret(&mut self, return_to: u32, after_code: bool, mut must_advance: bool) -> Next {
        let blamed = std::mem::take(self.scratch(Scratch::Blame)).checked_sub(1).filter(|_| after_code);
        let (start, eager) = (self.machine.awake_cycles(), self.jit.options.eager);
        let mut wait = if blamed.is_some() && !eager { DETOUR } else { 0 };
        // Code that a region jumps to is as good a root as the head of a loop.
        let mut sample_first = after_code && blamed.is_none() && self.machine.position().1.cycles() < -(DETOUR as i64);
        let next = loop {
            if let Some(translations) = &mut self.jit.translations {
                translations.collect(self.machine, &mut self.jit.statistics);
                if translations.is_full {
                    return Next::Unwind;
                }
            }
            let before = self.machine.awake_cycles();
            let sample_at = self.machine.cycles().saturating_add(self.jit.until_sample.max(std::mem::take(&mut wait)));
            let sample_anywhere = eager || std::mem::take(&mut sample_first) && self.jit.until_sample == 0;
            let pause = self.machine.interpret(Leg { return_to, sample_at, must_advance, sample_anywhere });
            let spent = self.machine.awake_cycles() - before;
            self.jit.until_sample = self.jit.until_sample.saturating_sub(spent);
            self.jit.statistics.interpreted_cycles += spent;
            match (pause, &self.jit.translations) {
                (Pause::Entry(number), Some(translations)) => {
                    break Next::Enter { trampoline: translations.trampoline, code: translations.address(number) };
                }
                (Pause::Returned, _) => break Next::Return,
                (Pause::Sample(id), _) => {
                    let regions = self.jit.statistics.regions;
                    self.sample(id);
                    must_advance = self.jit.statistics.regions == regions;
                }
                (Pause::Stopped(stop), _) => {
                    self.stop = Some(stop);
                    return Next::Unwind;
                }
                (Pause::Stale | Pause::Entry(_), _) => return Next::Unwind,
            }
        };
        if let (Some(number), Some(translations)) = (blamed, &mut self.jit.translations) {
            self.jit.statistics.side_exits += 1;
            translations.blame(
                self.machine,
                number as u32,
                self.machine.awake_cycles() - start,
                &mut self.jit.statistics,
            );
        }
        next
    }
}

/// Runs the guest until it comes back to `return_to`, and gives true; or until compiled frames must unwind.
///
/// # Safety
/// `runtime` is valid, and no reference to it is alive.
unsafe fn dispatch(runtime: *mut Runtime<'_>, return_to: u32, mut after_code: bool) -> bool {
    let mut must_advance = false;
    loop {
        // SAFETY: as the caller promises. This reference is not used once compiled code has run.
        let this = unsafe { &mut *runtime };
        let (trampoline, code) = match this.interpret(return_to, after_code, must_advance) {
            Next::Enter { trampoline, code } => (trampoline, code),
            Next::Return => return true,
            Next::Unwind => return false,
        };
        *this.scratch(Scratch::Runtime) = runtime.expose_provenance() as u64;
        *this.scratch(Scratch::StackLimit) = this.stack_limit as u64;
        let (before, key) = (this.machine.position(), this.hand_over());
        let base = this.machine.memory_mut().host_base().wrapping_sub(MEMORY_ABOVE_BASE as usize);
        // SAFETY: the trampoline has this signature, and the code was compiled for this machine in its current
        // generation. It checks each guest access against the bounds of the mapping that `base` points into.
        let key = Key(unsafe {
            std::mem::transmute::<usize, unsafe extern "C" fn(*mut u8, usize, u64) -> u64>(trampoline)(
                base, code, key.0,
            )
        });
        if key == UNWIND {
            return false;
        }
        // SAFETY: compiled code has returned, so its references are gone.
        let this = unsafe { &mut *runtime };
        this.take_over(key);
        if key.pc() == return_to && return_to != Leg::ENDLESS.return_to {
            return true;
        }
        (after_code, must_advance) = (true, this.machine.position() == before);
    }
}

/// For compiled code whose callee gave back a key that is not the return address.
unsafe extern "C" fn resume(runtime: *mut Runtime<'_>, key: u64, return_to: u64) -> u64 {
    if Key(key) == UNWIND {
        return key;
    }
    // SAFETY: compiled code passes the pointer that `dispatch` gave it, and each reference ends before the next begins.
    unsafe {
        (*runtime).take_over(Key(key));
        let has_room = stack_pointer() > (*runtime).stack_limit + STACK_SLACK;
        if has_room && dispatch(runtime, return_to as u32, true) { (*runtime).hand_over().0 } else { UNWIND.0 }
    }
}

/// For compiled code that has an instruction interpreted.
unsafe extern "C" fn step(runtime: *mut Runtime<'_>, key: u64, id: u64) -> u64 {
    // SAFETY: compiled code passes the pointer that `dispatch` gave it.
    let this = unsafe { &mut *runtime };
    this.take_over(Key(key));
    this.machine.run_slow(id as u32);
    this.hand_over().0
}

extern "C" fn float(flags: &mut u32, op: u32, rounding: u32, a: u32, b: u32, c: u32) -> u32 {
    let rounding = Rounding::from_bits(rounding).unwrap_or(Rounding::NearestEven);
    FloatOp::ALL[op as usize].apply([a, b, c], rounding, flags)
}
