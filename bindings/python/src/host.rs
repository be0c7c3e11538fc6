//! What a running guest reaches in Python: its console, its devices, and Ctrl-C.

use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pyo3::intern;
use pyo3::prelude::*;
use tickrv_sim::{Bus, Console, Input};

/// Taking the GIL from a busy thread takes 5 ms, so a run does so no more often than this.
const SIGNAL_PERIOD: Duration = Duration::from_millis(100);

/// The part of a simulator that can be reached while it runs. Python code never runs while it is locked.
#[derive(Default)]
pub struct Host {
    contents: Mutex<Contents>,
    has_failure: AtomicBool,
}

#[derive(Default)]
pub struct Contents {
    pub input: Vec<u8>,
    pub input_taken: usize,
    pub output: Vec<u8>,
    pub devices: Vec<Py<PyAny>>,
    /// While a device is being called.
    pub access: Option<Access>,
    /// What a device or a signal handler has raised.
    failure: Option<PyErr>,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub cycles: u64,
    pub interrupt_lines: u32,
}

impl Host {
    pub fn lock(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, Contents>> {
        self.contents.try_lock().ok()
    }

    fn fail(&self, failure: PyErr) {
        let _replaced = self.lock().failure.replace(failure);
        self.has_failure.store(true, Ordering::Relaxed);
    }

    /// Call when the guest has stopped.
    #[inline]
    pub fn take_failure(&self) -> PyResult<()> {
        if !self.has_failure.load(Ordering::Relaxed) {
            return Ok(());
        }
        self.has_failure.store(false, Ordering::Relaxed);
        self.lock().failure.take().map_or(Ok(()), Err)
    }

    /// Both of the guest's output streams go to the one buffer.
    pub fn console(self: &Arc<Self>) -> Console {
        let stream = || Box::new(Stream(self.clone()));
        Console::new(stream(), stream(), stream())
    }

    /// For [`tickrv_sim::Machine::set_poll`].
    pub fn signal_poll(self: &Arc<Self>) -> Box<dyn FnMut(u64, u64) -> bool + Send> {
        let (host, mut last) = (self.clone(), Instant::now());
        Box::new(move |_, _| {
            if last.elapsed() < SIGNAL_PERIOD {
                return true;
            }
            last = Instant::now();
            Python::attach(|py| py.check_signals().map_err(|failure| host.fail(failure)).is_ok())
        })
    }
}

struct Stream(Arc<Host>);

impl Read for Stream {
    /// One byte at a time, so that a snapshot knows how much the guest has had.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut contents = self.0.lock();
        let count = contents.input[contents.input_taken..].take(1).read(buffer)?;
        contents.input_taken += count;
        Ok(count)
    }
}

impl Input for Stream {}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().output.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// One of [`Contents::devices`], which is where the garbage collector can see them.
#[derive(Clone)]
pub struct Device {
    pub host: Arc<Host>,
    pub index: usize,
}

impl Device {
    fn access(&self, bus: &mut Bus, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<u32>) -> u32 {
        Python::attach(|py| {
            bus.console.flush();
            let device = {
                let mut contents = self.host.lock();
                contents.access = Some(Access { cycles: bus.cycles, interrupt_lines: bus.interrupt_lines });
                contents.devices.get(self.index).map(|device| device.bind(py).clone())
            };
            let outcome = device.map_or(Ok(0), |device| call(&device));
            self.host.lock().access.take().into_iter().for_each(|it| bus.interrupt_lines = it.interrupt_lines);
            bus.pause = outcome.is_err();
            outcome.map_err(|failure| self.host.fail(failure)).unwrap_or(0)
        })
    }
}

impl tickrv_sim::Device for Device {
    fn read(&mut self, offset: u32, size: u8, bus: &mut Bus) -> u32 {
        self.access(bus, |device| {
            let value = device.call_method1(intern!(device.py(), "read"), (offset, size))?;
            value.extract::<i128>().map(|value| value as u32)
        })
    }

    fn write(&mut self, offset: u32, size: u8, value: u32, bus: &mut Bus) {
        self.access(bus, |device| device.call_method1(intern!(device.py(), "write"), (offset, size, value)).map(|_| 0));
    }

    fn snapshot(&self) -> Box<dyn tickrv_sim::Device> {
        Box::new(self.clone())
    }
}
