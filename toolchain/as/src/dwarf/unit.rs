//! The compilation unit through which debuggers find a line table, for texts that bring none of their own.

use gimli::*;

use super::Encode;
use super::files::HERE;
use crate::Fallible;
use crate::assembler::Assembler;
use crate::expression::Value;
use crate::sections::Position;
use crate::symbols::SymbolId;

/// A unit's version need not be that of its line table, and this one needs no further tables.
const VERSION: u16 = 4;
const ABBREVIATION: u8 = 1;
const ATTRIBUTES: [(DwAt, DwForm); 7] = [
    (DW_AT_stmt_list, DW_FORM_sec_offset),
    (DW_AT_ranges, DW_FORM_sec_offset),
    (DW_AT_low_pc, DW_FORM_addr),
    (DW_AT_language, DW_FORM_data2),
    (DW_AT_name, DW_FORM_string),
    (DW_AT_comp_dir, DW_FORM_string),
    (DW_AT_producer, DW_FORM_string),
];

impl Assembler<'_> {
    /// `ranges` has each section of code with its end.
    pub(super) fn write_unit(&mut self, name: &[u8], lines: SymbolId, ranges: &[(usize, Position)]) -> Fallible {
        let abbreviations = self.debug_table(".debug_abbrev", |this| {
            let mut bytes = vec![ABBREVIATION, DW_TAG_compile_unit.0 as u8, DW_CHILDREN_no.0];
            ATTRIBUTES.iter().flat_map(|(name, form)| [name.0, form.0]).for_each(|code| bytes.unsigned(code));
            bytes.extend([0; 3]);
            this.data(&bytes)
        })?;
        let ranges = self.debug_table(".debug_ranges", |this| {
            for &(section, end) in ranges {
                let start = this.sections.all[section].symbol;
                let labels = [this.symbols.nameless(this.symbols[start].definition.clone()), this.label_at(end)];
                labels.into_iter().try_for_each(|label| this.datum(Value::symbol(label), 4))?;
            }
            this.data(&[0; 8])
        })?;
        let unit = |this: &mut Self| {
            let mut bytes = VERSION.to_le_bytes().to_vec();
            this.flush_with(&mut bytes, Value::symbol(abbreviations), 4)?;
            // The size of an address.
            bytes.extend([4, ABBREVIATION]);
            for value in [Value::symbol(lines), Value::symbol(ranges), Value::number(0)] {
                this.flush_with(&mut bytes, value, 4)?;
            }
            bytes.extend(DW_LANG_Mips_Assembler.0.to_le_bytes());
            [name, HERE, b"tickrv as"].into_iter().for_each(|text| bytes.c_string(text));
            this.data(&bytes)
        };
        self.debug_table(".debug_info", |this| this.with_length(unit)).map(|_| ())
    }

    /// Adds to a section, and gives the label of what was added.
    fn debug_table(&mut self, name: &str, fill: impl FnOnce(&mut Self) -> Fallible) -> Fallible<SymbolId> {
        let section = self.section_named(name, "")?;
        self.in_section(section, 0, |this| {
            let start = this.label_here();
            fill(this).map(|()| start)
        })
    }
}
