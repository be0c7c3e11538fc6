//! Runs a device's code. This is the definition of what the operations mean.

use crate::Description;
use crate::code::{Array, Fifo, Op, Slot};
use crate::instance::{Environment, Instance, NEVER};

/// What starting a routine costs, beyond its operations.
const CALL_COST: u32 = 8;

impl Array {
    fn at(self, index: u32) -> Option<Slot> {
        (index < self.length).then(|| self.first.plus(index))
    }
}

impl Instance {
    #[inline(always)]
    fn get(&self, slot: Slot) -> u32 {
        self.words[slot.index()]
    }

    /// Writes a word of state.
    #[inline(always)]
    pub(crate) fn set(&mut self, slot: Slot, value: u32) {
        self.has_changed |= std::mem::replace(&mut self.words[slot.index()], value) != value;
    }

    pub(crate) fn drive(&mut self, description: &Description, index: usize, value: u32, repeated: bool) {
        let signal = &description.signals[index];
        let value = if signal.bits == 1 { (value != 0).into() } else { value & u32::MAX >> (32 - signal.bits) };
        if repeated || value != self.get(signal.slot) {
            self.set(signal.slot, value);
            (self.driven, self.is_volatile) = (self.driven | 1 << index, true);
        }
    }

    /// The word that is `position` after a FIFO's oldest.
    fn fifo_word(&self, fifo: Fifo, position: u32) -> Slot {
        fifo.length.plus(2 + (self.get(fifo.length.plus(1)) + position) % fifo.capacity)
    }

    fn set_due(&mut self, event: u8, due: u64) {
        self.has_changed |= std::mem::replace(&mut self.due[usize::from(event)], due) != due;
    }

    /// Gives false if it was abandoned.
    pub(crate) fn run(
        &mut self,
        description: &Description,
        start: u32,
        end: u32,
        environment: &mut dyn Environment,
    ) -> bool {
        if !environment.charge(CALL_COST + end - start) {
            return false;
        }
        let (code, mut next) = (&description.code[..end as usize], start);
        while let Some(&op) = code.get(next as usize) {
            next += 1;
            match op {
                Op::Copy { to, from } => self.words[to.index()] = self.get(from),
                Op::Unary { op, to, a } => self.words[to.index()] = op.apply(self.get(a)),
                Op::Binary { op, to, a, b } => self.words[to.index()] = op.apply(self.get(a), self.get(b)),
                Op::Extract { to, from, shift, mask } => self.words[to.index()] = self.get(from) >> shift & mask,
                Op::Jump { target } => next = target,
                Op::JumpIf { condition, target } if self.get(condition) != 0 => next = target,
                Op::JumpUnless { condition, target } if self.get(condition) == 0 => next = target,
                Op::JumpIf { .. } | Op::JumpUnless { .. } => {}
                Op::Repeat { counter, end, target } => {
                    self.words[counter.index()] = self.get(counter).saturating_add(1);
                    if self.get(counter) < self.get(end) {
                        if !environment.charge(next - target) {
                            return false;
                        }
                        next = target;
                    }
                }
                Op::Call { start, end } => {
                    if !self.run(description, start, end, environment) {
                        return false;
                    }
                }
                Op::Return => break,
                Op::Set { to, from, shift, mask } => {
                    self.set(to, self.get(to) & !mask | self.get(from) << shift & mask)
                }
                Op::Element { to, array, index } => {
                    self.words[to.index()] = array.at(self.get(index)).map_or(0, |slot| self.get(slot));
                }
                Op::SetElement { array, index, from } => {
                    if let Some(slot) = array.at(self.get(index)) {
                        self.set(slot, self.get(from));
                    }
                }
                Op::Drive { signal, from, repeated } => {
                    self.drive(description, signal.into(), self.get(from), repeated)
                }
                Op::Push { fifo, from } => {
                    let length = self.get(fifo.length);
                    if length < fifo.capacity {
                        self.set(self.fifo_word(fifo, length), self.get(from));
                        self.set(fifo.length, length + 1);
                    }
                }
                Op::Front { to, fifo, pops } => {
                    let length = self.get(fifo.length);
                    self.words[to.index()] = if length == 0 { 0 } else { self.get(self.fifo_word(fifo, 0)) };
                    if pops && length > 0 {
                        self.set(fifo.length.plus(1), (self.get(fifo.length.plus(1)) + 1) % fifo.capacity);
                        self.set(fifo.length, length - 1);
                    }
                }
                Op::Schedule { event, delay } => {
                    self.set_due(event, environment.cycles().saturating_add(self.get(delay).max(1).into()));
                    self.is_volatile = true;
                }
                Op::Cancel { event } => self.set_due(event, NEVER),
                Op::Scheduled { to, event } => self.words[to.index()] = (self.due[usize::from(event)] != NEVER).into(),
                Op::Remaining { to, event } => {
                    let due = Some(self.due[usize::from(event)]).filter(|&due| due != NEVER);
                    self.words[to.index()] = due.map_or(0, |due| due.saturating_sub(environment.cycles()) as u32);
                    self.is_volatile |= due.is_some();
                }
                Op::Cycles { to, shift } => {
                    (self.words[to.index()], self.is_volatile) = ((environment.cycles() >> shift) as u32, true);
                }
                Op::Ask { request, to, arguments } => {
                    self.words[to.index()] = environment.ask(request, arguments.map(|slot| self.get(slot)));
                    self.is_volatile = true;
                }
            }
        }
        true
    }
}
