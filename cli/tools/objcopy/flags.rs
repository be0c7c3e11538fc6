//! The options of objcopy and strip.

use std::path::PathBuf;

use tickrv_diagnostic::Result;
use tickrv_image::Format;
use tickrv_object::objcopy::{AddressChange, Options, OutputFormat, Strip, SymbolOptions};
use tickrv_options::{Dialect, Given, Row, Table, heading, ignore, include, parse_number, refuse, set, try_set};

use crate::files;
use crate::tools::objects::FORMATS;

#[derive(Default)]
pub struct Request {
    pub(super) paths: Vec<PathBuf>,
    /// strip's `-o`.
    pub(super) output: Option<PathBuf>,
    pub(super) input_format: Option<Format>,
    pub(super) output_format: Option<OutputFormat>,
    pub(super) options: Options,
    /// Where each of the options' dumps goes.
    pub(super) dump_paths: Vec<PathBuf>,
    /// What the options named to be read.
    pub(super) files_read: Vec<PathBuf>,
    pub(super) interleave: Option<u32>,
    pub(super) interleave_byte: Option<u32>,
    pub(super) interleave_width: Option<u32>,
    pub(super) preserve_dates: bool,
    pub(super) verbose: bool,
}

pub static OPTIONS: Table<Request> =
    Table { tool: "objcopy", dialect: Dialect::Getopt, operand: |it, word| it.paths.push(word.into()), rows: OBJCOPY };
pub static STRIP_OPTIONS: Table<Request> =
    Table { tool: "strip", dialect: Dialect::Getopt, operand: |it, word| it.paths.push(word.into()), rows: STRIP };

#[rustfmt::skip]
static STRIP: &[Row<Request>] = &[
    heading("Options"),
    set("-o FILE", "Write here, and leave the input as it is", |it, given| it.output = Some(given.path())),
    set("-s, --strip-all", "All symbols, relocations and debug information [default]", |it, _| it.options.strip = Strip::All),
    set("-g, -S, -d, --strip-debug", "Debug information", |it, _| it.options.strip = Strip::Debug),
    include(SHARED),
];

#[rustfmt::skip]
static SHARED: &[Row<Request>] = &[
    set("--strip-unneeded", "That, and the symbols that a link does not need", |it, _| it.options.strip = Strip::Unneeded),
    set("--only-keep-debug", "The contents of the sections that load", |it, _| it.options.strip = Strip::AllButDebug),
    set("--strip-dwo", "The sections of split DWARF", |it, _| it.options.strip = Strip::Dwo),
    set("-x, --discard-all", "Local symbols", |it, _| it.options.symbols.discard_locals = true),
    set("-X, --discard-locals", "Those that begin with .L", |it, _| it.options.symbols.discard_temporaries = true),
    set("-N NAME, --strip-symbol NAME", "This symbol", |it, given| it.options.symbols.strip.push(given.text())),
    set("-R PATTERN, --remove-section PATTERN", "These sections", |it, given| it.options.remove.push(given.text())),
    set("--remove-relocations PATTERN", "These sections' relocations", |it, given| it.options.remove_relocations.push(given.text())),

    heading("What to keep regardless"),
    set("-K NAME, --keep-symbol NAME", "", |it, given| it.options.symbols.keep.push(given.text())),
    set("--keep-section PATTERN", "", |it, given| it.options.keep.push(given.text())),
    set("--keep-file-symbols", "", |it, _| it.options.symbols.keep_files = true),
    set("--keep-section-symbols", "", |it, _| it.options.symbols.keep_sections = true),

    heading("Files"),
    try_set("-I FORMAT, --input-target FORMAT", "elf32-littleriscv, binary, ihex, srec or verilog [default: by content]",
        |it, given| given.choice(FORMATS).map(|format| it.input_format = Some(format))),
    try_set("-O FORMAT, --output-target FORMAT", "The same [default: the input's]",
        |it, given| given.choice(OutputFormat::NAMES).map(|format| it.output_format = Some(format))),
    try_set("-F FORMAT, --target FORMAT", "Both", |it, given| {
        (it.input_format, it.output_format) = (Some(given.choice(FORMATS)?), Some(given.choice(OutputFormat::NAMES)?));
        Ok(())
    }),
    set("-w, --wildcard", "Each NAME of a symbol is a pattern", |it, _| it.options.symbols.has_wildcards = true),
    set("-p, --preserve-dates", "Give the output the input's dates", |it, _| it.preserve_dates = true),
    set("-v, --verbose", "Name the files", |it, _| it.verbose = true),

    ignore("-D, --enable-deterministic-archives, -U, --disable-deterministic-archives", "Members have no dates or owners"),
    ignore("-M, --[no-]merge-notes", "Notes stay as they are"),
    refuse("--info", "the formats are those that `-I` lists"),
];

#[rustfmt::skip]
static OBJCOPY: &[Row<Request>] = &[
    heading("What to remove"),
    set("-j PATTERN, --only-section PATTERN", "All sections but these", |it, given| it.options.only.push(given.text())),
    set("--extract-dwo", "All but those of split DWARF", |it, _| it.options.strip = Strip::AllButDwo),
    set("--extract-symbol", "The contents of all sections", |it, _| it.options.strip = Strip::AllButSymbols),
    set("--strip-unneeded-symbol NAME", "This symbol, unless a relocation needs it",
        |it, given| it.options.symbols.strip_unneeded.push(given.text())),
    set("-S, --strip-all", "All symbols, relocations and debug information", |it, _| it.options.strip = Strip::All),
    set("-g, --strip-debug", "Debug information", |it, _| it.options.strip = Strip::Debug),
    include(SHARED),
    try_set("-B ARCH, --binary-architecture ARCH", "riscv or riscv:rv32", |_, given| given.one_of(&["riscv", "riscv:rv32"])),

    heading("Images"),
    try_set("--gap-fill BYTE", "Fill the gaps between sections", |it, given| given.number().map(|byte| it.options.gap_fill = Some(byte))),
    try_set("--pad-to ADDRESS", "Pad the last section up to this load address",
        |it, given| given.number().map(|end| it.options.pad_to = Some(end))),
    try_set("-i N, --interleave[=N]", "Keep part of every N bytes [default: 4]", |it, given| {
        it.interleave = Some(if given.value.is_some() { given.number()? } else { 4 });
        Ok(())
    }),
    try_set("-b N, --byte N", "From this one on", |it, given| given.number().map(|byte| it.interleave_byte = Some(byte))),
    try_set("--interleave-width N", "This many [default: 1]", |it, given| given.number().map(|width| it.interleave_width = Some(width))),
    try_set("--reverse-bytes N", "Reverse each group of N bytes", |it, given| {
        let group = Some(given.number()?).filter(|group: &usize| *group > 0 && group.is_multiple_of(2));
        group.map(|group| it.options.reverse_bytes = Some(group)).ok_or_else(|| given.invalid("it must be positive and even"))
    }),
    try_set("--verilog-data-width N", "Bytes in a word: 1, 2, 4, 8 or 16 [default: 1]", |it, given| {
        let width = Some(given.number()?).filter(|width| [1, 2, 4, 8, 16].contains(width));
        let wrong = || given.invalid("it counts bytes, and must be 1, 2, 4, 8 or 16");
        width.map(|width| it.options.verilog_width = width).ok_or_else(wrong)
    }),
    try_set("--srec-len N", "Data bytes in an S-record [default: 16]", |it, given| given.number().map(|bytes| it.options.srec_length = bytes)),
    set("--srec-forceS3", "Write 32-bit addresses in all S-records", |it, _| it.options.srec_force_s3 = true),

    heading("Addresses"),
    try_set("--change-addresses N, --adjust-vma N", "Add N, which may be negative, to all addresses",
        |it, given| given.parse(distance).map(|by| (it.options.address_change, it.options.start_change) = (by, by))),
    try_set("--change-section-vma PATTERN{=,+,-}N", "Set or move the run address of these sections",
        |it, given| given.parse(section_change).map(|change| it.options.run_addresses.push(change))),
    try_set("--change-section-lma PATTERN{=,+,-}N", "Their load address",
        |it, given| given.parse(section_change).map(|change| it.options.load_addresses.push(change))),
    try_set("--change-section-address PATTERN{=,+,-}N, --adjust-section-vma PATTERN{=,+,-}N", "Both", |it, given| {
        let change = given.parse(section_change)?;
        it.options.run_addresses.push(change.clone());
        it.options.load_addresses.push(change);
        Ok(())
    }),
    set("--[no-]change-warnings, --[no-]adjust-warnings", "Warn if such a pattern matches nothing [default]",
        |it, given| it.options.no_change_warnings = !given.is_on),
    try_set("--set-start ADDRESS", "", |it, given| given.number().map(|start| it.options.start = Some(start))),
    try_set("--change-start N, --adjust-start N", "", |it, given| given.parse(distance).map(|by| it.options.start_change = by)),

    heading("Sections"),
    try_set("--set-section-flags PATTERN=FLAGS", "Of alloc, load, noload, contents, readonly, code, exclude, merge and strings",
        |it, given| {
            let (pattern, flags) = given.pair()?;
            given.parse(|_| flags.parse()).map(|flags| it.options.section_flags.push((pattern, flags)))
        }),
    try_set("--set-section-alignment PATTERN=BYTES", "", |it, given| {
        let (pattern, bytes) = given.pair()?;
        let bytes = parse_number(&bytes).ok().filter(|bytes: &u32| bytes.is_power_of_two());
        bytes.map(|bytes| it.options.alignments.push((pattern, bytes))).ok_or_else(|| given.invalid("it takes a power of two"))
    }),
    try_set("--rename-section OLD=NEW[,FLAGS]", "", |it, given| {
        let (old, rest) = given.pair()?;
        let (new, flags) = rest.split_once(',').map_or((&*rest, None), |(new, flags)| (new, Some(flags)));
        given.parse(|_| flags.map(str::parse).transpose()).map(|flags| it.options.renames.push((old, new.into(), flags)))
    }),
    set("--prefix-sections PREFIX", "", |it, given| it.options.section_prefix = given.text()),
    set("--prefix-alloc-sections PREFIX", "", |it, given| it.options.allocated_prefix = given.text()),
    try_set("--add-section NAME=FILE", "", |it, given| it.named_file(given).map(|new| it.options.additions.push(new))),
    try_set("--update-section NAME=FILE", "", |it, given| it.named_file(given).map(|new| it.options.updates.push(new))),
    try_set("--dump-section NAME=FILE", "Write its contents to FILE", |it, given| {
        let (name, path) = given.pair()?;
        it.options.dumps.push(name);
        it.dump_paths.push(path.into());
        Ok(())
    }),
    try_set("--add-gnu-debuglink FILE", "Name the file that holds the debug information", |it, given| {
        let name = given.path().file_name().unwrap_or_default().display().to_string();
        it.read(given.path()).map(|bytes| it.options.debug_link = Some((name, bytes)))
    }),

    heading("Symbols"),
    set("-L NAME, --localize-symbol NAME", "", |it, given| it.options.symbols.localize.push(given.text())),
    set("-G NAME, --keep-global-symbol NAME", "Make all others local", |it, given| it.options.symbols.keep_global.push(given.text())),
    set("--localize-hidden", "", |it, _| it.options.symbols.localize_hidden = true),
    set("--globalize-symbol NAME", "", |it, given| it.options.symbols.globalize.push(given.text())),
    set("-W NAME, --weaken-symbol NAME", "", |it, given| it.options.symbols.weaken.push(given.text())),
    set("--weaken", "Make all global symbols weak", |it, _| it.options.symbols.weaken_all = true),
    try_set("--strip-symbols FILE, --strip-unneeded-symbols FILE, --keep-symbols FILE, --localize-symbols FILE, \
        --keep-global-symbols FILE, --globalize-symbols FILE, --weaken-symbols FILE",
        "As the option for one symbol, for each that FILE lists. `#` begins a comment",
        |it, given| it.listed(given).map(|names| symbol_list(&mut it.options.symbols, &given.name).extend(names))),
    try_set("--redefine-sym OLD=NEW", "", |it, given| given.pair().map(|pair| it.options.symbols.renames.push(pair))),
    try_set("--redefine-syms FILE", "The same for each pair of names in FILE", |it, given| {
        let names = it.listed(given)?;
        let (pairs, []) = names.as_chunks() else { return Err(given.invalid("its last name has no new one")) };
        it.options.symbols.renames.extend(pairs.iter().map(|[old, new]| (old.clone(), new.clone())));
        Ok(())
    }),
    set("--prefix-symbols PREFIX", "", |it, given| it.options.symbols.prefix = given.text()),
    try_set("--add-symbol NAME=[SECTION:]VALUE[,FLAGS]", "FLAGS are of local, global, weak, function and object",
        |it, given| given.parse(str::parse).map(|symbol| it.options.symbols.additions.push(symbol))),

    ignore("--debugging, --long-section-names STYLE, --change-leading-char, --remove-leading-char, --writable-text, \
        --readonly-text, --pure, --impure, --file-alignment N, --heap SIZES, --image-base ADDRESS, --section-alignment N, \
        --stack SIZES, --subsystem NAME",
        "They are for formats other than ELF"),
    ignore("--compress-debug-sections[=KIND], --decompress-debug-sections, --elf-stt-common ANSWER",
        "They change only how the file is stored"),
    refuse("--alt-machine-code INDEX", "RISC-V has one machine code"),
];

impl Request {
    fn read(&mut self, path: PathBuf) -> Result<Vec<u8>> {
        files::read(&path).inspect(|_| self.files_read.push(path))
    }

    fn named_file(&mut self, given: &Given) -> Result<(String, Vec<u8>)> {
        let (name, path) = given.pair()?;
        Ok((name, self.read(path.into())?))
    }

    fn listed(&mut self, given: &Given) -> Result<Vec<String>> {
        let text = files::read_text(&given.path())?;
        self.files_read.push(given.path());
        let lines = text.split(['\n', '\r']).map(|line| line.split('#').next().unwrap_or_default());
        Ok(lines.flat_map(str::split_whitespace).map(String::from).collect())
    }
}

fn symbol_list<'o>(options: &'o mut SymbolOptions, option: &str) -> &'o mut Vec<String> {
    match option {
        "--strip-symbols" => &mut options.strip,
        "--strip-unneeded-symbols" => &mut options.strip_unneeded,
        "--keep-symbols" => &mut options.keep,
        "--localize-symbols" => &mut options.localize,
        "--keep-global-symbols" => &mut options.keep_global,
        "--globalize-symbols" => &mut options.globalize,
        _ => &mut options.weaken,
    }
}

/// A signed number, as the amount that a wrapping addition needs.
fn distance(text: &str) -> Result<u32, &'static str> {
    text.strip_prefix('-').map_or_else(
        || parse_number(text.strip_prefix('+').unwrap_or(text)),
        |magnitude| parse_number(magnitude).map(u32::wrapping_neg),
    )
}

fn section_change(text: &str) -> Result<(String, AddressChange), &'static str> {
    let operator = ['=', '+', '-'].into_iter().find_map(|operator| text.find(operator));
    let (pattern, change) = text.split_at(operator.ok_or("a section's name is followed by `=`, `+` or `-`")?);
    let change = match change.strip_prefix('=') {
        Some(address) => AddressChange::Set(parse_number(address)?),
        None => AddressChange::Add(distance(change)?),
    };
    Ok((pattern.to_owned(), change))
}
