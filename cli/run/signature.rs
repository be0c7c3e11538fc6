//! The signature of an architectural test, laid out as Spike and RISCOF have it.

use std::io::{self, Write};

use tickrv_sim::{Diagnostic, Result, Simulator};

pub struct Signature {
    address: u32,
    length: u32,
}

impl Signature {
    pub fn of(simulator: &Simulator) -> Result<Self> {
        let find = |name: &str| {
            let address = simulator.program.symbol(name).map(|symbol| symbol.address);
            address.ok_or_else(|| Diagnostic::error(format!("`--signature` needs the symbol `{name}`")))
        };
        let (begin, end) = (find("begin_signature")?, find("end_signature")?);
        if begin > end || simulator.machine.read(begin, end - begin).is_none() {
            return Err(Diagnostic::error(format!("the signature, {begin:#x} to {end:#x}, is not a range of memory")));
        }
        Ok(Self { address: begin, length: end - begin })
    }

    /// Each line is a little-endian number of `granularity` bytes; zeros fill the last.
    pub fn write(&self, simulator: &Simulator, granularity: usize, out: &mut dyn Write) -> io::Result<()> {
        let bytes =
            simulator.machine.read(self.address, self.length).ok_or_else(|| io::Error::other("it is not in memory"))?;
        for line in bytes.chunks(granularity) {
            (0..granularity).rev().try_for_each(|index| write!(out, "{:02x}", line.get(index).unwrap_or(&0)))?;
            writeln!(out)?;
        }
        Ok(())
    }
}
