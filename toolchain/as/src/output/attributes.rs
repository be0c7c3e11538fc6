//! What an object says of its ISA and ABI: `.riscv.attributes`, and the flags in the ELF header.

use object::elf::{self, FileFlags};
use tickrv_image::attributes::{self, TAG_ARCH, TAGS_PRIV_SPEC};

use crate::assembler::Assembler;
use crate::directives::Attribute;
use crate::{Abi, Fallible};

/// The version that GNU as states by default. Its linker warns of objects that differ.
const PRIVILEGED_SPEC: [u64; 2] = [1, 11];

impl Assembler<'_> {
    pub(super) fn write_attributes(&mut self) -> Fallible {
        if !self.options.attributes && self.attributes.is_empty() {
            return Ok(());
        }
        self.attributes.insert(TAG_ARCH, Attribute::Text(self.arch().to_string()));
        if self.privileged && !self.attributes.contains_key(&TAGS_PRIV_SPEC[0]) {
            self.attributes.extend(TAGS_PRIV_SPEC.into_iter().zip(PRIVILEGED_SPEC.map(Attribute::Number)));
        }
        let bytes = attributes::write(self.attributes.iter().map(|(&tag, value)| match value {
            Attribute::Number(number) => (tag, attributes::Attribute::Number(*number)),
            Attribute::Text(text) => (tag, attributes::Attribute::Text(text)),
        }));
        let section = self.section_named(".riscv.attributes", "")?;
        self.sections.all[section].attributes.kind = elf::SHT_RISCV_ATTRIBUTES;
        self.in_section(section, 0, |this| this.data(&bytes))
    }

    pub(super) fn header_flags(&self) -> Fallible<FileFlags> {
        let arch = &self.arches[self.file_arch];
        let has = |name: &str| self.forms.isa.has(arch.enabled, name);
        let abi = self.options.abi.unwrap_or_else(|| Abi::widest(has));
        if let Some(conflict) = abi.conflict(has) {
            return Err(format!("{conflict}; the ISA is {arch}"));
        }
        let mut flags = FileFlags::default();
        match abi {
            Abi::Ilp32 => {}
            Abi::Ilp32f => flags |= elf::EF_RISCV_FLOAT_ABI_SINGLE,
            Abi::Ilp32d => flags |= elf::EF_RISCV_FLOAT_ABI_DOUBLE,
            Abi::Ilp32e => flags |= elf::EF_RISCV_RVE,
        }
        if self.arches.iter().any(|arch| arch.compressed) {
            flags |= elf::EF_RISCV_RVC;
        }
        Ok(flags)
    }
}
