//! Checks on a linked program that no linker makes.

use elf::ElfBytes;
use elf::abi::PT_LOAD;
use elf::endian::LittleEndian;
use tickrv_diagnostic::{Diagnostic, Result};

fn symbol_value(executable: &[u8], name: &str) -> Option<u64> {
    let (symbols, names) = ElfBytes::<LittleEndian>::minimal_parse(executable).ok()?.symbol_table().ok()??;
    let symbol = symbols.iter().find(|symbol| names.get(symbol.st_name as usize).is_ok_and(|it| it == name));
    symbol.map(|symbol| symbol.st_value)
}

fn stored_segments(executable: &[u8]) -> impl Iterator<Item = elf::segment::ProgramHeader> {
    let segments = ElfBytes::<LittleEndian>::minimal_parse(executable).ok().and_then(|elf| elf.segments());
    segments.into_iter().flatten().filter(|it| it.p_type == PT_LOAD && it.p_filesz > 0)
}

/// One past the last address that loading writes to.
pub fn stored_end(executable: &[u8]) -> u64 {
    stored_segments(executable).map(|it| it.p_paddr + it.p_filesz).max().unwrap_or(0)
}

/// Refuses a program with data that loads in one place and runs in another, where our start-up code does not copy it.
pub fn check_data_is_copied(executable: &[u8]) -> Result<()> {
    let value = |name| symbol_value(executable, name).unwrap_or(0);
    // A program that enters elsewhere has start-up code of its own, though it did not ask to leave ours out.
    let entry = ElfBytes::<LittleEndian>::minimal_parse(executable).ok().map(|elf| elf.ehdr.e_entry);
    if entry != symbol_value(executable, "_start") {
        return Ok(());
    }
    let (source, start, end) = (value("__data_source"), value("__data_start"), value("__data_end"));
    let mut moved = stored_segments(executable).filter(|it| it.p_paddr != it.p_vaddr);
    let Some(segment) =
        moved.find(|it| !(start..end).contains(&it.p_vaddr) || it.p_paddr + start != it.p_vaddr + source)
    else {
        return Ok(());
    };
    Err(Diagnostic::error(format!(
        "the bytes that load at {:#x} run at {:#x}, and the start-up code would not copy them there",
        segment.p_paddr, segment.p_vaddr
    ))
    .with_note("it copies from `__data_source` to the range from `__data_start` to `__data_end`")
    .with_note("define these in the linker script, or use start-up code of your own, with `_start` or `-nostartfiles`"))
}
