//! Decides where each number and address is made.
//!
//! The allocator cannot make one again instead of spilling it, so they are made just before each use, unless one is
//! available from a little earlier with no call between, or [`crate::hoist`] has put it before a loop.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tickrv_ir::{Module, rule};

use crate::mir::*;
use crate::opcode::Opcode::{self, *};
use crate::registers::TP;
use crate::select::low_mask_width;
use crate::target::Target;

/// How many are kept available.
const MOST_RECENT: usize = 6;
/// For how many instructions, for each that it would take to make one again.
const REUSE_DISTANCE: u32 = 32;

pub struct Costs<'a> {
    pub module: &'a Module,
    pub target: &'a Target<'a>,
}

impl Costs<'_> {
    /// In instructions, after the linker has turned small data's addresses into offsets from `gp`.
    pub fn of(&self, constant: Constant) -> u32 {
        let relaxes = |name: Name| {
            let is_small = matches!(name, Name::Symbol(symbol) if self.target.is_small_data(&self.module[symbol]));
            u32::from(is_small && self.target.options.relax)
        };
        match constant {
            Constant::Int(number) => {
                let (high, low) = tickrv_isa::Operand::split_hi_lo(number);
                u32::from(high != 0) + u32::from(low != 0)
            }
            Constant::Float(bits) => 1 + self.of(Constant::Int(bits as i32)),
            Constant::High(name, _) => 1 - relaxes(name),
            Constant::Address(name, _) => 2 - relaxes(name),
            Constant::ThreadAddress(..) => 2,
            Constant::Frame(..) => 1,
        }
    }

    /// The instructions that `inst` needs fewer if `constant` is in a register already.
    pub fn saving(&self, inst: &Inst, constant: Constant) -> u32 {
        match inst.op {
            Op::Move => self.of(constant).saturating_sub(1),
            _ if in_two_steps(inst, constant).is_some() => 1,
            _ => self.of(constant),
        }
    }
}

/// Two instructions with immediates that do what `inst` does with `constant`, its last operand.
fn in_two_steps(inst: &Inst, constant: Constant) -> Option<[(Opcode, i32); 2]> {
    let Constant::Int(number) = constant else { return None };
    match inst.op {
        Op::Machine(Add) if (-4096..=4094).contains(&number) && !fits_immediate(number) => {
            let first = number.clamp(-2048, 2047);
            Some(rule("add-in-two-steps", [(Addi, first), (Addi, number - first)]))
        }
        Op::Machine(And) if let Some(width) = low_mask_width(number) => {
            Some(rule("mask-in-two-steps", [(Slli, 32 - width), (Srli, 32 - width)]))
        }
        _ => None,
    }
}

#[derive(Clone, Copy)]
struct Recent {
    constant: Reg,
    reg: Reg,
    expires: u32,
}

/// What is available at some point.
#[derive(Clone, Default)]
struct Available {
    /// The instructions since the start of the function, along this way.
    time: u32,
    /// The one used last is last.
    recent: SmallVec<[Recent; MOST_RECENT]>,
}

struct Materialiser<'a> {
    f: &'a mut Function,
    costs: Costs<'a>,
    shares: bool,
    least_cost: u32,
    /// By loop and constant.
    hoisted: FxHashMap<(LoopId, Reg), Reg>,
    available: Available,
    /// How often this block uses each constant.
    counts: FxHashMap<Reg, u32>,
    insts: Vec<Inst>,
}

/// If it only `shares`, that is within a block, to make the function shorter.
pub fn place(f: &mut Function, module: &Module, target: &Target, optimises: bool, shares: bool) {
    let costs = Costs { module, target };
    let mut wanted: FxHashMap<BlockId, Vec<(LoopId, Reg)>> = FxHashMap::default();
    for (region, constant) in if optimises { crate::hoist::choose(f, &costs) } else { Vec::new() } {
        wanted.entry(f.loops[region].preheader).or_default().push((region, constant));
    }
    let preds = f.predecessors();
    let mut inherited = filled(f.blocks.len(), Available::default());
    let (hoisted, available, counts, insts) = Default::default();
    let mut materialiser =
        Materialiser { f, costs, shares, least_cost: u32::from(!optimises), hoisted, available, counts, insts };
    for block in materialiser.f.order.clone() {
        materialiser.available = std::mem::take(&mut inherited[block]);
        materialiser.block(block, wanted.get(&block).map_or(&[], Vec::as_slice));
        for next in materialiser.f[block].successors().filter(|&next| optimises && preds[next].len() == 1) {
            inherited[next].clone_from(&materialiser.available);
        }
    }
}

impl Materialiser<'_> {
    fn block(&mut self, block: BlockId, wanted: &[(LoopId, Reg)]) {
        let insts = std::mem::take(&mut self.f[block].insts);
        self.counts.clear();
        for reg in insts.iter().flat_map(Inst::uses).filter(|&reg| self.f.constant_of(reg).is_some()) {
            *self.counts.entry(reg).or_default() += 1;
        }
        let last = insts.len() - 1;
        for (index, inst) in insts.into_iter().enumerate() {
            for &(region, constant) in wanted.iter().filter(|_| index == last) {
                let reg = self.obtain(block, constant);
                self.hoisted.insert((region, constant), reg);
            }
            let (start, loc, variables) = (self.insts.len(), inst.loc, inst.variables.clone());
            self.inst(block, inst);
            self.insts[start..].iter_mut().for_each(|inst| (inst.loc, inst.variables) = (loc, variables.clone()));
        }
        self.f[block].insts = Vec::with_capacity(self.insts.len());
        self.f[block].insts.append(&mut self.insts);
    }

    fn inst(&mut self, block: BlockId, mut inst: Inst) {
        self.available.time += 1;
        if let Some(&Operand { reg, .. }) = inst.operands.last()
            && let Some(constant) = self.f.constant_of(reg)
        {
            if inst.op == Op::Move && (self.costs.of(constant) <= 1 || self.find(block, reg).is_none()) {
                return self.make(inst.reg(0), constant);
            }
            if let Some([first, second]) = in_two_steps(&inst, constant)
                && self.counts[&reg] < 3
                && self.f.constant_of(inst.reg(1)).is_none()
                && self.find(block, reg).is_none()
            {
                let between = self.step(first.0, &[inst.reg(1)], Imm::Int(first.1));
                return self.insts.push(Inst::machine(second.0, inst.reg(0), &[between], Imm::Int(second.1)));
            }
        }
        for reg in inst.uses_mut() {
            if self.f.constant_of(*reg).is_some() {
                *reg = self.obtain(block, *reg);
            }
        }
        if inst.op == Op::Call || !self.shares {
            self.available.recent.clear();
        }
        self.insts.push(inst);
    }

    fn find(&self, block: BlockId, constant: Reg) -> Option<Reg> {
        let Available { time, recent } = &self.available;
        let recent = recent.iter().find(|it| it.constant == constant && it.expires > *time).map(|it| it.reg);
        recent.or_else(|| self.f.loops_around(block).find_map(|region| self.hoisted.get(&(region, constant)).copied()))
    }

    fn obtain(&mut self, block: BlockId, constant: Reg) -> Reg {
        let value = self.f.constant_of(constant).expect("only constants come here");
        let reg = self.find(block, constant).unwrap_or_else(|| {
            let reg = self.f.new_reg(constant.is_float());
            self.make(reg, value);
            reg
        });
        let Available { time, recent } = &mut self.available;
        recent.retain(|it| it.constant != constant && it.expires > *time);
        if recent.len() == MOST_RECENT {
            recent.remove(0);
        }
        recent.push(Recent {
            constant,
            reg,
            expires: *time + 4 + REUSE_DISTANCE * self.costs.of(value).max(self.least_cost),
        });
        reg
    }

    fn step(&mut self, opcode: Opcode, sources: &[Reg], imm: Imm) -> Reg {
        let result = self.f.new_reg(false);
        self.insts.push(Inst::machine(opcode, result, sources, imm));
        result
    }

    fn make(&mut self, to: Reg, constant: Constant) {
        let last = match constant {
            Constant::Int(number) => match tickrv_isa::Operand::split_hi_lo(number) {
                (0, low) => Inst::machine(Addi, to, &[Reg::ZERO], Imm::Int(low)),
                (high, 0) => Inst::machine(Lui, to, &[], Imm::Int(high)),
                (high, low) => Inst::machine(Addi, to, &[self.step(Lui, &[], Imm::Int(high))], Imm::Int(low)),
            },
            Constant::Float(0) => Inst::machine(FmvWX, to, &[Reg::ZERO], Imm::None),
            Constant::Float(bits) => {
                let integer = self.f.new_reg(false);
                self.make(integer, Constant::Int(bits as i32));
                Inst::machine(FmvWX, to, &[integer], Imm::None)
            }
            Constant::High(name, offset) => Inst::machine(Lui, to, &[], Imm::High(name, offset)),
            Constant::Address(name, offset) if self.costs.target.options.any_address => {
                Inst::new(Op::LoadAddress, [Operand::result(to)], Imm::Whole(name, offset))
            }
            Constant::Address(name, offset) => {
                Inst::machine(Addi, to, &[self.step(Lui, &[], Imm::High(name, offset))], Imm::Low(name, offset))
            }
            Constant::ThreadAddress(name, offset) => {
                let high = self.step(Lui, &[], Imm::ThreadHigh(name, offset));
                let near = self.step(Add, &[high, Reg::machine(TP)], Imm::ThreadAdd(name, offset));
                Inst::machine(Addi, to, &[near], Imm::ThreadLow(name, offset))
            }
            Constant::Frame(area, offset) if let Some(align) = self.f.excess_alignment(area) => {
                let within = self.step(Addi, &[self.f.base_of(area)], Imm::Frame(area, align as i32 - 1));
                let (lowered, distance) =
                    (self.step(Srli, &[within], Imm::Int(align.ilog2() as i32)), self.f.new_reg(false));
                let start = self.step(Slli, &[lowered], Imm::Int(align.ilog2() as i32));
                self.make(distance, Constant::Int(offset));
                Inst::machine(Add, to, &[start, distance], Imm::None)
            }
            Constant::Frame(area, offset) => Inst::machine(Addi, to, &[self.f.base_of(area)], Imm::Frame(area, offset)),
        };
        self.insts.push(last);
    }
}
