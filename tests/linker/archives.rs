//! `tickrv ar`, and what the linker takes from archives.

use tickrv_testkit::Sandbox;

use crate::{assert_links_as_gnu, assert_refused, ld, with_objects, words};

fn objects() -> Sandbox {
    with_objects(&[
        ".globl _start; .weak optional; _start: call first; call optional; .comm table, 8",
        ".globl first; first: call second",
        ".globl second; second: call third",
        ".globl third; third: ret",
        ".globl optional; optional: ret",
        ".data; .globl table; table: .word 1, 2; .size table, 8",
    ])
}

#[test]
fn members_are_taken_in_gnus_order() {
    let sandbox = objects();
    sandbox.gnu("ar", words("rc liball.a d.o c.o e.o b.o f.o"));
    sandbox.gnu("ar", words("rc libodd.a d.o b.o"));
    sandbox.gnu("ar", words("rc libeven.a c.o"));
    sandbox.write("libboth.a", "GROUP(libodd.a -leven)");
    sandbox.write(
        "s.ld",
        "SECTIONS { .text 0x80 : { *liball.a:c.o(.text) *(EXCLUDE_FILE(*liball.a) .text) *.a:(.text) } }",
    );
    for arguments in [
        "a.o liball.a",
        "a.o -L. -l:liball.a -u optional",
        "--whole-archive liball.a --no-whole-archive a.o",
        "a.o -L . --start-group -lodd -l even --end-group",
        "a.o -L. -lboth",
        "--defsym second=0x10000 a.o liball.a",
        "-T s.ld a.o liball.a",
    ] {
        assert_links_as_gnu(&sandbox, arguments);
    }
    assert_refused(&sandbox, "a.o libodd.a libeven.a", &["undefined reference to `third`", "libeven.a(c.o)"]);
    ld(&sandbox, "a.o liball.a -M").assert_stdout_has("liball.a(c.o)                 liball.a(b.o) (second)");
}

#[test]
fn an_archive_without_an_index_links_too() {
    let sandbox = objects();
    sandbox.write("odd.txt", "odd");
    sandbox.gnu("ar", words("rcS lib.a d.o odd.txt c.o b.o"));
    ld(&sandbox, "a.o lib.a -o bare.elf").assert_success();
    sandbox.tickrv(["ranlib", "lib.a"]).assert_success();
    assert_links_as_gnu(&sandbox, "a.o lib.a");
    assert!(sandbox.read("bare.elf") == sandbox.read("our.elf"));
}

#[test]
fn ar_writes_the_bytes_that_gnu_ar_writes() {
    let sandbox = objects();
    sandbox.write("sub/a_name_longer_than_a_header.o", sandbox.read("e.o"));
    sandbox.write("sub/b.o", sandbox.read("f.o"));
    sandbox.write("notes.txt", "odd");
    for step in [
        "rcs @",
        "rc @ notes.txt",
        "-r -c @ a.o b.o sub/a_name_longer_than_a_header.o",
        "rv @ c.o sub/b.o",
        "qv @ a.o",
        "t @",
        "tv @ c.o",
        "p @ notes.txt",
        "dv @ a.o notes.txt",
        "rcS @ d.o",
        "s @",
    ] {
        let theirs = sandbox.gnu("ar", words(&step.replace('@', "gnu.a")));
        sandbox
            .tickrv(words(&format!("ar {}", step.replace('@', "our.a"))))
            .assert_success()
            .assert_stdout(&theirs.stdout());
        assert!(sandbox.read("our.a") == sandbox.read("gnu.a"), "after `ar {step}`");
    }
    sandbox.tickrv(words("ar x our.a a_name_longer_than_a_header.o")).assert_success();
    assert!(sandbox.read("a_name_longer_than_a_header.o") == sandbox.read("e.o"));
}

#[test]
fn ar_loses_nothing_when_it_fails() {
    let sandbox = objects();
    sandbox.tickrv(words("ar rc lib.a a.o")).assert_success();
    let before = ["lib.a", "a.o"].map(|name| sandbox.read(name));
    for (arguments, message) in [
        ("rc a.o b.o", "not an archive"),
        ("r lib.a b.o missing.o", "missing.o"),
        ("r lib.a lib.a", "overwrite an input"),
        ("d lib.a b.o", "no member `b.o`"),
        ("rZ lib.a b.o", "is not an option"),
        ("rd lib.a", "one operation"),
    ] {
        sandbox.tickrv(words(&format!("ar {arguments}"))).assert_status(1).assert_stderr_has(message);
    }
    assert!(["lib.a", "a.o"].map(|name| sandbox.read(name)) == before);
}

#[test]
fn a_member_with_a_folder_in_its_name_is_not_extracted() {
    let sandbox = objects();
    sandbox.write("sub/a_long_file_name.o", "text");
    sandbox.gnu("ar", words("rcP lib.a sub/a_long_file_name.o"));
    let listed = sandbox.tickrv(words("ar t lib.a")).stdout();
    assert!(listed.starts_with("sub"), "{listed}");
    sandbox.tickrv(words("ar x lib.a")).assert_status(1).assert_stderr_has("outside this folder");
}

#[test]
fn resolution_alone_names_what_is_taken_and_missing() {
    use tickrv_ld::{Input, Options};
    let sandbox = with_objects(&[
        ".weak maybe; .word used, maybe, set, provided, late",
        ".globl used; used: .word missing",
        "unused:",
    ]);
    sandbox.gnu("ar", ["rc", "lib.a", "b.o", "c.o"]);
    let text = "set = 1; PROVIDE(provided = 2); SECTIONS { .text : { *(.text) PROVIDE(late = .); } }".into();
    let files = ["a.o", "lib.a"].map(|name| Input::Bytes { name: name.into(), bytes: sandbox.read(name) });
    let inputs = [Input::ScriptText { name: "s.ld".into(), text }].into_iter().chain(files).collect();
    let resolution = tickrv_ld::resolve(&Options { inputs, ..Options::default() }).unwrap();
    assert_eq!((resolution.undefined, resolution.weakly_undefined), (vec!["missing".into()], vec!["maybe".into()]));
    assert_eq!(resolution.defined, [("used".into(), "lib.a(b.o)".into())]);
    assert_eq!(resolution.members, [("lib.a".into(), "b.o".into())]);
}

#[test]
fn members_go_where_they_are_told() {
    let sandbox = with_objects(&[".globl a; a:", ".globl b; b:", ".globl c; c:"]);
    for step in ["rcU LIB a.o b.o", "rb b.o LIB c.o", "m LIB a.o", "ma c.o LIB a.o", "-r -i c.o LIB b.o"] {
        sandbox.tickrv(words(&format!("ar {}", step.replace("LIB", "our.a")))).assert_success();
        sandbox.gnu("ar", words(&step.replace("LIB", "gnu.a").replace('U', "")));
        assert!(sandbox.read("our.a") == sandbox.read("gnu.a"), "{step}");
    }
    sandbox.tickrv(words("ar csrDT all.a our.a")).assert_success();
    sandbox.tickrv(words("ar t all.a")).assert_stdout("b.o\nc.o\na.o\n");
}
