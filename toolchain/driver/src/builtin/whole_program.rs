//! `-flto`. An object carries its IR beside its code, so any linker can use it, and ours compiles the IR anew.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;

use elf::ElfBytes;
use elf::endian::LittleEndian;
use tickrv_as::Source;
use tickrv_diagnostic::Result;
use tickrv_ir::{Definition, Module};

use super::{Builtin, Settings, generate};
use crate::objects::Object;
use crate::tools::write;
use crate::{Build, Product, main_marker};

/// Its first line has the back end's flags, and the rest is the IR's text. Linkers leave it out.
const SECTION: &str = concat!(".tickrv.ir.", env!("CARGO_PKG_VERSION"));

/// The assembly that adds the section to an object.
pub fn carry(module: &Module, settings: &Settings) -> String {
    let text = format!("{}\n{module}", settings.back_flags.join(" "));
    let mut assembly = format!("\n.section {SECTION},\"e\"\n.ascii \"");
    for byte in text.bytes() {
        match byte {
            b'\n' => assembly.push_str("\\n\"\n.ascii \""),
            b' '..=b'~' if byte != b'"' && byte != b'\\' => assembly.push(byte.into()),
            _ => assembly.push_str(&format!("\\{byte:03o}")),
        }
    }
    assembly + "\"\n"
}

/// An object's flags and IR.
fn carried(object: &[u8]) -> Option<(&str, &str)> {
    let elf = ElfBytes::<LittleEndian>::minimal_parse(object).ok()?;
    let (bytes, _) = elf.section_data(&elf.section_header_by_name(SECTION).ok()??).ok()?;
    str::from_utf8(bytes).ok()?.split_once('\n')
}

/// Objects that carry IR and agree on the back end's flags.
pub struct Group {
    flags: String,
    /// Each member's [`Object::input`].
    pub inputs: BTreeSet<Option<usize>>,
}

pub fn groups(objects: &[Object]) -> Vec<Group> {
    let mut groups: BTreeMap<&str, BTreeSet<_>> = BTreeMap::new();
    for object in objects {
        if let Some((flags, _)) = carried(&object.bytes) {
            groups.entry(flags).or_default().insert(object.input);
        }
    }
    groups.into_iter().map(|(flags, inputs)| Group { flags: flags.to_owned(), inputs }).collect()
}

/// Compiles a group's members as one `object`. `is_needed` tells which functions others refer to.
pub fn optimise(
    build: &Build,
    group: &Group,
    members: &[&Object],
    object: &Path,
    is_needed: &dyn Fn(&str) -> bool,
) -> Result<Product> {
    let modules = members.iter().map(|member| {
        let (_, text) = carried(&member.bytes).expect("a group's members carry IR");
        tickrv_ir::parse(&member.name(), text)
    });
    let mut module = tickrv_ir::link(modules.collect::<Result<_>>()?)?;
    // Variables stay, to be read from memory after a run.
    let variables = module.symbols.values().filter(|it| !matches!(it.definition, Definition::Function(_)));
    let variables: BTreeSet<String> = variables.map(|symbol| symbol.name.clone()).collect();
    let assembly = module.asm.concat();
    tickrv_ir::internalise(&mut module, |name| variables.contains(name) || assembly.contains(name) || is_needed(name));

    let flags: Vec<OsString> = group.flags.split_whitespace().map(OsString::from).collect();
    let mut settings = Settings::new(&build.target, &flags)?;
    let own = Settings::new(&build.target, &build.options.compile_flags)?;
    settings.assembler.include_folders = own.assembler.include_folders;
    let marker = if main_marker::applies_to(&module) { main_marker::assembly() } else { String::new() };
    let assembly = generate(module, &settings)? + &marker;
    if build.options.keep.is_some() {
        write(&object.with_extension("s"), assembly.as_bytes())?;
    }
    let source = Source { name: "the whole program (as assembly)".into(), bytes: assembly.into() };
    Builtin::new(build).assemble(source, &settings, Vec::new())
}
