//! `-h`, `-S`, `-t` and `-l`.

use std::io::{self, Write};

use elf::abi;
use elf::section::SectionHeader;
use tickrv_object::editable::segment_holds;

use super::Listing;

/// Each flag's bit, letter and name.
const SECTION_FLAGS: [(u32, char, &str); 13] = [
    (0, 'W', "WRITE"),
    (1, 'A', "ALLOC"),
    (2, 'X', "EXEC"),
    (4, 'M', "MERGE"),
    (5, 'S', "STRINGS"),
    (6, 'I', "INFO LINK"),
    (7, 'L', "LINK ORDER"),
    (8, 'O', "OS NONCONF"),
    (9, 'G', "GROUP"),
    (10, 'T', "TLS"),
    (11, 'C', "COMPRESSED"),
    (21, 'R', "GNU_RETAIN"),
    (31, 'E', "EXCLUDE"),
];

/// Each segment is tried against each section.
const MAX_PAIRS: usize = 1 << 27;

/// As C's `%#x`, which gives 0 no prefix.
pub fn hexadecimal(number: u64) -> String {
    if number == 0 { "0".to_owned() } else { format!("{number:#x}") }
}

/// The name of a section's or a segment's type, given the one that the `elf` crate knows, such as `SHT_NULL`.
fn kind_name(kind: u32, known: Option<&str>) -> String {
    match (kind, known.and_then(|name| name.split_once('_'))) {
        (abi::SHT_RISCV_ATTRIBUTES, _) => "RISCV_ATTRIBUTES".to_owned(),
        (_, Some((_, "SYMTAB_SHNDX"))) => "SYMTAB SECTION INDICES".to_owned(),
        (_, Some((_, name))) => name.to_owned(),
        (0x6000_0000..0x7000_0000, _) => format!("LOOS+{}", hexadecimal((kind - 0x6000_0000).into())),
        (0x7000_0000..0x8000_0000, _) => format!("LOPROC+{}", hexadecimal((kind - 0x7000_0000).into())),
        (0x8000_0000.., _) => format!("LOUSER+{}", hexadecimal((kind - 0x8000_0000).into())),
        _ => format!("{kind:08x}: <unknown>"),
    }
}

fn there_are(count: usize, noun: &str) -> String {
    if count == 1 { format!("There is 1 {noun}") } else { format!("There are {count} {noun}s") }
}

impl Listing<'_> {
    fn file_kind(&self) -> String {
        let names = [
            "NONE (None)",
            "REL (Relocatable file)",
            "EXEC (Executable file)",
            "DYN (Shared object file)",
            "CORE (Core file)",
        ];
        names
            .get(usize::from(self.header.e_type))
            .map_or(format!("<unknown>: {:x}", self.header.e_type), |&it| it.to_owned())
    }

    pub(super) fn file_header(&self, out: &mut dyn Write) -> io::Result<()> {
        let (header, flags) = (&self.header, self.header.e_flags);
        let magic: String = self.elf.bytes()[..16].iter().map(|byte| format!("{byte:02x} ")).collect();
        writeln!(out, "ELF Header:\n  Magic:   {magic}")?;
        let features = [(abi::EF_RISCV_RVC, ", RVC"), (abi::EF_RISCV_RVE, ", RVE"), (abi::EF_RISCV_TSO, ", TSO")];
        let features: String = features.iter().filter(|(flag, _)| flags & flag != 0).map(|&(_, name)| name).collect();
        let float = ["soft", "single", "double", "quad"][(flags & abi::EF_RISCV_FLOAT_ABI_MASK) as usize >> 1];
        let os = match header.osabi {
            abi::ELFOSABI_NONE => "UNIX - System V".to_owned(),
            abi::ELFOSABI_GNU => "UNIX - GNU".to_owned(),
            other => format!("<unknown: {other:x}>"),
        };
        // Numbers too large for the header stand in section 0.
        let extended = |short: u16, mark: u16, long: fn(&SectionHeader) -> u64| match self.sections.first() {
            Some(first) if short == mark => format!("{short} ({})", long(first)),
            _ => short.to_string(),
        };
        let rows = [
            ("Class:", "ELF32".to_owned()),
            ("Data:", "2's complement, little endian".to_owned()),
            ("Version:", "1 (current)".to_owned()),
            ("OS/ABI:", os),
            ("ABI Version:", header.abiversion.to_string()),
            ("Type:", self.file_kind()),
            ("Machine:", "RISC-V".to_owned()),
            ("Version:", format!("{:#x}", header.version)),
            ("Entry point address:", format!("{:#x}", header.e_entry)),
            ("Start of program headers:", format!("{} (bytes into file)", header.e_phoff)),
            ("Start of section headers:", format!("{} (bytes into file)", header.e_shoff)),
            ("Flags:", if flags == 0 { "0x0".to_owned() } else { format!("{flags:#x}{features}, {float}-float ABI") }),
            ("Size of this header:", format!("{} (bytes)", header.e_ehsize)),
            ("Size of program headers:", format!("{} (bytes)", header.e_phentsize)),
            ("Number of program headers:", header.e_phnum.to_string()),
            ("Size of section headers:", format!("{} (bytes)", header.e_shentsize)),
            ("Number of section headers:", extended(header.e_shnum, 0, |first| first.sh_size)),
            (
                "Section header string table index:",
                extended(header.e_shstrndx, abi::SHN_XINDEX, |first| first.sh_link.into()),
            ),
        ];
        rows.iter().try_for_each(|(label, value)| writeln!(out, "  {label:34} {value}"))
    }

    pub(super) fn section_headers(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.sections.is_empty() {
            return writeln!(out, "\nThere are no sections in this file.");
        }
        if !self.options.file_header {
            let count = there_are(self.sections.len(), "section header");
            writeln!(out, "{count}, starting at offset {:#x}:", self.header.e_shoff)?;
        }
        let heading = match self.options.section_details {
            true => "Name\n       Type            Addr     Off    Size   ES   Lk Inf Al\n       Flags",
            false => "Name              Type            Addr     Off    Size   ES Flg Lk Inf Al",
        };
        writeln!(out, "\nSection Header{}:\n  [Nr] {heading}", if self.sections.len() == 1 { "" } else { "s" })?;
        for (index, it) in self.sections.iter().enumerate() {
            let kind = kind_name(it.sh_type, elf::to_str::sh_type_to_str(it.sh_type));
            let kind = if self.options.wide { &kind } else { &kind[..kind.len().min(15)] };
            let place =
                format!("{kind:15} {:08x} {:06x} {:06x} {:02x}", it.sh_addr, it.sh_offset, it.sh_size, it.sh_entsize);
            let links = format!("{:2} {:3} {:2}", it.sh_link, it.sh_info, it.sh_addralign);
            let flags = (0..32).filter(|bit| it.sh_flags >> bit & 1 != 0).map(|bit| {
                let unknown = match bit {
                    20..28 => ('o', "OS"),
                    28.. => ('p', "PROC"),
                    _ => ('x', "UNKNOWN"),
                };
                SECTION_FLAGS.iter().find(|it| it.0 == bit).map_or(unknown, |&(_, letter, name)| (letter, name))
            });
            let (letters, names): (String, Vec<&str>) = flags.unzip();
            if self.options.section_details {
                let name = self.name(index);
                writeln!(
                    out,
                    "  [{index:2}] {name}\n       {place}  {links}\n       [{:08x}]: {}",
                    it.sh_flags,
                    names.join(", ")
                )?;
            } else {
                writeln!(out, "  [{index:2}] {:17} {place} {letters:>3} {links}", self.fitted(self.name(index), 17))?;
            }
        }
        if self.options.section_details {
            return Ok(());
        }
        writeln!(out, "Key to Flags:\n  W (write), A (alloc), X (execute), M (merge), S (strings), I (info),")?;
        writeln!(out, "  L (link order), O (extra OS processing required), G (group), T (TLS),")?;
        writeln!(out, "  C (compressed), x (unknown), o (OS specific), E (exclude),")?;
        let retain = if self.header.osabi == abi::ELFOSABI_GNU { "R (retain), " } else { "" };
        writeln!(out, "  {retain}D (mbind), p (processor specific)")
    }

    pub(super) fn segments(&self, out: &mut dyn Write) -> io::Result<()> {
        let segments = &self.file.segments;
        if segments.is_empty() {
            return writeln!(out, "\nThere are no program headers in this file.");
        }
        if !self.options.file_header {
            writeln!(out, "\nElf file type is {}\nEntry point {:#x}", self.file_kind(), self.header.e_entry)?;
            writeln!(
                out,
                "{}, starting at offset {}",
                there_are(segments.len(), "program header"),
                self.header.e_phoff
            )?;
        }
        writeln!(out, "\nProgram Headers:\n  Type           Offset   VirtAddr   PhysAddr   FileSiz MemSiz  Flg Align")?;
        for it in segments {
            let kind = kind_name(it.p_type, elf::to_str::p_type_to_str(it.p_type));
            let rights = [(abi::PF_R, 'R'), (abi::PF_W, 'W'), (abi::PF_X, 'E')];
            let rights =
                String::from_iter(rights.map(|(flag, letter)| if it.p_flags & flag == 0 { ' ' } else { letter }));
            write!(out, "  {kind:14.14} {:#08x} {:#010x} {:#010x}", it.p_offset, it.p_vaddr, it.p_paddr)?;
            writeln!(out, " {:#07x} {:#07x} {rights} {}", it.p_filesz, it.p_memsz, hexadecimal(it.p_align))?;
        }
        if self.sections.is_empty() || self.sections.len() * segments.len() > MAX_PAIRS {
            return Ok(());
        }
        writeln!(out, "\n Section to Segment mapping:\n  Segment Sections...")?;
        for (number, segment) in segments.iter().enumerate() {
            write!(out, "   {number:02}     ")?;
            for (index, section) in self.sections.iter().enumerate() {
                let is_template = section.sh_type == abi::SHT_NOBITS && section.sh_flags & u64::from(abi::SHF_TLS) != 0;
                if segment_holds(segment, section, false) && (!is_template || segment.p_type == abi::PT_TLS) {
                    write!(out, "{} ", self.name(index))?;
                }
            }
            writeln!(out)?;
        }
        Ok(())
    }
}
