//! `tickrv readelf`.

use std::path::PathBuf;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_objdump::readelf::{Listing, Options};
use tickrv_options::{Dialect, Row, Table, heading, ignore, refuse, set};

use super::arguments::Arguments;
use super::objects;
use crate::{files, render};

pub const ABOUT: &str = "\
List the headers and tables of ELF files, as GNU readelf does

Usage: tickrv readelf OPTION... FILE...
";

#[derive(Default)]
pub struct Request {
    paths: Vec<PathBuf>,
    options: Options,
    shows_anything: bool,
}

impl Request {
    fn show(&mut self) -> &mut Options {
        self.shows_anything = true;
        &mut self.options
    }

    fn show_headers(&mut self) {
        let options = self.show();
        (options.file_header, options.segments, options.sections) = (true, true, true);
    }
}

pub static OPTIONS: Table<Request> =
    Table { tool: "readelf", dialect: Dialect::Getopt, operand: |it, word| it.paths.push(word.into()), rows: ROWS };

#[rustfmt::skip]
static ROWS: &[Row<Request>] = &[
    heading("What to show"),
    set("-h, --file-header", "", |it, _| it.show().file_header = true),
    set("-l, --program-headers, --segments", "", |it, _| it.show().segments = true),
    set("-S, --section-headers, --sections", "", |it, _| it.show().sections = true),
    set("-e, --headers", "Those three", |it, _| it.show_headers()),
    set("-t, --section-details", "As -S, with whole names", |it, _| (it.show().sections, it.options.section_details) = (true, true)),
    set("-g, --section-groups", "", |it, _| it.show().groups = true),
    set("-s, --syms, --symbols", "", |it, _| it.show().symbols = true),
    set("-r, --relocs", "", |it, _| it.show().relocations = true),
    set("-n, --notes", "", |it, _| it.show().notes = true),
    set("-A, --arch-specific", "The RISC-V attributes", |it, _| it.show().attributes = true),
    set("-d, --dynamic", "", |it, _| it.show().dynamic = true),
    set("-u, --unwind", "", |it, _| it.show().unwind = true),
    set("-V, --version-info", "", |it, _| it.show().versions = true),
    set("-a, --all", "All of the above but -t", |it, _| {
        it.show_headers();
        let options = &mut it.options;
        (options.groups, options.symbols, options.relocations, options.notes) = (true, true, true, true);
        (options.attributes, options.dynamic, options.unwind, options.versions) = (true, true, true, true);
    }),
    set("-x SECTION, --hex-dump SECTION", "Its bytes. SECTION is a name or a number", |it, given| it.show().hex_dumps.push(given.text())),
    set("-p SECTION, --string-dump SECTION", "Its strings", |it, given| it.show().string_dumps.push(given.text())),
    set("--dyn-syms, --lto-syms, -I, --histogram", "Nothing, since a static program has none", |it, _| _ = it.show()),

    heading("How"),
    set("-W, --wide", "Do not cut long names", |it, _| it.options.wide = true),
    set("-T, --silent-truncation", "Cut them without a mark", |it, _| it.options.silent_truncation = true),
    set("-C, --demangle[=STYLE], --no-demangle", "Show the names of C++ and Rust as they were written",
        |it, given| it.options.demangle = given.name != "--no-demangle"),

    ignore("-D, --use-dynamic, -L, --lint, --enable-checks, -P, --process-links", "Files are static, and always checked"),
    ignore("--[no-]recurse-limit, -U STYLE, --unicode STYLE", "Names are shown in one way"),
    refuse("-w*, --debug-dump[=PARTS], --dwarf-depth N, --dwarf-start N, --ctf SECTION, --ctf-parent NAME, \
        --ctf-symbols SECTION, --ctf-strings SECTION, --sframe[=SECTION]",
        "debug information is not printed; `objdump -l`, `addr2line` and `nm -l` give its lines"),
    refuse("-R SECTION, --relocated-dump SECTION, -z, --decompress", "`-x` shows a section as the file has it"),
    refuse("--sym-base BASE", "`nm -S -t` gives sizes in any base"),
    refuse("-c, --archive-index", "`nm -A -g -U` lists what each member defines"),
];

pub fn main(arguments: &Arguments) -> Result<()> {
    let Request { paths, options, shows_anything } = arguments.parse(&OPTIONS)?;
    if !shows_anything || paths.is_empty() {
        return Err(OPTIONS.usage("give files, and say what to show, such as `-S` or `-a`"));
    }
    let dumps = !options.hex_dumps.is_empty() || !options.string_dumps.is_empty();
    objects::print_each(&paths, dumps, |object| {
        let name = object.archive.map_or(object.name.to_owned(), |archive| format!("{archive}({})", object.name));
        let listing = Listing::new(&object.elf, &options)?;
        for section in listing.missing_sections() {
            render::print(&Diagnostic::warning(format!("there is no section `{section}`")).in_file(&name));
        }
        files::print_with(|out| {
            if paths.len() > 1 || object.archive.is_some() {
                writeln!(out, "\nFile: {name}")?;
            }
            listing.write(out)
        })
        .map(|()| String::new())
    })
}
