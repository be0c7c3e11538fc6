//! ISA strings such as `rv32imfc_zicsr`, by the naming chapter of the ISA manual.
//!
//! An [`Arch`] is only names and versions, so a linker can merge extensions that nobody has described. The methods of
//! [`Isa`] here relate it to those that are described.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::BitOr;
use std::str::FromStr;

use tickrv_diagnostic::{Diagnostic, Result};

use crate::{Extension, ExtensionId, Extensions, Isa};

/// Major and minor.
pub type Version = (u32, u32);

/// The order of single letters, which also orders the `z` names by their second letter.
const LETTER_ORDER: &str = "eigmafdqlcbkjtpvnh";

/// Ratified names that have no description, each with its version and the described extensions that it stands for.
/// Those that stand for none are hints, or promise what every tickrv machine does.
const OTHER_NAMES: [(&str, Version, &[&str]); 14] = [
    ("b", (1, 0), &["zba", "zbb", "zbs"]),
    ("za64rs", (1, 0), &[]),
    ("za128rs", (1, 0), &[]),
    ("zama16b", (1, 0), &[]),
    ("zic64b", (1, 0), &[]),
    ("zicbop", (1, 0), &[]),
    ("ziccamoa", (1, 0), &[]),
    ("ziccif", (1, 0), &[]),
    ("zicclsm", (1, 0), &[]),
    ("ziccrse", (1, 0), &[]),
    ("zihintntl", (1, 0), &[]),
    ("zihintpause", (2, 0), &[]),
    ("zihpm", (2, 0), &["zicsr"]),
    ("zkt", (1, 0), &[]),
];

/// What `g` is short for.
const GENERAL: [&str; 7] = ["i", "m", "a", "f", "d", "zicsr", "zifencei"];

/// Single letters that are made of parts. A part counts only where the extension after it is there too.
const WHOLES: [(&str, &[(&str, &str)]); 2] =
    [("a", &[("zaamo", "i"), ("zalrsc", "i")]), ("c", &[("zca", "i"), ("zcf", "f"), ("zcd", "d")])];

/// Pairs that give different meanings to the same encodings.
const CONFLICTS: [[&str; 2]; 2] = [["f", "zfinx"], ["zcd", "zcmp"]];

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
            return Err(Diagnostic::error(format!("the ISA `{text}` does not begin with `rv32i`, `rv32e` or `rv32g`")));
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
                match name {
                    "g" => GENERAL.into_iter().for_each(|name| arch.insert(name, None)),
                    _ => arch.insert(name, version),
                }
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
    /// The described extensions that a name in an ISA string stands for, with all that they imply.
    pub fn implied_by(&self, name: &str) -> Option<Extensions> {
        let described = |name: &str| self.extension_named(name).map(|id| self.extensions[usize::from(id)].implies);
        described(name).or_else(|| {
            let (.., parts) = OTHER_NAMES.iter().find(|other| other.0 == name)?;
            parts.iter().try_fold(Extensions::default(), |set, part| Some(set | described(part)?))
        })
    }

    /// The version that an ISA string means if it gives none. An unknown name is an error.
    pub fn version_of(&self, name: &str) -> Result<Version> {
        let described = self.extension_named(name).map(|id| self.extensions[usize::from(id)].version);
        described.or(OTHER_NAMES.iter().find(|other| other.0 == name).map(|other| other.1)).ok_or_else(|| {
            let known: Vec<&str> = self.extensions.iter().map(|extension| extension.name.as_str()).collect();
            let advice = if name.starts_with('x') { "; `--extension FILE` loads one" } else { "" };
            Diagnostic::error(format!("there is no description of the extension `{name}`{advice}"))
                .with_note(format!("the described extensions are {}", known.join(", ")))
        })
    }

    /// The extensions that a core with this ISA string has, with those that they imply.
    pub fn parse_arch(&self, text: &str) -> Result<Extensions> {
        let arch: Arch = text.parse()?;
        let in_text =
            |error: Diagnostic| Diagnostic { message: format!("in the ISA `{text}`, {}", error.message), ..error };
        arch.names().try_for_each(|name| self.version_of(name).map(drop)).map_err(in_text)?;
        let set = self.described_in(&arch);
        self.check_conflicts(set).map(|()| set).map_err(in_text)
    }

    /// The same, leaving out the names that nobody has described.
    pub fn described_in(&self, arch: &Arch) -> Extensions {
        self.completed(arch.names().filter_map(|name| self.implied_by(name)).fold(Extensions::default(), BitOr::bitor))
    }

    /// With the parts of A and C if it has those, and with those if it has all their parts.
    pub fn completed(&self, set: Extensions) -> Extensions {
        WHOLES.into_iter().fold(set, |set, (whole, parts)| {
            let parts = parts.iter().filter(|part| self.has(set, part.1)).map(|part| part.0);
            let is_whole = self.has(set, whole)
                || self.has(set, parts.clone().next().unwrap_or(whole)) && parts.clone().all(|it| self.has(set, it));
            parts.chain([whole]).filter(|_| is_whole).filter_map(|name| self.implied_by(name)).fold(set, BitOr::bitor)
        })
    }

    /// The extensions to name when `set` lacks some of `needs`. A part of A or C goes by the letter that people know,
    /// unless `set` has been put together from parts.
    pub fn lacking(&self, needs: Extensions, set: Extensions) -> Vec<ExtensionId> {
        let best_known = |id: ExtensionId| {
            let is_it = |part: &&(&str, &str)| part.0 == self.extensions[usize::from(id)].name;
            let (whole, parts, part) =
                WHOLES.iter().find_map(|&(whole, parts)| Some((whole, parts, parts.iter().find(is_it)?)))?;
            let has_parts = parts.iter().any(|other| self.has(set, other.0));
            self.extension_named(if !self.has(set, part.1) {
                part.1
            } else if has_parts {
                part.0
            } else {
                whole
            })
        };
        needs.without(set).iter().map(|id| best_known(id).unwrap_or(id)).collect()
    }

    /// An error if no hart can have all of a completed set.
    pub fn check_conflicts(&self, set: Extensions) -> Result<()> {
        let Some([first, second]) = self.conflict(set) else { return Ok(()) };
        let error = Diagnostic::error(format!("`{first}` and `{second}` exclude each other"));
        Err(if first == "zcd" {
            error.with_note("`c` with `d` includes `zcd`; `zca_zcf` is the rest of `c`")
        } else {
            error
        })
    }

    fn conflict(&self, set: Extensions) -> Option<[&'static str; 2]> {
        CONFLICTS.into_iter().find(|pair| pair.iter().all(|name| self.has(set, name)))
    }

    /// `set`, and every standard extension that can go with it and takes nothing away. Of two that exclude each other,
    /// the one that stock toolchains use wins.
    pub fn most_extensions_with(&self, set: Extensions) -> Extensions {
        let standard = self.extensions.iter().filter(|it| !it.is_custom && it.name != "e");
        let contested = |name: &str| CONFLICTS.as_flattened().iter().chain(&["c"]).any(|it| *it == name);
        let free = |it: &&Extension| it.implies.iter().all(|id| !contested(&self.extensions[usize::from(id)].name));
        let set = standard.clone().filter(free).fold(set, |set, it| set | it.implies);
        standard.filter(|it| !free(it)).fold(set, |set, extension| {
            Some(self.completed(set | extension.implies)).filter(|&more| self.conflict(more).is_none()).unwrap_or(set)
        })
    }

    /// The ISA string for `set`, with versions. It leaves out the parts of A and C where it names those, as tools that
    /// know no parts need, and I beside E.
    pub fn arch_of(&self, set: Extensions) -> Arch {
        let is_part = |name: &str| {
            WHOLES.iter().any(|(whole, parts)| parts.iter().any(|part| part.0 == name) && self.has(set, whole))
                || name == "i" && self.has(set, "e")
        };
        let extensions = set.iter().map(|id| &self.extensions[usize::from(id)]).filter(|it| !is_part(&it.name));
        Arch(extensions.map(|extension| (sort_key(&extension.name), Some(extension.version))).collect())
    }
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
        assert!(isa.parse_arch("rv32imfdq").unwrap_err().message.contains("`q`"));
        assert!(isa.parse_arch("rv64i").is_err());
        assert!(isa.parse_arch("rv32ié").is_err());
    }

    #[test]
    fn subsets_count_once_they_make_up_the_whole() {
        let isa = Isa::standard();
        for (subsets, whole) in [("rv32i_zaamo_zalrsc_zca_zihintpause", "rv32iac"), ("rv32if_zca_zcf", "rv32ifc")] {
            assert_eq!(isa.parse_arch(subsets), isa.parse_arch(whole));
        }
        let printed = |text: &str| isa.arch_of(isa.parse_arch(text).unwrap()).without_versions().to_string();
        assert_eq!(printed("rv32i_zaamo"), "rv32i_zaamo");
        assert_eq!(printed("rv32if_zca"), "rv32if_zicsr_zca");
        assert_eq!(printed("rv32gcb"), "rv32imafdc_zicsr_zifencei_zmmul_zba_zbb_zbs");
        assert_eq!(printed("rv32e_zcmp_zihpm"), "rv32ec_zicsr_zcmp");
    }

    #[test]
    fn extensions_that_share_encodings_never_go_together() {
        let isa = Isa::standard();
        for text in ["rv32gc_zcmp", "rv32if_zfinx", "rv32id_zfinx"] {
            assert!(isa.parse_arch(text).unwrap_err().message.contains("exclude each other"), "{text}");
        }
        let lacking = |text: &str| {
            let most = isa.most_extensions_with(isa.parse_arch(text).unwrap());
            let missing =
                isa.all_extensions().without(most).iter().map(|id| isa.extensions[usize::from(id)].name.as_str());
            missing.collect::<Vec<_>>().join(" ")
        };
        assert_eq!(lacking("rv32i"), "e zfinx zcmp");
        assert_eq!(lacking("rv32imac_zcmp"), "e d zfinx zcd");
        assert_eq!(lacking("rv32e_zfinx"), "f d zcf zcd");
    }
}
