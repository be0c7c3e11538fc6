//! A machine as its users see it. Decoded and compiled code stay inside, with the one memory that they are valid for.

use std::str::FromStr;
use std::sync::Arc;

use tickrv_board::MachineFile;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_host::{Device, Host, Signal};
use tickrv_isa::register::Register;
use tickrv_isa::{Extensions, Isa};
use tickrv_jit::{Jit, Options, Statistics};
use tickrv_machine::{Breakdown, Mode, Poll, Snapshot, Stop, Trap, Watchpoint};
use tickrv_timing::Core;

pub(crate) type Inner = tickrv_machine::Machine;

/// How a run executes. Results and counts never differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// Interprets cold code, and compiles hot code.
    #[default]
    Auto,
    /// Only interprets.
    Interpreter,
    /// Compiles all that can be compiled.
    Jit,
}

impl FromStr for Engine {
    type Err = Diagnostic;

    /// By the names that `--engine` takes.
    fn from_str(name: &str) -> Result<Self> {
        match name {
            "auto" => Ok(Self::Auto),
            "interp" => Ok(Self::Interpreter),
            "jit" => Ok(Self::Jit),
            _ => Err(Diagnostic::error(format!("the engines are auto, interp and jit, and not {name:?}"))),
        }
    }
}

/// A hart with its memory and devices.
pub struct Machine {
    pub(crate) inner: Inner,
    /// Made by the first run that needs it, for that engine.
    jit: Option<(Engine, Box<Jit>)>,
    portable_floats: bool,
}

/// Declares methods that only call the inner machine's of the same name.
macro_rules! forward {
    ($($(#[$doc:meta])+ fn $name:ident($receiver:ty $(, $argument:ident: $type:ty)*) $(-> $result:ty)?;)+) => {
        $(
            $(#[$doc])+
            #[inline]
            pub fn $name(self: $receiver $(, $argument: $type)*) $(-> $result)? {
                self.inner.$name($($argument),*)
            }
        )+
    };
}

impl Machine {
    forward! {
        /// The memory map.
        fn board(&Self) -> &MachineFile;
        /// Every instruction that is described.
        fn isa(&Self) -> &Arc<Isa>;
        /// The timing model.
        fn core(&Self) -> &Core;
        /// The console, and what serves the guest's calls.
        fn host(&Self) -> &Host;
        /// The same, to change.
        fn host_mut(&mut Self) -> &mut Host;

        /// Since reset.
        fn cycles(&Self) -> u64;
        /// Those that retired: an instruction that traps does not count.
        fn instructions(&Self) -> u64;
        /// Starts counting cycles by cause. Call it before the first run.
        fn count_causes(&mut Self);
        /// Cycles by cause, if they are counted.
        fn breakdown(&Self) -> Option<Breakdown>;
        /// The extensions of the instructions that have run, or follow one that has with no jump between.
        fn extensions_used(&Self) -> Extensions;

        /// The address of the next instruction.
        fn pc(&Self) -> u32;
        /// Also lets a guest that was idle, asleep or at a fatal trap go on.
        fn set_pc(&mut Self, pc: u32);
        /// The privilege of the next instruction.
        fn mode(&Self) -> Mode;
        /// Does nothing on a hart that has only machine mode.
        fn set_mode(&mut Self, mode: Mode);
        /// An integer or float register, as [`register`](crate::register) numbers them. Of a float register, the low word.
        fn register(&Self, register: Register) -> u32;
        /// A write to `x0` does nothing, and a float register gets a single.
        fn set_register(&mut Self, register: Register, value: u32);
        /// All 64 bits of a float register: a double, or a single below 32 ones. An integer register is zero-extended.
        fn whole_register(&Self, register: Register) -> u64;
        /// Without D, or for an integer register, only the low word counts.
        fn set_whole_register(&mut Self, register: Register, value: u64);
        /// `None` if there is no such CSR.
        fn csr(&Self, number: u16) -> Option<u32>;
        /// `None` if there is no such CSR, or it is read-only.
        fn set_csr(&mut Self, number: u16, value: u32) -> Option<()>;
        /// Reads memory, but no device.
        fn read(&Self, address: u32, length: u32) -> Option<&[u8]>;
        /// Writes RAM or ROM, but no device.
        fn write(&mut Self, address: u32, bytes: &[u8]) -> Option<()>;
        /// The bits of the instruction at `pc`, if they can be fetched.
        fn fetch(&Self, pc: u32) -> Option<u32>;
        /// The trap whose handler is running.
        fn handling(&Self) -> Option<Trap>;
        /// How many exceptions, other than `ecall`, the guest's own handler has taken.
        fn exceptions(&Self) -> u64;
        /// The first of them, with x0 to x31 as they then were.
        fn first_exception(&Self) -> Option<(Trap, [u32; 32])>;

        /// The address and size of a device's register, such as `uart.lsr`.
        fn device_register(&Self, name: &str) -> Option<(u32, u8)>;
        /// The name of the device's register at `address`.
        fn device_register_name(&Self, address: u32) -> Option<String>;
        /// What the guest would read from a device, with none of the effects. `size` is 1, 2 or 4.
        fn peek_device(&Self, address: u32, size: u8) -> Option<u32>;
        /// Writes to a device as the guest would, but in no time.
        fn write_device(&mut Self, address: u32, size: u8, value: u32) -> Option<()>;
        /// The pins and interrupt lines. The next two take an index into this.
        fn signals(&Self) -> Vec<Signal>;
        /// Its level.
        fn signal(&Self, index: usize) -> Option<u32>;
        /// `None` unless the signal is an input.
        fn set_signal(&mut Self, index: usize, value: u32) -> Option<()>;

        /// Holds the interrupt lines in `lines`, laid out as in `mip`, high, and the others low.
        fn set_interrupt_lines(&mut Self, lines: u32);
        /// Those that are held high so, or by an attached device.
        fn interrupt_lines(&Self) -> u32;
        /// Maps a device of your own at `base`, over any memory there. `base` and `size` are multiples of 4.
        fn attach(&mut Self, base: u32, size: u32, device: Box<dyn Device>) -> Result<()>;

        /// `poll` gets the cycles and instructions about every two million cycles, and gives false to stop the run.
        fn set_poll(&mut Self, poll: Poll);
        /// A run stops before an instruction at any of these addresses, and the next goes on. A step does not stop.
        fn set_breakpoints(&mut Self, addresses: impl IntoIterator<Item = u32>);
        /// A run or a step stops before an instruction that would hit one of these, and the next goes on.
        fn set_watchpoints(&mut Self, watchpoints: &[Watchpoint]);
        /// The watchpoint that has stopped the machine where it now is.
        fn watchpoint_hit(&Self) -> Option<&Watchpoint>;

        /// Resets the hart and the devices, and loads the program again. The counts run on.
        fn reset(&mut Self);
        /// How often the guest or [`Self::reset`] has reset the machine.
        fn resets(&Self) -> u64;
        /// The first one is best taken before the first run: any later, it has to look at all of memory.
        fn snapshot(&mut Self) -> Snapshot;
        /// Goes to a snapshot, which must be this machine's. Nothing is printed, read or written twice afterwards.
        fn restore(&mut Self, snapshot: &Snapshot);
    }

    pub(crate) fn new(inner: Inner) -> Self {
        Self { inner, jit: None, portable_floats: false }
    }

    /// Has compiled code compute floats as on a host that is not x86-64. Results never differ.
    pub fn use_portable_floats(&mut self) {
        (self.jit, self.portable_floats) = (None, true);
    }

    /// What the JIT has done, if it has run. The figures vary from run to run.
    pub fn jit_statistics(&self) -> Option<Statistics> {
        self.jit.as_ref().map(|(_, jit)| jit.statistics())
    }

    /// The inner machine, and what runs it up to a cycle.
    pub(crate) fn with_engine(&mut self, engine: Engine) -> (&mut Inner, impl FnMut(&mut Inner, u64) -> Stop) {
        self.jit.take_if(|(made_for, _)| *made_for != engine);
        if self.jit.is_none() && engine != Engine::Interpreter {
            let options = if engine == Engine::Jit { Options::eager() } else { Options::default() };
            self.jit = Some((engine, Box::new(Jit::new(Options { portable_floats: self.portable_floats, ..options }))));
        }
        let jit = &mut self.jit;
        (&mut self.inner, move |inner: &mut Inner, max_cycles| match jit {
            Some((_, jit)) => jit.run(inner, max_cycles),
            None => inner.run(max_cycles),
        })
    }
}
