//! Checks a core file against a trace of its RTL, and fits one to traces. docs/fitting.md is the guide.

pub mod check;
pub mod fit;
pub mod probes;
mod trace;
mod waveform;

pub use trace::{Sample, Trace};

use tickrv_isa::{Isa, Style};

fn disassembly(isa: &Isa, bits: u32, pc: u32) -> String {
    let text = isa.decode(bits).map(|decoded| isa.disassemble(&decoded, pc, Style::default()));
    text.map_or_else(
        || format!(".word {bits:#x}"),
        |it| format!("{} {}", it.mnemonic, it.operands).trim_end().to_owned(),
    )
}
