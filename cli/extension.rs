//! `tickrv extension`: check, export and import descriptions of custom instructions.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueEnum;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_extension::{Format, Report, Text};
use tickrv_isa::{ExtensionId, Isa};

use crate::{files, render};

const CHECK_FAILED: u8 = 1;

/// Check, export or import a description of custom instructions
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    job: Job,
}

#[derive(clap::Subcommand)]
enum Job {
    /// Run the examples, and find overlaps, unassigned bits, use of standard space and unconventional names
    Check {
        /// Descriptions, each after any that it implies
        #[arg(required = true, value_name = "FILE")]
        descriptions: Vec<PathBuf>,
    },
    Export(Export),
    Import(Import),
}

/// Write a description out for other tools
#[derive(clap::Args)]
struct Export {
    #[arg(value_name = "FILE")]
    description: PathBuf,
    /// What to write [default: all, into the folder that -o names]
    #[arg(long, value_enum)]
    format: Option<FormatName>,
    /// The file or folder to write [default: standard output]
    #[arg(short, long, value_name = "FILE|DIR", required_unless_present = "format")]
    output: Option<PathBuf>,
    /// Random test vectors for each instruction
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    count: u32,
    /// A description that this one implies
    #[arg(long = "extension", value_name = "FILE")]
    implied: Vec<PathBuf>,
}

/// Make the skeleton of a description from a riscv-opcodes file
#[derive(clap::Args)]
struct Import {
    #[arg(value_name = "FILE")]
    opcodes: PathBuf,
    /// The bits of fields that are not standard, as in arg_lut.csv
    #[arg(long, value_name = "FILE")]
    fields: Option<PathBuf>,
    /// The extension's name [default: from the file's]
    #[arg(long)]
    name: Option<String>,
    /// The description to write, which must not exist yet [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    /// The builtins, for GCC and Clang
    C,
    /// Macros for GNU as
    Gas,
    /// Lines for riscv-opcodes
    Opcodes,
    /// MATCH_, MASK_, DECLARE_INSN and DECLARE_CSR, for riscv-opc.h
    BinutilsHeader,
    /// Rows for riscv-opc.c
    BinutilsTable,
    /// A decode package
    Systemverilog,
    /// Test vectors, for $readmemh
    Vectors,
}

pub fn main(args: Args) -> Result<ExitCode> {
    match args.job {
        Job::Check { descriptions } => check(&descriptions),
        Job::Export(export) => export.run().map(|()| ExitCode::SUCCESS),
        Job::Import(import) => import.run().map(|()| ExitCode::SUCCESS),
    }
}

fn newest(isa: &Isa) -> (ExtensionId, &str) {
    isa.custom().last().map(|(id, extension)| (id, extension.name.as_str())).expect("one was just loaded")
}

fn check(paths: &[PathBuf]) -> Result<ExitCode> {
    let (mut isa, mut passes) = (Isa::standard(), true);
    for path in paths {
        let text = tickrv_sim::extensions::read(path);
        match text.and_then(|text| isa.clone().with_draft(&path.display().to_string(), &text)) {
            Ok(extended) => isa = extended,
            // A wrong path is a mistake in the command; what is wrong with a file, its size too, fails the check.
            Err(error) if !path.exists() || path.is_dir() => return Err(error),
            Err(error) => {
                render::print(&error);
                passes = false;
                continue;
            }
        }
        let (id, name) = newest(&isa);
        let report = tickrv_extension::check(&isa, id);
        report.problems.iter().for_each(render::print);
        passes &= report.passes();
        // A closed stderr leaves nowhere to complain.
        let _ = writeln!(std::io::stderr(), "{name}: {}", summary(&report));
    }
    Ok(if passes { ExitCode::SUCCESS } else { ExitCode::from(CHECK_FAILED) })
}

fn summary(report: &Report) -> String {
    let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let parts = [(report.instructions, "instruction"), (report.csrs, "CSR"), (report.examples, "example")];
    let verdict = if report.passes() { "ok" } else { "failed" };
    let more = if report.has_more { "; there are more problems than these" } else { "" };
    format!("{}: {verdict}{more}", parts.map(|(count, noun)| counted(count, noun)).join(", "))
}

impl Export {
    fn run(&self) -> Result<()> {
        let paths = [&self.implied[..], std::slice::from_ref(&self.description)].concat();
        let (isa, _) = tickrv_sim::extensions::load(&paths)?;
        let (id, name) = newest(&isa);
        let write = |format: Format, path: &Path| {
            files::check_distinct(path, &paths)?;
            files::write_with(path, |out| write!(out, "{}", tickrv_extension::export(&isa, id, format)))
        };
        match (self.format.map(|name| self.format_named(name)), &self.output) {
            (Some(format), Some(path)) => write(format, path),
            (Some(format), None) => files::print(tickrv_extension::export(&isa, id, format).to_string().as_bytes()),
            (None, folder) => {
                let folder = folder.as_deref().expect("clap asks for a format or an output");
                fs::create_dir_all(folder).map_err(|cause| Diagnostic::io("make the folder", folder, &cause))?;
                let mut formats = FormatName::value_variants().iter().map(|&name| self.format_named(name));
                formats.try_for_each(|format| write(format, &folder.join(format.file_name(name))))
            }
        }
    }

    fn format_named(&self, name: FormatName) -> Format {
        match name {
            FormatName::C => Format::CHeader,
            FormatName::Gas => Format::GnuMacros,
            FormatName::Opcodes => Format::Opcodes,
            FormatName::BinutilsHeader => Format::BinutilsHeader,
            FormatName::BinutilsTable => Format::BinutilsTable,
            FormatName::Systemverilog => Format::SystemVerilog,
            FormatName::Vectors => Format::Vectors(self.count),
        }
    }
}

impl Import {
    fn run(&self) -> Result<()> {
        // People go on to fill the skeleton in, and importing again must not undo that.
        if let Some(path) = self.output.as_ref().filter(|path| path.is_file()) {
            return Err(Diagnostic::error("this file exists already").in_file(path.display().to_string()));
        }
        let read = |path: &PathBuf| tickrv_sim::extensions::read(path).map(|text| (path.display().to_string(), text));
        let ((file, text), fields) = (read(&self.opcodes)?, self.fields.as_ref().map(read).transpose()?);
        let fields = fields.as_ref().map(|(file, text)| Text { file, text });
        let skeleton = tickrv_extension::import(Text { file: &file, text: &text }, fields, self.name.as_deref())?;
        skeleton.warnings.iter().for_each(render::print);
        match &self.output {
            Some(path) => files::write(path, skeleton.text.as_bytes()),
            None => files::print(skeleton.text.as_bytes()),
        }
    }
}
