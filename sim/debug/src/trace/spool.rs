//! Writes a trace on a second thread, since a file takes about as long to write as the lines take to make.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::JoinHandle;

/// Small enough to stay in the cache on its way.
const BUFFER_BYTES: usize = 128 << 10;

pub struct Spool<W> {
    /// Add whole lines here, and then call [`Self::pass_on`].
    pub buffer: Vec<u8>,
    full: SyncSender<Vec<u8>>,
    empty: Receiver<Vec<u8>>,
    writer: JoinHandle<io::Result<W>>,
}

impl<W: Write + Send + 'static> Spool<W> {
    pub fn new(mut out: W) -> Self {
        let ((full, to_write), (written, empty)) = (mpsc::sync_channel::<Vec<u8>>(8), mpsc::channel());
        let writer = std::thread::spawn(move || {
            for mut buffer in to_write {
                out.write_all(&buffer)?;
                buffer.clear();
                // After the last, nobody wants it back.
                let _ = written.send(buffer);
            }
            out.flush().map(|()| out)
        });
        Self { buffer: Vec::new(), full, empty, writer }
    }

    /// Gives false once writing has failed.
    #[inline]
    pub fn pass_on(&mut self) -> bool {
        self.buffer.len() < BUFFER_BYTES || self.send()
    }

    fn send(&mut self) -> bool {
        let next = self.empty.try_recv().unwrap_or_default();
        self.full.send(std::mem::replace(&mut self.buffer, next)).is_ok()
    }

    /// Gives the writer back, once it has taken everything.
    pub fn finish(mut self) -> io::Result<W> {
        self.send();
        drop(self.full);
        self.writer.join().expect("writing does not panic")
    }
}
