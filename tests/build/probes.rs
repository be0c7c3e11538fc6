//! What build systems ask of a toolchain, and the driver's other names.

use std::path::Path;

use tickrv_testkit::packages;

use crate::toolchain::{PREFIX, Toolchain};
use crate::{HELLO, tickrv};

/// With these, both toolchains link the same C library for `virt`.
const FLAGS: &str = "-march=rv32imac -mabi=ilp32 --specs=picolibc.specs --oslib=semihost --crt0=hosted";
const MEMORY: &str = "-Wl,--defsym=__flash=0x80000000,--defsym=__ram=0x80200000";

/// Prints what a build system has found out.
const REPORT: &str = r#"#include <stdio.h>
#include "config.h"
int twice(int);
int main(void) {
    printf("long %d, twice %d\n", SIZEOF_LONG, twice(21));
#if defined HAVE_STDINT_H && defined HAVE_MEMCPY && !defined HAVE_ABSENT_H && !defined HAVE_ABSENT
    puts("found what there is");
#endif
    return 0;
}
"#;
const REPORTED: &str = "long 4, twice 42\nfound what there is\n";

fn write_project(toolchain: &Toolchain) {
    toolchain.sandbox.write("report.c", REPORT);
    toolchain.sandbox.write("twice.c", "int twice(int x) { return 2 * x; }\n");
}

fn run(toolchain: &Toolchain, program: &str) -> String {
    toolchain.sandbox.tickrv(["run", program]).assert_success().stdout()
}

/// On picolibc with both toolchains, and on our own library.
fn check_builds(build: impl Fn(&Toolchain, &str, &str) -> String) {
    assert_eq!(Toolchain::agree_on(|toolchain| build(toolchain, FLAGS, MEMORY)), REPORTED);
    assert_eq!(build(&Toolchain::ours(), "-march=rv32imac", "-static"), REPORTED);
}

#[test]
fn cmake_knows_the_toolchain_and_builds_with_it() {
    check_builds(|toolchain, flags, link_flags| {
        write_project(toolchain);
        toolchain.sandbox.write(
            "CMakeLists.txt",
            r#"cmake_minimum_required(VERSION 3.20)
            project(report C CXX ASM)
            include(CheckIncludeFile)
            include(CheckFunctionExists)
            include(CheckTypeSize)
            check_include_file(stdint.h HAVE_STDINT_H)
            check_include_file(absent.h HAVE_ABSENT_H)
            check_function_exists(memcpy HAVE_MEMCPY)
            check_function_exists(absent HAVE_ABSENT)
            check_type_size(long SIZEOF_LONG)
            configure_file(config.in config.h)
            add_library(twice twice.c)
            add_executable(report report.c)
            target_include_directories(report PRIVATE ${CMAKE_BINARY_DIR})
            target_link_libraries(report twice m)
            file(WRITE ${CMAKE_BINARY_DIR}/found "${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION} ${CMAKE_SIZEOF_VOID_P}")"#,
        );
        let found = ["STDINT_H", "ABSENT_H", "MEMCPY", "ABSENT"].map(|name| format!("#cmakedefine HAVE_{name}\n"));
        toolchain.sandbox.write("config.in", found.concat() + "#define SIZEOF_LONG @SIZEOF_LONG@\n");
        // Debian's cross compiler has no libstdc++, so it cannot link CMake's test of C++.
        toolchain.shell(&format!(
            "CC=${{CROSS}}gcc CXX=${{CROSS}}g++ CFLAGS='{flags}' CXXFLAGS='{flags}' LDFLAGS='{link_flags}' cmake -B out \
             -DCMAKE_SYSTEM_NAME=Generic -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_COMPILER_WORKS={}; cmake --build out",
            !toolchain.is_ours
        ));
        assert_eq!(toolchain.sandbox.text("out/found"), "GNU 12.2.0 4");
        run(toolchain, "out/report")
    });
}

#[test]
fn autoconf_knows_the_toolchain_and_builds_with_it() {
    check_builds(|toolchain, flags, link_flags| {
        write_project(toolchain);
        let checks = "AC_INIT([report], [1])\nAC_CONFIG_HEADERS([config.h])\nAC_PROG_CC\nAC_PROG_CPP\nAC_PROG_RANLIB\n\
                      AC_CHECK_TOOL([AR], [ar])\nAC_CHECK_HEADERS([absent.h])\nAC_CHECK_FUNCS([memcpy absent])\n\
                      AC_CHECK_SIZEOF([long])\nAC_CHECK_LIB([m], [floor])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n";
        toolchain.sandbox.write("configure.ac", checks);
        toolchain.sandbox.write(
            "Makefile.in",
            "report:\n\t@CC@ @CFLAGS@ -c twice.c\n\t@AR@ cru libtwice.a twice.o\n\t@RANLIB@ libtwice.a\n\
             \t@CC@ @CFLAGS@ @LDFLAGS@ report.c -L. -ltwice @LIBS@ -o $@\n",
        );
        let log = toolchain.shell(&format!(
            "autoconf; autoheader; ./configure --build=x86_64-linux --host={} CFLAGS='-O2 {flags}' LDFLAGS='{link_flags}'; make",
            PREFIX.trim_end_matches('-')
        ));
        assert!(log.contains("supports GNU C... yes"), "{log}");
        run(toolchain, "report")
    });
}

#[test]
fn meson_knows_the_toolchain_and_builds_with_it() {
    check_builds(|toolchain, flags, link_flags| {
        write_project(toolchain);
        toolchain.sandbox.write(
            "meson.build",
            "project('report', 'c', default_options: ['b_staticpic=false'])
            cc = meson.get_compiler('c')
            assert([cc.get_id(), cc.version(), cc.get_linker_id()] == ['gcc', '12.2.0', 'ld.bfd'])
            assert(cc.has_argument('-fno-common') and not cc.has_argument('-fabsent'))
            assert(cc.has_link_argument('-Wl,--gc-sections') and not cc.has_link_argument('-Wl,--absent'))
            configure_file(output: 'config.h', configuration: {
                'HAVE_STDINT_H': cc.has_header('stdint.h'), 'HAVE_ABSENT_H': cc.has_header('absent.h'),
                'HAVE_MEMCPY': cc.has_function('memcpy'), 'HAVE_ABSENT': cc.has_function('absent'),
                'SIZEOF_LONG': cc.sizeof('long')})
            executable('report', 'report.c', link_with: static_library('twice', 'twice.c'), dependencies: cc.find_library('m'))",
        );
        let list = |words: &str| format!("{:?}", words.split(' ').collect::<Vec<_>>()).replace('"', "'");
        toolchain.sandbox.write(
            "cross.txt",
            format!(
                "[binaries]\nc = '{PREFIX}gcc'\nar = '{PREFIX}ar'\nstrip = '{PREFIX}strip'\n[host_machine]\nsystem = 'none'\n\
                 cpu_family = 'riscv32'\ncpu = 'riscv32'\nendian = 'little'\n[built-in options]\nc_args = {}\nc_link_args = {}\n",
                list(flags),
                list(&format!("{flags} {link_flags}"))
            ),
        );
        let tools = packages::meson().display().to_string();
        toolchain.shell(&format!(
            "export PYTHONPATH={tools} PATH={tools}/bin:$PATH; meson setup out --cross-file cross.txt; meson compile -C out"
        ));
        run(toolchain, "out/report")
    });
}

#[test]
fn the_version_is_the_one_that_the_macros_give() {
    let ours = Toolchain::ours();
    let by_macros = ours.shell("echo __GNUC__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__ | ${CROSS}cpp -P | tr ' ' .");
    assert_eq!(ours.shell("${CROSS}gcc -dumpversion").trim(), by_macros.trim());
    assert!(ours.shell("${CROSS}g++ --version | head -1").trim().ends_with(by_macros.trim()));
    assert!(ours.shell("${CROSS}gcc -v 2>&1").contains(&format!("gcc version {}", by_macros.trim())));
    assert!(ours.shell("$(${CROSS}gcc -print-prog-name=ld) -v").starts_with("GNU ld"));
    assert!(ours.shell("${CROSS}gcc -Wl,--version").starts_with("GNU ld"));
}

#[test]
fn the_libraries_and_headers_that_it_names_serve_gnus_tools() {
    let ours = Toolchain::ours();
    let ask = |words: &str| ours.shell(&format!("${{CROSS}}gcc -march=rv32i {words}")).trim().to_owned();
    let (libgcc, headers) = (ask("-print-libgcc-file-name"), ask("-print-file-name=include"));
    assert_eq!(ask("-print-file-name=libabsent.a"), "libabsent.a");
    assert!(ask("-E -v -xc /dev/null 2>&1").contains(&format!(" {headers}\nEnd of search list.")));
    assert_ne!(libgcc, ask("-march=rv32imf -print-libgcc-file-name"));

    let sandbox = &ours.sandbox;
    sandbox.write(
        "a.c",
        "#include <stdint.h>\nvolatile double x = 7.5; volatile int64_t n = 1000000000000;\n\
         void _start(void) { register int a0 asm(\"a0\") = x * 2 + n / 100000000000; asm volatile(\"li a7, 93; ecall\" :: \"r\"(a0)); }",
    );
    sandbox
        .gnu("gcc", ["-march=rv32i", "-mabi=ilp32", "-ffreestanding", "-nostdinc", "-isystem", &headers, "-c", "a.c"]);
    sandbox.gnu("ld", ["-m", "elf32lriscv", "--no-relax", "a.o", &libgcc]);
    tickrv(sandbox, "run a.out").assert_status(25);
}

#[test]
fn the_search_folders_hold_a_c_library() {
    let ours = Toolchain::ours();
    let folders = ours.shell("${CROSS}gcc -print-search-dirs");
    let libraries = folders.lines().find_map(|line| line.strip_prefix("libraries: =")).unwrap();
    assert!(Path::new(libraries).join("libm.a").is_file());
    ours.sandbox
        .write("a.c", "#include <stdio.h>\n#include <stdlib.h>\nvoid _start(void) { exit(printf(\"%.1f\\n\", 2.5)); }");
    ours.sandbox
        .write("begin.s", ".global begin\nbegin: li sp, 0x80400000\nli t0, 0x2000\ncsrs mstatus, t0\nj _start\n");
    ours.shell("${CROSS}gcc -c a.c begin.s");
    let words =
        format!("-m elf32lriscv --no-relax -n -Ttext=0x80000000 -e begin begin.o a.o -L{libraries} -( -lc -lgcc -)");
    ours.sandbox.gnu("ld", words.split(' '));
    tickrv(&ours.sandbox, "run a.out").assert_status(4).assert_stdout("2.5\n");
}

#[test]
fn cpp_takes_an_input_and_an_output() {
    Toolchain::agree_on(|toolchain| {
        toolchain.sandbox.write("a.lds", "#ifdef BIG\nsize = BIG;\n#endif\n");
        toolchain.shell("${CROSS}cpp -P -DBIG=1 a.lds one; ${CROSS}cpp -P -D BIG=2 -o two a.lds; cat one two; ${CROSS}cpp -P -DBIG=3 <a.lds")
            .replace('\n', "")
    });
}

#[test]
fn cxx_goes_to_the_installed_compiler() {
    let ours = Toolchain::ours();
    ours.sandbox.write("twice.c", "int twice(int x) { int class = 2 * x; return class; }");
    ours.sandbox.write(
        "a.cpp",
        r#"#include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include <math.h>
        #include <stdint.h>
        #include <limits.h>
        extern "C" int twice(int);
        struct Shape { virtual int sides() = 0; virtual ~Shape() { puts("gone"); } };
        struct Square : Shape { int sides() override { return 4; } } global;
        int main() { static Shape *shape = new Square; printf("%d\n", twice(shape->sides())); delete shape; }"#,
    );
    let flags = "-O2 -fno-exceptions -fno-rtti -std=c++17";
    for steps in ["-c -MMD a.cpp; ${CROSS}g++ a.o twice.o; grep -q a.cpp a.d", "a.cpp twice.o"] {
        ours.shell(&format!("${{CROSS}}gcc -c twice.c; ${{CROSS}}g++ {flags} {steps}"));
        tickrv(&ours.sandbox, "run a.out").assert_success().assert_stdout("8\ngone\ngone\n");
    }
    let alone =
        ours.sandbox.command(ours.sandbox.path(format!("bin/{PREFIX}g++"))).env("PATH", ours.sandbox.path("bin"));
    alone.args(["-c", "a.cpp"]).run().assert_status(1).assert_stderr_has("apt install gcc-riscv64-unknown-elf");
}

#[test]
fn a_partial_link_takes_nothing_from_the_runtime() {
    let ours = Toolchain::ours();
    ours.sandbox.write("a.c", HELLO);
    assert_eq!(ours.shell("${CROSS}gcc -r a.c -o part.o; ${CROSS}nm -u part.o").trim(), "U printf");
    ours.shell("${CROSS}gcc part.o");
    tickrv(&ours.sandbox, "run a.out").assert_status(3).assert_stdout("hello 42\n");
}
