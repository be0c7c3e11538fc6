//! Outside programs, each with our port from `tests/support/ports`.
//!
//! They need only the C library, read no clock and no file, print the same on every target, and exit with 0 when
//! their own checks pass.

use std::fs;
use std::path::PathBuf;

use crate::cache::{cached, files_with_extension};
use crate::{Program, on_file, packages, repository};

fn port(path: &str) -> PathBuf {
    repository().join("tests/support/ports").join(path)
}

/// CoreMark's performance run. An iteration is about 300,000 instructions.
pub fn coremark(iterations: u32) -> Program {
    let sources = files_with_extension(&packages::coremark(), "c").into_iter().chain([port("coremark/core_portme.c")]);
    Program::new("coremark", sources)
        .include(port("coremark"))
        .include(packages::coremark())
        .define(format!("ITERATIONS={iterations}"))
}

/// Dhrystone 2.2. A run is about 400 instructions.
pub fn dhrystone(runs: u32) -> Program {
    let folder = packages::riscv_tests().join("benchmarks/dhrystone");
    Program::new("dhrystone", [port("dhrystone/main.c"), folder.join("dhrystone.c")])
        .include(port("riscv-tests"))
        .include(folder)
        .define("TIME")
        .define(format!("RUNS={runs}"))
}

/// The single-threaded benchmarks of riscv-tests other than Dhrystone. They are short, and print nothing.
pub fn riscv_tests_benchmarks() -> Vec<Program> {
    let program = |name: &str| {
        let folder = packages::riscv_tests().join("benchmarks").join(name);
        Program::new(name, files_with_extension(&folder, "c")).include(port("riscv-tests"))
    };
    ["median", "multiply", "qsort", "rsort", "spmv", "towers", "vvadd"].map(program).into()
}

/// Lua 5.4 running `script`, with the libraries that need no operating system.
pub fn lua(script: &str) -> Program {
    const LEFT_OUT: [&str; 5] = ["ldblib.c", "linit.c", "liolib.c", "loadlib.c", "loslib.c"];
    let mut sources = files_with_extension(&packages::lua(), "c");
    sources.retain(|source| !LEFT_OUT.iter().any(|name| source.ends_with(name)));
    let embedded = cached("lua-script", script, |folder| {
        let bytes: String = script.bytes().map(|byte| format!("{byte},")).collect();
        let source = format!("const unsigned char script[] = {{{bytes}0}};\n");
        on_file(folder, fs::write(folder.join("script.c"), source));
    });
    sources.extend([port("lua/main.c"), embedded.join("script.c")]);
    // Left alone, these two come from the clock.
    Program::new("lua", sources).include(packages::lua()).define("luai_makeseed(L)=1").define("l_randomizePivot()=1")
}

/// zlib deflating and inflating 64 KiB of made-up text. A round is about 13 million instructions.
pub fn zlib(rounds: u32) -> Program {
    let names = ["adler32", "crc32", "deflate", "inffast", "inflate", "inftrees", "trees", "zutil"];
    let sources = names.map(|name| packages::zlib().join(format!("{name}.c")));
    Program::new("zlib", sources.into_iter().chain([port("zlib/main.c")]))
        .include(port(""))
        .include(packages::zlib())
        .define("Z_SOLO")
        .define(format!("ROUNDS={rounds}"))
}

/// One of the libraries below, with the port of its name.
fn library(
    name: &str,
    folder: PathBuf,
    sources: impl IntoIterator<Item = PathBuf>,
    defines: &str,
    rounds: u32,
) -> Program {
    let program = Program::new(name, sources.into_iter().chain([port(&format!("{name}/main.c"))]));
    defines
        .split(' ')
        .fold(program.include(port("")).include(folder), Program::define)
        .define(format!("ROUNDS={rounds}"))
}

/// littlefs on a flash chip in RAM. A round mounts it, changes 20 files and reads all of them back.
pub fn littlefs(rounds: u32) -> Program {
    let sources = ["lfs.c", "lfs_util.c"].map(|name| packages::littlefs().join(name));
    library("littlefs", packages::littlefs(), sources, "LFS_NO_DEBUG LFS_NO_WARN", rounds)
}

/// SQLite with a database in memory. A round fills a table of 400 rows, and runs a dozen statements on it.
pub fn sqlite(rounds: u32) -> Program {
    let defines = "SQLITE_OS_OTHER SQLITE_THREADSAFE=0 SQLITE_TEMP_STORE=3 SQLITE_ENABLE_MEMSYS5 SQLITE_OMIT_WAL \
        SQLITE_OMIT_LOAD_EXTENSION SQLITE_OMIT_LOCALTIME SQLITE_DEFAULT_PCACHE_INITSZ=0";
    library("sqlite", packages::sqlite(), [packages::sqlite().join("sqlite3.c")], defines, rounds)
}

/// zstd packing and unpacking 16 KiB of made-up text. Nine rounds take each of its strategies once.
pub fn zstd(rounds: u32) -> Program {
    let parts = ["common", "compress", "decompress"];
    let sources = parts.iter().flat_map(|part| files_with_extension(&packages::zstd().join(part), "c"));
    library("zstd", packages::zstd(), sources, "ZSTD_DISABLE_ASM ZSTD_NO_INTRINSICS ZSTD_TRACE=0", rounds)
}

/// bzip2 packing and unpacking made-up text. Two rounds take both of its sorts and both of its decoders.
pub fn bzip2(rounds: u32) -> Program {
    let names = ["blocksort", "bzlib", "compress", "crctable", "decompress", "huffman", "randtable"];
    library(
        "bzip2",
        packages::bzip2(),
        names.map(|name| packages::bzip2().join(format!("{name}.c"))),
        "BZ_NO_STDIO",
        rounds,
    )
}

/// The four libraries above, at a size that shows them working. They take long to compile, so [`all`] leaves them out.
pub fn libraries() -> [Program; 4] {
    [littlefs(4), bzip2(2), zstd(9), sqlite(1)]
}

/// The programs that are quick to compile, at a size that shows them working.
pub fn all() -> Vec<Program> {
    let script = "local squares = {}
        for i = 1, 200 do squares[i] = ('%d'):format(i * i % 97) end
        table.sort(squares)
        print(#table.concat(squares), squares[100], pcall(error, 'caught'), math.floor(2 ^ 0.5 * 1000))";
    [coremark(1), dhrystone(100), lua(script), zlib(1)].into_iter().chain(riscv_tests_benchmarks()).collect()
}
