//! Files as people save them.

use tickrv_testkit::sandbox;

use crate::{source, tickrv};

#[test]
fn line_endings_marks_and_odd_bytes_change_nothing() {
    let sandbox = sandbox!();
    let text = std::fs::read_to_string(source("start.s")).unwrap();
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 9] = [
        text.clone().into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        format!("\u{feff}{text}").into(),
        utf16,
        text.trim_end().into(),
        text.replace("    ", "\t").replace('\n', " \t\n\x0c").into(),
        [b"# caf\xe9 \x83\x5c\n/* \xff\xfe */ // it's\n", text.as_bytes()].concat(),
        format!("{text}\x1a").into(),
    ];
    let objects = variants.map(|bytes| {
        let path = sandbox.write("my földer/stärt up.s", bytes);
        sandbox.tickrv_command().arg("as").arg(path).succeed();
        sandbox.read("a.out")
    });
    assert_eq!(objects.iter().position(|object| *object != objects[0]), None);
}

#[test]
fn characters_pasted_from_documents_are_named() {
    let sandbox = sandbox!();
    for (text, name) in
        [("addi\u{a0}a0, a0, 1", "U+00A0"), ("li a0, \u{2212}1", "U+2212"), ("call f\u{200b}", "U+200B")]
    {
        sandbox.write("a.s", text);
        tickrv(&sandbox, "as a.s").assert_status(1).assert_stderr_has(name);
    }
}

#[test]
fn a_source_that_needs_the_preprocessor_is_told_so() {
    let sandbox = sandbox!();
    sandbox.write("a.S", "#define COUNT 3\nli a0, COUNT\n");
    tickrv(&sandbox, "as a.S").assert_status(1).assert_stderr_has("tickrv cc");
}
