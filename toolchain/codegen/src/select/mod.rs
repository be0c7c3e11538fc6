//! Instruction selection: from legalised IR to machine code over virtual registers.
//!
//! Every instruction is translated, definitions first. One that folds another in, as a load does an addition, simply
//! reads that one's operands; whatever is then left unread is removed afterwards.

mod arithmetic;
mod asm;
mod atomics;
mod bindings;
mod branches;
mod calls;
mod doubles;
mod fields;
mod memory;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tickrv_diagnostic::{Diagnostic, Place, Result};
use tickrv_ir::debug::Loc;
use tickrv_ir::{self as ir, Linkage, Module, Symbol, SymbolId, Type, Value};
use tickrv_isa::register::{self, RA, Register};

pub use fields::low_mask_width;

use crate::abi::Convention;
use crate::estimate::BlockFrequencies;
use crate::mir::*;
use crate::opcode::Opcode;
use crate::registers::S0;
use crate::target::Target;
use crate::variables::Location;
use bindings::Bindings;

/// The most that one function may have before its constants are placed, in 2 GB of memory. A block counts as several.
pub const MOST_INSTRUCTIONS: usize = 6_000_000;
const BLOCK_SIZE: usize = 6;
const LONGEST_BLOCK: usize = 60_000;

/// The support routines that have been declared, by name.
pub type Libcalls = FxHashMap<String, SymbolId>;
type Regs = SmallVec<[Reg; 2]>;

struct Selector<'a> {
    target: &'a Target<'a>,
    module: &'a mut Module,
    routines: &'a mut Libcalls,
    source: &'a ir::Function,
    estimate: &'a BlockFrequencies,
    convention: &'a Convention,
    use_counts: PrimaryMap<Value, u32>,
    is_edge_argument: PrimaryMap<Value, bool>,
    /// For each symbol, how many accesses would need a `lui` of their own.
    far_accesses: FxHashMap<SymbolId, u32>,
    f: Function,
    current: BlockId,
    loc: Loc,
    regs: PrimaryMap<Value, Option<Reg>>,
    results: FxHashMap<Value, Regs>,
    constants: FxHashMap<Constant, Reg>,
    /// The register in which a parameter or a result arrived.
    arrivals: FxHashMap<Reg, Register>,
    /// For a double, its words, and the block that they were last split in, unless it was made from them.
    double_words: FxHashMap<Reg, ([Reg; 2], Option<BlockId>)>,
    /// Where an aggregate result is written, if it then goes in registers.
    result_address: Option<Reg>,
    return_address: Option<Reg>,
    /// The slot that holds copies of the arguments that pass by reference.
    copies_slot: Option<Slot>,
    /// Whether an argument may point into the frame although the IR cannot tell.
    has_hidden_slots: bool,
    /// Whether it calls `setjmp`, and so must keep its frame to the end.
    returns_twice: bool,
    /// By base and distance: the sums that bring far members within reach, and their blocks.
    far_bases: FxHashMap<(Reg, i32), Vec<(ir::Block, Reg)>>,
    /// The block being translated.
    source_block: ir::Block,
    bindings: Bindings,
    /// In instructions so far.
    size: usize,
}

pub fn select(
    source: &ir::Function,
    module: &mut Module,
    routines: &mut Libcalls,
    target: &Target,
) -> Result<Function> {
    let estimate = BlockFrequencies::new(source, module);
    let convention = Convention::new(&source.signature, target.options.abi);
    let mut is_edge_argument = filled(source.values.len(), false);
    let edges = source.blocks.values().flat_map(|block| block.terminator.edges());
    edges.flat_map(|edge| &edge.args).for_each(|&arg| is_edge_argument[arg] = true);
    let mut selector = Selector {
        far_accesses: memory::count_far_accesses(source, module),
        target,
        module,
        routines,
        source,
        estimate: &estimate,
        convention: &convention,
        use_counts: source.use_counts(),
        is_edge_argument,
        f: outline(source, &estimate, target),
        current: BlockId(0),
        loc: source.loc,
        regs: filled(source.values.len(), None),
        results: FxHashMap::default(),
        constants: FxHashMap::default(),
        arrivals: FxHashMap::default(),
        double_words: FxHashMap::default(),
        result_address: None,
        return_address: None,
        copies_slot: None,
        has_hidden_slots: false,
        returns_twice: crate::setjmp::returns_twice(source),
        far_bases: FxHashMap::default(),
        source_block: ir::Function::ENTRY,
        bindings: Bindings::new(source, &estimate),
        size: 0,
    };
    estimate.order().into_iter().try_for_each(|block| selector.block(block))?;
    selector.find_preheaders();
    selector.locate_variables();
    Ok(selector.f)
}

fn uses(source: &ir::Function, op: &ir::Op) -> bool {
    source.insts().any(|inst| source[inst].op == *op)
}

/// A function with an empty block for each of the IR's, under the same number.
fn outline(source: &ir::Function, estimate: &BlockFrequencies, target: &Target) -> Function {
    let block = |id: ir::Block| Block {
        frequency: estimate.frequencies[id],
        innermost_loop: estimate.loops.innermost[id],
        ..Block::default()
    };
    let is_dynamic = uses(source, &ir::Op::Alloca);
    let wants_frame_pointer = is_dynamic || target.options.frame_pointer || uses(source, &ir::Op::FrameAddress);
    let has_frame_pointer = wants_frame_pointer && !source.attributes.naked;
    let mut allocatable = target.allocatable;
    if has_frame_pointer {
        allocatable.remove(S0);
    }
    Function {
        blocks: source.blocks.keys().map(block).collect(),
        labels: source.labels.clone(),
        slots: memory::slots_for(source, target),
        stack_align: target.options.abi.stack_align(),
        has_doubles: target.double,
        has_frame_pointer,
        is_dynamic,
        is_naked: source.attributes.naked,
        interrupt: source.attributes.interrupt,
        allocatable,
        call_clobbers: target.call_clobbers(),
        ..Function::default()
    }
}

impl Selector<'_> {
    fn block(&mut self, block: ir::Block) -> Result<()> {
        let data = &self.source[block];
        self.source_block = block;
        self.bindings.enter(block);
        self.start(BlockId(block.0));
        if block == ir::Function::ENTRY {
            self.entry();
        } else {
            for &param in &data.params {
                let reg = self.f.new_reg(self.target.is_in_float_register(self.source.ty(param)));
                self.regs[param] = Some(reg);
                self.f[self.current].params.push(reg);
            }
        }
        let tail_call = self.tail_call_in(block);
        for &inst in &data.insts {
            if self.source[inst].is_binding() {
                self.bindings.pass(self.source, inst);
                continue;
            }
            self.loc = self.source[inst].loc;
            if tail_call == Some(inst) {
                self.call(inst, true);
                return Ok(());
            }
            self.regs[inst] = self.inst(inst)?;
            self.check_size()?;
        }
        self.loc = data.terminator_loc;
        self.terminator(block);
        Ok(())
    }

    /// Cuts a very long block, so that no later pass copies more than a part, and refuses what would not fit in memory.
    fn check_size(&mut self) -> Result<()> {
        if self.f[self.current].insts.len() >= LONGEST_BLOCK {
            let Block { frequency, innermost_loop, .. } = self.f[self.current];
            let next = self.f.add_block(Block { frequency, innermost_loop, ..Block::default() });
            self.f[self.current].jump_to(next);
            self.start(next);
        }
        if self.size > MOST_INSTRUCTIONS {
            return Err(self.error(too_large()));
        }
        Ok(())
    }

    fn inst(&mut self, inst: Value) -> Result<Option<Reg>> {
        let source = self.source;
        let args = &source[inst].args;
        Ok(Some(match source[inst].op {
            ir::Op::Copy => self.reg(args[0]),
            ir::Op::Unary(op) => self.unary(op, source.ty(inst), args[0]),
            ir::Op::Binary(op) => self.binary(op, args[0], args[1]),
            ir::Op::Compare(cond) => self.compare(cond, args[0], args[1]),
            ir::Op::Fma => self.fused(args[0], args[1], args[2]),
            ir::Op::Join => {
                let words = [args[0], args[1]].map(|word| self.reg(word));
                self.join(words)
            }
            ir::Op::Select => self.conditional(args[0], args[1], args[2]),
            ir::Op::Load(access) => self.load(access, args[0]),
            ir::Op::AtomicRmw(op, scalar, order) => self.atomic_update(op, scalar, order, args),
            ir::Op::CompareExchange(scalar, order) => self.compare_exchange(scalar, order, args),
            ir::Op::Result(index) => self.results[&args[0]][index as usize],
            ir::Op::Alloca => self.alloca(args[0]),
            ir::Op::StackSave => self.copy(Reg::SP),
            ir::Op::VaStart => self.variable_arguments(),
            ir::Op::FrameAddress => self.copy(Reg::machine(S0)),
            ir::Op::ReturnAddress => self.return_address.unwrap_or(Reg::machine(RA)),
            _ => return self.statement(inst),
        }))
    }

    /// An instruction that need not have just one result.
    fn statement(&mut self, inst: Value) -> Result<Option<Reg>> {
        let source = self.source;
        let args = &source[inst].args;
        let mut results = Regs::new();
        match source[inst].op {
            ir::Op::Store(access) => self.store(access, args[0], args[1]),
            ir::Op::Fence(order) => self.fence(order),
            ir::Op::StackRestore => {
                let mark = self.reg(args[0]);
                self.push(Inst::copy(Reg::SP, mark));
            }
            ir::Op::Call(_) => results = self.call(inst, false),
            ir::Op::Asm(ref asm) => results = self.asm(asm, args).map_err(|message| self.error(message))?,
            ref op => return Err(self.error(format!("there is no instruction for `{op}`"))),
        }
        if source.ty(inst) != Type::Void {
            return Ok(results.first().copied());
        }
        if !results.is_empty() {
            self.results.insert(inst, results);
        }
        Ok(None)
    }

    fn error(&self, message: String) -> Diagnostic {
        error_at(self.module, if self.loc.line == 0 { self.source.loc } else { self.loc }, message)
    }

    fn find_preheaders(&mut self) {
        let preds = self.f.predecessors();
        for (_, region) in self.estimate.loops.loops.iter() {
            let preheader = BlockId(self.estimate.dominators.parent[region.header].0);
            let (parent, trips) = (region.parent, self.estimate.frequencies[region.header]);
            self.f.loops.push(Loop { parent, preheader, trips });
        }
        for (id, region) in self.estimate.loops.loops.iter() {
            let is_outside = |&&pred: &&BlockId| self.f.loops_around(pred).all(|around| around != id);
            let entries: SmallVec<[_; 2]> = preds[BlockId(region.header.0)].iter().filter(is_outside).collect();
            if let [&only] = entries[..] {
                self.f.loops[id].preheader = only;
            }
        }
    }

    fn start(&mut self, block: BlockId) {
        self.size += BLOCK_SIZE;
        self.f.order.push(block);
        self.current = block;
    }

    fn reg(&mut self, value: Value) -> Reg {
        if let Some(reg) = self.regs[value] {
            return reg;
        }
        let reg = self.constant(self.as_constant(value).expect("a definition is translated before its uses"));
        *self.regs[value].insert(reg)
    }

    fn as_constant(&self, value: Value) -> Option<Constant> {
        Some(match self.source[value].op {
            ir::Op::Const(bits) if self.source.ty(value) == Type::F64 => {
                Constant::Double([bits as u32, (bits >> 32) as u32])
            }
            ir::Op::Const(bits) if self.target.is_in_float_register(self.source.ty(value)) => {
                Constant::Float(bits as u32)
            }
            ir::Op::Const(bits) => Constant::Int(bits as i32),
            ir::Op::Addr(id, offset) if self.module[id].thread_local => {
                Constant::ThreadAddress(Name::Symbol(id), offset)
            }
            ir::Op::Addr(id, offset) => Constant::Address(Name::Symbol(id), offset),
            ir::Op::SlotAddr(slot, offset) => Constant::Frame(Area::Slot(slot), offset),
            _ => return None,
        })
    }

    /// Fills in the snapshots. It comes last, since a value may be computed after a variable is bound to it.
    fn locate_variables(&mut self) {
        for block in self.f.blocks.keys() {
            let mut insts = std::mem::take(&mut self.f[block].insts);
            for entry in insts.iter_mut().flat_map(|inst| &mut inst.variables).flat_map(std::rc::Rc::make_mut) {
                let reg = self.regs[entry.value];
                let constant = self.as_constant(entry.value).or_else(|| self.f.constant_of(reg?));
                entry.location =
                    constant.map(Location::Constant).or(reg.filter(|it| it.is_virtual()).map(Location::Register));
            }
            self.f[block].insts = insts;
        }
    }

    fn constant(&mut self, constant: Constant) -> Reg {
        if constant == Constant::Int(0) {
            return Reg::ZERO;
        }
        *self.constants.entry(constant).or_insert_with(|| {
            self.f.virtuals.push(Some(constant));
            Reg::numbered(self.f.virtuals.len() - 1, matches!(constant, Constant::Float(_) | Constant::Double(_)))
        })
    }

    fn number(&mut self, number: i32) -> Reg {
        self.constant(Constant::Int(number))
    }

    /// The value of an integer constant.
    fn int(&self, value: Value) -> Option<i32> {
        self.source.int(value).map(|number| number as i32)
    }

    fn push(&mut self, inst: Inst) {
        self.size += 1;
        let variables = if self.loc.line == 0 { None } else { self.bindings.snapshot(self.source, self.loc.scope) };
        self.f[self.current].insts.push(Inst { variables, ..inst.at(self.loc) });
    }

    fn emit(&mut self, opcode: Opcode, sources: &[Reg], imm: Imm) -> Reg {
        let result = self.f.new_reg(opcode.gives_float() && self.target.float_registers);
        self.push(Inst::machine(opcode, result, sources, imm));
        result
    }

    fn op(&mut self, opcode: Opcode, sources: &[Reg]) -> Reg {
        self.emit(opcode, sources, Imm::None)
    }

    fn op_imm(&mut self, opcode: Opcode, source: Reg, number: i32) -> Reg {
        self.emit(opcode, &[source], Imm::Int(number))
    }

    fn copy(&mut self, from: Reg) -> Reg {
        let to = self.f.new_reg(from.is_float());
        self.push(Inst::copy(to, from));
        to
    }

    /// The bits of `reg`, in a register of the given file.
    fn in_file(&mut self, reg: Reg, is_float: bool) -> Reg {
        match self.f.constant_of(reg) {
            _ if reg.is_float() == is_float => reg,
            Some(Constant::Float(bits)) => self.number(bits as i32),
            _ => self.op(if is_float { Opcode::FmvWX } else { Opcode::FmvXW }, &[reg]),
        }
    }

    /// Adds an instruction with a copy for each pinned operand, so that no long-lived value is tied to a register.
    /// Recolouring removes most of the copies.
    fn push_constrained(&mut self, mut inst: Inst) {
        let place = |operand: &Operand| match operand.constraint {
            Constraint::Fixed(register) | Constraint::Tied(register) => Some(register),
            Constraint::Free => None,
        };
        let is_pending =
            |&index: &usize| !inst.operands[index].is_def() && inst.operands[index].constraint != Constraint::Free;
        let mut pending: SmallVec<[usize; 8]> = (0..inst.operands.len()).filter(is_pending).collect();
        while !pending.is_empty() {
            // A register is filled once what arrived in it has been copied out, and constants come last.
            let rank = |at: usize| {
                let operand = inst.operands[pending[at]];
                let holds = |&other: &usize| self.arrivals.get(&inst.reg(other)).copied() == place(&operand);
                let is_constant = !operand.reg.is_virtual() || self.f.constant_of(operand.reg).is_some();
                (is_constant, pending.iter().filter(|&&other| other != pending[at]).any(holds))
            };
            let next = (0..pending.len()).min_by_key(|&at| rank(at)).unwrap_or(0);
            let operand = &mut inst.operands[pending.remove(next)];
            operand.reg = self.copy(operand.reg);
        }
        let mut copies: SmallVec<[Inst; 2]> = SmallVec::new();
        for operand in inst.operands.iter_mut().filter(|operand| operand.is_def()) {
            let Some(register) = place(operand) else { continue };
            let pinned = self.f.new_reg(register::is_float(register));
            self.arrivals.insert(operand.reg, register);
            copies.push(Inst::copy(std::mem::replace(&mut operand.reg, pinned), pinned));
        }
        self.push(inst);
        copies.into_iter().for_each(|copy| self.push(copy));
    }

    fn push_text(&mut self, text: Text, operands: impl IntoIterator<Item = Operand>) {
        let text = self.f.texts.push(text);
        self.push_constrained(Inst::new(Op::Text(text), operands, Imm::None));
    }

    fn routine(&mut self, name: &str) -> SymbolId {
        let module = &mut *self.module;
        let declare = || module.find(name).unwrap_or_else(|| module.add(Symbol::new(name, Linkage::External)));
        *self.routines.entry(name.to_owned()).or_insert_with(declare)
    }
}

pub fn too_large() -> String {
    format!("this function needs more than {MOST_INSTRUCTIONS} instructions, which is the limit")
}

pub fn error_at(module: &Module, loc: Loc, message: impl Into<String>) -> Diagnostic {
    let error = Diagnostic::error(message);
    match module.files.get(usize::from(loc.file)) {
        Some(file) if loc.line != 0 => error.at(Place::line(file, loc.line as usize)),
        _ => error,
    }
}
