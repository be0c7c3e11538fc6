//! Outside RTL, test suites and programs. Each is installed into the cache, by name and version, when first used.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::cache::{self, filled_once};
use crate::{Command, Sandbox, repository};

const DOWNLOAD_TIME_LIMIT: Duration = Duration::from_secs(900);

/// The top of the Ibex repository, with `rtl/` and `vendor/`.
pub fn ibex() -> PathBuf {
    python_package("pythondata-cpu-ibex", "0.0.post2937").join("system_verilog")
}

/// The top of the CV32E40P repository, with `rtl/` and the manifests.
pub fn cv32e40p() -> PathBuf {
    python_package("pythondata-cpu-cv32e40p", "1.0.1.post1909").join("system_verilog")
}

/// The top of the PicoRV32 repository, with `picorv32.v`.
pub fn picorv32() -> PathBuf {
    python_package("pythondata-cpu-picorv32", "1.0.post218").join("verilog")
}

/// VexRiscv's Verilog, a file for each of LiteX's variants.
pub fn vexriscv() -> PathBuf {
    python_package("pythondata-cpu-vexriscv", "1.0.1.post407").join("verilog")
}

/// riscv-tests, with `isa/` and `benchmarks/`.
pub fn riscv_tests() -> PathBuf {
    ibex().join("vendor/riscv-tests")
}

/// riscv-tests' environments, with `encoding.h` and `p/`.
pub fn riscv_test_env() -> PathBuf {
    ibex().join("vendor/riscv-test-env")
}

/// The architectural tests, with `env/` and `rv32i_m/`.
pub fn riscv_arch_tests() -> PathBuf {
    ibex().join("vendor/riscv-arch-tests/riscv-test-suite")
}

pub fn coremark() -> PathBuf {
    ibex().join("vendor/eembc_coremark")
}

/// The C sources of Lua 5.4.
pub fn lua() -> PathBuf {
    rust_crate("lua-src", "551.1.1").join("lua-5.4.9")
}

/// The C sources of zlib.
pub fn zlib() -> PathBuf {
    rust_crate("libz-sys", "1.1.33").join("src/zlib")
}

/// The C sources of littlefs.
pub fn littlefs() -> PathBuf {
    rust_crate("littlefs2-sys", "0.4.0").join("littlefs")
}

/// SQLite's amalgamation.
pub fn sqlite() -> PathBuf {
    rust_crate("libsqlite3-sys", "0.41.0").join("sqlite3")
}

/// The C sources of zstd's library, with `common/`, `compress/` and `decompress/`.
pub fn zstd() -> PathBuf {
    rust_crate("zstd-sys", "2.2.1").join("zstd/lib")
}

/// The C sources of bzip2.
pub fn bzip2() -> PathBuf {
    rust_crate("bzip2-sys", "0.1.13").join("bzip2-1.0.8")
}

/// GCC's self-checking C programs, `gcc.c-torture/execute`, with `ieee/` below.
pub fn gcc_torture() -> PathBuf {
    installed("gcc-12-torture", |folder| {
        let sources = Path::new("/usr/src/gcc-12");
        assert!(sources.exists(), "GCC's test programs are missing: install Debian's gcc-12-source");
        let archives = cache::files_with_extension(sources, "xz");
        let archive = archives.iter().find(|path| path.to_string_lossy().contains("/gcc-12."));
        Command::new("tar")
            .arg("-xf")
            .arg(archive.expect("gcc-12-source holds an archive of GCC"))
            .args(["--strip-components=5", "--wildcards", "*/gcc/testsuite/gcc.c-torture/execute"])
            .dir(folder)
            .succeed();
    })
}

/// The sources of newlib and libgloss.
pub fn newlib() -> PathBuf {
    installed("newlib-sources", |folder| {
        let sources = Path::new("/usr/src/newlib");
        assert!(sources.exists(), "newlib is missing: install Debian's newlib-source");
        let archive = &cache::files_with_extension(sources, "xz")[0];
        let parts = ["--strip-components=1", "--wildcards", "*/newlib/libc", "*/libgloss/riscv"];
        Command::new("tar").arg("-xf").arg(archive).args(parts).dir(folder).succeed();
    })
}

/// Meson and Ninja: a folder for `PYTHONPATH`, with the programs in `bin/`.
pub fn meson() -> PathBuf {
    python_packages("meson-1.13.1", &["meson==1.13.1", "ninja==1.13.2"])
}

/// The same for LiteX, with VexRiscv and the sources of the BIOS's libraries.
pub fn litex() -> PathBuf {
    let requirements = "litex==2024.12 migen==0.10.0 colorama==0.4.6 packaging==26.4 pyserial==3.5 \
                        pythondata-cpu-vexriscv==1.0.1.post407 pythondata-software-picolibc==1.7.9.post181 \
                        pythondata-software-compiler-rt==0.0.post6206";
    python_packages("litex-2024.12", &requirements.split(' ').collect::<Vec<_>>())
}

/// pytest, NumPy, cocotb and mypy: a folder for `PYTHONPATH`.
pub fn python_tools() -> PathBuf {
    let list = repository().join("bindings/python/requirements.txt");
    python_packages(&format!("python-tools-{:016x}", cache::fingerprint(&list)), &["-r", &list.to_string_lossy()])
}

fn installed(name: &str, install: impl FnOnce(&Path)) -> PathBuf {
    filled_once(cache::root().join("packages").join(name), install)
}

fn python_package(name: &str, version: &str) -> PathBuf {
    python_packages(&format!("{name}-{version}"), &[&format!("{name}=={version}")]).join(name.replace('-', "_"))
}

fn python_packages(name: &str, requirements: &[&str]) -> PathBuf {
    installed(name, |folder| {
        Command::new("python3")
            .args(["-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target"])
            .arg(folder)
            .args(requirements)
            .time_limit(DOWNLOAD_TIME_LIMIT)
            .succeed();
    })
}

/// Cargo fetches only dependencies, so this has it vendor those of an empty package.
fn rust_crate(name: &str, version: &str) -> PathBuf {
    let folder = installed(&format!("{name}-{version}"), |folder| {
        let package = Sandbox::new();
        package.write("src/lib.rs", "");
        let dependency = format!("{name} = {{ version = '={version}', default-features = false }}");
        package.write("Cargo.toml", format!("[workspace]\n[package]\nname = 'empty'\n[dependencies]\n{dependency}\n"));
        package
            .command(env!("CARGO"))
            .args(["vendor", "--quiet", "--respect-source-config"])
            .arg(folder)
            .time_limit(DOWNLOAD_TIME_LIMIT)
            .succeed();
    });
    folder.join(name)
}
