//! Writes a function, instruction by instruction.
//!
//! There is always a current block. After a terminator it is a new one that nothing reaches, so the front end need
//! not care about dead code. A value must dominate its uses: keep in a slot whatever a `goto` or `case` could skip.

use crate::debug::Loc;
use crate::*;
use std::sync::Arc;

pub struct Builder {
    pub function: Function,
    /// Given to each new instruction.
    pub loc: Loc,
    current: Option<Block>,
    label_blocks: Vec<Block>,
    dispatch: Option<Block>,
}

impl Builder {
    /// Starts in the entry block. `function.params()` are the parameters.
    pub fn new(signature: Signature) -> Self {
        Self::resume(Function::new(signature), Function::ENTRY)
    }

    /// Appends to a block of a function that exists already.
    pub fn resume(function: Function, block: Block) -> Self {
        Self { function, loc: Loc::default(), current: Some(block), label_blocks: Vec::new(), dispatch: None }
    }

    /// Appends an instruction that is in no block.
    pub fn place(&mut self, inst: Value) {
        let block = self.current_block();
        self.function[block].insts.push(inst);
    }

    /// A block that was never ended is `Unreachable`, so end the body with a return.
    pub fn finish(mut self) -> Function {
        if let Some(block) = self.dispatch {
            let edges = self.label_blocks.iter().map(|&target| target.into()).collect();
            let address = self.function[block].params[0];
            self.function[block].terminator = Terminator::IndirectJump { address, edges };
        }
        self.function
    }

    pub fn new_block(&mut self) -> Block {
        self.function.add_block()
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        self.function.add_param(block, ty)
    }

    /// Appends to `block` from now on. This does not end the block before.
    pub fn switch_to(&mut self, block: Block) {
        self.current = Some(block);
    }

    /// Falls through into `block`, and appends there.
    pub fn continue_in(&mut self, block: Block) {
        self.jump(block, &[]);
        self.switch_to(block);
    }

    /// Whether a terminator came after the last `switch_to`, and no instruction since.
    pub fn is_terminated(&self) -> bool {
        self.current.is_none()
    }

    pub fn current_block(&mut self) -> Block {
        *self.current.get_or_insert_with(|| self.function.add_block())
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// Appends any instruction. The methods below are short for this.
    pub fn inst(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let block = self.current_block();
        self.function.append(block, Inst { loc: self.loc, ..Inst::new(op, ty, args) })
    }

    /// An integer, or the bits of a float.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    pub fn i32(&mut self, number: i32) -> Value {
        self.function.i32(number)
    }

    pub fn address(&mut self, symbol: SymbolId, offset: i32) -> Value {
        self.function.intern(Op::Addr(symbol, offset), Type::I32)
    }

    pub fn new_slot(&mut self, size: u32, align: u32) -> Slot {
        self.function.add_slot(size, align)
    }

    pub fn slot_address(&mut self, slot: Slot, offset: i32) -> Value {
        self.function.intern(Op::SlotAddr(slot, offset), Type::I32)
    }

    pub fn unary(&mut self, op: Unary, ty: Type, x: Value) -> Value {
        self.inst(Op::Unary(op), ty, &[x])
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.binary_with(op, Flags::NONE, a, b)
    }

    pub fn binary_with(&mut self, op: Binary, flags: Flags, a: Value, b: Value) -> Value {
        let value = self.inst(Op::Binary(op), self.ty(a), &[a, b]);
        self.function[value].flags = flags;
        value
    }

    /// An integer operation whose second operand is a number.
    pub fn binary_imm(&mut self, op: Binary, a: Value, number: i64) -> Value {
        let b = self.constant(if op.is_shift() { Type::I32 } else { self.ty(a) }, number as u64);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, cond: Cond, a: Value, b: Value) -> Value {
        self.inst(Op::Compare(cond), Type::I32, &[a, b])
    }

    pub fn compare_imm(&mut self, cond: Cond, a: Value, number: i64) -> Value {
        let b = self.constant(self.ty(a), number as u64);
        self.compare(cond, a, b)
    }

    pub fn select(&mut self, condition: Value, if_not_zero: Value, if_zero: Value) -> Value {
        self.inst(Op::Select, self.ty(if_zero), &[condition, if_not_zero, if_zero])
    }

    /// Extends the low bits of an `I32` as `scalar` says. Other scalars need nothing.
    pub fn narrow(&mut self, scalar: Scalar, x: Value) -> Value {
        match scalar {
            Scalar::I8 => self.unary(Unary::SExt8, Type::I32, x),
            Scalar::I16 => self.unary(Unary::SExt16, Type::I32, x),
            Scalar::U8 => self.binary_imm(Binary::And, x, 0xff),
            Scalar::U16 => self.binary_imm(Binary::And, x, 0xffff),
            _ => x,
        }
    }

    /// The wrapped result of `Add`, `Sub` or `Mul` on two `I32`s or `I64`s, and whether it overflowed.
    pub fn overflowing(&mut self, op: Binary, signed: bool, a: Value, b: Value) -> (Value, Value) {
        let ty = self.ty(a);
        let result = self.binary(op, a, b);
        let zero = self.constant(ty, 0);
        let overflowed = match (op, signed) {
            (Binary::Add, false) => self.compare(Cond::ULt, result, a),
            (Binary::Sub, false) => self.compare(Cond::ULt, a, b),
            (Binary::Add | Binary::Sub, true) => {
                let fell = self.compare(Cond::SLt, result, a);
                let should_fall = self.compare(if op == Binary::Add { Cond::SLt } else { Cond::SGt }, b, zero);
                self.binary(Binary::Xor, fell, should_fall)
            }
            _ if ty == Type::I32 => {
                let high = self.binary(if signed { Binary::SMulHigh } else { Binary::UMulHigh }, a, b);
                let extension = if signed { self.binary_imm(Binary::AShr, result, 31) } else { zero };
                self.compare(Cond::Ne, high, extension)
            }
            _ => {
                // Dividing back finds every overflow but -1 times the least number, whose quotient overflows too.
                let quotient = self.binary(if signed { Binary::SDiv } else { Binary::UDiv }, result, a);
                let differs = self.compare(Cond::Ne, quotient, b);
                let mut overflowed = self.select(differs, a, zero);
                if signed {
                    let (minus_one, least) = (self.constant(ty, u64::MAX), self.constant(ty, 1 << 63));
                    let (negates, is_least) = (self.compare(Cond::Eq, a, minus_one), self.compare(Cond::Eq, b, least));
                    let if_negates = self.unary(Unary::ZExt, ty, is_least);
                    overflowed = self.select(negates, if_negates, overflowed);
                }
                self.compare(Cond::Ne, overflowed, zero)
            }
        };
        (result, overflowed)
    }

    pub fn load(&mut self, access: Access, address: Value) -> Value {
        self.inst(Op::Load(access), access.scalar.ty(), &[address])
    }

    pub fn store(&mut self, access: Access, address: Value, value: Value) {
        self.inst(Op::Store(access), Type::Void, &[address, value]);
    }

    /// Of at most four bytes.
    pub fn atomic_load(&mut self, scalar: Scalar, order: Order, address: Value) -> Value {
        self.fence(if order == Order::SeqCst { order } else { Order::Relaxed });
        let value = self.load(Access { volatile: true, ..Access::new(scalar) }, address);
        self.fence(if order == Order::Relaxed { order } else { Order::Acquire });
        value
    }

    /// Of at most four bytes.
    pub fn atomic_store(&mut self, scalar: Scalar, order: Order, address: Value, value: Value) {
        self.fence(if order == Order::Relaxed { order } else { Order::Release });
        self.store(Access { volatile: true, ..Access::new(scalar) }, address, value);
        self.fence(if order == Order::SeqCst { order } else { Order::Relaxed });
    }

    pub fn fence(&mut self, order: Order) {
        self.inst(Op::Fence(order), Type::Void, &[]);
    }

    pub fn mem_copy(&mut self, bulk: Bulk, to: Value, from: Value, bytes: Value) {
        self.inst(Op::MemCopy(bulk), Type::Void, &[to, from, bytes]);
    }

    pub fn mem_set(&mut self, bulk: Bulk, to: Value, byte: Value, bytes: Value) {
        self.inst(Op::MemSet(bulk), Type::Void, &[to, byte, bytes]);
    }

    /// Gives the result, which has type `Void` unless it is a scalar.
    pub fn call(&mut self, call: Call, callee: Value, arguments: &[Value]) -> Value {
        let ty = call.signature.result_type();
        let value = self.inst(Op::Call(Arc::new(call)), ty, &[callee]);
        self.function[value].args.extend_from_slice(arguments);
        value
    }

    /// Gives the results of the `Output` and `InOut` operands.
    pub fn asm(&mut self, asm: InlineAsm, arguments: &[Value]) -> Vec<Value> {
        let types: Vec<Type> = asm.result_types().collect();
        let op = Op::Asm(Arc::new(asm));
        if let [ty] = types[..] {
            return vec![self.inst(op, ty, arguments)];
        }
        let value = self.inst(op, Type::Void, arguments);
        (0..).zip(types).map(|(index, ty)| self.inst(Op::Result(index), ty, &[value])).collect()
    }

    /// An `asm` that may jump to `labels` places, which its template calls `%l0` and so on. If there are any, it also
    /// gives which was taken, counted from 1, or 0 for none. Each is a stub in the statement that sets this result, so
    /// outputs hold on every path, and a label's address can go in a table for a handler to resume at.
    pub fn asm_goto(&mut self, mut asm: InlineAsm, arguments: &[Value], labels: usize) -> (Vec<Value>, Option<Value>) {
        if labels == 0 {
            return (self.asm(asm, arguments), None);
        }
        let parts: Vec<String> = asm.template.split("%%").map(|part| part.replace("%l", ".Lgoto%=_")).collect();
        let taken = asm.operands.len();
        asm.template = format!("{}\n\tli\t%{taken},0", parts.join("%%"));
        for label in 0..labels {
            asm.template += &format!("\n\tj\t.Lgoto%=\n.Lgoto%=_{label}:\n\tli\t%{taken},{}", label + 1);
        }
        asm.template += "\n.Lgoto%=:";
        let kind = AsmOperandKind::Output;
        asm.operands.push(AsmOperand { constraint: "=r".into(), register: None, kind, ty: Type::I32 });
        let mut results = self.asm(asm, arguments);
        let taken = results.pop();
        (results, taken)
    }

    /// A `va_list` is one pointer, and `list` is its address. So `va_copy` is an assignment, and `va_end` is nothing.
    pub fn va_start(&mut self, list: Value) {
        let first = self.inst(Op::VaStart, Type::I32, &[]);
        self.store(Access::new(Scalar::I32), list, first);
    }

    /// Steps the `va_list` at `list` over an argument, and gives the argument's address. `align` is the most that the
    /// ABI gives it.
    pub fn va_arg(&mut self, list: Value, size: u32, align: u32) -> Value {
        let word = Access::new(Scalar::I32);
        let by_reference = size > 8;
        let mut address = self.load(word, list);
        if !by_reference && align >= 8 && size > 0 {
            address = self.binary_imm(Binary::Add, address, 7);
            address = self.binary_imm(Binary::And, address, -8);
        }
        let step = if by_reference { 4 } else { size.next_multiple_of(4) };
        let next = self.binary_imm(Binary::Add, address, step.into());
        self.store(word, list, next);
        if by_reference { self.load(word, address) } else { address }
    }

    /// Ends the current block, if there is one.
    pub fn terminate(&mut self, terminator: Terminator) {
        if let Some(block) = self.current.take() {
            self.function[block].terminator = terminator;
            self.function[block].terminator_loc = self.loc;
        }
    }

    pub fn jump(&mut self, block: Block, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge::new(block, args)));
    }

    pub fn branch(&mut self, condition: Value, if_not_zero: impl Into<Edge>, if_zero: impl Into<Edge>) {
        self.terminate(Terminator::Branch { condition, edges: [if_not_zero.into(), if_zero.into()], likely: None });
    }

    /// The cases are distinct, and in any order. Test a wide GNU case range with a branch on the way to `default`.
    pub fn switch(&mut self, value: Value, cases: &[(u64, Block)], default: Block) {
        let mask = self.ty(value).mask();
        let mut edges = vec![Edge::from(default)];
        let mut indices = rustc_hash::FxHashMap::from_iter([(default, 0)]);
        let mut index_of = |block: Block| {
            *indices.entry(block).or_insert_with(|| {
                edges.push(block.into());
                edges.len() as u32 - 1
            })
        };
        let mut cases: Vec<_> = cases.iter().map(|&(bits, block)| (bits & mask, index_of(block))).collect();
        cases.sort_unstable();
        self.terminate(Terminator::Switch { value, cases, edges });
    }

    /// Makes `label`, an internal symbol defined as [`Definition::Label`], the address of `block`.
    pub fn bind_label(&mut self, label: SymbolId, block: Block) {
        self.function.labels.push(label);
        self.label_blocks.push(block);
    }

    /// `goto *address`, which may reach any bound label.
    pub fn computed_goto(&mut self, address: Value) {
        let dispatch = *self.dispatch.get_or_insert_with(|| {
            let block = self.function.add_block();
            self.function.add_param(block, Type::I32);
            block
        });
        self.jump(dispatch, &[address]);
    }

    pub fn ret(&mut self, value: Option<Value>) {
        self.terminate(Terminator::Return(value.into_iter().collect()));
    }
}
