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
    let cases: [(&str, Item); 10] = [
        ("unsigned char a[] = {@};", |index| format!("{:#x}", index % 256)),
        ("signed char a[] = {'x', @ [3] = 9, [700] = 1, @};", |index| format!("- {}", index % 128)),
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
