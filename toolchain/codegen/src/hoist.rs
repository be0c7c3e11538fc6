//! Chooses the constants to make before each loop, or on entry to the function: those that save the most, while registers last.

use std::collections::BTreeMap;

use crate::constants::Costs;
use crate::liveness::virtual_live_out;
use crate::mir::*;
use crate::registers::{ALL, FLOATS, INTEGERS};

/// Registers that are left for the constants that stay in the loop, and for the scheduler.
const SPARE: u32 = 2;
/// What saving and restoring a register costs.
const SAVE_COST: f32 = 2.0;
/// Outside loops, the guesses of frequency are too rough to act on for fewer cycles than this.
const LEAST_GAIN: f32 = 0.5;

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

/// A loop, or else the whole function.
pub type Region = Option<LoopId>;

pub fn preheader(f: &Function, region: Region) -> BlockId {
    region.map_or(f.entry(), |id| f.loops[id].preheader)
}

/// Pairs of a region and a constant.
pub fn choose(f: &Function, costs: &Costs) -> Vec<(Region, Reg)> {
    // The whole function comes last, after every loop.
    let index = |region: Region| region.map_or(f.loops.len(), LoopId::index);
    // Keeping one through calls takes a saved register, which outside a loop can only make the code smaller.
    let (target, is_leaf) = (costs.target, f.insts().all(|inst| inst.op != Op::Call));
    let uses_entry = is_leaf || target.wants_small_code();
    let mut savings: Vec<BTreeMap<Reg, Saving>> = vec![BTreeMap::new(); f.loops.len() + 1];
    let note = |savings: &mut BTreeMap<Reg, Saving>, constant: Reg, count: u32, block: BlockId| {
        let saving = savings.entry(constant).or_default();
        saving.executed += count as f32 * f[block].frequency;
        saving.written += count;
    };
    for &block in &f.order {
        let region = f[block].innermost_loop;
        if region.is_none() && (!uses_entry || block == f.entry()) {
            continue;
        }
        for inst in &f[block].insts {
            for (reg, constant) in inst.uses().filter_map(|reg| Some((reg, f.constant_of(reg)?))) {
                note(&mut savings[index(region)], reg, costs.saving(inst, constant), block);
            }
        }
    }
    if savings.iter().all(BTreeMap::is_empty) {
        return Vec::new();
    }
    let (mut pressures, mut chosen) = (measure_pressures(f, index), Vec::new());
    for region in f.loops.keys().map(Some).chain(uses_entry.then_some(None)) {
        let (mut pressure, preheader) = (pressures[index(region)], preheader(f, region));
        let parent = region.map(|id| f.loops[id].parent).filter(|parent| parent.is_some() || preheader != f.entry());
        let cost = |reg: Reg| f.constant_of(reg).map_or(0, |constant| costs.of(constant));
        let gain = |(reg, saving): (Reg, Saving)| {
            // A push saves one more register in no more room.
            let needs_save = pressure.has_calls && !target.zcmp;
            if region.is_none() && target.wants_small_code() {
                // A small number takes only half an instruction, if those can be compressed.
                let is_short = matches!(f.constant_of(reg), Some(Constant::Int(-32..32) | Constant::Frame(..)));
                let saves = if needs_save { 2 } else { 0 };
                let gain =
                    (saving.written >> u32::from(is_short && target.compressed)).checked_sub(cost(reg) + saves + 1)?;
                return Some((gain as f32, reg));
            }
            let saves = if pressure.has_calls { SAVE_COST } else { 0.0 };
            let gain = saving.executed - cost(reg) as f32 * f[preheader].frequency - saves;
            let grows = saving.written < cost(reg) + u32::from(needs_save);
            (gain > if region.is_some() { 0.0 } else { LEAST_GAIN } && !(grows && target.wants_small_code()))
                .then_some((gain, reg))
        };
        let mut candidates: Vec<(f32, Reg)> =
            std::mem::take(&mut savings[index(region)]).into_iter().filter_map(gain).collect();
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, reg) in candidates {
            let (file, registers) = if reg.is_float() { (1, FLOATS) } else { (0, INTEGERS) };
            let available =
                f.allocatable & registers & if region.is_none() && is_leaf { target.caller_saved() } else { ALL };
            if pressure.anywhere[file] + SPARE >= available.len()
                || pressure.has_calls && pressure.across_calls[file] >= (available - f.call_clobbers).len()
            {
                continue;
            }
            pressure.anywhere[file] += 1;
            pressure.across_calls[file] += u32::from(pressure.has_calls);
            chosen.push((region, reg));
            if let Some(parent) = parent {
                note(&mut savings[index(parent)], reg, cost(reg), preheader);
            }
        }
        if let Some(id) = region {
            pressures[index(f.loops[id].parent)].include(pressure);
        }
    }
    chosen
}

/// Of each region's own blocks, but for those that hardly ever run.
fn measure_pressures(f: &Function, index: impl Fn(Region) -> usize) -> Vec<Pressure> {
    let live_out = virtual_live_out(f);
    let mut pressures = vec![Pressure::default(); f.loops.len() + 1];
    // The block in which each register was last found live.
    let mut live_in_block = vec![None; f.virtuals.len()];
    for &block in f.order.iter().filter(|&&block| !f.is_cold(block)) {
        let region = index(f[block].innermost_loop);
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
