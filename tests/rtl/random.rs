//! Seeded random programs, dense in hazards: few registers, short forward jumps, and every class of instruction.

use std::fmt::Write;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Whether a program has `fdiv` and `fsqrt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatDivision {
    None,
    /// Yes, but without what docs/cores.md lists as not modelled: a result in f0.
    Modelled,
    Any,
}

/// What a program may use.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Mix {
    pub compressed: bool,
    /// Traps, CSRs, `fence.i` and misaligned accesses.
    pub system: bool,
    /// Loads and stores that nothing answers.
    pub access_faults: bool,
    pub floats: bool,
    pub float_division: FloatDivision,
    /// The CSR that counts cycles.
    pub counter: u16,
    pub multiplies: bool,
    /// More code than VexRiscv's cache holds, and accesses that conflict in the data cache or pass it by.
    pub caches: bool,
    /// VexRiscv's instruction that empties the data cache.
    pub flushes: bool,
    pub reservations: bool,
    /// The instructions of coprocessor/xaccumulate.isa.
    pub cfu: bool,
}

/// Some memory that VexRiscv's data cache does not hold.
pub const UNCACHED: u32 = 0xc020_0000;

const PIECES: usize = 400;
const ROUNDS: usize = 6;
/// From sp on: words that the program scribbles on, then floats that it only reads.
const DATA_WORDS: u32 = 17;
const FLOAT_WORDS: u32 = 32;

// sp points at data, s0 at a word that points at itself, and s2 at `spill`. s1 and ra hold jump targets, s3 counts the
// rounds, and t5 is the trap handler's. t6 takes counter readings, which nothing uses, so no branch depends on time.
const INTEGERS: [&str; 7] = ["a0", "a1", "a2", "a3", "a4", "t0", "zero"];
const FLOATS: [&str; 6] = ["fa0", "fa1", "fa2", "fa3", "ft1", "ft0"];

pub fn program(seed: u64, mix: Mix) -> String {
    let mut writer = Writer { random: ChaCha8Rng::seed_from_u64(seed), mix, text: String::new(), labels: 0 };
    writer.program();
    writer.text
}

struct Writer {
    random: ChaCha8Rng,
    mix: Mix,
    text: String,
    labels: usize,
}

macro_rules! emit {
    ($writer:ident, $($format:tt)*) => {{
        let line = format!($($format)*);
        writeln!($writer.text, "{line}").unwrap()
    }};
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).unwrap()
    }

    fn below(&mut self, limit: u32) -> u32 {
        self.random.random_range(0..limit)
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!(".L{}", self.labels)
    }

    fn program(&mut self) {
        emit!(self, ".globl _start\n_start: la sp, data\nla s0, itself\nla s2, spill\nli s3, {ROUNDS}");
        for register in INTEGERS {
            emit!(self, "li {register}, {}", self.random.random::<i32>());
        }
        if self.mix.system {
            emit!(self, "la t5, vectors + 1\ncsrw mtvec, t5");
        }
        if self.mix.floats {
            emit!(self, "li t5, 1 << 13\ncsrs mstatus, t5");
        }
        if self.mix.caches {
            emit!(self, "la s4, data + 4096\nli s5, {UNCACHED:#x}\nli t5, 1 << 31\ncsrw 0xbc0, t5");
        }
        emit!(self, "round:");
        for _ in 0..if self.mix.caches { 2 * PIECES } else { PIECES } {
            self.piece(0);
        }
        emit!(self, "addi s3, s3, -1\nbnez s3, round");
        // A CSR access waits for any float division, whose result would otherwise come after the end.
        emit!(self, "csrr t6, {}", self.mix.counter);
        emit!(self, "li a0, 0x100000\nli a1, 0x5555\n1: sw a1, 0(a0)\nj 1b");
        // Every instruction that traps is four bytes long.
        emit!(self, ".option rvc\n.balign 256\n.option norvc");
        emit!(self, "vectors: csrr t5, mepc\naddi t5, t5, 4\ncsrw mepc, t5\nmret");
        emit!(self, ".data\n.balign 4\nitself: .word itself\nspill: .word 0\ndata:");
        for _ in 0..DATA_WORDS {
            emit!(self, ".word {}", self.random.random::<u32>() >> self.pick(&[0, 0, 8, 28]));
        }
        for _ in 0..FLOAT_WORDS {
            emit!(self, ".word {}", self.float_bits());
        }
    }

    /// Mostly ordinary numbers, many of them short enough to divide exactly; and each special case.
    fn float_bits(&mut self) -> u32 {
        let fraction = self.below(1 << 23) & (!0 << self.pick(&[0, 0, 12, 18, 20, 22, 23]));
        let exponent = match self.below(12) {
            0 => self.pick(&[0, 0, 1, 254, 255]),
            1 => self.below(256),
            _ => 120 + self.below(16),
        };
        u32::from(self.below(5) == 0) << 31 | exponent << 23 | fraction
    }

    /// Up to `most` pieces that leave the jump registers alone.
    fn filler(&mut self, most: u32) {
        for _ in 0..self.below(most + 1) {
            self.straight();
        }
    }

    fn piece(&mut self, depth: u32) {
        let (label, back) = (self.label(), self.label());
        match if depth < 2 { self.below(20) } else { u32::MAX } {
            0..=3 => {
                let condition = self.pick(&["beq", "bne", "blt", "bge", "bltu", "bgeu"]);
                let (left, right) = (self.pick(&INTEGERS), self.pick(&INTEGERS));
                emit!(self, "{condition} {left}, {right}, {label}");
                (0..self.below(3)).for_each(|_| self.piece(depth + 1));
            }
            4 => {
                emit!(self, "jal {}, {label}", self.pick(&INTEGERS));
                self.filler(1);
            }
            5 | 6 => {
                self.jump_target("s1", &label);
                emit!(self, "jalr {}, s1", self.pick(&["zero", "s1", "ra", "a0"]));
                self.filler(1);
            }
            7 => {
                emit!(self, "jal {back}\nj {label}\n{back}:");
                self.filler(2);
                emit!(self, "ret");
            }
            _ => self.straight(),
        }
        emit!(self, "{label}:");
    }

    /// Puts `label` in `register`, by one of the routes that a result can take, a few instructions early.
    fn jump_target(&mut self, register: &str, label: &str) {
        emit!(self, "la {register}, {label}");
        match self.below(6) {
            0..=2 => emit!(self, "sw {register}, 0(s2)\nlw {register}, 0(s2)"),
            3 if self.mix.multiplies => {
                emit!(
                    self,
                    "li a4, 1\n{} {register}, {register}, a4",
                    self.pick(&["mul", "divu"][..2 - usize::from(self.mix.cfu)])
                )
            }
            4 if self.mix.floats => emit!(self, "fmv.w.x ft2, {register}\nfmv.x.w {register}, ft2"),
            _ => {}
        }
        self.filler(2);
    }

    fn straight(&mut self) {
        let compress = self.mix.compressed && self.below(4) > 0;
        emit!(self, ".option {}", if compress { "rvc" } else { "norvc" });
        let (rd, rs2) = (self.pick(&INTEGERS), self.pick(&INTEGERS));
        let rs1 = if self.below(2) == 0 { rd } else { self.pick(&INTEGERS) };
        match self.below(if self.mix.floats { 40 } else { 28 }) {
            0..=4 => {
                emit!(self, "{} {rd}, {rs1}, {rs2}", self.pick(&["add", "sub", "xor", "or", "sltu", "sll", "sra"]))
            }
            5..=7 => {
                emit!(self, "{} {rd}, {rs1}, {}", self.pick(&["addi", "xori", "slli", "srli", "srai"]), self.below(32))
            }
            8 => emit!(self, "{} {rd}, {}", self.pick(&["lui", "auipc"]), self.below(1 << 20)),
            9..=12 if !self.mix.multiplies => emit!(self, "and {rd}, {rs1}, {rs2}"),
            22 | 27 if self.mix.cfu => emit!(self, ".insn r 0x0b, {}, 0, {rd}, {rs1}, {rs2}", self.below(2)),
            27 if self.mix.reservations && self.below(2) == 0 => {
                emit!(self, "lr.w {rd}, (s4)\nsc.w {rs1}, {rs2}, (s4)")
            }
            27 if self.mix.flushes && self.below(8) == 0 => emit!(self, ".word 0x500f"),
            9 => emit!(self, "mul {rd}, {rs1}, {rs2}"),
            10 | 11 => emit!(self, "{} {rd}, {rs1}, {rs2}", self.pick(&["mulh", "mulhu", "mulhsu"])),
            // VexRiscv repeats a command to a busy unit if the instruction is held up just behind a division.
            12 if self.mix.cfu => emit!(self, "div {rd}, {rs1}, {rs2}\nnop"),
            12 => emit!(self, "{} {rd}, {rs1}, {rs2}", self.pick(&["div", "divu", "rem", "remu"])),
            13..=18 => self.access(&[("lw", 4), ("lw", 4), ("lh", 2), ("lhu", 2), ("lb", 1)], rd),
            19..=21 => self.access(&[("sw", 4), ("sw", 4), ("sh", 2), ("sb", 1)], rs2),
            22 | 23 => emit!(self, "lw s0, 0(s0)"),
            24 => emit!(self, "csrr t6, {}", self.mix.counter),
            25 | 26 if self.mix.system => self.system(rd, rs1),
            25..=27 => emit!(self, "addi {rd}, {rs1}, -1"),
            _ => self.float(rd, rs1),
        }
    }

    fn access(&mut self, kinds: &[(&str, u32)], register: &str) {
        let (name, size) = self.pick(kinds);
        let alignment = if self.mix.system && self.below(4) == 0 { 1 } else { size };
        let base = if self.mix.caches { self.pick(&["sp", "sp", "sp", "sp", "sp", "sp", "s4", "s5"]) } else { "sp" };
        emit!(self, "{name} {register}, {}({base})", self.below(64) / alignment * alignment);
    }

    fn system(&mut self, rd: &str, rs1: &str) {
        match self.below(13) {
            0 | 1 => emit!(self, "{} {rd}, mscratch, {rs1}", self.pick(&["csrrw", "csrrs", "csrrc"])),
            2 | 3 => {
                emit!(self, "csrr zero, {}", self.pick(&["mstatus", "mepc", "mcause", "mtvec", "mie", "minstret"]))
            }
            4 => emit!(self, "{} {}, 8", self.pick(&["csrsi", "csrci"]), self.pick(&["mstatus", "mie"])),
            5 => emit!(self, "{}", self.pick(&["fence", "fence.i"])),
            6 => emit!(self, "csrwi {}, {}", self.pick(&["mcycle", "mtval", "mcause"]), self.below(8)),
            7 if self.mix.floats => emit!(self, "csrwi {}, {}", self.pick(&["frm", "fflags"]), self.below(5)),
            8 if self.mix.floats => emit!(self, "csrr zero, {}", self.pick(&["frm", "fflags", "fcsr"])),
            9 if self.mix.access_faults => emit!(self, "{} {rd}, 64(zero)", self.pick(&["lw", "sw"])),
            11 if self.mix.floats => {
                let refused = self.pick(&["fadd.s fa0, fa0, fa1", "flw fa0, 0(sp)", "csrr zero, fflags"]);
                emit!(
                    self,
                    ".option norvc\nli t5, 3 << 13\ncsrc mstatus, t5\n{refused}\nli t5, 1 << 13\ncsrs mstatus, t5"
                );
            }
            // VexRiscv IMAC also takes this opcode for a jump to predict, and then gives `mepc` the target. So that must
            // be the instruction itself.
            10 if self.mix.reservations => emit!(self, ".word 0x7f"),
            10 => emit!(self, ".word 0xffffffff"),
            _ => emit!(self, ".option norvc\n{}", self.pick(&["ecall", "ebreak", "unimp"])),
        }
    }

    fn float(&mut self, integer_rd: &str, integer_rs1: &str) {
        let [rd, rs1, rs2, rs3] = [(); 4].map(|()| self.pick(&FLOATS));
        match self.below(if self.mix.float_division == FloatDivision::None { 14 } else { 18 }) {
            0..=4 => emit!(self, "flw {rd}, {}(sp)", 4 * (DATA_WORDS + self.below(FLOAT_WORDS))),
            5 => self.access(&[("flw", 4)], rd),
            6 => self.access(&[("fsw", 4)], rs2),
            7..=9 => emit!(self, "{}.s {rd}, {rs1}, {rs2}", self.pick(&["fadd", "fsub", "fmul", "fmin", "fsgnjx"])),
            10 => emit!(self, "{}.s {rd}, {rs1}, {rs2}, {rs3}", self.pick(&["fmadd", "fnmsub"])),
            11 => emit!(self, "{}.s {integer_rd}, {rs1}, {rs2}", self.pick(&["feq", "flt"])),
            12 => emit!(self, "{} {integer_rd}, {rs1}", self.pick(&["fcvt.w.s", "fmv.x.w", "fclass.s"])),
            13 => emit!(self, "{} {rd}, {integer_rs1}", self.pick(&["fcvt.s.w", "fcvt.s.wu", "fmv.w.x"])),
            kind => {
                let rd = if self.mix.float_division == FloatDivision::Any { rd } else { self.pick(&FLOATS[..5]) };
                if kind == 14 {
                    emit!(self, "fsqrt.s {rd}, {rs1}");
                } else {
                    emit!(self, "fdiv.s {rd}, {rs1}, {rs2}");
                }
                // Often leave it to finish among integer work.
                let floats = std::mem::replace(&mut self.mix.floats, false);
                let most = self.pick(&[0, 4, 14]);
                self.filler(most);
                self.mix.floats = floats;
            }
        }
    }
}
