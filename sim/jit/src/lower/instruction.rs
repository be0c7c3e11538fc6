//! Lowers one instruction's body: first all that can fail, then its effects.

use smallvec::SmallVec;
use tickrv_isa::register::{self, Register, SP};
use tickrv_isa::{Array, Binary, Body, Node, Size, SystemCall};
use tickrv_machine::graph::{Insn, Shape};
use tickrv_machine::memory::FIRST_STATE;
use tickrv_machine::{MPP_BITS, PlainCsr, STATUS_WORD};

use super::Lowering;
use super::values::Value;
use crate::frame::{self, FLAGS, HELD_BACK, LOWEST_SP};
use crate::ir::{Address, Var, VarSet};
use crate::region::{Arc, Kind, VertexId, When};

/// One node needs no more integer and float temporaries than these.
const TEMPORARIES_FOR_A_NODE: [u32; 2] = [14, 5];

/// A body this short has temporaries to spare.
const SHORT_BODY: usize = 6;

pub type Values = SmallVec<[Value; 12]>;

/// What an instruction will do, now that its checks have passed.
#[derive(Clone, Default)]
pub struct Effects {
    /// The target, and whether it jumps.
    pub jump: Option<(Value, Value)>,
    /// The latency that its own description gives.
    pub latency: Option<Value>,
    pub stores: SmallVec<[(Address, Size, Value); 1]>,
    pub writes: SmallVec<[(Register, Value); 1]>,
}

impl Effects {
    pub fn vars(&self) -> VarSet {
        let jump = self.jump.into_iter().flat_map(|(target, guard)| [target, guard]);
        let stores = self.stores.iter().flat_map(|it| it.0.index.map(Value::Var).into_iter().chain([it.2]));
        let values = jump.chain(self.latency).chain(stores).chain(self.writes.iter().map(|it| it.1));
        values.fold(0, |set, value| set | value.vars())
    }
}

impl Lowering<'_> {
    pub(super) fn instruction(&mut self) -> Option<VertexId> {
        let insn = self.insn();
        match (&self.vertex().kind, self.vertex().arcs.first()) {
            _ if self.vertex().side.is_none() => {}
            (Kind::Transfer(_, arc), _) => self.require_fetches(arc.outcome),
            (_, Some(Arc { when: When::Taken(_), .. })) => self.require_prediction(),
            (_, Some(Arc { when: When::Always | When::Target, outcome, .. })) => self.require_fetches(*outcome),
            _ => {}
        }
        if insn.shape == Shape::Straight && self.simple_instruction(&insn) {
            return self.take(&self.vertex().arcs[0], Value::Constant(0));
        }
        let effects = self.evaluate(&insn);
        match (insn.shape, effects.jump) {
            (Shape::Timed, _) => self.timed(&effects),
            (_, Some((target, guard))) => self.jump(&effects, target, guard),
            _ => {
                self.commit(&effects);
                match self.surcharge.take() {
                    Some(amount) => self.take_with_surcharge(amount),
                    None => self.take(&self.vertex().arcs[0], Value::Constant(0)),
                }
            }
        }
    }

    /// Lowers an instruction that is one operation on two operands, as half of all are. It may absorb a shift.
    fn simple_instruction(&mut self, insn: &Insn) -> bool {
        let (isa, Ok(decoded)) = (self.machine.isa(), insn.decoded) else { return false };
        let instruction = isa.instruction(decoded.id);
        let nodes = instruction.behaviour().map_or(&[][..], |(_, body)| &body.nodes);
        let [a, b, Node::Binary(op, 0, 1), Node::Write { operand, value: 2 }] = *nodes else { return false };
        let leaf = |node: Node| match node {
            Node::Read(operand) => Some(self.read(instruction.register(operand, decoded))),
            Node::Field(operand) => Some(Value::Constant(decoded.operands[usize::from(operand)])),
            _ => None,
        };
        let register = instruction.register(operand, decoded);
        let (Some(first), Some(second), 3..32) = (leaf(a), leaf(b), register) else { return false };
        // An addition of an immediate carries its register's proof along.
        let may_fuse = op != Binary::Add || matches!(b, Node::Read(_));
        if let Some(op) = may_fuse.then(|| self.fused(op, first, second, Var(register))).flatten() {
            self.push(op);
            self.state.facts.forget(register);
        } else {
            let value = self.binary(op, first, second);
            self.write(register, value, true);
            self.shifted |= if matches!(op, Binary::ShiftLeft | Binary::ShiftRight) { Var(register).bit() } else { 0 };
        }
        true
    }

    /// Makes sure of temporaries for one more node, by freeing those that no node still to come can reach.
    pub(super) fn collect_temporaries(&mut self, needed: impl FnOnce() -> VarSet) {
        let classes = [Var::INTEGER_TEMPORARIES, Var::FLOAT_TEMPORARIES];
        let free = classes.map(|class| (self.free_temporaries & class).count_ones());
        if free[0] < TEMPORARIES_FOR_A_NODE[0] || free[1] < TEMPORARIES_FOR_A_NODE[1] {
            self.free_temporaries = (classes[0] | classes[1]) & !(needed() | self.pinned);
        }
    }

    /// The value of a node that needs no context, given those of the nodes before it.
    #[inline]
    pub(super) fn pure(&mut self, node: Node, values: &[Value]) -> Value {
        let value = |index: u16| values[usize::from(index)];
        match node {
            Node::Constant(constant) => Value::Constant(constant),
            Node::Unary(op, a) => self.unary(op, value(a)),
            Node::Binary(op, a, b) => self.binary(op, value(a), value(b)),
            Node::Wide(op, a, b) => self.wide(op, value(a), value(b)),
            Node::Select { condition, then, otherwise } => self.select(value(condition), value(then), value(otherwise)),
            _ => unreachable!("its caller lowers {node:?}"),
        }
    }

    /// `insn` is this vertex's own, or one in the arms of its branch.
    pub(super) fn evaluate(&mut self, insn: &Insn) -> Effects {
        let (isa, pc) = (self.machine.isa(), insn.key.pc());
        let decoded = insn.decoded.expect("only the slow path takes an instruction that does not decode");
        let (instruction, body) = (isa.instruction(decoded.id), isa.behaviour(decoded.id).1);
        let loads_float = insn.issue.destination.is_some_and(register::is_float);
        let mut effects = Effects::default();
        let mut values = std::mem::take(&mut self.values);
        values.resize(body.nodes.len().max(values.len()), Value::Constant(0));
        // Each store's place and size, and the node that gives its value.
        let mut stores: SmallVec<[(Address, Size, u16); 1]> = SmallVec::new();
        let order = order_of(body);
        for position in 0..body.nodes.len() {
            let index_at = |position: usize| order.get(position).map_or(position, |&index| usize::from(index));
            if position > SHORT_BODY || self.pinned != 0 {
                self.collect_temporaries(|| {
                    let inputs = (position..body.nodes.len()).flat_map(|it| body.nodes[index_at(it)].inputs());
                    let inputs = inputs.chain(stores.iter().map(|it| it.2));
                    let places = stores.iter().filter_map(|it| it.0.index).fold(0, |set, var| set | var.bit());
                    inputs.fold(effects.vars() | places, |set, input| set | values[usize::from(input)].vars())
                });
            }
            let (index, value) = (index_at(position), |index: u16| values[usize::from(index)]);
            let holds = |guard: Option<u16>| guard.map_or(Value::Constant(1), value);
            let mut result = Value::Constant(0);
            match body.nodes[index] {
                Node::Field(operand) => result = Value::Constant(decoded.operands[usize::from(operand)]),
                Node::Read(operand) => result = self.read(instruction.register(operand, decoded)),
                Node::ReadState(slot) => result = self.load_word(frame::word((FIRST_STATE + slot).into())),
                Node::Pc => result = Value::Constant(pc),
                Node::NextPc => result = Value::Constant(pc.wrapping_add(decoded.length.into())),
                Node::ReadElement(array, index) => {
                    let place = self.element(array, value(index));
                    result = self.load(place, Size::Word, false, false);
                }
                Node::WriteElement { array, index, value: new } => {
                    stores.push((self.element(array, value(index)), Size::Word, new));
                }
                Node::Float { op, precision, arguments } => {
                    result = self.float_operation(op, precision, arguments.map(value))
                }
                // An access that is not made costs no wait states, and so is not the usual case.
                Node::Load { size, signed, address, guard } => {
                    self.require(holds(guard), true);
                    let place = self.access(value(address), size, false);
                    self.consult_data_cache(value(address), size, &mut effects);
                    result = self.load(place, size, signed, loads_float);
                }
                Node::Store { size, address, value: stored, guard } => {
                    self.require(holds(guard), true);
                    stores.push((self.access(value(address), size, true), size, stored));
                    if !body.loads() {
                        self.consult_data_cache(value(address), size, &mut effects);
                    }
                }
                Node::System { call, arguments: [_, new], guard } => match (call, &self.vertex().kind) {
                    (SystemCall::ReadCsr, &Kind::Csr(csr)) => result = self.read_csr(csr),
                    (SystemCall::WriteCsr, &Kind::Csr(csr)) if holds(guard) != Value::Constant(0) => {
                        effects.stores.extend(self.written_csr(csr, value(new)));
                    }
                    // Any other call is a trap.
                    _ => self.require(holds(guard), false),
                },
                Node::Jump { target, guard } => effects.jump = Some((value(target), holds(guard))),
                Node::Latency(cycles) => effects.latency = Some(value(cycles)),
                Node::Write { operand, value: new } => {
                    effects.writes.push((instruction.register(operand, decoded), value(new)));
                }
                Node::WriteState { slot, value: new } => {
                    let place = Address::fixed(frame::word((FIRST_STATE + slot).into()));
                    effects.stores.push((place, Size::Word, value(new)));
                }
                node => result = self.pure(node, &values),
            }
            values[index] = result;
        }
        for (place, size, stored) in stores {
            effects.stores.push((place, size, values[usize::from(stored)]));
        }
        self.values = values;
        effects
    }

    fn element(&mut self, array: Array, index: Value) -> Address {
        let index = self.binary(Binary::And, index, Value::Constant(array.mask));
        let offset = self.binary(Binary::ShiftLeft, index, Value::Constant(2));
        self.place_in(&self.machine.memory().elements[array.first as usize..], offset)
    }

    pub(super) fn load_word(&mut self, offset: i32) -> Value {
        self.load(Address::fixed(offset), Size::Word, false, false)
    }

    fn read_csr(&mut self, csr: PlainCsr) -> Value {
        match csr {
            PlainCsr::Constant(constant) => Value::Constant(constant),
            PlainCsr::RaisesFlags(_) => self.load_word(FLAGS),
            PlainCsr::Word(index, _) => self.load_word(frame::word(index)),
            PlainCsr::Status { fixed, .. } => {
                let word = self.load_word(frame::word(STATUS_WORD));
                self.binary(Binary::Or, word, Value::Constant(fixed))
            }
        }
    }

    /// The store that a write of `new` comes to.
    fn written_csr(&mut self, csr: PlainCsr, new: Value) -> Option<(Address, Size, Value)> {
        let (offset, writable) = match csr {
            PlainCsr::Constant(_) => return None,
            PlainCsr::RaisesFlags(writable) => (FLAGS, writable),
            PlainCsr::Word(index, writable) => (frame::word(index), writable),
            PlainCsr::Status { fixed, writable, frozen } => {
                let changed = self.binary(Binary::Xor, new, Value::Constant(fixed));
                let changed = self.binary(Binary::And, changed, Value::Constant(frozen));
                self.require(changed, false);
                let held_back = self.load_word(HELD_BACK);
                let released = self.binary(Binary::And, new, held_back);
                self.require(released, false);
                if writable & MPP_BITS != 0 {
                    // Adding 1 to the field leaves its high bit clear only if it held 3 or 0.
                    let next = self.binary(Binary::Add, new, Value::Constant(MPP_BITS & MPP_BITS >> 1));
                    let is_reserved = self.binary(Binary::And, next, Value::Constant(MPP_BITS & MPP_BITS << 1));
                    self.require(is_reserved, false);
                }
                (frame::word(STATUS_WORD), writable)
            }
        };
        let old = self.load_word(offset);
        let kept = self.binary(Binary::And, old, Value::Constant(!writable));
        let new = self.binary(Binary::And, new, Value::Constant(writable));
        Some((Address::fixed(offset), Size::Word, self.binary(Binary::Or, kept, new)))
    }

    /// The same value, in a form that the instruction's writes leave alone.
    pub(super) fn preserved(&mut self, value: Value, writes: &[(Register, Value)]) -> Value {
        let written = writes.iter().fold(0, |set, it| set | Var(it.0).bit());
        if value.vars() & written == 0 { value } else { Value::Var(self.copy(value, value.is_float())) }
    }

    pub(super) fn commit(&mut self, effects: &Effects) {
        for &(address, size, value) in &effects.stores {
            if effects.stores.len() > 1 {
                self.collect_temporaries(|| effects.vars());
            }
            self.store(address, size, value);
        }
        if let [(register, value)] = effects.writes[..] {
            let is_sole_use = effects.jump.is_none() && effects.latency.is_none() && self.pinned == 0;
            self.write(register, value, is_sole_use);
        } else if !effects.writes.is_empty() {
            let writes = effects.writes.iter().enumerate();
            let values: Values = writes.map(|(index, it)| self.preserved(it.1, &effects.writes[..index])).collect();
            effects.writes.iter().zip(values).for_each(|(it, value)| self.write(it.0, value, false));
        }
        if self.machine.tracks_stack() && self.insn().moves_stack {
            let lowest = self.load_word(LOWEST_SP);
            let lowest = self.binary(Binary::Min, lowest, self.read(SP));
            self.store(Address::fixed(LOWEST_SP), Size::Word, lowest);
        }
    }

    fn write(&mut self, register: Register, value: Value, is_sole_use: bool) {
        let to = Var(register);
        let value = if to.is_float() { self.written_float(register, value) } else { value };
        self.shifted &= !to.bit();
        match self.function.ops.last_mut().and_then(|op| op.definition()) {
            _ if register == register::ZERO => return,
            Some(last)
                if is_sole_use
                    && value == Value::Var(*last)
                    && !last.is_guest()
                    && last.is_float() == to.is_float() =>
            {
                *last = to;
            }
            _ => self.assign(to, value),
        }
        if !to.is_float() {
            self.state.facts.assign(register, value);
        }
    }
}

/// The order in which to lower the nodes, or nothing for their own. Float operations wait until all checks have passed,
/// since an instruction that traps raises no flag.
fn order_of(body: &Body) -> Vec<u16> {
    let can_trap = |node: &Node| matches!(node, Node::Load { .. } | Node::Store { .. } | Node::System { .. });
    let mut rest = body.nodes.iter().skip_while(|node| !matches!(node, Node::Float { .. }));
    if !rest.any(can_trap) {
        return Vec::new();
    }
    let marks = body.after_floats();
    let mut order: Vec<u16> = (0..body.nodes.len() as u16).collect();
    order.sort_by_key(|&index| {
        use Node::{Jump, Latency, Write, WriteElement, WriteState};
        let index = usize::from(index);
        marks[index]
            || matches!(
                body.nodes[index],
                Jump { .. } | Latency(_) | Write { .. } | WriteState { .. } | WriteElement { .. }
            )
    });
    order
}
