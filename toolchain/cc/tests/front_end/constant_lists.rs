//! Long lists of numbers, which take a short cut past the tokens and the syntax tree.

use tickrv_cc::Options;

use crate::{errors, ir};

/// The source with a long list for its `@`, and the same with a macro after each item, which rules out the short cut.
fn both_ways(source: &str, item: impl Fn(usize) -> String) -> [String; 2] {
    ["", " NOTHING"].map(|after| {
        let list: String = (0..600).map(|index| format!("{}{after}, // {index}\n", item(index))).collect();
        format!("#define NOTHING\n{}", source.replace('@', &list))
    })
}

#[test]
fn a_long_list_means_what_its_tokens_do() {
    type Item = fn(usize) -> String;
    let cases: [(&str, Item); 13] = [
        ("unsigned char a[] = {@};", |index| format!("{:#x}", index % 256)),
        ("signed char a[] = {'x', @ [3] = 9, [700] = 1, @};", |index| format!("- {}", index % 128)),
        ("short a[][7] = {@};", |index| ["-3", "010", "0", "0x7fFF", "1e1", "7u", "-0X10"][index % 7].into()),
        ("long long a[] = {@};", |index| ["-1", "-0x80000000", "2147483648", "-2147483647"][index % 4].into()),
        ("struct { _Bool b[2]; int i[3]; } a[] = {@};", |index| format!("{}", index % 7)),
        ("float a[] = {@ 1};", |index| format!("-{index}.5e-3f /* {{ */")),
        ("long long a[] = {[0 ... 4] = 7, @};", |index| format!("+{index}000000000ull")),
        ("struct { char c; double d; int b : 3; } a[] = {@};", |index| format!("{{{}, {index}., 2,}}", index % 99)),
        ("short a[][2][3] = {@};", |index| if index % 2 == 0 { "{{1}, {}}".into() } else { "{2, 3, 4, 5}".into() }),
        ("union { char c; int i; } a[] = {@};", |index| format!("{}", index % 99)),
        ("int a[2][600] = {[0 ... 1] = {@}};", |index| format!("{index}")),
        ("int f(int i) { int a[] = {@ i}; return a[i]; }", |index| format!("{index}")),
        ("int g(int, ...); int f(int i) { @ i++; return g(@ i); }", |index| format!("{index}")),
    ];
    for (source, item) in cases {
        let [short_cut, tokens] = both_ways(source, item);
        assert_eq!(ir(&short_cut), ir(tokens), "{source}");
        let text = tickrv_cc::preprocess("main.c".as_ref(), short_cut.as_bytes(), &Options::default()).unwrap();
        assert_eq!(ir(text.product), ir(short_cut), "{source}");
    }
}

#[test]
fn a_mistake_in_a_long_list_is_placed() {
    let [short_cut, tokens] = both_ways("int a[] = {@};", |index| if index == 400 { "09" } else { "1" }.into());
    assert!(errors(&short_cut).contains("main.c:402"), "{}", errors(&short_cut));
    assert_eq!(errors(short_cut), errors(tokens));
}

#[test]
fn packed_bit_fields_are_those_that_separate_stores_give() {
    let types = "struct __attribute__((packed)) s { unsigned a : 3; int b : 9; long long c : 64; char d : 2, e; };";
    let in_order = ir(format!("{types} struct s x[] = {{{{5, -2, -3, 1, 7}}, {{2, 3, 1ll << 63, .d = 3, .d = 2}}}};"));
    let backwards = "[1] = {.d = 2, .c = 1ll << 63, .b = 3, .a = 2}, [0] = {.e = 7, .d = 1, .c = -3, .b = -2, .a = 5}";
    assert_eq!(in_order, ir(format!("{types} struct s x[] = {{{backwards}}};")));
}
