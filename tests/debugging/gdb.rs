//! The real gdb-multiarch, against `tickrv run --gdb`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use tickrv_testkit::gdb::Server;
use tickrv_testkit::serde_json::Value;
use tickrv_testkit::{Sandbox, sandbox};

use crate::{FPGA, TOOLCHAINS, VIRT, assembled, assert_in_order, built, line_of};

const PRINTED: &str = "1: 1\n2: 5\n3: 14\n4: 30\n5: 55\n";
const LOOK_AGAIN: &str = "maintenance flush register-cache";

pub struct Session {
    /// What GDB printed, on both streams.
    pub gdb: String,
    pub status: i32,
    stdout: String,
    report: Value,
}

fn serve(sandbox: &Sandbox, arguments: &str, input: &str) -> Server {
    let (subcommand, rest) = arguments.split_once(' ').unwrap_or((arguments, ""));
    let command = sandbox.tickrv_command().args([subcommand, "--gdb", "0", "--json", "report.json"]);
    Server::start(command.args(rest.split_whitespace()), input)
}

/// Runs `tickrv ARGUMENTS`, with GDB given `commands`, and `guest.elf` if there is one.
pub fn debug_with(sandbox: &Sandbox, arguments: &str, input: &str, commands: &[&str]) -> Session {
    let server = serve(sandbox, arguments, input);
    let elf = sandbox.path("guest.elf");
    let gdb = server.gdb(elf.exists().then_some(&elf), commands).dir(sandbox.root()).run().stdout();
    let (status, stdout) = server.finish();
    Session { gdb, status, stdout, report: sandbox.json("report.json") }
}

pub fn debug(sandbox: &Sandbox, commands: &[&str]) -> Session {
    debug_with(sandbox, "run guest.elf", "", commands)
}

#[track_caller]
pub fn assert_as_plain(sandbox: &Sandbox, session: &Session) {
    let (plain, report) = sandbox.tickrv_json("run", ["guest.elf"]);
    assert_eq!((session.status, &session.stdout, &session.report), (plain.status(), &plain.stdout(), &report));
}

#[test]
fn source_is_stepped_through_both_ways_and_nothing_is_printed_twice() {
    for toolchain in TOOLCHAINS {
        let sandbox = built("squares", &format!("-O0 -g --toolchain {toolchain}"));
        let [call, add, print] =
            ["call", "add", "print"].map(|mark| format!("{}\t", line_of(&sandbox, "squares", mark)));
        let commands = [
            "break square if value == 3",
            "continue",
            "backtrace",
            "finish",
            "next",
            "next",
            "print total",
            "reverse-next",
            "print total",
            "reverse-step",
            "delete",
            "hbreak scaled",
            "continue",
            "print value",
            "break square",
            "reverse-continue",
            "reverse-continue",
            "reverse-finish",
            "delete",
            "reverse-continue",
            "monitor cycles",
            "continue",
        ];
        let session = debug(&sandbox, &commands);
        let expected = [
            "Breakpoint 1, square (value=3)",
            "in main () at squares.c",
            "Value returned is $1 = 9",
            &add,
            &print,
            "$2 = 14",
            &add,
            "$3 = 5",
            "Breakpoint 2, scaled (value=55)",
            "$4 = 55",
            "Breakpoint 3, square (value=5)",
            "Breakpoint 3, square (value=4)",
            &call,
            "No more reverse-execution history",
            "cycles 0\ninstructions 0",
            "exited with code 0122",
        ];
        assert_in_order(&session.gdb, &expected);
        assert_eq!(session.stdout, PRINTED);
        assert_as_plain(&sandbox, &session);
    }
}

#[test]
fn watchpoints_stop_at_writes_and_reads_both_ways() {
    let sandbox = built("squares", "-O0 -g --toolchain gcc");
    let commands = [
        "break main",
        "continue",
        "delete",
        "watch total",
        "continue",
        "continue",
        "continue",
        "reverse-continue",
        "reverse-continue",
        "delete",
        "rwatch scale",
        "continue",
        "delete",
        "awatch limit",
        "reverse-continue",
        "print i",
        "delete",
        "detach",
    ];
    let expected = [
        "Old value = 0\nNew value = 1\n",
        "Old value = 1\nNew value = 5\n",
        "Old value = 5\nNew value = 14\n",
        "Old value = 14\nNew value = 5\n",
        "Old value = 5\nNew value = 1\n",
        "Value = 1.5\n",
        "scaled (value=55)",
        "Value = 5\n",
        "$1 = 6",
    ];
    for engine in ["interp", "jit"] {
        let session = debug_with(&sandbox, &format!("run --engine {engine} guest.elf"), "", &commands);
        assert_in_order(&session.gdb, &expected);
        assert_as_plain(&sandbox, &session);
    }
}

#[test]
fn registers_of_every_kind_and_memory_are_read_and_written() {
    let source = "li a0, 7; fcvt.s.w fa0, a0; csrw mscratch, a0; .insn r 0x0b, 0, 0, a2, a0, zero
        here: fcvt.w.s a0, fa0; csrr a1, mscratch; add a0, a0, a1; lw a1, word; add a0, a0, a1; add a0, a0, a3
        .insn r 0x0b, 0, 0, a0, a0, zero; li a7, 93; ecall
        .data; word: .word 0x12345678";
    let sandbox = assembled(FPGA, source);
    sandbox.write(
        "sum.isa",
        "extension xsum 1.0
        state running reset 100
        insn sum.add rd, rs1 { encoding 31..20=0 14..12=0 6..0=0x0b; rd = running + rs1; running = running + rs1 }",
    );
    let commands = [
        "stepi 4",
        "print $a0",
        "print $fa0",
        "print $mscratch",
        "print $running",
        "info registers mstatus",
        "x/wx &word",
        "x/wx 0x40000000",
        "set $fa0 = 2",
        "set $mscratch = 4",
        "set {int}&word = 8",
        "set $a3 = 16",
        "set $running = 32",
        "stepi 2",
        "reverse-stepi 3",
        "print $mscratch",
        "print $running",
        "continue",
    ];
    let session = debug_with(&sandbox, "run --extension sum.isa guest.elf", "", &commands);
    let expected =
        ["$1 = 7", "$2 = 7", "$3 = 7", "$4 = 107", "FS:3", "0x12345678", "Cannot access memory", "$5 = 7", "$6 = 100"];
    assert_in_order(&session.gdb, &expected);
    // The changes are part of history, and so are made again on the way forward.
    assert_eq!(session.status, 2 + 4 + 8 + 16 + 32, "{}", session.gdb);
}

#[test]
fn a_device_is_read_with_no_effect_on_it() {
    let source = "li s0, 0x40000000; li a0, 0x1234; sw a0, 4(s0); lw a0, 0(s0); here: lw a0, 0(s0); li a7, 93; ecall";
    let sandbox = assembled(VIRT, source);
    let device = "register next 0x0 reset 40 { read { next = next + 1 } }\nregister kept 0x4\n";
    sandbox.write("ticket.dev", device);
    let machine = "[[memory]]\nname = 'ram'\nbase = 0x80000000\nsize = '4 KiB'\n[[device]]\nfile = 'ticket.dev'\nbase = 0x40000000\n";
    sandbox.write("soc.toml", machine);
    let look = "x/2wx 0x40000000";
    let commands = [
        look,
        "break here",
        "continue",
        look,
        look,
        "x/bx 0x40000005",
        "set {int}0x40000004 = 1",
        "reverse-stepi",
        look,
        "delete",
        "continue",
    ];
    let session = debug_with(&sandbox, "run --machine soc.toml guest.elf", "", &commands);
    let [first, second] = ["0x00000028\t0x00001234", "0x00000029\t0x00001234"];
    assert_in_order(&session.gdb, &["0x00000028\t0x00000000", second, second, "0x12\n", "Cannot access memory", first]);
    assert_eq!(session.status, sandbox.tickrv(["run", "--machine", "soc.toml", "guest.elf"]).status());
    assert!([41, 42].contains(&session.status), "{}", session.gdb);
}

#[test]
fn load_replaces_the_program() {
    let sandbox = built("squares", "-O1 -g --toolchain gcc");
    sandbox.assemble("spin.elf", VIRT, "1: addi a0, a0, 1; j 1b");
    let session = debug_with(&sandbox, "run spin.elf", "", &["stepi 5", "load", "break main", "continue", "continue"]);
    assert_in_order(&session.gdb, &["Loading section .text", "Breakpoint 1, main", "exited with code 0122"]);
    assert_eq!(session.stdout, PRINTED);
}

#[test]
fn a_fault_can_be_looked_into_and_backed_out_of() {
    let sandbox = built("crash", "-O1 -g --toolchain gcc");
    let commands = ["continue", "backtrace 3", "break leaf", "reverse-continue", "delete", "continue", "continue"];
    let session = debug(&sandbox, &commands);
    let expected = [
        "received signal SIGSEGV",
        "poke",
        "descend",
        "Breakpoint 1",
        "received signal SIGSEGV",
        "terminated with signal SIGSEGV",
    ];
    assert_in_order(&session.gdb, &expected);
    assert_as_plain(&sandbox, &session);

    let session = debug(&sandbox, &["continue", "break leaf", "reverse-continue", "set nowhere = &sink", "continue"]);
    assert_in_order(&session.gdb, &["SIGSEGV", "exited with code"]);
    assert_eq!(session.report["exit_code"], 1000);
}

#[test]
fn input_is_read_once_however_often_it_is_replayed() {
    let sandbox = sandbox!();
    let source = "#include <unistd.h>
        void got(char letter) { write(1, &letter, 1); }
        int main(void) { char letter; while (read(0, &letter, 1) == 1) got(letter); return 0; }";
    sandbox.write("echo.c", source);
    let flags =
        ["-march=rv32imf", "-mabi=ilp32f", "-g", "--specs=picolibc.specs", "--oslib=semihost", "--crt0=semihost"];
    sandbox.gnu("gcc", flags.into_iter().chain(["echo.c", "-o", "guest.elf"]));
    let commands = [
        "break got",
        "continue",
        "continue 3",
        "reverse-continue",
        "reverse-continue",
        "continue",
        "delete",
        "continue",
    ];
    let session = debug_with(&sandbox, "run guest.elf", "abcde", &commands);
    assert_in_order(&session.gdb, &["97 'a'", "100 'd'", "99 'c'", "98 'b'", "99 'c'", "exited normally"]);
    assert_eq!(session.stdout, "abcde");
}

/// Stirs 64 KiB for 30 million instructions, with a timer interrupt that it sometimes sleeps for.
const LONG_RUN: &str = "
    la t0, handler; csrw mtvec, t0; li t0, 0x80; csrw mie, t0; csrsi mstatus, 8
    la s0, table; li s1, 3000000; li s2, 1; li s3, 1103515245
    loop: mul s2, s2, s3; addi s2, s2, 1; srli t0, s2, 18; slli t0, t0, 2; add t0, t0, s0
    lw t1, 0(t0); add s4, s4, t1; sw s2, 0(t0); addi s1, s1, -1; bnez s1, loop
    rest: wfi
    done: exit
    handler: li t5, 0x200bff8; lw t6, 0(t5); addi t6, t6, 2000; li t5, 0x2004000; sw t6, 0(t5); addi s5, s5, 1; mret
    .bss; table: .space 65536";

#[test]
fn a_long_run_with_interrupts_goes_back_to_the_very_same_states() {
    let sandbox = assembled(VIRT, LONG_RUN);
    let state = ["monitor cycles", "printf \"%x %x %x %x %x|\\n\", $pc, $s2, $s4, $s5, *(int *)&table"];
    let moves: [&[&str]; 7] = [
        &["monitor goto 20000000", LOOK_AGAIN],
        &["break rest", "continue"],
        &["monitor goto 20000000", LOOK_AGAIN],
        &["stepi 3", "reverse-stepi 3"],
        &["continue"],
        &["stepi 4", "reverse-stepi 4"],
        &["break done", "continue", "reverse-continue"],
    ];
    let commands: Vec<&str> =
        moves.iter().flat_map(|it| it.iter().chain(&state).copied()).chain(["delete", "continue"]).collect();
    let session = debug(&sandbox, &commands);
    let states: Vec<&str> =
        session.gdb.split("\ncycles ").skip(1).filter_map(|it| Some(it.split_once('|')?.0)).collect();
    assert_eq!(states.len(), 7, "{}", session.gdb);
    let (early, late) = (states[0], states[1]);
    assert_eq!(states, [early, late, early, early, late, late, late], "{}", session.gdb);
    assert_ne!(early, late);
    assert_as_plain(&sandbox, &session);
}

#[test]
fn ctrl_c_stops_the_guest_and_kill_ends_the_run() {
    let sandbox = assembled(VIRT, "li t0, 0x10000000; li t1, '\\n'; sb t1, 0(t0); spin: addi a0, a0, 1; j spin");
    let mut server = serve(&sandbox, "run guest.elf", "");
    let mut command = server.gdb(Some(&sandbox.path("guest.elf")), &["continue", "print $a0 > 0", "kill"]).into_std();
    let gdb = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(server.stdout()).read_line(&mut String::new()).unwrap();
    sandbox.command("sh").args(["-c", &format!("kill -INT {}", gdb.id())]).succeed();
    let said = String::from_utf8(gdb.wait_with_output().unwrap().stdout).unwrap();
    assert_in_order(&said, &["received signal SIGINT", "spin", "$1 = 1", "killed"]);
    assert_eq!(server.finish().0, 130);
}

#[test]
fn hangs_and_the_cycle_limit_are_signals() {
    let sandbox = assembled(VIRT, "li a0, 50; 1: addi a0, a0, -1; bnez a0, 1b; j .");
    let session = debug(&sandbox, &["continue", "kill"]);
    assert!(session.gdb.contains("SIGSTOP") && session.status == 125, "{}", session.gdb);
    let session = debug_with(&sandbox, "run --max-cycles 50 guest.elf", "", &["continue", "continue"]);
    assert!(session.gdb.contains("terminated with signal SIGXCPU") && session.status == 124, "{}", session.gdb);
}

#[test]
fn nbody_hands_gdb_the_program_that_it_built() {
    let session = debug_with(&sandbox!(), "nbody", "", &["break main", "continue", "print job.count", "continue"]);
    assert_in_order(&session.gdb, &["Breakpoint 1, main", "$1 = 128", "exited normally"]);
    assert_eq!(session.status, 0);
}

#[test]
fn only_gdb_on_loopback_is_served() {
    let sandbox = assembled(VIRT, "exit");
    let server = serve(&sandbox, "run guest.elf", "");
    assert!(server.address.starts_with("127.0.0.1:"));
    drop(TcpStream::connect(&server.address).unwrap());
    let mut browser = TcpStream::connect(&server.address).unwrap();
    browser.write_all(b"POST / HTTP/1.1\r\n\r\n$g#67").unwrap();
    assert_eq!(browser.read(&mut [0; 8]).unwrap_or(0), 0);
    server.gdb(None, &["continue"]).succeed().assert_stdout_has("exited normally");
    assert_eq!(server.finish().0, 0);

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    sandbox.tickrv(["run", "--gdb", &port, "guest.elf"]).assert_status(2).assert_stderr_has("cannot listen for GDB");
}

#[test]
fn a_reset_starts_the_program_again_and_is_part_of_history() {
    let source = "la t0, runs; lw a0, 0(t0); addi a0, a0, 1; sw a0, 0(t0); here: nop; exit; .data; runs: .word 40";
    let runs = "print (int)runs";
    let commands = [
        "break here",
        "continue",
        runs,
        "monitor reset",
        LOOK_AGAIN,
        "print $pc",
        runs,
        "continue",
        runs,
        "reverse-continue",
        "print $pc",
        "delete",
        "continue",
    ];
    let session = debug(&assembled(VIRT, source), &commands);
    assert_in_order(
        &session.gdb,
        &["$1 = 41", "reset to 0x80000000", "<_start>", "$3 = 40", "$4 = 41", "exited normally"],
    );
}
