//! `tickrv ld`.

use std::path::Path;

use tickrv_diagnostic::Result;
use tickrv_ld::Invocation;

use super::arguments::Arguments;
use crate::executable::write_program;
use crate::{files, make_rule, render};

pub const ABOUT: &str = "\
Link objects and archives into a program, as GNU ld does

Usage: tickrv ld [OPTIONS] FILE...

A long option may begin with one dash or two.
";

pub fn main(arguments: &Arguments) -> Result<()> {
    let mut invocation = Invocation::default();
    invocation.add_flags(&arguments.words)?;
    files::print(invocation.answers.as_bytes())?;
    let only_asks = invocation.only_answers || !invocation.answers.is_empty() && invocation.options.inputs.is_empty();
    if only_asks { Ok(()) } else { link(arguments, &invocation) }
}

/// Links, and writes and prints all that `invocation` asks for.
fn link(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    let linked = tickrv_ld::link(&invocation.options)?;
    linked.warnings.iter().for_each(render::print);
    let output = invocation.output.as_deref().or(linked.output_name.as_deref()).unwrap_or(Path::new("a.out"));
    let (map, printed) = invocation.reports(&linked);
    let check = |path: &Path| arguments.check_output(path, &linked.files_read);
    if let Some(path) = &invocation.rule {
        check(path)?;
        files::write(path, make_rule::with_empty_rules(output, &linked.files_read).as_bytes())?;
    }
    write_program(output, &linked.elf, invocation.map_file.as_deref().map(|path| (path, map.as_str())), check)?;
    files::print(printed.as_bytes())
}
