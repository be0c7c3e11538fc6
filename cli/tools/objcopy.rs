//! `tickrv objcopy`.

use std::path::PathBuf;

use lexopt::prelude::*;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::Format;
use tickrv_object::objcopy::{AddressChange, Conversion, Input, Options, OutputFormat};

use super::arguments::{Arguments, number, parse_number, usage};
use crate::{files, render};

pub const HELP: &str = "\
Convert a program to a flat, Intel HEX, S-record or Verilog hex file, as GNU objcopy does

Usage: tickrv objcopy -O FORMAT [OPTIONS] INPUT OUTPUT

Options:
  -O, --output-target FORMAT    binary, ihex, srec or verilog
  -I, --input-target FORMAT     elf32-littleriscv, binary, ihex, srec or verilog [default: by content]
  -j, --only-section PATTERN    Copy only these sections; `!PATTERN` makes an exception
  -R, --remove-section PATTERN  Leave these sections out
      --gap-fill BYTE           Fill the gaps between sections
      --pad-to ADDRESS          Pad the last section up to this load address
      --verilog-data-width N    Bytes in a word: 1, 2, 4, 8 or 16 [default: 1]
      --change-addresses N      Add N, which may be negative, to load addresses and the start address
      --change-section-lma PATTERN{=,+,-}N
                                Set or move the load address of these sections
      --set-start ADDRESS       Set the start address
      --reverse-bytes N         Reverse each group of N bytes
      --srec-len N              Data bytes in an S-record [default: 16]
      --srec-forceS3            Write 32-bit addresses in all S-records
  -S, -g, --strip-all, --strip-debug, --strip-unneeded
                                Accepted: these formats hold no symbols
      @FILE                     Read more arguments from FILE
      --help, --version
";

#[derive(Default)]
struct Request {
    paths: Vec<PathBuf>,
    input_format: Option<Format>,
    output_format: Option<OutputFormat>,
    options: Options,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let Request { paths, input_format, output_format, mut options } =
        parse(arguments.parser()).map_err(|error| usage("objcopy", &error))?;
    let [input_path, output_path] = &paths[..] else {
        return Err(usage("objcopy", &"give an input file and an output file; an input is never changed".into()));
    };
    arguments.check_output(output_path, [input_path])?;
    let name = input_path.display().to_string();
    let input = Input::parse(&name, files::read(input_path)?, input_format)?;
    let format = output_format.map_or_else(|| same_format(&input), Ok)?;
    options.srec_header = output_path.as_os_str().as_encoded_bytes().to_vec();

    let conversion = Conversion::new(&input, format, &options).map_err(|error| error.in_file(&name))?;
    conversion.warnings.iter().for_each(|warning| render::print(&warning.clone().in_file(&name)));
    files::write_with(output_path, |out| conversion.write(out))
}

fn same_format(input: &Input) -> Result<OutputFormat> {
    match input.format() {
        Format::Flat => Ok(OutputFormat::Binary),
        Format::IntelHex => Ok(OutputFormat::IntelHex),
        Format::SRecord => Ok(OutputFormat::SRecord),
        Format::Readmemh => Ok(OutputFormat::Verilog),
        Format::Elf => Err(Diagnostic::error("give `-O binary`, `ihex`, `srec` or `verilog`: objcopy writes no ELF")),
    }
}

fn parse(mut parser: lexopt::Parser) -> Result<Request, lexopt::Error> {
    let mut request = Request::default();
    let options = &mut request.options;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('I') | Long("input-target") => request.input_format = Some(parser.value()?.parse_with(input_format)?),
            Short('O') | Long("output-target") => {
                request.output_format = Some(parser.value()?.parse_with(output_format)?);
            }
            Short('j') | Long("only-section") => options.only.push(parser.value()?.string()?),
            Short('R') | Long("remove-section") => options.remove.push(parser.value()?.string()?),
            Long("gap-fill") => options.gap_fill = Some(number(&mut parser)?),
            Long("pad-to") => options.pad_to = Some(number(&mut parser)?),
            Long("verilog-data-width") => options.verilog_width = number(&mut parser)?,
            Long("change-addresses" | "adjust-vma") => options.address_change = parser.value()?.parse_with(distance)?,
            Long("change-section-lma" | "change-section-address" | "adjust-section-vma") => {
                options.section_addresses.push(parser.value()?.parse_with(section_change)?);
            }
            Long("set-start") => options.start = Some(number(&mut parser)?),
            Long("reverse-bytes") => options.reverse_bytes = Some(number(&mut parser)?),
            Long("srec-len") => options.srec_length = number(&mut parser)?,
            Long("srec-forceS3") => options.srec_force_s3 = true,
            Short('S' | 'g') | Long("strip-all" | "strip-debug" | "strip-unneeded") => {}
            Value(path) => request.paths.push(path.into()),
            _ => return Err(argument.unexpected()),
        }
    }
    if ![1, 2, 4, 8, 16].contains(&options.verilog_width) {
        return Err("--verilog-data-width counts bytes, and must be 1, 2, 4, 8 or 16".into());
    }
    if options.reverse_bytes.is_some_and(|group| group == 0 || group % 2 == 1) {
        return Err("--reverse-bytes must be positive and even".into());
    }
    Ok(request)
}

fn input_format(name: &str) -> Result<Format, &'static str> {
    match name {
        "elf32-littleriscv" | "elf32-little" => Ok(Format::Elf),
        "binary" => Ok(Format::Flat),
        "ihex" => Ok(Format::IntelHex),
        "srec" => Ok(Format::SRecord),
        "verilog" => Ok(Format::Readmemh),
        _ => Err("the input formats are elf32-littleriscv, binary, ihex, srec and verilog"),
    }
}

fn output_format(name: &str) -> Result<OutputFormat, &'static str> {
    match name {
        "binary" => Ok(OutputFormat::Binary),
        "ihex" => Ok(OutputFormat::IntelHex),
        "srec" => Ok(OutputFormat::SRecord),
        "verilog" => Ok(OutputFormat::Verilog),
        _ => Err("the output formats are binary, ihex, srec and verilog"),
    }
}

/// A signed number, as the amount that a wrapping addition needs.
fn distance(text: &str) -> Result<u32, &'static str> {
    text.strip_prefix('-').map_or_else(
        || parse_number(text.strip_prefix('+').unwrap_or(text)),
        |magnitude| parse_number(magnitude).map(u32::wrapping_neg),
    )
}

fn section_change(text: &str) -> Result<(String, AddressChange), &'static str> {
    let operator = ['=', '+', '-'].into_iter().find_map(|operator| text.find(operator));
    let (pattern, change) = text.split_at(operator.ok_or("a section's name is followed by `=`, `+` or `-`")?);
    let change = match change.strip_prefix('=') {
        Some(address) => AddressChange::Set(parse_number(address)?),
        None => AddressChange::Add(distance(change)?),
    };
    Ok((pattern.to_owned(), change))
}
