//! Fills the cycles that an instruction would spend waiting, and otherwise leaves the order alone, which keeps few
//! values alive at once. It runs before allocation, when it is freest, and again after, for what allocation added.

use smallvec::SmallVec;
use tickrv_ir::AliasClass;

use crate::carried::Carried;
use crate::mir::*;
use crate::opcode::Opcode;
use crate::target::Target;
use crate::timing::Delays;
use crate::variables::Location;

/// The most instructions that are ordered together: one for each bit of a [`Mask`].
const WINDOW: usize = Mask::BITS as usize;
type Mask = u128;

pub fn schedule(f: &mut Function, target: &Target) {
    let (carried, mut nodes) = (Carried::new(f), Vec::new());
    for index in 0..f.order.len() {
        let block = f.order[index];
        let mut insts = std::mem::take(&mut f[block].insts);
        let mut scheduler = Scheduler { f, target, carried: &carried, nodes: &mut nodes };
        let mut start = 0;
        while start < insts.len() {
            // The instruction that ends a run stays last, but what it waits for counts.
            let length = insts[start..].iter().take(WINDOW - 1).take_while(|inst| can_move(f, inst)).count();
            scheduler.reorder(&mut insts[start..=start + length]);
            start += length + 1;
        }
        f[block].insts = insts;
    }
}

fn can_move(f: &Function, inst: &Inst) -> bool {
    match inst.op {
        Op::Machine(_) | Op::Move | Op::LoadAddress => inst.defs().all(|reg| reg != Reg::SP),
        Op::Text(_) => {
            f.is_removable(inst)
                && f.clobbers(inst).is_empty()
                && inst.operands.iter().all(|it| it.constraint == Constraint::Free)
        }
        _ => false,
    }
}

/// Whether `later` must stay after `earlier` because of memory.
fn conflict(earlier: &Inst, later: &Inst) -> bool {
    let (Op::Machine(first), Op::Machine(second)) = (earlier.op, later.op) else { return false };
    if earlier.memory.volatile && later.memory.volatile {
        return true;
    } else if !first.is_store() && !second.is_store() {
        return false;
    }
    // If the base changes between the two, that register already orders them.
    let same_base = earlier.reg(1) == later.reg(1);
    let overlap = |a: i32, b: i32| (1 - second.bytes()..first.bytes()).contains(&b.wrapping_sub(a));
    match (earlier.imm, later.imm) {
        (Imm::Frame(one, a), Imm::Frame(other, b)) => one == other && (!same_base || overlap(a, b)),
        (Imm::Frame(Area::Spills | Area::Outgoing, _), _) | (_, Imm::Frame(Area::Spills | Area::Outgoing, _)) => false,
        (Imm::Frame(..), Imm::Low(..)) | (Imm::Low(..), Imm::Frame(..)) => false,
        (Imm::Int(a), Imm::Int(b)) if same_base => overlap(a, b),
        (Imm::Low(one, a), Imm::Low(other, b)) if one == other => overlap(a, b),
        // A store may give memory a new type, so types can only let a load pass one.
        _ if second.is_store() => true,
        _ => {
            let (a, b) = (earlier.memory, later.memory);
            let types_differ = a.class != b.class && a.class != AliasClass::Any && b.class != AliasClass::Any;
            !types_differ && a.member.zip(b.member).is_none_or(|(a, b)| a == b)
        }
    }
}

#[derive(Default)]
struct Node {
    delays: Delays,
    /// Those that must come first.
    after: Mask,
    /// Those of them whose results it reads.
    sources: SmallVec<[u8; 3]>,
    /// How much sooner than usual it needs them.
    operand_lead: u32,
    /// When its result can be read.
    ready: u32,
    /// The most stall cycles on any way from here to the end.
    critical_path: u32,
}

struct Scheduler<'a> {
    f: &'a Function,
    target: &'a Target<'a>,
    carried: &'a Carried,
    nodes: &'a mut Vec<Node>,
}

/// The state of the pipeline.
#[derive(Default)]
struct PipelineState {
    now: u32,
    blocked_classes: u32,
    blocked_until: u32,
}

impl Scheduler<'_> {
    fn delays(&self, inst: &Inst) -> Delays {
        match inst.op {
            _ if let Some(opcode) = self.f.opcode_of(inst) => self.target.timing.of(opcode),
            // It will probably vanish.
            Op::Move if inst.reg(1).is_virtual() => Delays::default(),
            Op::Move if inst.reg(0).is_float() => self.target.timing.of(Opcode::Fsgnj),
            _ => self.target.timing.of(Opcode::Addi),
        }
    }

    fn reorder(&mut self, insts: &mut [Inst]) {
        let is_slow = |inst: &Inst| {
            let delays = self.delays(inst);
            delays.latency > delays.occupancy || matches!(inst.op, Op::JumpTable(_) | Op::JumpLabel)
        };
        if insts.len() < 3 || !insts.iter().any(is_slow) {
            return;
        }
        self.build_graph(insts);
        let before = self.cycles(0..insts.len());
        if before == self.nodes.iter().map(|node| node.delays.occupancy).sum::<u32>() {
            return;
        }
        // Starting slow operations early hides more, at the cost of more registers.
        let mut best = (before, None);
        for lookahead in [0, 3, 12] {
            let order = self.list(lookahead);
            let cycles = self.cycles(order.iter().copied());
            if cycles < best.0 {
                best = (cycles, Some(order));
            }
        }
        if let Some(order) = best.1 {
            let old = insts.to_vec();
            for (to, (inst, &from)) in insts.iter_mut().zip(&order).enumerate() {
                inst.clone_from(&old[from]);
                let crossed = order.iter().enumerate().filter(|&(at, &other)| (at < to) != (other < from));
                inst.relocate(|location| {
                    // A virtual register is written only once, and allocation will tell where it is live.
                    let is_virtual = matches!(location, Location::Register(reg) if reg.is_virtual());
                    (is_virtual || !crossed.clone().any(|(_, &other)| old[other].overwrites(location)))
                        .then_some(location)
                });
            }
        }
    }

    fn build_graph(&mut self, insts: &[Inst]) {
        self.nodes.clear();
        let mut accesses: SmallVec<[usize; 16]> = SmallVec::new();
        // Each register, its last writer, and its readers since.
        let mut registers: rustc_hash::FxHashMap<Reg, (Option<u8>, Mask)> = Default::default();
        for (index, inst) in insts.iter().enumerate() {
            let mut node = Node { delays: self.delays(inst), ..Node::default() };
            for reg in inst.uses() {
                let (writer, readers) = registers.entry(reg).or_default();
                node.sources.extend(*writer);
                *readers |= 1 << index;
            }
            node.after = node.sources.iter().fold(0, |mask, &source| mask | 1 << source);
            // The two will share a register, if their lives do not overlap.
            node.after |= self.carried.replaced_by(inst).map_or(0, |old| registers[&old].1);
            for reg in inst.defs() {
                let (writer, readers) = registers.insert(reg, (Some(index as u8), 0)).unwrap_or_default();
                node.after |= writer.map_or(0, |writer| 1 << writer) | readers;
            }
            if inst.is_load() || inst.is_store() {
                accesses
                    .iter()
                    .filter(|&&other| conflict(&insts[other], inst))
                    .for_each(|other| node.after |= 1 << other);
                accesses.push(index);
            }
            if matches!(inst.op, Op::JumpTable(_) | Op::JumpLabel) {
                node.operand_lead = self.target.timing.jump_source_delay;
            }
            node.after = if index + 1 == insts.len() { Mask::MAX } else { node.after } & ((1 << index) - 1);
            self.nodes.push(node);
        }
        for index in (0..insts.len()).rev() {
            let (node, sources) = (&self.nodes[index], self.nodes[index].sources.clone());
            let critical_path = node.critical_path + node.operand_lead;
            for source in sources {
                let Node { delays, critical_path: own, .. } = &mut self.nodes[usize::from(source)];
                *own = (*own).max(critical_path + delays.latency.saturating_sub(delays.occupancy));
            }
        }
    }

    fn start_of(&self, index: usize, clock: &PipelineState) -> u32 {
        let node = &self.nodes[index];
        let unit = if node.delays.class & clock.blocked_classes != 0 { clock.blocked_until } else { 0 };
        let sources = node.sources.iter().map(|&source| self.nodes[usize::from(source)].ready + node.operand_lead);
        sources.fold(unit.max(clock.now), u32::max)
    }

    fn issue(&mut self, index: usize, clock: &mut PipelineState) {
        let (start, delays) = (self.start_of(index, clock), self.nodes[index].delays);
        self.nodes[index].ready = start + delays.latency;
        if delays.occupancy > 0 {
            clock.now = start + delays.occupancy;
        }
        if delays.blocks != 0 {
            (clock.blocked_classes, clock.blocked_until) = (delays.blocks, start + delays.busy);
        }
    }

    fn cycles(&mut self, order: impl Iterator<Item = usize>) -> u32 {
        let mut clock = PipelineState::default();
        order.for_each(|index| self.issue(index, &mut clock));
        clock.now
    }

    /// Takes the first instruction that can start soonest, or a more urgent one of the `lookahead` after it.
    fn list(&mut self, lookahead: usize) -> Vec<usize> {
        let (mut clock, mut done) = (PipelineState::default(), 0 as Mask);
        let mut waiting: Vec<usize> = (0..self.nodes.len()).collect();
        let mut order = Vec::with_capacity(waiting.len());
        while !waiting.is_empty() {
            let mut best: Option<(usize, u32)> = None;
            for (at, &index) in waiting.iter().enumerate().take(24) {
                if at > lookahead && best.is_some_and(|(_, start)| start == clock.now) {
                    break;
                } else if self.nodes[index].after & !done != 0 {
                    continue;
                }
                let node = &self.nodes[index];
                // A copy takes no time, so it is no use for filling.
                if node.delays.occupancy == 0 {
                    if at == 0 {
                        best = Some((0, clock.now));
                        break;
                    }
                    continue;
                }
                let start = self.start_of(index, &clock);
                let is_better = |(other, other_start): (usize, u32)| {
                    start < other_start
                        || start == other_start
                            && at <= lookahead
                            && node.critical_path > self.nodes[waiting[other]].critical_path
                };
                if best.is_none_or(is_better) {
                    best = Some((at, start));
                }
            }
            let index = waiting.remove(best.map_or(0, |(at, _)| at));
            self.issue(index, &mut clock);
            done |= 1 << index;
            order.push(index);
        }
        order
    }
}
