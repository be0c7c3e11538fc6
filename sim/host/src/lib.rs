//! What lies beyond the hart: the three conventions by which a guest calls the host, the console, the timer and the
//! memory-mapped devices.
//!
//! Two rules hold throughout. The guest is untrusted: it reaches host memory never, and host files only under the
//! folder it was allowed. And a run is repeatable: the guest sees simulated time alone, and the same input gives the
//! same counts however the host happens to deliver it.

mod console;
mod devices;
mod errno;
mod files;
mod folder;
mod htif;
mod replay;
mod semihosting;
mod system_calls;
mod timer;

use std::time::Duration;

pub use console::{Console, Input, OutputWatcher, Stream};
pub use devices::{Bus, Device, Devices, Requests, Signal, SignalRecorder, StatusRead, Surroundings};
pub use folder::AllowedFolder;
pub use replay::ReplayLog;
pub use semihosting::SEMIHOSTING_HINT;
pub use tickrv_device::Stability;
pub use timer::Timer;

use errno::Errno;
use files::Files;

/// The longest file name that a guest may pass.
const LONGEST_NAME: u32 = 4096;

/// The guest's memory, without its devices. An access fails as a whole if any byte of it is unmapped or, for a write,
/// read-only.
pub trait GuestMemory {
    fn read(&self, address: u32, length: u32) -> Option<&[u8]>;
    fn write(&mut self, address: u32, bytes: &[u8]) -> Option<()>;
}

/// The outcome of a call to the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply {
    /// For semihosting and system calls, the low 32 bits go to `a0`. For HTIF, all 64 go to `fromhost`.
    Value(u64),
    Exit(i32),
    /// No such call exists. Nothing has changed.
    Unknown,
}

/// The state behind the guest's calls to the host.
pub struct Host {
    pub console: Console,
    /// The guest's `argv`.
    pub arguments: Vec<Vec<u8>>,
    /// Where `brk` starts: the first address above the program.
    pub heap_start: u32,
    /// `brk` goes no higher.
    pub heap_limit: u32,
    /// Turns cycles into the time that the guest reads.
    pub clock_hz: u64,
    /// Hears of every change of a pin or an interrupt line.
    pub signal_recorder: Option<SignalRecorder>,
    heap_break: Option<u32>,
    files: Files,
    /// What semihosting's `ERRNO` reports.
    last_error: Option<Errno>,
    /// Those of the C library that the guest has last shown itself to use.
    flags: &'static system_calls::Flags,
}

impl Host {
    /// A host that gives the guest no arguments, no heap and no files.
    pub fn new(console: Console, clock_hz: u64) -> Self {
        Self {
            console,
            arguments: Vec::new(),
            heap_start: 0,
            heap_limit: 0,
            clock_hz,
            signal_recorder: None,
            heap_break: None,
            files: Files::new(),
            last_error: None,
            flags: &system_calls::NEWLIB,
        }
    }

    /// Lets the guest open files under `folder`.
    pub fn allow(&mut self, folder: AllowedFolder) {
        self.files.folder = Some(folder);
    }

    /// Closes the guest's files and empties its heap, when the machine is reset.
    pub fn reset(&mut self, memory: &mut dyn GuestMemory) {
        self.logged(memory, |host, _| {
            host.files.close_all();
            (host.heap_break, host.last_error) = (None, None);
            Reply::Value(0)
        });
    }

    /// The first file that the guest asked for and was not allowed.
    pub fn refused_file(&self) -> Option<&str> {
        self.files.first_refused.as_deref()
    }

    /// Passes on what the guest has printed. Call it every few million cycles, and when the run stops.
    pub fn flush(&mut self) {
        self.console.flush();
    }

    /// Simulated time since reset.
    fn time(&self, cycles: u64) -> Duration {
        let hz = self.clock_hz.max(1);
        Duration::new(cycles / hz, (u128::from(cycles % hz) * 1_000_000_000 / u128::from(hz)) as u32)
    }

    /// Returns the count written.
    fn write_file(&mut self, memory: &dyn GuestMemory, handle: u32, address: u32, length: u32) -> errno::Result<u32> {
        self.files.write(handle, bytes(memory, address, length)?, &mut self.console)?;
        Ok(length)
    }

    /// Returns the count read.
    fn read_file(&mut self, memory: &mut dyn GuestMemory, handle: u32, to: u32, length: u32) -> errno::Result<u32> {
        // Checked first, so that a bad buffer consumes no input.
        bytes(memory, to, length)?;
        let data = self.files.read(handle, length, &mut self.console)?;
        store(memory, to, &data)?;
        Ok(data.len() as u32)
    }
}

/// A host with no input, whose output is dropped.
impl Default for Host {
    fn default() -> Self {
        Self::new(Console::default(), 100_000_000)
    }
}

fn bytes(memory: &dyn GuestMemory, address: u32, length: u32) -> errno::Result<&[u8]> {
    if length == 0 { Ok(&[]) } else { memory.read(address, length).ok_or(Errno::BadAddress) }
}

fn store(memory: &mut dyn GuestMemory, address: u32, bytes: &[u8]) -> errno::Result<()> {
    if bytes.is_empty() { Ok(()) } else { memory.write(address, bytes).ok_or(Errno::BadAddress) }
}

fn words<const N: usize>(memory: &dyn GuestMemory, address: u32) -> errno::Result<[u32; N]> {
    let (words, _) = bytes(memory, address, 4 * N as u32)?.as_chunks();
    Ok(std::array::from_fn(|index| u32::from_le_bytes(words[index])))
}

fn store_words(memory: &mut dyn GuestMemory, address: u32, words: &[u32]) -> errno::Result<()> {
    store(memory, address, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>())
}

/// The bytes before the first NUL, of which there may be `longest`.
fn c_string(memory: &dyn GuestMemory, address: u32, longest: u32) -> errno::Result<Vec<u8>> {
    let mut text = Vec::new();
    for offset in 0..=longest {
        match bytes(memory, address.checked_add(offset).ok_or(Errno::BadAddress)?, 1)?[0] {
            0 => return Ok(text),
            byte => text.push(byte),
        }
    }
    Err(Errno::NameTooLong)
}
