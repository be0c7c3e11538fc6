//! Expressions and calls of primitives.

use smallvec::SmallVec;

use super::Parsed;
use super::behaviour::Builder;
use super::operator::{binding_power, operation};
use super::tokens::{Kind, Token};
use crate::{Binary, FloatOp, Node, OperandKind, SystemCall, Unary, Value, Width};

fn load_named(name: &str) -> Option<(Width, bool)> {
    Some(match name {
        "load8" => (Width::Byte, false),
        "load8_signed" => (Width::Byte, true),
        "load16" => (Width::Half, false),
        "load16_signed" => (Width::Half, true),
        "load32" => (Width::Word, false),
        _ => return None,
    })
}

fn store_named(name: &str) -> Option<Width> {
    Some(match name {
        "store8" => Width::Byte,
        "store16" => Width::Half,
        "store32" => Width::Word,
        _ => return None,
    })
}

fn on_floats<T>(operator: Token<'_>, function: &str) -> Parsed<T> {
    let symbol = operator.text;
    operator.error(format!("`{symbol}` works on integers: use `{function}`, or `bits(x)` for a float's encoding"))
}

impl<'a> Builder<'a, '_> {
    pub fn expression(&mut self) -> Parsed<Value> {
        self.operators_above(0)
    }

    fn operators_above(&mut self, floor: u8) -> Parsed<Value> {
        let mut left = self.nested(Self::term)?;
        while let Some(power) = binding_power(self.tokens.next.text).filter(|&power| power > floor) {
            let operator = self.tokens.advance();
            let right = if matches!(operator.text, "&&" | "||") && !self.is_formula {
                // A load or a trap on the right happens only if the left side leaves the answer open.
                let is_open = if operator.text == "&&" { self.truth(left)? } else { self.not(left)? };
                self.guarded(is_open, |this| this.operators_above(power))?
            } else {
                self.operators_above(power)?
            };
            self.check_integers(operator, left, right)?;
            left = self.binary(operator.text, left, right)?;
        }
        Ok(left)
    }

    fn is_float(&self, value: Value) -> bool {
        match self.nodes[usize::from(value)] {
            Node::Read(index) => {
                self.operands.get(usize::from(index)).is_some_and(|it| it.kind == OperandKind::FloatRegister)
            }
            Node::Float { op, .. } => op.gives_float(),
            Node::Unary(Unary::FloatNegate, _) | Node::Binary(Binary::CopySign | Binary::XorSign, ..) => true,
            Node::Constant(_) => self.float_constants.contains(&value),
            _ => false,
        }
    }

    /// Operators work on integers, so one between two floats is nearly always a mistake.
    pub fn check_integers(&self, operator: Token<'a>, a: Value, b: Value) -> Parsed<()> {
        let function = match operator.text {
            "+" | "+=" => "fadd",
            "-" | "-=" => "fsub",
            "*" | "*=" => "fmul",
            "/" => "fdiv",
            "<" | ">" => "flt",
            "<=" | ">=" => "fle",
            _ => return Ok(()),
        };
        if self.is_float(a) && self.is_float(b) { on_floats(operator, function) } else { Ok(()) }
    }

    pub fn binary(&mut self, operator: &str, a: Value, b: Value) -> Parsed<Value> {
        let (a, b) = if matches!(operator, "&&" | "||") { (self.truth(a)?, self.truth(b)?) } else { (a, b) };
        let (op, is_swapped) = operation(operator);
        self.pure(if is_swapped { Node::Binary(op, b, a) } else { Node::Binary(op, a, b) })
    }

    /// Whether the node is a comparison, or joins two.
    fn is_truth(&self, value: Value, joins: u32) -> bool {
        match self.nodes[usize::from(value)] {
            Node::Binary(Binary::And | Binary::Or, a, b) if joins > 0 => {
                self.is_truth(a, joins - 1) && self.is_truth(b, joins - 1)
            }
            Node::Binary(op, ..) => op.is_comparison(),
            _ => false,
        }
    }

    /// The value as 0 or 1.
    pub fn truth(&mut self, value: Value) -> Parsed<Value> {
        if self.is_truth(value, 6) {
            return Ok(value);
        }
        let zero = self.pure(Node::Constant(0))?;
        self.binary("!=", value, zero)
    }

    pub fn not(&mut self, value: Value) -> Parsed<Value> {
        let zero = self.pure(Node::Constant(0))?;
        self.binary("==", value, zero)
    }

    fn term(&mut self) -> Parsed<Value> {
        match (self.tokens.next.kind, self.tokens.next.text) {
            _ if self.tokens.at_float() => {
                let bits = self.tokens.float()?;
                let constant = self.pure(Node::Constant(bits))?;
                // Zero is an integer as well.
                if bits != 0 && !self.float_constants.contains(&constant) {
                    self.float_constants.push(constant);
                }
                Ok(constant)
            }
            (Kind::Number, _) => {
                let number = self.tokens.number()?;
                self.pure(Node::Constant(number))
            }
            (Kind::Name, "if") => self.selection(),
            (Kind::Name, _) => {
                let name = self.tokens.advance();
                if self.tokens.next.text == "(" && !self.tokens.next.starts_line {
                    self.call(name)
                } else {
                    self.variable(name)
                }
            }
            (_, "(") => self.between("(", ")"),
            (_, operator @ ("-" | "~" | "!")) => {
                let token = self.tokens.advance();
                let value = self.nested(Self::term)?;
                if operator == "-" && self.is_float(value) {
                    return on_floats(token, "fneg");
                }
                let constant = self.pure(Node::Constant(if operator == "~" { u32::MAX } else { 0 }))?;
                match operator {
                    "-" => self.binary("-", constant, value),
                    "~" => self.binary("^", value, constant),
                    _ => self.not(value),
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
        let condition = self.expression()?;
        let condition = self.truth(condition)?;
        let then = self.guarded(condition, |this| this.between("{", "}"))?;
        self.tokens.expect("else")?;
        let fails = self.not(condition)?;
        let otherwise = self.guarded(fails, |this| match this.tokens.next.text {
            "if" => this.selection(),
            _ => this.between("{", "}"),
        })?;
        self.pure(Node::Select { condition, then, otherwise })
    }

    /// Exactly `count` arguments, at most three; the spare places repeat the first.
    fn arguments(&mut self, name: Token<'a>, count: usize) -> Parsed<[Value; 3]> {
        self.tokens.expect("(")?;
        let mut values: SmallVec<[Value; 3]> = SmallVec::new();
        while !self.tokens.eat(")") {
            if !values.is_empty() {
                self.tokens.expect(",")?;
            }
            values.push(self.expression()?);
        }
        if values.len() != count {
            return name.error(format!("`{}` takes {count} arguments, not {}", name.text, values.len()));
        }
        let spare = match values.first() {
            Some(&first) => first,
            None => self.pure(Node::Constant(0))?,
        };
        Ok(std::array::from_fn(|index| values.get(index).copied().unwrap_or(spare)))
    }

    fn call(&mut self, name: Token<'a>) -> Parsed<Value> {
        let guard = self.guard;
        if let Some(op) = Unary::from_name(name.text) {
            let [a, ..] = self.arguments(name, 1)?;
            self.pure(Node::Unary(op, a))
        } else if let Some(op) = Binary::from_name(name.text) {
            let [a, b, _] = self.arguments(name, 2)?;
            self.pure(Node::Binary(op, a, b))
        } else if name.text == "select" {
            let [condition, then, otherwise] = self.arguments(name, 3)?;
            self.pure(Node::Select { condition, then, otherwise })
        } else if name.text == "bits" {
            let [a, ..] = self.arguments(name, 1)?;
            let zero = self.pure(Node::Constant(0))?;
            // Pushed as it is, or a constant would fold back into the float.
            self.push(Node::Binary(Binary::Or, a, zero))
        } else if self.is_formula {
            name.error(format!("a formula has no function `{}`", name.text))
        } else if name.text == "number" {
            self.tokens.expect("(")?;
            let operand = self.tokens.name()?;
            self.tokens.expect(")")?;
            match self.operand_named(operand.text) {
                Some(index) => self.pure(Node::Field(index)),
                None => operand.error(format!("`{}` is not an operand of this instruction", operand.text)),
            }
        } else if let Some(op) = FloatOp::from_name(name.text) {
            let mut arguments = self.arguments(name, op.arity())?;
            if let Some(condition) = guard {
                // Every operation is exact on 1.0, whether it takes those bits for a float or an integer.
                let otherwise = self.pure(Node::Constant(1f32.to_bits()))?;
                for argument in &mut arguments {
                    *argument = self.pure(Node::Select { condition, then: *argument, otherwise })?;
                }
            }
            self.push(Node::Float { op, arguments })
        } else if let Some((width, signed)) = load_named(name.text) {
            let [address, ..] = self.arguments(name, 1)?;
            self.push(Node::Load { width, signed, address, guard })
        } else if let Some((call, count)) = SystemCall::from_name(name.text) {
            let [a, b, _] = self.arguments(name, count)?;
            self.push(Node::System { call, arguments: [a, b], guard })
        } else {
            name.error(format!("unknown function `{}`", name.text))
        }
    }

    /// A call that stands as a statement.
    pub fn effect(&mut self) -> Parsed<()> {
        if self.tokens.second().text != "(" {
            return self.tokens.expected("a statement");
        }
        let name = self.tokens.name()?;
        if let Some(width) = store_named(name.text) {
            let [address, value, _] = self.arguments(name, 2)?;
            return self.defer(Node::Store { width, address, value, guard: self.guard });
        }
        let result = self.call(name)?;
        match self.nodes[usize::from(result)] {
            Node::System { .. } | Node::Load { .. } => Ok(()),
            _ => name.error(format!("the result of `{}` is not used", name.text)),
        }
    }
}
