//! Lowering: from the checked program to the IR.
//!
//! Every variable gets a stack slot, for the optimiser to promote. The value of an expression whose type has no IR
//! counterpart (a structure, a union, `long double` or a complex number) is the address of its bytes. Only what the
//! file exports, and what that refers to, is lowered, so a header's unused inline functions cost nothing here.

mod abi;
mod arithmetic;
mod asm;
mod atomics;
mod builtins;
mod call;
mod debug;
mod expression;
mod function;
mod initializer;
mod place;
mod statement;
mod wide;

use std::collections::BTreeSet;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use tickrv_ir::debug::Loc;
use tickrv_ir::{self as ir, Linkage, Module, Symbol, SymbolId};

use crate::context::{Context, Result};
use crate::source::Span;
use crate::tree::{Base, Definition, Global, GlobalId, LabelId, StaticData, Unit};
use crate::types::{Qualifiers, Type};

struct ModuleLowering<'u> {
    context: &'u Context<'u>,
    unit: &'u Unit,
    module: Module,
    /// Several globals may share an assembler name, as `memcpy` and `__builtin_memcpy` do.
    by_name: FxHashMap<String, SymbolId>,
    symbols: SecondaryMap<GlobalId, Option<SymbolId>>,
    /// The definition of each symbol that nothing has yet needed.
    unneeded: FxHashMap<SymbolId, GlobalId>,
    needed: Vec<GlobalId>,
    strings: FxHashMap<Rc<[u8]>, SymbolId>,
    labels: FxHashMap<LabelId, SymbolId>,
    files: FxHashMap<Rc<str>, u16>,
    debug_types: debug::TypeTable,
    /// The size of the functions so far.
    operations: usize,
}

pub fn run<'u>(context: &'u Context<'u>, unit: &'u Unit, file: Rc<str>) -> Result<Module> {
    let register = |global: &Global| if let Definition::Register(name) = global.definition { Some(name) } else { None };
    let registers: BTreeSet<&str> = unit.globals.values().filter_map(register).collect();
    let reserved_registers = registers.into_iter().map(String::from).collect();
    let mut lowering = ModuleLowering {
        context,
        unit,
        module: Module {
            asm: unit.asm.clone(),
            reserved_registers,
            files: vec![file.to_string()],
            ..Module::default()
        },
        by_name: FxHashMap::default(),
        symbols: SecondaryMap::new(),
        unneeded: FxHashMap::default(),
        needed: Vec::new(),
        strings: FxHashMap::default(),
        labels: FxHashMap::default(),
        files: FxHashMap::from_iter([(file, 0)]),
        debug_types: debug::TypeTable::default(),
        operations: 0,
    };
    // Symbols are written out in the order in which they are made.
    for &id in &unit.defined {
        let symbol = lowering.declare(id);
        lowering.unneeded.insert(symbol, id);
    }
    for &id in &unit.defined {
        let global = &unit.globals[id];
        let is_optional = global.name.is_none() || global.is_block_local || global.is_inline;
        let attributes = &global.attributes;
        let is_kept = attributes.is_used || attributes.constructor.is_some() || attributes.destructor.is_some();
        if is_kept || !is_optional || !matches!(lowering.linkage(global), Linkage::Internal | Linkage::InlineOnly) {
            lowering.symbol(id);
        }
    }
    let mut next = 0;
    while let Some(&id) = lowering.needed.get(next) {
        lowering.define(id);
        context.fail_if_errors()?;
        next += 1;
    }
    lowering.module.debug = context.options.debug.then(|| lowering.debug_types.finish(unit, &context.names));
    Ok(lowering.module)
}

impl<'u> ModuleLowering<'u> {
    fn linkage(&self, global: &Global) -> Linkage {
        let is_common = global.attributes.common.unwrap_or(self.context.options.common);
        match global.definition {
            _ if global.attributes.is_weak => Linkage::Weak,
            Definition::None => Linkage::External,
            _ if !global.is_external => Linkage::Internal,
            Definition::Function(_) if global.is_inline && !global.needs_definition => Linkage::InlineOnly,
            Definition::Tentative if is_common && global.attributes.section.is_none() && !global.is_thread_local => {
                Linkage::Common
            }
            _ => Linkage::External,
        }
    }

    fn named(&mut self, name: &str) -> SymbolId {
        self.by_name.get(name).copied().unwrap_or_else(|| {
            let symbol = self.module.add(Symbol::new(name, Linkage::External));
            self.by_name.insert(name.to_owned(), symbol);
            symbol
        })
    }

    fn declare(&mut self, id: GlobalId) -> SymbolId {
        let (global, types) = (&self.unit.globals[id], &self.unit.types);
        let is_new = !self.by_name.contains_key(global.symbol.as_str());
        let named = self.named(&global.symbol);
        if is_new {
            let (attributes, linkage) = (&global.attributes, self.linkage(global));
            let is_object = !types.is_function(global.ty);
            let symbol = &mut self.module[named];
            symbol.linkage = linkage;
            symbol.size = types.size(global.ty).filter(|_| is_object && !types.is_void(global.ty)).unwrap_or(0);
            symbol.align = attributes.align.unwrap_or(0).max(if is_object { types.align(global.ty) } else { 0 });
            symbol.section.clone_from(&attributes.section);
            symbol.read_only = types.has(global.ty, Qualifiers::CONST) && !types.has_volatile_part(global.ty);
            symbol.thread_local = global.is_thread_local;
            symbol.used = attributes.is_used;
            symbol.effects = attributes.effects.unwrap_or_default();
            // Assembly or a linker script may define it, and then only this says what its type is.
            if is_object && matches!(global.definition, Definition::None) {
                self.describe_global(global, named);
            }
        }
        named
    }

    /// The global's symbol, whose definition is then needed.
    fn symbol(&mut self, id: GlobalId) -> SymbolId {
        self.symbols[id].unwrap_or_else(|| {
            let symbol = self.declare(id);
            self.needed.extend(self.unneeded.remove(&symbol));
            *self.symbols[id].insert(symbol)
        })
    }

    /// The symbol with that assembler name, whose definition, if this file has one, is then needed.
    fn needed_symbol(&mut self, name: &str) -> SymbolId {
        let symbol = self.named(name);
        self.needed.extend(self.unneeded.remove(&symbol));
        symbol
    }

    fn defines(&self, name: &str) -> bool {
        // Symbols for definitions are made first.
        self.by_name.get(name).is_some_and(|symbol| (symbol.0 as usize) < self.unit.defined.len())
    }

    fn define(&mut self, id: GlobalId) {
        let (global, symbol) = (&self.unit.globals[id], self.symbol(id));
        let definition = match &global.definition {
            Definition::Function(body) => {
                self.module[symbol].constructor = global.attributes.constructor;
                self.module[symbol].destructor = global.attributes.destructor;
                let function = function::lower(self, global, &body.take().expect("each is defined once"));
                self.operations += function::operations(&function);
                ir::Definition::Function(Box::new(function))
            }
            Definition::Alias => {
                ir::Definition::Alias(self.needed_symbol(global.attributes.alias.as_deref().unwrap_or("")))
            }
            Definition::Data(image) => self.object(global, symbol, image),
            Definition::Tentative => self.object(global, symbol, &StaticData::default()),
            Definition::None | Definition::Register(_) => ir::Definition::Extern,
        };
        self.module[symbol].definition = definition;
    }

    fn object(&mut self, global: &Global, symbol: SymbolId, image: &StaticData) -> ir::Definition {
        self.describe_global(global, symbol);
        let is_placed_exactly = global.attributes.section.is_some() || global.attributes.align.is_some();
        let align = if is_placed_exactly { 1 } else { self.preferred_align(global.ty) };
        let symbol = &mut self.module[symbol];
        (symbol.size, symbol.align) = (symbol.size.max(image.size), symbol.align.max(align));
        ir::Definition::Data(self.data(image))
    }

    /// As with GCC, arrays and structures start on a word, which makes them quicker to copy.
    fn preferred_align(&self, ty: Type) -> u32 {
        let types = &self.unit.types;
        let is_raised = !types.is_scalar(ty) && types.size(ty) > Some(2) && !self.context.options.small_code;
        types.align(ty).max(if is_raised { 4 } else { 1 })
    }

    fn data(&mut self, image: &StaticData) -> ir::Data {
        let relocation = |(&offset, address): (&u32, &crate::tree::Address)| ir::Relocation {
            offset,
            symbol: self.base(&address.base),
            addend: address.offset,
            minus: address.minus.map(|label| self.label(label)),
        };
        let relocations: Vec<_> = image.addresses.iter().map(relocation).collect();
        let used = image.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let used = used.max(relocations.last().map_or(0, |last| last.offset as usize + 4));
        ir::Data { bytes: image.bytes[..used].to_vec(), relocations }
    }

    fn base(&mut self, base: &Base) -> SymbolId {
        match base {
            &Base::Global(id) => self.symbol(id),
            Base::String(bytes) => self.string(bytes),
            &Base::Label(label) => self.label(label),
        }
    }

    /// Read-only bytes whose address means nothing.
    fn constant(&mut self, data: ir::Data, size: u32, align: u32) -> SymbolId {
        let symbol = Symbol::new(format!(".Lconstant{}", self.module.symbols.len()), Linkage::Internal);
        self.module.add(Symbol {
            definition: ir::Definition::Data(data),
            size,
            align,
            read_only: true,
            mergeable: true,
            ..symbol
        })
    }

    fn string(&mut self, bytes: &Rc<[u8]>) -> SymbolId {
        self.strings.get(bytes).copied().unwrap_or_else(|| {
            // The terminator shows how wide the characters can be.
            let could_be = |&width: &usize| bytes.len().is_multiple_of(width) && bytes.ends_with(&[0; 4][..width]);
            let align =
                if self.context.options.small_code { [4, 2].into_iter().find(could_be).unwrap_or(1) } else { 4 };
            let symbol = self.constant(
                ir::Data { bytes: bytes.to_vec(), relocations: Vec::new() },
                bytes.len() as u32,
                align as u32,
            );
            self.strings.insert(bytes.clone(), symbol);
            symbol
        })
    }

    fn label(&mut self, label: LabelId) -> SymbolId {
        let symbol = || Symbol {
            definition: ir::Definition::Label,
            ..Symbol::new(format!(".Llabel{}", label.as_u32()), Linkage::Internal)
        };
        *self.labels.entry(label).or_insert_with(|| self.module.add(symbol()))
    }

    fn loc(&mut self, span: Span, scope: u16) -> Loc {
        let position = self.context.sources.position(self.context.sources.use_site(span));
        let files = &mut self.module.files;
        let file = *self.files.entry(position.region.file.clone()).or_insert_with_key(|name| {
            files.push(name.to_string());
            u16::try_from(files.len() - 1).unwrap_or(0)
        });
        Loc { line: position.line, column: position.column.try_into().unwrap_or(0), file, scope }
    }
}
