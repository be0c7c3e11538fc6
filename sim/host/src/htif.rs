//! Spike's host-target interface. A command is a device in bits 63..56, an operation in 55..48 and a payload below.

use crate::system_calls::Convention;
use crate::{GuestMemory, Host, Reply, Stream, store, words};

const SYSTEM: (u8, u8) = (0, 0);
const READ_CHARACTER: (u8, u8) = (1, 0);
const WRITE_CHARACTER: (u8, u8) = (1, 1);
const PAYLOAD: u64 = (1 << 48) - 1;

impl Host {
    /// Serves a whole command written to `tohost`. A value in the reply goes to `fromhost`; 0 means no answer.
    pub fn htif(&mut self, memory: &mut dyn GuestMemory, command: u64, cycles: u64) -> Reply {
        self.logged(memory, |host, memory| host.serve_htif(memory, command, cycles))
    }

    fn serve_htif(&mut self, memory: &mut dyn GuestMemory, command: u64, cycles: u64) -> Reply {
        let payload = command & PAYLOAD;
        let answer = |payload: u64| Reply::Value(command & !PAYLOAD | payload);
        match ((command >> 56) as u8, (command >> 48) as u8) {
            SYSTEM if payload & 1 == 1 => Reply::Exit(exit_code(payload >> 1)),
            SYSTEM => self.proxy_system_call(memory, payload, cycles).unwrap_or(Reply::Unknown),
            READ_CHARACTER => self.console.read_byte().map_or(Reply::Value(0), |byte| answer(0x100 | u64::from(byte))),
            WRITE_CHARACTER => {
                self.console.write(Stream::Output, &[payload as u8]);
                answer(0x100 | payload & 0xff)
            }
            // `exit(-1)` with the code sign-extended to 64 bits before the shift.
            (0xff, 0xff) if payload & 1 == 1 => Reply::Exit(exit_code(command >> 1)),
            // Spike ignores a command to a device that it lacks.
            _ => Reply::Value(0),
        }
    }

    /// The payload points at 64-bit words: the call's number, which the result replaces, and then its arguments.
    fn proxy_system_call(&mut self, memory: &mut dyn GuestMemory, payload: u64, cycles: u64) -> Option<Reply> {
        let address = u32::try_from(payload).ok()?;
        let block: [u32; 14] = words(memory, address).ok()?;
        let arguments: [u32; 6] = std::array::from_fn(|index| block[2 + 2 * index]);
        match self.serve_system_call(memory, Convention::Htif, block[0], &arguments, cycles) {
            Reply::Value(result) => store(memory, address, &result.to_le_bytes()).ok().map(|()| Reply::Value(1)),
            other => Some(other),
        }
    }
}

/// Narrows a code without turning a failure into a success.
fn exit_code(code: u64) -> i32 {
    if code as i32 == 0 { (code != 0).into() } else { code as i32 }
}
