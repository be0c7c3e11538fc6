//! `ld -r`, `-b binary`, and the options that let a link go on or change its form.

use tickrv_testkit::linking::Libraries;
use tickrv_testkit::{Sandbox, oracles, parallel_map, sandbox};

use crate::inspection::{assert_none, printed_difference, sample, written_difference};
use crate::mangled_names::with_cxx_object;
use crate::{assert_links_as_gnu, assert_refused, layout_of, ld, with_objects, words};

/// Joins `inputs` with each linker, and lets GNU's finish both. Symbols, images and line tables must agree.
fn difference(sandbox: &Sandbox, inputs: &[String], finish: impl Fn(&str) -> Vec<String>) -> Option<String> {
    oracles::gnu("ld").args(words("-melf32lriscv -r -o gnu.o")).args(inputs).dir(sandbox.root()).succeed();
    sandbox.tickrv_command().args(words("ld -r -o our.o")).args(inputs).succeed();
    let [theirs, ours] = ["gnu.o", "our.o"].map(|object| {
        // After `--gc-sections`, GNU ld leaves references that nothing makes.
        let collects = inputs.iter().any(|word| word == "--gc-sections");
        let symbols = sandbox.gnu("nm", ["-S", if collects { "--defined-only" } else { "-B" }, object]).stdout();
        let is_linked = oracles::gnu("ld").args(finish(object)).dir(sandbox.root()).run().succeeded();
        let program = is_linked.then(|| {
            sandbox.gnu("objcopy", words("-O srec a.out image"));
            sandbox.text("image") + &sandbox.gnu("readelf", words("--debug-dump=decodedline a.out")).stdout()
        });
        symbols + &program.unwrap_or_default()
    });
    let mut pairs = ours.lines().chain(["(the end)"]).zip(theirs.lines().chain(["(the end)"]));
    pairs
        .find(|(ours, theirs)| ours != theirs)
        .map(|(ours, theirs)| format!("{inputs:?}\n  ours {ours}\n  GNU  {theirs}"))
}

#[test]
fn the_corpus_links_in_two_steps() {
    let found = parallel_map(sample().iter().enumerate(), |(index, case)| {
        let objects: Vec<String> = case.build().iter().map(|it| it.with_extension("o").display().to_string()).collect();
        let finish = |object: &str| Libraries::new(case.march).arguments(layout_of(case, index), &[object]);
        (!objects.is_empty()).then(|| difference(&sandbox!(), &objects, finish)).flatten()
    });
    assert_none(found.into_iter().flatten());
}

#[test]
fn groups_commons_and_scripts_are_carried_over() {
    let sandbox = with_cxx_object();
    sandbox.write(
        "more.cc",
        "template <class T> T twice(T (*f)(T), T x) { return f(f(x)); } int use(int (*f)(int)) { return twice(f, 2); }",
    );
    sandbox.write("c.s", ".comm shared, 12, 8; .weak soft; .data; .word soft, shared, here; here: .word 1; .section .table, \"a\"; .word here\n");
    sandbox.write(
        "s.ld",
        "SECTIONS { .code : { first = .; *(.text .text.*) } .data 0x400 : { LONG(5) *(.data .table) } size = 7; }",
    );
    sandbox.gnu("g++", words("-march=rv32imf -mabi=ilp32f -g -c more.cc c.s"));
    for flags in [
        "",
        "-d",
        "-x",
        "-S",
        "-T s.ld",
        "--force-group-allocation",
        "--defsym five=5 --wrap soft",
        "--gc-sections -u _Z3usePFiiE",
    ] {
        let inputs: Vec<String> = words(&format!("{flags} uart.o more.o c.o")).into_iter().map(String::from).collect();
        if flags.starts_with("--gc-sections") {
            // GNU ld would keep the call frames of the functions that it drops.
            ["uart.o", "more.o"].into_iter().for_each(|object| _ = sandbox.gnu("objcopy", ["-R", ".eh_frame", object]));
        }
        let finish = |object: &str| {
            words(&format!("-melf32lriscv -e 0 -z muldefs --unresolved-symbols=ignore-all {object} more.o"))
                .into_iter()
                .map(String::from)
                .collect()
        };
        assert_none(difference(&sandbox, &inputs, finish));
        assert_links_as_gnu(&sandbox, "-e 0 --unresolved-symbols=ignore-all our.o");
    }
}

#[test]
fn any_file_can_be_data() {
    let sandbox =
        with_objects(&[".globl _start; _start: la a0, _binary_my_data_1_bin_start; .word _binary_lib_a_size", "ret"]);
    sandbox.write("my/data-1.bin", "abcde");
    sandbox.gnu("ar", words("rc lib.a b.o"));
    assert_links_as_gnu(&sandbox, "-b binary my/data-1.bin lib.a -b elf32-littleriscv a.o");
    ld(&sandbox, "--push-state --format=binary my/data-1.bin lib.a --pop-state a.o").assert_success();
    assert_eq!(sandbox.read("a.out"), sandbox.read("our.elf"));
    ld(&sandbox, "-r -b binary my/data-1.bin lib.a -o data.o").assert_success();
    assert_links_as_gnu(&sandbox, "data.o a.o");
}

#[test]
fn further_options_do_as_gnus() {
    let sandbox = with_objects(&[
        ".globl _start, kept; _start: call gone; .Lown: j .Lown; .section .text.kept, \"ax\"; kept: ret; .section .x, \"a\"; .byte 1",
        ".globl gone; gone: ret; .section .x, \"a\"; .byte 2",
    ]);
    sandbox.write("names", "kept\n");
    sandbox.write("s.ld", "SECTIONS { . = 0x400; .text : { *(.text*) } }");
    for flags in [
        "a.o --unresolved-symbols=ignore-all",
        "a.o b.o --gc-sections --gc-keep-exported",
        "a.o b.o -dT s.ld",
        "a.o b.o --build-id=0x0102abcd",
        "a.o b.o --unique=.x",
        "a.o b.o --retain-symbols-file names",
        "a.o b.o -O1 -z relro -EL --gc-sec",
    ] {
        assert_links_as_gnu(&sandbox, flags);
    }
    ld(&sandbox, "a.o --warn-unresolved-symbols").assert_stderr_has("warning: a.o: undefined reference to `gone`");
    ld(&sandbox, "a.o --ignore-unresolved-symbol gone").assert_success();
    assert_refused(&sandbox, "a.o --ignore-unresolved-symbol other", &["`gone`"]);
    ld(&sandbox, "a.o b.o -y gone")
        .assert_stderr_has("a.o: reference to gone")
        .assert_stderr_has("b.o: definition of gone");
    assert_none(printed_difference(&sandbox, "ld -melf32lriscv -t a.o b.o"));
    ld(&sandbox, "a.o b.o --dependency-file rule").assert_success();
    assert_eq!(sandbox.text("rule"), "a.out: a.o b.o\n\na.o:\n\nb.o:\n");
    ld(&sandbox, "a.o b.o --discard-none").assert_success();
    assert!(sandbox.gnu("nm", ["--special-syms", "a.out"]).stdout().contains(".Lown"));

    ld(&sandbox, "-T s.ld a.o b.o --oformat binary -o flat").assert_success();
    ld(&sandbox, "-T s.ld a.o b.o").assert_success();
    assert_none(written_difference(&sandbox, "objcopy -O binary a.out OUT"));
    assert_eq!(sandbox.read("flat"), sandbox.read("gnus"));

    let ids = ["a.o b.o", "a.o b.o", "b.o a.o"].map(|files| {
        ld(&sandbox, &format!("--build-id {files}")).assert_success();
        sandbox.gnu("readelf", ["-n", "a.out"]).stdout()
    });
    assert!(ids[0].contains("0x00000014\tNT_GNU_BUILD_ID") && ids[0] == ids[1] && ids[0] != ids[2], "{ids:?}");
}
