//! A trace from a VCD file.

use std::io::{self, BufRead};

use tickrv_diagnostic::{Diagnostic, Result};
use vcd::{Command, IdCode, Parser, ScopeItem, Value};

use crate::{Sample, Trace};

impl Trace {
    /// `signals` are the clock, the signal that is high for a cycle for each instruction, and its address. The last two
    /// are read just before the clock rises. A name is a signal's full path, or its end.
    pub fn from_vcd(name: String, text: impl BufRead + 'static, signals: [&str; 3]) -> Result<Self> {
        let file = name.clone();
        let error = move |message: String| Diagnostic::error(message).in_file(&file);
        let damaged = |cause: io::Error| format!("this is no VCD file, or it is cut short: {cause}");
        let mut parser = Parser::new(text);
        let variables = variables(parser.parse_header().map_err(|cause| error(damaged(cause)))?.items);
        let [clock, valid, pc] = signals.map(|signal| find(&variables, signal).map_err(&error));
        let codes = [clock?, valid?, pc?];
        // `None` is a value with unknown bits. `settled` is as the last moment left them.
        let (mut values, mut settled, mut cycle) = ([None; 3], [None; 3], 0);
        let samples = parser.filter_map(move |command| {
            let (code, value) = match command {
                Ok(Command::ChangeScalar(code, bit)) => (code, number([bit])),
                Ok(Command::ChangeVector(code, bits)) if codes.contains(&code) => (code, number(bits.iter())),
                Ok(Command::Timestamp(_)) => {
                    settled = values;
                    return None;
                }
                Ok(_) => return None,
                Err(cause) => return Some(Err(error(damaged(cause)))),
            };
            let rises = code == codes[0] && (values[0], value) == (Some(0), Some(1));
            values.iter_mut().zip(codes).filter(|(_, own)| *own == code).for_each(|(held, _)| *held = value);
            cycle += u64::from(rises);
            let unknown = || error(format!("in cycle {cycle}, the address is unknown or has more than 32 bits"));
            (rises && settled[1] == Some(1)).then(|| Ok(Sample { cycle, pc: settled[2].ok_or_else(unknown)?, line: 0 }))
        });
        Ok(Self::new(name, samples))
    }
}

fn number(bits: impl IntoIterator<Item = Value>) -> Option<u32> {
    bits.into_iter().try_fold(0u32, |number, bit| match bit {
        Value::V0 | Value::V1 => Some(number.checked_mul(2)? | u32::from(bit == Value::V1)),
        _ => None,
    })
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
fn find(variables: &[(String, IdCode)], name: &str) -> Result<IdCode, String> {
    let ending = format!(".{name}");
    let mut matches = variables.iter().filter(|(path, _)| path.ends_with(&ending));
    let (path, code) = matches.next().ok_or_else(|| format!("there is no signal `{name}`"))?;
    let depth = |path: &str| path.matches('.').count();
    match matches.find(|(other, other_code)| other_code != code && depth(other) == depth(path)) {
        Some((other, _)) => Err(format!("`{name}` could be {:?} or {:?}", &path[1..], &other[1..])),
        None => Ok(*code),
    }
}
