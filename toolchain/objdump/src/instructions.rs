//! The text of one instruction or datum, and the address that it is seen to use.

use std::io::Write;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tickrv_isa::{Arch, Decoded, Disassembly, Extensions, Isa, OperandKind, Piece, Style};

use crate::Options;
use crate::file::File;

const GP: u32 = 3;
const TP: u32 = 4;

/// What a mapping symbol says of the bytes from its address on.
#[derive(Clone, Copy)]
enum Mapping {
    Data,
    /// With the ISA, if it changes.
    Code(Option<Extensions>),
}

/// What was written.
pub struct Item {
    pub length: usize,
    /// The bytes in each group of its raw form, and the bytes that a line has room for.
    pub group: usize,
    pub line_width: usize,
    /// An address that ends its operands, and one for a comment.
    pub target: Option<u32>,
    pub comment: Option<u32>,
}

impl Item {
    fn new(length: usize) -> Self {
        let group = if length.is_multiple_of(4) { 4 } else { length.min(2) };
        Self { length, group, line_width: if length == 1 { 6 } else { 8 }, target: None, comment: None }
    }
}

pub struct Instructions<'a> {
    isa: &'a Isa,
    options: &'a Options,
    enabled: Extensions,
    /// For each section, by address.
    mappings: Vec<Vec<(u32, Mapping)>>,
    /// What `lui` or `auipc` has left in each register, until it is used.
    uppers: [Option<u32>; 32],
    global_pointer: Option<u32>,
    /// Instructions whose text does not depend on their address, by their bits.
    remembered: FxHashMap<u32, Rc<(Decoded, Disassembly)>>,
}

/// Those that an ISA string names and `isa` describes. Without a string, as many as go together.
fn extensions(isa: &Isa, arch: Option<&str>, options: &Options) -> Extensions {
    let always = ["i", "zicsr", "zifencei", Isa::FOREIGN].into_iter().filter_map(|name| isa.implied_by(name));
    let always = always.fold(options.extensions, |set, more| set | more);
    match options.arch.as_deref().or(arch).and_then(|arch| arch.parse::<Arch>().ok()) {
        Some(arch) => isa.completed(always | isa.described_in(&arch)),
        None => isa.preferred() | always,
    }
}

/// The length that the first 16 bits of an instruction give it, by the manual's scheme for long encodings.
fn stated_length(bits: u16) -> usize {
    match bits.trailing_ones() {
        0..2 => 2,
        2..5 => 4,
        5 => 6,
        6 => 8,
        _ if bits >> 12 & 7 == 7 => 2,
        _ => 10 + 2 * usize::from(bits >> 12 & 7),
    }
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

impl<'a> Instructions<'a> {
    pub fn new(file: &File, isa: &'a Isa, options: &'a Options) -> Self {
        let (mut mappings, mut known) = (vec![Vec::new(); file.sections.len()], FxHashMap::default());
        for symbol in file.symbols.iter().filter(|symbol| symbol.is_mapping()) {
            let mut parsed = |arch| *known.entry(arch).or_insert_with(|| extensions(isa, Some(arch), options));
            let mapping = match symbol.name.strip_prefix("$x") {
                Some(arch) => Mapping::Code(arch.starts_with("rv").then(|| parsed(arch))),
                None => Mapping::Data,
            };
            symbol.section.into_iter().for_each(|section| mappings[section].push((symbol.address, mapping)));
        }
        mappings.iter_mut().for_each(|marks| marks.sort_by_key(|&(address, _)| address));
        let global_pointer = file.symbols.iter().rfind(|it| it.name == "__global_pointer$" && !it.entry.is_undefined());
        Self {
            isa,
            options,
            enabled: extensions(isa, file.elf.and_then(|elf| elf.arch()), options),
            mappings,
            uppers: [None; 32],
            remembered: FxHashMap::default(),
            global_pointer: global_pointer.map(|symbol| symbol.address),
        }
    }

    /// Appends the text of what `bytes` begin with. They lie at `address`, and go on to the end of `section`.
    pub fn push(&mut self, text: &mut Vec<u8>, bytes: &[u8], section: usize, address: u32, is_code: bool) -> Item {
        let marks = &self.mappings[section];
        let (before, after) = marks.split_at(marks.partition_point(|&(start, _)| start <= address));
        let mapping = before.last().map_or(if is_code { Mapping::Code(None) } else { Mapping::Data }, |mark| mark.1);
        if let Mapping::Code(Some(enabled)) = mapping
            && std::mem::replace(&mut self.enabled, enabled) != enabled
        {
            self.remembered.clear();
        }
        let is_data = matches!(mapping, Mapping::Data) && !self.options.disassemble_all;
        let stated = bytes.first_chunk().map(|&first| stated_length(u16::from_le_bytes(first)));
        match stated.and_then(|length| bytes.get(..length)).filter(|_| !is_data) {
            Some(bytes) => self.push_instruction(text, bytes, address),
            None => {
                let room = after.first().map_or(bytes.len(), |mark| bytes.len().min((mark.0 - address) as usize));
                let (length, name) = [(1, "byte"), (2, "short"), (4, "word")][room.min(4).ilog2() as usize];
                _ = write!(text, ".{name}\t0x{:01$x}", little_endian(&bytes[..length]), 2 * length);
                Item::new(length)
            }
        }
    }

    fn push_instruction(&mut self, text: &mut Vec<u8>, bytes: &[u8], address: u32) -> Item {
        let (isa, item, bits) = (self.isa, Item::new(bytes.len()), little_endian(bytes));
        let known = (bytes.len() <= 4).then(|| self.disassembled(bits as u32, address)).flatten();
        let Some(known) = known.filter(|known| self.enabled.includes(isa.instruction(known.0.id).needs)) else {
            _ = match bytes.len() {
                2 if bits == 0 && isa.has(self.enabled, "zca") => {
                    text.write_all(if self.options.no_aliases { b"c.unimp" } else { b"unimp" })
                }
                length @ (2 | 4 | 8) => write!(text, ".{length}byte\t0x{bits:x}"),
                _ => write!(text, ".byte\t{}", Vec::from_iter(bytes.iter().map(|it| format!("{it:#04x}"))).join(", ")),
            };
            return item;
        };
        let (decoded, written) = &*known;
        // The caller writes a target with its name, if it comes last.
        let last = written.operands.rfind(',').map_or(0, |comma| comma + 1);
        let target = written.target.filter(|&target| u32::from_str_radix(&written.operands[last..], 16) == Ok(target));
        text.extend(written.mnemonic.as_bytes());
        text.extend((!written.operands.is_empty()).then_some(b'\t'));
        text.extend(&written.operands.as_bytes()[..if target.is_some() { last } else { written.operands.len() }]);
        Item { target, comment: self.follow(decoded, &written.mnemonic, address), ..item }
    }

    fn disassembled(&mut self, bits: u32, address: u32) -> Option<Rc<(Decoded, Disassembly)>> {
        const MOST_REMEMBERED: usize = 1 << 15;
        if let Some(known) = self.remembered.get(&bits) {
            return Some(known.clone());
        }
        // No syntax shows the bits that an instruction ignores, so it would not assemble back to them.
        let can_be_written = |decoded: &Decoded| self.isa.instruction(decoded.id).encode(&decoded.operands) == Ok(bits);
        let is_reserved = |decoded: &Decoded| self.isa.micro_ops(decoded).is_empty();
        let decoded = self.isa.decode_for(bits, self.enabled).filter(|it| can_be_written(it) && !is_reserved(it))?;
        let style = Style { no_aliases: self.options.no_aliases, numeric: self.options.numeric, gnu_spelling: true };
        let known = Rc::new((decoded, self.isa.disassemble(&decoded, address, style)));
        if known.1.target.is_none() && self.remembered.len() < MOST_REMEMBERED {
            self.remembered.insert(bits, known.clone());
        }
        Some(known)
    }

    /// Keeps track of the upper halves of addresses, and gives the whole where an instruction adds the lower half.
    fn follow(&mut self, decoded: &Decoded, shown_as: &str, address: u32) -> Option<u32> {
        let syntax = &self.isa.instruction(decoded.id).syntax;
        let [first, second, third, ..] = decoded.operands;
        match syntax.mnemonic.as_str() {
            "lui" | "c.lui" => self.uppers[first as usize] = Some(second),
            "auipc" => self.uppers[first as usize] = Some(address.wrapping_add(second)),
            "addi" if second != 0 && shown_as != "mv" => return self.sum(second, third),
            "c.addi" if first != 0 => return self.sum(first, second),
            "jalr" if shown_as == "ret" => {}
            "prefetch.i" | "prefetch.r" | "prefetch.w" => {}
            // GNU's objdump works this out twice, which matters where the base is `gp` or `tp`.
            "jalr" if second != 0 || self.options.no_aliases => {
                let whole = self.sum(third, second);
                return self.sum(third, second).or(whole);
            }
            _ if decoded.length == 4 => {
                if let [.., Piece::Operand(offset), Piece::Open, Piece::Operand(base), Piece::Close] = syntax.pieces[..]
                {
                    let [offset, base] = [offset, base].map(usize::from);
                    let kinds = [offset, base].map(|index| syntax.operands[index].kind);
                    if kinds == [OperandKind::Signed, OperandKind::IntegerRegister] {
                        return self.sum(decoded.operands[base], decoded.operands[offset]);
                    }
                }
            }
            _ => {}
        }
        None
    }

    fn sum(&mut self, base: u32, offset: u32) -> Option<u32> {
        let known = match (self.uppers[base as usize].take(), base) {
            (_, 0) | (None, TP) => Some(0),
            (None, GP) => self.global_pointer,
            (upper, _) => upper,
        };
        known.map(|base| base.wrapping_add(offset))
    }
}
