//! The assembler's state, and its loop over statements.

use std::collections::BTreeMap;

use smallvec::SmallVec;
use tickrv_diagnostic::{Diagnostic, Result};

use crate::arch::ActiveIsa;
use crate::directives::Attribute;
use crate::dwarf::{Frames, Lines};
use crate::expression::{Value, label_number};
use crate::instruction::{EncodingCache, Forms};
use crate::sections::{Content, Fixup, Sections};
use crate::source::{Conditions, Cursor, Input, Macros, Origin, check_characters, shown};
use crate::symbols::{Definition, LocalLabel, SymbolId, Symbols};
use crate::{Fallible, Files, Object, Options, Source, limits, listing};

/// What `.option` changes.
#[derive(Clone, Copy)]
pub struct Mode {
    /// An index into [`Assembler::arches`].
    pub arch: usize,
    pub relax: bool,
    pub pic: bool,
}

pub struct Assembler<'a> {
    pub forms: &'a Forms<'a>,
    pub options: &'a Options,
    pub files: Files<'a>,

    pub input: Input,
    pub macros: Macros,
    pub conditions: Conditions,

    pub mode: Mode,
    pub saved_modes: Vec<Mode>,
    pub arches: Vec<ActiveIsa>,
    /// The ISA that the options or `.attribute` gave, from which the ABI follows.
    pub file_arch: usize,

    pub symbols: Symbols,
    /// How often an expression has named a symbol or a place.
    pub symbols_read: u64,
    pub encoding_cache: EncodingCache,
    pub sections: Sections,
    /// From `.reloc`: where each applies, and what it is.
    pub placed_fixups: Vec<(Value, Fixup)>,
    pub attributes: BTreeMap<u64, Attribute>,
    /// Whether any instruction depends on the privileged specification.
    pub privileged: bool,
    pub lines: Lines,
    pub frames: Frames,

    pub listing: Vec<listing::Entry>,
    pub printed: Vec<u8>,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Assembler<'a> {
    pub fn new(forms: &'a Forms<'a>, options: &'a Options, files: Files<'a>) -> Result<Self> {
        let arch = ActiveIsa::parse(forms.isa, &options.march, options)?;
        let mut assembler = Self {
            forms,
            options,
            files,
            input: Input::default(),
            macros: Macros::default(),
            conditions: Conditions::default(),
            mode: Mode { arch: 0, relax: options.relax, pic: options.pic },
            saved_modes: Vec::new(),
            arches: vec![arch],
            file_arch: 0,
            symbols: Symbols::default(),
            symbols_read: 0,
            encoding_cache: EncodingCache::default(),
            sections: Sections::default(),
            placed_fixups: Vec::new(),
            attributes: BTreeMap::new(),
            privileged: false,
            lines: Lines::new(options),
            frames: Frames::default(),
            listing: Vec::new(),
            printed: Vec::new(),
            errors: Vec::new(),
            warnings: Vec::new(),
        };
        assembler.add_first_sections().map_err(Diagnostic::error)?;
        for (name, value) in &options.symbols {
            assembler.assign(name.as_bytes(), Value::number(*value), true).map_err(Diagnostic::error)?;
        }
        Ok(assembler)
    }

    pub fn run(mut self, sources: Vec<Source>) -> Result<Object> {
        let mut statement = Vec::new();
        for source in sources {
            self.input.push_file(source).map_err(Diagnostic::error)?;
            loop {
                let start = self.sections.here();
                let outcome = match self.input.next(&mut statement) {
                    Ok(false) => break,
                    Ok(true) => self.statement(Cursor::new(&statement)),
                    Err(message) => Err(message),
                };
                self.check(outcome, self.input.origin);
                if self.options.listing {
                    self.add_to_listing(start);
                }
            }
        }
        if let Some(origin) = self.conditions.unclosed().filter(|_| !self.input.stopped) {
            self.fail("this has no `.endif`".to_owned(), origin);
        }
        let (bytes, listing) = if self.has_failed() { None } else { self.finish() }.unwrap_or_default();
        if let Some(origin) = self.input.preprocessor_line.filter(|_| self.has_failed()) {
            let advice = "to the assembler this is a comment; `tickrv cc -c FILE.S` runs the C preprocessor first";
            self.errors.push(self.input.placed(Diagnostic::note(advice), origin));
        }
        let mut errors = self.errors.into_iter();
        match errors.next() {
            Some(first) => Err(errors.chain(self.warnings).fold(first, Diagnostic::with)),
            None => {
                Ok(Object { bytes, listing, warnings: self.warnings, printed: self.printed, files_read: Vec::new() })
            }
        }
    }

    fn statement(&mut self, mut cursor: Cursor) -> Fallible {
        if self.conditions.skipping() {
            return self.skip(&mut cursor);
        }
        if !cursor.rest().is_ascii() {
            check_characters(cursor.rest())?;
        }
        while !cursor.at_end() {
            let start = cursor;
            let name = if cursor.peek() == b'"' { cursor.name()? } else { cursor.word().into() };
            if name.is_empty() {
                return start.expected("a label, a directive or an instruction");
            }
            if cursor.eat(b':') {
                self.label(&name, start.peek() == b'"')?;
                continue;
            }
            if !cursor.eat(b'=') {
                self.operation(&name, &mut cursor)?;
            } else if cursor.eat(b'=') {
                self.define_formula(&name, &mut cursor)?;
            } else {
                let value = self.expression(&mut cursor)?;
                self.assign(&name, value, true)?;
            }
            return cursor.expect_end();
        }
        Ok(())
    }

    fn label(&mut self, name: &[u8], quoted: bool) -> Fallible {
        let definition = match self.sections.absolute_here() {
            Some(offset) => Definition::Equal(Value::number(offset)),
            None => Definition::Label(self.sections.here()),
        };
        if name[0].is_ascii_digit() && !quoted {
            let digits = name.strip_suffix(b"$").unwrap_or(name);
            let number = label_number(digits).ok_or_else(|| format!("`{}` cannot be a label", shown(name)))?;
            let label = LocalLabel { number, is_dollar: digits != name };
            return self.symbols.define_numbered(label, definition, self.input.origin);
        }
        if !name.starts_with(b".L") {
            self.symbols.end_dollar_scope();
        }
        self.symbols.define(name, definition, self.input.origin).map(|_| ())
    }

    /// A directive, a macro or an instruction.
    fn operation(&mut self, written: &[u8], cursor: &mut Cursor) -> Fallible {
        let lower: SmallVec<[u8; 32]>;
        let mut name = written;
        if written.iter().any(u8::is_ascii_uppercase) {
            lower = written.iter().map(u8::to_ascii_lowercase).collect();
            name = &lower;
        }
        match self.macros.named(name) {
            Some(definition) => self.use_macro(&definition, cursor),
            None if name[0] == b'.' => self.directive(name, cursor),
            None => self.instruction(name, cursor),
        }
    }

    pub fn arch(&self) -> &ActiveIsa {
        &self.arches[self.mode.arch]
    }

    pub fn label_here(&mut self) -> SymbolId {
        self.symbols.nameless(Definition::Label(self.sections.here()))
    }

    /// Notes what the next bytes are, if they lie among code.
    pub fn begin(&mut self, content: Content) {
        let position = self.sections.here();
        let section = self.sections.section();
        let latest = section.contents.last().filter(|(latest, _)| latest.subsection == position.subsection);
        if section.is_code() && latest.is_none_or(|&(_, latest)| latest != content) {
            section.contents.push((position, content));
        }
    }

    pub fn has_failed(&self) -> bool {
        !self.errors.is_empty()
    }

    /// Reports a failure, and carries on.
    pub fn check<T>(&mut self, outcome: Fallible<T>, origin: Origin) -> Option<T> {
        outcome.map_err(|message| self.fail(message, origin)).ok()
    }

    pub fn fail(&mut self, message: String, origin: Origin) {
        if self.errors.len() < limits::MESSAGES {
            self.errors.push(self.input.placed(Diagnostic::error(message), origin));
        } else if self.errors.len() == limits::MESSAGES {
            self.errors.push(Diagnostic::note(format!("only the first {} errors are shown", limits::MESSAGES)));
            self.input.stopped = true;
        }
    }

    pub fn warn(&mut self, message: String, origin: Origin) {
        if self.warnings.len() < limits::MESSAGES {
            self.warnings.push(self.input.placed(Diagnostic::warning(message), origin));
        }
    }
}
