//! Seeded random programs: any described instruction, in loops, calls and switches, with traps, interrupts, odd
//! accesses and stores to code. They run for ever.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickrv_isa::{Class, Extensions, InstructionId, Isa, OperandKind, length_of};

pub const CODE: u32 = 0x8000_0000;
/// Just above the code, then in the main RAM's middle, in a second RAM, and in ROM.
pub const NEAR: u32 = CODE + 0x8000;
pub const FAR: u32 = CODE + 0x4_0000;
pub const SIDE: u32 = 0x2000_0000;
pub const ROM: u32 = 0x3000_0000;
pub const DATA_BYTES: u32 = 0x2000;
pub const STACK: u32 = CODE + 0x10_0000;
const CLINT: u32 = 0x200_0000;

const RA: u32 = 1;
const SP: u32 = 2;
/// Pointers; loop counters; the handler's own.
const BASES: [u32; 3] = [8, 9, 18];
const COUNTERS: [u32; 2] = [26, 27];
const TEMPORARY: u32 = 28;
const HANDLER: [u32; 2] = [30, 31];

pub struct Generator<'a> {
    isa: &'a Isa,
    random: ChaCha8Rng,
    pub code: Vec<u8>,
    ordinary: Vec<InstructionId>,
    functions: Vec<u32>,
    /// How often to do something that compiled code must leave for.
    oddness: f64,
    rewrites_code: bool,
    has_pushes: bool,
    /// Whether it sets up the PMP, changes it now and then, and drops to user mode.
    is_protected: bool,
    /// Whether doubles and singles use the same registers.
    mixes_floats: bool,
}

pub fn word(random: &mut impl Rng) -> u32 {
    const EDGES: [u32; 12] = [
        0,
        1,
        !0,
        1 << 31,
        !0 >> 1,
        0x7f80_0000,
        0x7fc0_0000,
        0x7f80_0001,
        0x80_0000,
        0x7f_ffff,
        0x4f00_0000,
        0xbf80_0000,
    ];
    match random.random_range(0..20) {
        0 => *EDGES.choose(random).unwrap(),
        1..5 => random.random_range(0..40),
        5..8 => random.random(),
        8..11 => (random.random_range(-9..9) as f32).to_bits(),
        _ => random.random_range(-100.0f32..100.0).to_bits(),
    }
}

impl<'a> Generator<'a> {
    pub fn program(isa: &'a Isa, extensions: Extensions, seed: u64) -> Vec<u8> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let float_share = *[0, 1, 1, 6].choose(&mut random).unwrap();
        let mut ordinary = Vec::new();
        for (instruction, id) in isa.instructions.iter().zip(0..).filter(|(it, _)| extensions.includes(it.needs)) {
            let body = isa.behaviour(id).1;
            let uses_stack = instruction.name().contains("sp") || instruction.name().starts_with("cm.p");
            let is_plain = body.jump().is_none() && !body.is_system() && !uses_stack;
            let is_float = instruction.uses_fpu() || instruction.name().starts_with("c.f");
            let share = if is_float {
                float_share
            } else if body.loads() || body.stores() {
                3
            } else {
                1
            };
            ordinary.extend(std::iter::repeat_n(id, if is_plain { share } else { 0 }));
        }
        let (oddness, rewrites_code) = (*[0.0, 0.01, 0.05].choose(&mut random).unwrap(), random.random_bool(0.15));
        let (has_pushes, mixes_floats) = (isa.has(extensions, "zcmp"), random.random_bool(0.3));
        let is_protected = random.random_bool(0.3);
        let (code, functions) = (Vec::new(), Vec::new());
        let mut this = Self {
            isa,
            random,
            code,
            ordinary,
            functions,
            oddness,
            rewrites_code,
            has_pushes,
            is_protected,
            mixes_floats,
        };
        let start = this.placeholder();
        let handler = this.handler();
        for _ in 0..6 {
            this.function();
        }
        this.land(start, "jal", &[0]);
        this.main(handler);
        assert!(this.here() < NEAR);
        this.code
    }

    fn here(&self) -> u32 {
        CODE + self.code.len() as u32
    }

    fn encode(&self, name: &str, operands: &[u32]) -> u32 {
        self.isa.instruction(self.isa.instruction_named(name).unwrap()).encode(operands).unwrap()
    }

    fn emit(&mut self, name: &str, operands: &[u32]) {
        let bits = self.encode(name, operands);
        self.code.extend(&bits.to_le_bytes()[..length_of(bits).into()]);
    }

    fn placeholder(&mut self) -> u32 {
        self.code.extend([0; 4]);
        self.here() - 4
    }

    fn fill(&mut self, at: u32, bits: u32) {
        self.code[(at - CODE) as usize..][..4].copy_from_slice(&bits.to_le_bytes());
    }

    /// Makes the placeholder `at` a jump to here.
    fn land(&mut self, at: u32, name: &str, operands: &[u32]) {
        self.fill(at, self.encode(name, &[operands, &[self.here() - at]].concat()));
    }

    fn constant(&mut self, register: u32, value: u32) {
        let upper = value.wrapping_add(0x800) & !0xfff;
        self.emit("lui", &[register, upper]);
        self.emit("addi", &[register, register, value.wrapping_sub(upper)]);
    }

    fn is_odd(&mut self) -> bool {
        self.random.random_bool(self.oddness)
    }

    fn free_register(&mut self) -> u32 {
        *[0, 3, 4, 5, 6, 7, 10, 10, 11, 11, 12, 12, 13, 14, 15, 15, 16, 17, 19, 20, 21, 22]
            .choose(&mut self.random)
            .unwrap()
    }

    /// Skips an instruction that trapped; sets the timer again after an interrupt.
    fn handler(&mut self) -> u32 {
        let ([a, b], start) = (HANDLER, self.here());
        self.emit("csrrs", &[a, 0x342, 0]);
        let interrupt = self.placeholder();
        self.emit("csrrs", &[a, 0x341, 0]);
        self.emit("lhu", &[b, 0, a]);
        self.emit("andi", &[b, b, 3]);
        self.emit("sltiu", &[b, b, 3]);
        self.emit("slli", &[b, b, 1]);
        self.emit("sub", &[a, a, b]);
        self.emit("addi", &[a, a, 4]);
        self.emit("csrrw", &[0, 0x341, a]);
        if self.is_protected {
            // A call from user mode comes back in machine mode.
            self.emit("csrrs", &[a, 0x342, 0]);
            self.emit("addi", &[a, a, 8u32.wrapping_neg()]);
            self.emit("bne", &[a, 0, 16]);
            self.constant(a, 3 << 11);
            self.emit("csrrs", &[0, 0x300, a]);
        }
        self.emit("mret", &[]);
        self.land(interrupt, "blt", &[a, 0]);
        self.emit("lui", &[a, CLINT]);
        self.emit("sw", &[0, 0, a]);
        self.emit("csrrs", &[b, 0xc01, 0]);
        let period = *[700, 3001, 20_011, 1_000_000].choose(&mut self.random).unwrap();
        self.constant(a, period);
        self.emit("add", &[b, b, a]);
        self.emit("lui", &[a, CLINT + 0x4000]);
        self.emit("sw", &[b, 0, a]);
        self.emit("mret", &[]);
        start
    }

    fn function_with_push(&mut self) {
        let (start, spare, length) = (self.here(), 16 * self.random.random_range(0..4), self.random.random_range(1..8));
        self.emit("cm.push", &[15, spare]);
        self.block(length, 1);
        let pop = *["cm.pop", "cm.popret", "cm.popretz"].choose(&mut self.random).unwrap();
        self.emit(pop, &[15, spare]);
        self.emit("jalr", &[0, 0, RA]);
        self.functions.push(start);
    }

    fn function(&mut self) {
        if self.has_pushes && self.random.random_bool(0.7) {
            return self.function_with_push();
        }
        let (start, frame) = (self.here(), 16u32);
        self.emit("addi", &[SP, SP, frame.wrapping_neg()]);
        let saved = [RA, COUNTERS[0], COUNTERS[1]].into_iter().zip([12, 8, 4]);
        saved.clone().for_each(|(register, offset)| self.emit("sw", &[register, offset, SP]));
        let length = self.random.random_range(1..8);
        self.block(length, 1);
        saved.for_each(|(register, offset)| self.emit("lw", &[register, offset, SP]));
        self.emit("addi", &[SP, SP, frame]);
        self.emit("jalr", &[0, 0, RA]);
        self.functions.push(start);
    }

    fn main(&mut self, handler: u32) {
        self.constant(SP, STACK);
        for (csr, value) in [(0x305, handler), (0x304, 0x88), (0x300, 0x2008)] {
            self.set_csr(csr, value);
        }
        let top = self.here();
        BASES.into_iter().for_each(|base| self.point(base));
        for _ in 0..5 {
            if self.is_protected {
                self.protect();
            }
            self.block(5, 0);
        }
        self.emit("jal", &[0, top.wrapping_sub(self.here())]);
    }

    /// Cuts holes in the data, and goes on in user mode, or with its rights for data.
    fn protect(&mut self) {
        self.emit("ecall", &[]);
        let mut configs = [0x1f; 8];
        for (entry, config) in (0..).zip(&mut configs[..4]) {
            let area =
                *[FAR, FAR, NEAR, SIDE, STACK - DATA_BYTES / 2].choose(&mut self.random).unwrap() + DATA_BYTES / 2;
            let address = area.wrapping_add_signed(4 * self.random.random_range(-40..40));
            let matching = *[0, 0x10, 0x18, 0x18].choose(&mut self.random).unwrap();
            // The stack must work, or functions would not return.
            let rights = if area == STACK { 7 } else { *[4, 5, 7, 7].choose(&mut self.random).unwrap() };
            *config = matching | rights;
            self.set_csr(0x3b0 + entry, address >> 2);
        }
        self.set_csr(0x3b4, !0);
        self.set_csr(0x306, 7);
        configs
            .as_chunks()
            .0
            .iter()
            .zip(0x3a0..)
            .for_each(|(bytes, csr)| self.set_csr(csr, u32::from_le_bytes(*bytes)));
        if self.random.random_bool(0.3) {
            return self.set_csr(0x300, 1 << 17 | 0x2008);
        }
        self.set_csr(0x300, 0x2080);
        self.set_csr(0x341, self.here() + 16);
        self.emit("mret", &[]);
    }

    fn set_csr(&mut self, csr: u32, value: u32) {
        self.constant(TEMPORARY, value);
        self.emit("csrrw", &[0, csr, TEMPORARY]);
    }

    fn point(&mut self, base: u32) {
        let mut area = *[FAR, FAR, FAR, FAR, FAR, NEAR, SIDE].choose(&mut self.random).unwrap() + DATA_BYTES / 2;
        if self.is_odd() {
            area = *[ROM + DATA_BYTES / 2, FAR + 0x801, STACK - 8, 0, SIDE].choose(&mut self.random).unwrap();
        }
        self.constant(base, area);
        // Not a constant to the JIT.
        if self.random.random() {
            let source = self.free_register();
            let mask = if self.is_odd() { 0x3f } else { 0x3c };
            self.emit("andi", &[TEMPORARY, source, mask]);
            self.emit("add", &[base, base, TEMPORARY]);
        }
    }

    fn block(&mut self, length: u32, depth: usize) {
        for _ in 0..length {
            let inner = self.random.random_range(1..6);
            match self.random.random_range(0..28) {
                0..2 if depth < 2 => self.repeat(inner, depth),
                2..6 if depth < 3 => self.conditional(inner, depth),
                6 if depth < 2 => self.switch(depth),
                7..9 => self.call(),
                9 => self.special(),
                10 => {
                    let base = *BASES.choose(&mut self.random).unwrap();
                    self.point(base);
                }
                11..14 => {
                    let (name, base) = (["lw", "flw"][self.random.random_range(0..2)], BASES[0]);
                    let operands = [self.free_register(), 4 * self.random.random_range(0..64), base];
                    self.emit(name, &operands);
                }
                14..17 => (0..inner.min(3)).for_each(|_| self.choice()),
                17 => self.idiom(),
                _ => (0..inner).for_each(|_| self.ordinary()),
            }
        }
    }

    fn repeat(&mut self, length: u32, depth: usize) {
        let (counter, turns) = (COUNTERS[depth], self.random.random_range(2..12));
        self.emit("addi", &[counter, 0, turns]);
        let top = self.here();
        self.block(length, depth + 1);
        if self.random.random() {
            self.emit("addi", &[BASES[1], BASES[1], 4]);
        }
        self.emit("addi", &[counter, counter, !0]);
        self.emit("bne", &[counter, 0, top.wrapping_sub(self.here())]);
    }

    fn conditional(&mut self, length: u32, depth: usize) {
        let name = *["beq", "bne", "blt", "bge", "bltu", "bgeu"].choose(&mut self.random).unwrap();
        let (operands, skip) = ([self.free_register(), self.free_register()], self.placeholder());
        self.block(length, depth + 1);
        self.land(skip, name, &operands);
    }

    /// A branch that goes both ways, over arms that only compute.
    fn choice(&mut self) {
        let mut operands = [self.free_register(), self.free_register()];
        if self.random.random() {
            self.emit("andi", &[TEMPORARY, COUNTERS[0], 1]);
            operands = [TEMPORARY, 0];
        }
        let (name, mut skip) = (*["beq", "blt", "bgeu"].choose(&mut self.random).unwrap(), self.placeholder());
        self.arithmetic();
        if self.random.random_bool(0.3) {
            let over = self.placeholder();
            self.land(std::mem::replace(&mut skip, over), name, &operands);
            self.arithmetic();
            return self.land(skip, "jal", &[0]);
        }
        self.land(skip, name, &operands);
    }

    fn arithmetic(&mut self) {
        for _ in 0..self.random.random_range(0..3) {
            let name = *["add", "xor", "sub", "srl", "mul", "sltu"].choose(&mut self.random).unwrap();
            let operands = [(); 3].map(|()| self.free_register());
            self.emit(name, &operands);
        }
    }

    /// Sequences that the JIT has short cuts for.
    fn idiom(&mut self) {
        let [first, second, value] = [(); 3].map(|()| self.free_register());
        if self.random.random() {
            let counts = [(); 2].map(|()| *[8, 16, 16, 24].choose(&mut self.random).unwrap());
            let back = *["srli", "srai"].choose(&mut self.random).unwrap();
            self.emit("slli", &[first, value, counts[0]]);
            return self.emit(back, &[second, first, counts[1]]);
        }
        let divisor = [word(&mut self.random), self.random.random_range(2..12), 1 << self.random.random_range(0..32)];
        let divisor = *divisor.choose(&mut self.random).unwrap();
        self.constant(TEMPORARY, divisor);
        for result in [first, second] {
            let name = *["div", "divu", "rem", "remu"].choose(&mut self.random).unwrap();
            self.emit(name, &[result, value, TEMPORARY]);
        }
    }

    fn switch(&mut self, depth: usize) {
        self.emit("csrrs", &[TEMPORARY, 0xb00, 0]);
        self.emit("andi", &[TEMPORARY, TEMPORARY, 0x1c]);
        self.emit("auipc", &[TEMPORARY + 1, 0]);
        self.emit("add", &[TEMPORARY, TEMPORARY, TEMPORARY + 1]);
        self.emit("jalr", &[0, 12, TEMPORARY]);
        for case in [(); 8].map(|()| self.placeholder()) {
            self.land(case, "jal", &[0]);
            self.block(1, depth + 2);
        }
    }

    fn call(&mut self) {
        let Some(&function) = self.functions.choose(&mut self.random) else { return };
        if self.random.random() {
            self.emit("jal", &[RA, function.wrapping_sub(self.here())]);
        } else {
            self.constant(TEMPORARY, function);
            self.emit("jalr", &[RA, 0, TEMPORARY]);
        }
    }

    fn special(&mut self) {
        let (register, small) = (self.free_register(), self.random.random_range(0..5));
        match self.random.random_range(0..10) {
            0 => self.emit("csrrs", &[register, 0xb00, 0]),
            1 => self.emit("csrrs", &[register, 0xb02, 0]),
            2 | 3 => self.emit("csrrw", &[register, 0x001, 0]),
            4 => self.emit("csrrwi", &[0, 0x002, small]),
            5 if self.oddness > 0.0 => {
                self.emit(["ecall", "ebreak", "fence.i", "fence.i", "ecall"][small as usize], &[])
            }
            6 if self.oddness > 0.0 => {
                self.emit("lui", &[TEMPORARY, CLINT]);
                self.emit("sw", &[register, 0, TEMPORARY]);
            }
            7 | 8 if self.rewrites_code => self.rewrite(register),
            _ => self.code.extend(if self.oddness > 0.01 { [0xff; 4] } else { [0x13, 0, 0, 0] }),
        }
    }

    /// Changes the immediate of the next instruction now and then.
    fn rewrite(&mut self, register: u32) {
        self.emit("csrrs", &[TEMPORARY, 0xb00, 0]);
        self.emit("srli", &[TEMPORARY, TEMPORARY, 15]);
        self.emit("auipc", &[TEMPORARY + 1, 0]);
        self.emit("sb", &[TEMPORARY, 11, TEMPORARY + 1]);
        self.emit("addi", &[register, register, 1]);
    }

    fn ordinary(&mut self) {
        let id = *self.ordinary.choose(&mut self.random).unwrap();
        let (instruction, (class, _)) = (self.isa.instruction(id), self.isa.behaviour(id));
        let is_access = matches!(class, Class::Load | Class::Store | Class::Atomic);
        let operands = &instruction.syntax.operands;
        for _ in 0..100 {
            let mut values: Vec<u32> = operands.iter().map(|operand| operand.extract(self.random.random())).collect();
            for (index, (operand, value)) in operands.iter().zip(&mut values).enumerate() {
                match operand.kind {
                    OperandKind::IntegerRegister if is_access && index + 1 == operands.len() => {
                        *value = *BASES.choose(&mut self.random).unwrap();
                    }
                    OperandKind::FloatRegister if operand.is_double && !self.mixes_floats => {
                        *value = *[1, 2, 8, 9, 18, 23, 24, 25, 30, 31].choose(&mut self.random).unwrap();
                    }
                    OperandKind::IntegerRegister | OperandKind::FloatRegister => *value = self.free_register(),
                    OperandKind::Rounding if self.random.random_bool(0.8) => {
                        *value = [7, 7, 1][self.random.random_range(0..3)]
                    }
                    OperandKind::Signed if is_access && !self.is_odd() => *value = (*value as i32 >> 5 << 2) as u32,
                    _ => {}
                }
            }
            if let Ok(bits) = instruction.encode(&values) {
                return self.code.extend(&bits.to_le_bytes()[..instruction.length().into()]);
            }
        }
    }
}
