//! A trace for people: when each instruction began, where it is, what it did, and what held it up.

use std::io::{self, Write};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tickrv_board::MachineFile;
use tickrv_isa::Isa;
use tickrv_isa::register::NAMES;
use tickrv_machine::{Access, Mode, Retired, cause};
use tickrv_timing::Cause;

use crate::Functions;
use crate::code::{AccessGroup, disassemble, writes_double};

const EFFECTS_WIDTH: usize = 36;

pub struct Readable {
    isa: Arc<Isa>,
    functions: Arc<Functions>,
    board: MachineFile,
    /// The middle of a line, by address and bits.
    known: FxHashMap<(u32, u32), String>,
}

impl Readable {
    pub const HEADING: &str = "     cycle address  place                    instruction                      effects                              stalls\n";

    pub fn new(isa: Arc<Isa>, functions: Arc<Functions>, board: MachineFile) -> Self {
        Self { isa, functions, board, known: FxHashMap::default() }
    }

    pub fn write(&mut self, out: &mut Vec<u8>, retired: &Retired) {
        self.try_write(out, retired).expect("a vector takes any bytes");
    }

    fn try_write(&mut self, out: &mut Vec<u8>, retired: &Retired) -> io::Result<()> {
        let (pc, bits, functions) = (retired.pc, retired.bits, &self.functions);
        let middle = |text: &str| format!("{pc:08x} {:24} {text:32}", functions.place(pc).unwrap_or_default());
        write!(out, "{:10} ", retired.cycle)?;
        if retired.length == 0 {
            out.extend(middle("-").bytes());
        } else {
            let text = || middle(&disassemble(&self.isa, bits, pc, |target| functions.place(target)));
            out.extend_from_slice(self.known.entry((pc, bits)).or_insert_with(text).as_bytes());
        }
        let effects_start = out.len();
        out.extend_from_slice(if retired.mode == Mode::User { b" (user)" } else { b"" });
        self.write_effects(out, retired)?;
        out.resize(out.len().max(effects_start + 1 + EFFECTS_WIDTH), b' ');
        let stalls = retired.cost.parts().into_iter().filter(|&(cause, cycles)| cause != Cause::Issue && cycles > 0);
        for (cause, cycles) in stalls {
            write!(out, " +{cycles} {}", cause.name())?;
        }
        out.truncate(out.trim_ascii_end().len());
        writeln!(out)
    }

    fn write_effects(&self, out: &mut Vec<u8>, retired: &Retired) -> io::Result<()> {
        if let Some(trap) = retired.trap {
            return write!(out, " {}, to {:08x}", cause::name(trap.cause), retired.next_pc);
        }
        for &(register, value) in &retired.writes {
            let name = NAMES[usize::from(register)];
            match retired.float_writes.iter().find(|(written, _)| *written == register) {
                Some(&(_, bits)) if writes_double(&self.isa, retired.bits) => {
                    write!(out, " {name}={bits:016x} ({:?})", f64::from_bits(bits))?;
                }
                Some(_) => write!(out, " {name}={value:08x} ({:?})", f32::from_bits(value))?,
                None => write!(out, " {name}={value:08x}")?,
            }
        }
        for &(number, value) in &retired.csr_writes {
            match self.isa.csr(number) {
                Some(csr) => write!(out, " {}={value:08x}", csr.name)?,
                None => write!(out, " {number:#x}={value:08x}")?,
            }
        }
        for &(slot, value) in &retired.state_writes {
            write!(out, " {}={value:08x}", self.isa.state[usize::from(slot)].name)?;
        }
        let has_doubles =
            retired.accesses.len() > 1 && AccessGroup::of(&self.isa, retired.bits) == AccessGroup::Doubles;
        retired.accesses.chunks(1 + usize::from(has_doubles)).try_for_each(|words| {
            let Access { address, is_store, .. } = words[0];
            out.extend_from_slice(if is_store { b" [" } else { b" from [" });
            match self.board.register_name(address) {
                Some(name) => write!(out, "{name}]")?,
                None => write!(out, "{address:08x}]")?,
            }
            out.extend(is_store.then_some(b'='));
            let mut stored = words.iter().rev().filter(|_| is_store);
            stored.try_for_each(|word| write!(out, "{:01$x}", word.value, 2 * word.width.bytes() as usize))
        })
    }
}
