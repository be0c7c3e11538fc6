//! Checks that the objects share an ABI, and merges what they say of their ISA.

use std::collections::BTreeMap;

use elf::abi;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::attributes::{self, Attribute, TAG_ARCH};

use super::{Fate, Object, Traits};
use crate::Link;

const ABI_FLAGS: u32 = abi::EF_RISCV_FLOAT_ABI_MASK | abi::EF_RISCV_RVE;

fn abi_name(flags: u32) -> &'static str {
    match flags & abi::EF_RISCV_FLOAT_ABI_MASK {
        abi::EF_RISCV_FLOAT_ABI_SINGLE => "ilp32f (single-float)",
        abi::EF_RISCV_FLOAT_ABI_DOUBLE => "ilp32d (double-float)",
        abi::EF_RISCV_FLOAT_ABI_QUAD => "ilp32q (quad-float)",
        _ if flags & abi::EF_RISCV_RVE != 0 => "ilp32e (soft-float)",
        _ => "ilp32 (soft-float)",
    }
}

impl Link<'_> {
    /// Returns the output's `e_flags`, and leaves one attributes section that speaks for all.
    pub(crate) fn merge_abi(&mut self) -> Result<u32> {
        // An object that holds only data suits any ABI.
        let has_code = |object: &&Object<'_>| {
            self.sections[object.sections.clone()].iter().any(|it| it.traits.has(Traits::CODE) && it.full_size > 0)
        };
        let with_code: Vec<&Object<'_>> = self.objects.iter().filter(has_code).collect();
        let first = with_code.first().copied().unwrap_or(&self.objects[0]);
        let mismatch = with_code.iter().find(|other| (other.flags ^ first.flags) & ABI_FLAGS != 0);
        if let Some(other) = mismatch.filter(|_| !self.options.allow_abi_mismatch) {
            let (ours, theirs) = (abi_name(first.flags), abi_name(other.flags));
            return Err(Diagnostic::error(format!("{first} is built for the {ours} ABI, but {other} for {theirs}"))
                .with_note("build every file with the same `-mabi`, and link the libraries made for it"));
        }
        let flags = with_code.iter().fold(first.flags, |flags, object| flags | object.flags & !ABI_FLAGS);

        let mut merged = Some(self.merged_attributes());
        for section in self.sections.iter_mut().filter(|section| section.kind == abi::SHT_RISCV_ATTRIBUTES) {
            section.raw_relocations = &[];
            section.relocations.clear();
            match merged.take() {
                Some(data) => section.set_data(data),
                None => section.fate = Fate::Bookkeeping,
            }
        }
        Ok(flags)
    }

    fn merged_attributes(&self) -> Vec<u8> {
        let mut merged = BTreeMap::<u64, Attribute<'_>>::new();
        let mut extensions = BTreeMap::new();
        let mut previous: &[u8] = &[];
        for object in self.objects.iter().filter(|it| std::mem::replace(&mut previous, it.attributes) != it.attributes)
        {
            for (tag, value) in attributes::read(object.attributes) {
                if let (TAG_ARCH, Attribute::Text(arch)) = (tag, value) {
                    for (name, version) in arch.trim_start_matches("rv32").split('_').map(split_version) {
                        let known = extensions.entry(canonical_place(name)).or_insert(version);
                        *known = version.max(known);
                    }
                }
                // Each number is a version, an alignment or a permission, of which the greatest covers the rest.
                merged.entry(tag).and_modify(|known| *known = value.max(*known)).or_insert(value);
            }
        }
        let parts: Vec<String> = extensions.iter().map(|((.., name), version)| format!("{name}{version}")).collect();
        let arch = format!("rv32{}", parts.join("_"));
        merged.entry(TAG_ARCH).and_modify(|value| *value = Attribute::Text(&arch));

        attributes::write(merged)
    }
}

/// `zicsr2p0` is `zicsr` and `2p0`.
fn split_version(extension: &str) -> (&str, &str) {
    let is_digit = |c: char| c.is_ascii_digit();
    let name = extension.trim_end_matches(is_digit);
    let major = name.strip_suffix('p').filter(|rest| name.len() < extension.len() && rest.ends_with(is_digit));
    extension.split_at(major.map_or(name, |rest| rest.trim_end_matches(is_digit)).len())
}

/// Sorts as the ISA manual's naming chapter asks.
fn canonical_place(name: &str) -> (usize, Option<usize>, &str) {
    let rank = |at: usize| name.chars().nth(at).and_then(|letter| "eimafdqlcbkjtpvnh".find(letter));
    match name.as_bytes() {
        [] | [_] => (0, rank(0), name),
        [b'z', ..] => (1, rank(1), name),
        _ => (2, None, name),
    }
}
