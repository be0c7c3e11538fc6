//! Chooses better registers for allocated code: to remove copies, to save fewer registers, and to compress more.
//!
//! After Hack and Goos, the colouring is valid throughout. A web takes a colour by pushing its neighbours to others,
//! and if they cannot go, everything is put back. So this can never fail, and it can stop when it has worked enough.

use tickrv_isa::register::Register;

use crate::mir::*;
use crate::registers::{self, COMPRESSIBLE, RegisterSet};
use crate::target::Target;
use crate::variables::Location;
use crate::webs::InterferenceGraph;

/// How many neighbours may be looked at, for each web in the function.
const EFFORT: usize = 2000;

struct Recolourer {
    graph: InterferenceGraph,
    /// Those that may not be pushed: for good, or while an attempt lasts.
    is_locked: PrimaryMap<WebId, bool>,
    /// What the attempt has changed: each web, its old colour, and whether it was held.
    journal: Vec<(WebId, Register, bool)>,
    /// The colours that cost nothing more to use.
    no_save_needed: RegisterSet,
    /// Whether a web may be pushed to another colour than those.
    may_add_saves: bool,
    effort_left: usize,
}

pub fn recolour(f: &mut Function, target: &Target) {
    let graph = InterferenceGraph::new(f);
    let mut recolourer = Recolourer {
        is_locked: filled(graph.webs.len(), false),
        journal: Vec::new(),
        no_save_needed: target.caller_saved(),
        may_add_saves: true,
        effort_left: EFFORT * (graph.webs.len() + 100),
        graph,
    };
    recolourer.keep_early_webs_unsaved();
    recolourer.coalesce();
    recolourer.choose_preferred(target.compressed);
    let graph = &mut recolourer.graph;
    let mut coloured = |reg: Reg| graph.web_of(reg).map_or(reg, |web| Reg::machine(graph[web].colour));
    for &block in &f.order {
        for inst in &mut f.blocks[block].insts {
            inst.operands.iter_mut().for_each(|operand| operand.reg = coloured(operand.reg));
            inst.relocate(|it| {
                Some(if let Location::Register(reg) = it { Location::Register(coloured(reg)) } else { it })
            });
        }
    }
}

impl Recolourer {
    fn roots(&self) -> Vec<WebId> {
        self.graph.webs.keys().filter(|&web| self.graph.is_root(web)).collect()
    }

    /// The best of `colours`. Argument registers are taken from the top, since calls want the lower ones.
    fn best(&self, colours: RegisterSet) -> Option<Register> {
        let free = colours & self.no_save_needed;
        let arguments = free & registers::ARGUMENTS;
        ((arguments & COMPRESSIBLE).last())
            .or((free & COMPRESSIBLE).first())
            .or(arguments.first())
            .or((free - registers::SAVED).first())
            .or(free.first())
            .or(colours.first())
    }

    /// The colours of all its neighbours, and of those that cannot be pushed.
    fn around(&mut self, web: WebId) -> (RegisterSet, RegisterSet) {
        let (mut taken, mut firm) = (RegisterSet::EMPTY, RegisterSet::EMPTY);
        self.effort_left = self.effort_left.saturating_sub(self.graph[web].neighbours.len());
        for index in 0..self.graph[web].neighbours.len() {
            let other = self.graph.find(self.graph[web].neighbours[index]);
            let (colour, allowed) = (self.graph[other].colour, self.graph[other].allowed);
            taken.insert(colour);
            if self.is_locked[other] || allowed == RegisterSet::only(colour) {
                firm.insert(colour);
            }
        }
        (taken, firm)
    }

    fn set(&mut self, web: WebId, colour: Register, is_locked: bool) {
        self.journal.push((web, self.graph[web].colour, self.is_locked[web]));
        (self.graph[web].colour, self.is_locked[web]) = (colour, is_locked);
    }

    fn undo(&mut self, mark: usize) {
        for (web, colour, was_locked) in self.journal.drain(mark..).rev() {
            (self.graph[web].colour, self.is_locked[web]) = (colour, was_locked);
        }
    }

    /// Gives `web` a colour that it is allowed, and holds it there. On failure, the caller undoes.
    fn assign(&mut self, web: WebId, colour: Register, depth: u32) -> bool {
        let is_new = self.graph[web].colour != colour;
        self.set(web, colour, true);
        let count = if is_new { self.graph[web].neighbours.len() } else { 0 };
        self.effort_left = self.effort_left.saturating_sub(count);
        (0..count).all(|index| {
            let other = self.graph.find(self.graph[web].neighbours[index]);
            self.graph[other].colour != colour || self.push(other, depth)
        })
    }

    /// Finds `web` another colour, pushing others in turn as far as `depth` allows.
    fn push(&mut self, web: WebId, depth: u32) -> bool {
        let (colour, mut allowed) = (self.graph[web].colour, self.graph[web].allowed);
        if !self.may_add_saves && self.no_save_needed.contains(colour) {
            allowed &= self.no_save_needed;
        }
        allowed.remove(colour);
        if self.is_locked[web] || allowed.is_empty() || self.effort_left == 0 {
            return false;
        }
        let (taken, firm) = self.around(web);
        if let Some(colour) = self.best(allowed - taken) {
            self.set(web, colour, false);
            return true;
        }
        let mark = self.journal.len();
        (allowed - firm).iter().take(if depth > 0 { 4 } else { 0 }).any(|colour| {
            self.assign(web, colour, depth - 1) || {
                self.undo(mark);
                false
            }
        })
    }

    /// Gives all of `webs` the colour, or changes nothing.
    fn attempt(&mut self, webs: &[WebId], colour: Register) -> bool {
        if !webs.iter().all(|&web| self.graph[web].allowed.contains(colour) && self.assign(web, colour, 1)) {
            self.undo(0);
            return false;
        }
        for (web, _, was_locked) in self.journal.drain(..).rev() {
            self.is_locked[web] = was_locked;
        }
        true
    }

    /// Tries a few of `colours`, the best first.
    fn attempt_some(&mut self, webs: &[WebId], mut colours: RegisterSet, attempts: u32) -> bool {
        (0..attempts).any(|_| {
            self.best(colours).is_some_and(|colour| {
                colours.remove(colour);
                self.attempt(webs, colour)
            })
        })
    }

    /// What runs before a late prologue can use no register that needs saving.
    fn keep_early_webs_unsaved(&mut self) {
        let mut early = self.roots();
        early.retain(|&web| self.graph[web].is_early);
        early.sort_by_key(|&web| !self.no_save_needed.contains(self.graph[web].colour));
        for web in early {
            let unsaved = self.graph[web].allowed & self.no_save_needed;
            if unsaved.contains(self.graph[web].colour) || {
                let (taken, firm) = self.around(web);
                self.attempt_some(&[web], unsaved - taken, 1) || self.attempt_some(&[web], unsaved - firm, 4)
            } {
                self.graph[web].allowed = unsaved;
            }
        }
    }

    fn are_neighbours(&mut self, a: WebId, b: WebId) -> bool {
        self.effort_left = self.effort_left.saturating_sub(self.graph[a].neighbours.len());
        (0..self.graph[a].neighbours.len()).any(|index| self.graph.find(self.graph[a].neighbours[index]) == b)
    }

    fn coalesce(&mut self) {
        let mut moves = std::mem::take(&mut self.graph.moves);
        moves.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        for affinity in moves {
            let mut pair = affinity.webs.map(|web| self.graph.find(web));
            pair.sort_by_key(|&web| self.graph[web].neighbours.len());
            let [small, large] = pair;
            let allowed = self.graph[small].allowed & self.graph[large].allowed;
            if small == large || allowed.is_empty() || self.effort_left == 0 || self.are_neighbours(small, large) {
                continue;
            }
            let own = [large, small].map(|web| self.graph[web].colour);
            if self.attempt(&[large, small], own[0]) || self.attempt(&pair, own[1]) || {
                let ((taken, firm), (also_taken, also_firm)) = (self.around(small), self.around(large));
                let others = allowed - own.into_iter().collect();
                self.attempt_some(&pair, others - taken - also_taken, 1)
                    || self.attempt_some(&pair, others - firm - also_firm, 3)
            } {
                self.graph.merge(small, large);
            }
        }
    }

    /// Settles each web in the best colour that it can get: first those in saved registers, to pack them tightly.
    fn choose_preferred(&mut self, compresses: bool) {
        self.may_add_saves = false;
        let mut partners: Vec<[WebId; 2]> = Vec::new();
        for pair in std::mem::take(&mut self.graph.in_place).into_iter().filter(|_| compresses) {
            let [a, b] = pair.map(|web| self.graph.find(web));
            partners.extend([[a, b], [b, a]]);
        }
        partners.sort_unstable();
        let mut webs = self.roots();
        let is_saved = |this: &Self, web: WebId| !this.no_save_needed.contains(this.graph[web].colour);
        webs.sort_by_cached_key(|&web| {
            let (data, is_saved) = (&self.graph[web], is_saved(self, web));
            let crowding = if is_saved { 1 } else { data.neighbours.len() + 8 };
            (data.allowed.len() > 1, !is_saved, std::cmp::Reverse(1024 * data.mentions as usize / crowding))
        });
        for web in webs {
            let (current, allowed) = (self.graph[web].colour, self.graph[web].allowed);
            let (taken, firm) = self.around(web);
            let first = partners.partition_point(|pair| pair[0] < web);
            let own = partners[first..].iter().take_while(|pair| pair[0] == web).map(|pair| pair[1]);
            let liked: RegisterSet =
                own.filter(|&other| self.is_locked[other]).map(|other| self.graph[other].colour).collect();
            let open = allowed - firm;
            let _ = self.attempt_some(&[web], open & liked & COMPRESSIBLE & self.no_save_needed, 1)
                || self.attempt_some(&[web], open, 3)
                || self.attempt_some(&[web], (allowed - taken) | RegisterSet::only(current), 1);
            self.is_locked[web] = true;
            self.no_save_needed.insert(self.graph[web].colour);
        }
    }
}
