//! An instruction's behaviour, as a straight list of nodes.
//!
//! The parser unrolls loops and turns `if` into selections and guards, so each consumer (the evaluator, the
//! interpreter's generator, the JIT) is one pass over the list. Stores come after every other node that can trap, and
//! register writes come last, which is why a trap changes no register.

use smallvec::SmallVec;

use crate::{Binary, FloatOp, InstructionId, Precision, Size, SystemCall, Unary, Wide};

/// The result of the node with this index: a word, or 64 bits. The parser has checked which.
pub type Value = u16;

/// Some of the words of [`crate::Isa::elements`]. An index wraps around, as it would in hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Array {
    pub first: u32,
    /// One less than its length, which is a power of two.
    pub mask: u32,
}

impl Array {
    pub fn element(self, index: u32) -> u32 {
        self.first + (index & self.mask)
    }
}

/// A node with a `guard` acts only if that value is not zero, and otherwise gives zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(u32),
    /// An operand as encoded: an immediate's value, or a register's number.
    Field(u8),
    /// What a register operand holds before the instruction. A float register has 64 bits.
    Read(u8),
    /// What a slot of hidden state, or a described CSR, holds before the instruction.
    ReadState(u8),
    ReadElement(Array, Value),
    Pc,
    NextPc,
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    /// One that takes a single value has it twice.
    Wide(Wide, Value, Value),
    Select {
        condition: Value,
        then: Value,
        otherwise: Value,
    },
    /// Rounds by the instruction's rounding operand, or by `frm` if it has none. Unused arguments repeat the first.
    /// It needs no guard: where it is not to run, the parser gives it arguments that raise no flag.
    Float {
        op: FloatOp,
        precision: Precision,
        arguments: [Value; 3],
    },
    Load {
        size: Size,
        signed: bool,
        address: Value,
        guard: Option<Value>,
    },
    System {
        call: SystemCall,
        arguments: [Value; 2],
        guard: Option<Value>,
    },
    Jump {
        target: Value,
        guard: Option<Value>,
    },
    /// The instruction's cycles, in place of its class's.
    Latency(Value),
    Store {
        size: Size,
        address: Value,
        value: Value,
        guard: Option<Value>,
    },
    Write {
        operand: u8,
        value: Value,
    },
    WriteState {
        slot: u8,
        value: Value,
    },
    WriteElement {
        array: Array,
        index: Value,
        value: Value,
    },
    /// Another instruction, to run as one step of this one. See [`crate::Isa::micro_ops`].
    MicroOp {
        id: InstructionId,
        operands: [Value; 3],
        guard: Option<Value>,
    },
    /// Ends a formula.
    Return {
        value: Value,
        guard: Option<Value>,
    },
}

impl Node {
    /// The results that it uses.
    pub fn inputs(&self) -> impl Iterator<Item = Value> + use<> {
        let inputs = match *self {
            Self::Constant(_) | Self::Field(_) | Self::Read(_) | Self::ReadState(_) | Self::Pc | Self::NextPc => {
                [None; 3]
            }
            Self::Unary(_, value)
            | Self::ReadElement(_, value)
            | Self::Latency(value)
            | Self::Write { value, .. }
            | Self::WriteState { value, .. } => [Some(value), None, None],
            Self::Binary(_, a, b) | Self::Wide(_, a, b) | Self::WriteElement { index: a, value: b, .. } => {
                [Some(a), Some(b), None]
            }
            Self::MicroOp { .. } => unreachable!("a sequence is expanded, and never run"),
            Self::Select { condition, then, otherwise } => [condition, then, otherwise].map(Some),
            Self::Float { arguments, .. } => arguments.map(Some),
            Self::Load { address: value, guard, .. }
            | Self::Jump { target: value, guard }
            | Self::Return { value, guard } => [Some(value), guard, None],
            Self::System { arguments: [a, b], guard, .. } | Self::Store { address: a, value: b, guard, .. } => {
                [Some(a), Some(b), guard]
            }
        };
        inputs.into_iter().flatten()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Body {
    pub nodes: Vec<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CsrUse {
    pub number: u16,
    pub writes: bool,
    /// What it writes is a masked value, as with `csrrc`.
    pub clears: bool,
    /// What it writes only adds bits, as with `csrrs`.
    pub sets: bool,
}

impl Body {
    pub fn reads(&self, operand: usize) -> bool {
        self.nodes.contains(&Node::Read(operand as u8))
    }

    pub fn writes(&self, operand: usize) -> bool {
        self.nodes.iter().any(|node| matches!(*node, Node::Write { operand: it, .. } if usize::from(it) == operand))
    }

    pub fn loads(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node, Node::Load { .. }))
    }

    pub fn stores(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node, Node::Store { .. }))
    }

    /// Whether it changes hidden state or a described CSR.
    pub fn writes_state(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node, Node::WriteState { .. } | Node::WriteElement { .. }))
    }

    /// Whether it is a sequence of other instructions, and does nothing itself.
    pub fn is_sequence(&self) -> bool {
        matches!(self.nodes.last(), Some(Node::MicroOp { .. }))
    }

    pub fn has_latency(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node, Node::Latency(_)))
    }

    /// Whether it has a float operation that depends on the rounding mode.
    pub fn rounds(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node, Node::Float { op, .. } if op.rounds()))
    }

    /// For each node, whether it is a float operation or needs the result of one. A store needs only its place.
    pub fn after_floats(&self) -> SmallVec<[bool; 16]> {
        let mut marks: SmallVec<[bool; 16]> = SmallVec::new();
        for node in &self.nodes {
            let any = |values: &[Value], guard: Option<Value>| {
                values.iter().chain(&guard).any(|&value| marks[usize::from(value)])
            };
            marks.push(match *node {
                Node::Float { .. } => true,
                Node::Unary(_, a) | Node::ReadElement(_, a) => any(&[a], None),
                Node::Binary(_, a, b) | Node::Wide(_, a, b) => any(&[a, b], None),
                Node::Select { condition, then, otherwise } => any(&[condition, then, otherwise], None),
                Node::Load { address, guard, .. } | Node::Store { address, guard, .. } => any(&[address], guard),
                Node::System { arguments, guard, .. } => any(&arguments, guard),
                _ => false,
            });
        }
        marks
    }

    /// The CSR that it accesses through `csr_read` or `csr_write`, if its number is known in advance.
    pub fn csr_use(&self, fields: &[u32]) -> Option<CsrUse> {
        let constant = |value: Value| self.constant(value, fields, 0, 0);
        self.nodes.iter().rev().find_map(|node| match *node {
            Node::System {
                call: call @ (SystemCall::ReadCsr | SystemCall::WriteCsr),
                arguments: [csr, new],
                guard,
            } => {
                let is_write = call == SystemCall::WriteCsr;
                Some(CsrUse {
                    number: constant(csr)? as u16,
                    writes: is_write && guard.and_then(constant) != Some(0),
                    clears: is_write && matches!(self.nodes[usize::from(new)], Node::Binary(Binary::And, ..)),
                    sets: is_write && matches!(self.nodes[usize::from(new)], Node::Binary(Binary::Or, ..)),
                })
            }
            _ => None,
        })
    }

    /// Whether it needs the privileged architecture even when nothing goes wrong.
    pub fn is_system(&self) -> bool {
        self.nodes.iter().any(|node| match node {
            Node::System { call: SystemCall::Trap, guard, .. } => guard.is_none(),
            node => matches!(node, Node::System { .. }),
        })
    }

    /// The target and guard of its jump. A body has at most one.
    pub fn jump(&self) -> Option<(Value, Option<Value>)> {
        self.nodes.iter().find_map(|node| match *node {
            Node::Jump { target, guard } => Some((target, guard)),
            _ => None,
        })
    }

    /// The value of a node that depends on nothing but the instruction's bits and address.
    pub fn constant(&self, value: Value, fields: &[u32], pc: u32, next_pc: u32) -> Option<u32> {
        let mut known: SmallVec<[Option<u32>; 16]> = SmallVec::new();
        for node in &self.nodes[..=usize::from(value)] {
            let of = |value: Value| known[usize::from(value)];
            known.push(match *node {
                Node::Constant(constant) => Some(constant),
                Node::Field(operand) => Some(fields[usize::from(operand)]),
                Node::Pc => Some(pc),
                Node::NextPc => Some(next_pc),
                Node::Unary(op, a) => of(a).map(|a| op.apply(a)),
                Node::Binary(op, a, b) => of(a).zip(of(b)).map(|(a, b)| op.apply(a, b)),
                _ => None,
            });
        }
        known.pop().flatten()
    }
}
