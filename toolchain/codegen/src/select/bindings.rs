//! Which value each variable has at each place, by forward data flow from the IR's bindings.

use std::rc::Rc;

use tickrv_ir::{self as ir, Block, Op, Value};

use crate::estimate::BlockFrequencies;
use crate::mir::{PrimaryMap, filled};
use crate::variables::{Entry, Fragment, Snapshot};

/// A function that would take more steps than this shows no promoted variables.
const MOST_STEPS: usize = 30_000_000;
/// How often a block's state may be worked out afresh. After that it can only lose values, so the search ends.
const HOPEFUL_PASSES: u32 = 3;

/// For each fragment.
type State = Vec<Option<Value>>;

#[derive(Default)]
pub struct Bindings {
    fragments: Vec<Fragment>,
    on_entry: PrimaryMap<Block, Option<State>>,
    current: State,
    /// The last one made, and the scope that it was for.
    snapshot: Option<(u16, Snapshot)>,
}

fn binding(f: &ir::Function, inst: Value) -> Option<(Fragment, Option<Value>)> {
    let Op::Bind(it) = f[inst].op else { return None };
    Some((Fragment { local: it.local, offset: it.offset, bytes: it.bytes }, it.value))
}

impl Bindings {
    pub fn new(f: &ir::Function, flow: &BlockFrequencies) -> Self {
        let mut fragments: Vec<Fragment> = f.insts().filter_map(|inst| Some(binding(f, inst)?.0)).collect();
        let places = fragments.len() + f.blocks.len();
        fragments.sort_unstable();
        fragments.dedup();
        if fragments.is_empty() || fragments.len().saturating_mul(places) > MOST_STEPS {
            return Self::default();
        }
        let mut this = Self { fragments, on_entry: filled(f.blocks.len(), None), ..Self::default() };
        let is_bound_in = |blocks: &[Block]| {
            let mut is_bound = vec![false; this.fragments.len()];
            let bindings = blocks.iter().flat_map(|&block| &f[block].insts).filter_map(|&inst| binding(f, inst));
            bindings.for_each(|(fragment, _)| is_bound[this.index_of(fragment)] = true);
            is_bound
        };
        let changes: PrimaryMap<_, Vec<bool>> = flow.loops.loops.values().map(|it| is_bound_in(&it.blocks)).collect();
        let mut on_exit: PrimaryMap<Block, Option<State>> = filled(f.blocks.len(), None);
        for pass in 1.. {
            let mut changed = false;
            for &block in &flow.cfg.order {
                let own_loop = flow.loops.innermost[block].filter(|_| flow.loops.is_header(block));
                let join = |index: usize| {
                    // What a loop never assigns comes round unchanged.
                    let preds = flow.cfg.preds[block].iter();
                    let preds = preds.filter(|it| {
                        own_loop.is_none_or(|id| changes[id][index] || !flow.loops.contains(id, it.block))
                    });
                    let incoming = preds.filter_map(|pred| Some((pred.edge(f), on_exit[pred.block].as_ref()?[index])));
                    let first = incoming.clone().next()?.1?;
                    if incoming.clone().all(|(_, value)| value == Some(first)) {
                        return Some(first);
                    }
                    let edge = incoming.clone().next()?.0;
                    let carries = |&at: &usize| {
                        edge.args[at] == first && incoming.clone().all(|(edge, value)| value == Some(edge.args[at]))
                    };
                    (0..edge.args.len()).find(carries).map(|at| f[block].params[at])
                };
                let mut state: State = (0..this.fragments.len()).map(join).collect();
                if let Some(old) = this.on_entry[block].as_ref().filter(|_| pass > HOPEFUL_PASSES) {
                    state.iter_mut().zip(old).filter(|(new, old)| *new != *old).for_each(|(new, _)| *new = None);
                }
                if this.on_entry[block].as_ref() != Some(&state) {
                    (this.on_entry[block], changed) = (Some(state), true);
                    this.enter(block);
                    f[block].insts.iter().for_each(|&inst| this.pass(f, inst));
                    on_exit[block] = Some(this.current.clone());
                }
            }
            if !changed {
                break;
            }
        }
        this
    }

    fn index_of(&self, fragment: Fragment) -> usize {
        self.fragments.partition_point(|&it| it < fragment)
    }

    pub fn enter(&mut self, block: Block) {
        if let Some(Some(state)) = self.on_entry.get(block) {
            self.current.clone_from(state);
            self.snapshot = None;
        }
    }

    /// Goes past an instruction.
    pub fn pass(&mut self, f: &ir::Function, inst: Value) {
        if let Some((fragment, value)) = binding(f, inst).filter(|_| !self.fragments.is_empty()) {
            let index = self.index_of(fragment);
            (self.current[index], self.snapshot) = (value, None);
        }
    }

    /// The variables that can be seen from `scope`, with no locations yet.
    pub fn snapshot(&mut self, f: &ir::Function, scope: u16) -> Snapshot {
        let info = f.debug.as_ref().filter(|_| !self.fragments.is_empty())?;
        if self.snapshot.as_ref().is_none_or(|it| it.0 != scope) {
            let parent = |&scope: &u16| info.scope_parents.get(usize::from(scope)).copied().filter(|&it| it < scope);
            let visible: Vec<u16> = std::iter::successors(Some(scope), parent).collect();
            let entries = self.fragments.iter().zip(&self.current).filter_map(|(&fragment, &value)| {
                let entry = Entry { fragment, value: value?, location: None };
                visible.contains(&info.locals[usize::from(fragment.local)].variable.loc.scope).then_some(entry)
            });
            self.snapshot = Some((scope, Some(Rc::new(entries.collect()))));
        }
        self.snapshot.as_ref()?.1.clone()
    }
}
