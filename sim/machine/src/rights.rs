//! What the hart's privilege and the PMP allow, in the form that the engines want: a few spans of addresses.
//!
//! Each different set of rights has a number, which is part of the key of decoded code. So code is compiled with its
//! task's bounds as constants, and a switch of tasks only changes which code runs.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tickrv_image::ADDRESS_SPACE;

use crate::Mode;
use crate::pmp::{Permission, Pmp, PmpRegisters};

/// With this many known, all are forgotten, and decoded code with them.
const MOST_KNOWN: usize = 1 << 12;

/// The default is that of machine mode, with nothing refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RightsId(u16);

impl RightsId {
    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }
}

/// All that rights depend on besides the PMP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Privilege {
    pub mode: Mode,
    /// The mode whose rights loads and stores have.
    pub data_mode: Mode,
    /// `mstatus.MPRV` and, while that is set, `MPP`.
    pub status: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rights {
    pub(crate) privilege: Privilege,
    executable: Vec<Range<u64>>,
    /// What may be read, and whether it may be written too.
    data: Vec<(Range<u64>, bool)>,
    /// Whether an access that crosses a word's end can be refused for straddling two entries.
    pub(crate) has_edges: bool,
}

fn allowed(pmp: &Pmp, needs: Permission, mode: Mode, within: Range<u64>) -> impl Iterator<Item = (Range<u64>, bool)> {
    let mut start = within.start;
    std::iter::from_fn(move || {
        let span = (start < within.end).then(|| pmp.span(start as u32, needs, mode))?;
        let end = span.addresses.end.min(within.end);
        Some((std::mem::replace(&mut start, end)..end, span.is_allowed))
    })
}

impl Rights {
    fn new(pmp: &Pmp, privilege: Privilege) -> Self {
        let Privilege { mode, data_mode, .. } = privilege;
        let spans = |needs, mode| allowed(pmp, needs, mode, 0..ADDRESS_SPACE).filter(|it| it.1).map(|it| it.0);
        let data = spans(Permission::Read, data_mode).flat_map(|it| allowed(pmp, Permission::Write, data_mode, it));
        let (executable, has_edges) = (spans(Permission::Execute, mode).collect(), !pmp.is_open(data_mode));
        Self { privilege, executable, data: data.collect(), has_edges }
    }

    pub(crate) fn may_execute(&self, pc: u32, length: u8) -> bool {
        let start = u64::from(pc);
        self.executable.iter().any(|span| span.start <= start && start + u64::from(length) <= span.end)
    }

    /// Whether every aligned load and store is allowed.
    pub fn allows_all_data(&self) -> bool {
        self.data == [(0..ADDRESS_SPACE, true)]
    }

    /// Where loads, or stores, are allowed.
    pub fn spans(&self, is_store: bool) -> impl Iterator<Item = Range<u64>> {
        self.data.iter().filter(move |(_, is_writable)| *is_writable || !is_store).map(|(span, _)| span.clone())
    }

    /// The span that holds `address`, and whether it may be written.
    pub(crate) fn data_at(&self, address: u32) -> Option<(Range<u64>, bool)> {
        self.data.iter().find(|(span, _)| span.contains(&address.into())).cloned()
    }
}

pub(crate) struct RightsTable {
    all: Vec<Rights>,
    ids: FxHashMap<Rights, RightsId>,
    /// An RTOS writes the same few configurations again and again.
    by_registers: FxHashMap<(PmpRegisters, Privilege), RightsId>,
    /// The answers since the PMP last changed.
    recent: Vec<(Privilege, RightsId)>,
}

impl RightsTable {
    pub fn new() -> Self {
        let open = Rights::new(&Pmp::new(Default::default()), Privilege::default());
        let ids = [(open.clone(), RightsId::default())].into_iter().collect();
        Self { all: vec![open], ids, by_registers: FxHashMap::default(), recent: Vec::new() }
    }

    #[inline]
    pub fn get(&self, id: RightsId) -> &Rights {
        &self.all[id.index()]
    }

    pub fn is_full(&self) -> bool {
        self.all.len() >= MOST_KNOWN
    }

    pub fn note_change_of_pmp(&mut self) {
        self.recent.clear();
    }

    #[inline]
    pub fn find(&mut self, pmp: &Pmp, privilege: Privilege) -> RightsId {
        if privilege == Privilege::default() && pmp.is_open(Mode::Machine) {
            return RightsId::default();
        }
        self.recent.iter().find(|it| it.0 == privilege).map(|it| it.1).unwrap_or_else(|| self.search(pmp, privilege))
    }

    #[inline(never)]
    fn search(&mut self, pmp: &Pmp, privilege: Privilege) -> RightsId {
        if self.by_registers.len() >= MOST_KNOWN {
            self.by_registers.clear();
        }
        let id = *self.by_registers.entry((pmp.registers(), privilege)).or_insert_with(|| {
            *self.ids.entry(Rights::new(pmp, privilege)).or_insert_with_key(|rights| {
                self.all.push(rights.clone());
                RightsId(self.all.len() as u16 - 1)
            })
        });
        self.recent.push((privilege, id));
        id
    }
}
