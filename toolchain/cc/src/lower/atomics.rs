//! Atomic operations. They work on an object's bytes as an integer; those on eight bytes call the runtime, as GCC's do.

use tickrv_ir::{self as ir, Access, Binary, Cond, Op, Order, Rmw, Value};

use super::arithmetic::Typed;
use super::function::Lowering;
use super::place::Place;
use crate::syntax::BinaryOp;
use crate::tree::Builtin;
use crate::types::{IntKind, Type};

const EIGHT_BYTES: Type = Type::integer(IntKind::UnsignedLongLong);
/// `__ATOMIC_SEQ_CST`
const STRONGEST: i32 = 5;

impl Lowering<'_, '_> {
    fn call_atomic(&mut self, name: &str, address: Value, operands: &[Typed], orders: usize, result: Type) -> Value {
        let order = (self.builder.i32(STRONGEST), Type::INT);
        let arguments = [&[(address, Type::VOID_POINTER)], operands, &[order, order][..orders]].concat();
        self.call_runtime(&format!("__atomic_{name}_8"), &arguments, result)
    }

    pub fn atomic_load(&mut self, address: Value, ty: Type, order: Order) -> Value {
        match self.bits_scalar(ty) {
            ir::Scalar::I64 => self.call_atomic("load", address, &[], 1, EIGHT_BYTES),
            scalar => self.builder.atomic_load(scalar, order, address),
        }
    }

    pub fn atomic_store(&mut self, address: Value, bits: Value, ty: Type, order: Order) {
        match self.bits_scalar(ty) {
            ir::Scalar::I64 => _ = self.call_atomic("store", address, &[(bits, EIGHT_BYTES)], 1, Type::VOID),
            scalar => self.builder.atomic_store(scalar, order, address, bits),
        }
    }

    fn atomic_modify(&mut self, op: Rmw, address: Value, bits: Value, ty: Type, order: Order) -> Value {
        match self.bits_scalar(ty) {
            ir::Scalar::I64 => {
                let name = format!("{}{op}", if op == Rmw::Exchange { "" } else { "fetch_" });
                self.call_atomic(&name, address, &[(bits, EIGHT_BYTES)], 1, EIGHT_BYTES)
            }
            scalar => self.builder.inst(Op::AtomicRmw(op, scalar, order), ir::Type::I32, &[address, bits]),
        }
    }

    /// Gives the old bits, and whether they were as expected.
    fn compare_exchange(
        &mut self,
        address: Value,
        expected: Value,
        new: Value,
        ty: Type,
        order: Order,
    ) -> (Value, Value) {
        let old = match self.bits_scalar(ty) {
            ir::Scalar::I64 => {
                let seen = self.temporary(EIGHT_BYTES);
                self.store_plain(&seen, expected);
                self.call_atomic(
                    "compare_exchange",
                    address,
                    &[(seen.address, Type::VOID_POINTER), (new, EIGHT_BYTES)],
                    2,
                    Type::BOOL,
                );
                self.load(&seen)
            }
            scalar => self.builder.inst(Op::CompareExchange(scalar, order), ir::Type::I32, &[address, expected, new]),
        };
        (old, self.builder.compare(Cond::Eq, old, expected))
    }

    /// A compound assignment to an `_Atomic` object. `direct` is its operator and operand, if they are an integer's.
    /// Gives the old value and the new.
    pub fn atomic_update(
        &mut self,
        place: &Place,
        direct: Option<(BinaryOp, Value, Type)>,
        update: impl Fn(&mut Self, Value) -> Value,
    ) -> (Value, Value) {
        let (address, ty) = (self.address(place), place.ty);
        let operations = [
            (BinaryOp::Add, Rmw::Add),
            (BinaryOp::Subtract, Rmw::Sub),
            (BinaryOp::And, Rmw::And),
            (BinaryOp::Or, Rmw::Or),
            (BinaryOp::Xor, Rmw::Xor),
        ];
        if let Some((op, operand, operand_ty)) = direct
            && let Some(&(_, op)) = operations.iter().find(|known| known.0 == op)
        {
            let operand = self.convert(operand, operand_ty, ty);
            let old = self.atomic_modify(op, address, operand, ty, Order::SeqCst);
            return (old, update(self, old));
        }
        let first = self.atomic_load(address, ty, Order::Relaxed);
        let (attempt, done) = (self.builder.new_block(), self.builder.new_block());
        let expected = self.builder.add_param(attempt, self.builder.ty(first));
        self.builder.jump(attempt, &[first]);
        self.builder.switch_to(attempt);
        let old = self.value_of_bits(expected, ty);
        let new = update(self, old);
        let bits = self.bits_of_value(new, ty);
        let (seen, stored) = self.compare_exchange(address, expected, bits, ty, Order::SeqCst);
        self.builder.branch(stored, done, ir::Edge::new(attempt, &[seen]));
        self.builder.switch_to(done);
        (old, new)
    }

    pub fn atomic_builtin(&mut self, builtin: Builtin, arguments: &[Typed]) -> Value {
        if let Builtin::Fence(order) = builtin {
            self.builder.fence(order);
            return self.nothing();
        }
        let (address, pointer) = arguments[0];
        let ty = self.types.pointee(pointer).expect("the checker saw a pointer").unqualified();
        let bits: Vec<Value> = arguments[1..].iter().map(|&(value, ty)| self.bits_of_value(value, ty)).collect();
        let result = match (builtin, &bits[..]) {
            (Builtin::AtomicLoad(order), _) => self.atomic_load(address, ty, order),
            (Builtin::AtomicStore(order), &[new]) => {
                self.atomic_store(address, new, ty, order);
                return self.nothing();
            }
            (Builtin::AtomicModify { op, order, gives_old }, &[operand]) => {
                let old = self.atomic_modify(op, address, operand, ty, order);
                if gives_old { old } else { self.modified(op, old, operand, ty) }
            }
            (Builtin::CompareExchange(order), &[pointer, new]) => {
                let scalar = self.bits_scalar(ty);
                let access = Access { align: self.types.align(ty).min(scalar.bytes()) as u8, ..Access::new(scalar) };
                let expected = self.builder.load(access, pointer);
                let (old, stored) = self.compare_exchange(address, expected, new, ty, order);
                let branch = |this: &mut Self, if_true, if_false| this.builder.branch(stored, if_true, if_false);
                self.split(branch, None, |this, has_stored| {
                    if !has_stored {
                        this.builder.store(access, pointer, old);
                    }
                    None
                });
                return stored;
            }
            (Builtin::CompareAndSwap { gives_old }, &[expected, new]) => {
                let (old, stored) = self.compare_exchange(address, expected, new, ty, Order::SeqCst);
                return if gives_old { old } else { stored };
            }
            _ => unreachable!("the checker gives each builtin its arguments"),
        };
        self.value_of_bits(result, ty)
    }

    /// What the operation left in memory.
    fn modified(&mut self, op: Rmw, old: Value, operand: Value, ty: Type) -> Value {
        let binary = match op {
            Rmw::Exchange => return operand,
            Rmw::Add => Binary::Add,
            Rmw::Sub => Binary::Sub,
            Rmw::And | Rmw::Nand => Binary::And,
            Rmw::Or => Binary::Or,
            Rmw::Xor => Binary::Xor,
        };
        let mut new = self.builder.binary(binary, old, operand);
        if op == Rmw::Nand {
            new = self.builder.binary_imm(Binary::Xor, new, -1);
        }
        self.builder.narrow(self.bits_scalar(ty), new)
    }
}
