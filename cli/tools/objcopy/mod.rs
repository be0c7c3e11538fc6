//! `tickrv objcopy` and `tickrv strip`.

mod flags;

use std::fs::{self, FileTimes};
use std::path::{Path, PathBuf};

use flags::Request;
pub use flags::{OPTIONS, STRIP_OPTIONS};
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::Format;
use tickrv_object::archive::{self, Archive, Member};
use tickrv_object::objcopy::{Conversion, Input, Interleave, Options, OutputFormat, Strip};

use super::arguments::Arguments;
use crate::executable::make_executable;
use crate::{files, render};

pub const ABOUT: &str = "\
Copy an object or a program, with changes or to another format, as GNU objcopy does

Usage: tickrv objcopy [OPTIONS] INPUT [OUTPUT]

Without OUTPUT, INPUT is replaced. In a PATTERN, `*`, `?` and `[a-z]` are wildcards, and a leading `!` makes an exception.
";

pub const STRIP_ABOUT: &str = "\
Remove symbols and debug information, as GNU strip does

Usage: tickrv strip [OPTIONS] FILE...
";

pub fn main(arguments: &Arguments) -> Result<()> {
    let mut request = arguments.parse(&OPTIONS)?;
    request.options.interleave = interleave(&request).map_err(|problem| OPTIONS.usage(problem))?;
    let ([input] | [input, _], Some(output)) = (&request.paths[..], request.paths.last()) else {
        return Err(OPTIONS.usage("give an input file, and at most one output file"));
    };
    request.options.srec_header = output.as_os_str().as_encoded_bytes().to_vec();
    copy(arguments, &request, input, output)
}

pub fn strip(arguments: &Arguments) -> Result<()> {
    let mut request = arguments.parse(&STRIP_OPTIONS)?;
    if request.paths.is_empty() || request.output.is_some() && request.paths.len() > 1 {
        return Err(STRIP_OPTIONS.usage("give files, or one file and `-o`"));
    }
    let Options { strip, symbols, .. } = &mut request.options;
    if *strip == Strip::Nothing && !symbols.discard_locals && !symbols.discard_temporaries && symbols.strip.is_empty() {
        *strip = Strip::All;
    }
    let outcomes =
        request.paths.iter().map(|path| copy(arguments, &request, path, request.output.as_ref().unwrap_or(path)));
    outcomes.filter_map(Result::err).reduce(Diagnostic::with).map_or(Ok(()), Err)
}

fn interleave(request: &Request) -> Result<Option<Interleave>, &'static str> {
    let (period, width) = (request.interleave.unwrap_or(4), request.interleave_width.unwrap_or(1));
    match request.interleave_byte {
        None if request.interleave.is_some() => Err("`--interleave` needs `--byte`"),
        Some(first) if width == 0 || first.saturating_add(width) > period => {
            Err("the bytes that `--byte` and `--interleave-width` choose must lie within `--interleave`")
        }
        first => Ok(first.map(|first| Interleave { period, first, width })),
    }
}

fn copy(arguments: &Arguments, request: &Request, input_path: &Path, output_path: &Path) -> Result<()> {
    let is_flat = request.input_format == Some(Format::Flat);
    let is_needed = |section: &str, flags| request.options.needs_contents(section, flags);
    let bytes = if is_flat { files::read(input_path) } else { tickrv_image::read_needed(input_path, is_needed) }?;
    let name = input_path.display().to_string();
    let metadata = fs::metadata(input_path).map_err(|cause| Diagnostic::io("read", input_path, &cause))?;
    let inputs = || request.files_read.iter().map(PathBuf::as_path).chain([input_path]);
    request.dump_paths.iter().try_for_each(|path| arguments.check_output(path, inputs()))?;
    arguments.check_output(output_path, &request.files_read)?;
    if request.verbose {
        files::print(format!("copy from `{name}' to `{}'\n", output_path.display()).as_bytes())?;
    }
    let mut is_program = false;
    if request.input_format.is_none_or(|format| format == Format::Elf) && archive::is_archive(&bytes) {
        files::write(output_path, &copy_archive(request, &name, &bytes).map_err(|error| error.in_file(&name))?)?;
    } else {
        let input = Input::parse(&name, bytes, request.input_format)?;
        let format = request.output_format.unwrap_or(input.output_format());
        if format != input.output_format() || request.options.interleave.is_some() {
            let advice = "give an output file; an input is replaced only by a whole file of its own format";
            arguments.check_output(output_path, [input_path]).map_err(|error| error.with_note(advice))?;
        }
        let conversion = convert(request, &name, &input, format)?;
        request.dump_paths.iter().zip(&conversion.dumps).try_for_each(|(path, bytes)| files::write(path, bytes))?;
        files::write_with(output_path, |out| conversion.write(out))?;
        is_program = format == OutputFormat::Elf && input.is_program();
    }
    let finish = || {
        if is_program {
            make_executable(output_path)?;
        }
        if request.preserve_dates && output_path.is_file() {
            let times = FileTimes::new().set_accessed(metadata.accessed()?).set_modified(metadata.modified()?);
            fs::File::open(output_path)?.set_times(times)?;
        }
        Ok(())
    };
    finish().map_err(|cause| Diagnostic::io("write", output_path, &cause))
}

fn convert<'a>(request: &'a Request, name: &str, input: &'a Input, format: OutputFormat) -> Result<Conversion<'a>> {
    let conversion = Conversion::new(input, format, &request.options).map_err(|error| error.in_file(name))?;
    conversion.warnings.iter().for_each(|warning| render::print(&warning.clone().in_file(name)));
    Ok(conversion)
}

/// Members that are not ELF stay as they are.
fn copy_archive(request: &Request, name: &str, bytes: &[u8]) -> Result<Vec<u8>> {
    if request.output_format.is_some_and(|format| format != OutputFormat::Elf) || !request.dump_paths.is_empty() {
        return Err(
            Diagnostic::error("an archive can only be copied to an archive").with_note("`ar x` takes its members out")
        );
    }
    let members = Archive::parse(bytes)?.members()?;
    let copy = |member: &Member<'_>| {
        if Format::of(member.bytes) != Some(Format::Elf) {
            return Ok(member.bytes.to_vec());
        }
        let name = format!("{name}({})", member.name());
        let input = Input::parse(&name, member.bytes.to_vec(), Some(Format::Elf))?;
        convert(request, &name, &input, OutputFormat::Elf).map(Conversion::into_bytes)
    };
    let copies: Vec<Vec<u8>> = members.iter().map(copy).collect::<Result<_>>()?;
    archive::write(
        &members.iter().zip(&copies).map(|(it, bytes)| Member { name: it.name, bytes }).collect::<Vec<_>>(),
        true,
    )
}
