//! Functions, their blocks, and the edges between those.

use crate::debug::{FunctionInfo, Loc};
use crate::entity::named;
use crate::{Block, Inst, Op, PrimaryMap, Signature, Slot, SymbolId, Type, Value, Values, filled};
use rustc_hash::FxHashMap;
use std::ops::{Index, IndexMut};

/// A transfer to `block`, with a value for each of its parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub block: Block,
    pub args: Values,
}

impl Edge {
    pub fn new(block: Block, args: &[Value]) -> Self {
        Self { block, args: Values::from_slice(args) }
    }
}

impl From<Block> for Edge {
    fn from(block: Block) -> Self {
        Self::new(block, &[])
    }
}

/// How a block ends. Several edges of one terminator may lead to the same block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    Jump(Edge),
    /// Takes `edges[0]` if the `I32` condition is not zero. `likely` says whether it probably does.
    Branch {
        condition: Value,
        edges: [Edge; 2],
        likely: Option<bool>,
    },
    /// Each case is the value's bits, zero-extended, and an index into `edges`. The cases are sorted and distinct.
    /// `edges[0]` is the default.
    Switch {
        value: Value,
        cases: Vec<(u64, u32)>,
        edges: Vec<Edge>,
    },
    /// The computed `goto`, of which a function has at most one. The address of `Function::labels[i]` takes
    /// `edges[i]`, so the back end defines that label on the edge, which can be split like any other.
    IndirectJump {
        address: Value,
        edges: Vec<Edge>,
    },
    Return(Values),
    /// `__builtin_trap`
    Trap,
    #[default]
    Unreachable,
}

impl Terminator {
    #[inline]
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch { edges, .. } => edges,
            Self::Switch { edges, .. } | Self::IndirectJump { edges, .. } => edges,
            Self::Return(_) | Self::Trap | Self::Unreachable => &[],
        }
    }

    #[inline]
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch { edges, .. } => edges,
            Self::Switch { edges, .. } | Self::IndirectJump { edges, .. } => edges,
            Self::Return(_) | Self::Trap | Self::Unreachable => &mut [],
        }
    }

    /// The values that it reads itself, which leaves out the edges' arguments.
    #[inline]
    pub fn operands(&self) -> &[Value] {
        match self {
            Self::Branch { condition: value, .. }
            | Self::Switch { value, .. }
            | Self::IndirectJump { address: value, .. } => std::slice::from_ref(value),
            Self::Return(values) => values,
            Self::Jump(_) | Self::Trap | Self::Unreachable => &[],
        }
    }

    #[inline]
    pub fn operands_mut(&mut self) -> &mut [Value] {
        match self {
            Self::Branch { condition: value, .. }
            | Self::Switch { value, .. }
            | Self::IndirectJump { address: value, .. } => std::slice::from_mut(value),
            Self::Return(values) => values,
            Self::Jump(_) | Self::Trap | Self::Unreachable => &mut [],
        }
    }

    /// Visits the operands and the edges' arguments.
    #[inline]
    pub fn for_each_use(&self, mut visit: impl FnMut(Value)) {
        self.operands().iter().for_each(|&value| visit(value));
        self.edges().iter().for_each(|edge| edge.args.iter().for_each(|&value| visit(value)));
    }

    #[inline]
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        self.operands_mut().iter_mut().for_each(|value| *value = map(*value));
        self.edges_mut().iter_mut().for_each(|edge| edge.args.iter_mut().for_each(|value| *value = map(*value)));
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub terminator: Terminator,
    pub terminator_loc: Loc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotData {
    pub size: u32,
    /// In bytes. It may exceed the stack's own alignment.
    pub align: u32,
}

named! {
    #[derive(Default)]
    Inlining {
        Never = "noinline",
        #[default]
        Default = "default",
        /// Declared `inline`.
        Hint = "inline",
        Always = "always_inline",
    }
}

named! { Interrupt { Machine = "machine", Supervisor = "supervisor", User = "user" } }

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub inlining: Inlining,
    /// No prologue or epilogue. No pass touches it.
    pub naked: bool,
    pub interrupt: Option<Interrupt>,
    pub cold: bool,
    /// The positions, among the entry block's parameters, of the `restrict` pointers.
    pub restrict: Vec<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub signature: Signature,
    pub attributes: Attributes,
    /// Values that were removed from their blocks stay here, unused.
    pub values: PrimaryMap<Value, Inst>,
    /// [`Function::ENTRY`] is first. No edge leads to it, and its parameters are the function's.
    pub blocks: PrimaryMap<Block, BlockData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    /// The labels whose addresses are taken. If no `IndirectJump` is left, they may be defined anywhere.
    pub labels: Vec<SymbolId>,
    /// Where it is defined.
    pub loc: Loc,
    pub debug: Option<Box<FunctionInfo>>,
    constants: FxHashMap<(Op, Type), Value>,
}

impl Function {
    pub const ENTRY: Block = Block(0);

    /// A function with just an entry block, and that block's parameters.
    pub fn new(signature: Signature) -> Self {
        let mut function = Self::default();
        function.add_block();
        for ty in signature.argument_types() {
            function.add_param(Self::ENTRY, ty);
        }
        function.signature = signature;
        function
    }

    pub fn params(&self) -> &[Value] {
        &self[Self::ENTRY].params
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let value = self.values.push(Inst::new(Op::Param, ty, &[]));
        self[block].params.push(value);
        value
    }

    pub fn add_slot(&mut self, size: u32, align: u32) -> Slot {
        self.slots.push(SlotData { size, align })
    }

    pub fn append(&mut self, block: Block, inst: Inst) -> Value {
        let value = self.values.push(inst);
        self[block].insts.push(value);
        value
    }

    /// The one value for a constant operation.
    pub fn intern(&mut self, op: Op, ty: Type) -> Value {
        debug_assert!(op.is_constant());
        *self.constants.entry((op.clone(), ty)).or_insert_with(|| self.values.push(Inst::new(op, ty, &[])))
    }

    /// The constant of type `ty` with the low bits of `bits`.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(Op::Const(bits & ty.mask()), ty)
    }

    pub fn i32(&mut self, number: i32) -> Value {
        self.constant(Type::I32, number as u64)
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    /// The bits of a `Const`, zero-extended.
    #[inline]
    pub fn bits(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self[value].op { Some(bits) } else { None }
    }

    /// An integer `Const`, sign-extended.
    #[inline]
    pub fn int(&self, value: Value) -> Option<i64> {
        match (&self[value].op, self[value].ty) {
            (&Op::Const(bits), Type::I32) => Some((bits as i32).into()),
            (&Op::Const(bits), Type::I64) => Some(bits as i64),
            _ => None,
        }
    }

    /// The symbol that a `Call` calls directly.
    pub fn callee(&self, call: Value) -> Option<SymbolId> {
        if let Op::Addr(symbol, 0) = self[self[call].args[0]].op { Some(symbol) } else { None }
    }

    /// Every instruction that is in a block.
    pub fn insts(&self) -> impl Iterator<Item = Value> {
        self.blocks.values().flat_map(|block| block.insts.iter().copied())
    }

    /// The instructions of `block`, but for those that are only for the debugger.
    pub fn code(&self, block: Block) -> impl DoubleEndedIterator<Item = Value> {
        self[block].insts.iter().copied().filter(|&inst| !self[inst].is_binding())
    }

    pub fn has_code(&self, block: Block) -> bool {
        self.code(block).next().is_some()
    }

    /// Rewrites every use of a value, and every binding.
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        for block in self.blocks.values_mut() {
            for &inst in &block.insts {
                self.values[inst].args.iter_mut().for_each(|arg| *arg = map(*arg));
                self.values[inst].map_bound(|value| Some(map(value)));
            }
            block.terminator.map_uses(&mut map);
        }
    }

    /// How many times each value is used.
    pub fn use_counts(&self) -> PrimaryMap<Value, u32> {
        let mut counts = filled(self.values.len(), 0);
        self.blocks.keys().for_each(|block| self.for_each_use(block, |value| counts[value] += 1));
        counts
    }
}

macro_rules! index {
    ($key:ty, $output:ty, $field:ident) => {
        impl Index<$key> for Function {
            type Output = $output;

            #[inline]
            fn index(&self, key: $key) -> &$output {
                &self.$field[key]
            }
        }

        impl IndexMut<$key> for Function {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $output {
                &mut self.$field[key]
            }
        }
    };
}
index!(Value, Inst, values);
index!(Block, BlockData, blocks);
index!(Slot, SlotData, slots);
