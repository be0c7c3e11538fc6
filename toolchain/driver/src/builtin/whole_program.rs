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
use crate::main_marker;
use crate::objects::Object;
use crate::tools::write;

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

pub fn optimise(
    tools: &Builtin,
    objects: &mut Vec<Object>,
    folder: &Path,
    is_needed: &dyn Fn(&str) -> bool,
) -> Result<()> {
    let mut groups: BTreeMap<String, BTreeSet<usize>> = BTreeMap::new();
    for (index, object) in objects.iter().enumerate() {
        if let Some((flags, _)) = carried(&object.bytes) {
            groups.entry(flags.to_owned()).or_default().insert(index);
        }
    }
    let mut merged = BTreeSet::<usize>::new();
    for (number, (flags, members)) in groups.iter().enumerate() {
        let modules = members.iter().map(|&index| {
            let (_, text) = carried(&objects[index].bytes).expect("it was found above");
            tickrv_ir::parse(&objects[index].path.display().to_string(), text)
        });
        let mut module = tickrv_ir::link(modules.collect::<Result<_>>()?)?;
        let outsiders = objects.iter().enumerate().filter(|(index, _)| !members.contains(index));
        let mut kept: BTreeSet<&str> = outsiders.flat_map(|(_, object)| object.symbols.names()).collect();
        // Variables stay, to be read from memory after a run.
        let variables = module.symbols.values().filter(|it| !matches!(it.definition, Definition::Function(_)));
        let variables: Vec<String> = variables.map(|symbol| symbol.name.clone()).collect();
        kept.extend(variables.iter().map(String::as_str));
        let assembly = module.asm.concat();
        tickrv_ir::internalise(&mut module, |name| kept.contains(name) || assembly.contains(name) || is_needed(name));

        let flags: Vec<OsString> = flags.split_whitespace().map(OsString::from).collect();
        let mut settings = Settings::new(&tools.build.target, &flags)?;
        let own = Settings::new(&tools.build.target, &tools.build.options.compile_flags)?;
        settings.assembler.include_folders = own.assembler.include_folders;
        let path = folder.join(format!("whole-{number}.o"));
        let marker = if main_marker::applies_to(&module) { main_marker::assembly() } else { String::new() };
        let assembly = generate(module, &settings)? + &marker;
        let source = Source { name: "the whole program (as assembly)".into(), bytes: assembly.into() };
        write(&path.with_extension("s"), &source.bytes)?;
        let product = tools.assemble(source, &settings, Vec::new())?;
        write(&path, &product.bytes)?;
        let mut members = members.iter().copied();
        let first = members.next().expect("a group has a member");
        objects[first] = Object::new(objects[first].input, path, product);
        merged.extend(members);
    }
    let mut index = 0..;
    objects.retain(|_| index.next().is_some_and(|index| !merged.contains(&index)));
    Ok(())
}
