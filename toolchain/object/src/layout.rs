//! Named stretches of bytes at load addresses, and the check that keeps a flat file of them from being absurdly large.

use std::borrow::Cow;
use std::io::{self, Read, Write};

use tickrv_diagnostic::Diagnostic;

/// The widest gap that is padded. A wider one means two memories, not one image.
pub const MAX_GAP: u64 = 64 << 20;

/// A section, or a stretch of a file that has no sections.
#[derive(Clone, Debug)]
pub struct Piece<'a> {
    pub name: Cow<'a, str>,
    pub address: u64,
    pub bytes: Cow<'a, [u8]>,
}

impl Piece<'_> {
    pub fn end(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }
}

/// Splits pieces, sorted by address, wherever a gap is too wide to pad.
pub fn regions<'p, 'a>(pieces: &'p [Piece<'a>]) -> impl Iterator<Item = &'p [Piece<'a>]> {
    let mut end = 0;
    pieces.chunk_by(move |before, after| {
        end = before.end().max(end);
        after.address.saturating_sub(end) <= MAX_GAP
    })
}

/// The error for pieces, sorted by address, that make more than one region.
pub fn far_apart(pieces: &[Piece<'_>]) -> Option<Diagnostic> {
    let mut regions = regions(pieces);
    let (before, after) = (regions.next()?.last()?, regions.next()?.first()?);
    Some(Diagnostic::error(format!(
        "`{}` at {:#x} and `{}` at {:#x} are too far apart for one image: {} bytes of padding would lie between them",
        before.name,
        before.address,
        after.name,
        after.address,
        after.address - before.end(),
    )))
}

pub fn write_padding(out: &mut dyn Write, byte: u8, count: u64) -> io::Result<()> {
    io::copy(&mut io::repeat(byte).take(count), out).map(drop)
}
