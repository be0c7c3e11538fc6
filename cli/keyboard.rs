//! How what is typed on a terminal reaches a guest that polls for it.

use tickrv_sim::Program;

pub use platform::{restore, switch_to};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    /// As the terminal is: a line at a time, with echo and editing.
    Lines,
    /// Key by key, as over a serial line: nothing is echoed, and Enter is a carriage return.
    Keys,
    /// Key by key, for a C library that expects the rest from a terminal: echo, newlines, and Ctrl-D as the end.
    EchoedKeys,
}

impl Typing {
    pub fn choose(wants_lines: bool, program: &Program) -> Self {
        match wants_lines {
            true => Self::Lines,
            false if program.symbol("__console_read").is_some() => Self::EchoedKeys,
            false => Self::Keys,
        }
    }
}

#[cfg(unix)]
mod platform {
    use std::io;
    use std::sync::OnceLock;

    use nix::libc;
    use nix::sys::termios::SpecialCharacterIndices::{VMIN, VTIME};
    use nix::sys::termios::{InputFlags, LocalFlags, SetArg, tcgetattr, tcsetattr};

    use super::Typing;

    static ORIGINAL: OnceLock<libc::termios> = OnceLock::new();

    /// Ctrl-C goes on working. If the terminal refuses, input comes by lines.
    pub fn switch_to(typing: Typing) {
        let Some(mut settings) = tcgetattr(io::stdin()).ok().filter(|_| typing != Typing::Lines) else { return };
        ORIGINAL.get_or_init(|| settings.clone().into());
        settings.local_flags.remove(LocalFlags::ICANON);
        (settings.control_chars[VMIN as usize], settings.control_chars[VTIME as usize]) = (1, 0);
        if typing == Typing::Keys {
            settings.local_flags.remove(LocalFlags::ECHO | LocalFlags::IEXTEN);
            settings.input_flags.remove(InputFlags::ICRNL | InputFlags::IXON);
        }
        let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &settings);
    }

    /// Leaves the terminal as it was found.
    pub fn restore() {
        if let Some(&original) = ORIGINAL.get() {
            let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &original.into());
        }
    }
}

#[cfg(not(unix))]
mod platform {
    pub fn switch_to(_: super::Typing) {}
    pub fn restore() {}
}
