//! GNU ld's command line. It lies here, not with the other tools' flags, because compiler drivers pass it on.

use std::ffi::OsString;
use std::path::PathBuf;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_object::objcopy::OutputFormat;
use tickrv_options::{Dialect, Given, Row, Table, heading, ignore, refuse, set, try_set};

use crate::{
    BuildId, CommonOrder, DEFAULT_SCRIPT, Input, Linked, Options, Orphans, Paging, SortKey, Strip, Unresolved,
};

/// Build systems tell a linker's dialect and features from the first line.
pub const VERSION: &str = concat!("GNU ld (tickrv) 2.40\ntickrv ld ", env!("CARGO_PKG_VERSION"), "\n");

/// A link, and what the caller is to do with its results.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub options: Options,
    pub output: Option<PathBuf>,
    pub map_file: Option<PathBuf>,
    /// Where to write a make rule.
    pub rule: Option<PathBuf>,
    pub print_map: bool,
    pub print_memory_usage: bool,
    pub print_files: bool,
    /// What is to be printed before the link, such as the version.
    pub answers: String,
    /// An option has asked for `answers` in place of a link.
    pub only_answers: bool,
}

impl Invocation {
    /// Takes in `words`, after any that it has had.
    pub fn add_flags(&mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<()> {
        OPTIONS.parse(self, words)?;
        self.options.map |= self.print_map || self.map_file.is_some();
        Ok(())
    }

    pub fn help() -> String {
        OPTIONS.help()
    }

    /// The contents of `map_file`, and what is to be printed.
    pub fn reports(&self, linked: &Linked) -> (String, String) {
        let map = [&linked.map, &linked.cross_references].into_iter().flatten().map(String::as_str).collect::<String>();
        let files = linked.files_read.iter().filter(|_| self.print_files).map(|path| format!("{}\n", path.display()));
        let mut printed: String = files.collect();
        printed += if self.print_map || self.map_file.is_none() { &map } else { "" };
        printed += if self.print_memory_usage { &linked.memory_usage } else { "" };
        (map, printed)
    }

    fn input(&mut self, input: Input) {
        self.options.inputs.push(input);
    }

    fn answer(&mut self, text: &str, is_all: bool) {
        self.answers += text;
        self.only_answers |= is_all;
    }
}

static OPTIONS: Table<Invocation> = Table {
    tool: "ld",
    dialect: Dialect::GetoptLongOnly,
    operand: |it, word| it.input(Input::File(word.into())),
    rows: ROWS,
};

#[rustfmt::skip]
static ROWS: &[Row<Invocation>] = &[
    heading("Files"),
    set("-o FILE, --output FILE", "[default: a.out]", |it, given| it.output = Some(given.path())),
    set("-T FILE, --script FILE", "Use this linker script in place of the default one",
        |it, given| it.input(Input::Script(given.path()))),
    set("-dT FILE, --default-script FILE", "Use this one if there is no -T",
        |it, given| it.options.default_script = Some(given.path())),
    set("-l NAME, --library NAME", "Search libNAME.a, or FILE with `-l:FILE`",
        |it, given| it.input(Input::Library(given.text()))),
    set("-L DIR, --library-path DIR, -Y DIR", "Seek libraries and scripts here",
        |it, given| it.options.search_paths.push(given.path())),
    set("-(, --start-group", "Search the archives up to the group's end until they supply nothing more",
        |it, _| it.input(Input::StartGroup)),
    set("-), --end-group", "", |it, _| it.input(Input::EndGroup)),
    set("--[no-]whole-archive", "Take every member of the archives that follow",
        |it, given| it.input(Input::WholeArchive(given.is_on))),
    try_set("-b FORMAT, --format FORMAT", "With `binary`, the files that follow are data, from _binary_FILE_start to _end",
        |it, given| {
            let formats = [("binary", true), ("elf32-littleriscv", false), ("elf32-little", false), ("default", false)];
            given.choice(&formats).map(|is_binary| it.input(Input::AsData(is_binary)))
        }),
    set("--push-state, --pop-state", "Save and restore --whole-archive and --format",
        |it, given| it.input(if given.name == "--push-state" { Input::PushState } else { Input::PopState })),
    set("-r, -i, -Ur, --relocatable", "Write an object, which can be linked again", |it, _| it.options.relocatable = true),
    set("-d, -dc, -dp", "With -r, give space to common symbols", |it, _| it.options.allocate_commons = true),
    set("--force-group-allocation", "With -r, dissolve section groups", |it, _| it.options.dissolve_groups = true),
    try_set("--oformat FORMAT", "elf32-littleriscv, binary, ihex, srec or verilog",
        |it, given| given.choice(OutputFormat::NAMES).map(|format| it.options.format = Some(format))),
    try_set("-m EMULATION", "elf32lriscv",
        |_, given| given.one_of(&["elf32lriscv", "elf32lriscv_ilp32", "elf32lriscv_ilp32f"])),

    heading("Symbols"),
    set("-e SYMBOL, --entry SYMBOL", "Start at a symbol or an address", |it, given| it.options.entry = Some(given.text())),
    set("-u SYMBOL, --undefined SYMBOL", "Take SYMBOL from an archive, and keep it",
        |it, given| it.options.undefined.push(given.text())),
    set("--require-defined SYMBOL", "The same, and fail if nothing defines it",
        |it, given| it.options.required.push(given.text())),
    set("--defsym SYMBOL=EXPRESSION", "", |it, given| it.input(Input::Definition(given.text()))),
    set("--wrap SYMBOL", "References go to __wrap_SYMBOL, and __real_SYMBOL to SYMBOL",
        |it, given| it.options.wrap.push(given.text())),
    set("-R FILE, --just-symbols FILE", "Take the addresses of a linked program's symbols",
        |it, given| it.options.inputs.extend((!given.path().is_dir()).then(|| Input::Symbols(given.path())))),
    set("--allow-multiple-definition", "The first definition wins", |it, _| it.options.allow_multiple_definition = true),
    try_set("--unresolved-symbols METHOD", "With ignore-all or ignore-in-object-files, undefined symbols are 0",
        |it, given| {
            let (report, ignore) = (Unresolved::Error, Unresolved::Ignore);
            let methods = [
                ("report-all", report), ("ignore-in-shared-libs", report),
                ("ignore-all", ignore), ("ignore-in-object-files", ignore),
            ];
            given.choice(&methods).map(|method| it.options.unresolved = method)
        }),
    set("--warn-unresolved-symbols, --noinhibit-exec", "They are 0, with a warning",
        |it, _| it.options.unresolved = Unresolved::Warn),
    set("--error-unresolved-symbols", "They are errors [default]", |it, _| it.options.unresolved = Unresolved::Error),
    set("--ignore-unresolved-symbol SYMBOL", "This one is 0 if it is undefined",
        |it, given| it.options.may_be_undefined.push(given.text())),
    set("-s, --strip-all", "Write no symbols", |it, _| it.options.strip = Strip::All),
    set("-S, --strip-debug", "Write no debug information", |it, _| it.options.strip = it.options.strip.max(Strip::Debug)),
    set("-x, --discard-all", "Write no local symbols", |it, _| it.options.discard_locals = true),
    set("-X, --discard-locals", "Write none that begin with .L [default]", |it, _| it.options.keep_temporaries = false),
    set("--discard-none", "Write those too", |it, _| (it.options.discard_locals, it.options.keep_temporaries) = (false, true)),
    set("--retain-symbols-file FILE", "Write only the symbols that FILE lists",
        |it, given| it.options.retained_symbols = Some(given.path())),

    heading("Layout"),
    set("--[no-]gc-sections", "Drop sections that nothing reaches", |it, given| it.options.gc_sections = given.is_on),
    set("--gc-keep-exported", "But keep every global symbol that is not hidden", |it, _| it.options.keep_exported = true),
    set("--[no-]relax", "Shorten code [default]", |it, given| it.options.no_relax = !given.is_on),
    set("--[no-]relax-gp", "Also by means of gp [default]", |it, given| it.options.no_relax_gp = !given.is_on),
    try_set("-Ttext HEX, -Tdata HEX, -Tbss HEX", "The address of that section", |it, given| {
        given.parse(address).map(|start| it.options.section_starts.push((given.name.replace("-T", "."), start)))
    }),
    try_set("--section-start SECTION=HEX", "", |it, given| {
        let (section, start) = given.pair()?;
        address(&start).map(|start| it.options.section_starts.push((section, start))).map_err(|why| given.invalid(why))
    }),
    try_set("-Ttext-segment HEX", "The address of the first segment",
        |it, given| given.parse(address).map(|start| it.options.text_segment = Some(start))),
    try_set("--orphan-handling MODE", "place, warn, error or discard", |it, given| {
        let modes = [
            ("place", Orphans::Place), ("warn", Orphans::Warn), ("error", Orphans::Error), ("discard", Orphans::Discard),
        ];
        given.choice(&modes).map(|mode| it.options.orphans = mode)
    }),
    set("--unique[=PATTERN]", "Give each of these input sections, or each orphan, an output section of its own",
        |it, given| match given.value {
            Some(_) => it.options.unique.push(given.text()),
            None => it.options.unique_orphans = true,
        }),
    try_set("--sort-section KEY", "name or alignment", |it, given| {
        let keys = [("name", SortKey::Name), ("alignment", SortKey::Alignment)];
        given.choice(&keys).map(|key| it.options.section_order = Some(key))
    }),
    try_set("--sort-common[=ORDER]", "By alignment, ascending or descending", |it, given| {
        let (up, down) = (CommonOrder::Ascending, CommonOrder::Descending);
        given.choice(&[("", down), ("ascending", up), ("descending", down)]).map(|order| it.options.common_order = Some(order))
    }),
    set("--[no-]check-sections", "Refuse sections that overlap [default]",
        |it, given| it.options.no_check_sections = !given.is_on),
    set("--no-warn-mismatch", "Link objects whose ABIs or attributes conflict", |it, _| it.options.allow_abi_mismatch = true),
    set("-n, --nmagic", "Do not align segments to pages", |it, _| it.options.paging = Paging::Unpaged),
    set("-N, --omagic", "The same, and make text writable", |it, _| it.options.paging = Paging::WritableText),
    set("--no-omagic", "Undo both", |it, _| it.options.paging = Paging::Paged),
    try_set("--build-id[=STYLE]", "Add a note that identifies the program: sha1, md5, uuid, 0xHEX or none",
        |it, given| given.parse(build_id).map(|id| it.options.build_id = id)),
    try_set("-z KEYWORD", "max-page-size=N, execstack, noexecstack, muldefs, defs or undefs. Others are without effect",
        |it, given| keyword(&mut it.options, given)),

    heading("Reports"),
    set("-Map FILE", "Write the link map", |it, given| it.map_file = Some(given.path())),
    set("-M, --print-map", "Print it", |it, _| it.print_map = true),
    set("--cref", "Add who defines and uses each symbol to the map, or print that", |it, _| it.options.cross_references = true),
    set("--print-memory-usage", "Print how full each MEMORY region is", |it, _| it.print_memory_usage = true),
    set("--[no-]print-gc-sections", "Name the sections that are dropped", |it, given| it.options.report_removed = given.is_on),
    set("-t, --trace", "Print the name of each file that is read", |it, _| it.print_files = true),
    set("-y SYMBOL, --trace-symbol SYMBOL", "Name the files that define or use SYMBOL",
        |it, given| it.options.traced.push(given.text())),
    set("--dependency-file FILE", "Write a make rule that names the files read", |it, given| it.rule = Some(given.path())),
    set("--demangle[=STYLE], --no-demangle", "Show the names of C++ and Rust as they were written [default]",
        |it, given| it.options.no_demangle = given.name == "--no-demangle"),
    set("--[no-]warn-common", "Warn when a common symbol meets another", |it, given| it.options.warn_common = given.is_on),
    set("--[no-]fatal-warnings", "Make warnings errors", |it, given| it.options.fatal_warnings = given.is_on),
    set("-w, --no-warnings", "Show no warnings", |it, _| it.options.no_warnings = true),
    set("--verbose[=LEVEL]", "Print the default script", |it, _| it.answer(DEFAULT_SCRIPT, false)),
    set("--print-output-format", "", |it, _| it.answer("elf32-littleriscv\n", false)),
    set("--print-sysroot", "There is none", |it, _| it.answer("", true)),
    set("-v, -V, --version", "Print the version; the last also stops", |it, given| {
        it.answer(VERSION, given.name == "--version");
        it.answer(if given.name == "-V" { "  Supported emulations:\n   elf32lriscv\n" } else { "" }, false);
    }),
    set("--help, --target-help", "", |it, _| it.answer(&Invocation::help(), true)),

    ignore("-static, -Bstatic, -dn, -non_shared, -no-pie, --no-dynamic-linker, --no-undefined, -nostdlib, -EL, \
        --no-eh-frame-hdr, --warn-once, --no-warn-search-mismatch, --no-accept-unknown-input-arch, --strip-discarded, \
        --print-map-discarded, --no-warn-execstack, --no-warn-rwx-segments",
        "The linker always does so"),
    ignore("-Bdynamic, -dy, -call_shared, -a KEYWORD, --[no-]as-needed, -E, --[no-]export-dynamic, \
        --export-dynamic-symbol SYMBOL, --export-dynamic-symbol-list FILE, --dynamic-list FILE, --dynamic-list-data, \
        --dynamic-list-cpp-new, --dynamic-list-cpp-typeinfo, -h NAME, -soname NAME, -f NAME, --auxiliary NAME, -F NAME, \
        --filter NAME, -I PROGRAM, --dynamic-linker PROGRAM, -B[no-]symbolic, -Bsymbolic-functions, \
        --[no-]copy-dt-needed-entries, --[no-]allow-shlib-undefined, --[no-]undefined-version, --default-symver, \
        --default-imported-symver, --version-script FILE, --version-exports-section SYMBOL, -rpath PATH, \
        -rpath-link PATH, --spare-dynamic-tags COUNT, --hash-style STYLE, -init SYMBOL, -fini SYMBOL, --warn-textrel, \
        --sysroot DIR",
        "They concern shared libraries or a system's own folders, and there are none"),
    ignore("-plugin FILE, -plugin-opt WORD, -flto[=JOBS], -flto-partition=NAME, -fuse-ld=NAME",
        "GCC passes them whether or not an object needs its plug-in, and one that does is refused"),
    ignore("-O LEVEL, --hash-size NUMBER, --no-keep-memory, --reduce-memory-overheads, --max-cache-size SIZE, --stats",
        "They tune or measure GNU ld itself"),
    ignore("-g, -G SIZE, --gpsize SIZE, -A ARCH, --architecture ARCH, -Qy, -assert KEYWORD, -qmagic, \
        --[no-]map-whole-files, --embedded-relocs, --force-exe-suffix, --accept-unknown-input-arch",
        "They are for other targets, or GNU ld ignores them too"),
    ignore("--compress-debug-sections KIND, --traditional-format, --no-strip-discarded, --no-print-map-discarded, \
        --[no-]ctf-variables, --ctf-share-types METHOD, --split-by-file[=SIZE], --split-by-reloc[=COUNT]",
        "They change only how the file or the map is stored"),
    ignore("--warn-execstack, --warn-rwx-segments, --warn-constructors, --warn-multiple-gp, --warn-section-align, \
        --warn-alternate-em, --disable-multiple-abs-defs, --enable-non-contiguous-regions-warnings, \
        --error-handling-script FILE",
        "They ask for further messages"),

    refuse("-shared, -Bshareable, -pie, --pic-executable, --out-implib FILE, --no-define-common, --task-link SYMBOL",
        "tickrv links static programs and objects"),
    refuse("-EB", "tickrv is little-endian"),
    refuse("-q, --emit-relocs", "a program keeps no relocations; `-r` writes an object that does"),
    refuse("-c FILE, --mri-script FILE", "scripts are in GNU's syntax; give one with `-T`"),
    refuse("--enable-non-contiguous-regions", "a section goes to the first rule that matches it"),
    refuse("-Trodata-segment HEX, -Tldata-segment HEX", "give the address with `--section-start`"),
    refuse("--eh-frame-hdr", "as in GNU's linker for bare metal, `.eh_frame` gets no index"),
    refuse("--package-metadata[=JSON]", "add such a note with `objcopy --add-section`"),
];

/// The keywords of `-z` that concern a dynamic loader, or ask only for a smaller file.
const IDLE_KEYWORDS: &str = "now lazy relro norelro separate-code noseparate-code text notext combreloc nocombreloc \
    nocopyreloc origin common-page-size stack-size unique-symbol nounique-symbol globalaudit start-stop-gc \
    nostart-stop-gc start-stop-visibility";

fn keyword(options: &mut Options, given: &Given) -> Result<()> {
    let text = given.text();
    match text.split_once('=').unwrap_or((&text, "")) {
        ("muldefs", "") => options.allow_multiple_definition = true,
        ("defs", "") => options.unresolved = Unresolved::Error,
        ("undefs", "") => options.unresolved = Unresolved::Ignore,
        ("execstack" | "noexecstack", "") => options.executable_stack = Some(text == "execstack"),
        ("max-page-size", size) => {
            let size = parse_integer(size).filter(|size| size.is_power_of_two());
            options.page_size = Some(size.ok_or_else(|| given.invalid("a page's size is a power of two"))?);
        }
        (name, _) if IDLE_KEYWORDS.split(' ').any(|known| known == name) => {}
        _ => return Err(Diagnostic::error(format!("`-z {text}` is not an option of `ld`"))),
    }
    Ok(())
}

fn build_id(style: &str) -> Result<Option<BuildId>, &'static str> {
    let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    Ok(match style {
        "none" => None,
        "" | "sha1" => Some(BuildId::Hash(20)),
        "md5" | "uuid" => Some(BuildId::Hash(16)),
        _ => {
            let digits =
                style.strip_prefix("0x").ok_or("it takes sha1, md5, uuid, 0xHEX or none")?.replace(['-', ':'], "");
            let bytes: Option<_> =
                digits.as_bytes().chunks(2).map(|pair| byte(pair).filter(|_| pair.len() == 2)).collect();
            Some(BuildId::Bytes(bytes.ok_or("each byte takes two hexadecimal digits")?))
        }
    })
}

/// Addresses on the command line are hexadecimal, with or without `0x`.
fn address(text: &str) -> Result<u32, &'static str> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
    u32::from_str_radix(digits, 16).map_err(|_| "it is not a hexadecimal address")
}

pub(crate) fn parse_integer(text: &str) -> Option<u32> {
    if text.starts_with("0x") { address(text).ok() } else { text.parse().ok() }
}
