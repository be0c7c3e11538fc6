//! Trims `.eh_frame`: drops the records of functions that are gone, and shares equal CIEs.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::relocation::Relocation;
use super::{Section, SectionId, SymbolRef, SymbolSection};
use crate::Link;
use crate::encoding::word_at;

pub const SECTION: &str = ".eh_frame";

/// After a record's length comes the distance back to its CIE, and then its function's address.
const POINTER_FIELD: u32 = 4;
const ADDRESS_FIELD: u32 = 8;

pub struct Record {
    bytes: Range<u32>,
    /// For a function's record, the index of its CIE.
    pub common: Option<usize>,
}

impl Record {
    fn is_terminator(&self) -> bool {
        self.bytes.len() == 4
    }

    pub fn relocations<'s>(&self, section: &'s Section<'_>) -> &'s [Relocation] {
        let first_from = |offset| section.relocations.partition_point(|it| it.offset < offset);
        &section.relocations[first_from(self.bytes.start)..first_from(self.bytes.end)]
    }
}

/// A field that must hold the distance back to a CIE, which may now lie in another section.
#[derive(Clone, Copy)]
pub struct CiePointer {
    pub field: u32,
    pub to: (SectionId, u32),
}

/// A section's records; none if it does not parse, so that it is left as it is.
pub fn records(section: &Section<'_>) -> Vec<Record> {
    let mut records: Vec<Record> = Vec::new();
    let mut start = 0;
    while (start as usize) < section.data.len() {
        let length = word_at(&section.data, start);
        let end = u64::from(start) + 4 + u64::from(length);
        if end > section.data.len() as u64 || (1..4).contains(&length) {
            return Vec::new();
        }
        let distance = if length == 0 { 0 } else { word_at(&section.data, start + POINTER_FIELD) };
        let target = (start + POINTER_FIELD).wrapping_sub(distance);
        let common = records.binary_search_by_key(&target, |record| record.bytes.start).ok();
        if distance != 0 && common.is_none_or(|index| records[index].common.is_some()) {
            return Vec::new();
        }
        records.push(Record { bytes: start..end as u32, common });
        start = end as u32;
    }
    records
}

impl Link<'_> {
    pub(super) fn function_of(&self, section: &Section<'_>, record: &Record) -> Option<SectionId> {
        let start = record.relocations(section).iter().find(|it| it.offset == record.bytes.start + ADDRESS_FIELD)?;
        match self.objects[section.object].symbols[start.symbol as usize].section {
            SymbolSection::Section(holder) => Some(holder),
            _ => None,
        }
    }

    pub(crate) fn trim_frames(&mut self) {
        let Some(output) = self.layout.outputs.values().find(|it| it.name == SECTION && it.exists) else { return };
        let inputs: Vec<SectionId> = output.inputs().collect();
        let mut shared = FxHashMap::default();
        for &id in &inputs {
            let section = &self.sections[id];
            let records = records(section);
            let mut stays: Vec<bool> =
                records.iter().map(|it| it.is_terminator() && inputs.last() == Some(&id)).collect();
            let mut links = Vec::new();
            for (index, record) in records.iter().enumerate() {
                let is_gone = self.function_of(section, record).is_some_and(|it| self.sections[it].output().is_none());
                let Some(common) = record.common.filter(|_| !is_gone) else { continue };
                let own = (id, records[common].bytes.start);
                let to = *shared.entry(self.identity(section, &records[common])).or_insert(own);
                stays[common] |= to == own;
                stays[index] = true;
                links.push(CiePointer { field: record.bytes.start + POINTER_FIELD, to });
            }
            let section = &mut self.sections[id];
            let record_at = |offset| records.partition_point(|record| record.bytes.end <= offset);
            section.relocations.retain(|it| stays.get(record_at(it.offset)).is_none_or(|&stays| stays));
            section.cie_pointers = links;
            let dropped = records.iter().zip(stays).filter(|(_, stays)| !stays);
            section.emptied = section.cut(dropped.map(|(record, _)| record.bytes.clone())) && section.size() == 0;
        }
    }

    /// What two CIEs must share to be one: their bytes and their personality routine.
    fn identity(&self, section: &Section<'_>, record: &Record) -> (Vec<u8>, Vec<(Option<SymbolRef>, i32)>) {
        let target = |it: &Relocation| {
            (self.definition(SymbolRef { object: section.object, index: it.symbol as usize }), it.addend)
        };
        let bytes = section.data[record.bytes.start as usize..record.bytes.end as usize].to_vec();
        (bytes, record.relocations(section).iter().map(target).collect())
    }
}
