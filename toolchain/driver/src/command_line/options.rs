//! The options of GCC's driver. Those of the compiler proper are in `builtin/options.rs`.

use std::ffi::OsString;
use std::path::Path;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_options::{Dialect, Given, Table, heading, ignore, refuse, set, try_set};

use super::CommandLine;
use crate::{Input, Language, Query, Stage, builtin};

const LANGUAGES: [(&str, Option<Language>); 9] = [
    ("c", Some(Language::C)),
    ("c-header", Some(Language::C)),
    ("cpp-output", Some(Language::C)),
    ("assembler", Some(Language::Assembly)),
    ("assembler-with-cpp", Some(Language::AssemblyWithDirectives)),
    ("c++", Some(Language::Cxx)),
    ("c++-header", Some(Language::Cxx)),
    ("c++-cpp-output", Some(Language::Cxx)),
    ("none", None),
];

const RP2350: &str = "rv32imac_zba_zbb_zbs_zbkb_zcb_zcmp";

/// The 32-bit processors that GCC 12 knows, and RP2350's under the names of later GCCs and of Clang.
const PROCESSORS: [(&str, &str); 8] = [
    ("hazard3-rp2350", RP2350),
    ("rp2350-hazard3", RP2350),
    ("sifive-e20", "rv32imc"),
    ("sifive-e21", "rv32imac"),
    ("sifive-e24", "rv32imafc"),
    ("sifive-e31", "rv32imac"),
    ("sifive-e34", "rv32imafc"),
    ("sifive-e76", "rv32imafc"),
];

/// Long spellings of the compiler's flags. Any other `--NAME` stands for `-fNAME`.
const LONG_NAMES: [(&str, &str); 16] = [
    ("all-warnings", "-Wall"),
    ("ansi", "-ansi"),
    ("comments", "-C"),
    ("comments-in-macros", "-CC"),
    ("coverage", "-coverage"),
    ("extra-warnings", "-Wextra"),
    ("no-line-commands", "-P"),
    ("no-warnings", "-w"),
    ("pedantic", "-pedantic"),
    ("pedantic-errors", "-pedantic-errors"),
    ("profile", "-p"),
    ("save-temps", "-save-temps"),
    ("trace-includes", "-H"),
    ("traditional", "-traditional"),
    ("traditional-cpp", "-traditional-cpp"),
    ("trigraphs", "-trigraphs"),
];

#[rustfmt::skip]
pub static OPTIONS: Table<CommandLine> = Table {
    tool: "cc",
    dialect: Dialect::Gcc,
    operand: CommandLine::add_file,
    rows: &[
        heading("Stages and files"),
        set("-E, --preprocess", "Only preprocess", |line, _| line.stop_after(Stage::Preprocess)),
        set("-fsyntax-only, --syntax-only", "Only check", |line, _| line.stop_after(Stage::Check)),
        set("-emit-ir", "Stop at IR text, not yet optimised. FILE.ir is an input too", |line, _| line.stop_after(Stage::Lower)),
        set("-S, --assemble", "Stop at assembly", |line, _| line.stop_after(Stage::Compile)),
        set("-c, --compile", "Stop at an object", |line, _| line.stop_after(Stage::Assemble)),
        set("-o FILE, --output FILE", "Where to write [default: a.out, for a link]", |line, given| line.output = Some(given.path())),
        try_set("-x LANGUAGE, --language LANGUAGE", "What the next files hold: c, assembler, assembler-with-cpp, c++ or none",
            |line, given| given.choice(&LANGUAGES).map(|language| line.pending.language = language)),

        heading("Target"),
        set("-march=ISA", "[default: the machine's or core's, or rv32imf]", |line, given| line.arch = Some(given.text())),
        set("-mabi=ABI", "ilp32, ilp32f, ilp32d or ilp32e [default: by the ISA's E, D or F]", |line, given| line.abi = Some(given.text())),
        set("-mtune=CORE", "The core, or core file, to schedule for [default: --core, or the machine's]",
            |line, given| line.tune = Some(given.text())),
        try_set("-mcpu=NAME", "The ISA of one of GCC's processors, such as sifive-e31",
            |line, given| given.choice(&PROCESSORS).map(|arch| line.pending.arch = Some(arch))),

        heading("Preprocessor"),
        set("-D MACRO[=VALUE], --define-macro MACRO[=VALUE]", "Define a macro", |line, given| pass_as("-D", line, given)),
        set("-U MACRO, --undefine-macro MACRO", "Undefine one", |line, given| pass_as("-U", line, given)),
        set("-I DIR, --include-directory DIR", "Search DIR for headers", |line, given| pass_as("-I", line, given)),
        set("-iquote DIR", "The same, only for names in quotes", |line, given| pass_as("-iquote", line, given)),
        set("-isystem DIR", "The same, for system headers", |line, given| pass_as("-isystem", line, given)),
        set("-idirafter DIR, --include-directory-after DIR", "The same, after all others", |line, given| pass_as("-idirafter", line, given)),
        set("-iprefix TEXT, --include-prefix TEXT", "What the next two put before DIR",
            |line, given| line.pending.include_prefix = given.path().into()),
        set("-iwithprefix DIR, --include-with-prefix DIR, --include-with-prefix-after DIR", "As -idirafter",
            |line, given| pass_with_prefix("-idirafter", line, given)),
        set("-iwithprefixbefore DIR, --include-with-prefix-before DIR", "As -I", |line, given| pass_with_prefix("-I", line, given)),
        set("-isysroot DIR", "Search DIR/include and DIR/usr/include", |line, given| add_headers_under(line, &given.path())),
        set("-include FILE, --include FILE", "Read FILE first", |line, given| pass_as("-include", line, given)),
        set("-imacros FILE, --imacros FILE", "The same, only for its macros", |line, given| pass_as("-imacros", line, given)),
        set("-nostdinc, --no-standard-includes", "Leave out the runtime's headers", |line, _| line.options.no_standard_headers = true),
        set("-Wp,*", "Flags for the preprocessor, between commas",
            |line, given| line.pending.preprocessor_words.extend(given.text().split(',').map(OsString::from))),
        set("-Xpreprocessor FLAG", "One such flag", |line, given| line.pending.preprocessor_words.push(given.path().into())),

        heading("Rules for make"),
        set("-M, --dependencies, -MM, --user-dependencies", "Only print a rule that names the headers read; the last two without system ones",
            |line, given| {
                want_rule(line, given, ["-MM", "--user-dependencies"]);
                line.rule.is_only_output = true;
                line.stop_after(Stage::Preprocess);
            }),
        set("-MD, --write-dependencies, -MMD, --write-user-dependencies", "Write such a rule beside the output",
            |line, given| want_rule(line, given, ["-MMD", "--write-user-dependencies"])),
        set("-MF FILE", "Write it here", |line, given| rule(line, given).file = Some(given.path())),
        set("-MT TARGET, -MQ TARGET", "Its target, as it is or quoted for make",
            |line, given| rule(line, given).targets.push((given.text(), given.name == "-MQ"))),
        set("-MP", "Give each header an empty rule", |line, given| rule(line, given).has_empty_rules = true),
        set("-MG, --print-missing-file-dependencies", "Take a missing header for one that will be generated",
            |line, _| line.compile_flags(["-MG"])),

        heading("Linking"),
        set("-L DIR, --library-directory DIR", "Search DIR for libraries", |line, given| line.options.library_folders.push(given.path())),
        set("-l NAME", "Link libNAME.a. The runtime stands for c, m, gcc, g and nosys",
            |line, given| line.inputs.push(Input::Library(given.text()))),
        set("-T SCRIPT", "Link with this script, not the one made from the machine file", |line, given| link_as("-T", line, given)),
        set("-Ttext ADDRESS, -Tdata ADDRESS, -Tbss ADDRESS, -Ttext-segment ADDRESS, -z KEYWORD, -s, -n, -N, -t", "As the linker's",
            |line, given| line.link_flags(&given.words)),
        set("-e SYMBOL, --entry SYMBOL", "The entry point", |line, given| link_as("-e", line, given)),
        set("-u SYMBOL, --force-link SYMBOL", "Link what defines SYMBOL", |line, given| link_as("-u", line, given)),
        set("-r", "Make one object of several, with no runtime", |line, _| line.link_flags(["-r"])),
        set("-nostartfiles", "No start-up code", |line, _| line.options.no_start_up = true),
        set("-nodefaultlibs, -nolibc", "No C library", |line, _| line.options.no_libc = true),
        set("-nostdlib, --no-standard-libraries", "Neither", |line, _| (line.options.no_start_up, line.options.no_libc) = (true, true)),
        try_set("-specs FILE, --specs FILE",
            "picolibc.specs: picolibc, with its own start-up code and script. semihost.specs: call the host by `ebreak`, \
             for a board under a debugger. nano.specs, nosys.specs, sim.specs: the built-in C library", use_specs),
        set("--crt0=NAME", "picolibc's start-up code",
            |line, given| line.options.picolibc_specs.get_or_insert_default().start_up = Some(given.text())),
        set("--oslib=NAME", "picolibc's system library",
            |line, given| line.options.picolibc_specs.get_or_insert_default().system_library = Some(given.text())),
        set("-B DIR, --prefix DIR", "Search DIR/include, and DIR. A libc.a there is linked in place of ours, with crt0.o and libgloss.a",
            |line, given| {
                line.compile_flags([OsString::from("-isystem"), given.path().join("include").into()]);
                line.options.system_folders.push(given.path());
            }),
        set("--sysroot DIR", "The same for DIR/include and DIR/lib, and under DIR/usr", |line, given| {
            add_headers_under(line, &given.path());
            line.options.system_folders.extend(["lib", "usr/lib"].map(|name| given.path().join(name)));
            line.options.sysroot = Some(given.path());
        }),
        set("-Wl,*", "Flags for the linker, between commas", |line, given| line.link_flags(given.text().split(','))),
        set("-Xlinker FLAG, --for-linker FLAG", "One such flag", |line, given| line.link_flags([given.path()])),

        heading("Questions"),
        set("--version, -fversion", "Which compiler this is", |line, _| line.query = Some(Query::Banner)),
        set("--help=CLASS, --target-help, -fhelp[=CLASS], -ftarget-help", "As --help", |line, _| line.query = Some(Query::Help)),
        set("-dumpversion, -dumpfullversion", "The version of GCC that it stands in for", |line, _| line.query = Some(Query::Version)),
        set("-dumpmachine", "The target", |line, _| line.query = Some(Query::Machine)),
        set("-print-libgcc-file-name, --print-libgcc-file-name", "An archive of the support routines, for these flags",
            |line, _| line.query = Some(Query::File("libgcc.a".into()))),
        set("-print-file-name=NAME, --print-file-name NAME", "The same for libc.a or libm.a, or the folder `include`",
            |line, given| line.query = Some(Query::File(given.text()))),
        set("-print-prog-name=NAME, --print-prog-name NAME", "A program that acts as this tool",
            |line, given| line.query = Some(Query::Program(given.text()))),
        set("-print-search-dirs, --print-search-dirs", "The folders of both", |line, _| line.query = Some(Query::SearchFolders)),
        set("-print-multi-lib, --print-multi-lib", "One multilib, since the libraries are built for any flags",
            |line, _| line.query = Some(Query::Multilibs)),
        set("-print-multi-directory, --print-multi-directory, -print-multi-os-directory, --print-multi-os-directory", "Its folder",
            |line, _| line.query = Some(Query::MultilibFolder)),
        set("-print-multiarch, --print-multiarch", "Nothing, as for any bare-metal target", |line, _| line.query = Some(Query::Multiarch)),
        set("-print-sysroot, --print-sysroot", "What --sysroot names", |line, _| line.query = Some(Query::Sysroot)),

        heading("For the compiler"),
        set("-*, -undef, -lang-asm, --param NAME=VALUE, -aux-info FILE", "Any other flag is passed on", |line, given| line.compile_flags(&given.words)),
        set("-Xassembler FLAG, --for-assembler FLAG", "As -Wa,FLAG", |line, given| line.compile_flags([format!("-Wa,{}", given.text())])),
        set("--std STANDARD", "As -std=STANDARD", |line, given| line.compile_flags([format!("-std={}", given.text())])),
        set("--optimize[=LEVEL]", "As -OLEVEL", |line, given| line.compile_flags([format!("-O{}", given.text())])),
        set("--debug[=LEVEL]", "As -gLEVEL", |line, given| line.compile_flags([format!("-g{}", given.text())])),
        set("--dump LETTERS", "As -dLETTERS", |line, given| line.compile_flags([format!("-d{}", given.text())])),
        set("--warn-*", "As -W", |line, given| line.compile_flags([format!("-W{}", given.text())])),
        try_set("--machine-*", "As -m", |line, given| OPTIONS.parse(line, [format!("-m{}", given.text())])),
        set("--*", "GCC's other long spellings, such as --pedantic, or --NAME for -fNAME", pass_long_name),

        ignore("-static, --static, -static-libgcc, -shared-libgcc, -static-libstdc++, -no-pie, --no-pie, -rdynamic, \
                -export-dynamic, -symbolic, --symbolic", "Every link is static."),
        ignore("-pipe, --pipe, -no-integrated-cpp, --no-integrated-cpp, -no-canonical-prefixes, --no-canonical-prefixes, \
                -pass-exit-codes, --pass-exit-codes, -time, -time=FILE, --time, -quiet, -Q, -Qn, -Qy, -version, \
                -fuse-ld=NAME, -dumpbase NAME, --dumpbase NAME, -dumpbase-ext TEXT, --dumpbase-ext TEXT, -dumpdir DIR, \
                --dumpdir DIR, -imultilib DIR, -imultiarch DIR, -iplugindir=DIR, -F DIR, -remap",
            "They concern how GCC's own programs are found and run."),
        refuse("-shared, --shared, -pie, --pie, -static-pie, --static-pie", "there is no dynamic linking, nor a loader that relocates"),
        refuse("-###, -wrapper COMMAND", "the steps run in one process; `-v` shows them"),
        refuse("-dumpspecs, --completion=TEXT, -print-sysroot-headers-suffix, --print-sysroot-headers-suffix",
            "it asks about GCC's own make-up"),
        refuse("-A ASSERTION, --assert ASSERTION, -I-, --include-barrier", "GCC has deprecated it; use `-D` or `-iquote`"),
        refuse("--output-pch=FILE", "there are no precompiled headers"),
    ],
};

/// Hands the compiler an option in its usual spelling, with its value as a word of its own.
fn pass_as(flag: &str, line: &mut CommandLine, given: &Given) {
    line.compile_flags([flag.into(), given.path().into_os_string()]);
}

fn pass_with_prefix(flag: &str, line: &mut CommandLine, given: &Given) {
    let folder = OsString::from_iter([&line.pending.include_prefix, given.path().as_os_str()]);
    line.compile_flags([flag.into(), folder]);
}

fn pass_long_name(line: &mut CommandLine, given: &Given) {
    let name = given.text();
    let short = LONG_NAMES.iter().find(|(long, _)| *long == name).map(|(_, short)| (*short).to_owned());
    let as_feature = || Some(format!("-f{name}")).filter(|flag| builtin::knows(flag));
    // Any other goes as it was typed: to be named in an error, or for Clang.
    line.compile_flags([short.or_else(as_feature).unwrap_or(format!("--{name}"))]);
}

fn link_as(flag: &str, line: &mut CommandLine, given: &Given) {
    line.link_flags([flag.into(), given.path().into_os_string()]);
}

fn add_headers_under(line: &mut CommandLine, root: &Path) {
    for name in ["include", "usr/include"] {
        line.compile_flags([OsString::from("-isystem"), root.join(name).into()]);
    }
}

fn rule<'a>(line: &'a mut CommandLine, given: &Given) -> &'a mut super::Rule {
    line.rule.words.extend(given.words.iter().cloned());
    &mut line.rule
}

fn want_rule(line: &mut CommandLine, given: &Given, without_system_headers: [&str; 2]) {
    let rule = rule(line, given);
    (rule.is_wanted, rule.has_system_headers) = (true, !without_system_headers.contains(&given.name.as_str()));
}

fn use_specs(line: &mut CommandLine, given: &Given) -> Result<()> {
    match given.path().file_name().and_then(|name| name.to_str()) {
        Some("picolibc.specs") => _ = line.options.picolibc_specs.get_or_insert_default(),
        Some("semihost.specs") => line.options.has_debugger = true,
        Some("nosys.specs") => line.pending.has_no_system = true,
        // They choose a small library that needs no operating system, which the built-in one is.
        Some("nano.specs" | "sim.specs") => {}
        _ => {
            return Err(Diagnostic::error(format!(
                "tickrv reads no specs files, and does not know `{}`",
                given.text()
            )));
        }
    }
    Ok(())
}
