//! Parses the body of a function. Values and blocks may be used before they are defined.

use super::lexer::Lexer;
use super::parse::{Symbols, json, loc, scalar, set_flag, signature};
use crate::*;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use tickrv_diagnostic::Result;

struct Body<'a, 'b> {
    symbols: &'b mut Symbols,
    f: &'b mut Function,
    values: FxHashMap<&'a str, Value>,
    /// The first use of each value that has no definition yet.
    undefined: FxHashMap<Value, Lexer<'a>>,
    blocks: FxHashMap<&'a str, Block>,
}

pub fn parse(lexer: &mut Lexer, symbols: &mut Symbols, f: &mut Function) -> Result<()> {
    lexer.expect("{").and_then(|()| lexer.end_line())?;
    let mut body =
        Body { symbols, f, values: Default::default(), undefined: Default::default(), blocks: Default::default() };
    if lexer.flag("debug") {
        body.f.debug = Some(json(lexer)?);
        lexer.end_line()?;
    }
    while lexer.flag("slot") {
        lexer.expect(&format!("&{}", body.f.slots.len()))?;
        let size = lexer.expect("size=").and_then(|()| lexer.number())?;
        body.f.add_slot(size, lexer.expect("align=").and_then(|()| lexer.number())?);
        lexer.end_line()?;
    }
    body.declare_blocks(lexer.clone())?;
    for block in body.f.blocks.keys() {
        body.block(lexer, block)?;
    }
    if let Some((_, first_use)) = body.undefined.iter().min_by_key(|(value, _)| **value) {
        return Err(first_use.error("this value is never defined"));
    }
    lexer.expect("}")
}

fn ty(lexer: &mut Lexer) -> Result<Type> {
    lexer.named("a type", Type::from_name)
}

fn order(lexer: &mut Lexer) -> Result<Order> {
    lexer.named("a memory order", Order::from_name)
}

/// The type and bits of `-1`, `7_i64`, `1.5_f32` or `0x7fc00000_f32`.
fn constant(text: &str) -> Option<(Type, u64)> {
    let (digits, ty) =
        text.split_once('_').map_or(Some((text, Type::I32)), |(it, ty)| Some((it, Type::from_name(ty)?)))?;
    let number: i128 = match (digits.strip_prefix("0x"), ty) {
        (_, Type::Void) => return None,
        (Some(hexadecimal), _) => i128::from_str_radix(hexadecimal, 16).ok()?,
        (_, Type::F32) => digits.parse::<f32>().ok()?.to_bits().into(),
        (_, Type::F64) => digits.parse::<f64>().ok()?.to_bits().into(),
        _ => digits.parse().ok()?,
    };
    (-(1 << (ty.bits() - 1))..1 << ty.bits()).contains(&number).then_some((ty, number as u64))
}

impl<'a> Body<'a, '_> {
    fn declare_blocks(&mut self, mut lexer: Lexer<'a>) -> Result<()> {
        while lexer.peek().is_some_and(|byte| byte != b'}') {
            let start = lexer.clone();
            if let Some(name) = lexer.eat_named(|word| (!word.is_empty() && word != "call").then_some(word))
                && matches!(lexer.peek(), Some(b':' | b'('))
                && self.blocks.insert(name, self.f.add_block()).is_some()
            {
                return Err(start.error("this block is defined twice"));
            }
            lexer.rest_of_line();
            lexer.end_line()?;
        }
        if self.blocks.is_empty() { Err(lexer.error("expected a block")) } else { Ok(()) }
    }

    fn named_value(&mut self, lexer: &mut Lexer<'a>) -> Result<Value> {
        let start = lexer.clone();
        let name = lexer.expect("%").and_then(|()| lexer.word())?;
        Ok(*self.values.entry(name).or_insert_with(|| {
            let value = self.f.values.push(Inst::new(Op::Param, Type::Void, &[]));
            self.undefined.insert(value, start);
            value
        }))
    }

    /// `%name: type`
    fn definition(&mut self, lexer: &mut Lexer<'a>) -> Result<Value> {
        let start = lexer.clone();
        let value = self.named_value(lexer)?;
        self.undefined.remove(&value).ok_or_else(|| start.error("this value is defined twice"))?;
        self.f[value].ty = lexer.expect(":").and_then(|()| ty(lexer))?;
        Ok(value)
    }

    fn value(&mut self, lexer: &mut Lexer<'a>) -> Result<Value> {
        let op = match lexer.peek() {
            Some(b'%') => return self.named_value(lexer),
            Some(b'@') => Op::Addr(self.symbols.reference(lexer)?, lexer.offset()?),
            _ if lexer.eat("&") => {
                let slot =
                    lexer.named("a slot's number", |word| word.parse().ok().filter(|&it| it < self.f.slots.len()))?;
                Op::SlotAddr(Slot::new(slot), lexer.offset()?)
            }
            _ => return lexer.literal(constant).map(|(ty, bits)| self.f.constant(ty, bits)),
        };
        Ok(self.f.intern(op, Type::I32))
    }

    fn values(&mut self, lexer: &mut Lexer<'a>) -> Result<Values> {
        let mut values = Values::new();
        while if values.is_empty() { !lexer.at_line_end() && lexer.peek() != Some(b'!') } else { lexer.eat(",") } {
            values.push(self.value(lexer)?);
        }
        Ok(values)
    }

    fn edge(&mut self, lexer: &mut Lexer<'a>) -> Result<Edge> {
        let mut edge = Edge::from(lexer.named("a block's name", |name| self.blocks.get(name).copied())?);
        if lexer.eat("(") {
            lexer.list(")", |lexer| self.value(lexer).map(|value| edge.args.push(value)))?;
        }
        Ok(edge)
    }

    fn block(&mut self, lexer: &mut Lexer<'a>, block: Block) -> Result<()> {
        lexer.named("a block", |name| self.blocks.get(name).filter(|&&found| found == block))?;
        if lexer.eat("(") {
            lexer.list(")", |lexer| self.definition(lexer).map(|param| self.f[block].params.push(param)))?;
        }
        lexer.expect(":").and_then(|()| lexer.end_line())?;
        loop {
            if let Some(terminator) = self.terminator(lexer)? {
                self.f[block].terminator = terminator;
                self.f[block].terminator_loc = loc(lexer)?;
                return lexer.end_line();
            }
            let value = match lexer.peek() {
                Some(b'%') => self.definition(lexer).and_then(|value| lexer.expect("=").map(|()| value))?,
                _ => self.f.values.push(Inst::new(Op::Param, Type::Void, &[])),
            };
            let op = op(lexer)?;
            let flags = Flags { no_signed_wrap: lexer.flag("nsw"), contract: lexer.flag("contract") };
            self.f[value] = Inst { op, ty: self.f.ty(value), flags, args: self.values(lexer)?, loc: loc(lexer)? };
            if let Inst { op: Op::Bind(binding), args, .. } = &mut self.f[value] {
                binding.value = args.pop();
            }
            self.f[block].insts.push(value);
            lexer.end_line()?;
        }
    }

    fn terminator(&mut self, lexer: &mut Lexer<'a>) -> Result<Option<Terminator>> {
        let start = lexer.clone();
        let kinds = ["jump", "return", "trap", "unreachable", "branch", "switch", "indirect_jump"];
        let kind = match lexer.eat_named(|word| kinds.contains(&word).then_some(word)) {
            None => return Ok(None),
            Some("jump") => return Ok(Some(Terminator::Jump(self.edge(lexer)?))),
            Some("return") => return Ok(Some(Terminator::Return(self.values(lexer)?))),
            Some("trap") => return Ok(Some(Terminator::Trap)),
            Some("unreachable") => return Ok(Some(Terminator::Unreachable)),
            Some(kind) => kind,
        };
        let likely = if lexer.flag("likely") { Some(true) } else { lexer.flag("unlikely").then_some(false) };
        let value = self.value(lexer)?;
        let (mut edges, mut cases) = (Vec::new(), Vec::new());
        while lexer.eat(",") {
            let index = edges.len() as u32;
            edges.push(self.edge(lexer)?);
            if kind == "switch" && lexer.eat("[") {
                lexer.list("]", |lexer| lexer.number().map(|bits| cases.push((bits, index))))?;
            }
        }
        cases.sort_unstable();
        Ok(Some(match kind {
            "switch" => Terminator::Switch { value, cases, edges },
            "indirect_jump" => Terminator::IndirectJump { address: value, edges },
            _ => {
                let edges = edges.try_into().map_err(|_| start.error("a branch has two edges"))?;
                Terminator::Branch { condition: value, edges, likely }
            }
        }))
    }
}

fn op(lexer: &mut Lexer) -> Result<Op> {
    let simple = |word: &str| {
        let plain = || super::PLAIN.into_iter().find(|(name, _)| *name == word).map(|(_, op)| op);
        let binary = Binary::from_name(word).map(Op::Binary);
        binary.or(Unary::from_name(word).map(Op::Unary)).or(Cond::from_name(word).map(Op::Compare)).or_else(plain)
    };
    if let Some(op) = lexer.eat_named(simple) {
        return Ok(op);
    }
    let start = lexer.clone();
    let effects = |lexer: &mut Lexer| lexer.eat_named(Effects::from_name).unwrap_or_default();
    Ok(match lexer.word().unwrap_or("") {
        "load" => Op::Load(access(lexer)?),
        "store" => Op::Store(access(lexer)?),
        "mem_copy" => Op::MemCopy(bulk(lexer)?),
        "mem_set" => Op::MemSet(bulk(lexer)?),
        "expect" => Op::Expect(lexer.named("true or false", |word| word.parse().ok())?),
        "atomic" => Op::AtomicRmw(lexer.named("an atomic operation", Rmw::from_name)?, scalar(lexer)?, order(lexer)?),
        "compare_exchange" => Op::CompareExchange(scalar(lexer)?, order(lexer)?),
        "fence" => Op::Fence(order(lexer)?),
        "result" => Op::Result(lexer.expect("index=").and_then(|()| lexer.number())?),
        "bind" => Op::Bind(debug::Binding {
            local: lexer.expect("local=").and_then(|()| lexer.number())?,
            offset: lexer.expect("offset=").and_then(|()| lexer.number())?,
            bytes: lexer.expect("size=").and_then(|()| lexer.number())?,
            value: None,
        }),
        "asm" => Op::Asm(Arc::new(asm(lexer)?)),
        "call" => Op::Call(Arc::new(Call {
            signature: signature(lexer)?,
            effects: effects(lexer),
            returns_twice: lexer.flag("returns_twice"),
            tail: lexer.flag("tail"),
        })),
        _ => return Err(start.error("expected an instruction or a terminator")),
    })
}

fn access(lexer: &mut Lexer) -> Result<Access> {
    let natural = Access::new(scalar(lexer)?);
    Ok(Access {
        offset: lexer.setting("offset", Lexer::number)?.unwrap_or(0),
        align: lexer.setting("align", Lexer::number)?.unwrap_or(natural.align),
        volatile: lexer.flag("volatile"),
        class: lexer.eat_named(AliasClass::from_name).unwrap_or_default(),
        member: lexer.setting("member", Lexer::number)?,
        ..natural
    })
}

fn bulk(lexer: &mut Lexer) -> Result<Bulk> {
    Ok(Bulk { align: lexer.setting("align", Lexer::number)?.unwrap_or(1), volatile: lexer.flag("volatile") })
}

fn asm(lexer: &mut Lexer) -> Result<InlineAsm> {
    let mut asm = InlineAsm { template: lexer.string()?, ..InlineAsm::default() };
    while let Some(kind) = lexer.eat_named(AsmOperandKind::from_name) {
        let ty = lexer.expect("(").and_then(|()| ty(lexer))?;
        let (constraint, register) = (lexer.string()?, lexer.setting("register", Lexer::string)?);
        asm.operands.push(AsmOperand { constraint, register, kind, ty });
        lexer.expect(")")?;
    }
    while let Some(register) = lexer.setting("clobber", Lexer::string)? {
        asm.clobbers.push(register);
    }
    while set_flag(lexer, [("clobbers_memory", &mut asm.clobbers_memory), ("volatile", &mut asm.volatile)]) {}
    Ok(asm)
}
