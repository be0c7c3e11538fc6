//! Reads a machine file and checks it, so that whoever holds a `MachineFile` can rely on its stated invariants.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use tickrv_device::Settings;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_timing::{PrivilegeTable, Privileges};
use tickrv_toml::{Number, Size, TomlFile};
use toml::Spanned;

use crate::device::{DeviceTable, Table};
use crate::{MachineFile, MappedMemory, Picorv32Interrupts, Quirks, Reset};

const FORMAT: u32 = 1;
pub const ADDRESS_SPACE: u64 = 1 << 32;
const DEFAULT_CLOCK_HZ: u64 = 100_000_000;
/// An access that misses the fast path searches them.
const MOST_MEMORIES: usize = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BoardTable {
    name: Option<Spanned<String>>,
    isa: Option<Spanned<String>>,
    core: Option<Spanned<String>>,
    clock_hz: Option<Number>,
    timer_divisor: Option<Number>,
    #[serde(default)]
    idle_is_end: bool,
    #[serde(default)]
    shared_bus: bool,
    null_guard: Option<Spanned<Size>>,
    #[serde(default)]
    reset: ResetTable,
    #[serde(default)]
    memory: Vec<MemoryTable>,
    #[serde(default)]
    device: Vec<DeviceTable>,
    #[serde(default)]
    quirks: QuirksTable,
    privilege: Option<PrivilegeTable>,
    picorv32: Option<Picorv32Table>,
    #[serde(default)]
    constants: Table<toml::Value>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [reset] table")]
struct ResetTable {
    pc: Option<Number>,
    sp: Option<Number>,
    #[serde(default)]
    fpu_on: bool,
    #[serde(default)]
    device_tree: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[memory]] table")]
struct MemoryTable {
    name: Spanned<String>,
    base: Number,
    size: Spanned<Size>,
    writable: Option<bool>,
    wait: Option<Number>,
    fetch_wait: Option<Number>,
    data_wait: Option<Number>,
    burst_wait: Option<Number>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [quirks] table")]
struct QuirksTable {
    mtvec_alignment: Option<Number>,
    mtvec_reset: Option<Number>,
    mtvec_always_vectored: bool,
    counters_inhibited: bool,
    mtval_zero: bool,
    mcycle_stops_in_wfi: bool,
    custom_csrs_zero: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [picorv32] table")]
struct Picorv32Table {
    handler: Option<Number>,
    q_registers: Option<bool>,
    latched: Option<Number>,
}

pub fn parse(name: &str, text: &str, read: &dyn Fn(&Path) -> Result<String>) -> Result<MachineFile> {
    let file = TomlFile { name, text };
    Reader { file, read }.board(file.read("machine file", FORMAT)?.1)
}

pub struct Reader<'a> {
    pub file: TomlFile<'a>,
    pub read: &'a dyn Fn(&Path) -> Result<String>,
}

impl Reader<'_> {
    fn board(&self, table: BoardTable) -> Result<MachineFile> {
        let memories = self.memories(&table.memory)?;
        let null_guard = match &table.null_guard {
            Some(size) if size.get_ref().0 > 0 => self.small_size(size, 0)?,
            _ => 0,
        };
        let clock_hz =
            self.file.number("clock_hz", &table.clock_hz, 1..=1_000_000_000_000)?.unwrap_or(DEFAULT_CLOCK_HZ);
        let timer_divisor = self.file.number("timer_divisor", &table.timer_divisor, 1..=u32::MAX)?.unwrap_or(1);
        let settings = Settings { clock_hz: clock_hz.try_into().unwrap_or(u32::MAX), timer_divisor, parameters: &[] };
        Ok(MachineFile {
            name: match &table.name {
                Some(name) if name.get_ref().trim().is_empty() || name.get_ref().contains(char::is_control) => {
                    return Err(self
                        .file
                        .error(name.span(), "a machine's name cannot be empty, or hold control characters"));
                }
                Some(name) => name.get_ref().clone(),
                None => Path::new(self.file.name).file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            },
            clock_hz,
            timer_divisor,
            reset: self.reset(&table.reset, &memories)?,
            idle_is_end: table.idle_is_end,
            shared_bus: table.shared_bus,
            null_guard,
            devices: self.devices(&table.device, &table.constants, settings)?.into_iter().map(Arc::new).collect(),
            quirks: self.quirks(&table.quirks)?,
            privileges: self.privileges(&table)?,
            picorv32: table.picorv32.map(|table| self.picorv32(&table)).transpose()?,
            memories,
            isa_place: table.isa.as_ref().map(|isa| self.file.place(isa.span())),
            isa: table.isa.map(Spanned::into_inner),
            core: table.core.map(Spanned::into_inner),
        })
    }

    fn memories(&self, tables: &[MemoryTable]) -> Result<Vec<MappedMemory>> {
        if tables.is_empty() {
            let advice = "add a [[memory]] table with a `name`, a `base` and a `size`";
            return Err(Diagnostic::error("the machine has no memory").in_file(self.file.name).with_note(advice));
        }
        let mut memories: Vec<MappedMemory> = Vec::new();
        for table in tables {
            if memories.len() == MOST_MEMORIES {
                return Err(self
                    .file
                    .error(table.name.span(), format!("a machine has at most {MOST_MEMORIES} memories")));
            }
            let memory = self.memory(table)?;
            if memories.iter().any(|other| other.name.eq_ignore_ascii_case(&memory.name)) {
                return Err(self.file.error(table.name.span(), format!("two memories are named `{}`", memory.name)));
            }
            if let Some(other) = memories.iter().find(|it| it.contains(memory.base) || memory.contains(it.base)) {
                let (name, other_name, extent) = (&memory.name, &other.name, extent(other.base, other.end()));
                return Err(self.file.error(table.base.span(), format!("`{name}` overlaps `{other_name}`, {extent}")));
            }
            memories.push(memory);
        }
        Ok(memories)
    }

    fn memory(&self, table: &MemoryTable) -> Result<MappedMemory> {
        // The name goes into linker scripts and file names.
        let name = table.name.get_ref();
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        if !starts_well || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            let message = "a memory's name is made of ASCII letters, digits and `_`, and does not start with a digit";
            return Err(self.file.error(table.name.span(), message));
        }
        let base = self.address("base", &table.base, 4)?;
        let wait = self.file.number("wait", &table.wait, 0..=u8::MAX)?.unwrap_or(0);
        Ok(MappedMemory {
            name: name.clone(),
            base,
            size: self.size(&table.size, base)?,
            writable: table.writable.unwrap_or(true),
            fetch_wait: self.file.number("fetch_wait", &table.fetch_wait, 0..=u8::MAX)?.unwrap_or(wait),
            burst_wait: self.file.number("burst_wait", &table.burst_wait, 0..=u8::MAX)?,
            data_wait: self.file.number("data_wait", &table.data_wait, 0..=u8::MAX)?.unwrap_or(wait),
        })
    }

    fn reset(&self, table: &ResetTable, memories: &[MappedMemory]) -> Result<Reset> {
        let mut reset = Reset { pc: memories[0].base, sp: None, fpu_on: table.fpu_on, device_tree: table.device_tree };
        if let Some(number) = &table.pc {
            reset.pc = self.address("pc", number, 2)?;
            if !memories.iter().any(|memory| memory.contains(reset.pc)) {
                return Err(self.file.error(number.span(), "the reset `pc` is in none of the machine's memories"));
            }
        }
        if let Some(number) = &table.sp {
            let sp = self.address("sp", number, 4)?;
            if !memories.iter().any(|memory| memory.writable && memory.contains(sp.wrapping_sub(4))) {
                return Err(self
                    .file
                    .error(number.span(), "the stack grows down from `sp`, where no memory is writable"));
            }
            reset.sp = Some(sp);
        }
        Ok(reset)
    }

    fn privileges(&self, table: &BoardTable) -> Result<Privileges> {
        match (&table.privilege, &table.core) {
            (None, _) => Ok(Privileges::default()),
            (Some(privilege), None) => privilege.read(self.file, Privileges::default()),
            (Some(_), Some(core)) => Err(self
                .file
                .error(core.span(), "a machine that names its core has that core's [privilege]")
                .with_note(format!("move the table to a core file with `base = {:?}`", core.get_ref()))),
        }
    }

    fn picorv32(&self, table: &Picorv32Table) -> Result<Picorv32Interrupts> {
        Ok(Picorv32Interrupts {
            handler: table.handler.as_ref().map_or(Ok(0x10), |number| self.address("handler", number, 2))?,
            q_registers: table.q_registers.unwrap_or(true),
            latched: self.file.number("latched", &table.latched, 0..=u32::MAX)?.unwrap_or(u32::MAX),
        })
    }

    fn quirks(&self, table: &QuirksTable) -> Result<Quirks> {
        let alignment = self.file.power_of_two("mtvec_alignment", &table.mtvec_alignment, 4..=1 << 31)?.unwrap_or(4);
        let reset = self.file.number("mtvec_reset", &table.mtvec_reset, 0..=u32::MAX)?.unwrap_or(0);
        if let Some(number) = table.mtvec_reset.as_ref().filter(|_| reset % alignment > 1) {
            let message = format!("`mtvec_reset` must be a multiple of {alignment}, plus 1 for vectored mode");
            return Err(self.file.error(number.span(), message));
        }
        Ok(Quirks {
            mtvec_alignment: alignment,
            mtvec_reset: reset,
            has_reset_vectors: table.mtvec_reset.is_some(),
            mtvec_always_vectored: table.mtvec_always_vectored,
            counters_inhibited: table.counters_inhibited,
            mtval_zero: table.mtval_zero,
            mcycle_stops_in_wfi: table.mcycle_stops_in_wfi,
            custom_csrs_zero: table.custom_csrs_zero,
        })
    }

    pub fn address(&self, key: &str, number: &Number, alignment: u32) -> Result<u32> {
        match u32::try_from(*number.get_ref()) {
            Ok(address) if address.is_multiple_of(alignment) => Ok(address),
            Ok(_) => Err(self.file.error(number.span(), format!("`{key}` must be a multiple of {alignment}"))),
            Err(_) => Err(self.file.error(number.span(), format!("`{key}` must be an address, from 0 to 0xffff_ffff"))),
        }
    }

    fn size(&self, size: &Spanned<Size>, base: u32) -> Result<u64> {
        let bytes = size.get_ref().0;
        let room = ADDRESS_SPACE - u64::from(base);
        if bytes == 0 || !bytes.is_multiple_of(4) {
            Err(self.file.error(size.span(), "a size must be a positive multiple of 4 bytes"))
        } else if bytes > room {
            Err(self
                .file
                .error(size.span(), format!("this runs {} bytes past the end of the address space", bytes - room)))
        } else {
            Ok(bytes)
        }
    }

    pub fn small_size(&self, size: &Spanned<Size>, base: u32) -> Result<u32> {
        u32::try_from(self.size(size, base)?).map_err(|_| self.file.error(size.span(), "this must be less than 4 GiB"))
    }
}

pub fn extent(base: u32, end: u64) -> String {
    format!("which spans {base:#x} to {:#x}", end - 1)
}
