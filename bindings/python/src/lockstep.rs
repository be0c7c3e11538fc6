//! The class `Lockstep`.

use std::sync::Mutex;

use pyo3::prelude::*;
use tickrv_sim::DefaultFloatMode;
use tickrv_sim::lockstep::{self, Checker, Options, Progress, Rvfi, Stamp};

use crate::simulator::Simulator;
use crate::{Mismatch, error};

/// Holds a simulator at reset in lock-step with RTL, until `finish`.
///
/// `cycles` and `memory` say whether those are compared. `devices` are the bases and sizes of any that lie where the
/// machine has memory, and `csrs` the numbers of further CSRs whose values the RTL decides.
#[pyclass(frozen, module = "tickrv")]
pub struct Lockstep {
    simulator: Py<Simulator>,
    checker: Mutex<Checker>,
}

/// How much has been checked.
#[pyclass(frozen, module = "tickrv")]
pub struct Summary {
    #[pyo3(get)]
    instructions: u64,
    #[pyo3(get)]
    interrupts: u64,
    #[pyo3(get)]
    device_accesses: u64,
    #[pyo3(get)]
    ended: bool,
    #[pyo3(get)]
    exit_code: Option<i32>,
    text: String,
}

#[pymethods]
impl Summary {
    fn __repr__(&self) -> &str {
        &self.text
    }
}

#[pymethods]
impl Lockstep {
    #[new]
    #[pyo3(signature = (simulator, *, cycles = false, memory = true, devices = Vec::new(), csrs = Vec::new()))]
    fn new(
        simulator: Py<Simulator>,
        cycles: bool,
        memory: bool,
        devices: Vec<(u32, u32)>,
        csrs: Vec<u16>,
    ) -> PyResult<Self> {
        let cycles = cycles.then_some(Stamp::Retirement);
        let options = Options { cycles, ignores_memory: !memory, devices, csrs, ..Options::default() };
        let checker = Checker::new(&mut *simulator.get().lock()?, options).map_err(error)?;
        Ok(Self { simulator, checker: Mutex::new(checker) })
    }

    /// Checks one instruction, by its RVFI signals' names after `rvfi_`, and gives whether the program goes on.
    #[pyo3(signature = (
        *, pc_rdata, insn, rd_addr = 0, rd_wdata = 0, trap = 0, mode = 0, rs1_addr = 0, rs1_rdata = 0, rs2_addr = 0,
        rs2_rdata = 0, mem_addr = 0, mem_rmask = 0, mem_wmask = 0, mem_rdata = 0, mem_wdata = 0, cycle = 0
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords")]
    fn check(
        &self,
        py: Python<'_>,
        pc_rdata: u32,
        insn: u32,
        rd_addr: u8,
        rd_wdata: u32,
        trap: u32,
        mode: u8,
        rs1_addr: u8,
        rs1_rdata: u32,
        rs2_addr: u8,
        rs2_rdata: u32,
        mem_addr: u32,
        mem_rmask: u8,
        mem_wmask: u8,
        mem_rdata: u32,
        mem_wdata: u32,
        cycle: u64,
    ) -> PyResult<bool> {
        let rvfi = Rvfi {
            cycle,
            pc_rdata,
            insn,
            trap: trap != 0,
            mode,
            rs1_addr,
            rs1_rdata,
            rs2_addr,
            rs2_rdata,
            rd_addr,
            rd_wdata,
            mem_addr,
            mem_rmask,
            mem_wmask,
            mem_rdata,
            mem_wdata,
        };
        let outcome = self.with_checker(|checker, simulator| checker.check(simulator, &rvfi.into()))?;
        outcome.map(|progress| progress == Progress::Running).or_else(|mismatch| Err(exception(py, &mismatch)?))
    }

    /// Call it when the RTL has stopped. It raises `Error` after a mismatch, or if nothing was checked.
    fn finish(&self) -> PyResult<Summary> {
        self.with_checker(|checker, simulator| {
            let summary @ lockstep::Summary { instructions, interrupts, device_accesses, stop } =
                checker.finish(simulator).map_err(error)?;
            let (ended, exit_code) = (stop.is_some(), stop.and_then(|stop| simulator.exit_code(stop)));
            Ok(Summary { instructions, interrupts, device_accesses, ended, exit_code, text: summary.to_string() })
        })?
    }
}

impl Lockstep {
    fn with_checker<T>(&self, work: impl FnOnce(&mut Checker, &mut tickrv_sim::Simulator) -> T) -> PyResult<T> {
        let (simulator, _float_mode) = (self.simulator.get(), DefaultFloatMode::enter());
        let mut inner = simulator.lock()?;
        let outcome = work(&mut *self.checker.lock().map_err(error)?, &mut inner);
        simulator.take_failure(&mut inner).map(|()| outcome)
    }
}

fn exception(py: Python<'_>, mismatch: &lockstep::Mismatch) -> PyResult<PyErr> {
    let exception = Mismatch::new_err(mismatch.to_string());
    exception.value(py).setattr("aspect", mismatch.aspect.name())?;
    exception.value(py).setattr("number", mismatch.number)?;
    exception.value(py).setattr("pc", mismatch.pc)?;
    Ok(exception)
}
