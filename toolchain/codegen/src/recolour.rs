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
const COMPRESSION_ROUNDS: usize = 2;

/// For each web, the indices of the short forms that name it.
type FormsByWeb = PrimaryMap<WebId, Vec<usize>>;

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
    let graph = InterferenceGraph::new(f, target);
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
    let forms = recolourer.forms_by_web();
    recolourer.choose_preferred(&forms, target.compressed);
    if target.wants_small_code() {
        recolourer.compress_more(&forms);
    }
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

    fn forms_by_web(&mut self) -> FormsByWeb {
        let mut forms = std::mem::take(&mut self.graph.short_forms);
        let mut by_web = filled(self.graph.webs.len(), Vec::new());
        for (index, (_, webs)) in forms.iter_mut().enumerate() {
            for web in webs {
                *web = self.graph.find(*web);
                by_web[*web].push(index);
            }
        }
        self.graph.short_forms = forms;
        by_web
    }

    /// The webs whose register would let `web` be worked on in place.
    fn partners(&self, web: WebId, forms: &FormsByWeb) -> impl Iterator<Item = WebId> {
        forms[web]
            .iter()
            .flat_map(move |&index| {
                let (form, webs) = &self.graph.short_forms[index];
                let sources = webs.iter().skip(1).take(form.in_place);
                sources.filter_map(move |&source| {
                    [(webs[0], source), (source, webs[0])].into_iter().find(|it| it.0 == web)
                })
            })
            .map(|pair| pair.1)
    }

    fn is_compressed(&self, index: usize) -> bool {
        let (form, webs) = &self.graph.short_forms[index];
        let mut colours = webs.iter().map(|&web| self.graph[web].colour);
        let (are_low, result) = (colours.clone().all(|colour| COMPRESSIBLE.contains(colour)), colours.next());
        (are_low || !form.needs_low) && (form.in_place == 0 || colours.take(form.in_place).any(|it| Some(it) == result))
    }

    /// Gives `webs` the colour, if more instructions are then compressed than before.
    fn attempt_to_compress(&mut self, webs: &[WebId], colour: Register, forms: &FormsByWeb) -> bool {
        let is_open = |this: &Self, web: WebId| (this.graph[web].allowed & this.no_save_needed).contains(colour);
        let fits = self.effort_left > 0 && webs.iter().all(|&web| is_open(self, web) && self.assign(web, colour, 1));
        let mut touched: Vec<usize> =
            self.journal.iter().filter(|_| fits).flat_map(|it| &forms[it.0]).copied().collect();
        touched.sort_unstable();
        touched.dedup();
        self.effort_left = self.effort_left.saturating_sub(touched.len());
        let count = |this: &Self| touched.iter().filter(|&&index| this.is_compressed(index)).count();
        let after = count(self);
        self.undo(0);
        after > count(self) && self.attempt(webs, colour)
    }

    /// Climbs towards the most compressed instructions, by mending one at a time.
    fn compress_more(&mut self, forms: &FormsByWeb) {
        self.is_locked.values_mut().for_each(|it| *it = false);
        for index in (0..COMPRESSION_ROUNDS).flat_map(|_| 0..self.graph.short_forms.len()).collect::<Vec<_>>() {
            let (form, webs) = self.graph.short_forms[index].clone();
            for &source in webs.iter().skip(1).take(form.in_place) {
                let pair = [webs[0], source];
                if !self.is_compressed(index) && !self.are_neighbours(pair[0], pair[1]) {
                    let own = pair.map(|web| self.graph[web].colour);
                    let low = (COMPRESSIBLE & registers::INTEGERS).iter().filter(|it| !own.contains(it));
                    own.into_iter().chain(low).any(|colour| self.attempt_to_compress(&pair, colour, forms));
                }
            }
            for web in webs {
                if !self.is_compressed(index) && form.needs_low && !COMPRESSIBLE.contains(self.graph[web].colour) {
                    COMPRESSIBLE.iter().any(|colour| self.attempt_to_compress(&[web], colour, forms));
                }
            }
        }
    }

    /// Settles each web in the best colour that it can get: first those in saved registers, to pack them tightly.
    fn choose_preferred(&mut self, forms: &FormsByWeb, compresses: bool) {
        self.may_add_saves = false;
        let mut webs = self.roots();
        let is_saved = |this: &Self, web: WebId| !this.no_save_needed.contains(this.graph[web].colour);
        webs.sort_by_cached_key(|&web| {
            let (data, is_saved) = (&self.graph[web], is_saved(self, web));
            let worth = if compresses { forms[web].len() } else { data.mentions as usize };
            let crowding = if is_saved { 1 } else { data.neighbours.len() + 8 };
            (data.allowed.len() > 1, !is_saved, std::cmp::Reverse(1024 * worth / crowding))
        });
        for web in webs {
            let (current, allowed) = (self.graph[web].colour, self.graph[web].allowed);
            let (taken, firm) = self.around(web);
            let own = self.partners(web, forms);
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
