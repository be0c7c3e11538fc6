//! Prints the IR of C files, or their preprocessed text, without building the whole of `tickrv`.
//!
//! `cargo run -p tickrv-cc --example c_to_ir -- [-E] [-O2] [-g] [-w] [-IDIR] [-isystemDIR] [-DNAME] [-march=rv32imf]
//! FILE...`. Without `-O`, the IR is as the front end wrote it.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use tickrv_cc::{Language, MacroOption, Options};
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_ir::Level;

fn main() -> ExitCode {
    let mut options = Options::default();
    let (mut only_preprocess, mut level, mut status) = (false, None, ExitCode::SUCCESS);
    for argument in std::env::args().skip(1) {
        match argument.as_str() {
            "-E" => only_preprocess = true,
            "-g" => options.debug = true,
            "-w" => options.warnings.silent = true,
            flag if let Some(name) = flag.strip_prefix("-O") => level = Level::from_name(name),
            flag if let Some(folder) = flag.strip_prefix("-I") => options.include_directories.push(folder.into()),
            flag if let Some(folder) = flag.strip_prefix("-isystem") => options.system_directories.push(folder.into()),
            flag if let Some(name) = flag.strip_prefix("-D") => options.macros.push(MacroOption::Define(name.into())),
            flag if let Some(letters) = flag.strip_prefix("-march=rv32") => {
                options.target.extensions = letters.chars().map(|letter| (letter.into(), (2, 0))).collect();
                options.target.abi = tickrv_ir::Abi::widest(|name| options.target.has(name));
            }
            file => {
                options.language = if file.ends_with(".S") { Language::Assembly } else { Language::C };
                if let Err(error) = translate(Path::new(file), &options, only_preprocess, level) {
                    eprintln!("error: {error}");
                    status = ExitCode::FAILURE;
                }
            }
        }
    }
    status
}

fn translate(path: &Path, options: &Options, only_preprocess: bool, level: Option<Level>) -> Result<()> {
    let source = std::fs::read(path).map_err(|cause| Diagnostic::io("read", path, &cause))?;
    let (text, warnings) = if only_preprocess {
        tickrv_cc::preprocess(path, &source, options).map(|output| (output.product, output.warnings))?
    } else {
        let mut output = tickrv_cc::compile(path, &source, options)?;
        tickrv_ir::verify(&output.product).map_err(|error| error.in_file(path.display().to_string()))?;
        if let Some(level) = level {
            let target = tickrv_ir::Target::new(|name| options.target.has(if name == "zmmul" { "m" } else { name }));
            tickrv_ir::optimise(&mut output.product, &tickrv_ir::Options { level, target });
        }
        (output.product.to_string().into_bytes(), output.warnings)
    };
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    std::io::stdout().write_all(&text).map_err(|cause| Diagnostic::io("write", "stdout".as_ref(), &cause))
}
