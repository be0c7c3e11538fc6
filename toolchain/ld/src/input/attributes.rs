//! Merges the objects' `.riscv.attributes`, by the policy that the psABI gives for each tag.

use std::collections::BTreeMap;

use elf::abi;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::attributes::{self, *};

use super::arch::merge_arch;
use super::{Object, Placement};
use crate::Link;
use crate::layout::Part;

/// Values of `Tag_RISCV_atomic_abi`.
const A6C: u64 = 1;
const A6S: u64 = 2;
const A7: u64 = 3;
/// Values of `Tag_RISCV_x3_reg_usage`.
const GLOBAL_POINTER: u64 = 1;
const SHADOW_STACK: u64 = 2;
const TEMPORARY: u64 = 3;

/// The value that covers both, if one does. 0 stands for an absent attribute.
fn merge(tag: u64, a: u64, b: u64) -> Option<u64> {
    match (tag, a.min(b), a.max(b)) {
        _ if a == b => Some(a),
        (TAG_X3_REG_USAGE, 0, usage @ (GLOBAL_POINTER | SHADOW_STACK)) => Some(usage),
        (TAG_STACK_ALIGN | TAG_ATOMIC_ABI, 0, stated) => Some(stated),
        (TAG_ATOMIC_ABI, A6C, A6S) => Some(A6C),
        (TAG_ATOMIC_ABI, A6S, A7) => Some(A7),
        (TAG_STACK_ALIGN | TAG_ATOMIC_ABI | TAG_X3_REG_USAGE, ..) => None,
        (.., greater) => Some(greater),
    }
}

fn meaning(tag: u64, value: u64) -> String {
    match (tag, value) {
        (TAG_STACK_ALIGN, _) => format!("aligns the stack to {value} bytes"),
        (TAG_ATOMIC_ABI, A6C) => "uses the atomic ABI A6C".into(),
        (TAG_ATOMIC_ABI, A7) => "uses the atomic ABI A7".into(),
        (TAG_ATOMIC_ABI, _) => format!("uses the atomic ABI {value}"),
        (_, 0) => "takes x3 for a fixed register".into(),
        (_, GLOBAL_POINTER) => "uses x3 as the global pointer".into(),
        (_, SHADOW_STACK) => "uses x3 as the shadow stack pointer".into(),
        (_, TEMPORARY) => "uses x3 as a temporary".into(),
        _ => format!("uses x3 as the platform register {value}"),
    }
}

fn conflict(tag: u64, [(first, ours), (other, theirs)]: [(&Object<'_>, u64); 2]) -> Diagnostic {
    let name = TAG_NAMES.iter().find(|(_, known)| *known == tag).map_or("", |(name, _)| name);
    Diagnostic::error(format!("{first} {}, but {other} {}", meaning(tag, ours), meaning(tag, theirs)))
        .with_note(format!("their `Tag_RISCV_{name}` attributes conflict; build every file with the same options"))
}

impl Link<'_> {
    /// Returns the contents of a section that speaks for all objects, and notes whether `gp` may be relied on.
    pub(crate) fn merge_attributes(&mut self) -> Result<Vec<u8>> {
        // Each with the object that it came from.
        let mut numbers = BTreeMap::<u64, (&Object<'_>, u64)>::new();
        let mut merged = BTreeMap::new();
        let (mut arches, mut priv_spec) = (Vec::new(), [0; 3]);
        let mut previous = None;
        for object in self.objects.values().filter(|it| !it.only_symbols) {
            let has_code = self.has_code(object);
            if previous.replace((object.attributes, has_code)) == Some((object.attributes, has_code)) {
                continue;
            }
            // Code that says nothing of x3 may still count on it to stay fixed.
            let mut own = BTreeMap::from_iter(has_code.then_some((TAG_X3_REG_USAGE, 0)));
            for (tag, value) in attributes::read(object.attributes) {
                match value {
                    Attribute::Number(number) => _ = own.insert(tag, number),
                    Attribute::Text(arch) if tag == TAG_ARCH => arches.push((object, arch, has_code)),
                    Attribute::Text(_) => _ = merged.entry(tag).or_insert(value),
                }
            }
            // These are deprecated, and assemblers fill them in unasked. As in GNU ld, the latest version stands.
            priv_spec = priv_spec.max(TAGS_PRIV_SPEC.map(|tag| own.remove(&tag).unwrap_or(0)));
            for (tag, value) in own {
                let known = numbers.entry(tag).or_insert((object, value));
                let both = merge(tag, known.1, value).or(self.options.allow_abi_mismatch.then(|| value.max(known.1)));
                if both.ok_or_else(|| conflict(tag, [*known, (object, value)]))? != known.1 {
                    *known = (object, value);
                }
            }
        }
        self.gp_is_global_pointer = numbers.get(&TAG_X3_REG_USAGE).is_none_or(|&(_, usage)| usage <= GLOBAL_POINTER);
        let numbers = numbers.into_iter().map(|(tag, (_, value))| (tag, value));
        let numbers = numbers.chain(TAGS_PRIV_SPEC.into_iter().zip(priv_spec));
        merged.extend(numbers.map(|(tag, value)| (tag, Attribute::Number(value))));
        let arch = merge_arch(&arches)?;
        merged.extend((!arches.is_empty()).then_some((TAG_ARCH, Attribute::Text(&arch))));
        Ok(attributes::write(merged))
    }

    /// Leaves only `merged` in an output section of attributes. Among other sections they are plain bytes, as in GNU ld.
    pub(crate) fn store_attributes(&mut self, merged: &[u8]) {
        for output in self.layout.outputs.values_mut() {
            let is_attributes = |id: super::SectionId| self.sections[id].kind == abi::SHT_RISCV_ATTRIBUTES;
            let Some(first) = output.inputs().next().filter(|_| output.inputs().all(is_attributes)) else { continue };
            output.inputs().skip(1).for_each(|id| self.sections[id].placement = Placement::Metadata);
            output.items.retain(|item| !matches!(item.part, Part::Input(id) if id != first));
            let section = &mut self.sections[first];
            section.raw_relocations = &[];
            section.relocations.clear();
            section.set_data(merged.to_vec());
        }
    }
}
