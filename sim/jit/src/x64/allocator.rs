//! Register allocation as the code is emitted. The host's registers are a write-back cache of the variables' homes,
//! with Belady's rule for eviction. A variable that would not earn its register is used from memory.
//!
//! Nothing here changes the flags, so it may come between a comparison and its use.

use super::Emitter;
use super::assembler::{BASE, BUDGET, FLOAT_SCRATCH, Place, RSP, Reg, SCRATCH, Source};
use super::next_use::{NEVER, Position, position};
use super::stubs::CONVENTION;
use crate::ir::{Op, Operand, Var, VarSet};

pub type RegSet = u32;

const INTEGER_REGS: RegSet = 0xffff & !(1 << SCRATCH | 1 << BASE | 1 << RSP | 1 << BUDGET);
const FLOAT_REGS: RegSet = !0xffff & !(1 << FLOAT_SCRATCH);
/// How much further off the next use of a changed register must be, for its eviction to repay the store and the load.
const EVICTION_COST: Position = 14;

fn class_of(var: Var) -> RegSet {
    if var.is_float() { FLOAT_REGS } else { INTEGER_REGS }
}

fn scratch_for(var: Var) -> Reg {
    if var.is_float() { FLOAT_SCRATCH } else { SCRATCH }
}

pub fn regs_in(mut set: RegSet) -> impl Iterator<Item = Reg> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as Reg)?;
        set &= set - 1;
        Some(first)
    })
}

/// What the host's registers hold at one point.
#[derive(Clone, Copy, Debug)]
pub struct Assignment {
    /// For a register that is not `used`, what it held last.
    pub holders: [Var; 32],
    pub used: RegSet,
    /// Those whose variables' homes are out of date.
    pub dirty: RegSet,
}

impl Assignment {
    pub const CONVENTION: Self = {
        let (mut holders, mut used, mut index) = ([Var(0); 32], 0, 0);
        while index < CONVENTION.len() {
            let (guest, host) = CONVENTION[index];
            (holders[host as usize], used) = (Var(guest), used | 1 << host);
            index += 1;
        }
        Self { holders, used, dirty: used }
    };

    fn holder(&self, reg: Reg) -> Var {
        self.holders[usize::from(reg) % 32]
    }

    /// The registers that are in use in both, for the same variables.
    fn shared_with(&self, other: &Self) -> RegSet {
        let same = (0..32).fold(0, |set, reg| set | RegSet::from(self.holders[reg] == other.holders[reg]) << reg);
        same & self.used & other.used
    }
}

impl Emitter<'_> {
    #[inline]
    pub(super) fn reg_of(&self, var: Var) -> Option<Reg> {
        (self.resident & var.bit() != 0).then(|| self.regs[var.index()])
    }

    #[inline]
    pub(super) fn home(&self, var: Var) -> Place {
        if var.is_wide(self.function.has_doubles) { Place::WideHome(var.home()) } else { Place::Home(var.home()) }
    }

    pub(super) fn adopt(&mut self, assignment: Assignment) {
        (self.assignment, self.resident) = (assignment, 0);
        for reg in regs_in(assignment.used) {
            let var = assignment.holder(reg);
            (self.regs[var.index()], self.resident) = (reg, self.resident | var.bit());
        }
    }

    #[inline]
    fn bind(&mut self, var: Var, reg: Reg) {
        (self.assignment.holders[usize::from(reg) % 32], self.regs[var.index()]) = (var, reg);
        self.assignment.used |= 1 << reg;
        self.resident |= var.bit();
    }

    /// Frees a register with no regard for its value.
    #[inline]
    fn release(&mut self, reg: Reg) {
        if self.assignment.used >> reg & 1 != 0 {
            self.resident &= !self.assignment.holder(reg).bit();
        }
        self.assignment.used &= !(1 << reg);
        self.assignment.dirty &= !(1 << reg);
    }

    fn write_back(&mut self, reg: Reg) {
        if self.assignment.dirty >> reg & 1 != 0 {
            self.asm.save(self.home(self.assignment.holder(reg)), reg);
            self.assignment.dirty &= !(1 << reg);
        }
    }

    pub(super) fn evict(&mut self, reg: Reg) {
        self.write_back(reg);
        self.release(reg);
    }

    /// Call after each operation. A dead guest register keeps its place, since it is about to be written.
    #[inline]
    pub(super) fn drop_dead(&mut self, live: VarSet) {
        for var in Var::all_in(self.resident & !live) {
            let reg = self.regs[var.index()];
            if var.is_guest() { self.assignment.dirty &= !(1 << reg) } else { self.release(reg) }
        }
    }

    fn distance(&self, var: Var) -> Position {
        let next = self.next[var.index()];
        if next == NEVER { NEVER } else { next.saturating_sub(position(self.index)) }
    }

    /// A free register for `var`: the one that it was last in, if it can be.
    fn free_reg(&self, var: Var) -> Option<Reg> {
        let free = class_of(var) & !self.assignment.used & !self.locked;
        let last = self.regs[var.index()];
        if free >> last & 1 != 0 && var.is_guest() {
            return Some(last);
        }
        // Those of the convention are wanted back soonest.
        regs_in(free & !Assignment::CONVENTION.used).chain(regs_in(free)).next()
    }

    /// The register that is cheapest to take, and how long its variable can do without it.
    fn victim(&self, class: RegSet) -> (Position, Reg) {
        let worth = |reg: Reg| match self.assignment.holder(reg) {
            var if self.live & var.bit() == 0 => NEVER,
            var if self.assignment.dirty >> reg & 1 != 0 => self.distance(var).saturating_sub(EVICTION_COST),
            var => self.distance(var).min(NEVER - 1),
        };
        let candidates = regs_in(class & !self.locked).map(|reg| (worth(reg), reg));
        candidates.max().expect("no operation locks every register")
    }

    /// A register for `var`, if it is `needed` or will earn it.
    fn claim(&mut self, var: Var, is_needed: bool) -> Option<Reg> {
        let distance = self.distance(var);
        if !is_needed && (distance == NEVER || self.live & var.bit() == 0) {
            return None;
        }
        let reg = self.free_reg(var).or_else(|| {
            let (slack, reg) = self.victim(class_of(var));
            (is_needed || slack > distance).then_some(reg)
        })?;
        self.evict(reg);
        self.bind(var, reg);
        self.locked |= 1 << reg;
        Some(reg)
    }

    fn fetch(&mut self, var: Var, is_needed: bool) -> Place {
        let home = self.home(var);
        let reg = self
            .reg_of(var)
            .or_else(|| self.claim(var, is_needed).inspect(|&reg| self.asm.mov(reg, Source::Place(home))));
        reg.map_or(home, Place::Reg)
    }

    #[inline]
    pub(super) fn place(&mut self, var: Var) -> Place {
        self.reg_of(var).map_or_else(|| self.fetch(var, false), Place::Reg)
    }

    #[inline]
    pub(super) fn source(&mut self, operand: Operand) -> Source {
        match operand {
            Operand::Var(var) => Source::Place(self.place(var)),
            Operand::Constant(constant) => Source::Immediate(constant),
        }
    }

    /// A register of its own that holds `var`.
    pub(super) fn reg(&mut self, var: Var) -> Reg {
        let Place::Reg(reg) = self.fetch(var, true) else { unreachable!("a register that is needed is found") };
        reg
    }

    /// The same, or the scratch register.
    #[inline]
    pub(super) fn reg_or_scratch(&mut self, var: Var) -> Reg {
        match self.place(var) {
            Place::Reg(reg) => reg,
            home => {
                self.asm.mov(scratch_for(var), Source::Place(home));
                scratch_for(var)
            }
        }
    }

    /// The register for an operation's result. It may be that of an operand that dies here; or the scratch register, if
    /// that is `allowed`. Call it after the operands have been fetched, and [`Self::define`] when it has been written.
    #[inline]
    pub(super) fn result(&mut self, to: Var, is_scratch_allowed: bool) -> Reg {
        self.reg_of(to).unwrap_or_else(|| self.new_result(to, is_scratch_allowed))
    }

    fn new_result(&mut self, to: Var, is_scratch_allowed: bool) -> Reg {
        let is_dying = |reg: &Reg| self.live & self.assignment.holder(*reg).bit() == 0;
        let mut dying = regs_in(self.locked & self.assignment.used & class_of(to)).filter(is_dying);
        let has_room = self.free_reg(to).is_some();
        if let Some(reg) = dying.find(|&reg| !has_room || !self.assignment.holder(reg).is_guest() || !to.is_guest()) {
            self.release(reg);
            self.bind(to, reg);
            return reg;
        }
        self.claim(to, !is_scratch_allowed || !to.is_guest()).unwrap_or(scratch_for(to))
    }

    #[inline]
    pub(super) fn define(&mut self, to: Var, reg: Reg) {
        if reg == scratch_for(to) {
            self.asm.save(self.home(to), reg);
        } else {
            self.assignment.dirty |= 1 << reg;
        }
    }

    /// Gives `to` the register of `from`, if `from` dies here and that saves a move.
    pub(super) fn rename(&mut self, to: Var, from: Var) -> bool {
        let is_free = self.live & from.bit() == 0 && !from.is_guest() && from.is_float() == to.is_float();
        let Some(reg) = self.reg_of(from).filter(|_| is_free && (to.is_float() || self.reg_of(to).is_none())) else {
            return false;
        };
        self.reg_of(to).into_iter().chain([reg]).for_each(|reg| self.release(reg));
        self.bind(to, reg);
        self.define(to, reg);
        true
    }

    /// Stores, moves and loads whatever it takes to meet `target`. It leaves the scratch register alone.
    pub(super) fn conform(&mut self, target: &Assignment) {
        let settled = self.assignment.shared_with(target);
        for reg in regs_in(self.assignment.dirty & settled & !target.dirty) {
            self.write_back(reg);
        }
        let wanted_in = |var: Var| regs_in(target.used & !settled).find(|&reg| target.holder(reg) == var);
        for reg in regs_in(self.assignment.used & !settled) {
            match wanted_in(self.assignment.holder(reg)) {
                None => self.evict(reg),
                Some(there) if target.dirty >> there & 1 == 0 => self.write_back(reg),
                Some(_) => {}
            }
        }
        let mut unsettled = target.used & !settled;
        while unsettled != 0 {
            let to = regs_in(unsettled & !self.assignment.used).chain(regs_in(unsettled)).next().expect("one is left");
            // If no register is free to be filled, those that are left form cycles, and one goes by way of its home.
            self.evict(to);
            let var = target.holder(to);
            let from = self.reg_of(var);
            self.asm.mov(to, Source::Place(from.map_or(self.home(var), Place::Reg)));
            from.into_iter().for_each(|from| self.release(from));
            self.bind(var, to);
            unsettled &= !(1 << to);
        }
        (self.assignment.used, self.assignment.dirty) = (target.used, target.dirty);
    }

    /// Before the head of a loop, whose operations are `body`: gives registers to the variables that it uses soonest.
    pub(super) fn prepare_loop(&mut self, body: &[Op]) {
        let (end, mut written) = (position(self.index + body.len()), 0);
        body.iter().for_each(|op| written |= op.defines().map_or(0, Var::bit));
        let classes = [
            (INTEGER_REGS, u32::MAX.into(), Var::INTEGER_TEMPORARIES),
            (FLOAT_REGS, Var::GUEST << 32 & Var::GUEST, Var::FLOAT_TEMPORARIES),
        ];
        for (class, guests, temporaries) in classes {
            let mut wanted: Vec<Var> = Var::all_in(guests).filter(|var| self.next[var.index()] <= end).collect();
            wanted.sort_unstable_by_key(|var| self.next[var.index()]);
            // Temporaries are numbered from the lowest, so this is about as many as are live at once.
            let spare = (written & temporaries).count_ones().min(3);
            let reserved = spare.min(1);
            wanted.truncate((class.count_ones() - reserved) as usize);
            self.locked = wanted.iter().filter_map(|&var| self.reg_of(var)).fold(0, |set, reg| set | 1 << reg);
            for var in wanted {
                self.reg(var);
            }
            while (class & !self.assignment.used).count_ones() < spare
                && class & self.assignment.used & !self.locked != 0
            {
                self.evict(self.victim(class & self.assignment.used).1);
            }
        }
        for var in Var::all_in(written & self.resident) {
            self.assignment.dirty |= 1 << self.regs[var.index()];
        }
    }
}
