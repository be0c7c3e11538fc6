//! A described device's state, and what accesses, events and signals do to it.

use tickrv_isa::Width;

use crate::code::{Request, Routine, Slot};
use crate::register::{AccessRule, Element};
use crate::{Description, SignalKind, Trigger};

/// The machine, as a device sees it.
pub trait Environment {
    fn cycles(&self) -> u64;
    fn ask(&mut self, request: Request, arguments: [u32; 2]) -> u32;
    /// Pays for some operations. If it gives false, the handler is abandoned.
    fn charge(&mut self, operations: u32) -> bool;
}

pub(crate) const NEVER: u64 = u64::MAX;

/// Every method takes the description that the instance was made from.
#[derive(Clone)]
pub struct Instance {
    pub(crate) words: Box<[u32]>,
    /// The cycle at which each event is due.
    pub(crate) due: Box<[u64]>,
    /// Whether the running handler has changed the state, and whether it has used the time or the machine.
    pub(crate) has_changed: bool,
    pub(crate) is_volatile: bool,
    /// The signals that have been driven since this was last asked, a bit for each.
    pub(crate) driven: u32,
    /// Counts changes of state.
    version: u64,
    /// By register, so that polling runs no code.
    last_reads: Box<[LastRead]>,
}

#[derive(Clone, Copy, Default)]
struct LastRead {
    /// The value holds for as long as the state has this version. It is 0 if the read was not a pure one.
    version: u64,
    index: u32,
    value: u32,
    was_volatile: bool,
}

/// What further reads of a register would give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stability {
    /// This, with no effect, until something else happens to the device.
    Stable(u32),
    /// It has yet to be seen.
    Unknown,
    /// It depends on the time, or reading it has effects outside the device.
    Volatile,
}

impl Instance {
    /// Follow it with [`Trigger::Reset`].
    pub fn new(description: &Description) -> Self {
        Self {
            words: description.words.as_slice().into(),
            due: vec![NEVER; description.events.len()].into(),
            has_changed: true,
            is_volatile: false,
            driven: 0,
            version: 1,
            last_reads: vec![LastRead::default(); description.registers.len()].into(),
        }
    }

    /// Puts all but the inputs back as they were at first. Follow it with [`Trigger::Reset`].
    pub fn reset(&mut self, description: &Description) {
        let old = std::mem::replace(self, Self { version: self.version, ..Self::new(description) });
        for (index, signal) in description.signals.iter().enumerate() {
            if signal.kind == SignalKind::Input {
                self.words[signal.slot.index()] = old.signal(description, index);
            } else if self.signal(description, index) != old.signal(description, index) {
                self.driven |= 1 << index;
            }
        }
    }

    /// Changes whenever the state does.
    #[inline]
    pub fn version(&self) -> u64 {
        self.version
    }

    /// Whether an access is a bus error. `fault if` conditions are worked out on a copy, with `environment`.
    #[inline]
    pub fn faults(
        &self,
        description: &Description,
        (offset, width): (u32, Width),
        writing: bool,
        environment: &mut dyn Environment,
    ) -> bool {
        if description.rules.words_only && (width != Width::Word || !offset.is_multiple_of(4)) {
            return true;
        }
        let reached = description.reached(offset, width);
        let mut faults = |element: &Element| {
            let Some(condition) = description.registers[element.register as usize].fault else { return false };
            self.clone().call(description, condition, &[writing.into(), element.index], environment) != 0
        };
        if reached.is_empty() { description.rules.unlisted_fault } else { reached.iter().any(&mut faults) }
    }

    #[inline]
    pub fn read(
        &mut self,
        description: &Description,
        offset: u32,
        width: Width,
        environment: &mut dyn Environment,
    ) -> u32 {
        let mut result = 0;
        for &element in description.reached(offset, width) {
            let value = match self.stable_value(element) {
                Some(value) => value,
                None => {
                    self.read_element(description, element, element.off_bus(width.truncate(!0), offset), environment)
                }
            };
            result |= element.to_bus(value, offset);
        }
        width.truncate(result)
    }

    pub fn stability(&self, description: &Description, offset: u32, width: Width) -> Stability {
        let mut result = 0;
        for &element in description.reached(offset, width) {
            match self.stable_value(element) {
                Some(value) => result |= element.to_bus(value, offset),
                None if self.last_reads[element.register as usize].was_volatile => return Stability::Volatile,
                None => return Stability::Unknown,
            }
        }
        Stability::Stable(width.truncate(result))
    }

    #[inline]
    fn stable_value(&self, element: Element) -> Option<u32> {
        let last = &self.last_reads[element.register as usize];
        (last.version == self.version && last.index == element.index).then_some(last.value)
    }

    fn read_element(
        &mut self,
        description: &Description,
        element: Element,
        lanes: u32,
        environment: &mut dyn Environment,
    ) -> u32 {
        let register = &description.registers[element.register as usize];
        let (slot, index) = (register.slot.plus(element.index), element.index);
        self.is_volatile = false;
        let mut value = match register.formula {
            Some(formula) => self.call(description, formula, &[0, index], environment),
            None => self.words[slot.index()] & !register.masks.of(AccessRule::WriteOnly),
        };
        let to_clear = self.words[slot.index()] & register.masks.of(AccessRule::ClearOnRead);
        self.set(slot, self.words[slot.index()] & !(to_clear & lanes));
        if let Some(handler) = register.on_read {
            value = self.call(description, handler, &[value, index], environment);
        }
        let value = register.width.truncate(value) & !register.forced.0 | register.forced.1;
        let is_pure = !self.has_changed && !self.is_volatile && to_clear == 0;
        let version = if is_pure { self.version } else { 0 };
        self.last_reads[element.register as usize] = LastRead { version, index, value, was_volatile: self.is_volatile };
        self.settle(description, environment);
        value
    }

    #[inline]
    pub fn write(
        &mut self,
        description: &Description,
        (offset, width): (u32, Width),
        value: u32,
        environment: &mut dyn Environment,
    ) {
        for &element in description.reached(offset, width) {
            let register = &description.registers[element.register as usize];
            let (slot, index) = (register.slot.plus(element.index), element.index);
            let lanes = element.off_bus(width.truncate(!0), offset);
            let value = element.off_bus(value, offset) & lanes;
            let old = match register.formula {
                Some(_) if lanes == register.width.truncate(!0) => 0,
                Some(formula) => self.call(description, formula, &[0, index], environment),
                None => self.words[slot.index()],
            };
            if register.formula.is_none() {
                self.set(slot, register.masks.written(old, value, lanes));
            }
            if let Some(handler) = register.on_write {
                let kept = register.masks.of(AccessRule::ReadWrite) & !lanes;
                self.call(description, handler, &[old & kept | value, index, old, lanes], environment);
            }
            self.settle(description, environment);
        }
    }

    /// Whether a guest that makes this read may be waiting for console input.
    #[inline]
    pub fn polls_input(description: &Description, offset: u32, width: Width) -> bool {
        description.reached(offset, width).iter().any(|it| description.registers[it.register as usize].polls_input)
    }

    /// Whether it can take a byte from the console.
    #[inline]
    pub fn has_room(&self) -> bool {
        self.words[Slot::HAS_ROOM.index()] != 0
    }

    /// Whether the guest would hear of such a byte by an interrupt.
    #[inline]
    pub fn listens(&self) -> bool {
        self.words[Slot::LISTENS.index()] != 0
    }

    pub fn trigger(
        &mut self,
        description: &Description,
        trigger: Trigger,
        arguments: &[u32],
        environment: &mut dyn Environment,
    ) {
        if let Some(handler) = description.handlers[trigger as usize] {
            self.call(description, handler, arguments, environment);
        }
        self.settle(description, environment);
    }

    /// The cycle at which its next event is due.
    #[inline]
    pub fn next_event(&self) -> Option<u64> {
        self.due.iter().copied().min().filter(|&due| due != NEVER)
    }

    /// Runs the first event that is due at the environment's cycle.
    pub fn run_event(&mut self, description: &Description, environment: &mut dyn Environment) {
        let Some(event) = self.due.iter().position(|&due| due == environment.cycles()) else { return };
        (self.due[event], self.has_changed) = (NEVER, true);
        if let Some(handler) = description.events[event] {
            self.call(description, handler, &[], environment);
        }
        self.settle(description, environment);
    }

    pub fn signal(&self, description: &Description, signal: usize) -> u32 {
        self.words[description.signals[signal].slot.index()]
    }

    pub fn set_input(
        &mut self,
        description: &Description,
        signal: usize,
        value: u32,
        environment: &mut dyn Environment,
    ) {
        let old = self.signal(description, signal);
        self.drive(description, signal, value, false);
        let new = self.signal(description, signal);
        if let Some(handler) = description.signals[signal].handler.filter(|_| new != old) {
            self.call(description, handler, &[new, 0, old], environment);
        }
        self.settle(description, environment);
    }

    /// The signals that have been driven since this was last asked, a bit for each.
    #[inline]
    pub fn take_driven(&mut self) -> u32 {
        std::mem::take(&mut self.driven)
    }

    #[inline]
    fn call(
        &mut self,
        description: &Description,
        routine: Routine,
        arguments: &[u32],
        environment: &mut dyn Environment,
    ) -> u32 {
        self.words[..arguments.len()].copy_from_slice(arguments);
        self.run(description, routine.start, routine.end, environment);
        self.words[routine.result.index()]
    }

    /// Brings all that follows from the state up to date.
    #[inline]
    fn settle(&mut self, description: &Description, environment: &mut dyn Environment) {
        if self.has_changed {
            for routine in &description.always {
                self.run(description, routine.start, routine.end, environment);
            }
            (self.version, self.has_changed) = (self.version + 1, false);
        }
    }
}
