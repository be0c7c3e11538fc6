//! The functions of `tickrv.h`, which is generated from this crate. Their comments are the header's.

#![allow(unsafe_code)]
#![allow(clippy::missing_safety_doc, reason = "the header's first lines say it for all")]

mod dpi;
mod handle;
mod settings;
pub mod types;

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::path::Path;
use std::ptr::NonNull;

use tickrv_sim::lockstep::{Checker, Progress};
use tickrv_sim::{Diagnostic, Result, Stop};

use crate::handle::{Handle, State, loaded};
use crate::types::*;

/// The header has it as a pointer that is not to `const`.
type Simulator<'a> = Option<&'a Handle>;

#[inline]
fn enter(simulator: Simulator<'_>, work: impl FnOnce(&mut State) -> Result<Status>) -> Status {
    simulator.map_or(TICKRV_ERROR, |simulator| simulator.enter(work))
}

#[inline]
fn given<T>(pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| Diagnostic::error("a pointer is null"))
}

/// `pointer` is null, or leads to a C string that outlives `'a`.
unsafe fn text<'a>(pointer: *const c_char) -> Result<&'a str> {
    // SAFETY: as the caller promises.
    let text = given((!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }))?;
    text.to_str().map_err(|_| Diagnostic::error(format!("{text:?} is not UTF-8")))
}

/// Such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn tickrv_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// A simulator with no program; null if there is no memory for one.
#[unsafe(no_mangle)]
pub extern "C" fn tickrv_new() -> Option<Box<Handle>> {
    Handle::new().map(Box::new)
}

/// It takes null too.
#[unsafe(no_mangle)]
pub extern "C" fn tickrv_free(simulator: Option<Box<Handle>>) {
    simulator.into_iter().for_each(|simulator| simulator.free());
}

/// Why the last call failed, or what tickrv_load and tickrv_finish have to say. It lasts until the next call.
#[unsafe(no_mangle)]
pub extern "C" fn tickrv_message(simulator: Simulator<'_>) -> *const c_char {
    simulator.map_or(c"there is no simulator".as_ptr(), Handle::message)
}

/// Chooses something for the next tickrv_load, such as "core" and "ibex". The manual lists the keys.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickrv_set(simulator: Simulator<'_>, key: *const c_char, value: *const c_char) -> Status {
    enter(simulator, |state| {
        // SAFETY: the header asks for strings.
        let (key, value) = unsafe { (text(key)?, text(value)?) };
        state.settings.set(key, value).map(|()| TICKRV_OK)
    })
}

/// Makes a new machine at reset, with a program of any format that tickrv runs. Warnings are left as the message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickrv_load(simulator: Simulator<'_>, path: *const c_char) -> Status {
    enter(simulator, |state| {
        // SAFETY: the header asks for a string.
        let loaded = state.settings.load(Path::new(unsafe { text(path) }?))?;
        let warnings: Vec<String> = loaded.warnings().iter().map(Diagnostic::to_string).collect();
        (state.simulator, state.checker, state.exit_code) = (Some(loaded), None, None);
        Ok(state.say(TICKRV_OK, warnings.join("\n")))
    })
}

impl State {
    fn free_running(&mut self) -> Result<&mut tickrv_sim::Simulator> {
        if self.checker.is_some() {
            return Err(Diagnostic::error("the simulator is in lock-step until `tickrv_finish`"));
        }
        self.simulator()
    }

    fn status_of(&mut self, stop: Stop) -> Result<Status> {
        self.exit_code = self.simulator()?.exit_code(stop);
        let status = match stop {
            _ if self.exit_code.is_some() => return Ok(TICKRV_ENDED),
            Stop::Trapped(_) => TICKRV_TRAPPED,
            Stop::Idle { .. } => TICKRV_IDLE,
            _ => return Ok(TICKRV_OK),
        };
        let diagnosis = self.simulator()?.diagnose(stop).map(|it| it.to_string());
        Ok(self.say(status, diagnosis.unwrap_or_default()))
    }
}

/// Runs at full speed until the program stops, a device pauses it, or so many more cycles have passed.
#[unsafe(no_mangle)]
pub extern "C" fn tickrv_run(simulator: Simulator<'_>, max_cycles: u64) -> Status {
    enter(simulator, |state| {
        let simulator = state.free_running()?;
        let stop = simulator.run(simulator.machine.cycles().saturating_add(max_cycles));
        state.status_of(stop)
    })
}

/// Runs one instruction or takes one interrupt, and fills in retired unless that is null. With any other status than
/// TICKRV_OK, nothing has run.
#[unsafe(no_mangle)]
pub extern "C" fn tickrv_step(simulator: Simulator<'_>, retired: Option<&mut MaybeUninit<Retired>>) -> Status {
    enter(simulator, |state| {
        // A step returns after its instruction whether or not a device asks for a pause.
        state.free_running()?.machine.host_mut().console.take_stop();
        match loaded(&mut state.simulator)?.step_into(&mut state.retired) {
            Ok(()) => _ = retired.map(|retired| retired.write((&state.retired).into())),
            Err(stop) => return state.status_of(stop),
        }
        Ok(TICKRV_OK)
    })
}

/// It is an error if the program has not ended by its own choice.
#[unsafe(no_mangle)]
pub extern "C" fn tickrv_exit_code(simulator: Simulator<'_>, code: Option<&mut MaybeUninit<i32>>) -> Status {
    enter(simulator, |state| {
        given(code)?.write(state.exit_code.ok_or_else(|| Diagnostic::error("the program has not exited"))?);
        Ok(TICKRV_OK)
    })
}

fn no_register(number: u32, how: &str) -> Diagnostic {
    Diagnostic::error(format!("there is no register {number:#x} that can be {how}"))
}

fn csr_number(register: u32) -> Option<u16> {
    register.checked_sub(TICKRV_CSR).filter(|&number| number < 0x1000).map(|number| number as u16)
}

#[unsafe(no_mangle)]
pub extern "C" fn tickrv_get_register(
    simulator: Simulator<'_>,
    number: u32,
    value: Option<&mut MaybeUninit<u64>>,
) -> Status {
    enter(simulator, |state| {
        let machine = &state.simulator()?.machine;
        given(value)?.write(match number {
            ..TICKRV_PC => machine.whole_register(number as u8),
            TICKRV_PC => machine.pc().into(),
            TICKRV_CYCLES => machine.cycles(),
            TICKRV_INSTRUCTIONS => machine.instructions(),
            TICKRV_INTERRUPT_LINES => machine.interrupt_lines().into(),
            _ => csr_number(number).and_then(|it| machine.csr(it)).ok_or_else(|| no_register(number, "read"))?.into(),
        });
        Ok(TICKRV_OK)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn tickrv_set_register(simulator: Simulator<'_>, number: u32, value: u64) -> Status {
    enter(simulator, |state| {
        let (machine, word) = (&mut state.simulator()?.machine, value as u32);
        match number {
            ..TICKRV_PC => machine.set_whole_register(number as u8, value),
            TICKRV_PC => machine.set_pc(word),
            TICKRV_INTERRUPT_LINES => machine.set_interrupt_lines(word),
            _ => {
                csr_number(number).and_then(|it| machine.set_csr(it, word)).ok_or_else(|| no_register(number, "set"))?
            }
        }
        Ok(TICKRV_OK)
    })
}

/// size may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickrv_symbol(
    simulator: Simulator<'_>,
    name: *const c_char,
    address: Option<&mut MaybeUninit<u32>>,
    size: Option<&mut MaybeUninit<u32>>,
) -> Status {
    enter(simulator, |state| {
        // SAFETY: the header asks for a string.
        let symbol = state.simulator()?.symbol(unsafe { text(name) }?)?;
        given(address)?.write(symbol.address);
        size.map(|size| size.write(symbol.size));
        Ok(TICKRV_OK)
    })
}

/// Reads memory, but no device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickrv_read(
    simulator: Simulator<'_>,
    address: u32,
    bytes: *mut c_void,
    length: usize,
) -> Status {
    enter(simulator, |state| {
        let (source, target) = (state.simulator()?.read(address, length)?, given(NonNull::new(bytes))?);
        // SAFETY: the caller has room for `length` bytes, and no pointer into the guest's memory.
        unsafe { target.cast::<u8>().as_ptr().copy_from_nonoverlapping(source.as_ptr(), length) };
        Ok(TICKRV_OK)
    })
}

/// Writes RAM or ROM, but no device. In lock-step, this is how to pass on what DMA has written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickrv_write(
    simulator: Simulator<'_>,
    address: u32,
    bytes: *const c_void,
    length: usize,
) -> Status {
    enter(simulator, |state| {
        let (simulator, source) = (state.simulator()?, given(NonNull::new(bytes.cast_mut()))?);
        simulator.read(address, length)?;
        // SAFETY: the caller has `length` bytes there.
        let bytes = unsafe { std::slice::from_raw_parts(source.cast::<u8>().as_ptr(), length) };
        simulator.write(address, bytes).map(|()| TICKRV_OK)
    })
}

/// Maps a device at base, over any memory there. base and size are multiples of 4, and context may be null.
#[unsafe(no_mangle)]
pub extern "C" fn tickrv_attach(
    simulator: Simulator<'_>,
    base: u32,
    size: u32,
    device: Device,
    context: *mut c_void,
) -> Status {
    enter(simulator, |state| {
        let attached = Attached { callback: given(device)?, context: context.expose_provenance() };
        state.simulator()?.machine.attach(base, size, Box::new(attached)).map(|()| TICKRV_OK)
    })
}

/// Checks the next instruction that the RTL has retired. The first call begins the lock-step.
#[unsafe(no_mangle)]
pub extern "C" fn tickrv_check(simulator: Simulator<'_>, rvfi: Option<&Rvfi>) -> Status {
    enter(simulator, |state| {
        let (checker, simulator) = state.lockstep()?;
        Ok(match checker.check(simulator, &given(rvfi)?.into()) {
            Ok(Progress::Running) => TICKRV_OK,
            Ok(Progress::Ended(stop)) => {
                state.exit_code = simulator.exit_code(stop);
                TICKRV_ENDED
            }
            Err(mismatch) => state.say(TICKRV_MISMATCH, mismatch),
        })
    })
}

/// Ends the lock-step, and leaves a summary as the message. It gives TICKRV_ENDED if the program has, and an error after a
/// mismatch or if nothing was checked.
#[unsafe(no_mangle)]
pub extern "C" fn tickrv_finish(simulator: Simulator<'_>) -> Status {
    enter(simulator, |state| {
        let (checker, simulator) = state.lockstep()?;
        let summary = checker.finish(simulator);
        state.exit_code = summary.as_ref().ok().and_then(|summary| simulator.exit_code(summary.stop?));
        state.checker = None;
        summary.map(|summary| state.say(if summary.stop.is_some() { TICKRV_ENDED } else { TICKRV_OK }, summary))
    })
}

impl State {
    #[inline]
    fn lockstep(&mut self) -> Result<(&mut Checker, &mut tickrv_sim::Simulator)> {
        let simulator = loaded(&mut self.simulator)?;
        let checker = match &mut self.checker {
            Some(checker) => checker,
            none => none.insert(Checker::new(simulator, self.settings.lockstep.clone())?),
        };
        Ok((checker, simulator))
    }
}
