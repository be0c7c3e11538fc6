//! `tickrv image`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tickrv_board::MachineFile;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::Program;
use tickrv_object::memory_image::{self, ImageFormat, MemoryImage, Shape};
use tickrv_sim::load_program;
use tickrv_sim::numbers::parse_address;

use crate::{files, render};

/// Write a memory initialisation file for an FPGA
#[derive(clap::Args)]
pub struct Args {
    /// An ELF, flat, Intel HEX, S-record or $readmemh file
    program: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[arg(long)]
    format: Format,
    /// Word 0 is the first word of this machine's memory [default: the one that `run` picks]
    #[arg(long, value_name = "NAME|FILE")]
    machine: Option<String>,
    /// Where a flat image loads [default: the machine's reset address]
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    base: Option<u32>,
    /// Bits in a word: a power of two from 8 to 512
    #[arg(long = "word-bits", value_name = "BITS", default_value = "32", value_parser = word_bytes)]
    word_bytes: usize,
    /// Pad with zeros to this many words [default: end with the program]
    #[arg(long, value_name = "WORDS")]
    depth: Option<u64>,
    /// Write one file for each byte of the word: fw.lane0.mem, fw.lane1.mem, ...
    #[arg(long)]
    byte_lanes: bool,
    /// Write only this byte of each word; 0 is the least significant
    #[arg(long, value_name = "N", conflicts_with = "byte_lanes")]
    lane: Option<usize>,
    /// Write one file for each memory that the program loads into: fw.rom.mem, fw.ram.mem, ...
    #[arg(long)]
    split: bool,
    /// Write only this memory's image
    #[arg(long, value_name = "NAME", conflicts_with = "split")]
    memory: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Raw bytes
    Bin,
    /// For Verilog's $readmemh
    Readmemh,
    /// For Vivado's block memory generator
    Coe,
    /// For Quartus
    Mif,
}

impl From<Format> for ImageFormat {
    fn from(format: Format) -> Self {
        match format {
            Format::Bin => Self::Binary,
            Format::Readmemh => Self::Readmemh,
            Format::Coe => Self::Coe,
            Format::Mif => Self::Mif,
        }
    }
}

fn word_bytes(bits: &str) -> Result<usize, &'static str> {
    let bits = bits.parse().ok().filter(|bits: &usize| bits.is_power_of_two() && (8..=512).contains(bits));
    bits.map(|bits| bits / 8).ok_or("a word has 8, 16, 32, 64, 128, 256 or 512 bits")
}

pub fn main(args: Args) -> Result<ExitCode> {
    let lanes = args.lanes()?;
    let (program, board) = load_program(&args.program, args.machine.as_deref(), args.base)?;
    let in_program = |diagnostic: Diagnostic| diagnostic.in_file(args.program.display().to_string());
    let images = args.images(&program, &board).map_err(in_program)?;
    let machine_file = args.machine.as_deref().filter(|name| !tickrv_board::BUILTIN_NAMES.contains(name));

    // Every file is checked before the first is written.
    let mut outputs = Vec::new();
    for image in &images {
        for &lane in &lanes {
            let path = args.path(image, lane);
            files::check_distinct(&path, machine_file.map(Path::new).into_iter().chain([&*args.program]))?;
            let shape = Shape { format: args.format.into(), word_bytes: args.word_bytes, lane, depth: args.depth };
            outputs.push((path, image.writer(shape).map_err(in_program)?));
        }
    }
    if let Some(warning) = memory_image::entry_warning(&program, &board) {
        render::print(&in_program(warning));
    }
    for (path, write) in outputs {
        files::write_with(&path, write)?;
        if path != args.output {
            render::print(&Diagnostic::note(format!("wrote {}", path.display())));
        }
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    /// One item a file; `None` stands for the whole word.
    fn lanes(&self) -> Result<Vec<Option<usize>>> {
        let (bits, last) = (8 * self.word_bytes, self.word_bytes - 1);
        match self.lane {
            Some(lane) if lane > last => Err(Diagnostic::error(format!("a {bits}-bit word has lanes 0 to {last}"))),
            _ if self.byte_lanes => Ok((0..=last).map(Some).collect()),
            lane => Ok(vec![lane]),
        }
    }

    fn images<'a>(&self, program: &'a Program, board: &'a MachineFile) -> Result<Vec<MemoryImage<'a>>> {
        let mut images = memory_image::memory_images(program, board)?;
        if let Some(wanted) = &self.memory {
            let used = images.iter().map(|image| &*image.memory.name).collect::<Vec<_>>().join("`, `");
            images.retain(|image| image.memory.name == *wanted);
            if images.is_empty() {
                return Err(Diagnostic::error(format!("nothing loads into `{wanted}`; the program is in `{used}`")));
            }
        }
        if self.split {
            return Ok(images);
        }
        let advice = "`--split` writes one file for each region, and `--memory NAME` picks one";
        Ok(vec![memory_image::only_image(images).map_err(|error| error.with_note(advice))?])
    }

    /// The output's name, with the memory and lane before its extension where there may be several.
    fn path(&self, image: &MemoryImage<'_>, lane: Option<usize>) -> PathBuf {
        let memory = self.split.then(|| image.memory.name.clone());
        let lane = lane.filter(|_| self.byte_lanes).map(|lane| format!("lane{lane}"));
        memory.into_iter().chain(lane).fold(self.output.clone(), |path, part| {
            let mut extension = OsString::from(part);
            if let Some(own) = path.extension() {
                extension.extend([".".as_ref(), own]);
            }
            path.with_extension(extension)
        })
    }
}
