//! `tickrv nbody`: model, firmware, flat image, run, check.

mod job;
mod report;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::{Format, Program, Segment};
use tickrv_models::{Check, Model, Precision, Reference};
use tickrv_sim::Platform;

use crate::{build, files, model, render, run, status, streams};
use job::Job;
use report::Report;

const ELF_NAME: &str = "nbody.elf";
const IMAGE_NAME: &str = "nbody.bin";

/// Build the gravity firmware, run it on a model, and check the result
#[derive(clap::Args)]
pub struct Args {
    /// A text file: three lines a body, one row a body, or CSV with a header [default: a Plummer sphere of 128]
    model: Option<PathBuf>,
    /// The kernel's float type. Without the instructions for it, the build uses software floats
    #[arg(long, value_name = "single|double", default_value_t)]
    precision: Precision,
    /// Plummer's softening length
    #[arg(long, value_name = "LENGTH", default_value_t = 0.0, value_parser = model::parse_softening)]
    #[arg(allow_negative_numbers = true)]
    softening: f64,
    /// Take this many leapfrog steps on the guest, and report the energy drift
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=i64::from(i32::MAX)))]
    steps: u32,
    /// The time that one step covers
    #[arg(long, visible_alias = "dt", value_name = "TIME", default_value_t = 0.001, value_parser = parse_time_step)]
    #[arg(requires = "steps", allow_negative_numbers = true)]
    time_step: f64,
    /// Draw the bodies and the drift
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Use this kernel in place of firmware/nbody/gravity.c
    #[arg(long, value_name = "FILE.c")]
    kernel: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Building")]
    build: build::Steps,
    #[command(flatten, next_help_heading = "Running")]
    run: run::Options,
}

pub fn main(args: Args) -> Result<ExitCode> {
    args.check_outputs()?;
    let model = args.model.as_ref().map_or_else(
        || Ok(Model::embedded(args.precision)),
        |path| model::read(path, args.softening, args.precision),
    )?;
    if args.steps > 0 && !model.has_velocities {
        return Err(
            Diagnostic::error("`--steps` needs velocities, and there are no columns vx, vy and vz").in_file(model.name)
        );
    }
    let job = Job { model: &model, softening: args.softening, steps: args.steps, time_step: args.time_step };
    let platform = args.run.spec().platform("fpga")?;

    // The host's sum takes place while the tools run.
    let (program, reference) = std::thread::scope(|scope| {
        let reference = scope.spawn(|| Reference::for_guest(&model, args.softening));
        (args.make_image(&job, &platform), reference.join().expect("the host's sum does not panic"))
    });
    let (reference, program) = (reference?, program?);
    let mut finished = run::PreparedRun::new(&args.run, platform, program, Vec::new(), None)?.run()?;
    if finished.outcome.exit_code != Some(0) {
        finished.json.insert("potential_energy".to_owned(), serde_json::Value::Null);
        return finished.report().map(ExitCode::from);
    }

    let results = job.results(&finished.simulator)?;
    let check = Check::new(&results.field, &reference, args.precision, args.softening > 0.0);
    let report = Report { job: &job, reference: &reference, results: &results, check };
    finished.json.extend(report.json());
    let status = finished.report()?;
    if !args.run.quiet {
        streams::tell(report.summary());
    }
    let failures = report.failures();
    failures.iter().for_each(render::print);
    if let Some(path) = &args.plot {
        let start: Vec<_> = model.bodies.iter().map(|body| body.position).collect();
        files::write(path, tickrv_models::plot(&start, &results.positions, &report.drift()).as_bytes())?;
    }
    Ok(ExitCode::from(if failures.is_empty() { status } else { status::CHECK_FAILED }))
}

impl Args {
    fn check_outputs(&self) -> Result<()> {
        let inputs: Vec<&Path> = self.model.iter().chain(&self.kernel).map(PathBuf::as_path).collect();
        self.run.check_outputs(self.plot.as_deref(), &inputs)?;
        if let Some(plot) = &self.plot
            && plot.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case("svg"))
        {
            return Err(Diagnostic::error("the plot is SVG: name it FILE.svg").in_file(plot.display().to_string()));
        }
        let mut kept = self.build.keep.iter().flat_map(|folder| [ELF_NAME, IMAGE_NAME].map(|name| folder.join(name)));
        kept.try_for_each(|output| files::check_distinct(&output, &inputs))
    }

    /// The flat image, as an FPGA would get it, with the ELF file's symbols beside it.
    fn make_image(&self, job: &Job, platform: &Platform) -> Result<Program> {
        let (inputs, options) = job.sources(self.kernel.as_deref());
        let elf = self.build.run(inputs, options, platform)?.bytes;
        let keep =
            |name: &str, bytes: &[u8]| self.build.keep.iter().try_for_each(|it| files::write(&it.join(name), bytes));
        keep(ELF_NAME, &elf)?;
        let mut program = Program::parse_as(Format::Elf, ELF_NAME, elf)?;
        let image = tickrv_object::flat_image(&program, &platform.board)?;
        keep(IMAGE_NAME, &image)?;
        program.segments =
            vec![Segment { address: platform.board.reset.pc, bytes: image, zero_fill: 0, executable: true }];
        Ok(program)
    }
}

fn parse_time_step(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|time: &f64| (*time as f32).is_normal() && *time > 0.0).ok_or("expected a time above 0")
}
