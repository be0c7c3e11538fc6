//! Signals, pipes and terminals: tests that talk to `tickrv` while it runs.

use std::io::{Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use tickrv_testkit::{Command, Sandbox, tickrv_path};

use crate::host_calls::UART_ECHO;
use crate::{VIRT, assembled, run_with_input};

const SAY_READY: &str = "li s0, 0x10000000; lbu t0, 5(s0); li t0, '>'; sb t0, 0(s0);";
const HOT_LOOP: &str = "1: addi t0, t0, 1; j 1b";

/// A process with pipes for its input and output, which is killed if the test fails.
struct Running(Child);

impl Running {
    fn start(command: Command) -> Self {
        Self(command.into_std().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap())
    }

    fn tickrv(sandbox: &Sandbox, engine: &str) -> Self {
        Self::start(sandbox.tickrv_command().args(["run", "--engine", engine, "--json", "report.json", "guest.elf"]))
    }

    fn type_in(&mut self, text: &str) {
        self.0.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    #[track_caller]
    fn read_until(&mut self, text: &'static str) {
        let mut stdout = self.0.stdout.take().unwrap();
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            let (mut seen, mut byte) = (Vec::new(), [0]);
            while !seen.ends_with(text.as_bytes()) && stdout.read_exact(&mut byte).is_ok() {
                seen.push(byte[0]);
            }
            sender.send((stdout, String::from_utf8_lossy(&seen).into_owned()))
        });
        let (stdout, seen) = receiver.recv_timeout(Duration::from_secs(60)).expect("output in time");
        assert!(seen.ends_with(text), "expected {text:?} in {seen:?}");
        self.0.stdout = Some(stdout);
    }

    fn interrupt(&self) {
        Command::new("sh").args(["-c", &format!("kill -INT {}", self.0.id())]).succeed();
    }

    /// Its input stays open meanwhile.
    #[track_caller]
    fn status(&mut self) -> i32 {
        for _ in 0..6000 {
            match self.0.try_wait().unwrap() {
                Some(status) => return status.code().expect("an exit, and not death by a signal"),
                None => std::thread::sleep(Duration::from_millis(10)),
            }
        }
        panic!("the process did not end");
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn ctrl_c_stops_a_hot_loop_or_a_wait_for_input_and_still_reports() {
    for work in [HOT_LOOP, UART_ECHO, "semihost 7; exit zero"] {
        let sandbox = assembled(VIRT, &format!("{SAY_READY} {work}"));
        for engine in ["interp", "jit", "auto"] {
            let mut running = Running::tickrv(&sandbox, engine);
            running.read_until(">");
            running.interrupt();
            assert_eq!(running.status(), 130);
            let report = sandbox.json("report.json");
            assert!(report["stop"] == "interrupted" && report["cycles"] != 0, "{report}");
        }
    }
}

#[test]
fn ctrl_c_stops_a_run_whose_output_nobody_reads_and_still_reports() {
    let sandbox = assembled(VIRT, &format!("1: {SAY_READY} j 1b"));
    for (options, first) in [("--print _start:u32", ">"), ("--log-commits -", "core"), ("--trace /dev/stdout", "cycle")]
    {
        let script = format!("exec \"$0\" run --json report.json {options} guest.elf 2>&1");
        let mut running = Running::start(sandbox.command("sh").args(["-c", &script]).arg(tickrv_path!()));
        running.read_until(first);
        // Long enough for the pipe to fill.
        std::thread::sleep(Duration::from_millis(200));
        running.interrupt();
        assert_eq!(running.status(), 130, "{options}");
        assert_eq!(sandbox.json("report.json")["stop"], "interrupted");
        std::fs::remove_file(sandbox.path("report.json")).unwrap();
    }
}

#[test]
fn a_slow_pipe_gives_the_counts_that_a_file_gives() {
    let sandbox = assembled(VIRT, UART_ECHO);
    let mut running = Running::tickrv(&sandbox, "auto");
    for piece in ["a", "bc", "."] {
        std::thread::sleep(Duration::from_millis(30));
        running.type_in(piece);
        running.read_until(piece);
    }
    assert_eq!(running.status(), 0);
    assert_eq!(sandbox.json("report.json"), run_with_input(&sandbox, "guest.elf", "abc.").1);
}

#[test]
fn a_guest_that_only_prints_never_waits_for_input() {
    let sandbox = assembled(VIRT, &format!(".rept 100; {SAY_READY} .endr; finish zero"));
    assert_eq!(Running::tickrv(&sandbox, "auto").status(), 0);
}

#[test]
fn a_closed_pipe_ends_a_guest_that_would_print_for_ever() {
    let sandbox = assembled(VIRT, &format!("1: {SAY_READY} j 1b"));
    let mut running = Running::tickrv(&sandbox, "auto");
    running.read_until(">");
    running.0.stdout = None;
    assert_eq!(running.status(), 141);
    assert_eq!(sandbox.json("report.json")["stop"], "output-closed");
}

#[test]
#[cfg(target_os = "linux")]
fn output_lost_to_a_full_disk_is_an_error() {
    let sandbox = assembled(VIRT, &format!("{SAY_READY} finish zero"));
    let outcome = sandbox.command("sh").args(["-c", "\"$0\" run guest.elf >/dev/full"]).arg(tickrv_path!()).run();
    outcome.assert_status(2).assert_stderr_has("standard output");
}

/// Runs a shell's command on a terminal.
fn on_a_terminal(sandbox: &Sandbox, command: &str) -> Running {
    let script = sandbox.command("script").args(["-qec", command, "/dev/null"]);
    Running::start(script.env("TICKRV", tickrv_path!()).env("TERM", "xterm").env("SHELL", "sh"))
}

#[test]
fn keys_arrive_one_at_a_time_and_the_terminal_is_left_as_it_was() {
    // It prompts only after it has polled for a while, so its clock must run with no key pressed.
    let source =
        "li s0, 0x10000000; li t1, 1000; 1: lbu t0, 5(s0); addi t1, t1, -1; bnez t1, 1b; li t0, '>'; sb t0, 0(s0)
        2: lbu t0, 5(s0); andi t0, t0, 1; beqz t0, 2b; lbu t0, 0(s0); addi t0, t0, 0x20; sb t0, 0(s0); j 2b";
    let sandbox = assembled(VIRT, source);
    let mut running =
        on_a_terminal(&sandbox, "trap : INT; stty -g >before; \"$TICKRV\" run -q guest.elf; stty -g >after");
    running.read_until(">");
    running.type_in("A");
    running.read_until("a");
    running.type_in("B\r");
    running.read_until("b-");
    running.type_in("\x03");
    assert_eq!(running.status(), 0);
    assert_eq!(sandbox.text("before"), sandbox.text("after"));
}

#[test]
fn a_c_program_on_a_terminal_still_gets_echo_newlines_and_an_end() {
    let sandbox = tickrv_testkit::sandbox!();
    let source = "#include <stdio.h>
        int main(void) { int key; puts(\"go\"); while ((key = getchar()) != EOF) printf(\"[%d]\", key); return 7; }";
    sandbox.write("guest.c", source);
    let mut running = on_a_terminal(&sandbox, "exec \"$TICKRV\" run -q guest.c");
    running.read_until("go");
    running.type_in("\r");
    running.read_until("[10]");
    running.type_in("x");
    running.read_until("x[120]");
    running.type_in("\x04");
    assert_eq!(running.status(), 7);
}

#[test]
fn a_long_run_shows_its_progress_on_a_terminal_only() {
    let sandbox = assembled(VIRT, HOT_LOOP);
    let mut running = on_a_terminal(&sandbox, "exec \"$TICKRV\" run guest.elf");
    running.read_until(" cycles, ");
    running.type_in("\x03");
    running.read_until("stopped       interrupted");
    assert_eq!(running.status(), 130);

    let for_a_second = ["--preserve-status", "--signal=INT", "1"];
    let outcome = sandbox.command("timeout").args(for_a_second).arg(tickrv_path!()).args(["run", "guest.elf"]).run();
    assert!(outcome.status() == 130 && outcome.stderr().starts_with("stopped "), "{outcome}");
}
