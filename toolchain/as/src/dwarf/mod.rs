//! Line tables and call-frame information.
//!
//! Both are written after layout, but the linker will still shorten code. So every distance that it may change is a
//! pair of relocations, and has a field that stays wide enough.

mod files;
mod frame_directives;
mod frames;
mod lines;
mod unit;

use gimli::leb128::write::Leb128;

use crate::Fallible;
use crate::assembler::Assembler;
use crate::expression::Value;
use crate::sections::Position;
use crate::symbols::{Definition, SymbolId};
pub use frames::Frames;
pub use lines::Lines;

/// Bytes under construction.
trait Encode {
    fn unsigned(&mut self, value: impl Into<u64>);
    fn signed(&mut self, value: i64);
    fn c_string(&mut self, text: &[u8]);
}

impl Encode for Vec<u8> {
    fn unsigned(&mut self, value: impl Into<u64>) {
        self.extend_from_slice(Leb128::unsigned(value.into()).bytes());
    }

    fn signed(&mut self, value: i64) {
        self.extend_from_slice(Leb128::signed(value).bytes());
    }

    fn c_string(&mut self, text: &[u8]) {
        self.extend(text.iter().chain(&[0]));
    }
}

impl Assembler<'_> {
    fn label_at(&mut self, position: Position) -> SymbolId {
        self.symbols.nameless(Definition::Label(position))
    }

    /// Emits what `bytes` has gathered, then `value` in `size` bytes.
    fn flush_with(&mut self, bytes: &mut Vec<u8>, value: Value, size: u8) -> Fallible {
        self.data(bytes)?;
        bytes.clear();
        self.datum(value, size)
    }

    /// Emits what `fill` emits, after its length in 4 bytes.
    fn with_length(&mut self, fill: impl FnOnce(&mut Self) -> Fallible) -> Fallible {
        let (end, start) = (self.symbols.nameless(Definition::Undefined), self.label_here());
        self.datum(Value { offset: -4, ..Value::difference(end, start) }, 4)?;
        fill(self)?;
        self.symbols[end].definition = Definition::Label(self.sections.here());
        Ok(())
    }
}
