//! `-x`, `-p`, `-n` and `-A`.

use std::io::{self, Write};

use elf::abi;
use tickrv_image::attributes::{self, Attribute, TAG_NAMES, TAG_STACK_ALIGN, TAG_UNALIGNED_ACCESS};

use super::Listing;
use crate::names;
use crate::tables::{as_text, push_hex};

const LINE_BYTES: usize = 16;
const TEXT_COLUMN: usize = 49;

/// The owner, the type and the description of the note that `rest` begins with.
fn next_note<'a>(rest: &mut &'a [u8]) -> Option<(&'a [u8], u32, &'a [u8])> {
    let words: &[[u8; 4]; 3] = rest.split_off(..12)?.as_chunks().0.try_into().ok()?;
    let [owner, description, kind] = words.map(u32::from_le_bytes);
    let mut padded = |length: u32| {
        let bytes = rest.get(..length as usize)?;
        *rest = rest.get((length as usize).next_multiple_of(4)..).unwrap_or_default();
        Some(bytes)
    };
    Some((padded(owner)?.split(|&byte| byte == 0).next()?, kind, padded(description)?))
}

impl Listing<'_> {
    pub(super) fn dumps(&self, out: &mut dyn Write) -> io::Result<()> {
        for index in 0..self.sections.len() {
            for (wanted, is_hex) in [(&self.options.hex_dumps, true), (&self.options.string_dumps, false)] {
                if !wanted.iter().any(|name| self.is_named(index, name)) {
                    continue;
                }
                if self.bytes(index).is_empty() {
                    writeln!(out, "Section '{}' has no data to dump.", self.name(index))?;
                    continue;
                }
                writeln!(out, "\n{} dump of section '{}':", if is_hex { "Hex" } else { "String" }, self.name(index))?;
                if self.file.sections[index].has_relocations() {
                    let note = if is_hex { " NOTE" } else { "  Note" };
                    writeln!(
                        out,
                        "{note}: This section has relocations against it, but these have NOT been applied to this dump."
                    )?;
                }
                if is_hex {
                    self.hex_dump(out, index)?
                } else {
                    self.string_dump(out, index)?
                }
                writeln!(out)?;
            }
        }
        Ok(())
    }

    fn hex_dump(&self, out: &mut dyn Write, index: usize) -> io::Result<()> {
        let mut line = Vec::new();
        for (address, bytes) in
            (self.sections[index].sh_addr..).step_by(LINE_BYTES).zip(self.bytes(index).chunks(LINE_BYTES))
        {
            line.extend_from_slice(b"  0x");
            push_hex(&mut line, address, 8);
            for word in bytes.chunks(4) {
                line.push(b' ');
                word.iter().for_each(|&byte| push_hex(&mut line, byte.into(), 2));
            }
            line.resize(TEXT_COLUMN, b' ');
            line.extend(as_text(bytes).chain([b'\n']));
            out.write_all(&line)?;
            line.clear();
        }
        Ok(())
    }

    fn string_dump(&self, out: &mut dyn Write, index: usize) -> io::Result<()> {
        let (mut offset, mut has_any) = (0, false);
        for string in self.bytes(index).split(|&byte| byte == 0) {
            let mut at = offset;
            let mut is_continued = false;
            for line in string.split_inclusive(|&byte| byte == b'\n') {
                if let Some(start) = line.iter().position(|byte| *byte == b' ' || byte.is_ascii_graphic()) {
                    let (text, end) =
                        line[start..].strip_suffix(b"\n").map_or((&line[start..], ""), |text| (text, "\\n"));
                    let label = if is_continued { String::new() } else { format!("  [{:6x}]", at + start) };
                    writeln!(out, "{label:12}{}{end}", names::printable(text))?;
                    (is_continued, has_any) = (true, true);
                }
                at += line.len();
            }
            offset += string.len() + 1;
        }
        if has_any { Ok(()) } else { write!(out, "  No strings found in this section.") }
    }

    pub(super) fn notes(&self, out: &mut dyn Write) -> io::Result<()> {
        for index in self.of_kind(abi::SHT_NOTE).filter(|&index| !self.bytes(index).is_empty()) {
            writeln!(
                out,
                "\nDisplaying notes found in: {}\n  Owner                Data size \tDescription",
                self.name(index)
            )?;
            let mut rest = self.bytes(index);
            while let Some((owner, kind, description)) = next_note(&mut rest) {
                let is_build_id = owner == b"GNU" && u64::from(kind) == abi::NT_GNU_BUILD_ID;
                let meaning = match kind {
                    _ if is_build_id => "NT_GNU_BUILD_ID (unique build ID bitstring)".to_owned(),
                    1 if owner != b"GNU" => "NT_VERSION (version)".to_owned(),
                    2 if owner != b"GNU" => "NT_ARCH (architecture)".to_owned(),
                    _ => format!("Unknown note type: ({kind:#010x})"),
                };
                let (owner, end) = (names::printable(owner), if self.options.wide { '\t' } else { '\n' });
                write!(out, "  {:20} {:#010x}\t{meaning}{end}", self.fitted(&owner, 20), description.len())?;
                let (label, gap) = if is_build_id { ("    Build ID: ", "") } else { ("   description data: ", " ") };
                if !description.is_empty() {
                    writeln!(
                        out,
                        "{label}{}",
                        description.iter().map(|byte| format!("{byte:02x}{gap}")).collect::<String>()
                    )?;
                } else if self.options.wide {
                    writeln!(out)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn attributes(&self, out: &mut dyn Write) -> io::Result<()> {
        for index in self.of_kind(abi::SHT_RISCV_ATTRIBUTES) {
            writeln!(out, "Attribute Section: riscv\nFile Attributes")?;
            for (tag, value) in attributes::read(self.bytes(index)) {
                let known = TAG_NAMES.iter().find(|(_, known)| *known == tag);
                let value = match (tag, value) {
                    (_, Attribute::Text(text)) => format!("\"{}\"", names::printable(text.as_bytes())),
                    (TAG_STACK_ALIGN, Attribute::Number(bytes)) => format!("{bytes}-bytes"),
                    (TAG_UNALIGNED_ACCESS, Attribute::Number(0)) => "No unaligned access".to_owned(),
                    (TAG_UNALIGNED_ACCESS, _) => "Unaligned access".to_owned(),
                    (_, Attribute::Number(number)) if known.is_some() => number.to_string(),
                    (_, Attribute::Number(number)) => format!("{number} ({number:#x})"),
                };
                match known {
                    Some((name, _)) => writeln!(out, "  Tag_RISCV_{name}: {value}")?,
                    None => writeln!(out, "  Tag_unknown_{tag}: {value}")?,
                }
            }
        }
        Ok(())
    }
}
