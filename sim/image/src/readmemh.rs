//! Verilog's `$readmemh` files: hexadecimal words, `@` word addresses, and comments.
//!
//! The width of a word belongs to the memory's declaration and not to the file, so it is taken from the longest word.

use tickrv_diagnostic::{Diagnostic, Place, Result};

use crate::records::digit_value;
use crate::runs::Runs;
use crate::{Format, Program, detect};

const MAX_WORD_BYTES: usize = 64;

/// The text between blanks and comments, with its offset. A comment that never closes is a token.
fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let bytes = text.as_bytes();
    let find = move |from: usize, stops: fn(u8) -> bool| {
        bytes[from..].iter().position(|&byte| stops(byte)).map_or(bytes.len(), |length| from + length)
    };
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            at = match &bytes[at..] {
                [] => return None,
                [b' ' | b'\n' | b'\r', ..] => at + 1,
                [first, ..] if first.is_ascii_hexdigit() => break,
                [b'/', b'/', ..] | [b'#', ..] => find(at, |byte| matches!(byte, b'\n' | b'\r')),
                [b'/', b'*', ..] if let Some(length) = text[at + 2..].find("*/") => at + length + 4,
                _ if let Some(rest) = text[at..].strip_prefix(detect::is_blank) => text.len() - rest.len(),
                _ => break,
            };
        }
        let start = at;
        at = find(at + 1, |byte| byte <= b' ' || byte == b'/' || byte == b'#');
        Some((start, &text[start..at]))
    })
}

fn digits(token: &str) -> impl DoubleEndedIterator<Item = u8> {
    token.bytes().filter(|&byte| byte != b'_')
}

/// Whether `text` starts as such a file does, or as an attempt at one that [`read`] can explain.
pub fn begins(text: &str) -> bool {
    tokens(text).next().is_some_and(|(_, token)| {
        digits(token.strip_prefix('@').unwrap_or(token)).all(|byte| byte.is_ascii_hexdigit() || b"xXzZ".contains(&byte))
    })
}

/// The number of digits in a word or address.
fn check(number: &str) -> Result<usize, String> {
    if digits(number).all(|byte| byte.is_ascii_hexdigit()) {
        return match digits(number).count() {
            0 => Err("a hexadecimal number is missing".into()),
            count if count > 2 * MAX_WORD_BYTES => Err(format!("a word has at most {} bits", 8 * MAX_WORD_BYTES)),
            count => Ok(count),
        };
    }
    Err(match number.chars().find(|&c| !c.is_ascii_hexdigit() && c != '_').unwrap_or(' ') {
        _ if number.starts_with("0x") => "$readmemh numbers take no `0x`".into(),
        _ if number.starts_with("/*") => "this comment never closes".into(),
        c @ ('x' | 'X' | 'z' | 'Z') => format!("{c:?} leaves bits undefined, and memory here holds only 0 and 1"),
        c => format!("{c:?} is not a hexadecimal digit"),
    })
}

pub fn read(file: &str, text: &str) -> Result<Program> {
    let error = |offset: usize, fault: String| {
        let line = detect::lines(&text[..text.ceil_char_boundary(offset + 1)]).count();
        Diagnostic::error(fault).at(Place::line(file, line))
    };
    let (mut longest, mut addressed) = (0, false);
    for (offset, token) in tokens(text) {
        let count = check(token.strip_prefix('@').unwrap_or(token)).map_err(|fault| error(offset, fault))?;
        if token.starts_with('@') {
            addressed = true;
        } else {
            longest = longest.max(count);
        }
    }
    let width = longest.div_ceil(2).next_power_of_two();

    let mut runs = Runs::default();
    let mut address = 0u64;
    let mut word = vec![0; width];
    for (offset, token) in tokens(text) {
        if let Some(number) = token.strip_prefix('@') {
            let index =
                digits(number).fold(0u64, |index, digit| index.saturating_mul(16) | u64::from(digit_value(digit)));
            address = index.saturating_mul(width as u64);
            continue;
        }
        word.fill(0);
        for (place, digit) in digits(token).rev().enumerate() {
            word[place / 2] |= digit_value(digit) << (4 * (place % 2));
        }
        runs.add(address, &word, 0).map_err(|fault| error(offset, format!("with {}-bit words, {fault}", 8 * width)))?;
        address += width as u64;
    }
    Ok(Program { addressed, ..Program::new(Format::Readmemh, runs.last_wins(), None) })
}
