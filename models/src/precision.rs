//! The float format in which a guest computes.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    #[default]
    Single,
    Double,
}

impl Precision {
    pub fn bytes(self) -> usize {
        match self {
            Self::Single => 4,
            Self::Double => 8,
        }
    }

    /// The nearest value that the format has.
    pub fn round(self, value: f64) -> f64 {
        match self {
            Self::Single => f64::from(value as f32),
            Self::Double => value,
        }
    }

    pub(crate) fn is_normal(self, value: f64) -> bool {
        match self {
            Self::Single => (value as f32).is_normal(),
            Self::Double => value.is_normal(),
        }
    }

    /// In little-endian order.
    pub fn pack(self, values: impl IntoIterator<Item = f64>) -> Vec<u8> {
        match self {
            Self::Single => values.into_iter().flat_map(|value| (value as f32).to_le_bytes()).collect(),
            Self::Double => values.into_iter().flat_map(f64::to_le_bytes).collect(),
        }
    }

    pub fn unpack(self, bytes: &[u8]) -> Vec<f64> {
        match self {
            Self::Single => bytes.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it).into()).collect(),
            Self::Double => bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect(),
        }
    }

    /// The fewest digits that read back as the same value of the format, with an exponent if it is very large or small.
    pub fn shortest(self, value: f64) -> String {
        match self {
            Self::Single => format!("{:?}", value as f32),
            Self::Double => format!("{value:?}"),
        }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Single { "single" } else { "double" })
    }
}

impl FromStr for Precision {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        [Self::Single, Self::Double].into_iter().find(|it| it.to_string() == name).ok_or("expected single or double")
    }
}
