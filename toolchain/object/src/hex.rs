//! Hexadecimal for the text formats, where `write!` would take most of the time.

/// The two digits of each byte.
pub type Digits = [[u8; 2]; 256];

pub static UPPER: &Digits = &table(b"0123456789ABCDEF");
pub static LOWER: &Digits = &table(b"0123456789abcdef");

const fn table(digits: &[u8; 16]) -> Digits {
    let mut table = [[0; 2]; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = [digits[byte >> 4], digits[byte & 0xf]];
        byte += 1;
    }
    table
}

pub fn push<'a>(line: &mut Vec<u8>, digits: &Digits, bytes: impl IntoIterator<Item = &'a u8>) {
    line.extend(bytes.into_iter().flat_map(|&byte| digits[usize::from(byte)]));
}
