//! Lets another hart, such as a core's RTL, decide what the architecture leaves open: when an interrupt is taken, what a
//! device or a counter returns, and whether the bus answers.

use std::ops::RangeInclusive;

use tickrv_host::{Bus, Device};
use tickrv_isa::Width;

use crate::csr::{MCAUSE, MTVAL, trap_word};
use crate::interrupts::EXTERNAL_PENDING;
use crate::memory::{Region, RegionKind};
use crate::system::{Route, System};
use crate::{AccessFault, Machine, Retired, cause, picorv32};

/// The counters, the machine's identity, and what shows interrupt lines.
const OUTSIDE_CSRS: [RangeInclusive<u16>; 6] =
    [0xb00..=0xb9f, 0xc00..=0xc9f, 0xf11..=0xf15, 0x301..=0x301, 0x344..=0x344, EXTERNAL_PENDING..=EXTERNAL_PENDING];

/// What the other hart says of the next instruction.
#[derive(Clone, Copy, Default)]
pub struct Reported {
    pub traps: bool,
    /// The value that it wrote to a register.
    pub result: Option<u32>,
    /// An address, and the four bytes that it read from there on.
    pub loaded: Option<(u32, u32)>,
}

pub(crate) struct Following {
    pub reported: Reported,
    /// Beyond [`OUTSIDE_CSRS`].
    csrs: Vec<u16>,
    /// The device that answers wherever no other does.
    default_device: usize,
    /// While `mcause` is only a guess: the interrupts that it may stand for, and whether for an exception too.
    possible_causes: Option<(u32, bool)>,
    pub counts: Followed,
}

/// How often something has taken as long as the other hart's surroundings decided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Followed {
    pub device_accesses: u64,
    pub interrupts: u64,
    pub sleeps: u64,
}

/// Ignores writes, and reads as zero.
#[derive(Clone)]
pub struct NullDevice;

impl Device for NullDevice {
    fn read(&mut self, _offset: u32, _size: u8, _bus: &mut Bus) -> u32 {
        0
    }

    fn write(&mut self, _offset: u32, _size: u8, _value: u32, _bus: &mut Bus) {}

    fn snapshot(&self) -> Box<dyn Device> {
        Box::new(Self)
    }
}

impl Following {
    /// Where an access goes that this machine's own bus would answer with `own`.
    pub fn route(
        &mut self,
        address: u32,
        width: Width,
        own: Result<Route, (u32, AccessFault)>,
    ) -> Result<Route, (u32, AccessFault)> {
        let route = match own {
            Ok(route) if !route.is_device() => return own,
            Err((_, AccessFault::Protected(_))) => return own,
            _ if self.reported.traps => return own.and(Err((address, AccessFault::Device))),
            Ok(route) => route,
            Err(_) => {
                let (end, kind) =
                    (u64::from(address) + u64::from(width.bytes()), RegionKind::Device(self.default_device));
                Route { region: Region { start: address, end, kind }, wait: 0 }
            }
        };
        self.counts.device_accesses += 1;
        Ok(route)
    }

    /// What a load from a device gives.
    pub fn load(&self, address: u32, width: Width) -> u32 {
        let in_lanes = |(start, bytes): (u32, u32)| bytes.checked_shr(address.wrapping_sub(start).checked_mul(8)?);
        width.truncate(self.reported.loaded.and_then(in_lanes).or(self.reported.result).unwrap_or(0))
    }

    pub fn note_trap(&mut self) {
        self.possible_causes = None;
    }
}

impl System {
    fn is_outside_csr(&self, number: u16) -> bool {
        OUTSIDE_CSRS.iter().any(|range| range.contains(&number))
            || self.csrs.picorv32.is_some() && picorv32::OUTSIDE_CSRS.contains(&number)
            || self.following.as_ref().is_some_and(|following| following.csrs.contains(&number))
    }

    /// The value of a CSR, if that is for the other hart to say. `own` is this hart's, if it has the CSR.
    pub fn follow_csr(&mut self, number: u16, own: Option<u32>) -> Option<u32> {
        let Following { reported, possible_causes, .. } = **self.following.as_ref()?;
        if self.is_outside_csr(number) {
            return (!reported.traps).then(|| reported.result.or(own).unwrap_or(0));
        }
        let ((interrupts, may_be_exception), value) = (possible_causes?, reported.result?);
        let is_possible = match (number, value.checked_sub(cause::INTERRUPT)) {
            (MCAUSE, Some(bit)) => interrupts.checked_shr(bit).is_some_and(|bits| bits & 1 != 0),
            (MCAUSE | MTVAL, _) => may_be_exception,
            _ => false,
        };
        is_possible.then(|| self.set_word(trap_word(number), value)).map(|()| value)
    }

    /// The bits of the interrupts that are enabled, and whose handler is at this address.
    fn interrupts_to(&self, handler: u32) -> u32 {
        let leads_there = |bit: &u32| match &self.csrs.picorv32 {
            Some(unit) => *bit == cause::EXTERNAL_INTERRUPT & 31 && unit.may_interrupt_to(handler),
            None => self.csrs.mie >> bit & 1 != 0 && self.csrs.vector(cause::INTERRUPT | bit) == handler,
        };
        (0..32).filter(|_| self.interrupts_enabled()).filter(leads_there).fold(0, |bits, bit| bits | 1 << bit)
    }
}

impl Machine {
    /// From now on the hart never sleeps or falls idle, and takes only the interrupts that it is told to. Before each
    /// step, [`Self::report`] must say what the other hart did. `csrs` are further ones whose values that decides.
    pub fn start_following(&mut self, csrs: Vec<u16>) {
        let default_device = self.system.devices.attach(Box::new(NullDevice));
        let following = Following {
            reported: Reported::default(),
            csrs,
            default_device,
            possible_causes: None,
            counts: Followed::default(),
        };
        self.system.following = Some(Box::new(following));
        self.forget_code();
        self.set_pc(self.pc());
    }

    pub fn stop_following(&mut self) {
        self.system.following = None;
        self.forget_code();
        self.resume_after_change();
    }

    #[inline]
    pub fn report(&mut self, reported: Reported) {
        self.system.following.iter_mut().for_each(|following| following.reported = reported);
    }

    /// Whether the other hart decides the value of this CSR.
    pub fn follows_csr(&self, number: u16) -> bool {
        self.system.following.is_some() && self.system.is_outside_csr(number)
    }

    #[inline]
    pub fn followed(&self) -> Followed {
        self.system.following.as_ref().map_or_else(Followed::default, |following| following.counts)
    }

    /// Takes an interrupt whose handler is at this address, unless none is enabled, and gives whether it did. If several
    /// are, or if it `may_be_exception` instead, the other hart's read of `mcause` settles which it was.
    pub fn follow_interrupt(&mut self, handler: u32, may_be_exception: bool, record: &mut Retired) -> bool {
        let interrupts = self.system.interrupts_to(handler);
        if interrupts == 0 || self.system.following.is_none() || self.system.stop.is_some() {
            return false;
        }
        let may_be_exception = may_be_exception && self.system.csrs.vector(0) == handler;
        record.begin(self.pc(), self.cycles());
        self.take_interrupt(cause::INTERRUPT | interrupts.ilog2(), Some(record));
        if let Some(following) = &mut self.system.following {
            following.possible_causes = Some((interrupts, may_be_exception));
            following.counts.interrupts += 1;
        }
        self.system.clock.set_deadline(0);
        record.trap.is_some()
    }
}
