//! Instructions that are sequences of others, as those of Zcmp are.

use smallvec::SmallVec;

use crate::evaluate::Values;
use crate::{Decoded, Isa, MAX_OPERANDS, Node};

pub type MicroOps = SmallVec<[Decoded; 1]>;

impl Isa {
    /// The instructions with behaviours that `decoded` comes to, in order. Most come to one, and a reserved encoding to
    /// none. Only the last has a length, so the pc moves on after it.
    pub fn micro_ops(&self, decoded: &Decoded) -> MicroOps {
        let body = self.behaviour(decoded.id).1;
        if !body.is_sequence() {
            return [self.expand(decoded)].into();
        }
        let (mut values, mut all) = (Values::default(), MicroOps::new());
        for node in &body.nodes {
            match *node {
                Node::Field(operand) => values.push(decoded.operands[usize::from(operand)]),
                Node::MicroOp { id, operands: given, guard } if values.holds(guard) => {
                    let (mut operands, count) = ([0; MAX_OPERANDS], self.instruction(id).syntax.operands.len());
                    operands[..count].copy_from_slice(&given.map(|it| values.get(it))[..count]);
                    all.push(Decoded { id, length: 0, operands });
                }
                _ => values.push(values.pure(node)),
            }
        }
        all.last_mut().into_iter().for_each(|last| last.length = decoded.length);
        all
    }
}
