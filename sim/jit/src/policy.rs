//! Decides what to compile and when, and keeps what has been compiled.
//!
//! Roots are found by sampling the interpreter, so effort goes where its time does. A region is compiled again, with
//! what has been learnt since, once its side exits have cost about as much as that will; each time it takes twice as
//! many.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tickrv_machine::Machine;
use tickrv_machine::graph::{InsnId, Key, Shape};

use crate::code::Code;
use crate::compiler::{Backend, Compiler, Job, Product};
use crate::emit::{self, Environment, Helpers};
use crate::region::{Explorer, Profile, Region};
use crate::{Options, Statistics, host_float};

/// In interpreted cycles: the cost of leaving and coming back, and what is spent on compiling one instruction.
const EXIT_COST: u64 = 40;
const INSTRUCTION_COST: u64 = 100;

struct Unit {
    root: Key,
    size: usize,
    attempts: u32,
    /// The arcs that it was last compiled with. If it keeps leaving and no more are found, it has been too bold.
    arcs: usize,
    bold: bool,
    /// The cycles lost to its side exits.
    lost: u64,
    address: usize,
    /// While it is being compiled, the instructions that it will take over, in order.
    awaited: Option<Vec<InsnId>>,
}

/// All that exists once something is to be compiled.
pub struct Translations {
    options: Options,
    code: Code,
    compiler: Compiler,
    environment: Arc<Environment>,
    /// The machine's, when the environment was made.
    pub generation: u64,
    units: Vec<Unit>,
    numbers: FxHashMap<Key, u32>,
    /// The units that the compiler has.
    in_hand: Vec<u32>,
    profile: Profile,
    pub trampoline: usize,
    /// Whether any code uses the host's float flags.
    pub uses_host_flags: bool,
    pub is_full: bool,
}

impl Translations {
    /// `None` if this host cannot run compiled code.
    pub fn new(options: Options, machine: &Machine, helpers: Helpers) -> Option<Self> {
        let (mut backend, mut code) = (Backend::new()?, Code::new()?);
        let c_convention = backend.target.default_call_conv();
        code.add(&backend.build(emit::identity).1?)?;
        let trampoline = code.add(&backend.build(|function| emit::trampoline(function, c_convention)).1?)?;
        code.keep_what_is_there();
        let memory = machine.memory();
        let environment = Arc::new(Environment {
            isa: machine.isa().clone(),
            core: machine.core().clone(),
            window: memory.fast_range(),
            span: memory.span(),
            permissions_below: memory.permissions_below(),
            trace_below: machine.counts_causes().then(|| memory.trace_below()),
            watches_stack: machine.tracks_stack(),
            misaligned_pc: machine.misaligned_pc(),
            arena: code.arena(),
            helpers,
            host_flags: host_float::IS_SUPPORTED && !options.portable_floats,
            has_fma: backend.has_fma(),
            c_convention,
        });
        Some(Self {
            options,
            code,
            compiler: Compiler::new(backend, options.background && !options.eager),
            environment,
            generation: machine.generation(),
            units: Vec::new(),
            numbers: FxHashMap::default(),
            in_hand: Vec::new(),
            profile: Profile::default(),
            trampoline,
            uses_host_flags: false,
            is_full: false,
        })
    }

    /// Throws all code away. None may be on the stack.
    pub fn reset(&mut self, machine: &Machine) {
        self.environment = Arc::new(Environment {
            window: machine.memory().fast_range(),
            trace_below: machine.counts_causes().then(|| machine.memory().trace_below()),
            watches_stack: machine.tracks_stack(),
            ..Environment::clone(&self.environment)
        });
        self.code.reset();
        self.units.clear();
        self.numbers.clear();
        self.in_hand.clear();
        (self.generation, self.profile, self.is_full) = (machine.generation(), Profile::default(), false);
    }

    pub fn address(&self, number: u32) -> usize {
        self.units[number as usize].address
    }

    /// Compiles a region from this instruction if it is hot, and gives whether it is.
    pub fn sample(&mut self, machine: &mut Machine, id: InsnId, statistics: &mut Statistics) -> bool {
        let root = machine.graph().insn(id).key;
        let awaits = |&number: &u32| {
            self.units[number as usize].awaited.as_ref().is_some_and(|steps| steps.binary_search(&id).is_ok())
        };
        if !self.compiler.has_room()
            || self.in_hand.iter().any(awaits)
            || self.numbers.contains_key(&root)
            || !self.options.eager && heat(machine, id) < self.options.heat
        {
            return false;
        }
        let number = self.units.len() as u32;
        self.numbers.insert(root, number);
        self.units.push(Unit { root, size: 0, attempts: 0, arcs: 0, bold: true, lost: 0, address: 0, awaited: None });
        self.submit(machine, number, statistics);
        true
    }

    /// Charges a region for a side exit and the cycles that were interpreted after it.
    pub fn blame(&mut self, machine: &mut Machine, number: u32, cycles: u64, statistics: &mut Statistics) {
        let unit = &mut self.units[number as usize];
        unit.lost += cycles + EXIT_COST;
        let price = (unit.size as u64 * INSTRUCTION_COST).min(self.options.sample_interval * 5);
        if unit.lost >> unit.attempts.min(60) > price && unit.awaited.is_none() && self.compiler.has_room() {
            self.submit(machine, number, statistics);
        }
    }

    fn submit(&mut self, machine: &mut Machine, number: u32, statistics: &mut Statistics) {
        let Unit { root, attempts, .. } = self.units[number as usize];
        let size_of = |other: u32| if other == number { 0 } else { self.units[other as usize].size };
        let mut explorer =
            Explorer { machine, profile: &mut self.profile, eager: self.options.eager, size_of: &size_of };
        let vertices = explorer.explore(root);
        let unit = &mut self.units[number as usize];
        let arcs = vertices.iter().map(|vertex| vertex.arcs.len() + usize::from(vertex.shadowed.is_some())).sum();
        (unit.arcs, unit.bold) = (arcs, unit.bold && arcs != unit.arcs);
        let region = Region { vertices, bold: unit.bold };
        let mut steps: Vec<InsnId> = region.vertices.iter().map(|vertex| vertex.id).collect();
        steps.sort_unstable();
        (unit.size, unit.attempts, unit.awaited) = (steps.len(), attempts + 1, Some(steps));
        self.in_hand.push(number);
        statistics.regions += 1;
        statistics.instructions += region.vertices.len() as u64;
        self.compiler.submit(Job { environment: self.environment.clone(), region, number });
    }

    /// Puts a region that has been compiled to use, if there is one.
    #[inline]
    pub fn collect(&mut self, machine: &mut Machine, statistics: &mut Statistics) {
        if let Some(product) = self.compiler.collect() {
            self.install(machine, product, statistics);
        }
    }

    fn install(&mut self, machine: &mut Machine, product: Product, statistics: &mut Statistics) {
        let is_current =
            Arc::ptr_eq(&product.environment, &self.environment) && machine.generation() == self.generation;
        self.in_hand.retain(|&number| !is_current || number != product.number);
        let Some(bytes) = product.bytes.filter(|_| is_current) else { return };
        let Some(address) = self.code.add(&bytes) else { return self.is_full = true };
        let unit = &mut self.units[product.number as usize];
        (unit.address, unit.lost, unit.awaited) = (address, 0, None);
        self.uses_host_flags |= product.needs.host_flags;
        for (key, margin) in product.needs.entries {
            self.code.publish(key, address);
            let id = machine.insn_for(key);
            machine.graph_mut().set_entry(id, product.number, margin);
        }
        statistics.code_bytes += bytes.len() as u64;
    }
}

/// How often the run that begins at an instruction has been interpreted.
fn heat(machine: &Machine, mut id: InsnId) -> u32 {
    const LOOKAHEAD: usize = 64;
    let graph = machine.graph();
    for _ in 0..LOOKAHEAD {
        let step = graph.insn(id);
        let count = step.edges.iter().fold(0u32, |sum, &edge| sum.saturating_add(graph.count(edge)));
        match (step.shape == Shape::Straight).then(|| graph.insn_at(graph.edge(step.edges[0]).next)).flatten() {
            Some(next) if count < 8 => id = next,
            _ => return count,
        }
    }
    0
}
