//! The driver and the runtime under each ISA and ABI.

use tickrv_testkit::{Sandbox, oracles, parallel_map, sandbox, thorough};

use crate::{HELLO, TOOLCHAINS, build, tickrv};

const SOURCE: &str = include_str!("guest/conventions.c");

/// Each with the ABI that it must get.
const TARGETS: [(&str, &str); 11] = [
    ("rv32gc", "double-float ABI"),
    ("rv32ec", "RVE, soft-float ABI"),
    ("rv32im_zfinx", "soft-float ABI"),
    ("rv32imac_zba_zbb_zbs_zbkb_zbc_zcb_zcmp", "soft-float ABI"),
    ("rv32im_zaamo_zihintpause", "soft-float ABI"),
    ("rv32imf_zalrsc_zca", "single-float ABI"),
    ("rv32imfd -mabi=ilp32f", "single-float ABI"),
    ("rv32imfd -mabi=ilp32", "soft-float ABI"),
    ("rv32im_zfinx -mno-fdiv", "soft-float ABI"),
    ("rv32emf", "RVE, soft-float ABI"),
    ("rv32e_zmmul_zfinx_zcmp", "RVE, soft-float ABI"),
];

fn host_output() -> String {
    let host = sandbox!();
    // The host's `long double` has fewer digits.
    host.write("a.c", SOURCE.replace("%.21Lg", "%s").replace("sqrtl(two)", "\"1.4142135623730950488\""));
    host.command("cc").args(["-O1", "a.c", "-o", "host", "-lm"]).succeed();
    host.command(host.path("host")).arg("word").succeed().stdout()
}

fn elf_flags(sandbox: &Sandbox) -> String {
    let header = sandbox.gnu("readelf", ["-h", "a.out"]).stdout();
    header.lines().find(|line| line.contains("Flags:")).unwrap().to_owned()
}

#[test]
fn the_runtime_serves_every_isa_and_abi_on_a_hart_that_has_no_more() {
    let expected = host_output();
    let builds = TOOLCHAINS.into_iter().flat_map(|toolchain| {
        let count = if thorough() || toolchain == "builtin" { TARGETS.len() } else { 3 };
        let is_taken = move |(flags, _): &&(&str, _)| toolchain != "clang" || !flags.contains("-mno-fdiv");
        TARGETS[..count].iter().filter(is_taken).map(move |target| (toolchain, target))
    });
    parallel_map(builds, |(toolchain, (flags, abi))| {
        let sandbox = sandbox!();
        sandbox.write("a.c", SOURCE);
        let words = format!("build --toolchain {toolchain} -march={flags} -Os -msave-restore a.c");
        tickrv(&sandbox, &words).assert_success();
        let found = elf_flags(&sandbox);
        assert!(found.contains(abi) || *abi == "soft-float ABI" && found.ends_with("0x0"), "{words}: {found}");
        let isa = flags.split(' ').next().unwrap();
        let outcome = tickrv(&sandbox, &format!("run --isa {isa} a.out word"));
        assert_eq!(outcome.assert_success().stdout(), expected, "{words}");
    });
}

#[test]
fn a_source_is_built_for_the_isa_that_it_is_run_on() {
    let sandbox = sandbox!();
    sandbox.write(
        "a.c",
        "int main(void) {\n return 0\n#if __riscv_flen == 64\n + 1\n#endif\n#ifdef __riscv_32e\n + 2\n#endif\n\
         #ifdef __riscv_zfinx\n + 4\n#endif\n#ifdef __riscv_zcmp\n + 8\n#endif\n;\n}\n",
    );
    let core = include_str!("../../sim/timing/cores/cv32e40p.toml");
    for (isa, status) in [("rv32imf", 0), ("rv32gc", 1), ("rv32ec", 2), ("rv32im_zfinx", 4), ("rv32im_zcmp", 8)] {
        sandbox.write("board.toml", format!("isa = '{isa}'\n[[memory]]\nname = 'ram'\nbase = 0\nsize = '1 MiB'"));
        sandbox.write("core.toml", core.replace("rv32imfc_zicsr_zifencei_zicntr", isa));
        tickrv(&sandbox, &format!("run --isa {isa} a.c")).assert_status(status);
        tickrv(&sandbox, "run --machine board.toml a.c").assert_status(status);
        // A core alone gives the registers and the floats, and not the denser encodings.
        tickrv(&sandbox, "run --core core.toml a.c").assert_status(status % 8);
    }
    tickrv(&sandbox, "run --isa rv32imq a.c").assert_status(2).assert_stderr_has("`q`");
    build(&sandbox, "-march=rv32imc a.c");
    tickrv(&sandbox, "run --isa rv32im a.out").assert_status(125);
}

#[test]
fn qemu_runs_what_is_built_for_rv32gc() {
    let sandbox = sandbox!();
    sandbox.write("a.c", SOURCE);
    build(&sandbox, "-march=rv32gc -O2 a.c");
    let output = oracles::qemu_system(&sandbox.path("a.out")).succeed().stdout();
    assert_eq!(output.lines().skip(2).collect::<Vec<_>>(), host_output().lines().skip(2).collect::<Vec<_>>());
}

#[test]
fn picolibcs_variant_suits_the_target() {
    let sandbox = sandbox!();
    sandbox.write("a.c", HELLO);
    for (flags, variant) in [
        ("rv32gc", "rv32imafdc/ilp32d"),
        ("rv32imfd_zca", "rv32imfd/ilp32d"),
        ("rv32gc -mabi=ilp32f", "rv32imafc/ilp32f"),
        ("rv32emc", "rv32em/ilp32e"),
        ("rv32im -mabi=ilp32e", "rv32em/ilp32e"),
        ("rv32im_zaamo_zalrsc_zca_zfinx", "rv32imac/ilp32"),
    ] {
        let answer = tickrv(&sandbox, &format!("cc --libc picolibc -march={flags} -print-file-name=libc.a")).stdout();
        assert!(answer.ends_with(&format!("{variant}/libc.a\n")), "{flags}: {answer}");
        build(&sandbox, &format!("--libc picolibc -march={flags} a.c"));
        tickrv(&sandbox, "run a.out").assert_status(3).assert_stdout("hello 42\n");
    }
}

#[test]
fn gnu_ld_links_gccs_objects_with_our_libraries() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "long long f(double x, long long y) { return x / y; }");
    for flags in ["-march=rv32gc -mabi=ilp32d", "-march=rv32ec -mabi=ilp32e"] {
        let libgcc = tickrv(&sandbox, &format!("cc {flags} -print-libgcc-file-name")).assert_success().stdout();
        sandbox.gnu("gcc", flags.split(' ').chain(["-nostdlib", "-ef", "a.c", libgcc.trim()]));
    }
}

#[test]
fn an_extension_that_gcc_does_not_know_is_left_out_with_a_warning() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "#ifndef __riscv_zbkb\n#error\n#endif\nint main(void) { return 7; }");
    let outcome = tickrv(&sandbox, "build --toolchain gcc -mcpu=hazard3-rp2350 a.c").assert_success();
    assert_eq!(outcome.stderr().matches("does not know the extension").count(), 2, "Zcb and Zcmp");
    tickrv(&sandbox, "run a.out").assert_status(7);
}

#[test]
fn a_ratified_extension_that_tickrv_lacks_is_left_out_with_a_warning() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "#ifdef __riscv_zknd\n#error\n#endif\nint main(void) { return 7; }");
    tickrv(&sandbox, "build -march=rv32im_zknd_zimop a.c").assert_success().assert_stderr_has("of zimop, zknd, and");
    tickrv(&sandbox, "run a.out").assert_status(7);
    build(&sandbox, "-w -march=rv32im_zknd a.c");
    tickrv(&sandbox, "build -march=rv32im_zkdn a.c").assert_status(2).assert_stderr_has("`zkdn`");
}
