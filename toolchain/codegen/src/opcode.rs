//! The instructions that the compiler chooses among. Their encodings and timing classes are the ISA description's.

use tickrv_ir::Type;

macro_rules! opcodes {
    ($($variant:ident $mnemonic:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Opcode { $($variant),* }

        impl Opcode {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn mnemonic(self) -> &'static str {
                match self { $(Self::$variant => $mnemonic),* }
            }
        }
    };
}

opcodes! {
    Lui "lui" Addi "addi" Slti "slti" Sltiu "sltiu" Xori "xori" Ori "ori" Andi "andi"
    Slli "slli" Srli "srli" Srai "srai"
    Add "add" Sub "sub" Sll "sll" Slt "slt" Sltu "sltu" Xor "xor" Srl "srl" Sra "sra" Or "or" And "and"
    Lb "lb" Lh "lh" Lw "lw" Lbu "lbu" Lhu "lhu" Flw "flw" Fld "fld" Sb "sb" Sh "sh" Sw "sw" Fsw "fsw" Fsd "fsd"
    Mul "mul" Mulh "mulh" Mulhu "mulhu" Div "div" Divu "divu" Rem "rem" Remu "remu"
    Fadd "fadd.s" Fsub "fsub.s" Fmul "fmul.s" Fdiv "fdiv.s" Fsqrt "fsqrt.s" Fmin "fmin.s" Fmax "fmax.s"
    Fmadd "fmadd.s" Fmsub "fmsub.s" Fnmsub "fnmsub.s" Fnmadd "fnmadd.s"
    Fsgnj "fsgnj.s" Fsgnjn "fsgnjn.s" Fsgnjx "fsgnjx.s" Feq "feq.s" Flt "flt.s" Fle "fle.s"
    FcvtWS "fcvt.w.s" FcvtWuS "fcvt.wu.s" FcvtSW "fcvt.s.w" FcvtSWu "fcvt.s.wu" FmvXW "fmv.x.w" FmvWX "fmv.w.x"
    FaddD "fadd.d" FsubD "fsub.d" FmulD "fmul.d" FdivD "fdiv.d" FsqrtD "fsqrt.d" FminD "fmin.d" FmaxD "fmax.d"
    FmaddD "fmadd.d" FmsubD "fmsub.d" FnmsubD "fnmsub.d" FnmaddD "fnmadd.d"
    FsgnjD "fsgnj.d" FsgnjnD "fsgnjn.d" FsgnjxD "fsgnjx.d" FeqD "feq.d" FltD "flt.d" FleD "fle.d"
    FcvtWD "fcvt.w.d" FcvtWuD "fcvt.wu.d" FcvtDW "fcvt.d.w" FcvtDWu "fcvt.d.wu" FcvtSD "fcvt.s.d" FcvtDS "fcvt.d.s"
    Sh1add "sh1add" Sh2add "sh2add" Sh3add "sh3add"
    Andn "andn" Orn "orn" Xnor "xnor" Clz "clz" Ctz "ctz" Cpop "cpop" Max "max" Maxu "maxu" Min "min" Minu "minu"
    SextB "sext.b" SextH "sext.h" ZextH "zext.h" Rol "rol" Ror "ror" Rori "rori" Rev8 "rev8"
    Bclr "bclr" Bclri "bclri" Bext "bext" Bexti "bexti" Binv "binv" Binvi "binvi" Bset "bset" Bseti "bseti"
    Pack "pack" Packh "packh" CzeroEqz "czero.eqz" CzeroNez "czero.nez"
}

impl Opcode {
    pub fn is_load(self) -> bool {
        matches!(self, Self::Lb | Self::Lh | Self::Lw | Self::Lbu | Self::Lhu | Self::Flw | Self::Fld)
    }

    pub fn is_store(self) -> bool {
        matches!(self, Self::Sb | Self::Sh | Self::Sw | Self::Fsw | Self::Fsd)
    }

    /// Of a load or store.
    pub fn bytes(self) -> i32 {
        match self {
            Self::Lb | Self::Lbu | Self::Sb => 1,
            Self::Lh | Self::Lhu | Self::Sh => 2,
            Self::Fld | Self::Fsd => 8,
            _ => 4,
        }
    }

    /// An operation on singles, or if `ty` is `F64` the same on doubles, which are listed in the same order.
    pub fn on(self, ty: Type) -> Self {
        if ty == Type::F64 { Self::ALL[self as usize - Self::Fadd as usize + Self::FaddD as usize] } else { self }
    }

    pub fn is_float_arithmetic(self) -> bool {
        (Self::Fadd as u8..=Self::FcvtDS as u8).contains(&(self as u8))
    }

    pub fn gives_float(self) -> bool {
        use Opcode::*;
        let gives_integer = matches!(self, Feq | Flt | Fle | FeqD | FltD | FleD | FmvXW) || self.truncates();
        matches!(self, Flw | Fld) || self.is_float_arithmetic() && !gives_integer
    }

    /// Whether it converts to an integer, which C does towards zero.
    pub fn truncates(self) -> bool {
        matches!(self, Self::FcvtWS | Self::FcvtWuS | Self::FcvtWD | Self::FcvtWuD)
    }

    /// Whether it is one of the base ISA's operations on registers, which every core does in its least time.
    pub fn is_simple(self) -> bool {
        (self as u8) <= Self::And as u8
    }
}
