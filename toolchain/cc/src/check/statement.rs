//! Statements (C17 6.8). `break`, `continue` and `case` all become labels and jumps.

use super::Checker;
use crate::context::Result;
use crate::source::Span;
use crate::syntax::{self, StatementKind as Syntax};
use crate::tree::{Block, CleanupAction, Expr, ExprKind, LabelId, Loop, Statement, StatementKind, Switch};
use crate::types::{IntKind, Type};

impl Checker<'_> {
    /// Appends the checked statement. An error is recorded, and checking goes on.
    pub(super) fn statement(&mut self, statement: syntax::Statement, output: &mut Vec<Statement>) {
        match statement.kind {
            Syntax::Empty => {}
            Syntax::Declaration(declaration) => self.declaration(&declaration, output),
            Syntax::LocalLabels(names) => {
                for name in names {
                    let label = self.new_label();
                    self.state().local_labels.declare(name.name, label);
                }
            }
            kind => output
                .extend(self.executable(kind, statement.span).map(|kind| Statement { kind, span: statement.span })),
        }
    }

    fn substatement(&mut self, statement: syntax::Statement) -> Vec<Statement> {
        let mut output = Vec::with_capacity(1);
        self.statement(statement, &mut output);
        output
    }

    fn executable(&mut self, kind: Syntax, span: Span) -> Result<StatementKind> {
        let cleanup = self.state().cleanup;
        Ok(match kind {
            Syntax::Expr(expr) => {
                let checked = self.discarded(&expr)?;
                if self.context.warnings.wants_optional() {
                    self.check_discarded(&expr, &checked);
                }
                StatementKind::Expr(checked)
            }
            Syntax::Block(statements) => StatementKind::Block(Box::new(self.block(|this, block| {
                statements.into_iter().for_each(|statement| this.statement(statement, &mut block.statements));
            }))),
            Syntax::If(condition, then, otherwise) => self.scoped(|this| {
                let (condition, then) = (this.condition(&condition), this.substatement(*then));
                let otherwise = otherwise.map_or_else(Vec::new, |otherwise| this.substatement(*otherwise));
                Ok(StatementKind::If(condition?, then, otherwise))
            })?,
            Syntax::Switch(value, body) => StatementKind::Switch(Box::new(self.switch(&value, *body))),
            Syntax::Loop(mut iteration) => StatementKind::Block(Box::new(self.block(|this, block| {
                iteration.start.take().into_iter().for_each(|start| this.statement(start, &mut block.statements));
                block
                    .statements
                    .push(Statement { kind: StatementKind::Loop(Box::new(this.iteration(*iteration))), span });
            }))),
            Syntax::Label(name, may_be_unused) => {
                let id = self.named_label(name.name);
                self.state().label_definitions.extend((!may_be_unused).then_some((id, name)));
                let label = &mut self.unit.labels[id];
                label.cleanup = cleanup;
                if let Some(previous) = label.definition.replace(span) {
                    return Err(self.redeclared(name.name, "is already a label", span, previous));
                }
                StatementKind::Label(id)
            }
            Syntax::Case(first, last) => StatementKind::Label(self.case(&first, last.as_ref(), span)?),
            Syntax::Default => {
                let (label, switch) = self.case_label(span)?;
                if switch.default.replace(label).is_some() {
                    return self.context.fail(span, "this `switch` already has a `default`");
                }
                StatementKind::Label(label)
            }
            Syntax::Goto(name) => StatementKind::Goto(self.use_label(name, true), cleanup),
            Syntax::ComputedGoto(address) => {
                let address = self.value(&address)?;
                StatementKind::ComputedGoto(self.assigned(address, Type::ANY_POINTER, "`goto *`")?)
            }
            Syntax::Break => match self.state().break_label {
                Some(label) => StatementKind::Goto(label, cleanup),
                None => return self.context.fail(span, "`break` is not in a loop or a `switch`"),
            },
            Syntax::Continue => match self.state().continue_label {
                Some(label) => StatementKind::Goto(label, cleanup),
                None => return self.context.fail(span, "`continue` is not in a loop"),
            },
            Syntax::Return(value) => StatementKind::Return(self.returned(value.as_ref(), span)?, cleanup),
            Syntax::Asm(asm) => StatementKind::Asm(Box::new(self.asm(&asm)?)),
            Syntax::Empty | Syntax::Declaration(_) | Syntax::LocalLabels(_) => {
                unreachable!("`statement` handles these")
            }
        })
    }

    fn returned(&mut self, value: Option<&syntax::Expr>, span: Span) -> Result<Option<Expr>> {
        let result = self.state().result;
        let returns_nothing = self.types().is_void(result);
        let Some(value) = value else {
            if !returns_nothing {
                self.context.warn(
                    span,
                    "return-type",
                    format!("this returns nothing from a function that returns `{}`", self.show(result)),
                );
            }
            return Ok(None);
        };
        let value = self.value(value)?;
        if returns_nothing && !self.types().is_void(value.ty) {
            self.context.warn(span, "return-type", "this returns a value from a function that returns `void`");
        }
        if returns_nothing {
            Ok(Some(self.convert(value, Type::VOID)))
        } else {
            self.assigned(value, result, "`return`").map(Some)
        }
    }

    fn iteration(&mut self, iteration: syntax::Loop) -> Loop {
        let (next, end) = (self.new_label(), self.new_label());
        let condition = iteration.condition.as_ref().and_then(|condition| self.condition(condition).ok());
        let step = iteration.step.as_ref().and_then(|step| self.discarded(step).ok());
        let state = self.state();
        let outer = (state.continue_label.replace(next), state.break_label.replace(end));
        let body = self.substatement(iteration.body);
        let state = self.state();
        (state.continue_label, state.break_label) = outer;
        Loop { condition, step, body, tests_first: iteration.tests_first, next, end }
    }

    fn switch(&mut self, value: &syntax::Expr, body: syntax::Statement) -> Switch {
        let stand_in = Expr { kind: ExprKind::Integer(0), ty: Type::integer(IntKind::LongLong), span: value.span };
        let value = self.integer_value(value).map_or(stand_in, |value| self.promote(value));
        let end = self.new_label();
        let state = self.state();
        let outer = state.break_label.replace(end);
        state
            .switches
            .push((Switch { value, cases: Default::default(), default: None, body: Vec::new(), end }, state.cleanup));
        let body = self.substatement(body);
        let state = self.state();
        state.break_label = outer;
        Switch { body, ..state.switches.pop().expect("it was pushed above").0 }
    }

    /// A new label in the innermost `switch`.
    fn case_label(&mut self, span: Span) -> Result<(LabelId, &mut Switch)> {
        let label = self.new_label();
        self.unit.labels[label].definition = Some(span);
        let Some(&(_, cleanup)) = self.state().switches.last() else {
            return self.context.fail(span, "this label is not in a `switch`");
        };
        self.check_jump(cleanup, self.unit.labels[label].cleanup, span)?;
        Ok((label, &mut self.state().switches.last_mut().expect("it was there above").0))
    }

    fn case(&mut self, first: &syntax::Expr, last: Option<&syntax::Expr>, span: Span) -> Result<LabelId> {
        let first = self.integer_constant(first)?;
        let last = last.map_or(Ok(first), |last| self.integer_constant(last))?;
        let (label, switch) = self.case_label(span)?;
        let ty = switch.value.ty;
        let kind = self.types().int_kind(ty).expect("a switch is on an integer");
        let (first, last) = (kind.wrap(first), kind.wrap(last));
        if first > last {
            self.context.warn(span, "empty-case-range", "this range is empty");
            return Ok(label);
        }
        let cases = &mut self.state().switches.last_mut().expect("the label is in one").0.cases;
        if let Some((&start, &(_, other))) = cases.range(..=last).next_back().filter(|(_, (end, _))| *end >= first) {
            let message = format!("this `switch` already has a case for {}", first.max(start));
            return Err(self.context.conflict(
                span,
                message,
                self.unit.labels[other].definition.unwrap_or(span),
                "it is here",
            ));
        }
        cases.insert(first, (last, label));
        Ok(label)
    }

    /// GNU's `({ ... })`, which has the value of its last statement.
    pub(super) fn statement_expression(&mut self, statements: Vec<syntax::Statement>, span: Span) -> Result<Expr> {
        self.require_function(span, "a statement expression")?;
        let used = statements
            .iter()
            .rposition(|statement| !matches!(statement.kind, Syntax::Empty))
            .map_or(0, |last| last + 1);
        let mut outcome = Ok(());
        let block: Block = self.block(|this, block| {
            this.add_cleanup(CleanupAction::StatementExpression);
            for (index, statement) in statements.into_iter().enumerate() {
                match &statement.kind {
                    Syntax::Expr(last) if index + 1 == used => {
                        outcome = this.value(last).map(|value| block.value = Some(value))
                    }
                    _ => this.statement(statement, &mut block.statements),
                }
            }
        });
        outcome?;
        let ty = block.value.as_ref().map_or(Type::VOID, |value| value.ty);
        Ok(Expr { kind: ExprKind::Statements(Box::new(block)), ty, span })
    }
}
