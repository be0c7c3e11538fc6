//! Register allocation, by regalloc2. It decides what to spill; [`crate::recolour`] then improves on its registers.

use regalloc2::{self as ra, Allocation, InstOrEdit, PReg, PRegSet, RegClass, VReg};
use tickrv_isa::register::{self, F0, Register};

use crate::mir::*;
use crate::registers::{self, RegisterSet, T1};
use crate::target::Target;
use crate::variables::Location;

pub fn allocate(f: &mut Function, target: &Target, in_one_pass: bool, context: &mut ra::Ctx) -> Result<(), String> {
    loop {
        if f.scratch.is_none() && crate::frame::may_need_scratch(f) {
            reserve_scratch(f)?;
        }
        let code = Code::new(f);
        let environment = environment(f.allocatable, target);
        let algorithm = if in_one_pass { ra::Algorithm::Fastalloc } else { ra::Algorithm::Ion };
        let validate_ssa = cfg!(debug_assertions) && !in_one_pass;
        let options = ra::RegallocOptions { algorithm, validate_ssa, ..Default::default() };
        let output = ra::run_with_ctx(&code, &environment, &options, context).map_err(|error| match error {
            ra::RegAllocError::TooManyLiveRegs => {
                "this function needs more registers at once than there are".to_owned()
            }
            _ => format!("cannot allocate registers: {error}"),
        })?;
        // The checker's time grows faster than the function.
        if cfg!(debug_assertions) && code.insts.len() < 2000 {
            let mut checker = ra::checker::Checker::new(&code, &environment);
            checker.prepare(output);
            checker.run().expect("the allocation is sound");
        }
        f.spill_bytes = 4 * output.num_spillslots as u32;
        if f.scratch.is_some() || !crate::frame::may_need_scratch(f) {
            apply(f, &code, output);
            if in_one_pass {
                *context = ra::Ctx::default();
                share_spill_slots(f);
            }
            return Ok(());
        }
    }
}

/// The single-pass allocator gives each value a slot of its own. Here those that stay within a block take turns.
fn share_spill_slots(f: &mut Function) {
    let slot_of = |inst: &Inst| if let Imm::Frame(Area::Spills, at) = inst.imm { Some(at as usize / 4) } else { None };
    // For each slot that its one block writes before it reads: that block, and the position of its last access.
    let mut ends: Vec<Option<Option<(BlockId, usize)>>> = vec![None; f.spill_bytes as usize / 4];
    for &block in &f.order {
        for (index, inst) in f[block].insts.iter().enumerate() {
            let Some(end) = slot_of(inst).map(|slot| &mut ends[slot]) else { continue };
            let is_local = end.map_or(inst.is_store(), |end| end.is_some_and(|end| end.0 == block));
            *end = Some(is_local.then_some((block, index)));
        }
    }
    let (mut offsets, mut free, mut bytes) = (vec![None; ends.len()], [Vec::new(), Vec::new()], 0u32);
    let sizes = [false, true].map(|is_float| f.register_bytes(is_float));
    for &block in &f.order {
        for (index, inst) in f.blocks[block].insts.iter_mut().enumerate() {
            let Some(slot) = slot_of(inst) else { continue };
            let (end, size) = (ends[slot].flatten(), sizes[usize::from(inst.reg(0).is_float())]);
            let free = &mut free[size as usize / 8];
            let offset = *offsets[slot].get_or_insert_with(|| {
                end.and_then(|_| free.pop()).unwrap_or_else(|| {
                    bytes = bytes.next_multiple_of(size) + size;
                    (bytes - size) as i32
                })
            });
            inst.imm = Imm::Frame(Area::Spills, offset);
            free.extend((end == Some((block, index))).then_some(offset));
        }
    }
    f.spill_bytes = bytes;
}

fn reserve_scratch(f: &mut Function) -> Result<(), String> {
    let pinned = f.insts().flat_map(|inst| &inst.operands).filter_map(|operand| match operand.constraint {
        Constraint::Fixed(register) | Constraint::Tied(register) => Some(register),
        Constraint::Free => None,
    });
    let temporaries = (f.allocatable & registers::INTEGERS) - registers::SAVED - registers::ARGUMENTS;
    let scratch = (temporaries - pinned.chain([T1]).collect()).last();
    f.scratch = Some(scratch.ok_or("this function is so large that it needs a temporary register, and none is free")?);
    f.allocatable -= scratch.into_iter().collect();
    Ok(())
}

fn class(is_float: bool) -> RegClass {
    if is_float { RegClass::Float } else { RegClass::Int }
}

fn physical(register: Register) -> PReg {
    PReg::new(usize::from(register % F0), class(register::is_float(register)))
}

fn physical_set(set: RegisterSet) -> PRegSet {
    set.iter().map(physical).collect()
}

fn machine(reg: PReg) -> Reg {
    Reg::machine(reg.hw_enc() as Register + if reg.class() == RegClass::Float { F0 } else { 0 })
}

fn environment(allocatable: RegisterSet, target: &Target) -> ra::MachineEnv {
    let by_class = |set: RegisterSet| {
        [registers::INTEGERS, registers::FLOATS, RegisterSet::EMPTY].map(|file| physical_set(set & file))
    };
    ra::MachineEnv {
        preferred_regs_by_class: by_class(allocatable - target.callee_saved),
        non_preferred_regs_by_class: by_class(allocatable & target.callee_saved),
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

fn apply(f: &mut Function, code: &Code, output: &ra::Output) {
    let base = f.base_of(Area::Spills);
    let opcodes = [register::ZERO, F0].map(|first| f.transfers(Reg::machine(first)));
    let in_memory = |place: Allocation| Imm::Frame(Area::Spills, 4 * place.index() as i32);
    let edit = |from: Allocation, to: Allocation| match (from.as_reg().map(machine), to.as_reg().map(machine)) {
        (Some(from), Some(to)) => Inst::copy(to, from),
        (Some(from), None) => Inst::store(opcodes[usize::from(from.is_float())][1], from, base, in_memory(to)),
        (None, Some(to)) => Inst::machine(opcodes[usize::from(to.is_float())][0], to, &[base], in_memory(from)),
        (None, None) => unreachable!("regalloc2 moves between slots through a register"),
    };
    for (index, &block) in f.order.iter().enumerate() {
        let data = &mut f.blocks[block];
        let mut old = std::mem::take(&mut data.insts).into_iter();
        data.insts.reserve(old.len());
        for step in output.block_insts_and_edits(code, ra::Block::new(index)) {
            data.insts.push(match step {
                InstOrEdit::Edit(&ra::Edit::Move { from, to }) => edit(from, to),
                InstOrEdit::Inst(id) => {
                    let mut inst = old.next().expect("the instructions are the same");
                    inst.relocate(|location| allocated(output, location, id));
                    let virtuals = inst.operands.iter_mut().filter(|operand| operand.reg.is_virtual());
                    for (operand, place) in virtuals.zip(output.inst_allocs(id)) {
                        operand.reg = machine(place.as_reg().expect("every operand asks for a register"));
                    }
                    inst
                }
            });
        }
        data.params.clear();
        data.args.clear();
    }
}

/// Where a variable in a virtual register is, just before `inst`.
fn allocated(output: &ra::Output, location: Location, inst: ra::Inst) -> Option<Location> {
    let Location::Register(reg) = location else { return Some(location) };
    let (label, point, ranges) = (reg.number()? as u32, ra::ProgPoint::before(inst), &output.debug_locations);
    let started = &ranges[..ranges.partition_point(|it| (it.0, it.1) <= (label, point))];
    let place = started.last().filter(|it| it.0 == label && point < it.2)?.3;
    Some(place.as_reg().map_or(Location::Spill(4 * place.index() as i32), |reg| Location::Register(machine(reg))))
}

struct CodeBlock {
    insts: ra::InstRange,
    succs: Vec<ra::Block>,
    preds: Vec<ra::Block>,
    params: Vec<VReg>,
    args: Vec<VReg>,
    is_cold: bool,
}

struct CodeInst {
    first_operand: u32,
    operand_count: u16,
    clobbers: RegisterSet,
    /// If it ends a block, whether that has successors.
    branches: Option<bool>,
}

/// A function as regalloc2 reads it, with its blocks numbered in order.
struct Code {
    blocks: Vec<CodeBlock>,
    insts: Vec<CodeInst>,
    operands: Vec<ra::Operand>,
    virtual_count: usize,
    float_words: usize,
    /// The registers that hold variables, each under its own number.
    labels: Vec<(VReg, ra::Inst, ra::Inst, u32)>,
    call_clobbers: (RegisterSet, PRegSet),
}

fn virtual_reg(reg: Reg) -> Option<VReg> {
    reg.number().map(|number| VReg::new(number, class(reg.is_float())))
}

fn constrained(operand: &Operand) -> Option<ra::Operand> {
    let constraint = match operand.constraint {
        Constraint::Free => ra::OperandConstraint::Reg,
        Constraint::Fixed(register) | Constraint::Tied(register) => ra::OperandConstraint::FixedReg(physical(register)),
    };
    let kind = if operand.is_def() { ra::OperandKind::Def } else { ra::OperandKind::Use };
    let is_early = matches!(operand.role, Role::Use | Role::EarlyDef);
    let position = if is_early { ra::OperandPos::Early } else { ra::OperandPos::Late };
    virtual_reg(operand.reg).map(|reg| ra::Operand::new(reg, constraint, kind, position))
}

impl Code {
    fn new(f: &Function) -> Self {
        let mut numbers = filled(f.blocks.len(), ra::Block::invalid());
        f.order.iter().enumerate().for_each(|(index, block)| numbers[*block] = ra::Block::new(index));
        let preds = f.predecessors();
        let operand_count = f.insts().map(|inst| inst.operands.len()).sum();
        let (mut insts, mut operands) = (Vec::with_capacity(f.size()), Vec::with_capacity(operand_count));
        let describe = |&block: &BlockId| {
            let (data, first) = (&f[block], ra::Inst::new(insts.len()));
            for (index, inst) in data.insts.iter().enumerate() {
                let start = operands.len() as u32;
                operands.extend(inst.operands.iter().filter_map(constrained));
                let mut clobbers = f.clobbers(inst) & f.allocatable;
                for operand in inst.operands.iter().filter(|operand| operand.is_def()) {
                    if let Constraint::Fixed(register) = operand.constraint {
                        clobbers.remove(register);
                    }
                }
                let branches = (index + 1 == data.insts.len()).then_some(!data.succs.is_empty());
                let operand_count = (operands.len() as u32 - start) as u16;
                insts.push(CodeInst { first_operand: start, operand_count, clobbers, branches });
            }
            CodeBlock {
                insts: ra::InstRange::new(first, ra::Inst::new(insts.len())),
                succs: data.successors().map(|next| numbers[next]).collect(),
                preds: preds[block].iter().map(|&pred| numbers[pred]).collect(),
                params: data.params.iter().copied().filter_map(virtual_reg).collect(),
                args: data.args.iter().copied().filter_map(virtual_reg).collect(),
                is_cold: f.is_cold(block),
            }
        };
        let blocks = f.order.iter().map(describe).collect();
        let call_clobbers = f.call_clobbers & f.allocatable;
        let call_clobbers = (call_clobbers, physical_set(call_clobbers));
        let mut labelled = std::collections::BTreeMap::new();
        for entry in f.insts().flat_map(|inst| inst.variables.as_deref()).flatten() {
            if let Some(Location::Register(reg)) = entry.location
                && let Some(reg) = virtual_reg(reg)
            {
                labelled.insert(reg.vreg(), reg);
            }
        }
        let label = |reg: VReg| (reg, ra::Inst::new(0), ra::Inst::new(insts.len()), reg.vreg() as u32);
        let labels = labelled.into_values().map(label).collect();
        let float_words = f.register_bytes(true) as usize / 4;
        Self { blocks, insts, operands, labels, virtual_count: f.virtuals.len(), float_words, call_clobbers }
    }
}

impl ra::Function for Code {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> ra::Block {
        ra::Block::new(0)
    }

    fn block_insns(&self, block: ra::Block) -> ra::InstRange {
        self.blocks[block.index()].insts
    }

    fn block_succs(&self, block: ra::Block) -> &[ra::Block] {
        &self.blocks[block.index()].succs
    }

    fn block_preds(&self, block: ra::Block) -> &[ra::Block] {
        &self.blocks[block.index()].preds
    }

    fn block_params(&self, block: ra::Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_ret(&self, inst: ra::Inst) -> bool {
        self.insts[inst.index()].branches == Some(false)
    }

    fn is_branch(&self, inst: ra::Inst) -> bool {
        self.insts[inst.index()].branches == Some(true)
    }

    fn branch_blockparams(&self, block: ra::Block, _: ra::Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].args
    }

    fn inst_operands(&self, inst: ra::Inst) -> &[ra::Operand] {
        let inst = &self.insts[inst.index()];
        &self.operands[inst.first_operand as usize..][..inst.operand_count.into()]
    }

    fn inst_clobbers(&self, inst: ra::Inst) -> PRegSet {
        let clobbers = self.insts[inst.index()].clobbers;
        if clobbers == self.call_clobbers.0 { self.call_clobbers.1 } else { physical_set(clobbers) }
    }

    fn num_vregs(&self) -> usize {
        self.virtual_count
    }

    fn debug_value_labels(&self) -> &[(VReg, ra::Inst, ra::Inst, u32)] {
        &self.labels
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == RegClass::Float { self.float_words } else { 1 }
    }

    fn is_block_cold(&self, block: ra::Block) -> bool {
        self.blocks[block.index()].is_cold
    }
}
