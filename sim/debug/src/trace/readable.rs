//! A trace for people: when each instruction began, where it is, what it did, and what held it up.

use std::io::{self, Write};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tickrv_board::MachineFile;
use tickrv_isa::Isa;
use tickrv_isa::register::{self, NAMES};
use tickrv_machine::{Access, Retired, cause};
use tickrv_timing::Cause;

use crate::Functions;
use crate::code::disassemble;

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
            write!(out, " {}={value:08x}", NAMES[usize::from(register)])?;
            if register::is_float(register) {
                write!(out, " ({:?})", f32::from_bits(value))?;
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
        retired.accesses.iter().try_for_each(|&Access { address, width, value, is_store }| {
            out.extend_from_slice(if is_store { b" [" } else { b" from [" });
            match self.board.register_name(address) {
                Some(name) => write!(out, "{name}]")?,
                None => write!(out, "{address:08x}]")?,
            }
            if is_store { write!(out, "={value:00$x}", 2 * width.bytes() as usize) } else { Ok(()) }
        })
    }
}
