//! Serves GDB's remote protocol on the loopback interface.

mod program_file;
mod registers;
mod socket;
mod target;

use gdbstub::conn::Connection;
use gdbstub::stub::state_machine::GdbStubStateMachine;
use gdbstub::stub::{DisconnectReason, GdbStub};
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_machine::{Machine, Stop};

use crate::Runner;
use crate::history::{History, StopReason};
use socket::Client;
pub use socket::Listener;
use target::Debuggee;

/// GDB moves memory in packets of up to this size.
const PACKET_BYTES: usize = 1 << 16;

pub struct Session<'a> {
    pub listener: Listener,
    pub max_cycles: u64,
    /// The ELF file to offer a GDB that was started without one.
    pub elf: Option<&'a [u8]>,
    /// Whether float registers have 64 bits.
    pub shows_doubles: bool,
    /// Called every few milliseconds. The session ends if it gives false.
    pub goes_on: &'a mut dyn FnMut() -> bool,
}

/// Waits for GDB, and does as it asks. If it detaches, the guest runs on to its end. If it kills the guest or goes
/// away, the run counts as interrupted.
pub fn serve(session: Session<'_>, machine: &mut Machine, engine: Runner<'_>) -> Result<Stop> {
    let Session { listener, max_cycles, elf, shows_doubles, goes_on } = session;
    let Some(client) = listener.accept(goes_on) else {
        return Ok(Stop::Interrupted);
    };
    let mut debuggee = Debuggee::new(History::new(machine, engine, max_cycles), elf, shows_doubles);
    let reason = converse(client, &mut debuggee, goes_on)
        .map_err(|cause| Diagnostic::error(format!("the session with GDB failed: {cause}")))?;
    let (verdict, mut history) = (debuggee.verdict(), debuggee.history);
    if reason != DisconnectReason::Disconnect {
        return Ok(verdict.unwrap_or(Stop::Interrupted));
    }
    (history.breakpoints, history.watchpoints) = (Vec::new(), Vec::new());
    match history.resume(goes_on) {
        StopReason::Stopped(stop) => Ok(stop),
        _ => Ok(Stop::Interrupted),
    }
}

fn converse(
    client: Client,
    debuggee: &mut Debuggee<'_>,
    goes_on: &mut dyn FnMut() -> bool,
) -> Result<DisconnectReason, Box<dyn std::error::Error>> {
    let mut state = GdbStub::builder(client).packet_buffer_size(PACKET_BYTES).build()?.run_state_machine(debuggee)?;
    loop {
        state = match state {
            GdbStubStateMachine::Idle(mut stub) => {
                let Some(byte) = stub.borrow_conn().read(goes_on) else {
                    return Ok(DisconnectReason::Kill);
                };
                stub.incoming_data(debuggee, byte)?
            }
            GdbStubStateMachine::Running(mut stub) => {
                let client = stub.borrow_conn();
                client.send();
                match debuggee.go(&mut || goes_on() && client.is_silent()) {
                    Some(reason) => stub.report_stop(debuggee, reason)?,
                    None => match client.read(&mut || false) {
                        Some(byte) => stub.incoming_data(debuggee, byte)?,
                        None => return Ok(DisconnectReason::Kill),
                    },
                }
            }
            GdbStubStateMachine::CtrlCInterrupt(stub) => stub.interrupt_handled(debuggee, Some(target::INTERRUPT))?,
            GdbStubStateMachine::Disconnected(mut stub) => {
                if stub.get_reason() == DisconnectReason::Kill {
                    // GDB waits for this after `vKill`, and gdbstub sends it only in extended mode.
                    let Ok(()) = stub.borrow_conn().write_all(b"$OK#9a");
                }
                stub.borrow_conn().close();
                return Ok(stub.get_reason());
            }
        };
    }
}
