//! What the model is told about an instruction.

use tickrv_isa::Class;

use crate::{Cause, Lookahead, SideOutcome};

/// 0..32 are x0 to x31, and 32..64 are f0 to f31.
pub type Register = u8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CsrAccess {
    pub number: u16,
    /// False for `csrrs` and `csrrc` of x0, and their immediate forms of 0.
    pub writes: bool,
    /// It is `csrrc` or `csrrci`.
    pub clears: bool,
}

/// The facts that are known before an instruction runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Issue {
    pub class: Class,
    /// rs1, rs2 and rs3, x0 included.
    pub sources: [Option<Register>; 3],
    /// For a square root or a conversion, the float register that the bits of rs2 would name.
    pub unused_source: Option<Register>,
    /// rd, x0 included.
    pub destination: Option<Register>,
    pub address: u32,
    /// 2 or 4.
    pub length: u8,
    /// It is a micro-operation of a sequence, and not the last: the next comes from the same instruction, and needs no
    /// fetch.
    pub is_partial: bool,
    /// The wait states of the memory that holds the instruction.
    pub fetch_wait: u8,
    pub csr: Option<CsrAccess>,
    /// For a conditional branch, the class of the next instruction in memory.
    pub fall_through: Option<Class>,
    /// A custom instruction whose description gives its latency: [`Outcome::latency`] replaces the class's cycles.
    pub own_latency: bool,
    /// Which of the core file's `[instructions]` it is.
    pub row: Option<u8>,
    pub role: Role,
    /// From [`crate::Core::lookahead`].
    pub lookahead: Option<Lookahead>,
}

/// What a core makes of an instruction, beyond its class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Plain,
    FlushesData,
    /// It goes to the custom function unit.
    Cfu,
}

impl Issue {
    /// A 32-bit instruction with no operands, in zero-wait memory.
    pub fn new(class: Class, address: u32) -> Self {
        Self {
            class,
            sources: [None; 3],
            unused_source: None,
            destination: None,
            address,
            length: 4,
            is_partial: false,
            fetch_wait: 0,
            csr: None,
            fall_through: None,
            own_latency: false,
            row: None,
            role: Role::Plain,
            lookahead: None,
        }
    }

    /// The address that is fetched next, if the model looks that far.
    pub fn predicted_next(&self) -> Option<u32> {
        Some(self.address.wrapping_add_signed(self.lookahead?.path[1]?.offset))
    }

    /// What its cycles beyond issue are charged to.
    pub(crate) fn cause(&self) -> Cause {
        use Class::*;
        match self.class {
            _ if self.own_latency || self.role == Role::Cfu => Cause::Custom,
            Load | Store | Atomic => Cause::LoadStore,
            Branch => Cause::Branch,
            Jump | JumpRegister => Cause::Jump,
            Multiply | MultiplyHigh => Cause::Multiply,
            Divide | DivideUnsigned => Cause::Divide,
            FloatAdd | FloatMultiply | FloatFused | FloatDivide | FloatRoot | FloatConvert | FloatOther => Cause::Float,
            class if drains(class) => Cause::System,
            _ => Cause::Issue,
        }
    }
}

/// Whether an instruction of `class` that takes several cycles spends them emptying the pipeline.
pub(crate) fn drains(class: Class) -> bool {
    use Class::*;
    matches!(class, Csr | Fence | FenceI | EnvironmentCall | Breakpoint | TrapReturn | Wait | Illegal)
}

/// The facts that only running an instruction can tell.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub struct Outcome {
    /// It jumped.
    pub taken: bool,
    pub trapped: bool,
    /// Its access crosses a word boundary.
    pub split: bool,
    /// The wait states of the memory that it accessed.
    pub data_wait: u8,
    /// The value of its latency formula, or 0 if it has none.
    pub latency: u16,
    pub side: SideOutcome,
}
