//! Turns a switch into a search by comparisons, whose leaves are single tests or switches dense enough for a table.

use crate::analysis::known::signed;
use crate::passes::Context;
use crate::*;
use std::mem::take;

/// Neighbouring cases with one edge.
#[derive(Clone, Copy)]
struct CaseRange {
    first: i64,
    last: i64,
    edge: u32,
}

struct DecisionTree<'a> {
    value: Value,
    edges: &'a [Edge],
    options: Options,
}

pub fn lower(f: &mut Function, context: &Context) {
    for block in f.blocks.keys() {
        let Terminator::Switch { value, ref mut cases, ref mut edges } = f[block].terminator else { continue };
        let (cases, edges) = (take(cases), take(edges));
        let mut first_equal = rustc_hash::FxHashMap::default();
        let merged: Vec<u32> =
            (0..).zip(&edges).map(|(at, edge)| *first_equal.entry((edge.block, &edge.args)).or_insert(at)).collect();
        let cases = cases.iter().map(|&(bits, edge)| (signed(f.ty(value), bits), merged[edge as usize]));
        let mut cases: Vec<(i64, u32)> = cases.filter(|case| case.1 != 0).collect();
        cases.sort_unstable();
        let ranges = cases.chunk_by(|a, b| a.0 + 1 == b.0 && a.1 == b.1);
        let ranges: Vec<CaseRange> = ranges
            .map(|range| CaseRange { first: range[0].0, last: range[range.len() - 1].0, edge: range[0].1 })
            .collect();
        let search = DecisionTree { value, edges: &edges, options: *context.options };
        edit::build_in(f, block, |b| search.build(b, &ranges));
    }
}

impl DecisionTree<'_> {
    fn build(&self, b: &mut Builder, ranges: &[CaseRange]) {
        let span = |ranges: &[CaseRange]| ranges[ranges.len() - 1].last.abs_diff(ranges[0].first);
        let entries_per_range = match self.options.level {
            _ if !self.options.target.tables => 0,
            Level::Os => 3,
            _ => 10,
        };
        if ranges.len() >= 5 && b.ty(self.value) == Type::I32 && span(ranges) < ranges.len() as u64 * entries_per_range
        {
            return self.table(b, ranges);
        }
        if ranges.len() <= 4 {
            for range in ranges {
                let matches = if range.first == range.last {
                    rule("switch-case", b.compare_imm(Cond::Eq, self.value, range.first))
                } else {
                    let offset = b.binary_imm(Binary::Sub, self.value, range.first);
                    rule("switch-range", b.compare_imm(Cond::ULe, offset, range.last - range.first))
                };
                let next = b.new_block();
                b.branch(matches, self.edges[range.edge as usize].clone(), next);
                b.switch_to(next);
            }
            return b.terminate(Terminator::Jump(self.edges[0].clone()));
        }
        // Cut near the middle, at the widest gap there, so that a dense part stays whole.
        let gap = |at: usize| ranges[at].first.abs_diff(ranges[at - 1].last).ilog2() / 2;
        let margin = ranges.len().div_ceil(16);
        let cuts = margin..=ranges.len() - margin;
        let cut = cuts.max_by_key(|&at| (gap(at), at.min(ranges.len() - at))).unwrap_or(1);
        let (below, above) = (b.new_block(), b.new_block());
        let is_below = rule("switch-search", b.compare_imm(Cond::SLt, self.value, ranges[cut].first));
        b.branch(is_below, below, above);
        for (block, part) in [(below, &ranges[..cut]), (above, &ranges[cut..])] {
            b.switch_to(block);
            self.build(b, part);
        }
    }

    /// The table's cases start near zero, so that they are in order whether read as signed or not.
    fn table(&self, b: &mut Builder, ranges: &[CaseRange]) {
        let base = if (0..4).contains(&ranges[0].first) { 0 } else { ranges[0].first };
        let value = if base == 0 { self.value } else { b.binary_imm(Binary::Sub, self.value, base) };
        let mut used: Vec<u32> = ranges.iter().map(|range| range.edge).chain([0]).collect();
        used.sort_unstable();
        used.dedup();
        let index = |range: &CaseRange| used.partition_point(|&edge| edge < range.edge) as u32;
        let cases = ranges
            .iter()
            .flat_map(|range| (range.first..=range.last).map(|it| ((it - base) as u64, index(range))))
            .collect();
        let edges = used.iter().map(|&edge| self.edges[edge as usize].clone()).collect();
        b.terminate(rule("switch-dense", Terminator::Switch { value, cases, edges }));
    }
}
