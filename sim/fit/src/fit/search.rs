//! Hill climbing over the shape of the pipeline, and over the caches.
//!
//! Cycles and delays are not searched for. Each has an experiment of its own, whose excess says by how much it is off,
//! so a few runs settle all of them for any one shape.

use std::collections::BTreeSet;

use tickrv_diagnostic::Result;
use tickrv_isa::Class;

use super::experiments::{Executed, Experiment, Laboratory};
use super::settings::{Cache, Flag, HighHalf, Settings};
use crate::probes::Subject;

/// Rounds of corrections for one shape, and of changes to a shape.
const CORRECTIONS: usize = 8;
const CLIMBS: usize = 6;

#[derive(Clone)]
struct Candidate {
    /// 0 if it explains every experiment.
    misfit: u64,
    settings: Settings,
}

/// Being wrong at all counts for more than by how much.
fn misfit(excesses: &[(&Experiment, i64)]) -> u64 {
    excesses
        .iter()
        .filter_map(|(_, excess)| excess.unsigned_abs().checked_ilog2())
        .map(|bits| 3 + u64::from(bits))
        .sum()
}

/// The settings after the corrections that `excesses` ask for.
fn corrected(mut settings: Settings, excesses: &[(&Experiment, i64)]) -> Settings {
    let (is_staged, longest_delay) = (settings.is_staged(), settings.longest_delay());
    let nops = excesses.iter().find(|(experiment, _)| experiment.body.is_empty());
    let change = nops.map_or(0, |(it, excess)| (*excess as f64 / it.instructions as f64).round() as i64);
    let issue = (settings.issue + change).clamp(1, 1000);
    if issue != settings.issue && !is_staged {
        return Settings { issue, cycles: Default::default(), ..settings };
    }
    let (mut changed, mut seen) = (BTreeSet::new(), BTreeSet::new());
    for &(experiment, excess) in excesses {
        match &experiment.body[..] {
            [only] if is_staged && !Settings::may_have_formula(only.class) && only.class != Class::Alu => {}
            [only] if !only.is_short() => {
                let is_backward = only.bits >> 31 == 1;
                let key = match only.class {
                    Class::Branch if is_backward && settings.prediction == Some("static") => "mispredicted_branch",
                    Class::Branch if only.jumps => "taken_branch",
                    _ => &only.mnemonic,
                };
                if seen.insert(key) {
                    let inherited = if key == "mispredicted_branch" { "taken_branch" } else { key };
                    let old = settings.cycles.get(key).copied().unwrap_or(settings.cycles_of(inherited));
                    let new = (old + excess).clamp(1, 10_000);
                    settings.cycles.insert(key.to_owned(), new);
                    changed.extend((new != old).then_some(only.class));
                }
            }
            _ => {}
        }
    }
    let mut seen = BTreeSet::new();
    for &(experiment, excess) in excesses {
        // The first use of each class's result is by the very next instruction.
        if let [producer, user] = &experiment.body[..]
            && user.mnemonic == "addi"
            && !user.is_short()
            && !changed.contains(&producer.class)
            && seen.insert(producer.class)
        {
            let delay = settings.delays.entry(producer.class).or_default();
            *delay = (*delay + excess).clamp(0, longest_delay);
        }
    }
    if changed.is_empty() {
        settings.high_half = settings.high_half.map(|it| corrected_high_half(it, excesses));
    }
    settings
}

/// Each figure is shown by a short instruction after another, after another and a long one, or after a jump to a long one.
fn corrected_high_half(old: HighHalf, excesses: &[(&Experiment, i64)]) -> HighHalf {
    let excess_after = |is_wanted: &dyn Fn(&Executed, u32) -> bool| {
        let is_pair =
            |body: &[Executed]| matches!(body, [a, b] if b.is_short() && is_wanted(a, b.pc.wrapping_sub(a.pc)));
        excesses.iter().find(|(experiment, _)| is_pair(&experiment.body)).map_or(0, |&(_, excess)| excess)
    };
    let [adjacent, apart] =
        [2, 6].map(|wanted| excess_after(&|first, distance| first.is_short() && distance == wanted));
    let at_target = if (adjacent, apart) == (0, 0) { excess_after(&|first, _| first.class == Class::Jump) } else { 0 };
    let (second_word, kept_half_saves) = match old.kind {
        "kept" => (apart - 2 * adjacent, -adjacent),
        "refetched" => (apart, 0),
        _ => (adjacent, 0),
    };
    let moved = |cycles: i64, by: i64| (cycles + by).clamp(0, 10_000);
    HighHalf {
        second_word: moved(old.second_word, second_word),
        more_at_target: (old.more_at_target + at_target).clamp(-10_000, 10_000),
        kept_half_saves: moved(old.kept_half_saves, kept_half_saves),
        ..old
    }
}

fn judged(laboratory: &Laboratory, settings: Settings) -> Result<Candidate> {
    Ok(Candidate { misfit: misfit(&laboratory.excesses(&settings, Subject::Pipeline)?), settings })
}

fn calibrated(laboratory: &Laboratory, mut settings: Settings) -> Result<Candidate> {
    for _ in 0..CORRECTIONS {
        let excesses = laboratory.excesses(&settings, Subject::Pipeline)?;
        let next = corrected(settings.clone(), &excesses);
        if next == settings {
            return Ok(Candidate { misfit: misfit(&excesses), settings });
        }
        settings = next;
    }
    judged(laboratory, settings)
}

fn changed(settings: &Settings, change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = settings.clone();
    change(&mut settings);
    settings
}

/// The shapes that differ in one respect.
fn shapes_near(settings: &Settings) -> Vec<Settings> {
    use Flag::*;
    let mut flags = vec![];
    let mut near = Vec::new();
    if settings.has(FiveStage) {
        flags.extend([Aligner, InExecute, IteratesInMemory]);
    } else if settings.has(ThreeStage) {
        flags.push(LateStoreData);
    } else {
        flags.extend([
            DecodeStage,
            WriteBackStage,
            OneOutstanding,
            LoadOverwrite,
            EarlyJumpSource,
            LateStoreData,
            StaleDecode,
        ]);
        flags.push(if settings.queue == 0 { Ahead } else { Aligner });
        near.extend([0, 2, 3, 4].map(|queue| {
            changed(settings, |it| {
                (it.queue, it.high_half) = (queue, it.high_half.filter(|_| queue == 0));
                it.flags.remove(if queue == 0 { &Aligner } else { &Ahead });
            })
        }));
        let kinds = HighHalf::ALL.into_iter().filter(|_| settings.high_half.is_some());
        near.extend(kinds.map(|kind| Settings { high_half: Some(kind), ..settings.clone() }));
    }
    near.extend(
        flags.into_iter().map(|flag| changed(settings, |it| _ = it.flags.remove(&flag) || it.flags.insert(flag))),
    );
    let [by_direction, by_history] = [("static", ThreeStage), ("last-taken", FiveStage)]
        .map(|(prediction, lacker)| (!settings.has(lacker)).then_some(prediction));
    near.extend([None, by_direction, by_history].map(|prediction| {
        changed(settings, |it| {
            it.prediction = prediction;
            it.cycles.retain(|key, _| !key.contains("predicted"));
        })
    }));
    let mut caches = vec![None, (!settings.has(ThreeStage)).then_some(Cache::USUAL)];
    if let Some(cache) = settings.dcache.filter(|_| settings.has(FiveStage)) {
        caches.extend((1..=4).map(|store_queue| Some(Cache { store_queue, ..cache })));
        caches.push(Some(Cache { is_bypassed: true, ..cache }));
    }
    near.extend(caches.into_iter().map(|dcache| Settings { dcache, ..settings.clone() }));
    near.retain(|other| other != settings);
    near.dedup();
    near
}

/// The numbers that have no experiment of their own, or whose experiment slow memory can blur, one up and one down.
fn numbers_near(settings: &Settings) -> Vec<Settings> {
    let mut near = Vec::new();
    for step in [1, -1] {
        let moved = |delay: i64| (delay + step).clamp(0, settings.longest_delay());
        near.push(changed(settings, |it| it.delays.values_mut().for_each(|delay| *delay = moved(*delay))));
        near.extend(
            settings
                .delays
                .iter()
                .map(|(&class, &delay)| changed(settings, |it| _ = it.delays.insert(class, moved(delay)))),
        );
        if settings.prediction.is_some() && !settings.is_staged() {
            for (key, inherited) in [("predicted_branch", "beq"), ("mispredicted_branch", "taken_branch")] {
                let old = settings.cycles.get(key).copied().unwrap_or(settings.cycles_of(inherited));
                near.push(changed(settings, |it| _ = it.cycles.insert(key.into(), (old + step).max(1))));
            }
        }
    }
    near.retain(|other| other != settings);
    near
}

/// Takes each change that helps, as soon as it is found. `near` lists the changes, always in the same order.
fn climb(
    best: &mut Candidate,
    near: fn(&Settings) -> Vec<Settings>,
    judge: impl Fn(Settings) -> Result<Candidate>,
) -> Result<bool> {
    let (before, mut index) = (best.misfit, 0);
    while let Some(settings) = near(&best.settings).into_iter().nth(index).filter(|_| best.misfit > 0) {
        let candidate = judge(settings)?;
        index += 1;
        if candidate.misfit < best.misfit {
            *best = candidate;
        }
    }
    Ok(best.misfit < before)
}

/// Whether new code ran more slowly than the same code again.
fn has_icache(laboratory: &Laboratory) -> bool {
    let runs: Vec<_> = laboratory.experiments(Subject::FetchCache).filter(|it| it.body.is_empty()).collect();
    runs.chunks_exact(2).next_back().is_some_and(|runs| runs[0].cycles > runs[1].cycles + 2)
}

pub(super) fn pipeline(laboratory: &Laboratory) -> Result<Settings> {
    use Flag::*;
    let icache = has_icache(laboratory).then_some(Cache::USUAL);
    let shape = |flags: &[Flag], queue| Settings {
        flags: flags.iter().copied().collect(),
        queue,
        icache,
        issue: 1,
        ..Settings::default()
    };
    let staged = shape(&[FiveStage, IteratesInMemory], 0);
    let predicting = Settings { prediction: Some("static"), ..staged.clone() };
    let cached = Settings { dcache: Some(Cache::USUAL), ..predicting.clone() };
    let mut families = vec![
        vec![shape(&[], 0), shape(&[Ahead], 0)],
        vec![shape(&[], 3), shape(&[WriteBackStage], 3), shape(&[DecodeStage, WriteBackStage, Aligner], 2)],
        vec![staged, predicting, cached],
    ];
    if laboratory.experiments(Subject::Pipeline).flat_map(|it| &it.body).any(Executed::is_short) {
        let with_halves = |it: &Settings| HighHalf::ALL.map(|kind| Settings { high_half: Some(kind), ..it.clone() });
        families.push(families[0].iter().flat_map(with_halves).collect());
    }
    if icache.is_none() {
        let short = shape(&[ThreeStage, LateStoreData], 0);
        families.push(vec![Settings { prediction: Some("last-taken"), ..short.clone() }, short]);
    }
    let mut starts = Vec::new();
    for family in families {
        let candidates = family.into_iter().map(|it| calibrated(laboratory, it)).collect::<Result<Vec<_>>>()?;
        starts.extend(candidates.into_iter().min_by_key(|candidate| candidate.misfit));
    }
    starts.sort_by_key(|candidate| candidate.misfit);
    let mut best = starts[0].clone();
    // A start that is far worse than the best will not catch up.
    let hopeless = 4 * best.misfit + 200;
    for mut candidate in starts.into_iter().filter(|start| start.misfit < hopeless) {
        for _ in (0..CLIMBS).take_while(|_| best.misfit > 0) {
            let by_shape = climb(&mut candidate, shapes_near, |it| calibrated(laboratory, it))?;
            if !(climb(&mut candidate, numbers_near, |it| judged(laboratory, it))? || by_shape) {
                break;
            }
        }
        if candidate.misfit < best.misfit {
            best = candidate;
        }
    }
    without_idle_delays(laboratory, best)
}

/// Slow fetches hide a short delay, so the search may have left some that no experiment asks for.
fn without_idle_delays(laboratory: &Laboratory, mut best: Candidate) -> Result<Settings> {
    for (class, delay) in best.settings.delays.clone() {
        for shorter in (0..delay).rev() {
            let candidate = judged(laboratory, changed(&best.settings, |it| _ = it.delays.insert(class, shorter)))?;
            if candidate.misfit > best.misfit {
                break;
            }
            best = candidate;
        }
    }
    Ok(best.settings)
}

pub(super) fn caches(laboratory: &Laboratory, settings: &mut Settings) -> Result<()> {
    if settings.icache.is_some() {
        geometry(laboratory, settings, Subject::FetchCache, |it| &mut it.icache)?;
    }
    if settings.has(Flag::ThreeStage) || settings.dcache.is_some_and(|cache| cache.is_bypassed) {
        return Ok(());
    }
    let excesses = laboratory.excesses(settings, Subject::DataCache)?;
    if misfit(&excesses) > 0 {
        // On zero-wait memory, a short pipeline's data cache shows only by its misses.
        let mut cached = Settings { dcache: settings.dcache.or(Some(Cache::USUAL)), ..settings.clone() };
        let left = geometry(laboratory, &mut cached, Subject::DataCache, |it| &mut it.dcache)?;
        if settings.dcache.is_some() || !settings.has(Flag::FiveStage) && 2 * left < misfit(&excesses) {
            *settings = cached;
        }
    }
    Ok(())
}

/// Tries all values of each of a cache's figures in turn, and gives the misfit that is left.
fn geometry(
    laboratory: &Laboratory,
    settings: &mut Settings,
    subject: Subject,
    cache: fn(&mut Settings) -> &mut Option<Cache>,
) -> Result<u64> {
    let is_staged = settings.has(Flag::FiveStage);
    let lines = |it: Cache| {
        let penalties = if is_staged { 0..1 } else { 0..9 };
        penalties
            .flat_map(|miss_penalty| (2..9).map(move |bits| Cache { line: 1 << bits, miss_penalty, ..it }))
            .collect()
    };
    let sizes = |it: Cache| {
        let ways = [(1, false), (2, false), (2, true), (4, false), (4, true), (8, false)];
        ways.into_iter()
            .flat_map(|(ways, is_fifo)| (8..18).map(move |bits| Cache { size: 1 << bits, ways, is_fifo, ..it }))
            .collect()
    };
    let penalties =
        |it: Cache| (0..if is_staged { 1 } else { 40 }).map(|miss_penalty| Cache { miss_penalty, ..it }).collect();
    let mut least = misfit(&laboratory.excesses(settings, subject)?);
    let steps: [&dyn Fn(Cache) -> Vec<Cache>; 5] = [&lines, &sizes, &penalties, &lines, &sizes];
    for step in steps {
        for other in cache(settings).map(step).unwrap_or_default().into_iter().filter(|it| it.size >= it.line * it.ways)
        {
            if least == 0 {
                break;
            }
            let candidate = changed(settings, |it| *cache(it) = Some(other));
            let left = misfit(&laboratory.excesses(&candidate, subject)?);
            if left < least {
                (least, *settings) = (left, candidate);
            }
        }
    }
    Ok(least)
}
