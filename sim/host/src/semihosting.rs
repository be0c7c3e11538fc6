//! RISC-V semihosting, whose operations are those of Arm's "Semihosting for AArch32 and AArch64", with 32-bit fields.

use std::io::{Cursor, SeekFrom};

use crate::errno::{Errno, Result};
use crate::files::{Mode, Open};
use crate::{GuestMemory, Host, LONGEST_NAME, Reply, Stream, bytes, c_string, store, store_words, words};

const OPEN: u32 = 0x01;
const CLOSE: u32 = 0x02;
const WRITEC: u32 = 0x03;
const WRITE0: u32 = 0x04;
const WRITE: u32 = 0x05;
const READ: u32 = 0x06;
const READC: u32 = 0x07;
const ISERROR: u32 = 0x08;
const ISTTY: u32 = 0x09;
const SEEK: u32 = 0x0a;
const FLEN: u32 = 0x0c;
const TMPNAM: u32 = 0x0d;
const REMOVE: u32 = 0x0e;
const RENAME: u32 = 0x0f;
const CLOCK: u32 = 0x10;
const TIME: u32 = 0x11;
const SYSTEM: u32 = 0x12;
const ERRNO: u32 = 0x13;
const GET_CMDLINE: u32 = 0x15;
const HEAPINFO: u32 = 0x16;
const EXIT: u32 = 0x18;
const EXIT_EXTENDED: u32 = 0x20;
const ELAPSED: u32 = 0x30;
const TICKFREQ: u32 = 0x31;
// Ours, in the range that the specification leaves to applications.
/// 1 once a read has met the end of the console's input, which a UART cannot tell of.
const INPUT_ENDED: u32 = 0x100;
/// The size of [`Host::argument_block`].
const ARGUMENTS_SIZE: u32 = 0x101;
/// Stores that block at the parameter.
const ARGUMENTS: u32 = 0x102;

/// `slti zero, zero, 0x748`, a HINT for custom use, which hardware runs as a no-op. Here it is a semihosting call with
/// the operation in `a2`, so that `a0` can hold the result that is to stand where no host answers.
pub const SEMIHOSTING_HINT: u32 = 0x7480_2013;

/// `ADP_Stopped_ApplicationExit`: every other reason for stopping is a failure.
const APPLICATION_EXIT: u32 = 0x2_0026;
/// The magic number, then the bits for `EXIT_EXTENDED` and for a separate error stream.
const FEATURES: &[u8] = b"SHFB\x03";
/// `ELAPSED` counts microseconds: picolibc's `clock` returns it unscaled, and that is its `CLOCKS_PER_SEC` on RISC-V.
const TICKS_A_SECOND: u32 = 1_000_000;
const FAILED: u32 = u32::MAX;

impl Host {
    /// Serves the semihosting call with `operation` in `a0` and `parameter` in `a1`.
    pub fn semihost(&mut self, memory: &mut dyn GuestMemory, operation: u32, parameter: u32, cycles: u64) -> Reply {
        self.logged(memory, |host, memory| {
            host.try_semihost(memory, operation, parameter, cycles).unwrap_or_else(|error| {
                host.last_error = Some(error);
                Reply::Value(FAILED.into())
            })
        })
    }

    fn try_semihost(&mut self, memory: &mut dyn GuestMemory, operation: u32, block: u32, cycles: u64) -> Result<Reply> {
        let value = match operation {
            EXIT => return Ok(Reply::Exit((block != APPLICATION_EXIT).into())),
            EXIT_EXTENDED => {
                let [reason, code] = words(memory, block)?;
                return Ok(Reply::Exit(if reason == APPLICATION_EXIT { code as i32 } else { 1 }));
            }
            OPEN => {
                let [address, mode, length] = words(memory, block)?;
                self.open_by_mode(name(memory, address, length)?, mode)?
            }
            CLOSE => self.files.close(word(memory, block)?).map(|()| 0)?,
            WRITEC => {
                self.console.write(Stream::Output, bytes(memory, block, 1)?);
                0
            }
            WRITE0 => {
                self.console.write(Stream::Output, &c_string(memory, block, u32::MAX)?);
                0
            }
            // These two return the count that was *not* transferred, even when they fail.
            WRITE | READ => {
                let [handle, address, length] = words(memory, block)?;
                let done = match operation {
                    WRITE => self.write_file(memory, handle, address, length),
                    _ => self.read_file(memory, handle, address, length),
                };
                self.last_error = done.err().or(self.last_error);
                length - done.unwrap_or(0)
            }
            READC => self.console.read_byte().map_or(FAILED, u32::from),
            ISERROR => word(memory, block)? >> 31,
            ISTTY => self.files.status(word(memory, block)?)?.is_terminal().into(),
            SEEK => {
                let [handle, position] = words(memory, block)?;
                self.files.seek(handle, SeekFrom::Start(position.into())).map(|_| 0)?
            }
            FLEN => {
                let length = self.files.status(word(memory, block)?)?.length;
                i32::try_from(length).map_err(|_| Errno::TooLarge)? as u32
            }
            TMPNAM => {
                let [address, identifier, room] = words(memory, block)?;
                store_text(memory, address, room, format!("tickrv-{:02x}.tmp", identifier as u8).as_bytes())?;
                0
            }
            REMOVE => {
                let [address, length] = words(memory, block)?;
                self.files.remove(name(memory, address, length)?).map(|()| 0)?
            }
            RENAME => {
                let [from, from_length, to, to_length] = words(memory, block)?;
                self.files.rename(name(memory, from, from_length)?, name(memory, to, to_length)?).map(|()| 0)?
            }
            CLOCK => (self.time(cycles).as_millis() / 10) as u32,
            TIME => self.time(cycles).as_secs() as u32,
            ELAPSED => store(memory, block, &(self.time(cycles).as_micros() as u64).to_le_bytes()).map(|()| 0)?,
            TICKFREQ => TICKS_A_SECOND,
            SYSTEM => return Err(Errno::NotPermitted),
            ERRNO => self.last_error.map_or(0, |error| error as u32),
            GET_CMDLINE => {
                let [address, room] = words(memory, block)?;
                let line = self.command_line();
                store_text(memory, address, room, &line)?;
                store_words(memory, block, &[address, line.len() as u32]).map(|()| 0)?
            }
            ARGUMENTS_SIZE => self.argument_block(0).len() as u32,
            ARGUMENTS => store(memory, block, &self.argument_block(block)).map(|()| 0)?,
            INPUT_ENDED => self.console.has_input_ended().into(),
            // Zeros tell the C library to keep the heap and stack that it was linked with.
            HEAPINFO => word(memory, block).and_then(|address| store_words(memory, address, &[0; 4])).map(|()| 0)?,
            _ => return Ok(Reply::Unknown),
        };
        Ok(Reply::Value(value.into()))
    }

    /// `mode` indexes r, rb, r+, r+b, w, wb, w+, w+b, a, ab, a+, a+b.
    fn open_by_mode(&mut self, name: &[u8], mode: u32) -> Result<u32> {
        let update = mode & 2 != 0;
        let writing = Mode { read: update, write: true, create: true, ..Mode::default() };
        match (name, mode) {
            (_, 12..) => Err(Errno::Invalid),
            (b":tt", 0..4) => self.files.insert(Open::Input),
            (b":tt", 4..8) => self.files.insert(Open::Output(Stream::Output)),
            (b":tt", _) => self.files.insert(Open::Output(Stream::Error)),
            (b":semihosting-features", 0..2) => self.files.insert(Open::Constant(Cursor::new(FEATURES))),
            (b":semihosting-features", _) => Err(Errno::Denied),
            (_, 0..4) => self.files.open(name, Mode { read: true, write: update, ..Mode::default() }),
            (_, 4..8) => self.files.open(name, Mode { truncate: true, ..writing }),
            (_, _) => self.files.open(name, Mode { append: true, ..writing }),
        }
    }

    /// The arguments as one string, quoted as newlib's start-up code expects.
    fn command_line(&self) -> Vec<u8> {
        let quoted = |argument: &Vec<u8>| {
            let is_plain = !argument.contains(&b' ') && !matches!(argument.first(), None | Some(b'"' | b'\''));
            let quote: &[u8] = if argument.contains(&b'"') { b"'" } else { b"\"" };
            if is_plain { argument.clone() } else { [quote, argument, quote].concat() }
        };
        self.arguments.iter().map(quoted).collect::<Vec<_>>().join(&b' ')
    }
}

fn word(memory: &dyn GuestMemory, address: u32) -> Result<u32> {
    words(memory, address).map(|[word]| word)
}

fn name(memory: &dyn GuestMemory, address: u32, length: u32) -> Result<&[u8]> {
    if length > LONGEST_NAME {
        return Err(Errno::NameTooLong);
    }
    // Some libraries count the terminating NUL.
    let name = bytes(memory, address, length)?;
    Ok(name.strip_suffix(b"\0").unwrap_or(name))
}

/// Stores `text` and a NUL, if they fit in `room` bytes.
fn store_text(memory: &mut dyn GuestMemory, address: u32, room: u32, text: &[u8]) -> Result<()> {
    if text.len() >= room as usize { Err(Errno::Invalid) } else { store(memory, address, &[text, b"\0"].concat()) }
}
