//! Names that the assembler and the disassembler know, but that no machine has.

use std::mem::take;

use tickrv_diagnostic::Result;

use crate::{ExtensionId, Extensions, Isa};

impl Isa {
    /// The extension that [`Self::with_foreign_names`] adds. No ISA string names it.
    pub const FOREIGN: &str = "foreign";

    /// With the instructions and CSRs of other privilege modes, and the fields of `.insn`.
    pub fn with_foreign_names(&self) -> Result<Self> {
        let mut isa = self.clone();
        // A user may have described some of these too. The names are put aside so as not to clash, and come first.
        let mnemonics: Vec<String> = isa.instructions.iter_mut().map(|it| take(&mut it.syntax.mnemonic)).collect();
        isa.parse("foreign.isa", include_str!("../standard/foreign.isa").into(), false)?;
        isa.index();
        isa.preferred = isa.preferred | Extensions::only(self.extensions.len() as ExtensionId);
        isa.instructions.iter_mut().zip(mnemonics).for_each(|(it, mnemonic)| it.syntax.mnemonic = mnemonic);
        let stored: Vec<u16> = self.csrs.iter().filter(|csr| csr.storage.is_some()).map(|csr| csr.number).collect();
        isa.csrs.retain(|csr| csr.storage.is_some() || !stored.contains(&csr.number));
        Ok(isa)
    }
}
