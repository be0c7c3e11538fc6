//! GCC's self-checking programs, `gcc.c-torture/execute` with `ieee/`. Each passes, or is listed here.

use std::fs;
use std::path::{Path, PathBuf};

use tickrv_testkit::cache::files_with_extension;
use tickrv_testkit::{packages, parallel_map, sandbox, thorough};

use crate::targets::{self, Target};
use crate::{build, run};

/// Programs that test what only GCC does, rather than what C or GNU C says. docs/compiler.md has the same list.
const GCC_ONLY: [(&str, &str); 7] = [
    ("bitfld-3 bitfld-5 pr32244-1 pr34971", "arithmetic on a bit-field of 33 to 63 bits wraps at that width"),
    (
        "20020720-1 20041114-1 shiftopt-1 ieee/compare-fp-3 ieee/fp-cmp-6 ieee/fp-cmp-7",
        "they link only if the optimiser deletes a call to a function that does not exist",
    ),
    (
        "printf-chk-1 fprintf-chk-1 vprintf-chk-1 vfprintf-chk-1",
        "the optimiser must replace `__printf_chk` with `puts`",
    ),
    ("20030125-1", "the optimiser must replace `floor` with `floorf`"),
    ("990208-1", "a function that takes a label's address must be inlined"),
    ("eeprof-1", "it needs `-finstrument-functions`"),
    ("printf-2 user-printf", "they `freopen` stdout, which picolibc cannot do; they fail under GCC too"),
];

/// The flags that a program may ask for and that change its meaning.
const MEANINGFUL_FLAGS: [&str; 7] =
    ["-fwrapv", "-fno-strict-overflow", "-fno-strict-aliasing", "-fgnu89-inline", "-std=gnu89", "-std=c89", "-std=c99"];

/// Programs that are refused, and what the error must say is missing from the compiler or from a bare machine.
#[rustfmt::skip]
const REFUSED: [(&str, &str); 13] = [
    ("pr80692", "`_Decimal64` is a type"),
    ("pr47237", "`__builtin_apply` is a builtin"),
    ("built-in-setjmp pr60003 pr64242 pr84521", "`__builtin_longjmp` is a builtin"),
    ("va-arg-pack-1", "`__builtin_va_arg_pack` is a builtin"),
    ("pr84748 pr93213", "`__int128` does not exist on 32-bit targets"),
    ("20041124-1 20041201-1 20050121-1 complex-6 pr104604 pr38151 pr56837", "complex integer types"),
    ("20010122-1 20030323-1", "does not support frames other than the current one"),
    ("20000822-1 20010209-1 20010605-1 20030501-1 20040520-1 20061220-1 20090219-1 920415-1 920428-2 920501-7 \
         920612-2 920721-4 921017-1 921215-1 931002-1 comp-goto-2 nest-align-1 nest-stdar-1 nestfunc-1 \
         nestfunc-2 nestfunc-3 nestfunc-5 nestfunc-6 nestfunc-7 pr103405 pr22061-3 pr22061-4 pr24135 \
         pr51447 pr71494", "does not support nested functions"),
    ("pr86659-1 pr86659-2 pr87623", "does not support the attribute `scalar_storage_order`"),
    ("20050316-1 20050316-2 20050316-3 20050604-1 20050607-1 20060420-1 pr23135 pr53645-2 pr53645 pr60960 \
         pr65427 pr70903 pr71626-1 pr71626-2 pr85169 pr85331 pr92618 pr94412 pr94524-1 pr94524-2 pr94591 \
         scal-to-vec1 scal-to-vec2 scal-to-vec3 simd-1 simd-2 simd-4 simd-5 simd-6 ieee/pr72824-2",
     "does not support the attribute `vector_size`"),
    ("990413-2", "does not support the constraint `t`"),
    ("20020412-1 20040308-1 20040423-1 20041218-2 20070919-1 align-nest pr41935 pr82210",
     "does not support variable-length arrays as members"),
    ("loop-2f loop-2g", "the header `sys/mman.h`"),
];

/// `make test` takes one program in this many, on the default target and on each other.
const SAMPLE: usize = 12;
const TARGET_SAMPLE: usize = 48;

enum Verdict {
    Passed,
    Refused,
    GccOnly,
    Failed(String),
}

fn judge(source: &Path, settings: &str) -> Verdict {
    let name = source.strip_prefix(packages::gcc_torture()).unwrap().with_extension("");
    let text = String::from_utf8_lossy(&fs::read(source).unwrap()).into_owned();
    let asked = text.lines().filter(|line| line.contains("dg-")).flat_map(|line| line.split([' ', '"']));
    let mut args: Vec<&str> = asked.filter(|word| MEANINGFUL_FLAGS.contains(word)).collect();
    args.extend(settings.split(' ').chain(["-w", "-DSIGNAL_SUPPRESS", source.to_str().unwrap()]));

    let sandbox = sandbox!();
    let is_among = |(names, _): &&(&str, &str)| names.split(' ').any(|listed| name == Path::new(listed));
    let mut outcome = build(&sandbox, "builtin", &args);
    if let Some((_, reason)) = REFUSED.iter().find(is_among) {
        let is_refused = !outcome.succeeded() && outcome.stderr().contains(reason);
        let complaint = || format!("{} {settings} is no longer refused with \"{reason}\": {outcome}", name.display());
        return if is_refused { Verdict::Refused } else { Verdict::Failed(complaint()) };
    }
    if !outcome.succeeded() {
        // It may need more than the small C library has.
        outcome = build(&sandbox, "builtin", args.iter().chain(&["--libc", "picolibc"]));
    }
    if outcome.succeeded() {
        outcome = run(&sandbox);
    }
    match GCC_ONLY.iter().any(|it| is_among(&it)) {
        _ if outcome.succeeded() => Verdict::Passed,
        true => Verdict::GccOnly,
        false => Verdict::Failed(format!("{} {settings}: {:.1200}", name.display(), outcome.to_string())),
    }
}

fn check(settings: &str, first: usize, step: usize) {
    let folders = [packages::gcc_torture(), packages::gcc_torture().join("ieee")];
    let all = folders.iter().flat_map(|folder| files_with_extension(folder, "c"));
    let sources: Vec<PathBuf> = if thorough() { all.collect() } else { all.skip(first).step_by(step).collect() };
    let (mut passed, mut refused, mut gcc_only, mut failures) = (0, 0, 0, Vec::new());
    for verdict in parallel_map(&sources, |source| judge(source, settings)) {
        match verdict {
            Verdict::Passed => passed += 1,
            Verdict::Refused => refused += 1,
            Verdict::GccOnly => gcc_only += 1,
            Verdict::Failed(complaint) => failures.push(complaint),
        }
    }
    let summary =
        format!("{settings}: {passed} of {} pass, {refused} are refused, {gcc_only} are listed", sources.len());
    println!("{summary}");
    assert!(failures.is_empty(), "{summary}, and {} fail:\n\n{}", failures.len(), failures.join("\n\n"));
}

#[test]
fn unoptimised() {
    check("-O0", 0, SAMPLE);
}

#[test]
fn optimised() {
    check("-O2", SAMPLE / 2, SAMPLE);
}

/// The C library is picolibc, as GCC built it.
fn check_on(target: Target, first: usize) {
    for level in [target.level].into_iter().chain(thorough().then_some("-O0")) {
        check(&format!("{level} {} --libc picolibc", target.flags().join(" ")), first, TARGET_SAMPLE);
    }
}

#[test]
fn with_doubles() {
    check_on(targets::DOUBLE, 1);
}

#[test]
fn with_16_registers() {
    check_on(targets::EMBEDDED, 2);
}

#[test]
fn with_floats_in_integer_registers() {
    check_on(targets::ZFINX, 3);
}

#[test]
fn with_pushes_and_pops() {
    check_on(targets::SMALL, 4);
}
