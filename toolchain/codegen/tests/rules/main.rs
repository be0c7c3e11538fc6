//! Every simplification, legalisation and selection pattern, by itself.
//!
//! cases.txt has patterns for each name that the sources give to `rule`. Each instance of a pattern is rewritten, and
//! must then do what it did before: by the IR's evaluator on edge-biased inputs, and by z3 on all of them.

mod assembly;
mod smt;
mod template;
mod terms;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use tickrv_ir::*;
use tickrv_isa::Isa;
use tickrv_testkit::{Command, parallel_map, thorough};
use tickrv_timing::Core;

use assembly::Assembly;
use template::{REALS, Template, edge_numbers, empty_module};
use terms::{STACK, Terms};

const ISAS: [&str; 11] = [
    "rv32i",
    "rv32im",
    "rv32imf",
    "rv32im_zba",
    "rv32im_zbb",
    "rv32im_zbs",
    "rv32im_zicond",
    "rv32imfd",
    "rv32im_zfinx",
    "rv32im_zbkb",
    "rv32imfd_zba_zbb_zbkb_zbs_zicond",
];
const INPUTS: usize = 48;
const BATCH: usize = 500;
/// z3's count of its own steps, which unlike a time limit gives the same answers on any machine.
const SOLVER_STEPS: u32 = 300_000;

static MACHINE: LazyLock<(Isa, Core)> = LazyLock::new(|| (Isa::standard(), Core::builtin("cv32e40p").unwrap()));

struct Case {
    passes: &'static str,
    rules: Vec<&'static str>,
    pattern: &'static str,
}

fn cases() -> Vec<Case> {
    let (mut cases, mut passes) = (Vec::new(), "");
    for line in include_str!("cases.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.split_once(": ") {
            Some((rules, pattern)) => cases.push(Case { passes, rules: rules.split(' ').collect(), pattern }),
            None => passes = line.trim_matches(['[', ']']),
        }
    }
    cases
}

/// Each set of options that can make a difference to `passes`.
fn configurations(passes: &str) -> Vec<(String, tickrv_codegen::Options<'static>)> {
    let (isa, core) = &*MACHINE;
    let (isas, levels): (&[&str], &[Level]) = match passes {
        "select" => (&ISAS, &[Level::O0]),
        "select-optimised" => (&[ISAS[1], ISAS[2]], &[Level::O2, Level::Os]),
        "simplify" | "narrow" => (&[ISAS[1], ISAS[10]], &[Level::O2]),
        _ => (&[ISAS[0], ISAS[2], ISAS[4], ISAS[6], ISAS[7]], &[Level::O0, Level::O2, Level::Os]),
    };
    let options = |march: &str, level: Level| tickrv_codegen::Options {
        level,
        abi: Abi::Ilp32,
        any_address: march == "rv32imf",
        ..tickrv_codegen::Options::new(isa, isa.parse_arch(march).unwrap(), core)
    };
    isas.iter()
        .flat_map(|march| levels.iter().map(move |&level| (format!("{march} -O{level}"), options(march, level))))
        .collect()
}

/// The words of some arguments for `f`: edge numbers, those near its own constants, and the last multiples of those.
fn inputs(f: &Function, rng: &mut ChaCha8Rng) -> Vec<Vec<u32>> {
    static EDGES: LazyLock<Vec<i64>> = LazyLock::new(|| edge_numbers(64));
    let own: Vec<u64> = f.values.keys().filter_map(|value| f.int(value)).map(|it| it as u64).chain([1]).collect();
    let mut bits = |ty: Type, earlier: u64| -> u64 {
        let (near, real) = (*own.choose(rng).unwrap(), *REALS.choose(rng).unwrap());
        let top = ty.mask() >> rng.random_range(0..2);
        let base = match rng.random_range(0..10) {
            0..7 if ty == Type::F32 => return (real as f32).to_bits().into(),
            0..7 if ty == Type::F64 => return real.to_bits(),
            0 | 1 => return *EDGES.choose(rng).unwrap() as u64,
            2 | 3 => near,
            4 => near.wrapping_neg(),
            5 => (top - top % (near as i64).unsigned_abs().max(1)).wrapping_mul(*[1, u64::MAX].choose(rng).unwrap()),
            6 => earlier,
            7 => return 1 << rng.random_range(0..ty.bits()),
            _ => return rng.random(),
        };
        base.wrapping_add_signed(rng.random_range(-1..=1))
    };
    let mut arguments = |_| {
        let (mut words, mut last) = (Vec::new(), 0);
        for &param in f.params() {
            last = bits(f.ty(param), last);
            words.extend(&[last as u32, (last >> 32) as u32][..f.ty(param).bytes() as usize / 4]);
        }
        words
    };
    (0..INPUTS).map(&mut arguments).collect()
}

#[derive(Default)]
struct Checker {
    fired: BTreeSet<&'static str>,
    instances: usize,
    /// Inputs on which the original had a specified result.
    judged: usize,
    /// Each with what it is about.
    queries: Vec<(String, String)>,
}

impl Checker {
    /// Rewrites the instances together. The first `to_prove` also go to z3.
    fn batch(
        &mut self,
        passes: &str,
        (setting, options): &(String, tickrv_codegen::Options),
        instances: Vec<(String, Function)>,
        to_prove: usize,
    ) -> Result<(), String> {
        let (mut before, mut texts) = (empty_module(), Vec::new());
        for (text, function) in instances {
            let symbol = Symbol::new(format!("f{}", texts.len()), Linkage::External);
            texts.push((before.add(Symbol { definition: Definition::Function(Box::new(function)), ..symbol }), text));
        }
        verify(&before).map_err(|fault| fault.to_string())?;
        let mut after = before.clone();
        let (listing, fired) = record_rules(|| {
            if passes.starts_with("select") {
                return tickrv_codegen::generate(std::mem::take(&mut after), options).unwrap();
            }
            Pass::list(passes, options.level).unwrap().iter().for_each(|pass| pass.run(&mut after, &options.ir()));
            verify(&after).unwrap();
            String::new()
        });
        self.fired.extend(fired);
        let mut bodies = listing.split("@function\n").skip(1);
        let rng = &mut ChaCha8Rng::seed_from_u64(self.instances as u64);
        for (index, (id, text)) in texts.into_iter().enumerate() {
            let (original, body) = (before[id].function().unwrap(), bodies.next());
            let inputs = inputs(original, rng);
            let mut terms = Terms::new(inputs[0].len());
            let expected = terms.run(&before, original);
            let old_writes = terms.writes.clone();
            let found = match body {
                Some(body) => {
                    terms.reset(&before, original);
                    Assembly::new(body).run(&mut terms, expected.len())
                }
                None => terms.run(&after, after[id].function().unwrap()),
            };
            let (new_writes, mut pairs) = (terms.writes.clone(), expected.into_iter().zip(found).collect::<Vec<_>>());
            for address in
                old_writes.iter().chain(&new_writes).filter(|write| !write.is_initial).map(|write| write.address)
            {
                if body.is_none() || terms.f.bits(address).is_none_or(|bits| (bits as u32).abs_diff(STACK) > 4096) {
                    pairs.push((terms.byte_at(&old_writes, address), terms.byte_at(&new_writes, address)));
                }
            }
            let needed = terms.needed(pairs.iter().flat_map(|pair| [pair.0, pair.1]));
            let mut bits = vec![None; terms.f.values.len()];
            for input in &inputs {
                terms.evaluate(&needed, input, &mut bits);
                let [expected, found]: [Option<Vec<u64>>; 2] =
                    [0, 1].map(|side| pairs.iter().map(|pair| bits[[pair.0, pair.1][side].index()]).collect());
                self.judged += usize::from(expected.is_some());
                if expected.is_some() && found != expected {
                    let shown = body.map_or_else(|| only(&after, id), String::from);
                    return Err(format!(
                        "{text}, {setting}, of {input:x?} is {expected:x?}, but became {found:x?}:\n{shown}"
                    ));
                }
            }
            self.instances += 1;
            let query = (index < to_prove).then(|| smt::query(&terms, &needed, &pairs)).flatten();
            self.queries.extend(query.map(|query| (format!("{text}, {setting}"), query)));
        }
        Ok(())
    }

    /// `make verify` takes every instance, up to a limit, under every configuration. `make test` takes a sample.
    fn case(&mut self, case: &Case) -> Result<(), String> {
        let (configurations, rng) = (configurations(case.passes), &mut ChaCha8Rng::seed_from_u64(0));
        let most = if thorough() { 20_000 } else { 2000 / configurations.len() };
        for template in Template::all(case.pattern) {
            for (position, configuration) in configurations.iter().enumerate() {
                let count = template.instances() as usize;
                let indices = rand::seq::index::sample(rng, count, most.min(count)).into_vec();
                for (number, batch) in indices.chunks(BATCH).enumerate() {
                    let is_proved =
                        number == 0 && (thorough() || position + 1 == configurations.len() || position == 4);
                    let to_prove = if is_proved { 2 } else { 0 };
                    self.batch(
                        case.passes,
                        configuration,
                        batch.iter().map(|&at| template.instance(at as u64)).collect(),
                        to_prove,
                    )?;
                }
            }
        }
        match case.rules.iter().find(|rule| !self.fired.contains(*rule)) {
            Some(rule) => Err(format!("`{rule}` never fired")),
            None if self.judged < self.instances => Err("hardly any input has a specified result".into()),
            None => Ok(()),
        }
    }
}

/// The text of one function.
fn only(module: &Module, id: SymbolId) -> String {
    let text = module.to_string();
    text[text.find(&format!("function @{}(", module[id].name)).unwrap()..].split('}').next().unwrap().to_owned()
}

/// z3's answer to each query.
fn solve(queries: &[(String, String)]) -> Vec<String> {
    let script: String = queries.iter().map(|query| &query.1[..]).collect();
    let z3 = Command::new("z3").args(["-in", &format!("rlimit={SOLVER_STEPS}")]).stdin(script);
    let answers: Vec<String> =
        z3.time_limit(std::time::Duration::from_secs(3600)).succeed().stdout().lines().map(String::from).collect();
    assert_eq!(answers.len(), queries.len());
    answers
}

#[test]
fn each_rule_fires_and_keeps_the_meaning() {
    let (mut failures, mut queries, mut instances) = (Vec::new(), Vec::new(), 0);
    for (checker, result) in parallel_map(cases(), |case| {
        let mut checker = Checker::default();
        let result = checker.case(&case).map_err(|failure| format!("{}: {failure}", case.pattern));
        (checker, result)
    }) {
        failures.extend(result.err());
        queries.extend(checker.queries);
        instances += checker.instances;
    }
    let answers = parallel_map(queries.chunks(200), solve).concat();
    let refuted = queries.iter().zip(&answers).filter(|(_, answer)| *answer == "sat");
    failures.extend(refuted.map(|(query, _)| format!("z3 refutes {}", query.0)));
    let proved = answers.iter().filter(|answer| *answer == "unsat").count();
    println!("{instances} instances; z3 proved {proved} of {}, and ran out of steps on the rest", queries.len());
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!(proved * 10 >= queries.len() * 9);
}

fn rules_in(path: &Path, names: &mut Vec<String>) {
    if path.is_dir() {
        return path.read_dir().unwrap().for_each(|entry| rules_in(&entry.unwrap().path(), names));
    }
    let text = std::fs::read_to_string(path).unwrap();
    names.extend(
        text.split("rule(")
            .skip(1)
            .filter_map(|rest| Some(rest.trim_start().strip_prefix('"')?.split_once('"')?.0.to_owned())),
    );
}

#[test]
fn each_rule_has_a_name_of_its_own_and_a_case() {
    let mut names = Vec::new();
    ["ir", "codegen"].iter().for_each(|folder| {
        rules_in(&Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(folder).join("src"), &mut names)
    });
    names.sort_unstable();
    assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
    let (names, tested): (BTreeSet<&str>, BTreeSet<&str>) =
        (names.iter().map(String::as_str).collect(), cases().into_iter().flat_map(|case| case.rules).collect());
    assert_eq!(names.symmetric_difference(&tested).collect::<Vec<_>>(), Vec::<&&str>::new());
}

#[test]
fn z3_refutes_what_is_wrong_for_one_input() {
    for op in [Binary::Xor, Binary::UDiv] {
        let mut terms = Terms::new(1);
        let (x, rare) = (terms.f.params()[0], terms.number(0xffff_fffe));
        let (before, after) = match op {
            Binary::Xor => (terms.number(0), terms.compare(Cond::Eq, x, rare)),
            _ => (terms.binary_imm(op, x, 0xffff_ffff), terms.binary(op, x, rare)),
        };
        let query = smt::query(&terms, &terms.needed([before, after].into_iter()), &[(before, after)]).unwrap();
        assert_eq!(solve(&[(String::new(), query)]), ["sat"]);
    }
}
