//! A tickrv that waits for GDB, and the real GDB to drive it.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use crate::Command;

/// It is killed if it is dropped unfinished.
pub struct Server {
    child: Child,
    /// Where it listens.
    pub address: String,
}

impl Server {
    /// `command` is a `tickrv` that has been given `--gdb 0`. All that it prints must fit in a pipe.
    #[track_caller]
    pub fn start(command: Command, input: &str) -> Self {
        let mut command = command.into_std();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().expect("tickrv starts");
        child.stdin.take().expect("a pipe").write_all(input.as_bytes()).expect("room in the pipe");
        let mut line = String::new();
        BufReader::new(child.stderr.as_mut().expect("a pipe")).read_line(&mut line).expect("text");
        let address = line.trim().split_once("target remote ").map(|(_, address)| address.to_owned());
        let server = Self { child, address: address.unwrap_or_default() };
        assert!(!server.address.is_empty(), "{command:?} does not wait for GDB: {line}");
        server
    }

    /// A GDB that connects and runs `commands`, with all its output on stdout.
    pub fn gdb(&self, elf: Option<&Path>, commands: &[&str]) -> Command {
        let connect = format!("target remote {}", self.address);
        // A busy machine is no reason to send a packet twice.
        let commands = ["set remotetimeout 100", &connect].into_iter().chain(commands.iter().copied());
        Command::new("sh")
            .args(["-c", "exec gdb-multiarch -batch -nx \"$@\" 2>&1", "sh"])
            .args(commands.flat_map(|command| ["-ex", command]))
            .args(elf)
    }

    pub fn stdout(&mut self) -> &mut ChildStdout {
        self.child.stdout.as_mut().expect("a pipe")
    }

    /// Waits for the end, and gives the status and the guest's output.
    #[track_caller]
    pub fn finish(mut self) -> (i32, String) {
        let status = self.child.wait_timeout(Duration::from_secs(120)).expect("our child").expect("tickrv ends");
        let mut output = String::new();
        self.stdout().read_to_string(&mut output).expect("text");
        (status.code().expect("no signal killed it"), output)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It has usually ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
