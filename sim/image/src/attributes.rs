//! Reads and writes a `.riscv.attributes` section, whose layout and tags the psABI gives.

use object::elf::{FileHeader32, Tag_File};
use object::read::elf::{AttributeReader, AttributesSection};
use object::write::elf::AttributesWriter;
use object::{Endianness, LittleEndian};

const VENDOR: &[u8] = b"riscv";

pub const TAG_STACK_ALIGN: u64 = 4;
pub const TAG_ARCH: u64 = 5;
pub const TAG_UNALIGNED_ACCESS: u64 = 6;
/// The major version, the minor one and the revision.
pub const TAGS_PRIV_SPEC: [u64; 3] = [8, 10, 12];
pub const TAG_ATOMIC_ABI: u64 = 14;
pub const TAG_X3_REG_USAGE: u64 = 16;

/// Each tag's name after `Tag_RISCV_`.
pub const TAG_NAMES: [(&str, u64); 8] = [
    ("stack_align", TAG_STACK_ALIGN),
    ("arch", TAG_ARCH),
    ("unaligned_access", TAG_UNALIGNED_ACCESS),
    ("priv_spec", TAGS_PRIV_SPEC[0]),
    ("priv_spec_minor", TAGS_PRIV_SPEC[1]),
    ("priv_spec_revision", TAGS_PRIV_SPEC[2]),
    ("atomic_abi", TAG_ATOMIC_ABI),
    ("x3_reg_usage", TAG_X3_REG_USAGE),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attribute<'a> {
    Number(u64),
    Text(&'a str),
}

/// The attributes of the whole file, with their tags, up to any damage.
pub fn read(section: &[u8]) -> impl Iterator<Item = (u64, Attribute<'_>)> {
    let mut reader = file_attributes(section);
    std::iter::from_fn(move || {
        let reader = reader.as_mut()?;
        let tag = reader.read_tag().ok()??;
        // Odd tags hold strings, and even ones numbers.
        let value = match tag % 2 {
            1 => Attribute::Text(str::from_utf8(reader.read_string().ok()?).ok()?),
            _ => Attribute::Number(reader.read_integer().ok()?),
        };
        Some((tag, value))
    })
}

pub fn arch(section: &[u8]) -> Option<&str> {
    read(section)
        .find_map(|attribute| if let (TAG_ARCH, Attribute::Text(arch)) = attribute { Some(arch) } else { None })
}

fn file_attributes(section: &[u8]) -> Option<AttributeReader<'_>> {
    let vendors = AttributesSection::<FileHeader32<LittleEndian>>::new(LittleEndian, section).ok()?.subsections();
    let ours = vendors.ok()?.map_while(Result::ok).find(|it| it.vendor() == VENDOR)?;
    Some(ours.subsubsections().map_while(Result::ok).find(|it| it.tag() == Tag_File)?.attributes())
}

/// A section of `attributes`, less those that are 0, which is what an absent one means.
pub fn write<'a>(attributes: impl IntoIterator<Item = (u64, Attribute<'a>)>) -> Vec<u8> {
    let mut writer = AttributesWriter::new(Endianness::Little);
    writer.start_subsection(VENDOR);
    writer.start_subsubsection(Tag_File);
    for (tag, value) in attributes.into_iter().filter(|(_, value)| *value != Attribute::Number(0)) {
        writer.write_attribute_tag(tag);
        match value {
            Attribute::Number(number) => writer.write_attribute_integer(number),
            Attribute::Text(text) => writer.write_attribute_string(text.as_bytes()),
        }
    }
    writer.end_subsubsection();
    writer.end_subsection();
    writer.data()
}
