//! Keeps relaxation from breaking a link.
//!
//! Shortening moves code and data relative to each other and to fixed addresses, which can put a target out of reach
//! or leave an alignment too little padding. The link is then laid out again with what failed exempt from relaxation,
//! and as a last resort with none at all.

use rustc_hash::FxHashSet;
use tickrv_diagnostic::Result;

use crate::Link;
use crate::input::relocation::{self, Form};
use crate::input::{SectionId, SymbolRef};

/// One exemption can cause the next, but each attempt costs as much as a link.
const MAX_ATTEMPTS: usize = 8;

#[derive(Default)]
pub struct Exemptions {
    /// All of an object's references to a symbol go together, as the two halves of an address must.
    symbols: FxHashSet<SymbolRef>,
    sections: FxHashSet<SectionId>,
    everything: bool,
    /// The link fails for a reason that relaxation has no part in.
    pub are_futile: bool,
}

impl Exemptions {
    pub fn add_symbol(&mut self, symbol: SymbolRef) {
        self.symbols.insert(symbol);
    }

    pub fn add_section(&mut self, section: SectionId) {
        self.sections.insert(section);
    }

    pub fn covers_symbol(&self, symbol: SymbolRef) -> bool {
        self.symbols.contains(&symbol)
    }

    pub fn covers_section(&self, section: SectionId) -> bool {
        self.everything || self.sections.contains(&section)
    }

    fn count(&self) -> usize {
        self.symbols.len() + self.sections.len()
    }
}

impl Link<'_> {
    /// Runs `attempt`, which relaxes and notes exemptions, until it succeeds or no more of them can help.
    pub(crate) fn with_exemptions<T>(&mut self, attempt: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        let (warnings, mut attempts) = (self.warnings.len(), 0);
        loop {
            let exempt = self.exemptions.count();
            let error = match attempt(self) {
                Ok(result) => return Ok(result),
                Err(error) if self.exemptions.are_futile || !self.undo_relaxation()? => return Err(error),
                Err(error) => error,
            };
            self.warnings.truncate(warnings);
            self.reset_addresses().map_err(|_| error.clone())?;
            attempts += 1;
            if self.exemptions.count() == exempt || attempts == MAX_ATTEMPTS {
                self.exemptions.everything = true;
                return attempt(self).map_err(|_| error);
            }
        }
    }

    /// Returns whether anything had been shortened.
    fn undo_relaxation(&mut self) -> Result<bool> {
        let mut was_shortened = false;
        for section in self.sections.values_mut() {
            let mut changes = section.relocations.iter().filter(|it| it.is_relaxed()).peekable();
            if changes.peek().is_some() {
                was_shortened |= changes.any(|it| !matches!(it.form, Form::Padding(_)));
                section.relocations = relocation::read(section, self.objects[section.object].symbols.len())?;
                section.restore_cuts();
            }
        }
        Ok(was_shortened)
    }
}
