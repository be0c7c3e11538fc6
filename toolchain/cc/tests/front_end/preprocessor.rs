//! The preprocessor, beside GCC's.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use tickrv_cc::{Language, MacroOption, Options, Target};
use tickrv_ir::Abi;
use tickrv_testkit::cache::files_with_extension;
use tickrv_testkit::{Sandbox, oracles, packages, repository};

use crate::compile_with;

const MACROS: &str = r#"
#define STR(...) #__VA_ARGS__
#define SHOW(...) STR(__VA_ARGS__)
#define CAT(a, b) a ## b
#define NOTHING
#define SELF SELF + OTHER
#define OTHER SELF * 2
#define CALL(f) f(f)
#define LATER(f) f NOTHING
#define TAIL(a) a * NEXT
#define NEXT(a) TAIL(a)
#define OPEN CAT(
#define LOG(format, ...) print(format, ## __VA_ARGS__)
#define NAMED(first, rest...) list(first, ##rest)
#define OPTIONAL(a, ...) f(a __VA_OPT__(, x ## __VA_ARGS__) __VA_OPT__())
#define MINUS -
SELF; OTHER; CALL(CALL); TAIL(1)(2)(3); LATER(CAT)(a, b); OPEN x, y); CAT; CAT
  (p,
   q);
CAT(,) CAT(1, e) CAT(1e, +) CAT(<, <=) CAT(L, 'a') CAT(., 5) CAT(SE, LF) CAT(NOTHING, x) CAT(, NOTHING)
LOG("a") LOG("a", 1, (2, 3)) LOG("a",) NAMED(1) NAMED(1, 2, 3) OPTIONAL(1) OPTIONAL(1, NOTHING) OPTIONAL(1, 2, 3)
STR(  a  +b /* c */ "q\"\n" '\\' , NOTHING) SHOW(a NOTHING b) SHOW(MINUS-MINUS) SHOW(CAT(a,b)c) SHOW() STR(@ \x)
SHOW(SELF) SHOW(__LINE__) __COUNTER__ SHOW(__COUNTER__) __INCLUDE_LEVEL__ 0x1e+SELF 1.SELF $SELF
LOG("in",
#ifdef CAT
  1
#else
  2
#endif
)
#define DEFINED defined(CAT) && !defined ABSENT
#if DEFINED && -1 > 0u && (2 || 1 / 0) && '\377' > 0 && 1 << 62 > 0 && (1 ? -1 : 0u) > 0 && absent == 0
first
#elif 1 / 0
#else
#endif
#if 0
don't /*
/*
#endif
*/
# bogus
#elif __has_include("first/both.h") && !__has_include(<absent.h>) && __has_builtin(__builtin_clz)
second
#endif
#pragma push_macro("MINUS")
#undef MINUS
MINUS
#pragma pop_macro("MINUS")
MINUS _Pragma("pack(\"1\")") end
#define HEADER(name) <name.h>
#include HEADER(both)
#include "first/both.h"
#line 500 "else.c"
__LINE__ __FILE__ FROM_FLAG(3) UNDONE
"#;

const ASSEMBLY: &str = r#"
#define SAVE(r, n) sw r, n*4(sp)
#define ENTRY(name) .globl name; name##_entry:
#ifdef __ASSEMBLER__
ENTRY(start) SAVE(ra, 1) // gone
.macro twice op
    \op; \op\()x
.endm
1:  j 1b /* gone */
    la gp, __global_pointer$
    li a0, 'a'
#endif
"#;

/// Without white space between tokens, where it means nothing. Strings, which `#` makes, keep theirs.
fn squeezed(text: &str) -> String {
    let (mut quote, mut is_escaped) = (None, false);
    let keep = |&letter: &char| {
        match quote {
            _ if letter == '\n' => quote = None,
            Some(open) if open == letter && !is_escaped => quote = None,
            None if matches!(letter, '"' | '\'') => quote = Some(letter),
            _ => {}
        }
        is_escaped = letter == '\\' && !is_escaped;
        quote.is_some() || !letter.is_whitespace()
    };
    text.chars().filter(keep).collect()
}

fn preprocess(path: &Path, options: &Options) -> String {
    let output = tickrv_cc::preprocess(path, &fs::read(path).unwrap(), options);
    String::from_utf8(output.map_err(|error| error.to_string()).unwrap().product).unwrap()
}

#[track_caller]
fn assert_as_gcc(path: &Path, options: Options) {
    let mut gcc = oracles::gnu("gcc").args(["-march=rv32i", "-mabi=ilp32", "-E", "-P", "-nostdinc"]).arg(path);
    for folder in &options.include_directories {
        gcc = gcc.arg("-I").arg(folder);
    }
    gcc = gcc.args(options.macros.iter().map(|option| match option {
        MacroOption::Define(definition) => format!("-D{definition}"),
        MacroOption::Undefine(name) => format!("-U{name}"),
    }));
    let ours = squeezed(&preprocess(path, &Options { line_markers: false, ..options }));
    let theirs = squeezed(&gcc.succeed().stdout());
    let same = ours.bytes().zip(theirs.bytes()).take_while(|(first, second)| first == second).count();
    let from = same.saturating_sub(60);
    assert!(ours == theirs, "{}\nours: {:.200}\nGCC's: {:.200}", path.display(), &ours[from..], &theirs[from..]);
}

#[test]
fn macros_conditions_and_headers_are_as_in_gcc() {
    let sandbox = Sandbox::new();
    sandbox.write("first/both.h", "#pragma once\nin_first\n#include_next <both.h>\n");
    sandbox.write("second/both.h", "in_second __FILE_NAME__\n");
    let macros = vec![
        MacroOption::Define("FROM_FLAG(x)=x+x".into()),
        MacroOption::Define("UNDONE".into()),
        MacroOption::Undefine("UNDONE".into()),
    ];
    let include_directories = vec![sandbox.path("first"), sandbox.path("second")];
    assert_as_gcc(&sandbox.write("macros.c", MACROS), Options { macros, include_directories, ..Options::default() });
    assert_as_gcc(&sandbox.write("code.S", ASSEMBLY), Options { language: Language::Assembly, ..Options::default() });
}

#[test]
fn lua_is_preprocessed_as_by_gcc() {
    let include_directories =
        vec!["/usr/lib/picolibc/riscv64-unknown-elf/include".into(), repository().join("firmware/include")];
    // The two compilers spell these same values differently.
    let macros = ["__DBL_MAX__=1", "__FLT_MAX__=1"].map(|definition| MacroOption::Define(definition.into())).into();
    let options = Options { include_directories, macros, ..Options::default() };
    for source in files_with_extension(&packages::lua(), "c") {
        assert_as_gcc(&source, options.clone());
    }
}

#[test]
fn preprocessed_text_compiles_to_the_same_ir_and_lines() {
    let source = "#define MINUS -\n#define PLUS(x) +x\n#pragma pack(1)\nstruct { char a; int b; } s;\n\
        int f(int a) {\n\n\n\n\n\n\n\n\n\n\n  return -MINUS a+PLUS(+a)\n  + s.b;\n}\n";
    let options = Options { debug: true, ..Options::default() };
    let text = tickrv_cc::preprocess("main.c".as_ref(), source.as_bytes(), &options).unwrap().product;
    assert_eq!(compile_with(&text, &Options::default()), compile_with(source, &Options::default()));
    assert!(crate::errors(String::from_utf8(text).unwrap().replace("s.b", "s.c")).starts_with("main.c:17: "));
}

#[test]
fn predefined_macros_have_gccs_values_and_types() {
    let versions = [("i", 1), ("m", 0), ("a", 1), ("f", 2), ("d", 2), ("c", 0), ("zicsr", 0)];
    let extensions = |left_out: &str| {
        versions.iter().filter(|it| it.0 != left_out).map(|&(name, minor)| (name.to_owned(), (2, minor))).collect()
    };
    compare_macros("rv32imafc", extensions("d"), Abi::Ilp32f);
    compare_macros("rv32imafdc", extensions(""), Abi::Ilp32d);
    compare_macros("rv32e", vec![("i".into(), (2, 1)), ("e".into(), (1, 9))], Abi::Ilp32e);
}

fn compare_macros(march: &str, extensions: Vec<(String, (u32, u32))>, abi: Abi) {
    fn definitions(text: &str) -> BTreeMap<&str, &str> {
        text.lines().filter_map(|line| line.strip_prefix("#define ")?.split_once(' ')).collect()
    }
    let sandbox = Sandbox::new();
    let empty = sandbox.write("empty.c", "");
    let options = Options { target: Target { extensions, abi, any_address: false }, ..Options::default() };
    let ours = preprocess(&empty, &Options { list_macros: true, ..options.clone() });
    let flags = [&format!("-march={march}"), &format!("-mabi={abi}"), "-mcmodel=medlow", "-dM", "-E"];
    let theirs = oracles::gnu("gcc").args(flags).arg(empty).succeed().stdout();
    let (ours, mut checks) = (definitions(&ours), String::new());
    assert_eq!(ours.contains_key("__riscv_i"), theirs.contains("__riscv_i "));
    for (name, value) in definitions(&theirs) {
        match ours.get(name) {
            None => assert!(!name.starts_with("__riscv") && !name.ends_with("_TYPE__"), "{name} is missing"),
            Some(own) if *own == value || name == "__VERSION__" => {}
            Some(_) => {
                let same =
                    format!("{name} == {value} && __builtin_types_compatible_p(typeof({name}), typeof({value}))");
                checks += &format!("_Static_assert({same}, \"{name}\");\n");
            }
        }
    }
    compile_with(checks, &options).map_err(|error| error.to_string()).unwrap();
}
