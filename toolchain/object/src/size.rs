//! Tables of section sizes, in the formats of GNU size.

use std::ops::AddAssign;

use elf::abi;
use tickrv_image::{ElfFile, Section};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Radix {
    #[default]
    Decimal,
    Octal,
    Hexadecimal,
}

impl Radix {
    pub(crate) fn digits(self, value: u64) -> String {
        match self {
            Self::Decimal => value.to_string(),
            Self::Octal => format!("{value:o}"),
            Self::Hexadecimal => format!("{value:x}"),
        }
    }

    fn prefixed(self, value: u64) -> String {
        let prefix = match self {
            Self::Decimal => "",
            Self::Octal => "0",
            Self::Hexadecimal => "0x",
        };
        format!("{prefix}{}", self.digits(value))
    }
}

/// The Berkeley format's three figures. Read-only data counts as text.
#[derive(Clone, Copy, Default)]
pub struct Sizes {
    pub text: u64,
    pub data: u64,
    pub bss: u64,
}

impl Sizes {
    pub fn of(elf: &ElfFile) -> Self {
        Self::in_format(elf, false)
    }

    /// In GNU's own format, read-only data counts as data.
    pub fn in_format(elf: &ElfFile, is_gnu: bool) -> Self {
        let mut sizes = Self::default();
        for section in elf.sections().iter().filter(|section| section.is_allocated()) {
            *match section.kind {
                _ if section.is_executable() || !section.is_writable() && !is_gnu => &mut sizes.text,
                abi::SHT_NOBITS => &mut sizes.bss,
                _ => &mut sizes.data,
            } += u64::from(section.size);
        }
        sizes
    }

    pub fn heading(radix: Radix, is_gnu: bool) -> String {
        if is_gnu {
            return "      text       data        bss      total filename\n".to_owned();
        }
        format!(
            "   text\t   data\t    bss\t    {}\t    hex\tfilename\n",
            if radix == Radix::Octal { "oct" } else { "dec" }
        )
    }

    pub fn row(self, radix: Radix, is_gnu: bool, name: &str) -> String {
        let [text, data, bss] = [self.text, self.data, self.bss].map(|size| radix.prefixed(size));
        let total = self.text + self.data + self.bss;
        if is_gnu {
            return format!("{text:>10} {data:>10} {bss:>10} {:>10} {name}\n", radix.prefixed(total));
        }
        let plain = if radix == Radix::Octal { radix } else { Radix::Decimal }.digits(total);
        format!("{text:>7}\t{data:>7}\t{bss:>7}\t{plain:>7}\t{total:7x}\t{name}\n")
    }
}

impl AddAssign for Sizes {
    fn add_assign(&mut self, other: Self) {
        *self = Self { text: self.text + other.text, data: self.data + other.data, bss: self.bss + other.bss };
    }
}

/// The System V format: a row for each section, under `title`.
pub fn by_section(elf: &ElfFile, radix: Radix, title: &str) -> String {
    let is_table = |it: &Section| matches!(it.kind, abi::SHT_NULL | abi::SHT_SYMTAB | abi::SHT_STRTAB | abi::SHT_RELA);
    let sections: Vec<&Section> = elf.sections().iter().filter(|it| it.is_allocated() || !is_table(it)).collect();
    let total = radix.prefixed(sections.iter().map(|section| u64::from(section.size)).sum());
    let highest = sections.iter().map(|section| section.address).max().unwrap_or(0);
    // Names any longer are left to stick out.
    const WIDEST_NAME: usize = 1024;
    let names = sections.iter().map(|section| section.name.len()).max().unwrap_or(0).min(WIDEST_NAME);
    let [sizes, addresses] = [total.len(), radix.prefixed(highest.into()).len()].map(|width| width.max(4));
    let row =
        |name: &str, size: &str, address: &str| format!("{name:names$}   {size:>sizes$}   {address:>addresses$}\n");
    let rows =
        sections.iter().map(|it| row(&it.name, &radix.prefixed(it.size.into()), &radix.prefixed(it.address.into())));
    let (heading, rows) = (row("section", "size", "addr"), rows.collect::<String>());
    format!("{title}:\n{heading}{rows}{:names$}   {total:>sizes$}\n\n\n", "Total")
}
