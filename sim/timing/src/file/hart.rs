//! The `[hart]` table of a core file.

use std::ops::RangeInclusive;

use serde::Deserialize;
use tickrv_diagnostic::Result;
use tickrv_toml::{Number, TomlFile};
use toml::{Spanned, Value};

use super::Table;
use crate::hart::{CsrKind, Hart, Response, UnlistedCsrs};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct HartEntry {
    misaligned: Option<Spanned<Response>>,
    halts_on_exception: Option<bool>,
    ignores_vector_mode: Option<bool>,
    mtvec_alignment: Option<Number>,
    mtvec_always_vectored: Option<bool>,
    lowest_interrupt_first: Option<bool>,
    instret_counts_reader: Option<bool>,
    lets_readers_write: Option<bool>,
    instructions: Table<Response>,
    unlisted_csrs: Option<UnlistedCsrs>,
    csrs: Table<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CsrEntry {
    reset: Option<u32>,
    readable: Option<u32>,
    writable: Option<u32>,
    same_as: Option<u16>,
}

const LAST_CSR: u16 = 0xfff;

impl HartEntry {
    pub fn apply(self, file: TomlFile, hart: &mut Hart) -> Result<()> {
        if let Some(misaligned) = self.misaligned {
            if *misaligned.get_ref() == Response::Nop {
                return Err(file.error(misaligned.span(), "expected `works`, `traps` or `halts`"));
            }
            hart.misaligned = misaligned.into_inner();
        }
        hart.halts_on_exception = self.halts_on_exception.unwrap_or(hart.halts_on_exception);
        hart.ignores_vector_mode = self.ignores_vector_mode.unwrap_or(hart.ignores_vector_mode);
        let alignment = file.power_of_two("mtvec_alignment", &self.mtvec_alignment, 4..=1 << 31)?;
        hart.mtvec_alignment = alignment.or(hart.mtvec_alignment);
        hart.mtvec_always_vectored = self.mtvec_always_vectored.unwrap_or(hart.mtvec_always_vectored);
        hart.lowest_interrupt_first = self.lowest_interrupt_first.unwrap_or(hart.lowest_interrupt_first);
        hart.instret_counts_reader = self.instret_counts_reader.unwrap_or(hart.instret_counts_reader);
        hart.lets_readers_write = self.lets_readers_write.unwrap_or(hart.lets_readers_write);
        for (name, response) in self.instructions {
            let place = file.place(name.span());
            hart.instructions.insert(name.into_inner(), (response.into_inner(), place));
        }
        hart.unlisted_csrs = self.unlisted_csrs.unwrap_or(hart.unlisted_csrs);
        let mut rows = Vec::new();
        for (key, value) in self.csrs {
            let numbers = csr_numbers(key.get_ref()).ok_or_else(|| {
                file.error(key.span(), "expected a CSR's number up to 0xfff, or a range such as 0xb03-0xb1f")
            })?;
            let span = value.span();
            rows.push((numbers, csr_kind(value.into_inner()).map_err(|message| file.error(span, message))?));
        }
        // A narrow row makes an exception to a wide one.
        rows.sort_by_key(|(numbers, _)| std::cmp::Reverse(numbers.len()));
        hart.csrs.extend(rows.into_iter().flat_map(|(numbers, kind)| numbers.map(move |number| (number, kind))));
        Ok(())
    }
}

fn csr_numbers(key: &str) -> Option<RangeInclusive<u16>> {
    let number = |text: &str| u16::from_str_radix(text.strip_prefix("0x")?, 16).ok().filter(|&it| it <= LAST_CSR);
    let (first, last) = key.split_once('-').unwrap_or((key, key));
    Some(number(first)?..=number(last)?).filter(|range| !range.is_empty())
}

fn csr_kind(value: Value) -> Result<CsrKind, String> {
    let entry: CsrEntry = match value {
        Value::String(word) if word == "standard" => return Ok(CsrKind::STANDARD),
        Value::String(word) if word == "absent" => return Ok(CsrKind::Absent),
        Value::Integer(value) => {
            let reset = value.try_into().map_err(|_| "a constant must be from 0 to 0xffffffff")?;
            return Ok(CsrKind::Plain { reset, writable: 0 });
        }
        Value::Table(table) => table.try_into().map_err(|error: toml::de::Error| error.message().to_owned())?,
        _ => return Err("expected \"standard\", \"absent\", a constant or a table".into()),
    };
    match entry {
        CsrEntry { same_as: Some(other @ ..=LAST_CSR), reset: None, readable: None, writable: None } => {
            Ok(CsrKind::Alias(other))
        }
        CsrEntry { same_as: Some(_), .. } => Err("`same_as` takes a CSR's number, and stands alone".into()),
        CsrEntry { reset: Some(reset), readable: None, writable, .. } => {
            Ok(CsrKind::Plain { reset, writable: writable.unwrap_or(!0) })
        }
        CsrEntry { reset: Some(_), .. } => Err("all of a register with a `reset` value is readable".into()),
        CsrEntry { readable, writable, .. } => Ok(CsrKind::Standard { readable: readable.unwrap_or(!0), writable }),
    }
}
