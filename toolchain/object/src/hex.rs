//! Hexadecimal for the text formats, where `write!` would take most of the time.

pub const UPPER: &[u8; 16] = b"0123456789ABCDEF";
pub const LOWER: &[u8; 16] = b"0123456789abcdef";

pub fn push<'a>(line: &mut Vec<u8>, digits: &[u8; 16], bytes: impl IntoIterator<Item = &'a u8>) {
    for &byte in bytes {
        line.extend_from_slice(&[digits[usize::from(byte >> 4)], digits[usize::from(byte & 0xf)]]);
    }
}
