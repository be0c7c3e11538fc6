//! `tickrv as`.

use tickrv_as::{Invocation, STANDARD_INPUT, Source};
use tickrv_diagnostic::Result;

use super::arguments::Arguments;
use crate::{files, make_rule, render};

pub const ABOUT: &str = "\
Assemble GNU-syntax RV32 assembly into an ELF object, as GNU as does

Usage: tickrv as [OPTIONS] [FILE]...

With no FILE, or with `-`, it reads standard input.
";

pub fn main(arguments: &Arguments) -> Result<()> {
    let mut invocation = Invocation::default();
    invocation.add_flags(&arguments.words)?;
    let output = invocation.output.take().unwrap_or_else(|| "a.out".into());
    if invocation.inputs.is_empty() {
        invocation.inputs.push(STANDARD_INPUT.into());
    }
    let (isa, added) = tickrv_sim::extensions::load(&invocation.extensions)?;
    invocation.options.extensions = added;
    let sources = invocation.inputs.iter().map(|path| Source::read(path)).collect::<Result<_>>()?;
    let object = invocation.assemble(&isa, sources)?;
    files::print(&object.printed)?;
    object.warnings.iter().for_each(render::print);

    let mut inputs = [invocation.inputs, invocation.extensions, object.files_read].concat();
    inputs.retain(|path| path.as_os_str() != STANDARD_INPUT);
    arguments.check_output(&output, &inputs)?;
    if let Some(path) = &invocation.rule {
        arguments.check_output(path, &inputs)?;
        files::write(path, make_rule::rule(&make_rule::quoted(&output), &inputs).as_bytes())?;
    }
    if let Some(path) = &invocation.listing_file {
        arguments.check_output(path, &inputs)?;
        files::write(path, object.listing.as_bytes())?;
    }
    files::write(&output, &object.bytes)
}
