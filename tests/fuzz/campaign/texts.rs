//! Targets whose input is a source file. What a parser accepts goes on through the later stages.

use std::io;
use std::path::Path;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_ir::{Level, Module};
use tickrv_isa::Isa;
use tickrv_ld::Input;
use tickrv_models::Precision;

use crate::Target;
use crate::seeds::{built, files, literals, words};

pub const ADDRESS_SPACE: u64 = 2_000_000_000;

fn compile(source: &[u8]) -> Result<Module> {
    // The input can name the runtime's headers, and no other file.
    let read_file = |path: &Path| {
        let folders = ["include", "libc/include", "libc", "start", "support", "nbody"];
        let name = path.file_name().ok_or(io::ErrorKind::NotFound)?;
        let paths = folders.map(|folder| tickrv_testkit::repository().join("firmware").join(folder).join(name));
        paths.iter().find_map(|path| std::fs::read(path).ok()).ok_or(io::ErrorKind::NotFound.into())
    };
    let options = tickrv_cc::Options {
        system_directories: vec!["headers".into()],
        read_file: &read_file,
        debug: source.len().is_multiple_of(3),
        ..Default::default()
    };
    tickrv_cc::compile(Path::new("a.c"), source, &options).map(|output| output.product)
}

fn c_seeds() -> Vec<Vec<u8>> {
    let snippets = literals("tests/compiler tests/build tests/robustness toolchain/cc").into_iter();
    files("firmware tests/firmware tests/compiler", "c")
        .into_iter()
        .chain(snippets.filter(|it| it.len() > 15))
        .collect()
}

/// The input's length chooses the level and the instruction set, so that a fault comes back with the input alone.
fn translate(mut module: Module, choice: usize) {
    let level = [Level::O0, Level::O2, Level::Os, Level::O3][choice % 4];
    let groups = [(4, "m zmmul"), (8, "f"), (16, "zbb zicond"), (8 | 32, "d")];
    let has =
        |name: &str| groups.iter().any(|(bits, names)| choice & bits == 0 && names.split(' ').any(|it| it == name));
    let target = tickrv_ir::Target::new(has);
    let options = tickrv_ir::Options { level, target };
    tickrv_ir::optimise(&mut module, &options);
    tickrv_ir::legalise(&mut module, &options);
    tickrv_ir::verify(&module).unwrap_or_else(|error| panic!("the passes' output: {error}"));
}

pub fn c_source() -> Target {
    let run = |source: &[u8]| {
        let module = compile(source)?;
        tickrv_ir::verify(&module).unwrap_or_else(|error| panic!("the front end's output: {error}"));
        translate(module, source.len());
        Ok(())
    };
    Target { seeds: c_seeds(), words: words("toolchain/cc/src"), run: Box::new(run) }
}

pub fn ir_text() -> Target {
    let modules = c_seeds().into_iter().filter_map(|source| compile(&source).ok());
    let printed = modules.map(|module| module.to_string().into_bytes()).filter(|text| text.len() < 6000);
    let run = |text: &[u8]| {
        let module = tickrv_ir::parse("a.ir", &String::from_utf8_lossy(text))?;
        tickrv_ir::verify(&module)?;
        tickrv_ir::parse("printed", &module.to_string()).unwrap_or_else(|error| panic!("{error}"));
        translate(module, text.len());
        Ok(())
    };
    let seeds = printed.chain(files("toolchain tests", "ir")).collect();
    Target { seeds, words: words("toolchain/ir/src"), run: Box::new(run) }
}

pub fn assembly() -> Target {
    let (isa, sandbox) = (Isa::standard(), built());
    let snippets = literals("tests/assembler tests/linker tests/running").into_iter().filter(|it| it.len() > 5);
    let seeds = snippets.chain(files("tests", "s S")).chain(["plain.s", "debug.s"].map(|name| sandbox.read(name)));
    let mut words = words("toolchain/as/src");
    words.extend(isa.instructions.iter().map(|instruction| instruction.name().into()));
    let run = move |text: &[u8]| {
        let march = if text.len().is_multiple_of(2) { "rv32imafc_zba_zbb_zbs" } else { "rv32imaf" }.into();
        let options = tickrv_as::Options { march, debug: text.len().is_multiple_of(3), ..Default::default() };
        let source = tickrv_as::Source { name: "a.s".into(), bytes: text.into() };
        let mut find = |name: &str, _: &str| Ok(tickrv_as::Source { name: name.into(), bytes: b"nop\n".into() });
        let object = tickrv_as::assemble(&isa, vec![source], &options, &mut find)?;
        tickrv_image::ElfFile::parse(object.bytes).unwrap_or_else(|error| panic!("the assembler's output: {error}"));
        Ok(())
    };
    Target { seeds: seeds.collect(), words, run: Box::new(run) }
}

pub fn linker_script() -> Target {
    let sandbox = built();
    let objects = ["plain.o", "debug.o"].map(|name| sandbox.read(name));
    let snippets = literals("tests/linker tests/build").into_iter().filter(|it| it.contains(&b'='));
    let seeds = snippets.chain(files("firmware tests toolchain/ld", "ld")).collect();
    let run = move |text: &[u8]| {
        let object = Input::Bytes { name: "a.o".into(), bytes: objects[text.len() % 2].clone() };
        let text = String::from_utf8_lossy(text).into_owned();
        // With no slash, a file's name stays in the empty working folder.
        let opens_files = ["INCLUDE", "INPUT", "GROUP", "STARTUP", "SEARCH_DIR"].iter().any(|it| text.contains(it));
        let text = if opens_files { text.replace('/', " ") } else { text };
        let gc_sections = text.len().is_multiple_of(3);
        let inputs = vec![Input::ScriptText { name: "a.ld".into(), text }, object];
        tickrv_ld::link(&tickrv_ld::Options { inputs, gc_sections, map: true, ..Default::default() }).map(drop)
    };
    Target { seeds, words: words("toolchain/ld/src/script"), run: Box::new(run) }
}

pub fn particle_model() -> Target {
    let sphere = tickrv_models::to_text(&tickrv_models::plummer(4, 1).unwrap()).into_bytes();
    let seeds = literals("models/src/read/tests.rs tests/nbody tests/robustness").into_iter().chain([sphere]).collect();
    let run = |text: &[u8]| -> Result<(), Diagnostic> {
        let precision = [Precision::Single, Precision::Double][text.len() % 2];
        let model = tickrv_models::read("model", &String::from_utf8_lossy(text), precision)?;
        model.check_apart()?;
        assert_eq!(model.pack().len(), 4 * precision.bytes() * model.bodies.len());
        if model.bodies.len() < 100 {
            tickrv_models::Reference::for_guest(&model, 0.0)?;
        }
        Ok(())
    };
    Target { seeds, words: words("models/src/read"), run: Box::new(run) }
}
