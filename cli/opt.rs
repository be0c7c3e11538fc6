//! `tickrv opt`, and the options that `tickrv reduce` shares with it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_ir::{Level, Module, Options, PASSES, Pass, Target};
use tickrv_isa::Isa;

use crate::files;

/// Run the compiler's passes on IR text
#[derive(clap::Args)]
pub struct Args {
    /// IR text, as `tickrv cc -S -emit-ir` writes it
    #[arg(required_unless_present = "list")]
    file: Option<PathBuf>,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    pipeline: Pipeline,
    /// The instructions that the passes may count on
    #[arg(long, value_name = "ISA", default_value = "rv32imf")]
    march: String,
    /// Also print the module on standard error after each pass that changes it
    #[arg(long)]
    trace: bool,
    /// Describe the passes, and run nothing
    #[arg(long)]
    list: bool,
}

#[derive(clap::Args)]
pub struct Pipeline {
    /// Passes, with commas between them; `optimise` and `legalise` stand for the level's own lists
    #[arg(short, long, value_name = "LIST", default_value = "optimise")]
    passes: String,
    /// The level, which also sets the passes' limits: 0, 1, 2, 3 or s
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", value_parser = |name: &str| Level::from_name(name).ok_or("expected 0, 1, 2, 3 or s"))]
    level: Level,
}

impl Pipeline {
    pub fn passes(&self) -> Result<Vec<&'static Pass>> {
        Pass::list(&self.passes, self.level)
    }
}

pub fn read(path: &Path) -> Result<Module> {
    tickrv_ir::parse(&path.display().to_string(), &files::read_text(path)?)
}

pub fn main(args: Args) -> Result<ExitCode> {
    let Some(file) = args.file.as_ref().filter(|_| !args.list) else {
        let lines: String = PASSES.iter().map(|pass| format!("{:18}{}\n", pass.name, pass.summary)).collect();
        return files::print(lines.as_bytes()).map(|()| ExitCode::SUCCESS);
    };
    args.output.iter().try_for_each(|output| files::check_distinct(output, [file]))?;
    let options = Options { level: args.pipeline.level, target: target(&args.march)? };
    let (passes, mut module) = (args.pipeline.passes()?, read(file)?);
    let mut shown = if args.trace { module.to_string() } else { String::new() };
    for pass in passes {
        pass.run(&mut module, &options);
        if let Some(text) = args.trace.then(|| module.to_string()).filter(|text| *text != shown) {
            eprintln!("; after {}\n{text}", pass.name);
            shown = text;
        }
        tickrv_ir::verify(&module).map_err(|fault| Diagnostic::error(format!("after `{}`: {fault}", pass.name)))?;
    }
    let text = module.to_string();
    match &args.output {
        Some(output) => files::write(output, text.as_bytes())?,
        None => files::print(text.as_bytes())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn target(march: &str) -> Result<Target> {
    let isa = Isa::standard();
    let extensions = isa.parse_arch(march)?;
    Ok(Target::new(|name| isa.has(extensions, name)))
}
