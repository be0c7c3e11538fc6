//! Finds decoded instructions by address. Those at one address, in different contexts, form a list.

use rustc_hash::FxHashMap;

use super::{Graph, InsnId, Key, NO_INSN};

/// The bytes of code that one table covers.
const SPAN: u32 = 1024;

#[derive(Default)]
pub(super) struct AddressIndex {
    /// The head of the list for each halfword.
    tables: Vec<[InsnId; SPAN as usize / 2]>,
    numbers: FxHashMap<u32, u32>,
    /// The entry of `numbers` that was added to last. Decoding goes on from there.
    recent: Option<(u32, u32)>,
}

fn slot(pc: u32) -> usize {
    (pc % SPAN / 2) as usize
}

impl AddressIndex {
    #[inline]
    fn head(&self, pc: u32) -> InsnId {
        self.number(pc).map_or(NO_INSN, |number| self.tables[number as usize][slot(pc)])
    }

    #[inline]
    fn number(&self, pc: u32) -> Option<u32> {
        let recent = self.recent.filter(|it| it.0 == pc / SPAN);
        recent.map(|it| it.1).or_else(|| self.numbers.get(&(pc / SPAN)).copied())
    }

    /// Makes `id` the head of its list, and gives the old one.
    #[inline]
    pub fn insert(&mut self, pc: u32, id: InsnId) -> InsnId {
        let number = self.number(pc).unwrap_or_else(|| {
            self.tables.push([NO_INSN; _]);
            *self.numbers.entry(pc / SPAN).or_insert(self.tables.len() as u32 - 1)
        });
        self.recent = Some((pc / SPAN, number));
        std::mem::replace(&mut self.tables[number as usize][slot(pc)], id)
    }
}

impl Graph {
    #[inline]
    pub(super) fn insns_at(&self, pc: u32) -> impl Iterator<Item = InsnId> {
        let known = |id: InsnId| (id != NO_INSN).then_some(id);
        std::iter::successors(known(self.index.head(pc)), move |&id| known(self.row(id).same_address))
    }

    #[inline]
    pub fn insn_at(&self, key: Key) -> Option<InsnId> {
        self.insns_at(key.pc()).find(|&id| self.row(id).key == key)
    }

    pub(super) fn remove_from_index(&mut self, id: InsnId) {
        let (pc, rest) = (self.row(id).key.pc(), self.row(id).same_address);
        let before = self.insns_at(pc).find(|&other| self.row(other).same_address == id);
        match before {
            Some(before) => self.insns[before.index()].same_address = rest,
            None => _ = self.index.insert(pc, rest),
        }
    }
}
