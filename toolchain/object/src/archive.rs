//! `ar` archives. Any flavour is read; GNU's is written, with an index and without dates or owners.

use std::borrow::Cow;

use elf::abi;
use object::ReadRef;
use object::archive::{MAGIC, TERMINATOR, THIN_MAGIC};
use object::read::archive::{ArchiveFile, ArchiveMember, ArchiveOffset};
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::{MAX_SHARING, damaged_elf, open_elf};

const HEADER_SIZE: usize = size_of::<object::archive::Header>();
/// The longest name that fits a header, which ends it with a slash.
const SHORT_NAME: usize = 15;

pub fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC) || bytes.starts_with(&THIN_MAGIC)
}

fn damaged(cause: object::Error) -> Diagnostic {
    Diagnostic::error(format!("the archive is damaged or cut short: {cause}"))
}

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub name: &'a [u8],
    pub bytes: &'a [u8],
}

impl<'a> Member<'a> {
    pub fn name(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.name)
    }

    /// The symbols that it defines for others, with their names; none if it is no ELF file.
    pub fn definitions(&self) -> Result<Vec<(&'a [u8], elf::symbol::Symbol)>> {
        let read = || {
            let Some((symbols, names)) = open_elf(self.bytes)?.symbol_table().map_err(damaged_elf)? else {
                return Ok(Vec::new());
            };
            let mut room = self.bytes.len() * MAX_SHARING;
            let defined = symbols.iter().filter(|it| it.st_bind() != abi::STB_LOCAL && !it.is_undefined());
            let named = defined.map(|symbol| {
                let name = names.get_raw(symbol.st_name as usize).map_err(damaged_elf)?;
                room = room
                    .checked_sub(name.len())
                    .ok_or_else(|| Diagnostic::error("its symbols' names overlap too much"))?;
                Ok((name, symbol))
            });
            named.collect::<Result<_>>()
        };
        if self.bytes.starts_with(&abi::ELFMAGIC) {
            read().map_err(|it| it.in_file(self.name()))
        } else {
            Ok(Vec::new())
        }
    }

    /// Whether it has a definition that would take the place of a common symbol.
    pub fn defines_variable(&self, name: &[u8]) -> bool {
        self.definitions().unwrap_or_default().iter().any(|(its_name, symbol)| {
            *its_name == name
                && symbol.st_shndx != abi::SHN_COMMON
                && symbol.st_bind() == abi::STB_GLOBAL
                && symbol.st_symtype() != abi::STT_FUNC
        })
    }
}

/// An archive in memory, or in a file of which only the parts that are asked for are read.
pub struct Archive<'a, R: ReadRef<'a> = &'a [u8]> {
    file: ArchiveFile<'a, R>,
    data: R,
}

impl<'a, R: ReadRef<'a>> Archive<'a, R> {
    pub fn parse(data: R) -> Result<Self> {
        if !data.read_bytes_at(0, MAGIC.len() as u64).is_ok_and(is_archive) {
            return Err(Diagnostic::error("this is not an archive"));
        }
        let file = ArchiveFile::parse(data).map_err(damaged)?;
        if file.is_thin() {
            return Err(
                Diagnostic::error("thin archives are not supported").with_note("make it without `T` or `--thin`")
            );
        }
        Ok(Self { file, data })
    }

    fn open(&self, member: object::Result<ArchiveMember<'a>>) -> Result<Member<'a>> {
        member.and_then(|member| Ok(Member { name: member.name(), bytes: member.data(self.data)? })).map_err(damaged)
    }

    pub fn members(&self) -> Result<Vec<Member<'a>>> {
        self.file.members().map(|member| self.open(member)).collect()
    }

    /// `offset` is from [`Archive::index`].
    pub fn member_at(&self, offset: u64) -> Result<Member<'a>> {
        self.open(self.file.member(ArchiveOffset(offset)))
    }

    /// Each symbol, and where the member that defines it starts. It is worked out if the archive has none.
    pub fn index(&self) -> Result<Vec<(&'a [u8], u64)>> {
        if let Some(symbols) = self.file.symbols().map_err(damaged)? {
            return symbols.map(|symbol| symbol.map(|it| (it.name(), it.offset().0)).map_err(damaged)).collect();
        }
        let mut index = Vec::new();
        let mut offset = None;
        for member in self.file.members() {
            let (start, size) = member.as_ref().map_or((0, 0), ArchiveMember::file_range);
            let header =
                offset.replace((start + size).next_multiple_of(2)).unwrap_or(start.saturating_sub(HEADER_SIZE as u64));
            index.extend(self.open(member)?.definitions()?.into_iter().map(|(name, _)| (name, header)));
        }
        Ok(index)
    }
}

/// An archive of `members`, as `ar rcsD` makes it.
pub fn write(members: &[Member<'_>], with_index: bool) -> Result<Vec<u8>> {
    let mut long_names = Vec::new();
    let mut body = Vec::new();
    let mut index: Vec<(&[u8], usize)> = Vec::new();
    for member in members {
        if with_index {
            index.extend(member.definitions()?.into_iter().map(|(name, _)| (name, body.len())));
        }
        let mut name = [member.name, b"/"].concat();
        if member.name.len() > SHORT_NAME || member.name.contains(&b'/') {
            let reference = format!("/{}", long_names.len()).into_bytes();
            long_names.extend([&std::mem::replace(&mut name, reference), &b"\n"[..]].concat());
        }
        append(&mut body, &name, Some("644"), member.bytes);
    }
    let mut names = Vec::new();
    if !long_names.is_empty() {
        long_names.resize(long_names.len().next_multiple_of(2), b'\n');
        append(&mut names, b"//", None, &long_names);
    }

    let mut archive = MAGIC.to_vec();
    if with_index && members.iter().any(|member| member.bytes.starts_with(&abi::ELFMAGIC)) {
        let size = index.iter().fold(4, |size, (name, _)| size + 4 + name.len() + 1).next_multiple_of(2);
        let body_start = MAGIC.len() + HEADER_SIZE + size + names.len();
        if u32::try_from(body_start + body.len()).is_err() {
            return Err(Diagnostic::error("the archive would be larger than 4 GiB"));
        }
        let numbers = [index.len()].into_iter().chain(index.iter().map(|(_, offset)| body_start + offset));
        let mut table: Vec<u8> = numbers.flat_map(|number| (number as u32).to_be_bytes()).collect();
        table.extend(index.iter().flat_map(|(name, _)| name.iter().chain(&[0])));
        table.resize(size, 0);
        append(&mut archive, b"/", Some("0"), &table);
    }
    Ok([archive, names, body].concat())
}

/// The table of long names has no date, owner or mode.
fn append(out: &mut Vec<u8>, name: &[u8], mode: Option<&str>, bytes: &[u8]) {
    let (zero, mode) = mode.map_or(("", ""), |mode| ("0", mode));
    out.extend_from_slice(name);
    let padding = SHORT_NAME + 1 - name.len();
    out.extend(format!("{:padding$}{zero:12}{zero:6}{zero:6}{mode:8}{:<10}", "", bytes.len()).bytes());
    out.extend_from_slice(&TERMINATOR);
    out.extend_from_slice(bytes);
    out.resize(out.len().next_multiple_of(2), b'\n');
}
