//! Statements, which take effect in order.

use tickrv_isa::Binary;
use tickrv_isa::syntax::{Kind, Parsed};

use super::{Compiler, Symbol, Value};
use crate::SignalKind;
use crate::code::{HartRegister, Op, Request};

impl Compiler<'_> {
    pub fn block(&mut self) -> Parsed<()> {
        let outer = self.locals.len();
        self.tokens.expect("{")?;
        while !self.tokens.eat("}") {
            self.nested(Self::statement)?;
            self.tokens.expect_line_end()?;
        }
        self.locals.truncate(outer);
        Ok(())
    }

    fn statement(&mut self) -> Parsed<()> {
        let first = self.tokens.next;
        match first.text {
            "if" => self.conditional(),
            "for" => self.repetition(),
            "let" => {
                self.tokens.advance();
                let name = self.new_name()?;
                self.tokens.expect("=")?;
                let (value, slot) = (self.expression()?, self.temporary()?);
                self.copy(slot, value)?;
                self.declare_local(name, Symbol::Local(slot))
            }
            "return" => {
                self.tokens.advance();
                if !self.tokens.at_line_end() {
                    let Some(result) = self.result else { return first.error("only a function returns a value") };
                    let value = self.expression()?;
                    self.copy(result, value)?;
                }
                self.emit(Op::Return);
                Ok(())
            }
            _ if first.kind != Kind::Name => self.tokens.expected("a statement"),
            _ if self.tokens.second().text == "(" => {
                self.tokens.advance();
                self.call(first).map(drop)
            }
            _ => self.assignment(),
        }
    }

    fn assignment(&mut self) -> Parsed<()> {
        let name = self.tokens.advance();
        let index = self.subscript(name)?;
        if !matches!(self.tokens.next.text, "=" | "+=" | "-=" | "*=" | "&=" | "|=" | "^=") {
            return self.tokens.expected("`=`");
        }
        let operator = self.tokens.advance().text;
        let mut value = self.expression()?;
        if operator != "=" {
            let old = self.variable(name, index)?;
            value = self.operator(&operator[..1], old, value)?;
        }
        let from = self.slot_of(value)?;
        let op = match (self.symbol(name)?, index) {
            (Symbol::Local(to), _) => Op::Copy { to, from },
            (Symbol::Bits { slot, shift, mask }, _) => Op::Set { to: slot, from, shift, mask },
            (Symbol::Array(array), Some(index)) => Op::SetElement { array, index, from },
            (Symbol::Signal(signal), _) if self.out.signals[usize::from(signal)].kind != SignalKind::Input => {
                Op::Drive { signal, from, repeated: true }
            }
            (Symbol::Hart(register), _) if register != HartRegister::Mtip => {
                return self.ask(Request::Write(register), &[value]).map(drop);
            }
            _ => return name.error(format!("cannot assign to `{}`", name.text)),
        };
        self.emit(op);
        Ok(())
    }

    fn conditional(&mut self) -> Parsed<()> {
        self.tokens.expect("if")?;
        let condition = self.expression_slot()?;
        let mut pending = self.jump(Op::JumpUnless { condition, target: 0 });
        self.block()?;
        if self.tokens.eat("else") {
            let to_end = self.jump(Op::Jump { target: 0 });
            self.land(std::mem::replace(&mut pending, to_end));
            if self.tokens.next.text == "if" { self.nested(Self::conditional)? } else { self.block()? }
        }
        self.land(pending);
        Ok(())
    }

    /// `for NAME in FIRST..END { }`
    fn repetition(&mut self) -> Parsed<()> {
        self.tokens.expect("for")?;
        let (name, counter, end) = (self.new_name()?, self.temporary()?, self.temporary()?);
        for (word, slot) in [("in", counter), ("..", end)] {
            self.tokens.expect(word)?;
            let value = self.expression()?;
            self.copy(slot, value)?;
        }
        let runs = self.binary(Binary::Less, Value::In(counter), Value::In(end))?;
        let condition = self.slot_of(runs)?;
        let (skip, target) = (self.jump(Op::JumpUnless { condition, target: 0 }), self.here());
        self.declare_local(name, Symbol::Local(counter))?;
        self.block()?;
        self.locals.pop();
        self.emit(Op::Repeat { counter, end, target });
        self.land(skip);
        Ok(())
    }
}
