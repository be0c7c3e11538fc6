//! The probes' experiments: what each took on the RTL, and what it takes under a candidate.

use std::collections::BTreeSet;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_isa::register::A0;
use tickrv_isa::{Class, Isa};
use tickrv_sim::{Core, Guest, MachineFile, Platform, Program, Retired, Simulator, Stop};

use super::Recording;
use super::settings::Settings;
use crate::disassembly;
use crate::probes::{BEGIN, END, NOP, Subject};
use crate::trace::Next;

/// No probe runs more instructions.
const LONGEST: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Executed {
    pub pc: u32,
    pub bits: u32,
    pub mnemonic: String,
    pub class: Class,
    pub jumps: bool,
}

impl Executed {
    pub fn is_short(&self) -> bool {
        tickrv_isa::length_of(self.bits) == 2
    }
}

#[derive(Clone, Default)]
pub(super) struct Experiment {
    /// What ran between the markers, but for `nop`s.
    pub body: Vec<Executed>,
    /// With the `nop`s and one marker.
    pub instructions: i64,
    /// It has run before.
    pub is_warm: bool,
    /// a2 and a3.
    pub operands: [u32; 2],
    pub cycles: i64,
}

struct Probe {
    subject: Subject,
    program: Program,
    experiments: Vec<Experiment>,
}

pub(super) struct Laboratory {
    pub platform: Platform,
    probes: Vec<Probe>,
}

impl Laboratory {
    pub fn new(board: MachineFile, recordings: Vec<Recording>) -> Result<Self> {
        let board = MachineFile { core: None, isa: None, ..board };
        let mut laboratory = Self { platform: Platform::new(board, None, Isa::standard())?, probes: Vec::new() };
        for recording in recordings {
            if let Some(subject) = Subject::ALL.into_iter().find(|it| recording.name.starts_with(it.name())) {
                laboratory.probes.push(laboratory.read(subject, recording)?);
            }
        }
        Ok(laboratory)
    }

    fn read(&self, subject: Subject, Recording { name, program, mut trace }: Recording) -> Result<Probe> {
        let mut simulator = Simulator::on(self.platform.clone(), program.clone(), Guest::default())?;
        let no_probe = || Diagnostic::error("this is no probe for this machine").in_file(format!("{name}.elf"));
        let done = program.symbol("done").ok_or_else(no_probe)?.address;
        trace.find_start(&mut simulator)?;
        let (mut experiments, mut open, mut seen) = (Vec::new(), None::<Experiment>, BTreeSet::new());
        let (mut retired, isa) = (Retired::default(), &self.platform.isa);
        for _ in 0..LONGEST {
            let cycle = match trace.follow(&mut simulator, &mut retired)? {
                Next::Both(cycle) if retired.pc != done => (cycle % (1 << 62)).cast_signed(),
                Next::Both(_) | Next::Stopped(Stop::Idle { .. }) if !experiments.is_empty() => {
                    return Ok(Probe { subject, program, experiments });
                }
                Next::TraceEnded if retired.pc == done => return Ok(Probe { subject, program, experiments }),
                Next::TraceEnded => {
                    return Err(trace.cut_short(&simulator, retired.pc).with_note("it must reach `done`"));
                }
                Next::Parted(why) => return Err(why),
                _ => break,
            };
            open.iter_mut().for_each(|experiment| experiment.instructions += 1);
            match (retired.bits, &mut open) {
                (BEGIN, _) => {
                    let operands = [2, 3].map(|index| simulator.machine.register(A0 + index));
                    open = Some(Experiment {
                        is_warm: !seen.insert(retired.pc),
                        operands,
                        cycles: -cycle,
                        ..Experiment::default()
                    });
                }
                (END, _) => experiments.extend(open.take().map(|it| Experiment { cycles: it.cycles + cycle, ..it })),
                (NOP, _) | (_, None) => {}
                (bits, Some(experiment)) => {
                    let id = isa.expand(&isa.decode(bits).ok_or_else(no_probe)?).id;
                    experiment.body.push(Executed {
                        pc: retired.pc,
                        bits,
                        mnemonic: isa.instruction(id).name().to_owned(),
                        class: isa.behaviour(id).0,
                        jumps: retired.next_pc != retired.pc.wrapping_add(retired.length.into()),
                    });
                }
            }
        }
        Err(no_probe())
    }

    pub fn experiments(&self, subject: Subject) -> impl Iterator<Item = &Experiment> {
        self.probes.iter().filter(move |probe| probe.subject == subject).flat_map(|probe| &probe.experiments)
    }

    /// How many more cycles each experiment took on the RTL than it takes under `settings`. Only the cache probes'
    /// first runs count.
    pub fn excesses(&self, settings: &Settings, subject: Subject) -> Result<Vec<(&Experiment, i64)>> {
        let core = Core::parse("the candidate", &settings.to_toml("candidate", "rv32i", self))?;
        let (mut all, mut retired) = (Vec::new(), Retired::default());
        for probe in self.probes.iter().filter(|probe| probe.subject == subject) {
            let platform = Platform { core: core.clone(), ..self.platform.clone() };
            let mut simulator = Simulator::on(platform, probe.program.clone(), Guest::default())?;
            let (mut experiments, mut began) = (probe.experiments.iter(), 0);
            while experiments.len() > 0 && simulator.step_into(&mut retired).is_ok() {
                let now = (retired.cycle + u64::from(retired.cost.stalled())).cast_signed();
                match retired.bits {
                    BEGIN => began = now,
                    END => all.extend(experiments.next().map(|it| (it, it.cycles - (now - began)))),
                    _ => {}
                }
            }
        }
        all.retain(|(experiment, _)| experiment.is_warm || matches!(subject, Subject::FetchCache | Subject::DataCache));
        Ok(all)
    }

    pub fn describe(&self, experiment: &Experiment, excess: i64) -> String {
        let mut code: Vec<_> =
            experiment.body.iter().take(4).map(|it| disassembly(&self.platform.isa, it.bits, it.pc)).collect();
        code.extend((experiment.body.len() > 4).then(|| "...".to_owned()));
        code.extend(code.is_empty().then(|| "nop".to_owned()));
        let ([a2, a3], way) = (experiment.operands, if excess > 0 { "more" } else { "fewer" });
        let operands = match &experiment.body[..] {
            [only] if Settings::may_have_formula(only.class) => format!(", with a2 = {a2:#x} and a3 = {a3:#x}"),
            _ if !experiment.is_warm => ", the first time".into(),
            _ => String::new(),
        };
        format!("`{}` takes {} {way} on the RTL{operands}", code.join("; "), excess.abs())
    }
}
