//! The global offset table, for position-independent code and the TLS models other than local-exec. In a static link
//! its slots are plain words, each with a relocation.

use elf::abi;
use rustc_hash::FxHashMap;

use super::relocation::{Form, Relocation};
use super::{GlobalId, Object, ObjectId, Placement, Section, SectionId, SymbolRef};
use crate::Link;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Owner {
    Local(ObjectId, u32),
    Global(GlobalId),
}

#[derive(Default)]
pub struct Got {
    /// `.got` and `.got.plt`.
    sections: Option<[SectionId; 2]>,
    /// By the symbol and the kind of relocation that asks for the slot.
    offsets: FxHashMap<(Owner, u32), u32>,
}

fn uses_slot(relocation: &Relocation) -> bool {
    matches!(relocation.kind, abi::R_RISCV_GOT_HI20 | abi::R_RISCV_TLS_GOT_HI20 | abi::R_RISCV_TLS_GD_HI20)
}

impl Link<'_> {
    /// The sections must exist before the script's rules are matched, and their size is known only later.
    pub(crate) fn add_got_sections(&mut self) {
        if !self.sections.values().any(|section| section.relocations.iter().any(uses_slot)) {
            return;
        }
        let object = self.objects.push(Object { name: "the linker", ..Object::default() });
        self.got.sections = Some([".got", ".got.plt"].map(|name| {
            let mut section = Section::new(name, object, abi::SHT_PROGBITS, abi::SHF_ALLOC | abi::SHF_WRITE);
            (section.alignment, section.keep) = (4, true);
            self.sections.push(section)
        }));
    }

    fn owner(&self, object: ObjectId, relocation: &Relocation) -> Owner {
        let global = self.objects[object].symbols[relocation.symbol as usize].global;
        global.map_or(Owner::Local(object, relocation.symbol), Owner::Global)
    }

    pub(crate) fn fill_got(&mut self) {
        let Some([got, got_plt]) = self.got.sections else { return };
        let mut wanted = FxHashMap::default();
        for section in self.sections.values().filter(|section| section.placement == Placement::Undecided) {
            for relocation in section.relocations.iter().filter(|it| uses_slot(it)) {
                let symbol = SymbolRef { object: section.object, index: relocation.symbol as usize };
                wanted.entry((self.owner(section.object, relocation), relocation.kind)).or_insert(symbol);
            }
        }
        if wanted.is_empty() {
            [got, got_plt].into_iter().for_each(|id| self.sections[id].placement = Placement::Metadata);
            return;
        }
        let mut globals: Vec<GlobalId> = self.globals.all.keys().collect();
        self.globals.sort_as_gnu(&mut globals);
        let ranks: FxHashMap<Owner, usize> = globals.into_iter().map(Owner::Global).zip(0..).collect();
        let mut slots: Vec<_> = wanted.into_iter().collect();
        slots.sort_by_key(|&(slot, _)| (ranks.get(&slot.0).copied(), slot));

        // The first word is reserved, as are the two of `.got.plt`.
        let mut words = vec![0u32];
        let object = self.sections[got].object;
        for (slot @ (_, kind), symbol) in slots {
            self.got.offsets.insert(slot, 4 * words.len() as u32);
            let kind = match kind {
                abi::R_RISCV_TLS_GD_HI20 => {
                    const THIS_MODULE: u32 = 1;
                    words.push(THIS_MODULE);
                    abi::R_RISCV_TLS_DTPREL32
                }
                abi::R_RISCV_TLS_GOT_HI20 => abi::R_RISCV_TLS_TPREL32,
                _ => abi::R_RISCV_32,
            };
            let copy = *self.symbol(symbol);
            let symbols = &mut self.objects[object].symbols;
            let (offset, symbol) = (4 * words.len() as u32, symbols.len() as u32);
            symbols.push(copy);
            self.sections[got].relocations.push(Relocation { offset, kind, symbol, addend: 0, form: Form::Fixed });
            words.push(0);
        }
        self.sections[got].set_data(words.into_iter().flat_map(u32::to_le_bytes).collect());
        self.sections[got_plt].set_data([u32::MAX, 0].into_iter().flat_map(u32::to_le_bytes).collect());
    }

    /// The address of the slot that `relocation` asks for, unless the script has discarded the table.
    pub(crate) fn got_slot(&self, object: ObjectId, relocation: &Relocation) -> Option<u64> {
        let offset = self.got.offsets.get(&(self.owner(object, relocation), relocation.kind))?;
        Some(self.section_address(self.got.sections?[0])? + u64::from(*offset))
    }
}
