//! Finds `Tag_RISCV_arch` in a `.riscv.attributes` section, whose layout the psABI gives.

use std::ffi::CStr;

const FORMAT_VERSION: u8 = b'A';
const TAG_FILE: u64 = 1;
const TAG_ARCH: u64 = 5;

pub fn arch(section: &[u8]) -> Option<&str> {
    let mut vendors = section.strip_prefix(&[FORMAT_VERSION])?;
    let mut groups = loop {
        let mut vendor = block(&mut vendors, 0)?;
        if string(&mut vendor)? == "riscv" {
            break vendor;
        }
    };
    let mut attributes = loop {
        let tag = number(&mut groups)?;
        let group = block(&mut groups, 1)?;
        if tag == TAG_FILE {
            break group;
        }
    };
    loop {
        // Odd tags hold strings, and even ones numbers.
        match number(&mut attributes)? {
            TAG_ARCH => return string(&mut attributes),
            tag if tag % 2 == 1 => _ = string(&mut attributes)?,
            _ => _ = number(&mut attributes)?,
        }
    }
}

/// A block led by a length that counts itself and the `already_read` bytes before it.
fn block<'a>(rest: &mut &'a [u8], already_read: usize) -> Option<&'a [u8]> {
    let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
    rest.split_off(..(length as usize).checked_sub(4 + already_read)?)
}

fn string<'a>(rest: &mut &'a [u8]) -> Option<&'a str> {
    let string = CStr::from_bytes_until_nul(rest).ok()?;
    *rest = &rest[string.count_bytes() + 1..];
    string.to_str().ok()
}

fn number(rest: &mut &[u8]) -> Option<u64> {
    let mut reader = crate::gimli::EndianSlice::new(rest, crate::gimli::LittleEndian);
    let value = crate::gimli::leb128::read::unsigned(&mut reader).ok()?;
    *rest = reader.slice();
    Some(value)
}
