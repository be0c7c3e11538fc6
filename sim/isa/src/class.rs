//! Timing classes: the link between an instruction's description and a core's.

macro_rules! classes {
    ($($variant:ident $name:literal,)*) => {
        /// The kind of work that an instruction gives a pipeline.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Class {
            $($variant,)*
        }

        impl Class {
            pub const ALL: &[Class] = &[$(Class::$variant,)*];

            /// The name in instruction descriptions and core files.
            pub fn name(self) -> &'static str {
                match self {
                    $(Class::$variant => $name,)*
                }
            }
        }
    };
}

classes! {
    Alu "alu",
    Shift "shift",
    Load "load",
    Store "store",
    Atomic "atomic",
    Branch "branch",
    Jump "jump",
    JumpRegister "jump_register",
    Multiply "mul",
    MultiplyHigh "mulh",
    Divide "div",
    DivideUnsigned "divu",
    FloatAdd "fadd",
    FloatMultiply "fmul",
    FloatFused "fmadd",
    FloatDivide "fdiv",
    FloatRoot "fsqrt",
    FloatConvert "fcvt",
    FloatOther "fmisc",
    Csr "csr",
    Fence "fence",
    FenceI "fence_i",
    EnvironmentCall "ecall",
    Breakpoint "ebreak",
    TrapReturn "mret",
    Wait "wfi",
    Illegal "illegal",
}

impl Class {
    pub fn from_name(name: &str) -> Option<Class> {
        Self::ALL.iter().copied().find(|class| class.name() == name)
    }
}
