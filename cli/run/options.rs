//! The options that every subcommand that runs a guest takes.

use std::path::{self, Path, PathBuf};

use tickrv_board::BUILTIN_NAMES;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_timing::Core;

use super::inspection::{Inspection, STDOUT};
use super::values::{Expect, Print};
use crate::files;

#[derive(clap::Args, Clone, Default)]
pub struct Options {
    /// Memory map, devices and reset state: fpga, virt, open, cv32e40p-bench, ibex-simple-system or a machine file
    #[arg(long, value_name = "NAME|FILE")]
    pub machine: Option<String>,
    /// Timing model: cv32e40p (the default), ibex, picorv32 or a core file. Naming one narrows the ISA to that core's
    #[arg(long, value_name = "NAME|FILE")]
    pub core: Option<String>,
    /// Load custom instructions and enable them, whatever the machine or the core says
    #[arg(long = "extension", value_name = "FILE")]
    pub extensions: Vec<PathBuf>,
    /// How to execute; results and counts never differ
    #[arg(long, value_enum, default_value_t)]
    pub engine: Engine,
    /// Stop after N cycles, with status 124
    #[arg(long, value_name = "N", value_parser = parse_count)]
    pub max_cycles: Option<u64>,
    /// The clock that turns cycles into time, such as 50MHz [default: the machine's]
    #[arg(long, value_name = "FREQUENCY", value_parser = parse_frequency)]
    pub clock: Option<u64>,
    /// After the run, print memory. PLACE is an address, a symbol or symbol+offset; TYPE is f32, u32, i8, x16, ...
    #[arg(long, value_name = "PLACE:TYPE[:COUNT]")]
    pub print: Vec<Print>,
    /// After the run, give status 1 unless memory holds this value
    #[arg(long, value_name = "PLACE:TYPE=VALUE[~TOLERANCE]")]
    pub expect: Vec<Expect>,
    /// Write the report as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Report where the cycles went
    #[arg(long)]
    pub breakdown: bool,
    /// Leave out the report; errors are still printed
    #[arg(short, long)]
    pub quiet: bool,
    /// Compute floats as on a host that is not x86-64; results never differ
    #[arg(long)]
    pub portable_floats: bool,

    /// Add what the JIT did to the JSON report; these figures vary from run to run
    #[arg(long)]
    pub jit_statistics: bool,
    #[command(flatten)]
    pub inspection: Inspection,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    /// Interpret cold code and compile hot code
    #[default]
    Auto,
    /// Only interpret
    Interp,
    /// Compile all that can be compiled
    Jit,
}

impl Options {
    /// Refuses, before a long run, a report that could not be written or would overwrite one of `inputs`.
    pub fn check_outputs(&self, inputs: &[&Path]) -> Result<()> {
        let files = self.inspection.outputs().filter(|&path| path != Path::new(STDOUT));
        let outputs: Vec<&Path> = self.json.as_deref().into_iter().chain(files).collect();
        for (index, output) in outputs.iter().enumerate() {
            self.check_output(output, inputs)?;
            let is_same = |other: &&Path| path::absolute(other).ok() == path::absolute(output).ok();
            if outputs[..index].iter().any(is_same) && !files::is_stream(output) {
                return Err(
                    Diagnostic::error("two options would write this file").in_file(output.display().to_string())
                );
            }
        }
        Ok(())
    }

    pub fn check_output(&self, output: &Path, inputs: &[&Path]) -> Result<()> {
        let machine = self.machine.as_deref().filter(|name| !BUILTIN_NAMES.contains(name));
        let core = self.core.as_deref().filter(|name| !Core::BUILTIN_NAMES.contains(name));
        files::check_distinct(output, &self.extensions)?;
        files::check_distinct(output, machine.into_iter().chain(core).map(Path::new).chain(inputs.iter().copied()))?;
        let refuse = |why: &str| Err(Diagnostic::error(why).in_file(output.display().to_string()));
        if output.is_dir() {
            refuse("cannot write: this is a folder")
        } else if output.parent().is_some_and(|folder| !Path::new(".").join(folder).is_dir()) {
            refuse("cannot write: its folder does not exist")
        } else {
            Ok(())
        }
    }
}

/// Decimal, or hexadecimal after `0x`; `_` may part the digits.
pub fn parse_integer(text: &str) -> Option<u64> {
    let digits = text.trim().replace('_', "").to_ascii_lowercase();
    match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None => digits.parse().ok(),
    }
}

pub fn parse_address(text: &str) -> Result<u32, &'static str> {
    let address = parse_integer(text).and_then(|address| address.try_into().ok());
    address.ok_or("an address is a number up to 0xffffffff, in decimal or, after 0x, in hexadecimal")
}

/// A whole number, which may be written as `2e9`.
pub fn parse_count(text: &str) -> Result<u64, &'static str> {
    let scientific = || text.parse::<f64>().ok().filter(|it| it.fract() == 0.0 && (0.0..1e19).contains(it));
    let count = parse_integer(text).or_else(|| scientific().map(|count| count as u64));
    count.ok_or("a count is a whole number, such as 5000000 or 5e6")
}

pub fn parse_frequency(text: &str) -> Result<u64, &'static str> {
    let lower = text.trim().to_ascii_lowercase().replace('_', "");
    let number = lower.strip_suffix("hz").unwrap_or(&lower);
    let prefixed = |(prefix, scale): (char, f64)| Some((number.strip_suffix(prefix)?, scale));
    let (number, scale) = [('k', 1e3), ('m', 1e6), ('g', 1e9)].into_iter().find_map(prefixed).unwrap_or((number, 1.0));
    let hertz = number.trim().parse::<f64>().ok().map(|number| (number * scale).round());
    let hertz = hertz.filter(|hertz| (1.0..=1e12).contains(hertz));
    hertz.map(|hertz| hertz as u64).ok_or("a frequency is from 1Hz to 1000GHz, such as 50MHz or 32768")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_people_write_them() {
        assert_eq!(["0X8000_0000", "128"].map(parse_address), [Ok(1 << 31), Ok(128)]);
        assert_eq!(["1.5e3", "1_500"].map(parse_count), [Ok(1500); 2]);
        assert_eq!(["12.5 MHz", "12500k", "12.5e6"].map(parse_frequency), [Ok(12_500_000); 3]);
        assert!(parse_address("0x100000000").is_err() && parse_count("-1").is_err() && parse_count("1.5").is_err());
        assert!(parse_frequency("0").is_err() && parse_frequency("nan").is_err());
    }
}
