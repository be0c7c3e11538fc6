//! Where a symbol is, as the layout now stands.

use elf::abi;

use super::{Base, OutputId};
use crate::Link;
use crate::input::{GlobalId, SectionId, Symbol, SymbolRef, SymbolSection};

pub const GLOBAL_POINTER: &str = "__global_pointer$";

#[derive(Clone, Copy)]
pub enum Target {
    /// The address has 64 bits, so that a negative addend does not wrap to the top of memory.
    At {
        address: u64,
        output: Option<OutputId>,
        input: Option<SectionId>,
    },
    /// In a section that is not in the output.
    Removed {
        section: SectionId,
        offset: u32,
    },
    Undefined,
}

impl Target {
    pub fn address(self) -> Option<u64> {
        if let Self::At { address, .. } = self { Some(address) } else { None }
    }
}

impl Link<'_> {
    #[inline]
    pub(crate) fn section_address(&self, id: SectionId) -> Option<u64> {
        let section = &self.sections[id];
        Some(self.layout.outputs[section.output()?].address.wrapping_add(section.offset))
    }

    /// Where one of an object's symbols, plus an addend, is.
    #[inline]
    pub(crate) fn target(&self, reference: SymbolRef, addend: i32) -> Target {
        let symbol = self.symbol(reference);
        match symbol.global {
            Some(id) => self.global_plus(id, addend),
            None if symbol.section == SymbolSection::Undefined => {
                Target::At { address: addend as u64, output: None, input: None }
            }
            None => self.defined_target(symbol, addend),
        }
    }

    pub(crate) fn global_target(&self, id: GlobalId) -> Target {
        self.global_plus(id, 0)
    }

    fn global_plus(&self, id: GlobalId, addend: i32) -> Target {
        match (self.globals[id].script, self.globals[id].definition) {
            (Some(script), _) => {
                let output = if let Base::Section(output) = script.value.base { Some(output) } else { None };
                let address = self.layout.address_of(script.value).wrapping_add(addend as u64);
                Target::At { address, output, input: None }
            }
            (None, Some(definition)) => self.defined_target(self.symbol(definition), addend),
            (None, None) => Target::Undefined,
        }
    }

    #[inline]
    fn defined_target(&self, symbol: &Symbol, mut addend: i32) -> Target {
        let SymbolSection::Section(holder) = symbol.section else {
            return Target::At {
                address: u64::from(symbol.value).wrapping_add(addend as u64),
                output: None,
                input: None,
            };
        };
        let section = &self.sections[holder];
        let (id, offset) = if section.pieces.is_empty() {
            (holder, section.shifted(symbol.value))
        } else if symbol.kind == abi::STT_SECTION {
            // Here the addend picks the string, which has moved by itself.
            section.merged(symbol.value.wrapping_add_signed(std::mem::take(&mut addend)))
        } else {
            section.merged(symbol.value)
        };
        match self.section_address(id) {
            Some(start) => {
                let address = start.wrapping_add(offset.into()).wrapping_add(addend as u64);
                Target::At { address, output: section.output(), input: Some(id) }
            }
            None => Target::Removed { section: id, offset },
        }
    }

    /// A symbol's size, less what relaxation has taken out of it.
    pub(crate) fn size_of(&self, symbol: &Symbol) -> u32 {
        let (SymbolSection::Section(holder), Some(end)) = (symbol.section, symbol.value.checked_add(symbol.size))
        else {
            return symbol.size;
        };
        let section = &self.sections[holder];
        if symbol.size == 0 { 0 } else { section.shifted(end) - section.shifted(symbol.value) }
    }

    pub(crate) fn named_target(&self, name: &str) -> Target {
        self.globals.find(name).map_or(Target::Undefined, |id| self.global_target(id))
    }

    /// The distance of a thread-local variable from `tp`.
    pub(crate) fn thread_offset(&self, address: u64) -> u64 {
        self.layout.thread_data.map_or(0, |first| address.wrapping_sub(self.layout.outputs[first].address))
    }
}
