//! A mutation fuzzer for each parser that the project wrote, and for the engines.
//! docs/internals/testing.md says how to run it.
//!
//! It runs on the test build, which has overflow checks and debug assertions, and needs no instrumentation: in place of
//! coverage, it keeps each input that draws a message that it has not seen, and some of those that are accepted.

mod binaries;
mod engines;
mod importers;
mod messages;
mod mutate;
#[path = "../../../sim/jit/tests/agreement/program.rs"]
mod random_program;
mod search;
mod seeds;
mod supervise;
mod texts;

use tickrv_diagnostic::Result;

/// Something to fuzz. It may refuse an input, and must not panic, hang or run out of memory.
pub struct Target {
    /// It must accept some of these.
    pub seeds: Vec<Vec<u8>>,
    /// Keywords and the like; none for a binary format.
    pub words: Vec<Vec<u8>>,
    pub run: Run,
}

pub type Run = Box<dyn Fn(&[u8]) -> Result<()>>;

macro_rules! targets {
    ($($module:ident::$name:ident),* $(,)?) => {$(
        #[test]
        fn $name() {
            supervise::campaign(stringify!($name), $module::$name, $module::ADDRESS_SPACE);
        }
    )*};
}

targets! {
    texts::c_source, texts::ir_text, texts::assembly, texts::linker_script, texts::particle_model,
    binaries::elf_program, binaries::elf_object, binaries::archive,
    binaries::intel_hex, binaries::s_records, binaries::readmemh,
    engines::machine_file, engines::core_file, engines::description, engines::machine_code, engines::device_file,
    importers::litex_map, importers::svd_file,
}
