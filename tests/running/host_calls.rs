//! Semihosting, newlib's `ecall`s, HTIF and the UART, from real guests.

use tickrv_testkit::{Sandbox, oracles, sandbox};

use crate::{OPEN, VIRT, assembled, run, run_json, run_source, run_with_input, with_picolibc};

const IN_VIRT: &[&str] = &["-Wl,--defsym=__flash=0x80000000,--defsym=__ram=0x80200000"];

/// Copies its input to its output up to a full stop, through the UART.
pub const UART_ECHO: &str = "
    li s0, 0x10000000
1:  lbu t0, 5(s0); andi t0, t0, 1; beqz t0, 1b; lbu t1, 0(s0)
2:  lbu t0, 5(s0); andi t0, t0, 0x20; beqz t0, 2b; sb t1, 0(s0)
    li t0, '.'; bne t1, t0, 1b
    finish zero";

/// Linked in pages, as `qemu-riscv32` needs.
fn for_linux(source: &str) -> Sandbox {
    let sandbox = assembled(OPEN, source);
    sandbox.gnu("gcc", ["-march=rv32i", "-mabi=ilp32", "-mno-relax", "-nostdlib", "guest.elf.S", "-o", "guest.elf"]);
    sandbox
}

#[test]
fn a_picolibc_program_prints_and_exits_as_under_qemu() {
    let source = r#"int seven = 7; int main(void) { printf("%d %.2f\n", seven, seven / 4.0f); return 3; }"#;
    let sandbox = with_picolibc(source, IN_VIRT);
    let qemu = oracles::qemu_system(&sandbox.path("guest.elf")).arg("-semihosting").run();
    qemu.assert_status(3).assert_stderr_has("7 1.75\n");
    run(&sandbox, "guest.elf").assert_status(3).assert_stdout("7 1.75\n").assert_stderr_has("virt");
    // Its default flash lies where `virt` has its UART, and its `.data` runs elsewhere than it loads.
    run(&with_picolibc(source, &[]), "guest.elf").assert_status(3).assert_stdout("7 1.75\n").assert_stderr_has("open");
}

#[test]
fn what_follows_the_program_goes_to_the_guest() {
    let source = "int main(int argc, char **argv) { for (int i = 1; i < argc; i++) puts(argv[i]); return argc; }";
    let sandbox = with_picolibc(source, &[]);
    run(&sandbox, "guest.elf one --json -q -- --help").assert_status(6).assert_stdout("one\n--json\n-q\n--\n--help\n");
    run(&sandbox, "guest.elf --help").assert_status(2).assert_stdout("--help\n");
    run(&sandbox, "guest.elf").assert_status(1).assert_stdout("");
}

#[test]
fn newlib_finds_its_arguments_on_the_stack_as_under_qemu() {
    let sandbox = for_linux("li a0, 1; lw a1, 12(sp); li a2, 3; li a7, 64; ecall; lw a0, 0(sp); exit");
    oracles::qemu_user(&sandbox.path("guest.elf")).args(["one", "two"]).run().assert_status(3).assert_stdout("two");
    run(&sandbox, "guest.elf one two").assert_status(3).assert_stdout("two");
}

const COPY_FILE: &str = r#"
int main(int argc, char **argv) {
    char line[32];
    FILE *from = fopen(argv[1], "r");
    if (!from) return 10;
    fseek(from, 2, SEEK_SET);
    FILE *to = fopen(argv[2], "w");
    if (!to) return 11;
    fputs(fgets(line, sizeof line, from), to);
    return fclose(to);
}"#;

#[test]
fn files_open_under_the_allowed_folder_and_nowhere_else() {
    let sandbox = with_picolibc(COPY_FILE, &[]);
    sandbox.write("data/in.txt", "..inside\n");
    sandbox.write("private.txt", "..outside\n");
    std::os::unix::fs::symlink("../private.txt", sandbox.path("data/link.txt")).unwrap();

    run(&sandbox, "guest.elf data/in.txt out.txt").assert_status(10).assert_stderr_has("--allow-dir");
    run(&sandbox, "--allow-dir data guest.elf in.txt data/out.txt").assert_success();
    assert_eq!(sandbox.text("data/out.txt"), "inside\n");
    for name in ["../private.txt", "data/../private.txt", "link.txt", sandbox.path("private.txt").to_str().unwrap()] {
        run(&sandbox, &format!("--allow-dir data guest.elf {name} out.txt")).assert_status(10);
        run(&sandbox, &format!("--allow-dir data guest.elf in.txt {name}")).assert_status(11);
    }
    assert_eq!(sandbox.text("private.txt"), "..outside\n");
    run(&sandbox!(), "--allow-dir missing guest.elf").assert_status(2).assert_stderr_has("missing");
}

#[test]
fn semihosting_never_runs_a_command() {
    let source = r#"la a1, block; semihost 0x12; exit; .data; block: .word text, 10; text: .asciz "touch made""#;
    let sandbox = assembled(VIRT, source);
    run(&sandbox, "--allow-dir . guest.elf").assert_status(255);
    assert!(!sandbox.path("made").exists());
}

#[test]
fn newlib_opens_the_console_three_times_and_write_counts_what_is_left() {
    let source = r#"
        la s0, open; la s1, write
        .irp mode, 0, 4, 8
        li t0, \mode; sw t0, 4(s0); mv a1, s0; semihost 1
        sw a0, 0(s1); mv a1, s1; semihost 5; slli s2, s2, 2; add s2, s2, a0
        .endr
        exit s2
        .data; open: .word name, 0, 3; write: .word 0, text, 3; name: .asciz ":tt"; text: .ascii "Z!\n""#;
    // Only the write to the input stream fails, with its three bytes left.
    run_source(VIRT, source).assert_status(3 << 4).assert_stdout("Z!\n").assert_stderr_has("Z!\n");
}

#[test]
fn the_guest_sees_only_simulated_time() {
    let source = r#"int main(void) { while (clock() < 1000) {} printf("%ld\n", (long)time(0)); return 0; }"#;
    let sandbox = with_picolibc(source, &[]);
    for (clock, cycles) in [("100MHz", 100_000), ("500MHz", 500_000)] {
        let (outcome, report) = run_json(&sandbox, &format!("--clock {clock} guest.elf"));
        outcome.assert_success().assert_stdout("0\n");
        assert!((cycles..cycles + 20_000).contains(&report["cycles"].as_u64().unwrap()), "{report}");
    }
}

#[test]
fn ecalls_read_write_and_grow_the_heap_as_under_qemu() {
    let source = "
        li a0, 0; li a7, 214; ecall; mv s0, a0; addi a0, a0, 64; ecall; sub s1, a0, s0
        li a0, 0; mv a1, s0; li a2, 64; li a7, 63; ecall
        mv a2, a0; li a0, 1; li a7, 64; ecall; add s1, s1, a0
        li a0, 77; li a7, 57; ecall; add s1, s1, a0
        exit s1";
    let sandbox = for_linux(source);
    // 64 bytes of heap, 5 written, and EBADF.
    oracles::qemu_user(&sandbox.path("guest.elf")).stdin("ping\n").run().assert_status(60).assert_stdout("ping\n");
    run_with_input(&sandbox, "guest.elf", "ping\n").0.assert_status(60).assert_stdout("ping\n");
}

#[test]
fn an_ecall_goes_to_the_guests_handler_once_it_has_one() {
    let source = "la t0, handler; csrw mtvec, t0; li a0, 5; exit; handler: csrr a0, mcause; finish";
    run_source(VIRT, source).assert_status(11);
}

#[test]
fn htif_prints_by_its_console_and_by_system_calls() {
    let source = r#"
        .macro wait; 1: lw t2, 8(s0); beqz t2, 1b; sw zero, 8(s0); sw zero, 12(s0); .endm
        la s0, tohost; li s1, 0x01010000
        li t0, 'a'; sw t0, 0(s0); sw s1, 4(s0); wait
        li t0, 'c'; sw s1, 4(s0); sw t0, 0(s0); wait
        la t0, call; sw t0, 0(s0); sw zero, 4(s0); wait
        li t1, 64; sw t1, 0(t0); sw t0, 0(s0); wait
        lw t0, 0(t0); slli t0, t0, 1; ori t0, t0, 1; sw t0, 0(s0); j .
        .data; .align 6; .globl tohost, fromhost; tohost: .dword 0; fromhost: .dword 0
        call: .word 64, 0, 1, 0, text, 0, 3, 0; .zero 32; text: .ascii "ok\n""#;
    // Both characters are odd, and so would be exits if their low words were taken alone.
    run_source(VIRT, source).assert_stdout("acok\nok\n").assert_status(3);
}

#[test]
fn the_uart_echoes_as_under_qemu() {
    let sandbox = assembled(VIRT, UART_ECHO);
    oracles::qemu_system(&sandbox.path("guest.elf")).stdin("hi\nyou.").succeed().assert_stdout("hi\nyou.");
    run_with_input(&sandbox, "guest.elf", "hi\nyou.").0.assert_success().assert_stdout("hi\nyou.");
}

#[test]
fn setting_the_baud_rate_prints_nothing() {
    let source = "li s0, 0x10000000; li t0, 0x83; sb t0, 3(s0); li t1, 'x'; sb t1, 0(s0); li t0, 3; sb t0, 3(s0)
        li t1, 'y'; sb t1, 0(s0); finish zero";
    run_source(VIRT, source).assert_success().assert_stdout("y");
}

/// Makes system calls as Spike's front-end server takes them.
const HTIF_CALLS: &str = r#"
volatile unsigned long long tohost, fromhost;
static volatile long long block[8];
#define call(...) call((long[8]){__VA_ARGS__})
#define NAME(text) -100, (long)text, sizeof text
static long (call)(long *words) {
    for (int i = 0; i < 8; i++) block[i] = words[i];
    tohost = (unsigned long)block;
    while (!fromhost) {}
    fromhost = 0;
    return block[0];
}
"#;

#[test]
fn htif_takes_a_length_after_each_name() {
    let main = r#"int main(void) {
        char text[8] = {0};
        long long status[16];
        long count = call(63, call(56, NAME("in"), 0), (long)text, 7);
        long fd = call(56, NAME("./old.txt"), 0x241, 0644);
        call(64, fd, (long)"new", 3);
        call(68, fd, (long)"o", 1, 1);
        call(34, NAME("made"), 0755);
        call(56, NAME("gone"), 0x41, 0644);
        call(38, NAME("gone"), NAME("made/moved"));
        call(79, NAME("made"), (long)status, 0);
        printf("%ld %s %o %ld %ld", count, text, (unsigned)status[2], call(35, NAME("made/moved"), 0), call(48, NAME("gone"), 0));
        return call(35, NAME("made"), 0x200);
    }"#;
    let sandbox = with_picolibc(&format!("{HTIF_CALLS}{main}"), &[]);
    sandbox.write("in", "input");
    sandbox.write("old.txt", "a longer text");
    run(&sandbox, "--allow-dir . guest.elf").assert_success().assert_stdout("5 input 40755 0 -2");
    assert_eq!(sandbox.text("old.txt"), "now");
}

#[test]
fn htif_gives_the_arguments_and_names_a_call_that_it_lacks() {
    let main = r#"int main(void) {
        static long long table[32];
        printf("%ld %ld ", call(2011, (long)table, 24), call(2011, (long)table, sizeof table));
        printf("%s %d", (char *)(long)table[table[0]], (int)table[table[0] + 1]);
        return call(777);
    }"#;
    let outcome = run(&with_picolibc(&format!("{HTIF_CALLS}{main}"), &[]), "guest.elf one two");
    outcome.assert_stdout("-12 0 two 0").assert_status(125).assert_stderr_has("system call 777");
}
