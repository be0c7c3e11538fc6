//! The guest's standard streams, shared by host calls and devices.

use std::io::{self, BufRead, BufReader, Read, Write};

use crate::{ReplayLog, Reply};

const BUFFER_SIZE: usize = 64 * 1024;

/// A source of console input.
pub trait Input: Read + Send {
    /// Whether a device that is polled for input should read now. Only a terminal ever says no: waiting for a slow pipe
    /// is what keeps the counts independent of the host's timing.
    fn is_ready(&mut self) -> bool {
        true
    }
}

impl Input for io::Empty {}
impl Input for &'static [u8] {}
impl Input for io::Cursor<Vec<u8>> {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

/// What came of a look at the input.
#[derive(Clone, Copy)]
pub(crate) enum Polled {
    Byte(u8),
    /// It is live, and nothing has come.
    NotYet,
    /// It is a stream, which was not to be waited for.
    Unread,
    Ended,
}

impl Polled {
    fn byte(self) -> Option<u8> {
        if let Self::Byte(byte) = self { Some(byte) } else { None }
    }
}

/// See [`Console::watch`].
pub type OutputWatcher = Box<dyn FnMut(&[u8]) -> bool + Send>;

pub struct Console {
    input: BufReader<Box<dyn Input>>,
    input_ended: bool,
    is_live: bool,
    watcher: Option<OutputWatcher>,
    pub(crate) asks_to_stop: bool,
    output: Box<dyn Write + Send>,
    error: Box<dyn Write + Send>,
    /// One buffer serves both streams, so that their order is kept.
    pending: Vec<u8>,
    pending_stream: Stream,
    failure: Option<io::Error>,
    pub(crate) replay_log: Option<Box<ReplayLog>>,
}

impl Console {
    pub fn new(input: Box<dyn Input>, output: Box<dyn Write + Send>, error: Box<dyn Write + Send>) -> Self {
        Self {
            input: BufReader::new(input),
            input_ended: false,
            is_live: false,
            watcher: None,
            asks_to_stop: false,
            output,
            error,
            pending: Vec::new(),
            pending_stream: Stream::Output,
            failure: None,
            replay_log: None,
        }
    }

    /// From now on, keeps a [`ReplayLog`].
    pub fn start_replay_log(&mut self) {
        self.replay_log.get_or_insert_default();
    }

    pub fn replay_log(&self) -> Option<&ReplayLog> {
        self.replay_log.as_deref()
    }

    pub fn replay_log_mut(&mut self) -> Option<&mut ReplayLog> {
        self.replay_log.as_deref_mut()
    }

    /// Has `watcher` see all that the guest prints, as it does. If that gives true, the machine stops with a breakpoint.
    pub fn watch(&mut self, watcher: Option<OutputWatcher>) {
        self.watcher = watcher;
    }

    /// Whether the watcher has given true, or a device has asked for a pause, since [`Self::take_stop`].
    #[inline]
    pub fn asks_to_stop(&self) -> bool {
        self.asks_to_stop
    }

    pub fn take_stop(&mut self) -> bool {
        std::mem::take(&mut self.asks_to_stop)
    }

    /// Says that the input comes in the guest's own time, as a terminal's does, and is never to be waited for.
    pub fn set_live(&mut self) {
        self.is_live = true;
    }

    /// Reads the input, or else the log if the machine has been here before.
    fn logged(&mut self, read: impl FnOnce(&mut Self) -> Polled) -> Polled {
        if let Some((reply, _)) = self.replay_log_mut().and_then(ReplayLog::replay) {
            return match reply {
                Reply::Value(number @ ..0x100) => Polled::Byte(number as u8),
                Reply::Value(0x100) => Polled::NotYet,
                Reply::Value(_) => Polled::Unread,
                _ => Polled::Ended,
            };
        }
        let polled = read(self);
        let reply = match polled {
            Polled::Byte(byte) => Reply::Value(byte.into()),
            Polled::NotYet => Reply::Value(0x100),
            Polled::Unread => Reply::Value(0x101),
            Polled::Ended => Reply::Unknown,
        };
        self.replay_log.iter_mut().for_each(|log| log.record(reply, Vec::new()));
        polled
    }

    #[inline]
    pub fn write(&mut self, stream: Stream, bytes: &[u8]) {
        if self.replay_log.as_mut().is_some_and(|log| !log.advance()) {
            return;
        }
        self.asks_to_stop |= self.watcher.as_mut().is_some_and(|watcher| watcher(bytes));
        if stream != self.pending_stream || self.pending.len() + bytes.len() > BUFFER_SIZE {
            self.flush();
            self.pending_stream = stream;
            if bytes.len() > BUFFER_SIZE {
                return self.send(bytes);
            }
        }
        self.pending.extend_from_slice(bytes);
    }

    pub fn flush(&mut self) {
        if !self.pending.is_empty() {
            let mut pending = std::mem::take(&mut self.pending);
            self.send(&pending);
            pending.clear();
            self.pending = pending;
        }
    }

    /// The first failure to write the output stream. The guest is not told, so that its counts do not depend on it.
    pub fn failure(&self) -> Option<&io::Error> {
        self.failure.as_ref()
    }

    fn send(&mut self, bytes: &[u8]) {
        let send_to = |sink: &mut dyn Write| sink.write_all(bytes).and_then(|()| sink.flush());
        match self.pending_stream {
            Stream::Output if self.failure.is_none() => self.failure = send_to(&mut self.output).err(),
            Stream::Output => {}
            // A broken error stream leaves nowhere to complain.
            Stream::Error => drop(send_to(&mut self.error)),
        }
    }

    /// Whether a read has met the end of the input.
    pub fn has_input_ended(&self) -> bool {
        self.input_ended
    }

    /// Waits for the next byte. `None` is the end of the input.
    pub fn read_byte(&mut self) -> Option<u8> {
        self.logged(|it| it.next_byte().map_or(Polled::Ended, Polled::Byte)).byte()
    }

    fn next_byte(&mut self) -> Option<u8> {
        if self.input_ended {
            return None;
        }
        if self.input.buffer().is_empty() {
            // The guest's prompt must show before the wait.
            self.flush();
        }
        let byte = self.input.fill_buf().ok().and_then(|bytes| bytes.first().copied());
        self.input.consume(1);
        self.input_ended = byte.is_none();
        byte
    }

    /// As `read_byte`, but it does not wait for a person to type.
    pub fn poll_byte(&mut self) -> Option<u8> {
        self.poll(true).byte()
    }

    /// Takes a byte of live input if one has come, and of a stream if `may_wait`.
    pub(crate) fn poll(&mut self, may_wait: bool) -> Polled {
        self.logged(|it| {
            if it.input_ended {
                Polled::Ended
            } else if it.input.buffer().is_empty() && !it.input.get_mut().is_ready() {
                it.is_live = true;
                it.flush();
                Polled::NotYet
            } else if may_wait || it.is_live {
                it.next_byte().map_or(Polled::Ended, Polled::Byte)
            } else {
                Polled::Unread
            }
        })
    }

    /// Reads up to the end of a line, as a terminal does. Where a pipe's chunks happen to end has no effect.
    pub fn read_line(&mut self, longest: usize) -> Vec<u8> {
        let mut line = Vec::new();
        while line.len() < longest
            && line.last() != Some(&b'\n')
            && let Some(byte) = self.read_byte()
        {
            line.push(byte);
        }
        line
    }
}

/// A console with no input, whose output is dropped.
impl Default for Console {
    fn default() -> Self {
        Self::new(Box::new(io::empty()), Box::new(io::sink()), Box::new(io::sink()))
    }
}
