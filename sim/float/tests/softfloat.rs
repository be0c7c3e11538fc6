//! Both routes against Berkeley SoftFloat: every result and flag, in all five rounding modes.

use tickrv_float::{self as exact, INEXACT, Rounding, fast};
use tickrv_testkit::floats::{self, Answer, Operation};
use tickrv_testkit::{parallel_map, thorough};

const SIGN: u32 = 1 << 31;

/// Defines a function that runs an operation, taking the rounded arithmetic from the given module.
macro_rules! route {
    ($name:ident, $module:ident) => {
        fn $name(operation: Operation, [a, b, c]: [u32; 3], mode: Rounding, flags: &mut u32) -> u32 {
            match operation {
                Operation::Add => $module::add(a, b, mode, flags),
                Operation::Sub => $module::sub(a, b, mode, flags),
                Operation::Mul => $module::mul(a, b, mode, flags),
                Operation::Div => $module::div(a, b, mode, flags),
                Operation::Sqrt => $module::sqrt(a, mode, flags),
                Operation::MulAdd => $module::mul_add(a, b, c, mode, flags),
                Operation::MulSub => $module::mul_add(a, b, c ^ SIGN, mode, flags),
                Operation::NegatedMulSub => $module::mul_add(a ^ SIGN, b, c, mode, flags),
                Operation::NegatedMulAdd => $module::mul_add(a ^ SIGN, b, c ^ SIGN, mode, flags),
                Operation::ToI32 => exact::to_i32(a, mode, flags),
                Operation::ToU32 => exact::to_u32(a, mode, flags),
                Operation::FromI32 => exact::from_i32(a, mode, flags),
                Operation::FromU32 => exact::from_u32(a, mode, flags),
                Operation::Min => exact::min(a, b, flags),
                Operation::Max => exact::max(a, b, flags),
                Operation::Eq => exact::eq(a, b, flags),
                Operation::Lt => exact::lt(a, b, flags),
                Operation::Le => exact::le(a, b, flags),
                Operation::Classify => exact::classify(a),
            }
        }
    };
}
route!(integer_route, exact);
route!(fast_route, fast);

/// Checks one case in every mode, and returns the flags that it raised.
fn check(operation: Operation, operands: [u32; 3]) -> u32 {
    let mut raised = 0;
    for mode in Rounding::ALL {
        let expected = floats::expected(operation, operands, mode as u8);
        for (route, accrued) in [(integer_route as fn(_, _, _, &mut _) -> _, 0), (fast_route, 0), (fast_route, INEXACT)]
        {
            let mut flags = accrued;
            let bits = route(operation, operands, mode, &mut flags);
            let expected = Answer { flags: expected.flags | accrued, ..expected };
            assert_eq!(
                Answer { bits, flags },
                expected,
                "{operation:?} {operands:08x?} {mode:?}, flags were {accrued}"
            );
        }
        raised |= expected.flags;
    }
    raised
}

/// The flags that an operation can raise. The cases are too tame if one never shows.
fn possible_flags(operation: Operation) -> u32 {
    use Operation::*;
    use exact::{DIVIDE_BY_ZERO, INVALID, OVERFLOW, UNDERFLOW};
    match operation {
        Add | Sub => INVALID | OVERFLOW | INEXACT,
        Mul | MulAdd | MulSub | NegatedMulSub | NegatedMulAdd => INVALID | OVERFLOW | UNDERFLOW | INEXACT,
        Div => INVALID | DIVIDE_BY_ZERO | OVERFLOW | UNDERFLOW | INEXACT,
        Sqrt | ToI32 | ToU32 => INVALID | INEXACT,
        FromI32 | FromU32 => INEXACT,
        Min | Max | Eq | Lt | Le => INVALID,
        Classify => 0,
    }
}

#[test]
fn edge_biased_cases_match_softfloat() {
    let count = if thorough() { 20_000_000 } else { 300_000 };
    parallel_map(Operation::ALL, |operation| {
        let raised = floats::cases(operation, 1).take(count).fold(0, |raised, case| raised | check(operation, case));
        assert_eq!(raised, possible_flags(operation), "{operation:?}");
    });
}

#[test]
fn roots_match_softfloat_for_significands_under_both_parities_of_exponent() {
    for bits in (1f32.to_bits()..4f32.to_bits()).step_by(if thorough() { 1 } else { 101 }) {
        check(Operation::Sqrt, [bits, 0, 0]);
    }
}

#[test]
fn only_five_numbers_name_a_rounding_mode() {
    let numbers: Vec<_> = (0..8).map(|bits| Rounding::from_bits(bits).map(|mode| mode as u32)).collect();
    assert_eq!(numbers, [Some(0), Some(1), Some(2), Some(3), Some(4), None, None, None]);
}
