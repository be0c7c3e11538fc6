//! A translation unit: its symbols, and what defines them.

use crate::debug::{UnitInfo, VariableInfo};
use crate::entity::named;
use crate::{Effects, Function, PrimaryMap, SymbolId};
use std::ops::{Index, IndexMut};

named! {
    #[derive(Default)]
    Linkage {
        /// `static`. A name that starts with `.L` stays out of the object's symbol table.
        Internal = "internal",
        #[default]
        External = "external",
        /// Another definition may win; and if there is none at all, the address is null.
        Weak = "weak",
        /// A tentative definition under `-fcommon`.
        Common = "common",
        /// C99's inline definition, or GNU's `extern inline`: a body to inline, which the pipeline then drops.
        InlineOnly = "inline_only",
    }
}

/// Four bytes of data that hold `symbol + addend`, less the address of `minus` (as in `&&a - &&b`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Relocation {
    pub offset: u32,
    pub symbol: SymbolId,
    pub addend: i32,
    pub minus: Option<SymbolId>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Data {
    /// The first bytes of the object; the rest, up to the symbol's size, are zero. So are the bytes of a relocation.
    pub bytes: Vec<u8>,
    /// In order of offset.
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Debug, Default)]
pub enum Definition {
    /// Defined in some other file.
    #[default]
    Extern,
    Function(Box<Function>),
    Data(Data),
    /// Another name for a symbol that this module defines.
    Alias(SymbolId),
    /// One of a function's `labels`.
    Label,
}

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    /// As the assembler sees it, and unique in the module.
    pub name: String,
    pub linkage: Linkage,
    pub definition: Definition,
    /// Of an object, in bytes; 0 for a function, or if the type is incomplete.
    pub size: u32,
    /// In bytes; 0 if nothing is known or asked for.
    pub align: u32,
    pub section: Option<String>,
    /// Never written, and not volatile: a `const` object or a string literal.
    pub read_only: bool,
    pub thread_local: bool,
    /// To be kept though nothing refers to it.
    pub used: bool,
    /// Its address means nothing, so equal ones may be merged: a literal.
    pub mergeable: bool,
    /// Of a function: its attribute, or what the passes found.
    pub effects: Effects,
    /// Its priority as a constructor; 65535 if it names none.
    pub constructor: Option<u16>,
    pub destructor: Option<u16>,
    pub debug: Option<Box<VariableInfo>>,
}

impl Symbol {
    pub fn new(name: impl Into<String>, linkage: Linkage) -> Self {
        Self { name: name.into(), linkage, ..Self::default() }
    }

    pub fn function(&self) -> Option<&Function> {
        if let Definition::Function(function) = &self.definition { Some(function) } else { None }
    }

    pub fn data(&self) -> Option<&Data> {
        if let Definition::Data(data) = &self.definition { Some(data) } else { None }
    }

    pub fn function_mut(&mut self) -> Option<&mut Function> {
        if let Definition::Function(function) = &mut self.definition { Some(function) } else { None }
    }

    /// Whether the definition here is the one that the program will use.
    pub fn is_final(&self) -> bool {
        !matches!(self.definition, Definition::Extern) && !matches!(self.linkage, Linkage::Weak | Linkage::Common)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    /// Definitions are in the order of the source. One that the passes drop becomes `Extern`, so that indices stay
    /// valid: the back end should mention an `Extern` symbol only if something refers to it.
    pub symbols: PrimaryMap<SymbolId, Symbol>,
    /// File-scope `asm`, which goes before everything else.
    pub asm: Vec<String>,
    /// The registers of global register variables, by their ABI names.
    pub reserved_registers: Vec<String>,
    /// The files that [`crate::debug::Loc`] counts. The first is the main one.
    pub files: Vec<String>,
    /// Present under `-g`.
    pub debug: Option<UnitInfo>,
}

impl Module {
    pub fn add(&mut self, symbol: Symbol) -> SymbolId {
        self.symbols.push(symbol)
    }

    /// Searches the whole module: keep a map of your own for many look-ups.
    pub fn find(&self, name: &str) -> Option<SymbolId> {
        self.symbols.iter().find(|(_, symbol)| symbol.name == name).map(|(id, _)| id)
    }

    pub fn functions(&self) -> impl Iterator<Item = (SymbolId, &Function)> {
        self.symbols.iter().filter_map(|(id, symbol)| Some((id, symbol.function()?)))
    }
}

impl Index<SymbolId> for Module {
    type Output = Symbol;

    #[inline]
    fn index(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id]
    }
}

impl IndexMut<SymbolId> for Module {
    #[inline]
    fn index_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.symbols[id]
    }
}
