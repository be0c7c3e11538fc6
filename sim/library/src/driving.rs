//! Drives a guest as a test bench does: types at it, and runs it until it prints, arrives somewhere or sets a value.
//!
//! Every wait ends at an exact cycle, which depends on neither the engine nor the host.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tickrv_diagnostic::Result;
use tickrv_host::Input;
use tickrv_machine::{Retired, Stop};

use crate::machine::Machine;
use crate::simulator::Simulator;
use crate::values::Expectation;

/// How much output is kept for a wait that has yet to begin.
const MOST_UNREAD: usize = 32 << 20;
/// How often, in cycles, a condition is tested while the guest sleeps.
const SLEEP_QUANTUM: u64 = 1024;

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Console input that arrives when it is sent. Give a clone to [`Console::new`](crate::Console::new).
#[derive(Clone, Default)]
pub struct InputQueue(Arc<Mutex<Queued>>);

#[derive(Default)]
struct Queued {
    bytes: VecDeque<u8>,
    is_closed: bool,
    was_starved: bool,
}

impl InputQueue {
    /// The guest gets the bytes as it asks for them.
    pub fn send(&self, bytes: &[u8]) {
        lock(&self.0).bytes.extend(bytes);
    }

    /// The input ends after what has been sent.
    pub fn close(&self) {
        lock(&self.0).is_closed = true;
    }

    /// Whether the guest or its UART has taken all that was sent.
    pub fn is_empty(&self) -> bool {
        lock(&self.0).bytes.is_empty()
    }

    /// Whether a call that cannot wait, such as `read`, found nothing, so that the guest's input has ended early.
    pub fn was_starved(&self) -> bool {
        lock(&self.0).was_starved
    }
}

impl Read for InputQueue {
    /// One byte at a time, so that no buffer holds what the guest has not asked for.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut queued = lock(&self.0);
        queued.was_starved |= queued.bytes.is_empty() && !queued.is_closed;
        queued.bytes.by_ref().take(1).read(buffer)
    }
}

impl Input for InputQueue {
    fn is_ready(&mut self) -> bool {
        let queued = lock(&self.0);
        !queued.bytes.is_empty() || queued.is_closed
    }
}

/// Looks for text in both of a guest's output streams. Carriage returns are ignored, in the text and in the output.
#[derive(Clone, Default)]
pub struct OutputWatcher(Arc<Mutex<Watched>>);

#[derive(Default)]
struct Watched {
    /// What has been printed since the last match, or as much of its end as matters.
    unread: Vec<u8>,
    wanted: Option<Vec<u8>>,
}

fn without_returns(bytes: &[u8]) -> impl Iterator<Item = u8> {
    bytes.iter().copied().filter(|&byte| byte != b'\r')
}

impl Watched {
    /// Gives whether the wait has just ended.
    fn search(&mut self) -> bool {
        let Self { unread, wanted } = self;
        let Some(text) = wanted else {
            unread.drain(..if unread.len() > 2 * MOST_UNREAD { unread.len() - MOST_UNREAD } else { 0 });
            return false;
        };
        let end = (text.len()..=unread.len()).find(|&end| unread[..end].ends_with(text));
        unread.drain(..end.unwrap_or(unread.len().saturating_sub(text.len())));
        wanted.take_if(|_| end.is_some()).is_some()
    }
}

impl OutputWatcher {
    /// Watches what `machine` prints from now on.
    pub fn attach(machine: &mut Machine) -> Self {
        let watcher = Self::default();
        let shared = watcher.0.clone();
        machine.host_mut().console.watch(Some(Box::new(move |bytes| {
            let mut watched = lock(&shared);
            watched.unread.extend(without_returns(bytes));
            watched.search()
        })));
        watcher
    }

    /// Waits for `text`, anywhere after the last text that was found. If it is not there yet, a run stops as
    /// [`Stop::Breakpoint`] just after the instruction that completes it.
    pub fn wait_for(&self, text: &[u8]) {
        let mut watched = lock(&self.0);
        watched.wanted = Some(without_returns(text).collect());
        watched.search();
    }

    /// Whether the text has yet to be printed.
    pub fn is_waiting(&self) -> bool {
        lock(&self.0).wanted.is_some()
    }
}

/// Each of these gives the stop that came first, if one did. [`Stop::CycleLimit`] means that `max_cycles` did.
impl Simulator {
    /// Runs until `text` has been printed, as [`OutputWatcher::wait_for`] has it.
    pub fn run_until_output(&mut self, watcher: &OutputWatcher, text: &[u8], max_cycles: u64) -> Result<(), Stop> {
        watcher.wait_for(text);
        let stop = watcher.is_waiting().then(|| self.run(max_cycles));
        stop.filter(|_| watcher.is_waiting()).map_or(Ok(()), Err)
    }

    /// Runs until the next arrival at `address`. It leaves the machine with no breakpoints.
    pub fn run_until_address(&mut self, address: u32, max_cycles: u64) -> Result<(), Stop> {
        self.machine.set_breakpoints([address]);
        let stop = self.run(max_cycles);
        self.machine.set_breakpoints([]);
        if stop == Stop::Breakpoint { Ok(()) } else { Err(stop) }
    }

    /// Runs until the count reaches `cycle`. Time passes even for a guest that has nothing to do.
    pub fn run_until_cycle(&mut self, cycle: u64) -> Result<(), Stop> {
        self.machine.inner.set_driven(true);
        let stop = self.run(cycle);
        self.machine.inner.set_driven(false);
        if stop == Stop::CycleLimit { Ok(()) } else { Err(stop) }
    }

    /// Runs until `condition` holds. It is tested after each instruction, so this is as slow as stepping.
    pub fn run_until(&mut self, max_cycles: u64, mut condition: impl FnMut(&Machine) -> bool) -> Result<(), Stop> {
        let mut retired = Retired::default();
        while !condition(&self.machine) {
            let now = self.machine.cycles();
            let limit = (now / SLEEP_QUANTUM + 1).saturating_mul(SLEEP_QUANTUM).min(max_cycles);
            match self.machine.inner.step_into(limit, &mut retired) {
                Err(Stop::CycleLimit) if now < max_cycles => {}
                Err(stop) if !condition(&self.machine) => return Err(stop),
                _ => {}
            }
        }
        self.machine.host_mut().flush();
        Ok(())
    }

    /// [`Self::run_until`] a value is as expected. The outer error is for a place that does not exist.
    pub fn run_until_value(&mut self, expectation: &Expectation, max_cycles: u64) -> Result<Result<(), Stop>> {
        let location = expectation.query.locate(self)?;
        Ok(self.run_until(max_cycles, |machine| expectation.holds_for(&location.read(machine))))
    }
}
