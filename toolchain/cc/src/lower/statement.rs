//! Statements, and the cleanups that leaving a scope runs.

use tickrv_ir::{self as ir, Binary, Cond, Op, Value, debug};

use super::function::{Lowering, Storage};
use super::place::Place;
use crate::tree::*;

/// A `case` range of more values than this is tested by comparison.
const WIDEST_LISTED_RANGE: i128 = 256;
/// What `Alloca` gives.
const STACK_ALIGN: u32 = 16;

impl Lowering<'_, '_> {
    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            if self.is_over_limit(statement.span) {
                return;
            }
            self.locate(statement.span);
            self.statement(statement);
        }
    }

    /// Gives the value, if it is a statement expression.
    pub fn block(&mut self, block: &Block) -> Option<Value> {
        let outer = self.builder.loc.scope;
        let declares = |statement: &Statement| {
            matches!(statement.kind, StatementKind::Declare(..) | StatementKind::DeclareStatic(_))
        };
        if let Some(info) = self.debug.as_mut().filter(|_| block.statements.iter().any(declares))
            && let Ok(scope) = u16::try_from(info.scope_parents.len())
        {
            info.scope_parents.push(outer);
            self.builder.loc.scope = scope;
        }
        let value = self.block_contents(block);
        self.builder.loc.scope = outer;
        value
    }

    pub fn block_contents(&mut self, block: &Block) -> Option<Value> {
        self.statements(&block.statements);
        let value = block.value.as_ref().map(|value| self.own_value(value));
        if !self.builder.is_terminated() {
            self.run_cleanups(block.cleanups.0, block.cleanups.1);
        }
        value
    }

    fn run_cleanups(&mut self, from: CleanupScope, to: CleanupScope) {
        for cleanup in self.unit.cleanups_between(from, to).0 {
            match &cleanup.action {
                CleanupAction::Call(call) => self.effects(call),
                CleanupAction::StatementExpression => {}
                CleanupAction::Free(_) if cleanup.holds_alloca => {}
                &CleanupAction::Free(array) => {
                    if let Storage::Dynamic { mark, .. } = self.storage(array) {
                        let mark = self.load_slot(mark);
                        self.builder.inst(Op::StackRestore, ir::Type::Void, &[mark]);
                    }
                }
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match &statement.kind {
            StatementKind::Expr(expr) => self.effects(expr),
            StatementKind::Declare(local, initializer) => self.declare(*local, initializer.as_ref()),
            &StatementKind::DeclareStatic(id) => self.describe_static(id),
            StatementKind::Block(block) => _ = self.block(block),
            StatementKind::If(condition, then, otherwise) => {
                let (then_block, otherwise_block) = (self.builder.new_block(), self.builder.new_block());
                let end = if otherwise.is_empty() { otherwise_block } else { self.builder.new_block() };
                self.branch(condition, then_block, otherwise_block);
                self.builder.switch_to(then_block);
                self.statements(then);
                if !otherwise.is_empty() {
                    self.builder.jump(end, &[]);
                    self.builder.switch_to(otherwise_block);
                    self.statements(otherwise);
                }
                self.builder.continue_in(end);
            }
            StatementKind::Loop(iteration) => self.iteration(iteration),
            StatementKind::Switch(switch) => self.switch(switch),
            &StatementKind::Label(label) => {
                let block = self.block_of(label);
                self.builder.continue_in(block);
            }
            &StatementKind::Goto(label, cleanup) => {
                self.run_cleanups(cleanup, self.unit.labels[label].cleanup);
                let block = self.block_of(label);
                self.builder.jump(block, &[]);
            }
            StatementKind::ComputedGoto(address) => {
                let address = self.value(address);
                self.builder.computed_goto(address);
            }
            StatementKind::Return(value, cleanup) => {
                let value = value.as_ref().map(|value| self.value(value));
                if let (Some(address), Some(value)) = (self.result_address, value) {
                    self.store_plain(&Place::new(address, self.result, self.types.value_align(self.result)), value);
                }
                // A debugger stops at the closing brace, while the variables can still be seen.
                self.locate(self.body.end);
                self.run_cleanups(*cleanup, None);
                self.return_value(value);
            }
            StatementKind::Asm(asm) => self.asm(asm, statement.span),
        }
    }

    fn declare(&mut self, local: LocalId, initializer: Option<&Initializer>) {
        self.describe_local(local, false);
        if let Some(initializer) = initializer {
            let place = self.local(local);
            self.initialize(&place, initializer);
        } else if let (None, Storage::Dynamic { address, mark }) = (initializer, self.storage(local)) {
            let Local { ty, align, .. } = self.unit.locals[local];
            let state = self.builder.inst(Op::StackSave, ir::Type::I32, &[]);
            self.store_slot(mark, state);
            let mut size = self.size_of(ty);
            if align > STACK_ALIGN {
                size = self.builder.binary_imm(Binary::Add, size, align.into());
            }
            let mut start = self.builder.inst(Op::Alloca, ir::Type::I32, &[size]);
            if align > STACK_ALIGN {
                start = self.builder.binary_imm(Binary::Add, start, i64::from(align) - 1);
                start = self.builder.binary_imm(Binary::And, start, -i64::from(align));
            }
            self.store_slot(address, start);
        }
    }

    fn describe_static(&mut self, id: GlobalId) {
        let global = &self.unit.globals[id];
        if let (Some(info), Some(name)) = (&mut self.debug, global.name) {
            let variable = self.module.variable_info(name, global.ty, global.span, self.builder.loc.scope);
            info.locals.push(debug::Local {
                variable,
                storage: debug::Storage::Static(self.module.symbol(id)),
                is_parameter: false,
            });
        }
    }

    fn iteration(&mut self, iteration: &Loop) {
        let condition = iteration.condition.as_ref();
        // `do ... while (0)`, as macros write it, needs no blocks of its own.
        if !iteration.tests_first && condition.and_then(Expr::integer) == Some(0) {
            self.statements(&iteration.body);
            self.continue_if_used(iteration.next);
            return self.continue_if_used(iteration.end);
        }
        let start = self.builder.new_block();
        self.builder.continue_in(start);
        let test = |this: &mut Self, condition: &Expr, body: ir::Block| {
            let end = this.block_of(iteration.end);
            this.locate(condition.span);
            this.branch(condition, body, end);
        };
        if let Some(condition) = condition.filter(|_| iteration.tests_first) {
            let body = self.builder.new_block();
            test(self, condition, body);
            self.builder.switch_to(body);
        }
        self.statements(&iteration.body);
        self.continue_if_used(iteration.next);
        if let Some(step) = &iteration.step {
            self.locate(step.span);
            self.effects(step);
        }
        match condition.filter(|_| !iteration.tests_first) {
            Some(condition) => test(self, condition, start),
            None => self.builder.jump(start, &[]),
        }
        self.continue_if_used(iteration.end);
    }

    fn switch(&mut self, switch: &Switch) {
        let value = self.value(&switch.value);
        // Labels that follow one another share a block, so that the back end sees one target.
        let body = match &switch.body[..] {
            [Statement { kind: StatementKind::Block(block), .. }] => &block.statements,
            statements => statements,
        };
        let mut shared = rustc_hash::FxHashMap::default();
        for pair in body.windows(2).rev() {
            if let (&StatementKind::Label(first), &StatementKind::Label(second)) = (&pair[0].kind, &pair[1].kind) {
                shared.insert(first, shared.get(&second).copied().unwrap_or(second));
            }
        }
        let mut target = |label: LabelId| self.block_of(shared.get(&label).copied().unwrap_or(label));
        let default = target(switch.default.unwrap_or(switch.end));
        let (mut listed, mut wide) = (Vec::with_capacity(switch.cases.len()), Vec::new());
        for (&first, &(last, label)) in &switch.cases {
            let block = target(label);
            if last - first < WIDEST_LISTED_RANGE {
                listed.extend((first..=last).map(|case| (case as u64, block)));
            } else {
                wide.push((first, last, block));
            }
        }
        let unlisted = if wide.is_empty() { default } else { self.builder.new_block() };
        self.builder.switch(value, &listed, unlisted);
        if !wide.is_empty() {
            self.builder.switch_to(unlisted);
            for (first, last, block) in wide {
                let offset = self.builder.binary_imm(Binary::Sub, value, first as i64);
                let is_within = self.compare_with(Cond::ULe, offset, (last - first) as u64);
                let next = self.builder.new_block();
                self.builder.branch(is_within, block, next);
                self.builder.switch_to(next);
            }
            self.builder.jump(default, &[]);
        }
        self.statements(&switch.body);
        self.continue_if_used(switch.end);
    }
}
