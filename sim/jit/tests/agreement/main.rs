//! The engines agree on every register, byte and count, wherever a cycle limit lands.

mod program;

use std::collections::BTreeMap;
use std::sync::Arc;

use program::{CODE, DATA_BYTES, FAR, Generator, NEAR, ROM, SIDE, STACK};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickrv_board::MachineFile;
use tickrv_host::Host;
use tickrv_image::{Format, Placement, Program};
use tickrv_isa::{Extensions, Isa};
use tickrv_jit::{Jit, Options};
use tickrv_machine::{Machine, Observer, Retired, Setup, Stop, Transfer, TransferKind, Watchpoint};
use tickrv_timing::{Core, Cost, Outcome};

/// Instructions of kinds that the standard ones lack.
const CUSTOM: &str = include_str!("custom.isa");

/// Caches so small that they keep missing, on both kinds of pipeline.
const CACHED: &str = "format = 2
    base = 'ibex'
    branches.prediction = 'last-taken'
    icache = { size = 768, ways = 3, line = 16 }
    dcache = { size = 256, ways = 2, replacement = 'fifo' }";
const TINY: &str = "format = 2
    base = 'vexriscv'
    icache.size = 1024
    dcache = { size = 256, uncached = [[0, 0x7fff_ffff]] }";
/// Its uncached ranges end inside a memory.
const ASSOCIATIVE: &str = "format = 2
    base = 'vexriscv'
    icache = { size = 1024, ways = 2 }
    dcache = { size = 512, ways = 4, uncached = [[0x2000_0000, 0x2000_0fff], [0x8004_0000, 0x8004_011f]] }";

#[derive(Default)]
struct Profile {
    transfers: Vec<(TransferKind, u32, u32, u64)>,
    cycles: BTreeMap<u32, u64>,
}

impl Observer for Profile {
    fn are_apart(&self, from: u32, to: u32) -> bool {
        from / 256 != to / 256
    }

    fn transfer(&mut self, Transfer { kind, from, to, cycles, .. }: Transfer) {
        self.transfers.push((kind, from, to, cycles));
    }

    fn spent(&mut self, pc: u32, _: Option<Outcome>, cost: &Cost, times: u64) {
        *self.cycles.entry(pc).or_default() += u64::from(cost.total()) * times;
    }
}

fn machine(isa: &Arc<Isa>, seed: u64) -> Machine {
    let mut random = ChaCha8Rng::seed_from_u64(!seed);
    let [fetch, data, side] = [(); 3].map(|()| *[0, 0, 0, 1, 3].choose(&mut random).unwrap());
    let board = format!(
        "reset.pc = {CODE}
        privilege = {{ user_mode = true, pmp_entries = 8, pmp_checks_words = {} }}
        memory = [
            {{ name = 'ram', base = {CODE}, size = {}, fetch_wait = {fetch}, data_wait = {data} }},
            {{ name = 'side', base = {SIDE}, size = {DATA_BYTES}, data_wait = {side} }},
            {{ name = 'rom', base = {ROM}, size = {DATA_BYTES}, writable = false, data_wait = {data} }},
        ]
        device = [{{ kind = 'clint', base = 0x200_0000 }}]",
        seed.is_multiple_of(2),
        STACK - CODE
    );
    let most_with = |arch: &str| {
        isa.most_extensions_with(isa.parse_arch(arch).unwrap())
            | Extensions::only(isa.extension_named("xtest").unwrap())
    };
    let extensions = match random.random_range(0..8) {
        0..2 => most_with("rv32gc"),
        2 => most_with("rv32imfd_zcmp"),
        3 => most_with("rv32imc_zcmp"),
        4 => isa.most_extensions_with(isa.parse_arch("rv32im_zfinx_zcmp").unwrap()),
        _ => isa.parse_arch("rv32imf_zifencei").unwrap(),
    };
    let mut code = Generator::program(isa, extensions, seed);
    // The image goes on past the code, so that data lies beside it.
    code.resize((NEAR + DATA_BYTES - CODE) as usize, 0);
    let mut program = Program::parse_as(Format::Flat, "random", code).unwrap();
    program.place(Placement { base: None, reset: CODE, memory_base: CODE }).unwrap();
    let mut core = match random.random_range(0..9) {
        0..2 => Core::default(),
        8 => Core::parse("associative", ASSOCIATIVE).unwrap(),
        2 => Core::parse("cached", CACHED).unwrap(),
        3 => Core::parse("tiny", TINY).unwrap(),
        _ => Core::builtin(Core::BUILTIN_NAMES.choose(&mut random).unwrap()).unwrap(),
    };
    // The programs use every instruction and CSR, and misaligned accesses, whichever core times them.
    core.hart = Default::default();
    let setup = Setup {
        board: MachineFile::parse("random", &board).unwrap(),
        isa: isa.clone(),
        extensions,
        core,
        host: Host::default(),
    };
    let mut machine = Machine::new(setup, &program).unwrap();
    for area in [NEAR, FAR, SIDE, ROM] {
        let words = (0..DATA_BYTES / 4).flat_map(|_| program::word(&mut random).to_le_bytes());
        machine.write(area, &words.collect::<Vec<u8>>()).unwrap();
    }
    (1..64).for_each(|register| machine.set_register(register, program::word(&mut random)));
    machine
}

fn state(machine: &Machine) -> Vec<(String, u64)> {
    let counts = [("pc", machine.pc().into()), ("cycles", machine.cycles()), ("instructions", machine.instructions())];
    let csrs =
        [0x003, 0x300, 0x341, 0x342, 0x343, 0x344].map(|it| (format!("csr {it:#x}"), machine.csr(it).unwrap().into()));
    let words = machine.memory().registers().words.into_iter().enumerate();
    // The interpreter has a word of its own, for writes to x0.
    let words = words.filter(|&(index, _)| index != 64).map(|(index, word)| (format!("register {index}"), word.into()));
    let elements = machine.memory().elements.iter().map(|&word| ("an element".to_owned(), word.into()));
    counts.map(|(name, count)| (name.to_owned(), count)).into_iter().chain(csrs).chain(words).chain(elements).collect()
}

fn assert_same<I: IntoIterator<Item: PartialEq + std::fmt::Debug>>(found: I, expected: I, label: &str) {
    let (mut found, mut expected) = (found.into_iter(), expected.into_iter());
    let pairs = std::iter::repeat_with(|| (found.next(), expected.next()));
    let difference = pairs.take_while(|pair| *pair != (None, None)).find(|(a, b)| a != b);
    assert!(difference.is_none(), "{label}: {difference:x?}");
}

/// Runs a program on the slow path alone, and on `engine`, to the same limits.
fn compare(isa: &Arc<Isa>, seed: u64, mut engine: impl FnMut(&mut Machine, u64) -> Stop) {
    let (mut reference, mut tested) = (machine(isa, seed), machine(isa, seed));
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let (mut limit, label) = (0, format!("seed {seed}, on {}", tested.core().name));
    let is_observed = seed.is_multiple_of(3);
    if is_observed {
        reference.observe(Box::new(Profile::default()));
        tested.observe(Box::new(Profile::default()));
    }
    while limit < 300_000 {
        limit += random.random_range(1..20_000);
        let expected = std::iter::repeat_with(|| reference.step(limit).err()).flatten().next().unwrap();
        assert_eq!(engine(&mut tested, limit), expected, "{label}, limit {limit}");
        let differences: Vec<_> = state(&tested).into_iter().zip(state(&reference)).filter(|(a, b)| a != b).collect();
        assert!(differences.is_empty(), "{label}, limit {limit}: {differences:x?}");
        for (address, length) in [(CODE, STACK - CODE), (SIDE, DATA_BYTES), (ROM, DATA_BYTES)] {
            assert!(tested.read(address, length) == reference.read(address, length), "{label}, limit {limit}: memory");
        }
    }
    if is_observed {
        let [expected, found] = [&mut reference, &mut tested].map(|it| it.take_observer::<Profile>().unwrap());
        assert_same(&found.transfers, &expected.transfers, &label);
        assert_same(&found.cycles, &expected.cycles, &label);
        assert_eq!(found.cycles.values().sum::<u64>(), tested.cycles(), "seed {seed}");
        assert_eq!(tested.lowest_sp(), reference.lowest_sp(), "seed {seed}");
    }
    assert!(reference.instructions() > 10_000, "seed {seed} stopped early");
}

fn campaign(first: u64, quick: u64, run: impl Fn(&Arc<Isa>, u64)) {
    let isa = Arc::new(Isa::standard().with_extension("custom", CUSTOM).unwrap());
    let count = if tickrv_testkit::thorough() { 25 * quick } else { quick };
    (first..first + count).for_each(|seed| run(&isa, seed));
}

fn campaign_on_jit(first: u64, quick: u64, options: Options) {
    let (compiled, all) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    campaign(first, quick, |isa, seed| {
        let (mut jit, mut cycles) = (Jit::new(options), 0);
        compare(isa, seed, |machine, limit| {
            cycles = limit;
            jit.run(machine, limit)
        });
        compiled.set(compiled.get() + cycles.saturating_sub(jit.statistics().interpreted_cycles));
        all.set(all.get() + cycles);
    });
    assert!(2 * compiled.get() > all.get(), "only {} of {} cycles ran compiled", compiled.get(), all.get());
}

fn keen() -> Options {
    Options { warm: 4, hot: 20, ..Options::default() }
}

#[test]
fn the_interpreters_fast_path_agrees_with_its_slow_path() {
    campaign(0, 40, |isa, seed| compare(isa, seed, Machine::run));
}

#[test]
fn code_compiled_from_a_profile_agrees() {
    campaign_on_jit(10_000, 100, keen());
}

#[test]
fn code_compiled_before_it_runs_agrees() {
    campaign_on_jit(20_000, 50, Options::eager());
}

#[test]
fn portable_floats_agree() {
    campaign_on_jit(30_000, 30, Options { portable_floats: true, ..keen() });
}

#[test]
fn code_from_cranelift_agrees() {
    campaign_on_jit(40_000, 12, Options { cranelift: true, ..Options::eager() });
}

#[test]
fn a_code_cache_that_keeps_filling_agrees() {
    campaign(90_000, 3, |isa, seed| {
        let mut jit = Jit::new(Options { code_bytes: 1, ..Options::eager() });
        compare(isa, seed, |machine, limit| jit.run(machine, limit));
    });
}

#[test]
fn breakpoints_stop_compiled_code_at_every_arrival() {
    campaign(50_000, 6, |isa, seed| {
        let (mut reference, mut tested, mut jit) = (machine(isa, seed), machine(isa, seed), Jit::new(keen()));
        let steps: Vec<_> = std::iter::from_fn(|| reference.step(200_000).ok()).filter(|it| it.length > 0).collect();
        let address = steps[steps.len() / 2].pc;
        tested.set_breakpoints([address]);
        let stops = std::iter::from_fn(|| (jit.run(&mut tested, 200_000) == Stop::Breakpoint).then(|| tested.cycles()));
        let arrivals = steps.iter().filter(|it| it.pc == address).map(|it| it.cycle);
        assert!(stops.eq(arrivals), "seed {seed}");
    });
}

#[test]
fn watchpoints_stop_compiled_code_before_every_access() {
    campaign(60_000, 6, |isa, seed| {
        let (mut reference, mut tested, mut jit) = (machine(isa, seed), machine(isa, seed), Jit::new(keen()));
        let steps: Vec<_> = std::iter::from_fn(|| reference.step(200_000).ok()).collect();
        let accesses: Vec<_> = steps.iter().flat_map(|it| &it.accesses).filter(|it| it.is_store).collect();
        let extensions = reference.extensions_used();
        let address = u64::from(accesses[accesses.len() / 2].address);
        let watchpoint = Watchpoint { addresses: address..address + 1, loads: seed % 2 == 0, stores: true };
        tested.set_watchpoints(std::slice::from_ref(&watchpoint));
        let stops = std::iter::from_fn(|| (jit.run(&mut tested, 200_000) == Stop::Breakpoint).then(|| tested.cycles()));
        let hits = steps
            .iter()
            .filter(|step| step.accesses.iter().any(|it| watchpoint.is_hit_by(it.address, it.width, it.is_store)));
        // A push or a pop stops before the one of its accesses that is watched.
        let is_sequence = |step: &Retired| {
            isa.decode_for(step.bits, extensions).is_some_and(|it| isa.behaviour(it.id).1.is_sequence())
        };
        let (stops, hits): (Vec<_>, Vec<_>) = (stops.collect(), hits.collect());
        assert_eq!(stops.len(), hits.len(), "seed {seed}");
        for (stop, hit) in stops.into_iter().zip(hits) {
            let cycles = if is_sequence(hit) { hit.cost.total() } else { 1 };
            assert!((hit.cycle..hit.cycle + u64::from(cycles)).contains(&stop), "seed {seed}: {stop}, {hit:?}");
        }
    });
}

#[test]
fn quick_steps_report_what_the_slow_path_does() {
    campaign(70_000, 6, |isa, seed| {
        let (mut reference, mut tested, mut record) = (machine(isa, seed), machine(isa, seed), Retired::default());
        while let Ok(expected) = reference.step(100_000) {
            tested.step_into(100_000, &mut record).unwrap();
            assert_eq!(record, expected, "seed {seed}");
        }
    });
}

#[test]
fn a_restored_snapshot_is_the_machine_as_it_was() {
    campaign(80_000, 6, |isa, seed| {
        let whole = |machine: &Machine| {
            let memories = [(CODE, STACK - CODE), (SIDE, DATA_BYTES)];
            (state(machine), memories.map(|(address, length)| machine.read(address, length).unwrap().to_vec()))
        };
        let (mut tested, mut jit) = (machine(isa, seed), Jit::new(keen()));
        let mut run = |machine: &mut Machine, index: usize| match seed % 3 {
            0 => machine.run(index as u64 * 20_000),
            _ => jit.run(machine, index as u64 * 20_000),
        };
        let mut saved = Vec::new();
        for index in 0..10 {
            run(&mut tested, index);
            saved.push((tested.snapshot(), whole(&tested)));
        }
        for index in [8, 2, 7, 0, 5] {
            tested.restore(&saved[index].0);
            assert!(whole(&tested) == saved[index].1, "seed {seed}, snapshot {index}");
            run(&mut tested, index + 1);
            assert!(whole(&tested) == saved[index + 1].1, "seed {seed}, after snapshot {index}");
        }
    });
}
