//! Writes to pipes and terminals in a way that Ctrl-C can end, even if nobody reads them.

use std::io::{self, Write};

pub use platform::interruptible;

pub fn stdout() -> impl Write + Send {
    interruptible(io::stdout())
}

pub fn stderr() -> impl Write + Send {
    interruptible(io::stderr())
}

/// Writes to stderr. If that is closed, there is nowhere to complain.
pub fn tell(text: impl AsRef<[u8]>) {
    let _lock = io::stderr().lock();
    let _ = stderr().write_all(text.as_ref());
}

#[cfg(unix)]
mod platform {
    use std::io::{self, ErrorKind, Write};
    use std::os::fd::AsFd;
    use std::time::Duration;

    use nix::poll::{PollFd, PollFlags, poll};
    use nix::sys::stat::{SFlag, fstat};

    use crate::interrupt;

    /// How long after Ctrl-C a reader is still waited for.
    const GRACE: Duration = Duration::from_millis(200);
    /// How often a wait looks for Ctrl-C.
    const POLL_MILLISECONDS: u8 = 20;

    /// It has no buffer. A reader that is given up on counts as one that has gone away.
    pub fn interruptible(sink: impl AsFd + Send) -> impl Write + Send {
        let is_file = fstat(&sink).is_ok_and(|it| it.st_mode & SFlag::S_IFMT.bits() == SFlag::S_IFREG.bits());
        Interruptible { sink, is_file }
    }

    struct Interruptible<F> {
        sink: F,
        is_file: bool,
    }

    impl<F: AsFd> Write for Interruptible<F> {
        fn write(&mut self, mut bytes: &[u8]) -> io::Result<usize> {
            if !self.is_file && interrupt::is_caught() {
                while poll(&mut [PollFd::new(self.sink.as_fd(), PollFlags::POLLOUT)], POLL_MILLISECONDS)? == 0 {
                    if interrupt::pending_for().is_some_and(|time| time > GRACE) {
                        return Err(ErrorKind::BrokenPipe.into());
                    }
                }
                // A pipe that has room promises no more than this.
                bytes = &bytes[..bytes.len().min(nix::libc::PIPE_BUF)];
            }
            Ok(nix::unistd::write(&self.sink, bytes)?)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
}

#[cfg(not(unix))]
mod platform {
    pub fn interruptible(sink: impl std::io::Write + Send) -> impl std::io::Write + Send {
        sink
    }
}
