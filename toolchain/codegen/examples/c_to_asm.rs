//! Prints the assembly for a C file, without building the whole of `tickrv`.
//!
//! `cargo run -p tickrv-codegen --example c_to_asm -- [-O2] [-g] [-march=rv32imf] [-mabi=ilp32] [-mtune=ibex]
//! [-mcmodel=medany] [-IDIR] [-isystemDIR] [-DNAME] [-emit-ir] FILE`

use std::path::Path;
use std::process::ExitCode;

use tickrv_cc::MacroOption;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_ir::{Abi, Level};
use tickrv_isa::Isa;
use tickrv_timing::Core;

fn main() -> ExitCode {
    let text = translate(&std::env::args().skip(1).collect::<Vec<_>>());
    text.map(|text| print!("{text}"))
        .map_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn translate(arguments: &[String]) -> Result<String> {
    let all = |prefix: &'static str| arguments.iter().filter_map(move |argument| argument.strip_prefix(prefix));
    let last = |prefix: &'static str| all(prefix).next_back();
    let isa = Isa::standard();
    let core = Core::builtin(last("-mtune=").unwrap_or("cv32e40p")).ok_or_else(|| Diagnostic::error("no such core"))?;
    let mut back = tickrv_codegen::Options::new(&isa, isa.parse_arch(last("-march=").unwrap_or("rv32imf"))?, &core);
    back.level = last("-O").and_then(Level::from_name).unwrap_or_default();
    back.abi = last("-mabi=").and_then(Abi::from_name).unwrap_or(back.abi);
    back.any_address = last("-mcmodel=") == Some("medany");

    let mut front = tickrv_cc::Options {
        include_directories: all("-I").map(Into::into).collect(),
        system_directories: all("-isystem").map(Into::into).collect(),
        macros: all("-D").map(|name| MacroOption::Define(name.into())).collect(),
        debug: last("-g").is_some(),
        math_errno: last("-fno-math-errno").is_none(),
        small_code: back.level == Level::Os,
        ..Default::default()
    };
    let extensions = back.extensions.iter().map(|id| &isa.extensions[usize::from(id)]);
    front.target.extensions = extensions.map(|extension| (extension.name.clone(), extension.version)).collect();
    (front.target.abi, front.target.any_address) = (back.abi, back.any_address);

    let path =
        arguments.iter().find(|argument| !argument.starts_with('-')).ok_or_else(|| Diagnostic::error("no file"))?;
    let source = std::fs::read(path).map_err(|cause| Diagnostic::io("read", Path::new(path), &cause))?;
    let mut module = tickrv_cc::compile(Path::new(path), &source, &front)?.product;
    tickrv_ir::optimise(&mut module, &back.ir());
    if last("-emit-ir").is_some() {
        tickrv_ir::legalise(&mut module, &back.ir());
        return Ok(module.to_string());
    }
    tickrv_codegen::generate(module, &back)
}
