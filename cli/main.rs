//! The `tickrv` command: one module a subcommand. All printing and exiting happens in this package.

mod build;
mod core;
mod executable;
mod extension;
mod files;
mod image;
mod interrupt;
mod keyboard;
mod machine;
mod make_rule;
mod manual;
mod model;
mod nbody;
mod opt;
mod reduce;
mod render;
mod run;
mod status;
mod streams;
mod test;
mod tools;
mod trace;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// A cycle-counting RV32IMF simulator and bare-metal toolchain
#[derive(Parser)]
#[command(name = "tickrv", version)]
enum Command {
    Nbody(nbody::Args),
    Model(model::Args),
    Build(Box<build::Args>),
    Run(run::Args),
    Image(image::Args),
    Test(test::Args),
    Trace(trace::Args),
    Core(core::Args),
    Completions(manual::Completions),
    Man(manual::Man),
    Opt(opt::Args),
    Reduce(reduce::Args),
    Extension(extension::Args),
    Machine(machine::Args),
    #[command(flatten)]
    Tool(tools::Tool),
}

fn main() -> ExitCode {
    // The GNU-style tools parse their own flags, and may be called through a link.
    if let Some(status) = tools::run_if_named(std::env::args_os()).or_else(test::worker::serve_if_asked) {
        return status;
    }
    let mut words: Vec<_> = std::env::args_os().collect();
    if words.get(1).is_some_and(|word| word == "build") {
        let rest = build::separate(words.split_off(2));
        words.extend(rest);
    }
    let outcome = match Command::parse_from(words) {
        Command::Nbody(args) => nbody::main(args),
        Command::Model(args) => model::main(args),
        Command::Build(args) => build::main(*args),
        Command::Run(args) => run::main(args),
        Command::Image(args) => image::main(args),
        Command::Test(args) => test::main(args),
        Command::Core(args) => core::main(args),
        Command::Trace(args) => trace::main(args),
        Command::Completions(args) => args.print(Command::command()),
        Command::Man(args) => args.print(Command::command()),
        Command::Opt(args) => opt::main(args),
        Command::Reduce(args) => reduce::main(args),
        Command::Extension(args) => extension::main(args),
        Command::Machine(args) => machine::main(args),
        Command::Tool(tool) => Ok(tools::main(tool)),
    };
    outcome.unwrap_or_else(|error| {
        render::print(&error);
        ExitCode::from(status::BAD_INPUT)
    })
}
