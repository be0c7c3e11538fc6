//! Typed values at named places in the guest's memory.

use std::fmt;
use std::str::FromStr;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::{Format, Program};

use crate::numbers::parse_integer;
use crate::simulator::Simulator;

/// Values to read, parsed from `PLACE:TYPE[:COUNT]`.
#[derive(Clone)]
pub struct Query {
    /// Where the first is.
    pub place: SymbolicAddress,
    kind: ValueType,
    count: u32,
}

/// What a value must be, parsed from `PLACE:TYPE=VALUE[~TOLERANCE]`.
#[derive(Clone)]
pub struct Expectation {
    /// Of one value.
    pub query: Query,
    value: TypedValue,
    tolerance: Option<f64>,
}

/// An address, a symbol, or either with an offset.
#[derive(Clone)]
pub struct SymbolicAddress(String);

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

impl SymbolicAddress {
    /// What it stands for in `program`.
    pub fn address(&self, program: &Program) -> Result<u32> {
        let text = self.0.trim();
        let (name, offset) = match text.rfind(['+', '-']).filter(|_| program.symbol(text).is_none()) {
            Some(sign) => (text[..sign].trim_end(), parse_signed(&text[sign..])),
            None => (text, Some(0)),
        };
        let start = parse_integer(name).or_else(|| program.symbol(name).map(|symbol| symbol.address.into()));
        let Some(start) = start else {
            let error = Diagnostic::error(format!("there is no symbol `{name}`"));
            return Err(match program.format {
                Format::Elf => error,
                format => error.with_note(format!("{format} files have no symbols: give an address, such as 0x1000")),
            });
        };
        let address = offset.and_then(|offset| u32::try_from(i128::from(start) + offset).ok());
        address.ok_or_else(|| Diagnostic::error(format!("`{text}` is not an address from 0 to 0xffffffff")))
    }
}

impl fmt::Display for SymbolicAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl ValueType {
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

impl Simulator {
    /// The memory that `query` names. Whether there is such a place can be asked before the run.
    pub fn query(&self, query: &Query) -> Result<&[u8]> {
        let (place, length) = (&query.place, query.kind.size() * query.count);
        let address = place.address(&self.program)?;
        self.machine.read(address, length).ok_or_else(|| {
            Diagnostic::error(format!("cannot read `{place}`: the {length} bytes at {address:#x} are not memory"))
        })
    }

    /// The values that `query` names, parted by spaces.
    pub fn show(&self, query: &Query) -> Result<String> {
        let values = self.query(query)?.chunks(query.kind.size() as usize);
        Ok(values.map(|bytes| query.kind.decode(bytes).to_string()).collect::<Vec<_>>().join(" "))
    }

    /// What is wrong with the value in memory, if anything.
    pub fn check(&self, expectation: &Expectation) -> Result<Option<String>> {
        Ok(expectation.failure(self.query(&expectation.query)?))
    }
}

impl FromStr for Query {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const MOST_VALUES: u64 = 1 << 22;
        let (place, kind, count) = match text.split(':').collect::<Vec<_>>()[..] {
            [place, kind] => (place, kind, "1"),
            [place, kind, count] => (place, kind, count),
            _ => return Err("a place and a type are needed, as in `result:f32`".into()),
        };
        let count = parse_integer(count).filter(|count| (1..=MOST_VALUES).contains(count));
        let count = count.ok_or_else(|| format!("the count must be from 1 to {MOST_VALUES}"))? as u32;
        Ok(Self { place: SymbolicAddress(place.to_owned()), kind: kind.parse()?, count })
    }
}

impl Expectation {
    fn failure(&self, bytes: &[u8]) -> Option<String> {
        let (place, found, wanted) = (&self.query.place, self.query.kind.decode(bytes), self.value);
        if found.distance(wanted) <= self.tolerance.unwrap_or(0.0) {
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
            return Err("each `--expect` checks one value".into());
        }
        let (value, tolerance) = value.split_once('~').map_or((value, None), |(value, rest)| (value, Some(rest)));
        let tolerance = tolerance.map(|text| {
            let tolerance = parse_integer(text).map(|whole| whole as f64).or_else(|| text.trim().parse().ok());
            tolerance.filter(|it| *it >= 0.0).ok_or_else(|| format!("the tolerance `{text}` is not a number from 0 up"))
        });
        let parsed = query.kind.parse_value(value.trim()).ok_or_else(|| format!("the type cannot hold `{value}`"))?;
        Ok(Self { query, value: parsed, tolerance: tolerance.transpose()? })
    }
}

fn parse_signed(text: &str) -> Option<i128> {
    match text.strip_prefix('-') {
        Some(magnitude) => parse_integer(magnitude).map(|magnitude| -i128::from(magnitude)),
        None => parse_integer(text.strip_prefix('+').unwrap_or(text)).map(i128::from),
    }
}
