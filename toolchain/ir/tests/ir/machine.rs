//! Runs IR on words, written from the comments on `Op` and not from the passes.

use tickrv_ir::*;

/// Each symbol, and each slot of each call, gets this much memory.
const OBJECT_BYTES: u32 = 512;

pub struct Machine<'a> {
    module: &'a Module,
    memory: Vec<u8>,
    /// The arguments of the calls of undefined functions, and the values of volatile stores.
    pub events: Vec<u32>,
    steps: u32,
}

impl<'a> Machine<'a> {
    pub fn new(module: &'a Module) -> Self {
        // What has no initial value gets a pattern, since zeros would hide a load from the wrong place.
        let end = Self::address(SymbolId::new(module.symbols.len()));
        let mut memory: Vec<u8> = (0..end).map(|at| (at * 37 % 11) as u8).collect();
        for id in module.symbols.keys() {
            if let Definition::Data(data) = &module[id].definition {
                assert!(data.relocations.is_empty(), "cannot load addresses as data");
                let object = &mut memory[Self::address(id) as usize..][..OBJECT_BYTES as usize];
                object[..data.bytes.len()].copy_from_slice(&data.bytes);
            }
        }
        Self { module, memory, events: Vec::new(), steps: 0 }
    }

    pub fn address(symbol: SymbolId) -> u32 {
        (symbol.0 + 1) * OBJECT_BYTES
    }

    pub fn contents(&self, symbol: SymbolId) -> &[u8] {
        &self.memory[Self::address(symbol) as usize..][..OBJECT_BYTES as usize]
    }

    pub fn call(&mut self, callee: SymbolId, arguments: &[u32]) -> u32 {
        let Some(f) = self.module[callee].function() else {
            // It reads and writes the word that its first argument points to.
            self.events.extend(&arguments[1..]);
            self.memory[arguments[0] as usize] ^= 5;
            return self.memory[arguments[0] as usize].into();
        };
        let frame = self.memory.len();
        self.memory.resize(frame + f.slots.len() * OBJECT_BYTES as usize, 0xaa);
        let mut values: PrimaryMap<Value, u32> = (f.values.values())
            .map(|inst| match inst.op {
                Op::Const(bits) => bits as u32,
                Op::Addr(symbol, offset) => Self::address(symbol).wrapping_add_signed(offset),
                Op::SlotAddr(slot, offset) => (frame as u32 + slot.0 * OBJECT_BYTES).wrapping_add_signed(offset),
                _ => 0xdead_beef,
            })
            .collect();
        let (mut block, mut passed) = (Function::ENTRY, arguments.to_vec());
        loop {
            self.steps += 1;
            assert!(self.steps < 5_000_000, "it does not end");
            f[block].params.iter().zip(&passed).for_each(|(&param, &word)| values[param] = word);
            for &inst in &f[block].insts {
                passed.clear();
                passed.extend(f[inst].args.iter().map(|&arg| values[arg]));
                values[inst] = self.execute(&f[inst].op, &passed);
            }
            let operand = f[block].terminator.operands().first().map_or(0, |&value| values[value]);
            let edge = match &f[block].terminator {
                Terminator::Jump(edge) => edge,
                Terminator::Branch { edges, .. } => &edges[usize::from(operand == 0)],
                Terminator::Switch { cases, edges, .. } => {
                    &edges[cases.iter().find(|case| case.0 == u64::from(operand)).map_or(0, |case| case.1 as usize)]
                }
                Terminator::Return(_) => {
                    self.memory.truncate(frame);
                    return operand;
                }
                other => panic!("reached {other:?}"),
            };
            (block, passed) = (edge.block, edge.args.iter().map(|&arg| values[arg]).collect());
        }
    }

    fn execute(&mut self, op: &Op, args: &[u32]) -> u32 {
        let bytes = |access: &Access| {
            let start = args[0].wrapping_add_signed(access.offset) as usize;
            assert!(start >= OBJECT_BYTES as usize, "a null pointer was used");
            start..start + access.scalar.bytes() as usize
        };
        match (op, args) {
            (Op::Unary(Unary::SExt8), &[x]) => x as i8 as u32,
            (Op::Unary(Unary::SExt16), &[x]) => x as i16 as u32,
            (&Op::Binary(op), &[a, b]) => binary(op, a, b),
            (&Op::Compare(cond), &[a, b]) => compare(cond, a, b).into(),
            (Op::Select, &[condition, a, b]) => [a, b][usize::from(condition == 0)],
            (Op::Load(access), _) => {
                let word = self.memory[bytes(access)].iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
                match access.scalar {
                    Scalar::I8 => word as i8 as u32,
                    Scalar::I16 => word as i16 as u32,
                    _ => word,
                }
            }
            (Op::Store(access), &[_, word]) => {
                self.events.extend(access.volatile.then_some(word << (32 - 8 * access.scalar.bytes())));
                self.memory[bytes(access)].copy_from_slice(&word.to_le_bytes()[..access.scalar.bytes() as usize]);
                0
            }
            (Op::Call(_), [callee, arguments @ ..]) => self.call(SymbolId(callee / OBJECT_BYTES - 1), arguments),
            _ => panic!("cannot run `{op}`"),
        }
    }
}

fn binary(op: Binary, a: u32, b: u32) -> u32 {
    match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a.wrapping_shl(b),
        Binary::LShr => a.wrapping_shr(b),
        Binary::AShr => (a as i32).wrapping_shr(b) as u32,
        Binary::RotR => a.rotate_right(b),
        _ => panic!("cannot run `{op}`"),
    }
}

fn compare(cond: Cond, a: u32, b: u32) -> bool {
    let order = if cond.is_signed() { (a as i32).cmp(&(b as i32)) } else { a.cmp(&b) };
    match cond.unsigned() {
        Cond::Eq => order.is_eq(),
        Cond::Ne => order.is_ne(),
        Cond::ULt => order.is_lt(),
        Cond::ULe => order.is_le(),
        Cond::UGt => order.is_gt(),
        _ => order.is_ge(),
    }
}
