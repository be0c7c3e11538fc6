//! Whether a hart has user mode and physical memory protection: the `[privilege]` table of core and machine files.

use serde::Deserialize;
use tickrv_diagnostic::Result;
use tickrv_toml::{Number, Size, TomlFile};
use toml::Spanned;

/// The default is machine mode alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Privileges {
    pub user_mode: bool,
    /// At most [`Self::MOST_PMP_ENTRIES`].
    pub pmp_entries: u8,
    /// The specification's G: regions are multiples of 4 << G bytes.
    pub pmp_grain: u8,
    pub pmp_tor: bool,
    /// An access that crosses a word's end is checked as two.
    pub pmp_checks_words: bool,
    pub smepmp: bool,
    /// Until a PMP register is written, `mret` stays in machine mode and `mstatus.MPRV` does nothing.
    pub waits_for_pmp: bool,
    pub mstatus_reset: u32,
}

impl Privileges {
    pub const MOST_PMP_ENTRIES: u8 = 16;
}

impl Default for Privileges {
    fn default() -> Self {
        Self {
            user_mode: false,
            pmp_entries: 0,
            pmp_grain: 0,
            pmp_tor: true,
            pmp_checks_words: false,
            smepmp: false,
            waits_for_pmp: false,
            mstatus_reset: 0,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [privilege] table")]
pub struct PrivilegeTable {
    user_mode: Option<bool>,
    pmp_entries: Option<Number>,
    pmp_granularity: Option<Spanned<Size>>,
    pmp_tor: Option<bool>,
    pmp_checks_words: Option<bool>,
    smepmp: Option<bool>,
    waits_for_pmp: Option<Spanned<bool>>,
    mstatus_reset: Option<Number>,
}

impl PrivilegeTable {
    /// Lays the table's keys over `base`.
    pub fn read(&self, file: TomlFile, base: Privileges) -> Result<Privileges> {
        let entries = file.number("pmp_entries", &self.pmp_entries, 0..=Privileges::MOST_PMP_ENTRIES)?;
        let pmp_entries = entries.unwrap_or(base.pmp_entries);
        let grain = self.pmp_granularity.as_ref().map(|size| match size.get_ref().0 {
            bytes @ 4..=0x8000_0000 if bytes.is_power_of_two() => Ok(bytes.ilog2() as u8 - 2),
            _ => Err(file.error(size.span(), "`pmp_granularity` must be a power of two, from 4 bytes to 2 GiB")),
        });
        if let Some(key) = self.waits_for_pmp.as_ref().filter(|key| *key.get_ref() && pmp_entries == 0) {
            return Err(file.error(key.span(), "there is no PMP to wait for: give `pmp_entries`"));
        }
        let waits_for_pmp = self.waits_for_pmp.as_ref().map_or(base.waits_for_pmp, |key| *key.get_ref());
        let mstatus_reset = file.number("mstatus_reset", &self.mstatus_reset, 0..=u32::MAX)?;
        Ok(Privileges {
            user_mode: self.user_mode.unwrap_or(base.user_mode),
            pmp_entries,
            pmp_grain: grain.transpose()?.unwrap_or(base.pmp_grain),
            pmp_tor: self.pmp_tor.unwrap_or(base.pmp_tor),
            pmp_checks_words: self.pmp_checks_words.unwrap_or(base.pmp_checks_words),
            smepmp: self.smepmp.unwrap_or(base.smepmp),
            waits_for_pmp: waits_for_pmp && pmp_entries > 0,
            mstatus_reset: mstatus_reset.unwrap_or(base.mstatus_reset),
        })
    }
}
