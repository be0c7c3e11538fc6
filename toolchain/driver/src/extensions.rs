//! What a build adds for custom instructions.
//!
//! Every compiler gets their builtins from a header. Other toolchains cannot be told of them in any other way, so the
//! built-in assembler takes the files that name them, and makes an object that names their extensions to the linker.

use std::collections::HashSet;
use std::path::PathBuf;

use tickrv_diagnostic::Result;
use tickrv_isa::OperandKind;

use crate::{Dependency, Target};

/// The header's name among the runtime's files.
pub const HEADER: &str = "extensions.h";

impl Target {
    pub(crate) fn has_custom_instructions(&self) -> bool {
        self.isa.custom().next().is_some()
    }

    pub(crate) fn descriptions(&self) -> impl Iterator<Item = Dependency> {
        self.isa.custom().map(|(_, extension)| Dependency { path: PathBuf::from(&extension.file), is_system: false })
    }

    /// Whether a word of `assembly` is a custom mnemonic or CSR. One in a string or a comment does no harm.
    pub(crate) fn is_named_in(&self, assembly: &[u8]) -> bool {
        let isa = &*self.isa;
        let instructions = isa.instructions.iter().map(|it| (it.extension, it.name()));
        let aliases = isa.aliases.iter().map(|it| (it.extension, it.syntax.mnemonic.as_str()));
        let all = instructions.chain(aliases).chain(isa.csrs.iter().map(|it| (it.extension, it.name.as_str())));
        let custom = all.filter(|&(id, _)| self.custom.contains(id)).map(|(_, name)| name.to_ascii_lowercase());
        let names: HashSet<Vec<u8>> = custom
            .flat_map(|name| OperandKind::ORDERING_SUFFIXES.map(|suffix| format!("{name}{suffix}").into_bytes()))
            .collect();
        let is_gap = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"_.".contains(byte);
        assembly.to_ascii_lowercase().split(is_gap).any(|word| names.contains(word))
    }

    /// An object that holds only `.riscv.attributes`.
    pub(crate) fn attributes(&self) -> Result<Vec<u8>> {
        let mut invocation = tickrv_as::Invocation::default();
        invocation.add_flags(self.flags())?;
        invocation.options.extensions = self.custom;
        let nothing = tickrv_as::Source { name: "attributes".to_owned(), bytes: Vec::new() };
        Ok(invocation.assemble(&self.isa, vec![nothing])?.bytes)
    }
}
