//! All that a device declares, but for its registers.

use std::ops::RangeInclusive;

use tickrv_isa::syntax::Parsed;

use super::{Compiler, Symbol, Value};
use crate::code::{Fifo, Op, Routine, Slot};
use crate::{Signal, SignalKind, Trigger};

/// Of events, and of signals.
const MOST: usize = 32;
const MAX_PARAMETERS: u32 = 8;
pub const MAX_LENGTH: u32 = 1 << 16;
pub const ANY: RangeInclusive<u32> = 0..=u32::MAX;

impl Compiler<'_> {
    pub fn declaration(&mut self) -> Parsed<()> {
        let keyword = self.tokens.advance();
        match keyword.text {
            "size" => self.out.size = self.constant("the size", 1..=u32::MAX - 3)?.next_multiple_of(4),
            "wait" => self.out.wait = self.constant("the wait states", 0..=255)? as u8,
            "bus" => self.bus_rules()?,
            "parameter" | "let" => self.named_constant(keyword.text == "parameter")?,
            "state" => self.state()?,
            "fifo" => {
                let (name, capacity) = (self.new_name()?, self.constant("the depth", 1..=MAX_LENGTH)?);
                let length = self.allocate(2 + capacity, 0)?.first;
                self.declare(name, name.text.into(), Symbol::Fifo(Fifo { length, capacity }))?;
            }
            "event" if self.out.events.len() == MOST => {
                return keyword.error(format!("there are more than {MOST} events"));
            }
            "event" => {
                let name = self.new_name()?;
                self.declare(name, name.text.into(), Symbol::Event(self.out.events.len() as u8))?;
                self.out.events.push(None);
            }
            "input" | "output" | "interrupt" if self.out.signals.len() == MOST => {
                return keyword.error(format!("there are more than {MOST} inputs, outputs and interrupts"));
            }
            "input" | "output" | "interrupt" => self.signal(keyword.text)?,
            "register" => self.register()?,
            "fn" => self.function()?,
            "on" => self.on()?,
            "always" => {
                let routine = self.handler(&[])?;
                self.always(routine);
            }
            "listen" => {
                self.keep_up(|from| Op::Copy { to: Slot::LISTENS, from })?;
                self.out.patience = self.option("patience", ANY)?.unwrap_or(self.out.patience);
            }
            "format" => return keyword.error("`format` must be the first line"),
            other => {
                let known = "`register`, `state`, `fifo`, `event`, `interrupt`, `input`, `output`, `on` or `fn`";
                return keyword
                    .error(format!("expected a declaration such as {known}, found `{}`", other.escape_debug()));
            }
        }
        Ok(())
    }

    /// Whether the line goes on with `word`, which is then taken.
    pub fn flag(&mut self, word: &str) -> bool {
        !self.tokens.at_line_end() && self.tokens.eat(word)
    }

    /// `WORD CONSTANT`, if the line goes on with it.
    pub fn option(&mut self, word: &str, range: RangeInclusive<u32>) -> Parsed<Option<u32>> {
        self.flag(word).then(|| self.constant(&format!("`{word}`"), range)).transpose()
    }

    /// `bus RULE...`
    fn bus_rules(&mut self) -> Parsed<()> {
        while !self.tokens.at_line_end() {
            match self.tokens.next.text {
                "words_only" => self.out.rules.words_only = true,
                "unlisted_fault" => self.out.rules.unlisted_fault = true,
                "first_register_only" => self.out.rules.first_register_only = true,
                _ => return self.tokens.expected("`words_only`, `unlisted_fault` or `first_register_only`"),
            }
            self.tokens.advance();
        }
        Ok(())
    }

    /// `parameter NAME = DEFAULT` or `let NAME = VALUE`
    fn named_constant(&mut self, is_parameter: bool) -> Parsed<()> {
        let name = self.new_name()?;
        self.tokens.expect("=")?;
        let mut value = self.constant("the value", ANY)?;
        if is_parameter {
            value =
                self.settings.parameters.iter().find(|(given, _)| *given == name.text).map_or(value, |given| given.1);
            self.out.parameters.push(name.text.into());
        }
        self.declare(name, name.text.into(), Symbol::Constant(value))
    }

    /// `state NAME [count N] [reset N]`
    fn state(&mut self) -> Parsed<()> {
        let (name, count) = (self.new_name()?, self.option("count", 1..=MAX_LENGTH)?);
        let reset = self.option("reset", ANY)?.unwrap_or(0);
        let array = self.allocate(count.unwrap_or(1), reset)?;
        let symbol = count.map_or(Symbol::Bits { slot: array.first, shift: 0, mask: !0 }, |_| Symbol::Array(array));
        self.declare(name, name.text.into(), symbol)
    }

    /// `input NAME [bits N] [reset N]`, `output` likewise with `[= VALUE]`, or `interrupt NAME [mip BIT] [= VALUE]`
    fn signal(&mut self, keyword: &str) -> Parsed<()> {
        let (name, signal) = (self.new_name()?, self.out.signals.len() as u8);
        let (kind, bits) = match keyword {
            "interrupt" => (SignalKind::Interrupt(self.option("mip", 0..=31)?.map(|bit| bit as u8)), 1),
            "input" => (SignalKind::Input, self.option("bits", 1..=32)?.unwrap_or(1)),
            _ => (SignalKind::Output, self.option("bits", 1..=32)?.unwrap_or(1)),
        };
        let reset = if keyword == "interrupt" { None } else { self.option("reset", 0..=u32::MAX >> (32 - bits))? };
        let slot = self.allocate(1, reset.unwrap_or(0))?.first;
        self.out.signals.push(Signal { name: name.text.into(), bits: bits as u8, kind, slot, handler: None });
        if kind != SignalKind::Input && self.flag("=") {
            self.keep_up(|from| Op::Drive { signal, from, repeated: false })?;
        }
        self.declare(name, name.text.into(), Symbol::Signal(signal))
    }

    /// Compiles an expression whose value `sink` is to take after every change of state.
    fn keep_up(&mut self, sink: impl FnOnce(Slot) -> Op) -> Parsed<()> {
        let routine = self.routine(&[], |this| this.expression_slot().inspect(|&from| this.emit(sink(from))))?;
        self.always(routine);
        Ok(())
    }

    fn always(&mut self, routine: Routine) {
        let code = &self.out.code;
        match self.out.always.last_mut() {
            // Joining neighbours saves a call.
            Some(last)
                if last.end == routine.start
                    && !code[last.start as usize..last.end as usize].contains(&Op::Return)
                    && last.end - last.start < 256 =>
            {
                last.end = routine.end;
            }
            _ => self.out.always.push(routine),
        }
    }

    /// `fn NAME(PARAMETER, ...) { }`. It cannot call itself, so its variables need no stack.
    fn function(&mut self) -> Parsed<()> {
        let (name, result) = (self.new_name()?, self.temporary()?);
        let mut parameters = self.allocate(0, 0)?;
        let routine = self.routine(&[], |this| {
            this.tokens.expect("(")?;
            while !this.tokens.eat(")") {
                if parameters.length > 0 {
                    this.tokens.expect(",")?;
                }
                let (parameter, slot) = (this.new_name()?, this.temporary()?);
                if parameters.length == MAX_PARAMETERS {
                    return parameter.error(format!("a function has at most {MAX_PARAMETERS} parameters"));
                }
                parameters.length += 1;
                this.declare_local(parameter, Symbol::Local(slot))?;
            }
            this.result = Some(result);
            this.block()?;
            this.copy(result, Value::Constant(0)).map(|()| result)
        })?;
        self.declare(name, name.text.into(), Symbol::Function { routine, parameters, calls: self.calls })
    }

    /// `on EVENT { }`, `on INPUT { }`, or one of the triggers, such as `on receive [if ROOM] { }`
    fn on(&mut self) -> Parsed<()> {
        let name = self.tokens.name()?;
        let trigger = Trigger::ALL.into_iter().find(|(_, known, _)| *known == name.text);
        let earlier = match (self.globals.get(name.text).copied(), trigger) {
            (Some(Symbol::Event(event)), _) => {
                let routine = self.handler(&[])?;
                self.out.events[usize::from(event)].replace(routine)
            }
            (Some(Symbol::Signal(signal)), _) if self.out.signals[usize::from(signal)].kind == SignalKind::Input => {
                let routine = self.handler(&["value", "", "old"])?;
                self.out.signals[usize::from(signal)].handler.replace(routine)
            }
            (_, Some((trigger, _, arguments))) => {
                if trigger == Trigger::Receive {
                    self.out.words[Slot::HAS_ROOM.index()] = 1;
                    if self.flag("if") {
                        self.keep_up(|from| Op::Copy { to: Slot::HAS_ROOM, from })?;
                    }
                }
                let routine = self.handler(arguments)?;
                self.out.handlers[trigger as usize].replace(routine)
            }
            _ => {
                let triggers = Trigger::ALL.map(|(_, name, _)| name).join(", ");
                return name.error(format!("expected an event, an input, or one of {triggers}"));
            }
        };
        if earlier.is_some() { name.error(format!("there is an `on {}` already", name.text)) } else { Ok(()) }
    }
}
