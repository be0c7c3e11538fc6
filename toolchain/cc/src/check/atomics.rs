//! The `__atomic_*` and `__sync_*` builtins, on which `<stdatomic.h>` rests.

use tickrv_ir::{Order, Rmw};

use super::Checker;
use super::expression::integer;
use crate::context::Result;
use crate::source::Span;
use crate::syntax::{self, BinaryOp};
use crate::tree::{Builtin, Expr, ExprKind};
use crate::types::{IntKind, Type};

#[derive(Clone, Copy)]
pub enum Operation {
    Load,
    Store,
    Modify {
        op: Rmw,
        gives_old: bool,
    },
    CompareExchange,
    CompareAndSwap {
        gives_old: bool,
    },
    /// Of a byte.
    TestAndSet,
    /// Of a byte, or of the pointer's own type.
    Clear {
        whole: bool,
    },
    Fence {
        binds_harts: bool,
    },
    IsLockFree,
}

#[derive(Clone, Copy)]
pub struct Form {
    operation: Operation,
    /// Whether values go in and out through pointers, as with `__atomic_load` but not `__atomic_load_n`.
    is_indirect: bool,
    /// The order that the name implies. Otherwise arguments give it.
    order: Option<Order>,
}

fn modification(name: &str, before: &str, after: &str) -> Option<Operation> {
    let (word, gives_old) =
        name.strip_prefix(before).map(|word| (word, true)).or_else(|| Some((name.strip_suffix(after)?, false)))?;
    Rmw::from_name(word).filter(|&op| op != Rmw::Exchange).map(|op| Operation::Modify { op, gives_old })
}

pub fn form(name: &str) -> Option<Form> {
    const EXCHANGE: Operation = Operation::Modify { op: Rmw::Exchange, gives_old: true };
    if let Some(name) = name.strip_prefix("__sync_") {
        let (operation, order) = match name {
            "bool_compare_and_swap" => (Operation::CompareAndSwap { gives_old: false }, Order::SeqCst),
            "val_compare_and_swap" => (Operation::CompareAndSwap { gives_old: true }, Order::SeqCst),
            "lock_test_and_set" => (EXCHANGE, Order::Acquire),
            "lock_release" => (Operation::Clear { whole: true }, Order::Release),
            "synchronize" => (Operation::Fence { binds_harts: true }, Order::SeqCst),
            _ => (modification(name, "fetch_and_", "_and_fetch")?, Order::SeqCst),
        };
        return Some(Form { operation, is_indirect: false, order: Some(order) });
    }
    let name = name.strip_prefix("__atomic_")?;
    let operation = match name {
        "load" | "load_n" => Operation::Load,
        "store" | "store_n" => Operation::Store,
        "exchange" | "exchange_n" => EXCHANGE,
        "compare_exchange" | "compare_exchange_n" => Operation::CompareExchange,
        "test_and_set" => Operation::TestAndSet,
        "clear" => Operation::Clear { whole: false },
        "thread_fence" | "signal_fence" => Operation::Fence { binds_harts: name == "thread_fence" },
        "always_lock_free" | "is_lock_free" => Operation::IsLockFree,
        _ => modification(name, "fetch_", "_fetch")?,
    };
    Some(Form {
        operation,
        is_indirect: matches!(name, "load" | "store" | "exchange" | "compare_exchange"),
        order: None,
    })
}

/// An order that is not a constant is taken as the strongest.
fn order_of(argument: &Expr) -> Order {
    match argument.integer() {
        Some(0) => Order::Relaxed,
        Some(1 | 2) => Order::Acquire,
        Some(3) => Order::Release,
        Some(4) => Order::AcqRel,
        _ => Order::SeqCst,
    }
}

impl Checker<'_> {
    pub(super) fn require_atomic_size(&self, ty: Type, span: Span) -> Result<()> {
        if ty.is_atomic() && !matches!(self.types().size(ty), Some(1 | 2 | 4 | 8)) {
            return self.context.unsupported(span, "atomic objects other than those of 1, 2, 4 or 8 bytes");
        }
        Ok(())
    }

    pub(super) fn atomic_call(&mut self, form: Form, arguments: &[syntax::Expr], span: Span) -> Result<Expr> {
        let has_result_pointer =
            form.is_indirect && matches!(form.operation, Operation::Load | Operation::Modify { .. });
        let (operands, orders) = match form.operation {
            Operation::Fence { .. } => (0, 1),
            Operation::Load | Operation::TestAndSet | Operation::Clear { .. } => (1, 1),
            Operation::Store | Operation::Modify { .. } => (2, 1),
            Operation::CompareAndSwap { .. } => (3, 0),
            // Whether it may be weak, and two orders.
            Operation::CompareExchange => (3, 3),
            Operation::IsLockFree => (2, 0),
        };
        let operands = operands + usize::from(has_result_pointer);
        let is_sync = form.order.is_some();
        self.require_count(arguments.len(), if is_sync { operands } else { operands + orders }, is_sync, span)?;
        let mut values = self.values(arguments)?;
        let mut rest = values.split_off(operands);
        let order = form.order.unwrap_or_else(|| match &rest[..] {
            [_, success, failure] => match (order_of(success), order_of(failure)) {
                (Order::Release, Order::Acquire) => Order::AcqRel,
                (success, failure) => success.max(failure),
            },
            orders => orders.first().map_or(Order::SeqCst, order_of),
        });
        rest.retain(|value| !value.is_literal());
        let result_pointer = if has_result_pointer { values.pop() } else { None };
        let mut result = self.atomic_operation(form, values, order, span)?;
        if let Some(pointer) = result_pointer {
            let ty = result.ty;
            let target = self.pointed_at(pointer, ty)?;
            let assignment = Expr { kind: ExprKind::Assign(Box::new([target, result])), ty, span };
            result = self.convert(assignment, Type::VOID);
        }
        Ok(Self::sequence(rest, result))
    }

    /// The object of type `ty` at `pointer`, whose own type must be of that size.
    fn pointed_at(&mut self, pointer: Expr, ty: Type) -> Result<Expr> {
        if self.types().pointee(pointer.ty).is_none_or(|pointee| self.types().size(pointee) != self.types().size(ty)) {
            return self.wrong_type(&pointer, &format!("a pointer to `{}`", self.show(ty)));
        }
        Ok(Expr { span: pointer.span, kind: ExprKind::Dereference(Box::new(pointer)), ty })
    }

    fn atomic_operation(&mut self, form: Form, mut values: Vec<Expr>, order: Order, span: Span) -> Result<Expr> {
        match form.operation {
            Operation::Fence { binds_harts } => {
                return self.builtin(
                    Builtin::Fence(if binds_harts { order } else { Order::Relaxed }),
                    values,
                    Type::VOID,
                    span,
                );
            }
            Operation::IsLockFree => {
                let word = if self.context.options.target.has_atomics() { 4 } else { -1 };
                let size = values.swap_remove(0);
                return self
                    .binary(BinaryOp::Equal, size, integer(word, Type::INT, span), span)
                    .map(|same| self.convert(same, Type::BOOL));
            }
            _ => {}
        }
        let mut pointer = values.remove(0);
        if self.types().is_pointer(pointer.ty)
            && matches!(form.operation, Operation::TestAndSet | Operation::Clear { whole: false })
        {
            let byte_pointer = self.unit.types.pointer_to(Type::integer(IntKind::UnsignedChar));
            pointer = self.convert(pointer, byte_pointer);
        }
        let types = self.types();
        let is_allowed = |&ty: &Type| {
            if form.is_indirect { types.is_complete(ty) && !types.is_array(ty) } else { types.bits_kind(ty).is_some() }
        };
        let Some(ty) = types.pointee(pointer.ty).filter(is_allowed).map(Type::unqualified) else {
            return self.wrong_type(&pointer, "a pointer to an integer or to a pointer");
        };
        let atomic = self.unit.types.qualified(ty, crate::types::Qualifiers::ATOMIC);
        self.require_atomic_size(atomic, span)?;
        let mut arguments = vec![pointer];
        for (index, value) in values.into_iter().enumerate() {
            arguments.push(match form.operation {
                Operation::CompareExchange if index == 0 => {
                    self.pointed_at(value, ty).map(|expected| self.address_of(expected))?
                }
                _ if form.is_indirect => self.pointed_at(value, ty).and_then(|value| self.loaded(value))?,
                _ => self.cast(value, ty, span)?,
            });
        }
        let (builtin, result) = match form.operation {
            Operation::Load => (Builtin::AtomicLoad(order), ty),
            Operation::Store => (Builtin::AtomicStore(order), Type::VOID),
            Operation::Modify { op, gives_old } => (Builtin::AtomicModify { op, order, gives_old }, ty),
            Operation::CompareExchange => (Builtin::CompareExchange(order), Type::BOOL),
            Operation::CompareAndSwap { gives_old } => {
                (Builtin::CompareAndSwap { gives_old }, if gives_old { ty } else { Type::BOOL })
            }
            Operation::TestAndSet => {
                arguments.push(integer(1, ty, span));
                let old = self.builtin(
                    Builtin::AtomicModify { op: Rmw::Exchange, order, gives_old: true },
                    arguments,
                    ty,
                    span,
                )?;
                return Ok(self.convert(old, Type::BOOL));
            }
            _ => {
                arguments.push(integer(0, ty, span));
                (Builtin::AtomicStore(order), Type::VOID)
            }
        };
        self.builtin(builtin, arguments, result, span)
    }
}
