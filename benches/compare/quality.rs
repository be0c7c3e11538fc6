//! The built-in compiler beside GCC and Clang: the cycles and size of its code.
//!
//! Both compile the same sources with the same flags. GCC links both sets of objects with picolibc and libgcc, so
//! only the compilers differ.

use std::path::{Path, PathBuf};

use tickrv_testkit::cache::{cached, files_with_extension};
use tickrv_testkit::{Command, Program, Runtime, Sandbox, Target, oracles, programs};

use crate::table::{Table, geomean, ratio};
use crate::{Bench, keep, workloads};

const MARCH: &str = "rv32imf";
/// GCC 12 lacks these extensions.
const SMALL_MARCH: &str = "rv32ima_zca_zcb_zcmp";
const CLANG: &str = "clang-19";
const PICOLIBC_HEADERS: &str = "/usr/lib/picolibc/riscv64-unknown-elf/include";
/// Programs of other characters, with their sizes.
const OTHERS: [(&str, u32); 13] = [
    ("search", 5),
    ("sha256", 6000),
    ("huffman", 2),
    ("patterns", 250),
    ("routes", 3),
    ("viterbi", 8),
    ("records", 1),
    ("packets", 1200),
    ("fft", 10),
    ("rays", 22),
    ("convolution", 2),
    ("padding", 2),
    ("modular", 50),
];

#[derive(Clone, Copy)]
enum Compiler {
    Builtin,
    Gcc,
    Clang,
}

pub fn run(bench: &Bench) {
    let suite = || {
        let large = [programs::coremark(10), programs::dhrystone(2000), workloads::lua(2), programs::zlib(1)];
        large.into_iter().chain(programs::riscv_tests_benchmarks())
    };
    let all = || {
        let others = OTHERS.into_iter().map(|(name, size)| workloads::own(name, size));
        suite().chain(others).chain([programs::littlefs(2), programs::bzip2(2)])
    };
    compare(bench, "cycles", "Cycles on CV32E40P at -O2", all(), |program| bench.cycles(program, ["-O2", "-O2"]));
    compare(bench, "size-O2", "Bytes at -O2", all(), |program| BOTH.map(|it| bench.size(it, program, MARCH, "-O2")));
    if bench.wants("cycles", "nbody") {
        let nbody = workloads::nbody(bench, 128, 1);
        compare(bench, "cycles", "Cycles at -O2, beside GCC at -O3", [nbody], |it| bench.cycles(it, ["-O2", "-O3"]));
    }
    for (group, title, march) in [("size", "Bytes at -Os", MARCH), ("size-c", "Bytes at -Os, compressed", "rv32imafc")]
    {
        compare(bench, group, title, suite(), |program| {
            BOTH.map(|compiler| bench.size(compiler, program, march, "-Os"))
        });
    }
    compare_with(
        &["    tickrv", "     Clang", "tickrv / Clang"],
        bench,
        "size-zc",
        "Bytes at -Os, with Zcb and Zcmp",
        all(),
        |program| {
            [Compiler::Builtin, Compiler::Clang].map(|compiler| bench.size(compiler, program, SMALL_MARCH, "-Os"))
        },
    );
}

const BOTH: [Compiler; 2] = [Compiler::Builtin, Compiler::Gcc];

fn compare(
    bench: &Bench,
    group: &str,
    title: &'static str,
    programs: impl IntoIterator<Item = Program>,
    measure: impl Fn(&Program) -> [u64; 2],
) {
    compare_with(&["    tickrv", "       GCC", "tickrv / GCC"], bench, group, title, programs, measure);
}

fn compare_with(
    columns: &'static [&'static str],
    bench: &Bench,
    group: &str,
    title: &'static str,
    programs: impl IntoIterator<Item = Program>,
    measure: impl Fn(&Program) -> [u64; 2],
) {
    let mut table = Table::new(title, columns);
    let mut ratios = Vec::new();
    for program in programs.into_iter().filter(|program| bench.wants(group, &program.name)) {
        let [ours, theirs] = measure(&program);
        ratios.push(ours as f64 / theirs as f64);
        table.row(&program.name, &[ours.to_string(), theirs.to_string(), ratio(ours as f64 / theirs as f64)]);
    }
    if ratios.len() > 1 {
        table.summary("geometric mean", &[geomean(ratios.into_iter())]);
    }
}

impl Bench {
    fn compile(&self, compiler: Compiler, program: &Program, march: &str, level: &str) -> Command {
        let command = match compiler {
            Compiler::Builtin => self.tickrv().args(["cc", "--libc", "picolibc", &format!("-march={march}")]),
            Compiler::Gcc => Target::guest(march, Runtime::User).compile_command(),
            // Dhrystone is older than C99.
            Compiler::Clang => Command::new(CLANG)
                .args(["--target=riscv32-unknown-elf", &format!("-march={march}"), "-isystem", PICOLIBC_HEADERS])
                .args(["-Wno-implicit-int", "-Wno-implicit-function-declaration"]),
        };
        command.args([level, "-fno-math-errno", "-w", "-c"]).args(program.flags())
    }

    /// Ours are made afresh in `scratch`.
    fn objects(&self, compiler: Compiler, program: &Program, march: &str, level: &str, scratch: &Path) -> Vec<PathBuf> {
        let build = |folder: &Path| {
            _ = self.compile(compiler, program, march, level).args(&program.sources).dir(folder).succeed()
        };
        let folder = match compiler {
            Compiler::Builtin => {
                build(scratch);
                scratch.to_owned()
            }
            Compiler::Gcc => {
                let version = oracles::version(&format!("{}gcc", oracles::GNU_PREFIX));
                cached("gcc-objects", (program.key(), march, level, version), build)
            }
            Compiler::Clang => cached("clang-objects", (program.key(), march, level, oracles::version(CLANG)), build),
        };
        files_with_extension(&folder, "o")
    }

    /// Of the whole run, ours first. Both builds must print the same.
    fn cycles(&self, program: &Program, levels: [&str; 2]) -> [u64; 2] {
        let [ours, gcc] = [(Compiler::Builtin, levels[0], "builtin"), (Compiler::Gcc, levels[1], "gcc")].map(
            |(compiler, level, tag)| {
                let sandbox = Sandbox::with_tickrv(&self.tickrv);
                let objects = self.objects(compiler, program, MARCH, level, sandbox.root());
                let link = Target::guest(MARCH, Runtime::User).link_command(objects, &["-O2"]);
                link.args(["-o", "program.elf"]).dir(sandbox.root()).succeed();
                let elf = keep(&sandbox.root().join("program.elf"), &format!("{}.{tag}.elf", program.name));
                let (outcome, report) = sandbox.tickrv_json("run", [elf]);
                // Which products are fused shows in a float's last bits.
                let lines: Vec<_> = outcome
                    .assert_success()
                    .stdout()
                    .lines()
                    .filter(|it| !it.starts_with("exact:"))
                    .map(String::from)
                    .collect();
                (report["cycles"].as_u64().expect("a count of cycles"), lines)
            },
        );
        assert_eq!(ours.1, gcc.1, "{}: the outputs differ", program.name);
        [ours.0, gcc.0]
    }

    /// The bytes of code in a program's own objects.
    fn size(&self, compiler: Compiler, program: &Program, march: &str, level: &str) -> u64 {
        let sandbox = Sandbox::new();
        let objects = self.objects(compiler, program, march, level, sandbox.root());
        let listing = oracles::gnu("size").arg("-A").args(objects).succeed().stdout();
        let code = listing.lines().filter(|line| line.starts_with(".text"));
        code.filter_map(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok()).sum()
    }
}
