//! Parses a module's symbols.

use super::lexer::Lexer;
use crate::debug::Loc;
use crate::*;
use rustc_hash::FxHashMap;
use tickrv_diagnostic::Result;

const KINDS: [&str; 5] = ["extern", "label", "alias", "data", "function"];

/// Reads and verifies the text form. A symbol that is used but not declared is `extern`.
pub fn parse(file: &str, text: &str) -> Result<Module> {
    let mut lexer = Lexer::new(file, text);
    let mut symbols = Symbols::default();
    symbols.declare_all(lexer.clone())?;
    let mut starts: Vec<(SymbolId, Lexer)> = Vec::new();
    while lexer.peek().is_some() {
        if lexer.flag("file") {
            symbols.module.files.push(lexer.string()?);
        } else if lexer.flag("asm") {
            symbols.module.asm.push(lexer.string()?);
        } else if lexer.flag("reserve") {
            symbols.module.reserved_registers.push(lexer.string()?);
        } else if lexer.flag("debug") {
            match starts.last() {
                Some(&(id, _)) => symbols.module[id].debug = Some(json(&mut lexer)?),
                None => symbols.module.debug = Some(json(&mut lexer)?),
            }
        } else {
            let start = lexer.clone();
            starts.push((symbols.define(&mut lexer)?, start));
        }
        lexer.end_line()?;
    }
    let Some((id, fault)) = verify::first_fault(&symbols.module) else { return Ok(symbols.module) };
    let mut place = starts.into_iter().find(|start| start.0 == id).map_or(lexer, |start| start.1);
    if let Some((f, (block, index))) = symbols.module[id].function().zip(fault.spot) {
        let earlier: usize = f.blocks.values().take(block.index()).map(|it| 2 + it.insts.len()).sum();
        for _ in 0..2 + usize::from(f.debug.is_some()) + f.slots.len() + earlier + index {
            place.rest_of_line();
            place.end_line()?;
        }
    }
    Err(place.error(fault.message))
}

#[derive(Default)]
pub struct Symbols {
    module: Module,
    ids: FxHashMap<String, SymbolId>,
}

impl Symbols {
    /// Numbers the symbols in the order of their declarations, which debugging information relies on.
    fn declare_all(&mut self, mut lexer: Lexer) -> Result<()> {
        while lexer.peek().is_some() {
            if KINDS.iter().any(|kind| lexer.flag(kind)) && lexer.peek() == Some(b'@') {
                let (start, count) = (lexer.clone(), self.ids.len());
                if self.reference(&mut lexer)?.index() < count {
                    return Err(start.error("this symbol is declared twice"));
                }
            }
            lexer.rest_of_line();
            lexer.end_line()?;
        }
        Ok(())
    }

    pub fn reference(&mut self, lexer: &mut Lexer) -> Result<SymbolId> {
        lexer.expect("@")?;
        let name = if lexer.peek() == Some(b'"') { lexer.string()? } else { lexer.word()?.to_owned() };
        Ok(*self.ids.entry(name).or_insert_with_key(|name| self.module.add(Symbol::new(name, Linkage::External))))
    }

    fn define(&mut self, lexer: &mut Lexer) -> Result<SymbolId> {
        let kind = lexer.named("a declaration", |word| KINDS.contains(&word).then_some(word))?;
        let id = self.reference(lexer)?;
        let mut definition = match kind {
            "label" => Definition::Label,
            "alias" => lexer.expect("=").and_then(|()| self.reference(lexer)).map(Definition::Alias)?,
            "data" => Definition::Data(self.data(lexer)?),
            "function" => {
                let mut function = Function::default();
                function.signature = signature(lexer)?;
                Definition::Function(Box::new(function))
            }
            _ => Definition::Extern,
        };
        loop {
            let is_symbols = attribute(lexer, &mut self.module[id])?;
            let Definition::Function(f) = &mut definition else { if is_symbols { continue } else { break } };
            if !is_symbols && !self.function_attribute(lexer, f)? {
                f.loc = loc(lexer)?;
                super::parse_body::parse(lexer, self, f)?;
                break;
            }
        }
        self.module[id].definition = definition;
        Ok(id)
    }

    fn data(&mut self, lexer: &mut Lexer) -> Result<Data> {
        lexer.expect("=")?;
        let mut data = Data { bytes: lexer.bytes()?, relocations: Vec::new() };
        while lexer.eat(",") {
            let offset = lexer.number()?;
            lexer.expect(":")?;
            let (symbol, addend) = (self.reference(lexer)?, lexer.offset()?);
            let minus = lexer.setting("minus", |lexer| self.reference(lexer))?;
            data.relocations.push(Relocation { offset, symbol, addend, minus });
        }
        Ok(data)
    }

    fn function_attribute(&mut self, lexer: &mut Lexer, f: &mut Function) -> Result<bool> {
        let it = &mut f.attributes;
        if let Some(inlining) = lexer.eat_named(Inlining::from_name) {
            it.inlining = inlining;
        } else if let Some(mode) = lexer.setting("interrupt", |lexer| lexer.named("a mode", Interrupt::from_name))? {
            it.interrupt = Some(mode);
        } else if let Some(index) = lexer.setting("restrict", Lexer::number)? {
            it.restrict.push(index);
        } else if let Some(label) = lexer.setting("label", |lexer| self.reference(lexer))? {
            f.labels.push(label);
        } else {
            return Ok(set_flag(lexer, [("naked", &mut it.naked), ("cold", &mut it.cold)]));
        }
        Ok(true)
    }
}

pub fn set_flag<const N: usize>(lexer: &mut Lexer, flags: [(&str, &mut bool); N]) -> bool {
    flags.into_iter().find(|(name, _)| lexer.flag(name)).map(|(_, flag)| *flag = true).is_some()
}

fn attribute(lexer: &mut Lexer, it: &mut Symbol) -> Result<bool> {
    if let Some(linkage) = lexer.eat_named(Linkage::from_name) {
        it.linkage = linkage;
    } else if let Some(effects) = lexer.eat_named(Effects::from_name) {
        it.effects = effects;
    } else if let Some(size) = lexer.setting("size", Lexer::number)? {
        it.size = size;
    } else if let Some(align) = lexer.setting("align", Lexer::number)? {
        it.align = align;
    } else if let Some(section) = lexer.setting("section", Lexer::string)? {
        it.section = Some(section);
    } else if let Some(priority) = lexer.setting("constructor", Lexer::number)? {
        it.constructor = Some(priority);
    } else if let Some(priority) = lexer.setting("destructor", Lexer::number)? {
        it.destructor = Some(priority);
    } else {
        let Symbol { read_only, thread_local, used, mergeable, .. } = it;
        let flags =
            [("read_only", read_only), ("thread_local", thread_local), ("used", used), ("mergeable", mergeable)];
        return Ok(set_flag(lexer, flags));
    }
    Ok(true)
}

pub fn json<T: serde::de::DeserializeOwned>(lexer: &mut Lexer) -> Result<T> {
    let start = lexer.clone();
    serde_json::from_str(lexer.rest_of_line())
        .map_err(|cause| start.error(format!("bad debugging information: {cause}")))
}

pub fn loc(lexer: &mut Lexer) -> Result<Loc> {
    let mut loc = Loc::default();
    if lexer.eat("!") {
        loc.file = lexer.number()?;
        loc.line = lexer.expect(":").and_then(|()| lexer.number())?;
        loc.column = lexer.expect(":").and_then(|()| lexer.number())?;
        loc.scope = lexer.expect(":").and_then(|()| lexer.number())?;
    }
    Ok(loc)
}

pub fn scalar(lexer: &mut Lexer) -> Result<Scalar> {
    lexer.named("a scalar type", Scalar::from_name)
}

fn abi_type(lexer: &mut Lexer) -> Result<AbiType> {
    if !lexer.flag("struct") {
        return scalar(lexer).map(AbiType::Scalar);
    }
    let size = lexer.expect("(").and_then(|()| lexer.number())?;
    let align = lexer.expect(",").and_then(|()| lexer.number())?;
    let mut fields = Vec::new();
    while lexer.eat(",") {
        fields.push((lexer.number()?, lexer.expect(":").and_then(|()| scalar(lexer))?));
    }
    lexer.expect(")").map(|()| AbiType::Aggregate(Aggregate { size, align, fields }))
}

pub fn signature(lexer: &mut Lexer) -> Result<Signature> {
    let mut signature = Signature::default();
    lexer.expect("(")?;
    lexer.list(")", |lexer| {
        if lexer.eat("...") {
            signature.variadic = Some(signature.params.len() as u32);
        } else {
            signature.params.push(abi_type(lexer)?);
        }
        Ok(())
    })?;
    signature.result = lexer.eat("->").then(|| abi_type(lexer)).transpose()?;
    Ok(signature)
}
