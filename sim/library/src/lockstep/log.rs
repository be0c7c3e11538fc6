//! Follows a commit log.

use std::io::BufRead;

use tickrv_debug::trace::diff::Comparison;
use tickrv_debug::trace::log::{Commit, Effect, Log};
use tickrv_diagnostic::Result;

use super::{Accesses, Checker, Progress, Record};
use crate::Simulator;

impl From<Commit> for Record {
    fn from(Commit { privilege, pc, bits, effects }: Commit) -> Self {
        let mut record =
            Self { pc, bits: Some(bits), privilege: Some(privilege), has_all_writes: true, ..Self::default() };
        let (writes, mut accesses) = (record.writes.get_or_insert_default(), Vec::new());
        for effect in effects {
            match effect {
                Effect::Register(number, value) => writes.push((number, value)),
                Effect::Csr(number, value) => record.csr_writes.push((number, value)),
                Effect::Load(_) | Effect::Store(..) => accesses.push(effect),
            }
        }
        Self { accesses: Some(Accesses::Listed(accesses)), ..record }
    }
}

impl Checker {
    /// Checks each line of a log, and finishes. Unless `is_partial`, the log must last until the program has ended.
    pub fn check_log(
        &mut self,
        simulator: &mut Simulator,
        mut log: Log<impl BufRead>,
        is_partial: bool,
    ) -> Result<Comparison> {
        let isa = simulator.machine.isa().clone();
        let mut next = Some(log.first_commit(&isa)?);
        while let Some(commit) = next {
            match self.check(simulator, &commit.into()) {
                Err(mismatch) => return Ok(Comparison::Different(format!("{}: {mismatch}\n", log.place()))),
                Ok(Progress::Ended(stop)) if simulator.exit_code(stop).is_some() => break,
                Ok(_) => log.advance()?,
            }
            next = log.commit(&isa)?;
        }
        let (file, place) = (log.place().file, simulator.describe(simulator.machine.pc()));
        let summary = self.finish(simulator).map_err(|error| error.in_file(&file))?;
        let instructions = summary.instructions;
        Ok(match summary.stop {
            None if !is_partial => Comparison::Different(format!(
                "{file} has ended after {instructions} instructions that agree, and the program goes on at {place}\n"
            )),
            _ => Comparison::Same { instructions },
        })
    }
}
