//! What the emitter needs to know ahead: the order of a region's vertices, its loops, where to test the deadline, and
//! which guest registers are worth a host register. Only the deadline's margins bear on correctness.

use smallvec::SmallVec;
use tickrv_isa::register::{self, Register};
use tickrv_isa::{Binary, Body, Decoded, Isa, Node, Value, Width};
use tickrv_machine::Budget;

use crate::region::{Arc, Kind, Region, Vertex, When, decoded};

/// The longest path between two tests of the deadline, in cycles. The interpreter runs that much before each one.
const MAX_MARGIN: i64 = 256;
/// How much less a use counts for each instruction before it.
const DISCOUNT: f32 = 0.985;
/// The turns that a loop is taken to make.
const TURNS: f32 = 8.0;
const BUSY: f32 = 0.3;

pub type Scores = [f32; register::COUNT];

/// An access at a constant distance from a register.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    pub base: Register,
    pub offset: i32,
    pub width: Width,
    pub is_store: bool,
}

/// What one vertex does to the registers.
#[derive(Default)]
pub struct Usage {
    pub reads: u64,
    pub writes: u64,
    /// Its accesses to the fast range.
    pub references: SmallVec<[Reference; 1]>,
    /// It sets the first register to the second plus a constant.
    pub copy: Option<(Register, Register, i32)>,
}

pub struct Loop {
    pub writes: u64,
    /// Whether its registers can also get their values from a callee, or by a way in that passes its head by.
    pub is_open: bool,
    /// Whether its own turns bring much of what passes its head. An outer loop often comes back into the midst of an
    /// inner one, since it reaches the first instruction in another state of the pipeline; that head is not busy.
    pub is_busy: bool,
    /// The references whose base does not change in the loop, and how often they are made in a turn.
    pub invariant: Vec<(Reference, f32)>,
}

pub struct Analysis {
    /// Reverse postorder, with the likeliest successor next.
    pub order: Vec<usize>,
    position: Vec<usize>,
    /// Where other code may come in: the root, then the heads of loops and the cases of switches.
    pub entries: Vec<usize>,
    pub predecessors: Vec<SmallVec<[usize; 2]>>,
    pub usage: Vec<Usage>,
    /// How often each vertex runs, for each entry to the region.
    pub weight: Vec<f32>,
    /// For the vertices that arcs lead back to.
    pub loops: Vec<Option<Loop>>,
    /// The most that can be spent from each vertex on before the deadline is tested.
    pub margin: Vec<Budget>,
    /// For each vertex, how likely each register is to be read soon, and to be overwritten before it must be stored.
    pub read_soon: Vec<Scores>,
    pub overwritten_soon: Vec<Scores>,
}

/// The register and constant whose sum a node is.
pub fn register_plus_constant(isa: &Isa, decoded: &Decoded, body: &Body, value: Value) -> Option<(Register, i32)> {
    let register = |value: Value| match body.nodes[usize::from(value)] {
        Node::Read(operand) => Some(isa.instruction(decoded.id).register(operand, decoded)),
        _ => None,
    };
    let constant = |value: Value| match body.nodes[usize::from(value)] {
        Node::Field(operand) => Some(decoded.operands[usize::from(operand)] as i32),
        Node::Constant(constant) => Some(constant as i32),
        _ => (register(value) == Some(register::ZERO)).then_some(0),
    };
    let sum = match body.nodes[usize::from(value)] {
        Node::Binary(Binary::Add, a, b) => register(a).zip(constant(b)).or(register(b).zip(constant(a))),
        _ => register(value).zip(Some(0)),
    };
    sum.filter(|&(register, offset)| !register::is_float(register) && offset.unsigned_abs() < 1 << 16)
}

fn usage(isa: &Isa, vertex: &Vertex) -> Usage {
    if vertex.kind == Kind::General {
        return Usage::default();
    }
    let is_plain = vertex.shadowed.is_none() && vertex.arcs.iter().all(|arc| arc.when != When::Refused);
    let mut usage = instruction_usage(isa, vertex.decoded(), is_plain);
    if let Some(choice) = &vertex.choice {
        let [first, second] = choice.arms.each_ref().map(|arm| {
            arm.iter().map(|step| instruction_usage(isa, decoded(step), false)).fold(0, |written, it| {
                usage.reads |= it.reads & !written;
                written | it.writes
            })
        });
        // What only one arm writes, the other keeps.
        (usage.reads, usage.writes) = (usage.reads | first ^ second, first | second);
    }
    usage
}

/// `is_plain` is whether its accesses are to the fast range.
fn instruction_usage(isa: &Isa, decoded: &Decoded, is_plain: bool) -> Usage {
    let mut usage = Usage::default();
    let (instruction, body) = (isa.instruction(decoded.id), isa.behaviour(decoded.id).1);
    let sum = |value| register_plus_constant(isa, decoded, body, value);
    for node in &body.nodes {
        match *node {
            Node::Read(operand) => usage.reads |= 1 << instruction.register(operand, decoded) & !1,
            Node::Write { operand, value } => {
                let written = instruction.register(operand, decoded);
                usage.writes |= 1 << written & !1;
                usage.copy = sum(value).map(|(source, offset)| (written, source, offset));
            }
            Node::Load { width, address, guard: None, .. } | Node::Store { width, address, guard: None, .. }
                if is_plain =>
            {
                let is_store = matches!(node, Node::Store { .. });
                usage.references.extend(sum(address).map(|(base, offset)| Reference { base, offset, width, is_store }));
            }
            _ => {}
        }
    }
    usage
}

fn reverse_postorder(region: &Region) -> Vec<usize> {
    let mut order = Vec::with_capacity(region.vertices.len());
    let mut seen = vec![false; region.vertices.len()];
    let mut stack = vec![(0, region.vertices[0].arcs.iter().rev())];
    seen[0] = true;
    while let Some((vertex, arcs)) = stack.last_mut() {
        match arcs.find_map(|arc| arc.to.filter(|&to| !seen[to])) {
            Some(to) => {
                seen[to] = true;
                stack.push((to, region.vertices[to].arcs.iter().rev()));
            }
            None => {
                order.push(*vertex);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

pub fn registers_in(set: u64) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(set), |set| Some(set & set.wrapping_sub(1)))
        .take_while(|&set| set != 0)
        .map(|set| set.trailing_zeros() as usize)
}

impl Analysis {
    pub fn new(isa: &Isa, region: &Region) -> Self {
        let count = region.vertices.len();
        let order = reverse_postorder(region);
        let (mut position, mut predecessors) = (vec![0; count], vec![SmallVec::new(); count]);
        for (index, &vertex) in order.iter().enumerate() {
            position[vertex] = index;
            region.vertices[vertex].arcs.iter().filter_map(|arc| arc.to).for_each(|to| predecessors[to].push(vertex));
        }
        let mut analysis = Self {
            order,
            position,
            entries: vec![0],
            predecessors,
            usage: region.vertices.iter().map(|vertex| usage(isa, vertex)).collect(),
            weight: vec![0.0; count],
            loops: Vec::new(),
            margin: vec![Budget(0); count],
            read_soon: vec![[0.0; register::COUNT]; count],
            overwritten_soon: vec![[0.0; register::COUNT]; count],
        };
        analysis.weigh(region);
        analysis.loops = (0..count).map(|head| analysis.find_loop(region, head)).collect();
        analysis.find_entries(region);
        analysis.find_margins(region);
        analysis.score_registers(region);
        analysis
    }

    pub fn leads_back(&self, from: usize, to: usize) -> bool {
        self.position[to] <= self.position[from]
    }

    fn latches(&self, head: usize) -> impl Iterator<Item = usize> {
        self.predecessors[head].iter().copied().filter(move |&from| self.leads_back(from, head))
    }

    fn weigh(&mut self, region: &Region) {
        self.weight[0] = 1.0;
        for &vertex in &self.order {
            if self.latches(vertex).next().is_some() {
                self.weight[vertex] = (self.weight[vertex] * TURNS).min(1e20);
            }
            for arc in &region.vertices[vertex].arcs {
                if let Some(to) = arc.to.filter(|&to| !self.leads_back(vertex, to)) {
                    self.weight[to] += self.weight[vertex] * arc.probability;
                }
            }
        }
    }

    fn find_loop(&self, region: &Region, head: usize) -> Option<Loop> {
        let mut members: Vec<usize> = self.latches(head).collect();
        members.first()?;
        let back = |&latch: &usize| {
            let arcs = region.vertices[latch].arcs.iter().filter(|arc| arc.to == Some(head));
            self.weight[latch] * arcs.map(|arc| arc.probability).sum::<f32>()
        };
        let is_busy = members.iter().map(back).sum::<f32>() >= BUSY * self.weight[head];
        let mut is_member = vec![false; self.order.len()];
        is_member[head] = true;
        members.retain(|&latch| !std::mem::replace(&mut is_member[latch], true));
        let mut next = 0;
        while let Some(&member) = members.get(next) {
            let inside = self.predecessors[member].iter().filter(|&&from| self.leads_back(from, head));
            members.extend(inside.filter(|&&from| !std::mem::replace(&mut is_member[from], true)));
            next += 1;
        }
        members.push(head);
        let writes = members.iter().fold(0, |writes, &member| writes | self.usage[member].writes);
        let references = members.iter().flat_map(|&member| {
            self.usage[member].references.iter().map(move |&it| (it, self.weight[member] / self.weight[head]))
        });
        let is_way_in =
            |member: usize| member != head && self.predecessors[member].iter().any(|&from| !is_member[from]);
        let is_open = members.iter().any(|&member| region.vertices[member].is_barrier() || is_way_in(member));
        Some(Loop {
            writes,
            is_open,
            is_busy,
            invariant: references.filter(|(it, _)| writes >> it.base & 1 == 0).collect(),
        })
    }

    fn find_entries(&mut self, region: &Region) {
        let is_switch =
            |&from: &usize| matches!(region.vertices[from].arcs[..], [Arc { when: When::Target(_), .. }, _, _, ..]);
        let is_entry =
            |&vertex: &usize| self.loops[vertex].is_some() || self.predecessors[vertex].iter().any(is_switch);
        let entries: Vec<usize> =
            (1..self.order.len()).filter(|&it| region.vertices[it].is_outermost).filter(is_entry).collect();
        self.entries.extend(entries);
    }

    /// The bases of the references that are sure to follow `start` before anything changes those bases.
    pub fn bases_ahead(&self, region: &Region, start: usize) -> SmallVec<[Register; 4]> {
        let (mut bases, mut written) = (SmallVec::new(), 0u64);
        for at in self.straight_on(region, start) {
            bases.extend(self.usage[at].references.iter().map(|it| it.base).filter(|base| written >> base & 1 == 0));
            written |= self.usage[at].writes;
        }
        bases.sort_unstable();
        bases.dedup();
        bases
    }

    /// `start`, and the vertices that must follow it unless the code leaves.
    fn straight_on<'a>(&'a self, region: &'a Region, start: usize) -> impl Iterator<Item = usize> + 'a {
        const LOOKAHEAD: usize = 64;
        let next = |&at: &usize| match region.vertices[at].arcs[..] {
            [Arc { to: Some(to), .. }] if !region.vertices[at].is_barrier() && !self.leads_back(at, to) => Some(to),
            _ => None,
        };
        std::iter::successors(Some(start), next).take(LOOKAHEAD)
    }

    /// Whether the deadline is tested on this arc. Every cycle has such an arc, as has every path from a call.
    pub fn is_tested(&self, from: usize, arc: &Arc) -> bool {
        let is_far =
            |to: usize| !matches!(arc.when, When::Refused | When::ToTwin) && self.margin[to].cycles() > MAX_MARGIN;
        arc.when == When::Arrived || arc.to.is_some_and(|to| self.leads_back(from, to) || is_far(to))
    }

    fn find_margins(&mut self, region: &Region) {
        for &vertex in self.order.iter().rev() {
            let spent = |arc: &Arc| {
                let extra =
                    if let When::Latency(low, high) = arc.when { Budget::cost(high - low, 0) } else { Budget(0) };
                let rest = arc.to.filter(|_| !self.is_tested(vertex, arc)).map_or(Budget(0), |to| self.margin[to]);
                // Whole cycles alone, so that the count of instructions has no say.
                Budget::cost((arc.cost + extra + rest).cycles() as u32, 0)
            };
            self.margin[vertex] = region.vertices[vertex].arcs.iter().map(spent).max().unwrap_or_default();
        }
    }

    fn score_registers(&mut self, region: &Region) {
        let passes = if self.loops.iter().any(Option::is_some) { 4 } else { 1 };
        for &vertex in std::iter::repeat_n(self.order.iter().rev(), passes).flatten() {
            let (mut read, mut overwritten) = ([0.0; register::COUNT], [0.0; register::COUNT]);
            for arc in region.vertices[vertex].arcs.iter().filter(|_| !region.vertices[vertex].is_barrier()) {
                let Some(to) = arc.to else { continue };
                let share = arc.probability * DISCOUNT;
                let add = |sums: &mut Scores, later: &Scores| {
                    sums.iter_mut().zip(later).for_each(|(sum, it)| *sum += share * it)
                };
                add(&mut read, &self.read_soon[to]);
                add(&mut overwritten, &self.overwritten_soon[to]);
            }
            for register in registers_in(self.usage[vertex].writes) {
                (read[register], overwritten[register]) = (0.0, 1.0);
            }
            registers_in(self.usage[vertex].reads).for_each(|register| read[register] = 1.0);
            (self.read_soon[vertex], self.overwritten_soon[vertex]) = (read, overwritten);
        }
    }

    /// The references from `start` on that are sure to follow, through what `base` holds there, as offsets from that.
    pub fn references_ahead(&self, region: &Region, start: usize, base: Register) -> SmallVec<[Reference; 8]> {
        let (mut found, mut moved) = (SmallVec::new(), 0);
        for at in self.straight_on(region, start) {
            let usage = &self.usage[at];
            let through_base = usage.references.iter().filter(|it| it.base == base);
            found.extend(through_base.map(|it| Reference { offset: it.offset + moved, ..*it }));
            match usage.copy {
                Some((written, source, offset)) if written == base && source == base => moved += offset,
                _ if usage.writes >> base & 1 != 0 => break,
                _ => {}
            }
        }
        found
    }
}
