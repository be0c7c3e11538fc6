//! Random C programs from Csmith, each with what it prints when GCC builds it and QEMU runs it. Both are cached.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use tickrv_testkit::cache::{cached, fingerprint};
use tickrv_testkit::oracles::{GNU_PREFIX, gnu, version};
use tickrv_testkit::{Runtime, Sandbox, Target};

pub const INCLUDE: &str = "-I/usr/include/csmith";

/// Some of Csmith's programs never end. One whose GCC build has taken this much of QEMU's CPU time is passed over.
const MOST_SECONDS: u32 = 1;

/// Csmith's defaults give programs of some 140 KB, which cost thirty times as much to make as those of 15 KB.
fn shape(seed: usize) -> &'static str {
    const SMALL: [&str; 7] = [
        "--max-funcs 1",
        "--max-funcs 2 --max-block-depth 3 --no-volatiles",
        "--max-funcs 5 --max-block-depth 2 --max-array-dim 2 --inline-function",
        "--max-funcs 3 --max-expr-complexity 3 --max-block-depth 4 --max-array-len-per-dim 4",
        "--max-funcs 4 --max-block-depth 3 --max-expr-complexity 4 --max-array-dim 2 --no-volatiles",
        "--max-funcs 2 --max-block-depth 3 --max-expr-complexity 5 --max-block-size 6 --no-pointers",
        "--max-funcs 3 --max-block-depth 3 --max-array-dim 1 --no-consts --no-volatiles",
    ];
    match seed % 19 {
        0 => "",
        6 => "--max-funcs 3",
        12 => "--max-block-depth 3 --no-volatiles",
        _ => SMALL[seed % SMALL.len()],
    }
}

/// Csmith's header, for GCC to precompile. As `inline`, the helpers that a program does not call cost nothing.
const HEADER: &str = "#include <assert.h>\n#include <float.h>\n#include <math.h>\n#include <stdio.h>
#include <stdint.h>\n#include <string.h>\n#define static static __inline__\n#include <random_inc.h>\n#undef static\n#include <csmith.h>\n";

/// Even for this, Csmith writes a file into its folder.
static CSMITH_VERSION: LazyLock<String> =
    LazyLock::new(|| Sandbox::new().command("csmith").arg("--version").succeed().stdout());

pub struct Generated {
    pub source: PathBuf,
    pub output: String,
}

/// `None` if the program runs for too long.
pub fn generate(seed: usize) -> Option<Generated> {
    let shape = shape(seed);
    let key =
        (seed, shape, MOST_SECONDS, &*CSMITH_VERSION, version("qemu-riscv32"), version(&format!("{GNU_PREFIX}gcc")));
    let folder = cached("csmith/program", key, |folder| {
        let sandbox = Sandbox::new();
        sandbox.write("platform.info", "integer size = 4\npointer size = 4\n");
        let options = ["--quiet", "--no-argc", "--seed", &seed.to_string()];
        let source = sandbox.command("csmith").args(options).args(shape.split_whitespace()).succeed().stdout();
        sandbox.write("program.c", &source);
        let flags = ["-w", "-pipe", INCLUDE, "-nostartfiles", "-Wl,--defsym=__base=0x10000", "-T"];
        let gcc = target().compile_command().args(flags).arg(runtime_source("link.ld")).arg(PREBUILT.join("runtime.o"));
        gcc.arg("-include").arg(PREBUILT.join("header.h")).arg("program.c").dir(sandbox.root()).succeed();
        // A soft limit ends the program with SIGXCPU, which the shell reports as 128 + 24.
        let limited = format!("ulimit -c 0; ulimit -St {MOST_SECONDS}; qemu-riscv32 a.out; exit $?");
        let outcome = sandbox.command("sh").args(["-c", &limited]).run();
        if outcome.status() != 152 {
            let output = outcome.assert_success().assert_stdout_has("checksum = ").stdout();
            fs::write(folder.join("program.c"), source).expect("a writable cache");
            fs::write(folder.join("output"), output).expect("a writable cache");
        }
    });
    let source = folder.join("program.c");
    source
        .exists()
        .then(|| Generated { source, output: fs::read_to_string(folder.join("output")).expect("its output") })
}

fn target() -> Target {
    Target::guest("rv32im", Runtime::User)
}

fn runtime_source(name: &str) -> PathBuf {
    tickrv_testkit::repository().join("tests/support/runtime").join(name)
}

/// The header, and the kit's runtime as one object. Compiling them each time would cost more than the program does.
static PREBUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let key = (HEADER, fingerprint(&runtime_source("")), &*CSMITH_VERSION, version(&format!("{GNU_PREFIX}gcc")));
    cached("csmith/prebuilt", key, |folder| {
        let sources = ["start.S", "library.c", "user.c"].map(runtime_source);
        target().compile_command().args(["-O2", "-c"]).args(sources).dir(folder).succeed();
        let objects = ["-m", "elf32lriscv", "-r", "start.o", "library.o", "user.o", "-o", "runtime.o"];
        gnu("ld").args(objects).dir(folder).succeed();
        fs::write(folder.join("header.h"), HEADER).expect("a writable cache");
        target().compile_command().args(["-w", INCLUDE, "-c", "header.h"]).dir(folder).succeed();
    })
});
