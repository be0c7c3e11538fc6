//! Listings, which are GNU's to the byte.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickrv_image::ElfFile;
use tickrv_isa::Isa;
use tickrv_objdump::{File, Options};
use tickrv_testkit::{Runtime, Sandbox, Target, oracles, programs, sandbox, thorough};

use crate::{assert_same_lines, gnu, source, tickrv, words};

#[track_caller]
fn assert_lists_as_gnu(sandbox: &Sandbox, file: &str, flags: &[&str]) {
    for flags in flags {
        let command = format!("objdump {flags} {file}");
        assert_same_lines(&tickrv(sandbox, &command).assert_success().stdout(), &gnu(sandbox, &command), &command);
    }
}

/// Makes `a.o`.
fn compiled(sandbox: &Sandbox, flags: &str) {
    let compiler = oracles::gnu("gcc").args(words("-march=rv32imafc -mabi=ilp32f -c -o a.o")).args(words(flags));
    compiler.arg(source("features.c")).dir(sandbox.root()).succeed();
}

#[test]
fn objects_of_assembly() {
    let sandbox = sandbox!();
    for name in ["sections.s", "pseudo.s", "start.s", "data.s", "expressions.s"] {
        oracles::gnu("as").args(words("-march=rv32imafc -o")).arg(sandbox.path(name)).arg(source(name)).succeed();
        assert_lists_as_gnu(&sandbox, name, &["-x -s", "-dr", "-drwh"]);
    }
}

#[test]
fn objects_of_c_with_their_source() {
    let sandbox = sandbox!();
    for flags in ["-O2 -g", "-O0 -gdwarf-4 -ffunction-sections", "-Os"] {
        compiled(&sandbox, flags);
        assert_lists_as_gnu(&sandbox, "a.o", &["-x", "-Sr", "-dl", "--source-comment --no-show-raw-insn"]);
    }
}

#[test]
fn a_program_with_the_flags_that_makefiles_pass() {
    let sandbox = sandbox!();
    let elf = programs::coremark(1).build(&Target::guest("rv32imafc", Runtime::Virt), &["-O2", "-g"]);
    std::fs::copy(elf, sandbox.path("a.elf")).unwrap();
    let flags = [
        "-d",
        "-h -S -C",
        "-x",
        "--source --all-headers --demangle --line-numbers --wide --disassemble=main",
        "-D -j .text -j .bss -z",
        "-d -j .data -j .rodata",
        "-t -j .text --special-syms",
        "-s -j .data -j .comment",
        "-d -M no-aliases -Mnumeric --no-show-raw-insn",
        "--disassemble=main",
        "-ds --start-address=0x80000102 --stop-address=0x80000202",
        "--disassemble=crcu8 --prefix-addresses --show-raw-insn",
        "--disassemble=crcu16 --no-addresses",
    ];
    assert_lists_as_gnu(&sandbox, "a.elf", &flags);
}

#[test]
fn archives_and_several_files() {
    let sandbox = sandbox!();
    compiled(&sandbox, "-O2");
    sandbox.write("b.s", ".globl b\nb: ret\n");
    gnu(&sandbox, "as -march=rv32i b.s -o a_member_with_a_long_name.o");
    gnu(&sandbox, "ar rc lib.a a.o a_member_with_a_long_name.o");
    assert_lists_as_gnu(&sandbox, "lib.a a.o", &["-dr", "-ht"]);
    tickrv(&sandbox, "objdump -h missing.o a.o")
        .assert_status(1)
        .assert_stderr_has("missing.o")
        .assert_stdout_has(".text");
    tickrv(&sandbox, "objdump -h -j .nothing a.o").assert_status(1).assert_stderr_has("`.nothing`");
}

#[test]
fn images_and_stripped_programs() {
    let sandbox = sandbox!();
    sandbox.assemble(
        "a.elf",
        0x8000_0000,
        "1: la a0, 1b; jal 1b; .option rvc; addi a0, a0, 1; beqz a0, 1b; .zero 16; ret",
    );
    for format in ["binary", "ihex", "srec"] {
        gnu(&sandbox, &format!("objcopy -O {format} a.elf {format}"));
    }
    gnu(&sandbox, "strip a.elf");
    assert_lists_as_gnu(&sandbox, "a.elf", &["-dt"]);
    assert_lists_as_gnu(&sandbox, "-b binary -m riscv:rv32 binary", &["-Dhs", "-D --adjust-vma=0x80000000"]);
    assert_lists_as_gnu(&sandbox, "-m riscv:rv32 ihex srec", &["-Ds"]);
    tickrv(&sandbox, "objdump -D binary").assert_status(1).assert_stderr_has("-b binary");
}

#[test]
fn rust_names_are_demangled() {
    let sandbox = sandbox!();
    sandbox.assemble("a.elf", 0, "_ZN5blink4main17h0123456789abcdefE: j _ZN5blink4main17h0123456789abcdefE");
    assert_lists_as_gnu(&sandbox, "a.elf", &["-dC"]);
    tickrv(&sandbox, "objdump -dC a.elf").assert_stdout_has("<blink::main>");
}

#[test]
fn damaged_objects_never_panic() {
    let sandbox = sandbox!();
    compiled(&sandbox, "-O2 -g");
    let (whole, isa) = (sandbox.read("a.o"), Isa::standard().with_foreign_names().unwrap());
    let (mut random, mut listed) = (ChaCha8Rng::seed_from_u64(1), 0);
    for _ in 0..if thorough() { 50_000 } else { 300 } {
        let mut bytes = whole.clone();
        for _ in 0..random.random_range(1..20) {
            // Section headers come last.
            let first = if random.random_ratio(1, 5) { whole.len() - 1200 } else { 0 };
            let at = random.random_range(first..whole.len());
            bytes[at] = [0, 0xff, random.random()][random.random_range(0..3)];
        }
        let options = Options {
            file_header: true,
            section_headers: true,
            symbols: true,
            relocations: true,
            disassemble: random.random_ratio(3, 4),
            disassemble_all: random.random_ratio(1, 8),
            line_numbers: true,
            source: true,
            ..Options::default()
        };
        let Ok(elf) = ElfFile::parse(bytes) else { continue };
        let Ok(file) = File::of_elf(&elf, &options) else { continue };
        tickrv_objdump::dump(&mut std::io::sink(), "a.o", &file, &isa, &options).unwrap();
        listed += 1;
    }
    assert!(listed > 100, "only {listed} were listed");
}
