//! Reads a `.riscv.attributes` section, whose layout the psABI gives.

use std::ffi::CStr;

const FORMAT_VERSION: u8 = b'A';
const TAG_FILE: u64 = 1;
pub const TAG_ARCH: u64 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attribute<'a> {
    Number(u64),
    Text(&'a str),
}

/// The attributes of the whole file, with their tags, up to any damage.
pub fn read(section: &[u8]) -> impl Iterator<Item = (u64, Attribute<'_>)> {
    let mut rest = file_attributes(section).unwrap_or_default();
    std::iter::from_fn(move || {
        // Odd tags hold strings, and even ones numbers.
        let tag = number(&mut rest)?;
        let value =
            if tag % 2 == 1 { Attribute::Text(string(&mut rest)?) } else { Attribute::Number(number(&mut rest)?) };
        Some((tag, value))
    })
}

pub fn arch(section: &[u8]) -> Option<&str> {
    read(section)
        .find_map(|attribute| if let (TAG_ARCH, Attribute::Text(arch)) = attribute { Some(arch) } else { None })
}

fn file_attributes(section: &[u8]) -> Option<&[u8]> {
    let mut vendors = section.strip_prefix(&[FORMAT_VERSION])?;
    let mut groups = loop {
        let mut vendor = block(&mut vendors, 0)?;
        if string(&mut vendor)? == "riscv" {
            break vendor;
        }
    };
    loop {
        let tag = number(&mut groups)?;
        let group = block(&mut groups, 1)?;
        if tag == TAG_FILE {
            return Some(group);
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
