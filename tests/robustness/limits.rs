//! Each limit of docs/limits.md gives a refusal that names it, under a cap of 2 GB on memory.

use tickrv_testkit::{Outcome, Sandbox, thorough, tickrv_path};

use crate::{suite, tickrv};

/// What `tickrv WORDS` says of a file, which is the one whose name begins with `in`.
struct Bench(Sandbox);

impl Bench {
    fn new() -> Self {
        let sandbox = suite("");
        sandbox.write("a.s", ".globl _start\n_start: nop\n.data\n.word 1\n");
        tickrv(&sandbox, "as a.s -o a.o").assert_success();
        Self(sandbox)
    }

    fn capped(&self, words: &str) -> Outcome {
        self.0.command("prlimit").arg("--as=2000000000").arg(tickrv_path!()).args(words.split(' ')).run()
    }

    #[track_caller]
    fn refuses(&self, words: &str, cause: &str) {
        let outcome = self.capped(words);
        assert!(matches!(outcome.status(), 1 | 2) && outcome.stderr().len() < 100_000, "{outcome}");
        outcome.assert_stderr_has(cause);
    }

    #[track_caller]
    fn refuses_each<T: AsRef<[u8]>>(&self, words: &str, inputs: impl IntoIterator<Item = (T, &'static str)>) {
        for (input, cause) in inputs {
            self.0.write(words.split([' ', '@']).find(|word| word.starts_with("in")).unwrap(), input);
            self.refuses(words, cause);
        }
    }
}

fn nested(before: &str, open: &str, middle: &str, close: &str, after: &str) -> String {
    [before, &open.repeat(100_000), middle, &close.repeat(100_000), after].concat()
}

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

#[test]
fn files() {
    let bench = Bench::new();
    std::fs::File::create(bench.0.path("huge")).unwrap().set_len(3 << 30).unwrap();
    for words in ["run huge", "ld huge", "nm huge", "size huge", "ar t huge", "objcopy -O ihex huge out"] {
        bench.refuses(words, "512 MiB");
    }
    bench.refuses("nbody huge", "256 MiB");
    for words in ["run --machine FILE pass.bin", "run --core FILE pass.bin", "test FILE"] {
        bench.refuses(&words.replace("FILE", "/dev/zero"), "8 MiB");
    }
    bench.refuses("as --extension /dev/zero a.s", "1 MiB");
    bench.refuses_each(
        "ld @in",
        [("@in", "too many arguments"), (&("a ".repeat(600_000) + "@in"), "too many arguments")],
    );
    bench.refuses_each("nbody in", [("1 2 3 4 5 6 7\n".repeat(250_001), "250000 bodies")]);
    bench.refuses("model plummer -n 250001", "250000 bodies");
    bench.refuses_each("run in", [(format!("@0\n{}\n", "a".repeat(129)), "512 bits")]);
    bench.refuses("objcopy -O binary --pad-to 0xf0000000 a.o out", "256 MiB");
    tickrv(&bench.0, "ld -n -Ttext 0 -Tdata 80000000 a.o").assert_success();
    bench.refuses("objcopy -O binary a.out out", "apart");
    if thorough() {
        bench.refuses("run /dev/zero", "512 MiB");
        bench.refuses("as /dev/zero", "1024 MiB");
    }
}

#[test]
fn sizes_that_headers_claim() {
    let bench = Bench::new();
    tickrv(&bench.0, "ld -n -Ttext 80 a.o").assert_success();
    let field = |bytes: &[u8], at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()) as usize;
    let with = |bytes: &[u8], at: usize, value: &[u8]| [&bytes[..at], value, &bytes[at + value.len()..]].concat();
    let (object, program, huge) = (bench.0.read("a.o"), bench.0.read("a.out"), 0xf000_0000_u32.to_le_bytes());
    // The first section's size, and the count of sections.
    for words in ["ld in", "nm in", "size in", "objcopy -O binary in out"] {
        let inputs = [with(&object, field(&object, 32) + 40 + 20, &huge), with(&object, 48, &[0xff, 0xfe])];
        bench.refuses_each(words, inputs.map(|input| (input, "cut short")));
    }
    // The size in the file of the loaded segment, and the count of segments.
    let segment = (field(&program, 28)..).step_by(32).find(|&at| field(&program, at) == 1).unwrap();
    let inputs = [with(&with(&program, segment + 16, &huge), segment + 20, &huge), with(&program, 44, &[0xff, 0xfe])];
    bench.refuses_each("run in", inputs.map(|input| (input, "cut short")));
    let archive = format!("!<arch>\n{:<48}{:<10}`\n", "a.o/", 9_999_999_999_u64);
    for words in ["ar t in", "nm in", "ld --whole-archive in"] {
        bench.refuses_each(words, [(&archive, "cut short")]);
    }
}

#[test]
fn c_arrays_of_sixteen_megabytes_are_built() {
    let bench = Bench::new();
    let row: Vec<u8> = (0..=255).map(|byte: u8| byte.wrapping_mul(167)).collect();
    let text: String = row.iter().map(|&byte| format!("{}, ", byte.cast_signed())).collect();
    bench.0.write("in.bin", row.repeat(1 << 16));
    let main =
        "int main(void) { return sizeof listed != 1 << 24 || __builtin_memcmp(listed, embedded, sizeof embedded); }";
    let listed = (text + "\n").repeat(1 << 16);
    bench.0.write(
        "in.c",
        format!("signed char listed[] = {{{listed}}};\nchar embedded[] = {{\n#embed \"in.bin\"\n}};\n{main}"),
    );
    bench.capped("build in.c").assert_success();
    tickrv(&bench.0, "run a.out").assert_success();
}

#[test]
fn c() {
    let bench = Bench::new();
    bench.refuses_each("cc -c in.c", [("char a[] = {[40 << 20] = 1}, b[] = {[40 << 20] = 1};", "64 MiB of data")]);
    if thorough() {
        let sums = "a = a + a + a + a + a + a + a + a;".repeat(660_000);
        let names = numbered(3_000_000, |index| format!("int a{index};"));
        let inputs =
            [(format!("void f(int a) {{ {sums} }}"), "operations, which is the limit"), (names, "1000000 names")];
        bench.refuses_each("cc -c in.c", inputs);
    }
}

#[test]
fn assembly() {
    let bench = Bench::new();
    let chain = numbered(2000, |index| format!(".set a{index}, a{} + 1", index + 1)) + ".word a0\na2000:";
    let inputs = [
        (".include \"in.s\"".into(), "256 deep"),
        (".macro m\nm\n.endm\nm".into(), "256 deep"),
        (nested(".word ", "(", "1", ")", ""), "256 deep"),
        (nested(".word ", "-", "1", "", ""), "256 deep"),
        (chain, "more than 1000"),
        (format!(".rept 0x7fffffff\n.ident \"{}\"\n.endr", "a".repeat(4000)), "64 MiB"),
        (".space 0x7fffffff".into(), "256 MiB"),
        (".fill 0x7fffffff, 4, 1".into(), "256 MiB"),
        (".file 2000000 \"a.c\"".into(), "1048576"),
        ("wrong\n".repeat(1000), "first 50 errors"),
    ];
    bench.refuses_each("as in.s", inputs);
    if thorough() {
        let sections = numbered(1_100_000, |index| format!(".section s{index}"));
        bench.refuses_each("as in.s", [(".rept 0x7fffffff\n.endr".into(), "64 MiB"), (sections, "1048576 sections")]);
    }
}

#[test]
fn linking() {
    let bench = Bench::new();
    bench.0.write("empty.ld", "");
    let sections = numbered(30_001, |index| format!("s{index} : {{ BYTE(1) }}"));
    let inputs = [
        (nested("a = ", "(", "1", ")", ";"), "100 deep"),
        (nested("a = ", "-", "1", "", ";"), "100 deep"),
        ("INCLUDE in.ld".into(), "32 deep"),
        ("INPUT(in.ld)".into(), "32 deep"),
        ("INCLUDE empty.ld\n".repeat(10_001), "10000 files"),
        (" ".repeat(17 << 20), "16 MiB"),
        ("SECTIONS { .text : { *(.text) . += 0x70000000; BYTE(1) } }".into(), "512 MiB"),
        (format!("SECTIONS {{ {sections} }}"), "30000 output sections"),
    ];
    bench.refuses_each("ld -T in.ld a.o", inputs);
}

#[test]
fn descriptions() {
    let bench = Bench::new();
    let insn = |body: String| format!("insn my.op rd, rs1 {{ encoding 31..20=0 14..12=0 6..0=0x0b\n{body}\n}}");
    let inputs = [
        (insn(nested("rd = ", "(", "1", ")", "")), "64 deep"),
        (insn(nested("", "if rs1{", "rd = 1", "}", "")), "64 deep"),
        (insn(format!("rd = rs1{}", " + rs1".repeat(100_000))), "4096 operations"),
        (insn("for a in 0..64 { for b in 0..64 { for c in 0..64 { rd += rs1 } } }".into()), "4096 operations"),
        (numbered(129, |index| format!("state s{index}")), "128 words"),
        ("insn my.op rd, rs1, rs2, frd, frs1, frs2, frs3 { }".into(), "6 operands"),
        (numbered(4097, |index| format!("alias my{index} = addi zero, zero, 0")), "4096 declarations"),
    ];
    let inputs = inputs.map(|(text, cause)| (format!("extension xmine 1.0\n{text}"), cause));
    bench.refuses_each("as --extension in.isa a.s", inputs);

    let memories =
        |count| numbered(count, |index| format!("[[memory]]\nname = 'm{index}'\nbase = {}\nsize = 4", 4 * index));
    let devices = numbered(257, |index| format!("[[device]]\nkind = 'console'\nbase = {}", 4096 * (index + 1)));
    let inputs = [
        (memories(65), "64 memories"),
        (memories(1) + &devices, "256 devices"),
        (nested("a = ", "[", "", "]", ""), "recurs"),
    ];
    bench.refuses_each("run --machine in.toml pass.bin", inputs);
}

#[test]
fn running_and_testing() {
    let bench = Bench::new();
    bench.refuses("run --print 0:u8:4194305 pass.bin", "4194304");
    bench.refuses("run --machine open --base 0x10000 pass.bin", "address space");
    let long = format!("defaults.stdin = '{}'\n", "a".repeat(1 << 20));
    let tests = |count| numbered(count, |index| format!("[[test]]\nprogram = '{index}'"));
    let cores = format!("defaults.cores = [{}]\n", numbered(1000, |index| format!("'{index}',")));
    bench.refuses_each("test in.toml", [(cores + &tests(101), "100000 runs")]);
    if thorough() {
        bench.refuses_each("test in.toml", [(long + &tests(300), "256 MiB")]);
    }
    let flood = "li s0, 9; 1: li a0, 1; li a1, 0; li a2, 8 << 20; li a7, 64; ecall; addi s0, s0, -1; bnez s0, 1b; j .";
    bench.0.assemble("flood.elf", 0x80, flood);
    bench.refuses_each("test in.toml", [("[[test]]\nprogram = 'flood.elf'\nstdout_contains = 'a'", "64 MiB")]);
}
