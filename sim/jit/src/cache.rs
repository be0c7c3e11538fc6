//! The code cache: compiles regions, finds their entry points, and drops them.

use rustc_hash::{FxHashMap, FxHashSet};
use tickrv_machine::Machine;
use tickrv_machine::graph::{InsnId, Key};
use tickrv_machine::memory::PAGE;

use crate::arena::Arena;
use crate::backend::{Backend, Compiled, EntryPoint, Helpers, UnitId};
use crate::cranelift::Cranelift;
use crate::ir::{Exit, Function};
use crate::jump_cache::JumpCache;
use crate::lower::lower;
use crate::region::{Kind, Region, Selector, Tier, TraitTable};
use crate::{Options, Statistics};

/// An optimised region that is this large is jumped to, and not copied into others.
const SHARED_SIZE: usize = 300;

/// A compiled region.
pub struct Unit {
    pub root: InsnId,
    pub tier: Tier,
    /// How often its root has been compiled in this tier, and how many side exits it has taken since.
    pub attempts: u32,
    pub side_exits: u32,
    pub exits: Box<[Exit]>,
    /// The instructions that it was made from.
    pub insns: Box<[InsnId]>,
    address: usize,
    entries: Box<[Key]>,
}

pub struct CodeCache {
    pub backend: Box<dyn Backend>,
    pub jump_cache: JumpCache,
    /// The machine's, when the code was compiled.
    pub generation: u64,
    /// Whether any code uses the host's float flags.
    pub uses_host_flags: bool,
    /// How often code has been evicted for want of room.
    pub evictions: u32,
    arena: Arena,
    units: Vec<Option<Unit>>,
    free_units: Vec<UnitId>,
    entries: FxHashMap<Key, (EntryPoint, UnitId)>,
    /// The units with instructions on each page. Some may have been dropped.
    pages: FxHashMap<u32, Vec<UnitId>>,
    /// Where the guest has overwritten code. What it has put there is not copied into its callers.
    rewritten: FxHashSet<u32>,
    traits: TraitTable,
    function: Function,
    compiled: Compiled,
}

fn backend(options: Options, arena: &mut Arena, helpers: Helpers) -> Option<Box<dyn Backend>> {
    #[cfg(all(target_arch = "x86_64", unix))]
    if !options.cranelift && crate::x64::is_supported() {
        return Some(Box::new(crate::x64::X64::new(arena, helpers, options)?));
    }
    let _ = (options, arena);
    Some(Box::new(Cranelift::new(helpers)?))
}

fn insns_of(region: &Region) -> Box<[InsnId]> {
    let mut insns: Vec<InsnId> = region.vertices.iter().map(|vertex| vertex.insn).collect();
    for vertex in &region.vertices {
        if let Kind::Converted(conversion) = &vertex.kind {
            insns.extend(conversion.arms.iter().flatten());
        }
        insns.extend(vertex.surcharge().and_then(|it| it.twin).map(|twin| twin.insn));
    }
    insns.into()
}

impl CodeCache {
    /// `None` if this host cannot run compiled code.
    pub fn new(options: Options, machine: &Machine, helpers: Helpers) -> Option<Self> {
        let mut arena = Arena::new(options.code_bytes)?;
        let backend = backend(options, &mut arena, helpers)?;
        arena.seal()?;
        arena.rewind();
        Some(Self {
            backend,
            jump_cache: JumpCache::new(),
            generation: machine.generation(),
            uses_host_flags: false,
            evictions: 0,
            arena,
            units: Vec::new(),
            free_units: Vec::new(),
            entries: FxHashMap::default(),
            pages: FxHashMap::default(),
            rewritten: FxHashSet::default(),
            traits: TraitTable::default(),
            function: Function::default(),
            compiled: Compiled::default(),
        })
    }

    /// Throws all code away, once the machine has done so with its graph.
    pub fn reset(&mut self, machine: &Machine) {
        self.entries.drain().for_each(|(key, _)| self.jump_cache.remove(key));
        self.backend.reset();
        self.arena.rewind();
        self.units.clear();
        self.free_units.clear();
        self.pages.clear();
        self.rewritten.clear();
        self.generation = machine.generation();
    }

    pub fn unit(&mut self, id: UnitId) -> &mut Unit {
        self.units[usize::from(id.0)].as_mut().expect("only a unit that has not been dropped can run")
    }

    pub fn owner(&self, key: Key) -> Option<&Unit> {
        self.units[usize::from(self.entries.get(&key)?.1.0)].as_ref()
    }

    #[inline]
    pub fn entry(&mut self, key: Key) -> Option<EntryPoint> {
        self.jump_cache.get(key).or_else(|| {
            let &(entry, _) = self.entries.get(&key)?;
            self.jump_cache.insert(key, entry);
            Some(entry)
        })
    }

    /// Call before compiled code runs. `None` if it must not.
    #[inline]
    pub fn seal(&mut self) -> Option<()> {
        self.arena.seal()
    }

    /// Compiles a region from `root`. No compiled code may be running.
    pub fn compile(
        &mut self,
        machine: &mut Machine,
        root: InsnId,
        tier: Tier,
        statistics: &mut Statistics,
    ) -> Option<UnitId> {
        let region = self.lower(machine, root, tier);
        let id = self.new_unit(machine);
        let is_placed = self.place(machine, id);
        if is_placed.is_none() {
            self.free_units.push(id);
            return None;
        }
        let insns = insns_of(&region);
        let mut last_page = None;
        for &insn in &insns {
            let page = machine.graph().insn(insn).key.pc() / PAGE as u32;
            if last_page.replace(page) != Some(page) {
                let units = self.pages.entry(page).or_default();
                units.extend((!units.contains(&id)).then_some(id));
            }
        }
        let entries = self.publish(machine, id, tier);
        let (exits, address) = (self.function.exits[..].into(), is_placed?);
        self.uses_host_flags |= self.function.uses_host_flags;
        statistics.regions += 1;
        statistics.instructions += insns.len() as u64;
        statistics.code_bytes += self.compiled.bytes.len() as u64;
        self.units[usize::from(id.0)] =
            Some(Unit { root, tier, attempts: 0, side_exits: 0, exits, insns, address, entries });
        Some(id)
    }

    fn lower(&mut self, machine: &mut Machine, root: InsnId, tier: Tier) -> Region {
        let mut traits = std::mem::take(&mut self.traits);
        let region = loop {
            let is_shared = |key: Key| {
                let is_large = |unit: &Unit| unit.tier == Tier::Optimised && unit.insns.len() >= SHARED_SIZE;
                tier == Tier::Baseline || self.owner(key).is_some_and(is_large)
            };
            let region = Selector::new(machine, &mut traits, tier, &is_shared, &self.rewritten).select(root);
            match lower(machine, &region, self.backend.floats(), &mut self.function) {
                Ok(()) => break region,
                Err(too_large) => traits.get(machine.isa(), too_large).is_lowerable = false,
            }
        };
        self.traits = traits;
        region
    }

    fn new_unit(&mut self, machine: &mut Machine) -> UnitId {
        while self.free_units.is_empty() && self.units.len() > u16::MAX.into() {
            self.evict_segment(machine);
        }
        self.free_units.pop().unwrap_or_else(|| {
            self.units.push(None);
            UnitId((self.units.len() - 1) as u16)
        })
    }

    /// Generates the function's code and puts it in the arena. Gives its address.
    fn place(&mut self, machine: &mut Machine, id: UnitId) -> Option<usize> {
        self.backend.compile(&self.function, id, self.arena.address(), &mut self.compiled)?;
        if !self.arena.has_room(self.compiled.bytes.len()) {
            self.evict_segment(machine);
            self.backend.compile(&self.function, id, self.arena.address(), &mut self.compiled)?;
        }
        let address = self.arena.address();
        self.arena.add(&self.compiled.bytes).map(|()| address)
    }

    /// Gives the keys that the new code now serves. Those of other optimised code stay with it, but for the root.
    fn publish(&mut self, machine: &mut Machine, id: UnitId, tier: Tier) -> Box<[Key]> {
        let mut keys = Vec::with_capacity(self.compiled.entries.len());
        for (index, &(key, entry)) in self.compiled.entries.iter().enumerate() {
            if index == 0
                || self
                    .owner(key)
                    .map_or(!keys.contains(&key), |it| (it.tier, tier) == (Tier::Baseline, Tier::Optimised))
            {
                self.entries.insert(key, (entry, id));
                self.jump_cache.remove(key);
                self.backend.link(key, Some((entry, tier)));
                machine.set_entry(key, true);
                keys.push(key);
            }
        }
        keys.into()
    }

    pub fn drop_unit(&mut self, machine: &mut Machine, id: UnitId) {
        let Some(unit) = self.units[usize::from(id.0)].take() else { return };
        for key in unit.entries {
            if self.entries.get(&key).is_some_and(|&(_, owner)| owner == id) {
                self.entries.remove(&key);
                self.jump_cache.remove(key);
                self.backend.link(key, None);
                machine.set_entry(key, false);
            }
        }
        self.free_units.push(id);
    }

    fn evict_segment(&mut self, machine: &mut Machine) {
        let (segment, mut has_evicted) = (self.arena.advance(), false);
        for index in 0..self.units.len() {
            if self.units[index].as_ref().is_some_and(|unit| segment.contains(&unit.address)) {
                self.drop_unit(machine, UnitId(index as u16));
                has_evicted = true;
            }
        }
        self.evictions += u32::from(has_evicted);
    }

    /// Drops the code that was made from instructions that the guest has since overwritten.
    #[inline]
    pub fn drop_rewritten(&mut self, machine: &mut Machine) {
        let mut pages = machine.take_rewritten();
        self.rewritten.extend(&pages);
        pages.iter_mut().for_each(|pc| *pc /= PAGE as u32);
        pages.sort_unstable();
        pages.dedup();
        for page in pages {
            let mut units = self.pages.remove(&page).unwrap_or_default();
            units.retain(|&id| {
                let is_stale = |unit: &Unit| unit.insns.iter().any(|&insn| machine.graph().insn(insn).is_stale());
                if self.units[usize::from(id.0)].as_ref().is_some_and(is_stale) {
                    self.drop_unit(machine, id);
                }
                self.units[usize::from(id.0)].is_some()
            });
            self.pages.insert(page, units);
        }
    }
}
