//! Bad IR text gets an error with a place, and `reduce` finds a small case.

use tickrv_ir::*;

const START: &str = "function @f(i32) -> i32 {\nb0(%x: i32):\n";

#[test]
fn errors_say_where_and_why() {
    let cases = [
        ("    return %y\n}", "f.ir:3:", "never defined"),
        ("    %x: i32 = add %x, 1\n    return %x\n}", "f.ir:3:", "defined twice"),
        ("    %y: i32 = plus %x, 1\n    return %y\n}", "f.ir:3:", "expected an instruction"),
        ("    jump nowhere\n}", "f.ir:3:", "a block's name"),
        ("    return 4294967296\n}", "f.ir:3:", "in range"),
        ("    return %x\n", "f.ir:4:", "expected `}`"),
        ("    %y: i64 = add %x, 1\n    return %x\n}", "f.ir:3:", "wrong type"),
        ("    %y: i32 = add %z, 1\n    %z: i32 = add %x, 1\n    return %y\n}", "f.ir:3:", "does not dominate"),
        ("    jump b1\nb1(%y: i32):\n    return %y\n}", "f.ir:3:", "do not fit the parameters"),
    ];
    for (body, place, cause) in cases {
        let error = parse("f.ir", &format!("{START}{body}")).unwrap_err().to_string();
        assert!(error.contains(place) && error.contains(cause), "{body}\n{error}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    let deep = "[".repeat(100_000);
    for text in [
        format!("debug {{\"directory\":\"\",\"types\":{deep}"),
        format!("debug {{\"x\":{deep}"),
        format!("{START}return {deep}"),
    ] {
        assert!(parse("f.ir", &text).is_err());
    }
}

#[test]
fn line_endings_do_not_matter() {
    let text = format!("; a comment\n{START}    return %x ; another\n}}");
    assert_eq!(parse("", &text.replace('\n', "\r\n")).unwrap().to_string(), parse("", &text).unwrap().to_string());
}

#[test]
fn reduction_keeps_only_what_the_fault_needs() {
    let module = parse("", include_str!("passes/strength.ir")).unwrap();
    let case = Case { module, passes: Pass::list("optimise,legalise", Level::O2).unwrap() };
    let is_faulty = |case: &Case| {
        Ok(case.passes.iter().any(|pass| pass.name == "sink") && case.module.to_string().contains(" shl "))
    };
    let small = reduce(case, is_faulty).unwrap();
    assert_eq!(small.passes.len(), 1);
    assert_eq!(small.module.symbols.len(), 1);
    assert_eq!(small.module.functions().flat_map(|(_, f)| f.insts()).count(), 1, "{}", small.module);
}
