//! Zca, Zcf, Zcd, Zcb and Zcmp, which GNU's version 2.40 lacks. LLVM 19 is the judge.

use tickrv_isa::register::{self, NAMES};
use tickrv_testkit::{Sandbox, sandbox};

use crate::instructions::{encodings, statements_for};
use crate::{assert_same_lines, gnu, source, tickrv, words};

const ALL: &str = "rv32imf_zbb_zca_zcf_zcb_zcmp";

fn clang(sandbox: &Sandbox, line: &str) {
    sandbox.command("clang-19").arg("--target=riscv32-unknown-elf").args(words(line)).succeed();
}

/// The bits and the text of each line of a listing, without spaces.
fn rows(listing: &str) -> Vec<(String, String)> {
    let rows = listing.lines().filter_map(|line| line.split_once(':').filter(|(address, _)| address.starts_with(' ')));
    rows.map(|(_, rest)| (words(rest)[0].to_owned(), words(rest)[1..].concat())).collect()
}

fn llvm_rows(sandbox: &Sandbox, arguments: &str) -> Vec<(String, String)> {
    let command = sandbox.command("llvm-objdump-19").args(["-dz", "--no-print-imm-hex"]).args(words(arguments));
    rows(&command.succeed().stdout())
}

#[track_caller]
fn assert_assembles_as_llvm(sandbox: &Sandbox, march: &str, lines: &[String]) {
    sandbox.write("a.s", lines.join("\n") + "\n");
    clang(sandbox, &format!("-march={march} -c a.s -o llvm.o"));
    tickrv(sandbox, &format!("as -march={march} a.s -o ours.o")).assert_success();
    let [ours, theirs] = ["ours.o", "llvm.o"].map(|object| {
        let bits = rows(&gnu(sandbox, &format!("objdump -dz {object}")));
        let bits: String = bits.iter().zip(lines).map(|((bits, _), line)| format!("{bits} {line}\n")).collect();
        let attributes = gnu(sandbox, &format!("readelf -A {object}"));
        // LLVM knows E by its ratified version, and does not name what M implies in the same place.
        let mut names = attributes.split('"').nth(1).unwrap().split('_').skip(1).collect::<Vec<_>>();
        names.sort_unstable();
        format!("{:?} {names:?}\n{bits}", &sandbox.read(object)[36..40])
    });
    assert!(ours.lines().count() > lines.len());
    assert_same_lines(&ours, &theirs, march);
}

/// Each push, pop and paired move, with registers named in both ways.
fn sequences(most_saved: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for saved in (0..=most_saved).filter(|&count| count != 11) {
        let named = ["", ", s0", &format!(", s0-s{}", saved.max(1) - 1)][saved.min(2)].to_owned();
        let numbered =
            ["", ",x8", ",x8-x9", ",x8-x9,x18", &format!(",x8-x9,x18-x{}", 15 + saved)][saved.min(4)].to_owned();
        for size in (0..4).map(|extra| (4 + 4 * saved).next_multiple_of(16) + 16 * extra) {
            for (name, sign) in [("push", "-"), ("pop", ""), ("popret", ""), ("popretz", "")] {
                lines.push(format!("cm.{name} {{ra{named}}}, {sign}{size}"));
                lines.push(format!("cm.{name} {{ x1{numbered} }},{sign}{size}"));
            }
        }
    }
    let saved = register::saved_by(15)[1..].iter().take(most_saved.min(8)).map(|&it| NAMES[usize::from(it)]);
    for (first, second) in saved.clone().flat_map(|first| saved.clone().map(move |second| (first, second))) {
        lines.push(format!("cm.mva01s {first}, {second}"));
        lines.extend((first != second).then(|| format!("cm.mvsa01 {first}, {second}")));
    }
    lines
}

#[test]
fn instructions_are_encoded_and_compressed_as_by_llvm() {
    let sandbox = sandbox!();
    let names = words("lb lbu lh lhu lw sb sh sw flw fsw fld fsd andi xori mul not sext.b sext.h zext.b zext.h");
    let is_wanted = |name: &str| names.contains(&name.trim_start_matches("c.").trim_end_matches("sp"));
    for march in [ALL, "rv32ifd_zca", "rv32ifd_zcf", "rv32ifd_zcd_zcb", "rv32e_zcb_zcmp"] {
        let mut lines = statements_for(march, is_wanted);
        assert!(lines.len() > 3000, "{}", lines.len());
        lines
            .extend(march.contains("zcmp").then(|| sequences(if march == ALL { 12 } else { 2 })).into_iter().flatten());
        assert_assembles_as_llvm(&sandbox, march, &lines);
    }
}

#[test]
fn hints_are_encoded_as_by_llvm() {
    let hints = |text: &str| text.split("; ").map(str::to_owned).collect::<Vec<_>>();
    let long = "prefetch.i -2048(a0); prefetch.r 0(t6); prefetch.w 2016(sp); ntl.p1; ntl.pall; ntl.s1; ntl.all";
    assert_assembles_as_llvm(&sandbox!(), "rv32i_zicbop_zihintntl", &hints(long));
    assert_assembles_as_llvm(&sandbox!(), "rv32ic_zihintntl", &hints("c.ntl.p1; c.ntl.pall; c.ntl.s1; c.ntl.all"));
}

#[test]
fn compression_is_turned_off_and_on_as_by_llvm() {
    let some = "addi a0, a0, 1; not a0, a0; flw fa0, 0(a0)";
    for march in ["rv32if_zca", "rv32if_zcb", "rv32ifc_zcb"] {
        let sandbox = sandbox!();
        let text = format!(
            "{some}; .option push; .option norvc; {some}; .option pop; {some}
            .option push; .option arch, +zcb, +zcf; {some}; .option arch, rv32if; {some}; .option pop; {some}\n"
        );
        sandbox.write("a.s", text);
        clang(&sandbox, &format!("-march={march} -c a.s -o llvm.o"));
        tickrv(&sandbox, &format!("as -march={march} a.s -o ours.o")).assert_success();
        let listing = rows(&tickrv(&sandbox, "objdump -d ours.o").assert_success().stdout());
        // The mapping symbols tell of each change.
        assert!(listing.iter().all(|(_, text)| !text.starts_with('.')), "{listing:?}");
        let bits = |rows: Vec<(String, String)>| rows.into_iter().map(|row| row.0).collect::<Vec<_>>();
        assert_eq!(bits(listing), bits(llvm_rows(&sandbox, "--mattr=+zcb,+zcf llvm.o")), "{march}");
    }
    // A core with only Zca must not be given the rest of C.
    let sandbox = sandbox!();
    sandbox.write("a.s", format!(".option norvc; {some}; .option rvc; {some}\n"));
    tickrv(&sandbox, "as -march=rv32if_zca a.s").assert_success();
    let lengths = rows(&tickrv(&sandbox, "objdump -d a.out").stdout()).into_iter().map(|row| row.0.len() / 2);
    assert_eq!(lengths.collect::<Vec<_>>(), [4, 4, 4, 2, 4, 4]);
}

#[test]
fn every_halfword_is_listed_as_by_llvm() {
    let sandbox = sandbox!();
    // Quadrant 0, the arithmetic of quadrant 1, and the doubles of quadrant 2 hold all that these extensions change.
    let mut halfwords = encodings(true);
    halfwords.retain(|bits| *bits != 0 && (bits & 3 == 0 || bits & 0xfc03 == 0x9c01 || bits & 0x6003 == 0x2002));
    sandbox.write("a.s", halfwords.iter().map(|bits| format!(".insn {bits:#x}\n")).collect::<String>());
    for (march, flags) in [(ALL, "no-aliases"), (ALL, "no-aliases,numeric"), ("rv32ifd_zcd_zcb", "no-aliases")] {
        tickrv(&sandbox, &format!("as -march={march} a.s")).assert_success();
        let ours = rows(&tickrv(&sandbox, &format!("objdump -dz -M {flags} a.out")).assert_success().stdout());
        let theirs = llvm_rows(&sandbox, &format!("-M {flags} a.out"));
        let [ours, theirs] = [ours, theirs].map(|rows| {
            let shown = |(bits, text): (String, String)| {
                // LLVM's disassembler lets through the reserved moves that name one register twice.
                let is_twice =
                    text.strip_prefix("cm.mvsa01").and_then(|it| it.split_once(',')).is_some_and(|(a, b)| a == b);
                format!("{bits} {}\n", if is_twice || text.starts_with(['.', '<']) { "unknown" } else { &text })
            };
            rows.into_iter().map(shown).collect::<String>()
        });
        assert!(theirs.contains("c.not") && theirs.contains(if march == ALL { "cm.popretz" } else { "c.fsdsp" }));
        assert_same_lines(&ours, &theirs, march);
    }
}

#[test]
fn an_image_is_listed_with_the_isa_that_is_given() {
    let sandbox = sandbox!();
    sandbox.write("a.bin", 0xb852u16.to_le_bytes());
    tickrv(&sandbox, "objdump -D -b binary a.bin").assert_stdout_has("fsd");
    tickrv(&sandbox, "objdump -D -b binary -M march=rv32i_zcmp a.bin").assert_stdout_has("cm.push\t{ra,s0},-16");
    tickrv(&sandbox, "objdump -D -b binary -M march=rv32i_zcx a.bin").assert_status(1).assert_stderr_has("`zcx`");
}

#[test]
fn clangs_output_is_assembled_and_relaxed_as_by_llvm() {
    let sandbox = sandbox!();
    sandbox.write("a.c", std::fs::read(source("features.c")).unwrap());
    for target in [format!("-march={ALL}"), "-march=rv32e_zca_zcmp".into(), "-march=rv32im_zfinx_zca_zbkb".into()] {
        clang(&sandbox, &format!("{target} -Os -S a.c"));
        clang(&sandbox, &format!("{target} -c a.s -o llvm.o"));
        tickrv(&sandbox, &format!("as {target} a.s -o ours.o")).assert_success();
        let flags = "-e choose -Ttext=0x1000 --unresolved-symbols=ignore-all";
        sandbox.command("ld.lld-19").args(words(&format!("{flags} llvm.o -o llvm.elf"))).succeed();
        sandbox.command("ld.lld-19").args(words(&format!("{flags} ours.o -o ours.elf"))).succeed();
        let [ours, theirs] = ["ours.elf", "llvm.elf"].map(|elf| llvm_rows(&sandbox, elf));
        assert_eq!(ours, theirs, "{target}");
        assert_eq!(ours.iter().any(|(_, text)| text.starts_with("cm.pop")), target.contains("zcmp"));
    }
}
