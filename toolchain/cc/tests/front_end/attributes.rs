//! C23's `[[attributes]]`.

use tickrv_cc::Options;

use crate::{compile_with, ir};

#[test]
fn they_mean_what_the_gnu_spellings_do() {
    let source = r#"
        struct <packed> s { char c; int i <aligned(2)>; } s = {1, 2};
        enum <packed> e { A <deprecated> = 1 } e;
        <section(".fast"), noinline>
        int f(<unused> int a, int (<unused> int)) { return a; }
        <noreturn> void stop(void);
        int table <aligned(64)>, other <weak>;
        int g(int a) { <aligned(16)> volatile int b = a; if (b) stop(); return b; }"#;
    let standard = source.replace('<', "[[gnu::").replace('>', "]]").replace(", noinline", ", __gnu__::__noinline__");
    assert_eq!(ir(standard), ir(source.replace('<', "__attribute__((").replace('>', "))")));
    assert_eq!(
        ir("[[noreturn]] void f(void);\nint g(void) { f(); }"),
        ir("_Noreturn void f(void);\nint g(void) { f(); }")
    );
}

#[test]
fn they_may_stand_wherever_c23_allows() {
    let source = r#"
        @; @ int @ * @ a @ [2] @, f @ (@ int b @) @;
        struct @ s { @ int m @; } @ s;
        int g(int n) {
            @ int c = 0;
            @ for (@ int i = 0; i < n; i++) @ { @ c++; }
            switch (n) { @ case 1: c++; [[fallthrough]]; @ default: @ break; }
            @ end: @ return (int @)c;
        }"#;
    assert_eq!(ir(source.replace('@', "[[maybe_unused, deprecated(\"why\"),]] [[]]")), ir(source.replace('@', "")));
}

#[test]
fn an_unknown_one_is_a_warning_whatever_its_arguments() {
    let (_, warnings) = compile_with("[[vendor::x(a b {[1]}), packed]] int a;", &Options::default()).unwrap();
    assert_eq!(warnings.len(), 2);
    ir("_Static_assert(__has_c_attribute(nodiscard) == 202003 && __has_c_attribute(gnu::packed), \"\");
        _Static_assert(!__has_c_attribute(packed) && !__has_c_attribute(gnu::weakref), \"\");");
}
