//! Timing whole processes.

use std::path::Path;

use tickrv_testkit::{Command, Outcome, Sandbox, Usage};

use crate::Bench;

/// The least that a command used in any of its runs, and what it printed.
pub struct Best {
    pub usage: Usage,
    pub stdout: String,
}

impl Best {
    /// How many times as fast as `other` this was, by the clock on the wall.
    pub fn speed_against(&self, other: &Self) -> f64 {
        other.usage.wall.div_duration_f64(self.usage.wall)
    }

    pub fn mips(&self, instructions: u64) -> f64 {
        instructions as f64 / self.usage.wall.as_secs_f64() / 1e6
    }

    #[track_caller]
    pub fn assert_prints_as(&self, other: &Self, name: &str) {
        assert!(
            self.stdout == other.stdout,
            "{name}: the outputs differ:\n{:.500}\n{:.500}",
            self.stdout,
            other.stdout
        );
    }
}

/// What makes a command afresh for each run.
pub type Contender<'a> = &'a dyn Fn() -> Command;

impl Bench {
    /// Runs the contenders in turn, round after round, so that a change in the machine's load touches them all.
    pub fn race<const N: usize>(&self, contenders: [Contender; N]) -> [Best; N] {
        self.race_rounds(self.runs, contenders)
    }

    /// As [`Self::race`], with more rounds: a run of a few milliseconds is easily disturbed.
    pub fn sprint<const N: usize>(&self, contenders: [Contender; N]) -> [Best; N] {
        self.race_rounds(5 * self.runs, contenders)
    }

    pub fn race_rounds<const N: usize>(&self, rounds: u32, contenders: [Contender; N]) -> [Best; N] {
        let mut best = contenders.map(|contender| {
            let (outcome, usage) = self.measure(contender);
            Best { usage, stdout: outcome.stdout() }
        });
        for _ in 1..rounds {
            for (contender, best) in contenders.iter().zip(&mut best) {
                let (outcome, usage) = self.measure(contender);
                outcome.assert_stdout(&best.stdout);
                best.usage = best.usage.least(usage);
            }
        }
        best
    }

    pub fn tickrv(&self) -> Command {
        Command::new(&self.tickrv)
    }

    pub fn simulate(&self, elf: &Path, options: &[&str]) -> Command {
        self.tickrv().arg("run").args(options).arg(elf)
    }

    /// How many instructions a program runs, from a run that is not timed.
    pub fn instructions(&self, elf: &Path) -> u64 {
        let (outcome, report) = Sandbox::with_tickrv(&self.tickrv).tickrv_json("run", [elf]);
        outcome.assert_success();
        report["instructions"].as_u64().expect("a count of instructions")
    }

    fn measure(&self, contender: Contender) -> (Outcome, Usage) {
        let (outcome, usage) = contender().measure();
        (outcome.assert_success(), if self.cpu { Usage { wall: usage.cpu, ..usage } } else { usage })
    }
}
