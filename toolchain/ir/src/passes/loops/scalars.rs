//! Keeps in a register a place in memory that a loop changes. Its stores move to the exits if one was sure to happen
//! and nothing else in the loop can see them. Otherwise they stay, so no store is ever invented.

use super::LoopNest;
use super::memory::LoopMemory;
use crate::analysis::alias::{Aliases, Origin};
use crate::analysis::{Incoming, LoopId};
use crate::passes::Context;
use crate::ssa::Variables;
use crate::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// Stores stay in a loop with more exits than this.
const MAX_EXITS: usize = 4;

struct Promotion {
    /// One of the stores.
    store: Value,
    accesses: Vec<Value>,
    preheader: Block,
    /// Where to store, or empty if the stores stay.
    exits: Vec<Incoming>,
}

pub fn promote_scalars(f: &mut Function, context: &Context) {
    LoopNest::with(f, context, |f, nest| {
        let aliases = Aliases::new(f, &nest.cfg, context.module);
        let (mut places, mut taken) = (Vec::new(), FxHashSet::default());
        for id in nest.ids().into_iter().rev() {
            let is_candidate = |&inst: &Value| {
                matches!(f[inst].op, Op::Store(access) if !access.volatile)
                    && nest.is_invariant(id, f[inst].args[0])
                    && nest.defining_blocks[inst].is_some_and(|home| nest.share(id, home) > 0.1)
            };
            let stores: Vec<Value> = nest.insts(f, id).filter(is_candidate).collect();
            if stores.is_empty() {
                continue;
            }
            let memory = LoopMemory::new(f, context.module, nest, &aliases, id);
            let mut spare = nest.spare_registers(f, id);
            for store in stores {
                let spare = &mut spare[nest.register_kind(f, f[store].args[1])];
                if *spare > 0
                    && !taken.contains(&store)
                    && let Some(place) = examine(f, nest, &aliases, &memory, id, store)
                {
                    *spare -= 1;
                    taken.extend(place.accesses.iter().copied());
                    places.push(place);
                }
            }
        }
        if !places.is_empty() {
            apply(f, places);
        }
    });
}

fn examine(
    f: &Function,
    nest: &LoopNest,
    aliases: &Aliases,
    memory: &LoopMemory,
    id: LoopId,
    store: Value,
) -> Option<Promotion> {
    let (access, location) = (f.plain_access(store)?, aliases.location(f, store)?);
    let (mut accesses, mut is_seen) = (Vec::new(), false);
    for &inst in memory.accesses.as_ref()? {
        // Accesses of other types could overlap what this store cannot.
        let is_alike = |its: Access| {
            its.scalar.ty() == access.scalar.ty()
                && its.scalar.bytes() == access.scalar.bytes()
                && Access { scalar: access.scalar, ..its } == access
        };
        if f.plain_access(inst).is_some_and(is_alike) && f[inst].args[0] == f[store].args[0] {
            accesses.push(inst);
        } else if aliases.may_write(f, inst, &location) {
            return None;
        } else {
            is_seen |= aliases.may_read(f, inst, &location);
        }
    }
    let is_store = |inst: Value| f.ty(inst) == Type::Void;
    let is_due = accesses.iter().any(|&inst| is_store(inst) && memory.is_certain(inst))
        || matches!(location.origin, Origin::Slot(_)) && aliases.is_within_object(f, &location);
    let mut exits = nest.exits(f, id);
    if is_seen || !is_due || exits.len() > MAX_EXITS {
        exits.clear();
    }
    let pays = !exits.is_empty() || !accesses.iter().all(|&inst| is_store(inst));
    (pays && accesses.iter().any(|&inst| memory.can_read_early(f, aliases, inst, &location))).then(|| Promotion {
        store,
        accesses,
        preheader: nest.preheader(id),
        exits,
    })
}

fn apply(f: &mut Function, places: Vec<Promotion>) {
    let mut variables = Variables::default();
    let mut moved = FxHashMap::default();
    let mut landings: FxHashMap<Incoming, Block> = FxHashMap::default();
    for place in places {
        let Some(access) = f.plain_access(place.store) else { continue };
        let (address, variable) = (f[place.store].args[0], variables.add(f, access.scalar.ty()));
        edit::build_in(f, place.preheader, |b| {
            let first = b.load(access, address);
            variables.set(b, variable, first);
        });
        for &exit in &place.exits {
            let landing = *landings.entry(exit).or_insert_with(|| edit::merge_edges(f, &[exit], exit.edge(f).block));
            edit::build_in(f, landing, |b| {
                let last = variables.get(b, variable);
                b.store(access, address, last);
            });
        }
        moved.extend(place.accesses.iter().map(|&inst| (inst, (variable, place.exits.is_empty()))));
    }
    edit::rewrite(f, |b, inst| {
        let &(variable, stores_stay) = moved.get(&inst)?;
        if let Op::Load(access) = b.function[inst].op {
            let held = variables.get(b, variable);
            return Some(b.narrow(access.scalar, held));
        }
        variables.set(b, variable, b.function[inst].args[1]);
        (!stores_stay).then_some(inst)
    });
    variables.promote(f);
}
