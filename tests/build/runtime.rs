//! The support routines and the C library, judged by the host's, and by libgcc's and picolibc's.

mod accuracy;
mod system;

use std::path::PathBuf;

use tickrv_testkit::cache::files_with_extension;
use tickrv_testkit::{Sandbox, oracles, parallel_map, repository, sandbox, thorough};

use crate::{TOOLCHAINS, build, tickrv};

/// Without these, compilers would answer some calls themselves, and fuse operations on some targets only.
const FLAGS: &str = "-w -fno-builtin -ffp-contract=off";

fn guest_source(sandbox: &Sandbox, name: &str) -> PathBuf {
    let copy =
        |name: &str| sandbox.write(name, std::fs::read(repository().join("tests/build/guest").join(name)).unwrap());
    copy("cases.h");
    copy(name)
}

fn agrees_with_the_host(source: &str, cases: u32, quick_builds: &[&str]) {
    let flags = format!("{FLAGS} -DCASES={}", if thorough() { 50 * cases } else { cases });
    let host = sandbox!();
    guest_source(&host, source);
    host.command("cc").args(flags.split(' ')).args(["-O1", source, "-o", "host", "-lm"]).succeed();
    let expected = host.command(host.path("host")).succeed().stdout();
    assert!(expected.lines().count() > 8);

    let isas = ["rv32i", "rv32imc", "rv32imafc", "rv32imf -mabi=ilp32", "rv32gc", "rv32ec", "rv32im_zfinx"];
    let all_builds =
        TOOLCHAINS.iter().flat_map(|toolchain| isas.map(|isa| format!("-O2 --toolchain {toolchain} -march={isa}")));
    parallel_map(quick_builds.iter().map(ToString::to_string).chain(all_builds.filter(|_| thorough())), |options| {
        let sandbox = sandbox!();
        guest_source(&sandbox, source);
        build(&sandbox, &format!("{flags} {options} {source}"));
        assert_eq!(tickrv(&sandbox, "run --allow-dir . a.out").assert_success().stdout(), expected, "{options}");
    });
}

#[test]
fn support_routines_agree_with_the_host() {
    agrees_with_the_host(
        "arithmetic.c",
        2000,
        &["-Os -march=rv32i", "-march=rv32gc", "-march=rv32em_zfinx", "-O1 -march=rv32imafc --toolchain clang"],
    );
}

#[test]
fn math_agrees_with_the_host() {
    agrees_with_the_host(
        "math.c",
        2000,
        &["-march=rv32i", "-march=rv32gc", "-march=rv32em_zfinx", "-march=rv32imafc --toolchain clang"],
    );
}

#[test]
fn printf_and_strtol_agree_with_the_host() {
    agrees_with_the_host("format.c", 450, &["-march=rv32e", "-march=rv32imafc --toolchain clang"]);
}

#[test]
fn strtod_sscanf_and_dates_agree_with_the_host() {
    agrees_with_the_host("scan.c", 600, &["-march=rv32imf", "-march=rv32imac --toolchain clang"]);
}

#[test]
fn files_agree_with_the_host() {
    agrees_with_the_host("files.c", 100, &["-march=rv32im"]);
}

#[test]
fn strings_sorting_and_the_heap_agree_with_the_host() {
    agrees_with_the_host("library.c", 600, &["-O1 -msave-restore", "-march=rv32imafc --toolchain clang"]);
}

fn agrees_with_libgcc(source: &str, march: &str, cases: u32) {
    let sandbox = sandbox!();
    guest_source(&sandbox, "cases.h");
    sandbox.write("main.c", source);
    let target = tickrv_testkit::Target::guest(march, tickrv_testkit::Runtime::User);
    let include = format!("-I{}", sandbox.root().display());
    let cases = format!("-DCASES={}", if thorough() { 50 * cases } else { cases });
    let theirs = sandbox.compile_for(&target, "theirs", source, &["-w", "-ffp-contract=off", &cases, &include]);
    build(&sandbox, &format!("-w -ffp-contract=off {cases} -march={march} main.c"));
    tickrv(&sandbox, "run a.out").assert_stdout(&oracles::qemu_user(&theirs).succeed().stdout());
}

#[test]
fn software_floats_follow_frm_and_raise_flags_as_libgcc_does() {
    agrees_with_libgcc(include_str!("guest/rounding.c"), "rv32imf", 1000);
}

/// libgcc lacks this mode.
#[test]
fn software_floats_round_ties_away_from_zero() {
    let source = r#"
        volatile double one = 1, tie = 0x1p-53, less = 0x1.fp-54, largest = __DBL_MAX__;
        int main(void) {
            __asm__ volatile("fsrmi 4" ::: "memory");
            return (one + tie != 1 + 0x1p-52) | (-one - tie != -1 - 0x1p-52) << 1 | (one + less != 1) << 2 |
                   ((long double)one + 0x1p-113L != 1 + 0x1p-112L) << 3 | !__builtin_isinf(largest + largest) << 4;
        }"#;
    let sandbox = sandbox!();
    sandbox.write("a.c", source);
    tickrv(&sandbox, "run a.c").assert_success();
}

#[test]
fn conversions_out_of_range_and_nans_agree_with_libgcc() {
    let source = r#"
        #include "cases.h"
        #define EDGES(type) GROUP(#type) { \
            volatile type a = any_##type(), b = any_##type(); \
            see((int32_t)a), see((uint32_t)a), see((int64_t)a), see((uint64_t)a); \
            union { type value[3]; uint32_t words[3 * sizeof a / 4]; } pun = {{a + b, a * b, a / b}}; \
            for (unsigned i = 0; i < sizeof pun / 4; i++) see_word(pun.words[i]); \
        }
        int main(void) { EDGES(float) EDGES(double) EDGES(quad) }"#;
    agrees_with_libgcc(source, "rv32im", 5000);
}

#[test]
fn every_header_stands_alone_and_without_warnings() {
    let sandbox = sandbox!();
    let mut sources = Vec::new();
    for (folder, prefix) in [("include", ""), ("libc/include", ""), ("libc/include/sys", "sys/")] {
        for header in files_with_extension(&repository().join("firmware").join(folder), "h") {
            let name = header.file_name().unwrap().display();
            let source = format!("{}{name}.c", prefix.replace('/', "-"));
            sandbox.write(&source, format!("#include <{prefix}{name}>\n").repeat(2) + "typedef int unused;\n");
            sources.push(source);
        }
    }
    sandbox.write(
        "main.c",
        "#include <inttypes.h>\n#include <stdio.h>\nint main(void) {\n\
        printf(\"%\" PRId32 \"%\" PRIuFAST32 \"%\" PRIxLEAST32 \"%\" PRIdPTR \"%\" PRId64, \
        INT32_C(1), (uint_fast32_t)2, \
        UINT32_MAX, INTPTR_MIN, INT64_MIN);\n}\n",
    );
    for toolchain in TOOLCHAINS {
        build(
            &sandbox,
            &format!("--toolchain {toolchain} -std=c17 -Wall -Wextra -Wsystem-headers main.c {}", sources.join(" ")),
        );
    }
}

#[test]
fn a_failed_assertion_says_where_and_aborts() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "#include <assert.h>\nint main(void) {\n    assert(1 > 2);\n}\n");
    tickrv(&sandbox, "run a.c").assert_status(134).assert_stdout("a.c:3: main: assertion `1 > 2` failed\n");
}

#[test]
fn only_what_is_used_is_linked_and_a_program_may_replace_it() {
    let sandbox = sandbox!();
    sandbox.write("empty.c", "int unused_result = 7;\nint main(void) { return 0; }");
    build(&sandbox, "-O2 --machine fpga empty.c");
    sandbox.gnu("objcopy", ["-O", "binary", "a.out", "image"]);
    assert!(sandbox.read("image").len() < 700, "{}", sandbox.read("image").len());
    tickrv(&sandbox, "run --print unused_result:i32 a.out").assert_stdout("unused_result = 7\n");

    sandbox.write(
        "own.c",
        "#include <string.h>\nsize_t strlen(const char *s) { return 9; }\n\
        int main(void) { return strlen(\"\") + strcmp(\"b\", \"a\"); }",
    );
    build(&sandbox, "-fno-builtin own.c");
    tickrv(&sandbox, "run a.out").assert_status(10);
}

#[test]
fn what_the_small_library_lacks_points_to_picolibc_which_has_it() {
    let sandbox = sandbox!();
    sandbox.write(
        "a.c",
        "#include <errno.h>\n#include <limits.h>\n#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n\
        int main(void) {\n double j0(double), *x = malloc(8);\n *x = strtod(\"0.5\", 0);\n strtol(\"99999999999\", 0, 10);\n\
        printf(\"%.6f %d %d\\n\", j0(*x), errno == ERANGE, INT_MAX);\n return 5;\n}\n",
    );
    tickrv(&sandbox, "build a.c").assert_status(2).assert_stderr_has("`j0`; `--libc picolibc`");
    sandbox.write("b.h", "#include <wchar.h>\n");
    sandbox.write("b.c", "#include \"b.h\"\nint main(void) { return 0; }");
    for toolchain in TOOLCHAINS {
        let outcome = tickrv(&sandbox, &format!("build --toolchain {toolchain} b.c"));
        outcome.assert_status(2).assert_stderr_has("no <wchar.h>; `--libc picolibc`");
    }
    build(&sandbox, "--libc picolibc b.c");
    for options in ["", "--toolchain clang -march=rv32imafc", "-march=rv32imc --machine fpga"] {
        build(&sandbox, &format!("--libc picolibc {options} a.c -lm"));
        tickrv(&sandbox, "run a.out").assert_status(5).assert_stdout("0.938470 1 2147483647\n");
    }
}

#[test]
fn picolibc_can_allocate_on_a_machine_with_more_than_two_gibibytes() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "#include <stdlib.h>\nvoid *volatile kept; int main(void) { return !(kept = malloc(9)); }");
    for toolchain in ["builtin", "gcc", "clang"] {
        build(&sandbox, &format!("--libc picolibc --machine open --toolchain {toolchain} a.c -o a.elf"));
        tickrv(&sandbox, "run a.elf").assert_success();
    }
}
