//! What an object says of its ISA and ABI: `.riscv.attributes`, and the flags in the ELF header.

use object::Endianness;
use object::elf::{self, FileFlags};
use object::write::elf::AttributesWriter;

use crate::assembler::Assembler;
use crate::directives::{Attribute, TAG_ARCH, TAG_PRIVILEGED_SPEC};
use crate::{Abi, Fallible};

/// The version that GNU as states by default. Its linker warns of objects that differ.
const PRIVILEGED_SPEC: [u32; 2] = [1, 11];

impl Assembler<'_> {
    pub(super) fn write_attributes(&mut self) -> Fallible {
        if !self.options.attributes && self.attributes.is_empty() {
            return Ok(());
        }
        self.attributes.insert(TAG_ARCH, Attribute::Text(self.arch().to_string()));
        if self.privileged && !self.attributes.contains_key(&TAG_PRIVILEGED_SPEC) {
            let tags = [TAG_PRIVILEGED_SPEC, TAG_PRIVILEGED_SPEC + 2];
            self.attributes.extend(tags.into_iter().zip(PRIVILEGED_SPEC.map(Attribute::Number)));
        }
        let mut writer = AttributesWriter::new(Endianness::Little);
        writer.start_subsection(b"riscv");
        writer.start_subsubsection(elf::Tag_File);
        for (&tag, value) in self.attributes.iter().filter(|(_, value)| !matches!(value, Attribute::Number(0))) {
            writer.write_attribute_tag(tag.into());
            match value {
                Attribute::Number(number) => writer.write_attribute_integer((*number).into()),
                Attribute::Text(text) => writer.write_attribute_string(text.as_bytes()),
            }
        }
        writer.end_subsubsection();
        writer.end_subsection();
        let section = self.section_named(".riscv.attributes", "")?;
        self.sections.all[section].attributes.kind = elf::SHT_RISCV_ATTRIBUTES;
        self.in_section(section, 0, |this| this.data(&writer.data()))
    }

    pub(super) fn header_flags(&self) -> Fallible<FileFlags> {
        let has_float = self.forms.isa.has(self.arches[self.file_arch].enabled, "f");
        let mut flags = FileFlags::default();
        match self.options.abi {
            Some(Abi::Ilp32f) if !has_float => {
                return Err(format!(
                    "the ABI ilp32f needs the extension `f`, which {} lacks",
                    self.arches[self.file_arch]
                ));
            }
            Some(Abi::Ilp32f) | None if has_float => flags |= elf::EF_RISCV_FLOAT_ABI_SINGLE,
            _ => {}
        }
        if self.arches.iter().any(|arch| arch.compressed) {
            flags |= elf::EF_RISCV_RVC;
        }
        Ok(flags)
    }
}
