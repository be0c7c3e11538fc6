//! Machine code: in SSA form over virtual registers until allocation, and then over the machine's own.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
pub use tickrv_ir::analysis::LoopId;
use tickrv_ir::debug::Loc;
use tickrv_ir::{AliasClass, Cond, Interrupt, SlotData, SymbolId};
pub use tickrv_ir::{EntityRef, PrimaryMap, Slot, filled, fits_immediate};
use tickrv_isa::register::{self, Register};

use crate::opcode::Opcode;
use crate::registers::{RegisterSet, S0};
use crate::variables::Snapshot;

/// A machine register, or a virtual one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(u32);

impl Reg {
    pub const ZERO: Self = Self::machine(register::ZERO);
    pub const SP: Self = Self::machine(register::SP);
    const FIRST_VIRTUAL: u32 = register::COUNT as u32;

    pub const fn machine(register: Register) -> Self {
        Self(register as u32)
    }

    pub fn numbered(number: usize, is_float: bool) -> Self {
        Self(Self::FIRST_VIRTUAL + 2 * number as u32 + u32::from(is_float))
    }

    /// Of a virtual register.
    pub fn number(self) -> Option<usize> {
        self.0.checked_sub(Self::FIRST_VIRTUAL).map(|code| code as usize / 2)
    }

    pub fn is_virtual(self) -> bool {
        self.0 >= Self::FIRST_VIRTUAL
    }

    /// Of a machine register.
    pub fn register(self) -> Register {
        debug_assert!(!self.is_virtual());
        self.0 as Register
    }

    pub fn is_float(self) -> bool {
        if self.is_virtual() { self.0 & 1 != 0 } else { register::is_float(self.register()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Use,
    /// Still read after results are written and other registers are clobbered.
    LateUse,
    Def,
    /// Written before every source has been read.
    EarlyDef,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    Free,
    Fixed(Register),
    /// Any register, but the same for each operand with this constraint. Allocation starts with this one.
    Tied(Register),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub reg: Reg,
    pub role: Role,
    pub constraint: Constraint,
}

impl Operand {
    pub fn source(reg: Reg) -> Self {
        Self { reg, role: Role::Use, constraint: Constraint::Free }
    }

    pub fn result(reg: Reg) -> Self {
        Self { reg, role: Role::Def, constraint: Constraint::Free }
    }

    pub fn fixed(self, register: Register) -> Self {
        Self { constraint: Constraint::Fixed(register), ..self }
    }

    pub fn is_def(&self) -> bool {
        matches!(self.role, Role::Def | Role::EarlyDef)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    Symbol(SymbolId),
    Table(JumpTableId),
    Literal(LiteralId),
}

/// A part of the stack frame, whose place is known only after allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    /// The arguments on the stack. Variable ones that came in registers lie just below.
    Incoming,
    Slot(Slot),
    Spills,
    /// What `alloca` took last.
    Dynamic,
    Outgoing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Imm {
    None,
    /// For `lui`, the whole number that it makes.
    Int(i32),
    Frame(Area, i32),
    Whole(Name, i32),
    High(Name, i32),
    Low(Name, i32),
    ThreadHigh(Name, i32),
    ThreadAdd(Name, i32),
    ThreadLow(Name, i32),
}

/// A value that can be made anywhere. Selection gives each one a virtual register with no definition, and
/// [`crate::constants`] then decides where to make it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Int(i32),
    Float(u32),
    /// Its low word and its high one.
    Double([u32; 2]),
    /// What `%lo` completes.
    High(Name, i32),
    Address(Name, i32),
    ThreadAddress(Name, i32),
    Frame(Area, i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Operands are in the order in which they are written, and then comes the immediate.
    Machine(Opcode),
    Move,
    /// `lla`
    LoadAddress,
    /// Makes a double from two words. [`crate::doubles`] expands this and the next.
    Join,
    /// Makes two words from a double.
    Split,
    /// Zcmp's two copies in one: the results, and then the sources.
    MovePair,
    /// Defines the argument registers.
    Entry,
    /// Of the immediate, or else of the first operand.
    Call,
    Text(TextId),
    Prologue,
    Epilogue,
    /// This and the rest end a block.
    Jump,
    /// To the first successor if the condition holds of the two operands.
    Branch(Cond),
    /// To the operand, which was read from this table.
    JumpTable(JumpTableId),
    /// To the operand, which is one of [`Function::labels`], each of which stands for a successor.
    JumpLabel,
    Return,
    /// Zcmp's epilogue and return in one. If it has a result, it also clears `a0`.
    PopReturn,
    TailCall,
    Trap,
    Unreachable,
}

/// What a load or store may have to do with another. See [`tickrv_ir::Access`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Memory {
    pub volatile: bool,
    pub class: AliasClass,
    pub member: Option<u16>,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub operands: SmallVec<[Operand; 3]>,
    pub imm: Imm,
    pub memory: Memory,
    pub loc: Loc,
    /// Under `-g`: the source's variables, just before it runs.
    pub variables: Snapshot,
}

impl Inst {
    pub fn new(op: Op, operands: impl IntoIterator<Item = Operand>, imm: Imm) -> Self {
        Self {
            op,
            operands: operands.into_iter().collect(),
            imm,
            memory: Memory::default(),
            loc: Loc::default(),
            variables: None,
        }
    }

    pub fn bare(op: Op) -> Self {
        Self::new(op, [], Imm::None)
    }

    pub fn machine(opcode: Opcode, result: Reg, sources: &[Reg], imm: Imm) -> Self {
        let mut inst = Self::new(Op::Machine(opcode), [Operand::result(result)], imm);
        inst.operands.extend(sources.iter().copied().map(Operand::source));
        inst
    }

    pub fn store(opcode: Opcode, value: Reg, base: Reg, offset: Imm) -> Self {
        Self::new(Op::Machine(opcode), [value, base].map(Operand::source), offset)
    }

    pub fn copy(to: Reg, from: Reg) -> Self {
        Self::new(Op::Move, [Operand::result(to), Operand::source(from)], Imm::None)
    }

    pub fn at(self, loc: Loc) -> Self {
        Self { loc, ..self }
    }

    pub fn reg(&self, index: usize) -> Reg {
        self.operands[index].reg
    }

    pub fn defs(&self) -> impl Iterator<Item = Reg> {
        self.operands.iter().filter(|operand| operand.is_def()).map(|operand| operand.reg)
    }

    pub fn uses(&self) -> impl Iterator<Item = Reg> {
        self.operands.iter().filter(|operand| !operand.is_def()).map(|operand| operand.reg)
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Reg> {
        self.operands.iter_mut().filter(|operand| !operand.is_def()).map(|operand| &mut operand.reg)
    }

    pub fn is_load(&self) -> bool {
        matches!(self.op, Op::Machine(opcode) if opcode.is_load())
    }

    pub fn is_store(&self) -> bool {
        matches!(self.op, Op::Machine(opcode) if opcode.is_store())
    }

    /// Whether it does nothing but write its results.
    pub fn is_pure(&self) -> bool {
        matches!(self.op, Op::Machine(_) | Op::Move | Op::LoadAddress | Op::Join | Op::Split)
            && !self.is_store()
            && !self.memory.volatile
    }
}

/// Assembly with holes: an `asm` statement, or a sequence that nothing may come into.
#[derive(Clone, Debug, Default)]
pub struct Text {
    pub pieces: Vec<Piece>,
    pub clobbers: RegisterSet,
    /// Whether it does more than compute its results from its sources.
    pub has_effects: bool,
    pub is_from_source: bool,
    /// The instruction that it consists of, for the scheduler.
    pub opcode: Option<Opcode>,
}

#[derive(Clone, Debug)]
pub enum Piece {
    Literal(String),
    /// The register of the operand with this index.
    Register(usize),
    RegisterNumber(usize),
    Immediate(Imm),
    /// A number that differs each time that the text is written.
    Unique,
}

macro_rules! entities {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);
        cranelift_entity::entity_impl!($name);
    )*};
}
entities!(BlockId JumpTableId LiteralId TextId WebId);

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub to: BlockId,
    pub probability: f32,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub params: Vec<Reg>,
    /// The last one ends the block.
    pub insts: Vec<Inst>,
    /// Until allocation, if there are several, each has no other predecessor and no parameters.
    pub succs: SmallVec<[Edge; 2]>,
    /// For the parameters of the only successor.
    pub args: Vec<Reg>,
    /// How often it probably runs in one call.
    pub frequency: f32,
    pub innermost_loop: Option<LoopId>,
    /// Whether the prologue has run when it starts.
    pub has_frame: bool,
    /// Whether it is worth starting on a word.
    pub is_aligned: bool,
}

impl Block {
    pub fn terminator(&self) -> &Inst {
        self.insts.last().expect("a block has a terminator")
    }

    pub fn body(&self) -> &[Inst] {
        &self.insts[..self.insts.len() - 1]
    }

    pub fn successors(&self) -> impl Iterator<Item = BlockId> {
        self.succs.iter().map(|edge| edge.to)
    }

    pub fn append(&mut self, inst: Inst) {
        self.insts.insert(self.insts.len() - 1, inst);
    }

    pub fn jump_to(&mut self, to: BlockId) {
        self.insts.push(Inst::bare(Op::Jump));
        self.succs.push(Edge { to, probability: 1.0 });
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    /// Always a later one.
    pub parent: Option<LoopId>,
    /// A block outside that every way in passes through.
    pub preheader: BlockId,
    /// The frequency of its header.
    pub trips: f32,
}

pub type Predecessors = PrimaryMap<BlockId, SmallVec<[BlockId; 2]>>;

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub blocks: PrimaryMap<BlockId, Block>,
    /// The blocks in use. Until layout, each comes after those that dominate it, and a loop's are together.
    pub order: Vec<BlockId>,
    pub loops: PrimaryMap<LoopId, Loop>,
    /// For each virtual register, the constant that it stands for.
    pub virtuals: Vec<Option<Constant>>,
    /// Each entry is an index into the successors of the block that jumps by the table.
    pub tables: PrimaryMap<JumpTableId, Vec<u32>>,
    /// The doubles that it loads from memory.
    pub literals: PrimaryMap<LiteralId, [u32; 2]>,
    pub labels: Vec<SymbolId>,
    pub texts: PrimaryMap<TextId, Text>,
    /// The IR's slots come first.
    pub slots: PrimaryMap<Slot, SlotData>,
    pub incoming_bytes: u32,
    /// Of the variable arguments that are stored just below the incoming ones.
    pub variadic_bytes: u32,
    pub outgoing_bytes: u32,
    pub spill_bytes: u32,
    pub stack_align: u32,
    /// Whether float registers have 64 bits.
    pub has_doubles: bool,
    pub has_frame_pointer: bool,
    /// Whether `sp` moves after the prologue.
    pub is_dynamic: bool,
    pub is_naked: bool,
    pub interrupt: Option<Interrupt>,
    pub allocatable: RegisterSet,
    /// What a call overwrites.
    pub call_clobbers: RegisterSet,
    /// What these callees overwrite, which is less.
    pub callee_clobbers: FxHashMap<SymbolId, RegisterSet>,
    /// Kept for distances that an immediate cannot hold, if there are any.
    pub scratch: Option<Register>,
}

impl Function {
    pub fn entry(&self) -> BlockId {
        self.order[0]
    }

    pub fn new_reg(&mut self, is_float: bool) -> Reg {
        self.virtuals.push(None);
        Reg::numbered(self.virtuals.len() - 1, is_float)
    }

    pub fn add_block(&mut self, block: Block) -> BlockId {
        self.blocks.push(block)
    }

    pub fn constant_of(&self, reg: Reg) -> Option<Constant> {
        reg.number().and_then(|number| self.virtuals[number])
    }

    /// The load and the store that move all of `reg`.
    pub fn transfers(&self, reg: Reg) -> [Opcode; 2] {
        match (reg.is_float(), self.has_doubles) {
            (false, _) => [Opcode::Lw, Opcode::Sw],
            (true, false) => [Opcode::Flw, Opcode::Fsw],
            (true, true) => [Opcode::Fld, Opcode::Fsd],
        }
    }

    /// The size of a register in the given file.
    pub fn register_bytes(&self, is_float: bool) -> u32 {
        if is_float && self.has_doubles { 8 } else { 4 }
    }

    /// The register from which `area` is addressed.
    pub fn base_of(&self, area: Area) -> Reg {
        let moves_with_sp = matches!(area, Area::Outgoing | Area::Dynamic);
        if self.is_dynamic && !moves_with_sp { Reg::machine(S0) } else { Reg::SP }
    }

    /// The alignment of `area`, if it is more than the stack has. Its address is then rounded up at run time.
    pub fn excess_alignment(&self, area: Area) -> Option<u32> {
        let Area::Slot(slot) = area else { return None };
        Some(self.slots[slot].align).filter(|&align| align > self.stack_align)
    }

    /// The machine instruction that `inst` is, if it is just one.
    pub fn opcode_of(&self, inst: &Inst) -> Option<Opcode> {
        match inst.op {
            Op::Machine(opcode) => Some(opcode),
            Op::Text(text) => self.texts[text].opcode,
            _ => None,
        }
    }

    pub fn clobbers_of_callee(&self, call: &Inst) -> RegisterSet {
        let Imm::Whole(Name::Symbol(callee), _) = call.imm else { return self.call_clobbers };
        self.callee_clobbers.get(&callee).copied().unwrap_or(self.call_clobbers)
    }

    pub fn clobbers(&self, inst: &Inst) -> RegisterSet {
        match inst.op {
            Op::Call => self.clobbers_of_callee(inst),
            Op::Text(text) => self.texts[text].clobbers,
            _ => RegisterSet::EMPTY,
        }
    }

    /// Whether `inst` may go if nothing reads its results.
    pub fn is_removable(&self, inst: &Inst) -> bool {
        let is_pure = if let Op::Text(text) = inst.op { !self.texts[text].has_effects } else { inst.is_pure() };
        is_pure && inst.defs().all(|reg| reg.is_virtual() || self.allocatable.contains(reg.register()))
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.order.iter().flat_map(|&block| &self[block].insts)
    }

    /// In instructions.
    pub fn size(&self) -> usize {
        self.order.iter().map(|&block| self[block].insts.len()).sum()
    }

    /// For each block, the source of every edge to it.
    pub fn predecessors(&self) -> Predecessors {
        let mut preds = filled(self.blocks.len(), SmallVec::new());
        for &block in &self.order {
            self[block].successors().for_each(|to| preds[to].push(block));
        }
        preds
    }

    /// Whether `block` hardly ever runs, even for being in its loop.
    pub fn is_cold(&self, block: BlockId) -> bool {
        let data = &self[block];
        let trips = data.innermost_loop.map_or(1.0, |region| self.loops[region].trips);
        data.frequency < 0.01 * trips.min(1.0)
    }

    /// Innermost first.
    pub fn loops_around(&self, block: BlockId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(self[block].innermost_loop, |&inner| self.loops[inner].parent)
    }
}

impl Index<BlockId> for Function {
    type Output = Block;

    #[inline]
    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id]
    }
}

impl IndexMut<BlockId> for Function {
    #[inline]
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks[id]
    }
}
