//! Where errors and warnings point, how many come at once, and how they are turned off.

use tickrv_cc::Options;
use tickrv_diagnostic::Diagnostic;

use crate::{assert_refused, compile_with, errors, ir, with_flags, with_headers};

/// The file, the line and the text pointed at.
fn pointed_at(diagnostic: &Diagnostic) -> (&str, usize, &str) {
    let place = diagnostic.place.as_ref().unwrap();
    let excerpt = place.excerpt.as_ref().unwrap();
    (&place.file, place.line.unwrap(), &excerpt.text[excerpt.span.clone()])
}

fn warned_lines(source: &str, options: &Options) -> Vec<usize> {
    compile_with(source, options).unwrap().1.iter().map(|warning| pointed_at(warning).1).collect()
}

#[test]
fn an_error_is_followed_from_the_users_line_through_each_macro() {
    let header = b"#define INNER(p) ((p)->missing)\n#define OUTER(p) (1 + INNER(p))\n";
    let source = "#include \"macros.h\"\nstruct s { int a; };\nint f(struct s *p) {\n  return OUTER(p);\n}\n";
    let error = with_headers(&[("macros.h", header)], |options| compile_with(source, &options).unwrap_err());
    assert_eq!(error.message, "`struct s` has no member `missing`");
    let trail: Vec<_> = [&error].into_iter().chain(&error.related).map(pointed_at).collect();
    assert_eq!(trail, [("main.c", 4, "OUTER"), ("macros.h", 2, "INNER"), ("macros.h", 1, "missing")]);
}

#[test]
fn an_error_in_a_header_names_the_files_that_included_it() {
    let headers: [(&str, &[u8]); 2] = [("a.h", b"\n#include \"b.h\"\n"), ("b.h", b"int x = y;\n")];
    let error = with_headers(&headers, |options| compile_with("#include \"a.h\"\n", &options).unwrap_err());
    assert_eq!(error.to_string(), "b.h:1: `y` is not declared\nincluded from a.h:2\nincluded from main.c:1");
}

#[test]
fn one_run_reports_each_mistake_once() {
    let source = "int f(int a) {
        int b = a +;
        uint8_t c = b
        return c + d + d;
    }
    struct s { int a; } s;
    int g(void) { return s + f(1, 2); }";
    let expected = [
        "main.c:2: expected an expression, found `;`",
        "main.c:3: expected `;` after this",
        "main.c:3: `uint8_t` is not the name of a type; `#include <stdint.h>` declares it",
        "main.c:4: `d` is not declared",
        "main.c:7: this function takes 1 argument, not 2",
        "main.c:1: it is declared here",
    ];
    assert_eq!(errors(source), expected.join("\n"));
}

#[test]
fn lines_are_counted_through_continuations_comments_and_line_directives() {
    assert!(errors("#define A \\\n 1\n/*\n*/ int a = \\\n  b;").starts_with("main.c:5: "));
    assert!(errors("#line 70 \"grammar.y\"\n\nint a = b;").starts_with("grammar.y:71: "));
}

#[test]
fn what_c_forbids_is_an_error() {
    assert_refused(&[
        ("const int c = 1; void f(void) { c = 2; }", "read-only"),
        ("int f(void); long long f(void);", "has the type"),
        ("int a = 1; int a = 2;", "defined twice"),
        ("int f(void); int a = f();", "must be constant"),
        ("void f(int n) { goto in; int a[n]; in:; }", "jumps into the scope of a variable-length array"),
        ("int f(void) { goto in; return 0 ? ({ in: 1; }) : 2; }", "jumps into a statement expression"),
        ("void f(int n) { switch (n) { case 1 ... 5: case 3:; } }", "already has a case for 3"),
        ("void f(void) { break; }", "not in a loop"),
        ("void f(void) { goto nowhere; }", "is not a label"),
        ("struct s { int a : 33; };", "from 1 to 32"),
        ("struct s { int a : 3; } s; int *p = &s.a;", "a bit-field has no address"),
        ("struct s; struct s a[2];", "incomplete type"),
        ("int a[-1];", "negative"),
        ("int a = _Generic(1.0, int: 1);", "no association for `double`"),
        ("_Static_assert(sizeof(long) == 8, \"wide\");", "static assertion failed: wide"),
        ("int a = 09;", "not a number in base 8"),
        ("char *s = \"open;", "has no closing"),
        ("char *s = “pasted”;", "typographic"),
        ("void f(int a) { __asm__(\"mv %1, %0\" : \"=r\"(a)); }", "has no operand 1"),
        ("__attribute__((interrupt)) int f(void) { return 1; }", "no parameters and no result"),
        ("void f(void) __attribute__((alias(\"g\")));", "does not define"),
        ("#if 1\n", "no `#endif`"),
        ("#error stop here\n", "#error stop here"),
        ("#define F(a, b) a\nint x = F(1);", "takes 2 arguments, not 1"),
        ("#include <absent.h>\n", "cannot find the header `absent.h`"),
    ]);
}

#[test]
fn what_is_not_supported_is_an_error_that_says_so() {
    let sources = [
        "int f(void) { int g(void) { return 1; } return g(); }",
        "typedef int v4 __attribute__((vector_size(16)));",
        "struct __attribute__((scalar_storage_order(\"big-endian\"))) s { int a; };",
        "union __attribute__((transparent_union)) u { int *a; };",
        "static int f(void) __attribute__((weakref(\"g\")));",
        "#pragma scalar_storage_order big-endian\n",
        "#pragma GCC target(\"arch=+zbb\")\n",
        "_Complex int z;",
        "_Float16 half;",
        "_Decimal64 money;",
        "typedef int wide __attribute__((mode(TI)));",
        "void f(int n) { struct { int a[n]; } s; }",
        "void f(int a) { __asm__(\"\" :: \"vr\"(a)); }",
        "void *f(void) { return __builtin_return_address(1); }",
        "void f(void **b) { __builtin_longjmp(b, 1); }",
        "register int counter __asm__(\"a0\");",
        "struct big { int a[4]; }; _Atomic struct big x; struct big f(void) { return x; }",
        "[[gnu::weakref(\"g\")]] static int f(void);",
    ];
    assert_refused(&sources.map(|source| (source, "does not support")));
}

#[test]
fn warnings_follow_the_options() {
    let source = "int *p = 1;\nchar c = 1000;\n";
    assert_eq!(warned_lines(source, &Options::default()), [1, 2]);
    assert_eq!(warned_lines(source, &with_flags("-w")), [0; 0]);
    assert_eq!(warned_lines(source, &with_flags("-Werror -Wno-overflow -Wno-error=int-conversion")), [1]);
    let error = compile_with(source, &with_flags("-Werror")).unwrap_err();
    assert!(error.message.ends_with("[-Werror=int-conversion]"), "{error}");
}

#[test]
fn warnings_follow_pragmas_in_the_order_of_reading() {
    let headers: [(&str, &[u8]); 3] = [
        ("off.h", b"#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Woverflow\"\n"),
        ("within.h", b"char within = 1000;\n"),
        ("system.h", b"#pragma GCC system_header\nchar quiet = 1000;\n"),
    ];
    let source = "char before = 1000;
        #include \"off.h\"
        #include \"within.h\"
        void f(char c) { c = 1000;
        _Pragma(\"GCC diagnostic pop\")
        c = 1000; }
        #include \"system.h\"
        char after = 1000;";
    assert_eq!(with_headers(&headers, |options| warned_lines(source, &options)), [1, 6, 8]);
}

#[test]
fn an_operand_that_is_never_evaluated_draws_no_warning() {
    ir("#define N 0\nint f(int a, char c) { return (N ? a / N : 0) + (N && a % N) + sizeof(c = 1000); }");
}
