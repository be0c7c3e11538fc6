//! The instructions that the compiler chooses among. Their encodings and timing classes are the ISA description's.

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
    Lb "lb" Lh "lh" Lw "lw" Lbu "lbu" Lhu "lhu" Flw "flw" Sb "sb" Sh "sh" Sw "sw" Fsw "fsw"
    Mul "mul" Mulh "mulh" Mulhu "mulhu" Div "div" Divu "divu" Rem "rem" Remu "remu"
    Fadd "fadd.s" Fsub "fsub.s" Fmul "fmul.s" Fdiv "fdiv.s" Fsqrt "fsqrt.s" Fmin "fmin.s" Fmax "fmax.s"
    Fmadd "fmadd.s" Fmsub "fmsub.s" Fnmsub "fnmsub.s" Fnmadd "fnmadd.s"
    Fsgnj "fsgnj.s" Fsgnjn "fsgnjn.s" Fsgnjx "fsgnjx.s" Feq "feq.s" Flt "flt.s" Fle "fle.s"
    FcvtWS "fcvt.w.s" FcvtWuS "fcvt.wu.s" FcvtSW "fcvt.s.w" FcvtSWu "fcvt.s.wu" FmvXW "fmv.x.w" FmvWX "fmv.w.x"
    Sh1add "sh1add" Sh2add "sh2add" Sh3add "sh3add"
    Andn "andn" Orn "orn" Xnor "xnor" Clz "clz" Ctz "ctz" Cpop "cpop" Max "max" Maxu "maxu" Min "min" Minu "minu"
    SextB "sext.b" SextH "sext.h" ZextH "zext.h" Rol "rol" Ror "ror" Rori "rori" Rev8 "rev8"
    Bclr "bclr" Bclri "bclri" Bext "bext" Bexti "bexti" Binv "binv" Binvi "binvi" Bset "bset" Bseti "bseti"
    CzeroEqz "czero.eqz" CzeroNez "czero.nez"
}

impl Opcode {
    pub fn is_load(self) -> bool {
        matches!(self, Self::Lb | Self::Lh | Self::Lw | Self::Lbu | Self::Lhu | Self::Flw)
    }

    pub fn is_store(self) -> bool {
        matches!(self, Self::Sb | Self::Sh | Self::Sw | Self::Fsw)
    }

    /// Of a load or store.
    pub fn bytes(self) -> i32 {
        match self {
            Self::Lb | Self::Lbu | Self::Sb => 1,
            Self::Lh | Self::Lhu | Self::Sh => 2,
            _ => 4,
        }
    }

    /// Whether it is one of the base ISA's operations on registers, which every core does in its least time.
    pub fn is_simple(self) -> bool {
        (self as u8) <= Self::And as u8
    }

    /// Whether its compressed form overwrites its first source.
    pub fn compresses_in_place(self) -> bool {
        use Opcode::*;
        matches!(self, Addi | Andi | Slli | Srli | Srai | Add | Sub | Xor | Or | And)
    }
}
