//! Repeats an instruction's access to a device. Drivers use one register again and again from the same instruction,
//! and then all that the slow path worked out the first time still holds: the route, the outcome and the edge.

use smallvec::SmallVec;
use tickrv_isa::register::{self, Register};
use tickrv_isa::{Class, Node, Size};
use tickrv_timing::{DataAccess, Lookup, MemoryAccess, Outcome, SideOutcome};

use crate::Machine;
use crate::graph::{EdgeId, InsnId};
use crate::memory::RegionKind;
use crate::system::Route;

const SLOTS: usize = 128;

/// A standard load or store. They all add an immediate to a register.
#[derive(Clone, Copy)]
pub(crate) struct PlainAccess {
    pub base: Register,
    pub offset: u32,
    pub size: Size,
    pub is_store: bool,
    is_signed: bool,
    data: Register,
}

struct DeviceAccess {
    id: InsnId,
    generation: u64,
    access: PlainAccess,
    address: u32,
    route: Route,
    edge: EdgeId,
    /// The addresses that the instruction looks up in the instruction cache.
    fetches: SmallVec<[u32; 4]>,
}

/// The last access of some instructions, direct-mapped.
#[derive(Default)]
pub(crate) struct DeviceAccesses(Vec<Option<DeviceAccess>>);

impl Machine {
    pub(crate) fn plain_access(&self, id: InsnId) -> Option<PlainAccess> {
        let insn = self.graph.insn(id);
        let decoded = insn.decoded.ok()?;
        let (class, body) = self.isa.behaviour(decoded.id);
        let is_custom = self.isa.extensions[usize::from(self.isa.instruction(decoded.id).extension)].is_custom;
        if is_custom || !matches!(class, Class::Load | Class::Store) || body.writes_state() {
            return None;
        }
        let offset = body.nodes.iter().find_map(|node| match *node {
            Node::Field(operand) => Some(decoded.operands[usize::from(operand)]),
            _ => None,
        })?;
        let (size, is_store, is_signed, data) = body.nodes.iter().find_map(|node| match *node {
            Node::Load { size, signed, .. } => Some((size, false, signed, insn.issue.destination?)),
            Node::Store { size, .. } => Some((size, true, false, insn.issue.sources[1]?)),
            _ => None,
        })?;
        Some(PlainAccess { base: insn.issue.sources[0]?, offset, size, is_store, is_signed, data })
    }

    /// Call when the slow path has run an instruction that reached a device.
    pub(crate) fn note_device_access(&mut self, id: InsnId, (address, route): (u32, Route), edge: EdgeId) {
        let (insn, outcome) = (self.graph.insn(id), self.graph.edge(edge).outcome);
        let Some(access) = self.plain_access(id).filter(|it| !register::is_float(it.data)) else { return };
        let is_cached = self.system.side.data.is_some() && !access.is_store;
        let data = if is_cached { DataAccess::Uncached } else { DataAccess::Hit };
        let usual =
            Outcome { data_wait: route.wait, side: SideOutcome { data, ..Default::default() }, ..Default::default() };
        if outcome != usual || insn.has_formula || insn.moves_stack {
            return;
        }
        let pc = insn.key.pc();
        let fetch = |lookup| match lookup {
            Lookup::Fetch(offset) => Some(pc.wrapping_add_signed(offset)),
            Lookup::FlushInstructions | Lookup::FlushData => None,
        };
        let Some(fetches) = self.graph.lookups(&self.core, id, outcome).iter().copied().map(fetch).collect() else {
            return;
        };
        self.device_accesses.0.resize_with(SLOTS, || None);
        self.device_accesses.0[id.index() % SLOTS] =
            Some(DeviceAccess { id, generation: self.generation, access, address, route, edge, fetches });
    }

    /// Runs the instruction, if it does what it did last time.
    #[inline]
    pub(crate) fn repeat_device_access(&mut self, id: InsnId) -> Option<EdgeId> {
        let last = self.device_accesses.0.get(id.index() % SLOTS)?.as_ref()?;
        let DeviceAccess { access, address, route, edge, .. } = *last;
        let (system, width) = (&mut self.system, access.size.width());
        let words = &system.memory.registers().words;
        let RegionKind::Device(device) = route.region.kind else { return None };
        let is_same = (last.id, last.generation) == (id, self.generation)
            && words[usize::from(access.base)].wrapping_add(access.offset) == address
            && !system.has_stops()
            && system.side.holds_code(system.memory.tags(), &last.fetches);
        if !is_same {
            return None;
        }
        let (value, place) = (words[usize::from(access.data)], (address - route.region.start, width));
        system.devices.admit(device, place, access.is_store, system.clock.cycles(), &system.memory)?;
        if access.is_store {
            system.store(route, address, width, width.truncate(value));
            system.side.note_store(MemoryAccess { address, size: width.bytes() });
        } else {
            let value = system.load(route, address, width);
            if access.data != register::ZERO {
                system.memory.registers_mut().words[usize::from(access.data)] =
                    if access.is_signed { width.sign_extend(value) } else { value };
            }
        }
        self.follow(edge);
        if self.system.memory.has_changed_code() {
            self.reschedule();
        }
        Some(edge)
    }
}
