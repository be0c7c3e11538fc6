//! Sections as they are filled: known bytes, fragments of unknown size, and fixups of unknown value.

use std::collections::BTreeMap;
use std::sync::Arc;

use object::elf::{self, RelocationType, SectionFlags, SectionType};
use rustc_hash::FxHashMap;
use tickrv_isa::Operand;

use crate::expression::Value;
use crate::instruction::Branch;
use crate::source::{Origin, shown};
use crate::symbols::SymbolId;
use crate::{Fallible, limits};

/// A place in a subsection, which has an address once the fragments before it have sizes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub subsection: u32,
    /// How many known bytes, and how many fragments, come before it.
    pub offset: u32,
    pub fragments: u32,
    /// The offset of the last fragment, or just past the last instruction that the linker may shorten.
    pub run_start: u32,
}

impl Position {
    /// Whether nothing between the two can change in size, here or in the linker.
    pub fn in_run_with(self, other: Self) -> bool {
        (self.subsection, self.fragments, self.run_start) == (other.subsection, other.fragments, other.run_start)
    }
}

/// Which distances between labels count as numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distances {
    /// Those that neither the assembler nor the linker can still change.
    Final,
    /// Also those that the linker's relaxation may shorten.
    AsWritten,
}

pub enum Variable {
    Branch(Branch),
    Align {
        alignment: u32,
        fill: Fill,
        most: u32,
    },
    /// `.org`.
    Advance {
        target: Value,
        fill: u8,
    },
    Space {
        count: Value,
        pattern: Box<[u8]>,
    },
    Leb128 {
        value: Value,
        signed: bool,
    },
}

#[derive(Clone, Copy)]
pub enum Fill {
    Nops,
    /// The low `width` bytes of `value`, over and over.
    Pattern {
        value: u32,
        width: u8,
    },
}

pub struct Fragment {
    pub offset: u32,
    pub variable: Variable,
    pub origin: Origin,
}

pub enum FixupKind {
    /// A number or an address of this many bytes.
    Data(u8),
    /// An instruction's operand. The flag lets the linker relax it.
    Operand(RelocationType, bool),
    /// A distance in an operand whose layout no relocation has.
    Distance(Arc<Operand>),
    /// A relocation to write just as it is.
    Raw(RelocationType),
}

pub struct Fixup {
    pub position: Position,
    pub kind: FixupKind,
    pub value: Value,
    pub origin: Origin,
}

/// One subsection.
#[derive(Default)]
pub struct Subsection {
    pub section: usize,
    /// Empty in a section like `.bss`.
    pub bytes: Vec<u8>,
    pub end: Position,
    pub fragments: Vec<Fragment>,
    pub fixups: Vec<Fixup>,
    /// What to add to an offset after this many fragments to make it an address. Layout fills it in.
    pub shifts: Vec<u32>,
}

/// What the bytes from some position on are, for the mapping symbols that tell a disassembler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Data,
    /// Instructions of the ISA with this index.
    Code(usize),
}

/// What tells sections apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SectionKey {
    pub name: Vec<u8>,
    pub group: Option<SymbolId>,
    /// The symbol whose section it follows, for `SHF_LINK_ORDER`.
    pub linked_to: Option<SymbolId>,
    pub unique: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub kind: SectionType,
    pub flags: SectionFlags,
    pub entry_size: u32,
    pub comdat: bool,
}

pub struct Section {
    pub key: SectionKey,
    pub attributes: Attributes,
    pub alignment: u32,
    pub symbol: SymbolId,
    /// By subsection number. There is always one for 0.
    pub subsections: BTreeMap<u32, u32>,
    pub contents: Vec<(Position, Content)>,
    /// Whether the linker may shorten anything in it.
    pub relaxes: bool,
    /// How often layout has changed it.
    pub sweeps: u32,
}

impl Section {
    pub fn is_code(&self) -> bool {
        self.attributes.flags.contains(elf::SHF_EXECINSTR)
    }

    pub fn has_bytes(&self) -> bool {
        self.attributes.kind != elf::SHT_NOBITS
    }

    pub fn last_subsection(&self) -> u32 {
        *self.subsections.values().next_back().expect("there is always one")
    }

    pub fn refuse_bytes<T>(&self) -> Fallible<T> {
        Err(format!("the section `{}` can hold only zeros", shown(&self.key.name)))
    }
}

#[derive(Default)]
pub struct Sections {
    pub all: Vec<Section>,
    pub subsections: Vec<Subsection>,
    pub by_key: FxHashMap<SectionKey, usize>,
    /// The subsection being filled, the one for `.previous`, and the pairs that `.pushsection` saved.
    pub current: u32,
    pub previous: Option<u32>,
    pub saved: Vec<(u32, Option<u32>)>,
    /// The subsections that `.struct` began, each with its first offset. They are part of no section.
    pub absolute: FxHashMap<u32, i64>,
    pub laid_out: bool,
    /// Known bytes in all subsections.
    pub size: u64,
}

pub const ONLY_SPACE: &str = "after `.struct` there can be only labels, and space of a known size";

pub fn too_much_output<T>() -> Fallible<T> {
    Err(format!("the sections would hold more than {} MiB", limits::OUTPUT_SIZE >> 20))
}

impl Sections {
    pub fn current_subsection(&mut self) -> &mut Subsection {
        &mut self.subsections[self.current as usize]
    }

    pub fn here(&self) -> Position {
        self.subsections[self.current as usize].end
    }

    pub fn index_of(&self, position: Position) -> usize {
        self.subsections[position.subsection as usize].section
    }

    pub fn section(&mut self) -> &mut Section {
        &mut self.all[self.subsections[self.current as usize].section]
    }

    pub fn subsection(&mut self, section: usize, number: u32) -> Fallible<u32> {
        if let Some(&subsection) = self.all[section].subsections.get(&number) {
            return Ok(subsection);
        }
        let subsection = self.add_subsection(section)?;
        self.all[section].subsections.insert(number, subsection);
        Ok(subsection)
    }

    fn add_subsection(&mut self, section: usize) -> Fallible<u32> {
        let subsection = self.subsections.len() as u32;
        let end = Position { subsection, ..Position::default() };
        self.subsections.push(Subsection { section, end, ..Subsection::default() });
        if self.subsections.len() > limits::SECTIONS {
            return Err(format!("there are more than {} sections and subsections", limits::SECTIONS));
        }
        Ok(subsection)
    }

    /// Begins a subsection whose labels are numbers from `start` on. Like `zeros`, a section, it holds no bytes.
    pub fn begin_absolute(&mut self, zeros: usize, start: i64) -> Fallible {
        let subsection = self.add_subsection(zeros)?;
        self.absolute.insert(subsection, start);
        self.switch_to(subsection);
        Ok(())
    }

    /// The location counter, if `.struct` has made it a number.
    pub fn absolute_here(&self) -> Option<i64> {
        self.absolute.get(&self.current).map(|start| start.wrapping_add(self.here().offset.into()))
    }

    pub fn switch_to(&mut self, subsection: u32) {
        self.previous = Some(std::mem::replace(&mut self.current, subsection));
    }

    /// Adds `pattern`, `times` over.
    #[inline]
    pub fn append(&mut self, pattern: &[u8], times: u64) -> Fallible {
        let subsection = &mut self.subsections[self.current as usize];
        let section = &self.all[subsection.section];
        let size = times.saturating_mul(pattern.len() as u64);
        let end = u32::try_from(size.saturating_add(subsection.end.offset.into()));
        if section.has_bytes() {
            if size > limits::OUTPUT_SIZE - self.size {
                return too_much_output();
            }
            self.size += size;
            match times {
                1 => subsection.bytes.extend_from_slice(pattern),
                _ => subsection.bytes.extend(pattern.iter().cycle().take(size as usize)),
            }
        } else if size > 0 && pattern.iter().any(|&byte| byte != 0) {
            return if self.absolute.contains_key(&self.current) {
                Err(ONLY_SPACE.into())
            } else {
                section.refuse_bytes()
            };
        }
        subsection.end.offset = end.map_err(|_| "the section would be larger than 4 GiB")?;
        Ok(())
    }

    pub fn add_fragment(&mut self, variable: Variable, origin: Origin) {
        let subsection = self.current_subsection();
        subsection.fragments.push(Fragment { offset: subsection.end.offset, variable, origin });
        subsection.end.fragments += 1;
        self.end_run(false);
    }

    /// Follows what may change in size. If `relaxes`, it is the linker that may change it.
    pub fn end_run(&mut self, relaxes: bool) {
        self.section().relaxes |= relaxes;
        let end = &mut self.current_subsection().end;
        end.run_start = end.offset;
    }

    /// A fixup for the bytes that come next.
    pub fn add_fixup(&mut self, kind: FixupKind, value: Value, origin: Origin) {
        let subsection = self.current_subsection();
        subsection.fixups.push(Fixup { position: subsection.end, kind, value, origin });
    }

    /// The offset within its section.
    pub fn address(&self, position: Position) -> u32 {
        self.subsections[position.subsection as usize].shifts[position.fragments as usize].wrapping_add(position.offset)
    }

    pub fn distance(&self, from: Position, to: Position, distances: Distances) -> Option<i64> {
        let section = self.index_of(from);
        if section != self.index_of(to) {
            return None;
        }
        if distances == Distances::Final && self.all[section].is_code() && !from.in_run_with(to) {
            return None;
        }
        if (from.subsection, from.fragments) == (to.subsection, to.fragments) {
            return Some(i64::from(to.offset) - i64::from(from.offset));
        }
        self.laid_out.then(|| i64::from(self.address(to)) - i64::from(self.address(from)))
    }
}
