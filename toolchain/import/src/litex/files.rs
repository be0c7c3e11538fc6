//! LiteX's two forms of a SoC's register map.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use tickrv_diagnostic::{Diagnostic, Place, Result};

use crate::machine::number;

#[derive(Default, Deserialize)]
#[serde(expecting = "LiteX's csr.json")]
pub struct Soc {
    pub csr_bases: BTreeMap<String, u32>,
    pub csr_registers: BTreeMap<String, Csr>,
    pub constants: BTreeMap<String, Value>,
    pub memories: BTreeMap<String, Region>,
}

#[derive(Deserialize)]
pub struct Csr {
    pub addr: u32,
    /// In words.
    pub size: u16,
    #[serde(rename = "type")]
    pub access: String,
}

#[derive(Deserialize)]
pub struct Region {
    pub base: u32,
    pub size: u64,
    /// `cached` or `io`, and perhaps `+linker`.
    #[serde(rename = "type", default)]
    pub kind: String,
}

pub fn read_json(file: &str, text: &str) -> Result<Soc> {
    serde_json::from_str(text).map_err(|error| {
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message);
        Diagnostic::error(message).at(Place::line(file, error.line()))
    })
}

pub fn read_csv(file: &str, text: &str) -> Result<Soc> {
    let mut format = csv::ReaderBuilder::new();
    format.has_headers(false).flexible(true);
    let mut soc = Soc::default();
    for record in format.from_reader(text.as_bytes()).records() {
        let record = record.map_err(|error| Diagnostic::error(error.to_string()).in_file(file))?;
        if add_row(&mut soc, &record.iter().collect::<Vec<_>>()).is_none() {
            // A record's position is the end of the one before, which empty lines may follow.
            let rest = &text[record.position().map_or(0, |position| position.byte() as usize)..];
            let start = text.len() - rest.trim_start_matches(['\r', '\n']).len();
            let error =
                Diagnostic::error("expected a row of LiteX's csr.csv, with commas as in `csr_base,uart,0xf0001800,,`");
            return Err(error
                .at(Place::span(file, text, start..start))
                .with_note("csr.json and SVD files are read too"));
        }
    }
    Ok(soc)
}

fn add_row(soc: &mut Soc, fields: &[&str]) -> Option<()> {
    let row: &[&str] = &fields.iter().map(|field| field.trim()).collect::<Vec<_>>();
    let address = |text: &str| u32::try_from(number(text)?).ok();
    match *row {
        ["csr_base", name, base, ..] => drop(soc.csr_bases.insert(name.into(), address(base)?)),
        ["csr_register", name, addr, size, access, ..] => {
            let csr = Csr { addr: address(addr)?, size: size.parse().ok()?, access: access.into() };
            soc.csr_registers.insert(name.into(), csr);
        }
        ["constant", name, ..] => {
            // LiteX does not quote a value that holds commas.
            let text = fields[2..].join(",").trim_end_matches([',', ' ']).trim().to_owned();
            soc.constants.insert(name.into(), number(&text).map_or(Value::String(text), Value::from));
        }
        ["memory_region", name, base, size, ref rest @ ..] => {
            soc.memories.insert(name.into(), Region { base: address(base)?, size: number(size)?, kind: rest.concat() });
        }
        // A spreadsheet may quote a comment, or pad an empty line with commas.
        _ if row[0].starts_with('#') || row.iter().all(|field| field.is_empty()) => {}
        _ => return None,
    }
    Some(())
}
