//! Typed values at named places: in the guest's memory, in its registers and on its pins.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use tickrv_diagnostic::{Diagnostic, Result};

use crate::locations::{Location, PlaceName};
use crate::numbers::{parse_integer, parse_signed};
use crate::simulator::Simulator;

/// Values to read, parsed from `PLACE[:TYPE[:COUNT]]`.
#[derive(Clone)]
pub struct Query {
    /// Where the first is.
    pub place: PlaceName,
    /// A register or a pin needs none.
    kind: Option<ValueType>,
    count: u32,
}

/// What a value must be, parsed from `PLACE[:TYPE]=VALUE[~TOLERANCE]`.
#[derive(Clone)]
pub struct Expectation {
    /// Of one value.
    pub query: Query,
    value: TypedValue,
    tolerance: Option<f64>,
}

#[derive(Clone, Copy)]
enum ValueType {
    Unsigned(u32),
    Signed(u32),
    Hex(u32),
    Single,
    Double,
}

#[derive(Clone, Copy, PartialEq)]
enum TypedValue {
    Decimal(i128),
    Hex { value: u64, digits: usize },
    Single(f32),
    Double(f64),
}

impl ValueType {
    /// That of a register or a pin.
    const DEFAULT: Self = Self::Hex(32);

    fn size(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) | Self::Hex(bits) => bits / 8,
            Self::Single => 4,
            Self::Double => 8,
        }
    }

    fn decode(self, bytes: &[u8]) -> TypedValue {
        let value = bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
        match self {
            Self::Unsigned(_) => TypedValue::Decimal(value.into()),
            Self::Signed(bits) => TypedValue::Decimal((((value << (64 - bits)) as i64) >> (64 - bits)).into()),
            Self::Hex(bits) => TypedValue::Hex { value, digits: bits as usize / 4 },
            Self::Single => TypedValue::Single(f32::from_bits(value as u32)),
            Self::Double => TypedValue::Double(f64::from_bits(value)),
        }
    }

    fn parse_value(self, text: &str) -> Option<TypedValue> {
        let range = match self {
            Self::Single => return text.parse().ok().map(TypedValue::Single),
            Self::Double => return text.parse().ok().map(TypedValue::Double),
            // In hexadecimal, people write a negative number's bits.
            Self::Signed(bits) if !text.to_ascii_lowercase().starts_with("0x") => -(1 << (bits - 1))..1 << (bits - 1),
            Self::Signed(bits) | Self::Unsigned(bits) | Self::Hex(bits) => 0..1_i128 << bits,
        };
        let value = parse_signed(text).filter(|value| range.contains(value))?;
        Some(self.decode(&value.to_le_bytes()[..self.size() as usize]))
    }
}

impl FromStr for ValueType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.trim().split_at_checked(1).and_then(|(letter, bits)| Some((letter, bits.parse().ok()?)));
        match parts {
            Some(("u", bits @ (8 | 16 | 32 | 64))) => Ok(Self::Unsigned(bits)),
            Some(("i", bits @ (8 | 16 | 32 | 64))) => Ok(Self::Signed(bits)),
            Some(("x", bits @ (8 | 16 | 32 | 64))) => Ok(Self::Hex(bits)),
            Some(("f", 32)) => Ok(Self::Single),
            Some(("f", 64)) => Ok(Self::Double),
            _ => Err(format!("`{text}` is no type: use f32, f64, or u, i or x (hexadecimal) with 8, 16, 32 or 64")),
        }
    }
}

impl TypedValue {
    fn bits(self) -> u64 {
        match self {
            Self::Decimal(value) => value as u64,
            Self::Hex { value, .. } => value,
            Self::Single(value) => value.to_bits().into(),
            Self::Double(value) => value.to_bits(),
        }
    }

    /// How far apart two values of one type are. NaN is near nothing but NaN.
    fn distance(self, other: Self) -> f64 {
        let between = |a: f64, b: f64| if a == b || a.is_nan() && b.is_nan() { 0.0 } else { (a - b).abs() };
        match (self, other) {
            (Self::Decimal(a), Self::Decimal(b)) => a.abs_diff(b) as f64,
            (Self::Hex { value: a, .. }, Self::Hex { value: b, .. }) => a.abs_diff(b) as f64,
            (Self::Single(a), Self::Single(b)) => between(a.into(), b.into()),
            (Self::Double(a), Self::Double(b)) => between(a, b),
            _ => f64::NAN,
        }
    }
}

impl fmt::Display for TypedValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // `Debug` gives the shortest digits that read back exactly, with an exponent where that helps.
        match *self {
            Self::Decimal(value) => write!(f, "{value}"),
            Self::Hex { value, digits } => write!(f, "0x{value:0digits$x}"),
            Self::Single(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
        }
    }
}

impl Query {
    fn kind(&self) -> ValueType {
        self.kind.unwrap_or(ValueType::DEFAULT)
    }

    pub(crate) fn locate(&self, simulator: &Simulator) -> Result<Location> {
        self.place.locate(simulator, self.kind.map(|kind| kind.size() * self.count))
    }
}

impl Simulator {
    /// The little-endian bytes that `query` names. Whether there is such a place can be asked before the run.
    pub fn query(&self, query: &Query) -> Result<Cow<'_, [u8]>> {
        Ok(query.locate(self)?.read(&self.machine))
    }

    /// The values that `query` names, parted by spaces.
    pub fn show(&self, query: &Query) -> Result<String> {
        let (bytes, kind) = (self.query(query)?, query.kind());
        Ok(bytes.chunks(kind.size() as usize).map(|bytes| kind.decode(bytes).to_string()).collect::<Vec<_>>().join(" "))
    }

    /// What is wrong with the value there, if anything.
    pub fn check(&self, expectation: &Expectation) -> Result<Option<String>> {
        Ok(expectation.failure(&self.query(&expectation.query)?))
    }

    /// Makes `assignment` hold. A device's register is written as the guest would write it.
    pub fn set(&mut self, assignment: &Expectation) -> Result<()> {
        let Expectation { query, value, .. } = assignment;
        let written = query.locate(self)?.write(&mut self.machine, value.bits());
        written.map_err(|why| Diagnostic::error(format!("cannot set `{}`: {why}", query.place)))
    }
}

impl FromStr for Query {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const MOST_VALUES: u64 = 1 << 22;
        // `::` belongs to a name.
        let masked = text.replace("::", "  ");
        let (place, rest) = text.split_at(masked.find(':').unwrap_or(text.len()));
        let (kind, count) = match rest.split(':').collect::<Vec<_>>()[..] {
            [_] => (None, "1"),
            [_, kind] => (Some(kind.parse()?), "1"),
            [_, kind, count] => (Some(kind.parse()?), count),
            _ => return Err("this has more than a place, a type and a count, as in `result:f32:3`".into()),
        };
        let count = parse_integer(count).filter(|count| (1..=MOST_VALUES).contains(count));
        let count = count.ok_or_else(|| format!("the count must be from 1 to {MOST_VALUES}"))? as u32;
        Ok(Self { place: PlaceName(place.to_owned()), kind, count })
    }
}

impl Expectation {
    pub(crate) fn holds_for(&self, bytes: &[u8]) -> bool {
        self.query.kind().decode(bytes).distance(self.value) <= self.tolerance.unwrap_or(0.0)
    }

    fn failure(&self, bytes: &[u8]) -> Option<String> {
        let (place, found, wanted) = (&self.query.place, self.query.kind().decode(bytes), self.value);
        if self.holds_for(bytes) {
            return None;
        }
        Some(match self.tolerance {
            Some(tolerance) => format!("{place} is {found}, and was expected within {tolerance:?} of {wanted}"),
            None => format!("{place} is {found}, and was expected to be {wanted}"),
        })
    }
}

impl FromStr for Expectation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (query, value) = text.split_once('=').ok_or("a value is needed, as in `result:f32=-0.5~1e-6`")?;
        let query: Query = query.parse()?;
        if query.count != 1 {
            return Err("this takes one value, and no count".into());
        }
        let (value, tolerance) = value.split_once('~').map_or((value, None), |(value, rest)| (value, Some(rest)));
        let tolerance = tolerance.map(|text| {
            let tolerance = parse_integer(text).map(|whole| whole as f64).or_else(|| text.trim().parse().ok());
            tolerance.filter(|it| *it >= 0.0).ok_or_else(|| format!("the tolerance `{text}` is not a number from 0 up"))
        });
        let parsed = query.kind().parse_value(value.trim()).ok_or_else(|| format!("the type cannot hold `{value}`"))?;
        Ok(Self { query, value: parsed, tolerance: tolerance.transpose()? })
    }
}
