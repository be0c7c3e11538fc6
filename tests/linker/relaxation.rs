//! Shortened code: the same choices as GNU ld, at the edges of each range.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickrv_testkit::thorough;

use crate::{assert_links_as_gnu, ld, with_objects};

/// Functions that call each other and reach for variables, with gaps that put many targets near a limit.
fn random_file(random: &mut ChaCha8Rng, file: usize) -> String {
    let mut text = String::from(if random.random() { ".option rvc\n" } else { "" });
    for index in file * 10..file * 10 + 10 {
        let section = if random.random() { ".text".into() } else { format!(".section .text.f{index}, \"ax\"") };
        let alignment = if random.random_ratio(1, 6) {
            format!(".balign {}", 8 << random.random_range(0..3))
        } else {
            String::new()
        };
        text += &format!("{section}\n{alignment}\n.globl f{index}; .type f{index}, @function\nf{index}:\n");
        for _ in 0..random.random_range(1..12) {
            let function = format!("f{}", random.random_range(0..30));
            let variable = format!("v{}+{}", random.random_range(0..30), random.random_range(0..3) * 4);
            text += &match random.random_range(0..8) {
                0 => format!("call {function}\n"),
                1 => format!("tail {function}\n"),
                2 => format!("call t0, {function}\n"),
                3 => format!("lui a0, %hi({variable}); lw a1, %lo({variable})(a0)\n"),
                4 => format!("lui a0, %hi({function}); addi a0, a0, %lo({function})\n"),
                5 => format!("sw a1, {variable}, t0\n"),
                6 => format!("la a2, {variable}\n"),
                _ => format!(".fill {}, 4, 0x13\n", random.random_range(0..120)),
            };
        }
        let (section, size) = (
            [".data", ".section .sdata", ".bss", ".section .rodata"][random.random_range(0..4)],
            random.random_range(1..150) * 4,
        );
        text += &format!(
            ".size f{index}, . - f{index}\n{section}\n.balign 4; .globl v{index}\nv{index}: .zero {size}; .size v{index}, {size}\n"
        );
    }
    text
}

#[test]
fn random_programs_shrink_as_with_gnu() {
    for seed in 0..if thorough() { 500 } else { 12 } {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let files = [0, 1, 2].map(|file| random_file(&mut random, file));
        let sandbox = with_objects(&files.each_ref().map(String::as_str));
        let flags = ["", "-Ttext=0", "-N -Ttext=0x1d000", "--no-relax"][seed as usize % 4];
        println!("seed {seed}");
        assert_links_as_gnu(&sandbox, &format!("-e f0 {flags} a.o b.o c.o"));
    }
}

#[test]
fn far_calls_stay_long_unless_the_target_is_near_zero() {
    let sandbox = with_objects(&[".globl _start; _start: call low; call edge; call beyond; tail before"]);
    let symbols = "--defsym low=0x7fc --defsym edge=0x800ffff8 --defsym beyond=0x80100018 --defsym before=0x7ff00020";
    assert_links_as_gnu(&sandbox, &format!("-Ttext=0x80000000 {symbols} a.o"));
    // Shortening the calls before it moves this one away from a target that stays where it is. GNU ld fails.
    let flags = format!("-Ttext=0x80000000 {} a.o", symbols.replace("0x80100018", "0x80100008"));
    ld(&sandbox, &flags).assert_success();
    let listing = sandbox.gnu("objdump", ["-d", "a.out"]).stdout();
    assert!(listing.matches("auipc").count() == 1 && listing.contains("# 80100008 <beyond>"), "{listing}");
    assert_links_as_gnu(&sandbox, &format!("--no-relax {flags}"));
}

/// Each program ends with status 42, and fails in GNU ld unless it is given `--no-relax`.
#[test]
fn relaxation_never_breaks_a_link() {
    let calls = ".rept 30; call leaf; .endr";
    let cases = [
        // The data moves down with `gp`, away from a section that stays.
        (format!("la gp, __global_pointer$; lw a0, fixed; {calls}"), "__global_pointer$ = .; .fixed 0x108f0 :"),
        // A `jal` moves away from its target.
        (format!("{calls}; j there; back: li a0, 42"), ".fixed 0x1100e0 :"),
        // A compressed call leaves more to pad than the assembler allowed for.
        (".option rvc; nop; nop; .option norvc; nop; call leaf; .balign 8; 1: auipc a0, 0; andi a0, a0, 7; addi a0, a0, 42".into(), ".fixed :"),
        // Only the script objects.
        (format!("{calls}; li a0, 42"), "ASSERT(SIZEOF(.text) > 240, \"too short\") .fixed :"),
    ];
    for (code, rest) in cases {
        let fixed =
            if code.contains("there") { "\"ax\"; there: la t0, back; jr t0" } else { "\"aw\"; fixed: .word 42" };
        let source = format!(".globl _start; _start: {code}; li a7, 93; ecall; leaf: ret; .section .fixed, {fixed}");
        let sandbox = with_objects(&[&source]);
        let rest = rest.replace("__global_pointer$ = .;", ".data : { __global_pointer$ = .; LONG(0) }");
        sandbox.write("s.ld", format!("SECTIONS {{ .text 0x10000 : {{ *(.text) }} {rest} {{ *(.fixed) }} }}"));
        let gnu = |flag| {
            tickrv_testkit::oracles::gnu("ld").args(["-melf32lriscv", flag, "-Ts.ld", "a.o"]).dir(sandbox.root()).run()
        };
        assert!(gnu("--no-relax").succeeded() && !gnu("--relax").succeeded(), "{code}");
        ld(&sandbox, "-T s.ld a.o").assert_success();
        tickrv_testkit::oracles::qemu_user(&sandbox.path("a.out")).run().assert_status(42);
    }
}

#[test]
fn loading_f3_is_not_setting_gp() {
    let sandbox = with_objects(&["lui a5, %hi(value); flw f3, %lo(value)(a5); .data; .zero 64; value: .word 1"]);
    assert_links_as_gnu(&sandbox, "-e 0 a.o");
}

#[test]
fn the_instructions_that_set_gp_are_never_relaxed() {
    let setters = [
        "la gp, __global_pointer$",
        "lui gp, %hi(__global_pointer$); addi gp, gp, %lo(__global_pointer$)",
        "la t0, __global_pointer$; mv gp, t0",
        "lui t0, %hi(middle); addi gp, t0, %lo(middle)",
    ];
    for setter in setters {
        let source = format!(
            ".globl _start; _start: {setter}; lw a0, value; li a7, 93; ecall; .data; .zero 8; value: .word 42; .globl middle; middle: .word 0"
        );
        let sandbox = with_objects(&[&source]);
        sandbox.write(
            "s.ld",
            "SECTIONS { .text 0x10000 : { *(.text) } .data 0x20000 : { *(.data) } __global_pointer$ = middle; }",
        );
        ld(&sandbox, "-T s.ld a.o").assert_success();
        assert!(sandbox.gnu("objdump", ["-d", "a.out"]).stdout().contains("lw\ta0,-4(gp)"));
        sandbox.tickrv(["run", "a.out"]).assert_status(42);
    }
}
