//! Input just within a limit is compiled, and input past it is refused, with no overflow of the stack.

use tickrv_cc::Options;
use tickrv_cc::limits::{ERRORS, INCLUDE_DEPTH, MACRO_DEPTH, NESTING, TYPE_DEPTH};

use crate::{assert_refused, compile_with, errors, ir, with_headers};

/// What comes first, opens a level, lies in the middle, closes a level and comes last; and the levels that each takes.
const NESTS: [([&str; 5], usize); 20] = [
    (["int f(int a) { return ", "(", "a", ")", "; }"], 1),
    (["int f(int a) { return ", "!", "a", "", "; }"], 1),
    (["int f(int a) { return ", "(char)", "a", "", "; }"], 1),
    (["int f(int a) { return ", "", "a", "+a", "; }"], 1),
    (["int f(int a) { return ", "", "a", "&&a", "; }"], 1),
    (["int f(int a) { return ", "", "a", ",a", "; }"], 1),
    (["int f(int a) { return ", "a=", "a", "", "; }"], 1),
    (["int f(int a) { return ", "a?1:", "a", "", "; }"], 1),
    (["int f(int a) { return ", "f(", "a", ")", "; }"], 2),
    (["int f(int a) { return ", "__builtin_clz(", "a", ")", "; }"], 2),
    (["int f(int a) { return ", "({", "a", ";})", "; }"], 2),
    (["int f(int a) { return ", "(int){", "a", "}", "; }"], 2),
    (["int f(int a) { return ", "sizeof(char[", "1", "])", "; }"], 2),
    (["struct s { struct s *n; }; void *f(struct s *a) { return ", "", "a", "->n", "; }"], 1),
    (["void f(int a) { ", "{", "", "}", " }"], 1),
    (["void f(int a) { ", "if (a) ; else ", ";", "", " }"], 1),
    (["void f(int a) { ", "while (a) ", ";", "", " }"], 1),
    (["int ", "(", "a", ")", ";"], 1),
    (["int a = ", "{", "1", "}", ";"], 1),
    (["#if ", "(", "1", ")", "\n#endif\n"], 1),
];

fn nest([first, open, middle, close, last]: [&str; 5], depth: usize) -> String {
    [first, &open.repeat(depth), middle, &close.repeat(depth), last].concat()
}

#[test]
fn every_construct_nests_to_the_limit_and_no_further() {
    for (parts, levels) in NESTS {
        let deepest = nest(parts, NESTING / levels - 10);
        let outcome = tickrv_cc::compile("main.c".as_ref(), deepest.as_bytes(), &Options::default());
        assert_eq!(outcome.err().map(|error| error.message), None, "{parts:?}");
        assert_refused(&[(nest(parts, 3 * NESTING), "which is the limit")]);
    }
}

#[test]
fn types_nest_to_their_limit() {
    let depth = TYPE_DEPTH as usize;
    for parts in [["int ", "*", "a", "", ";"], ["int ", "", "a", "[1]", ";"], ["", "struct {", "int a;", "} a;", ""]] {
        ir(nest(parts, depth - 2));
        assert_refused(&[(nest(parts, depth + 2), "which is the limit")]);
    }
}

#[test]
fn headers_nest_to_their_limit() {
    let with_depth = |depth: usize| {
        let header = format!("#if __INCLUDE_LEVEL__ < {depth}\n#include \"self.h\"\n#endif\n");
        with_headers(&[("self.h", header.as_bytes())], |options| compile_with("#include \"self.h\"\n", &options))
    };
    with_depth(INCLUDE_DEPTH).unwrap();
    assert!(with_depth(INCLUDE_DEPTH + 1).unwrap_err().message.contains("nested more than 200 deep"));
}

#[test]
fn headers_that_each_include_themselves_twice_are_refused() {
    let header = b"#if __INCLUDE_LEVEL__ < 60\n#include \"twice.h\"\n#include \"twice.h\"\n#endif\n";
    let error = with_headers(&[("twice.h", header)], |options| compile_with(header, &options).unwrap_err());
    assert!(error.message.contains("`#include`s, which is the limit"), "{error}");
}

#[test]
fn macro_calls_nest_to_their_limit() {
    let parts = ["#define F(x) x\nint a = ", "F(", "1", ")", ";"];
    ir(nest(parts, MACRO_DEPTH));
    assert_refused(&[(nest(parts, MACRO_DEPTH + 2), "macro calls are nested more than")]);
}

#[test]
fn expansions_that_double_are_refused() {
    assert_refused(&[
        (nest(["#define D(x) x x\n", "D(", "1", ")", ""], 60), "macros expand to more than"),
        (nest(["#define P(x) x##x\n#define D(x) P(x)\n", "D(", "a", ")", ""], 60), "`#` and `##` make more than"),
    ]);
}

#[test]
fn huge_objects_are_refused_or_cost_nothing() {
    ir("char zeros[2000000000];");
    assert_refused(&[
        ("int a[1 << 30];", "larger than 2147483647 bytes"),
        ("struct { char a[1 << 30], b[1 << 30]; } s;", "larger than 2147483647 bytes"),
        ("char a[] = {[1 << 30] = 1};", "MiB of data"),
        ("char a[] = {[0 ... 1 << 30] = 1};", "ranges give more than"),
    ]);
}

#[test]
fn a_flood_of_errors_on_a_long_line_stays_small() {
    let source = "int a = ;".repeat(50_000);
    assert_eq!(errors(&source).lines().count(), ERRORS + 1);
    let error = compile_with(&source, &Options::default()).unwrap_err();
    assert!(error.place.unwrap().excerpt.unwrap().text.len() < 1000);
}

/// Dropping, doubling and swapping tokens gives programs that are almost right, as people's mistakes do.
#[test]
fn no_small_change_to_a_program_makes_the_front_end_panic() {
    let source = "typedef struct s { int a : 3 ; union { char b [ 2 ] ; float c ; } ; } T ; enum e { A = 1 , B } ;
        static const T t [ ] = { { 1 , { \"a\" } } , [ 2 ] . c = 1.5 } ; extern int g ( const char * , ... ) ;
        long long f ( int n , T * p , int v [ n ] [ n ] , _Complex double z ) { int w [ n ] ; _Atomic int i = B ;
        static void * l = && end ; T u = ( T ) { . a = n } ; for ( int k = 0 ; k < n ; k ++ ) switch ( k ) {
        case 1 ... 2 : continue ; default : p -> a += v [ k ] [ 1 ] ; } do i *= sizeof w ; while ( ! z ) ;
        __asm__ ( \"\" : \"+r\" ( n ) : \"m\" ( u ) ) ; if ( n ) goto * l ; * p = n ? u : t [ 0 ] ;
        end : return ( { g ( \"x\" , u , z , ( long double ) i ) ; } ) + __builtin_add_overflow ( n , 1u , w ) ; }";
    ir(source);
    let words: Vec<&str> = source.split_whitespace().collect();
    let rounds = if tickrv_testkit::thorough() { words.len() } else { 4 };
    for index in 0..words.len() {
        let others = (0..rounds).map(|round| words[(index * 7 + round * 61) % words.len()]);
        for replacement in others.chain([""]) {
            let mut changed = words.clone();
            changed[index] = replacement;
            // The IR of whatever is accepted is verified.
            compile_with(changed.join(" "), &Options::default()).ok();
        }
    }
}
