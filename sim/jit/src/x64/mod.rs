//! The back end for x86-64: one pass over the operations, which allocates registers as it encodes.
//!
//! A side exit costs one jump in the code. Which host register holds what is kept in a table beside it, and is applied
//! only if the exit is taken.

#![allow(unsafe_code)]

mod allocator;
mod assembler;
mod float;
mod flow;
mod integer;
mod links;
mod next_use;
mod stubs;

use ::region::{Allocation, Protection};
use tickrv_machine::graph::Key;
use tickrv_machine::{Machine, SLICE};

use self::allocator::{Assignment, RegSet, regs_in};
use self::assembler::{Assembler, BUDGET, Reg, SCRATCH, Source, emit};
use self::flow::{LabelState, PendingBranch};
use self::links::Links;
use self::next_use::{Distances, NEVER, NextUses};
use self::stubs::{CONVENTION, Stubs};
use crate::Options;
use crate::arena::Arena;
use crate::backend::{Backend, Compiled, Departure, EntryPoint, Helpers, Trampoline, UnitId};
use crate::frame::Frame;
use crate::ir::{Condition, ExitId, Function, Op, Test, Var, VarSet};
use crate::lower::FloatSupport;
use crate::region::Tier;

/// Compiled code leaves at least once a slice, and a call takes a cycle at least, so this cannot overflow. The rest is
/// for the host's signal handlers.
const RETURN_STACK_BYTES: usize = 8 * SLICE as usize + (1 << 20);

pub fn is_supported() -> bool {
    use std::is_x86_feature_detected as has;
    has!("avx") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")
}

/// The state of the host's registers at one jump to an exit.
struct ExitSite {
    exit: ExitId,
    holders: [Var; 32],
    dirty: RegSet,
}

pub struct X64 {
    stubs: Stubs,
    links: Links,
    host_flags: bool,
    _return_stack: Allocation,
    /// By unit.
    sites: Vec<Box<[ExitSite]>>,
    next_uses: NextUses,
    labels: Vec<LabelState>,
    pending: Vec<PendingBranch>,
}

// SAFETY: it alone owns the stack.
unsafe impl Send for X64 {}

struct Emitter<'a> {
    asm: &'a mut Assembler,
    function: &'a Function,
    unit: UnitId,
    stubs: &'a Stubs,
    links: &'a mut Links,
    next_uses: &'a NextUses,
    labels: &'a mut [LabelState],
    pending: &'a mut Vec<PendingBranch>,
    sites: Vec<ExitSite>,
    /// The operation that is being emitted, what is live after it, and the registers that it uses.
    index: usize,
    live: VarSet,
    locked: RegSet,
    next: Distances,
    assignment: Assignment,
    /// The variables that are in registers, and the register that each is in or was last in.
    resident: VarSet,
    regs: [Reg; Var::COUNT],
    /// The test that the flags still answer.
    flags: Option<(Test, Condition)>,
}

impl X64 {
    pub fn new(arena: &mut Arena, helpers: Helpers, options: Options) -> Option<Self> {
        let stack = ::region::alloc(RETURN_STACK_BYTES, Protection::READ_WRITE).ok()?;
        let mut asm = Assembler { origin: arena.address(), ..Assembler::default() };
        let stubs = asm.stubs(helpers, stack.as_ptr::<u8>().expose_provenance() + RETURN_STACK_BYTES);
        arena.add(&asm.bytes.0)?;
        Some(Self {
            stubs,
            links: Links::new(arena.data(), stubs.leave, options.hot),
            host_flags: !options.portable_floats,
            _return_stack: stack,
            sites: Vec::new(),
            next_uses: NextUses::default(),
            labels: Vec::new(),
            pending: Vec::new(),
        })
    }
}

impl Backend for X64 {
    fn floats(&self) -> FloatSupport {
        FloatSupport { host_flags: self.host_flags, has_fma: true }
    }

    fn first_tier(&self) -> Tier {
        Tier::Baseline
    }

    fn compile(&mut self, function: &Function, unit: UnitId, address: usize, compiled: &mut Compiled) -> Option<()> {
        self.next_uses.measure(function);
        self.labels.clear();
        self.labels.resize(function.aliases.len(), LabelState::default());
        self.pending.clear();
        compiled.bytes.clear();
        compiled.entries.clear();
        let mut asm = Assembler { bytes: assembler::Bytes(std::mem::take(&mut compiled.bytes)), origin: address };
        let mut regs = [SCRATCH; Var::COUNT];
        CONVENTION.iter().for_each(|&(guest, host)| regs[usize::from(guest)] = host);
        let mut emitter = Emitter {
            asm: &mut asm,
            function,
            unit,
            stubs: &self.stubs,
            links: &mut self.links,
            next_uses: &self.next_uses,
            labels: &mut self.labels,
            pending: &mut self.pending,
            sites: Vec::with_capacity(function.exits.len()),
            index: 0,
            live: 0,
            locked: 0,
            next: [NEVER; Var::COUNT],
            assignment: Assignment::CONVENTION,
            resident: 0,
            regs,
            flags: None,
        };
        emitter.all(&mut compiled.entries);
        let (sites, index) = (emitter.sites, usize::from(unit.0));
        self.sites.resize_with(self.sites.len().max(index + 1), Box::default);
        (self.sites[index], compiled.bytes) = (sites.into(), asm.bytes.0);
        (!self.links.is_full).then_some(())
    }

    fn link(&mut self, key: Key, entry: Option<(EntryPoint, Tier)>) {
        let is_optimised = entry.is_some_and(|(_, tier)| tier == Tier::Optimised);
        self.links.link(key, entry.map(|(entry, _)| entry.0 as usize), is_optimised);
    }

    fn reset(&mut self) {
        self.links.clear();
        self.sites.clear();
    }

    fn trampoline(&self) -> Trampoline {
        // SAFETY: the stub has this signature. Calling it is unsafe in its turn.
        unsafe { std::mem::transmute::<usize, Trampoline>(self.stubs.enter) }
    }

    fn depart(&self, machine: &mut Machine, key: Key) -> Departure {
        let number = Frame::of(machine).exit;
        if number == Frame::NO_EXIT {
            return Departure::At(key);
        }
        let unit = UnitId(number as u16);
        let site = &self.sites[usize::from(unit.0)][(number >> 16) as usize];
        for reg in regs_in(site.dirty).map(usize::from) {
            let value = Frame::of(machine).host_registers[reg];
            site.holders[reg].put_home(machine, value);
        }
        Departure::Exit(unit, site.exit)
    }
}

impl Emitter<'_> {
    fn all(&mut self, entries: &mut Vec<(Key, EntryPoint)>) {
        let function = self.function;
        for (index, (op, &live)) in function.ops.iter().zip(&function.live_after).enumerate() {
            (self.index, self.live, self.locked) = (index, live, 0);
            self.next_uses.advance(index, op, &mut self.next);
            op.each_use(|var| self.locked |= self.reg_of(var).map_or(0, |reg| 1 << reg));
            self.locked |= op.defines().and_then(|var| self.reg_of(var)).map_or(0, |reg| 1 << reg);
            if !matches!(op, Op::Select { .. } | Op::Nothing) {
                self.flags = None;
            }
            match *op {
                Op::Nothing => {}
                Op::Move { to, from } => self.move_value(to, from),
                Op::Unary { op, to, a } => self.unary(op, to, a),
                Op::Binary { op, to, a, b } => self.binary(op, to, a, b),
                Op::ScaledAdd { to, base, index, shift } => self.scaled_add(to, base, index, shift),
                Op::Set { to, test } => self.set(to, test),
                Op::Select { to, test, then, otherwise } => self.select(to, test, then, otherwise),
                Op::Float { op, precision, to, arguments, negates, truncates } => {
                    self.float(op, precision, to, arguments, negates, truncates)
                }
                Op::Sign { change, precision, to, a } => self.change_sign(change, precision, to, a),
                Op::Join { to, high, low } => self.join(to, high, low),
                Op::High { to, a } => self.high(to, a),
                Op::SoftFloat { op, precision, rounding, to, arguments } => {
                    self.soft_float(op, precision, rounding, to, arguments)
                }
                Op::Load { to, size, signed, address } => self.load(to, size, signed, address),
                Op::Store { value, size, address } => self.store(value, size, address),
                Op::Increment(address) => {
                    let count = self.memory(address);
                    emit!(self.asm, addl_mi_sxb(count, 1));
                }
                Op::Charge(cost) => self.asm.add_wide(BUDGET.into(), cost.0),
                Op::ChargeVar { amount, shift } => {
                    let mut reg = self.reg_or_scratch(amount);
                    if shift > 0 {
                        self.asm.mov(SCRATCH, Source::from(reg));
                        emit!(self.asm, shlq_mi(SCRATCH, shift));
                        reg = SCRATCH;
                    }
                    emit!(self.asm, addq_rm(BUDGET, reg));
                }
                Op::StoreBudget { address, extra } => self.store_budget(address, extra),
                Op::Label { label, heads_loop } => self.label(label, heads_loop),
                Op::Branch { when, to, is_likely } => self.branch(when, to, is_likely),
                Op::Entry(key) => {
                    self.adopt(Assignment::CONVENTION);
                    entries.push((key, EntryPoint(self.asm.address() as u64)));
                }
                Op::Transfer { linkage, key, pc, cost } => self.transfer(linkage, key, pc, cost),
                Op::SlowPath(insn) => self.slow_path(insn),
            }
            if let Some(table) = self.next_uses.table_after(index, op) {
                self.next = *table;
            }
            self.drop_dead(live);
        }
        self.finish_branches();
    }
}
