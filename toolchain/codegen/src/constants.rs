//! Decides where each number and address is made.
//!
//! The allocator cannot make one again instead of spilling it, so they are made just before each use, unless one is
//! available from a little earlier with no call between, or [`crate::hoist`] has made it beforehand.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tickrv_ir::{Module, rule};

use crate::hoist::{self, Region};
use crate::mir::*;
use crate::opcode::Opcode::{self, *};
use crate::registers::TP;
use crate::select::low_mask_width;
use crate::target::Target;

/// How many are kept available.
const MOST_RECENT: usize = 6;
/// For how many instructions: this many, and the next for each that it would take to make one again.
const LEAST_REUSE_DISTANCE: u32 = 16;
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
            Constant::Double([0, 0]) => 1,
            Constant::Double(_) => 2 + u32::from(self.target.options.any_address),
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
    /// By region and constant.
    hoisted: FxHashMap<(Region, Reg), Reg>,
    literals: FxHashMap<[u32; 2], LiteralId>,
    /// For each object, the last address in it that was made since a label or call: its offset, register and time.
    addresses: FxHashMap<Name, (i32, Reg, u32)>,
    available: Available,
    /// How often this block uses each constant.
    counts: FxHashMap<Reg, u32>,
    insts: Vec<Inst>,
}

/// If it only `shares`, that is within a block, to make the function shorter.
pub fn place(f: &mut Function, module: &Module, target: &Target, optimises: bool, shares: bool) {
    let costs = Costs { module, target };
    let mut wanted: FxHashMap<BlockId, Vec<(Region, Reg)>> = FxHashMap::default();
    for (region, constant) in if optimises { hoist::choose(f, &costs) } else { Vec::new() } {
        wanted.entry(hoist::preheader(f, region)).or_default().push((region, constant));
    }
    let preds = f.predecessors();
    let mut inherited = filled(f.blocks.len(), Available::default());
    let (hoisted, literals, addresses, available, counts, insts) = Default::default();
    let mut materialiser = Materialiser {
        f,
        costs,
        shares,
        least_cost: u32::from(!optimises),
        hoisted,
        literals,
        addresses,
        available,
        counts,
        insts,
    };
    for block in materialiser.f.order.clone() {
        materialiser.available = std::mem::take(&mut inherited[block]);
        materialiser.block(block, wanted.get(&block).map_or(&[], Vec::as_slice));
        for next in materialiser.f[block].successors().filter(|&next| optimises && preds[next].len() == 1) {
            inherited[next].clone_from(&materialiser.available);
        }
    }
}

impl Materialiser<'_> {
    fn block(&mut self, block: BlockId, wanted: &[(Region, Reg)]) {
        let insts = std::mem::take(&mut self.f[block].insts);
        self.counts.clear();
        self.addresses.clear();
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
            self.addresses.clear();
        }
        self.insts.push(inst);
    }

    fn find(&self, block: BlockId, constant: Reg) -> Option<Reg> {
        let Available { time, recent } = &self.available;
        let recent = recent.iter().find(|it| it.constant == constant && it.expires > *time).map(|it| it.reg);
        let mut regions = self.f.loops_around(block).map(Some).chain([None]);
        recent.or_else(|| regions.find_map(|region| self.hoisted.get(&(region, constant)).copied()))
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
            expires: *time + LEAST_REUSE_DISTANCE + REUSE_DISTANCE * self.costs.of(value).max(self.least_cost),
        });
        reg
    }

    fn step(&mut self, opcode: Opcode, sources: &[Reg], imm: Imm) -> Reg {
        let result = self.f.new_reg(false);
        self.insts.push(Inst::machine(opcode, result, sources, imm));
        result
    }

    /// A register that has just been given another address in the same object, and the distance from that.
    fn near_address(&self, name: Name, offset: i32) -> Option<(Reg, i32)> {
        let &(other, reg, time) = self.addresses.get(&name)?;
        let (distance, is_fresh) = (offset.wrapping_sub(other), self.available.time < time + LEAST_REUSE_DISTANCE);
        (is_fresh && fits_immediate(distance) && self.costs.of(Constant::Address(name, offset)) > 1)
            .then_some((reg, distance))
    }

    /// A register with `number`, unless an immediate can hold it.
    fn unless_immediate(&mut self, number: i32) -> Option<Reg> {
        (!fits_immediate(number)).then(|| self.f.new_reg(false)).inspect(|&reg| self.make(reg, Constant::Int(number)))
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
            Constant::Double([0, 0]) => Inst::machine(FcvtDW, to, &[Reg::ZERO], Imm::None),
            Constant::Double(words) => {
                let name = Name::Literal(*self.literals.entry(words).or_insert_with(|| self.f.literals.push(words)));
                let (base, offset) = if self.costs.target.options.any_address {
                    (Constant::Address(name, 0), Imm::Int(0))
                } else {
                    (Constant::High(name, 0), Imm::Low(name, 0))
                };
                let address = self.f.new_reg(false);
                self.make(address, base);
                Inst::machine(Fld, to, &[address], offset)
            }
            Constant::High(name, offset) => Inst::machine(Lui, to, &[], Imm::High(name, offset)),
            Constant::Address(name, offset) if let Some((base, distance)) = self.near_address(name, offset) => {
                rule("address-from-neighbour", Inst::machine(Addi, to, &[base], Imm::Int(distance)))
            }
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
                let [mask, distance] = [-(align as i32), offset].map(|number| self.unless_immediate(number));
                let start = match mask {
                    Some(mask) => self.step(And, &[within, mask], Imm::None),
                    None => self.step(Andi, &[within], Imm::Int(-(align as i32))),
                };
                match distance {
                    Some(distance) => Inst::machine(Add, to, &[start, distance], Imm::None),
                    None if offset == 0 => Inst::copy(to, start),
                    None => Inst::machine(Addi, to, &[start], Imm::Int(offset)),
                }
            }
            Constant::Frame(area, offset) => Inst::machine(Addi, to, &[self.f.base_of(area)], Imm::Frame(area, offset)),
        };
        if let (Constant::Address(name, offset), true) = (constant, self.shares && to.is_virtual()) {
            self.addresses.insert(name, (offset, to, self.available.time));
        }
        self.insts.push(last);
    }
}
