//! Turns a switch into a search by comparisons, whose leaves are single tests or switches dense enough for a table.

use crate::analysis::known::signed;
use crate::passes::Context;
use crate::*;
use std::mem::take;

/// Neighbouring cases with one edge.
#[derive(Clone, Copy)]
struct Run {
    first: i64,
    last: i64,
    edge: u32,
}

struct Search<'a> {
    value: Value,
    edges: &'a [Edge],
    level: Level,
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
        let runs = cases.chunk_by(|a, b| a.0 + 1 == b.0 && a.1 == b.1);
        let runs: Vec<Run> =
            runs.map(|run| Run { first: run[0].0, last: run[run.len() - 1].0, edge: run[0].1 }).collect();
        let search = Search { value, edges: &edges, level: context.options.level };
        edit::build_in(f, block, |b| search.build(b, &runs));
    }
}

impl Search<'_> {
    fn build(&self, b: &mut Builder, runs: &[Run]) {
        let span = |runs: &[Run]| runs[runs.len() - 1].last.abs_diff(runs[0].first);
        let entries_per_run = if self.level == Level::Os { 3 } else { 10 };
        if runs.len() >= 5 && b.ty(self.value) == Type::I32 && span(runs) < runs.len() as u64 * entries_per_run {
            return self.table(b, runs);
        }
        if runs.len() <= 4 {
            for run in runs {
                let matches = if run.first == run.last {
                    rule("switch-case", b.compare_imm(Cond::Eq, self.value, run.first))
                } else {
                    let offset = b.binary_imm(Binary::Sub, self.value, run.first);
                    rule("switch-range", b.compare_imm(Cond::ULe, offset, run.last - run.first))
                };
                let next = b.new_block();
                b.branch(matches, self.edges[run.edge as usize].clone(), next);
                b.switch_to(next);
            }
            return b.terminate(Terminator::Jump(self.edges[0].clone()));
        }
        // Cut near the middle, at the widest gap there, so that a dense part stays whole.
        let gap = |at: usize| runs[at].first.abs_diff(runs[at - 1].last).ilog2() / 2;
        let margin = runs.len().div_ceil(16);
        let cuts = margin..=runs.len() - margin;
        let cut = cuts.max_by_key(|&at| (gap(at), at.min(runs.len() - at))).unwrap_or(1);
        let (below, above) = (b.new_block(), b.new_block());
        let is_below = rule("switch-search", b.compare_imm(Cond::SLt, self.value, runs[cut].first));
        b.branch(is_below, below, above);
        for (block, part) in [(below, &runs[..cut]), (above, &runs[cut..])] {
            b.switch_to(block);
            self.build(b, part);
        }
    }

    /// The table's cases start near zero, so that they are in order whether read as signed or not.
    fn table(&self, b: &mut Builder, runs: &[Run]) {
        let base = if (0..4).contains(&runs[0].first) { 0 } else { runs[0].first };
        let value = if base == 0 { self.value } else { b.binary_imm(Binary::Sub, self.value, base) };
        let mut used: Vec<u32> = runs.iter().map(|run| run.edge).chain([0]).collect();
        used.sort_unstable();
        used.dedup();
        let index = |run: &Run| used.partition_point(|&edge| edge < run.edge) as u32;
        let cases =
            runs.iter().flat_map(|run| (run.first..=run.last).map(|it| ((it - base) as u64, index(run)))).collect();
        let edges = used.iter().map(|&edge| self.edges[edge as usize].clone()).collect();
        b.terminate(rule("switch-dense", Terminator::Switch { value, cases, edges }));
    }
}
