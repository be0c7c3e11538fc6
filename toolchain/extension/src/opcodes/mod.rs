//! The notation of riscv-opcodes: a mnemonic, the names of its fields, and its fixed bits.
//!
//! A field is one run of bits, which a table, arg_lut.csv, gives for each name. Rows that an extension adds to that
//! table are written, and read back, as comments.

mod export;
mod import;

pub(crate) use export::write;
pub use import::{Skeleton, Text, import};

/// The standard operands, and the fields of each, the most significant first. The first to fit is the one exported.
const STANDARD_FIELDS: [(&str, &[&str]); 26] = [
    ("rd", &["rd"]),
    ("rs1", &["rs1"]),
    ("rs2", &["rs2"]),
    ("rs3", &["rs3"]),
    ("rm", &["rm"]),
    ("imm", &["imm12"]),
    ("simm", &["imm12hi", "imm12lo"]),
    ("branch", &["bimm12hi", "bimm12lo"]),
    ("uimm", &["imm20"]),
    ("jump", &["jimm20"]),
    ("shamt", &["shamtw"]),
    ("csr", &["csr"]),
    ("zimm", &["zimm5"]),
    ("zimm", &["zimm"]),
    ("aqrl", &["aq", "rl"]),
    ("pred", &["pred"]),
    ("succ", &["succ"]),
    ("c_high", &["rs1_p"]),
    ("c_high", &["rd_rs1_p"]),
    ("c_low", &["rs2_p"]),
    ("c_low", &["rd_p"]),
    ("c_rs2", &["c_rs2"]),
    ("c_rs2_nonzero", &["c_rs2_n0"]),
    ("c_imm", &["c_imm6hi", "c_imm6lo"]),
    ("c_branch", &["c_bimm9hi", "c_bimm9lo"]),
    ("c_jump", &["c_imm12"]),
];

/// Other fields of arg_lut.csv, with the kinds of operand that they usually are.
const OTHER_FIELDS: [(&str, &str, (u8, u8)); 23] = [
    ("rt", "x", (19, 15)),
    ("rd_rs1", "x", (11, 7)),
    ("rd_n0", "x", (11, 7)),
    ("rd_n2", "x", (11, 7)),
    ("rs1_n0", "x", (11, 7)),
    ("rd_rs1_n0", "x", (11, 7)),
    ("c_rs1_n0", "x", (11, 7)),
    ("simm5", "signed", (19, 15)),
    ("imm2", "unsigned", (21, 20)),
    ("imm3", "unsigned", (22, 20)),
    ("imm4", "unsigned", (23, 20)),
    ("imm5", "unsigned", (24, 20)),
    ("imm6", "unsigned", (25, 20)),
    ("shamtw4", "unsigned", (23, 20)),
    ("shamtd", "unsigned", (25, 20)),
    ("shamtq", "unsigned", (26, 20)),
    ("bs", "unsigned", (31, 30)),
    ("rnum", "unsigned", (23, 20)),
    ("rc", "unsigned", (29, 25)),
    ("fm", "unsigned", (31, 28)),
    ("funct2", "unsigned", (26, 25)),
    ("funct3", "unsigned", (14, 12)),
    ("funct7", "unsigned", (31, 25)),
];

/// `31..25`, or `12`.
fn bit_range((high, low): (u8, u8)) -> String {
    if high == low { high.to_string() } else { format!("{high}..{low}") }
}

/// The runs of ones in `mask`, the highest first. A run also ends below each of `starts`.
fn runs_of(mask: u32, starts: &[u8]) -> Vec<(u8, u8)> {
    let mut runs: Vec<(u8, u8)> = Vec::new();
    for bit in (0..32).rev().filter(|bit| mask >> bit & 1 != 0) {
        match runs.last_mut() {
            Some((_, low)) if *low == bit + 1 && !starts.contains(low) => *low = bit,
            _ => runs.push((bit, bit)),
        }
    }
    runs
}

fn mask_of((high, low): (u8, u8)) -> u32 {
    u32::MAX >> (31 - (high - low)) << low
}
