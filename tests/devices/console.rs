//! When a UART takes input from a pipe.

use std::io::{Read, Write};
use std::process::{Child, Stdio};

use tickrv_testkit::Sandbox;

use crate::{compiled, run};

fn start(sandbox: &Sandbox) -> Child {
    let mut command = sandbox.tickrv_command().args(["run", "-q", "--json", "piped.json", "guest.elf"]).into_std();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

#[test]
fn a_guest_that_polls_between_its_own_characters_sees_a_key() {
    let sandbox = compiled(
        r#"static __attribute__((noinline)) int status(void) { volatile int copy = BYTE(0x10000005); return copy; }
        int main(void) {
            for (int i = 0; i < 1000; i++) {
                if (status() & 1) return BYTE(0x10000000);
                while (!(status() & 0x20)) {}
                BYTE(0x10000000) = '.';
            }
        }"#,
    );
    run(&sandbox, "guest.elf", "x").0.assert_status(120);
    run(&sandbox, "guest.elf", "").0.assert_success();
}

#[test]
fn a_guest_that_only_prints_never_waits_for_a_silent_pipe() {
    let sandbox = compiled(
        r#"int main(void) {
            while (BYTE(0x10000005) & 1) BYTE(0x10000000);
            for (int i = 0; i < 5000; i++) {
                while (!(BYTE(0x10000005) & 0x20)) {}
                BYTE(0x10000000) = '.';
                while (!(BYTE(0x10000005) & 0x40)) {}
            }
        }"#,
    );
    let mut child = start(&sandbox);
    let _still_open = child.stdin.take();
    assert_eq!(child.wait_with_output().unwrap().stdout.len(), 5000);
}

#[test]
fn a_prompt_shows_before_the_wait_and_the_wait_changes_no_count() {
    let sandbox = compiled(
        r#"static volatile int key;
        HANDLER external(void) { unsigned source = WORD(0xc200004); key = BYTE(0x10000000); WORD(0xc200004) = source; }
        int main(void) {
            WORD(0xc000028) = 1, WORD(0xc002000) = 1 << 10, BYTE(0x10000001) = 1;
            ENABLE(external, 0x800);
            for (int i = 0; i < 2; i++) { key = 0; printf("> "); while (!key) {} printf("%c", key); }
        }"#,
    );
    let mut child = start(&sandbox);
    let (mut stdin, mut stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    for (expected, key) in [("> ", "a"), ("a> ", "b"), ("b", "")] {
        let mut shown = vec![0; expected.len()];
        stdout.read_exact(&mut shown).unwrap();
        assert_eq!(shown, expected.as_bytes());
        stdin.write_all(key.as_bytes()).unwrap();
    }
    assert!(child.wait().unwrap().success());
    assert_eq!(run(&sandbox, "guest.elf", "ab").1["cycles"], sandbox.json("piped.json")["cycles"]);
    run(&sandbox, "guest.elf", "a").0.assert_status(125).assert_stdout("> a> ");
}
