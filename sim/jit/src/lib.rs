//! Translation of the guest code that runs often to host code.
//!
//! The interpreter runs first, and leaves a graph of decoded instructions with counts on its edges. From an edge that
//! has grown hot, `region` selects what to compile, and `lower` turns the instructions' descriptions into the
//! operations of `ir`, with their checks and their counting. A back end then emits those: `x64` in one pass on x86-64,
//! and `cranelift` on other hosts.
//!
//! Compiled code does only the cases that have been seen. Before any other it takes a side exit, with the exact state
//! of an instruction boundary, and the interpreter carries on. So what is compiled, and when, never shows in a result
//! or a count.

mod arena;
mod backend;
mod cache;
mod cranelift;
mod frame;
mod host_float;
mod ir;
mod jump_cache;
mod lower;
mod region;
mod runtime;
#[cfg(all(target_arch = "x86_64", unix))]
mod x64;

pub use host_float::DefaultFloatMode;
pub use runtime::Jit;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How often code is interpreted before it is compiled: a power of two.
    pub warm: u32,
    /// How often it then runs before it is optimised.
    pub hot: u32,
    /// Leave the host's float flags and rounding mode alone, as on hosts other than x86-64.
    pub portable_floats: bool,
    /// Generate code with Cranelift, as on those hosts.
    pub cranelift: bool,
    /// The size of the code cache.
    pub code_bytes: usize,
}

impl Options {
    /// Compiles all code the first time that a jump leads to it, which tests the JIT.
    pub fn eager() -> Self {
        Self { warm: 1, hot: 50, ..Self::default() }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self { warm: 64, hot: 4000, portable_floats: false, cranelift: false, code_bytes: 64 << 20 }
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
