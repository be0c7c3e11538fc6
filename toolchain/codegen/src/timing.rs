//! What the scheduler knows of a core. It is measured by running pairs of instructions through the simulator's model.

use tickrv_isa::register::{A0, F0, Register};
use tickrv_isa::{Class, Isa, OperandKind};
use tickrv_timing::{Core, Issue, Outcome, Pipeline};

use crate::opcode::Opcode;

/// Operands that give an operation its usual length: 1.1, 0.3 and a result with no trailing zeros. As integers they
/// would be too large, so division has its own.
const FLOAT_OPERANDS: [u32; 4] = [0x3f8c_cccd, 0x3e99_999a, 0x3f8c_cccd, 0x406a_aaab];
const INTEGER_OPERANDS: [u32; 4] = [1000, 10, 0, 100];

/// Instructions that behave alike in the pipeline.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Kind {
    class: Class,
    reads_float: bool,
    writes_float: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Delays {
    /// The cycles from its start until the next instruction can start.
    pub occupancy: u32,
    /// Until one that reads its result can.
    pub latency: u32,
    /// Until the next one of the classes in `blocks` can.
    pub busy: u32,
    /// A bit for each class.
    pub blocks: u32,
    pub class: u32,
}

pub struct Timing {
    /// By opcode.
    delays: Vec<Delays>,
    /// What a jump through a register waits for it, beyond what others do.
    pub jump_source_delay: u32,
    /// What a branch costs more when it is taken.
    pub taken_branch: u32,
    pub jump: u32,
    /// What a jump costs more if its target straddles two words.
    pub misaligned_target: u32,
}

/// A core, and how far past a word its jumps lead.
struct Probe<'a>(&'a Core, u32);

impl Probe<'_> {
    /// The cycles of each of a run of instructions, given as class, source and destination.
    fn run<const N: usize>(&self, run: [(Class, Register, Register); N], taken: bool) -> [u32; N] {
        let (mut pipeline, mut address) = (Pipeline::default(), 0);
        let mut step = |(class, source, destination): (Class, Register, Register), taken: bool| {
            address += 4;
            let issue = Issue {
                sources: [Some(source), None, None],
                destination: Some(destination).filter(|_| !matches!(class, Class::Store | Class::Branch)),
                fall_through: Some(Class::Alu).filter(|_| class == Class::Branch),
                ..Issue::new(class, address)
            };
            let operands = if source >= F0 { FLOAT_OPERANDS } else { INTEGER_OPERANDS };
            let latency = self.0.formula(&issue).map_or(0, |formula| formula.evaluate(operands) as u16);
            let taken = taken && class == Class::Branch || matches!(class, Class::Jump | Class::JumpRegister);
            address += if taken { 64 + self.1 } else { 0 };
            self.0.step(&mut pipeline, &issue, &Outcome { taken, latency, ..Outcome::default() }).total()
        };
        // The pipeline fills first.
        (0..4).for_each(|_| _ = step(IDLE, false));
        run.map(|inst| step(inst, taken))
    }

    fn total<const N: usize>(&self, run: [(Class, Register, Register); N], taken: bool) -> u32 {
        self.run(run, taken).iter().sum()
    }

    fn delays(&self, kind: Kind, kinds: &[Kind]) -> Delays {
        let file = |is_float: bool| if is_float { F0 } else { 0 };
        let inst = |kind: Kind, first: Register| {
            (kind.class, file(kind.reads_float) + first, file(kind.writes_float) + first + 1)
        };
        let first = inst(kind, A0);
        let gap = |second| self.total([first, second], false).saturating_sub(self.total([second], false));
        let reader = (if kind.writes_float { Class::FloatOther } else { Class::Alu }, first.2, first.2 + 1);
        let occupancy = gap(IDLE);
        let mut delays = Delays { occupancy, latency: gap(reader), class: 1 << kind.class as u32, ..Delays::default() };
        // Only what outlasts its turn in the pipeline can hold others up.
        let others = if delays.latency > occupancy + 1 { kinds } else { &[] };
        for &other in others {
            let gap = gap(inst(other, A0 + 4));
            if gap > occupancy + 1 {
                delays.busy = delays.busy.max(gap);
                delays.blocks |= 1 << other.class as u32;
            }
        }
        delays
    }
}

/// An instruction that has nothing to do with the others.
const IDLE: (Class, Register, Register) = (Class::Alu, 30, 31);

impl Timing {
    pub fn measure(isa: &Isa, core: &Core) -> Self {
        let kind_of = |opcode: &Opcode| {
            // A user's description can take the place of an instruction, which is then never selected.
            let Some(id) = isa.instruction_named(opcode.mnemonic()) else {
                return Kind { class: Class::Alu, reads_float: false, writes_float: false };
            };
            let (class, operands) = (isa.behaviour(id).0, &isa.instruction(id).syntax.operands);
            let is_float = |index: usize| operands.get(index).is_some_and(|it| it.kind == OperandKind::FloatRegister);
            Kind { class, reads_float: is_float(1), writes_float: is_float(0) }
        };
        let by_opcode: Vec<Kind> = Opcode::ALL.iter().map(kind_of).collect();
        let mut kinds = Vec::new();
        for &kind in &by_opcode {
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        let probe = Probe(core, 0);
        let measured: Vec<Delays> = kinds.iter().map(|&kind| probe.delays(kind, &kinds)).collect();
        let delays_of = |kind: &Kind| measured[kinds.iter().position(|known| known == kind).expect("it was listed")];
        let (branch, result) = ((Class::Branch, A0, 0), (Class::Alu, A0, A0 + 1));
        let jump_through = |source: Register| probe.total([result, (Class::JumpRegister, source, 0), IDLE], false);
        Self {
            delays: by_opcode.iter().map(delays_of).collect(),
            jump_source_delay: jump_through(result.2).saturating_sub(jump_through(A0)),
            taken_branch: probe.total([branch, IDLE], true).saturating_sub(probe.total([branch, IDLE], false)),
            misaligned_target: Probe(core, 2)
                .total([branch, IDLE], true)
                .saturating_sub(probe.total([branch, IDLE], true)),
            jump: probe.total([(Class::Jump, 0, 0), IDLE], false).saturating_sub(probe.total([IDLE], false)),
        }
    }

    pub fn of(&self, opcode: Opcode) -> Delays {
        self.delays[opcode as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measured(core: &str) -> Timing {
        Timing::measure(&Isa::standard(), &Core::builtin(core).unwrap())
    }

    #[test]
    fn cv32e40p_has_a_load_delay_and_a_divider_that_works_on() {
        let timing = measured("cv32e40p");
        let (load, divide) = (timing.of(Opcode::Lw), timing.of(Opcode::Fdiv));
        assert_eq!((load.occupancy, load.latency), (1, 2));
        assert!(divide.occupancy == 1 && divide.latency >= 19);
        assert!(divide.blocks & timing.of(Opcode::Fadd).class != 0 && divide.blocks & load.class == 0);
        assert_eq!((timing.taken_branch, timing.jump, timing.jump_source_delay), (2, 2, 1));
        assert_eq!(timing.misaligned_target, 1);
    }

    #[test]
    fn picorv32_has_nothing_to_schedule() {
        let timing = measured("picorv32");
        assert!(Opcode::ALL.iter().all(|&opcode| timing.of(opcode).latency <= timing.of(opcode).occupancy));
    }
}
