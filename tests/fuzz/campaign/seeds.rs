//! Seeds and keywords, taken from this repository's own files.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use tickrv_testkit::{Sandbox, repository};

/// In the order of their names.
fn paths_under(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return vec![path.to_owned()] };
    let entries: BTreeSet<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    entries.iter().flat_map(|entry| paths_under(entry)).collect()
}

/// `places` are files and folders, and `extensions` has no dots; both are split at spaces.
pub fn files(places: &str, extensions: &str) -> Vec<Vec<u8>> {
    let paths = places.split(' ').flat_map(|place| paths_under(&repository().join(place)));
    let is_wanted = |path: &PathBuf| extensions.split(' ').any(|it| path.extension().is_some_and(|own| own == it));
    paths.filter(is_wanted).map(|path| fs::read(path).unwrap()).collect()
}

/// The snippets in tests: Rust's string literals, read roughly. Those that are not of a target's language are dropped
/// when it refuses them.
pub fn literals(places: &str) -> Vec<Vec<u8>> {
    let mut found = BTreeSet::new();
    for source in files(places, "rs") {
        let source = String::from_utf8(source).unwrap().replace("'\"'", "");
        let mut rest = source.as_str();
        while let Some((before, after)) = rest.split_once('"') {
            let (literal, next) = match before {
                _ if before.ends_with("r#") => raw(after, "\"#"),
                _ if before.ends_with(" r") || before.ends_with("(r") => raw(after, "\""),
                _ => escaped(after),
            };
            found.insert(literal.into_bytes());
            rest = next;
        }
    }
    found.into_iter().collect()
}

fn raw<'a>(text: &'a str, end: &str) -> (String, &'a str) {
    let (literal, rest) = text.split_once(end).unwrap_or((text, ""));
    (literal.to_owned(), rest)
}

fn escaped(text: &str) -> (String, &str) {
    let (mut literal, mut chars) = (String::new(), text.chars());
    while let Some(next) = chars.next().filter(|&next| next != '"') {
        literal.push(match next {
            '\\' => chars.next().map_or(' ', |next| if next == 'n' { '\n' } else { next }),
            _ => next,
        });
    }
    (literal, chars.as_str())
}

/// What a parser's source spells out, which includes every keyword that it knows.
pub fn words(places: &str) -> Vec<Vec<u8>> {
    let is_word = |word: &Vec<u8>| (1..32).contains(&word.len()) && word.iter().all(u8::is_ascii_graphic);
    literals(places).into_iter().filter(is_word).collect()
}

/// A small program with some of everything that an object file can hold.
const PROGRAM: &str = r#"
    int common, table[] = {1, 2}, *pointer = table + 1;
    _Thread_local int local = 4;
    extern int absent(void) __attribute__((weak));
    __attribute__((constructor)) static void early(void) { common = 1; }
    float half(float x) { return x * 0.5f; }
    const char *name(int i) { switch (i) { case 0: return "zero"; case 1: return "hero"; default: return "ero"; } }
    void _start(void) { for (;;) local += *pointer + half(common) + *name(local) + (absent ? absent() : 0); }"#;

/// A sandbox in which GCC has made `plain.o` and `debug.o`, and linked each into an `.elf` file.
pub fn built() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", PROGRAM);
    for (name, flags) in [("plain", "-O2 -fcommon"), ("debug", "-g -O1 -ffunction-sections -mcmodel=medany")] {
        let gcc = |words: String| sandbox.gnu("gcc", format!("-march=rv32imfc -mabi=ilp32f {words}").split(' '));
        gcc(format!("{flags} -c a.c -o {name}.o"));
        gcc(format!("{flags} -S a.c -o {name}.s"));
        gcc(format!("-nostdlib -Wl,-n,-Ttext=0x80 {name}.o -o {name}.elf"));
    }
    sandbox
}
