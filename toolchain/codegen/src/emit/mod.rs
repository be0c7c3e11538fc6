//! Writes the assembly text.

mod data;
mod dwarf;
mod function;
mod prologue;
mod sections;

use std::fmt;

use tickrv_ir::{Definition, Linkage, Module, Symbol};

use crate::target::Target;

/// Adds a line.
macro_rules! put {
    ($text:expr, $($format:tt)*) => {{
        use std::fmt::Write as _;
        writeln!($text, $($format)*).expect("a string takes any text")
    }};
}
use put;

pub struct Output<'a> {
    target: &'a Target<'a>,
    text: String,
    sections: sections::Sections,
    /// How many numbers labels have taken.
    label_count: u32,
    /// What `-g` needs of the functions so far.
    functions: Vec<dwarf::FunctionLayout>,
}

impl<'a> Output<'a> {
    pub fn new(module: &Module, target: &'a Target) -> Self {
        let mut text = String::new();
        if let Some(file) = module.files.first() {
            put!(text, "\t.file\t{}", Quoted(file.rsplit('/').next().unwrap_or(file).as_bytes()));
        }
        put!(text, "\t.option\tnopic");
        if !target.options.relax {
            put!(text, "\t.option\tnorelax");
        }
        put!(text, "\t.attribute\tarch, \"{}\"", arch(target));
        put!(
            text,
            "\t.attribute\tunaligned_access, 0\n\t.attribute\tstack_align, {}",
            target.options.abi.stack_align()
        );
        if module.debug.is_some() {
            put!(text, "\t.cfi_sections\t.debug_frame");
            for (number, file) in (1..).zip(&module.files) {
                put!(text, "\t.file\t{number} {}", Quoted(file.as_bytes()));
            }
        }
        put!(text, "\t.text");
        module.asm.iter().for_each(|asm| put!(text, "\t{asm}"));
        Self { target, text, sections: sections::Sections::new(module), label_count: 0, functions: Vec::new() }
    }

    pub fn finish(mut self, module: &Module) -> String {
        // GCC writes variables last first when it optimises, and the tables that a linker script gathers show that.
        let mut objects: Vec<_> = module.symbols.values().filter_map(|symbol| Some((symbol, symbol.data()?))).collect();
        if self.target.optimises() {
            objects.reverse();
        }
        objects.into_iter().for_each(|(symbol, data)| self.object(module, symbol, data));
        for symbol in module.symbols.values() {
            match &symbol.definition {
                &Definition::Alias(other) => {
                    self.binding(symbol);
                    put!(self.text, "\t.set\t{},{}", symbol.name, module[other].name);
                }
                Definition::Extern if symbol.linkage == Linkage::Weak => self.binding(symbol),
                Definition::Function(_) => self.constructors(symbol),
                Definition::Extern | Definition::Label | Definition::Data(_) => {}
            }
        }
        if let Some(unit) = &module.debug {
            dwarf::write(&mut self.text, module, unit, &self.functions);
        }
        self.text
    }

    fn binding(&mut self, symbol: &Symbol) {
        match symbol.linkage {
            Linkage::Internal => {}
            Linkage::Weak => put!(self.text, "\t.weak\t{}", symbol.name),
            _ => put!(self.text, "\t.globl\t{}", symbol.name),
        }
    }

    /// Takes `count` numbers for labels, and gives the first.
    fn take_labels(&mut self, count: usize) -> u32 {
        self.label_count += count as u32;
        self.label_count - count as u32
    }
}

fn arch(target: &Target) -> tickrv_isa::Arch {
    let mut arch = target.options.isa.arch_of(target.options.extensions);
    // GNU as 2.40 has the counters' instructions but not their extension's name.
    arch.retain(|name| name != "zicntr");
    arch
}

/// Bytes as the assembler's string literal.
struct Quoted<'a>(&'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use fmt::Write;
        f.write_char('"')?;
        self.0.iter().try_for_each(|&byte| match byte {
            b'"' | b'\\' => write!(f, "\\{}", char::from(byte)),
            b'\n' => f.write_str("\\n"),
            b' '..=b'~' => f.write_char(byte.into()),
            _ => write!(f, "\\{byte:03o}"),
        })?;
        f.write_char('"')
    }
}

/// An offset as it follows a symbol.
struct Addend(i32);

impl fmt::Display for Addend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 { Ok(()) } else { write!(f, "{:+}", self.0) }
    }
}
