//! The guest's standard streams, shared by host calls and devices.

use std::io::{self, BufRead, BufReader, Read, Write};

use crate::{Reply, Tape};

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

pub struct Console {
    input: BufReader<Box<dyn Input>>,
    input_ended: bool,
    output: Box<dyn Write + Send>,
    error: Box<dyn Write + Send>,
    /// One buffer serves both streams, so that their order is kept.
    pending: Vec<u8>,
    pending_stream: Stream,
    failure: Option<io::Error>,
    pub(crate) tape: Option<Box<Tape>>,
}

impl Console {
    pub fn new(input: Box<dyn Input>, output: Box<dyn Write + Send>, error: Box<dyn Write + Send>) -> Self {
        Self {
            input: BufReader::new(input),
            input_ended: false,
            output,
            error,
            pending: Vec::new(),
            pending_stream: Stream::Output,
            failure: None,
            tape: None,
        }
    }

    /// From now on, keeps a [`Tape`].
    pub fn start_tape(&mut self) {
        self.tape.get_or_insert_default();
    }

    pub fn tape(&self) -> Option<&Tape> {
        self.tape.as_deref()
    }

    pub fn tape_mut(&mut self) -> Option<&mut Tape> {
        self.tape.as_deref_mut()
    }

    /// Reads a byte, from the tape if it is there.
    fn taped(&mut self, read: fn(&mut Self) -> Option<u8>) -> Option<u8> {
        if let Some((reply, _)) = self.tape_mut().and_then(Tape::replay) {
            return if let Reply::Value(byte) = reply { Some(byte as u8) } else { None };
        }
        let byte = read(self);
        if let Some(tape) = &mut self.tape {
            tape.record(byte.map_or(Reply::Unknown, |byte| Reply::Value(byte.into())), Vec::new());
        }
        byte
    }

    #[inline]
    pub fn write(&mut self, stream: Stream, bytes: &[u8]) {
        if self.tape.as_mut().is_some_and(|tape| !tape.advance()) {
            return;
        }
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
        self.taped(Self::next_byte)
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
        self.taped(
            |it| if it.input.buffer().is_empty() && !it.input.get_mut().is_ready() { None } else { it.next_byte() },
        )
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
