//! Compiles a description in one pass. This file has the names and the making of code; the others have the grammar.

mod declaration;
mod expression;
mod register;
mod statement;

use rustc_hash::FxHashMap;
use tickrv_isa::SyntaxError;
use tickrv_isa::syntax::{Parsed, Token, Tokens};

use crate::code::{Array, Fifo, HartRegister, Op, Routine, Slot};
use crate::{Description, Settings};

const FORMAT: u32 = 1;
const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_WORDS: usize = 1 << 18;
const MAX_NESTING: u32 = 64;
const MAX_VARIABLES: usize = 256;

/// The result of an expression.
#[derive(Clone, Copy)]
enum Value {
    Constant(u32),
    In(Slot),
}

/// What a name stands for.
#[derive(Clone, Copy)]
enum Symbol {
    Constant(u32),
    Local(Slot),
    /// State, a register or a field: the bits of `mask`.
    Bits {
        slot: Slot,
        shift: u8,
        mask: u32,
    },
    /// The same, of a register that is given by a formula.
    Formula {
        routine: Routine,
        calls: u32,
        shift: u8,
        mask: u32,
    },
    Array(Array),
    Fifo(Fifo),
    Event(u8),
    Signal(u8),
    /// `calls` is how deep it goes.
    Function {
        routine: Routine,
        parameters: Array,
        calls: u32,
    },
    Cycles {
        shift: u8,
    },
    Hart(HartRegister),
}

struct Compiler<'a> {
    tokens: Tokens<'a>,
    settings: Settings<'a>,
    out: Description,
    globals: FxHashMap<String, Symbol>,
    /// An inner one comes after the one that it hides.
    locals: Vec<(&'a str, Symbol)>,
    constants: FxHashMap<u32, Slot>,
    /// Where each register's name is written.
    register_names: Vec<Token<'a>>,
    /// Of the routine being compiled: where `return` puts its value, and how deep its calls go.
    result: Option<Slot>,
    calls: u32,
    depth: u32,
}

pub(crate) fn description(text: &str, settings: Settings<'_>) -> Parsed<Description> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(SyntaxError { message: "a description can have at most 1 MiB".into(), span: 0..0 });
    }
    let mut compiler = Compiler {
        tokens: Tokens::new(text),
        settings,
        out: Description { words: vec![0; Slot::FIXED], patience: settings.clock_hz / 100, ..Description::default() },
        globals: FxHashMap::default(),
        locals: Vec::new(),
        constants: FxHashMap::default(),
        register_names: Vec::new(),
        result: None,
        calls: 0,
        depth: 0,
    };
    compiler.tokens.format("device file", FORMAT)?;
    while !compiler.tokens.at_end() {
        compiler.tokens.expect_line_end()?;
        compiler.declaration()?;
    }
    compiler.place_registers()?;
    let Description { rules, registers, may_fault, .. } = &mut compiler.out;
    *may_fault = rules.words_only || rules.unlisted_fault || registers.iter().any(|register| register.fault.is_some());
    Ok(compiler.out)
}

impl<'a> Compiler<'a> {
    fn declare(&mut self, token: Token<'a>, name: String, symbol: Symbol) -> Parsed<()> {
        match self.globals.insert(name, symbol) {
            Some(_) => token.error(format!("`{}` is declared already", token.text)),
            None => Ok(()),
        }
    }

    fn declare_local(&mut self, token: Token<'a>, symbol: Symbol) -> Parsed<()> {
        if self.locals.len() == MAX_VARIABLES {
            return token.error(format!("there are more than {MAX_VARIABLES} variables"));
        }
        self.locals.push((token.text, symbol));
        Ok(())
    }

    /// A name that is being declared.
    fn new_name(&mut self) -> Parsed<Token<'a>> {
        let name = self.tokens.name()?;
        if name.text.contains('.') { name.error("a name is made of letters, digits and `_`") } else { Ok(name) }
    }

    /// `self.NAME` is the device's own, where a variable hides it.
    fn symbol(&self, name: Token<'a>) -> Parsed<Symbol> {
        let local = self.locals.iter().rfind(|(known, _)| *known == name.text).map(|(_, symbol)| symbol);
        if let Some(&symbol) = local.or_else(|| self.globals.get(name.text.strip_prefix("self.").unwrap_or(name.text)))
        {
            return Ok(symbol);
        }
        Ok(match name.text {
            "clock_hz" => Symbol::Constant(self.settings.clock_hz),
            "timer_divisor" => Symbol::Constant(self.settings.timer_divisor),
            "cycles" => Symbol::Cycles { shift: 0 },
            "cycles_high" => Symbol::Cycles { shift: 32 },
            "hart.mtime" => Symbol::Hart(HartRegister::Mtime { high: false }),
            "hart.mtimeh" => Symbol::Hart(HartRegister::Mtime { high: true }),
            "hart.mtimecmp" => Symbol::Hart(HartRegister::Mtimecmp { high: false }),
            "hart.mtimecmph" => Symbol::Hart(HartRegister::Mtimecmp { high: true }),
            "hart.msip" => Symbol::Hart(HartRegister::Msip),
            "hart.mtip" => Symbol::Hart(HartRegister::Mtip),
            other => return name.error(format!("unknown name `{other}`; a name is declared before it is used")),
        })
    }

    /// Adds words that hold `reset` at first.
    fn allocate(&mut self, length: u32, reset: u32) -> Parsed<Array> {
        let first = self.out.words.len();
        if first + length as usize > MAX_WORDS {
            return self
                .tokens
                .next
                .error(format!("a device can have at most {MAX_WORDS} words of state and operations"));
        }
        self.out.words.resize(first + length as usize, reset);
        Ok(Array { first: Slot(first as u32), length })
    }

    fn temporary(&mut self) -> Parsed<Slot> {
        Ok(self.allocate(1, 0)?.first)
    }

    fn slot_of(&mut self, value: Value) -> Parsed<Slot> {
        match value {
            Value::In(slot) => Ok(slot),
            Value::Constant(constant) => match self.constants.get(&constant) {
                Some(&slot) => Ok(slot),
                None => {
                    let slot = self.allocate(1, constant)?.first;
                    Ok(*self.constants.entry(constant).or_insert(slot))
                }
            },
        }
    }

    fn here(&self) -> u32 {
        self.out.code.len() as u32
    }

    fn emit(&mut self, op: Op) {
        self.out.code.push(op);
    }

    /// Emits an operation that gives a value in a new word.
    fn compute(&mut self, op: impl FnOnce(Slot) -> Op) -> Parsed<Value> {
        let to = self.temporary()?;
        self.emit(op(to));
        Ok(Value::In(to))
    }

    fn copy(&mut self, to: Slot, value: Value) -> Parsed<()> {
        let from = self.slot_of(value)?;
        self.emit(Op::Copy { to, from });
        Ok(())
    }

    /// Emits a forward jump, and gives its place for [`Self::land`].
    fn jump(&mut self, jump: Op) -> usize {
        self.emit(jump);
        self.out.code.len() - 1
    }

    /// Makes a jump come to the next operation.
    fn land(&mut self, jump: usize) {
        let here = self.here();
        if let Op::Jump { target } | Op::JumpIf { target, .. } | Op::JumpUnless { target, .. } =
            &mut self.out.code[jump]
        {
            *target = here;
        }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            return self.tokens.next.error(format!("this is nested more than {MAX_NESTING} deep"));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Compiles a routine with these arguments. `parse` gives the word that is to hold its result.
    fn routine(&mut self, arguments: &[&'a str], parse: impl FnOnce(&mut Self) -> Parsed<Slot>) -> Parsed<Routine> {
        self.locals.extend(arguments.iter().copied().zip(Slot::ARGUMENTS.map(Symbol::Local)));
        (self.calls, self.result) = (0, None);
        let start = self.here();
        let result = parse(self)?;
        self.locals.clear();
        Ok(Routine { start, end: self.here(), result })
    }

    /// A block, whose result is its first argument as it leaves it.
    fn handler(&mut self, arguments: &[&'a str]) -> Parsed<Routine> {
        self.routine(arguments, |this| this.block().map(|()| Slot::ARGUMENTS[0]))
    }

    /// An expression.
    fn formula(&mut self, arguments: &[&'a str]) -> Parsed<Routine> {
        self.routine(arguments, Self::expression_slot)
    }
}
