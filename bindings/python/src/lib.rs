//! The module `tickrv._native`. `tickrv/_native.pyi` has its types, and comments on what Python sees are its docstrings.

mod arguments;
mod host;
mod lockstep;
mod results;
mod simulator;

use pyo3::create_exception;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

create_exception!(tickrv, Error, PyException, "Bad input, or something that cannot be done.");
create_exception!(tickrv, GuestError, Error, "The guest cannot go on, or a function of its did not return.");
create_exception!(
    tickrv,
    Mismatch,
    Error,
    "The RTL and the simulator differ, in `aspect`, at instruction `number` and `pc`."
);

fn error(message: impl ToString) -> PyErr {
    Error::new_err(message.to_string())
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::lockstep::{Lockstep, Summary};
    #[pymodule_export]
    use super::results::{CallResult, Retired, RunResult};
    #[pymodule_export]
    use super::simulator::{Simulator, Snapshot};
    #[pymodule_export]
    use super::{Error, GuestError, Mismatch};

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
