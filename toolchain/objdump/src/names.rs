//! Names from a file, made fit to print.

use std::borrow::Cow;

/// Control characters become `^A` and the like, so that a name cannot act on a terminal.
pub fn printable(name: &[u8]) -> Cow<'_, str> {
    let name = String::from_utf8_lossy(name);
    if !name.bytes().any(|byte| byte.is_ascii_control()) {
        return name;
    }
    let shown = |letter: char| match letter.is_ascii_control() {
        true => [Some('^'), Some(char::from(letter as u8 ^ 0x40))],
        false => [Some(letter), None],
    };
    name.chars().flat_map(shown).flatten().collect()
}

pub fn demangled(name: Cow<'_, str>) -> Cow<'_, str> {
    tickrv_image::demangle(&name).map_or(name, |plain| printable(plain.as_bytes()).into_owned().into())
}
