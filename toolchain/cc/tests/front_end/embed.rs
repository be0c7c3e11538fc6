//! `#embed`, beside Clang's.

use tickrv_cc::Options;
use tickrv_testkit::Sandbox;

use crate::assert_refused;

const SOURCE: &str = r#"
#define NAME "data.bin"
#define TWO 2
const unsigned char all[] = {
#embed "data.bin"
};
int some[] = { -1,
#embed NAME __limit__(TWO + 1) prefix(TWO *) suffix(+ (1), 7)
, 9 };
int none[] = {
#embed "empty.bin" prefix(1,) suffix(, 2) if_empty(-3)
,
#embed <data.bin> limit(0) if_empty(4)
,
#embed "data.bin" clang::offset(1999) limit(5)
};
struct { char first; short rest[2][2]; } record = {
#embed "data.bin" limit(5)
};
int f(int, int);
int g(void) { return f(
#embed "data.bin" limit(2)
); }
#if __has_embed("data.bin" limit(1)) == __STDC_EMBED_FOUND__ && __has_embed("empty.bin") == __STDC_EMBED_EMPTY__
#if __has_embed("absent.bin") == __STDC_EMBED_NOT_FOUND__ && !__has_embed("data.bin" vendor::option(1))
int found = 1;
#endif
#endif
"#;

fn without_places(module: &tickrv_ir::Module) -> String {
    module.to_string().lines().map(|line| line.split(" !0:").next().unwrap()).collect()
}

#[test]
fn files_are_embedded_as_by_clang() {
    let sandbox = Sandbox::new();
    // Nothing may be changed as it would be in a source.
    let bytes = b"\\\r\n\0\x1a\xff".iter().copied().chain((0..1994_u32).map(|index| (index * 7) as u8));
    let data = sandbox.write("data.bin", bytes.collect::<Vec<u8>>());
    sandbox.write("empty.bin", "");
    let path = sandbox.write("main.c", SOURCE);
    let expected = sandbox.command("clang-19").args(["-E", "-P", "-w", "--embed-dir=.", "main.c"]).succeed().stdout();
    let options = Options { include_directories: vec![sandbox.root().into()], ..Options::default() };
    let output = tickrv_cc::compile(&path, SOURCE.as_bytes(), &options).map_err(|error| error.to_string()).unwrap();
    let expected = without_places(&tickrv_cc::compile(&path, expected.as_bytes(), &options).unwrap().product);
    assert!(expected.contains("found"));
    assert_eq!(without_places(&output.product), expected);
    assert_eq!(output.dependencies[0].path, data);
}

#[test]
fn what_cannot_be_embedded_is_refused() {
    assert_refused(&[
        ("#embed \"absent.bin\"\n", "cannot find the file `absent.bin`"),
        ("#embed \"/dev/null\" size(1)\n", "`size` is not a parameter"),
        ("#embed \"/dev/null\" limit(-1)\n", "cannot be negative"),
        ("#embed \"/dev/zero\"\n", "over 256 MiB"),
        ("#embed\n", "expected a header's name"),
    ]);
}
