//! The values of numbers, character constants and strings (C17 6.4.4, 6.4.5).

use crate::float::Float;
use crate::lexer::first_character;
use crate::options::Options;
use crate::types::{FloatKind, IntKind};

#[derive(Clone, Copy)]
pub enum Number {
    Integer { value: u64, kind: IntKind },
    Float { value: Float, kind: FloatKind, is_imaginary: bool },
}

pub fn number(text: &str) -> Result<Number, String> {
    number_with(text, FloatKind::Double)
}

/// The value of a token in C code, which the options bear on.
pub fn number_in(token: &[u8], options: &Options) -> Result<Number, String> {
    let plain = if options.single_precision_constants { FloatKind::Float } else { FloatKind::Double };
    number_with(str::from_utf8(token).expect("the token of a number is ASCII"), plain)
}

/// `plain` is the type of a floating constant without a suffix.
fn number_with(text: &str, plain: FloatKind) -> Result<Number, String> {
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let end = digits.find(|digit: char| !digit.is_digit(radix.max(10))).unwrap_or(digits.len());
    let (digits, suffix) = digits.split_at(end);
    if suffix.starts_with(if radix == 16 { ['.', 'p', 'P'] } else { ['.', 'e', 'E'] }) && radix != 2 {
        return float(text, radix == 16, plain);
    }
    let value = u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => format!("`{text}` is too large for any integer type"),
        _ => format!("`{text}` is not a number in base {radix}"),
    })?;
    let unsigned = suffix.strip_prefix(['u', 'U']).or_else(|| suffix.strip_suffix(['u', 'U']));
    let first = match unsigned.unwrap_or(suffix) {
        "" => 0,
        "l" | "L" => 2,
        "ll" | "LL" => 4,
        _ if suffix.contains(['i', 'j']) => {
            return Err("the built-in compiler does not support complex integer constants".into());
        }
        _ => return Err(format!("`{suffix}` is not a suffix of integer constants")),
    };
    use IntKind::{Int, Long, LongLong, UnsignedInt, UnsignedLong, UnsignedLongLong};
    let kind = [Int, UnsignedInt, Long, UnsignedLong, LongLong, UnsignedLongLong][first..]
        .iter()
        .filter(|kind| if kind.is_signed() { unsigned.is_none() } else { unsigned.is_some() || radix != 10 })
        .find(|kind| kind.holds(value.into()));
    Ok(Number::Integer { value, kind: kind.copied().unwrap_or(UnsignedLongLong) })
}

fn float(text: &str, is_hexadecimal: bool, plain: FloatKind) -> Result<Number, String> {
    let invalid = || format!("`{text}` is not a valid floating constant");
    let from = if is_hexadecimal { text.find(['p', 'P']).ok_or_else(invalid)? + 1 } else { 0 };
    let end = text[from..].find(|letter: char| !matches!(letter, '0'..='9' | '.' | '+' | '-' | 'e' | 'E'));
    let (digits, suffix) = text.split_at(end.map_or(text.len(), |end| from + end));
    let imaginary = suffix.strip_prefix(['i', 'I', 'j', 'J']).or_else(|| suffix.strip_suffix(['i', 'I', 'j', 'J']));
    let kind = match imaginary.unwrap_or(suffix) {
        "f" | "F" | "f32" | "F32" => FloatKind::Float,
        "" => plain,
        "d" | "D" | "f64" | "F64" | "f32x" | "F32x" => FloatKind::Double,
        "l" | "L" | "f128" | "F128" | "f64x" | "F64x" => FloatKind::LongDouble,
        _ => return Err(invalid()),
    };
    if !digits.ends_with(|last: char| last.is_ascii_digit() || last == '.') {
        return Err(invalid());
    }
    let value = Float::parse(digits, kind).ok_or_else(invalid)?;
    Ok(Number::Float { value, kind, is_imaginary: imaginary.is_some() })
}

/// The element type that a literal's prefix asks for, and the text between its quotation marks.
pub fn split_prefix(text: &[u8]) -> (IntKind, &[u8]) {
    let (kind, quoted) = match text {
        [b'u', b'8', rest @ ..] => (IntKind::Char, rest),
        [b'u', rest @ ..] => (IntKind::UnsignedShort, rest),
        [b'U', rest @ ..] => (IntKind::UnsignedLong, rest),
        [b'L', rest @ ..] => (IntKind::Int, rest),
        _ => (IntKind::Char, text),
    };
    (kind, &quoted[1..quoted.len() - 1])
}

/// Takes up to `most` digits from the front of `text`.
pub fn take_digits(text: &mut &[u8], radix: u32, most: usize) -> (u64, usize) {
    let digits = text.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
    let add = |(value, count): (u64, usize), digit: u32| {
        (value.saturating_mul(radix.into()).saturating_add(digit.into()), count + 1)
    };
    let (value, count) = digits.fold((0, 0), add);
    *text = &text[count..];
    (value, count)
}

fn take_universal_name(text: &mut &[u8], letter: u8) -> Option<char> {
    let wanted = if letter == b'u' { 4 } else { 8 };
    let (value, count) = take_digits(text, 16, wanted);
    char::from_u32(value as u32).filter(|_| count == wanted)
}

/// An identifier, with its `\u` and `\U` names in UTF-8.
pub fn replace_universal_names(identifier: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    decode(identifier, IntKind::Char, &mut bytes).map_or_else(|_| identifier.to_vec(), |()| bytes)
}

/// Appends the elements that `text` stands for, each as little-endian bytes.
pub fn decode(mut text: &[u8], element: IntKind, bytes: &mut Vec<u8>) -> Result<(), String> {
    let size = element.size() as usize;
    while let [first, rest @ ..] = text {
        let before = std::mem::replace(&mut text, rest);
        let mut push = |unit: u64| bytes.extend_from_slice(&unit.to_le_bytes()[..size]);
        let character = match (first, rest) {
            (b'\\', [b'0'..=b'7', ..]) => {
                push(take_digits(&mut text, 8, 3).0);
                continue;
            }
            (b'\\', [b'x', digits @ ..]) => {
                text = digits;
                match take_digits(&mut text, 16, usize::MAX) {
                    (_, 0) => return Err("`\\x` needs hexadecimal digits after it".into()),
                    (unit, _) if unit >> (8 * size) != 0 => return Err("this `\\x` escape is out of range".into()),
                    (unit, _) => push(unit),
                }
                continue;
            }
            (b'\\', [letter @ (b'u' | b'U'), digits @ ..]) => {
                text = digits;
                take_universal_name(&mut text, *letter).ok_or("this universal character name is not valid")?
            }
            (b'\\', [letter, rest @ ..]) => {
                text = rest;
                let control = memchr::memchr(*letter, b"abtnvfreE");
                push(control.map_or(*letter, |index| b"\x07\x08\t\n\x0b\x0c\r\x1b\x1b"[index]).into());
                continue;
            }
            // A narrow string keeps the file's bytes, whatever their encoding.
            _ if size == 1 => {
                push((*first).into());
                continue;
            }
            _ => {
                let character = first_character(before).ok_or("a wide literal must be written in UTF-8")?;
                text = &before[character.len_utf8()..];
                character
            }
        };
        match size {
            1 => character.encode_utf8(&mut [0; 4]).bytes().for_each(|unit| push(unit.into())),
            2 => character.encode_utf16(&mut [0; 2]).iter().for_each(|&unit| push(unit.into())),
            _ => push(character.into()),
        }
    }
    Ok(())
}

/// The value and type of a character constant.
pub fn character(text: &[u8], char_is_signed: bool) -> Result<(i128, IntKind), String> {
    let (kind, body) = split_prefix(text);
    let mut bytes = Vec::new();
    decode(body, kind, &mut bytes)?;
    let fold = |value: i128, byte: &u8| (value << 8 | i128::from(*byte)) & 0xffff_ffff;
    match (kind, &bytes[..]) {
        (_, []) => Err("a character constant cannot be empty".into()),
        (IntKind::Char, &[byte]) if char_is_signed => Ok(((byte as i8).into(), IntKind::Int)),
        (IntKind::Char, _) => Ok((IntKind::Int.wrap(bytes.iter().fold(0, fold)), IntKind::Int)),
        _ => Ok((kind.wrap(bytes.iter().rev().take(kind.size() as usize).fold(0, fold)), kind)),
    }
}

/// `text` as a string literal.
pub fn quote(text: &[u8]) -> Vec<u8> {
    let mut quoted = vec![b'"'];
    for &byte in text {
        match byte {
            b'"' | b'\\' => quoted.extend([b'\\', byte]),
            b'\n' => quoted.extend(b"\\n"),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted
}
