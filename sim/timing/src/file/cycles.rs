//! The tables of a core file that give cycles and delays: by class, by mnemonic, by CSR and by unit.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;
use tickrv_diagnostic::Result;
use tickrv_isa::{Class, Formula};
use tickrv_toml::Number;
use toml::{Spanned, Value};

use super::{Model, Reader, Table};
use crate::Core;
use crate::description::{
    ClassTiming, CsrOperation, CsrRule, Cycles, EventCycles, MAX_RESULT_DELAY, MAX_UNITS, MnemonicTiming, Unit,
};

/// The keys of `[cycles]` that are not classes.
const EVENTS: [&str; 7] = [
    "taken_branch",
    "predicted_branch",
    "mispredicted_branch",
    "split_access",
    "access_fault",
    "illegal_csr",
    "interrupt",
];

/// The class whose settings `class` takes where a file gives it none.
fn stand_in(class: Class) -> Option<Class> {
    use Class::*;
    Some(match class {
        Alu => return None,
        Store | Atomic => Load,
        JumpRegister | Illegal => Jump,
        MultiplyHigh => Multiply,
        DivideUnsigned => Divide,
        FloatMultiply | FloatConvert | FloatOther => FloatAdd,
        FloatFused => FloatMultiply,
        FloatRoot => FloatDivide,
        FenceI => Fence,
        EnvironmentCall | Breakpoint | TrapReturn => Illegal,
        _ => Alu,
    })
}

/// Whether `class` does nothing but compute a register from registers.
fn only_computes(class: Class) -> bool {
    use Class::*;
    let moves = matches!(class, Load | Store | Atomic | Branch | Jump | JumpRegister);
    !moves && !crate::event::drains(class)
}

fn inherited<T: Clone>(settings: &BTreeMap<Class, T>, class: Class) -> Option<T> {
    settings.get(&class).cloned().or_else(|| inherited(settings, stand_in(class)?))
}

/// Settings by class, as far as the files give them.
#[derive(Default)]
pub(super) struct ClassSettings {
    cycles: BTreeMap<Class, Cycles>,
    events: BTreeMap<String, u16>,
    result_delays: BTreeMap<Class, u8>,
    start_delays: BTreeMap<Class, Cycles>,
}

impl ClassSettings {
    pub fn read_cycles(&mut self, reader: Reader, table: Table<Value>) -> Result<()> {
        for (name, value) in table {
            if EVENTS.contains(&name.get_ref().as_str()) {
                reader.check_model(Model::InOrder, name.span())?;
                let least = u16::from(name.get_ref() != "split_access");
                self.events.insert(name.into_inner(), reader.count(&value, least)?);
                continue;
            }
            let class = reader.class(&name, &EVENTS)?;
            // Every class falls back on `alu` in the end, so that one is a plain number.
            if value.get_ref().is_str() && (class == Class::Alu || !only_computes(class)) {
                return Err(reader.error(value.span(), format!("`{}` takes a number, not a formula", class.name())));
            }
            self.cycles.insert(class, reader.cycles(&value, 1)?);
        }
        Ok(())
    }

    pub fn read_result_delays(&mut self, reader: Reader, table: &Table<i64>) -> Result<()> {
        for (name, delay) in table {
            self.result_delays.insert(reader.class(name, &[])?, reader.result_delay(delay)?);
        }
        Ok(())
    }

    pub fn read_units(&mut self, reader: Reader, format: u32, entries: Vec<Spanned<UnitEntry>>) -> Result<Vec<Unit>> {
        let mut units: Vec<Unit> = Vec::new();
        self.start_delays.clear();
        for entry in entries {
            let (span, entry) = (entry.span(), entry.into_inner());
            reader.check_model(Model::InOrder, span.clone())?;
            let classes = reader.classes(&entry.classes)?;
            if units.len() == MAX_UNITS {
                return Err(reader.error(span, format!("a core has at most {MAX_UNITS} units")));
            } else if classes.is_empty() {
                return Err(reader.error(span, "a unit needs `classes`: those that it executes"));
            }
            for (&class, name) in classes.iter().zip(&entry.classes) {
                if !only_computes(class) {
                    return Err(reader.error(name.span(), format!("`{}` cannot run in a unit", class.name())));
                } else if units.iter().any(|unit| unit.classes.contains(&class)) {
                    return Err(reader.error(name.span(), format!("`{}` is in another unit already", class.name())));
                }
            }
            let mut delayed = Vec::new();
            match entry.start_delays {
                Some(flag) if format > 1 => {
                    let error = reader.error(flag.span(), "`start_delays` is a key of format 1");
                    return Err(error.with_note(
                        "give the delay in `start_delay`, and take the multiples of 256 out of the cycles",
                    ));
                }
                // Format 1 writes its cycles in the very form that `settle` makes of the two keys.
                Some(flag) if *flag.get_ref() => delayed.clone_from(&classes),
                _ => {}
            }
            for (name, delay) in &entry.start_delay {
                let class = reader.class(name, &[])?;
                if !classes.contains(&class) {
                    return Err(
                        reader.error(name.span(), format!("`{}` is not among the unit's classes", class.name()))
                    );
                }
                self.start_delays.insert(class, reader.cycles(delay, 0)?);
                delayed.push(class);
            }
            units.push(Unit {
                classes,
                blocks: reader.classes(&entry.blocks)?,
                blocks_decode: reader.classes(&entry.blocks_decode)?,
                shares_write_port: entry.shares_write_port,
                reruns_behind_memory: entry.reruns_behind_memory,
                delayed,
            });
        }
        Ok(units)
    }

    /// Gives each class that the files leave out the settings of its kin.
    pub fn settle(self, core: &mut Core) {
        let cycles = |class| inherited(&self.cycles, class).unwrap_or(Cycles::Fixed(1));
        let timing = |&class: &Class| ClassTiming {
            cycles: match self.start_delays.get(&class) {
                Some(delay) => {
                    Cycles::Formula(Formula::pair(&cycles(class).into_formula(), &delay.clone().into_formula()))
                }
                None => cycles(class),
            },
            result_delay: inherited(&self.result_delays, class).unwrap_or(0),
        };
        core.classes = Class::ALL.iter().map(timing).collect();
        let fixed = |class| if let Cycles::Fixed(count) = cycles(class) { count } else { 1 };
        let event = |name: &str, default| self.events.get(name).copied().unwrap_or(default);
        let (illegal, taken_branch) = (fixed(Class::Illegal), event("taken_branch", fixed(Class::Jump)));
        core.events = EventCycles {
            issue: fixed(Class::Alu),
            taken_branch,
            predicted_branch: event("predicted_branch", fixed(Class::Branch)),
            mispredicted_branch: event("mispredicted_branch", taken_branch),
            split_access: event("split_access", fixed(Class::Load)),
            access_fault: event("access_fault", illegal),
            illegal_csr: event("illegal_csr", illegal),
            illegal,
            interrupt: event("interrupt", illegal),
        };
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct UnitEntry {
    classes: Vec<Spanned<String>>,
    blocks: Vec<Spanned<String>>,
    blocks_decode: Vec<Spanned<String>>,
    shares_write_port: bool,
    reruns_behind_memory: bool,
    start_delay: Table<Value>,
    start_delays: Option<Spanned<bool>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `cycles` or `result_delay`; quote a mnemonic that has a dot")]
pub(super) struct InstructionEntry {
    cycles: Option<Spanned<Value>>,
    result_delay: Option<Number>,
}

pub(super) fn read_instructions(
    reader: Reader,
    table: Table<InstructionEntry>,
    rows: &mut Vec<MnemonicTiming>,
) -> Result<()> {
    for (name, entry) in table {
        let (place, entry) = (reader.source.place(name.span()), entry.into_inner());
        let index = rows.iter().position(|row| row.mnemonic == *name.get_ref()).unwrap_or(rows.len());
        if index > u8::MAX.into() {
            return Err(reader.error(name.span(), "a core file can name at most 256 instructions"));
        } else if index == rows.len() {
            rows.push(MnemonicTiming { mnemonic: name.into_inner(), place, cycles: None, result_delay: None });
        }
        if let Some(cycles) = &entry.cycles {
            rows[index].cycles = Some(reader.cycles(cycles, 1)?);
        }
        if let Some(delay) = &entry.result_delay {
            rows[index].result_delay = Some(reader.result_delay(delay)?);
        }
    }
    Ok(())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CsrEntry {
    #[serde(default)]
    numbers: Vec<Number>,
    #[serde(default)]
    ranges: Vec<Spanned<Vec<i64>>>,
    operations: Option<Vec<CsrOperation>>,
    cycles: Number,
}

impl CsrEntry {
    pub fn rule(self, reader: Reader) -> Result<CsrRule> {
        let csr = |value, span| reader.within(value, span, 0..=0xfff);
        let single = |number: &Number| csr(*number.get_ref(), number.span()).map(|number| number..=number);
        let range = |range: &Spanned<Vec<i64>>| match range.get_ref()[..] {
            [first, last] if first <= last => Ok(csr(first, range.span())?..=csr(last, range.span())?),
            _ => Err(reader.error(range.span(), "expected the first and the last number of a range")),
        };
        Ok(CsrRule {
            numbers: self.numbers.iter().map(single).chain(self.ranges.iter().map(range)).collect::<Result<_>>()?,
            operations: self.operations.unwrap_or(vec![CsrOperation::Read, CsrOperation::Write, CsrOperation::Clear]),
            cycles: reader.number(&self.cycles, 1..=u16::MAX)?,
        })
    }
}

impl Reader<'_> {
    fn count(&self, value: &Spanned<Value>, least: u16) -> Result<u16> {
        self.within(value.get_ref().as_integer().unwrap_or(-1), value.span(), least..=u16::MAX)
    }

    fn cycles(&self, value: &Spanned<Value>, least: u16) -> Result<Cycles> {
        match value.get_ref() {
            Value::String(source) => self.formula(source, value.span()).map(Cycles::Formula),
            _ => self.count(value, least).map(Cycles::Fixed),
        }
    }

    fn result_delay(&self, delay: &Number) -> Result<u8> {
        let longest = match self.model {
            Model::InOrder => MAX_RESULT_DELAY as u16,
            Model::ThreeStage => 1,
            Model::FiveStage => 4,
        };
        Ok(self.number(delay, 0..=longest)? as u8)
    }

    /// `span` is that of the string in the file, with its quotes.
    fn formula(&self, source: &str, span: Range<usize>) -> Result<Formula> {
        Formula::parse(source).map_err(|error| {
            // A string with escapes, or with CRLF line ends, is not in the file letter for letter. Its lines still are.
            let line_start = source[..error.span.start].rfind('\n').map_or(0, |newline| newline + 1);
            let line = source[line_start..].lines().next().unwrap_or("");
            let place = self.source.text[span.clone()].find(line).map_or(span.clone(), |offset| {
                let start = span.start + offset + (error.span.start - line_start);
                start..start + error.span.len()
            });
            self.error(place, error.message)
        })
    }
}
