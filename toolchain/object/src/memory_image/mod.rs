//! What each memory of a machine holds at reset, as files for FPGA tools: words as the CPU reads them, counted from
//! the memory's first.

mod formats;

use std::io::{self, Write};

use tickrv_board::{MachineFile, MappedMemory};
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::{Program, Segment};

use crate::layout::{self, MAX_GAP, Piece};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageFormat {
    Binary,
    Readmemh,
    /// AMD (Xilinx) coefficient file.
    Coe,
    /// Altera (Intel) memory initialisation file.
    Mif,
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub format: ImageFormat,
    /// A power of two.
    pub word_bytes: usize,
    /// Write only this byte of each word, counting from the lowest address.
    pub lane: Option<usize>,
    /// Write exactly this many words, rather than stopping after the program's last.
    pub depth: Option<u64>,
}

/// The part of a program that loads into one memory.
pub struct MemoryImage<'a> {
    pub memory: &'a MappedMemory,
    /// By address; at least one.
    pieces: Vec<Piece<'a>>,
}

/// Sorts a placed program's bytes into the machine's memories. Those that get none are left out.
pub fn memory_images<'a>(program: &'a Program, board: &'a MachineFile) -> Result<Vec<MemoryImage<'a>>> {
    let pieces = pieces(program);
    let mut images: Vec<MemoryImage<'a>> = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        // A section may run on from one memory into an adjacent one.
        let mut address = piece.address;
        while address < piece.end() {
            let memory = memory_at(board, address).ok_or_else(|| misfit(program, board, &pieces[..=index], address))?;
            let end = piece.end().min(memory.end());
            let part = Piece { name: piece.name.clone(), address, bytes: stored(program, address, end).into() };
            match images.last_mut().filter(|image| image.memory == memory) {
                Some(image) => image.pieces.push(part),
                None => images.push(MemoryImage { memory, pieces: vec![part] }),
            }
            address = end;
        }
    }
    // Zeros are not in the image, but the program does not fit unless they do.
    for segment in program.segments.iter().filter(|segment| segment.zero_fill > 0) {
        let range = segment.range();
        if let (Some(memory), None) = (memory_at(board, range.start), memory_at(board, range.end - 1)) {
            return Err(too_large(program, board, memory));
        }
    }
    if images.is_empty() {
        return Err(Diagnostic::error("the program has no contents to put in an image"));
    }
    Ok(images)
}

/// The image of a program that loads into one memory.
pub fn only_image(mut images: Vec<MemoryImage<'_>>) -> Result<MemoryImage<'_>> {
    if let [first, second, ..] = &images[..] {
        let [first, second] = [first, second].map(|image| {
            format!("`{}` loads into `{}` at {:#x}", image.pieces[0].name, image.memory.name, image.pieces[0].address)
        });
        return Err(Diagnostic::error(format!("{first} and {second}, but an image is of one memory")));
    }
    images.pop().ok_or_else(|| Diagnostic::error("there is no image"))
}

/// The flat image whose first byte is at the machine's reset address, which is where `run` loads one.
pub fn flat_image(program: &Program, board: &MachineFile) -> Result<Vec<u8>> {
    let image = only_image(memory_images(program, board)?)?;
    let (reset, first) = (u64::from(board.reset.pc), &image.pieces[0]);
    if first.address < reset {
        let (name, address) = (&first.name, first.address);
        return Err(Diagnostic::error(format!("`{name}` loads at {address:#x}, below the reset address {reset:#x}")));
    }
    image.check_dense(reset)?;
    let mut flat = Vec::new();
    for piece in &image.pieces {
        flat.resize((piece.address - reset) as usize, 0);
        flat.extend_from_slice(&piece.bytes);
    }
    Ok(flat)
}

/// An image does not record where to start, so the program has to start where the core does.
pub fn entry_warning(program: &Program, board: &MachineFile) -> Option<Diagnostic> {
    let entry = program.entry.filter(|&entry| entry != board.reset.pc)?;
    let (name, reset) = (&board.name, board.reset.pc);
    Some(Diagnostic::warning(format!("the program's entry point is {entry:#x}, but `{name}` starts at {reset:#x}")))
}

impl MemoryImage<'_> {
    /// Checks that the image can take this shape, and returns what writes it.
    pub fn writer(&self, shape: Shape) -> Result<impl Fn(&mut dyn Write) -> io::Result<()>> {
        let (name, word_bytes) = (&self.memory.name, shape.word_bytes as u64);
        let used = self.pieces.last().map_or(0, Piece::end) - u64::from(self.memory.base);
        let capacity = self.memory.size.div_ceil(word_bytes);
        match shape.depth {
            Some(depth) if depth > capacity => {
                let bits = 8 * word_bytes;
                return Err(Diagnostic::error(format!("`{name}` holds {capacity} words of {bits} bits, not {depth}")));
            }
            Some(depth) if used > depth * word_bytes => {
                let excess = used - depth * word_bytes;
                return Err(Diagnostic::error(format!("the image is {excess} bytes too large for {depth} words")));
            }
            _ => {}
        }
        if matches!(shape.format, ImageFormat::Binary | ImageFormat::Coe) {
            self.check_dense(self.memory.base.into())?;
        }
        Ok(move |out: &mut dyn Write| formats::write(out, self, shape))
    }

    /// Refuses gaps too wide for a file that has no addresses and starts at `start`.
    fn check_dense(&self, start: u64) -> Result<()> {
        let advice =
            "describe each region as a memory in a machine file, and `--split` writes one file for each region";
        if let Some(error) = layout::far_apart(&self.pieces) {
            return Err(error.with_note(advice));
        }
        let Piece { name, address, .. } = &self.pieces[0];
        if address - start > MAX_GAP {
            let gap = address - start;
            let message = format!("`{name}` at {address:#x} is too far from {start:#x}: {gap} zeros would precede it");
            return Err(Diagnostic::error(message).with_note(advice));
        }
        Ok(())
    }
}

fn memory_at(board: &MachineFile, address: u64) -> Option<&MappedMemory> {
    board.memories.iter().find(|memory| (memory.base.into()..memory.end()).contains(&address))
}

/// The program's bytes from `start` to `end`, which lie in one segment.
fn stored(program: &Program, start: u64, end: u64) -> &[u8] {
    let segment = &program.segments[program.segments.partition_point(|it| u64::from(it.address) <= start) - 1];
    let base = u64::from(segment.address);
    &segment.bytes[(start - base) as usize..(end - base) as usize]
}

/// The bytes that `run` would load, cut and named at the starts of sections.
fn pieces(program: &Program) -> Vec<Piece<'_>> {
    let mut sections: Vec<(u64, &str)> =
        program.sections().iter().filter(|it| it.is_loaded()).map(|it| (it.load_address.into(), &*it.name)).collect();
    sections.sort_by_key(|&(address, _)| address);
    let mut pieces = Vec::new();
    for range in program.segments.iter().map(Segment::stored) {
        let mut address = range.start;
        while address < range.end {
            let (before, after) = sections.split_at(sections.partition_point(|&(start, _)| start <= address));
            let end = after.first().map_or(range.end, |&(start, _)| start.min(range.end));
            let name = before.last().map_or("data", |&(_, name)| name);
            pieces.push(Piece { name: name.into(), address, bytes: stored(program, address, end).into() });
            address = end;
        }
    }
    pieces
}

/// The error for `address`, which is in the last of `pieces` and in no memory.
fn misfit(program: &Program, board: &MachineFile, pieces: &[Piece<'_>], address: u64) -> Diagnostic {
    let below = board.memories.iter().filter(|memory| memory.end() <= address).max_by_key(|memory| memory.base);
    let name = pieces.last().map_or("", |piece| &piece.name);
    let outside = format!("`{name}` reaches {address:#x}, where `{}` has no memory", board.name);
    if let Some(error) = layout::far_apart(&pieces[pieces.len().saturating_sub(2)..]) {
        let advice = "with a machine that has both memories, `--split` writes one file for each region";
        return error.with_note(outside).with_note(advice);
    }
    match below.filter(|memory| pieces[0].address < memory.end()) {
        Some(memory) => too_large(program, board, memory).with_note(outside),
        None => board.memories.iter().fold(Diagnostic::error(outside), |error, memory| {
            error.with_note(format!("`{}` spans {:#x} to {:#x}", memory.name, memory.base, memory.end() - 1))
        }),
    }
}

/// Counts everything that starts in `memory` or shortly after it, up to the next memory.
fn too_large(program: &Program, board: &MachineFile, memory: &MappedMemory) -> Diagnostic {
    let next = board.memories.iter().map(|it| u64::from(it.base)).filter(|&base| base >= memory.end()).min();
    let mut end = memory.end();
    for range in program.segments.iter().map(Segment::range) {
        if range.start <= end + MAX_GAP && next.is_none_or(|next| range.start < next) {
            end = end.max(range.end);
        }
    }
    let (name, size, base, excess) = (&memory.name, memory.size, memory.base, end - memory.end());
    Diagnostic::error(format!("the program is {excess} bytes too large for `{name}`, {size} bytes at {base:#x}"))
}
