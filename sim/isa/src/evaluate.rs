//! Runs a behaviour node by node. This is the definition of what the nodes mean.

use smallvec::SmallVec;

use crate::{Body, FloatOp, Node, Precision, Size, SystemCall, Value, Width};

/// What a behaviour runs against. Operands are named by their index in the instruction.
pub trait Context {
    type Trap;

    fn field(&self, operand: u8) -> u32;
    /// All of the register, zero-extended.
    fn read(&self, operand: u8) -> u64;
    fn read_state(&self, slot: u8) -> u32;
    /// By its index in [`crate::Isa::elements`].
    fn read_element(&self, element: u32) -> u32;
    fn pc(&self) -> u32;
    fn next_pc(&self) -> u32;
    fn float(&mut self, op: FloatOp, precision: Precision, arguments: [u64; 3]) -> u64;
    /// Gives the value zero-extended.
    fn load(&mut self, width: Width, address: u32) -> Result<u32, Self::Trap>;
    fn system(&mut self, call: SystemCall, arguments: [u32; 2]) -> Result<u32, Self::Trap>;
    fn jump(&mut self, target: u32) -> Result<(), Self::Trap>;
    fn latency(&mut self, cycles: u32);
    fn store(&mut self, width: Width, address: u32, value: u32) -> Result<(), Self::Trap>;
    fn write(&mut self, operand: u8, value: u64);
    fn write_state(&mut self, slot: u8, value: u32);
    fn write_element(&mut self, element: u32, value: u32);
}

/// The results of the nodes so far.
#[derive(Default)]
pub(crate) struct Values(SmallVec<[u64; 32]>);

impl Values {
    #[inline(always)]
    pub(crate) fn get(&self, value: Value) -> u32 {
        self.whole(value) as u32
    }

    #[inline(always)]
    fn whole(&self, value: Value) -> u64 {
        self.0[usize::from(value)]
    }

    #[inline(always)]
    pub(crate) fn holds(&self, guard: Option<Value>) -> bool {
        guard.is_none_or(|guard| self.get(guard) != 0)
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, result: impl Into<u64>) {
        self.0.push(result.into());
    }

    /// The result of a node that needs no context; zero for any other.
    #[inline(always)]
    pub(crate) fn pure(&self, node: &Node) -> u64 {
        u64::from(match *node {
            Node::Wide(op, a, b) => return op.apply(self.whole(a), self.whole(b)),
            Node::Constant(constant) => constant,
            Node::Unary(op, a) => op.apply(self.get(a)),
            Node::Binary(op, a, b) => op.apply(self.get(a), self.get(b)),
            Node::Select { condition, then, otherwise } => {
                self.get(if self.get(condition) != 0 { then } else { otherwise })
            }
            _ => 0,
        })
    }
}

impl Body {
    #[inline]
    pub fn run<C: Context>(&self, context: &mut C) -> Result<(), C::Trap> {
        let mut values = Values::default();
        for node in &self.nodes {
            let mut result = 0;
            match *node {
                Node::Field(operand) => result = context.field(operand).into(),
                Node::Read(operand) => result = context.read(operand),
                Node::ReadState(slot) => result = context.read_state(slot).into(),
                Node::Pc => result = context.pc().into(),
                Node::NextPc => result = context.next_pc().into(),
                Node::ReadElement(array, index) => {
                    result = context.read_element(array.element(values.get(index))).into()
                }
                Node::Float { op, precision, arguments } => {
                    result = context.float(op, precision, arguments.map(|argument| values.whole(argument)));
                }
                Node::Load { size, signed, address, guard } if values.holds(guard) => {
                    let (width, address) = (size.width(), values.get(address));
                    let loaded = context.load(width, address)?;
                    result = if signed { width.sign_extend(loaded) } else { loaded }.into();
                    if size == Size::Double {
                        result |= u64::from(context.load(width, address.wrapping_add(4))?) << 32;
                    }
                }
                Node::System { call, arguments, guard } if values.holds(guard) => {
                    result = context.system(call, arguments.map(|argument| values.get(argument)))?.into();
                }
                Node::Jump { target, guard } if values.holds(guard) => context.jump(values.get(target))?,
                Node::Latency(cycles) => context.latency(values.get(cycles)),
                Node::Store { size, address, value, guard } if values.holds(guard) => {
                    context.store(size.width(), values.get(address), values.get(value))?;
                    if size == Size::Double {
                        let high = (values.whole(value) >> 32) as u32;
                        context.store(size.width(), values.get(address).wrapping_add(4), high)?;
                    }
                }
                Node::Write { operand, value } => context.write(operand, values.whole(value)),
                Node::WriteElement { array, index, value } => {
                    context.write_element(array.element(values.get(index)), values.get(value));
                }
                Node::WriteState { slot, value } => context.write_state(slot, values.get(value)),
                _ => result = values.pure(node),
            }
            values.push(result);
        }
        Ok(())
    }
}
