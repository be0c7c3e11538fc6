//! `.loc`, and the line program in `.debug_line`.

use std::collections::BTreeMap;
use std::rc::Rc;

use gimli::*;
use rustc_hash::FxHashMap;

use super::Encode;
use super::files::FileTable;
use crate::assembler::Assembler;
use crate::expression::Value;
use crate::sections::Position;
use crate::source::{Cursor, shown};
use crate::symbols::SymbolId;
use crate::{Fallible, Options};

const LINE_BASE: i8 = -5;
const LINE_RANGE: u8 = 14;
/// How many operands each standard opcode has.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const OPCODE_BASE: u8 = OPERAND_COUNTS.len() as u8 + 1;
/// The longest step that is made with the 16 bits of `DW_LNS_fixed_advance_pc`.
const LONGEST_ADVANCE: u32 = 50_000;

/// Flags that hold for one row, each with the opcode that sets it.
const MARKS: [(&str, DwLns); 3] = [
    ("basic_block", DW_LNS_set_basic_block),
    ("prologue_end", DW_LNS_set_prologue_end),
    ("epilogue_begin", DW_LNS_set_epilogue_begin),
];

#[derive(Clone, Copy)]
struct Row {
    file: u32,
    line: u32,
    column: u32,
    isa: u32,
    discriminator: u32,
    is_statement: bool,
    marks: [bool; 3],
}

impl Default for Row {
    fn default() -> Self {
        Self { file: 1, line: 1, column: 0, isa: 0, discriminator: 0, is_statement: true, marks: [false; 3] }
    }
}

#[derive(Default)]
pub struct Lines {
    pub version: u16,
    /// The names that `.file` gave without a number.
    pub object_files: Vec<Vec<u8>>,
    pub(super) files: FileTable,
    /// While the assembly text itself is being described, the numbers of its files.
    assembly_files: Option<FxHashMap<Rc<str>, u32>>,
    current: Row,
    /// Whether `current` waits for the next instruction.
    pending: bool,
    /// By section.
    rows: BTreeMap<usize, Vec<(Position, Row)>>,
    /// Where the latest row is, and how many rows before it are there too.
    view: (Position, i64),
}

impl Lines {
    pub fn new(options: &Options) -> Self {
        Self { version: options.dwarf_version, assembly_files: options.debug.then(Default::default), ..Self::default() }
    }

    /// A text that numbers its own files describes the source from which it was made.
    pub(super) fn stop_describing_assembly(&mut self) {
        if self.assembly_files.take().is_some() {
            (self.files, self.rows, self.current) = Default::default();
        }
    }
}

impl Assembler<'_> {
    /// `.loc FILE LINE [COLUMN] [OPTION]...`
    pub fn location(&mut self, cursor: &mut Cursor) -> Fallible {
        if self.lines.pending {
            self.add_row();
        }
        let mut row = self.lines.current;
        (row.file, row.line) = (self.number(cursor, "a file's number")?, self.number(cursor, "a line's number")?);
        if !self.lines.files.has(row.file) || self.lines.assembly_files.is_some() {
            return Err(format!("no `.file` has the number {}", row.file));
        }
        if cursor.peek().is_ascii_digit() {
            row.column = self.number(cursor, "a column")?;
        }
        let mut view = None;
        while !cursor.at_end() {
            match &*cursor.name()? {
                b"is_stmt" => row.is_statement = self.constant(cursor)? != 0,
                b"isa" => row.isa = self.number(cursor, "an ISA's number")?,
                b"discriminator" => row.discriminator = self.number(cursor, "a discriminator")?,
                b"view" if matches!(cursor.peek(), b'-' | b'0') => view = self.constant(cursor).map(|_| Some(None))?,
                b"view" => view = Some(Some(cursor.name()?)),
                other => {
                    let mark = MARKS.iter().position(|(name, _)| name.as_bytes() == other);
                    row.marks[mark.ok_or_else(|| format!("unknown option `{}`", shown(other)))?] = true;
                }
            }
        }
        (self.lines.current, self.lines.pending) = (row, true);
        let Some(view) = view else { return Ok(()) };
        self.add_row();
        match view {
            Some(name) => self.assign(&name, Value::number(self.lines.view.1), false)?,
            None => self.lines.view.1 = 0,
        }
        Ok(())
    }

    #[inline]
    pub fn note_instruction_line(&mut self) {
        if self.lines.pending {
            self.add_row();
        } else if self.lines.assembly_files.is_some() {
            self.describe_assembly_line();
        }
    }

    fn describe_assembly_line(&mut self) {
        let (name, line) = self.input.debug_line();
        let Lines { assembly_files: Some(numbers), files, rows, current, .. } = &mut self.lines else { return };
        let next = numbers.len() as u32 + 1;
        let file = *numbers.entry(name.clone()).or_insert(next);
        if file == next && files.define(file, None, &self.options.mapped(name.as_bytes()), None).is_err() {
            return;
        }
        let latest = rows.get(&self.sections.index_of(self.sections.here())).and_then(|rows| rows.last());
        if latest.is_none_or(|(_, row)| (row.file, row.line) != (file, line)) {
            (current.file, current.line) = (file, line);
            self.add_row();
        }
    }

    fn add_row(&mut self) {
        let (here, lines) = (self.sections.here(), &mut self.lines);
        let section = self.sections.index_of(here);
        // GNU as leaves out rows for line 0.
        if self.sections.all[section].is_code() && lines.current.line != 0 {
            lines.view = (here, if lines.view.0 == here && !lines.rows.is_empty() { lines.view.1 + 1 } else { 0 });
            lines.rows.entry(section).or_default().push((here, lines.current));
        }
        (lines.pending, lines.current.discriminator, lines.current.marks) = (false, 0, [false; 3]);
    }

    /// `ends` has the end of each section.
    pub fn write_lines(&mut self, ends: &[Position]) -> Fallible {
        let rows = std::mem::take(&mut self.lines.rows);
        let has_units = self.has_content(".debug_info");
        if rows.is_empty() && (!has_units || self.has_content(".debug_line")) {
            return Ok(());
        }
        let ranges: Vec<(usize, Position)> = rows.keys().map(|&section| (section, ends[section])).collect();
        let name = self.lines.files.first_path();
        let section = self.section_named(".debug_line", "")?;
        let start = self.in_section(section, 0, |this| {
            let start = this.label_here();
            this.with_length(|this| {
                this.write_line_header()?;
                rows.into_iter().try_for_each(|(section, rows)| this.write_sequence(rows, ends[section]))
            })
            .map(|()| start)
        })?;
        if has_units { Ok(()) } else { self.write_unit(&name, start, &ranges) }
    }

    fn has_content(&self, name: &str) -> bool {
        let mut subsections = self.sections.subsections.iter().filter(|subsection| subsection.end.offset > 0);
        subsections.any(|subsection| self.sections.all[subsection.section].key.name == name.as_bytes())
    }

    fn write_line_header(&mut self) -> Fallible {
        self.data(&self.lines.version.to_le_bytes())?;
        if self.lines.version >= 5 {
            // The sizes of an address and of a segment selector.
            self.data(&[4, 0])?;
        }
        self.with_length(|this| {
            // The unit of addresses, the operations in an instruction, and whether rows start as statements.
            this.data(if this.lines.version >= 4 { &[1, 1, 1] } else { &[1, 1] })?;
            this.data(&[LINE_BASE as u8, LINE_RANGE, OPCODE_BASE])?;
            this.data(&OPERAND_COUNTS)?;
            this.write_file_table()
        })
    }

    fn write_sequence(&mut self, mut rows: Vec<(Position, Row)>, end: Position) -> Fallible {
        rows.sort_by_key(|&(position, _)| self.sections.address(position));
        let (mut bytes, mut state, mut latest) = (Vec::new(), Row::default(), None);
        for (position, row) in rows {
            write_changes(&mut bytes, &state, &row);
            let step = i64::from(row.line) - i64::from(state.line);
            let special = u8::try_from(step - i64::from(LINE_BASE)).ok().filter(|&it| it < LINE_RANGE && step != 0);
            let first = latest.is_none();
            if first {
                self.move_to(&mut bytes, &mut latest, position)?;
            }
            if !first || special.is_none() && step != 0 {
                bytes.push(DW_LNS_advance_line.0);
                bytes.signed(step);
            }
            if !first {
                self.move_to(&mut bytes, &mut latest, position)?;
            }
            bytes.push(special.filter(|_| first).map_or(DW_LNS_copy.0, |special| special + OPCODE_BASE));
            state = row;
        }
        self.move_to(&mut bytes, &mut latest, end)?;
        bytes.extend([0, 1, DW_LNE_end_sequence.0]);
        self.data(&bytes)
    }

    fn move_to(&mut self, bytes: &mut Vec<u8>, latest: &mut Option<(u32, SymbolId)>, position: Position) -> Fallible {
        let (address, label) = (self.sections.address(position), self.label_at(position));
        match latest.replace((address, label)).filter(|&(from, _)| address - from <= LONGEST_ADVANCE) {
            Some((_, from)) => {
                bytes.push(DW_LNS_fixed_advance_pc.0);
                self.flush_with(bytes, Value::difference(label, from), 2)
            }
            None => {
                bytes.extend([0, 5, DW_LNE_set_address.0]);
                self.flush_with(bytes, Value::symbol(label), 4)
            }
        }
    }
}

/// Sets all of the next row but its line and address.
fn write_changes(bytes: &mut Vec<u8>, state: &Row, row: &Row) {
    let set = |bytes: &mut Vec<u8>, opcode: DwLns, field: fn(&Row) -> u32| {
        if field(state) != field(row) {
            bytes.push(opcode.0);
            bytes.unsigned(field(row));
        }
    };
    set(bytes, DW_LNS_set_file, |row| row.file);
    set(bytes, DW_LNS_set_column, |row| row.column);
    if row.discriminator != 0 {
        let operand = leb128::write::Leb128::unsigned(row.discriminator.into());
        bytes.extend([0, 1 + operand.len() as u8, DW_LNE_set_discriminator.0].iter().chain(operand.bytes()));
    }
    set(bytes, DW_LNS_set_isa, |row| row.isa);
    bytes.extend((state.is_statement != row.is_statement).then_some(DW_LNS_negate_stmt.0));
    bytes.extend(MARKS.iter().zip(row.marks).filter(|(_, set)| *set).map(|((_, opcode), _)| opcode.0));
}
