//! GNU as's command line. It lies here, not with the other tools' flags, because compiler drivers pass it on.

use tickrv_options::{Dialect, Row, Table, heading, ignore, refuse, set, try_set};

use crate::expression::integer;
use crate::{Abi, Invocation};

pub static OPTIONS: Table<Invocation> =
    Table { tool: "as", dialect: Dialect::GetoptLongOnly, operand: |it, word| it.inputs.push(word.into()), rows: ROWS };

#[rustfmt::skip]
static ROWS: &[Row<Invocation>] = &[
    heading("Options"),
    set("-o FILE", "The object to write [default: a.out]", |it, given| it.output = Some(given.path())),
    set("-march=ISA, -march ISA", "[default: rv32imf]", |it, given| it.options.march = given.text()),
    try_set("-mabi=ABI, -mabi ABI", "ilp32, ilp32f, ilp32d or ilp32e [default: by the ISA]", |it, given| {
        given.choice(&Abi::ALL.map(|abi| (abi.name(), abi))).map(|abi| it.options.abi = Some(abi))
    }),
    set("--extension FILE", "Load custom instructions, and enable them", |it, given| it.extensions.push(given.path())),
    set("-I DIR", "Look here for .include and .incbin files", |it, given| it.include_folders.push(given.path())),
    try_set("--defsym NAME=NUMBER", "Define an absolute symbol",
        |it, given| given.parse(definition).map(|symbol| it.options.symbols.push(symbol))),
    set("-g, --gen-debug, --gdwarf2, --gdwarf-2, --gdwarf-3, --gdwarf-4, --gdwarf-5",
        "Describe source lines, unless the text has its own .loc directives", |it, given| {
            let version = given.name.strip_prefix("--gdwarf-").and_then(|digit| digit.parse().ok());
            (it.options.debug, it.options.dwarf_version) = (true, version.unwrap_or(0).max(3));
        }),
    try_set("--debug-prefix-map OLD=NEW", "Replace the start of paths in line tables", |it, given| {
        let sides = |text: &str| text.split_once('=').map(|(old, new)| (old.into(), new.into())).ok_or("write OLD=NEW");
        given.parse(sides).map(|map| it.options.prefix_maps.push(map))
    }),
    set("-m[no-]relax", "Let the linker shorten code [default]", |it, given| it.options.relax = given.is_on),
    set("-f[no-]pic, -fPIC", "Make `la` use the global offset table", |it, given| it.options.pic = given.is_on),
    try_set("-misa-spec=VERSION", "2.2, 20190608 or 20191213: the versions that attributes state", |it, given| {
        let versions = [("2.2", true), ("20190608", false), ("20191213", false)];
        given.choice(&versions).map(|is_old| it.options.old_isa_spec = is_old)
    }),
    set("-m[no-]arch-attr", "Write .riscv.attributes even if no directive asks [default]",
        |it, given| it.options.attributes = given.is_on),
    set("-L, --keep-locals", "Keep symbols that begin with .L", |it, _| it.options.keep_locals = true),
    set("--alternate", "Begin with .altmacro", |it, _| it.prelude += ".altmacro\n"),
    set("--execstack, --noexecstack", "Say so in a .note.GNU-stack section", |it, given| {
        let flags = if given.name == "--execstack" { "x" } else { "" };
        it.prelude += &format!(".pushsection .note.GNU-stack, \"{flags}\"; .popsection\n");
    }),
    set("-W, --no-warn", "Show no warnings", |it, _| it.quiet = true),
    set("--warn", "Show them [default]", |it, _| (it.quiet, it.fatal_warnings) = (false, false)),
    set("--fatal-warnings", "Make them errors", |it, _| it.fatal_warnings = true),
    try_set("-a*, -al[=FILE]", "Print each line beside its bytes; `-aLETTERS=FILE` writes that to FILE", |it, given| {
        let word = given.words[0].to_string_lossy();
        let (letters, path) = word.split_once('=').map_or((&*word, None), |(letters, path)| (letters, Some(path)));
        it.options.listing = true;
        it.listing_file = path.map(Into::into).or(it.listing_file.take());
        let is_known = letters.trim_start_matches('-').chars().all(|letter| "acdghlmns".contains(letter));
        is_known.then_some(()).ok_or_else(|| given.invalid("its letters are c, d, g, h, l, m, n and s"))
    }),
    set("--MD FILE", "Write a make rule that names the files read", |it, given| it.rule = Some(given.path())),

    ignore("-mlittle-endian, --nocompress-debug-sections, --traditional-format, -nocpp, -v", "The assembler always does so"),
    ignore("-mpriv-spec=VERSION, -m[no-]csr-check", "Every CSR's name is accepted, whichever version has it"),
    ignore("--compress-debug-sections[=KIND], --gdwarf-cie-version=N, --gdwarf-sections, --elf-stt-common=ANSWER, \
        --generate-missing-build-notes=ANSWER, --strip-local-absolute, -no-pad-sections",
        "They change only how the object is stored"),
    ignore("-J, -K, -Z, --size-check=LEVEL, --multibyte-handling=METHOD", "They concern only messages and failed runs"),
    ignore("-D, -f, -w, -X, --hash-size N, --reduce-memory-overheads, --statistics",
        "They tune or measure GNU as itself, or it ignores them too"),
    ignore("--listing-lhs-width N, --listing-lhs-width2 N, --listing-rhs-width N, --listing-cont-lines N",
        "A listing has one layout"),

    refuse("-mbig-endian", "tickrv is little-endian"),
    refuse("--gstabs, --gstabs+, --gsframe", "debug information is DWARF; use `-g`"),
    refuse("-M, --mri, --sectname-subst", "the syntax is that of GNU as by default"),
    refuse("-R", "join `.data` to `.text` in the linker script"),
    refuse("--dump-config", "`--version` and `--help` say what there is to know"),
];

fn definition(text: &str) -> Result<(String, i64), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write NAME=NUMBER")?;
    let magnitude = integer(value.strip_prefix('-').unwrap_or(value).as_bytes()).and_then(|it| u64::try_from(it).ok());
    let magnitude = magnitude.ok_or("not a number")? as i64;
    Ok((name.to_owned(), if value.starts_with('-') { magnitude.wrapping_neg() } else { magnitude }))
}
