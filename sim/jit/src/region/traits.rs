//! What region selection needs to know of each instruction's description, worked out once.

use tickrv_isa::{Binary, Body, Decoded, InstructionId, Isa, Node, Size, Value, register};

use super::{BasedAccess, Summary};

/// The nodes that an instruction in an arm of an if-converted branch may have.
const MAX_HARMLESS_NODES: usize = 8;

#[derive(Clone, Copy)]
pub struct Traits {
    pub is_lowerable: bool,
    /// It only computes integers or jumps, so it can run when it should not have.
    pub is_harmless: bool,
    pub always_jumps: bool,
    pub accesses_memory: bool,
    /// If it makes one kind of access and always makes it, the size.
    pub sole_size: Option<Size>,
    /// It makes one access, or loads and stores at one address.
    pub has_one_access: bool,
    pub nodes: usize,
    /// The operands of an address that is a register plus an immediate, and whether it is stored to.
    address: Option<((u8, u8), bool)>,
    /// The same for the value of its only write.
    sum: Option<(u8, u8)>,
    written_operands: u8,
}

fn register_plus_field(body: &Body, value: Value) -> Option<(u8, u8)> {
    let node = |value: Value| body.nodes[usize::from(value)];
    let Node::Binary(Binary::Add, a, b) = node(value) else { return None };
    let (Node::Read(base), Node::Field(offset)) = (node(a), node(b)) else { return None };
    Some((base, offset))
}

impl Traits {
    fn of(isa: &Isa, id: InstructionId) -> Self {
        use Binary::{Divide, DivideSigned, Remainder, RemainderSigned};
        let body = isa.behaviour(id).1;
        let is_harmless = |node: &Node| match node {
            Node::Binary(op, ..) => !matches!(op, Divide | DivideSigned | Remainder | RemainderSigned),
            Node::Constant(_) | Node::Field(_) | Node::Pc | Node::NextPc | Node::Unary(..) | Node::Select { .. } => {
                true
            }
            Node::Read(_) | Node::Write { .. } | Node::Jump { .. } => true,
            _ => false,
        };
        // The host's float flags cannot be taken back, so nothing may trap once a float operation has run.
        let can_trap = |node: &Node| matches!(node, Node::Load { .. } | Node::Store { .. } | Node::System { .. });
        let marks = body.after_floats();
        let traps_late = body.nodes.iter().zip(&marks).any(|(node, &is_late)| is_late && can_trap(node))
            || body.jump().is_some() && marks.contains(&true);
        let accesses: Vec<_> = (body.nodes.iter())
            .filter_map(|node| match *node {
                Node::Load { size, address, guard, .. } => Some((size, address, guard, false)),
                Node::Store { size, address, guard, .. } => Some((size, address, guard, true)),
                _ => None,
            })
            .collect();
        let writes: Vec<_> = (body.nodes.iter())
            .filter_map(|node| if let Node::Write { operand, value } = *node { Some((operand, value)) } else { None })
            .collect();
        let sole = accesses.first().filter(|first| accesses.iter().all(|it| (it.0, it.1) == (first.0, first.1)));
        Self {
            is_lowerable: !traps_late,
            is_harmless: body.nodes.len() <= MAX_HARMLESS_NODES
                && body.nodes.iter().all(is_harmless)
                && !isa.instruction(id).uses_fpu(),
            always_jumps: body.jump().is_some_and(|(_, guard)| guard.is_none()),
            accesses_memory: !accesses.is_empty(),
            sole_size: sole.map(|it| it.0),
            has_one_access: sole.is_some()
                && accesses.iter().filter(|it| !it.3).count() <= 1
                && accesses.iter().filter(|it| it.3).count() <= 1,
            nodes: body.nodes.len(),
            address: match accesses[..] {
                [(_, address, None, is_store)] => register_plus_field(body, address).map(|sum| (sum, is_store)),
                _ => None,
            },
            sum: if let [(_, value)] = writes[..] { register_plus_field(body, value) } else { None },
            written_operands: writes.iter().fold(0, |set, (operand, _)| set | 1 << operand),
        }
    }

    pub fn summary(&self, isa: &Isa, decoded: &Decoded) -> Summary {
        let instruction = isa.instruction(decoded.id);
        let bit = |operand: u8| 1u32.checked_shl(instruction.register(operand, decoded).into()).unwrap_or(0);
        let immediate = |operand: u8| i16::try_from(decoded.operands[usize::from(operand)] as i32).ok();
        let (mut writes, mut operands) = (0, self.written_operands);
        while operands != 0 {
            writes |= bit(operands.trailing_zeros() as u8) & !1;
            operands &= operands - 1;
        }
        let access = self.address.and_then(|((base, offset), is_store)| {
            let base = Some(instruction.register(base, decoded)).filter(|&base| !register::is_float(base))?;
            Some(BasedAccess { base, offset: immediate(offset)?, size: self.sole_size?, is_store, range: 0 })
        });
        let increment = self.sum.filter(|&(base, _)| bit(base) == writes).and_then(|(_, field)| immediate(field));
        Summary { access, writes, increment }
    }
}

#[derive(Default)]
pub struct TraitTable(Vec<Option<Traits>>);

impl TraitTable {
    #[inline]
    pub fn get(&mut self, isa: &Isa, id: InstructionId) -> &mut Traits {
        if self.0.is_empty() {
            self.0.resize(isa.instructions.len(), None);
        }
        self.0[usize::from(id)].get_or_insert_with(|| Traits::of(isa, id))
    }
}
