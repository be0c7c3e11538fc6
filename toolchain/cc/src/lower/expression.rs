//! Expressions: for their value, for their effects alone, or as the condition of a branch.

use tickrv_ir::{self as ir, Binary, Cond, Value};

use super::function::Lowering;
use super::place::Place;
use crate::syntax::{BinaryOp, UnaryOp};
use crate::tree::{Builtin, Expr, ExprKind};
use crate::types::{FloatKind, IntKind, Length, Type, TypeKind};

impl Lowering<'_, '_> {
    /// Of a `void` expression, it is any value.
    pub fn value(&mut self, expr: &Expr) -> Value {
        let ty = expr.ty;
        match &expr.kind {
            &ExprKind::Integer(value) => {
                self.builder.constant(self.types.scalar(ty).map_or(ir::Type::I32, |scalar| scalar.ty()), value as u64)
            }
            &ExprKind::Float(value) => self.float_constant(value),
            ExprKind::Local(_)
            | ExprKind::Global(_)
            | ExprKind::String(_)
            | ExprKind::Dereference(_)
            | ExprKind::Member(_)
            | ExprKind::CompoundLiteral(..) => self.place(expr).address,
            ExprKind::Load(lvalue) => {
                let place = self.place(lvalue);
                self.load(&place)
            }
            ExprKind::Address(lvalue) => {
                let place = self.place(lvalue);
                self.address(&place)
            }
            &ExprKind::LabelAddress(label) => {
                let symbol = self.module.label(label);
                self.builder.address(symbol, 0)
            }
            ExprKind::Convert(operand) if self.types.is_void(ty) => {
                self.effects(operand);
                self.nothing()
            }
            ExprKind::Convert(operand)
                if self.types.kind(ty) == TypeKind::Float(FloatKind::Float)
                    && let Some(root) = self.narrowed_square_root(operand) =>
            {
                root
            }
            ExprKind::Convert(operand) => {
                let value = self.value(operand);
                self.convert(value, operand.ty, ty)
            }
            ExprKind::Unary(op, operand) => {
                let value = self.value(operand);
                self.unary(*op, value, operand.ty)
            }
            ExprKind::Binary(op, _) if op.is_logical() => self.logical_value(expr),
            ExprKind::Binary(op, operands) => {
                let (left, right) = (self.value(&operands[0]), self.value(&operands[1]));
                self.binary(*op, (left, operands[0].ty), (right, operands[1].ty))
            }
            ExprKind::Assign(operands) => {
                let (value, place) = (self.value(&operands[1]), self.place(&operands[0]));
                self.store(&place, value);
                self.stored_value(&place, value)
            }
            ExprKind::Modify { op, operands, computation, gives_old } => {
                self.modify(*op, operands, *computation, *gives_old)
            }
            ExprKind::Conditional(parts) => self.conditional(&parts.0, parts.1.as_ref(), &parts.2, ty),
            ExprKind::Comma(operands) => {
                self.effects(&operands[0]);
                self.value(&operands[1])
            }
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, expr),
            ExprKind::Builtin(builtin, arguments) => self.builtin(*builtin, arguments, expr),
            &ExprKind::SizeOf(ty) => self.size_of(ty),
            ExprKind::Statements(block) => self.block(block).unwrap_or_else(|| self.nothing()),
        }
    }

    pub fn nothing(&mut self) -> Value {
        self.builder.i32(0)
    }

    /// As [`Self::value`], but one in memory is a copy that no later store can change.
    pub fn own_value(&mut self, expr: &Expr) -> Value {
        let value = self.value(expr);
        self.detached(value, expr.ty)
    }

    fn detached(&mut self, value: Value, ty: Type) -> Value {
        if self.types.scalar(ty).is_some() || self.types.is_void(ty) {
            return value;
        }
        let copy = self.temporary(ty);
        self.store_plain(&copy, value);
        copy.address
    }

    pub fn effects(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Conditional(parts) if let Some(then) = &parts.1 => {
                self.either(&parts.0, None, |this, holds| {
                    this.effects(if holds { then } else { &parts.2 });
                    None
                });
            }
            ExprKind::Binary(op, operands) if op.is_logical() => {
                self.either(&operands[0], None, |this, holds| {
                    if holds == (*op == BinaryOp::LogicalAnd) {
                        this.effects(&operands[1]);
                    }
                    None
                });
            }
            ExprKind::Comma(operands) => operands.iter().for_each(|operand| self.effects(operand)),
            _ => _ = self.value(expr),
        }
    }

    pub fn size_of(&mut self, ty: Type) -> Value {
        let (None, TypeKind::Array(element, length)) = (self.types.size(ty), self.types.kind(ty)) else {
            return self.builder.i32(self.types.bytes(ty) as i32);
        };
        let count = match length {
            Length::Variable(local) => {
                let place = self.local(local);
                self.load(&place)
            }
            Length::Fixed(count) => self.builder.i32(count as i32),
            Length::Unknown => self.nothing(),
        };
        let size = self.size_of(element);
        self.builder.binary(Binary::Mul, count, size)
    }

    /// What reading the place would now give.
    fn stored_value(&mut self, place: &Place, value: Value) -> Value {
        place.bits.map_or(value, |bits| self.extract(value, 0, bits.width, self.types.is_signed(place.ty)))
    }

    fn modify(&mut self, op: BinaryOp, [target, operand]: &[Expr; 2], computation: Type, gives_old: bool) -> Value {
        let (right, place) = (self.value(operand), self.place(target));
        let update = |this: &mut Self, old: Value| {
            let left = this.convert(old, target.ty, computation);
            let result = this.binary(op, (left, computation), (right, operand.ty));
            this.convert(result, if this.types.is_complex(operand.ty) { operand.ty } else { computation }, target.ty)
        };
        if place.ty.is_atomic() {
            let is_plain = self.types.is_integer(computation) && self.types.int_kind(target.ty) != Some(IntKind::Bool);
            let (old, new) = self.atomic_update(&place, is_plain.then_some((op, right, computation)), update);
            return if gives_old { old } else { new };
        }
        let mut old = self.load(&place);
        if gives_old {
            old = self.detached(old, target.ty);
        }
        let new = update(self, old);
        self.store(&place, new);
        if gives_old { old } else { self.stored_value(&place, new) }
    }

    /// Runs `arm` for each outcome of the condition, and joins what the two give, which is of type `ty`.
    fn either(
        &mut self,
        condition: &Expr,
        ty: Option<ir::Type>,
        arm: impl FnMut(&mut Self, bool) -> Option<Value>,
    ) -> Option<Value> {
        self.split(|this, then, otherwise| this.branch(condition, then, otherwise), ty, arm)
    }

    pub fn split(
        &mut self,
        branch: impl FnOnce(&mut Self, ir::Block, ir::Block),
        ty: Option<ir::Type>,
        mut arm: impl FnMut(&mut Self, bool) -> Option<Value>,
    ) -> Option<Value> {
        let [then, otherwise, end] = [(); 3].map(|()| self.builder.new_block());
        let result = ty.map(|ty| self.builder.add_param(end, ty));
        branch(self, then, otherwise);
        for (block, holds) in [(then, true), (otherwise, false)] {
            self.builder.switch_to(block);
            let value = arm(self, holds);
            self.builder.jump(end, value.as_slice());
        }
        self.builder.switch_to(end);
        result
    }

    fn logical_value(&mut self, expr: &Expr) -> Value {
        let ExprKind::Binary(op, operands) = &expr.kind else { unreachable!("it is `&&` or `||`") };
        let result = self.either(&operands[0], Some(ir::Type::I32), |this, holds| {
            if holds == (*op == BinaryOp::LogicalOr) {
                return Some(this.builder.i32(holds.into()));
            }
            let second = this.value(&operands[1]);
            Some(this.truth(second, operands[1].ty))
        });
        result.expect("it has a type")
    }

    fn conditional(&mut self, condition: &Expr, then: Option<&Expr>, otherwise: &Expr, ty: Type) -> Value {
        let scalar = self.types.scalar(ty).map(|scalar| scalar.ty());
        let memory = (scalar.is_none() && !self.types.is_void(ty)).then(|| self.temporary(ty));
        let reused = then.is_none().then(|| self.value(condition));
        let branch = |this: &mut Self, if_true, if_false| match reused {
            Some(value) => this.branch_on(value, condition.ty, if_true, if_false),
            None => this.branch(condition, if_true, if_false),
        };
        let result = self.split(branch, scalar, |this, holds| {
            let value = match (holds, then, reused) {
                (true, Some(then), _) => this.value(then),
                (true, _, Some(value)) => this.convert(value, condition.ty, ty),
                _ => this.value(otherwise),
            };
            memory.iter().for_each(|place| this.store_plain(place, value));
            scalar.map(|_| value)
        });
        result.or(memory.map(|place| place.address)).unwrap_or_else(|| self.nothing())
    }

    pub fn branch(&mut self, condition: &Expr, if_true: ir::Block, if_false: ir::Block) {
        self.branch_expecting(condition, if_true, if_false, None);
    }

    fn branch_expecting(&mut self, condition: &Expr, if_true: ir::Block, if_false: ir::Block, likely: Option<bool>) {
        let types = self.types;
        match &condition.kind {
            &ExprKind::Integer(value) => self.builder.jump(if value != 0 { if_true } else { if_false }, &[]),
            ExprKind::Unary(UnaryOp::Not, operand) => {
                self.branch_expecting(operand, if_false, if_true, likely.map(|likely| !likely))
            }
            ExprKind::Builtin(Builtin::Expect(likely), arguments) => {
                self.branch_expecting(&arguments[0], if_true, if_false, Some(*likely))
            }
            ExprKind::Convert(operand)
                if types.bits_kind(operand.ty).is_some()
                    && types.is_integer(condition.ty)
                    && types.size(condition.ty) >= types.size(operand.ty) =>
            {
                self.branch_expecting(operand, if_true, if_false, likely);
            }
            ExprKind::Binary(op, operands) if op.is_equality() && operands[1].integer() == Some(0) => match op {
                BinaryOp::Equal => self.branch_expecting(&operands[0], if_false, if_true, likely.map(|likely| !likely)),
                _ => self.branch_expecting(&operands[0], if_true, if_false, likely),
            },
            ExprKind::Binary(op, operands) if op.is_logical() => {
                let (second, is_and) = (self.builder.new_block(), *op == BinaryOp::LogicalAnd);
                let (first_true, first_false) = if is_and { (second, if_false) } else { (if_true, second) };
                self.branch_expecting(&operands[0], first_true, first_false, likely.filter(|&likely| likely == is_and));
                self.builder.switch_to(second);
                self.branch_expecting(&operands[1], if_true, if_false, likely);
            }
            ExprKind::Conditional(parts) if let Some(then) = &parts.1 => {
                let blocks = [self.builder.new_block(), self.builder.new_block()];
                self.branch(&parts.0, blocks[0], blocks[1]);
                for (block, arm) in blocks.into_iter().zip([then, &parts.2]) {
                    self.builder.switch_to(block);
                    self.branch_expecting(arm, if_true, if_false, likely);
                }
            }
            ExprKind::Comma(operands) => {
                self.effects(&operands[0]);
                self.branch_expecting(&operands[1], if_true, if_false, likely);
            }
            _ => {
                let value = self.value(condition);
                let condition = self.not_zero(value, condition.ty);
                self.builder.terminate(ir::Terminator::Branch {
                    condition,
                    edges: [if_true.into(), if_false.into()],
                    likely,
                });
            }
        }
    }

    fn branch_on(&mut self, value: Value, ty: Type, if_true: ir::Block, if_false: ir::Block) {
        let condition = self.not_zero(value, ty);
        self.builder.branch(condition, if_true, if_false);
    }

    /// An `I32` that is zero just if the value is.
    fn not_zero(&mut self, value: Value, ty: Type) -> Value {
        if self.types.bits_kind(ty).is_some_and(|kind| kind.size() <= 4) { value } else { self.truth(value, ty) }
    }

    pub fn compare_with(&mut self, cond: Cond, value: Value, bits: u64) -> Value {
        let constant = self.builder.constant(self.builder.ty(value), bits);
        self.builder.compare(cond, value, constant)
    }
}
