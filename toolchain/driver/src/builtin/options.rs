//! The options of GCC's C compiler, and what each means to the built-in one.

use tickrv_cc::{MacroOption, Standard};
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_ir::Level;
use tickrv_isa::register;
use tickrv_options::{Dialect, Given, Table, heading, ignore, refuse, set, try_set};

use super::settings::Flags;

#[rustfmt::skip]
pub static OPTIONS: Table<Flags> = Table {
    tool: "cc",
    dialect: Dialect::Gcc,
    // The driver has taken the files.
    operand: |_, _| {},
    rows: &[
        heading("Preprocessing"),
        set("-D MACRO[=VALUE]", "As above", |it, given| it.front.macros.push(MacroOption::Define(given.text()))),
        set("-U MACRO", "", |it, given| it.front.macros.push(MacroOption::Undefine(given.text()))),
        set("-I DIR", "", |it, given| it.front.include_directories.push(given.path())),
        set("-iquote DIR", "", |it, given| it.front.quote_directories.push(given.path())),
        set("-isystem DIR", "", |it, given| it.front.system_directories.push(given.path())),
        set("-idirafter DIR", "", |it, given| it.late_folders.push(given.path())),
        set("-include FILE, -fpre-include=FILE", "", |it, given| it.front.forced_includes.push(given.path())),
        set("-imacros FILE", "", |it, given| it.front.macro_files.push(given.path())),
        set("-MG", "", |it, _| it.front.allows_missing_headers = true),
        set("-undef", "Predefine only the standard's macros", |it, _| it.front.predefined_macros = false),
        set("-P", "With -E: no line markers", |it, _| it.front.line_markers = false),
        set("-dM", "With -E: list the macros instead", |it, _| it.front.list_macros = true),
        set("-dD", "With -E: list them too", |it, _| it.front.append_macros = true),
        try_set("-fmacro-prefix-map=OLD=NEW, -fdebug-prefix-map=OLD=NEW, -ffile-prefix-map=OLD=NEW",
            "Rename folders in __FILE__, in debug information, or in both", rename_folder),
        try_set("-finput-charset=NAME, -fexec-charset=NAME", "UTF-8", |_, given| given.one_of(&["UTF-8", "utf-8", "UTF8", "utf8"])),
        try_set("-fwide-exec-charset=NAME", "UTF-32LE", |_, given| given.one_of(&["UTF-32LE", "utf-32le", "UCS-4LE"])),

        heading("Language"),
        try_set("-std=STANDARD", "c89 to c2x, or gnu89 to gnu2x [default: gnu17]", choose_standard),
        set("-ansi", "As -std=c89", |it, _| it.front.standard = Standard { year: 1989, is_strict: true }),
        set("-f[no-]freestanding", "Assume no C library", |it, given| it.set_hosted(!given.is_on)),
        set("-f[no-]hosted", "The opposite", |it, given| it.set_hosted(given.is_on)),
        set("-f[no-]builtin", "Know what the C library's functions do", |it, given| it.front.library_builtins = given.is_on),
        set("-fno-builtin-*", "Forget one", |it, given| it.front.unknown_functions.push(given.text())),
        set("-f[no-]rounding-math", "Keep each float operation in its place, for fenv.h", |it, given| it.rounding_math = given.is_on),
        set("-f[no-]signaling-nans", "The same", |it, given| it.signaling_nans = given.is_on),
        set("-f[no-]signed-char", "`char` is signed", |it, given| it.front.char_is_signed = given.is_on),
        set("-f[no-]unsigned-char", "The opposite", |it, given| it.front.char_is_signed = !given.is_on),
        set("-f[no-]short-enums", "Enumerations are as small as can be", |it, given| it.front.short_enums = given.is_on),
        set("-f[no-]short-wchar", "`wchar_t` has 16 bits", |it, given| it.front.short_wchar = given.is_on),
        try_set("-f[no-]pack-struct[=N]", "Align members to at most N bytes [default: 1]", |it, given| {
            let bytes = given.choice(&[("", 1), ("1", 1), ("2", 2), ("4", 4), ("8", 8), ("16", 16)])?;
            it.front.pack_struct = given.is_on.then_some(bytes);
            Ok(())
        }),
        set("-f[no-]ms-extensions", "A named structure may be an anonymous member", |it, given| it.front.ms_extensions = given.is_on),
        set("-f[no-]single-precision-constant", "1.0 is a `float`", |it, given| it.front.single_precision_constants = given.is_on),
        set("-f[no-]common", "Tentative definitions merge", |it, given| it.front.common = given.is_on),
        set("-f[no-]gnu89-inline", "`inline` as before C99", |it, given| it.front.gnu89_inline = given.is_on),
        set("-f[no-]strict-aliasing", "Assume C's rules on aliasing", |it, given| it.front.strict_aliasing = given.is_on),
        set("-f[no-]wrapv", "Signed arithmetic wraps", |it, given| it.front.wrapping = given.is_on),
        set("-fwrapv-pointer", "The same", |it, _| it.front.wrapping = true),
        set("-f[no-]strict-overflow", "The opposite", |it, given| it.front.wrapping = !given.is_on),
        set("-f[no-]math-errno", "`sqrt` sets `errno`", |it, given| it.front.math_errno = given.is_on),
        set("-f[no-]fast-math", "Contract, and set no `errno`", |it, given| it.is_fast_math = given.is_on),
        try_set("-ffp-contract=STYLE", "fast fuses multiplications and additions; on and off do not",
            |it, given| given.choice(&[("fast", true), ("on", false), ("off", false)]).map(|fuses| it.contract = Some(fuses))),

        heading("Warnings and debug information"),
        set("-w, -W*", "As GCC's. A name that this compiler does not have is accepted",
            |it, given| it.front.warnings.add_flag(&given.words[0].to_string_lossy())),
        set("-g, -g1, -g2, -g3, -ggdb*, -gdwarf, -gdwarf-*, -gstabs*, -gcoff*, -gxcoff*, -gvms*", "Add debug information, in DWARF",
            |it, _| it.front.debug = true),
        set("-g0, -ggdb0", "Add none", |it, _| it.front.debug = false),
        set("-fstack-usage, -fverbose-asm, -fdump-*, -fcallgraph-info[=KINDS], -fanalyzer, -fopt-info*, -fsave-optimization-record, \
             -save-temps[=PLACE], -aux-info FILE, -H, -dN, -dI, -dU",
            "They ask for reports on the side, and get a warning that none is written", |it, given| {
                let message = format!("the built-in compiler writes nothing for `{}`", given.words[0].display());
                it.warnings.push(Diagnostic::warning(message));
            }),

        heading("Code"),
        try_set("-O*", "-O0 to -O3, -Os, -Oz, -Og or -Ofast [default: -O0]", choose_level),
        set("-f[no-]lto[=JOBS]", "Optimise across files", |it, given| it.whole_program = given.is_on),
        set("-f[no-]inline", "Inline more than `always_inline` functions", |it, given| it.never_inlines = !given.is_on),
        set("-f[no-]function-sections", "A section for each function", |it, given| it.back(given).function_sections = given.is_on),
        set("-f[no-]data-sections", "A section for each variable", |it, given| it.back(given).data_sections = given.is_on),
        set("-f[no-]omit-frame-pointer", "Use s0 as any other register", |it, given| it.back(given).frame_pointer = !given.is_on),
        set("-f[no-]optimize-sibling-calls", "Make tail calls", |it, given| it.back(given).no_tail_calls = !given.is_on),
        set("-f[no-]zero-initialized-in-bss", "Put zeroed variables in .bss", |it, given| it.back(given).zero_in_data = !given.is_on),
        set("-f[no-]jump-tables", "Use tables for switches", |it, given| it.back(given).no_jump_tables = !given.is_on),
        set("-f[no-]pic, -f[no-]PIC, -f[no-]pie, -f[no-]PIE", "Code that holds no absolute address; the link is still static",
            |it, given| it.back(given).position_independence = given.is_on.then(|| given.name[2..].to_owned())),
        try_set("-ffixed-*", "Never allocate this register", |it, given| {
            let register = given.parse(|name| register::from_name(name).ok_or("it is no register"))?;
            it.back(given).fixed_registers.push(register);
            Ok(())
        }),
        try_set("-mcmodel=MODEL", "medlow or medany",
            |it, given| given.choice(&[("medlow", false), ("medany", true)]).map(|any| it.back(given).any_address = any)),
        try_set("-msmall-data-limit=BYTES", "The largest variable in .sdata [default: 8]",
            |it, given| given.number().map(|limit| it.back(given).small_data_limit = Some(limit))),
        set("-m[no-]relax", "Let the linker shorten code", |it, given| it.back(given).no_relax = !given.is_on),
        set("-m[no-]div", "Use M's divisions", |it, given| it.back(given).no_divide = !given.is_on),
        set("-m[no-]fdiv", "Use F's division and square root", |it, given| it.back(given).no_float_divide = !given.is_on),
        set("-Wa,*", "Flags for the assembler, between commas",
            |it, given| it.assembler_words.extend(given.text().split(',').map(String::from))),

        ignore("-f[no-]aggressive-loop-optimizations, -f[no-]align-*, -f[no-]allocation-dce, -f[no-]allow-store-data-races, \
                -f[no-]argument-*, -f[no-]auto-inc-dec, -f[no-]auto-profile[=FILE], -f[no-]bit-tests, -f[no-]branch-*, \
                -f[no-]btr-bb-exclusive, -f[no-]caller-saves, -f[no-]code-hoisting, -f[no-]combine-stack-adjustments, \
                -f[no-]compare-elim, -f[no-]conserve-stack, -f[no-]cprop-registers, -f[no-]crossjumping, -f[no-]cse-*, -f[no-]dce, \
                -f[no-]defer-pop, -f[no-]delayed-branch, -f[no-]delete-*, -f[no-]devirtualize*, -f[no-]dse, -f[no-]early-inlining, \
                -f[no-]expensive-optimizations, -f[no-]fat-lto-objects, -f[no-]finite-loops, -f[no-]fold-simple-inlines, \
                -f[no-]force-addr, -f[no-]forward-propagate, -f[no-]function-cse, -f[no-]gcse*, -f[no-]graphite*, \
                -f[no-]guess-branch-probability, -f[no-]hoist-adjacent-loads, -f[no-]if-conversion*, -f[no-]indirect-inlining, \
                -f[no-]inline-*, -f[no-]ipa-*, -f[no-]ira-*, -f[no-]isolate-erroneous-paths*, -f[no-]ivopts, \
                -f[no-]keep-*, -f[no-]lifetime-dse*, -f[no-]limit-function-alignment, -f[no-]live-*, -f[no-]loop-*, \
                -f[no-]lra-remat, -f[no-]lto-*, -f[no-]merge-*, -f[no-]modulo-sched*, -f[no-]move-loop-*, \
                -f[no-]optimize-register-move, -f[no-]optimize-strlen, -f[no-]partial-inlining, -f[no-]peel-loops, -f[no-]peephole*, \
                -f[no-]predictive-commoning, -f[no-]prefetch-loop-arrays, -f[no-]printf-return-value, -f[no-]profile-*, \
                -f[no-]ree, -f[no-]regmove, -f[no-]rename-registers, -f[no-]reorder-*, -f[no-]rerun-*, -f[no-]reschedule-*, \
                -f[no-]sched*, -f[no-]section-anchors, -f[no-]see, -f[no-]sel-sched-*, -f[no-]selective-scheduling*, \
                -f[no-]shrink-wrap*, -fsimd-cost-model=MODEL, -f[no-]split-*, -f[no-]ssa-*, -fstack-reuse=LEVEL, -f[no-]stdarg-opt, \
                -f[no-]store-merging, -f[no-]strength-reduce, -f[no-]thread-jumps, -f[no-]tracer, -f[no-]tree-*, \
                -f[no-]unconstrained-commons, -f[no-]unit-at-a-time, -f[no-]unroll-*, -f[no-]unsafe-loop-optimizations, \
                -f[no-]unswitch-loops, -f[no-]use-linker-plugin, -f[no-]variable-expansion-in-unroller, -f[no-]vect-*, \
                -f[no-]vectorize, -f[no-]version-loops-for-strides, -f[no-]vpt, -f[no-]web, -f[no-]whole-program, -f[no-]zee, \
                -fdisable-*, -fenable-*, --param NAME=VALUE, -mbranch-cost=N, -malign-data=KIND, -mtune=NAME, \
                -m[no-]explicit-relocs, -m[no-]save-restore, -m[no-]shorten-memrefs, -m[no-]strict-align",
            "They steer GCC's optimiser, and any choice gives a right program."),
        ignore("-f[no-]associative-math, -f[no-]cx-*, -fexcess-precision=STYLE, -f[no-]finite-math-only, -f[no-]float-store, \
                -f[no-]fp-int-builtin-inexact, -fpermitted-flt-eval-methods=SET, -f[no-]reciprocal-math, -f[no-]signed-zeros, \
                -f[no-]trapping-math, -f[no-]unsafe-math-optimizations",
            "Floats follow IEEE 754 in their own precision, which all of these allow."),
        ignore("-g*, -d*, -C, -CC, -pedantic, -pedantic-errors, -f[no-]analyzer-*, -fno-analyzer, -f[no-]canonical-system-headers, \
                -f[no-]check-data-deps, -f[no-]checking*, -f[no-]color-diagnostics, -f[no-]compare-debug*, -f[no-]dbg-cnt*, -f[no-]debug-*, \
                -f[no-]diagnostics-*, -f[no-]directives-only, -fno-dump-*, -f[no-]dwarf2-cfi-asm, -f[no-]eliminate-*, -f[no-]emit-*, \
                -f[no-]ident, -f[no-]inhibit-size-directive, -f[no-]large-source-files, -fmax-errors=N, -fmax-include-depth=N, \
                -f[no-]mem-report*, -fmessage-length=N, -f[no-]pch-*, -f[no-]post-ipa-mem-report, -f[no-]pre-ipa-mem-report, \
                -f[no-]preprocessed, -f[no-]random-seed*, -f[no-]record-gcc-switches, -f[no-]report-bug, -f[no-]show-column, \
                -ftabstop=N, -f[no-]time-report*, -f[no-]track-macro-expansion*, -f[no-]var-tracking*, -fno-verbose-asm, \
                -fno-stack-usage, -fno-opt-info*, -fno-save-optimization-record, -f[no-]working-directory, -fada-spec-parent=UNIT, \
                -fgnat-encodings=KIND, -m[no-]csr-check",
            "They change messages, comments, listings or the form of debug information."),
        ignore("-f[no-]exceptions, -f[no-]handle-exceptions, -f[no-]non-call-exceptions, -f[no-]asynchronous-unwind-tables, \
                -f[no-]unwind-tables, -fabi-version=N, -f[no-]check-new, -f[no-]gnu-unique, -f[no-]nothrow-opt, -f[no-]rtti, \
                -f[no-]strict-enums, -ftemplate-depth*, -f[no-]threadsafe-statics, -f[no-]use-cxa-atexit, -fno-modules, \
                -fmodule-header[=KIND], -f[no-]vtv-*, -fvtable-verify=KIND, -nostdinc++, -f[no-]permissive",
            "They concern C++. C throws nothing, and the runtime has no unwinder."),
        ignore("-f[no-]plt, -m[no-]plt, -f[no-]semantic-interposition, -fvisibility*, -ftls-model=MODEL",
            "They make no difference in a static link."),
        ignore("-f[no-]allow-*, -f[no-]asm, -fbuiltin-*, -f[no-]cond-mismatch, -f[no-]dollars-in-identifiers, -f[no-]extended-identifiers, \
                -f[no-]lax-vector-conversions, -f[no-]trampolines, -f[no-]openmp-simd",
            "They only decide which programs are refused, or which pragmas are hints."),
        ignore("-fno-stack-protector*, -mstack-protector-guard*, -fno-stack-check, \
                -fstack-check=no, -fno-stack-clash-protection, -fno-stack-limit, -fno-split-stack, -fno-trapv, -fno-wrapv-pointer, \
                -fsigned-bitfields, -fno-unsigned-bitfields, \
                -f[no-]strict-volatile-bitfields, -ftoplevel-reorder, -fcf-protection=none, -freg-struct-return, \
                -fno-pcc-struct-return, -fno-leading-underscore, -fno-plan9-extensions, -fsso-struct=native, \
                -fsso-struct=little-endian, -ftrivial-auto-var-init=uninitialized, -fzero-call-used-regs=skip, \
                -fpatchable-function-entry=0, -fno-harden-*, -fno-sanitize*, -fsanitize-*, -fasan-shadow-offset=N, \
                -fno-instrument-functions, -finstrument-functions-exclude-*, -fno-test-coverage, -fno-profile, -fno-openmp, \
                -fno-openacc, -fopenacc-dim=SIZES, -fno-gnu-tm, -fno-gimple, -foffload*, -f[no-]sync-libcalls, -f[no-]building-*, \
                -mlittle-endian, -m[no-]riscv-attribute, -misa-spec=VERSION, -mpreferred-stack-boundary=N",
            "They ask for what is always so, or qualify a flag that is refused."),
        ignore("-f[no-]chkp-*, -f[no-]check-pointer-bounds, -f[no-]cilkplus, -f[no-]mudflap*, -fno-help, -fno-target-help, -fno-version, \
                -fno-syntax-only", "GCC ignores them too."),

        refuse("-fstack-protector*, -fstack-check[=KIND], -fstack-clash-protection, -fstack-limit*, -fsplit-stack, -ftrapv, \
                -fsanitize=KINDS, -fsanitize-coverage=KINDS, -fcf-protection[=KIND], -fharden-*, -ftrivial-auto-var-init=KIND, \
                -fzero-call-used-regs=KIND",
            "the built-in compiler adds no checks or hardening; `tickrv build --toolchain gcc` passes the flag on"),
        refuse("-p, -pg, -fprofile, -coverage, -ftest-coverage, -fprofile-arcs, -fprofile-generate[=DIR], -finstrument-functions, \
                -fpatchable-function-entry=N",
            "the built-in compiler adds no instrumentation; `tickrv run --profile` gives profiles and coverage without any"),
        refuse("-mbig-endian, -fsso-struct=ORDER, -fcall-saved-*, -fcall-used-*, -fpcc-struct-return, -fno-reg-struct-return, \
                -fleading-underscore, -funsigned-bitfields, -fno-signed-bitfields", "it changes the ABI"),
        refuse("-fno-toplevel-reorder", "the built-in compiler puts file-scope `asm` first, and drops what is unused"),
        refuse("-fopenmp, -fopenacc, -fgnu-tm, -fplan9-extensions, -fgimple, -traditional, -traditional-cpp, -lang-asm",
            "the built-in compiler does not have that dialect"),
        refuse("-trigraphs", "trigraphs come with a strict standard, such as `-std=c17`"),
        refuse("-fplugin*, -fself-test=DIR, -cpp=FILE", "it works on GCC's own insides"),
    ],
};

fn choose_standard(flags: &mut Flags, given: &Given) -> Result<()> {
    // One set of flags often serves C and C++ files, and GCC lets that pass.
    if !given.text().contains("++") {
        flags.front.standard = given.parse(|name| Standard::from_name(name).ok_or("it is no standard of C"))?;
    }
    Ok(())
}

fn choose_level(flags: &mut Flags, given: &Given) -> Result<()> {
    let name = given.text();
    flags.is_fast_math |= name == "fast";
    flags.back(given).level = Some(match name.as_str() {
        "" | "g" => Level::O1,
        "z" => Level::Os,
        _ if name == "fast" || name.parse::<u8>().is_ok_and(|number| number > 3) => Level::O3,
        _ => Level::from_name(&name)
            .ok_or_else(|| Diagnostic::error(format!("`-O{name}` is no level of optimisation")))?,
    });
    Ok(())
}

fn rename_folder(flags: &mut Flags, given: &Given) -> Result<()> {
    let text = given.text();
    let (old, new) = text.split_once('=').ok_or_else(|| given.invalid("write OLD=NEW"))?;
    let pair = || (old.to_owned(), new.to_owned());
    flags.front.macro_prefix_map.extend((given.name != "-fdebug-prefix-map").then(pair));
    flags.renamed_folders.extend((given.name != "-fmacro-prefix-map").then(pair));
    Ok(())
}
