//! The ends of blocks.

use tickrv_ir::{self as ir, Binary, Cond, Terminator, Value, rule};

use super::Selector;
use super::fields::{low_mask_width, single_bit};
use crate::mir::*;
use crate::opcode::Opcode::*;

impl Selector<'_> {
    pub(super) fn terminator(&mut self, block: ir::Block) {
        let probabilities = &self.estimate.probabilities[block];
        match &self.source[block].terminator {
            Terminator::Jump(edge) => self.jump(edge),
            Terminator::Branch { condition, edges, .. } => {
                let (cond, x, y) = self.condition(*condition);
                self.push(Inst::new(Op::Branch(cond), [x, y].map(Operand::source), Imm::None));
                self.fork(block, edges, probabilities);
            }
            Terminator::Switch { value, cases, edges } => self.switch(block, *value, cases, edges),
            Terminator::IndirectJump { address, edges } => {
                let address = self.reg(*address);
                self.push(Inst::new(Op::JumpLabel, [Operand::source(address)], Imm::None));
                self.fork(block, edges, probabilities);
            }
            Terminator::Return(values) => self.ret(values),
            Terminator::Trap => self.push(Inst::bare(Op::Trap)),
            Terminator::Unreachable => self.push(Inst::bare(Op::Unreachable)),
        }
    }

    fn jump(&mut self, edge: &ir::Edge) {
        if self.target.optimises()
            && !self.target.wants_small_code()
            && let Some(values) = self.returned_by(edge)
        {
            return self.ret(&values);
        }
        for &arg in &edge.args {
            // A constant gets a register of its own, which can then be the parameter's.
            let reg = self.reg(arg);
            let reg = if reg.is_virtual() && self.f.constant_of(reg).is_none() { reg } else { self.copy(reg) };
            self.f[self.current].args.push(reg);
        }
        self.push(Inst::bare(Op::Jump));
        self.f[self.current].succs.push(Edge { to: BlockId(edge.block.0), probability: 1.0 });
    }

    /// A successor of the current block, in the loop that holds both `from` and `to`.
    fn new_successor(&mut self, from: ir::Block, to: ir::Block, probability: f32) -> BlockId {
        let loops = &self.estimate.loops;
        let innermost_loop = loops.around(from).find(|&id| loops.contains(id, to));
        let frequency = self.f[self.current].frequency * probability;
        let block = self.f.add_block(Block { frequency, innermost_loop, ..Block::default() });
        self.f[self.current].succs.push(Edge { to: block, probability });
        block
    }

    /// Adds successors to the current block, with a block on each edge that may need instructions of its own.
    fn fork(&mut self, from: ir::Block, edges: &[ir::Edge], probabilities: &[f32]) {
        let (source, loc) = (self.current, std::mem::take(&mut self.loc));
        let is_switch = matches!(self.source[from].terminator, Terminator::Switch { .. });
        for (index, (edge, &probability)) in edges.iter().zip(probabilities).enumerate() {
            // A switch may take its default from two places.
            let is_shared = self.estimate.cfg.preds[edge.block].len() > 1 || is_switch && index == 0;
            if is_shared || !edge.args.is_empty() {
                let block = self.new_successor(from, edge.block, probability);
                self.start(block);
                self.jump(edge);
                self.current = source;
            } else {
                self.f[source].succs.push(Edge { to: BlockId(edge.block.0), probability });
            }
        }
        self.loc = loc;
    }

    fn switch(&mut self, block: ir::Block, value: Value, cases: &[(u64, u32)], edges: &[ir::Edge]) {
        let probabilities = &self.estimate.probabilities[block];
        let last = cases.last().map_or(0, |case| case.0 as usize);
        let mut table = vec![0; last + 1];
        cases.iter().for_each(|&(at, edge)| table[at as usize] = edge);
        let (index, default) = (self.reg(value), edges[0].block);
        let is_covered = !self.source.has_code(default) && self.source[default].terminator == Terminator::Unreachable
            || self.as_binary_imm(value, Binary::And).is_some_and(|(_, mask)| mask as u32 as usize <= last);
        if !is_covered {
            let last = self.number(last as i32);
            self.push(Inst::new(Op::Branch(Cond::UGt), [index, last].map(Operand::source), Imm::None));
            self.fork(block, &edges[..1], probabilities);
            let within = self.new_successor(block, block, 1.0 - probabilities[0]);
            self.start(within);
        }
        let table = self.f.tables.push(table);
        let start = self.constant(Constant::Address(Name::Table(table), 0));
        let entry = if self.target.zba {
            self.op(Sh2add, &[index, start])
        } else {
            let distance = self.op_imm(Slli, index, 2);
            self.op(Add, &[distance, start])
        };
        let address = self.op_imm(Lw, entry, 0);
        self.push(Inst::new(rule("jump-table", Op::JumpTable(table)), [Operand::source(address)], Imm::None));
        self.fork(block, edges, probabilities);
    }

    /// A test of two registers that holds if `value` is not zero.
    fn condition(&mut self, value: Value) -> (Cond, Reg, Reg) {
        let Some((cond, x, y)) = self.source.as_compare(value).filter(|compare| !compare.0.is_float()) else {
            return self.test_for_zero(Cond::Ne, value);
        };
        let (cond, x, y) = if self.int(x).is_some() { (cond.swapped(), y, x) } else { (cond, x, y) };
        let Some(number) = self.int(y) else { return rule("branch-on-registers", (cond, self.reg(x), self.reg(y))) };
        // The same test against the next number, if that is quicker to make.
        let (least, most) = if cond.is_signed() { (i32::MIN, i32::MAX) } else { (0, -1) };
        let pick = |signed: Cond| if cond.is_signed() { signed } else { signed.unsigned() };
        let other = match cond.unsigned() {
            Cond::ULt if number != least => (pick(Cond::SLe), number.wrapping_sub(1)),
            Cond::UGe if number != least => (pick(Cond::SGt), number.wrapping_sub(1)),
            Cond::ULe if number != most => (pick(Cond::SLt), number.wrapping_add(1)),
            Cond::UGt if number != most => (pick(Cond::SGe), number.wrapping_add(1)),
            _ => (cond, number),
        };
        let cost = |number: i32| u8::from(number != 0) + u8::from(!fits_immediate(number) && number & 0xfff != 0);
        match if cost(other.1) < cost(number) { rule("branch-on-neighbour", other) } else { (cond, number) } {
            (Cond::Eq | Cond::ULe, 0) => self.test_for_zero(Cond::Eq, x),
            (Cond::Ne | Cond::UGt, 0) => self.test_for_zero(Cond::Ne, x),
            (cond, number) => (cond, self.reg(x), self.number(number)),
        }
    }

    /// `cond` is `Eq` or `Ne`.
    fn test_for_zero(&mut self, cond: Cond, value: Value) -> (Cond, Reg, Reg) {
        let (source, is_equal) = (self.source, cond == Cond::Eq);
        if let Some((truth, 1)) = self.as_binary_imm(value, Binary::Xor)
            && source.as_compare(truth).is_some()
        {
            return rule("branch-on-negated", (if is_equal { Cond::Ne } else { Cond::Eq }, self.reg(truth), Reg::ZERO));
        }
        if self.use_counts[value] == 1
            && let Some((x, y)) = source.as_binary(value, Binary::Xor).or(source.as_binary(value, Binary::Sub))
        {
            return rule("branch-on-difference", (cond, self.reg(x), self.reg(y)));
        }
        if let Some((x, mask)) = self.as_sole_binary_imm(value, Binary::And) {
            let shifted = self.as_sole_binary_imm(x, Binary::LShr).or(self.as_sole_binary_imm(x, Binary::AShr));
            let shifted = shifted.filter(|&(_, count)| mask.leading_zeros() >= count as u32);
            let (x, mask) =
                shifted.map_or((x, mask), |(whole, count)| rule("branch-on-shifted-mask", (whole, mask << count)));
            let x = self.reg(x);
            if fits_immediate(mask) {
                return rule("branch-on-mask", (cond, self.op_imm(Andi, x, mask), Reg::ZERO));
            } else if let Some(bit) = single_bit(mask) {
                let raised = self.shift_pair(x, 31 - bit, Srli, 0);
                return rule("branch-on-bit", (if is_equal { Cond::SGe } else { Cond::SLt }, raised, Reg::ZERO));
            } else if let Some(width) = low_mask_width(mask) {
                return rule("branch-on-low-bits", (cond, self.op_imm(Slli, x, 32 - width), Reg::ZERO));
            } else if let Some(width) = low_mask_width(!mask) {
                return rule("branch-on-high-bits", (cond, self.op_imm(Srli, x, width), Reg::ZERO));
            }
        }
        (cond, self.reg(value), Reg::ZERO)
    }
}
