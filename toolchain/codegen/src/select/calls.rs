//! Calls, parameters and results.

use smallvec::{SmallVec, smallvec};
use tickrv_ir::{self as ir, AbiType, Level, Terminator, Value};
use tickrv_isa::register::{self, A0, RA, Register};

use super::memory::Bytes;
use super::{Regs, Selector};
use crate::abi::{Convention, Part, Passing, Place};
use crate::mir::*;
use crate::registers::T1;

type Operands = SmallVec<[Operand; 3]>;

fn is_float_register(place: Place) -> bool {
    matches!(place, Place::Register(register) if register::is_float(register))
}

impl Selector<'_> {
    /// Adds the register, if it is one, to the results of the instruction to come.
    fn expect(&mut self, place: Place, operands: &mut Operands) {
        if let Place::Register(register) = place {
            operands.push(Operand::result(self.f.new_reg(register::is_float(register))).fixed(register));
        }
    }

    fn received(&mut self, place: Place, operands: &[Operand], is_float: bool) -> Reg {
        match place {
            Place::Register(register) => {
                let operand = operands.iter().find(|it| it.is_def() && it.constraint == Constraint::Fixed(register));
                self.in_file(operand.expect("it was expected").reg, is_float)
            }
            Place::Stack(offset) => {
                let from = self.in_frame(Area::Incoming, offset);
                self.load_bytes(from, 4, is_float)
            }
        }
    }

    fn send(&mut self, place: Place, value: Reg, operands: &mut Operands) {
        match place {
            Place::Register(register) => {
                operands.push(Operand::source(self.in_file(value, register::is_float(register))).fixed(register));
            }
            Place::Stack(offset) => {
                let to = self.in_frame(Area::Outgoing, offset);
                self.store_bytes(to, 4, value);
            }
        }
    }

    /// The values that legalisation made of a scalar, from its `parts`.
    fn received_scalar(&mut self, ty: &AbiType, parts: &[Part], operands: &[Operand]) -> Regs {
        match parts {
            [low, high] if self.target.is_double(ty.ty()) => smallvec![if let Place::Stack(offset) = low.place {
                let from = self.in_frame(Area::Incoming, offset);
                self.load_bytes(from, 8, true)
            } else {
                let words = [low, high].map(|part| self.received(part.place, operands, false));
                self.join(words)
            }],
            _ => {
                let is_float = self.target.is_in_float_register(ty.ty());
                parts.iter().map(|part| self.received(part.place, operands, is_float)).collect()
            }
        }
    }

    /// Sends a scalar, for which `next` gives the values that legalisation made of it.
    fn send_scalar(&mut self, ty: &AbiType, parts: &[Part], mut next: impl FnMut() -> Reg, operands: &mut Operands) {
        match parts {
            [low, high] if self.target.is_double(ty.ty()) => {
                if let Place::Stack(offset) = low.place {
                    let to = self.in_frame(Area::Outgoing, offset);
                    return self.store_bytes(to, 8, next());
                }
                let words = self.split(next());
                [low, high].into_iter().zip(words).for_each(|(part, word)| self.send(part.place, word, operands));
            }
            _ => parts.iter().for_each(|part| self.send(part.place, next(), operands)),
        }
    }

    fn send_aggregate(&mut self, parts: &[Part], base: Reg, align: u32, operands: &mut Operands) {
        for part in parts {
            let from = Bytes { base, offset: part.offset, align };
            let value = self.load_bytes(from, part.size, is_float_register(part.place));
            self.send(part.place, value, operands);
        }
    }

    /// The alignment of an aggregate's address, which is often more than its type's if it lies in the frame.
    fn alignment(&self, address: Reg, ty: &AbiType) -> u32 {
        match self.f.constant_of(address) {
            Some(Constant::Frame(Area::Slot(slot), offset)) => {
                1 << (self.f.slots[slot].align | offset as u32 | 8).trailing_zeros()
            }
            _ => ty.align().max(1),
        }
    }

    fn hidden_slot(&mut self, ty: &AbiType) -> Bytes {
        self.has_hidden_slots = true;
        let slot = self.new_slot(ty.size(), ty.align());
        self.in_frame(Area::Slot(slot), 0)
    }

    pub(super) fn entry(&mut self) {
        let (source, convention) = (self.source, self.convention);
        let mut operands = Operands::new();
        if self.f.is_naked {
            source.params().iter().for_each(|&param| self.regs[param] = Some(Reg::ZERO));
            return;
        }
        let result = Some(&convention.result).filter(|result| matches!(result, Passing::Reference(_)));
        for passing in result.into_iter().chain(&convention.params) {
            match passing {
                Passing::Parts(parts) => parts.iter().for_each(|part| self.expect(part.place, &mut operands)),
                &Passing::Reference(place) => self.expect(place, &mut operands),
            }
        }
        let count = self.target.options.abi.argument_registers();
        let first_variable = if super::uses(source, &ir::Op::VaStart) { convention.integer_registers } else { count };
        let variable = (first_variable..count).map(|index| Place::Register(A0 + index));
        variable.clone().for_each(|place| self.expect(place, &mut operands));
        self.push_constrained(Inst::new(Op::Entry, operands.clone(), Imm::None));
        if super::uses(source, &ir::Op::ReturnAddress) {
            self.return_address = Some(self.copy(Reg::machine(RA)));
        }

        self.f.incoming_bytes = convention.stack_bytes;
        self.f.variadic_bytes = 4 * variable.len() as u32;
        for (place, offset) in variable.zip((0..).step_by(4)) {
            let (value, base) = (self.received(place, &operands, false), self.variable_arguments());
            self.store_bytes(Bytes { base, offset, align: 4 }, 4, value);
        }
        let mut values = Vec::new();
        match (&source.signature.result, &convention.result) {
            (_, &Passing::Reference(place)) => values.push(self.received(place, &operands, false)),
            (Some(ty @ AbiType::Aggregate(_)), _) => {
                self.result_address = Some(self.hidden_slot(ty).base);
                values.extend(self.result_address);
            }
            _ => {}
        }
        for (ty, passing) in source.signature.params.iter().zip(&convention.params) {
            match (ty, passing) {
                (_, &Passing::Reference(place)) => values.push(self.received(place, &operands, false)),
                (AbiType::Scalar(_), Passing::Parts(parts)) => {
                    values.extend(self.received_scalar(ty, parts, &operands))
                }
                (AbiType::Aggregate(aggregate), Passing::Parts(parts)) => {
                    let slot = self.hidden_slot(ty);
                    for part in parts {
                        let value = self.received(part.place, &operands, is_float_register(part.place));
                        let has_room = part.offset + part.size == aggregate.size && part.offset.is_multiple_of(4);
                        let size = if has_room { part.size.max(4) } else { part.size };
                        self.store_bytes(Bytes { offset: part.offset, ..slot }, size, value);
                    }
                    values.push(slot.base);
                }
            }
        }
        source.params().iter().zip(values).for_each(|(&param, value)| self.regs[param] = Some(value));
    }

    pub(super) fn variable_arguments(&mut self) -> Reg {
        self.constant(Constant::Frame(Area::Incoming, self.f.incoming_bytes as i32 - self.f.variadic_bytes as i32))
    }

    pub(super) fn ret(&mut self, values: &[Value]) {
        let mut operands = Operands::new();
        if let (Passing::Parts(parts), Some(ty)) = (&self.convention.result, &self.source.signature.result) {
            if let Some(address) = self.result_address {
                self.send_aggregate(parts, address, self.alignment(address, ty), &mut operands);
            } else {
                let mut values = values.iter().map(|&value| self.reg(value)).collect::<Regs>().into_iter();
                self.send_scalar(ty, parts, || values.next().expect("the result matches the signature"), &mut operands);
            }
        }
        self.push_constrained(Inst::new(Op::Return, operands, Imm::None));
    }

    /// The call that can end `block` as a jump.
    pub(super) fn tail_call_in(&self, block: ir::Block) -> Option<Value> {
        let (source, options) = (self.source, self.target.options);
        let is_allowed = options.tail_calls
            && !matches!(options.level, Level::O0 | Level::O1)
            && !(self.has_hidden_slots || self.f.is_naked || self.f.is_dynamic || self.f.variadic_bytes > 0)
            && self.f.interrupt.is_none()
            && !self.returns_twice
            && self.f.allocatable.contains(T1);
        let returned = match &source[block].terminator {
            _ if !is_allowed => return None,
            Terminator::Return(values) => values.clone(),
            Terminator::Jump(edge) => self.returned_by(edge)?,
            _ => return None,
        };
        let inst = source.code(block).rfind(|&inst| !matches!(source[inst].op, ir::Op::Result(_)))?;
        let ir::Op::Call(call) = &source[inst].op else { return None };
        let is_result = |(index, &value): (u32, &Value)| {
            value == inst || source[value].op == ir::Op::Result(index) && source[value].args[0] == inst
        };
        let callee = Convention::new(&call.signature, options.abi);
        let places = |passing: &Passing| match passing {
            Passing::Parts(parts) => parts.iter().map(|part| part.place).take(returned.len()).collect(),
            Passing::Reference(_) => SmallVec::<[Place; 2]>::new(),
        };
        let can_jump = (call.tail || source.slots.is_empty() && !self.f.has_frame_pointer)
            && !call.signature.returns_aggregate()
            && callee.stack_bytes == 0
            && callee.params.iter().all(|passing| matches!(passing, Passing::Parts(_)))
            && (0..).zip(&returned).all(is_result)
            && places(&callee.result) == places(&self.convention.result);
        can_jump.then_some(inst)
    }

    /// What is returned, if `edge` leads to a block that does nothing else.
    pub(super) fn returned_by(&self, edge: &ir::Edge) -> Option<ir::Values> {
        let data = &self.source[edge.block];
        let Terminator::Return(values) = &data.terminator else { return None };
        let passed = |&value: &Value| data.params.iter().position(|&it| it == value).map_or(value, |at| edge.args[at]);
        (!self.source.has_code(edge.block)).then(|| values.iter().map(passed).collect())
    }

    pub(super) fn call(&mut self, inst: Value, is_tail: bool) -> Regs {
        let source = self.source;
        let ir::Op::Call(call) = &source[inst].op else { unreachable!("only calls come here") };
        let (signature, args) = (&call.signature, &source[inst].args);
        let convention = Convention::new(signature, self.target.options.abi);
        self.f.outgoing_bytes = self.f.outgoing_bytes.max(convention.stack_bytes);
        let mut values = args[1..].iter().map(|&arg| self.reg(arg)).collect::<SmallVec<[Reg; 8]>>().into_iter();
        let mut next = || values.next().expect("the arguments match the signature");

        let mut operands = Operands::new();
        let callee = source.callee(inst).map_or(Imm::None, |symbol| Imm::Whole(Name::Symbol(symbol), 0));
        if callee == Imm::None {
            let address = Operand::source(self.reg(args[0]));
            // The epilogue must leave it alone, and a jump through t0 would be taken for a return.
            operands.push(if is_tail { address.fixed(T1) } else { address });
        }
        let result_address = signature.returns_aggregate().then(&mut next);
        if let (&Passing::Reference(place), Some(address)) = (&convention.result, result_address) {
            self.send(place, address, &mut operands);
        }
        let mut copied_bytes = 0;
        for (ty, passing) in signature.params.iter().zip(&convention.params) {
            match (ty, passing) {
                (AbiType::Scalar(_), Passing::Parts(parts)) => self.send_scalar(ty, parts, &mut next, &mut operands),
                (_, Passing::Parts(parts)) => {
                    let address = next();
                    self.send_aggregate(parts, address, self.alignment(address, ty), &mut operands);
                }
                (_, &Passing::Reference(place)) => {
                    let (base, copy) = (next(), self.room_for_copy(ty, &mut copied_bytes));
                    let from = Bytes { base, offset: 0, align: self.alignment(base, ty) };
                    self.copy_bytes(Bytes { base: copy, offset: 0, align: 4 }, from, ty.size());
                    self.send(place, copy, &mut operands);
                }
            }
        }
        let parts = match &convention.result {
            Passing::Parts(parts) if !is_tail => &parts[..],
            _ => &[],
        };
        parts.iter().for_each(|part| self.expect(part.place, &mut operands));
        self.push_constrained(Inst::new(if is_tail { Op::TailCall } else { Op::Call }, operands.clone(), callee));

        let Some(ty) = &signature.result else { return Regs::new() };
        let Some(base) = result_address else { return self.received_scalar(ty, parts, &operands) };
        for part in parts {
            let value = self.received(part.place, &operands, is_float_register(part.place));
            let to = Bytes { base, offset: part.offset, align: self.alignment(base, ty) };
            self.store_bytes(to, part.size, value);
        }
        Regs::new()
    }

    /// All calls share one slot for their copies, of which this one has taken `taken` bytes.
    fn room_for_copy(&mut self, ty: &AbiType, taken: &mut u32) -> Reg {
        let align = ty.align().max(4);
        if align > self.f.stack_align {
            let slot = self.new_slot(ty.size(), align);
            return self.constant(Constant::Frame(Area::Slot(slot), 0));
        }
        let slot = self.copies_slot.unwrap_or_else(|| self.new_slot(0, 4));
        self.copies_slot = Some(slot);
        let start = taken.next_multiple_of(align);
        *taken = start.saturating_add(ty.size()).min(1 << 31);
        let data = &mut self.f.slots[slot];
        (data.size, data.align) = (data.size.max(*taken), data.align.max(align));
        self.constant(Constant::Frame(Area::Slot(slot), start as i32))
    }

    /// Calls a support routine that takes and gives words.
    pub(super) fn libcall(&mut self, name: &str, args: &[Reg]) -> Reg {
        let (callee, result) = (Name::Symbol(self.routine(name)), self.f.new_reg(false));
        let sources = args.iter().zip(A0..).map(|(&arg, register): (_, Register)| Operand::source(arg).fixed(register));
        self.push_constrained(Inst::new(
            Op::Call,
            sources.chain([Operand::result(result).fixed(A0)]),
            Imm::Whole(callee, 0),
        ));
        result
    }
}
