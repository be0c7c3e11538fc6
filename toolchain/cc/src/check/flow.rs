//! The warnings that follow control: a missing `return`, a variable that is read before it has a value, and a result
//! that is dropped.
//!
//! One walk in the order of execution finds all. Users build with `-Werror`, so it errs towards silence: code counts
//! as reached only by a forward path, and a read is reported only if no assignment at all can come before it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Checker;
use crate::constant;
use crate::source::Span;
use crate::syntax::{BinaryOp, UnaryOp};
use crate::tree::*;
use crate::types::{Qualifiers, Type};
use crate::warnings::MISSING_RETURN;

#[derive(Clone, Copy)]
struct UninitialisedRead {
    local: LocalId,
    span: Span,
    /// Whether every call of the function comes here.
    is_certain: bool,
}

/// A scalar that was declared without a value, and has not been assigned to since.
struct Unassigned {
    /// How many loops were open at its declaration, and how many labels had been passed.
    loops: usize,
    labels: usize,
    first_read: Option<UninitialisedRead>,
    /// The outermost loop around that read but not the declaration. An assignment in it may come before the read.
    repeating_loop: Option<LabelId>,
    /// Whether a `goto` may bring any later assignment before the read.
    follows_label: bool,
}

struct Walk<'u> {
    unit: &'u Unit,
    is_reached: bool,
    has_branched: bool,
    reached_labels: FxHashSet<LabelId>,
    case_labels: FxHashSet<LabelId>,
    /// The open loops, by their `end`.
    loops: Vec<LabelId>,
    labels: usize,
    unassigned: FxHashMap<LocalId, Unassigned>,
    reads: Vec<UninitialisedRead>,
    dropped_results: Vec<Span>,
    calls_setjmp: bool,
}

impl Checker<'_> {
    pub(super) fn warn_of_flow(&self, function: &Global, body: &Body) {
        let mut walk = Walk::new(&self.unit);
        walk.block(&body.block);
        walk.reads.extend(walk.unassigned.into_values().filter_map(|variable| variable.first_read));
        walk.reads.sort_by_key(|read| read.local);
        for read in walk.reads.iter().filter(|_| !walk.calls_setjmp) {
            let name = self.spell(self.unit.locals[read.local].name.expect("it is declared"));
            let warning = if read.is_certain { "uninitialized" } else { "maybe-uninitialized" };
            self.context.warn(read.span, warning, format!("`{name}` is read before it has a value"));
        }
        for span in walk.dropped_results {
            self.context.warn(span, "unused-result", "this function's result is meant to be used");
        }
        let result = self.types().function(function.ty).expect("it has a body").result;
        let needs_return =
            !self.types().is_void(result) && function.symbol != "main" && !function.attributes.is_noreturn;
        if needs_return && walk.is_reached {
            let message = format!("this function returns `{}`, but can end with no `return`", self.show(result));
            self.context.warn(body.end, MISSING_RETURN, message);
        }
    }
}

impl<'u> Walk<'u> {
    fn new(unit: &'u Unit) -> Self {
        Self {
            unit,
            is_reached: true,
            has_branched: false,
            reached_labels: FxHashSet::default(),
            case_labels: FxHashSet::default(),
            loops: Vec::new(),
            labels: 0,
            unassigned: FxHashMap::default(),
            reads: Vec::new(),
            dropped_results: Vec::new(),
            calls_setjmp: false,
        }
    }

    fn block(&mut self, block: &Block) {
        self.statements(&block.statements);
        block.value.iter().for_each(|value| self.value(value));
    }

    fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(&statement.kind));
    }

    fn statement(&mut self, statement: &StatementKind) {
        match statement {
            StatementKind::Expr(expr) => {
                if let ExprKind::Call(callee, _) = &expr.kind
                    && callee.function().is_some_and(|id| self.unit.globals[id].attributes.is_nodiscard)
                    && self.is_reached
                    && !self.unit.types.is_void(expr.ty)
                {
                    self.dropped_results.push(expr.span);
                }
                self.discarded(expr);
            }
            StatementKind::Declare(_, Some(initializer)) => initializer.values.iter().for_each(|it| self.value(it)),
            &StatementKind::Declare(local, None) => self.declare(local),
            StatementKind::DeclareStatic(_) => {}
            StatementKind::Block(block) => self.block(block),
            StatementKind::If(condition, then, otherwise) => {
                self.either(condition, |this| this.statements(then), |this| this.statements(otherwise));
            }
            StatementKind::Loop(iteration) => self.iteration(iteration),
            StatementKind::Switch(switch) => self.switch(switch),
            &StatementKind::Label(label) => {
                self.labels += usize::from(!self.case_labels.contains(&label));
                self.arrive(label);
            }
            &StatementKind::Goto(label, _) => {
                self.may_jump(label, true);
                self.is_reached = false;
            }
            StatementKind::ComputedGoto(value) | StatementKind::Return(Some(value), _) => {
                self.value(value);
                self.is_reached = false;
            }
            StatementKind::Return(None, _) => self.is_reached = false,
            StatementKind::Asm(asm) => {
                asm.operands.iter().for_each(|operand| self.discarded(operand));
                asm.labels.iter().for_each(|&label| self.may_jump(label, true));
            }
        }
    }

    fn may_jump(&mut self, label: LabelId, holds: bool) {
        if holds && self.is_reached {
            self.reached_labels.insert(label);
        }
    }

    fn arrive(&mut self, label: LabelId) {
        self.is_reached |= self.reached_labels.contains(&label);
    }

    fn either(&mut self, condition: &Expr, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        let (if_true, if_false) = self.condition(condition);
        self.is_reached = if_true;
        then(self);
        let after_then = std::mem::replace(&mut self.is_reached, if_false);
        otherwise(self);
        self.is_reached |= after_then;
    }

    /// Leaves the loop unless the condition holds.
    fn test(&mut self, iteration: &Loop) {
        if let Some(condition) = &iteration.condition {
            let (if_true, if_false) = self.condition(condition);
            self.may_jump(iteration.end, if_false);
            self.is_reached = if_true;
        }
    }

    fn iteration(&mut self, iteration: &Loop) {
        self.loops.push(iteration.end);
        if iteration.tests_first {
            self.test(iteration);
        }
        self.statements(&iteration.body);
        self.arrive(iteration.next);
        iteration.step.iter().for_each(|step| self.discarded(step));
        if !iteration.tests_first {
            self.test(iteration);
        }
        self.loops.pop();
        self.is_reached = self.reached_labels.contains(&iteration.end);
    }

    fn switch(&mut self, switch: &Switch) {
        self.value(&switch.value);
        self.has_branched = true;
        let known = switch.value.integer();
        let mut may_miss = !self.is_exhaustive(switch);
        for (&first, &(last, label)) in &switch.cases {
            let is_hit = known.map(|value| (first..=last).contains(&value));
            may_miss &= is_hit != Some(true);
            self.may_jump(label, is_hit != Some(false));
            self.case_labels.insert(label);
        }
        self.case_labels.extend(switch.default);
        self.may_jump(switch.default.unwrap_or(switch.end), may_miss);
        self.is_reached = false;
        self.statements(&switch.body);
        self.arrive(switch.end);
    }

    /// Whether the cases cover every value of a narrow operand.
    fn is_exhaustive(&self, switch: &Switch) -> bool {
        let values = match &switch.value.kind {
            ExprKind::Convert(narrow) if narrow.ty.unqualified() == Type::BOOL => 2,
            ExprKind::Convert(narrow) => {
                1 << narrow.bits().map_or(8 * self.unit.types.size(narrow.ty).unwrap_or(8), |bits| bits.width).min(64)
            }
            ExprKind::Binary(op, _) if op.gives_truth() => 2,
            ExprKind::Unary(UnaryOp::Not, _) => 2,
            _ => 1_i128 << (8 * self.unit.types.size(switch.value.ty).unwrap_or(8)),
        };
        switch.cases.iter().map(|(first, (last, _))| last - first + 1).sum::<i128>() >= values
    }

    /// Walks a condition, and gives whether its true and its false branch are reached.
    fn condition(&mut self, condition: &Expr) -> (bool, bool) {
        let outcomes = match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => {
                let (if_true, if_false) = self.condition(operand);
                (if_false, if_true)
            }
            ExprKind::Binary(op, operands) if op.is_logical() => {
                let (first_true, first_false) = self.condition(&operands[0]);
                let is_and = *op == BinaryOp::LogicalAnd;
                self.is_reached = if is_and { first_true } else { first_false };
                let (if_true, if_false) = self.condition(&operands[1]);
                (if_true || !is_and && first_true, if_false || is_and && first_false)
            }
            ExprKind::Builtin(Builtin::Expect(_), operands) => self.condition(&operands[0]),
            ExprKind::Convert(operand) if self.unit.types.size(condition.ty) >= self.unit.types.size(operand.ty) => {
                self.condition(operand)
            }
            ExprKind::Comma(operands) => {
                self.discarded(&operands[0]);
                self.condition(&operands[1])
            }
            _ => {
                self.value(condition);
                let known = self.unit.truth(condition).or_else(|| self.evident_truth(condition));
                (self.is_reached && known != Some(false), self.is_reached && known != Some(true))
            }
        };
        self.is_reached = outcomes.0 || outcomes.1;
        self.has_branched |= outcomes.0 && outcomes.1;
        outcomes
    }

    /// The truth of `x & 0`, `byte < 256` and their like, which GCC works out too.
    fn evident_truth(&self, condition: &Expr) -> Option<bool> {
        let ExprKind::Binary(op, operands) = &condition.kind else { return None };
        let is_zero = |side: usize| operands[side].integer() == Some(0);
        let left = if let ExprKind::Convert(narrow) = &operands[0].kind { narrow } else { &operands[0] };
        match op {
            BinaryOp::And | BinaryOp::Multiply if is_zero(0) || is_zero(1) => Some(false),
            BinaryOp::Or => operands.iter().filter_map(Expr::integer).any(|bits| bits != 0).then_some(true),
            _ if op.is_comparison() && !op.is_equality() => {
                let (own, common) = (self.unit.types.int_kind(left.ty)?, self.unit.types.int_kind(operands[0].ty)?);
                let width = left.bits().map_or(8 * own.size(), |bits| bits.width) - u32::from(own.is_signed());
                let ends = [if own.is_signed() { -(1 << width) } else { 0 }, (1 << width) - 1];
                let bound = operands[1].integer().filter(|_| ends.iter().all(|&end| common.holds(end)))?;
                let [least, greatest] = ends.map(|end| constant::integer_operation(*op, end, bound, common));
                (least == greatest).then_some(least == Some(1))
            }
            BinaryOp::Equal | BinaryOp::NotEqual if is_zero(1) => {
                self.evident_truth(left).map(|holds| holds == (*op == BinaryOp::NotEqual))
            }
            _ => None,
        }
    }

    /// Nothing is read in `(void)x`.
    fn discarded(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Convert(operand) => self.discarded(operand),
            ExprKind::Load(place) if matches!(place.kind, ExprKind::Local(_)) => {}
            _ => self.value(expr),
        }
    }

    fn value(&mut self, expr: &Expr) {
        use ExprKind::*;
        match &expr.kind {
            Integer(_) | Float(_) | Global(_) | String(_) | LabelAddress(_) | SizeOf(_) => {}
            // Its address is taken, or a part of it is used, and so anything may write it.
            Local(local) => _ = self.unassigned.remove(local),
            Load(place) if let Local(local) = place.kind => self.read(local, place.span),
            Convert(operand) if self.unit.types.is_void(expr.ty) => self.discarded(operand),
            Dereference(operand) | Load(operand) | Address(operand) | Convert(operand) | Unary(_, operand) => {
                self.value(operand);
            }
            Member(member) => self.value(&member.0),
            CompoundLiteral(_, initializer) => initializer.values.iter().for_each(|value| self.value(value)),
            Binary(op, _) if op.is_logical() => _ = self.condition(expr),
            Assign(operands) if let Local(local) = operands[0].kind => {
                // `x = x` is an old way to silence this warning.
                if !matches!(&operands[1].kind, Load(place) if matches!(place.kind, Local(same) if same == local)) {
                    self.value(&operands[1]);
                }
                self.assign(local);
            }
            Modify { op: BinaryOp::And, operands, .. }
                if let (Local(local), Integer(0)) = (&operands[0].kind, &operands[1].kind) =>
            {
                self.assign(*local);
            }
            // This gives the variable no value that it did not have.
            Modify { operands, .. } if let Local(local) = operands[0].kind => {
                self.value(&operands[1]);
                self.read(local, operands[0].span);
            }
            Binary(_, operands) | Assign(operands) | Modify { operands, .. } => {
                operands.iter().for_each(|operand| self.value(operand));
            }
            Comma(operands) => {
                self.discarded(&operands[0]);
                self.value(&operands[1]);
            }
            Conditional(parts) => {
                let then = |this: &mut Self| parts.1.iter().for_each(|then| this.value(then));
                self.either(&parts.0, then, |this| this.value(&parts.2));
            }
            Call(callee, arguments) => self.call(callee, arguments, expr),
            Builtin(crate::tree::Builtin::IsConstant, _) => {}
            Builtin(crate::tree::Builtin::Trap | crate::tree::Builtin::Unreachable, _) => self.is_reached = false,
            Builtin(_, arguments) => arguments.iter().for_each(|argument| self.value(argument)),
            Statements(block) => self.block(block),
        }
    }

    fn call(&mut self, callee: &Expr, arguments: &[Expr], call: &Expr) {
        self.value(callee);
        arguments.iter().for_each(|argument| self.value(argument));
        let attributes = callee.function().map(|id| &self.unit.globals[id].attributes);
        self.calls_setjmp |= attributes.is_some_and(|it| it.returns_twice);
        // Types do not record `noreturn`, so any pointer to a function with no result may have it.
        self.is_reached &= !attributes.map_or(self.unit.types.is_void(call.ty), |it| it.is_noreturn);
    }

    fn declare(&mut self, id: LocalId) {
        let (local, types) = (&self.unit.locals[id], &self.unit.types);
        if types.is_scalar(local.ty) && local.register.is_none() && !types.has(local.ty, Qualifiers::VOLATILE) {
            let (loops, labels) = (self.loops.len(), self.labels);
            let variable = Unassigned { loops, labels, first_read: None, repeating_loop: None, follows_label: false };
            self.unassigned.insert(id, variable);
        }
    }

    fn read(&mut self, local: LocalId, span: Span) {
        if let Some(variable) = self.unassigned.get_mut(&local).filter(|it| self.is_reached && it.first_read.is_none())
        {
            variable.first_read = Some(UninitialisedRead { local, span, is_certain: !self.has_branched });
            variable.repeating_loop = self.loops.get(variable.loops).copied();
            variable.follows_label = self.labels > variable.labels;
        }
    }

    fn assign(&mut self, local: LocalId) {
        let Some(variable) = self.unassigned.remove(&local) else { return };
        let is_in_same_loop = variable.repeating_loop.is_some_and(|it| self.loops.get(variable.loops) == Some(&it));
        let may_come_first = is_in_same_loop || variable.follows_label;
        self.reads.extend(variable.first_read.filter(|read| read.is_certain || !may_come_first));
    }
}
