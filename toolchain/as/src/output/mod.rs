//! From filled sections to an ELF file.

mod attributes;
mod elf_file;
mod layout;
mod relocate;
mod symbol_table;

pub use relocate::Image;

use crate::assembler::Assembler;
use crate::sections::{Fill, ONLY_SPACE, Position, Variable};

impl Assembler<'_> {
    /// The file and any listing, unless errors have been reported.
    pub fn finish(&mut self) -> Option<(Vec<u8>, String)> {
        let origin = self.input.origin;
        self.check_absolute_subsections()?;
        self.settle_symbols();
        let ends = self.pad_code();
        self.lay_out();
        if self.has_failed() {
            return None;
        }
        let added = self.write_lines(&ends).and_then(|()| self.write_frames()).and_then(|()| self.write_attributes());
        self.check(added, origin)?;
        self.lay_out();
        let images = self.images();
        let table = self.symbol_table(&images);
        if self.has_failed() {
            return None;
        }
        let file = self.elf_file(&images, &table);
        Some((self.check(file, origin)?, self.listing_text(&images)))
    }

    fn check_absolute_subsections(&mut self) -> Option<()> {
        let subsections = self.sections.absolute.keys().map(|&index| &self.sections.subsections[index as usize]);
        let misused = subsections
            .filter(|it| !it.fixups.is_empty() || !it.fragments.is_empty())
            .min_by_key(|it| it.end.subsection);
        let Some(subsection) = misused else { return Some(()) };
        let origin = subsection.fixups.first().map_or_else(|| subsection.fragments[0].origin, |fixup| fixup.origin);
        self.check(Err(ONLY_SPACE.to_owned()), origin)
    }

    /// Fills each code section up to its alignment, and gives every section's end before that.
    fn pad_code(&mut self) -> Vec<Position> {
        let (count, sections) = (self.sections.all.len(), &mut self.sections);
        // Nothing runs these bytes. GNU as makes them zeros if the text ends with relaxation on.
        let fill = if self.mode.relax { Fill::Pattern { value: 0, width: 1 } } else { Fill::Nops };
        let end = |index: usize| {
            sections.current = sections.all[index].last_subsection();
            let (end, section) = (sections.here(), &sections.all[index]);
            if section.is_code() && section.has_bytes() {
                let padding = Variable::Align { alignment: section.alignment, fill, most: u32::MAX };
                sections.add_fragment(padding, self.input.origin);
            }
            end
        };
        (0..count).map(end).collect()
    }
}
