//! Copies of a machine's state, to go back to.
//!
//! Once snapshots are kept, both engines mark the page of every store. A snapshot copies only the marked pages that
//! have changed, and shares all others with the one before, so it costs as much as the guest has lately written.

use std::sync::Arc;

use tickrv_host::Devices;
use tickrv_timing::SideState;

use crate::clock::Clock;
use crate::csr::Csrs;
use crate::graph::Context;
use crate::htif::Htif;
use crate::memory::{Memory, PAGE, Registers};
use crate::system::{History, Polling};
use crate::{Machine, Stop, Trap};

const PAGES_A_TABLE: usize = 256;

struct Page {
    bytes: Box<[u8]>,
    _counted: Arc<()>,
}

/// Pages by number, in two levels. A missing page holds zeros.
#[derive(Clone, Default)]
pub(crate) struct Pages {
    tables: Vec<Option<Arc<Table>>>,
    /// The arrays of state.
    elements: Vec<Arc<Page>>,
    /// Every page holds a reference to this, so its count is that of the pages in all snapshots.
    counter: Arc<()>,
}

type Table = [Option<Arc<Page>>; PAGES_A_TABLE];

fn is_same<T>(a: Option<&Arc<T>>, b: Option<&Arc<T>>) -> bool {
    a.map(Arc::as_ptr) == b.map(Arc::as_ptr)
}

impl Pages {
    fn table(&self, index: usize) -> Option<&Arc<Table>> {
        self.tables.get(index)?.as_ref()
    }

    fn page(&self, number: usize) -> Option<&Arc<Page>> {
        self.table(number / PAGES_A_TABLE)?[number % PAGES_A_TABLE].as_ref()
    }

    fn bytes(&self, number: usize, length: usize) -> &[u8] {
        self.page(number).map_or(&[0; PAGE][..length], |page| &page.bytes)
    }

    /// Makes these the pages of `memory`, which differs from them only where it is marked.
    fn catch_up(&mut self, memory: &mut Memory) {
        let pages =
            bytemuck::cast_slice::<u32, u8>(&memory.elements).chunks(PAGE).enumerate().map(|(number, bytes)| {
                let old = self.elements.get(number).filter(|page| *page.bytes == *bytes).cloned();
                old.unwrap_or_else(|| Arc::new(Page { bytes: bytes.into(), _counted: self.counter.clone() }))
            });
        self.elements = pages.collect();
        for number in memory.take_marked_pages() {
            let (address, length) = memory.page(number);
            let bytes = memory.bytes(address, length);
            if bytes != self.bytes(number, bytes.len()) {
                self.tables.resize(self.tables.len().max(number / PAGES_A_TABLE + 1), None);
                let table = self.tables[number / PAGES_A_TABLE].get_or_insert_with(|| Arc::new([const { None }; _]));
                let page = Page { bytes: bytes.into(), _counted: self.counter.clone() };
                Arc::make_mut(table)[number % PAGES_A_TABLE] = Some(Arc::new(page));
            }
        }
    }

    /// Puts these pages in `memory`, which differs from `current` only where it is marked.
    fn put_back(&self, memory: &mut Memory, current: &Self) {
        for (bytes, page) in
            bytemuck::cast_slice_mut::<u32, u8>(&mut memory.elements).chunks_mut(PAGE).zip(&self.elements)
        {
            bytes.copy_from_slice(&page.bytes);
        }
        let tables = 0..self.tables.len().max(current.tables.len());
        let unshared = (tables.filter(|&index| !is_same(self.table(index), current.table(index))))
            .flat_map(|index| index * PAGES_A_TABLE..(index + 1) * PAGES_A_TABLE)
            .filter(|&number| !is_same(self.page(number), current.page(number)));
        for number in memory.take_marked_pages().into_iter().chain(unshared) {
            let (address, length) = memory.page(number);
            let bytes = self.bytes(number, length as usize);
            if bytes != memory.bytes(address, length) {
                memory.put(address, bytes);
            }
        }
        memory.take_marked_pages();
    }
}

/// A machine's hart, memory and devices between two instructions. It does not hold the host's files and streams.
pub struct Snapshot {
    pages: Pages,
    registers: Box<Registers>,
    pc: u32,
    context: Context,
    clock: Clock,
    csrs: Csrs,
    devices: Devices,
    polling: Polling,
    htif: Option<Htif>,
    history: History,
    side: SideState,
    tags: Box<[u32]>,
    sleeping: bool,
    asleep_since: Option<u64>,
    handling: Option<Trap>,
    registers_at_trap: [u32; 32],
    stop: Option<Stop>,
    log_position: u64,
    next_poll: u64,
    slept: u64,
    skipped: u64,
}

impl Snapshot {
    pub fn cycles(&self) -> u64 {
        self.clock.cycles()
    }

    /// How many requests to the host came before it.
    pub fn log_position(&self) -> u64 {
        self.log_position
    }
}

impl Machine {
    /// The first one is best taken before the first run: any later, it has to look at all of memory.
    pub fn snapshot(&mut self) -> Snapshot {
        if self.pages.is_none() {
            self.system.memory.mark_stores(self.cycles() > 0);
            self.system.host.console.start_replay_log();
            self.forget_code();
        }
        let (system, pages) = (&mut self.system, self.pages.get_or_insert_default());
        pages.catch_up(&mut system.memory);
        Snapshot {
            pages: pages.clone(),
            registers: Box::new(*system.memory.registers()),
            pc: self.key.pc(),
            context: *self.graph.context(self.key),
            clock: system.clock,
            csrs: system.csrs.clone(),
            polling: system.polling,
            devices: system.devices.clone(),
            htif: system.htif,
            history: system.history,
            side: system.side.clone(),
            tags: system.memory.tags().into(),
            sleeping: system.sleeping,
            asleep_since: self.asleep_since,
            handling: system.handling,
            registers_at_trap: system.registers_at_trap,
            stop: system.stop,
            log_position: system.host.console.replay_log().map_or(0, |log| log.position()),
            next_poll: self.next_poll,
            slept: self.slept,
            skipped: self.skipped,
        }
    }

    /// Goes to one of this machine's snapshots. Until it has caught up, the guest's calls to the host are answered from
    /// the [replay log](tickrv_host::ReplayLog), so nothing is printed, read or written twice. A breakdown or an
    /// observer is not taken back.
    ///
    /// # Panics
    /// If the snapshot is another machine's.
    pub fn restore(&mut self, snapshot: &Snapshot) {
        let is_own = |pages: &Pages| Arc::ptr_eq(&pages.counter, &snapshot.pages.counter);
        let current = self.pages.replace(snapshot.pages.clone()).filter(is_own).expect("a snapshot of this machine");
        let system = &mut self.system;
        snapshot.pages.put_back(&mut system.memory, &current);
        *system.memory.registers_mut() = *snapshot.registers;
        (system.clock, system.csrs) = (snapshot.clock, snapshot.csrs.clone());
        (system.devices, system.htif) = (snapshot.devices.clone(), snapshot.htif);
        (system.history, system.polling) = (snapshot.history, snapshot.polling);
        (system.sleeping, system.stop) = (snapshot.sleeping, snapshot.stop);
        (system.handling, system.registers_at_trap) = (snapshot.handling, snapshot.registers_at_trap);
        system.host.console.replay_log_mut().into_iter().for_each(|log| log.seek(snapshot.log_position));
        system.rights.note_change_of_pmp();
        system.side = snapshot.side.clone();
        system.memory.tags_mut().copy_from_slice(&snapshot.tags);
        system.clock.set_deadline(0);
        system.watch.forget_stops();
        (self.next_poll, self.slept, self.skipped) = (snapshot.next_poll, snapshot.slept, snapshot.skipped);
        (self.asleep_since, self.last_iteration) = (snapshot.asleep_since, None);
        self.enter(snapshot.pc, snapshot.context);
    }

    /// About how much memory all of this machine's snapshots hold.
    pub fn snapshot_bytes(&self) -> usize {
        self.pages.as_ref().map_or(0, |pages| Arc::strong_count(&pages.counter) * PAGE)
    }
}
