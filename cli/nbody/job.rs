//! The host's side of firmware/nbody/data.S: what goes into the image, and what is read back from memory.

use std::ffi::OsString;
use std::path::Path;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_driver::{Input, Options};
use tickrv_models::{GuestField, Model, Precision, Vector};
use tickrv_sim::Simulator;

use crate::build::FIRMWARE;

/// Enough for a plot.
const MOST_SAMPLES: u32 = 1000;

pub struct Job<'a> {
    pub model: &'a Model,
    pub softening: f64,
    pub steps: u32,
    pub time_step: f64,
}

pub struct Results {
    /// Before any step.
    pub field: GuestField,
    /// After the last step. Empty if there were none, as is the next.
    pub positions: Vec<Vector>,
    /// Times, with the total energy at each.
    pub energies: Vec<(f64, f64)>,
}

impl Job<'_> {
    fn steps_a_sample(&self) -> u32 {
        self.steps.div_ceil(MOST_SAMPLES).max(1)
    }

    fn samples(&self) -> u32 {
        if self.steps == 0 { 0 } else { self.steps.div_ceil(self.steps_a_sample()) + 1 }
    }

    pub fn sources(&self, kernel: Option<&Path>) -> (Vec<Input>, Options) {
        let count = self.model.bodies.len() as u32;
        let mut job = self.model.precision.pack([self.softening, self.time_step]);
        job.extend([count, self.steps, self.steps_a_sample()].into_iter().flat_map(u32::to_le_bytes));
        let generated = [
            ("sizes.h", format!("#define BODIES {count}\n#define SAMPLES {}\n", self.samples()).into_bytes()),
            ("job.bin", job),
            ("model0.bin", self.model.pack()),
            ("velocities.bin", if self.steps > 0 { self.model.pack_velocities() } else { Vec::new() }),
            ("data.S", FIRMWARE.text("nbody/data.S").into()),
            // For a user's kernel, wherever that lies.
            ("gravity.h", FIRMWARE.text("nbody/gravity.h").into()),
        ];
        let kernel = kernel.map_or(Input::Firmware("nbody/gravity.c".to_owned()), |path| Input::file(path.to_owned()));
        let generated = generated.map(|(name, bytes)| Input::Generated { name: name.to_owned(), bytes });
        let inputs = [kernel, Input::Firmware("nbody/main.c".to_owned())].into_iter().chain(generated).collect();
        let flags = ["-O3", "-g", "-ffp-contract=fast", "-fno-math-errno"];
        let flags = flags.into_iter().chain((self.model.precision == Precision::Double).then_some("-DGRAVITY_DOUBLE"));
        (inputs, Options { compile_flags: flags.map(OsString::from).collect(), ..Options::default() })
    }

    pub fn results(&self, simulator: &Simulator) -> Result<Results> {
        let precision = self.model.precision;
        let floats = |symbol: &str, count: usize| -> Result<Vec<f64>> {
            let bytes = simulator
                .program
                .symbol(symbol)
                .and_then(|it| simulator.machine.read(it.address, (precision.bytes() * count) as u32));
            let bytes =
                bytes.ok_or_else(|| Diagnostic::error(format!("cannot read `{symbol}` from the guest's memory")))?;
            Ok(precision.unpack(bytes))
        };
        let count = self.model.bodies.len();
        let vector = |arrays: &[f64], body: usize| [0, 1, 2].map(|axis| arrays[axis * count + body]);
        let field = floats("first_field", 4 * count)?;
        let field = GuestField {
            accelerations: (0..count).map(|body| vector(&field, body)).collect(),
            potentials: field[3 * count..].to_vec(),
            potential_energy: floats("res", 1)?[0],
        };
        if self.steps == 0 {
            return Ok(Results { field, positions: Vec::new(), energies: Vec::new() });
        }
        let positions = floats("base0", 3 * count)?;
        let time =
            |sample: u32| f64::from((sample * self.steps_a_sample()).min(self.steps)) * precision.round(self.time_step);
        let energies = floats("energies", self.samples() as usize)?;
        Ok(Results {
            field,
            positions: (0..count).map(|body| vector(&positions, body)).collect(),
            energies: (0..).zip(energies).map(|(sample, energy)| (time(sample), energy)).collect(),
        })
    }
}
