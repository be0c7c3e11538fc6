//! Translation of hot guest code to host code with Cranelift.
//!
//! The interpreter runs first and leaves a graph of the steps that it met, with counts on the edges. A sample of where
//! it spends its time picks a root; `region` copies the paths from there; `analysis` orders them and decides what to
//! keep in host registers; and `emit` lowers the instructions' descriptions. Compiled code does only the usual case
//! of each instruction. Before anything else it leaves, with the exact state of an instruction boundary, and the
//! interpreter carries on. So what is compiled, and when, never shows in a result or a count.

mod analysis;
mod choices;
mod code;
mod compiler;
mod emit;
mod host_float;
mod policy;
mod region;
mod runtime;

pub use runtime::Jit;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Compile all code before it runs, and not only what proves hot.
    pub eager: bool,
    /// Leave the host's float flags and rounding mode alone, as on hosts other than x86-64.
    pub portable_floats: bool,
    /// Compile on a second thread, if there is a second processor, while the interpreter carries on.
    pub background: bool,
    /// The cycles to interpret between two looks for something to compile.
    pub sample_interval: u64,
    /// How often code must have run to be worth compiling.
    pub heat: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self { eager: false, portable_floats: false, background: true, sample_interval: 20_000, heat: 100 }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    pub regions: u64,
    /// Guest instructions in all regions.
    pub instructions: u64,
    pub code_bytes: u64,
    /// How often compiled code met something that it was not compiled for.
    pub side_exits: u64,
    /// The cycles that compiled code did not run.
    pub interpreted_cycles: u64,
}
