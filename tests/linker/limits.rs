//! Input past a stated limit is refused quickly, and damaged input never panics.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickrv_ld::{Input, Options};
use tickrv_testkit::thorough;

use crate::{assert_refused, ld, with_objects, words};

const PROGRAM: &str = r#"
    .option rvc
    .globl _start; .weak absent; .comm shared, 8
_start: .cfi_startproc; call f; la a0, value; lui a0, %hi(text); lw a0, %lo(text)(a0); beqz a0, _start; .balign 8; call absent
    .option pic; la a0, value; .cfi_endproc
    .section .text.f, "axG", @progbits, f, comdat; .globl f; f: ret
    .section .rodata.str1.1, "aMS", @progbits, 1; text: .string "abc", "bc"
    .section .ctors, "aw"; .word f
    .section .tdata, "awT"; .word 1
    .data; value: .word f, shared"#;

#[test]
fn scripts_past_the_limits() {
    let sandbox = with_objects(&[PROGRAM]);
    let deep = |open: &str, close: &str| format!("{}1{}", open.repeat(100_000), close.repeat(100_000));
    for (script, message) in [
        (format!("a = {};", deep("(", ")")), "nested more than 100 deep"),
        (format!("a = {};", deep("-", "")), "nested more than 100 deep"),
        (format!("a = {};", deep("1 ? 1 : ", "")), "nested more than 100 deep"),
        (format!("SECTIONS {{ a : {{ *({}) }} }}", deep("SORT(", ")")), "nested more than 100 deep"),
        ("INCLUDE s.ld".into(), "more than 32 deep"),
        ("INPUT(s.ld)".into(), "more than 32 deep"),
        (" ".repeat(17 << 20), "more than 16 MiB"),
        ("SECTIONS { .text : { *(.text) . += 0x7fffffff; } }".into(), "larger than 512 MiB"),
    ] {
        sandbox.write("s.ld", script);
        assert_refused(&sandbox, "-T s.ld a.o", &[message]);
    }
    sandbox.write("s.ld", format!("sum = 0{};", " + 1".repeat(100_000)));
    ld(&sandbox, "-T s.ld a.o").assert_success();
    assert_eq!(tickrv_testkit::oracles::symbol(&sandbox.path("a.out"), "sum"), 100_000);
}

/// Changes a few bytes of `original` again and again. Some links must succeed and some fail, and none may panic.
fn damage(original: &[u8], replacements: &[u8], link: impl Fn(Vec<u8>) -> Vec<Input>) {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut outcomes = [0; 2];
    for round in 0..if thorough() { 300_000 } else { 3000 } {
        let mut bytes = original.to_vec();
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(0..bytes.len());
            bytes[at] = if random.random() {
                random.random()
            } else {
                replacements[random.random_range(0..replacements.len())]
            };
        }
        bytes.truncate(if round % 50 == 0 { random.random_range(0..bytes.len()) } else { usize::MAX });
        let options = Options { inputs: link(bytes), gc_sections: round % 2 == 0, map: true, ..Options::default() };
        outcomes[usize::from(tickrv_ld::link(&options).is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}

#[test]
fn damaged_objects_and_archives() {
    let sandbox = with_objects(&[PROGRAM]);
    sandbox.gnu("ar", words("rc lib.a a.o"));
    for name in ["a.o", "lib.a"] {
        damage(&sandbox.read(name), &[0, 1, 2, 4, 8, 0x7f, 0x80, 0xff], |bytes| {
            vec![Input::Bytes { name: name.into(), bytes }]
        });
    }
}

#[test]
fn damaged_scripts() {
    let object = with_objects(&[PROGRAM]).read("a.o");
    let script = "ENTRY(_start) MEMORY { rom (rx) : o = 0x1000, l = 16K ram (w) : o = 0x20000, l = 4K } PHDRS { t PT_LOAD; d PT_LOAD; }
        SECTIONS { .text : ALIGN(16) { KEEP(*(SORT(.text*))) . = ALIGN(8) + 16; LONG(end - 4) FILL(0x12) . += 100 / 3; } >rom :t =7
        .data 0x20010 : AT(0x3000 + SIZEOF(.text)) SUBALIGN(8) { *(.data) PROVIDE(a = . << 2); } >ram :d end = MAX(., 4) * 2; }";
    damage(script.as_bytes(), b"0123456789-~*<(){};:. ", |bytes| {
        let script = Input::ScriptText { name: "s.ld".into(), text: String::from_utf8_lossy(&bytes).into_owned() };
        vec![script, Input::Bytes { name: "a.o".into(), bytes: object.clone() }]
    });
}
