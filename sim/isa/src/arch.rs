//! Extensions, sets of them, and the `rv32imfc_zicsr` strings that name such sets.

use std::borrow::Cow;
use std::ops::{BitOr, Range};

use tickrv_diagnostic::{Diagnostic, Place, Result};

use crate::Isa;

/// An index into [`Isa::extensions`].
pub type ExtensionId = u8;

#[derive(Clone, Debug)]
pub struct Extension {
    /// In lower case.
    pub name: String,
    pub version: (u32, u32),
    /// Itself, and all that it implies.
    pub implies: Extensions,
    /// The description's file name and text.
    pub file: String,
    pub text: Cow<'static, str>,
    /// Where its name stands in that text.
    pub span: Range<usize>,
    /// Whether a user's file describes it.
    pub is_custom: bool,
    /// The conventions that it breaks on purpose.
    pub allowed: Vec<Rule>,
}

impl Extension {
    pub fn place(&self, span: &Range<usize>) -> Place {
        Place::span(&self.file, &self.text, span.clone())
    }
}

/// A convention that `tickrv extension check` holds a description to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Names,
    CsrNames,
    StandardSpace,
}

impl Rule {
    pub(crate) const ALL: [Self; 3] = [Self::Names, Self::CsrNames, Self::StandardSpace];

    /// What follows `allow`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Names => "names",
            Self::CsrNames => "csr_names",
            Self::StandardSpace => "standard_space",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Extensions(u64);

impl Extensions {
    pub const CAPACITY: usize = 64;

    pub fn only(id: ExtensionId) -> Self {
        Self(1 << id)
    }

    pub fn contains(self, id: ExtensionId) -> bool {
        self.includes(Self::only(id))
    }

    pub fn includes(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    #[must_use]
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = ExtensionId> {
        (0..Self::CAPACITY as ExtensionId).filter(move |&id| self.contains(id))
    }
}

impl BitOr for Extensions {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Removes a trailing version: `2`, or `2p1`.
fn without_version(name: &str) -> &str {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let rest = name.trim_end_matches(is_digit);
    match rest.strip_suffix('p') {
        Some(major) if rest.len() < name.len() && major.ends_with(is_digit) => major.trim_end_matches(is_digit),
        _ => rest,
    }
}

impl Isa {
    pub fn extension_named(&self, name: &str) -> Option<ExtensionId> {
        self.extensions.iter().position(|extension| extension.name == name).map(|index| index as ExtensionId)
    }

    pub fn all_extensions(&self) -> Extensions {
        self.extensions.iter().fold(Extensions::default(), |all, extension| all | extension.implies)
    }

    /// The extensions that users' files describe, in the order of loading.
    pub fn custom(&self) -> impl Iterator<Item = (ExtensionId, &Extension)> {
        (0..).zip(&self.extensions).filter(|(_, extension)| extension.is_custom)
    }

    /// Those, and all that they imply.
    pub fn custom_extensions(&self) -> Extensions {
        self.custom().fold(Extensions::default(), |all, (_, extension)| all | extension.implies)
    }

    /// Whether the extension called `name` is in `set`.
    pub fn has(&self, set: Extensions, name: &str) -> bool {
        self.extension_named(name).is_some_and(|id| set.contains(id))
    }

    /// The lower-case names in an ISA string, known or not, without versions and without what they imply.
    pub fn split_arch(arch: &str) -> Result<Vec<String>> {
        let lower = arch.to_ascii_lowercase();
        let Some(rest) = lower.strip_prefix("rv32").filter(|rest| rest.starts_with(['i', 'e', 'g'])) else {
            return Err(Diagnostic::error(format!("the ISA `{arch}` does not begin with `rv32i`")));
        };
        let mut names = Vec::new();
        for mut part in rest.split('_') {
            while let Some(letter) = part.chars().next() {
                let mut end = part.len();
                if !matches!(letter, 'z' | 'x' | 's') {
                    let digits = |from: usize| from + part[from..].bytes().take_while(u8::is_ascii_digit).count();
                    end = digits(letter.len_utf8());
                    if end > letter.len_utf8() && part[end..].starts_with('p') {
                        end = digits(end + 1);
                    }
                }
                names.push(without_version(&part[..end]).to_owned());
                part = &part[end..];
            }
        }
        Ok(names)
    }

    /// The extensions that an ISA string names, and those that they imply.
    pub fn parse_arch(&self, arch: &str) -> Result<Extensions> {
        Self::split_arch(arch)?.iter().try_fold(Extensions::default(), |set, name| {
            let id = self.extension_named(name).ok_or_else(|| {
                let known: Vec<&str> = self.extensions.iter().map(|extension| extension.name.as_str()).collect();
                let advice = if name.starts_with('x') { "; `--extension FILE` loads another" } else { "" };
                Diagnostic::error(format!(
                    "the ISA `{arch}` has the extension `{name}`, of which there is no description"
                ))
                .with_note(format!("the described extensions are {}{advice}", known.join(", ")))
            })?;
            Ok(set | self.extensions[usize::from(id)].implies)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_and_case_are_dropped() {
        let names = Isa::split_arch("RV32I2p1_m2afc_zicsr2p0_Xlovetech_zve32x1p0").unwrap();
        assert_eq!(names, ["i", "m", "a", "f", "c", "zicsr", "xlovetech", "zve32x"]);
    }

    #[test]
    fn implied_extensions_are_added_and_unknown_ones_refused() {
        let isa = Isa::standard();
        let set = isa.parse_arch("rv32imf").unwrap();
        assert!(isa.has(set, "zicsr") && isa.has(set, "zmmul") && !isa.has(set, "c"));
        assert!(isa.parse_arch("rv32imfd").unwrap_err().message.contains("`d`"));
        assert!(isa.parse_arch("rv64i").is_err());
        assert!(isa.parse_arch("rv32ié").is_err());
    }
}
