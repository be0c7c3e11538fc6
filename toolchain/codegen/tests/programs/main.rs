//! Programs that lean on the back end, assembled by GNU as and run by QEMU beside GCC's builds of them.

use std::path::{Path, PathBuf};

use tickrv_codegen::Options;
use tickrv_diagnostic::Result;
use tickrv_ir::Level::{self, *};
use tickrv_isa::Isa;
use tickrv_testkit::{Program, Runtime, Sandbox, Target, oracles, repository};
use tickrv_timing::Core;

const BUILDS: [(&str, Level); 9] = [
    ("rv32imafc", O0),
    ("rv32imf", O2),
    ("rv32imac", Os),
    ("rv32imafdc", O2),
    ("rv32emac", O2),
    ("rv32e", O0),
    ("rv32i", O1),
    ("rv32imafc_zba_zbb_zbs_zicond", O2),
    ("rv32imafdc", O0),
];

/// GNU as 2.40 and QEMU 7.2 lack Zicond.
const ZICOND: &str = r"
    .irp kind, eqz, nez
    .macro czero.\kind rd, value, condition
        b\kind \condition, 8f
        mv \rd, \value
        j 9f
    8:  li \rd, 0
    9:
    .endm
    .endr
";

fn guest(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs/guest").join(name)
}

fn generate(path: &Path, source: &str, march: &str, adjust: impl FnOnce(&mut Options)) -> Result<String> {
    let (isa, core) = (Isa::standard(), Core::builtin("cv32e40p").unwrap());
    let mut options = Options::new(&isa, isa.parse_arch(march)?, &core);
    adjust(&mut options);
    let system_directories =
        vec!["/usr/lib/picolibc/riscv64-unknown-elf/include".into(), repository().join("firmware/include")];
    let mut front = tickrv_cc::Options { system_directories, ..Default::default() };
    let extensions = options.extensions.iter().map(|id| &isa.extensions[usize::from(id)]);
    front.target.extensions = extensions.map(|it| (it.name.clone(), it.version)).collect();
    front.target.abi = options.abi;
    let mut module = tickrv_cc::compile(path, source.as_bytes(), &front)?.product;
    tickrv_ir::optimise(&mut module, &options.ir());
    tickrv_codegen::generate(module, &options)
}

fn assembly(source: &str, march: &str, level: Level) -> String {
    generate("test.c".as_ref(), source, march, |options| options.level = level).unwrap()
}

fn link(sandbox: &Sandbox, assembly: &str, march: &str, runtime: Runtime) -> PathBuf {
    // In the older manual, I includes the CSR instructions.
    let assembly = assembly.replace("_zicond1p0", "").replace("rv32i2p1", "rv32i2p0").replace("rv32e2p0", "rv32e1p9");
    let source = sandbox.write("program.s", assembly.replacen("\t.text\n", ZICOND, 1));
    let target = Target::guest(march.split('_').next().unwrap(), runtime);
    target.link_command([source], &["-o", "program.elf"]).dir(sandbox.root()).succeed();
    sandbox.path("program.elf")
}

fn build(sandbox: &Sandbox, name: &str, (march, level): (&str, Level), runtime: Runtime) -> PathBuf {
    let path = guest(name);
    let adjust = |options: &mut Options| {
        (options.level, options.any_address, options.frame_pointer) = (level, level == Os, level == O1);
    };
    link(sandbox, &generate(&path, &std::fs::read_to_string(&path).unwrap(), march, adjust).unwrap(), march, runtime)
}

fn agrees_with_gcc(name: &str, builds: impl IntoIterator<Item = (&'static str, Level)>) {
    let sandbox = Sandbox::new();
    for (march, level) in builds {
        let program = Program::new("codegen", [guest(name)]).define("REFERENCE");
        let target = Target::guest(if march.contains('f') { "rv32imf" } else { "rv32im" }, Runtime::User);
        let expected = oracles::qemu_user(&program.build(&target, &["-O0"])).succeed().stdout();
        let found = oracles::qemu_user(&build(&sandbox, name, (march, level), Runtime::User)).succeed().stdout();
        assert!(!expected.is_empty());
        assert_eq!(found, expected, "{name} for {march} at -O{level}");
    }
}

#[test]
fn extended_asm() {
    // It names registers that RV32E lacks.
    agrees_with_gcc("asm.c", BUILDS.into_iter().filter(|(march, _)| !march.starts_with("rv32e")));
}

#[test]
fn asm_goto() {
    agrees_with_gcc("asm_goto.c", BUILDS);
}

#[test]
fn atomics() {
    agrees_with_gcc("atomics.c", BUILDS.into_iter().filter(|(march, _)| march.contains("ma")));
}

#[test]
fn frames() {
    agrees_with_gcc("frames.c", BUILDS);
}

#[test]
fn arithmetic() {
    agrees_with_gcc("arithmetic.c", BUILDS);
}

#[test]
fn interrupt_handlers_keep_every_register() {
    for configuration in &BUILDS[..5] {
        oracles::qemu_system(&build(&Sandbox::new(), "interrupt.c", *configuration, Runtime::Virt)).succeed();
    }
}

#[test]
fn a_handler_keeps_the_float_flags_under_zfinx() {
    for (body, keeps) in [("real *= 3;", true), ("g();", true), ("whole *= 3;", false)] {
        let source =
            format!("float real; int whole; void g(void); __attribute__((interrupt)) void f(void) {{ {body} }}");
        let text = assembly(&source, "rv32im_zfinx", O2);
        assert_eq!([text.contains("frcsr"), text.contains("fscsr")], [keeps; 2], "{text}");
    }
}

#[test]
fn jumps_reach_across_more_than_a_mebibyte() {
    let calls = "step(0x12345678, 0x23456789);".repeat(48_000);
    let source = format!(
        "int total; void step(int a, int b) {{ total += b - a == 0x11111111; }}
         int main(void) {{ for (int i = 0; i < 3; i++) if (i != 1) {{ {calls} }} return total != 96000; }}"
    );
    let text = generate("test.c".as_ref(), &source, "rv32im", |options| options.relax = false).unwrap();
    oracles::qemu_user(&link(&Sandbox::new(), &text, "rv32im", Runtime::User)).succeed();
}

#[test]
fn extensions_are_used_when_named_and_only_then() {
    let source = std::fs::read_to_string(guest("arithmetic.c")).unwrap();
    let text = |march| generate(&guest("arithmetic.c"), &source, march, |options| options.level = O2).unwrap();
    let (plain, extended, packing) = (text("rv32im"), text("rv32im_zba_zbb_zbs_zicond"), text("rv32im_zbkb"));
    for mnemonic in "sh2add andn orn xnor min maxu rol rori rev8 cpop zext.h bset bclri bext czero.eqz pack".split(' ')
    {
        let uses = |text: &str| text.contains(&format!("\t{mnemonic}\t"));
        let is_in_zbkb = "andn orn xnor rol rori rev8 pack".split(' ').any(|it| it == mnemonic);
        assert_eq!(
            [&plain, &extended, &packing].map(|it| uses(it)),
            [false, mnemonic != "pack", is_in_zbkb],
            "{mnemonic}"
        );
    }
}

#[test]
fn float_division_and_tables_can_be_turned_off() {
    let source = "void g(int); float f(int x, float y) { switch (x) { case 0: g(5); case 1: g(3); case 2: g(9); case 3: g(1); case 4: g(7); } return 3 / y; }";
    for is_on in [true, false] {
        let adjust = |it: &mut Options| (it.level, it.float_divide, it.jump_tables) = (O2, is_on, is_on);
        let text = generate("test.c".as_ref(), source, "rv32imf", adjust).unwrap();
        assert_eq!([text.contains("fdiv.s"), text.contains(".LT"), !text.contains("__divsf3")], [is_on; 3], "{text}");
    }
}

#[test]
fn variables_lie_in_gccs_order() {
    let source = r#"
        #define LISTED __attribute__((section("table"), used))
        extern const int fifth;
        static const int first LISTED;
        const int second LISTED = 2, third LISTED = 3;
        int f(void) { static const int fourth LISTED = 4; return fourth; }
        static const int first = 1;
        const int fifth LISTED = 5;
    "#;
    let sandbox = Sandbox::new();
    sandbox.write("theirs.c", source);
    for level in [O0, O1, O2, Os] {
        sandbox.write("ours.s", assembly(source, "rv32i", level));
        let [ours, gccs] = ["ours.s", "theirs.c"].map(|file| {
            sandbox.gnu("gcc", ["-march=rv32i", "-mabi=ilp32", &format!("-O{level}"), "-c", file, "-o", "a.o"]);
            sandbox.gnu("objcopy", ["-O", "binary", "-j", "table", "a.o", "table"]);
            sandbox.read("table")
        });
        assert!(ours.len() == 20 && ours == gccs, "-O{level}: {ours:?}, and not {gccs:?}");
    }
}

#[test]
fn small_code_pushes_pops_and_pairs_its_copies() {
    let source = "void g(int, int); int f(int x, int y) { g(x, y); g(x, y); return 0; }";
    let text = assembly(source, "rv32im_zca_zcmp", Os);
    let mnemonics = text.lines().filter_map(|line| line.split('\t').nth(1)).filter(|it| !it.starts_with('.'));
    assert_eq!(mnemonics.collect::<Vec<_>>(), ["cm.push", "cm.mvsa01", "call", "cm.mva01s", "call", "cm.popretz"]);
    // A pop would bring back the old value of a register that the program has set aside.
    assert!(!assembly(&format!("register int kept asm(\"s1\"); {source}"), "rv32im_zca_zcmp", Os).contains("cm.p"));
}

#[test]
fn each_half_of_the_atomics_is_used_alone() {
    let source = "int add(int *p) { return __sync_fetch_and_add(p, 1); } int swap(int *p) { return __sync_val_compare_and_swap(p, 1, 2); }";
    for (march, expected) in [("rv32i_zaamo", [true, false, true]), ("rv32i_zalrsc", [false, true, false])] {
        let text = assembly(source, march, O2);
        assert_eq!(["amoadd.w", "lr.w", "__atomic_"].map(|it| text.contains(it)), expected, "{text}");
    }
}

#[test]
fn what_needs_no_frame_gets_none() {
    let tail = assembly("int g(int, int); int f(int x) { return g(1, x); }", "rv32im", O2);
    assert!(tail.contains("\tmv\ta1,a0\n\tli\ta0,1\n\ttail\tg\n"), "{tail}");
    let pair = "struct p { float x, y; }; struct p f(struct p a) { return (struct p){a.y, a.x + a.y}; }";
    assert!(!assembly(pair, "rv32imf", O2).contains("sp"));
    let passed_on =
        "struct p { double x, y; } g(struct p); struct p f(double x) { struct p a = {x, 1}, b = g(a); return b; }";
    assert!(!assembly(passed_on, "rv32imfd", O2).contains("fsd"));
    let early = assembly("int g(int); int f(int x, int y) { return x ? y : g(y) + y; }", "rv32im", O2);
    assert!(early.find("\tb").unwrap() < early.find("sp").unwrap(), "{early}");
}

#[test]
fn what_cannot_be_done_is_an_error_at_its_line() {
    for (body, message) in [
        (r#"asm("li a0, %0" : : "I"(x));"#, "cannot meet the constraint `I`"),
        (r#"asm("li a0, %0" : : "K"(32));"#, "cannot meet the constraint `K`"),
        (r#"asm("fmv.s ft0, %0" : : "f"(1.0f));"#, "cannot meet the constraint `f`"),
        (r#"asm("li a0, %q0" : : "r"(x));"#, "the modifier `%q`"),
        (r#"asm goto("j %l0" : : "r"(x) : : out); out:;"#, "names none of its labels"),
        ("__builtin_riscv_clmul_32(x, x);", "needs the extension `zbc`"),
        (r#"register int r asm("a7") = x; asm("" : : "r"(r));"#, "this ISA has no register `a7`"),
        (r#"char a[x]; asm("" : : "r"(a) : "s0");"#, "the frame pointer"),
    ] {
        let source = format!("void f(int x) {{\n{body}\n}}");
        let error = generate("test.c".as_ref(), &source, "rv32em", |_| {}).unwrap_err().to_string();
        assert!(error.starts_with("test.c:2: ") && error.contains(message), "{error}");
    }
}
