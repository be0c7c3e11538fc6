//! What people write.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickrv_testkit::sandbox;

use crate::{assert_assembles_as_gnu, assert_same_debug_tables, described, gnu, linked_text, source, tickrv};

fn assembles_as_gnu(name: &str) {
    for flags in ["-march=rv32imaf", "-march=rv32imafc", "-march=rv32imafc -mno-relax -misa-spec=2.2"] {
        assert_assembles_as_gnu(&sandbox!(), &source(name), &format!("{flags} -mabi=ilp32f"));
    }
}

#[test]
fn expressions() {
    assembles_as_gnu("expressions.s");
}

#[test]
fn data_and_padding() {
    assembles_as_gnu("data.s");
}

#[test]
fn macros_repetitions_and_conditionals() {
    assembles_as_gnu("macros.s");
}

#[test]
fn sections_and_symbols() {
    assembles_as_gnu("sections.s");
}

#[test]
fn pseudo_instructions_operators_and_options() {
    assembles_as_gnu("pseudo.s");
}

#[test]
fn branches_at_the_limits_of_their_reach() {
    assembles_as_gnu("branches.s");
}

/// Its sizes take many sweeps to settle, and depend on their order.
#[test]
fn branches_in_a_long_section() {
    let (sandbox, mut random) = (sandbox!(), ChaCha8Rng::seed_from_u64(1));
    let line = |index: usize| {
        let target = (index + random.random_range(0..120)).saturating_sub(30).min(39_999);
        format!(".L{index}: {} .L{target}; nop\n", ["beqz a0,", "bne a0, a1,", "j"][random.random_range(0..3)])
    };
    let text = sandbox.write("long.s", (0..40_000).map(line).collect::<String>());
    assert_assembles_as_gnu(&sandbox, &text, "-march=rv32ic");
}

#[test]
fn a_repeated_instruction_follows_its_symbols_and_options() {
    let sandbox = sandbox!();
    let body = "addi a0, a0, n; addi a0, a0, 1; .option rvc; addi a0, a0, 1; .option norvc";
    let text = sandbox.write("a.s", format!("n = 0; .rept 3; n = n + 1; {body}; .endr; .option rvc\n"));
    assert_assembles_as_gnu(&sandbox, &text, "-march=rv32ic");
}

#[test]
fn start_up_code() {
    assembles_as_gnu("start.s");
}

#[test]
fn lines_and_frames_are_right_after_relaxation() {
    let sandbox = sandbox!();
    for flags in ["-march=rv32if -mabi=ilp32", "-march=rv32ifc -mabi=ilp32 --gdwarf-4"] {
        assert_assembles_as_gnu(&sandbox, &source("debug.s"), flags);
        assert_same_debug_tables(&sandbox, "decodedline,frames-interp");
    }
}

#[test]
fn the_text_itself_can_be_described() {
    let sandbox = sandbox!();
    sandbox.write("a.s", "f: nop\n call g\n\n li a0, 0x12345\n.rept 2\n nop\n.endr\n# 70 \"b.S\"\ng: ret\n");
    for flag in ["-g", "--gdwarf-5"] {
        tickrv(&sandbox, &format!("as {flag} a.s -o a.o")).assert_success();
        gnu(&sandbox, "ld -m elf32lriscv -e 0 -Ttext=0 a.o -o a.elf");
        let lines = gnu(&sandbox, "addr2line -s -e a.elf 0 4 8 c 10 14 18");
        assert_eq!(lines.replace('\n', " "), "a.s:1 a.s:2 a.s:4 a.s:4 a.s:6 a.s:6 b.S:70 ");
    }
}

#[test]
fn files_are_found_and_named_in_a_make_rule() {
    let sandbox = sandbox!();
    sandbox.write(
        "src/main.s",
        ".include \"far.inc\"\n.include \"near.inc\"\n.word FAR, NEAR, GIVEN\n.incbin \"blob\", 1, 4",
    );
    sandbox.write("include/far.inc", "FAR = 1");
    sandbox.write("src/near.inc", "NEAR = 2");
    sandbox.write("blob", "abcdef");
    tickrv(&sandbox, "as -I include --defsym GIVEN=-0x10 src/main.s -o a.o --MD a.d").assert_success();
    assert_eq!(linked_text(&sandbox, "a.o"), b"\x01\0\0\0\x02\0\0\0\xf0\xff\xff\xffbcde");
    assert_eq!(sandbox.text("a.d"), "a.o: src/main.s blob include/far.inc src/near.inc\n");
}

#[test]
fn several_files_and_standard_input_are_one_text() {
    let sandbox = sandbox!();
    sandbox.write("first.s", ".macro two; nop; nop; .endm\n.print \"read\"");
    sandbox.write("whole.s", "nop\nnop\n");
    sandbox.tickrv_command().args(["as", "first.s", "-"]).stdin("two").succeed().assert_stdout("read\n");
    tickrv(&sandbox, "as whole.s -o whole.o").assert_success();
    assert_eq!(sandbox.read("a.out"), sandbox.read("whole.o"));
}

#[test]
fn the_abi_follows_the_isa() {
    let sandbox = sandbox!();
    sandbox.write("a.s", "");
    for (flags, abi) in [("", "single"), ("-march=rv32im", "0x0\n"), ("-march=rv32imfc -mabi=ilp32", "RVC, soft")] {
        tickrv(&sandbox, &format!("as {flags} a.s")).assert_success();
        assert!(gnu(&sandbox, "readelf -h a.out").contains(abi), "{flags}");
    }
}

#[test]
fn csr_instructions_bring_their_extension_with_them() {
    let sandbox = sandbox!();
    let text = sandbox.write("a.s", "nop\ncsrr a0, mcycle\nfence.i\n");
    assert_assembles_as_gnu(&sandbox, &text, "-march=rv32im_zicsr_zifencei");
    tickrv(&sandbox, "as -march=rv32im a.s -o ours.o").assert_success();
    assert_eq!(described(&sandbox, "ours.o"), described(&sandbox, "gnu.o"));
}

#[test]
fn a_missing_number_is_zero_with_a_warning() {
    let sandbox = sandbox!();
    let lines = [".byte 1,", ".half ,1", ".word 1,,2", ".octa 1,", ".float 1,", ".double 1,", ".fill 2,", ".fill 2,,5"];
    for line in lines.into_iter().chain([".cfi_startproc; .cfi_escape 0,; .cfi_escape 10; .cfi_endproc"]) {
        let text = sandbox.write("comma.s", format!(".data; {line}; .byte 0xee\n"));
        assert_assembles_as_gnu(&sandbox, &text, "-march=rv32i");
        tickrv(&sandbox, "as comma.s").assert_stderr_has("counts as 0");
    }
    sandbox.write("comma.s", ".uleb128 1,");
    tickrv(&sandbox, "as comma.s").assert_status(1);
}

#[test]
fn structures_and_dollar_labels() {
    assembles_as_gnu("offsets.s");
    let sandbox = sandbox!();
    for misuse in ["nop", ".word 1", ".word elsewhere", ".space later", "j 1f; 1:"] {
        sandbox.write("s.s", format!(".struct 0; {misuse}"));
        tickrv(&sandbox, "as s.s").assert_status(1).assert_stderr_has("after `.struct`");
    }
}

#[test]
fn a_listing_shows_each_lines_bytes() {
    let sandbox = sandbox!();
    let text = "# two\n.macro two\nnop\nret\n.endm\n\nstart: li a0, 0x12345\n two\n beqz a0, start\n.data\n.ascii \"0123456789abcdefghijklmnopq\"\n.byte 1; .byte 2\n";
    sandbox.write("s.s", text);
    let expected = gnu(&sandbox, "as -march=rv32i -aln s.s");
    assert_eq!(tickrv(&sandbox, "as -march=rv32i -aln s.s").assert_success().stdout(), expected);
    tickrv(&sandbox, "as -march=rv32i -a -ad -alms=s.lst s.s").assert_stdout("");
    assert_eq!(sandbox.text("s.lst"), expected);
    tickrv(&sandbox, "as -al=s.s s.s").assert_status(1).assert_stderr_has("overwrite an input");
}
