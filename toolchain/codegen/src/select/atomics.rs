//! Atomic operations, mapped as in the ISA manual's memory model. What the target has no instructions for
//! calls the runtime.

use tickrv_ir::{Order, Rmw, Scalar, Value};

use super::Selector;
use crate::mir::*;
use crate::opcode::Opcode::*;

/// `__ATOMIC_SEQ_CST`
const STRONGEST: i32 = 5;

fn acquires(order: Order) -> bool {
    matches!(order, Order::Acquire | Order::AcqRel | Order::SeqCst)
}

fn releases(order: Order) -> bool {
    matches!(order, Order::Release | Order::AcqRel | Order::SeqCst)
}

fn suffix(acquires: bool, releases: bool) -> &'static str {
    tickrv_isa::OperandKind::ORDERING_SUFFIXES[2 * usize::from(acquires) + usize::from(releases)]
}

/// A loop that loads `%0` from `(%2)`, and stores what `body` leaves in `%1`. `body` may leave by `@done`.
fn retry_loop(order: Order, body: &str) -> String {
    let (load, store) = (suffix(acquires(order), order == Order::SeqCst), suffix(false, releases(order)));
    format!("\n@retry:\n\tlr.w{load}\t%0,(%2)\n\t{body}\n\tsc.w{store}\t%1,%1,(%2)\n\tbnez\t%1,@retry\n@done:")
}

/// Where a byte or halfword lies in its word.
struct Lane {
    word: Reg,
    shift: Reg,
    mask: Reg,
}

impl Selector<'_> {
    /// In `template`, `%N` counts the results and then the sources, and `@` starts a label. Gives the first result.
    fn sequence(&mut self, template: &str, result_count: usize, sources: &[Reg]) -> Reg {
        let mut pieces = Vec::new();
        let mut rest = template;
        while let Some(at) = rest.find(['%', '@']) {
            pieces.push(Piece::Literal(rest[..at].to_owned()));
            if rest[at..].starts_with('@') {
                pieces.extend([Piece::Literal(".LA".to_owned()), Piece::Unique]);
                rest = &rest[at + 1..];
            } else {
                pieces.push(Piece::Register(usize::from(rest.as_bytes()[at + 1] - b'0')));
                rest = &rest[at + 2..];
            }
        }
        pieces.push(Piece::Literal(rest.to_owned()));
        let role = if result_count > 1 { Role::EarlyDef } else { Role::Def };
        let mut operands: Vec<Operand> = (0..result_count)
            .map(|_| Operand { reg: self.f.new_reg(false), role, constraint: Constraint::Free })
            .collect();
        let result = operands.first().map_or(Reg::ZERO, |operand| operand.reg);
        operands.extend(sources.iter().copied().map(Operand::source));
        self.push_text(Text { pieces, has_effects: true, ..Text::default() }, operands);
        result
    }

    pub(super) fn fence(&mut self, order: Order) {
        let template = match order {
            Order::Relaxed => "",
            Order::Acquire => "fence\tr,rw",
            Order::Release => "fence\trw,w",
            // Firmware counts on a full barrier to order its devices too.
            Order::AcqRel | Order::SeqCst => "fence",
        };
        self.sequence(template, 0, &[]);
    }

    fn narrowed(&mut self, value: Reg, scalar: Scalar) -> Reg {
        match scalar.bytes() {
            4 => value,
            bytes => self.extend(value, 8 * bytes as i32, matches!(scalar, Scalar::I8 | Scalar::I16)),
        }
    }

    fn lane(&mut self, address: Reg, scalar: Scalar) -> Lane {
        // Shifts look only at the low five bits.
        let (word, shift) = (self.op_imm(Andi, address, -4), self.op_imm(Slli, address, 3));
        let ones = self.number((1 << (8 * scalar.bytes())) - 1);
        Lane { word, shift, mask: self.op(Sll, &[ones, shift]) }
    }

    fn in_lane(&mut self, value: Reg, lane: &Lane) -> Reg {
        let raised = self.op(Sll, &[value, lane.shift]);
        self.op(And, &[raised, lane.mask])
    }

    fn out_of_lane(&mut self, word: Reg, lane: &Lane, scalar: Scalar) -> Reg {
        let lowered = self.op(Srl, &[word, lane.shift]);
        self.narrowed(lowered, scalar)
    }

    pub(super) fn atomic_update(&mut self, op: Rmw, scalar: Scalar, order: Order, args: &[Value]) -> Reg {
        let (address, operand) = (self.reg(args[0]), self.reg(args[1]));
        let is_one_instruction = self.target.atomic_updates && scalar.bytes() == 4 && op != Rmw::Nand;
        if !is_one_instruction && !self.target.reservations {
            let name = format!("__atomic_{}{op}_{}", if op == Rmw::Exchange { "" } else { "fetch_" }, scalar.bytes());
            let args = [address, self.narrowed(operand, unsigned(scalar)), self.number(STRONGEST)];
            let old = self.libcall(&name, &args);
            return self.narrowed(old, scalar);
        }
        let new = match op {
            Rmw::Exchange => "mv\t%1,%3".to_owned(),
            Rmw::Nand => "and\t%1,%0,%3\n\tnot\t%1,%1".to_owned(),
            _ => format!("{op}\t%1,%0,%3"),
        };
        if scalar.bytes() < 4 {
            let lane = self.lane(address, scalar);
            let operand = self.op(Sll, &[operand, lane.shift]);
            let body = new + "\n\txor\t%1,%1,%0\n\tand\t%1,%1,%4\n\txor\t%1,%1,%0";
            let old = self.sequence(&retry_loop(order, &body), 2, &[lane.word, operand, lane.mask]);
            return self.out_of_lane(old, &lane, scalar);
        }
        let (name, operand) = match op {
            _ if !is_one_instruction => return self.sequence(&retry_loop(order, &new), 2, &[address, operand]),
            Rmw::Exchange => ("swap", operand),
            Rmw::Sub => ("add", self.op(Sub, &[Reg::ZERO, operand])),
            _ => (op.name(), operand),
        };
        let template = format!("amo{name}.w{}\t%0,%2,(%1)", suffix(acquires(order), releases(order)));
        self.sequence(&template, 1, &[address, operand])
    }

    pub(super) fn compare_exchange(&mut self, scalar: Scalar, order: Order, args: &[Value]) -> Reg {
        let [address, expected, new] = [0, 1, 2].map(|index| self.reg(args[index]));
        if !self.target.reservations {
            let slot = self.new_slot(4, 4);
            let seen = self.in_frame(Area::Slot(slot), 0);
            self.store_bytes(seen, 4, expected);
            let (new, order) = (self.narrowed(new, unsigned(scalar)), self.number(STRONGEST));
            let name = format!("__atomic_compare_exchange_{}", scalar.bytes());
            self.libcall(&name, &[address, seen.base, new, order, order]);
            let old = self.load_bytes(seen, 4, false);
            return self.narrowed(old, scalar);
        }
        if scalar.bytes() == 4 {
            return self.sequence(&retry_loop(order, "bne\t%0,%3,@done\n\tmv\t%1,%4"), 2, &[address, expected, new]);
        }
        let lane = self.lane(address, scalar);
        let (expected, new) = (self.in_lane(expected, &lane), self.in_lane(new, &lane));
        let body = "and\t%1,%0,%5\n\tbne\t%1,%3,@done\n\txor\t%1,%1,%0\n\tor\t%1,%1,%4";
        let old = self.sequence(&retry_loop(order, body), 2, &[lane.word, expected, new, lane.mask]);
        self.out_of_lane(old, &lane, scalar)
    }
}

fn unsigned(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::I8 => Scalar::U8,
        Scalar::I16 => Scalar::U16,
        _ => scalar,
    }
}
