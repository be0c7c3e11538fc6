//! What a conversion is to change. Sections are named by patterns, of which one that starts with `!` makes an exception.

use std::str::FromStr;

use elf::abi;
use tickrv_options::parse_number;

use crate::editable::SHF_EXCLUDE;

#[derive(Clone, Debug)]
pub struct Options {
    /// `-j`, `-R` and `--keep-section`.
    pub only: Vec<String>,
    pub remove: Vec<String>,
    pub keep: Vec<String>,
    pub remove_relocations: Vec<String>,
    pub strip: Strip,

    /// Added to each address that no pattern of `run_addresses` or `load_addresses` matches.
    pub address_change: u32,
    pub run_addresses: Vec<(String, AddressChange)>,
    pub load_addresses: Vec<(String, AddressChange)>,
    /// Say nothing of such a pattern that matches no section.
    pub no_change_warnings: bool,
    pub start: Option<u32>,
    pub start_change: u32,

    pub section_flags: Vec<(String, SectionFlags)>,
    pub alignments: Vec<(String, u32)>,
    /// Each old name, the new one, and any new flags.
    pub renames: Vec<(String, String, Option<SectionFlags>)>,
    pub section_prefix: String,
    pub allocated_prefix: String,
    /// Names and contents.
    pub additions: Vec<(String, Vec<u8>)>,
    pub updates: Vec<(String, Vec<u8>)>,
    /// The name and the contents of the file that holds the debug information.
    pub debug_link: Option<(String, Vec<u8>)>,
    pub dumps: Vec<String>,

    pub symbols: SymbolOptions,

    /// Reverse each group of this many bytes.
    pub reverse_bytes: Option<usize>,
    pub interleave: Option<Interleave>,
    pub gap_fill: Option<u8>,
    pub pad_to: Option<u32>,
    /// 1, 2, 4, 8 or 16 bytes.
    pub verilog_width: usize,
    pub srec_length: usize,
    pub srec_force_s3: bool,
    /// The text of the S0 record: the output's name.
    pub srec_header: Vec<u8>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            only: Vec::new(),
            remove: Vec::new(),
            keep: Vec::new(),
            remove_relocations: Vec::new(),
            strip: Strip::Nothing,
            address_change: 0,
            run_addresses: Vec::new(),
            load_addresses: Vec::new(),
            no_change_warnings: false,
            start: None,
            start_change: 0,
            section_flags: Vec::new(),
            alignments: Vec::new(),
            renames: Vec::new(),
            section_prefix: String::new(),
            allocated_prefix: String::new(),
            additions: Vec::new(),
            updates: Vec::new(),
            debug_link: None,
            dumps: Vec::new(),
            symbols: SymbolOptions::default(),
            reverse_bytes: None,
            interleave: None,
            gap_fill: None,
            pad_to: None,
            verilog_width: 1,
            srec_length: 16,
            srec_force_s3: false,
            srec_header: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strip {
    Nothing,
    Debug,
    /// Also the symbols that a link does not need.
    Unneeded,
    All,
    /// The contents of all sections that load.
    AllButDebug,
    /// Split DWARF's sections, or all but those.
    Dwo,
    AllButDwo,
    /// The contents of all sections.
    AllButSymbols,
}

#[derive(Clone, Copy, Debug)]
pub enum AddressChange {
    Set(u32),
    /// Wraps, so it also subtracts.
    Add(u32),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SectionFlags {
    /// `SHF_*`.
    pub elf: u32,
    /// A section of zeros gets bytes in the file.
    pub has_contents: bool,
    /// It is left out of images.
    pub never_loads: bool,
}

impl FromStr for SectionFlags {
    type Err = &'static str;

    fn from_str(words: &str) -> Result<Self, Self::Err> {
        let mut flags = Self { elf: abi::SHF_WRITE, ..Self::default() };
        for word in words.split(',').map(|word| word.trim().to_ascii_lowercase()) {
            match word.as_str() {
                "alloc" => flags.elf |= abi::SHF_ALLOC,
                "readonly" => flags.elf &= !abi::SHF_WRITE,
                "code" => flags.elf |= abi::SHF_EXECINSTR,
                "exclude" => flags.elf |= SHF_EXCLUDE,
                "merge" => flags.elf |= abi::SHF_MERGE,
                "strings" => flags.elf |= abi::SHF_STRINGS,
                "load" | "contents" => flags.has_contents = true,
                "noload" => flags.never_loads = true,
                "data" | "rom" | "debug" | "share" => {}
                _ => {
                    return Err(
                        "the flags are alloc, load, noload, readonly, debug, code, data, rom, exclude, share, contents, merge and strings",
                    );
                }
            }
        }
        Ok(flags)
    }
}

/// Of each `period` bytes, `width` are kept from `first` on.
#[derive(Clone, Copy, Debug)]
pub struct Interleave {
    pub period: u32,
    pub first: u32,
    pub width: u32,
}

#[derive(Clone, Debug, Default)]
pub struct SymbolOptions {
    /// The lists hold patterns, and not names.
    pub has_wildcards: bool,
    pub strip: Vec<String>,
    pub strip_unneeded: Vec<String>,
    pub keep: Vec<String>,
    pub localize: Vec<String>,
    pub globalize: Vec<String>,
    /// If there are any, all others become local.
    pub keep_global: Vec<String>,
    pub weaken: Vec<String>,
    pub weaken_all: bool,
    pub localize_hidden: bool,
    pub keep_files: bool,
    pub keep_sections: bool,
    pub discard_locals: bool,
    /// Those that begin with `.L`.
    pub discard_temporaries: bool,
    /// Each old name, and the new one.
    pub renames: Vec<(String, String)>,
    pub prefix: String,
    pub additions: Vec<NewSymbol>,
}

#[derive(Clone, Debug, Default)]
pub struct NewSymbol {
    pub name: String,
    /// None for an absolute one.
    pub section: Option<String>,
    pub value: u32,
    /// `STT_*` and `STB_*`.
    pub kind: u8,
    pub binding: u8,
}

impl FromStr for NewSymbol {
    type Err = &'static str;

    /// `NAME=[SECTION:]VALUE[,FLAGS]`
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, rest) = text.split_once('=').ok_or("write NAME=[SECTION:]VALUE[,FLAGS]")?;
        let (place, flags) = rest.split_once(',').unwrap_or((rest, ""));
        let (section, value) =
            place.rsplit_once(':').map_or((None, place), |(section, value)| (Some(section.into()), value));
        let (value, kind, binding) = (parse_number(value)?, abi::STT_NOTYPE, abi::STB_GLOBAL);
        let mut symbol = Self { name: name.into(), section, value, kind, binding };
        for flag in flags.split_terminator(',') {
            match flag {
                "local" => symbol.binding = abi::STB_LOCAL,
                "global" | "export" => symbol.binding = abi::STB_GLOBAL,
                "weak" => symbol.binding = abi::STB_WEAK,
                "function" => symbol.kind = abi::STT_FUNC,
                "object" => symbol.kind = abi::STT_OBJECT,
                "file" => symbol.kind = abi::STT_FILE,
                _ => return Err("the flags are local, global, weak, function, object and file"),
            }
        }
        Ok(symbol)
    }
}
