//! Runs a behaviour node by node. This is the definition of what the nodes mean.

use smallvec::SmallVec;

use crate::{Body, FloatOp, Node, SystemCall, Value, Width};

/// What a behaviour runs against. Operands are named by their index in the instruction.
pub trait Context {
    type Trap;

    fn field(&self, operand: u8) -> u32;
    fn read(&self, operand: u8) -> u32;
    fn read_state(&self, slot: u8) -> u32;
    fn pc(&self) -> u32;
    fn next_pc(&self) -> u32;
    fn float(&mut self, op: FloatOp, arguments: [u32; 3]) -> u32;
    /// Gives the value zero-extended.
    fn load(&mut self, width: Width, address: u32) -> Result<u32, Self::Trap>;
    fn system(&mut self, call: SystemCall, arguments: [u32; 2]) -> Result<u32, Self::Trap>;
    fn jump(&mut self, target: u32) -> Result<(), Self::Trap>;
    fn latency(&mut self, cycles: u32);
    fn store(&mut self, width: Width, address: u32, value: u32) -> Result<(), Self::Trap>;
    fn write(&mut self, operand: u8, value: u32);
    fn write_state(&mut self, slot: u8, value: u32);
}

/// The results of the nodes so far.
#[derive(Default)]
pub(crate) struct Values(SmallVec<[u32; 64]>);

impl Values {
    #[inline(always)]
    pub(crate) fn get(&self, value: Value) -> u32 {
        self.0[usize::from(value)]
    }

    #[inline(always)]
    pub(crate) fn holds(&self, guard: Option<Value>) -> bool {
        guard.is_none_or(|guard| self.get(guard) != 0)
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, result: u32) {
        self.0.push(result);
    }

    /// The result of a node that needs no context; zero for any other.
    #[inline(always)]
    pub(crate) fn pure(&self, node: &Node) -> u32 {
        match *node {
            Node::Constant(constant) => constant,
            Node::Unary(op, a) => op.apply(self.get(a)),
            Node::Binary(op, a, b) => op.apply(self.get(a), self.get(b)),
            Node::Select { condition, then, otherwise } => {
                self.get(if self.get(condition) != 0 { then } else { otherwise })
            }
            _ => 0,
        }
    }
}

impl Body {
    #[inline]
    pub fn run<C: Context>(&self, context: &mut C) -> Result<(), C::Trap> {
        let mut values = Values::default();
        for node in &self.nodes {
            let mut result = 0;
            match *node {
                Node::Field(operand) => result = context.field(operand),
                Node::Read(operand) => result = context.read(operand),
                Node::ReadState(slot) => result = context.read_state(slot),
                Node::Pc => result = context.pc(),
                Node::NextPc => result = context.next_pc(),
                Node::Float { op, arguments } => {
                    result = context.float(op, arguments.map(|argument| values.get(argument)));
                }
                Node::Load { width, signed, address, guard } if values.holds(guard) => {
                    let loaded = context.load(width, values.get(address))?;
                    result = if signed { width.sign_extend(loaded) } else { loaded };
                }
                Node::System { call, arguments, guard } if values.holds(guard) => {
                    result = context.system(call, arguments.map(|argument| values.get(argument)))?;
                }
                Node::Jump { target, guard } if values.holds(guard) => context.jump(values.get(target))?,
                Node::Latency(cycles) => context.latency(values.get(cycles)),
                Node::Store { width, address, value, guard } if values.holds(guard) => {
                    context.store(width, values.get(address), values.get(value))?;
                }
                Node::Write { operand, value } => context.write(operand, values.get(value)),
                Node::WriteState { slot, value } => context.write_state(slot, values.get(value)),
                _ => result = values.pure(node),
            }
            values.push(result);
        }
        Ok(())
    }
}
