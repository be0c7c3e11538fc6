//! Reading and checking core files.

mod hart;

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use serde::Deserialize;
use tickrv_diagnostic::{Diagnostic, Place, Result};
use tickrv_isa::{Arch, Class, Formula};
use tickrv_toml::TomlFile;
use toml::{Spanned, Value};

use crate::description::{
    ClassTiming, Core, CsrOperation, CsrRule, Cycles, EventCycles, Fetcher, Hazards, MAX_QUEUE_WORDS, MAX_RESULT_DELAY,
    MAX_UNITS, Stages, Unit,
};

use crate::hart::Hart;

const LATEST_FORMAT: u32 = 2;

type Table<T> = BTreeMap<Spanned<String>, Spanned<T>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: String,
    isa: Spanned<String>,
    #[serde(default)]
    cycles: Table<Value>,
    #[serde(default)]
    csr: Vec<CsrEntry>,
    #[serde(default)]
    pipeline: Stages,
    #[serde(default)]
    fetch: FetchEntry,
    #[serde(default)]
    hazards: HazardsEntry,
    #[serde(default)]
    unit: Vec<Spanned<UnitEntry>>,
    #[serde(default)]
    hart: hart::HartEntry,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CsrEntry {
    #[serde(default)]
    numbers: Vec<Spanned<i64>>,
    #[serde(default)]
    ranges: Vec<Spanned<Vec<i64>>>,
    operations: Option<Vec<CsrOperation>>,
    cycles: Spanned<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct FetchEntry {
    queue: Option<Spanned<i64>>,
    aligner: Option<Spanned<bool>>,
    ahead: Option<Spanned<bool>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct HazardsEntry {
    result_delay: Table<i64>,
    load_overwrite: bool,
    early_jump_source: bool,
    stale_decode: bool,
    unused_source: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct UnitEntry {
    classes: Vec<Spanned<String>>,
    blocks: Vec<Spanned<String>>,
    blocks_decode: Vec<Spanned<String>>,
    shares_write_port: bool,
    reruns_behind_memory: bool,
    start_delays: bool,
}

/// The keys of `[cycles]` that are not classes.
const EVENTS: [&str; 5] = ["taken_branch", "split_access", "access_fault", "illegal_csr", "interrupt"];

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

/// Settings by class, as far as the file gives them.
struct ByClass<T>(Vec<(Class, T)>);

impl<T: Clone> ByClass<T> {
    fn get(&self, class: Class) -> Option<T> {
        let own = self.0.iter().find(|(named, _)| *named == class).map(|(_, value)| value.clone());
        own.or_else(|| self.get(stand_in(class)?))
    }
}

struct Reader<'a> {
    file: &'a str,
    text: &'a str,
}

impl Core {
    /// Reads a core file. `file` names it in messages.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let reader = Reader { file, text };
        reader.core(TomlFile { name: file, text }.read("core file", LATEST_FORMAT)?.1)
    }
}

impl Reader<'_> {
    fn error(&self, message: impl Into<String>, span: Range<usize>) -> Diagnostic {
        Diagnostic::error(message).at(Place::span(self.file, self.text, span))
    }

    fn core(&self, file: File) -> Result<Core> {
        file.isa.get_ref().parse::<Arch>().map_err(|error| self.error(error.message, file.isa.span()))?;
        if let Some(excess) = file.unit.get(MAX_UNITS) {
            return Err(self.error(format!("a core has at most {MAX_UNITS} units"), excess.span()));
        }
        let (cycles, events) = self.cycles(&file.cycles)?;
        let result_delays = self.result_delays(&file.hazards.result_delay)?;
        let timing = |&class: &Class| ClassTiming {
            cycles: cycles.get(class).unwrap_or(Cycles::Fixed(1)),
            result_delay: result_delays.get(class).unwrap_or(0),
        };
        let HazardsEntry { load_overwrite, early_jump_source, stale_decode, unused_source, .. } = file.hazards;
        let mut hart = Hart::default();
        file.hart.apply(TomlFile { name: self.file, text: self.text }, &mut hart)?;
        Ok(Core {
            hart: hart.into(),
            name: file.name,
            isa: file.isa.into_inner().to_ascii_lowercase(),
            classes: Class::ALL.iter().map(timing).collect(),
            events,
            csr_rules: file.csr.into_iter().map(|entry| self.csr_rule(entry)).collect::<Result<_>>()?,
            stages: file.pipeline,
            fetch: self.fetcher(&file.fetch)?,
            hazards: Hazards { load_overwrite, early_jump_source, stale_decode, unused_source },
            units: self.units(&file.unit)?,
        })
    }

    fn number(&self, value: i64, span: Range<usize>, allowed: RangeInclusive<u16>) -> Result<u16> {
        let number = u16::try_from(value).ok().filter(|number| allowed.contains(number));
        number
            .ok_or_else(|| self.error(format!("expected a number from {} to {}", allowed.start(), allowed.end()), span))
    }

    /// `others` are the further names that may stand where `name` does.
    fn class(&self, name: &Spanned<String>, others: &[&str]) -> Result<Class> {
        Class::from_name(name.get_ref()).ok_or_else(|| {
            let known: Vec<&str> = Class::ALL.iter().map(|class| class.name()).chain(others.iter().copied()).collect();
            self.error(format!("unknown class `{}`", name.get_ref()), name.span())
                .with_note(format!("expected one of {}", known.join(", ")))
        })
    }

    fn classes(&self, names: &[Spanned<String>]) -> Result<Vec<Class>> {
        names.iter().map(|name| self.class(name, &[])).collect()
    }

    fn result_delays(&self, table: &Table<i64>) -> Result<ByClass<u8>> {
        let entry = |(name, value): (_, &Spanned<i64>)| {
            Ok((
                self.class(name, &[])?,
                self.number(*value.get_ref(), value.span(), 0..=MAX_RESULT_DELAY as u16)? as u8,
            ))
        };
        table.iter().map(entry).collect::<Result<_>>().map(ByClass)
    }

    fn count(&self, value: &Spanned<Value>, least: u16) -> Result<u16> {
        self.number(value.get_ref().as_integer().unwrap_or(-1), value.span(), least..=u16::MAX)
    }

    fn cycles(&self, table: &Table<Value>) -> Result<(ByClass<Cycles>, EventCycles)> {
        let mut cycles = ByClass(Vec::new());
        for (name, value) in table.iter().filter(|(name, _)| !EVENTS.contains(&name.get_ref().as_str())) {
            let class = self.class(name, &EVENTS)?;
            let given = match value.get_ref() {
                // Every class falls back on `alu` in the end, so that one is a plain number.
                Value::String(source) if class != Class::Alu && only_computes(class) => {
                    Cycles::Formula(self.formula(source, value.span())?)
                }
                Value::String(_) => {
                    return Err(self.error(format!("`{}` takes a number, not a formula", class.name()), value.span()));
                }
                _ => Cycles::Fixed(self.count(value, 1)?),
            };
            cycles.0.push((class, given));
        }
        let fixed = |class| if let Some(Cycles::Fixed(count)) = cycles.get(class) { count } else { 1 };
        let event = |name: &str, least, default| table.get(name).map_or(Ok(default), |value| self.count(value, least));
        let illegal = fixed(Class::Illegal);
        let events = EventCycles {
            issue: fixed(Class::Alu),
            taken_branch: event("taken_branch", 1, fixed(Class::Jump))?,
            split_access: event("split_access", 0, fixed(Class::Load))?,
            access_fault: event("access_fault", 1, illegal)?,
            illegal_csr: event("illegal_csr", 1, illegal)?,
            illegal,
            interrupt: event("interrupt", 1, illegal)?,
        };
        Ok((cycles, events))
    }

    /// `span` is that of the string in the file, with its quotes.
    fn formula(&self, source: &str, span: Range<usize>) -> Result<Formula> {
        Formula::parse(source).map_err(|error| {
            // A string with escapes, or with CRLF line ends, is not in the file letter for letter. Its lines still are.
            let line_start = source[..error.span.start].rfind('\n').map_or(0, |newline| newline + 1);
            let line = source[line_start..].lines().next().unwrap_or("");
            let place = self.text[span.clone()].find(line).map_or(span.clone(), |offset| {
                let start = span.start + offset + (error.span.start - line_start);
                start..start + error.span.len()
            });
            self.error(error.message, place)
        })
    }

    fn csr_rule(&self, entry: CsrEntry) -> Result<CsrRule> {
        let csr = |value, span| self.number(value, span, 0..=0xfff);
        let single = |number: &Spanned<i64>| csr(*number.get_ref(), number.span()).map(|number| number..=number);
        let range = |range: &Spanned<Vec<i64>>| match range.get_ref()[..] {
            [first, last] if first <= last => Ok(csr(first, range.span())?..=csr(last, range.span())?),
            _ => Err(self.error("expected the first and the last number of a range", range.span())),
        };
        Ok(CsrRule {
            numbers: entry.numbers.iter().map(single).chain(entry.ranges.iter().map(range)).collect::<Result<_>>()?,
            operations: entry.operations.unwrap_or(vec![CsrOperation::Read, CsrOperation::Write, CsrOperation::Clear]),
            cycles: self.number(*entry.cycles.get_ref(), entry.cycles.span(), 1..=u16::MAX)?,
        })
    }

    fn fetcher(&self, entry: &FetchEntry) -> Result<Fetcher> {
        let set = |flag: &Option<Spanned<bool>>| flag.as_ref().filter(|flag| *flag.get_ref()).map(Spanned::span);
        let (aligner, ahead) = (set(&entry.aligner), set(&entry.ahead));
        let Some(words) = &entry.queue else {
            return match aligner {
                Some(span) => Err(self.error("an aligner needs a `queue`", span)),
                None => Ok(Fetcher { queue: 0, aligner: false, ahead: ahead.is_some() }),
            };
        };
        if let Some(span) = ahead {
            return Err(self.error("this is for cores with no `queue`: a queue fetches ahead by itself", span));
        }
        let queue = self.number(*words.get_ref(), words.span(), 2..=MAX_QUEUE_WORDS as u16)?.into();
        Ok(Fetcher { queue, aligner: aligner.is_some(), ahead: false })
    }

    fn units(&self, entries: &[Spanned<UnitEntry>]) -> Result<Vec<Unit>> {
        let mut units: Vec<Unit> = Vec::new();
        for entry in entries {
            let (span, entry) = (entry.span(), entry.get_ref());
            let classes = self.classes(&entry.classes)?;
            if classes.is_empty() {
                return Err(self.error("a unit needs `classes`: those that it executes", span));
            }
            for (&class, name) in classes.iter().zip(&entry.classes) {
                if !only_computes(class) {
                    return Err(self.error(format!("`{}` cannot run in a unit", class.name()), name.span()));
                }
                if units.iter().any(|unit| unit.classes.contains(&class)) {
                    return Err(self.error(format!("`{}` is in another unit already", class.name()), name.span()));
                }
            }
            units.push(Unit {
                classes,
                blocks: self.classes(&entry.blocks)?,
                blocks_decode: self.classes(&entry.blocks_decode)?,
                shares_write_port: entry.shares_write_port,
                reruns_behind_memory: entry.reruns_behind_memory,
                start_delays: entry.start_delays,
            });
        }
        Ok(units)
    }
}
