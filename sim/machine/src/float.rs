//! The float primitives, and the part of the hart's state that float instructions are decoded for.

use tickrv_float::{Binary32, Binary64, Rounding, fast};
use tickrv_isa::{FloatOp, Precision};

/// `mstatus.FS` and `frm`. They change seldom, so they are part of an instruction's key and need no test as code runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FloatMode {
    pub status: u8,
    pub frm: u8,
}

impl FloatMode {
    pub const OFF: u8 = 0;
    pub const INITIAL: u8 = 1;
    pub const DIRTY: u8 = 3;

    pub fn rounding(self) -> Option<Rounding> {
        Rounding::from_bits(self.frm.into())
    }
}

/// Uses the host's FPU where that is safe, which needs the host in its default rounding mode.
#[inline(always)]
pub(crate) fn apply(
    op: FloatOp,
    precision: Precision,
    [a, b, c]: [u64; 3],
    rounding: Rounding,
    flags: &mut u32,
) -> u64 {
    macro_rules! fast {
        ($function:ident($($argument:ident),*)) => {
            match precision {
                Precision::Single => fast::$function::<Binary32>($($argument,)* rounding, flags),
                Precision::Double => fast::$function::<Binary64>($($argument,)* rounding, flags),
            }
        };
    }
    match op {
        FloatOp::Add => fast!(add(a, b)),
        FloatOp::Subtract => fast!(sub(a, b)),
        FloatOp::Multiply => fast!(mul(a, b)),
        FloatOp::Divide => fast!(div(a, b)),
        FloatOp::SquareRoot => fast!(sqrt(a)),
        FloatOp::MultiplyAdd => fast!(mul_add(a, b, c)),
        _ => op.apply(precision, [a, b, c], rounding, flags),
    }
}
