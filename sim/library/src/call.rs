//! Calls a function of the guest's by its name: see [`Simulator::call`].

mod convention;

use std::ops::Range;

use tickrv_diagnostic::{Diagnostic, Result};
pub use tickrv_image::{Prototype, Scalar, Type};
use tickrv_isa::register::{GP, SP};
use tickrv_machine::{MSTATUS, Stop};

use self::convention::Convention;
use crate::Simulator;

/// What is left for the function's own stack, at least, between its buffers and the program's data.
const LEAST_STACK: u64 = 1024;
const FLOAT_STATUS: u32 = 3 << 13;
const FLOAT_STATUS_INITIAL: u32 = 1 << 13;

/// One argument of a call. It is converted to its parameter's type.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// Also an address.
    Integer(i128),
    /// For a `float` or a `double`.
    Float(f64),
    /// The function gets the address of a copy, and the bytes then become what it has left there.
    Buffer {
        /// The contents.
        bytes: Vec<u8>,
        /// What they are an array of, if that is known. It must be what the parameter points to.
        element: Option<Scalar>,
    },
    /// The same buffer as the earlier argument of this index.
    Alias(usize),
}

/// What a function returns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// Nothing.
    Void,
    /// Also an address.
    Integer(i128),
    /// A `float` or a `double`.
    Float(f64),
}

/// What a call comes to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Returned {
    /// The function's.
    pub value: Value,
    /// From its first instruction to its return, with the interrupts that came between.
    pub cycles: u64,
    /// Likewise.
    pub instructions: u64,
}

/// Why a call has no result.
#[derive(Debug)]
pub enum CallError {
    /// Nothing was called.
    Refused(Diagnostic),
    /// The guest stopped before the function had returned.
    Stopped(Stop, Diagnostic),
}

impl From<Diagnostic> for CallError {
    fn from(error: Diagnostic) -> Self {
        Self::Refused(error)
    }
}

impl Simulator {
    /// If the machine is at reset and the program has a `main`, runs up to that, for at most `max_cycles`. Start-up code
    /// sets variables up, and so undoes what is written to them before.
    pub fn start_up(&mut self, max_cycles: u64) -> Result<(), CallError> {
        let main = self.program.symbol("main").map(|main| main.address).filter(|_| self.machine.cycles() == 0);
        let outcome = main.map_or(Ok(()), |main| self.run_until_address(main, max_cycles));
        outcome.map_err(|stop| self.unfinished(stop, "the start-up code did not reach `main`"))
    }

    /// Calls a function, after [`Self::start_up`], and lets it run for at most `max_cycles`. The types are those of
    /// `prototype`, or else of the debug information, or else all `int`. Whatever happens, the registers and the pc are
    /// then as before, so the program can go on.
    pub fn call(
        &mut self,
        name: &str,
        arguments: &mut [Argument],
        prototype: Option<Prototype>,
        max_cycles: u64,
    ) -> Result<Returned, CallError> {
        let in_call =
            |error: Diagnostic| Diagnostic { message: format!("cannot call `{name}`: {}", error.message), ..error };
        let (address, prototype) = self.find_function(name, prototype)?;
        let prototype = convention::complete(prototype, arguments).map_err(in_call)?;
        self.start_up(max_cycles)?;
        let caller = self.machine.inner.enter_call(address);
        let caller = caller.ok_or_else(|| in_call(Diagnostic::error("there is no free address to return to")))?;
        let outcome = self.pass(&prototype, arguments).map_err(|error| in_call(error).into()).and_then(|buffers| {
            let (cycles, instructions) = (self.machine.cycles(), self.machine.instructions());
            let stop = self.run(cycles.saturating_add(max_cycles));
            if stop != Stop::Breakpoint || self.machine.pc() != caller.return_address {
                return Err(self.unfinished(stop, &format!("`{name}` did not return")));
            }
            for (argument, address) in arguments.iter_mut().zip(buffers) {
                if let Argument::Buffer { bytes, .. } = argument {
                    let length = bytes.len();
                    bytes.copy_from_slice(self.read(address, length)?);
                }
            }
            Ok(Returned {
                value: self.convention().result(&self.machine, prototype.result),
                cycles: self.machine.cycles() - cycles,
                instructions: self.machine.instructions() - instructions,
            })
        });
        self.machine.inner.leave_call(caller);
        outcome
    }

    fn find_function(&mut self, name: &str, given: Option<Prototype>) -> Result<(u32, Option<Prototype>)> {
        if let Some((address, known)) = self.callees.get(name) {
            return Ok((*address, given.or_else(|| known.clone())));
        }
        let symbol = self.symbol(name)?;
        if !self.program.section_at(symbol.address).is_some_and(|section| section.is_executable()) {
            return Err(Diagnostic::error(format!("`{name}` is not a function")));
        } else if !symbol.global {
            let note = "a compiler may change how such a function takes its arguments";
            return Err(Diagnostic::error(format!("`{name}` is static, and so cannot be called")).with_note(note));
        }
        let callee = (symbol.address, self.program.elf().and_then(|elf| elf.prototype(&symbol)));
        self.callees.insert(name.to_owned(), callee);
        self.find_function(name, given)
    }

    fn convention(&self) -> Convention {
        Convention::of(self.program.elf().map_or(0, |elf| elf.flags))
    }

    /// Sets the registers and the stack up, and gives each buffer's address.
    fn pass(&mut self, prototype: &Prototype, arguments: &[Argument]) -> Result<Vec<u32>> {
        if self.program.symbol("main").is_none() {
            self.set_up_in_place_of_start_up_code();
        }
        let (free, sp) = (self.free_memory(), u64::from(self.machine.register(SP)));
        let is_stack_there = free.contains(&sp.wrapping_sub(1));
        let mut top = if is_stack_there { sp } else { free.end };
        let mut addresses: Vec<u32> = Vec::with_capacity(arguments.len());
        for argument in arguments {
            addresses.push(match argument {
                Argument::Buffer { bytes, .. } => {
                    top = top.saturating_sub(bytes.len() as u64) & !15;
                    if top < free.start + LEAST_STACK {
                        let room = free.end - free.start;
                        return Err(Diagnostic::error(format!(
                            "its arrays do not fit in the {room} bytes of free memory"
                        )));
                    }
                    self.write(top as u32, bytes)?;
                    top as u32
                }
                Argument::Alias(index) => addresses[*index],
                Argument::Integer(_) | Argument::Float(_) => 0,
            });
        }
        let on_stack = self.convention().pass(&mut self.machine, &prototype.parameters, arguments, &addresses);
        let sp = (if is_stack_there || sp == 0 { top } else { sp } as u32).wrapping_sub(on_stack.len() as u32) & !15;
        self.write(sp, &on_stack)?;
        self.machine.set_register(SP, sp);
        Ok(addresses)
    }

    /// From the end of the program's data to the end of that memory.
    fn free_memory(&self) -> Range<u64> {
        let start = self.machine.host().heap_start;
        start.into()..self.machine.board().memory_at(start).map_or(start.into(), |memory| memory.end())
    }

    fn set_up_in_place_of_start_up_code(&mut self) {
        if let Some(pointer) = self.program.symbol("__global_pointer$").filter(|_| self.machine.register(GP) == 0) {
            self.machine.set_register(GP, pointer.address);
        }
        if let Some(status) = self.machine.csr(MSTATUS).filter(|status| status & FLOAT_STATUS == 0) {
            self.machine.set_csr(MSTATUS, status | FLOAT_STATUS_INITIAL);
        }
    }

    fn unfinished(&self, stop: Stop, what: &str) -> CallError {
        let place = self.describe(self.machine.pc());
        let why = match stop {
            Stop::Exited { code, .. } => format!("the program ended with exit code {code}"),
            Stop::Idle { .. } => format!("it is idle at {place}"),
            Stop::Trapped(_) => "it trapped".to_owned(),
            Stop::CycleLimit => format!("it reached the cycle limit at {place}"),
            Stop::Breakpoint | Stop::Interrupted => format!("it was stopped at {place}"),
        };
        let error = Diagnostic::error(format!("{what}: {why}"));
        CallError::Stopped(stop, self.diagnose(stop).into_iter().fold(error, Diagnostic::with))
    }
}
