//! A machine with a program loaded, and its state as users see it.

use std::cell::OnceCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tickrv_board::MachineFile;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_host::{Device, Devices, GuestMemory, Host};
use tickrv_image::Program;
use tickrv_isa::register::{self, Register};
use tickrv_isa::{Extensions, Isa, Wide};
use tickrv_timing::{Core, SideState};

use crate::clock::{Clock, SLICE};
use crate::csr::{Csrs, Moment};
use crate::graph::{Context, Graph, Key};
use crate::htif::Htif;
use crate::idle::Iteration;
use crate::memory::{FIRST_STATE, Memory};
use crate::repeat::DeviceAccesses;
use crate::reset::ResetState;
use crate::rights::RightsTable;
use crate::snapshot::Pages;
use crate::step::Stepper;
use crate::system::{self, History, Polling, System};
use crate::tally::Tally;
use crate::trace_buffer::RecordCache;
use crate::watch::Watch;
use crate::words::Mnemonic;
use crate::{Illegal, Observer, Stop, Trap};

pub struct Setup {
    pub board: MachineFile,
    pub isa: Arc<Isa>,
    /// Instructions of any other extension are illegal.
    pub extensions: Extensions,
    pub core: Core,
    pub host: Host,
}

/// Called with the cycles and instructions so far, about every two million cycles. The run stops if it gives false.
pub type Poll = Box<dyn FnMut(u64, u64) -> bool + Send>;

pub struct Machine {
    pub(crate) board: MachineFile,
    pub(crate) isa: Arc<Isa>,
    pub(crate) core: Arc<Core>,
    /// Whether the custom function unit was enabled when the graph was decoded.
    pub(crate) had_cfu: bool,
    pub(crate) device_accesses: DeviceAccesses,
    pub(crate) system: System,
    pub(crate) reset_state: ResetState,
    pub(crate) graph: Graph,
    /// The pc, and the context that it is decoded in.
    pub(crate) key: Key,
    pub(crate) generation: u64,
    pub(crate) max_cycles: u64,
    pub(crate) next_poll: u64,
    pub(crate) poll: Option<Poll>,
    pub(crate) owner: u64,
    /// The cycles spent asleep, and in turns of waiting loops that were not run.
    pub(crate) slept: u64,
    pub(crate) skipped: u64,
    /// By instruction, whether the graph has ever had one.
    pub(crate) instructions_used: Vec<bool>,
    /// Until this is set, every float register holds a single, and compiled code leaves their high words alone.
    pub(crate) has_doubles: bool,
    /// The (mask, pattern) of each instruction that can jump.
    pub(crate) jump_patterns: Vec<(u32, u32)>,
    /// A bit for each value of the low seven bits that one of them allows.
    pub(crate) jump_opcodes: u128,
    /// By instruction.
    pub(crate) mnemonics: Vec<OnceCell<std::result::Result<Mnemonic, Illegal>>>,
    /// By their heads, how sure it is that short loops do work.
    pub(crate) working_loops: FxHashMap<u32, u8>,
    pub(crate) last_iteration: Option<Iteration>,
    pub(crate) tally: Option<Box<Tally>>,
    pub(crate) observer: Option<Box<dyn Observer>>,
    pub(crate) asleep_since: Option<u64>,
    pub(crate) stepper: Stepper,
    pub(crate) record_cache: Option<RecordCache>,
    /// Memory as it was at the last snapshot taken or restored.
    pub(crate) pages: Option<Pages>,
}

fn boxed(single: u32) -> u64 {
    Wide::Box.apply(single.into(), 0)
}

impl Machine {
    /// A machine at reset with `program`, which has been placed, in its memory.
    pub fn new(Setup { board, isa, extensions, mut core, host }: Setup, program: &Program) -> Result<Self> {
        core.check_mnemonics(&isa)?;
        core.shared_bus = board.shared_bus;
        let side = SideState::new(&core);
        let mut memory = Memory::new(&board, program, isa.elements(), side.tag_words())?;
        let htif = Htif::find(program, &memory);
        if let Some(htif) = htif {
            memory.watch(u64::from(htif.tohost)..u64::from(htif.tohost) + 8);
        }
        memory.outdates_compiled_code = false;
        (register::F0..register::F0 + 32).for_each(|it| memory.registers_mut().write(it, boxed(0)));
        let words = &mut memory.registers_mut().words;
        words[usize::from(register::SP)] = board.reset.sp.unwrap_or(0);
        words[FIRST_STATE.into()..].iter_mut().zip(&isa.state).for_each(|(word, state)| *word = state.reset);
        let mut system = System {
            memory,
            clock: Clock::default(),
            csrs: Csrs::new(&board, core.hart.clone(), &isa, extensions),
            rights: RightsTable::new(),
            devices: Devices::new(&board),
            polling: Polling::default(),
            is_driven: false,
            following: None,
            host,
            htif,
            extensions,
            misaligned_pc: if isa.has(extensions, "zca") { 1 } else { 3 },
            side,
            sleeping: false,
            handling: None,
            registers_at_trap: [0; 32],
            watch: Watch::default(),
            stop: None,
            history: History::default(),
            reservation: isa.state.iter().position(|state| state.name == "lr.reservation"),
        };
        let pc = program.entry.unwrap_or(board.reset.pc);
        system.csrs.has_handler |= system::has_vectors_at_zero(&board, program, pc);
        let mut graph = Graph::new();
        let context = Context { flags: system.translation_flags(), ..Context::default() };
        let jumps = isa.instructions.iter().zip(0..).filter(|&(_, id)| isa.behaviour(id).1.jump().is_some());
        let jump_patterns: Vec<_> = jumps.map(|(instruction, _)| (instruction.mask, instruction.pattern)).collect();
        let may_jump = |&low: &u32| jump_patterns.iter().any(|(mask, pattern)| (low ^ pattern) & mask & 0x7f == 0);
        Ok(Self {
            key: graph.key(pc, context),
            reset_state: ResetState::begin(&mut system, &board, &isa, program, pc),
            jump_opcodes: (0..128).filter(may_jump).fold(0, |set, low| set | 1 << low),
            jump_patterns,
            mnemonics: vec![OnceCell::new(); isa.instructions.len()],
            instructions_used: vec![false; isa.instructions.len()],
            board,
            isa,
            core: Arc::new(core),
            had_cfu: false,
            device_accesses: DeviceAccesses::default(),
            system,
            graph,
            generation: 0,
            max_cycles: u64::MAX,
            next_poll: SLICE,
            poll: None,
            owner: 0,
            slept: 0,
            skipped: 0,
            has_doubles: false,
            working_loops: FxHashMap::default(),
            last_iteration: None,
            tally: None,
            observer: None,
            asleep_since: None,
            stepper: Stepper::default(),
            record_cache: None,
            pages: None,
        })
    }

    pub fn set_poll(&mut self, poll: Poll) {
        self.poll = Some(poll);
    }

    /// Maps a device of your own at `base`, over any memory there. `base` and `size` are multiples of 4.
    pub fn attach(&mut self, base: u32, size: u32, device: Box<dyn Device>) -> Result<()> {
        let attached = self.system.memory.attach(base, size, self.system.devices.count());
        attached.map_err(|why| Diagnostic::error(format!("cannot attach {size} bytes at {base:#x}: {why}")))?;
        self.system.devices.attach(device);
        self.forget_code();
        Ok(())
    }

    pub fn board(&self) -> &MachineFile {
        &self.board
    }

    pub fn isa(&self) -> &Arc<Isa> {
        &self.isa
    }

    pub fn core(&self) -> &Core {
        &self.core
    }

    pub fn host(&self) -> &Host {
        &self.system.host
    }

    pub fn host_mut(&mut self) -> &mut Host {
        &mut self.system.host
    }

    #[inline]
    pub fn cycles(&self) -> u64 {
        self.system.clock.cycles()
    }

    /// Those that retired: an instruction that traps does not count.
    pub fn instructions(&self) -> u64 {
        self.system.clock.instructions()
    }

    /// If a cycle limit has stopped the machine in the midst of a sleep, the cycle at which that began.
    pub fn asleep_since(&self) -> Option<u64> {
        self.asleep_since
    }

    pub fn pc(&self) -> u32 {
        self.key.pc()
    }

    /// Also lets a guest that was idle, asleep or at a fatal trap go on.
    pub fn set_pc(&mut self, pc: u32) {
        self.enter(pc, Context { micro_op: 0, ..*self.graph.context(self.key) });
        (self.system.sleeping, self.asleep_since) = (false, None);
        self.system.watch.forget_stops();
        self.resume_after_change();
    }

    /// Of a float register, the low word.
    #[inline]
    pub fn register(&self, register: Register) -> u32 {
        self.whole_register(register) as u32
    }

    /// All 64 bits of a float register. An integer register is zero-extended.
    #[inline]
    pub fn whole_register(&self, register: Register) -> u64 {
        self.system.memory.registers().read(register)
    }

    /// A float register gets a single.
    pub fn set_register(&mut self, register: Register, value: u32) {
        self.set_whole_register(register, boxed(value));
    }

    /// Without D, or for an integer register, only the low word counts.
    pub fn set_whole_register(&mut self, register: Register, value: u64) {
        let single = boxed(value as u32);
        let is_double = value != single && register::is_float(register) && self.has_extension("d");
        if is_double {
            self.note_double();
        }
        self.system.memory.registers_mut().write(register, if is_double { value } else { single });
        self.resume_after_change();
    }

    /// Call before anything can put a double in a register.
    pub(crate) fn note_double(&mut self) {
        self.system.memory.outdates_compiled_code |= !std::mem::replace(&mut self.has_doubles, true);
    }

    fn now(&self) -> Moment {
        Moment { cycles: self.cycles(), instructions: self.instructions() }
    }

    pub fn csr(&self, number: u16) -> Option<u32> {
        self.system.read_csr(&self.isa, number, self.now()).ok()
    }

    /// Gives `None` if there is no such CSR, or it is read-only.
    pub fn set_csr(&mut self, number: u16, value: u32) -> Option<()> {
        self.system.write_csr(&self.isa, number, value, self.now()).ok()?;
        self.enter(self.pc(), *self.graph.context(self.key));
        self.resume_after_change();
        Some(())
    }

    /// Holds the interrupt lines in `lines`, laid out as in `mip`, high, and the others low.
    pub fn set_interrupt_lines(&mut self, lines: u32) {
        self.system.devices.raised = lines;
        self.resume_after_change();
    }

    pub fn interrupt_lines(&self) -> u32 {
        self.system.devices.raised
    }

    /// Goes to `pc` otherwise than by an edge, in `context` but with the flags that the hart now has.
    pub(crate) fn enter(&mut self, pc: u32, context: Context) {
        let key = self.graph.key(pc, Context { flags: self.system.translation_flags(), ..context });
        self.set_key(key);
    }

    /// After a change from outside, only an exit is still final.
    pub(crate) fn resume_after_change(&mut self) {
        self.system.stop = self.system.stop.filter(|stop| matches!(stop, Stop::Exited { .. }));
        self.last_iteration = None;
        self.system.clock.set_deadline(0);
    }

    /// The trap whose handler is running.
    pub fn handling(&self) -> Option<Trap> {
        self.system.handling
    }

    /// x0 to x31 as they were when the last handler began.
    pub fn registers_at_trap(&self) -> [u32; 32] {
        self.system.registers_at_trap
    }

    /// How many exceptions, other than `ecall`, have reached the guest's handler.
    pub fn exceptions(&self) -> u64 {
        self.system.history.exceptions
    }

    /// The first of them, with x0 to x31 as they then were.
    pub fn first_exception(&self) -> Option<(Trap, [u32; 32])> {
        self.system.history.first_exception
    }

    /// Whether the guest has set `mtvec`.
    pub fn has_handler(&self) -> bool {
        self.system.csrs.has_handler
    }

    /// Reads memory, but no device.
    pub fn read(&self, address: u32, length: u32) -> Option<&[u8]> {
        self.system.memory.read(address, length)
    }

    /// Writes RAM or ROM, but no device.
    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Option<()> {
        self.system.memory.poke(address, bytes)?;
        self.resume_after_change();
        Some(())
    }

    pub fn memory(&self) -> &Memory {
        &self.system.memory
    }

    #[inline]
    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.system.memory
    }

    /// The instruction's bits at `pc`, if they can be fetched.
    pub fn fetch(&self, pc: u32) -> Option<u32> {
        crate::decode::fetch(&self.system.memory, pc).ok().map(|(bits, _)| bits)
    }

    /// Whether the hart has the extension of this name.
    pub fn has_extension(&self, name: &str) -> bool {
        self.isa.has(self.system.extensions, name)
    }

    /// The extensions of the instructions that have run, or follow one that has with no jump between.
    pub fn extensions_used(&self) -> Extensions {
        let used = self.isa.instructions.iter().zip(&self.instructions_used).filter(|(_, is_used)| **is_used);
        used.fold(Extensions::default(), |set, (instruction, _)| set | instruction.needs)
    }
}
