//! Finds the function and the source line of an address, from DWARF and else from symbols, and words them as GNU
//! addr2line does.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::cmp::Reverse;
use std::fmt::Write;

use addr2line::gimli;
use elf::abi;

use crate::declarations::Declarations;
use crate::file::{File, Symbol};
pub use crate::lines::DebugSections;
use crate::lines::Lines;
use crate::names;

/// What to say of an address.
#[derive(Clone, Copy, Default)]
pub struct Style {
    pub address: bool,
    pub functions: bool,
    /// Also the functions that it was inlined into.
    pub inlines: bool,
    pub base_names: bool,
    pub one_line: bool,
}

pub struct Locator<'a> {
    file: &'a File<'a>,
    debug: &'a DebugSections<'a>,
    pub(crate) lines: Lines<'a>,
    /// The symbols that may name code, by section and address, each with the source file that it is listed under.
    functions: Vec<(&'a Symbol<'a>, Option<&'a str>)>,
    declarations: OnceCell<Declarations>,
    demangle: bool,
}

impl<'a> Locator<'a> {
    /// Without `with_functions` it finds only lines, and is quicker to make.
    pub fn new(file: &'a File<'a>, debug: &'a DebugSections<'a>, with_functions: bool, demangle: bool) -> Self {
        let mut functions = Vec::new();
        // Global symbols follow all the files' local ones, so they belong to a file only if the table begins with it.
        let (mut source, mut has_many_sources) = (None, false);
        for (index, symbol) in file.symbols.iter().enumerate().filter(|_| with_functions) {
            if symbol.is(abi::STT_FILE) {
                (source, has_many_sources) = (Some(&*symbol.name), index > 1);
            } else if (symbol.is(abi::STT_FUNC) || symbol.is(abi::STT_NOTYPE))
                && !symbol.is_mapping()
                && !symbol.is_private()
            {
                functions.push((
                    index,
                    symbol,
                    source.filter(|_| symbol.entry.st_bind() == abi::STB_LOCAL || !has_many_sources),
                ));
            }
        }
        functions.sort_by_key(|&(index, it, _)| (it.section, it.address, it.entry.st_size.max(1), Reverse(index)));
        let functions = functions.into_iter().map(|(_, symbol, source)| (symbol, source)).collect();
        Self {
            file,
            debug,
            lines: Lines::new(debug, with_functions),
            functions,
            declarations: OnceCell::new(),
            demangle,
        }
    }

    fn symbol(&self, section: usize, address: u32) -> Option<(&'a Symbol<'a>, Option<&'a str>)> {
        let before = self.functions.partition_point(|(it, _)| (it.section, it.address) <= (Some(section), address));
        self.functions[..before].last().copied().filter(|(symbol, _)| symbol.section == Some(section))
    }

    /// Functions in assembly may lie one within another. The search of DWARF misses the outer one past the inner's end.
    fn enclosing(&self, section: usize, address: u32) -> Option<&'a Symbol<'a>> {
        const MOST_INNER: usize = 16;
        self.lines.row(section, address)?;
        let before = self.functions.partition_point(|(it, _)| (it.section, it.address) <= (Some(section), address));
        let nearest = self.functions[..before].iter().rev().take(MOST_INNER).map(|&(symbol, _)| symbol);
        let mut sized = nearest.take_while(|it| it.section == Some(section) && it.entry.st_size > 0);
        sized.find(|it| u64::from(address - it.address) < it.entry.st_size)
    }

    fn shown(&self, name: &'a [u8]) -> Cow<'a, str> {
        if self.demangle { names::demangled(names::printable(name)) } else { names::printable(name) }
    }

    /// The innermost one, which may have been inlined.
    pub(crate) fn function(&self, section: usize, address: u32) -> Option<Cow<'a, str>> {
        let by_symbol = || self.symbol(section, address).map(|(symbol, _)| Cow::Borrowed(&*symbol.name));
        let mut frames = self.lines.frames(section, address);
        let Some(function) = frames.next().and_then(|frame| frame.function) else {
            return self.enclosing(section, address).map(|symbol| Cow::Borrowed(&*symbol.name)).or_else(by_symbol);
        };
        // DWARF gives a static function of C++ only its bare name.
        let is_bare =
            function.language.is_some_and(is_cxx) && !function.name.starts_with(b"_Z") && frames.next().is_none();
        is_bare.then(by_symbol).flatten().or_else(|| Some(self.shown(function.name.slice())))
    }

    /// Where the symbol at this address is declared, as `FILE:LINE`.
    pub fn declaration(&self, section: usize, address: u32) -> Option<String> {
        self.file.sections.get(section).filter(|it| it.has(abi::SHF_ALLOC))?;
        let declarations = self.declarations.get_or_init(|| Declarations::new(&self.debug.dwarf()));
        let row = || self.lines.row(section, address).map(|row| (&**row.path, row.line));
        let (path, line) = declarations.at(self.lines.shifted(section, address)).or_else(row)?;
        Some(format!("{}:{line}", names::printable(path.as_os_str().as_encoded_bytes())))
    }

    /// addr2line's answer. With a `section`, the address counts from its start.
    pub fn describe(&self, address: u64, section: Option<&str>, style: Style) -> String {
        let [after_address, after_function] = if style.one_line { [": ", " at "] } else { ["\n"; 2] };
        let mut text = if style.address { format!("{:#010x}{after_address}", address as u32) } else { String::new() };
        let mut holders = self.file.sections.iter().enumerate().filter_map(|(index, it)| {
            let offset = if section.is_some() { address } else { address.checked_sub(it.address.into())? };
            let is_meant = section.is_none_or(|name| it.name == name) && it.has(abi::SHF_ALLOC);
            (is_meant && offset < it.size.into()).then(|| (index, it.at(offset as usize)))
        });
        let is_known = |&(section, address): &(usize, u32)| {
            self.lines.row(section, address).is_some() || self.function(section, address).is_some()
        };
        let Some((section, address)) = holders.find(is_known) else {
            let function = if !style.functions {
                ""
            } else if style.one_line {
                "?? "
            } else {
                "??\n"
            };
            return text + function + "??:0\n";
        };

        let row = self.lines.row(section, address);
        let path = match row {
            Some(row) => Some(names::printable(row.path.as_os_str().as_encoded_bytes())),
            None => self.symbol(section, address).and_then(|(_, source)| source.map(Cow::Borrowed)),
        };
        let mut calls = vec![(self.function(section, address), path, row.map_or(0, |row| row.line))];
        calls.extend(self.lines.frames(section, address).skip(1).filter(|_| style.inlines).map(|frame| {
            let (file, line) = frame.location.map_or((None, None), |it| (it.file, it.line));
            let function = frame.function.map(|function| self.shown(function.name.slice()));
            (function, file.map(|file| names::printable(file.as_bytes())), line.map_or(0, u64::from))
        }));
        for (depth, (function, path, line)) in calls.into_iter().enumerate() {
            text += if depth > 0 && style.one_line { " (inlined by) " } else { "" };
            if style.functions {
                text.extend([function.as_deref().filter(|name| !name.is_empty()).unwrap_or("??"), after_function]);
            }
            let path = path.as_deref().unwrap_or("??");
            text += if style.base_names { path.rsplit('/').next().unwrap_or(path) } else { path };
            // Writing to a string cannot fail.
            _ = match (line, row.map_or(0, |row| row.discriminator)) {
                (0, _) => writeln!(text, ":?"),
                (_, 0) => writeln!(text, ":{line}"),
                (_, discriminator) => writeln!(text, ":{line} (discriminator {discriminator})"),
            };
        }
        text
    }
}

fn is_cxx(language: gimli::DwLang) -> bool {
    language.static_string().is_some_and(|name| name.starts_with("DW_LANG_C_plus_plus"))
}
