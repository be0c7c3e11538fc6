//! The interference graph of allocated code.
//!
//! A *web* is all the writes and reads of one machine register that are joined by reaching one another. It can move
//! to another register as a whole, if none of its neighbours, the webs that are live beside it, is there.

use smallvec::SmallVec;
use tickrv_isa::register::{self, Register};

use crate::compression::{ShortForm, short_form};
use crate::liveness::LiveIn;
use crate::mir::*;
use crate::registers::RegisterSet;
use crate::target::Target;
use crate::variables::Location;

#[derive(Clone, Default)]
pub struct Web {
    pub colour: Register,
    pub allowed: RegisterSet,
    /// They may since have been merged into others.
    pub neighbours: Vec<WebId>,
    /// How many operands name it.
    pub mentions: u32,
    /// Whether it is live in a block that would rather have no frame.
    pub is_early: bool,
}

/// Two webs that are best in one register.
#[derive(Clone, Copy)]
pub struct Affinity {
    pub webs: [WebId; 2],
    pub weight: f32,
}

#[derive(Default)]
pub struct InterferenceGraph {
    pub webs: PrimaryMap<WebId, Web>,
    /// Each web's own number, or that of one that it was merged into.
    parents: PrimaryMap<WebId, WebId>,
    pub moves: Vec<Affinity>,
    /// The instructions that the right registers would compress, each with its webs.
    pub short_forms: Vec<(ShortForm, SmallVec<[WebId; 3]>)>,
}

/// The web in each register.
type Occupants = [WebId; register::COUNT];

impl InterferenceGraph {
    /// Replaces each allocatable register in `f` with a virtual one that has its web's number.
    pub fn new(f: &mut Function, target: &Target) -> Self {
        let mut graph = Self::default();
        let live = LiveIn::new(f);
        let live_out = graph.find_webs(f, &live);
        for (block, occupants) in f.order.clone().into_iter().zip(live_out) {
            let mut data = std::mem::take(&mut f[block]);
            graph.find_neighbours(f, &mut data, &occupants);
            f[block] = data;
        }
        graph.simplify();
        for inst in f.insts().take_while(|_| target.compressed) {
            let Some(form) = short_form(inst, target.zcb) else { continue };
            let webs = inst.operands.iter().filter_map(|operand| graph.web_of(operand.reg)).collect();
            graph.short_forms.push((form, webs));
        }
        graph
    }

    pub fn find(&mut self, mut web: WebId) -> WebId {
        while self.parents[web] != web {
            let grandparent = self.parents[self.parents[web]];
            self.parents[web] = grandparent;
            web = grandparent;
        }
        web
    }

    pub fn is_root(&self, web: WebId) -> bool {
        self.parents[web] == web
    }

    /// Both are roots, and have one colour.
    pub fn merge(&mut self, a: WebId, b: WebId) {
        if a == b {
            return;
        }
        let (kept, gone) = if (self[a].neighbours.len(), b) > (self[b].neighbours.len(), a) { (a, b) } else { (b, a) };
        self.parents[gone] = kept;
        let mut gone = std::mem::take(&mut self[gone]);
        let kept = &mut self[kept];
        kept.allowed &= gone.allowed;
        kept.neighbours.append(&mut gone.neighbours);
        kept.mentions += gone.mentions;
        kept.is_early |= gone.is_early;
    }

    fn join(&mut self, a: WebId, b: WebId) {
        let (a, b) = (self.find(a), self.find(b));
        self.merge(a, b);
    }

    fn add(&mut self, f: &Function, colour: Register, block: BlockId) -> WebId {
        let (allowed, is_early) = (f.allocatable & RegisterSet::file_of(colour), !f[block].has_frame);
        self.webs.push(Web { colour, allowed, is_early, ..Web::default() });
        self.parents.push(self.parents.next_key())
    }

    /// Gives the webs that are live at the end of each block, in order.
    fn find_webs(&mut self, f: &mut Function, live: &LiveIn) -> Vec<Vec<WebId>> {
        let live_in = |block: BlockId| live.at_start(block) & f.allocatable;
        // Those that are live into a block have consecutive numbers.
        let mut starts = filled(f.blocks.len(), (0, RegisterSet::EMPTY));
        for &block in &f.order {
            starts[block] = (self.webs.len() as u32, live_in(block));
            live_in(block).iter().for_each(|colour| _ = self.add(f, colour, block));
        }
        let entering = |block: BlockId| starts[block].1.iter().zip((starts[block].0..).map(WebId));
        let mut live_out = Vec::with_capacity(f.order.len());
        let mut occupants: Occupants = [WebId(0); _];
        for block in f.order.clone() {
            entering(block).for_each(|(colour, web)| occupants[usize::from(colour)] = web);
            let mut insts = std::mem::take(&mut f[block].insts);
            insts.iter_mut().for_each(|inst| self.name_operands(f, block, inst, &mut occupants));
            f[block].insts = insts;
            for (colour, web) in f[block].successors().flat_map(entering) {
                self.join(occupants[usize::from(colour)], web);
            }
            let leaving = live.at_end(&f[block]) & f.allocatable;
            live_out.push(leaving.iter().map(|colour| occupants[usize::from(colour)]).collect());
        }
        live_out
    }

    fn name_operands(&mut self, f: &Function, block: BlockId, inst: &mut Inst, occupants: &mut Occupants) {
        for is_def in [false, true] {
            for operand in inst.operands.iter_mut().filter(|operand| operand.is_def() == is_def) {
                let colour = operand.reg.register();
                if !f.allocatable.contains(colour) {
                    continue;
                }
                let occupant = &mut occupants[usize::from(colour)];
                if is_def && !matches!(operand.constraint, Constraint::Tied(_)) {
                    *occupant = self.add(f, colour, block);
                }
                let web = self.find(*occupant);
                self[web].mentions += 1;
                if let Constraint::Fixed(_) = operand.constraint {
                    self[web].allowed = RegisterSet::only(colour);
                }
                operand.reg = Reg::numbered(web.index(), operand.reg.is_float());
            }
        }
    }

    pub fn web_of(&mut self, reg: Reg) -> Option<WebId> {
        reg.number().map(|number| self.find(WebId::new(number)))
    }

    fn connect(&mut self, a: WebId, b: WebId) {
        if a == b {
            return;
        }
        // What cannot move needs no edges: its colour is simply out of bounds.
        match [a, b].map(|web| self[web].allowed.len() == 1) {
            [false, false] => {
                self[a].neighbours.push(b);
                self[b].neighbours.push(a);
            }
            [true, true] => {}
            [is_a_fixed, _] => {
                let (fixed, other) = if is_a_fixed { (a, b) } else { (b, a) };
                let colour = self[fixed].colour;
                // The two may share a register if one is a copy of the other.
                if self[other].colour == colour {
                    self[other].allowed = RegisterSet::only(colour);
                } else {
                    self[other].allowed.remove(colour);
                }
            }
        }
    }

    fn find_neighbours(&mut self, f: &Function, block: &mut Block, live_out: &[WebId]) {
        let (mut live, mut occupants): (RegisterSet, Occupants) = (RegisterSet::EMPTY, [WebId(0); _]);
        for &web in live_out {
            let web = self.find(web);
            live.insert(self[web].colour);
            occupants[usize::from(self[web].colour)] = web;
        }
        let mut operands = Vec::new();
        for inst in block.insts.iter_mut().rev() {
            operands.clear();
            operands.extend(inst.operands.iter().filter_map(|operand| Some((self.web_of(operand.reg)?, operand.role))));
            let copied = match operands[..] {
                [(to, _), (from, _)] if inst.op == Op::Move => {
                    self.moves.push(Affinity { webs: [to, from], weight: block.frequency });
                    Some(from)
                }
                _ => None,
            };
            let is_def = |role: Role| matches!(role, Role::Def | Role::EarlyDef);
            for &(web, role) in operands.iter().filter(|operand| is_def(operand.1)) {
                let colour = self[web].colour;
                live.remove(colour);
                for other in (live & RegisterSet::file_of(colour)).iter().map(|other| occupants[usize::from(other)]) {
                    if Some(other) != copied {
                        self.connect(web, other);
                    }
                }
                for &(other, other_role) in &operands {
                    if (other_role != Role::Use || role == Role::EarlyDef) && self[other].colour != colour {
                        self.connect(web, other);
                    }
                }
            }
            let clobbers = f.clobbers(inst);
            if !clobbers.is_empty() {
                let crossing = live.iter().map(|colour| occupants[usize::from(colour)]);
                // A call is done with its operands before it overwrites anything, but an `asm` need not be.
                let own = operands.iter().filter(|_| inst.op != Op::Call).map(|operand| operand.0);
                for web in crossing.chain(own) {
                    let colour = RegisterSet::only(self[web].colour);
                    self[web].allowed -= clobbers - colour;
                }
            }
            for &(web, _) in operands.iter().filter(|operand| !is_def(operand.1)) {
                live.insert(self[web].colour);
                occupants[usize::from(self[web].colour)] = web;
            }
            inst.relocate(|location| {
                let Location::Register(reg) = location else { return Some(location) };
                let web = Reg::numbered(occupants[usize::from(reg.register())].index(), reg.is_float());
                live.contains(reg.register()).then_some(Location::Register(web))
            });
        }
    }

    fn simplify(&mut self) {
        for web in self.webs.values_mut() {
            web.neighbours.sort_unstable();
            web.neighbours.dedup();
        }
    }
}

impl std::ops::Index<WebId> for InterferenceGraph {
    type Output = Web;

    #[inline]
    fn index(&self, web: WebId) -> &Web {
        &self.webs[web]
    }
}

impl std::ops::IndexMut<WebId> for InterferenceGraph {
    #[inline]
    fn index_mut(&mut self, web: WebId) -> &mut Web {
        &mut self.webs[web]
    }
}
