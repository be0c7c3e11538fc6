//! The warnings of `-Wall`, beside GCC's.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use tickrv_cc::Options;
use tickrv_testkit::cache::files_with_extension;
use tickrv_testkit::{Runtime, Sandbox, Target, packages, repository};

use crate::{compile_with, with_flags};

/// The line, and the flag without its level. GCC's choice between the two kinds of uninitialised depends on `-O`.
type Warning = (usize, String);

fn warning(line: usize, message: &str) -> Option<Warning> {
    Some((line, message.rsplit_once("[-W")?.1.trim_end_matches([']', '=']).replace("maybe-", "")))
}

fn ours(path: &Path, flags: &str) -> BTreeSet<Warning> {
    let system_directories =
        vec!["/usr/lib/picolibc/riscv64-unknown-elf/include".into(), repository().join("firmware/include")];
    let options = Options { system_directories, ..with_flags(flags) };
    let output = tickrv_cc::compile(path, &fs::read(path).unwrap(), &options).map_err(|it| it.to_string()).unwrap();
    output.warnings.iter().map(|it| warning(it.place.as_ref().unwrap().line.unwrap(), &it.message).unwrap()).collect()
}

fn gccs(path: &Path, flags: &str) -> BTreeSet<Warning> {
    let command = Target::guest("rv32i", Runtime::User).compile_command().args(flags.split(' '));
    let output = command.args(["-O2", "-ftrack-macro-expansion=0", "-S", "-o", "-"]).arg(path).succeed().stderr();
    output.lines().filter_map(|line| warning(line.split(':').nth(1)?.parse().ok()?, line)).collect()
}

const MISTAKES: &str = r#"#include <stdio.h>
#include <stdint.h>
void log_it(int, const char *, ...) __attribute__((format(printf, 2, 3)));
void formats(int32_t wide, int i, double d, char *s, short h, float f) {
    printf("%d", wide);
    printf("%s", i);
    printf("%d", d);
    printf("%f", i);
    printf("%lld", i);
    printf("%d %d", i);
    printf("%d", i, i);
    printf("%y");
    printf("%*d", d, i);
    log_it(1, "%x", s);
    scanf("%d", i);
    scanf("%d", &h);
    scanf("%lf", &f);
}
static int unused_function(void) { return 0; }
static int unused_variable;
static const int unused_constant = 1;
__attribute__((warn_unused_result)) int checked(void);
int unused(int parameter, int a) {
    int never;
    int set;
    static int kept;
    set = 1;
    a == 2;
    checked();
label:
    return a;
}
int parentheses(int a, int b, int c) {
    if (a = b) c++;
    while (a = checked()) c++;
    c += a & b == c;
    c += a << b + 1;
    c += a || b && c;
    c += a | b & c;
    c += a < b < c;
    c += !a & 0x10;
    if (a) if (b) c++; else c--;
    return c;
}
int falls_off(int a) { if (a) return 1; }
int misses_a_case(int a) { switch (a) { case 1: return 1; case 2: return 2; } }
int breaks_out(int a) { for (;;) if (checked()) break; else if (a) return 1; }
int reads(void) { int x; return x + 1; }
void writes_through(void) { int *p; *p = 1; }
int counts(const char *s) { int n; while (*s++) log_it(n++, "x"); return 0; }
"#;

const SOUND: &str = r#"#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#define QUIETLY(x) _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wformat\"") x; _Pragma("GCC diagnostic pop")
enum colour { RED };
struct bits { unsigned long narrow : 3; };
void formats(uint32_t wide, char c, float f, unsigned char *s, enum colour e, struct bits b, size_t n, int *p) {
    printf("%" PRIu32 " %hhx %c %5.*f %s %d %u %zu %p %% %lld", wide, c, c, 2, f, s, e, b.narrow, n, p, 1ll);
    printf("%2$d %1$d", 1, 2);
    scanf("%*d %d %f %9[^]%] %hhu %zu", p, &f, s, s, &n);
    QUIETLY(printf("%d", wide))
}
static int chosen(int a) { return a; }
static int not_chosen(int a) { return a; }
static void aliased(void) {}
void alias(void) __attribute__((alias("aliased")));
static void release(int *a) { free(a); }
static inline int spare(int a) { if (a) return 1; return 0; }
__attribute__((constructor)) static void early(void) {}
static volatile int watched;
typedef int optional __attribute__((unused));
int used(int first, [[maybe_unused]] int second, int last, ...) {
    int measured, cast, marked __attribute__((unused)), copy, scoped __attribute__((cleanup(release))) = 0;
    optional typed;
    va_list list;
    va_start(list, last);
    (void)cast, (void)(first == 2);
    first = copy = sizeof measured;
    *(volatile int *)16;
spare: __attribute__((unused));
    return _Generic(first, int: chosen, default: not_chosen)(first);
}
int grouped(int a, int b, int c) {
    if ((a = b)) c++;
    if (a) { if (b) c++; else c--; }
    return (a & b) == c || (a && b) || a + b * c < (a << (b + 1)) || (a | b | c) || (!a & !b);
}
int loops(int a) { while (1) if (a++) return 1; }
int aborts(int a) { if (a) return 1; abort(); }
int asserts(int a) { if (a) return 1; assert(0 && "never"); }
int covers(int a) { switch (a) { case 1: return 1; default: return 2; } }
int covers_bool(struct bits b) { switch (b.narrow) { case 0 ... 3: return 1; case 4 ... 7: return 2; } }
int once(int a) { do { return a; } while (0); }
int jumps(int a) { again: if (a--) goto again; else return 0; }
int through_pointer(void (*die)(void) __attribute__((noreturn))) { die(); }
int fills(void) { int x, y; scanf("%d", &x); __asm__("" : "=r"(y)); return x + y; }
int carries(int n) { int last, sum = 0; for (int i = 0; i < n; i++) { if (i) sum += last; last = i; } return sum; }
int silenced(void) { int x = x; return 0 ? x : 1; }
int prototypes(void) { int (*pointer)(int named) = 0; extern int outer(int named); return pointer ? outer(1) : 0; }
static void die(void);
int dies(void) { die(); }
static _Noreturn void die(void) { abort(); }
[[nodiscard]] int checked(void);
int disabled(int flags) { int value; if (0) checked(); return (flags & 0) != 0 ? value : 0; }
int always(unsigned char a, unsigned b) { if (a < 256 && b >= 0 && (b | 1)) return 1; }
int main(void) { }
"#;

#[test]
fn mistakes_draw_the_warnings_that_gcc_gives() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("main.c", MISTAKES);
    assert_eq!(ours(&path, "-Wno-all"), BTreeSet::new());
    assert_eq!(ours(&path, "-Wall").len(), 37);
    for flags in [
        "-Wall",
        "-Wall -Wextra -Wno-format",
        "-Wno-unused-variable -Wall -Wno-parentheses -Wno-return-type",
        "-Wunused -Wformat=1 -Wno-format-extra-args",
    ] {
        assert_eq!(ours(&path, flags), gccs(&path, flags), "{flags}");
    }
}

#[test]
fn sound_code_draws_none() {
    let sandbox = Sandbox::new();
    assert_eq!(ours(&sandbox.write("main.c", SOUND), "-Wall -Wextra"), BTreeSet::new());
}

#[test]
fn real_code_draws_none_that_gcc_does_not_give() {
    for source in files_with_extension(&packages::lua(), "c") {
        let ours = ours(&source, "-Wall -Wextra");
        assert!(ours.is_empty() || ours.is_subset(&gccs(&source, "-Wall -Wextra")), "{source:?}: {ours:?}");
    }
}

#[test]
fn an_old_style_parameter_is_no_variable() {
    assert_eq!(compile_with("int f(a) { return 1; }", &with_flags("-Wall")).unwrap().1, []);
}

#[test]
fn a_printf_that_is_not_the_librarys_is_not_checked() {
    let source = "int printf(const char *, ...); void f(long a) { printf(\"%d\", a); }";
    assert_eq!(compile_with(source, &with_flags("-Wall")).unwrap().1.len(), 1);
    let options = Options { unknown_functions: vec!["printf".into()], ..with_flags("-Wall") };
    assert_eq!(compile_with(source, &options).unwrap().1, []);
}
