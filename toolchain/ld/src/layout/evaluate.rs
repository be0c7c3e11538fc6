//! Evaluates a script's expressions and assignments, by the rules in "The Section of an Expression" of GNU ld's manual.

use tickrv_diagnostic::{Diagnostic, Result};

use super::{Layout, OutputId, Part, Step, Target};
use crate::Link;
use crate::input::{GlobalId, ScriptValue};
use crate::script::{Assignment, Binary, Content, Expression, Query, Span, Statement, Unary};

/// How much is known, and so how strict evaluation is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Loading,
    /// Every symbol is there, but no section has been placed.
    Early,
    /// The same, and each symbol that is used must have a value.
    Regions,
    /// A first, rough layout, which shows the sections that are empty.
    Marking,
    Sizing,
    Final,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    /// A plain number. It becomes an address in whichever section it is assigned in.
    Number,
    Absolute,
    Section(OutputId),
    /// Depends on something that has no value yet.
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Value {
    pub base: Base,
    pub offset: u64,
}

impl Value {
    const UNKNOWN: Self = Self { base: Base::Unknown, offset: 0 };

    fn number(offset: u64) -> Self {
        Self { base: Base::Number, offset }
    }

    fn absolute(offset: u64) -> Self {
        Self { base: Base::Absolute, offset }
    }
}

#[derive(Clone, Copy)]
pub struct Scope {
    pub section: Option<OutputId>,
    pub dot: u64,
}

impl Scope {
    pub const OUTSIDE: Self = Self::at(0);

    pub const fn at(dot: u64) -> Self {
        Self { section: None, dot }
    }

    fn base(self) -> Base {
        self.section.map_or(Base::Absolute, Base::Section)
    }

    /// Outside output sections every number is an address.
    fn constant(self, value: u64) -> Value {
        if self.section.is_none() { Value::absolute(value) } else { Value::number(value) }
    }
}

/// Rounds up; `to` need not be a power of two.
pub fn align(value: u64, to: u64) -> u64 {
    value.checked_next_multiple_of(to).unwrap_or(value)
}

impl Layout<'_> {
    pub fn address_of(&self, value: Value) -> u64 {
        match value.base {
            Base::Section(id) => self.outputs[id].address.wrapping_add(value.offset),
            _ => value.offset,
        }
    }

    fn relative(&self, address: u64, scope: Scope) -> Value {
        let start = Value { base: scope.base(), offset: 0 };
        Value { offset: address.wrapping_sub(self.address_of(start)), ..start }
    }
}

impl<'a> Link<'a> {
    /// An expression's value as an address, for places that cannot wait for a symbol.
    pub(crate) fn address_at(&mut self, expression: &Expression<'a>, dot: u64) -> Result<u64> {
        let value = self.evaluate(expression, Scope::at(dot))?;
        Ok(self.layout.address_of(value))
    }

    pub(crate) fn constant(&mut self, expression: &Expression<'a>) -> Result<u64> {
        self.address_at(expression, 0)
    }

    /// Reads the whole script once for its symbols, with the sections where they were last put.
    pub(super) fn assign_all(&mut self, phase: Phase) -> Result<()> {
        self.layout.phase = phase;
        self.layout.round += 1;
        let mut dot = 0;
        for index in 0..self.layout.steps.len() {
            match self.layout.steps[index] {
                Step::Statement(statement) => dot = self.execute(statement, Scope::at(dot))?,
                Step::Output(id) if phase < Phase::Marking => {
                    for content in &self.layout.outputs[id].description.contents {
                        match content {
                            Content::Statement(statement) => _ = self.execute(statement, Scope::OUTSIDE)?,
                            Content::Data { value, .. } => _ = self.constant(value)?,
                            _ => {}
                        }
                    }
                }
                Step::Output(id) if self.layout.outputs[id].exists => {
                    self.assign_within(id)?;
                    let output = &self.layout.outputs[id];
                    dot = if output.is_ignored() { dot } else { output.address.wrapping_add(output.footprint()) };
                }
                Step::Output(_) => {}
            }
        }
        Ok(())
    }

    fn assign_within(&mut self, id: OutputId) -> Result<()> {
        for index in 0..self.layout.outputs[id].items.len() {
            let output = &self.layout.outputs[id];
            let dot = output.address.wrapping_add(output.items[index].start);
            match output.items[index].part {
                Part::Statement(statement) => _ = self.execute(statement, Scope { section: Some(id), dot })?,
                Part::Data { value, .. } | Part::Fill(crate::script::Fill::Word(value)) => {
                    self.layout.outputs[id].items[index].value = self.address_at(value, dot)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns the new location counter.
    pub(super) fn execute(&mut self, statement: &'a Statement<'a>, scope: Scope) -> Result<u64> {
        match statement {
            Statement::Assign(assignment) => self.assign(assignment, scope)?,
            Statement::Check(assertion) => _ = self.evaluate(assertion, scope)?,
            Statement::Move { to, .. } => match self.evaluate(to, scope)? {
                Value { base: Base::Unknown, .. } => {}
                Value { base: Base::Number, offset } => {
                    return Ok(self.layout.address_of(Value { base: scope.base(), offset }));
                }
                address => return Ok(self.layout.address_of(address)),
            },
        }
        Ok(scope.dot)
    }

    pub(crate) fn is_provided(&self, assignment: &Assignment<'a>) -> bool {
        self.globals.find(assignment.name.text()).map(|id| &self.globals[id]).is_some_and(|global| {
            let by_this = |script: ScriptValue<'a>| script.by.is_some_and(|by| std::ptr::eq(by, assignment));
            global.is_referenced && global.definition.is_none() && global.script.is_none_or(by_this)
        })
    }

    pub(super) fn assign(&mut self, assignment: &'a Assignment<'a>, scope: Scope) -> Result<()> {
        if assignment.provide && !self.is_provided(assignment) {
            return Ok(());
        }
        let id = self.globals.intern(assignment.name.text());
        if self.would_accumulate(id, assignment) {
            return Ok(());
        }
        let mut value = self.evaluate(&assignment.value, scope)?;
        match value.base {
            Base::Unknown if self.globals[id].is_defined() => return Ok(()),
            // An archive may still supply it.
            Base::Unknown if self.globals[id].is_referenced && self.layout.phase == Phase::Loading => return Ok(()),
            Base::Unknown | Base::Number => value.base = scope.base(),
            _ => {}
        }
        let alias_of = match assignment.value {
            Expression::Symbol(name) => self.globals.find(name.text()).and_then(|source| {
                self.globals[source].script.map_or(self.globals[source].definition, |script| script.alias_of)
            }),
            _ => None,
        };
        self.globals[id].is_hidden |= assignment.hidden;
        self.globals[id].script = Some(ScriptValue { value, by: Some(assignment), round: self.layout.round, alias_of });
        Ok(())
    }

    /// `x = x + 1` is done once, at the end, unless the script has set `x` earlier in this reading.
    fn would_accumulate(&self, id: GlobalId, assignment: &Assignment<'a>) -> bool {
        let global = &self.globals[id];
        let is_fresh = global.script.is_some_and(|script| script.by.is_none_or(|by| !std::ptr::eq(by, assignment)));
        if self.layout.phase == Phase::Final || is_fresh || global.definition.is_none() {
            return false;
        }
        let mut mentions_itself = false;
        assignment.value.visit(&mut |part| {
            mentions_itself |= matches!(part, Expression::Symbol(name) if name.text() == global.name);
        });
        mentions_itself
    }

    pub(super) fn evaluate(&mut self, expression: &Expression<'a>, scope: Scope) -> Result<Value> {
        let phase = self.layout.phase;
        Ok(match expression {
            Expression::Number(number) => scope.constant(*number),
            Expression::PageSize => Value::number(self.options.page_size()),
            Expression::Dot => self.layout.relative(scope.dot, scope),
            Expression::Symbol(name) => self.symbol_value(*name, scope)?,
            Expression::SizeOfHeaders => Value::number(self.size_of_headers()),
            Expression::Query(query, name) => self.query(*query, *name, scope)?,
            Expression::Unary(operation, operand) => {
                let operand = self.evaluate(operand, scope)?;
                if operand.base == Base::Unknown { operand } else { self.unary(*operation, operand, scope) }
            }
            Expression::Chain(first, rest) => {
                let mut left = self.evaluate(first, scope)?;
                for (operation, sign, right) in rest {
                    let right = self.evaluate(right, scope)?;
                    let is_known = left.base != Base::Unknown && right.base != Base::Unknown;
                    left =
                        if is_known { self.binary(*operation, *sign, [left, right], scope)? } else { Value::UNKNOWN };
                }
                left
            }
            Expression::Choice(parts) => match self.evaluate(&parts[0], scope)? {
                Value { base: Base::Unknown, .. } => Value::UNKNOWN,
                condition => self.evaluate(&parts[if condition.offset != 0 { 1 } else { 2 }], scope)?,
            },
            Expression::SegmentStart(segment, otherwise) => {
                let of_section = |(name, _): &&(String, u32)| name.strip_prefix('.') == Some(segment.text());
                let given = match segment.text() {
                    "text-segment" => self.options.text_segment,
                    _ => self.options.section_starts.iter().rfind(of_section).map(|&(_, address)| address),
                };
                let address = self.address_at(otherwise, scope.dot)?;
                self.layout.relative(given.map_or(address, u64::from), scope)
            }
            Expression::Assert { keyword, condition, message } => {
                let value = self.evaluate(condition, scope)?;
                if phase == Phase::Final && value.offset == 0 {
                    self.layout.problems.push(keyword.error(message.trim()));
                }
                value
            }
        })
    }

    /// An error if it is too late for things to change, and otherwise an unknown value.
    fn not_yet(&self, error: impl FnOnce() -> Diagnostic) -> Result<Value> {
        if matches!(self.layout.phase, Phase::Regions | Phase::Final) { Err(error()) } else { Ok(Value::UNKNOWN) }
    }

    fn symbol_value(&mut self, name: Span<'a>, scope: Scope) -> Result<Value> {
        let id = self.globals.intern_wrapped(name.text());
        self.globals.need(id, None);
        let value = match (self.globals[id].script, self.global_target(id)) {
            (Some(script), _) => script.value,
            (None, Target::At { address, output: Some(id), .. }) => {
                self.layout.relative(address, Scope { section: Some(id), dot: 0 })
            }
            (None, Target::At { address, .. }) => Value::absolute(address),
            (None, Target::Removed { offset, .. }) => Value::absolute(offset.into()),
            (None, Target::Undefined) => {
                return self.not_yet(|| name.error(format!("undefined symbol `{}` in an expression", name.text())));
            }
        };
        Ok(if value.base == Base::Absolute { scope.constant(value.offset) } else { value })
    }

    fn query(&mut self, query: Query, name: Span<'a>, scope: Scope) -> Result<Value> {
        let layout = &self.layout;
        match query {
            Query::Defined => {
                let id = self.globals.intern_wrapped(name.text());
                let global = &self.globals[id];
                let is_assigned = global.script.is_some_and(|it| it.by.is_none() || it.round == layout.round);
                Ok(Value::number((global.definition.is_some() || is_assigned).into()))
            }
            Query::Origin | Query::Length if layout.phase == Phase::Loading => Ok(Value::UNKNOWN),
            Query::Origin => Ok(layout.relative(layout.regions[layout.region_named(name)?].origin, scope)),
            Query::Length => Ok(Value::number(layout.regions[layout.region_named(name)?].length)),
            _ => {
                let Some(id) = layout.named(name.text()).filter(|_| layout.phase >= Phase::Marking) else {
                    return self.not_yet(|| name.error(format!("there is no output section `{}`", name.text())));
                };
                let output = &layout.outputs[id];
                Ok(match query {
                    Query::Address => Value { base: Base::Section(id), offset: 0 },
                    Query::LoadAddress => Value::absolute(output.load_address),
                    Query::Size => Value::number(output.size),
                    _ => Value::number(if output.exists { output.alignment } else { 0 }),
                })
            }
        }
    }

    fn unary(&mut self, operation: Unary, operand: Value, scope: Scope) -> Value {
        let (layout, value) = (&mut self.layout, operand.offset);
        let offset = match operation {
            Unary::Negate => value.wrapping_neg(),
            Unary::Not => (value == 0).into(),
            Unary::Complement => !value,
            Unary::Log2Ceiling => value.checked_next_power_of_two().map_or(64, u64::trailing_zeros).into(),
            Unary::Absolute => return Value::absolute(layout.address_of(operand)),
            Unary::AlignDot => return layout.relative(align(scope.dot, value), scope),
            Unary::Next => return Value::absolute(align(scope.dot, layout.address_of(operand))),
            Unary::DataSegmentEnd => layout.data_segment.end_at(value),
        };
        Value { offset, ..operand }
    }

    fn binary(&mut self, operation: Binary, sign: Span<'a>, operands: [Value; 2], scope: Scope) -> Result<Value> {
        let [left, right] = match operands.map(|operand| operand.base) {
            [left, right] if left == right || left == Base::Number || right == Base::Number => operands,
            _ => operands.map(|operand| Value::absolute(self.layout.address_of(operand))),
        };
        let base = if right.base == Base::Number { left.base } else { right.base };
        let (a, b) = (left.offset, right.offset);
        let address = |offset| Ok(Value { base, offset });
        let truth = |holds: bool| Ok(Value::number(holds.into()));
        // Two addresses in one section give a distance.
        let sum = |offset| if left.base == right.base { Ok(scope.constant(offset)) } else { address(offset) };
        match operation {
            Binary::Divide | Binary::Remainder if b == 0 => self.not_yet(|| sign.error("division by zero")),
            Binary::Divide => sum((a as i64).wrapping_div(b as i64) as u64),
            Binary::Remainder => sum((a as i64).wrapping_rem(b as i64) as u64),
            Binary::Add => sum(a.wrapping_add(b)),
            Binary::Subtract => sum(a.wrapping_sub(b)),
            Binary::Multiply => sum(a.wrapping_mul(b)),
            Binary::ShiftLeft => sum(a.wrapping_shl(b as u32)),
            Binary::ShiftRight => sum(a.wrapping_shr(b as u32)),
            Binary::BitAnd => sum(a & b),
            Binary::BitOr => sum(a | b),
            Binary::BitXor => sum(a ^ b),
            Binary::Equal => truth(a == b),
            Binary::NotEqual => truth(a != b),
            Binary::Less => truth(a < b),
            Binary::LessOrEqual => truth(a <= b),
            Binary::Greater => truth(a > b),
            Binary::GreaterOrEqual => truth(a >= b),
            Binary::And => truth(a != 0 && b != 0),
            Binary::Or => truth(a != 0 || b != 0),
            Binary::Max => address(a.max(b)),
            Binary::Min => address(a.min(b)),
            Binary::Align => address(align(a, b)),
            Binary::DataSegmentAlign => address(self.layout.data_segment.start_after(scope.dot, a, b)),
            // Nothing is made read-only after relocation, so there is nothing to pad.
            Binary::DataSegmentRelroEnd => address(b),
        }
    }
}
