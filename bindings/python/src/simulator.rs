//! The class `Simulator`.

use std::ffi::{CString, OsString};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use pyo3::exceptions::{PyTypeError, PyUserWarning};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit};
use tickrv_sim::call::{CallError, Value};
use tickrv_sim::{DefaultFloatMode, Diagnostic, Guest, PlatformSpec, Stop, cause, open_folder, register};

use crate::arguments::{Arguments, bytes_of};
use crate::host::{Device, Host};
use crate::results::{CallResult, Retired, RunResult};
use crate::{GuestError, error};

type Inner = tickrv_sim::Simulator;

/// A program on a machine.
#[pyclass(frozen, subclass, weakref, module = "tickrv._native")]
pub struct Simulator {
    inner: Mutex<Inner>,
    host: Arc<Host>,
}

/// A simulator's hart, memory, built-in devices and console, to go back to.
#[pyclass(frozen, module = "tickrv")]
pub struct Snapshot {
    machine: Mutex<tickrv_sim::Snapshot>,
    host: Arc<Host>,
    input_taken: usize,
    output: Vec<u8>,
}

/// A name or a number.
enum Key {
    Name(String),
    Number(u32),
}

impl FromPyObject<'_, '_> for Key {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyString>() {
            object.extract().map(Self::Name)
        } else {
            object.extract().map(Self::Number)
        }
    }
}

impl Key {
    /// The address, and the size if that is known.
    fn place(&self, inner: &Inner) -> PyResult<(u32, Option<usize>)> {
        let name = match self {
            Self::Name(name) => name,
            Self::Number(address) => return Ok((*address, None)),
        };
        let symbol = inner.symbol(name).map_err(error)?;
        Ok((symbol.address, Some(symbol.size as usize).filter(|&size| size > 0)))
    }

    fn register(&self) -> PyResult<u8> {
        let number = match self {
            Self::Name(name) => register::from_name(name),
            Self::Number(number) => (*number < register::COUNT as u32).then_some(*number as u8),
        };
        number.ok_or_else(|| error(format!("there is no register {self}")))
    }

    fn csr(&self, inner: &Inner) -> Option<u16> {
        match self {
            Self::Name(name) => inner.machine.isa().csrs.iter().rfind(|csr| csr.name == *name).map(|csr| csr.number),
            Self::Number(number) => (*number < 0x1000).then_some(*number as u16),
        }
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Name(name) => write!(f, "{name:?}"),
            Self::Number(number) => write!(f, "{number:#x}"),
        }
    }
}

/// A negative value stands for its two's complement.
fn word(value: i128, bits: u32) -> PyResult<u64> {
    let fits = (-(1 << (bits - 1))..1 << bits).contains(&value);
    fits.then_some(value as u64).ok_or_else(|| error(format!("{value:#x} does not fit in {bits} bits")))
}

fn warn(py: Python<'_>, warning: &Diagnostic) -> PyResult<()> {
    PyErr::warn(py, &py.get_type::<PyUserWarning>(), &CString::new(warning.to_string())?, 1)
}

impl Simulator {
    #[inline]
    pub fn lock(&self) -> PyResult<MutexGuard<'_, Inner>> {
        self.inner.try_lock().map_err(|why| match why {
            TryLockError::WouldBlock => error(
                "the simulator is running: a device can use only `cycles`, `output` and the interrupts, and another thread only `output`",
            ),
            TryLockError::Poisoned(_) => error("the simulator cannot be used after an internal error"),
        })
    }

    /// Raises what a device or a signal handler has. The pause that a device then asked for has had its effect.
    #[inline]
    pub fn take_failure(&self, inner: &mut Inner) -> PyResult<()> {
        self.host.take_failure().inspect_err(|_| _ = inner.machine.host_mut().console.take_stop())
    }

    /// Lets the guest run, while other threads do.
    fn detached<T: Send>(
        &self,
        py: Python<'_>,
        inner: &mut Inner,
        work: impl FnOnce(&mut Inner) -> T + Send,
    ) -> PyResult<T> {
        let outcome = py.detach(|| {
            let _float_mode = DefaultFloatMode::enter();
            work(inner)
        });
        self.take_failure(inner).map(|()| outcome)
    }

    fn change_interrupt(&self, bit: u32, is_high: bool) -> PyResult<()> {
        let mask = 1u32.checked_shl(bit).ok_or_else(|| error("an interrupt is a bit of `mip`, from 0 to 31"))?;
        let changed = |lines: u32| if is_high { lines | mask } else { lines & !mask };
        if let Some(access) = &mut self.host.lock().access {
            access.interrupt_lines = changed(access.interrupt_lines);
            return Ok(());
        }
        let machine = &mut self.lock()?.machine;
        machine.set_interrupt_lines(changed(machine.interrupt_lines()));
        Ok(())
    }
}

/// A guest has crashed if it cannot go on, or if the handler of an exception has fallen idle.
fn check_crash(inner: &Inner, stop: Stop) -> PyResult<()> {
    let is_exception = |code: u32| code & cause::INTERRUPT == 0 && !cause::is_call(code);
    let has_crashed = match stop {
        Stop::Idle { handling } => handling.is_some_and(|trap| is_exception(trap.cause)),
        _ => matches!(stop, Stop::Trapped(_)),
    };
    let diagnosis = has_crashed.then(|| inner.diagnose(stop)).flatten();
    diagnosis.map_or(Ok(()), |diagnosis| Err(GuestError::new_err(diagnosis.to_string())))
}

fn call_error(failure: CallError) -> PyErr {
    match failure {
        CallError::Refused(why) => error(why),
        CallError::Stopped(_, why) => GuestError::new_err(why.to_string()),
    }
}

#[pymethods]
impl Simulator {
    #[new]
    fn new(
        py: Python<'_>,
        path: PathBuf,
        platform: (Option<String>, Option<String>, Vec<PathBuf>, Option<String>),
        base: Option<u32>,
        guest: (Vec<OsString>, Vec<u8>, Option<PathBuf>),
        engine: &str,
    ) -> PyResult<Self> {
        let ((machine, core, extensions, isa), (arguments, input, allow_dir)) = (platform, guest);
        let spec = PlatformSpec { machine, core, extensions, isa, clock_hz: None };
        let host = Arc::<Host>::default();
        host.lock().input = input;
        let folder = allow_dir.as_deref().map(open_folder).transpose().map_err(error)?;
        let guest = Guest { console: host.console(), arguments, folder };
        let mut inner = py.detach(|| Inner::open(&path, &spec, base, guest)).map_err(error)?;
        inner.engine = engine.parse().map_err(error)?;
        inner.machine.set_poll(host.signal_poll());
        inner.warnings().iter().try_for_each(|warning| warn(py, warning))?;
        Ok(Self { inner: Mutex::new(inner), host })
    }

    /// Runs at full speed until the program ends or is idle, `max_cycles` more cycles have passed, or it arrives at
    /// `until`, a symbol or an address. A crash raises `GuestError`.
    #[pyo3(signature = (max_cycles = None, *, until = None))]
    fn run(&self, py: Python<'_>, max_cycles: Option<u64>, until: Option<Key>) -> PyResult<RunResult> {
        let inner = &mut *self.lock()?;
        let limit = inner.machine.cycles().saturating_add(max_cycles.unwrap_or(u64::MAX));
        let until = until.map(|until| until.place(inner)).transpose()?;
        let stop = self.detached(py, inner, |inner| match until {
            Some((address, _)) => inner.run_until_address(address, limit).err().unwrap_or(Stop::Breakpoint),
            None => inner.run(limit),
        })?;
        check_crash(inner, stop)?;
        let exit_code = inner.exit_code(stop);
        exit_code.and_then(|_| inner.diagnose_success(stop)).iter().try_for_each(|warning| warn(py, warning))?;
        let stop = match stop {
            Stop::Exited { .. } => "exit",
            Stop::Idle { .. } => "idle",
            Stop::CycleLimit => "cycle-limit",
            _ => "until",
        };
        Ok(RunResult { stop, exit_code, cycles: inner.machine.cycles(), instructions: inner.machine.instructions() })
    }

    /// Runs one instruction, or takes one interrupt. It gives None if the program has ended or is idle.
    fn step(&self) -> PyResult<Option<Retired>> {
        let (inner, mut retired) = (&mut *self.lock()?, tickrv_sim::Retired::default());
        let outcome = {
            let _float_mode = DefaultFloatMode::enter();
            inner.step_into(&mut retired)
        };
        self.take_failure(inner)?;
        match outcome {
            Ok(()) => Ok(Some(Retired { retired, isa: inner.machine.isa().clone() })),
            Err(stop) => check_crash(inner, stop).map(|()| None),
        }
    }

    /// Calls a function, and puts the registers back afterwards. At reset, it first runs the start-up code.
    ///
    /// A buffer is passed as a pointer to a copy, and then gets what the function has left there. The types come from
    /// the debug information, or from a `signature` such as "float(float *, int)".
    #[pyo3(signature = (function, *arguments, signature = None, max_cycles = None))]
    fn call(
        &self,
        py: Python<'_>,
        function: &str,
        arguments: &Bound<'_, PyTuple>,
        signature: Option<&str>,
        max_cycles: Option<u64>,
    ) -> PyResult<CallResult> {
        let (mut arguments, prototype) =
            (Arguments::new(arguments)?, signature.map(str::parse).transpose().map_err(error)?);
        let (values, limit) = (&mut arguments.values, max_cycles.unwrap_or(u64::MAX));
        let outcome = self.detached(py, &mut *self.lock()?, |inner| inner.call(function, values, prototype, limit))?;
        let returned = outcome.map_err(call_error)?;
        arguments.copy_back(py)?;
        let value = match returned.value {
            Value::Void => py.None(),
            Value::Integer(value) => value.into_py_any(py)?,
            Value::Float(value) => value.into_py_any(py)?,
        };
        Ok(CallResult { value, cycles: returned.cycles, instructions: returned.instructions })
    }

    /// A symbol's address.
    fn symbol(&self, name: &str) -> PyResult<u32> {
        Ok(self.lock()?.symbol(name).map_err(error)?.address)
    }

    /// A copy of memory, at an address or a symbol. `size` is in bytes, and by default the symbol's.
    #[pyo3(signature = (place, size = None))]
    fn read<'py>(&self, py: Python<'py>, place: Key, size: Option<usize>) -> PyResult<Bound<'py, PyByteArray>> {
        let inner = self.lock()?;
        let (address, own_size) = place.place(&inner)?;
        let size = size.or(own_size).ok_or_else(|| error(format!("{place} has no size of its own, so give one")))?;
        Ok(PyByteArray::new(py, inner.read(address, size).map_err(error)?))
    }

    /// Writes a buffer to memory, at an address or a symbol. Before a variable is written at reset, the start-up code
    /// runs, which would otherwise undo the write.
    fn write(&self, py: Python<'_>, place: Key, data: &Bound<'_, PyAny>) -> PyResult<()> {
        let (data, inner) = (bytes_of(data)?, &mut *self.lock()?);
        let ((address, size), bytes) = (place.place(inner)?, data.as_bytes());
        if let Some(size) = size.filter(|&size| size < bytes.len()) {
            return Err(error(format!("{place} has {size} bytes, and the data has {}", bytes.len())));
        }
        if inner.program.section_at(address).is_some_and(|section| section.is_writable() && !section.is_executable()) {
            self.detached(py, inner, |inner| inner.start_up(u64::MAX))?.map_err(call_error)?;
        }
        inner.write(address, bytes).map_err(error)
    }

    /// By its name, or a number up to 63. A float register has all 64 bits.
    fn register(&self, register: Key) -> PyResult<u64> {
        Ok(self.lock()?.machine.whole_register(register.register()?))
    }

    fn set_register(&self, register: Key, value: i128) -> PyResult<()> {
        let number = register.register()?;
        self.lock()?.machine.set_whole_register(number, word(value, if register::is_float(number) { 64 } else { 32 })?);
        Ok(())
    }

    /// By its name or its number.
    fn csr(&self, csr: Key) -> PyResult<u32> {
        let inner = self.lock()?;
        csr.csr(&inner).and_then(|it| inner.machine.csr(it)).ok_or_else(|| error(format!("there is no CSR {csr}")))
    }

    fn set_csr(&self, csr: Key, value: i128) -> PyResult<()> {
        let (mut inner, value) = (self.lock()?, word(value, 32)? as u32);
        let outcome = csr.csr(&inner).and_then(|number| inner.machine.set_csr(number, value));
        outcome.ok_or_else(|| error(format!("there is no CSR {csr} that can be written")))
    }

    /// Maps a device at `base`, over any memory there. It has the methods `read(offset, size)` and
    /// `write(offset, size, value)`. What they raise stops the guest after that instruction, and is raised again.
    fn attach(&self, base: u32, size: u32, device: Bound<'_, PyAny>) -> PyResult<()> {
        if !device.hasattr("read")? && !device.hasattr("write")? {
            return Err(PyTypeError::new_err(
                "a device has the methods read(offset, size) and write(offset, size, value)",
            ));
        }
        let mut inner = self.lock()?;
        let attached = Device { host: self.host.clone(), index: self.host.lock().devices.len() };
        inner.machine.attach(base, size, Box::new(attached)).map_err(error)?;
        self.host.lock().devices.push(device.unbind());
        Ok(())
    }

    /// Holds an interrupt line high, by its bit in `mip`, until it is cleared. A device may call this too.
    #[pyo3(signature = (bit = 11))]
    fn raise_interrupt(&self, bit: u32) -> PyResult<()> {
        self.change_interrupt(bit, true)
    }

    #[pyo3(signature = (bit = 11))]
    fn clear_interrupt(&self, bit: u32) -> PyResult<()> {
        self.change_interrupt(bit, false)
    }

    /// It does not hold the state of attached devices, or of the host's files.
    fn snapshot(&self) -> PyResult<Snapshot> {
        let machine = &mut self.lock()?.machine;
        machine.host_mut().flush();
        let snapshot = Mutex::new(machine.snapshot());
        // The log that would answer for the console after a restore is for going over the same run again.
        machine.host_mut().console = self.host.console();
        let contents = self.host.lock();
        Ok(Snapshot {
            machine: snapshot,
            host: self.host.clone(),
            input_taken: contents.input_taken,
            output: contents.output.clone(),
        })
    }

    fn restore(&self, snapshot: &Snapshot) -> PyResult<()> {
        if !Arc::ptr_eq(&snapshot.host, &self.host) {
            return Err(error("the snapshot is of another simulator"));
        }
        let machine = &mut self.lock()?.machine;
        machine.restore(&*snapshot.machine.lock().map_err(error)?);
        machine.host_mut().console = self.host.console();
        let mut contents = self.host.lock();
        (contents.input_taken, contents.output) = (snapshot.input_taken, snapshot.output.clone());
        Ok(())
    }

    #[getter]
    fn pc(&self) -> PyResult<u32> {
        Ok(self.lock()?.machine.pc())
    }

    #[setter]
    fn set_pc(&self, place: Key) -> PyResult<()> {
        let mut inner = self.lock()?;
        let (address, _) = place.place(&inner)?;
        inner.machine.set_pc(address);
        Ok(())
    }

    /// Since reset. A device finds the cycle of its access here.
    #[getter]
    fn cycles(&self) -> PyResult<u64> {
        let in_access = |busy| self.host.lock().access.map(|access| access.cycles).ok_or(busy);
        self.lock().map(|inner| inner.machine.cycles()).or_else(in_access)
    }

    #[getter]
    fn instructions(&self) -> PyResult<u64> {
        Ok(self.lock()?.machine.instructions())
    }

    /// All that the guest has printed.
    #[getter]
    fn output(&self) -> String {
        self.lock().into_iter().for_each(|mut inner| inner.machine.host_mut().flush());
        String::from_utf8_lossy(&self.host.lock().output).into_owned()
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.host.try_lock().iter().flat_map(|contents| &contents.devices).try_for_each(|device| visit.call(device))
    }

    fn __clear__(&self) {
        let _devices = std::mem::take(&mut self.host.lock().devices);
    }
}
