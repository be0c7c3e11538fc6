//! The model alone. tests/rtl, at the top of the repository, holds it to the RTL.

mod files;
mod rules;
mod states;

use tickrv_isa::Class;
use tickrv_timing::{Core, Cost, Issue, Outcome, Pipeline, Register};

type Step = (Issue, Outcome);

fn step(class: Class, destination: Option<Register>, source: Option<Register>) -> Step {
    let issue = Issue { sources: [source, None, None], destination, ..Issue::new(class, 0) };
    (issue, Outcome { taken: matches!(class, Class::Jump | Class::JumpRegister), ..Outcome::default() })
}

fn computes(class: Class, destination: Register, source: Register) -> Step {
    step(class, Some(destination), Some(source))
}

fn lasting(latency: u16, (issue, outcome): Step) -> Step {
    (issue, Outcome { latency, ..outcome })
}

fn run(core: &Core, steps: &[Step]) -> (Cost, Pipeline) {
    let (mut total, mut pipeline) = (Cost::default(), Pipeline::default());
    for (issue, outcome) in steps {
        total += core.step(&mut pipeline, issue, outcome);
    }
    (total, pipeline)
}

fn cycles(core: &Core, steps: &[Step]) -> u32 {
    run(core, steps).0.total()
}

fn builtin(name: &str) -> Core {
    Core::builtin(name).unwrap()
}

fn described(settings: &str) -> Core {
    Core::parse("core.toml", &format!("name = 'mine'\nisa = 'rv32imf'\n{settings}")).unwrap()
}
