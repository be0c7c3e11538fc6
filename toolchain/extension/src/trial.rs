//! Runs one instruction apart from any machine, for examples and test vectors.

use std::collections::BTreeMap;

use tickrv_float::Rounding;
use tickrv_isa::{
    Context, Decoded, FloatOp, Instruction, InstructionId, Isa, MAX_OPERANDS, Operand, OperandKind, Precision,
    SystemCall, Wide, Width, register,
};

const ILLEGAL_INSTRUCTION: u32 = 2;
const FFLAGS: u32 = 1;
const FRM: u32 = 2;
const FCSR: u32 = 3;

#[derive(Clone)]
pub struct Hart {
    pub registers: [u64; register::COUNT],
    pub state: Vec<u32>,
    /// The elements of arrays that have been written.
    pub elements: BTreeMap<u32, u32>,
    pub memory: BTreeMap<u32, u8>,
    /// What the rest of memory holds.
    pub background: fn(u32) -> u8,
    pub flags: u32,
    pub frm: u32,
    pub pc: u32,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub address: u32,
    pub width: Width,
    pub value: u32,
}

/// One run of one instruction.
pub struct Trial {
    pub decoded: Decoded,
    pub before: Hart,
    pub after: Hart,
    pub loads: Vec<Access>,
    pub stores: Vec<Access>,
    /// Unless it is left to the class.
    pub latency: Option<u32>,
    pub trap: Option<u32>,
}

fn boxed(single: u64) -> u64 {
    Wide::Box.apply(single, single)
}

impl Hart {
    pub fn at_reset(isa: &Isa) -> Self {
        let (registers, state) = (
            std::array::from_fn(|it| if register::is_float(it as u8) { boxed(0) } else { 0 }),
            isa.state.iter().map(|state| state.reset).collect(),
        );
        Self {
            registers,
            state,
            elements: BTreeMap::new(),
            memory: BTreeMap::new(),
            background: |_| 0,
            flags: 0,
            frm: 0,
            pc: 0,
        }
    }

    pub fn peek(&self, width: Width, address: u32) -> u32 {
        let byte = |address: u32| self.memory.get(&address).copied().unwrap_or_else(|| (self.background)(address));
        width.truncate(u32::from_le_bytes([0, 1, 2, 3].map(|offset| byte(address.wrapping_add(offset)))))
    }

    pub fn poke(&mut self, width: Width, address: u32, value: u32) {
        self.memory.extend((0..width.bytes()).map(|offset| address.wrapping_add(offset)).zip(value.to_le_bytes()));
    }

    /// What a register operand holds, or the value of any other.
    pub fn operand(&self, operand: &Operand, value: u32) -> u64 {
        let held = operand.register(value).map_or(value.into(), |register| self.registers[usize::from(register)]);
        if operand.is_double { held } else { Wide::Low.apply(held, held) }
    }

    /// Puts `content` in the register that an operand names by `value`, if it is a register operand.
    pub fn set_operand(&mut self, operand: &Operand, value: u32, content: u64) {
        let is_single = operand.kind == OperandKind::FloatRegister && !operand.is_double;
        operand.register(value).inspect(|&it| self.set_register(it, if is_single { boxed(content) } else { content }));
    }

    pub fn element(&self, element: u32) -> u32 {
        self.elements.get(&element).copied().unwrap_or(0)
    }

    fn set_register(&mut self, register: u8, value: u64) {
        if register != register::ZERO {
            self.registers[usize::from(register)] = value;
        }
    }
}

/// An occurrence of an instruction. Each operand takes the first of its `candidates` that it can, and any that it can
/// if there is none. Registers differ from x0 and from each other, as far as the encoding allows.
pub fn occurrence(isa: &Isa, id: InstructionId, mut candidates: impl FnMut(usize, &Operand) -> Vec<u32>) -> Decoded {
    let instruction = isa.instruction(id);
    let (mut operands, mut taken) = ([0; MAX_OPERANDS], vec![register::ZERO]);
    for (index, operand) in instruction.syntax.operands.iter().enumerate() {
        let values = candidates(index, operand).into_iter().chain(some_values(operand));
        let values: Vec<u32> = values.filter(|&value| operand.insert(value).is_some()).collect();
        let is_new = |value: &&u32| operand.register(**value).is_none_or(|register| !taken.contains(&register));
        operands[index] = *values.iter().find(is_new).unwrap_or(&values[0]);
        taken.extend(operand.register(operands[index]));
    }
    Decoded { id, length: instruction.length(), operands }
}

/// More values than an operand can have exceptions, so it can take one of them.
pub fn some_values(operand: &Operand) -> impl Iterator<Item = u32> {
    let usual = if operand.kind == OperandKind::Rounding { OperandKind::DYNAMIC_ROUNDING } else { 0 };
    let fields =
        (0..64u32).map(|field| operand.extract(operand.scatter((field << operand.shift).wrapping_add(operand.bias))));
    std::iter::once(usual).chain(fields).filter(|&value| operand.insert(value).is_some())
}

impl Trial {
    /// Fails with the number of a CSR that only a whole machine has, or with none for another part of one.
    pub fn run(isa: &Isa, decoded: Decoded, before: Hart) -> Result<Self, Option<u32>> {
        let expanded = isa.expand(&decoded);
        let (instruction, body) = (isa.instruction(expanded.id), isa.behaviour(expanded.id).1);
        let mode = instruction.rounding_operand().map(|index| expanded.operands[index]);
        let rounding =
            Rounding::from_bits(mode.filter(|&it| it != OperandKind::DYNAMIC_ROUNDING).unwrap_or(before.frm));
        let after = Hart { pc: before.pc.wrapping_add(decoded.length.into()), ..before.clone() };
        let mut trial = Self { decoded, before, after, loads: vec![], stores: vec![], latency: None, trap: None };
        let outcome = match rounding {
            Some(rounding) => body.run(&mut Running { isa, instruction, expanded, rounding, trial: &mut trial }),
            None => Err(Halt::Trap(ILLEGAL_INSTRUCTION)),
        };
        match outcome {
            Ok(()) => Ok(trial),
            Err(Halt::Trap(cause)) => Ok(Self { after: trial.before.clone(), trap: Some(cause), ..trial }),
            Err(Halt::NeedsMachine(csr)) => Err(csr),
        }
    }
}

enum Halt {
    Trap(u32),
    NeedsMachine(Option<u32>),
}

struct Running<'a> {
    isa: &'a Isa,
    instruction: &'a Instruction,
    expanded: Decoded,
    rounding: Rounding,
    trial: &'a mut Trial,
}

impl Context for Running<'_> {
    type Trap = Halt;

    fn field(&self, operand: u8) -> u32 {
        self.expanded.operands[usize::from(operand)]
    }

    fn read(&self, operand: u8) -> u64 {
        self.trial.before.registers[usize::from(self.instruction.register(operand, &self.expanded))]
    }

    fn read_state(&self, slot: u8) -> u32 {
        self.trial.after.state[usize::from(slot)]
    }

    fn read_element(&self, element: u32) -> u32 {
        self.trial.before.element(element)
    }

    fn pc(&self) -> u32 {
        self.trial.before.pc
    }

    fn next_pc(&self) -> u32 {
        self.pc().wrapping_add(self.expanded.length.into())
    }

    fn float(&mut self, op: FloatOp, precision: Precision, arguments: [u64; 3]) -> u64 {
        op.apply(precision, arguments, self.rounding, &mut self.trial.after.flags)
    }

    fn load(&mut self, width: Width, address: u32) -> Result<u32, Halt> {
        let value = self.trial.before.peek(width, address);
        self.trial.loads.push(Access { address, width, value });
        Ok(value)
    }

    fn system(&mut self, call: SystemCall, [first, second]: [u32; 2]) -> Result<u32, Halt> {
        let (hart, number) = (&mut self.trial.after, first & 0xfff);
        let storage = self.isa.csr(number as u16).and_then(|csr| csr.storage);
        match (call, number, storage) {
            (SystemCall::Trap, ..) => Err(Halt::Trap(first)),
            (SystemCall::Wait, ..) => Ok(0),
            (SystemCall::LeaveTrap, ..) => Err(Halt::NeedsMachine(None)),
            (SystemCall::ReadCsr, _, Some((slot, _))) => Ok(hart.state[usize::from(slot)]),
            (SystemCall::ReadCsr, FFLAGS, _) => Ok(self.trial.before.flags),
            (SystemCall::ReadCsr, FRM, _) => Ok(hart.frm),
            (SystemCall::ReadCsr, FCSR, _) => Ok(hart.frm << 5 | self.trial.before.flags),
            (SystemCall::WriteCsr, 0xc00.., _) => Err(Halt::Trap(ILLEGAL_INSTRUCTION)),
            (SystemCall::WriteCsr, _, Some((slot, writable))) => {
                let word = &mut hart.state[usize::from(slot)];
                Ok(std::mem::replace(word, *word & !writable | second & writable))
            }
            (SystemCall::WriteCsr, FFLAGS, _) => Ok(std::mem::replace(&mut hart.flags, second & 0x1f)),
            _ => Err(Halt::NeedsMachine(Some(number))),
        }
    }

    fn jump(&mut self, target: u32) -> Result<(), Halt> {
        self.trial.after.pc = target;
        Ok(())
    }

    fn latency(&mut self, cycles: u32) {
        self.trial.latency = Some(cycles.clamp(1, u16::MAX.into()));
    }

    fn store(&mut self, width: Width, address: u32, value: u32) -> Result<(), Halt> {
        self.trial.stores.push(Access { address, width, value: width.truncate(value) });
        self.trial.after.poke(width, address, value);
        Ok(())
    }

    fn write(&mut self, operand: u8, value: u64) {
        self.trial.after.set_register(self.instruction.register(operand, &self.expanded), value);
    }

    fn write_state(&mut self, slot: u8, value: u32) {
        self.trial.after.state[usize::from(slot)] = value;
    }

    fn write_element(&mut self, element: u32, value: u32) {
        self.trial.after.elements.insert(element, value);
    }
}
