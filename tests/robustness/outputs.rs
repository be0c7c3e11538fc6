//! A full disk, a closed pipe or a signal leaves nothing half-written under an output's name.

use std::process::Stdio;

use tickrv_testkit::{Sandbox, parallel_map, tickrv_path};

use crate::{suite, tickrv};

/// Every way of writing a file. Each writes the one whose name begins with `out`.
const WRITERS: &[&str] = &[
    "model plummer -n 8 -o out",
    "model convert model.txt -o out",
    "nbody --json out model.txt",
    "nbody --plot out.svg model.txt",
    "build a.s -o out",
    "run --json out pass.bin",
    "run --trace out pass.bin",
    "run --log-commits out pass.bin",
    "run --profile out.txt pass.bin",
    "run --vcd out pass.bin",
    "run --signature out a.elf",
    "image --machine fpga --format readmemh -o out a.elf",
    "test --json out suite.toml",
    "test --junit out suite.toml",
    "test --save-baseline out suite.toml",
    "as a.s -o out",
    "as a.s --MD out -o /dev/null",
    "ld a.o -o out",
    "ld a.o -Map out -o /dev/null",
    "ar rc out a.o",
    "objcopy -O ihex a.elf out",
];

/// Every way of printing a result.
const PRINTERS: &[&str] = &[
    "model plummer -n 8",
    "run --print 0x80:u32 pass.bin",
    "test suite.toml",
    "test --list suite.toml",
    "completions bash",
    "man",
    "ld a.o -M -o /dev/null",
    "ar t a.a",
    "nm a.o",
    "size a.o",
    "objcopy --help",
];

fn inputs() -> Sandbox {
    let sandbox = suite("[[test]]\nprogram = 'pass.bin'");
    let source = ".globl _start, begin_signature, end_signature
        _start: li a7, 93; ecall; begin_signature: .word 1, 2, 3; end_signature:\n";
    sandbox.write("a.s", source);
    sandbox.write("a.c", "int main(void) { return 0; }\n");
    for words in ["model plummer -n 4 -o model.txt", "as a.s -o a.o", "ld -n -Ttext 80 a.o -o a.elf", "ar rc a.a a.o"] {
        tickrv(&sandbox, words).assert_success();
    }
    sandbox
}

/// A limit on the size of files stands in for both mishaps. If its signal is ignored, the write fails half-way, as on a
/// full disk. If not, the process is killed half-way, as by Ctrl-C at the worst moment.
#[test]
fn a_write_that_is_cut_short_leaves_the_old_file_or_none() {
    parallel_map(WRITERS, |words| {
        let (sandbox, output) = (inputs(), words.split(' ').find(|word| word.starts_with("out")).unwrap());
        tickrv(&sandbox, words).assert_success();
        let whole = sandbox.read(output);
        let cut_short = |set_up: &str| {
            let script = format!("{set_up} exec prlimit --core=0 --fsize={} \"$0\" {words}", whole.len() / 2);
            let mut shell = sandbox.command("sh").args(["-c", &script]).arg(tickrv_path!()).into_std();
            // Pipes, since the limit would also cut a file of messages.
            let outcome = shell.stdin(Stdio::null()).output().unwrap();
            assert!(!outcome.status.success(), "{script}");
            (outcome.status.code(), String::from_utf8_lossy(&outcome.stderr).into_owned())
        };
        let (status, message) = cut_short("trap '' XFSZ;");
        assert!(matches!(status, Some(1 | 2)) && message.contains("File too large"), "{words}: {message}");
        let litter = sandbox.root().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        assert_eq!(litter.filter(|name| name.as_encoded_bytes().starts_with(b".")).count(), 0, "{words}");
        cut_short("");
        assert!(sandbox.read(output) == whole, "{words}");
        std::fs::remove_file(sandbox.path(output)).unwrap();
        cut_short("");
        assert!(!sandbox.path(output).exists(), "{words}");
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_stdout_is_an_error_and_a_closed_one_is_not() {
    let sandbox = inputs();
    for words in PRINTERS {
        let run = |stdout: Stdio| {
            let outcome = sandbox.tickrv_command().args(words.split(' ')).into_std().stdout(stdout).output().unwrap();
            (outcome.status.code(), String::from_utf8_lossy(&outcome.stderr).into_owned())
        };
        let (status, message) = run(std::fs::File::options().write(true).open("/dev/full").unwrap().into());
        assert!(matches!(status, Some(1 | 2)) && message.contains("standard output"), "{words}: {message}");
        let (_, writer) = std::io::pipe().unwrap();
        let (status, message) = run(writer.into());
        assert!(status == Some(0) && !message.contains("error"), "{words}: {message}");
    }
}

#[test]
fn a_closed_stderr_changes_no_status() {
    let sandbox = inputs();
    for (words, status) in [("run three.bin", 3), ("run trap.bin", 125), ("run absent", 2), ("as absent", 1)] {
        let (_, writer) = std::io::pipe().unwrap();
        let mut command = sandbox.tickrv_command().args(words.split(' ')).into_std();
        assert_eq!(command.stderr(writer).status().unwrap().code(), Some(status), "{words}");
    }
}
