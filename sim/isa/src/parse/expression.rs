//! Expressions and calls of primitives.

use smallvec::SmallVec;

use super::Parsed;
use super::behaviour::Builder;
use super::operator::{binding_power, operation};
use super::tokens::{Kind, Token};
use crate::{Binary, FloatOp, Node, Precision, Size, SystemCall, Unary, Value, Wide};

fn load_named(name: &str) -> Option<(Size, bool)> {
    Some(match name {
        "load8" => (Size::Byte, false),
        "load8_signed" => (Size::Byte, true),
        "load16" => (Size::Half, false),
        "load16_signed" => (Size::Half, true),
        "load32" => (Size::Word, false),
        "load64" => (Size::Double, false),
        _ => return None,
    })
}

fn store_named(name: &str) -> Option<Size> {
    Some(match name {
        "store8" => Size::Byte,
        "store16" => Size::Half,
        "store32" => Size::Word,
        "store64" => Size::Double,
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

    pub fn word_expression(&mut self) -> Parsed<Value> {
        let (first, value) = (self.tokens.next, self.expression()?);
        self.check_word(first, value).map(|()| value)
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
            left = self.binary(operator, operator.text, left, right)?;
        }
        Ok(left)
    }

    pub fn is_float(&self, value: Value) -> bool {
        match self.nodes[usize::from(value)] {
            Node::Read(_) => self.is_wide(value),
            Node::Wide(Wide::Unbox | Wide::FloatNegate | Wide::CopySign | Wide::XorSign, ..) => true,
            Node::Float { op, .. } => op.gives_float(),
            Node::Unary(Unary::FloatNegate, _) | Node::Binary(Binary::CopySign | Binary::XorSign, ..) => true,
            Node::Constant(_) | Node::Wide(Wide::Join, ..) => self.float_constants.contains(&value),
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

    pub fn binary(&mut self, place: Token<'a>, operator: &str, a: Value, b: Value) -> Parsed<Value> {
        let (a, b) = if matches!(operator, "&&" | "||") { (self.truth(a)?, self.truth(b)?) } else { (a, b) };
        let (op, is_swapped) = operation(operator);
        if is_swapped { self.typed_op(place, op, b, a) } else { self.typed_op(place, op, a, b) }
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
        self.compare_with_zero(Binary::NotEqual, value)
    }

    pub fn not(&mut self, value: Value) -> Parsed<Value> {
        self.compare_with_zero(Binary::Equal, value)
    }

    fn compare_with_zero(&mut self, op: Binary, value: Value) -> Parsed<Value> {
        let zero = self.constant(0)?;
        self.typed_op(self.tokens.next, op, value, zero)
    }

    fn term(&mut self) -> Parsed<Value> {
        match (self.tokens.next.kind, self.tokens.next.text) {
            _ if self.is_formula && self.tokens.at_double() => self.tokens.next.error("a formula has only words"),
            _ if self.tokens.at_float() => {
                let is_double = self.tokens.at_double();
                let bits = if is_double { self.tokens.double()? } else { self.tokens.float()?.into() };
                let constant = if is_double { self.wide_constant(bits)? } else { self.constant(bits as u32)? };
                // Zero is an integer as well.
                if bits != 0 && !self.float_constants.contains(&constant) {
                    self.float_constants.push(constant);
                }
                Ok(constant)
            }
            (Kind::Number, _) => {
                let number = self.tokens.number_of(if self.is_formula { 32 } else { 64 })?;
                match u32::try_from(number) {
                    Ok(word) => self.constant(word),
                    Err(_) => self.wide_constant(number),
                }
            }
            (Kind::Name, "if") => self.selection(),
            (Kind::Name, _) => {
                let name = self.tokens.advance();
                if self.tokens.next.text == "(" && !self.tokens.next.starts_line {
                    self.call(name)
                } else if self.tokens.next.text == "[" {
                    let (array, index) = self.nested(|this| this.element(name))?;
                    self.read_element(array, index)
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
                let number = if operator == "~" { u64::MAX } else { 0 };
                let constant =
                    if self.is_wide(value) { self.wide_constant(number)? } else { self.constant(number as u32)? };
                match operator {
                    "-" => self.binary(token, "-", constant, value),
                    "~" => self.binary(token, "^", value, constant),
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
        let keyword = self.tokens.advance();
        let condition = self.expression()?;
        let condition = self.truth(condition)?;
        let then = self.guarded(condition, |this| this.between("{", "}"))?;
        self.tokens.expect("else")?;
        let fails = self.not(condition)?;
        let otherwise = self.guarded(fails, |this| match this.tokens.next.text {
            "if" => this.selection(),
            _ => this.between("{", "}"),
        })?;
        let mut both = [then, otherwise];
        self.unify(keyword, &mut both)?;
        self.select(condition, both[0], both[1])
    }

    /// Exactly `count` arguments, at most three; the spare places repeat the first.
    pub fn arguments(&mut self, name: Token<'a>, count: usize) -> Parsed<[Value; 3]> {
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

    pub fn word_arguments(&mut self, name: Token<'a>, count: usize) -> Parsed<[Value; 3]> {
        let values = self.arguments(name, count)?;
        values.into_iter().try_for_each(|value| self.check_word(name, value)).map(|()| values)
    }

    fn float_operation(&mut self, name: Token<'a>, op: FloatOp, precision: Option<Precision>) -> Parsed<Value> {
        let mut arguments = self.arguments(name, op.arity())?;
        let has_double = arguments.iter().any(|&it| self.is_wide(it));
        let precision = precision.unwrap_or(if has_double { Precision::Double } else { Precision::Single });
        let takes_doubles = op.takes(precision) == Some(Precision::Double);
        for argument in &mut arguments {
            *argument = self.of_width(name, *argument, takes_doubles)?;
            if let Some(condition) = self.guard {
                // Every operation is exact on 1.0, whether it takes those bits for a float or an integer.
                let one =
                    if takes_doubles { self.wide_constant(1f64.to_bits())? } else { self.constant(1f32.to_bits())? };
                *argument = self.select(condition, *argument, one)?;
            }
        }
        self.push(Node::Float { op, precision, arguments })
    }

    /// The same bits, as an integer. The node is new, or a constant would fold back into the float.
    fn bits(&mut self, value: Value) -> Parsed<Value> {
        let node = match self.is_wide(value) {
            true => self.halves(value).map(|(high, low)| Node::Wide(Wide::Join, high, low))?,
            false => Node::Binary(Binary::Or, value, self.constant(0)?),
        };
        self.push(node)
    }

    fn call(&mut self, name: Token<'a>) -> Parsed<Value> {
        let guard = self.guard;
        if let Some(op) = Unary::from_name(name.text) {
            let [a, ..] = self.arguments(name, 1)?;
            if op == Unary::FloatNegate && self.is_wide(a) {
                return self.wide(Wide::FloatNegate, a, a);
            }
            self.check_word(name, a)?;
            self.pure(Node::Unary(op, a))
        } else if let Some(op) = Binary::from_name(name.text) {
            let [a, b, _] = self.arguments(name, 2)?;
            self.typed_op(name, op, a, b)
        } else if name.text == "select" {
            let [condition, mut both @ ..] = self.arguments(name, 3)?;
            self.check_word(name, condition)?;
            self.unify(name, &mut both)?;
            self.select(condition, both[0], both[1])
        } else if name.text == "bits" {
            let [a, ..] = self.arguments(name, 1)?;
            self.bits(a)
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
        } else if let Some(value) = self.conversion(name)? {
            Ok(value)
        } else if let Some((op, precision)) = FloatOp::from_name(name.text) {
            self.float_operation(name, op, precision)
        } else if let Some((size, signed)) = load_named(name.text) {
            let [address, ..] = self.word_arguments(name, 1)?;
            self.push(Node::Load { size, signed, address, guard })
        } else if let Some((call, count)) = SystemCall::from_name(name.text) {
            let [a, b, _] = self.word_arguments(name, count)?;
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
        if let Some(size) = store_named(name.text) {
            let [address, value, _] = self.arguments(name, 2)?;
            self.check_word(name, address)?;
            let value = self.of_width(name, value, size == Size::Double)?;
            return self.defer(Node::Store { size, address, value, guard: self.guard });
        }
        let result = self.call(name)?;
        match self.nodes[usize::from(result)] {
            Node::System { .. } | Node::Load { .. } => Ok(()),
            _ => name.error(format!("the result of `{}` is not used", name.text)),
        }
    }
}
