//! The lines of `spike --log-commits`.

use std::io::Write;

use smallvec::SmallVec;
use tickrv_isa::Isa;
use tickrv_isa::register::{self, Register};
use tickrv_machine::{Access, FCSR, FFLAGS, FRM, MSTATUS, Mode, Retired};

use crate::code::AccessGroup;

const MSTATUSH: u16 = 0x310;
/// The hart has no such register, but Spike's `mret` logs one.
const TCONTROL: u16 = 0x7a5;

/// Spike clears a block a byte at a time.
const CBO_ZERO: u32 = 0x0040_200f;
const RS1_FIELD: u32 = 0x1f << 15;

/// Eight hexadecimal digits, made side by side in one word.
#[inline]
fn hex(value: u32) -> [u8; 8] {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let halves = (u64::from(value) | u64::from(value) << 16) & 0x0000_ffff_0000_ffff;
    let bytes = (halves | halves << 8) & 0x00ff_00ff_00ff_00ff;
    let nibbles = (bytes | bytes << 4) & (0x0f * ONES);
    let letters = (nibbles + 6 * ONES) >> 4 & ONES;
    (nibbles + u64::from(b'0') * ONES + letters * u64::from(b'a' - b'0' - 10)).to_be_bytes()
}

/// Adds `template` with `value` in place of its last eight bytes.
#[inline]
fn put<const N: usize>(out: &mut Vec<u8>, template: &[u8; N], value: u32) {
    let mut text = *template;
    text[N - 8..].copy_from_slice(&hex(value));
    out.extend_from_slice(&text);
}

/// As [`put`], with digits for only the low `bytes` of the value.
#[inline]
fn put_low<const N: usize>(out: &mut Vec<u8>, template: &[u8; N], value: u32, bytes: u32) {
    put(out, template, value << (32 - 8 * bytes));
    out.truncate(out.len() - (8 - 2 * bytes as usize));
}

#[inline]
fn put_register(out: &mut Vec<u8>, register: Register, value: u32, doubles: &[(Register, u64)]) {
    let (file, number) = (if register::is_float(register) { b'f' } else { b'x' }, register % 32);
    let digits = if number < 10 { [b'0' + number, b' '] } else { [b'0' + number / 10, b'0' + number % 10] };
    let mut text = *b" x?? 0x????????";
    text[1..4].copy_from_slice(&[file, digits[0], digits[1]]);
    match doubles.iter().rfind(|(written, _)| *written == register) {
        Some(&(_, double)) => {
            put(out, &text, (double >> 32) as u32);
            out.extend_from_slice(&hex(value));
        }
        None => put(out, &text, value),
    }
}

/// Adds the line for an instruction. One that traps has none, and nor has an interrupt. Without
/// `shows_doubles`, a single is shown with 32 bits.
#[inline]
pub fn write_commit(out: &mut Vec<u8>, isa: &Isa, shows_doubles: bool, retired: &Retired) {
    if retired.trap.is_some() {
        return;
    }
    put(
        out,
        if retired.mode == Mode::User { b"core   0: 0 0x????????" } else { b"core   0: 3 0x????????" },
        retired.pc,
    );
    put_low(out, b" (0x????????", retired.bits, retired.length.into());
    out.push(b')');
    let is_unboxed = |&(_, bits): &(Register, u64)| bits.leading_ones() < 32;
    let doubles =
        if shows_doubles || retired.float_writes.iter().any(is_unboxed) { &retired.float_writes[..] } else { &[] };
    match (&retired.writes[..], &retired.csr_writes[..]) {
        ([], []) => {}
        (&[(register, value)], []) => put_register(out, register, value, doubles),
        (&[(register, value)], &[(FFLAGS, flags)]) => {
            let comes_first = register % 32 <= 1;
            if comes_first {
                put_register(out, register, value, doubles);
            }
            put(out, b" c1_fflags 0x????????", flags);
            if !comes_first {
                put_register(out, register, value, doubles);
            }
        }
        _ => put_in_order(out, isa, retired, doubles),
    }
    let accesses = &retired.accesses[..];
    match if accesses.len() > 1 { AccessGroup::of(isa, retired.bits) } else { AccessGroup::Separate } {
        AccessGroup::Separate => put_accesses(out, retired.bits, accesses.iter()),
        // Spike goes through a list from its last register.
        AccessGroup::List => put_accesses(out, retired.bits, accesses.iter().rev()),
        AccessGroup::Doubles => {
            for [low, high] in accesses.as_chunks().0 {
                put(out, b" mem 0x????????", low.address);
                if low.is_store {
                    put(out, b" 0x????????", high.value);
                    out.extend_from_slice(&hex(low.value));
                }
            }
        }
    }
    out.push(b'\n');
}

#[inline]
fn put_accesses<'a>(out: &mut Vec<u8>, bits: u32, accesses: impl Iterator<Item = &'a Access> + Clone) {
    for access in accesses.clone().filter(|access| !access.is_store) {
        put(out, b" mem 0x????????", access.address);
    }
    for access in accesses.filter(|access| access.is_store) {
        let size = if bits & !RS1_FIELD == CBO_ZERO { 1 } else { access.width.bytes() };
        let mut offset = 0;
        while offset < access.width.bytes() {
            put(out, b" mem 0x????????", access.address + offset);
            put_low(out, b" 0x????????", access.value, size);
            offset += size;
        }
    }
}

/// Spike orders writes by number, and then by kind: integer, float, CSR.
#[cold]
fn put_in_order(out: &mut Vec<u8>, isa: &Isa, retired: &Retired, doubles: &[(Register, u64)]) {
    const CSR: u8 = 2;
    let registers = retired.writes.iter().map(|&(register, value)| (u16::from(register % 32), register / 32, value));
    let mut writes: SmallVec<[(u16, u8, u32); 4]> = registers.collect();
    for &(number, value) in &retired.csr_writes {
        match number {
            FCSR => writes.extend([(FFLAGS, CSR, value & 0x1f), (FRM, CSR, value >> 5)]),
            MSTATUS if retired.bits == super::MRET => {
                writes.extend([(MSTATUS, CSR, value), (MSTATUSH, CSR, 0), (TCONTROL, CSR, 0)]);
            }
            _ => writes.push((number, CSR, value)),
        }
    }
    writes.sort_by_key(|&(number, kind, _)| (number, kind));
    for (number, kind, value) in writes {
        if kind == CSR {
            let name = isa.csr(number).map_or(if number == TCONTROL { "tcontrol" } else { "unknown" }, |it| &it.name);
            let _ = write!(out, " c{number}_{name} {value:#010x}");
        } else {
            put_register(out, 32 * kind + number as u8, value, doubles);
        }
    }
}
