//! The extensions that are described, and sets of them.

use std::borrow::Cow;
use std::ops::{BitAnd, BitOr, Range};

use tickrv_diagnostic::Place;

use crate::{Isa, Version};

/// An index into [`Isa::extensions`].
pub type ExtensionId = u8;

#[derive(Clone, Debug)]
pub struct Extension {
    /// In lower case.
    pub name: String,
    pub version: Version,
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
pub struct Extensions(u128);

impl Extensions {
    /// No set includes it.
    pub(crate) const UNOBTAINABLE: Self = Self(1 << 127);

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
        (0..(u128::BITS - self.0.leading_zeros()) as ExtensionId).filter(move |&id| self.contains(id))
    }
}

impl BitAnd for Extensions {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Extensions {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Isa {
    pub fn extension_named(&self, name: &str) -> Option<ExtensionId> {
        self.extensions.iter().position(|extension| extension.name == name).map(|index| index as ExtensionId)
    }

    /// No hart has them all: see [`Self::most_extensions_with`].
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
}
