//! GCC's self-checking programs, `gcc.c-torture/execute` with `ieee/`. Each passes, or is refused with an error that
//! names what is not supported, or is listed here.

use std::fs;
use std::path::{Path, PathBuf};

use tickrv_testkit::cache::files_with_extension;
use tickrv_testkit::{packages, parallel_map, sandbox, thorough};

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

/// How errors say that something is missing from the compiler, or from a machine without an operating system.
const REFUSALS: [&str; 3] = ["does not support", "does not exist on 32-bit targets", "the header `sys/mman.h`"];

/// `make test` takes one program in this many.
const SAMPLE: usize = 12;

enum Verdict {
    Passed,
    Refused,
    GccOnly,
    Failed(String),
}

fn judge(source: &Path, level: &str) -> Verdict {
    let name = source.strip_prefix(packages::gcc_torture()).unwrap().with_extension("");
    let text = String::from_utf8_lossy(&fs::read(source).unwrap()).into_owned();
    let asked = text.lines().filter(|line| line.contains("dg-")).flat_map(|line| line.split([' ', '"']));
    let mut args: Vec<&str> = asked.filter(|word| MEANINGFUL_FLAGS.contains(word)).collect();
    args.extend([level, "-w", "-DSIGNAL_SUPPRESS", source.to_str().unwrap()]);

    let sandbox = sandbox!();
    let is_refusal = |errors: String| REFUSALS.iter().any(|words| errors.contains(words));
    let mut outcome = build(&sandbox, "builtin", &args);
    if !outcome.succeeded() && !is_refusal(outcome.stderr()) {
        // It may need more than the small C library has.
        outcome = build(&sandbox, "builtin", args.iter().chain(&["--libc", "picolibc"]));
    }
    if outcome.succeeded() {
        outcome = run(&sandbox);
    } else if is_refusal(outcome.stderr()) {
        return Verdict::Refused;
    }
    match GCC_ONLY.iter().any(|(names, _)| names.split(' ').any(|listed| name == Path::new(listed))) {
        _ if outcome.succeeded() => Verdict::Passed,
        true => Verdict::GccOnly,
        false => Verdict::Failed(format!("{} {level}: {:.1200}", name.display(), outcome.to_string())),
    }
}

fn check(level: &str, first: usize) {
    let folders = [packages::gcc_torture(), packages::gcc_torture().join("ieee")];
    let all = folders.iter().flat_map(|folder| files_with_extension(folder, "c"));
    let sources: Vec<PathBuf> = if thorough() { all.collect() } else { all.skip(first).step_by(SAMPLE).collect() };
    let (mut passed, mut refused, mut gcc_only, mut failures) = (0, 0, 0, Vec::new());
    for verdict in parallel_map(&sources, |source| judge(source, level)) {
        match verdict {
            Verdict::Passed => passed += 1,
            Verdict::Refused => refused += 1,
            Verdict::GccOnly => gcc_only += 1,
            Verdict::Failed(complaint) => failures.push(complaint),
        }
    }
    let summary = format!("{level}: {passed} of {} pass, {refused} are refused, {gcc_only} are listed", sources.len());
    println!("{summary}");
    assert!(failures.is_empty(), "{summary}, and {} fail:\n\n{}", failures.len(), failures.join("\n\n"));
    assert!(passed * 10 >= sources.len() * 9, "{summary}");
}

#[test]
fn unoptimised() {
    check("-O0", 0);
}

#[test]
fn optimised() {
    check("-O2", SAMPLE / 2);
}
