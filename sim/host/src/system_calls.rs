//! System calls, numbered as Linux's are, plus a few from 1024 up. They come by `ecall` from newlib's libgloss, or by
//! HTIF from programs written for Spike's front-end server, which passes each file name with its length.

use std::io::SeekFrom;

use crate::errno::{Errno, Result};
use crate::files::{Mode, Status};
use crate::{GuestMemory, Host, LONGEST_NAME, Reply, c_string, store, store_words, words};

const MKDIRAT: u32 = 34;
const UNLINKAT: u32 = 35;
const LINKAT: u32 = 37;
const RENAMEAT: u32 = 38;
const FTRUNCATE: u32 = 46;
const FACCESSAT: u32 = 48;
const OPENAT: u32 = 56;
const CLOSE: u32 = 57;
const LSEEK: u32 = 62;
const READ: u32 = 63;
const WRITE: u32 = 64;
const WRITEV: u32 = 66;
const PREAD: u32 = 67;
const PWRITE: u32 = 68;
const FSTATAT: u32 = 79;
const FSTAT: u32 = 80;
const EXIT: u32 = 93;
const EXIT_GROUP: u32 = 94;
const GETTIMEOFDAY: u32 = 169;
const GETPID: u32 = 172;
const BRK: u32 = 214;
const CLOCK_GETTIME64: u32 = 403;
const OPEN: u32 = 1024;
const LINK: u32 = 1025;
const UNLINK: u32 = 1026;
const MKDIR: u32 = 1030;
const ACCESS: u32 = 1033;
const STAT: u32 = 1038;
const LSTAT: u32 = 1039;
const GETMAINVARS: u32 = 2011;

/// `IOV_MAX`.
const MOST_VECTORS: u32 = 1024;

/// A C library's numbers for the flags of `open` and of the `*at` calls. The same bit is newlib's `O_CREAT` and Linux's
/// `O_TRUNC`, so mistaking one library for the other empties files.
#[derive(PartialEq)]
pub(crate) struct Flags {
    /// `AT_FDCWD`.
    working_folder: i32,
    append: u32,
    create: u32,
    truncate: u32,
    exclusive: u32,
    no_follow: u32,
    remove_folder: u32,
}

pub(crate) const NEWLIB: Flags = Flags {
    working_folder: -2,
    append: 0x8,
    create: 0x200,
    truncate: 0x400,
    exclusive: 0x800,
    no_follow: 0x2,
    remove_folder: 0x8,
};

const LINUX: Flags = Flags {
    working_folder: -100,
    append: 0x400,
    create: 0x40,
    truncate: 0x200,
    exclusive: 0x80,
    no_follow: 0x100,
    remove_folder: 0x200,
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Convention {
    Ecall,
    Htif,
}

/// A call's arguments, which are taken in order.
struct Arguments<'a> {
    words: std::slice::Iter<'a, u32>,
    names_have_lengths: bool,
    has_folders: bool,
}

impl Arguments<'_> {
    fn take<const N: usize>(&mut self) -> [u32; N] {
        std::array::from_fn(|_| self.words.next().copied().unwrap_or(0))
    }
}

impl Host {
    /// Serves the `ecall` with `number` in `a7` and `args` in `a0` to `a5`. A failure returns the negated error number.
    pub fn system_call(&mut self, memory: &mut dyn GuestMemory, number: u32, args: [u32; 6], cycles: u64) -> Reply {
        self.logged(memory, |host, memory| host.serve_system_call(memory, Convention::Ecall, number, &args, cycles))
    }

    pub(crate) fn serve_system_call(
        &mut self,
        memory: &mut dyn GuestMemory,
        convention: Convention,
        number: u32,
        words: &[u32],
        cycles: u64,
    ) -> Reply {
        let has_folders = number < OPEN;
        // Of the calls that take no folder, Spike has only `lstat`.
        let names_have_lengths = convention == Convention::Htif && (has_folders || number == LSTAT);
        if names_have_lengths {
            self.flags = &LINUX;
        }
        let arguments = Arguments { words: words.iter(), names_have_lengths, has_folders };
        let reply = self.try_system_call(memory, number, arguments, cycles);
        reply.unwrap_or_else(|error| Reply::Value(-(error as i64) as u64))
    }

    /// What newlib's start-up code expects to find at `sp`: `argc`, then `argv`, an empty environment and an empty
    /// auxiliary vector, as on Linux.
    pub fn argument_block(&self, sp: u32) -> Vec<u8> {
        self.argument_table(sp, 4, 4)
    }

    /// `argc`, `argv` and some null words, each `width` bytes wide, and then the strings, all to lie at `address`.
    fn argument_table(&self, address: u32, width: usize, nulls: usize) -> Vec<u8> {
        let mut words = vec![self.arguments.len() as u32];
        let mut text = Vec::new();
        let text_offset = width * (1 + self.arguments.len() + nulls);
        for argument in &self.arguments {
            words.push(address.wrapping_add((text_offset + text.len()) as u32));
            text.extend(argument.iter().chain(b"\0"));
        }
        words.resize(words.len() + nulls, 0);
        words.into_iter().flat_map(|word| u64::from(word).to_le_bytes().into_iter().take(width)).chain(text).collect()
    }

    fn try_system_call(
        &mut self,
        memory: &mut dyn GuestMemory,
        number: u32,
        mut arguments: Arguments<'_>,
        cycles: u64,
    ) -> Result<Reply> {
        let [a0, a1, a2, a3] = std::array::from_fn(|index| arguments.words.as_slice()[index]);
        let arguments = &mut arguments;
        let value = match number {
            EXIT | EXIT_GROUP => return Ok(Reply::Exit(a0 as i32)),
            WRITE => self.write_file(memory, a0, a1, a2)?,
            WRITEV => self.write_vectors(memory, a0, a1, a2)?,
            READ => self.read_file(memory, a0, a1, a2)?,
            PREAD | PWRITE => {
                let position = self.files.seek(a0, SeekFrom::Current(0))?;
                self.files.seek(a0, SeekFrom::Start(a3.into()))?;
                let done = match number {
                    PREAD => self.read_file(memory, a0, a1, a2),
                    _ => self.write_file(memory, a0, a1, a2),
                };
                self.files.seek(a0, SeekFrom::Start(position)).and(done)?
            }
            OPEN | OPENAT => {
                let (name, [flags]) = (self.name(memory, arguments)?, arguments.take());
                self.files.open(&name, open_mode(flags, if number == OPEN { &NEWLIB } else { self.flags }))?
            }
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
            FTRUNCATE => self.files.set_length(a0, a1).map(|()| 0)?,
            FSTAT => store_status(memory, a1, self.files.status(a0)?)?,
            STAT | LSTAT | FSTATAT => {
                let (name, [address, flags]) = (self.name(memory, arguments)?, arguments.take());
                let follows = number == STAT || number == FSTATAT && flags & self.flags.no_follow == 0;
                store_status(memory, address, self.files.status_of(&name, follows)?)?
            }
            ACCESS | FACCESSAT => {
                let (name, [wanted]) = (self.name(memory, arguments)?, arguments.take());
                let granted = self.files.status_of(&name, true)?.mode >> 6;
                if wanted & 7 & !granted == 0 { 0 } else { return Err(Errno::Denied) }
            }
            UNLINK | UNLINKAT => {
                let (name, [flags]) = (self.name(memory, arguments)?, arguments.take());
                let is_folder = number == UNLINKAT && flags & self.flags.remove_folder != 0;
                if is_folder { self.files.remove_folder(&name) } else { self.files.remove(&name) }.map(|()| 0)?
            }
            MKDIR | MKDIRAT => {
                let name = self.name(memory, arguments)?;
                self.files.make_folder(&name).map(|()| 0)?
            }
            LINK | LINKAT | RENAMEAT => {
                let (from, to) = (self.name(memory, arguments)?, self.name(memory, arguments)?);
                if number == RENAMEAT { self.files.rename(&from, &to) } else { self.files.link(&from, &to) }
                    .map(|()| 0)?
            }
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
            GETMAINVARS => match self.argument_table(a0, 8, 2) {
                table if table.len() > a1 as usize => return Err(Errno::NoMemory),
                table => store(memory, a0, &table).map(|()| 0)?,
            },
            GETPID => 1,
            _ => return Ok(Reply::Unknown),
        };
        Ok(Reply::Value(value.into()))
    }

    /// Takes a file's name, with the folder that it is relative to. That folder's number tells which library calls.
    fn name(&mut self, memory: &dyn GuestMemory, arguments: &mut Arguments<'_>) -> Result<Vec<u8>> {
        let folder = arguments.has_folders.then(|| arguments.take::<1>()[0]);
        let name = c_string(memory, arguments.take::<1>()[0], LONGEST_NAME)?;
        if arguments.names_have_lengths {
            arguments.take::<1>();
        }
        let Some(folder) = folder else { return Ok(name) };
        match [&NEWLIB, &LINUX].into_iter().find(|flags| flags.working_folder == folder as i32) {
            Some(flags) => {
                self.flags = flags;
                Ok(name)
            }
            None => self.files.name_under(folder, name),
        }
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

/// Ports of newlib mix the two numberings, so flags that only one library would pass overrule the `likely` one: Linux's
/// `O_CREAT`, and newlib's `O_APPEND` or its `O_CREAT | O_TRUNC`.
fn open_mode(flags: u32, likely: &Flags) -> Mode {
    let has = |bits: u32| flags & bits == bits;
    let numbers = match likely {
        _ if has(LINUX.create) => &LINUX,
        _ if has(NEWLIB.append) || has(NEWLIB.create | NEWLIB.truncate) => &NEWLIB,
        likely => likely,
    };
    let [append, create, truncate, exclusive] =
        [numbers.append, numbers.create, numbers.truncate, numbers.exclusive].map(has);
    Mode { read: flags & 3 != 1, write: flags & 3 != 0, append, create, truncate, exclusive }
}

/// Fills libgloss's `struct kernel_stat`, which Spike's agrees with, up to the end of its three times. They are zero,
/// since no host clock reaches the guest.
fn store_status(memory: &mut dyn GuestMemory, address: u32, status: Status) -> Result<u32> {
    const MODE: usize = 4;
    const LINKS: usize = 5;
    const SIZE: usize = 12;
    const BLOCK_SIZE: usize = 14;
    const BLOCKS: usize = 16;
    let mut words = [0; 30];
    (words[MODE], words[LINKS], words[BLOCK_SIZE]) = (status.mode, 1, 1024);
    (words[SIZE], words[SIZE + 1]) = (status.length as u32, (status.length >> 32) as u32);
    words[BLOCKS] = status.length.div_ceil(512) as u32;
    store_words(memory, address, &words).map(|()| 0)
}
