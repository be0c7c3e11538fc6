//! What GCC's flags mean to the built-in compiler and assembler.

use std::ffi::OsString;
use std::path::PathBuf;

use tickrv_cc::{MacroOption, Standard};
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_ir::Level;
use tickrv_isa::{Extensions, register};

use crate::Target;

/// What follows `-f` or `-fno-` in flags that only steer an optimiser or the look of messages. Any choice is right.
#[rustfmt::skip]
const HINTS: &[&str] = &[
    "align-", "associative-math", "asynchronous-unwind-tables", "caller-saves", "code-hoisting", "color-diagnostics",
    "conserve-stack", "crossjumping", "cse-", "dce", "defer-pop", "delete-null-pointer-checks", "diagnostics-", "dse",
    "dwarf2-cfi-asm", "early-inlining", "eliminate-unused-debug-", "expensive-optimizations", "fat-lto-objects",
    "finite-math-only", "gcse", "guess-branch-probability", "ident", "if-conversion", "inline-", "ipa-", "ira-",
    "isolate-erroneous-paths", "ivopts", "jump-tables", "lto-", "max-errors=", "merge-", "message-length=", "modulo-sched",
    "move-loop-invariants", "optimize-strlen", "partial-inlining", "peel-loops", "peephole", "plt", "predictive-commoning",
    "random-seed", "reciprocal-math", "rename-registers", "reorder-", "sched", "section-anchors", "selective-scheduling",
    "semantic-interposition", "shrink-wrap", "show-column", "signed-zeros", "split-", "strength-reduce", "thread-jumps",
    "tracer", "trapping-math", "tree-", "unit-at-a-time", "unroll-", "unsafe-math-optimizations", "unswitch-loops",
    "unwind-tables", "use-linker-plugin", "var-tracking", "vect-", "vectorize", "visibility", "web", "whole-program",
];

/// Flags that ask for what is always so, or for a choice that no program can tell.
#[rustfmt::skip]
const ALWAYS_SO: &[&str] = &[
    "-fno-pic", "-fno-PIC", "-fno-pie", "-fno-PIE", "-fno-exceptions", "-fno-rtti", "-fno-stack-protector", "-fno-stack-check",
    "-fno-stack-clash-protection", "-fno-trapv", "-fno-rounding-math", "-fno-signaling-nans", "-fno-short-wchar",
    "-fno-use-cxa-atexit", "-fno-threadsafe-statics", "-fsigned-bitfields", "-fstrict-volatile-bitfields", "-fasm",
    "-fdollars-in-identifiers", "-ftls-model=local-exec", "-fexcess-precision=fast", "-fexcess-precision=standard",
    "-finput-charset=UTF-8", "-fexec-charset=UTF-8", "-fcf-protection=none", "-ftoplevel-reorder", "-mdiv", "-mfdiv",
    "-mstrict-align", "-mno-strict-align", "-mexplicit-relocs", "-mno-explicit-relocs", "-msave-restore", "-mno-save-restore",
    "-mshorten-memrefs", "-mno-shorten-memrefs", "-mriscv-attribute", "-mlittle-endian", "-mplt", "-mno-plt", "-mcsr-check",
    "-mno-csr-check", "-pedantic", "-pedantic-errors", "-C", "-undef",
];
const ALWAYS_SO_WITH_VALUE: [&str; 5] =
    ["-mbranch-cost=", "-misa-spec=", "-malign-data=", "-mpreferred-stack-boundary=", "-mtune="];

/// They ask for reports on the side, so the program is the same without them.
const REPORTS: [&str; 6] =
    ["-fstack-usage", "-fverbose-asm", "-fdump-", "-fcallgraph-info", "-save-temps", "-fanalyzer"];

pub struct Settings<'a> {
    pub front: tickrv_cc::Options<'a>,
    pub back: tickrv_codegen::Options<'a>,
    /// The flags that made `back`. Objects are optimised together only if theirs are the same.
    pub back_flags: Vec<String>,
    pub assembler: tickrv_as::Invocation,
    pub whole_program: bool,
    pub inlines: bool,
    /// `-fdebug-prefix-map`: old and new beginnings of paths.
    pub renamed_folders: Vec<(String, String)>,
    pub warnings: Vec<Diagnostic>,
    contract: Option<bool>,
    late_folders: Vec<PathBuf>,
    is_fast_math: bool,
}

impl<'a> Settings<'a> {
    pub fn new(target: &'a Target, flags: &[OsString]) -> Result<Self> {
        let mut settings = Self {
            front: tickrv_cc::Options::default(),
            back: tickrv_codegen::Options::new(&target.isa, target.extensions, &target.core),
            back_flags: Vec::new(),
            assembler: tickrv_as::Invocation::default(),
            whole_program: false,
            inlines: true,
            renamed_folders: Vec::new(),
            warnings: Vec::new(),
            contract: None,
            late_folders: Vec::new(),
            is_fast_math: false,
        };
        settings.back.float_abi = target.has_float_abi;
        settings.assembler.add_flags(target.flags())?;
        settings.assembler.options.extensions = target.custom;
        let mut flags = flags.iter();
        while let Some(flag) = flags.next() {
            let flag = flag.to_string_lossy();
            if settings.back_end_flag(&flag)? {
                settings.back_flags.push(flag.into());
            } else if !settings.flag_with_value(&flag, &mut flags) && !settings.front_end_flag(&flag)? {
                settings.other_flag(&flag)?;
            }
        }
        settings.settle(target);
        Ok(settings)
    }

    fn flag_with_value<'f>(&mut self, flag: &str, rest: &mut impl Iterator<Item = &'f OsString>) -> bool {
        let mut value = || rest.next().cloned().unwrap_or_default();
        let front = &mut self.front;
        match flag {
            "-I" => front.include_directories.push(value().into()),
            "-iquote" => front.quote_directories.push(value().into()),
            "-isystem" => front.system_directories.push(value().into()),
            "-idirafter" => self.late_folders.push(value().into()),
            "-include" | "-imacros" => front.forced_includes.push(value().into()),
            "-D" => front.macros.push(MacroOption::Define(value().to_string_lossy().into())),
            "-U" => front.macros.push(MacroOption::Undefine(value().to_string_lossy().into())),
            "--param" => _ = value(),
            _ if let Some(definition) = flag.strip_prefix("-D") => {
                front.macros.push(MacroOption::Define(definition.into()));
            }
            _ => return false,
        }
        true
    }

    fn back_end_flag(&mut self, flag: &str) -> Result<bool> {
        let back = &mut self.back;
        let bad_value = || Diagnostic::error(format!("`{flag}` has a value that tickrv does not know"));
        match (feature(flag), flag) {
            (Some(("function-sections", on)), _) => back.function_sections = on,
            (Some(("data-sections", on)), _) => back.data_sections = on,
            (Some(("omit-frame-pointer", on)), _) => back.frame_pointer = !on,
            (Some(("optimize-sibling-calls", on)), _) => back.tail_calls = on,
            (Some(("zero-initialized-in-bss", on)), _) => back.zero_in_bss = on,
            (_, "-mrelax" | "-mno-relax") => back.relax = flag == "-mrelax",
            (_, "-mcmodel=medlow" | "-mcmodel=medany") => back.any_address = flag.ends_with("any"),
            (_, "-mno-div") => {
                let divides = back.isa.extension_named("m").map(Extensions::only).unwrap_or_default();
                back.extensions = back.extensions.without(divides);
            }
            _ if let Some(limit) = flag.strip_prefix("-msmall-data-limit=") => {
                back.small_data_limit = limit.parse().map_err(|_| bad_value())?;
            }
            _ if let Some(name) = flag.strip_prefix("-ffixed-") => {
                back.fixed_registers.push(register::from_name(name).ok_or_else(bad_value)?);
            }
            _ if let Some(level) = flag.strip_prefix("-O") => {
                self.is_fast_math |= level == "fast";
                back.level = match level {
                    "" | "g" => Level::O1,
                    "z" => Level::Os,
                    _ if level == "fast" || level.parse::<u8>().is_ok_and(|number| number > 3) => Level::O3,
                    _ => Level::from_name(level).ok_or_else(bad_value)?,
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn front_end_flag(&mut self, flag: &str) -> Result<bool> {
        let front = &mut self.front;
        match (feature(flag), flag) {
            (Some(("freestanding", on)), _) => (front.hosted, front.library_builtins) = (!on, !on),
            (Some(("hosted", on)), _) => (front.hosted, front.library_builtins) = (on, on),
            (Some(("builtin", on)), _) => front.library_builtins = on,
            // The compiler never replaces `printf`. To forget any other function, it forgets all.
            (Some((name, false)), _) if name.starts_with("builtin-") => {
                front.library_builtins &= name.ends_with("printf")
            }
            (Some(("signed-char", on)), _) => front.char_is_signed = on,
            (Some(("unsigned-char", on)), _) => front.char_is_signed = !on,
            (Some(("short-enums", on)), _) => front.short_enums = on,
            (Some(("single-precision-constant", on)), _) => front.single_precision_constants = on,
            (Some(("common", on)), _) => front.common = on,
            (Some(("gnu89-inline", on)), _) => front.gnu89_inline = on,
            (Some(("strict-aliasing", on)), _) => front.strict_aliasing = on,
            (Some(("wrapv", on)), _) => front.wrapping = on,
            (Some(("strict-overflow", on)), _) => front.wrapping = !on,
            (Some(("math-errno", on)), _) => front.math_errno = on,
            (Some(("fast-math", on)), _) => self.is_fast_math = on,
            (Some(("inline", on)), _) => self.inlines = on,
            (_, "-ffp-contract=fast" | "-ffp-contract=on" | "-ffp-contract=off") => {
                self.contract = Some(flag.ends_with("fast"));
            }
            (_, "-P") => front.line_markers = false,
            (_, "-dM") => front.list_macros = true,
            (_, "-ansi") => front.standard = Standard { year: 1989, is_strict: true },
            (_, "-g0" | "-ggdb0") => front.debug = false,
            _ if let Some(name) = flag.strip_prefix("-std=") => {
                let unknown = || Diagnostic::error(format!("`{name}` is not a C standard that tickrv knows"));
                front.standard = Standard::from_name(name).ok_or_else(unknown)?;
            }
            _ if flag.starts_with("-gno-") || ["-gstrict-dwarf", "-gz", "-gcolumn-info"].contains(&flag) => {}
            _ if ["-g", "-g1", "-g2", "-g3"].contains(&flag)
                || flag.starts_with("-ggdb")
                || flag.starts_with("-gdwarf") =>
            {
                front.debug = true;
            }
            _ if let Some(flags) = flag.strip_prefix("-Wa,") => self.assembler.add_flags(flags.split(','))?,
            _ if let Some(flags) = flag.strip_prefix("-Wp,") => {
                let is_macro = |flag: &str| self.flag_with_value(flag, &mut std::iter::empty());
                return Ok(flags.split(',').all(is_macro));
            }
            _ if flag == "-w" || flag.starts_with("-W") => front.warnings.add_flag(flag),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn other_flag(&mut self, flag: &str) -> Result<()> {
        let begins_with_any = |text: &str, starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
        match (feature(flag), flag.split_once('=')) {
            (Some(("lto", on)), _) => self.whole_program = on,
            (_, Some(("-flto", _))) => self.whole_program = true,
            (_, Some(("-fdebug-prefix-map" | "-ffile-prefix-map", map)))
                if let Some((old, new)) = map.split_once('=') =>
            {
                self.renamed_folders.push((old.to_owned(), new.to_owned()));
            }
            (Some((name, _)), _) if begins_with_any(name, HINTS) => {}
            _ if ALWAYS_SO.contains(&flag) || begins_with_any(flag, &ALWAYS_SO_WITH_VALUE) => {}
            _ if begins_with_any(flag, &REPORTS) => {
                self.warnings.push(Diagnostic::warning(format!("the built-in compiler writes nothing for `{flag}`")));
            }
            _ => {
                let error = Diagnostic::error(format!("the built-in compiler does not support `{flag}`"));
                return Err(error.with_note("`tickrv cc --help` lists its flags"));
            }
        }
        Ok(())
    }

    /// Works out what follows from several flags, whatever their order.
    fn settle(&mut self, target: &Target) {
        let (front, back) = (&mut self.front, &self.back);
        front.system_directories.append(&mut self.late_folders);
        front.contract = self.contract.unwrap_or(self.is_fast_math || !front.standard.is_strict);
        front.math_errno &= !self.is_fast_math;
        front.small_code = back.level == Level::Os;
        let extensions = target.extensions.iter().map(|id| &target.isa.extensions[usize::from(id)]);
        front.target.extensions = extensions.map(|it| (it.name.clone(), it.version)).collect();
        (front.target.float_abi, front.target.any_address) = (back.float_abi, back.any_address);
        let implied = [
            ("__OPTIMIZE__", back.level != Level::O0),
            ("__OPTIMIZE_SIZE__", back.level == Level::Os),
            ("__NO_INLINE__", back.level == Level::O0 || !self.inlines),
            ("__FAST_MATH__", self.is_fast_math),
            ("__NO_MATH_ERRNO__", !front.math_errno),
        ];
        let implied = implied.into_iter().filter(|(_, holds)| *holds).map(|(name, _)| MacroOption::Define(name.into()));
        front.macros.splice(..0, implied);
        self.assembler.options.relax &= back.relax;
        self.assembler.include_folders.splice(..0, front.include_directories.iter().cloned());
    }
}

/// The NAME of `-fNAME` or `-fno-NAME`, and whether it is turned on.
fn feature(flag: &str) -> Option<(&str, bool)> {
    let name = flag.strip_prefix("-f")?;
    Some(name.strip_prefix("no-").map_or((name, true), |name| (name, false)))
}
