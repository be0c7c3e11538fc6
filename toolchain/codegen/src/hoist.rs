//! Chooses the constants to make before each loop: those that save the most, while registers last.

use std::collections::BTreeMap;

use crate::constants::Costs;
use crate::liveness::virtual_live_out;
use crate::mir::*;
use crate::registers::{FLOATS, INTEGERS};

/// Registers that are left for the constants that stay in the loop, and for the scheduler.
const SPARE: u32 = 2;
/// What saving and restoring a register costs.
const SAVE_COST: f32 = 2.0;

/// The most registers in use at once: integer ones, and float ones.
#[derive(Clone, Copy, Default)]
struct Pressure {
    anywhere: [u32; 2],
    across_calls: [u32; 2],
    has_calls: bool,
}

impl Pressure {
    fn include(&mut self, other: Self) {
        for file in 0..2 {
            self.anywhere[file] = self.anywhere[file].max(other.anywhere[file]);
            self.across_calls[file] = self.across_calls[file].max(other.across_calls[file]);
        }
        self.has_calls |= other.has_calls;
    }
}

/// The instructions that a constant's being available would save.
#[derive(Clone, Copy, Default)]
struct Saving {
    executed: f32,
    written: u32,
}

/// Pairs of a loop and a constant.
pub fn choose(f: &Function, costs: &Costs) -> Vec<(LoopId, Reg)> {
    let mut savings: PrimaryMap<LoopId, BTreeMap<Reg, Saving>> = filled(f.loops.len(), BTreeMap::new());
    let note = |savings: &mut BTreeMap<Reg, Saving>, constant: Reg, count: u32, block: BlockId| {
        let saving = savings.entry(constant).or_default();
        saving.executed += count as f32 * f[block].frequency;
        saving.written += count;
    };
    for &block in &f.order {
        let Some(region) = f[block].innermost_loop else { continue };
        for inst in &f[block].insts {
            for (reg, constant) in inst.uses().filter_map(|reg| Some((reg, f.constant_of(reg)?))) {
                note(&mut savings[region], reg, costs.saving(inst, constant), block);
            }
        }
    }
    if savings.values().all(BTreeMap::is_empty) {
        return Vec::new();
    }
    let (mut pressures, mut chosen) = (measure_pressures(f), Vec::new());
    let target = costs.target;
    for (region, &Loop { parent, preheader, .. }) in f.loops.iter() {
        let mut pressure = pressures[region];
        let cost = |reg: Reg| f.constant_of(reg).map_or(0, |constant| costs.of(constant));
        let gain = |(reg, saving): (Reg, Saving)| {
            let saves = if pressure.has_calls { SAVE_COST } else { 0.0 };
            let gain = saving.executed - cost(reg) as f32 * f[preheader].frequency - saves;
            let grows = saving.written < cost(reg) + u32::from(pressure.has_calls);
            (gain > 0.0 && !(grows && target.wants_small_code())).then_some((gain, reg))
        };
        let mut candidates: Vec<(f32, Reg)> =
            std::mem::take(&mut savings[region]).into_iter().filter_map(gain).collect();
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, reg) in candidates {
            let (file, registers) = if reg.is_float() { (1, FLOATS) } else { (0, INTEGERS) };
            let available = f.allocatable & registers;
            if pressure.anywhere[file] + SPARE >= available.len()
                || pressure.has_calls && pressure.across_calls[file] >= (available & target.callee_saved).len()
            {
                continue;
            }
            pressure.anywhere[file] += 1;
            pressure.across_calls[file] += u32::from(pressure.has_calls);
            chosen.push((region, reg));
            if let Some(parent) = parent {
                note(&mut savings[parent], reg, cost(reg), preheader);
            }
        }
        if let Some(parent) = parent {
            pressures[parent].include(pressure);
        }
    }
    chosen
}

/// Of each loop's own blocks, but for those that hardly ever run.
fn measure_pressures(f: &Function) -> PrimaryMap<LoopId, Pressure> {
    let live_out = virtual_live_out(f);
    let mut pressures = filled(f.loops.len(), Pressure::default());
    // The block in which each register was last found live.
    let mut live_in_block = vec![None; f.virtuals.len()];
    for &block in &f.order {
        let Some(region) = f[block].innermost_loop.filter(|_| !f.is_cold(block)) else { continue };
        let mut counts = [0, 0];
        let mut set_live = |counts: &mut [u32; 2], reg: Reg, is_live: bool| {
            let Some(number) = reg.number().filter(|&number| f.virtuals[number].is_none()) else { return };
            let was_live = std::mem::replace(&mut live_in_block[number], is_live.then_some(block)) == Some(block);
            let count = &mut counts[usize::from(reg.is_float())];
            *count = *count + u32::from(is_live) - u32::from(was_live);
        };
        live_out[block].iter().chain(&f[block].args).for_each(|&reg| set_live(&mut counts, reg, true));
        for inst in f[block].insts.iter().rev() {
            inst.defs().for_each(|reg| set_live(&mut counts, reg, false));
            let has_calls = inst.op == Op::Call;
            let across_calls = if has_calls { counts } else { [0, 0] };
            inst.uses().for_each(|reg| set_live(&mut counts, reg, true));
            pressures[region].include(Pressure { anywhere: counts, across_calls, has_calls });
        }
    }
    pressures
}
