//! `tickrv objdump`.

use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::{Format, Program};
use tickrv_isa::Isa;
use tickrv_objdump::{File, Options};
use tickrv_object::archive::is_archive;
use tickrv_options::{Dialect, Row, Table, heading, ignore, refuse, set, try_set};

use super::arguments::Arguments;
use super::objects;
use crate::{files, render};

pub const ABOUT: &str = "\
Disassemble and list objects, archives and images, as GNU objdump does

Usage: tickrv objdump OPTION... [FILE]...
";

#[derive(Default)]
pub struct Request {
    options: Options,
    format: Option<Format>,
    extensions: Vec<PathBuf>,
    paths: Vec<PathBuf>,
}

pub static OPTIONS: Table<Request> =
    Table { tool: "objdump", dialect: Dialect::Getopt, operand: |it, word| it.paths.push(word.into()), rows: ROWS };

#[rustfmt::skip]
static ROWS: &[Row<Request>] = &[
    heading("What to show"),
    set("-d, --disassemble[=SYMBOL]", "The instructions of code sections, or of one function", |it, given| {
        it.options.disassemble = true;
        it.options.only_symbol = given.value.is_some().then(|| given.text()).or(it.options.only_symbol.take());
    }),
    set("-D, --disassemble-all", "Every section as instructions",
        |it, _| (it.options.disassemble, it.options.disassemble_all) = (true, true)),
    set("-S, --source", "Source text among the instructions; implies -d",
        |it, _| (it.options.disassemble, it.options.source) = (true, true)),
    set("--source-comment[=TEXT]", "The same, with TEXT before each line of source [default: `# `]", |it, given| {
        (it.options.disassemble, it.options.source) = (true, true);
        it.options.source_prefix = if given.value.is_some() { given.text() } else { "# ".into() };
    }),
    set("-h, --section-headers, --headers", "Sections", |it, _| it.options.section_headers = true),
    set("-t, --syms", "Symbols", |it, _| it.options.symbols = true),
    set("-r, --reloc", "Relocations; with -d, among the instructions", |it, _| it.options.relocations = true),
    set("-s, --full-contents", "Sections' bytes", |it, _| it.options.contents = true),
    set("-f, --file-headers", "The entry point and the kind of file", |it, _| it.options.file_header = true),
    set("-p, --private-headers", "Segments", |it, _| it.options.segments = true),
    set("-a, --archive-headers", "Each file's or member's name", |it, _| it.options.member_name = true),
    set("-x, --all-headers", "The same as -a -f -p -h -t -r", |Request { options, .. }, _| {
        (options.member_name, options.file_header, options.segments) = (true, true, true);
        (options.section_headers, options.symbols, options.relocations) = (true, true, true);
    }),

    heading("Of what"),
    set("-j NAME, --section NAME", "Only this section; may be repeated", |it, given| it.options.sections.push(given.text())),
    try_set("--start-address ADDRESS", "", |it, given| given.number().map(|at| it.options.start_address = Some(at))),
    try_set("--stop-address ADDRESS", "", |it, given| given.number().map(|at| it.options.stop_address = Some(at))),
    try_set("-b FORMAT, --target FORMAT", "binary, ihex, srec, verilog or elf32-littleriscv [default: by content, never binary]",
        |it, given| given.choice(objects::FORMATS).map(|format| it.format = Some(format))),
    try_set("-m NAME, --architecture NAME", "riscv:rv32", |_, given| given.one_of(&["riscv", "riscv:rv32"])),
    try_set("-E ORDER, --endian ORDER", "L or little", |_, given| given.one_of(&["L", "little"])),
    try_set("--adjust-vma OFFSET", "Add this to all addresses", |it, given| given.number().map(|by| it.options.adjustment = by)),
    set("--extension FILE", "Load custom instructions", |it, given| it.extensions.push(given.path())),

    heading("How"),
    try_set("-M WORDS, --disassembler-options WORDS", "no-aliases, numeric and march=ISA, with commas between them", |it, given| {
        given.parse(|words| words.split(',').try_for_each(|word| disassembler_option(&mut it.options, word.trim())))
    }),
    set("-l, --line-numbers", "Functions, files and lines among the instructions", |it, _| it.options.line_numbers = true),
    set("-I DIR, --include DIR", "Look here too for source files", |it, given| it.options.source_folders.push(given.path())),
    set("-z, --disassemble-zeroes", "Do not shorten runs of zeros to `...`", |it, _| it.options.keep_zeros = true),
    set("-C, --demangle[=STYLE]", "Show the names of C++ and Rust as they were written", |it, _| it.options.demangle = true),
    set("-w, --wide", "", |it, _| it.options.wide = true),
    set("--[no-]show-raw-insn", "", |it, given| it.options.raw_bytes = Some(given.is_on)),
    set("--prefix-addresses", "", |it, _| it.options.prefix_addresses = true),
    set("--no-addresses", "", |it, _| it.options.no_addresses = true),
    set("--special-syms", "Also the assembler's labels and mapping symbols", |it, _| it.options.special_symbols = true),

    ignore("-F, --file-offsets, --file-start-context, --inlines, --insn-width N, --show-all-symbols, \
        --visualize-jumps[=STYLE], --disassembler-color STYLE, --[no-]recurse-limit, -U STYLE, --unicode STYLE",
        "They only decorate a listing"),
    ignore("-T, --dynamic-syms, -R, --dynamic-reloc", "A static program has none"),
    refuse("-g, --debugging, -e, --debugging-tags, -G, --stabs, -W*, --dwarf[=PARTS], --dwarf-depth N, --dwarf-start N, \
        --dwarf-check, -L, --process-links, --ctf[=SECTION], --ctf-parent NAME, --sframe[=SECTION]",
        "debug information is not printed; `-l`, `addr2line` and `nm -l` give its lines"),
    refuse("--prefix PREFIX, --prefix-strip LEVEL", "name the folder of the source files with `-I`"),
    refuse("-P WORDS, --private WORDS, -i, --info", "files are RV32 ELF, or the images that `-b` lists"),
];

pub fn main(arguments: &Arguments) -> Result<()> {
    let Request { mut options, format, extensions, paths } = arguments.parse(&OPTIONS)?;
    if options.start_address.zip(options.stop_address).is_some_and(|(start, stop)| start >= stop) {
        return Err(OPTIONS.usage("the start address must be below the stop address"));
    }
    if !options.shows_anything() {
        return Err(OPTIONS.usage("say what to show, such as `-d` or `-h`"));
    }
    let mut isa = Isa::default();
    if options.disassemble || !extensions.is_empty() {
        (isa, options.extensions) = tickrv_sim::extensions::load(&extensions)?;
        options.arch.iter().try_for_each(|arch| isa.parse_arch(arch).map(drop))?;
        isa = isa.with_foreign_names()?;
    }
    let mut unseen = options.sections.clone();
    let mut dump = |name: &str, file: &File| {
        unseen.retain(|section| !file.has_section(section));
        files::print_with(|out| tickrv_objdump::dump(out, name, file, &isa, &options))
    };
    let mut errors = Vec::new();
    for path in if paths.is_empty() { vec!["a.out".into()] } else { paths } {
        let outcome = match image(&path, format) {
            Ok(Some(program)) => dump(&path.display().to_string(), &File::of_image(&program, &options)),
            Ok(None) => objects::print_each(&[path], true, |object| {
                if let Some(archive) = object.archive.filter(|_| object.is_first) {
                    files::print(format!("In archive {archive}:\n").as_bytes())?;
                }
                dump(object.name, &File::of_elf(&object.elf, &options)?).map(|()| String::new())
            }),
            Err(error) => Err(error),
        };
        errors.extend(outcome.err());
    }
    for section in &unseen {
        let message = format!("no input has the section `{section}`");
        if unseen.len() == options.sections.len() {
            errors.push(Diagnostic::error(message));
        } else {
            render::print(&Diagnostic::warning(message));
        }
    }
    errors.into_iter().reduce(Diagnostic::with).map_or(Ok(()), Err)
}

/// None for what is to be read as an ELF file or an archive.
fn image(path: &Path, format: Option<Format>) -> Result<Option<Program>> {
    const SAMPLE: u64 = 4096;
    let (name, mut start) = (path.display().to_string(), Vec::new());
    // A pipe can be read only once, and a file that cannot be read is reported later.
    if format.is_none() && path.is_file() {
        start = files::read_start(path, SAMPLE).unwrap_or_default();
    }
    match format.or_else(|| Format::of(&start).filter(|_| !start.is_empty() && !is_archive(&start))) {
        None | Some(Format::Elf) => Ok(None),
        Some(Format::Flat) if format.is_none() => {
            Err(Diagnostic::error("this is not an ELF file; `-b binary` reads a flat image").in_file(name))
        }
        Some(format) => Program::parse_as(format, &name, files::read(path)?).map(Some),
    }
}

fn disassembler_option(options: &mut Options, word: &str) -> Result<(), String> {
    match word {
        "no-aliases" => options.no_aliases = true,
        "numeric" => options.numeric = true,
        // Every CSR is shown by its latest name.
        "priv-spec=1.10" | "priv-spec=1.11" | "priv-spec=1.12" => {}
        _ if let Some(arch) = word.strip_prefix("march=") => options.arch = Some(arch.to_owned()),
        _ => return Err(format!("it takes no-aliases, numeric and march=ISA, not `{word}`")),
    }
    Ok(())
}
