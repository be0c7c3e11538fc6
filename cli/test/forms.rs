//! What manifests and baselines share, and the forms that their values take. Each value is checked as it is read, so
//! that the error points at it.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::path::Path;
use std::str::FromStr;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, DeserializeOwned, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use tickrv_diagnostic::Result;
use tickrv_sim::numbers::{parse_count, parse_frequency};
use tickrv_toml::TomlFile;

use crate::files;

/// The version of the formats of manifests, baselines and JSON results. A file that states none is of version 1.
pub const FORMAT: u32 = 1;

/// A TOML file.
pub struct Document {
    name: String,
    text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        // TOML leaves the line ends of a multi-line string to the reader, and they would reach the guest's input.
        Ok(Self { name: path.display().to_string(), text: files::read_text(path)?.replace("\r\n", "\n") })
    }

    /// `kind` is what messages call it.
    pub fn parse<T: DeserializeOwned>(&self, kind: &str) -> Result<T> {
        Ok(self.toml().read(kind, FORMAT)?.1)
    }

    pub fn toml(&self) -> TomlFile<'_> {
        TomlFile { name: &self.name, text: &self.text }
    }
}

/// A string in the form that the command line takes.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String", bound = "T: Clone + FromStr<Err = String>")]
pub struct Written<T> {
    pub text: String,
    pub value: T,
}

impl<T: FromStr<Err = String>> TryFrom<String> for Written<T> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Ok(Self { value: text.parse()?, text })
    }
}

impl<T> From<Written<T>> for String {
    fn from(written: Written<T>) -> Self {
        written.text
    }
}

/// An array of strings, or one string.
#[derive(Clone)]
pub struct List<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ListVisitor(PhantomData))
    }
}

struct ListVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ListVisitor<T> {
    type Value = List<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, or an array of strings")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<List<T>, E> {
        T::deserialize(text.into_deserializer()).map(|item| List(vec![item]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<List<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(List)
    }
}

/// A count of cycles, which may be written as `5e9`, or a table with one for each core.
#[derive(Clone)]
pub enum CycleCounts {
    Same(u64),
    ByCore(BTreeMap<String, CycleCounts>),
}

impl CycleCounts {
    /// The number for `core`, if `key` was given.
    pub fn for_key(key: &str, counts: &Option<Self>, core: Option<&str>) -> Result<Option<u64>, String> {
        let missing = || match core {
            Some(core) => format!("`{key}` has no number for the core `{core}`"),
            None => format!("`{key}` has a number for each core, so the test needs `cores`"),
        };
        counts.as_ref().map(|counts| counts.on(core).ok_or_else(missing)).transpose()
    }

    fn on(&self, core: Option<&str>) -> Option<u64> {
        match self {
            Self::Same(cycles) => Some(*cycles),
            Self::ByCore(table) => table.get(core?)?.on(None),
        }
    }
}

impl<'de> Deserialize<'de> for CycleCounts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(CyclesVisitor)
    }
}

struct CyclesVisitor;

impl<'de> Visitor<'de> for CyclesVisitor {
    type Value = CycleCounts;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number of cycles, or a table such as { ibex = 5000, picorv32 = 2e4 }")
    }

    fn visit_i64<E: de::Error>(self, count: i64) -> Result<CycleCounts, E> {
        parse_count(&count.to_string()).map(CycleCounts::Same).map_err(E::custom)
    }

    fn visit_f64<E: de::Error>(self, count: f64) -> Result<CycleCounts, E> {
        parse_count(&count.to_string()).map(CycleCounts::Same).map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<CycleCounts, A::Error> {
        BTreeMap::deserialize(MapAccessDeserializer::new(table)).map(CycleCounts::ByCore)
    }
}

/// Hertz, from a string such as "50MHz".
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Frequency(pub u64);

impl TryFrom<String> for Frequency {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        parse_frequency(&text).map(Self)
    }
}

/// A time limit.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds(pub std::time::Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let is_sane = seconds > 0.0 && seconds <= 1e7;
        is_sane.then(|| Self(std::time::Duration::from_secs_f64(seconds))).ok_or("seconds are above 0, and up to 1e7")
    }
}
