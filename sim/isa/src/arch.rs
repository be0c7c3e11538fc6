//! ISA strings such as `rv32imfc_zicsr`, by the naming chapter of the ISA manual.
//!
//! An [`Arch`] is only names and versions, so a linker can merge extensions that nobody has described. The methods of
//! [`Isa`] here relate it to those that are described.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use tickrv_diagnostic::{Diagnostic, Result};

use crate::{ExtensionId, Extensions, Isa};

/// Major and minor.
pub type Version = (u32, u32);

/// The order of single letters, which also orders the `z` names by their second letter.
const LETTER_ORDER: &str = "eigmafdqlcbkjtpvnh";

/// A ratified name for some of the instructions of a described extension.
struct Subset {
    name: &'static str,
    version: Version,
    whole: &'static str,
    /// Without this extension, the subset has no instructions.
    requires: &'static str,
}

const SUBSETS: [Subset; 5] = [
    Subset { name: "zaamo", version: (1, 0), whole: "a", requires: "i" },
    Subset { name: "zalrsc", version: (1, 0), whole: "a", requires: "i" },
    Subset { name: "zca", version: (1, 0), whole: "c", requires: "i" },
    Subset { name: "zcf", version: (1, 0), whole: "c", requires: "f" },
    Subset { name: "zihintpause", version: (2, 0), whole: "i", requires: "i" },
];

/// The extensions that an ISA string names: in lower case, in the canonical order, each with its version if it has one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arch(BTreeMap<SortKey, Option<Version>>);

/// The kind of name, the place of its deciding letter, and the name.
type SortKey = (usize, Option<usize>, String);

fn sort_key(name: &str) -> SortKey {
    let place = |index: usize| name.chars().nth(index).and_then(|letter| LETTER_ORDER.find(letter));
    match name.as_bytes() {
        [_] => (0, place(0).or(Some(LETTER_ORDER.len())), name.to_owned()),
        [b'z', ..] => (1, place(1), name.to_owned()),
        _ => (2, None, name.to_owned()),
    }
}

impl Arch {
    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<Version>)> {
        self.0.iter().map(|((.., name), &version)| (name.as_str(), version))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(name, _)| name)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.names().any(|known| known == name)
    }

    /// An extension that is named already keeps its version.
    pub fn insert(&mut self, name: &str, version: Option<Version>) {
        self.0.entry(sort_key(name)).or_insert(version);
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.0.retain(|(.., name), _| keep(name));
    }

    /// Adds all that `other` names. Of two versions, the later stands.
    pub fn merge(&mut self, other: &Self) {
        for (key, &version) in &other.0 {
            self.0.entry(key.clone()).and_modify(|known| *known = version.max(*known)).or_insert(version);
        }
    }

    #[must_use]
    pub fn without_versions(mut self) -> Self {
        self.0.values_mut().for_each(|version| *version = None);
        self
    }
}

impl FromStr for Arch {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.to_ascii_lowercase();
        let Some(rest) = lower.strip_prefix("rv32").filter(|rest| rest.starts_with(['i', 'e', 'g'])) else {
            return Err(Diagnostic::error(format!("the ISA `{text}` does not begin with `rv32i`")));
        };
        let mut arch = Self::default();
        for mut part in rest.split('_') {
            while let Some(letter) = part.chars().next() {
                // A long name runs to the next underscore. A letter ends with its version.
                let mut end = part.len();
                if !matches!(letter, 'z' | 'x' | 's') {
                    let digits = |from: usize| from + part[from..].bytes().take_while(u8::is_ascii_digit).count();
                    end = digits(letter.len_utf8());
                    if end > letter.len_utf8() && part[end..].starts_with('p') {
                        end = digits(end + 1);
                    }
                }
                let (name, version) = split_version(&part[..end]);
                arch.insert(name, version);
                part = &part[end..];
            }
        }
        Ok(arch)
    }
}

/// Takes `2` or `2p1` from the end.
fn split_version(text: &str) -> (&str, Option<Version>) {
    fn split_number(text: &str) -> Option<(&str, u32)> {
        let rest = text.trim_end_matches(|letter: char| letter.is_ascii_digit());
        Some((rest, text[rest.len()..].parse().ok()?))
    }
    let Some((rest, last)) = split_number(text) else { return (text, None) };
    match rest.strip_suffix('p').and_then(split_number) {
        Some((name, major)) => (name, Some((major, last))),
        None => (rest, Some((last, 0))),
    }
}

/// `rv32i2p1_m2p0` with versions, and `rv32im_zicsr` without.
impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("rv32")?;
        let mut follows_version = false;
        for (name, version) in self.iter() {
            write!(f, "{}{name}", if follows_version || name.len() > 1 { "_" } else { "" })?;
            version.map(|(major, minor)| write!(f, "{major}p{minor}")).transpose()?;
            follows_version = version.is_some();
        }
        Ok(())
    }
}

impl Isa {
    /// The described extension that has the instructions of `name`, which may name only some of its instructions.
    pub fn extension_covering(&self, name: &str) -> Option<ExtensionId> {
        self.extension_named(name).or_else(|| self.extension_named(subset_named(name)?.whole))
    }

    /// The version that an ISA string means if it gives none. An unknown name is an error.
    pub fn version_of(&self, name: &str) -> Result<Version> {
        let described = self.extension_named(name).map(|id| self.extensions[usize::from(id)].version);
        described.or(subset_named(name).map(|subset| subset.version)).ok_or_else(|| {
            let known: Vec<&str> = self.extensions.iter().map(|extension| extension.name.as_str()).collect();
            let advice = if name.starts_with('x') { "; `--extension FILE` loads one" } else { "" };
            Diagnostic::error(format!("there is no description of the extension `{name}`{advice}"))
                .with_note(format!("the described extensions are {}", known.join(", ")))
        })
    }

    /// The extensions that a core with this ISA string has in full, with those that they imply.
    pub fn parse_arch(&self, text: &str) -> Result<Extensions> {
        let arch: Arch = text.parse()?;
        arch.names().try_fold(Extensions::default(), |set, name| {
            self.version_of(name)
                .map_err(|error| Diagnostic { message: format!("in the ISA `{text}`, {}", error.message), ..error })?;
            if let Some(&Subset { whole, .. }) = subset_named(name).filter(|it| !arch.contains(it.whole)) {
                let mut others = SUBSETS.iter().filter(|it| it.whole == whole && arch.contains(it.requires));
                if let Some(other) = others.find(|it| !arch.contains(it.name)) {
                    let message = format!("the ISA `{text}` has `{name}` without `{}`", other.name);
                    return Err(Diagnostic::error(message).with_note(format!("tickrv has all of `{whole}` or none")));
                }
            }
            let id = self.extension_covering(name).expect("it has a version");
            Ok(set | self.extensions[usize::from(id)].implies)
        })
    }

    /// The ISA string that names every extension in `set`, with its version.
    pub fn arch_of(&self, set: Extensions) -> Arch {
        let extensions = set.iter().map(|id| &self.extensions[usize::from(id)]);
        Arch(extensions.map(|extension| (sort_key(&extension.name), Some(extension.version))).collect())
    }
}

fn subset_named(name: &str) -> Option<&'static Subset> {
    SUBSETS.iter().find(|subset| subset.name == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arch(text: &str) -> Arch {
        text.parse().unwrap()
    }

    #[test]
    fn any_spelling_prints_in_the_canonical_order() {
        let read = arch("RV32I2p1_c2afm_Xlovetech_zve32x1p0_smepmp_zba_zicsr2p0");
        assert_eq!(read.to_string(), "rv32i2p1_mafc2p0_zicsr2p0_zba_zve32x1p0_smepmp_xlovetech");
        assert_eq!(arch(&read.to_string()), read);
        assert_eq!(read.without_versions().to_string(), "rv32imafc_zicsr_zba_zve32x_smepmp_xlovetech");
    }

    #[test]
    fn merging_keeps_the_later_version_by_number() {
        let mut merged = arch("rv32i2p1_c2p0_xa1p10");
        merged.merge(&arch("rv32i2p0_m2p0_xa1p9"));
        assert_eq!(merged.to_string(), "rv32i2p1_m2p0_c2p0_xa1p10");
    }

    #[test]
    fn implied_extensions_are_added_and_unknown_ones_refused() {
        let isa = Isa::standard();
        let set = isa.parse_arch("rv32imf").unwrap();
        assert_eq!(isa.arch_of(set).to_string(), "rv32i2p1_m2p0_f2p2_zicsr2p0_zmmul1p0");
        assert!(isa.parse_arch("rv32imfd").unwrap_err().message.contains("`d`"));
        assert!(isa.parse_arch("rv64i").is_err());
        assert!(isa.parse_arch("rv32ié").is_err());
    }

    #[test]
    fn subsets_count_once_they_make_up_the_whole() {
        let isa = Isa::standard();
        for (subsets, whole) in [("rv32i_zaamo_zalrsc_zca_zihintpause", "rv32iac"), ("rv32if_zca_zcf", "rv32ifc")] {
            assert_eq!(isa.parse_arch(subsets), isa.parse_arch(whole));
        }
        assert!(isa.parse_arch("rv32i_zaamo").unwrap_err().message.contains("without `zalrsc`"));
        assert!(isa.parse_arch("rv32if_zca").unwrap_err().message.contains("without `zcf`"));
    }
}
