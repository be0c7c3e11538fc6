//! The back end for every other host: a region becomes one Cranelift function, `(base, entry number) -> key`.
//!
//! Each write to a guest register goes straight to its home, so an exit has nothing to put back; between labels, values
//! are also kept for the next read. A jump out of the region returns to the runtime, which finds the next.

#![allow(unsafe_code)]

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{AbiParam, Block, InstBuilder, JumpTableData, MemFlagsData, Signature, Type, Value};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use tickrv_isa::{Binary, FloatOp, Precision, Size, Unary};
use tickrv_machine::Machine;
use tickrv_machine::graph::Key;

use crate::backend::{Backend, Compiled, Departure, EntryPoint, Helpers, Trampoline, UnitId};
use crate::frame::{FLAGS, Frame, in_frame};
use crate::ir::{Address, ExitId, Function, Op, Operand, Predicate, SignChange, Target, Test, Var};
use crate::lower::FloatSupport;
use crate::region::Tier;

/// An entry point is the function's address, with the entry's number above it.
const NUMBER_SHIFT: u32 = 52;

pub struct Cranelift {
    target: OwnedTargetIsa,
    context: Context,
    helpers: Helpers,
}

impl Cranelift {
    /// `None` on a host that Cranelift does not support, or whose byte order is not the guest's.
    pub fn new(helpers: Helpers) -> Option<Self> {
        cfg!(target_endian = "little").then_some(())?;
        let mut flags = settings::builder();
        let verify = if cfg!(debug_assertions) { "true" } else { "false" };
        // The guest's compiler has done the optimising.
        for (name, value) in [("opt_level", "none"), ("enable_verifier", verify), ("unwind_info", "false")] {
            flags.set(name, value).expect("Cranelift has this setting");
        }
        let target = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        Some(Self { target, context: Context::new(), helpers })
    }
}

unsafe extern "C" fn enter(base: *mut u8, entry: u64) -> u64 {
    let address = (entry & ((1 << NUMBER_SHIFT) - 1)) as usize;
    // SAFETY: an entry point holds the address of a function with this signature.
    unsafe { std::mem::transmute::<usize, Trampoline>(address)(base, entry >> NUMBER_SHIFT) }
}

impl Backend for Cranelift {
    fn floats(&self) -> FloatSupport {
        FloatSupport { host_flags: false, has_fma: self.target.has_native_fma() }
    }

    fn first_tier(&self) -> Tier {
        Tier::Optimised
    }

    fn compile(&mut self, function: &Function, unit: UnitId, address: usize, compiled: &mut Compiled) -> Option<()> {
        self.context.clear();
        let convention = self.target.default_call_conv();
        self.context.func.signature = signature(convention, &[I64, I64], I64);
        let mut cursor = FuncCursor::new(&mut self.context.func);
        let start = cursor.func.dfg.make_block();
        let [base, number] = [I64; 2].map(|kind| cursor.func.dfg.append_block_param(start, kind));
        cursor.insert_block(start);
        let labels = function.aliases.iter().map(|_| cursor.func.dfg.make_block()).collect();
        let (helpers, values) = (self.helpers, [None; Var::COUNT]);
        let mut emitter =
            Emitter { cursor, function, unit, helpers, convention, base, labels, values, budget: None, key: base };
        let keys = emitter.all(number);
        (address as u64 >> NUMBER_SHIFT == 0 && keys.len() <= 1 << (64 - NUMBER_SHIFT)).then_some(())?;
        let entry = |(key, number): (Key, u64)| (key, EntryPoint(address as u64 | number << NUMBER_SHIFT));
        compiled.entries = keys.into_iter().zip(0..).map(entry).collect();
        let code = self.context.compile(&*self.target, &mut ControlPlane::default());
        debug_assert!(code.is_ok(), "{:?}", code.as_ref().err());
        compiled.bytes = code.ok().filter(|code| code.buffer.relocs().is_empty())?.code_buffer().to_vec();
        Some(())
    }

    fn trampoline(&self) -> Trampoline {
        enter
    }

    fn depart(&self, machine: &mut Machine, key: Key) -> Departure {
        match Frame::of(machine).exit {
            Frame::NO_EXIT => Departure::At(key),
            number => Departure::Exit(UnitId(number as u16), ExitId((number >> 16) as u32)),
        }
    }
}

fn signature(convention: CallConv, parameters: &[Type], result: Type) -> Signature {
    let parameter = |&kind: &Type| if kind == I32 { AbiParam::new(kind).uext() } else { AbiParam::new(kind) };
    Signature {
        params: parameters.iter().map(parameter).collect(),
        returns: vec![AbiParam::new(result)],
        call_conv: convention,
    }
}

fn float_type(precision: Precision) -> Type {
    if precision == Precision::Single { F32 } else { F64 }
}

struct Emitter<'a> {
    cursor: FuncCursor<'a>,
    function: &'a Function,
    unit: UnitId,
    helpers: Helpers,
    convention: CallConv,
    base: Value,
    labels: Vec<Block>,
    /// The values that have been read or written since the last label.
    values: [Option<Value>; Var::COUNT],
    budget: Option<Value>,
    /// The key that the slow path has given.
    key: Value,
}

impl Emitter<'_> {
    /// Gives the keys of the entries, by number.
    fn all(&mut self, number: Value) -> Vec<Key> {
        let ops = &self.function.ops;
        let keys: Vec<Key> =
            ops.iter().filter_map(|op| if let Op::Entry(key) = *op { Some(key) } else { None }).collect();
        let dfg = &mut self.cursor.func.dfg;
        let entries: Vec<Block> = keys.iter().map(|_| dfg.make_block()).collect();
        let calls: Vec<_> = entries.iter().chain(&entries[..1]).map(|&block| dfg.block_call(block, &[])).collect();
        let (default, calls) = calls.split_last().expect("the root is an entry");
        let table = dfg.jump_tables.push(JumpTableData::new(*default, calls));
        let number = self.cursor.ins().ireduce(I32, number);
        self.cursor.ins().br_table(number, table);
        let (mut entries, mut is_reachable) = (entries.into_iter(), false);
        for op in ops {
            match *op {
                Op::Entry(_) => self.begin(entries.next().expect("each has a block")),
                Op::Label { label, .. } => {
                    if is_reachable {
                        self.branch(Predicate::Always, Target::Label(label));
                    }
                    self.begin(self.labels[label.0 as usize]);
                }
                _ if is_reachable => self.operation(*op),
                _ => continue,
            }
            is_reachable = op.falls_through() && !matches!(op, Op::Transfer { .. });
        }
        keys
    }

    fn begin(&mut self, block: Block) {
        self.cursor.func.layout.append_block(block);
        self.cursor.goto_bottom(block);
        (self.values, self.budget) = ([None; Var::COUNT], None);
    }

    fn get(&mut self, kind: Type, offset: i32) -> Value {
        self.cursor.ins().load(kind, MemFlagsData::trusted(), self.base, offset)
    }

    fn put(&mut self, offset: i32, value: Value) {
        self.cursor.ins().store(MemFlagsData::trusted(), value, self.base, offset);
    }

    /// A variable's low word, or all of it, as the type `kind`.
    fn read_as(&mut self, kind: Type, var: Var) -> Value {
        let known = self.values[var.index()].filter(|&it| self.cursor.func.dfg.value_type(it).bits() >= kind.bits());
        let value = known.unwrap_or_else(|| self.get(kind, var.home()));
        self.values[var.index()] = Some(value);
        self.cast(kind, value)
    }

    fn read(&mut self, var: Var) -> Value {
        self.read_as(I32, var)
    }

    fn operand(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Var(var) => self.read(var),
            Operand::Constant(constant) => self.cursor.ins().iconst(I32, i64::from(constant)),
        }
    }

    /// The same bits, less the high word or with zeros for it.
    fn cast(&mut self, kind: Type, mut value: Value) -> Value {
        let from = self.cursor.func.dfg.value_type(value);
        if from.bits() != kind.bits() {
            let bits = self.cast(from.as_int(), value);
            value = if from.bits() > kind.bits() {
                self.cursor.ins().ireduce(I32, bits)
            } else {
                self.cursor.ins().uextend(I64, bits)
            };
        }
        let is_already = self.cursor.func.dfg.value_type(value) == kind;
        if is_already { value } else { self.cursor.ins().bitcast(kind, MemFlagsData::new(), value) }
    }

    fn budget(&mut self) -> Value {
        let budget = self.budget.unwrap_or_else(|| self.get(I64, in_frame!(budget)));
        *self.budget.insert(budget)
    }

    fn charge(&mut self, amount: Value) {
        let budget = self.budget();
        let budget = self.cursor.ins().iadd(budget, amount);
        self.put(in_frame!(budget), budget);
        self.budget = Some(budget);
    }

    fn wide(&mut self, value: i64) -> Value {
        self.cursor.ins().iconst(I64, value)
    }

    fn pointer(&mut self, Address { index, offset }: Address) -> Value {
        let mut pointer = self.base;
        if let Some(index) = index.map(|index| self.read(index)) {
            let index = self.cursor.ins().uextend(I64, index);
            pointer = self.cursor.ins().iadd(pointer, index);
        }
        self.cursor.ins().iadd_imm_s(pointer, offset)
    }

    fn call(&mut self, address: usize, arguments: &[Value], result: Type) -> Value {
        let kinds: Vec<Type> = arguments.iter().map(|&value| self.cursor.func.dfg.value_type(value)).collect();
        let helper = self.cursor.func.import_signature(signature(self.convention, &kinds, result));
        let address = self.wide(address as i64);
        let call = self.cursor.ins().call_indirect(helper, address, arguments);
        self.cursor.func.dfg.first_result(call)
    }

    fn test(&mut self, test: Test) -> Value {
        use IntCC::*;
        const CONDITIONS: [IntCC; 10] = [
            Equal,
            NotEqual,
            UnsignedLessThan,
            UnsignedGreaterThanOrEqual,
            UnsignedLessThanOrEqual,
            UnsignedGreaterThan,
            SignedLessThan,
            SignedGreaterThanOrEqual,
            SignedLessThanOrEqual,
            SignedGreaterThan,
        ];
        let (condition, a, b) = match test {
            Test::Compare(condition, a, b) => (CONDITIONS[condition as usize], self.read(a), b),
            Test::Bits { value, mask, any } => {
                let bits = self.binary(Binary::And, Operand::Var(value), Operand::Constant(mask));
                (if any { NotEqual } else { Equal }, bits, Operand::Constant(0))
            }
            Test::Range { value, start, shift, last, inside } => {
                let distance = self.binary(Binary::Subtract, Operand::Var(value), Operand::Constant(start));
                let index =
                    if shift == 0 { distance } else { self.cursor.ins().rotr_imm_u(distance, i64::from(shift)) };
                (if inside { UnsignedLessThanOrEqual } else { UnsignedGreaterThan }, index, Operand::Constant(last))
            }
        };
        let b = self.operand(b);
        self.cursor.ins().icmp(condition, a, b)
    }

    fn branch(&mut self, when: Predicate, to: Target) {
        let condition = match when {
            Predicate::Always => None,
            Predicate::Test(test) => Some(self.test(test)),
            Predicate::Unordered(precision, a, b) => {
                let [a, b] = [a, b].map(|it| self.read_as(float_type(precision), it));
                Some(self.cursor.ins().fcmp(FloatCC::Unordered, a, b))
            }
            Predicate::Holds { key, mask, stride, offset, is_held } => {
                let slot = self.binary(Binary::And, key, Operand::Constant(mask));
                let slot = self.cursor.ins().uextend(I64, slot);
                let distance = self.cursor.ins().imul_imm_s(slot, i64::from(stride));
                let pointer = self.cursor.ins().iadd(self.base, distance);
                let (held, key) =
                    (self.cursor.ins().load(I32, MemFlagsData::trusted(), pointer, offset), self.operand(key));
                Some(self.cursor.ins().icmp(if is_held { IntCC::Equal } else { IntCC::NotEqual }, held, key))
            }
            Predicate::OutOfBudget => {
                let (budget, zero) = (self.budget(), self.wide(0));
                Some(self.cursor.ins().icmp(IntCC::SignedGreaterThanOrEqual, budget, zero))
            }
            Predicate::Arrived(key, has_arrived) => {
                let key = self.wide(key.0 as i64);
                Some(self.cursor.ins().icmp(if has_arrived { IntCC::Equal } else { IntCC::NotEqual }, self.key, key))
            }
            Predicate::Hot(_) => unreachable!("only the baseline tier asks"),
        };
        let rest = condition.map(|condition| {
            let [taken, rest] = [(); 2].map(|()| self.cursor.func.dfg.make_block());
            self.cursor.ins().brif(condition, taken, &[], rest, &[]);
            self.cursor.insert_block(taken);
            if !matches!(to, Target::Label(_)) {
                self.cursor.func.layout.set_cold(taken);
            }
            rest
        });
        let live =
            if let Target::Label(label) = to { self.function.live_at[label.0 as usize] } else { Var::SURCHARGE.bit() };
        for var in Var::all_in(live & !Var::GUEST) {
            self.values[var.index()].into_iter().for_each(|value| self.put(var.home(), value));
        }
        match to {
            Target::Label(label) => _ = self.cursor.ins().jump(self.labels[label.0 as usize], &[]),
            Target::Dispatch => _ = self.cursor.ins().return_(&[self.key]),
            Target::Exit(exit) => {
                let number = self.wide(i64::from(self.unit.0) | i64::from(exit.0) << 16);
                self.put(in_frame!(exit), number);
                self.cursor.ins().return_(&[number]);
            }
        }
        rest.into_iter().for_each(|rest| self.cursor.insert_block(rest));
    }

    fn operation(&mut self, op: Op) {
        // The guest's accesses may be misaligned.
        let flags = MemFlagsData::new().with_notrap();
        let result = match op {
            // A temporary that was given only a word has no more.
            Op::Move { from: Operand::Var(from), .. } if from.is_float() => match self.values[from.index()] {
                Some(value) if !from.is_guest() => value,
                _ => self.read_as(if from.is_wide(self.function.has_doubles) { F64 } else { F32 }, from),
            },
            Op::Sign { change, precision, a, .. } => self.change_sign(change, float_type(precision), a),
            Op::Join { high, low, .. } => {
                let [high, low] = [high, low].map(|it| self.operand(it)).map(|it| self.cast(I64, it));
                let high = self.cursor.ins().ishl_imm_u(high, 32);
                self.cursor.ins().bor(high, low)
            }
            Op::High { a, .. } => {
                let whole = self.read_as(I64, a);
                self.cursor.ins().ushr_imm_u(whole, 32)
            }
            Op::Move { from, .. } => self.operand(from),
            Op::Unary { op, a, .. } => self.unary(op, a),
            Op::Binary { op, a, b, .. } => self.binary(op, a, b),
            Op::ScaledAdd { base, index, shift, .. } => {
                let base = self.operand(base);
                let scaled = self.binary(Binary::ShiftLeft, Operand::Var(index), Operand::Constant(shift.into()));
                self.cursor.ins().iadd(base, scaled)
            }
            Op::Set { test, .. } => {
                let holds = self.test(test);
                self.cursor.ins().uextend(I32, holds)
            }
            Op::Select { test, then, otherwise, .. } => {
                let (holds, then, otherwise) = (self.test(test), self.operand(then), self.operand(otherwise));
                self.cursor.ins().select(holds, then, otherwise)
            }
            Op::Float { op, precision, arguments, negates, .. } => self.float(op, precision, arguments, negates),
            Op::SoftFloat { op, precision, rounding, arguments, .. } => {
                let mut values = vec![self.cursor.ins().iadd_imm_s(self.base, i64::from(FLAGS))];
                values.push(self.operand(Operand::Constant(Helpers::float_operation(op, precision, rounding))));
                values.extend(self.float_arguments(op, precision, arguments).map(|it| self.cast(I64, it)));
                self.call(self.helpers.soft_float, &values, I64)
            }
            Op::Load { to, size, signed, address } => {
                let pointer = self.pointer(address);
                let ins = self.cursor.ins();
                match (size, signed) {
                    (Size::Double, _) => ins.load(F64, flags, pointer, 0),
                    (Size::Word, _) => ins.load(if to.is_float() { F32 } else { I32 }, flags, pointer, 0),
                    (Size::Half, true) => ins.sload16(I32, flags, pointer, 0),
                    (Size::Half, false) => ins.uload16(I32, flags, pointer, 0),
                    (Size::Byte, true) => ins.sload8(I32, flags, pointer, 0),
                    (Size::Byte, false) => ins.uload8(I32, flags, pointer, 0),
                }
            }
            Op::Store { value, size, address } => {
                let value = match value {
                    Operand::Var(var) if var.is_float() => {
                        self.read_as(if size == Size::Double { F64 } else { F32 }, var)
                    }
                    Operand::Constant(value) if size == Size::Double => self.wide((value as i32).into()),
                    _ => self.operand(value),
                };
                let pointer = self.pointer(address);
                match size {
                    Size::Word | Size::Double => self.cursor.ins().store(flags, value, pointer, 0),
                    Size::Half => self.cursor.ins().istore16(flags, value, pointer, 0),
                    Size::Byte => self.cursor.ins().istore8(flags, value, pointer, 0),
                };
                return;
            }
            _ => return self.control(op),
        };
        let to = op.defines().expect("it has a result");
        let result = match (to.is_wide(self.function.has_doubles), to.is_float()) {
            (true, _) => result,
            (_, is_float) => self.cast(if is_float { F32 } else { I32 }, result),
        };
        self.values[to.index()] = Some(result);
        if to.is_guest() {
            self.put(to.home(), result);
        }
    }

    /// The operations on the budget, the counts and the flow of control.
    fn control(&mut self, op: Op) {
        let flags = MemFlagsData::trusted();
        match op {
            Op::Increment(address) => {
                let pointer = self.pointer(address);
                let count = self.cursor.ins().load(I32, flags, pointer, 0);
                let count = self.cursor.ins().iadd_imm_s(count, 1);
                self.cursor.ins().store(flags, count, pointer, 0);
            }
            Op::Charge(cost) => {
                let cost = self.wide(cost.0);
                self.charge(cost);
            }
            Op::ChargeVar { amount, shift } => {
                let amount = self.read(amount);
                let amount = self.cursor.ins().uextend(I64, amount);
                let amount = self.cursor.ins().ishl_imm_u(amount, i64::from(shift));
                self.charge(amount);
            }
            Op::StoreBudget { address, extra } => {
                let (pointer, budget) = (self.pointer(address), self.budget());
                let budget = self.cursor.ins().iadd_imm_s(budget, extra.0);
                self.cursor.ins().store(flags, budget, pointer, 0);
            }
            Op::Branch { when, to, .. } => self.branch(when, to),
            Op::Transfer { key, pc, cost, .. } => {
                self.control(Op::Charge(cost));
                let mut key = self.wide(key.0 as i64);
                if let Some(pc) = pc.map(|pc| self.read(pc)) {
                    let pc = self.cursor.ins().uextend(I64, pc);
                    key = self.cursor.ins().bor(key, pc);
                }
                self.cursor.ins().return_(&[key]);
            }
            Op::SlowPath(insn) => {
                let arguments =
                    [self.get(I64, in_frame!(runtime)), self.operand(Operand::Constant(insn.index() as u32))];
                self.key = self.call(self.helpers.slow_path, &arguments, I64);
                (self.values, self.budget) = ([None; Var::COUNT], None);
                self.branch(Predicate::OutOfBudget, Target::Dispatch);
            }
            _ => {}
        }
    }

    fn unary(&mut self, op: Unary, a: Var) -> Value {
        let (a, ins) = (self.read(a), self.cursor.ins());
        match op {
            Unary::LeadingZeros => ins.clz(a),
            Unary::TrailingZeros => ins.ctz(a),
            Unary::CountOnes => ins.popcnt(a),
            Unary::SwapBytes => ins.bswap(a),
            Unary::FloatNegate => unreachable!("lowering makes it a change of sign"),
            Unary::SignExtend8 | Unary::SignExtend16 => {
                let low = ins.ireduce(if op == Unary::SignExtend8 { I8 } else { I16 }, a);
                self.cursor.ins().sextend(I32, low)
            }
        }
    }

    fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Value {
        use Binary::*;
        let (a, b, ins) = (self.operand(a), self.operand(b), self.cursor.ins());
        match op {
            Add => ins.iadd(a, b),
            Subtract => ins.isub(a, b),
            Multiply => ins.imul(a, b),
            And => ins.band(a, b),
            Or => ins.bor(a, b),
            Xor => ins.bxor(a, b),
            ShiftLeft => ins.ishl(a, b),
            ShiftRight => ins.ushr(a, b),
            ShiftRightSigned => ins.sshr(a, b),
            RotateRight => ins.rotr(a, b),
            Divide => ins.udiv(a, b),
            DivideSigned => ins.sdiv(a, b),
            MultiplyHigh | MultiplyHighSigned | MultiplyHighSignedUnsigned => {
                let a = if op == MultiplyHigh { ins.uextend(I64, a) } else { ins.sextend(I64, a) };
                let ins = self.cursor.ins();
                let b = if op == MultiplyHighSigned { ins.sextend(I64, b) } else { ins.uextend(I64, b) };
                let product = self.cursor.ins().imul(a, b);
                let high = self.cursor.ins().ushr_imm_u(product, 32);
                self.cursor.ins().ireduce(I32, high)
            }
            _ => unreachable!("lowering leaves no {op:?}"),
        }
    }

    fn change_sign(&mut self, change: SignChange, kind: Type, a: Var) -> Value {
        let a = self.read_as(kind, a);
        match change {
            SignChange::Negate => self.cursor.ins().fneg(a),
            SignChange::Copy(b) => {
                let b = self.read_as(kind, b);
                self.cursor.ins().fcopysign(a, b)
            }
            SignChange::Xor(b) => {
                let b = self.read_as(kind, b);
                let sign = self.cursor.ins().bxor(a, b);
                self.cursor.ins().fcopysign(a, sign)
            }
        }
    }

    fn float_arguments(&mut self, op: FloatOp, precision: Precision, arguments: [Var; 3]) -> [Value; 3] {
        let kind = op.takes(precision).map_or(I32, float_type);
        [0, 1, 2].map(|index| self.read_as(kind, arguments[index.min(op.arity() - 1)]))
    }

    fn float(&mut self, op: FloatOp, precision: Precision, arguments: [Var; 3], negates: [bool; 2]) -> Value {
        use FloatOp::*;
        let ([a, b, c], kind) = (self.float_arguments(op, precision, arguments), float_type(precision));
        let [a, c] = [(a, negates[0]), (c, negates[1])]
            .map(|(it, negates)| if negates { self.cursor.ins().fneg(it) } else { it });
        let ins = self.cursor.ins();
        match op {
            Add => ins.fadd(a, b),
            Subtract => ins.fsub(a, b),
            Multiply => ins.fmul(a, b),
            Divide => ins.fdiv(a, b),
            SquareRoot => ins.sqrt(a),
            MultiplyAdd => ins.fma(a, b, c),
            Convert if kind == F32 => ins.fdemote(kind, a),
            Convert => ins.fpromote(kind, a),
            Min => ins.fmin(a, b),
            Max => ins.fmax(a, b),
            FromSigned => ins.fcvt_from_sint(kind, a),
            FromUnsigned => {
                let wide = ins.uextend(I64, a);
                self.cursor.ins().fcvt_from_sint(kind, wide)
            }
            Equal | Less | LessOrEqual => {
                let condition = match op {
                    Equal => FloatCC::Equal,
                    Less => FloatCC::LessThan,
                    _ => FloatCC::LessThanOrEqual,
                };
                let holds = ins.fcmp(condition, a, b);
                self.cursor.ins().uextend(I32, holds)
            }
            ToSigned | ToUnsigned | Classify => unreachable!("without the host's flags, software does {op:?}"),
        }
    }
}
