//! The options that change what a source means.

use tickrv_cc::Options;

use crate::{compile_with, with_headers};

#[test]
fn options_change_types_and_layouts() {
    let holds = |condition: &str, declarations: &str, options: Options| {
        let source = format!("{declarations} _Static_assert({condition}, \"\");");
        compile_with(&source, &options).unwrap();
        compile_with(&source, &Options::default()).unwrap_err();
    };
    let plain = Options::default;
    holds("sizeof L\"ab\" + sizeof L'a' + sizeof(__WCHAR_TYPE__) == 10", "", Options { short_wchar: true, ..plain() });
    holds("sizeof(struct { char c; int i; }) == 6", "", Options { pack_struct: Some(2), ..plain() });
    let derived = "struct base { int a; }; struct derived { struct base; int b; } d;";
    holds("sizeof d.a + sizeof d == 12", derived, Options { ms_extensions: true, ..plain() });
}

#[test]
fn options_change_preprocessing() {
    with_headers(&[("macros.h", b"#define KEPT 7\ndropped\n")], |options| {
        let options = Options {
            macro_files: vec!["macros.h".into()],
            macro_prefix_map: vec![("/home/".into(), "./".into())],
            predefined_macros: false,
            allows_missing_headers: true,
            append_macros: true,
            line_markers: false,
            ..options
        };
        let source = b"#include \"made.h\"\nKEPT __FILE__ __riscv __STDC__\n";
        let output = tickrv_cc::preprocess("/home/a.c".as_ref(), source, &options).unwrap();
        let text = String::from_utf8(output.product).unwrap();
        assert!(text.starts_with("7 \"./a.c\" __riscv 1\n#define ") && text.contains("#define KEPT 7\n"), "{text}");
        assert_eq!(output.dependencies.last().unwrap().path.as_os_str(), "made.h");
    });
}
