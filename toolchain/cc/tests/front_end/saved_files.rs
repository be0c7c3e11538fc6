//! Sources as editors really save them.

use crate::{compile_with, errors, ir, with_headers};

const HEADER: &str = "#pragma once\n#define TWICE(x) \\\n  ((x) + (x)) // größer\nstatic int once = 1;\n";
const SOURCE: &str = "#include \"my dir/größe.h\"\n#include \"my dir/größe.h\"\n/* café\n */\n\
    const char *text = \"one\\\ntwo\";\nint f(void) {\n  return TWICE(__LINE__) + once;\n}\n#if 1\n#endif\n";

#[test]
fn every_way_of_saving_gives_the_same_ir() {
    let latin1 = |text: &str| {
        let line = |line: &str| -> Vec<u8> {
            if line.starts_with("#include") { line.into() } else { line.chars().map(|letter| letter as u8).collect() }
        };
        text.split_inclusive('\n').flat_map(line).collect()
    };
    type Way<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let ways: [(&str, Way); 9] = [
        ("plain", &|text| text.into()),
        ("CRLF", &|text| text.replace('\n', "\r\n").into()),
        ("CR", &|text| text.replace('\n', "\r").into()),
        ("byte-order mark", &|text| format!("\u{feff}{text}").into()),
        ("no final newline", &|text| text.trim_end().into()),
        ("blanks at line ends", &|text| text.replace('\n', " \t\n").into()),
        ("Ctrl-Z", &|text| format!("{text}\x1a").into()),
        ("Latin-1 comments", &latin1),
        ("UTF-16", &|text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ];
    let compiled = ways.map(|(name, save)| {
        let header = save(HEADER);
        (name, with_headers(&[("my dir/größe.h", &header)], |options| compile_with(save(SOURCE), &options)))
    });
    let plain = compiled[0].1.as_ref().unwrap();
    assert!(plain.0.contains("onetwo"), "{}", plain.0);
    for (name, outcome) in &compiled {
        assert_eq!(outcome.as_ref(), Ok(plain), "{name}");
    }
}

#[test]
fn a_narrow_string_keeps_the_files_bytes() {
    assert_eq!(ir(b"char s[] = \"caf\xe9\";"), ir("char s[] = \"caf\\351\";"));
}

#[test]
fn what_cannot_be_read_gets_a_message_that_names_the_cause() {
    let unmarked: Vec<u8> = "int a;".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(errors(unmarked).contains("UTF-16 without a byte-order mark"));
    assert!(errors(b"int caf\xe9;").contains("not UTF-8"));
    assert!(errors("#include \"sys\\types.h\"\n").contains("write `/` between folders"));
}
