//! Registers and their fields.

use tickrv_isa::Width;
use tickrv_isa::syntax::Parsed;

use super::declaration::{ANY, MAX_LENGTH};
use super::{Compiler, Symbol};
use crate::register::{AccessMasks, AccessRule, Element};
use crate::{Field, Register};

impl Compiler<'_> {
    /// `register NAME OFFSET [OPTION]... [= VALUE] [{ ... }]`
    pub fn register(&mut self) -> Parsed<()> {
        let (name, offset) = (self.new_name()?, self.constant("the offset", ANY)?);
        let (mut width, mut count, mut stride, mut reset) = (Width::Word, None, None, 0);
        let (mut rule, mut polls_input) = (AccessRule::ReadWrite, false);
        while !self.tokens.at_line_end() && !matches!(self.tokens.next.text, "=" | "{") {
            let word = self.tokens.next;
            if let Some(bits) = self.option("bits", ANY)? {
                let known = [Width::Byte, Width::Half, Width::Word].into_iter().find(|width| 8 * width.bytes() == bits);
                width = known.map_or_else(|| word.error("a register has 8, 16 or 32 bits"), Ok)?;
            } else if let Some(value) = self.option("reset", ANY)? {
                reset = value;
            } else if let Some(value) = self.option("count", 1..=MAX_LENGTH)? {
                count = Some(value);
            } else if let Some(value) = self.option("stride", 1..=u32::MAX)? {
                stride = Some(value);
            } else if self.flag("polls_input") {
                polls_input = true;
            } else {
                rule = self.access_rule("`bits`, `reset`, `count`, `stride`, `polls_input`")?;
            }
        }
        let (all, stride) = (width.truncate(!0), stride.unwrap_or(width.bytes()));
        if reset > all {
            return name.error(format!("its reset value has more than {} bits", 8 * width.bytes()));
        }
        let end = u64::from(offset) + u64::from(count.unwrap_or(1) - 1) * u64::from(stride) + u64::from(width.bytes());
        if end > u64::from(u32::MAX - 3) {
            return name.error("it lies past the end of the address space");
        }
        let array = self.allocate(count.unwrap_or(1), reset)?;
        let formula = if self.flag("=") { Some(self.formula(&["", "index"])?) } else { None };
        let calls = self.calls;
        let symbol = |shift: u8, mask: u32| match formula {
            Some(routine) => Symbol::Formula { routine, calls, shift, mask },
            None => Symbol::Bits { slot: array.first, shift, mask },
        };
        self.declare(name, name.text.into(), count.map_or(symbol(0, all), |_| Symbol::Array(array)))?;
        let mut register = Register {
            name: name.text.into(),
            offset,
            width,
            fields: Vec::new(),
            count,
            stride,
            slot: array.first,
            masks: AccessMasks::default(),
            forced: (0, 0),
            polls_input,
            formula,
            on_read: None,
            on_write: None,
            fault: None,
        };
        register.masks.set(rule, all);
        if self.tokens.eat("{") {
            while !self.tokens.eat("}") {
                self.member(&mut register, &symbol)?;
                self.tokens.expect_line_end()?;
            }
        }
        self.out.registers.push(register);
        self.register_names.push(name);
        Ok(())
    }

    /// `others` are the further words that may stand here.
    fn access_rule(&mut self, others: &str) -> Parsed<AccessRule> {
        match AccessRule::NAMES.into_iter().find(|(name, _)| self.tokens.eat(name)) {
            Some((_, rule)) => Ok(rule),
            None => {
                self.tokens.expected(&format!("{others}, or one of {}", AccessRule::NAMES.map(|it| it.0).join(", ")))
            }
        }
    }

    fn member(&mut self, register: &mut Register, symbol: &dyn Fn(u8, u32) -> Symbol) -> Parsed<()> {
        let keyword = self.tokens.next;
        let earlier = if self.tokens.eat("field") {
            return self.field(register, symbol);
        } else if self.tokens.eat("read") {
            register.on_read.replace(self.handler(&["value", "index"])?)
        } else if self.tokens.eat("write") {
            register.on_write.replace(self.handler(&["value", "index", "old", "mask"])?)
        } else if self.tokens.eat("fault") {
            self.tokens.expect("if")?;
            register.fault.replace(self.formula(&["writing", "index"])?)
        } else {
            return self.tokens.expected("`field`, `read`, `write`, `fault` or `}`");
        };
        if earlier.is_some() {
            keyword.error(format!("this register has a `{}` already", keyword.text))
        } else {
            Ok(())
        }
    }

    /// `field NAME HIGH[..LOW] [reset N] [RULE]`
    fn field(&mut self, register: &mut Register, symbol: &dyn Fn(u8, u32) -> Symbol) -> Parsed<()> {
        let name = self.new_name()?;
        let high = self.constant("a field's high bit", 0..=8 * register.width.bytes() - 1)?;
        let low = if self.tokens.eat("..") { self.constant("its low bit", 0..=high)? } else { high };
        let (shift, mask) = (low as u8, u32::MAX >> (31 - high + low) << low);
        if let Some(other) = register.fields.iter().find(|other| other.mask & mask != 0) {
            return name.error(format!("it overlaps the field `{}`", other.name));
        }
        while !self.tokens.at_line_end() {
            if let Some(reset) = self.option("reset", 0..=mask >> shift)? {
                let words = &mut self.out.words[register.slot.index()..][..register.count.unwrap_or(1) as usize];
                words.iter_mut().for_each(|word| *word = *word & !mask | reset << shift);
            } else {
                register.masks.set(self.access_rule("`reset`")?, mask);
            }
        }
        register.fields.push(Field { name: name.text.into(), shift, mask });
        if register.count.is_some() {
            return Ok(());
        }
        self.declare(name, format!("{}.{}", register.name, name.text), symbol(shift, mask))
    }

    /// Sorts the registers by their offsets, and makes the device large enough for them.
    pub fn place_registers(&mut self) -> Parsed<()> {
        let out = &mut self.out;
        for (register, it) in (0..).zip(&out.registers) {
            let element =
                |index: u32| Element { offset: it.offset + index * it.stride, width: it.width, register, index };
            out.elements.extend((0..it.count.unwrap_or(1)).map(element));
        }
        out.elements.sort_by_key(|element| element.offset);
        if let Some([a, b]) = out.elements.array_windows().find(|[a, b]| a.end() > b.offset.into()) {
            let other = &out.registers[a.register.min(b.register) as usize].name;
            return self.register_names[a.register.max(b.register) as usize].error(format!("it overlaps `{other}`"));
        }
        let needed = out.elements.last().map_or(4, |last| (last.end() as u32).next_multiple_of(4));
        if let Some(last) = out.elements.last().filter(|_| (1..needed).contains(&out.size)) {
            return self.register_names[last.register as usize]
                .error(format!("it lies past the size, {:#x}", out.size));
        }
        out.size = out.size.max(needed);
        Ok(())
    }
}
