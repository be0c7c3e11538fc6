//! Removes stores that nothing can read: every path overwrites them first, or their slot is never read or is about to
//! go. It works backwards, and assumes nothing along an edge that closes a cycle.

use super::Context;
use crate::analysis::Cfg;
use crate::analysis::alias::{Aliases, Location, Origin};
use crate::*;

/// How many overwritten places are remembered at a time.
const MAX_PLACES: usize = 16;

pub fn remove_dead_stores(f: &mut Function, context: &Context) {
    edit::remove_unreachable(f);
    let cfg = Cfg::new(f);
    let aliases = Aliases::new(f, &cfg, context.module);
    let mut is_read: PrimaryMap<Slot, bool> =
        f.slots.keys().map(|slot| aliases.has_escaped(Origin::Slot(slot))).collect();
    for inst in f.insts() {
        let source = match f[inst].op {
            Op::Load(_) => f[inst].args[0],
            Op::MemCopy(_) => f[inst].args[1],
            _ => continue,
        };
        if let Origin::Slot(slot) = aliases.origin(f, source) {
            is_read[slot] = true;
        }
    }
    let mut dead_on_entry: PrimaryMap<Block, Vec<Location>> = filled(f.blocks.len(), Vec::new());
    for &block in cfg.order.iter().rev() {
        let covered = |dead: &[Location], place: &Location| dead.iter().any(|it| it.covers(f, place).is_some());
        let mut edges = f[block].terminator.edges().iter();
        let mut dead = edges.next().map_or(Vec::new(), |edge| dead_on_entry[edge.block].clone());
        edges.for_each(|edge| dead.retain(|place| covered(&dead_on_entry[edge.block], place)));
        // The frame goes at a return, so only a read after the store can see it.
        let mut frame_is_dead = matches!(f[block].terminator, Terminator::Return(_));
        let mut kept = Vec::with_capacity(f[block].insts.len());
        for &inst in f[block].insts.iter().rev() {
            let is_plain_write = match f[inst].op {
                Op::Store(access) => !access.volatile,
                Op::MemCopy(bulk) | Op::MemSet(bulk) => !bulk.volatile,
                _ => false,
            };
            if let Some(place) = aliases.location(f, inst).filter(|_| is_plain_write) {
                if matches!(place.origin, Origin::Slot(slot) if frame_is_dead || !is_read[slot])
                    || covered(&dead, &place)
                {
                    continue;
                }
                if dead.len() == MAX_PLACES {
                    dead.remove(0);
                }
                // The earlier store may be of another type, and a read of that type would see it.
                dead.push(place.untyped());
            }
            if !matches!(f[inst].op, Op::Store(_) | Op::MemSet(_)) && f.effects(context.module, inst) != Effects::None {
                dead.retain(|place| !aliases.may_read(f, inst, place));
                frame_is_dead = false;
            }
            kept.push(inst);
        }
        kept.reverse();
        f[block].insts = kept;
        dead_on_entry[block] = dead;
    }
    super::dead_code::remove_dead_code(f, context.module);
}
