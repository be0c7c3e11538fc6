//! The system calls of newlib's libgloss for RISC-V, which are numbered as Linux's are, plus a few from 1024 up.

use std::io::SeekFrom;

use crate::errno::{Errno, Result};
use crate::files::Mode;
use crate::{GuestMemory, Host, LONGEST_NAME, Reply, c_string, store_words, words};

const UNLINKAT: u32 = 35;
const OPENAT: u32 = 56;
const CLOSE: u32 = 57;
const LSEEK: u32 = 62;
const READ: u32 = 63;
const WRITE: u32 = 64;
const WRITEV: u32 = 66;
const FSTAT: u32 = 80;
const EXIT: u32 = 93;
const EXIT_GROUP: u32 = 94;
const GETTIMEOFDAY: u32 = 169;
const GETPID: u32 = 172;
const BRK: u32 = 214;
const CLOCK_GETTIME64: u32 = 403;
const OPEN: u32 = 1024;
const UNLINK: u32 = 1026;
const ACCESS: u32 = 1033;
const STAT: u32 = 1038;

/// `IOV_MAX`.
const MOST_VECTORS: u32 = 1024;

impl Host {
    /// Serves the `ecall` with `number` in `a7` and `args` in `a0` to `a5`. A failure returns the negated error number.
    pub fn system_call(&mut self, memory: &mut dyn GuestMemory, number: u32, args: [u32; 6], cycles: u64) -> Reply {
        self.taped(memory, |host, memory| {
            let reply = host.try_system_call(memory, number, args, cycles);
            reply.unwrap_or_else(|error| Reply::Value(-(error as i64) as u64))
        })
    }

    /// What newlib's start-up code expects to find at `sp`: `argc`, then `argv`, an empty environment and an empty
    /// auxiliary vector, as on Linux.
    pub fn argument_block(&self, sp: u32) -> Vec<u8> {
        let mut words = vec![self.arguments.len() as u32];
        let mut text = Vec::new();
        let text_offset = 4 * (self.arguments.len() + 5);
        for argument in &self.arguments {
            words.push(sp.wrapping_add((text_offset + text.len()) as u32));
            text.extend(argument.iter().chain(b"\0"));
        }
        words.extend([0; 4]);
        words.into_iter().flat_map(u32::to_le_bytes).chain(text).collect()
    }

    fn try_system_call(
        &mut self,
        memory: &mut dyn GuestMemory,
        number: u32,
        [a0, a1, a2, ..]: [u32; 6],
        cycles: u64,
    ) -> Result<Reply> {
        let name_at = |address: u32| c_string(memory, address, LONGEST_NAME);
        let value = match number {
            EXIT | EXIT_GROUP => return Ok(Reply::Exit(a0 as i32)),
            WRITE => self.write_file(memory, a0, a1, a2)?,
            WRITEV => self.write_vectors(memory, a0, a1, a2)?,
            READ => self.read_file(memory, a0, a1, a2)?,
            OPEN => self.files.open(&name_at(a0)?, open_mode(a1, false))?,
            OPENAT => self.files.open(&name_at(a1)?, open_mode(a2, true))?,
            CLOSE => self.files.close(a0).map(|()| 0)?,
            LSEEK => {
                let to = match (a2, a1 as i32) {
                    (0, 0..) => SeekFrom::Start(a1.into()),
                    (1, offset) => SeekFrom::Current(offset.into()),
                    (2, offset) => SeekFrom::End(offset.into()),
                    _ => return Err(Errno::Invalid),
                };
                i32::try_from(self.files.seek(a0, to)?).map_err(|_| Errno::TooLarge)? as u32
            }
            FSTAT => store_status(memory, a1, self.files.length(a0)?)?,
            STAT => {
                let length = self.files.length_of(&name_at(a0)?)?;
                store_status(memory, a1, Some(length))?
            }
            ACCESS => self.files.length_of(&name_at(a0)?).map(|_| 0)?,
            UNLINK => self.files.remove(&name_at(a0)?).map(|()| 0)?,
            UNLINKAT => self.files.remove(&name_at(a1)?).map(|()| 0)?,
            BRK => {
                // A request that cannot be met, such as 0, returns the break as it stands.
                if (self.heap_start..=self.heap_limit).contains(&a0) {
                    self.heap_break = Some(a0);
                }
                self.heap_break.unwrap_or(self.heap_start)
            }
            GETTIMEOFDAY | CLOCK_GETTIME64 => {
                let time = self.time(cycles);
                let [low, high] = [time.as_secs() as u32, (time.as_secs() >> 32) as u32];
                match number {
                    GETTIMEOFDAY => store_words(memory, a0, &[low, high, time.subsec_micros()]).map(|()| 0)?,
                    _ => store_words(memory, a1, &[low, high, time.subsec_nanos(), 0]).map(|()| 0)?,
                }
            }
            GETPID => 1,
            _ => return Ok(Reply::Unknown),
        };
        Ok(Reply::Value(value.into()))
    }

    fn write_vectors(&mut self, memory: &dyn GuestMemory, handle: u32, vectors: u32, count: u32) -> Result<u32> {
        if count > MOST_VECTORS {
            return Err(Errno::Invalid);
        }
        (0..count).try_fold(0_u32, |total, index| {
            let [address, length] = words(memory, vectors.wrapping_add(8 * index))?;
            Ok(total.saturating_add(self.write_file(memory, handle, address, length)?))
        })
    }
}

/// newlib and Linux number the flags differently, and both are met. Bit 6 is Linux's `O_CREAT`, which newlib never
/// sets. Without it, `openat` is taken as Linux's unless the flags are those of newlib's `fopen` for "w" or "a".
fn open_mode(flags: u32, is_openat: bool) -> Mode {
    let has = |bits: u32| flags & bits == bits;
    let is_linux = has(0x40) || is_openat && !has(0x600) && !has(0x8);
    let [append, create, truncate, exclusive] =
        if is_linux { [0x400, 0x40, 0x200, 0x80] } else { [0x8, 0x200, 0x400, 0x800] }.map(has);
    Mode { read: flags & 3 != 1, write: flags & 3 != 0, append, create, truncate, exclusive }
}

/// Fills libgloss's `struct kernel_stat` for a file of `length` bytes, or for a terminal. The structure is 104 bytes
/// long where `time_t` has 32 bits, and its times are all zero, so no more is written.
fn store_status(memory: &mut dyn GuestMemory, address: u32, length: Option<u64>) -> Result<u32> {
    const MODE: usize = 4;
    const LINKS: usize = 5;
    const SIZE: usize = 12;
    const BLOCK_SIZE: usize = 14;
    let mut status = [0; 26];
    status[MODE] = if length.is_some() { 0o100_644 } else { 0o020_620 };
    status[LINKS] = 1;
    status[SIZE] = length.unwrap_or(0) as u32;
    status[SIZE + 1] = (length.unwrap_or(0) >> 32) as u32;
    status[BLOCK_SIZE] = 1024;
    store_words(memory, address, &status).map(|()| 0)
}
