//! Statements. They are flattened as they are read: see [`crate::Body`].

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Parsed;
use super::tokens::{Kind, Token, Tokens};
use crate::{Binary, Body, Formula, Isa, Node, Operand, OperandKind, Value, Wide};

/// The most nodes in a body, and the most loop iterations, after unrolling.
const MAX_NODES: usize = 4096;
const MAX_NESTING: u32 = 64;
const MAX_VARIABLES: usize = 256;
/// Nodes up to here are found by search, which is quicker for the few that most bodies have.
const UNINDEXED_NODES: usize = 32;
const ASSIGNMENTS: [&str; 7] = ["=", "+=", "-=", "*=", "&=", "|=", "^="];

/// Something that can be assigned to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Target<'a> {
    Local(&'a str),
    Operand(u8),
    State(u8),
    /// The jump's target, and whether there is a jump.
    Pc,
    Jumps,
    Latency,
}

pub struct Builder<'a, 'b> {
    pub tokens: &'b mut Tokens<'a>,
    pub operands: &'b [Arc<Operand>],
    pub isa: &'b Isa,
    pub is_formula: bool,
    /// Only the standard descriptions have micro-operations.
    pub is_standard: bool,
    pub nodes: Vec<Node>,
    index: FxHashMap<Node, Value>,
    /// The constants that were written as floats.
    pub float_constants: Vec<Value>,
    /// Stores to memory and to arrays, and micro-operations.
    pub deferred: Vec<Node>,
    /// The condition under which the statement being read runs.
    pub guard: Option<Value>,
    /// The latest values of what has been assigned; an inner `let` comes after the one that it hides.
    values: Vec<(Target<'a>, Value)>,
    depth: u32,
    iterations: usize,
}

pub fn formula(text: &str) -> Parsed<Body> {
    let mut tokens = Tokens::new(text);
    let isa = Isa::default();
    let mut builder = Builder::new(&mut tokens, &[], &isa);
    builder.is_formula = true;
    let mut always_returns = false;
    while !builder.tokens.at_end() {
        always_returns |= builder.statement()?;
    }
    if !always_returns {
        return builder.tokens.next.error("the formula does not give a value in every case");
    }
    // Whatever reaches the last return takes it.
    let mut nodes = builder.nodes;
    while let Some(node) = nodes.pop() {
        if let Node::Return { value, .. } = node {
            nodes.push(Node::Return { value, guard: None });
            break;
        }
    }
    Ok(Body { nodes })
}

impl<'a, 'b> Builder<'a, 'b> {
    pub fn new(tokens: &'b mut Tokens<'a>, operands: &'b [Arc<Operand>], isa: &'b Isa) -> Self {
        Self {
            tokens,
            operands,
            isa,
            is_formula: false,
            is_standard: false,
            nodes: Vec::with_capacity(8),
            index: FxHashMap::default(),
            float_constants: Vec::new(),
            deferred: Vec::new(),
            guard: None,
            values: Vec::new(),
            depth: 0,
            iterations: 0,
        }
    }

    /// Puts the effects in their order: jump, latency, stores, registers.
    pub fn finish(mut self) -> Body {
        if let Some((target, jumps)) = self.assigned(Target::Pc).zip(self.assigned(Target::Jumps)) {
            let guard = (self.nodes[usize::from(jumps)] != Node::Constant(1)).then_some(jumps);
            self.nodes.push(Node::Jump { target, guard });
        }
        self.nodes.extend(self.assigned(Target::Latency).map(Node::Latency));
        self.nodes.append(&mut self.deferred);
        self.nodes.extend(self.values.iter().filter_map(|&(target, value)| match target {
            Target::Operand(operand) => Some(Node::Write { operand, value }),
            Target::State(slot) => Some(Node::WriteState { slot, value }),
            _ => None,
        }));
        Body { nodes: self.nodes }
    }

    pub fn push(&mut self, node: Node) -> Parsed<Value> {
        self.check_length()?;
        self.nodes.push(node);
        Ok((self.nodes.len() - 1) as Value)
    }

    /// Adds a node that takes effect at the end.
    pub fn defer(&mut self, store: Node) -> Parsed<()> {
        self.deferred.push(store);
        self.check_length()
    }

    fn check_length(&self) -> Parsed<()> {
        if self.iterations.max(self.nodes.len() + self.deferred.len()) < MAX_NODES {
            return Ok(());
        }
        self.tokens.next.error(format!("this is too long: the limit is {MAX_NODES} operations, with loops unrolled"))
    }

    /// Adds a node without effects, unless it is there already.
    pub fn pure(&mut self, node: Node) -> Parsed<Value> {
        let constant = |value: Value| match self.nodes[usize::from(value)] {
            Node::Constant(constant) => Some(constant),
            _ => None,
        };
        let folded = match node {
            Node::Unary(op, a) => constant(a).map(|a| op.apply(a)),
            Node::Binary(op, a, b) => constant(a).zip(constant(b)).map(|(a, b)| op.apply(a, b)),
            _ => None,
        };
        let node = folded.map_or(node, Node::Constant);
        let early = self.nodes.iter().take(UNINDEXED_NODES).position(|known| *known == node);
        if let Some(known) = early.map(|index| index as Value).or_else(|| self.index.get(&node).copied()) {
            return Ok(known);
        }
        let value = self.push(node)?;
        if usize::from(value) >= UNINDEXED_NODES {
            self.index.insert(node, value);
        }
        Ok(value)
    }

    pub fn constant(&mut self, number: u32) -> Parsed<Value> {
        self.pure(Node::Constant(number))
    }

    pub fn word_op(&mut self, op: Binary, a: Value, b: Value) -> Parsed<Value> {
        self.pure(Node::Binary(op, a, b))
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            return self.tokens.next.error(format!("this is nested more than {MAX_NESTING} deep"));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Parses something that runs only if `condition`, which is 0 or 1, holds as well.
    pub fn guarded<T>(&mut self, condition: Value, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = self.guard;
        self.guard = Some(match outer {
            Some(outer) => self.pure(Node::Binary(Binary::And, outer, condition))?,
            None => condition,
        });
        let result = self.nested(parse);
        self.guard = outer;
        result
    }

    fn assigned(&self, target: Target<'a>) -> Option<Value> {
        self.values.iter().rfind(|(known, _)| *known == target).map(|&(_, value)| value)
    }

    pub fn operand_named(&self, name: &str) -> Option<u8> {
        self.operands.iter().position(|operand| operand.name == name).map(|index| index as u8)
    }

    fn target(&self, name: &'a str) -> Option<Target<'a>> {
        (self.assigned(Target::Local(name)).map(|_| Target::Local(name)))
            .or_else(|| self.operand_named(name).map(Target::Operand))
            .or_else(|| {
                self.isa.state.iter().rposition(|state| state.name == name).map(|slot| Target::State(slot as u8))
            })
    }

    fn current(&mut self, target: Target<'a>) -> Parsed<Value> {
        if let Some(value) = self.assigned(target) {
            return Ok(value);
        }
        self.pure(match target {
            Target::Operand(index) if self.operands[usize::from(index)].kind.is_register() => Node::Read(index),
            Target::Operand(index) => Node::Field(index),
            Target::State(slot) => Node::ReadState(slot),
            Target::Latency => Node::Constant(1),
            Target::Local(_) | Target::Pc | Target::Jumps => Node::Constant(0),
        })
    }

    fn holds_single(&self, target: Target<'a>) -> bool {
        let operand = |index: u8| &self.operands[usize::from(index)];
        matches!(target, Target::Operand(it) if operand(it).kind == OperandKind::FloatRegister && !operand(it).is_double)
    }

    /// The slot of the high word, if the target is 64 bits of state.
    fn high_word(&self, target: Target<'a>) -> Option<Target<'a>> {
        let Target::State(slot) = target else { return None };
        self.isa.state[usize::from(slot)].is_wide.then_some(Target::State(slot + 1))
    }

    /// Takes `(REGISTER)`, if that is a float register, and gives all its 64 bits whatever they hold.
    pub fn whole_register(&mut self) -> Parsed<Option<Value>> {
        let mut ahead = self.tokens.clone();
        let [open, name, close] = [(); 3].map(|()| ahead.advance().text);
        let Some(target) = self.target(name).filter(|&it| (open, close) == ("(", ")") && self.holds_single(it)) else {
            return Ok(None);
        };
        *self.tokens = ahead;
        self.current(target).map(Some)
    }

    pub fn variable(&mut self, name: Token<'a>) -> Parsed<Value> {
        let input = Formula::INPUTS.iter().position(|&input| self.is_formula && input == name.text);
        match (self.target(name.text), input, name.text) {
            (Some(target), ..) => {
                let value = self.current(target)?;
                match self.high_word(target) {
                    Some(high) => self.current(high).and_then(|high| self.wide(Wide::Join, high, value)),
                    None if self.holds_single(target) => self.wide(Wide::Unbox, value, value),
                    None => Ok(value),
                }
            }
            (_, Some(input), _) => self.pure(Node::Read(input as u8)),
            (.., "pc") if !self.is_formula => self.pure(Node::Pc),
            (.., "next_pc") if !self.is_formula => self.pure(Node::NextPc),
            _ if self.isa.arrays.iter().any(|it| it.0 == name.text) => {
                name.error(format!("the array `{}` needs an index", name.text))
            }
            _ => name.error(format!("unknown name `{}`", name.text)),
        }
    }

    /// Assigns a value as a behaviour sees it, which must have the target's width.
    fn assign_by_name(&mut self, name: Token<'a>, target: Target<'a>, value: Value) -> Parsed<()> {
        let is_wide = match target {
            Target::Local(_) => self.assigned(target).is_some_and(|old| self.is_wide(old)),
            Target::Operand(index) => self.operands[usize::from(index)].is_double,
            _ => self.high_word(target).is_some(),
        };
        let mut value = self.of_width(name, value, is_wide)?;
        if let Some(high_word) = self.high_word(target) {
            let high;
            (high, value) = self.halves(value)?;
            self.assign(high_word, high)?;
        } else if self.holds_single(target) {
            value = self.wide(Wide::Box, value, value)?;
        }
        self.assign(target, value)
    }

    fn assign(&mut self, target: Target<'a>, mut value: Value) -> Parsed<()> {
        let is_first = self.assigned(target).is_none();
        match (self.guard, target) {
            (None, _) => {}
            // A first jump needs no selection: `Jumps` says whether it happens.
            (Some(_), Target::Pc) if is_first => {}
            (Some(guard), Target::Jumps) if is_first => value = guard,
            (Some(condition), _) => {
                let otherwise = self.current(target)?;
                value = self.select(condition, value, otherwise)?;
            }
        }
        match self.values.iter_mut().rfind(|(known, _)| *known == target) {
            Some(entry) => entry.1 = value,
            None => self.values.push((target, value)),
        }
        Ok(())
    }

    /// Gives whether the statement returns in every case.
    pub fn statement(&mut self) -> Parsed<bool> {
        let first = self.tokens.next;
        let second = self.tokens.second().text;
        let mut returns = false;
        match first.text {
            "if" => return self.nested(Self::conditional),
            "for" => self.repetition()?,
            "let" => {
                self.tokens.advance();
                let name = self.tokens.name()?;
                self.tokens.expect("=")?;
                let value = self.expression()?;
                if self.values.len() >= MAX_VARIABLES {
                    return name.error(format!("there are more than {MAX_VARIABLES} variables"));
                }
                self.values.push((Target::Local(name.text), value));
            }
            "latency" if !self.is_formula => {
                self.tokens.advance();
                self.tokens.eat("=");
                let cycles = self.word_expression()?;
                self.assign(Target::Latency, cycles)?;
            }
            "uop" if self.is_standard => self.micro_op()?,
            _ if first.kind == Kind::Name && ASSIGNMENTS.contains(&second) => self.assignment()?,
            _ if first.kind == Kind::Name && second == "[" => self.assign_element()?,
            _ if self.is_formula => {
                self.tokens.eat("return");
                let value = self.word_expression()?;
                self.push(Node::Return { value, guard: self.guard })?;
                returns = true;
            }
            _ => self.effect()?,
        }
        self.tokens.expect_line_end()?;
        Ok(returns)
    }

    /// The operator of an assignment and what follows it. `old` gives the value that `+=` adds to.
    pub fn assigned_value(&mut self, old: impl FnOnce(&mut Self) -> Parsed<Value>) -> Parsed<Value> {
        if !ASSIGNMENTS.contains(&self.tokens.next.text) {
            return self.tokens.expected("`=`");
        }
        let (operator, value) = (self.tokens.advance(), self.expression()?);
        if operator.text == "=" {
            return Ok(value);
        }
        let old = old(self)?;
        self.check_integers(operator, old, value)?;
        self.binary(operator, &operator.text[..1], old, value)
    }

    /// `uop MNEMONIC(OPERAND, ...)`, with registers as their numbers.
    fn micro_op(&mut self) -> Parsed<()> {
        self.tokens.advance();
        let name = self.tokens.name()?;
        let Some(id) = self.isa.instruction_named(name.text) else { return name.error("unknown instruction") };
        let operands = self.word_arguments(name, self.isa.instruction(id).syntax.operands.len())?;
        self.defer(Node::MicroOp { id, operands, guard: self.guard })
    }

    fn assignment(&mut self) -> Parsed<()> {
        let name = self.tokens.advance();
        let value = self.assigned_value(|this| this.variable(name))?;
        match self.target(name.text) {
            Some(Target::Operand(index)) if !self.operands[usize::from(index)].kind.is_register() => {
                name.error(format!("`{}` is not a register", name.text))
            }
            Some(target) => self.assign_by_name(name, target, value),
            None if name.text == "pc" && !self.is_formula => {
                self.assign_by_name(name, Target::Pc, value)?;
                let yes = self.pure(Node::Constant(1))?;
                self.assign(Target::Jumps, yes)
            }
            None => name.error(format!("cannot assign to `{}`; `let` declares a variable", name.text)),
        }
    }

    fn block(&mut self, counter: Option<(&'a str, Value)>) -> Parsed<bool> {
        let outer = self.values.len();
        self.values.extend(counter.map(|(name, value)| (Target::Local(name), value)));
        self.tokens.expect("{")?;
        let mut returns = false;
        while !self.tokens.eat("}") {
            returns |= self.statement()?;
        }
        let inner = self.values.split_off(outer);
        self.values.extend(inner.into_iter().filter(|(target, _)| !matches!(target, Target::Local(_))));
        Ok(returns)
    }

    fn conditional(&mut self) -> Parsed<bool> {
        self.tokens.expect("if")?;
        let condition = self.expression()?;
        let holds = self.truth(condition)?;
        let returns = self.guarded(holds, |this| this.block(None))?;
        if !self.tokens.eat("else") {
            return Ok(false);
        }
        let fails = self.not(holds)?;
        let rest = |this: &mut Self| if this.tokens.next.text == "if" { this.conditional() } else { this.block(None) };
        Ok(self.guarded(fails, rest)? && returns)
    }

    fn repetition(&mut self) -> Parsed<()> {
        self.tokens.expect("for")?;
        let name = self.tokens.name()?;
        self.tokens.expect("in")?;
        let start = self.tokens.number()?;
        self.tokens.expect("..")?;
        let (end_token, end) = (self.tokens.next, self.tokens.number()?);
        if start >= end {
            return end_token.error("the loop never runs: its end is excluded");
        }
        let body = self.tokens.next;
        for index in start..end {
            self.iterations += 1;
            self.check_length()?;
            self.tokens.rewind(body)?;
            let counter = self.pure(Node::Constant(index))?;
            self.nested(|this| this.block(Some((name.text, counter))))?;
        }
        Ok(())
    }
}
