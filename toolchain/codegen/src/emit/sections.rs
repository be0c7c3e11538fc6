//! Which section each symbol goes in.

use rustc_hash::FxHashMap;
use tickrv_ir::{Data, Definition, Module, Symbol};

use super::Quoted;
use crate::target::Target;

/// What the symbols in a section need of it.
#[derive(Clone, Copy, Default)]
struct Needs {
    code: bool,
    writing: bool,
    threads: bool,
    bytes: bool,
}

/// The sections that the source names. Each must be declared alike every time.
pub struct Sections(FxHashMap<String, Needs>);

pub fn is_zero(data: &Data) -> bool {
    data.relocations.is_empty() && data.bytes.iter().all(|&byte| byte == 0)
}

/// Whether the linker may merge it with equal strings.
fn is_string(symbol: &Symbol, data: &Data) -> bool {
    let length = data.bytes.iter().position(|&byte| byte == 0).unwrap_or(data.bytes.len());
    symbol.mergeable && data.relocations.is_empty() && length + 1 == symbol.size as usize
}

fn is_in_family(name: &str, families: &[&str]) -> bool {
    families.iter().any(|family| name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
}

impl Sections {
    pub fn new(module: &Module) -> Self {
        let mut named: FxHashMap<String, Needs> = FxHashMap::default();
        for (symbol, name) in module.symbols.values().filter_map(|symbol| Some((symbol, symbol.section.as_ref()?))) {
            let needs = named.entry(name.clone()).or_default();
            match &symbol.definition {
                Definition::Function(_) => (needs.code, needs.bytes) = (true, true),
                Definition::Data(data) => {
                    needs.writing |= !symbol.read_only;
                    needs.threads |= symbol.thread_local;
                    needs.bytes |= !is_zero(data);
                }
                _ => {}
            }
        }
        Self(named)
    }

    /// The directive's operands for a section that the source names.
    fn named(&self, name: &str) -> String {
        let mut needs = self.0[name];
        // The assembler knows these names, and warns of flags that differ from its own.
        needs.code |= is_in_family(name, &[".text"]);
        needs.writing |= is_in_family(name, &[".data", ".bss", ".init_array", ".fini_array", ".preinit_array"]);
        let flags = [(needs.writing, "w"), (needs.code, "x"), (needs.threads, "T")];
        let flags: String = flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1).collect();
        let is_empty = !needs.bytes && is_in_family(name, &[".bss", ".sbss", ".tbss", ".noinit"]);
        // As with GCC, a name may bring its own flags along and comment ours out.
        let is_plain =
            name.contains([',', '"']) || name.bytes().all(|it| it.is_ascii_alphanumeric() || b"._$".contains(&it));
        let name = if is_plain { name.to_owned() } else { Quoted(name.as_bytes()).to_string() };
        format!("{name},\"a{flags}\"{}", if is_empty { ",@nobits" } else { "" })
    }

    pub fn of_function(&self, symbol: &Symbol, target: &Target) -> String {
        match &symbol.section {
            Some(name) => self.named(name),
            None if target.options.function_sections => format!(".text.{},\"ax\",@progbits", symbol.name),
            None => ".text".to_owned(),
        }
    }

    pub fn of_tables(&self, function: &Symbol, target: &Target) -> String {
        // A table would keep its function from being collected, if it shared a section with others.
        let is_apart = target.options.function_sections || function.section.is_some();
        if is_apart { format!(".rodata.{},\"a\"", function.name) } else { ".rodata".to_owned() }
    }

    pub fn of_object(&self, symbol: &Symbol, data: &Data, target: &Target) -> String {
        if let Some(name) = &symbol.section {
            return self.named(name);
        }
        let options = target.options;
        let suffix =
            if options.data_sections { format!(".{}", symbol.name.trim_start_matches('.')) } else { String::new() };
        if is_string(symbol, data) && target.optimises() {
            return format!(".rodata{suffix}.str1.{},\"aMS\",@progbits,1", symbol.align.max(1));
        }
        let is_empty = is_zero(data) && options.zero_in_bss;
        let small = if target.is_small_data(symbol) { "s" } else { "" };
        match (symbol.thread_local, symbol.read_only, is_empty) {
            (true, _, true) => format!(".tbss{suffix},\"awT\",@nobits"),
            (true, _, false) => format!(".tdata{suffix},\"awT\",@progbits"),
            (_, true, _) => format!(".{small}rodata{suffix},\"a\""),
            (_, _, true) => format!(".{small}bss{suffix},\"aw\",@nobits"),
            (_, _, false) => format!(".{small}data{suffix},\"aw\""),
        }
    }
}
