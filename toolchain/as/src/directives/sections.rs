//! Choosing the section to fill.

use std::collections::BTreeMap;

use object::elf::{self, SectionFlags, SectionType};

use crate::Fallible;
use crate::assembler::Assembler;
use crate::sections::{Attributes, Position, Section, SectionKey};
use crate::source::{Cursor, shown};
use crate::symbols::{Definition, Symbol};

const FLAGS: [(u8, SectionFlags); 10] = [
    (b'a', elf::SHF_ALLOC),
    (b'w', elf::SHF_WRITE),
    (b'x', elf::SHF_EXECINSTR),
    (b'M', elf::SHF_MERGE),
    (b'S', elf::SHF_STRINGS),
    (b'G', elf::SHF_GROUP),
    (b'T', elf::SHF_TLS),
    (b'o', elf::SHF_LINK_ORDER),
    (b'R', elf::SHF_GNU_RETAIN),
    (b'e', elf::SHF_EXCLUDE),
];

const TYPES: [(&str, SectionType); 6] = [
    ("progbits", elf::SHT_PROGBITS),
    ("nobits", elf::SHT_NOBITS),
    ("note", elf::SHT_NOTE),
    ("init_array", elf::SHT_INIT_ARRAY),
    ("fini_array", elf::SHT_FINI_ARRAY),
    ("preinit_array", elf::SHT_PREINIT_ARRAY),
];

/// Names that imply a type and flags, also with a dot and more after them.
const SPECIAL: [(&str, SectionType, &str); 17] = [
    (".text", elf::SHT_PROGBITS, "ax"),
    (".data", elf::SHT_PROGBITS, "aw"),
    (".data1", elf::SHT_PROGBITS, "aw"),
    (".rodata", elf::SHT_PROGBITS, "a"),
    (".rodata1", elf::SHT_PROGBITS, "a"),
    (".bss", elf::SHT_NOBITS, "aw"),
    (".gnu.linkonce.b", elf::SHT_NOBITS, "aw"),
    (".noinit", elf::SHT_NOBITS, "aw"),
    (".persistent", elf::SHT_PROGBITS, "aw"),
    (".tdata", elf::SHT_PROGBITS, "awT"),
    (".tbss", elf::SHT_NOBITS, "awT"),
    (".init_array", elf::SHT_INIT_ARRAY, "aw"),
    (".fini_array", elf::SHT_FINI_ARRAY, "aw"),
    (".preinit_array", elf::SHT_PREINIT_ARRAY, "aw"),
    (".note.GNU-stack", elf::SHT_PROGBITS, ""),
    (".note", elf::SHT_NOTE, ""),
    (".got", elf::SHT_PROGBITS, "aw"),
];

fn flags(letters: &[u8]) -> Fallible<SectionFlags> {
    letters.iter().try_fold(SectionFlags::default(), |all, letter| {
        let known = FLAGS.iter().find(|(known, _)| known == letter);
        Ok(all | known.ok_or_else(|| format!("unknown section flag `{}`", letter.escape_ascii()))?.1)
    })
}

/// The attributes of a new section, from those that were written and those that its name implies.
fn completed(name: &[u8], mut attributes: Attributes) -> Fallible<Attributes> {
    let is_named = |prefix: &str| matches!(name.strip_prefix(prefix.as_bytes()), Some([] | [b'.', ..]));
    let (kind, letters) = match SPECIAL.iter().find(|(prefix, ..)| is_named(prefix)) {
        Some(&(_, kind, letters)) => (kind, letters),
        None => (elf::SHT_PROGBITS, if matches!(name, b".init" | b".fini") { "ax" } else { "" }),
    };
    let is_array = matches!(kind, elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY | elf::SHT_PREINIT_ARRAY);
    if attributes.kind == elf::SHT_NULL || is_array {
        attributes.kind = kind;
    }
    if is_array {
        attributes.entry_size = 4;
    }
    // Flags that go beyond the implied ones replace them.
    let implied = flags(letters.as_bytes())?;
    if (implied | flags(b"MSoRe")?).contains(attributes.flags) {
        attributes.flags |= implied;
    }
    Ok(attributes)
}

impl Assembler<'_> {
    pub fn add_first_sections(&mut self) -> Fallible {
        for name in [".text", ".data", ".bss"] {
            self.section_named(name, "")?;
        }
        self.sections.all[0].alignment = if self.arch().compressed { 2 } else { 4 };
        Ok(())
    }

    /// The index of a section, which gets the flags `letters` if it is new.
    pub fn section_named(&mut self, name: &str, letters: &str) -> Fallible<usize> {
        let key = SectionKey { name: name.into(), ..SectionKey::default() };
        let flags = flags(letters.as_bytes())?;
        let entry_size = u32::from(flags.contains(elf::SHF_STRINGS));
        match self.sections.by_key.get(&key) {
            Some(&index) => Ok(index),
            None => self.add_section(key, Attributes { flags, entry_size, ..Attributes::default() }),
        }
    }

    fn add_section(&mut self, key: SectionKey, attributes: Attributes) -> Fallible<usize> {
        let attributes = completed(&key.name, attributes)?;
        let start = Position { subsection: self.sections.subsections.len() as u32, ..Position::default() };
        let definition = Definition::Label(start);
        let symbol = self.symbols.add(Symbol { definition, kind: elf::STT_SECTION, ..Symbol::default() });
        let index = self.sections.all.len();
        self.sections.by_key.insert(key.clone(), index);
        let (subsections, contents) = (BTreeMap::new(), Vec::new());
        self.sections.all.push(Section {
            key,
            attributes,
            alignment: 1,
            symbol,
            subsections,
            contents,
            relaxes: false,
            sweeps: 0,
        });
        self.sections.subsection(index, 0)?;
        Ok(index)
    }

    /// Runs `fill` in another section, unseen by `.previous`.
    pub fn in_section<T>(
        &mut self,
        section: usize,
        subsection: u32,
        fill: impl FnOnce(&mut Self) -> Fallible<T>,
    ) -> Fallible<T> {
        let subsection = self.sections.subsection(section, subsection)?;
        let outer = std::mem::replace(&mut self.sections.current, subsection);
        let outcome = fill(self);
        self.sections.current = outer;
        outcome
    }

    pub(super) fn usual_section(&mut self, name: &[u8], cursor: &mut Cursor) -> Fallible {
        let section = self.section_named(&String::from_utf8_lossy(name), "")?;
        self.subsection(section, cursor)
    }

    pub(super) fn subsection(&mut self, section: usize, cursor: &mut Cursor) -> Fallible {
        let number = if cursor.at_end() { 0 } else { self.number(cursor, "a subsection's number")? };
        let subsection = self.sections.subsection(section, number)?;
        self.sections.switch_to(subsection);
        Ok(())
    }

    /// `.section NAME[, "FLAGS"[, @TYPE][, SIZE][, SYMBOL][, GROUP[, comdat]][, unique, N]]`. After the name,
    /// `.pushsection` may have a subsection.
    pub(super) fn section(&mut self, cursor: &mut Cursor, push: bool) -> Fallible {
        let mut key = SectionKey { name: loose_name(cursor)?, ..SectionKey::default() };
        let (mut subsection, mut written) = (0, Attributes::default());
        let mut more = cursor.eat(b',');
        if more && push && cursor.peek().is_ascii_digit() {
            subsection = self.number(cursor, "a subsection's number")?;
            more = cursor.eat(b',');
        }
        if more {
            written = self.section_attributes(cursor, &mut key)?;
        }
        let section = match self.sections.by_key.get(&key) {
            Some(&index) => {
                let first = self.sections.all[index].attributes.flags;
                if written.flags != SectionFlags::default() && !first.contains(written.flags) {
                    let message = format!("`{}` keeps the flags that it was first given", shown(&key.name));
                    self.warn(message, self.input.origin);
                }
                index
            }
            None => self.add_section(key, written)?,
        };
        let subsection = self.sections.subsection(section, subsection)?;
        if push {
            self.sections.saved.push((self.sections.current, self.sections.previous));
        }
        self.sections.switch_to(subsection);
        Ok(())
    }

    fn section_attributes(&mut self, cursor: &mut Cursor, key: &mut SectionKey) -> Fallible<Attributes> {
        let mut letters = cursor.string()?;
        let inherits_group = letters.extract_if(.., |&mut letter| letter == b'?').count() > 0;
        let mut written = Attributes { flags: flags(&letters)?, ..Attributes::default() };
        let mut ahead = *cursor;
        if ahead.eat(b',') && (ahead.eat(b'@') || ahead.eat(b'%') || ahead.peek() == b'"') {
            *cursor = ahead;
            written.kind = self.section_type(cursor)?;
        }
        if written.flags.contains(elf::SHF_MERGE) {
            cursor.expect(b',').or_else(|_| cursor.expected("the size of an entry"))?;
            written.entry_size = self.number(cursor, "the size of an entry")?;
        }
        if written.flags.contains(elf::SHF_LINK_ORDER) && cursor.eat(b',') && !cursor.eat_word("0") {
            key.linked_to = Some(self.symbols.named(&cursor.name()?, self.input.origin));
        }
        if written.flags.contains(elf::SHF_GROUP) {
            cursor.expect(b',').or_else(|_| cursor.expected("the name of a group"))?;
            key.group = Some(self.symbols.named(&loose_name(cursor)?, self.input.origin));
            written.comdat = cursor.eat_word_after(b',', "comdat");
        } else if inherits_group
            && let current = self.sections.section()
            && current.key.group.is_some()
        {
            (key.group, written.comdat) = (current.key.group, current.attributes.comdat);
            written.flags |= elf::SHF_GROUP;
        }
        if cursor.eat_word_after(b',', "unique") {
            cursor.expect(b',')?;
            key.unique = Some(self.number(cursor, "a section's number")?);
        }
        Ok(written)
    }

    fn section_type(&mut self, cursor: &mut Cursor) -> Fallible<SectionType> {
        if cursor.peek().is_ascii_digit() {
            return self.number(cursor, "a section's type").map(SectionType);
        }
        let name = cursor.name()?;
        let known = TYPES.iter().find(|(known, _)| *known.as_bytes() == *name);
        Ok(known.ok_or_else(|| format!("unknown section type `{}`", shown(&name)))?.1)
    }

    pub(super) fn absolute_section(&mut self, cursor: &mut Cursor) -> Fallible {
        let start = if cursor.at_end() { 0 } else { self.constant(cursor)? };
        let zeros = self.section_named(".bss", "")?;
        self.sections.begin_absolute(zeros, start)
    }

    pub(super) fn pop_section(&mut self) -> Fallible {
        let sections = &mut self.sections;
        (sections.current, sections.previous) = sections.saved.pop().ok_or("this has no `.pushsection`")?;
        Ok(())
    }

    pub(super) fn previous_section(&mut self) -> Fallible {
        self.sections.switch_to(self.sections.previous.ok_or("no section came before this one")?);
        Ok(())
    }

    pub(super) fn identify(&mut self, cursor: &mut Cursor) -> Fallible {
        let section = self.section_named(".comment", "MS")?;
        self.in_section(section, 0, |this| {
            if this.sections.here().offset == 0 {
                this.data(&[0])?;
            }
            this.strings(cursor, 1, true)
        })
    }
}

/// A section's or a group's name, which may hold any punctuation.
fn loose_name(cursor: &mut Cursor) -> Fallible<Vec<u8>> {
    match cursor.peek() {
        b'"' => cursor.c_string(),
        b',' | 0 => cursor.expected("a name"),
        _ => Ok(cursor.take_until(|byte| matches!(byte, b',' | 0) || byte.is_ascii_whitespace()).to_vec()),
    }
}
