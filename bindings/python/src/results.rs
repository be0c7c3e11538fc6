//! What a step, a run and a call come to.

use std::collections::BTreeMap;
use std::sync::Arc;

use pyo3::prelude::*;
use tickrv_sim::isa::Style;
use tickrv_sim::{Isa, cause, register};

/// One instruction, or the taking of an interrupt.
#[pyclass(frozen, module = "tickrv")]
pub struct Retired {
    pub retired: tickrv_sim::Retired,
    pub isa: Arc<Isa>,
}

impl Retired {
    fn accesses(&self, are_stores: bool) -> Vec<(u32, u32, u32)> {
        let wanted = self.retired.accesses.iter().filter(|access| access.is_store == are_stores);
        wanted.map(|access| (access.address, access.width.bytes(), access.value)).collect()
    }
}

#[pymethods]
impl Retired {
    #[getter]
    fn pc(&self) -> u32 {
        self.retired.pc
    }

    #[getter]
    fn next_pc(&self) -> u32 {
        self.retired.next_pc
    }

    #[getter]
    fn bits(&self) -> u32 {
        self.retired.bits
    }

    /// In bytes; 0 for an interrupt or a failed fetch.
    #[getter]
    fn length(&self) -> u8 {
        self.retired.length
    }

    /// Its assembly, or else the name of its trap.
    #[getter]
    fn text(&self) -> String {
        let decoded = self.isa.decode(self.retired.bits).filter(|_| self.retired.length != 0);
        let text = decoded.map(|decoded| self.isa.disassemble(&decoded, self.retired.pc, Style::default()).to_string());
        text.or_else(|| Some(cause::name(self.retired.trap?.cause).to_owned())).unwrap_or_default()
    }

    /// The count before it.
    #[getter]
    fn cycle(&self) -> u64 {
        self.retired.cycle
    }

    /// What it took, with its stalls.
    #[getter]
    fn cycles(&self) -> u32 {
        self.retired.cost.total()
    }

    /// The registers that it wrote, by their ABI names. A float register has all 64 bits.
    #[getter]
    fn writes(&self) -> BTreeMap<&'static str, u64> {
        let words = self.retired.writes.iter().map(|&(number, value)| (number, value.into()));
        let all = words.chain(self.retired.float_writes.iter().copied());
        all.map(|(number, value)| (register::NAMES[usize::from(number)], value)).collect()
    }

    /// The address, size and value of each.
    #[getter]
    fn loads(&self) -> Vec<(u32, u32, u32)> {
        self.accesses(false)
    }

    /// The address, size and value of each.
    #[getter]
    fn stores(&self) -> Vec<(u32, u32, u32)> {
        self.accesses(true)
    }

    /// If it trapped, `mcause`.
    #[getter]
    fn trap(&self) -> Option<u32> {
        self.retired.trap.map(|trap| trap.cause)
    }

    fn __repr__(&self) -> String {
        format!("<Retired {:#x}: {}>", self.retired.pc, self.text())
    }
}

/// Why a run has stopped, and the counts since reset.
#[pyclass(frozen, get_all, module = "tickrv")]
pub struct RunResult {
    pub stop: &'static str,
    /// None unless the program has ended by its own choice.
    pub exit_code: Option<i32>,
    pub cycles: u64,
    pub instructions: u64,
}

#[pymethods]
impl RunResult {
    fn __repr__(&self) -> String {
        let Self { stop, cycles, instructions, .. } = self;
        let code = self.exit_code.map_or("None".to_owned(), |code| code.to_string());
        format!("RunResult(stop='{stop}', exit_code={code}, cycles={cycles}, instructions={instructions})")
    }
}

/// What a function has returned, and what it took from its first instruction to its return.
#[pyclass(frozen, get_all, module = "tickrv")]
pub struct CallResult {
    pub value: Py<PyAny>,
    pub cycles: u64,
    pub instructions: u64,
}

#[pymethods]
impl CallResult {
    fn __repr__(&self) -> String {
        let Self { value, cycles, instructions } = self;
        format!("CallResult(value={value}, cycles={cycles}, instructions={instructions})")
    }
}
