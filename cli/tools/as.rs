//! `tickrv as`.

use tickrv_as::{Invocation, STANDARD_INPUT, Source};
use tickrv_diagnostic::Result;

use super::arguments::Arguments;
use super::make_rule;
use crate::{files, render};

pub const HELP: &str = "\
Assemble GNU-syntax RV32 assembly into an ELF object, as GNU as does

Usage: tickrv as [OPTIONS] [FILE]...

With no FILE, or with `-`, it reads standard input.

Options:
  -o FILE                       The object to write [default: a.out]
  -march=ISA                    [default: rv32imf]
  -mabi=ilp32|ilp32f            [default: ilp32f if the ISA has F]
      --extension FILE          Load custom instructions, and enable them
  -I DIR                        Look here for .include and .incbin files
      --defsym NAME=NUMBER      Define an absolute symbol
  -g, --gdwarf-{2,3,4,5}        Describe source lines, unless the text has its own .loc directives
      --debug-prefix-map OLD=NEW
                                Replace the start of paths in line tables
  -mrelax, -mno-relax           Let the linker shorten code, or not [default: -mrelax]
  -fpic, -fno-pic               Make `la` use the global offset table, or not [default: -fno-pic]
  -misa-spec=VERSION            2.2, 20190608 or 20191213: the versions that attributes state
  -march-attr, -mno-arch-attr   Write .riscv.attributes, or only if a directive asks [default: -march-attr]
  -L, --keep-locals             Keep symbols that begin with .L
  -W, --no-warn                 Show no warnings
      --fatal-warnings          Make warnings errors
      --MD FILE                 Write a make rule that names the files read
      --noexecstack             Add an empty .note.GNU-stack section
      @FILE                     Read more arguments from FILE
      --help, --version
";

pub fn main(arguments: &Arguments) -> Result<()> {
    let mut invocation = Invocation::default();
    invocation.add_flags(&arguments.words).map_err(|error| error.with_note("`tickrv as --help` lists the options"))?;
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
    files::write(&output, &object.bytes)
}
