//! Installing tickrv, and what it gives a shell.

mod installs;
mod shell;
