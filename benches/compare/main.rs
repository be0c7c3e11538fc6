//! `make bench`: times whole processes beside their peers, and prints Markdown tables.
//! docs/internals/testing.md has the method.
//!
//! A section is a module with a `run` function and a line in [`SECTIONS`]. It asks [`Bench::wants`] before each row,
//! times its commands with [`Bench::race`], and prints a [`table::Table`].

mod assembler;
mod cliffs;
mod compile;
mod devices;
mod embedding;
mod extensions;
mod inspection;
mod linker;
mod measure;
mod programs;
mod protection;
mod quality;
mod recipe;
#[path = "../../tests/rtl/rtl.rs"]
#[expect(dead_code, reason = "only the building of benches is needed")]
mod rtl;
mod settings;
mod short;
mod suite;
mod table;
mod workloads;

use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser;
use tickrv_testkit::cache;

const SECTIONS: &[fn(&Bench)] = &[
    programs::run,
    devices::run,
    cliffs::run,
    protection::run,
    short::run,
    settings::run,
    extensions::run,
    recipe::run,
    suite::run,
    linker::run,
    assembler::run,
    compile::run,
    quality::run,
    inspection::run,
    embedding::run,
];

/// Times tickrv beside QEMU and native code.
#[derive(Parser)]
#[command(name = "compare", bin_name = "make bench ARGS=")]
struct Bench {
    /// Run only the rows whose GROUP/NAME contains one of these
    filters: Vec<String>,
    /// The binary to time
    #[arg(long, default_value = env!("CARGO_BIN_EXE_tickrv"), value_parser = |path: &str| fs::canonicalize(path))]
    tickrv: PathBuf,
    /// Keep the best of this many runs
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Use CPU time in place of wall time, as a busy machine needs
    #[arg(long)]
    cpu: bool,
    /// Include the rows on which a peer takes about a minute
    #[arg(long)]
    long: bool,
    /// Name the rows, and run nothing
    #[arg(long)]
    list: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

impl Bench {
    fn wants(&self, group: &str, name: &str) -> bool {
        let path = format!("{group}/{name}");
        let wanted = self.filters.is_empty() || self.filters.iter().any(|filter| path.contains(filter));
        if wanted && self.list {
            println!("{path}");
        }
        wanted && !self.list
    }
}

/// Copies what was built to a place with a steady name, from which it can be run by hand.
fn keep(built: &Path, name: &str) -> PathBuf {
    let folder = cache::root().join("bench");
    fs::create_dir_all(&folder).expect("a writable cache");
    // Renaming leaves alone any copy that is being run.
    let draft = tempfile::NamedTempFile::new_in(&folder).expect("a writable cache");
    fs::copy(built, &draft).expect("a writable cache");
    draft.persist(folder.join(name)).expect("a writable cache");
    folder.join(name)
}

fn main() {
    let bench = Bench::parse();
    for section in SECTIONS {
        section(&bench);
    }
    eprintln!("The programs are in {}", cache::root().join("bench").display());
}
