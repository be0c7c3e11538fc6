//! What the engines rely on: few states, soon forgotten, and no input that breaks the arithmetic.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickrv_isa::Class::{self, *};
use tickrv_timing::{Core, DataAccess, Outcome, Pipeline};

use crate::{Step, builtin, computes, cycles, described, lasting, run, step};

fn random_step(random: &mut ChaCha8Rng, classes: &[Class]) -> Step {
    let class = *classes.choose(random).unwrap();
    let destination = (!matches!(class, Store | Branch)).then(|| random.random_range(0..4));
    let (mut issue, mut outcome) = step(class, destination, Some(random.random_range(0..4)));
    issue.address = random.random_range(0..2) * 2;
    issue.length = random.random_range(1..3) * 2;
    outcome.taken |= class == Branch && random.random();
    outcome.split = matches!(class, Load | Store) && random.random();
    outcome.latency = random.random_range(3..36);
    (issue, outcome)
}

#[test]
fn all_paths_meet_in_one_state() {
    let random = &mut ChaCha8Rng::seed_from_u64(1);
    let classes = [Alu, Load, Store, Branch, Jump, JumpRegister, MultiplyHigh, Divide, Fence];
    let (plain, taken) = (computes(Alu, 9, 9), Outcome { taken: true, ..Outcome::default() });
    let endings = [vec![(step(Branch, None, Some(1)).0, taken)], vec![plain, computes(JumpRegister, 0, 1)]];
    for core in ["cv32e40p", "ibex", "picorv32"].map(builtin) {
        for _ in 0..2000 {
            let history: Vec<Step> = (0..4).map(|_| random_step(random, &classes)).collect();
            let after = |ending: &[Step]| run(&core, &[&history, ending].concat()).1;
            for ending in &endings {
                assert_eq!(after(ending), Pipeline::default(), "{}: {history:#?}", core.name);
            }
            assert_eq!(after(&[plain, plain]), run(&core, &[plain]).1, "{}: {history:#?}", core.name);
        }
    }
}

#[test]
fn a_blocking_division_leaves_no_trace_of_its_latency() {
    let core = builtin("cv32e40p");
    let division = |latency| [computes(Load, 1, 2), lasting(latency, computes(Divide, 5, 6))];
    for latency in 3..=35 {
        assert_eq!(cycles(&core, &division(latency)), 1 + u32::from(latency));
        assert_eq!(run(&core, &division(latency)).1, run(&core, &division(3)).1);
    }
}

#[test]
fn every_step_takes_time_whatever_the_core_and_the_memory() {
    let random = &mut ChaCha8Rng::seed_from_u64(2);
    for _ in 0..300 {
        let [a, b, c, d, e, f, g] = [(); 7].map(|()| random.random::<bool>());
        let [alu, jump, load] = [(); 3].map(|()| *[1, 1, 2, 3, 65535].choose(random).unwrap());
        let fetch = ["", "ahead = true", "queue = 2\naligner = true", "queue = 4"].choose(random).unwrap();
        let core = described(&format!(
            "pipeline = {{ decode_stage = {a}, write_back_stage = {b} }}
            cycles = {{ alu = {alu}, jump = {jump}, load = {load}, div = 'rs1', fdiv = 'rs1' }}
            [hazards]
            result_delay = {{ alu = 6 }}\nload_overwrite = {c}\nearly_jump_source = {d}\nstale_decode = {e}
            [[unit]]
            classes = ['fdiv']\nblocks_decode = ['csr']\nshares_write_port = {f}\nreruns_behind_memory = {g}
            [fetch]\n{fetch}"
        ));
        let mut pipeline = Pipeline::default();
        for _ in 0..300 {
            let (mut issue, mut outcome) = random_step(random, Class::ALL);
            [issue.fetch_wait, outcome.data_wait] = [(); 2].map(|()| *[0, 0, 1, 255].choose(random).unwrap());
            outcome.latency = *[0, 1, 2, 9, u16::MAX].choose(random).unwrap();
            outcome.trapped = random.random_ratio(1, 20);
            let cost = match random.random_ratio(1, 20) {
                true => core.interrupt(&mut pipeline),
                false => core.step(&mut pipeline, &issue, &outcome),
            };
            assert!((1..1 << 19).contains(&cost.total()) && cost.stalled() < cost.total(), "{issue:?} {cost:?}");
        }
    }
}

/// These models run until something happens, so a case that they do not foresee would hang.
#[test]
fn every_step_through_three_or_five_stages_ends() {
    let random = &mut ChaCha8Rng::seed_from_u64(3);
    for name in Core::BUILTIN_NAMES.iter().filter(|name| name.starts_with("vexriscv") || **name == "hazard3") {
        let (mut core, mut pipeline) = (builtin(name), Pipeline::default());
        core.shared_bus = random.random();
        for _ in 0..5000 {
            let (mut issue, mut outcome) = random_step(random, Class::ALL);
            [issue.fetch_wait, outcome.data_wait] = [(); 2].map(|()| *[0, 0, 1, 9].choose(random).unwrap());
            outcome.trapped = random.random_ratio(1, 10);
            outcome.side.fetch_misses = random.random::<u16>() & random.random::<u16>();
            if issue.class == Load && !outcome.trapped && !name.contains("lite") && !name.contains("min") {
                outcome.side.data = *[DataAccess::Hit, DataAccess::Miss, DataAccess::Uncached].choose(random).unwrap();
                outcome.side.overlaps = random.random_range(0..4);
            }
            let cost = match random.random_ratio(1, 20) {
                true => core.interrupt(&mut pipeline),
                false => core.step(&mut pipeline, &issue, &outcome),
            };
            assert!((1..1000).contains(&cost.total()) && cost.stalled() < cost.total(), "{name}: {issue:?} {cost:?}");
        }
    }
}

#[test]
fn a_posted_store_gets_a_shared_bus_soon() {
    for name in Core::BUILTIN_NAMES.iter().filter(|name| name.starts_with("vexriscv")) {
        let mut core = builtin(name);
        core.shared_bus = true;
        let (plain, store) = (computes(Alu, 9, 9), step(Store, None, Some(1)));
        for steps in [&[plain, plain, store][..], &[plain, store, store], &[store, plain, plain]] {
            let lag = core.interrupt_lag(&run(&core, steps).1);
            assert!((2..20).contains(&lag), "{name}: {lag}");
        }
    }
}
