//! Register numbers and names. One numbering covers both files: x0 to x31 are 0 to 31, and f0 to f31 are 32 to 63.

pub type Register = u8;

pub const ZERO: Register = 0;
pub const RA: Register = 1;
pub const SP: Register = 2;
pub const GP: Register = 3;
/// The alternate link register.
pub const T0: Register = 5;
pub const A0: Register = 10;
/// The first register that RV32E lacks.
pub const A6: Register = 16;
pub const A7: Register = 17;
pub const F0: Register = 32;
pub const COUNT: usize = 64;

/// The psABI's names.
pub const NAMES: [&str; COUNT] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "s2",
    "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6", "ft0", "ft1", "ft2", "ft3", "ft4",
    "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5", "fa6", "fa7", "fs2", "fs3", "fs4",
    "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
];

#[inline]
pub fn is_float(register: Register) -> bool {
    (F0..F0 + 32).contains(&register)
}

/// The registers of a list of Zcmp, by its encoding: `ra` is 4, and each number up to 15 adds the next saved register,
/// but that s10 comes only with s11.
pub fn saved_by(list: u32) -> &'static [Register] {
    const ALL: [Register; 13] = [RA, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27];
    if list >= 15 { &ALL } else { &ALL[..list.saturating_sub(3) as usize] }
}

/// `x5` or `f5`.
pub fn numeric_name(register: Register) -> String {
    format!("{}{}", if is_float(register) { 'f' } else { 'x' }, register % 32)
}

/// Reads an ABI name, `fp`, or a numeric name.
pub fn from_name(name: &str) -> Option<Register> {
    let numbered = |digits: &str, first: Register| match *digits.as_bytes() {
        [b'0'..=b'9'] | [b'1'..=b'3', b'0'..=b'9'] => {
            digits.parse::<u8>().ok().filter(|&number| number < 32).map(|number| first + number)
        }
        _ => None,
    };
    let abi_name = if name == "fp" { "s0" } else { name };
    (NAMES.iter().position(|&known| known == abi_name).map(|index| index as Register))
        .or_else(|| numbered(name.strip_prefix('x')?, ZERO))
        .or_else(|| numbered(name.strip_prefix('f')?, F0))
}
