//! Physical memory protection, with the Smepmp extension: its registers, and its verdict on an access.

use std::ops::{Range, RangeInclusive};

use tickrv_image::ADDRESS_SPACE;
use tickrv_timing::Privileges;

use crate::Mode;

pub(crate) const PMPCFG: RangeInclusive<u16> = 0x3a0..=0x3af;
pub(crate) const PMPADDR: RangeInclusive<u16> = 0x3b0..=0x3ef;
pub(crate) const MSECCFG: u16 = 0x747;

const ENTRIES: usize = Privileges::MOST_PMP_ENTRIES as usize;

/// The fields of an entry's byte of `pmpcfg`.
const R: u8 = 1;
const W: u8 = 2;
const X: u8 = 4;
const RWX: u8 = R | W | X;
const MATCHING: u8 = 3 << 3;
const TOR: u8 = 1 << 3;
const NA4: u8 = 2 << 3;
const NAPOT: u8 = 3 << 3;
const LOCK: u8 = 0x80;

/// The bits of `mseccfg`: machine-mode lockdown, machine-mode whitelist policy, and rule-locking bypass.
const MML: u32 = 1;
const MMWP: u32 = 2;
const RLB: u32 = 4;

/// What an access needs. An atomic operation needs `Write`, which never comes without `Read`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Permission {
    Read = R,
    Write = W,
    Execute = X,
}

impl Permission {
    pub const ALL: [Self; 3] = [Self::Read, Self::Write, Self::Execute];
}

/// Why physical memory protection refused an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PmpFault {
    /// The mode whose rights the access had.
    pub mode: Mode,
    /// The entry that decided, or `None` if none matched.
    pub entry: Option<u8>,
    /// That entry's byte of `pmpcfg`.
    pub config: u8,
    /// The entry matched only some of the bytes.
    pub is_partial: bool,
}

/// Addresses over which one kind of access keeps one verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PmpSpan {
    /// Multiples of 4. The verdict holds for every access there that does not cross a word's end. One that does may
    /// straddle two entries, and be refused for that.
    pub addresses: Range<u64>,
    pub is_allowed: bool,
}

/// `pmpcfg`, `pmpaddr` and `mseccfg`.
pub(crate) type PmpRegisters = ([u8; ENTRIES], [u32; ENTRIES], u32);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pmp {
    privileges: Privileges,
    configs: [u8; ENTRIES],
    addresses: [u32; ENTRIES],
    mseccfg: u32,
    /// What each entry matches, worked out from the registers. One that matches nothing has `0..0`.
    regions: [Range<u64>; ENTRIES],
    /// By mode, whether every access is allowed.
    is_open: [bool; 2],
    is_untouched: bool,
}

impl Pmp {
    pub(crate) fn new(privileges: Privileges) -> Self {
        Self {
            privileges,
            configs: [0; _],
            addresses: [0; _],
            mseccfg: 0,
            regions: [const { 0..0 }; _],
            is_open: [true, privileges.pmp_entries == 0],
            is_untouched: true,
        }
    }

    pub(crate) fn registers(&self) -> PmpRegisters {
        (self.configs, self.addresses, self.mseccfg)
    }

    /// Whether no register has been written since reset.
    pub(crate) fn is_untouched(&self) -> bool {
        self.is_untouched
    }

    /// Whether every access in this mode is allowed.
    #[inline]
    pub fn is_open(&self, mode: Mode) -> bool {
        self.is_open[usize::from(mode == Mode::User)]
    }

    /// Whether this CSR holds a part of an entry that the hart has.
    pub fn has_register(&self, number: u16) -> bool {
        let first = if PMPCFG.contains(&number) {
            4 * (number - PMPCFG.start())
        } else {
            number.wrapping_sub(*PMPADDR.start())
        };
        self.entry(first).is_some()
    }

    /// The addresses that an entry matches, if it matches any.
    pub fn region(&self, entry: u8) -> Option<Range<u64>> {
        self.regions.get(usize::from(entry)).filter(|region| !region.is_empty()).cloned()
    }

    /// Fails with the address to report.
    #[inline]
    pub fn check(&self, address: u32, bytes: u32, needs: Permission, mode: Mode) -> Result<(), (u32, PmpFault)> {
        if self.is_open(mode) { Ok(()) } else { self.check_entries(address, bytes, needs, mode) }
    }

    fn check_entries(&self, address: u32, bytes: u32, needs: Permission, mode: Mode) -> Result<(), (u32, PmpFault)> {
        let (mut start, end) = (u64::from(address), u64::from(address) + u64::from(bytes));
        // Bytes past the end of the address space are unmapped, whatever the entries say.
        while start < end.min(ADDRESS_SPACE) {
            let (entry, addresses) = self.decider(start as u32);
            let is_partial = addresses.end < end.min(ADDRESS_SPACE) && !self.privileges.pmp_checks_words;
            let is_allowed = self.allows(entry, needs, mode);
            if is_partial || !is_allowed {
                let entry = if is_partial { self.first_overlapping(start..end) } else { entry };
                let config = entry.map_or(0, |entry| self.configs[entry]);
                let at = if self.privileges.pmp_checks_words { start as u32 } else { address };
                return Err((at, PmpFault { mode, entry: entry.map(|entry| entry as u8), config, is_partial }));
            }
            start = addresses.end;
        }
        Ok(())
    }

    /// The widest span around `address`.
    pub fn span(&self, address: u32, needs: Permission, mode: Mode) -> PmpSpan {
        let (entry, mut addresses) = self.decider(address);
        let is_allowed = self.allows(entry, needs, mode);
        let alike = |address: u64| {
            let (entry, addresses) = self.decider(address.try_into().ok()?);
            (self.allows(entry, needs, mode) == is_allowed).then_some(addresses)
        };
        while let Some(below) = addresses.start.checked_sub(1).and_then(alike) {
            addresses.start = below.start;
        }
        while let Some(above) = alike(addresses.end) {
            addresses.end = above.end;
        }
        PmpSpan { addresses, is_allowed }
    }

    fn first_overlapping(&self, bytes: Range<u64>) -> Option<usize> {
        self.regions.iter().position(|region| region.start < bytes.end && bytes.start < region.end)
    }

    /// The first entry that matches `address`, and the addresses around it for which that is so.
    fn decider(&self, address: u32) -> (Option<usize>, Range<u64>) {
        let (address, mut around) = (u64::from(address), 0..ADDRESS_SPACE);
        for (entry, region) in self.regions.iter().enumerate() {
            if region.end <= address {
                around.start = around.start.max(region.end);
            } else if address < region.start {
                around.end = around.end.min(region.start);
            } else {
                return (Some(entry), around.start.max(region.start)..around.end.min(region.end));
            }
        }
        (None, around)
    }

    fn allows(&self, entry: Option<usize>, needs: Permission, mode: Mode) -> bool {
        let rights = match (entry.map(|entry| self.configs[entry]), mode) {
            (Some(config), _) if self.mseccfg & MML != 0 => rights_in_lockdown(config, mode),
            (Some(config), Mode::Machine) if config & LOCK == 0 => RWX,
            (Some(config), _) => config,
            (None, _) if self.privileges.pmp_entries == 0 => RWX,
            (None, Mode::User) => 0,
            (None, Mode::Machine) if self.mseccfg & MMWP != 0 => 0,
            (None, Mode::Machine) if self.mseccfg & MML != 0 => R | W,
            (None, Mode::Machine) => RWX,
        };
        rights & needs as u8 != 0
    }

    /// Any `pmpcfg`, any `pmpaddr`, or `mseccfg`.
    pub(crate) fn read(&self, number: u16) -> u32 {
        match number {
            MSECCFG => self.mseccfg,
            _ if PMPCFG.contains(&number) => {
                let bytes = self.configs.as_chunks().0.get(usize::from(number - PMPCFG.start()));
                bytes.copied().map_or(0, u32::from_le_bytes)
            }
            _ => self.entry(number - PMPADDR.start()).map_or(0, |entry| self.address(entry)),
        }
    }

    /// Gives whether that changed anything. A task switch writes most registers with what they hold.
    pub(crate) fn write(&mut self, number: u16, value: u32) -> bool {
        let before = self.registers();
        if number == MSECCFG {
            let may_bypass = !(0..ENTRIES).any(|entry| self.is_locked(entry));
            self.mseccfg = (self.mseccfg | value) & (MML | MMWP) | if may_bypass { value & RLB } else { 0 };
        } else if PMPCFG.contains(&number) {
            for (index, config) in (4 * (number - PMPCFG.start())..).zip(value.to_le_bytes()) {
                self.entry(index).into_iter().for_each(|entry| self.write_config(entry, config));
            }
        } else if let Some(entry) = self.entry(number - PMPADDR.start()) {
            let bounds_next = self.configs.get(entry + 1).is_some_and(|next| next & MATCHING == TOR);
            if !(self.is_locked(entry) || bounds_next && self.is_locked(entry + 1)) {
                self.addresses[entry] = value;
            }
        }
        if !std::mem::take(&mut self.is_untouched) && self.registers() == before {
            return false;
        }
        self.regions = std::array::from_fn(|entry| self.matched_by(entry));
        let spans_all = |mode| {
            let all = PmpSpan { addresses: 0..ADDRESS_SPACE, is_allowed: true };
            Permission::ALL.into_iter().all(|needs| self.span(0, needs, mode) == all)
        };
        let binds_machine = self.mseccfg & (MML | MMWP) != 0 || self.configs.iter().any(|config| config & LOCK != 0);
        let has_no_edge = self.privileges.pmp_checks_words || self.decider(0).1 == (0..ADDRESS_SPACE);
        self.is_open =
            [has_no_edge && (!binds_machine || spans_all(Mode::Machine)), has_no_edge && spans_all(Mode::User)];
        true
    }

    fn entry(&self, index: u16) -> Option<usize> {
        (index < self.privileges.pmp_entries.into()).then_some(index.into())
    }

    fn is_locked(&self, entry: usize) -> bool {
        self.configs[entry] & LOCK != 0 && self.mseccfg & RLB == 0
    }

    /// What the hart lacks, or the specification reserves, is cleared, as Ibex and Hazard3 do it.
    fn write_config(&mut self, entry: usize, value: u8) {
        let lacks_matching = match value & MATCHING {
            TOR => !self.privileges.pmp_tor,
            NA4 => self.privileges.pmp_grain > 0,
            _ => false,
        };
        let mut config = value & (LOCK | RWX | if lacks_matching { 0 } else { MATCHING });
        if config & R == 0 && self.mseccfg & MML == 0 {
            config &= !W;
        }
        let adds_machine_code = self.mseccfg & (MML | RLB) == MML && rights_in_lockdown(config, Mode::Machine) & X != 0;
        if !self.is_locked(entry) && !adds_machine_code {
            self.configs[entry] = config;
        }
    }

    /// The bits of `pmpaddr` below the granularity.
    fn fine_bits(&self) -> u32 {
        (1 << self.privileges.pmp_grain) - 1
    }

    /// `pmpaddr`, as it reads.
    fn address(&self, entry: usize) -> u32 {
        let (written, fine) = (self.addresses[entry], self.fine_bits());
        if self.configs[entry] & MATCHING == NAPOT { written | fine >> 1 } else { written & !fine }
    }

    fn matched_by(&self, entry: usize) -> Range<u64> {
        let word = u64::from(self.address(entry));
        let words = match self.configs[entry] & MATCHING {
            TOR => entry.checked_sub(1).map_or(0, |below| self.addresses[below] & !self.fine_bits()).into()..word,
            NA4 => word..word + 1,
            NAPOT => word & (word + 1)..(word | (word + 1)) + 1,
            _ => 0..0,
        };
        // The registers reach 16 GiB.
        Some(4 * words.start..ADDRESS_SPACE.min(4 * words.end)).filter(|bytes| !bytes.is_empty()).unwrap_or(0..0)
    }
}

/// Under `mseccfg.MML`, a locked entry is for machine mode and any other for user mode, but for the shared encodings.
fn rights_in_lockdown(config: u8, mode: Mode) -> u8 {
    const WX: u8 = W | X;
    let (machine, user) = match (config & LOCK != 0, config & RWX) {
        (false, W) => (R | W, R),
        (false, WX) => (R | W, R | W),
        (true, W) => (X, X),
        (true, WX) => (R | X, X),
        (true, RWX) => (R, R),
        (true, rights) => (rights, 0),
        (false, rights) => (0, rights),
    };
    if mode == Mode::Machine { machine } else { user }
}

#[test]
fn a_span_has_one_verdict_and_ends_where_that_does() {
    use rand::{Rng, SeedableRng};

    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    for _ in 0..500 {
        let (pmp_grain, pmp_checks_words) = (random.random_range(0..3), random.random());
        let mut pmp = Pmp::new(Privileges { pmp_entries: 8, pmp_grain, pmp_checks_words, ..Privileges::default() });
        (0x3b0..0x3b8).for_each(|number| _ = pmp.write(number, random.random_range(0..48)));
        [0x3a0, 0x3a1].into_iter().for_each(|number| _ = pmp.write(number, random.random()));
        pmp.write(MSECCFG, random.random_range(0..4));
        for (needs, mode) in [(Permission::Read, Mode::User), (Permission::Write, Mode::Machine)] {
            let allows = |address: u64, bytes| pmp.check(address as u32, bytes, needs, mode).is_ok();
            for address in 0..256 {
                let PmpSpan { addresses, is_allowed } = pmp.span(address as u32, needs, mode);
                assert!(addresses.contains(&address) && (allows(address, 4) || !pmp.is_open(mode)));
                for bytes in [1, 2, 4].into_iter().filter(|&bytes| address as u32 % 4 + bytes <= 4) {
                    assert_eq!(allows(address, bytes), is_allowed, "{address} in {pmp:?}");
                }
                let outside =
                    [addresses.start.wrapping_sub(1), addresses.end].into_iter().filter(|&it| it < ADDRESS_SPACE);
                outside.for_each(|it| assert_ne!(allows(it, 1), is_allowed, "{address} in {pmp:?}"));
            }
        }
    }
}
