//! Calls, and the library functions that become IR operations instead.

use tickrv_ir::{self as ir, Binary, Bulk, Call, Cond, Effects, Op, Signature, Terminator, Unary, Value};

use super::arithmetic::Typed;
use super::function::Lowering;
use crate::float::Float;
use crate::tree::{Expr, ExprKind};
use crate::types::{FloatKind, Type, TypeKind};

impl Lowering<'_, '_> {
    pub fn call(&mut self, callee: &Expr, arguments: &[Expr], expr: &Expr) -> Value {
        let types = self.types;
        let function = types.pointee(callee.ty).and_then(|ty| types.function(ty)).expect("the checker saw a function");
        let global = callee.function().map(|id| &self.unit.globals[id]);
        let target = self.value(callee);
        let values: Vec<Typed> = arguments.iter().map(|argument| (self.value(argument), argument.ty)).collect();
        self.locate(expr.span);
        let mut call = Call::default();
        call.signature.variadic =
            function.parameters.as_ref().filter(|_| function.is_variadic).map(|named| named.len() as u32);
        let Some(global) = global else { return self.emit_call(call, target, &values, expr.ty) };
        (call.effects, call.returns_twice) =
            (global.attributes.effects.unwrap_or_default(), global.attributes.returns_twice);
        if global.attributes.is_noreturn || types.is_void(expr.ty) {
            call.effects = Effects::Any;
        }
        if global.is_library && !self.module.defines(&global.symbol) {
            let slow = |this: &mut Self| this.emit_call(call.clone(), target, &values, expr.ty);
            if let Some(value) = self.library_operation(&global.symbol, arguments, &values, slow) {
                return value;
            }
        }
        let value = self.emit_call(call, target, &values, expr.ty);
        if global.attributes.is_noreturn {
            self.builder.terminate(Terminator::Unreachable);
            // What follows is never reached, and may not use a value from a block that is.
            return self.builder.constant(types.scalar(expr.ty).map_or(ir::Type::I32, |scalar| scalar.ty()), 0);
        }
        value
    }

    /// Fills in the signature's types.
    fn emit_call(&mut self, mut call: Call, target: Value, arguments: &[Typed], result: Type) -> Value {
        let params = arguments.iter().map(|&(_, ty)| self.types.abi_type(ty)).collect();
        call.signature = Signature { params, result: self.types.abi_result(result), ..call.signature };
        let memory = call.signature.returns_aggregate().then(|| self.temporary(result).address);
        let values: ir::Values = memory.into_iter().chain(arguments.iter().map(|&(value, _)| value)).collect();
        let value = self.builder.call(call, target, &values);
        memory.unwrap_or(value)
    }

    pub fn call_runtime(&mut self, name: &str, arguments: &[Typed], result: Type) -> Value {
        let symbol = self.module.needed_symbol(name);
        let target = self.builder.address(symbol, 0);
        self.emit_call(Call::default(), target, arguments, result)
    }

    /// The alignment of what a pointer points at. As in GCC, a pointer's type alone promises nothing here.
    fn known_align(&self, pointer: &Expr) -> u32 {
        match &pointer.kind {
            ExprKind::Convert(operand) if self.types.is_pointer(operand.ty) => self.known_align(operand),
            ExprKind::Address(object) => self.object_align(object),
            _ => 1,
        }
    }

    fn object_align(&self, object: &Expr) -> u32 {
        match &object.kind {
            &ExprKind::Local(id) => self.unit.locals[id].align,
            ExprKind::Global(_) => self.types.align(object.ty),
            ExprKind::String(_) if !self.module.context.options.small_code => 4,
            ExprKind::Member(member) => {
                let whole = if matches!(member.0.kind, ExprKind::Dereference(_)) {
                    self.types.align(member.0.ty)
                } else {
                    self.object_align(&member.0)
                };
                whole.min(member.1.align)
            }
            _ => 1,
        }
    }

    fn library_operation(
        &mut self,
        name: &str,
        arguments: &[Expr],
        values: &[Typed],
        call: impl Fn(&mut Self) -> Value,
    ) -> Option<Value> {
        let options = self.module.context.options;
        let bulk = |pointers: &[Expr]| {
            let align = pointers.iter().fold(16, |align, pointer| self.known_align(pointer).min(align));
            Bulk { align: align as u8, volatile: false }
        };
        let constant = |index: usize| match arguments.get(index)?.kind {
            ExprKind::Float(Float { kind: FloatKind::Double, bits }) => Some(f64::from_bits(bits as u64)),
            ExprKind::Float(Float { kind: FloatKind::Float, bits }) => Some(f32::from_bits(bits as u32).into()),
            _ => None,
        };
        let values: ir::Values = values.iter().map(|&(value, _)| value).collect();
        Some(match (name, &values[..]) {
            ("pow" | "powf", &[base, _]) if constant(1) == Some(2.0) => self.builder.binary(Binary::FMul, base, base),
            // IEEE 754 gives this one result on every host.
            ("sqrt", [_]) if let Some(square) = constant(0).filter(|&square| square >= 0.0) => {
                self.builder.constant(ir::Type::F64, square.sqrt().to_bits())
            }
            ("memcpy", &[to, from, bytes]) => {
                self.builder.mem_copy(bulk(&arguments[..2]), to, from, bytes);
                to
            }
            ("strcpy", &[to, from]) => {
                let (bulk, length) = (bulk(arguments), self.unit.literal_length(&arguments[1])?);
                let bytes = self.builder.i32(length as i32 + 1);
                self.builder.mem_copy(bulk, to, from, bytes);
                to
            }
            ("memset", &[to, byte, bytes]) => {
                self.builder.mem_set(bulk(&arguments[..1]), to, byte, bytes);
                to
            }
            (_, &[first, ..])
                if self.unit.float_environment || !options.target.has_floats(self.builder.ty(first).bytes()) =>
            {
                return None;
            }
            ("fma" | "fmaf", operands @ &[first, _, _]) => self.builder.inst(Op::Fma, self.builder.ty(first), operands),
            ("fmin" | "fminf", &[first, second]) => self.builder.binary(Binary::FMin, first, second),
            ("fmax" | "fmaxf", &[first, second]) => self.builder.binary(Binary::FMax, first, second),
            ("sqrt" | "sqrtf", &[square]) => self.square_root(square, call),
            _ => return None,
        })
    }

    /// Only a negative `square` needs the library's `call`, which sets `errno`.
    fn square_root(&mut self, square: Value, call: impl Fn(&mut Self) -> Value) -> Value {
        let ty = self.builder.ty(square);
        if !self.module.context.options.math_errno {
            return self.builder.unary(Unary::Sqrt, ty, square);
        }
        let condition = self.compare_with(Cond::FLt, square, 0);
        let branch = |this: &mut Self, negative: ir::Block, other: ir::Block| {
            this.builder.terminate(Terminator::Branch {
                condition,
                edges: [negative.into(), other.into()],
                likely: Some(false),
            });
        };
        let arm = |this: &mut Self, is_negative| {
            Some(if is_negative { call(this) } else { this.builder.unary(Unary::Sqrt, ty, square) })
        };
        self.split(branch, Some(ty), arm).expect("it has a type")
    }

    /// The `float` from which a `double` was converted.
    pub fn before_widening<'e>(&self, number: &'e Expr) -> Option<&'e Expr> {
        let ExprKind::Convert(single) = &number.kind else { return None };
        let kinds = [single.ty, number.ty].map(|ty| self.types.kind(ty));
        (kinds == [FloatKind::Float, FloatKind::Double].map(TypeKind::Float)).then_some(single)
    }

    /// `(float)sqrt(x)` of a `float`, given the call. It rounds as `sqrtf(x)` does, which is one instruction.
    pub fn narrowed_square_root(&mut self, root: &Expr) -> Option<Value> {
        let ExprKind::Call(callee, arguments) = &root.kind else { return None };
        let function = &self.unit.globals[callee.function()?];
        let is_known = function.is_library && function.symbol == "sqrt" && !self.module.defines("sqrt");
        if !is_known || self.unit.float_environment || !self.module.context.options.target.has_floats(4) {
            return None;
        }
        let square = self.value(self.before_widening(arguments.first()?)?);
        Some(self.square_root(square, |this| {
            let wide = this.convert(square, Type::FLOAT, Type::DOUBLE);
            let root = this.call_runtime("sqrt", &[(wide, Type::DOUBLE)], Type::DOUBLE);
            this.convert(root, Type::DOUBLE, Type::FLOAT)
        }))
    }
}
