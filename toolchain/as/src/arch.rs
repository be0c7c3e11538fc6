//! The ISA in force, and the string that names it in attributes and mapping symbols.

use std::fmt;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_isa::{ExtensionId, Extensions, Isa};

use crate::Options;

/// The order of single letters in an ISA string, which also orders the `z` names by their second letter.
const LETTER_ORDER: &str = "eigmafdqlcbkjtpvnh";

/// Names that need no description of their own, with the described extension that has their instructions.
const PARTS: [(&str, &str, Version); 5] = [
    ("zaamo", "a", (1, 0)),
    ("zalrsc", "a", (1, 0)),
    ("zca", "c", (1, 0)),
    ("zcf", "c", (1, 0)),
    ("zihintpause", "i", (2, 0)),
];

/// They were part of I until its version 2.1. Their instructions are accepted whether they are named or not.
const ONCE_IN_BASE: [&str; 2] = ["zicsr", "zifencei"];

type Version = (u32, u32);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arch {
    /// In the order in which they are written.
    names: Vec<(String, Version)>,
    pub enabled: Extensions,
    pub compressed: bool,
    /// C was turned off, though a custom extension still implies it.
    declines_c: bool,
}

fn rank(name: &str) -> (usize, Option<usize>) {
    let place = |index: usize| name.chars().nth(index).and_then(|letter| LETTER_ORDER.find(letter));
    match name.as_bytes() {
        [_] => (0, place(0)),
        [b'z', ..] => (1, place(1)),
        [b's', ..] => (2, None),
        _ => (3, None),
    }
}

/// Takes `2` or `2p1` from the start of `text`.
fn version(text: &mut &str) -> Option<Version> {
    let number = |text: &mut &str| {
        let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        *text = rest;
        digits.parse().ok()
    };
    let major = number(text)?;
    let Some(rest) = text.strip_prefix('p') else { return Some((major, 0)) };
    *text = rest;
    Some((major, number(text).unwrap_or(0)))
}

impl Arch {
    pub fn parse(isa: &Isa, text: &str, options: &Options) -> Result<Self> {
        let mut arch = Self::default();
        let (names, lower) = (Isa::split_arch(text)?, text.to_ascii_lowercase());
        let mut rest = &lower["rv32".len()..];
        for name in names {
            rest = rest.trim_start_matches('_').strip_prefix(name.as_str()).unwrap_or_default();
            arch.add(isa, &name, version(&mut rest), options)?;
        }
        let old_base = arch.names.iter().any(|(name, version)| name == "i" && *version < (2, 1));
        let implied = ONCE_IN_BASE.into_iter().filter(|_| old_base);
        let added = options.extensions.iter().map(|id| isa.extensions[usize::from(id)].name.as_str());
        implied.chain(added).try_for_each(|name| arch.add(isa, name, None, options))?;
        Ok(arch.completed(isa, options))
    }

    /// With the extension in `text`, such as `zbb` or `zbb1p0`.
    pub fn with(&self, isa: &Isa, text: &str, options: &Options) -> Result<Self> {
        let added = Self::parse(isa, &format!("rv32i_{text}"), options)?;
        let mut arch = self.clone();
        arch.declines_c &= !text.starts_with('c');
        added.names.iter().try_for_each(|(name, version)| arch.add(isa, name, Some(*version), options))?;
        Ok(arch.completed(isa, options))
    }

    pub fn without(&self, isa: &Isa, name: &str, options: &Options) -> Result<Self> {
        Self::default().add(isa, name, None, options)?;
        if name == "i" {
            return Err(Diagnostic::error("the base ISA cannot be removed"));
        }
        let mut arch = self.clone();
        arch.names.retain(|(known, _)| known != name && !PARTS.iter().any(|part| (part.0, part.1) == (known, name)));
        let mut arch = arch.completed(isa, options);
        if name == "c" && arch.compressed {
            (arch.declines_c, arch.compressed) = (true, false);
        }
        Ok(arch)
    }

    /// Names the extension of an instruction that is in use, so that other tools will decode it.
    pub fn mention(&mut self, isa: &Isa, extension: ExtensionId, options: &Options) {
        let name = isa.extensions[usize::from(extension)].name.as_str();
        if ONCE_IN_BASE.contains(&name) && !self.names.iter().any(|(known, _)| known == name) {
            self.add(isa, name, None, options).expect("it is described");
            *self = std::mem::take(self).completed(isa, options);
        }
    }

    fn add(&mut self, isa: &Isa, name: &str, version: Option<Version>, options: &Options) -> Result<()> {
        let usual = match (isa.extension_named(name), PARTS.iter().find(|part| part.0 == name)) {
            (Some(_), _) if options.old_isa_spec && matches!(name, "i" | "a" | "f") => (2, 0),
            (Some(id), _) => isa.extensions[usize::from(id)].version,
            (None, Some(&(.., version))) => version,
            (None, None) => {
                let advice = if name.starts_with('x') { "; `--extension FILE` loads one" } else { "" };
                return Err(Diagnostic::error(format!("there is no description of the extension `{name}`{advice}")));
            }
        };
        let unnamed = options.old_isa_spec && version.is_none() && ONCE_IN_BASE.contains(&name);
        if !unnamed && !self.names.iter().any(|(known, _)| known == name) {
            self.names.push((name.to_owned(), version.unwrap_or(usual)));
        }
        Ok(())
    }

    /// With what its extensions imply.
    fn completed(mut self, isa: &Isa, options: &Options) -> Self {
        let implies = |name: &str| Some(isa.extensions[usize::from(isa.extension_named(name)?)].implies);
        let union = |set: Extensions, name: &str| set | implies(name).unwrap_or_default();
        let named = self.names.iter().map(|(name, _)| name.as_str()).fold(Extensions::default(), union);
        let wholes = PARTS.iter().filter(|part| self.names.iter().any(|(name, _)| name == part.0)).map(|part| part.1);
        self.enabled = wholes.chain(ONCE_IN_BASE).chain([Isa::FOREIGN]).fold(named, union);
        self.compressed = isa.has(self.enabled, "c") && !self.declines_c;
        for id in named.iter() {
            self.add(isa, &isa.extensions[usize::from(id)].name, None, options).expect("it is described");
        }
        self.names.sort_by(|(a, _), (b, _)| (rank(a), a).cmp(&(rank(b), b)));
        self
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.names.iter().enumerate().try_for_each(|(index, (name, (major, minor)))| {
            write!(f, "{}{name}{major}p{minor}", if index == 0 { "rv32" } else { "_" })
        })
    }
}
