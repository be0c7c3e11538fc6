//! What connects a running guest with the user: the standard streams and the progress bar.

use std::io::{self, Cursor, IsTerminal, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use tickrv_sim::{Console, Input};

use crate::keyboard::{self, Typing};
use crate::{interrupt, streams};

/// A shorter run shows no progress bar.
const BAR_DELAY: Duration = Duration::from_millis(500);
const CTRL_D: u8 = 4;
/// How often a wait for input looks for Ctrl-C.
const INPUT_POLL: Duration = Duration::from_millis(20);

/// The guest's output and the progress bar share a screen, so they share this.
#[derive(Clone)]
pub struct Terminal(Arc<Mutex<Screen>>);

struct Screen {
    /// When the bar may next appear; never, unless stderr is a terminal.
    bar_due: Option<Instant>,
    bar: Option<ProgressBar>,
    started: Instant,
    cycle_limit: Option<u64>,
    /// Whether the guest's last line on stdout, and on the terminal, lacks its newline.
    stdout_is_mid_line: bool,
    screen_is_mid_line: bool,
    stdout_failed: bool,
}

impl Terminal {
    pub fn new(cycle_limit: Option<u64>, shows_progress: bool) -> Self {
        interrupt::catch();
        let started = Instant::now();
        Self(Arc::new(Mutex::new(Screen {
            bar_due: (shows_progress && io::stderr().is_terminal()).then_some(started + BAR_DELAY),
            bar: None,
            started,
            cycle_limit,
            stdout_is_mid_line: false,
            screen_is_mid_line: false,
            stdout_failed: false,
        })))
    }

    fn screen(&self) -> MutexGuard<'_, Screen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn console(&self, typing: Typing) -> Console {
        let output = |sink: Box<dyn Write + Send>, is_stdout: bool, is_terminal: bool| {
            Box::new(GuestOutput { terminal: self.clone(), sink, is_stdout, is_terminal })
        };
        Console::new(
            Box::new(Stdin {
                terminal: self.clone(),
                typing,
                reader: None,
                is_polled: false,
                chunk: Cursor::default(),
            }),
            output(Box::new(streams::stdout()), true, io::stdout().is_terminal()),
            output(Box::new(streams::stderr()), false, io::stderr().is_terminal()),
        )
    }

    /// Shows the progress, and says whether the run should go on.
    pub fn poll(&self, cycles: u64) -> bool {
        let mut screen = self.screen();
        screen.show_bar(cycles);
        !interrupt::is_pending() && !screen.stdout_failed
    }

    /// Leaves the keyboard as it was, and the cursor at the start of a clear line, for the report.
    pub fn finish(&self) {
        keyboard::restore();
        let mut screen = self.screen();
        screen.hide_bar();
        if screen.screen_is_mid_line && io::stderr().is_terminal() {
            streams::tell("\n");
            screen.stdout_is_mid_line &= !io::stdout().is_terminal();
        }
    }

    pub fn stdout_is_mid_line(&self) -> bool {
        self.screen().stdout_is_mid_line
    }
}

impl Screen {
    fn show_bar(&mut self, cycles: u64) {
        // The bar would overwrite an unfinished line.
        if self.screen_is_mid_line || self.bar_due.is_none_or(|due| Instant::now() < due) {
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            let (bar, template) = match self.cycle_limit {
                Some(limit) => (ProgressBar::new(limit), "{wide_bar} {human_pos} of {human_len} cycles, {elapsed}"),
                None => (ProgressBar::no_length(), "{spinner} {human_pos} cycles, {elapsed}"),
            };
            let style = ProgressStyle::with_template(template).expect("a valid template");
            bar.with_style(style).with_elapsed(self.started.elapsed())
        });
        bar.set_position(cycles);
    }

    fn hide_bar(&mut self) {
        self.bar_due = self.bar_due.map(|_| Instant::now() + BAR_DELAY);
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }
}

struct GuestOutput {
    terminal: Terminal,
    sink: Box<dyn Write + Send>,
    is_stdout: bool,
    is_terminal: bool,
}

impl Write for GuestOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut screen = self.terminal.screen();
        let is_mid_line = bytes.last() != Some(&b'\n');
        if self.is_terminal {
            screen.hide_bar();
            screen.screen_is_mid_line = is_mid_line;
        }
        let result = self.sink.write_all(bytes).and_then(|()| self.sink.flush());
        if self.is_stdout {
            (screen.stdout_is_mid_line, screen.stdout_failed) = (is_mid_line, result.is_err());
        }
        result.map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Standard input, read by a thread so that Ctrl-C can end a wait for it. The thread starts on first use: a guest that
/// reads nothing leaves the input to the next command of a script.
struct Stdin {
    terminal: Terminal,
    /// What to switch a terminal to, once the guest polls it. One that only calls `read` gets lines.
    typing: Typing,
    reader: Option<ReaderThread>,
    is_polled: bool,
    chunk: Cursor<Vec<u8>>,
}

struct ReaderThread {
    chunks: Receiver<Vec<u8>>,
    is_terminal: bool,
}

impl ReaderThread {
    fn start() -> Self {
        let (sender, chunks) = mpsc::sync_channel(0);
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(length @ 1..) = io::stdin().read(&mut buffer)
                && sender.send(buffer[..length].to_vec()).is_ok()
            {}
        });
        Self { chunks, is_terminal: io::stdin().is_terminal() }
    }
}

impl Stdin {
    /// Whether a read would now return at once.
    fn fetch(&mut self, wait: Duration) -> bool {
        if self.chunk.position() < self.chunk.get_ref().len() as u64 {
            return true;
        }
        let reader = self.reader.get_or_insert_with(ReaderThread::start);
        if reader.is_terminal {
            self.terminal.screen().hide_bar();
        }
        reader.chunks.recv_timeout(wait).map(|chunk| self.chunk = Cursor::new(chunk)) != Err(RecvTimeoutError::Timeout)
    }
}

impl Read for Stdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.fetch(INPUT_POLL) && !interrupt::is_pending() {}
        let is_terminal = self.reader.as_ref().is_some_and(|reader| reader.is_terminal);
        if !is_terminal || self.typing != Typing::EchoedKeys {
            return self.chunk.read(buffer);
        }
        let length = Read::by_ref(&mut self.chunk).take(1).read(buffer)?;
        Ok(if buffer[..length] == [CTRL_D] { 0 } else { length })
    }
}

impl Input for Stdin {
    fn is_ready(&mut self) -> bool {
        if !std::mem::replace(&mut self.is_polled, true) {
            keyboard::switch_to(self.typing);
        }
        !self.reader.get_or_insert_with(ReaderThread::start).is_terminal || self.fetch(Duration::ZERO)
    }
}
