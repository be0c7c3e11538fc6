//! `-r`: writes the link as one object. Relocations and symbols are carried over, with offsets in the joined sections.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use elf::abi;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_object::editable::{self, Contents, Definition, EditableElf};
use tickrv_object::is_temporary;

use super::MAX_FILE_SIZE;
use crate::input::{GlobalId, ObjectId, Properties, SHF_GNU_RETAIN, SectionId, Symbol, SymbolSection};
use crate::layout::{Base, OutputId};
use crate::{Link, Strip};

/// The object so far, and where the link's parts are in it.
struct Writer<'l, 'a> {
    link: &'l Link<'a>,
    elf: EditableElf<'a>,
    outputs: SecondaryMap<OutputId, Option<usize>>,
    /// For each input section, the one that holds it. Section `n` has symbol `n`.
    inputs: SecondaryMap<SectionId, Option<usize>>,
    /// By object and index.
    locals: PrimaryMap<ObjectId, Vec<Option<u32>>>,
    globals: SecondaryMap<GlobalId, Option<usize>>,
}

impl<'a> Link<'a> {
    pub(crate) fn write_relocatable(&mut self, abi_flags: u32) -> Result<Vec<u8>> {
        let mut elf = EditableElf::relocatable();
        let (mut outputs, mut inputs) = (SecondaryMap::with_default(None), SecondaryMap::with_default(None));
        let mut room = MAX_FILE_SIZE;
        for id in self.layout.in_order().collect::<Vec<_>>() {
            let output = &self.layout.outputs[id];
            if output.is_in_file() || output.inputs().next().is_some() {
                outputs[id] = Some(elf.sections.len());
                output.inputs().for_each(|input| inputs[input] = outputs[id]);
                elf.sections.push(self.joined_section(id, &mut room)?);
            }
        }
        let globals = SecondaryMap::with_default(None);
        let mut writer = Writer { link: self, elf, outputs, inputs, locals: PrimaryMap::new(), globals };
        writer.add_other_sections();
        writer.add_locals();
        writer.add_globals();
        writer.complete_groups()?;
        self.layout
            .outputs
            .values()
            .flat_map(|output| output.inputs())
            .try_for_each(|id| writer.add_relocations(id))?;

        let mut elf = writer.elf;
        let is_gnu = elf.sections.iter().any(|it| it.has(SHF_GNU_RETAIN))
            || elf.symbols.iter().any(|it| it.binding == abi::STB_GNU_UNIQUE);
        (elf.flags, elf.os_abi) = (abi_flags, if is_gnu { abi::ELFOSABI_GNU } else { abi::ELFOSABI_NONE });
        elf.write()
    }

    fn joined_section(&mut self, id: OutputId, room: &mut u64) -> Result<editable::Section<'a>> {
        let output = &self.layout.outputs[id];
        let (name, header) = (output.name, self.section_header(output));
        let retained = output.inputs().fold(0, |flags, input| flags | self.sections[input].flags & SHF_GNU_RETAIN);
        let address = if output.description.name.is_some() { output.address as u32 } else { 0 };
        let too_large = || Diagnostic::error(format!("with section `{name}`, the output would be too large"));
        let contents = if output.properties.has(Properties::CONTENTS) {
            *room = room.checked_sub(output.size).ok_or_else(too_large)?;
            let mut bytes = vec![0; output.size as usize];
            self.write_section(id, &mut bytes, &mut Vec::new())?;
            Contents::Bytes(bytes.into())
        } else {
            Contents::Zeros(output.size.try_into().map_err(|_| too_large())?)
        };
        Ok(editable::Section {
            name: name.into(),
            kind: header.sh_type.0,
            flags: header.sh_flags.0 as u32 | retained,
            address,
            alignment: self.layout.outputs[id]
                .inputs()
                .map(|it| self.sections[it].alignment)
                .fold(header.sh_addralign, u64::max) as u32,
            entry_size: header.sh_entsize as u32,
            contents,
            ..editable::Section::default()
        })
    }
}

impl<'a> Writer<'_, 'a> {
    /// Groups and the note on the stack; and the links between sections, and their symbols.
    fn add_other_sections(&mut self) {
        let (link, sections) = (self.link, &mut self.elf.sections);
        for group in
            link.groups.iter().filter(|it| it.members.iter().any(|&member| link.sections[member].output().is_some()))
        {
            self.inputs[group.section] = Some(sections.len());
            sections.push(editable::Section {
                kind: abi::SHT_GROUP,
                alignment: 4,
                entry_size: 4,
                ..editable::Section::new(".group", 0, &[])
            });
        }
        if let Some(is_executable) = link.executable_stack() {
            sections.push(editable::Section::new(
                ".note.GNU-stack",
                if is_executable { abi::SHF_EXECINSTR } else { 0 },
                &[],
            ));
        }
        for (id, section) in &link.sections {
            if let Some((index, other)) = self.inputs[id].zip(section.linked_to.and_then(|other| self.inputs[other])) {
                sections[index].link = Some(other);
                sections[index].flags |= abi::SHF_LINK_ORDER;
            }
        }
        let symbol = |index| editable::Symbol {
            kind: abi::STT_SECTION,
            definition: Definition::Section(index),
            ..Default::default()
        };
        self.elf.symbols.extend((0..sections.len()).map(symbol));
    }

    /// None if its section is not in the output.
    fn converted(&self, name: &'a [u8], symbol: &Symbol) -> Option<editable::Symbol<'a>> {
        let (definition, value) = match symbol.section {
            SymbolSection::Undefined => (Definition::Undefined, 0),
            SymbolSection::Absolute => (Definition::Absolute, symbol.value),
            SymbolSection::Common => (Definition::Common, symbol.value),
            SymbolSection::Section(holder) => {
                (Definition::Section(self.inputs[holder]?), self.offset(holder, symbol.value))
            }
        };
        let Symbol { size, kind, binding, other, .. } = *symbol;
        Some(editable::Symbol { name: name.into(), value, size, kind, binding, other, definition, is_removed: false })
    }

    fn offset(&self, section: SectionId, offset: u32) -> u32 {
        let section = &self.link.sections[section];
        section.shifted(offset).wrapping_add(section.offset as u32)
    }

    fn add(&mut self, symbol: editable::Symbol<'a>) -> usize {
        self.elf.symbols.push(symbol);
        self.elf.symbols.len() - 1
    }

    /// Those that the options discard come back if a relocation needs them.
    fn add_locals(&mut self) {
        let (link, options) = (self.link, self.link.options);
        let discards_all = options.discard_locals || options.strip == Strip::All;
        for object in link.objects.values() {
            let is_named = |it: &Symbol| {
                it.global.is_none() && it.kind != abi::STT_SECTION && it.section != SymbolSection::Undefined
            };
            if !discards_all && object.symbols.iter().find(|it| is_named(it)).is_some_and(|it| it.kind != abi::STT_FILE)
            {
                let name = object.name.rsplit('/').next().unwrap_or_default().as_bytes().into();
                self.add(editable::Symbol {
                    name,
                    kind: abi::STT_FILE,
                    definition: Definition::Absolute,
                    ..Default::default()
                });
            }
            let indices = object.symbols.iter().map(|symbol| {
                let name = object.symbol_name(symbol);
                let is_removed =
                    discards_all || !link.is_retained(name) || is_temporary(name) && !options.keep_temporaries;
                let symbol = self.converted(name, Some(symbol).filter(|it| is_named(it))?)?;
                Some(self.add(editable::Symbol { is_removed, ..symbol }) as u32)
            });
            let indices = indices.collect();
            self.locals.push(indices);
        }
    }

    fn add_globals(&mut self) {
        let link = self.link;
        let mut kinds = SecondaryMap::with_default(abi::STT_NOTYPE);
        for symbol in link.objects.values().flat_map(|object| &object.symbols) {
            symbol.global.into_iter().for_each(|id| kinds[id] = kinds[id].max(symbol.kind));
        }
        for (id, global) in link.globals.all.iter() {
            let name = global.name.as_bytes();
            let binding = if global.is_needed || global.script.is_some() { abi::STB_GLOBAL } else { abi::STB_WEAK };
            let undefined = editable::Symbol { name: name.into(), kind: kinds[id], binding, ..Default::default() };
            let mut symbol = match (global.script, global.definition) {
                (Some(script), _) => match script.value.base {
                    Base::Section(output) if let Some(index) = self.outputs[output] => editable::Symbol {
                        definition: Definition::Section(index),
                        value: script.value.offset as u32,
                        ..undefined
                    },
                    _ => editable::Symbol {
                        definition: Definition::Absolute,
                        value: link.layout.address_of(script.value) as u32,
                        ..undefined
                    },
                },
                (None, Some(definition)) => {
                    let Some(symbol) = self.converted(name, link.symbol(definition)) else { continue };
                    symbol
                }
                (None, None) if global.is_referenced => undefined,
                (None, None) => continue,
            };
            if symbol.definition == Definition::Common {
                symbol.value = global.common_alignment;
            }
            // Only a relocation that is left brings these back.
            symbol.is_removed =
                link.options.gc_sections && matches!(symbol.definition, Definition::Undefined | Definition::Common);
            if global.is_hidden {
                symbol.other = symbol.other & !3 | abi::STV_HIDDEN;
            }
            self.globals[id] = Some(self.add(symbol));
        }
    }

    /// What stands for one of an object's symbols and an addend; none if its section is not in the output.
    fn referent(&mut self, object: ObjectId, index: usize, addend: i32) -> Option<(usize, i32)> {
        let symbol = &self.link.objects[object].symbols[index];
        let (found, addend) = match (symbol.global, symbol.section) {
            (Some(id), _) => (self.globals[id]?, addend),
            (None, SymbolSection::Section(holder)) if symbol.kind == abi::STT_SECTION => {
                let start = self.link.sections[holder].offset as u32;
                (self.inputs[holder]?, addend.wrapping_add_unsigned(start))
            }
            (None, _) => (self.locals[object][index]? as usize, addend),
        };
        self.elf.symbols[found].is_removed = false;
        Some((found, addend))
    }

    fn complete_groups(&mut self) -> Result<()> {
        for group in &self.link.groups {
            let Some(index) = self.inputs[group.section] else { continue };
            let members: Vec<usize> = group.members.iter().filter_map(|&member| self.inputs[member]).collect();
            members.iter().for_each(|&member| self.elf.sections[member].flags |= abi::SHF_GROUP);
            let lost = || {
                Diagnostic::error(format!("the symbol that names {} is discarded", self.link.describe(group.section)))
            };
            let (signature, _) = self.referent(group.signature.object, group.signature.index, 0).ok_or_else(lost)?;
            self.elf.sections[index].contents = Contents::Group { flags: group.flags, signature, members };
        }
        Ok(())
    }

    fn add_relocations(&mut self, id: SectionId) -> Result<()> {
        let (link, section) = (self.link, &self.link.sections[id]);
        let object = &link.objects[section.object];
        let Some(holder) = self.inputs[id] else { return Ok(()) };
        self.elf.sections[holder].relocations.reserve(section.raw_relocations.len() / 12);
        for entry in section.raw_relocations.as_chunks::<4>().0.as_chunks::<3>().0 {
            let [offset, info, addend] = entry.map(u32::from_le_bytes);
            let (kind, addend) = (info & 0xff, addend as i32);
            let is_cut = section.shifted(offset) == section.shifted(offset.saturating_add(1));
            let (symbol, addend) = match (info >> 8) as usize {
                _ if is_cut => continue,
                0 => (None, addend),
                index if index >= object.symbols.len() => {
                    return Err(Diagnostic::error(format!(
                        "{}+{offset:#x} names a symbol that the file lacks",
                        link.describe(id)
                    )));
                }
                index => match self.referent(section.object, index, addend) {
                    Some((symbol, addend)) => (Some(symbol as u32), addend),
                    None if section.may_describe_removed() => continue,
                    None => {
                        let message =
                            format!("{}+{offset:#x} refers to a section that is discarded", link.describe(id));
                        return Err(Diagnostic::error(message));
                    }
                },
            };
            let relocation = editable::Relocation { offset: self.offset(id, offset), kind, symbol, addend };
            self.elf.sections[holder].relocations.push(relocation);
        }
        Ok(())
    }
}
