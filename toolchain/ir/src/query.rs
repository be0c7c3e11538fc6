//! Questions about single instructions that many passes ask.

use crate::*;

impl Binary {
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | And | Or | Xor | SMulHigh | UMulHigh | FAdd | FMul)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::LShr | Self::AShr | Self::RotR)
    }

    pub fn is_division(self) -> bool {
        matches!(self, Self::SDiv | Self::UDiv | Self::SRem | Self::URem)
    }

    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }
}

impl Op {
    /// Whether its result depends on its arguments alone, so that it may be moved, repeated or dropped.
    #[inline]
    pub fn is_arithmetic(&self) -> bool {
        use Op::*;
        matches!(self, Unary(_) | Binary(_) | Compare(_) | Fma | Join | Select | Copy)
    }
}

impl Function {
    /// What `inst` may do to memory and the outside world.
    #[inline]
    pub fn effects(&self, module: &Module, inst: Value) -> Effects {
        match &self[inst].op {
            Op::Load(access) if !access.volatile => Effects::Reads,
            Op::Call(call) => self.call_effects(module, inst, call),
            Op::Asm(asm) if asm.volatile || touches_memory(asm) => Effects::Any,
            Op::Load(_) | Op::Store(_) | Op::MemCopy(_) | Op::MemSet(_) | Op::Fence(_) => Effects::Any,
            Op::AtomicRmw(..) | Op::CompareExchange(..) | Op::Alloca | Op::StackSave | Op::StackRestore => Effects::Any,
            _ => Effects::None,
        }
    }

    fn call_effects(&self, module: &Module, inst: Value, call: &Call) -> Effects {
        let effects = self.callee(inst).map_or(call.effects, |callee| call.effects.min(module[callee].effects));
        if call.signature.returns_aggregate() || call.returns_twice {
            Effects::Any
        } else if call.signature.params.iter().any(|param| matches!(param, AbiType::Aggregate(_))) {
            effects.max(Effects::Reads)
        } else {
            effects
        }
    }

    /// Whether `inst` may change what a load gives.
    #[inline]
    pub(crate) fn writes(&self, module: &Module, inst: Value) -> bool {
        match &self[inst].op {
            Op::Load(_) => false,
            Op::Asm(asm) => touches_memory(asm),
            _ => self.effects(module, inst) == Effects::Any,
        }
    }

    /// The operands of `value`, if it is the operation `op`.
    #[inline]
    pub fn as_binary(&self, value: Value, op: Binary) -> Option<(Value, Value)> {
        matches!(self[value].op, Op::Binary(own) if own == op).then(|| (self[value].args[0], self[value].args[1]))
    }

    /// The operands of `value`, if it is the operation `op` with a number on the right. A count is within the width.
    #[inline]
    pub fn as_binary_imm(&self, value: Value, op: Binary) -> Option<(Value, i64)> {
        let (a, b) = self.as_binary(value, op)?;
        Some((a, self.int(b)? & if op.is_shift() { i64::from(self.ty(a).bits() - 1) } else { -1 }))
    }

    #[inline]
    pub fn as_unary(&self, value: Value, op: Unary) -> Option<Value> {
        matches!(self[value].op, Op::Unary(own) if own == op).then(|| self[value].args[0])
    }

    #[inline]
    pub fn as_compare(&self, value: Value) -> Option<(Cond, Value, Value)> {
        if let Op::Compare(cond) = self[value].op {
            Some((cond, self[value].args[0], self[value].args[1]))
        } else {
            None
        }
    }

    /// What each of the entry's parameters stands for, whether or not wide ones have been split into words.
    pub(crate) fn param_types(&self) -> impl Iterator<Item = Option<&AbiType>> {
        let mut position = usize::from(self.signature.returns_aggregate());
        let named = self.signature.params.iter().flat_map(move |ty| {
            let is_word = self.params().get(position).is_some_and(|&param| self.ty(param) == Type::I32);
            let count = 1 + usize::from(is_word && ty.ty().bytes() == 8);
            position += count;
            std::iter::repeat_n(Some(ty), count)
        });
        self.signature.returns_aggregate().then_some(None).into_iter().chain(named)
    }

    /// The size of the object that `address` is a fixed place in, if it surely exists.
    pub(crate) fn object_size(&self, module: &Module, address: Value) -> Option<u32> {
        match self[address].op {
            Op::SlotAddr(slot, _) => Some(self[slot].size),
            Op::Addr(id, _) if module[id].linkage != Linkage::Weak => Some(module[id].size),
            _ => None,
        }
    }

    /// A value as a base and a number added to it.
    pub(crate) fn base_and_offset(&mut self, value: Value) -> (Value, i64) {
        match self[value].op {
            Op::Addr(symbol, offset) => (self.intern(Op::Addr(symbol, 0), Type::I32), offset.into()),
            Op::SlotAddr(slot, offset) => (self.intern(Op::SlotAddr(slot, 0), Type::I32), offset.into()),
            _ => self.as_binary_imm(value, Binary::Add).unwrap_or((value, 0)),
        }
    }

    /// What `inst` touches, if it is a load or store that is not volatile.
    pub(crate) fn plain_access(&self, inst: Value) -> Option<Access> {
        match self[inst].op {
            Op::Load(access) | Op::Store(access) if !access.volatile => Some(access),
            _ => None,
        }
    }

    /// Whether it is a call, or will probably become one.
    pub(crate) fn is_call(&self, inst: Value, target: Target) -> bool {
        let Inst { op, ty, args, .. } = &self[inst];
        let is_double = *ty == Type::F64 || args.first().is_some_and(|&arg| self.ty(arg) == Type::F64);
        matches!(op, Op::Call(_) | Op::MemCopy(_) | Op::MemSet(_)) || is_double && !target.double && op.is_arithmetic()
    }

    /// Whether `inst` deals with the outside world, so that the program might end or wait there.
    pub(crate) fn may_stop(&self, module: &Module, inst: Value) -> bool {
        self.effects(module, inst) == Effects::Any && self.plain_access(inst).is_none()
    }

    /// Visits every value that `block` uses.
    pub(crate) fn for_each_use(&self, block: Block, mut visit: impl FnMut(Value)) {
        self[block].insts.iter().for_each(|&inst| self[inst].args.iter().for_each(|&arg| visit(arg)));
        self[block].terminator.for_each_use(visit);
    }

    pub(crate) fn is_constant(&self, value: Value) -> bool {
        self[value].op.is_constant()
    }

    /// Whether it must stay as written: it is naked, or control can come back into it by `longjmp`.
    pub(crate) fn is_unoptimisable(&self) -> bool {
        self.attributes.naked || self.insts().any(|inst| matches!(&self[inst].op, Op::Call(call) if call.returns_twice))
    }

    /// Roughly how many machine instructions `inst` takes.
    pub(crate) fn size_of(&self, inst: Value, target: Target) -> u32 {
        let Inst { op, ty, args, .. } = &self[inst];
        let is_wide = target.is_wide(*ty) || args.iter().any(|&arg| target.is_wide(self.ty(arg)));
        match op {
            Op::Call(_) | Op::MemCopy(_) | Op::MemSet(_) => 1 + args.len() as u32,
            Op::Asm(asm) => 1 + asm.template.matches(['\n', ';']).count() as u32,
            Op::Bind(_) | Op::Result(_) | Op::Expect(_) | Op::IsConstant | Op::Unary(Unary::Trunc | Unary::Bitcast) => {
                0
            }
            Op::Compare(cond) if !cond.is_float() && !is_wide => 0,
            Op::Load(_) | Op::Store(_) if is_wide => 2,
            Op::Select | Op::Join => 3,
            Op::Unary(Unary::ZExt) => 0,
            Op::Unary(Unary::SExt) => 1,
            Op::Binary(op) if op.is_shift() && self.bits(args[1]).is_some_and(|count| count >= 32) => 1,
            Op::Binary(Binary::And | Binary::Or | Binary::Xor) if is_wide => 2,
            _ if is_wide => 4,
            _ => 1,
        }
    }

    pub(crate) fn size_of_block(&self, block: Block, target: Target) -> u32 {
        let terminator = match &self[block].terminator {
            Terminator::Switch { cases, .. } => 4 + cases.len() as u32,
            Terminator::Branch { .. } | Terminator::IndirectJump { .. } => 1,
            _ => 0,
        };
        terminator + self[block].insts.iter().map(|&inst| self.size_of(inst, target)).sum::<u32>()
    }

    pub(crate) fn size(&self, target: Target) -> u32 {
        self.blocks.keys().map(|block| self.size_of_block(block, target)).sum()
    }

    /// Whether `block` may be copied. An `asm` of several lines may well define a label.
    pub(crate) fn can_copy(&self, block: Block) -> bool {
        let has_label = |&inst: &Value| matches!(&self[inst].op, Op::Asm(asm) if asm.template.contains(':'));
        !matches!(self[block].terminator, Terminator::IndirectJump { .. }) && !self[block].insts.iter().any(has_label)
    }

    /// The block of each parameter and instruction.
    pub fn defining_blocks(&self) -> SecondaryMap<Value, Option<Block>> {
        let mut defining_blocks = SecondaryMap::with_capacity(self.values.len());
        for (block, data) in self.blocks.iter() {
            data.params.iter().chain(&data.insts).for_each(|&value| defining_blocks[value] = Some(block));
        }
        defining_blocks
    }
}

impl Terminator {
    /// Becomes a jump along one of its edges.
    pub(crate) fn take_edge(&mut self, index: usize) {
        *self = Self::Jump(self.edges()[index].clone());
    }

    /// The index of the edge that a branch or switch takes if its operand is `bits`.
    pub fn edge_for(&self, bits: u64) -> Option<usize> {
        match self {
            Self::Branch { .. } => Some(usize::from(bits == 0)),
            Self::Switch { cases, .. } => {
                Some(cases.binary_search_by_key(&bits, |case| case.0).map_or(0, |found| cases[found].1 as usize))
            }
            _ => None,
        }
    }
}

fn touches_memory(asm: &InlineAsm) -> bool {
    asm.clobbers_memory || asm.operands.iter().any(|operand| operand.kind == AsmOperandKind::Memory)
}

/// Whether a number fits the immediate of a load, a store or an `addi`.
pub fn fits_immediate(number: impl Into<i64>) -> bool {
    (-2048..2048).contains(&number.into())
}
