//! A trace from a waveform, in VCD or FST.
//!
//! Three signals are read: the clock, one that is high for a cycle for each instruction, and its address. The last two
//! count as they are just before the clock rises. A name is a signal's full path, or its end.

use std::io::{self, BufRead, Seek};

use fst_reader::{FstFilter, FstHierarchyEntry, FstReader, FstSignalHandle, FstSignalValue, ReadSignalsError};
use tickrv_diagnostic::{Diagnostic, Result};
use vcd::{Command, IdCode, Parser, ScopeItem, Value};

use crate::{Sample, Trace};

/// Follows the three signals, which the file calls `codes`.
struct Sampler<Code> {
    file: String,
    codes: [Code; 3],
    /// `None` is a value with unknown bits. `settled` is as the last moment left them.
    values: [Option<u32>; 3],
    settled: [Option<u32>; 3],
    time: u64,
    cycle: u64,
}

impl<Code: Copy + PartialEq> Sampler<Code> {
    fn new(file: &str, variables: &[(String, Code)], signals: [&str; 3]) -> Result<Self> {
        let [clock, valid, pc] = signals.map(|name| find(variables, name).map_err(|why| error(file, why)));
        let codes = [clock?, valid?, pc?];
        Ok(Self { file: file.into(), codes, values: [None; 3], settled: [None; 3], time: 0, cycle: 0 })
    }

    fn advance_to(&mut self, time: u64) {
        if std::mem::replace(&mut self.time, time) != time {
            self.settled = self.values;
        }
    }

    /// `bits` come with the highest first, and `None` for an unknown one.
    fn change(&mut self, code: Code, mut bits: impl Iterator<Item = Option<bool>>) -> Option<Result<Sample>> {
        if !self.codes.contains(&code) {
            return None;
        }
        let value = bits.try_fold(0u32, |number, bit| Some(number.checked_mul(2)? | u32::from(bit?)));
        let rises = code == self.codes[0] && (self.values[0], value) == (Some(0), Some(1));
        self.values.iter_mut().zip(self.codes).filter(|(_, own)| *own == code).for_each(|(held, _)| *held = value);
        self.cycle += u64::from(rises);
        let cycle = self.cycle;
        let unknown =
            || error(&self.file, format!("in cycle {cycle}, the address is unknown or has more than 32 bits"));
        (rises && self.settled[1] == Some(1))
            .then(|| Ok(Sample { cycle, pc: self.settled[2].ok_or_else(unknown)?, line: 0 }))
    }
}

fn error(file: &str, message: String) -> Diagnostic {
    Diagnostic::error(message).in_file(file)
}

impl Trace {
    pub fn from_vcd(name: String, text: impl BufRead + 'static, signals: [&str; 3]) -> Result<Self> {
        let file = name.clone();
        let damaged = move |cause: io::Error| error(&file, format!("this is no VCD file, or it is cut short: {cause}"));
        let mut parser = Parser::new(text);
        let mut sampler = Sampler::new(&name, &variables(parser.parse_header().map_err(&damaged)?.items), signals)?;
        let level = |bit| matches!(bit, Value::V0 | Value::V1).then_some(bit == Value::V1);
        let samples = parser.filter_map(move |command| match command {
            Ok(Command::ChangeScalar(code, bit)) => sampler.change(code, [level(bit)].into_iter()),
            Ok(Command::ChangeVector(code, bits)) => sampler.change(code, bits.iter().map(level)),
            Ok(Command::Timestamp(time)) => {
                sampler.advance_to(time);
                None
            }
            Ok(_) => None,
            Err(cause) => Some(Err(damaged(cause))),
        });
        Ok(Self::new(name, samples))
    }

    pub fn from_fst(name: String, input: impl BufRead + Seek, signals: [&str; 3]) -> Result<Self> {
        let damaged = |cause| error(&name, format!("this is no FST file, or it is cut short: {cause}"));
        let mut reader = FstReader::open(input).map_err(damaged)?;
        let (mut scopes, mut variables) = (vec![String::new()], Vec::new());
        let listed = reader.read_hierarchy(|entry| match entry {
            FstHierarchyEntry::Scope { name, .. } => scopes.push(name),
            FstHierarchyEntry::UpScope => _ = scopes.pop(),
            // A vector's name ends with its range, as in `pc [31:0]`.
            FstHierarchyEntry::Var { name, handle, .. } => {
                let name = name.split(' ').next().unwrap_or_default();
                variables.push((format!("{}.{name}", scopes.join(".")), handle.get_index()));
            }
            _ => {}
        });
        listed.map_err(damaged)?;
        variables.sort_by_key(|(path, _)| depth(path));
        let (mut sampler, mut samples) = (Sampler::new(&name, &variables, signals)?, Vec::new());
        let filter = FstFilter::filter_signals(sampler.codes.map(FstSignalHandle::from_index).into());
        let read = reader.read_signals(&filter, |time, handle, value| {
            sampler.advance_to(time);
            let FstSignalValue::String(bits) = value else { return Ok(()) };
            let levels = bits.iter().map(|&bit| matches!(bit, b'0' | b'1').then_some(bit == b'1'));
            samples.extend(sampler.change(handle.get_index(), levels).transpose()?);
            Ok(())
        });
        read.map_err(|failure| match failure {
            ReadSignalsError::ReadError(cause) => damaged(cause),
            ReadSignalsError::CallbackError(error) => error,
        })?;
        Ok(Self::new(name, samples.into_iter().map(Ok)))
    }
}

fn depth(path: &str) -> usize {
    path.matches('.').count()
}

/// Each variable's path, those nearest the top first.
fn variables(items: Vec<ScopeItem>) -> Vec<(String, IdCode)> {
    let (mut all, mut scopes) = (Vec::new(), std::collections::VecDeque::from([(String::new(), items)]));
    while let Some((path, items)) = scopes.pop_front() {
        for item in items {
            match item {
                ScopeItem::Scope(scope) => scopes.push_back((format!("{path}.{}", scope.identifier), scope.items)),
                ScopeItem::Var(variable) => all.push((format!("{path}.{}", variable.reference), variable.code)),
                _ => {}
            }
        }
    }
    all
}

/// Of several matches it takes the one nearest the top, since a clock has its name in every module.
fn find<Code: Copy + PartialEq>(variables: &[(String, Code)], name: &str) -> Result<Code, String> {
    let ending = format!(".{name}");
    let mut matches = variables.iter().filter(|(path, _)| path.ends_with(&ending));
    let (path, code) = matches.next().ok_or_else(|| format!("there is no signal `{name}`"))?;
    match matches.find(|(other, other_code)| other_code != code && depth(other) == depth(path)) {
        Some((other, _)) => Err(format!("`{name}` could be {:?} or {:?}", &path[1..], &other[1..])),
        None => Ok(*code),
    }
}
