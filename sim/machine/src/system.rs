//! All that an instruction can read or change, and the slow path to memory and devices.

use tickrv_board::MachineFile;
use tickrv_host::{Devices, Host, Surroundings};
use tickrv_image::Program;
use tickrv_isa::{Extensions, Width};
use tickrv_timing::SideState;

use crate::clock::Clock;
use crate::csr::Csrs;
use crate::follow::Following;
use crate::htif::Htif;
use crate::memory::{FIRST_STATE, Memory, Region, RegionKind};
use crate::rights::RightsTable;
use crate::watch::Watch;
use crate::{AccessFault, Stop, Trap};

pub(crate) struct System {
    pub memory: Memory,
    pub clock: Clock,
    pub csrs: Csrs,
    pub rights: RightsTable,
    pub devices: Devices,
    pub polling: Polling,
    /// Whether a test bench may still send input or set a pin.
    pub is_driven: bool,
    /// In lock-step with another hart.
    pub following: Option<Box<Following>>,
    pub host: Host,
    pub htif: Option<Htif>,
    pub extensions: Extensions,
    /// The bits that must be clear in a jump's target.
    pub misaligned_pc: u32,
    /// Caches and the branch predictor.
    pub side: SideState,
    /// Waiting in `wfi`.
    pub sleeping: bool,
    /// The trap whose handler is running.
    pub handling: Option<Trap>,
    pub registers_at_trap: [u32; 32],
    pub watch: Watch,
    pub stop: Option<Stop>,
    pub history: History,
    /// The word of state that holds the reservation of `lr.w`.
    pub reservation: Option<usize>,
}

/// What has happened in a run that may explain its end.
#[derive(Clone, Copy, Default)]
pub(crate) struct History {
    pub resets: u64,
    /// The exceptions, other than `ecall`, that have reached a handler, and the first with x0 to x31 as they then were.
    pub exceptions: u64,
    pub first_exception: Option<(Trap, [u32; 32])>,
    /// See [`crate::Machine::early_mret`].
    pub early_mret: Option<u32>,
}

/// The latest reads of a device, which were all of one address, with no write since.
#[derive(Clone, Copy, Default)]
pub(crate) struct Polling {
    pub address: u32,
    pub reads: u32,
    pub last_cycle: u64,
}

/// Where an access goes, once it is known to be allowed.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub region: Region,
    pub wait: u8,
}

impl Route {
    pub fn is_device(&self) -> bool {
        matches!(self.region.kind, RegionKind::Device(_))
    }
}

impl System {
    /// Whoever runs after a trap, or after the return from one, must not inherit the reservation of the code before.
    pub fn drop_reservation(&mut self) {
        if let Some(slot) = self.reservation {
            self.memory.registers_mut().words[usize::from(FIRST_STATE) + slot] = 0;
        }
    }

    /// Does what `mret` at `pc` does, and gives the address to return to.
    pub fn leave_trap(&mut self, pc: u32) -> u32 {
        self.handling = None;
        self.note_return();
        self.drop_reservation();
        self.pop_status(pc);
        self.mepc()
    }

    /// For one of the hart's accesses. Fails with the first address that is at fault.
    #[inline(always)]
    pub fn route(&self, address: u32, width: Width, writing: bool) -> Result<Route, (u32, AccessFault)> {
        self.check_access(address, width.bytes(), writing)?;
        self.route_on_bus(address, width, writing)
    }

    /// The same, for an access that the hart's protection does not bind.
    #[inline(always)]
    pub fn route_on_bus(&self, address: u32, width: Width, writing: bool) -> Result<Route, (u32, AccessFault)> {
        let first = self.route_within_region(address, width, writing)?;
        if u64::from(address) + u64::from(width.bytes()) <= first.region.end {
            return Ok(first);
        }
        let beyond = u32::try_from(first.region.end).map_err(|_| (0, AccessFault::Unmapped))?;
        let second = self.route_within_region(beyond, width, writing)?;
        if first.is_device() || second.is_device() {
            return Err((address, AccessFault::Device));
        }
        Ok(Route { wait: first.wait.max(second.wait), ..first })
    }

    // Inlined, as its callers are: a result that comes back through memory stalls the host on every device access.
    #[inline(always)]
    fn route_within_region(&self, address: u32, width: Width, writing: bool) -> Result<Route, (u32, AccessFault)> {
        let &region = self.memory.region_at(address).ok_or((address, AccessFault::Unmapped))?;
        match region.kind {
            RegionKind::Memory { writable: false, .. } if writing => Err((address, AccessFault::ReadOnly)),
            RegionKind::Memory { data_wait, .. } => Ok(Route { region, wait: data_wait }),
            RegionKind::Device(index) => {
                let access = (address - region.start, width);
                let wait = self.devices.admit(index, access, writing, self.clock.cycles(), &self.memory);
                Ok(Route { region, wait: wait.ok_or((address, AccessFault::Device))? })
            }
        }
    }

    /// Lets devices act, and pulls the deadline to now if they have left anything for
    /// [`crate::Machine::handle_events`].
    #[inline]
    pub fn with_devices<T>(&mut self, act: impl FnOnce(&mut Devices, &mut Surroundings<'_>) -> T) -> T {
        let mut outside = Surroundings { cycles: self.clock.cycles(), host: &mut self.host, memory: &mut self.memory };
        let result = act(&mut self.devices, &mut outside);
        if self.devices.requests().attention {
            self.clock.set_deadline(0);
        }
        result
    }

    /// Reads memory that a route has been found to.
    #[inline]
    pub fn peek(&self, address: u32, width: Width) -> u32 {
        match *self.memory.bytes(address, width.bytes()) {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]),
            [a, b] => u16::from_le_bytes([a, b]).into(),
            ref bytes => bytes[0].into(),
        }
    }

    #[inline]
    pub fn load(&mut self, route: Route, address: u32, width: Width) -> u32 {
        let RegionKind::Device(index) = route.region.kind else { return self.peek(address, width) };
        let reads = if self.polling.address == address { self.polling.reads.saturating_add(1) } else { 1 };
        self.polling = Polling { address, reads, last_cycle: self.clock.cycles() };
        self.with_devices(|devices, outside| devices.read(index, address - route.region.start, width, outside))
    }

    /// Gives whether the store was to `tohost`, after which the deadline must be worked out anew.
    #[inline]
    pub fn store(&mut self, route: Route, address: u32, width: Width, value: u32) -> bool {
        if let RegionKind::Device(index) = route.region.kind {
            self.polling.reads = 0;
            self.with_devices(|devices, outside| {
                devices.write(index, address - route.region.start, width, value, outside)
            });
            return false;
        }
        self.memory.put(address, &value.to_le_bytes()[..width.bytes() as usize]);
        self.note_htif_store(address, width)
    }
}

/// Whether `mtvec` resets to a table at address 0, and the program, which starts at `entry`, has put one there.
pub(crate) fn has_vectors_at_zero(board: &MachineFile, program: &Program, entry: u32) -> bool {
    // The first segment of an ELF file may begin with the file's headers.
    let is_section = program.sections().is_empty() || program.section_at(0).is_some();
    let is_loaded = program.segments.iter().any(|it| it.address == 0 && it.bytes.iter().take(2).any(|&byte| byte != 0));
    board.quirks.has_reset_vectors && entry != 0 && is_section && is_loaded
}
