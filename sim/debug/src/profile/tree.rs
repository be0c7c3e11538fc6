//! The tree of all the call stacks that a run has had, with the cycles spent on each.
//!
//! Recursion could make it as large as the run is long. So past a limit, a call of a function that is on the stack
//! already takes the place of the last such call. That changes neither the innermost function nor the set of those on
//! the stack, so self and inclusive cycles stay exact.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{FunctionId, Functions};

pub type NodeId = u32;
/// An index of the tree's edges.
pub type CallId = u32;
/// Cycles, then instructions.
pub type Counts = [u64; 2];

/// Above all stacks.
pub const ROOT: NodeId = 0;
/// For an arrival that no instruction made. No instruction is at an odd address.
pub const NO_SITE: u32 = 1;

const FOLD_AT_DEPTH: u32 = 128;
const FOLD_AT_NODES: usize = 1 << 18;
const MOST_EDGES: usize = 1 << 21;

struct CallNode {
    parent: NodeId,
    function: FunctionId,
    /// The calling instruction; none if the function is on the stack already.
    site: Option<u32>,
    depth: u32,
    is_folded: bool,
}

/// A call from one node, by one instruction, to one address.
struct CallEdge {
    site: u32,
    callee: Callee,
    /// Whether it counts as a call of the function.
    is_call: bool,
    count: u64,
}

/// Where a call arrives.
#[derive(Clone, Copy, Default)]
pub struct Callee {
    pub node: NodeId,
    pub call: CallId,
    /// Whether the instruction after the call is in the caller.
    pub may_return: bool,
    /// Whether the function is on the stack already, and cannot be so twice.
    pub is_loop: bool,
}

/// A stack, with call sites left out.
pub struct MergedStack {
    pub function: FunctionId,
    /// Indices of the stacks that are one call longer.
    pub children: Vec<usize>,
    pub own: u64,
    pub inclusive: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Calls {
    pub count: u64,
    /// A recursive call has none: they are counted once, in the outermost.
    pub cycles: u64,
}

pub struct Tree {
    functions: Arc<Functions>,
    /// Each after its parent.
    nodes: Vec<CallNode>,
    /// Each node's own.
    counts: Vec<Counts>,
    children: FxHashMap<(NodeId, FunctionId, Option<u32>), NodeId>,
    edges: Vec<CallEdge>,
    /// By the caller, the calling instruction and its target.
    edge_ids: FxHashMap<(NodeId, u32, u32), CallId>,
    /// Tail calls that went back to a frame that was there already, by the instruction, the function, and whether they
    /// went to its start.
    repeats: FxHashMap<(u32, FunctionId, bool), CallId>,
}

impl Tree {
    pub fn new(functions: Arc<Functions>) -> Self {
        let root = CallNode { parent: ROOT, function: FunctionId::MAX, site: None, depth: 0, is_folded: false };
        let (children, edges, edge_ids, repeats) = Default::default();
        Self { functions, nodes: vec![root], counts: vec![[0; 2]], children, edges, edge_ids, repeats }
    }

    pub fn charge(&mut self, node: NodeId, [cycles, instructions]: Counts) {
        let own = &mut self.counts[node as usize];
        *own = [own[0] + cycles, own[1] + instructions];
    }

    pub fn function(&self, node: NodeId) -> FunctionId {
        self.nodes[node as usize].function
    }

    pub fn is_on_path(&self, node: NodeId, function: FunctionId) -> bool {
        let parent = |&node: &NodeId| (node != ROOT).then(|| self.nodes[node as usize].parent);
        std::iter::successors(Some(node), parent).any(|node| self.function(node) == function)
    }

    pub fn count(&mut self, call: CallId, times: u32) {
        self.edges[call as usize].count += u64::from(times);
    }

    /// Counts a call.
    pub fn enter(&mut self, parent: NodeId, site: u32, to: u32) -> Callee {
        let call = self.edge(parent, site, to);
        self.count(call, 1);
        self.edges[call as usize].callee
    }

    /// Counts a jump back to a node that is on the stack.
    pub fn enter_again(&mut self, node: NodeId, site: u32, is_to_start: bool) -> CallId {
        let call = *self.repeats.entry((site, self.function(node), is_to_start)).or_insert_with(|| {
            let callee = Callee { node, ..Callee::default() };
            self.edges.push(CallEdge { site, callee, is_call: is_to_start, count: 0 });
            self.edges.len() as CallId - 1
        });
        self.count(call, 1);
        call
    }

    pub fn interrupts(&mut self) -> NodeId {
        self.child(ROOT, Functions::INTERRUPT, Some(NO_SITE), false)
    }

    /// The edge for a call, which is made if need be.
    fn edge(&mut self, caller: NodeId, site: u32, to: u32) -> CallId {
        if let Some(&known) = self.edge_ids.get(&(caller, site, to)) {
            return known;
        }
        let is_full = self.edges.len() >= MOST_EDGES;
        let other_stacks = is_full.then(|| self.child(ROOT, Functions::OTHER_STACKS, Some(NO_SITE), false));
        if let Some(other_stacks) = other_stacks.filter(|&node| node != caller) {
            return self.edge(other_stacks, site, to);
        }
        let function = self.functions.at(to);
        let CallNode { parent, is_folded, depth, .. } = self.nodes[caller as usize];
        let parent = if is_folded { parent } else { caller };
        let is_on_path = self.is_on_path(parent, function);
        let node = if is_on_path {
            self.child(parent, function, None, depth >= FOLD_AT_DEPTH || self.nodes.len() >= FOLD_AT_NODES)
        } else {
            self.child(parent, function, Some(site), false)
        };
        // A call may be 2 or 4 bytes long. If in doubt, the return is looked into when it comes.
        let may_return = self.functions.at(site) == self.functions.at(site.wrapping_add(4));
        let is_call = site != NO_SITE || self.functions.get(function).range.start == u64::from(to);
        // One that only tail-calls need not save `ra` to recurse, so the caller counts too.
        let is_loop =
            is_on_path && [function, self.function(caller)].iter().all(|&it| !self.functions.get(it).saves_ra);
        let call = self.edges.len() as CallId;
        let callee = Callee { node, call, may_return, is_loop };
        self.edges.push(CallEdge { site, callee, is_call, count: 0 });
        self.edge_ids.insert((caller, site, to), call);
        call
    }

    fn child(&mut self, parent: NodeId, function: FunctionId, site: Option<u32>, is_folded: bool) -> NodeId {
        *self.children.entry((parent, function, site)).or_insert_with(|| {
            self.nodes.push(CallNode {
                parent,
                function,
                site,
                depth: self.nodes[parent as usize].depth + 1,
                is_folded,
            });
            self.counts.push([0; 2]);
            self.nodes.len() as NodeId - 1
        })
    }

    fn own_cycles(&self) -> Vec<u64> {
        self.counts.iter().map(|&[cycles, _]| cycles).collect()
    }

    /// Adds to each node's own cost that of all below it.
    fn inclusive(&self, own: Vec<u64>) -> Vec<u64> {
        let mut inclusive = own;
        for (index, node) in self.nodes.iter().enumerate().skip(1).rev() {
            inclusive[node.parent as usize] += inclusive[index];
        }
        inclusive
    }

    /// By the calling instruction and the function called.
    pub fn calls(&self) -> BTreeMap<(u32, FunctionId), Calls> {
        let mut calls: BTreeMap<_, Calls> = BTreeMap::new();
        for &CallEdge { site, callee, is_call, count } in &self.edges {
            calls.entry((site, self.function(callee.node))).or_default().count += count * u64::from(is_call);
        }
        for (key, cycles) in self.by_call(self.own_cycles()) {
            calls.entry(key).or_default().cycles = cycles;
        }
        calls
    }

    /// The inclusive cost of each call, as [`Self::calls`] has them, from each node's own.
    fn by_call(&self, own: Vec<u64>) -> BTreeMap<(u32, FunctionId), u64> {
        let mut costs = BTreeMap::new();
        for (node, cost) in self.nodes.iter().zip(self.inclusive(own)) {
            node.site.into_iter().for_each(|site| *costs.entry((site, node.function)).or_default() += cost);
        }
        costs
    }

    pub fn instructions_by_call(&self) -> BTreeMap<(u32, FunctionId), u64> {
        self.by_call(self.counts.iter().map(|&[_, instructions]| instructions).collect())
    }

    /// The same for stalls of one cause, which are known only by function, in `totals`. Each function's are shared among
    /// its nodes as all its stalls are, and rounded so that the shares add up.
    pub fn shared_by_call(&self, totals: &[u64]) -> BTreeMap<(u32, FunctionId), u64> {
        let stalls = self.counts.iter().map(|&[cycles, instructions]| cycles.saturating_sub(instructions));
        let nodes = || self.nodes.iter().zip(stalls.clone()).skip(1).map(|(node, it)| (node.function as usize, it));
        let (mut whole, mut so_far) = (vec![0; totals.len()], vec![0; totals.len()]);
        nodes().for_each(|(function, cycles)| whole[function] += cycles);
        let shares = nodes().map(|(function, cycles)| {
            let share =
                |part: u64| u128::from(totals[function]) * u128::from(part) / u128::from(whole[function].max(1));
            so_far[function] += cycles;
            (share(so_far[function]) - share(so_far[function] - cycles)) as u64
        });
        self.by_call([0].into_iter().chain(shares).collect())
    }

    /// The root comes first, and children are in the order of their names.
    pub fn stacks(&self) -> Vec<MergedStack> {
        let inclusive = self.inclusive(self.own_cycles());
        let mut stacks = vec![MergedStack { function: 0, children: Vec::new(), own: 0, inclusive: inclusive[0] }];
        let (mut merged, mut known) = (vec![0], FxHashMap::default());
        for (index, node) in self.nodes.iter().enumerate().skip(1) {
            let parent: usize = merged[node.parent as usize];
            let stack = *known.entry((parent, node.function)).or_insert_with(|| {
                let stack = stacks.len();
                stacks[parent].children.push(stack);
                stacks.push(MergedStack { function: node.function, children: Vec::new(), own: 0, inclusive: 0 });
                stack
            });
            stacks[stack].own += self.counts[index][0];
            stacks[stack].inclusive += inclusive[index];
            merged.push(stack);
        }
        let names: Vec<&str> = stacks.iter().map(|stack| &*self.functions.get(stack.function).name).collect();
        stacks.iter_mut().for_each(|stack| stack.children.sort_by_key(|&child| names[child]));
        stacks
    }
}
