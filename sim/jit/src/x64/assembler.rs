//! A thin layer over the encoder crate: operands, conditions, and jumps that are patched later.

use cranelift_assembler_x64::{
    Amode, AmodeOffset, AmodeOffsetPlusKnownOffset, CodeSink, DeferredTarget, GprMem, KnownOffset, NonRspGpr,
    Registers, Scale, TrapCode, XmmMem,
};

use crate::ir::Condition;

/// 0..16 are the integer registers, and 16..32 are xmm0 to xmm15.
pub type Reg = u8;

pub const RAX: Reg = 0;
pub const RCX: Reg = 1;
pub const RDX: Reg = 2;
pub const RBX: Reg = 3;
pub const RSP: Reg = 4;
pub const RBP: Reg = 5;
pub const RSI: Reg = 6;
pub const RDI: Reg = 7;
pub const R8: Reg = 8;
pub const XMM0: Reg = 16;

/// The base pointer, the budget, and the registers that any operation may overwrite.
pub const BASE: Reg = RBX;
pub const BUDGET: Reg = 15;
pub const SCRATCH: Reg = RAX;
pub const FLOAT_SCRATCH: Reg = XMM0;

pub type Memory = Amode<Reg>;

/// Tells the encoder that registers are plain numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Numbers;

impl Registers for Numbers {
    type ReadGpr = u8;
    type ReadWriteGpr = u8;
    type WriteGpr = u8;
    type ReadXmm = u8;
    type ReadWriteXmm = u8;
    type WriteXmm = u8;
}

/// Encodes one instruction, by the encoder's name for it. Those marked `plain` have no register operand.
macro_rules! emit {
    ($assembler:expr, plain $name:ident($($operand:expr),*)) => {
        cranelift_assembler_x64::inst::$name::new($($operand),*).encode(&mut $assembler.bytes)
    };
    ($assembler:expr, $name:ident($($operand:expr),*)) => {
        cranelift_assembler_x64::inst::$name::<$crate::x64::assembler::Numbers>::new($($operand),*)
            .encode(&mut $assembler.bytes)
    };
}
pub(super) use emit;

pub fn at(base: Reg, offset: i32) -> Memory {
    Amode::ImmReg {
        base,
        simm32: AmodeOffsetPlusKnownOffset { simm32: AmodeOffset::new(offset), offset: None },
        trap: None,
    }
}

pub fn indexed(base: Reg, index: Reg, shift: u8, offset: i32) -> Memory {
    let scale = [Scale::One, Scale::Two, Scale::Four, Scale::Eight][usize::from(shift)];
    Amode::ImmRegRegShift { base, index: NonRspGpr::new(index), scale, simm32: AmodeOffset::new(offset), trap: None }
}

/// An address relative to the instruction, which [`Assembler::aim`] fills in.
pub const RELATIVE: Memory = Amode::RipRelative { target: DeferredTarget::None };

/// The encoder's number for a float register.
pub fn xmm(reg: Reg) -> u8 {
    reg % XMM0
}

/// A register, or a variable's home.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Reg(Reg),
    Home(i32),
    /// That of a float variable whose 64 bits all matter.
    WideHome(i32),
}

impl From<Place> for GprMem<u8, u8> {
    #[inline(always)]
    fn from(place: Place) -> Self {
        match place {
            Place::Reg(reg) => Self::Gpr(reg),
            Place::Home(offset) | Place::WideHome(offset) => Self::Mem(at(BASE, offset)),
        }
    }
}

impl From<Place> for XmmMem<u8, u8> {
    #[inline(always)]
    fn from(place: Place) -> Self {
        match place {
            Place::Reg(reg) => Self::Xmm(xmm(reg)),
            Place::Home(offset) | Place::WideHome(offset) => Self::Mem(at(BASE, offset)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Place(Place),
    Immediate(u32),
}

impl From<Reg> for Source {
    fn from(reg: Reg) -> Self {
        Self::Place(Place::Reg(reg))
    }
}

/// When a jump is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jump {
    Always,
    Is(Condition),
    Parity,
    NotNegative,
}

#[derive(Default)]
pub struct Bytes(pub Vec<u8>);

impl CodeSink for Bytes {
    #[inline(always)]
    fn put1(&mut self, byte: u8) {
        self.0.push(byte);
    }

    fn put2(&mut self, value: u16) {
        self.0.put2(value);
    }

    #[inline(always)]
    fn put4(&mut self, value: u32) {
        self.0.extend_from_slice(&value.to_le_bytes());
    }

    fn put8(&mut self, value: u64) {
        self.0.put8(value);
    }

    fn add_trap(&mut self, _: TrapCode) {}

    fn use_target(&mut self, _: DeferredTarget) {}

    fn known_offset(&self, _: KnownOffset) -> i32 {
        0
    }
}

/// The end of a 32-bit displacement that is still to be filled in.
#[derive(Clone, Copy, Debug)]
pub struct Fixup(u32);

#[derive(Default)]
pub struct Assembler {
    pub bytes: Bytes,
    /// The address that the code is to run at.
    pub origin: usize,
}

/// Encodes whichever of ten instructions is that of the condition.
macro_rules! by_condition {
    ($condition:expr, $encode:ident, $e:ident $ne:ident $b:ident $ae:ident $be:ident $a:ident $l:ident $ge:ident $le:ident $g:ident) => {
        match $condition {
            Condition::Equal => $encode!($e),
            Condition::NotEqual => $encode!($ne),
            Condition::Below => $encode!($b),
            Condition::AboveOrEqual => $encode!($ae),
            Condition::BelowOrEqual => $encode!($be),
            Condition::Above => $encode!($a),
            Condition::Less => $encode!($l),
            Condition::GreaterOrEqual => $encode!($ge),
            Condition::LessOrEqual => $encode!($le),
            Condition::Greater => $encode!($g),
        }
    };
}

/// None of these changes the flags, unless that is its purpose.
impl Assembler {
    pub fn address(&self) -> usize {
        self.origin + self.bytes.0.len()
    }

    /// The displacement that ends the last instruction, or is followed by `immediate_bytes`.
    fn fixup(&self, immediate_bytes: usize) -> Fixup {
        Fixup((self.bytes.0.len() - immediate_bytes) as u32)
    }

    pub fn patch(&mut self, Fixup(end): Fixup, address: usize) {
        let (end, distance) = (end as usize, address.wrapping_sub(self.origin + end as usize) as i32);
        let field = self.bytes.0[..end].last_chunk_mut().expect("a displacement has four bytes");
        *field = i32::from_le_bytes(*field).wrapping_add(distance).to_le_bytes();
    }

    /// Has the last instruction's [`RELATIVE`] operand name `address`, which lies in the arena.
    pub fn aim(&mut self, address: usize, immediate_bytes: usize) {
        self.patch(self.fixup(immediate_bytes), address);
    }

    pub fn jump(&mut self, when: Jump) -> Fixup {
        macro_rules! jump {
            ($name:ident) => {
                emit!(self, plain $name(0))
            };
        }
        match when {
            Jump::Always => jump!(jmp_d32),
            Jump::Parity => jump!(jp_d32),
            Jump::NotNegative => jump!(jns_d32),
            Jump::Is(condition) => {
                by_condition!(condition, jump, je_d32 jne_d32 jb_d32 jae_d32 jbe_d32 ja_d32 jl_d32 jge_d32 jle_d32 jg_d32)
            }
        }
        self.fixup(0)
    }

    pub fn jump_to(&mut self, when: Jump, address: usize) {
        let fixup = self.jump(when);
        self.patch(fixup, address);
    }

    pub fn call(&mut self, address: usize) {
        emit!(self, plain callq_d(0));
        self.aim(address, 0);
    }

    /// Sets `to` to 1 or 0.
    pub fn set(&mut self, condition: Condition, to: Reg) {
        macro_rules! set {
            ($name:ident) => {
                emit!(self, $name(SCRATCH))
            };
        }
        by_condition!(condition, set, sete_m setne_m setb_m setae_m setbe_m seta_m setl_m setge_m setle_m setg_m);
        emit!(self, movzbl_rm(to, SCRATCH));
    }

    pub fn move_if(&mut self, condition: Condition, to: Reg, from: Place) {
        macro_rules! cmov {
            ($name:ident) => {
                emit!(self, $name(to, from))
            };
        }
        by_condition!(condition, cmov,
            cmovel_rm cmovnel_rm cmovbl_rm cmovael_rm cmovbel_rm cmoval_rm cmovll_rm cmovgel_rm cmovlel_rm cmovgl_rm);
    }

    /// Between registers of either kind too. An integer register's upper half becomes zero.
    pub fn mov(&mut self, to: Reg, from: Source) {
        match (to >= XMM0, from) {
            _ if from == to.into() => {}
            (false, Source::Immediate(value)) => emit!(self, movl_oi(to, value)),
            (false, Source::Place(Place::Reg(from @ XMM0..))) => emit!(self, vmovd_b(to, xmm(from))),
            (false, Source::Place(from)) => emit!(self, movl_rm(to, from)),
            (true, Source::Immediate(0)) => emit!(self, vxorps_b(xmm(to), xmm(to), xmm(to))),
            (true, Source::Immediate(_)) => {
                self.mov(SCRATCH, from);
                self.mov(to, SCRATCH.into());
            }
            (true, Source::Place(Place::Reg(from @ XMM0..))) => emit!(self, vmovaps_a(xmm(to), xmm(from))),
            (true, Source::Place(Place::Reg(from))) => emit!(self, vmovd_a(xmm(to), from)),
            (true, Source::Place(Place::Home(offset))) => emit!(self, vmovss_d(xmm(to), at(BASE, offset))),
            (true, Source::Place(Place::WideHome(offset))) => emit!(self, vmovsd_d(xmm(to), at(BASE, offset))),
        }
    }

    /// The opposite of [`Self::mov`] from a home.
    pub fn save(&mut self, home: Place, from: Reg) {
        match home {
            Place::WideHome(offset) if from >= XMM0 => self.store_wide(at(BASE, offset), from),
            Place::Home(offset) | Place::WideHome(offset) => self.store(at(BASE, offset), from),
            Place::Reg(_) => unreachable!("a register is no home"),
        }
    }

    pub fn store_wide(&mut self, to: Memory, from: Reg) {
        if from >= XMM0 { emit!(self, vmovsd_c_m(to, xmm(from))) } else { emit!(self, movq_mr(to, from)) }
    }

    pub fn store(&mut self, to: Memory, from: Reg) {
        if from >= XMM0 { emit!(self, vmovss_c_m(to, xmm(from))) } else { emit!(self, movl_mr(to, from)) }
    }

    pub fn move_wide(&mut self, to: Reg, value: u64) {
        match u32::try_from(value) {
            Ok(value) => emit!(self, movl_oi(to, value)),
            Err(_) => emit!(self, movabsq_oi(to, value)),
        }
    }

    /// Adds to 64 bits, and leaves the flags of the sum.
    pub fn add_wide(&mut self, to: GprMem<u8, u8>, value: i64) {
        match i32::try_from(value) {
            Ok(value) => emit!(self, addq_mi_sxl(to, value)),
            Err(_) => {
                emit!(self, pushq_o(RDX));
                self.move_wide(RDX, value as u64);
                emit!(self, addq_mr(to, RDX));
                emit!(self, popq_o(RDX));
            }
        }
    }

    pub fn align(&mut self, alignment: usize) {
        while !self.address().is_multiple_of(alignment) {
            match self.address().wrapping_neg() % alignment {
                8.. => emit!(self, plain nop_8b()),
                4.. => emit!(self, plain nop_4b()),
                2.. => emit!(self, plain nop_2b()),
                _ => emit!(self, plain nop_1b()),
            }
        }
    }
}
