//! Cycles that depend on operands: a constant plus up to three of the terms that shifters and dividers are made of,
//! and perhaps a short cut for one kind of operands.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use tickrv_diagnostic::Result;
use tickrv_isa::{Class, Formula};

use super::experiments::Laboratory;
use super::settings::Settings;
use crate::probes::Subject;

const SHIFT_TERMS: &[&str] = &[
    "(rs2 & 31)",
    "max(rs2 & 31, 1)",
    "((rs2 & 31) == 0)",
    "((rs2 & 31) >> 1)",
    "((rs2 & 31) >> 2)",
    "((rs2 & 31) >> 3)",
    "((rs2 & 31) >> 4)",
    "(rs2 & 1)",
    "(rs2 & 3)",
    "(rs2 & 7)",
    "(rs2 & 15)",
    "popcount(rs2 & 31)",
    "((rs2 & 3) != 0)",
    "((rs2 & 7) != 0)",
    "max(rs2 & 31, 2)",
    "(32 - clz(rs2 & 31))",
];
/// A core with a narrow data path shifts a byte to or from its place in the word.
const LOAD_TERMS: &[&str] = &["(rs1 + rs2 & 3)", "((rs1 + rs2 & 3) != 0)", "(rs1 + rs2 & 1)", "((rs1 + rs2 & 3) == 3)"];
const STORE_TERMS: &[&str] =
    &["(rs1 + rs3 & 3)", "((rs1 + rs3 & 3) != 0)", "(rs1 + rs3 & 1)", "((rs1 + rs3 & 3) == 3)"];
const ARITHMETIC_TERMS: &[&str] = &[
    "(rs2 == 0)",
    "(rs1 == 0)",
    "(rs1 == 0 || rs2 == 0)",
    "(rs2 == 1)",
    "(rs1 < rs2)",
    "clz(rs2)",
    "clz(rs1)",
    "clz(select(slt(rs2, 0), ~rs2, rs2))",
    "clz(select(slt(rs1, 0), ~rs1, rs1))",
    "clz(select(slt(rs2, 0), -rs2, rs2))",
    "clz(select(slt(rs1, 0), -rs1, rs1))",
    "slt(rs2, 0)",
    "slt(rs1, 0)",
    "slt(rs1 ^ rs2, 0)",
    "slt(rs1 | rs2, 0)",
    "(slt(rs1 ^ rs2, 0) && rs2 != 0)",
    "(slt(rs1, 0) && rs2 != 0)",
    "(slt(rs1 ^ rs2, 0) && rs1 != 0 && rs2 != 0)",
    "(rs1 == 0x80000000 && rs2 == 0xffffffff)",
    "(clz(rs2) >> 1)",
    "(clz(rs2) >> 2)",
    "(clz(rs2) >> 3)",
    "(clz(rs2) >> 4)",
    "(clz(rs1) >> 1)",
    "(clz(rs1) >> 2)",
    "(clz(rs1) >> 3)",
    "(clz(rs1) >> 4)",
    "popcount(rs1)",
    "popcount(rs2)",
    "(max(clz(rs2), clz(rs1)) - clz(rs1))",
    "max(clz(rs1), clz(rs2))",
];
/// A divider may end by correcting its remainder, or the sign of its result.
const DIVISION_TERMS: &[&str] = &[
    "(divu(rs1, rs2) & 1)",
    "(div(rs1, rs2) & 1)",
    "(remu(rs1, rs2) == 0)",
    "(rem(rs1, rs2) == 0)",
    "slt(div(rs1, rs2), 0)",
    "slt(rem(rs1, rs2), 0)",
];

/// One run of an instruction, and the latencies under which it takes what it took on the RTL.
#[derive(Clone)]
struct Sample {
    operands: [u32; 4],
    latencies: RangeInclusive<i64>,
}

pub(super) fn fit(laboratory: &Laboratory, settings: &mut Settings) -> Result<()> {
    for ((class, mnemonic), samples) in samples(laboratory, settings)? {
        let constant = settings.cycles_of(&mnemonic);
        if samples.iter().any(|sample| !sample.latencies.contains(&constant)) {
            let terms = match class {
                Class::Shift => SHIFT_TERMS.to_vec(),
                Class::Load => LOAD_TERMS.to_vec(),
                Class::Store => STORE_TERMS.to_vec(),
                Class::Divide | Class::DivideUnsigned => [ARITHMETIC_TERMS, DIVISION_TERMS].concat(),
                _ => ARITHMETIC_TERMS.to_vec(),
            };
            let text = best_formula(&terms, &samples);
            match text.parse() {
                Ok(constant) => _ = settings.cycles.insert(mnemonic, constant),
                Err(_) => _ = settings.formulas.insert(mnemonic, text),
            }
        }
    }
    Ok(())
}

/// A short latency can hide behind a slow fetch, so each of those is tried. A longer one simply adds.
fn samples(laboratory: &Laboratory, settings: &Settings) -> Result<BTreeMap<(Class, String), Vec<Sample>>> {
    let wait = laboratory.platform.board.memories.iter().map(|memory| memory.fetch_wait).max().unwrap_or(0);
    let longest = settings.issue + (4 * i64::from(wait) + 2).min(48);
    let mut times: BTreeMap<_, BTreeSet<i64>> = BTreeMap::new();
    for experiment in laboratory.experiments(Subject::Operands).filter(|it| it.is_warm) {
        let Some(it) = experiment.body.first() else { continue };
        times.entry((it.class, &it.mnemonic)).or_default().insert(experiment.cycles);
    }
    // What an access takes at every offset has been fitted already, with the bus and the cache.
    times.retain(|&(class, _), times| Settings::may_have_formula(class) || times.len() > 1 && !settings.is_staged());
    let mnemonics: Vec<_> = times.into_keys().map(|(_, mnemonic)| mnemonic).collect();
    let mut runs = Vec::new();
    for latency in (1..=longest).filter(|&latency| latency > longest - 50) {
        let mut trial = settings.clone();
        trial.cycles.extend(mnemonics.iter().map(|&mnemonic| (mnemonic.clone(), latency)));
        runs.push((latency, laboratory.excesses(&trial, Subject::Operands)?));
    }
    let mut samples: BTreeMap<_, Vec<Sample>> = BTreeMap::new();
    for (index, (experiment, beyond)) in runs[runs.len() - 1].1.iter().enumerate() {
        let [only] = &experiment.body[..] else { continue };
        if !mnemonics.contains(&&only.mnemonic) {
            continue;
        }
        let mut fitting = runs.iter().filter(|(_, excesses)| excesses[index].1 == 0).map(|&(latency, _)| latency);
        let first = fitting.next().unwrap_or((longest + beyond).clamp(1, u16::MAX.into()));
        let [rs1, rs2] = experiment.operands;
        let operands = match only.class {
            Class::Load => [0, only.bits >> 20, 0, 0],
            Class::Store => [0, 0, only.bits >> 7 & 31, 0],
            _ => [rs1, if only.mnemonic.ends_with('i') { only.bits >> 20 & 31 } else { rs2 }, 0, 0],
        };
        let sample = Sample { operands, latencies: first..=fitting.next_back().unwrap_or(first) };
        samples.entry((only.class, only.mnemonic.clone())).or_default().push(sample);
    }
    Ok(samples)
}

fn best_formula(terms: &[&str], samples: &[Sample]) -> String {
    let plain = best_sum(terms, samples);
    let with_short_cut = |condition: &&str| {
        let formula = Formula::parse(condition).expect("the terms are formulas");
        let (short, others): (Vec<_>, Vec<_>) =
            samples.iter().cloned().partition(|it| formula.evaluate(it.operands) != 0);
        let cycles = short.iter().map(|it| *it.latencies.start()).max()?;
        let is_constant =
            short.len() > 1 && others.len() > short.len() && short.iter().all(|it| it.latencies.contains(&cycles));
        let (misses, sum) = is_constant.then(|| best_sum(terms, &others))?;
        Some((misses, format!("select({condition}, {cycles}, {sum})")))
    };
    let others = terms.iter().filter(|_| plain.0 > 0).filter_map(with_short_cut).filter(|it| 2 * it.0 < plain.0);
    others.min_by_key(|(misses, text)| (*misses, text.len())).unwrap_or(plain).1
}

/// Of the sums that miss the fewest samples, the one with the fewest terms, and a measure of its misses.
fn best_sum(terms: &[&str], samples: &[Sample]) -> (u64, String) {
    let column = |text: &str| -> Vec<f64> {
        let formula = Formula::parse(text).expect("the terms are formulas");
        samples.iter().map(|sample| formula.evaluate(sample.operands).into()).collect()
    };
    let names = [&["1"], terms].concat();
    let columns: Vec<_> = names.iter().map(|name| column(name)).collect();
    let targets: Vec<f64> = samples.iter().map(|sample| *sample.latencies.end() as f64).collect();
    let dot = |a: &[f64], b: &[f64]| {
        let sure = samples.iter().map(|sample| sample.latencies.start() == sample.latencies.end());
        a.iter().zip(b).zip(sure).map(|((a, b), is_sure)| a * b * if is_sure { 1.0 } else { 1e-6 }).sum::<f64>()
    };
    let products: Vec<Vec<f64>> =
        columns.iter().map(|a| columns.iter().chain([&targets]).map(|b| dot(a, b)).collect()).collect();
    let mut subsets = vec![vec![0]];
    for index in 0.. {
        let Some(subset) = subsets.get(index).filter(|subset| subset.len() < 4).cloned() else { break };
        subsets.extend((subset[subset.len() - 1] + 1..names.len()).map(|term| [&subset[..], &[term]].concat()));
    }
    let fits = subsets.into_iter().filter_map(|subset| {
        let row = |&term: &usize| subset.iter().chain([&names.len()]).map(|&other| products[term][other]).collect();
        let factors = solve(subset.iter().map(row).collect())?;
        let error = |(index, sample): (usize, &Sample)| {
            let value =
                subset.iter().zip(&factors).map(|(&term, factor)| factor * columns[term][index] as i64).sum::<i64>();
            (value.max(1) - value.max(1).clamp(*sample.latencies.start(), *sample.latencies.end())).unsigned_abs()
        };
        let errors = samples.iter().enumerate().map(error).filter(|&error| error > 0);
        let misses = errors.map(|error| 3 + error.min(1 << 16)).sum::<u64>();
        Some(((misses, subset.len()), subset, factors))
    });
    let Some(((misses, _), subset, factors)) = fits.min_by_key(|fit| fit.0) else { return (u64::MAX / 2, "1".into()) };
    let mut text = factors[0].max(0).to_string();
    let constant = (factors[0] < 0).then_some(("1", factors[0]));
    for (name, factor) in subset.iter().map(|&term| names[term]).zip(factors.iter().copied()).skip(1).chain(constant) {
        let sign = if factor < 0 { '-' } else { '+' };
        text += &match factor.abs() {
            size if name == "1" => format!(" {sign} {size}"),
            1 => format!(" {sign} {name}"),
            size => format!(" {sign} {size} * {name}"),
        };
    }
    let text = text.strip_prefix("0 + ").unwrap_or(&text);
    // Formulas are unsigned, and other operands might take this one below zero.
    let may_underflow = factors.iter().any(|&factor| factor < 0) && (misses > 0 || factors[0] < 0 || subset.len() > 3);
    let is_bounded = may_underflow || subset.len() == 1 && factors[0] < 1;
    (misses, if is_bounded { format!("smax({text}, 1)") } else { text.to_owned() })
}

/// The nearest whole solution of linear equations, each a row of factors and then the right side.
fn solve(mut rows: Vec<Vec<f64>>) -> Option<Vec<i64>> {
    for pivot in 0..rows.len() {
        let divisor = Some(rows[pivot][pivot]).filter(|divisor| divisor.abs() > 1e-9)?;
        let unit: Vec<f64> = rows[pivot].iter().map(|value| value / divisor).collect();
        for row in &mut rows {
            let factor = row[pivot];
            row.iter_mut().zip(&unit).for_each(|(value, unit)| *value -= factor * unit);
        }
        rows[pivot] = unit;
    }
    rows.iter()
        .map(|row| Some(row[row.len() - 1].round() as i64).filter(|factor| factor.unsigned_abs() < 1 << 16))
        .collect()
}
