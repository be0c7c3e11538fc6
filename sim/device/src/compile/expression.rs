//! Expressions and calls. The operators, and the functions on integers, are those of instruction descriptions.

use tickrv_isa::syntax::{Kind, Parsed, Token, binding_power, operation};
use tickrv_isa::{Binary, Unary, Width};

use super::{Compiler, Symbol, Value};
use crate::code::{Fifo, Op, Request, Routine, Slot};

const MAX_CALL_DEPTH: u32 = 16;

/// A function that reaches outside the device, with its number of arguments and whether it gives a value.
fn request_named(name: &str) -> Option<(Request, usize, bool)> {
    Some(match name {
        "send" => (Request::Send, 1, false),
        "exit" => (Request::Exit, 1, false),
        "reset" => (Request::Reset, 0, false),
        "wait" => (Request::Wait, 1, false),
        "is_memory" => (Request::IsMemory, 2, true),
        "load8" => (Request::Load(Width::Byte), 1, true),
        "load16" => (Request::Load(Width::Half), 1, true),
        "load32" => (Request::Load(Width::Word), 1, true),
        "store8" => (Request::Store(Width::Byte), 2, false),
        "store16" => (Request::Store(Width::Half), 2, false),
        "store32" => (Request::Store(Width::Word), 2, false),
        _ => return None,
    })
}

impl<'a> Compiler<'a> {
    pub fn expression(&mut self) -> Parsed<Value> {
        self.operators_above(0)
    }

    pub fn expression_slot(&mut self) -> Parsed<Slot> {
        let value = self.expression()?;
        self.slot_of(value)
    }

    /// An expression of numbers and parameters, in `range`.
    pub fn constant(&mut self, what: &str, range: std::ops::RangeInclusive<u32>) -> Parsed<u32> {
        let first = self.tokens.next;
        if self.tokens.at_line_end() {
            return self.tokens.expected(what);
        }
        match self.expression()? {
            Value::Constant(constant) if range.contains(&constant) => Ok(constant),
            Value::Constant(_) => first.error(format!("{what} must be from {} to {}", range.start(), range.end())),
            Value::In(_) => first.error(format!("{what} must be a constant")),
        }
    }

    fn operators_above(&mut self, floor: u8) -> Parsed<Value> {
        let mut left = self.nested(Self::term)?;
        while let Some(power) = binding_power(self.tokens.next.text).filter(|&power| power > floor) {
            left = match self.tokens.advance().text {
                operator @ ("&&" | "||") => self.short_circuit(left, operator == "&&", power)?,
                operator => {
                    let right = self.operators_above(power)?;
                    self.operator(operator, left, right)?
                }
            };
        }
        Ok(left)
    }

    fn short_circuit(&mut self, left: Value, is_and: bool, power: u8) -> Parsed<Value> {
        let left = self.binary(Binary::NotEqual, left, Value::Constant(0))?;
        let (start, condition) = (self.out.code.len(), self.slot_of(left)?);
        let to = if let Value::In(own) = left { own } else { self.temporary()? };
        let skip = self.jump(if is_and {
            Op::JumpUnless { condition, target: 0 }
        } else {
            Op::JumpIf { condition, target: 0 }
        });
        let right = self.operators_above(power)?;
        if let Value::Constant(left) = left {
            if (left != 0) != is_and {
                self.out.code.truncate(start);
                return Ok(Value::Constant(left));
            }
            self.land(skip);
            return self.binary(Binary::NotEqual, right, Value::Constant(0));
        }
        let (a, b) = (self.slot_of(right)?, self.slot_of(Value::Constant(0))?);
        self.emit(Op::Binary { op: Binary::NotEqual, to, a, b });
        self.land(skip);
        Ok(Value::In(to))
    }

    pub fn operator(&mut self, operator: &str, a: Value, b: Value) -> Parsed<Value> {
        let (op, is_swapped) = operation(operator);
        if is_swapped { self.binary(op, b, a) } else { self.binary(op, a, b) }
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Parsed<Value> {
        if let (Value::Constant(a), Value::Constant(b)) = (a, b) {
            return Ok(Value::Constant(op.apply(a, b)));
        }
        let (a, b) = (self.slot_of(a)?, self.slot_of(b)?);
        self.compute(|to| Op::Binary { op, to, a, b })
    }

    fn term(&mut self) -> Parsed<Value> {
        match (self.tokens.next.kind, self.tokens.next.text) {
            (Kind::Number, _) => self.tokens.number().map(Value::Constant),
            (Kind::Name, "if") => self.selection(),
            (Kind::Name, _) => {
                let name = self.tokens.advance();
                if self.tokens.next.text != "(" || self.tokens.next.starts_line {
                    let index = self.subscript(name)?;
                    return self.variable(name, index);
                }
                self.call(name)?.map_or_else(|| name.error(format!("`{}` gives no value", name.text)), Ok)
            }
            (_, "(") => self.between("(", ")"),
            (_, operator @ ("-" | "~" | "!")) => {
                self.tokens.advance();
                let value = self.nested(Self::term)?;
                match operator {
                    "-" => self.binary(Binary::Subtract, Value::Constant(0), value),
                    "~" => self.binary(Binary::Xor, value, Value::Constant(!0)),
                    _ => self.binary(Binary::Equal, value, Value::Constant(0)),
                }
            }
            _ => self.tokens.expected("a value"),
        }
    }

    fn between(&mut self, open: &str, close: &str) -> Parsed<Value> {
        self.tokens.expect(open)?;
        let value = self.expression()?;
        self.tokens.expect(close)?;
        Ok(value)
    }

    /// `if c { a } else { b }` as a value.
    fn selection(&mut self) -> Parsed<Value> {
        self.tokens.expect("if")?;
        let test = self.expression()?;
        let (condition, to) = (self.slot_of(test)?, self.temporary()?);
        let to_else = self.jump(Op::JumpUnless { condition, target: 0 });
        let then = self.between("{", "}")?;
        self.copy(to, then)?;
        let to_end = self.jump(Op::Jump { target: 0 });
        self.land(to_else);
        self.tokens.expect("else")?;
        let otherwise =
            if self.tokens.next.text == "if" { self.nested(Self::selection)? } else { self.between("{", "}")? };
        self.copy(to, otherwise)?;
        self.land(to_end);
        Ok(match (test, then, otherwise) {
            (Value::Constant(0), _, chosen @ Value::Constant(_))
            | (Value::Constant(1..), chosen @ Value::Constant(_), _) => chosen,
            _ => Value::In(to),
        })
    }

    /// The `[INDEX]` that follows the name of an array.
    pub fn subscript(&mut self, name: Token<'a>) -> Parsed<Option<Slot>> {
        let Symbol::Array(_) = self.symbol(name)? else { return Ok(None) };
        let index = self.between("[", "]")?;
        self.slot_of(index).map(Some)
    }

    pub fn variable(&mut self, name: Token<'a>, index: Option<Slot>) -> Parsed<Value> {
        match (self.symbol(name)?, index) {
            (Symbol::Constant(constant), _) => Ok(Value::Constant(constant)),
            (Symbol::Local(slot) | Symbol::Bits { slot, shift: 0, mask: u32::MAX }, _) => Ok(Value::In(slot)),
            (Symbol::Bits { slot, shift, mask }, _) => self.extract(slot, shift, mask),
            (Symbol::Formula { routine, calls, shift, mask }, _) => {
                self.call_routine(name, routine, calls)?;
                self.extract(routine.result, shift, mask)
            }
            (Symbol::Array(array), Some(index)) => self.compute(|to| Op::Element { to, array, index }),
            (Symbol::Signal(signal), _) => Ok(Value::In(self.out.signals[usize::from(signal)].slot)),
            (Symbol::Cycles { shift }, _) => self.compute(|to| Op::Cycles { to, shift }),
            (Symbol::Hart(register), _) => self.ask(Request::Read(register), &[]),
            _ => name.error(format!("`{}` has no value of its own: it is a FIFO, an event or a function", name.text)),
        }
    }

    fn extract(&mut self, from: Slot, shift: u8, mask: u32) -> Parsed<Value> {
        self.compute(|to| Op::Extract { to, from, shift, mask: mask >> shift })
    }

    pub fn ask(&mut self, request: Request, values: &[Value]) -> Parsed<Value> {
        let mut arguments = [Slot::ARGUMENTS[0]; 2];
        for (argument, &value) in arguments.iter_mut().zip(values) {
            *argument = self.slot_of(value)?;
        }
        self.compute(|to| Op::Ask { request, to, arguments })
    }

    fn call_routine(&mut self, name: Token<'a>, routine: Routine, calls: u32) -> Parsed<()> {
        if calls == MAX_CALL_DEPTH {
            return name.error(format!("calls go more than {MAX_CALL_DEPTH} deep"));
        }
        self.calls = self.calls.max(calls + 1);
        self.emit(Op::Call { start: routine.start, end: routine.end });
        Ok(())
    }

    /// The rest of a call's arguments, which must be `count`.
    fn arguments(&mut self, name: Token<'a>, count: usize, follows_one: bool) -> Parsed<Vec<Value>> {
        let mut values = Vec::new();
        while !self.tokens.eat(")") {
            if follows_one || !values.is_empty() {
                self.tokens.expect(",")?;
            }
            values.push(self.expression()?);
        }
        if values.len() != count {
            let [count, found] = [count, values.len()].map(|number| number + usize::from(follows_one));
            return name.error(format!("`{}` takes {count} arguments, not {found}", name.text));
        }
        Ok(values)
    }

    /// Gives `None` for a function that has no value.
    pub fn call(&mut self, name: Token<'a>) -> Parsed<Option<Value>> {
        self.tokens.expect("(")?;
        if let Some(&Symbol::Function { routine, parameters, calls }) = self.globals.get(name.text) {
            for (index, value) in (0..).zip(self.arguments(name, parameters.length as usize, false)?) {
                self.copy(parameters.first.plus(index), value)?;
            }
            self.call_routine(name, routine, calls)?;
            self.compute(|to| Op::Copy { to, from: routine.result }).map(Some)
        } else if let Some((request, count, gives_value)) = request_named(name.text) {
            let values = self.arguments(name, count, false)?;
            Ok(Some(self.ask(request, &values)?).filter(|_| gives_value))
        } else if let Some(op) = Binary::from_name(name.text) {
            let values = self.arguments(name, 2, false)?;
            self.binary(op, values[0], values[1]).map(Some)
        } else if let Some(op) = Unary::from_name(name.text) {
            match self.arguments(name, 1, false)?[0] {
                Value::Constant(a) => Ok(Some(Value::Constant(op.apply(a)))),
                Value::In(a) => self.compute(|to| Op::Unary { op, to, a }).map(Some),
            }
        } else if matches!(name.text, "push" | "pop" | "front" | "length" | "full" | "clear") {
            let subject = self.tokens.name()?;
            let Symbol::Fifo(fifo) = self.symbol(subject)? else { return subject.error("expected the name of a FIFO") };
            self.on_fifo(name, fifo)
        } else if matches!(name.text, "schedule" | "cancel" | "scheduled" | "remaining") {
            let subject = self.tokens.name()?;
            let Symbol::Event(event) = self.symbol(subject)? else {
                return subject.error("expected the name of an event");
            };
            self.on_event(name, event)
        } else {
            name.error(format!("unknown function `{}`", name.text))
        }
    }

    fn on_fifo(&mut self, name: Token<'a>, fifo: Fifo) -> Parsed<Option<Value>> {
        let values = self.arguments(name, (name.text == "push").into(), true)?;
        let from = self.slot_of(values.first().copied().unwrap_or(Value::Constant(0)))?;
        match name.text {
            "push" => self.emit(Op::Push { fifo, from }),
            "clear" => self.emit(Op::Set { to: fifo.length, from, shift: 0, mask: !0 }),
            "length" => return self.compute(|to| Op::Copy { to, from: fifo.length }).map(Some),
            "full" => {
                return self.binary(Binary::Equal, Value::In(fifo.length), Value::Constant(fifo.capacity)).map(Some);
            }
            other => return self.compute(|to| Op::Front { to, fifo, pops: other == "pop" }).map(Some),
        }
        Ok(None)
    }

    fn on_event(&mut self, name: Token<'a>, event: u8) -> Parsed<Option<Value>> {
        let values = self.arguments(name, (name.text == "schedule").into(), true)?;
        let op = match name.text {
            "schedule" => Op::Schedule { event, delay: self.slot_of(values[0])? },
            "cancel" => Op::Cancel { event },
            "scheduled" => return self.compute(|to| Op::Scheduled { to, event }).map(Some),
            _ => return self.compute(|to| Op::Remaining { to, event }).map(Some),
        };
        self.emit(op);
        Ok(None)
    }
}
