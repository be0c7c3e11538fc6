//! Both routes against Berkeley SoftFloat: every result and flag, in all five rounding modes.

use tickrv_float::{self as exact, Binary32, Binary64, INEXACT, Rounding, fast};
use tickrv_testkit::floats::{self, Answer, Format, Operation};
use tickrv_testkit::{parallel_map, thorough};

/// Defines a function that runs an operation, taking the rounded arithmetic from the given module.
macro_rules! route {
    ($name:ident, $module:ident) => {
        fn $name<F: exact::Format, Other: exact::Format>(
            operation: Operation,
            [a, b, c]: [u64; 3],
            mode: Rounding,
            flags: &mut u32,
        ) -> u64 {
            match operation {
                Operation::Add => $module::add::<F>(a, b, mode, flags),
                Operation::Sub => $module::sub::<F>(a, b, mode, flags),
                Operation::Mul => $module::mul::<F>(a, b, mode, flags),
                Operation::Div => $module::div::<F>(a, b, mode, flags),
                Operation::Sqrt => $module::sqrt::<F>(a, mode, flags),
                Operation::MulAdd => $module::mul_add::<F>(a, b, c, mode, flags),
                Operation::MulSub => $module::mul_add::<F>(a, b, c ^ F::SIGN, mode, flags),
                Operation::NegatedMulSub => $module::mul_add::<F>(a ^ F::SIGN, b, c, mode, flags),
                Operation::NegatedMulAdd => $module::mul_add::<F>(a ^ F::SIGN, b, c ^ F::SIGN, mode, flags),
                Operation::ToI32 => exact::to_i32::<F>(a, mode, flags).into(),
                Operation::ToU32 => exact::to_u32::<F>(a, mode, flags).into(),
                Operation::FromI32 => exact::from_i32::<F>(a as u32, mode, flags),
                Operation::FromU32 => exact::from_u32::<F>(a as u32, mode, flags),
                Operation::Convert => exact::convert::<Other, F>(a, mode, flags),
                Operation::Min => exact::min::<F>(a, b, flags),
                Operation::Max => exact::max::<F>(a, b, flags),
                Operation::Eq => exact::eq::<F>(a, b, flags).into(),
                Operation::Lt => exact::lt::<F>(a, b, flags).into(),
                Operation::Le => exact::le::<F>(a, b, flags).into(),
                Operation::Classify => exact::classify::<F>(a).into(),
            }
        }
    };
}
route!(integer_route, exact);
route!(fast_route, fast);

/// Checks one case in every mode, and returns the flags that it raised.
fn check(format: Format, operation: Operation, operands: [u64; 3]) -> u32 {
    let [integer, fast]: [fn(_, _, _, &mut _) -> _; 2] = match format {
        Format::Single => [integer_route::<Binary32, Binary64>, fast_route::<Binary32, Binary64>],
        Format::Double => [integer_route::<Binary64, Binary32>, fast_route::<Binary64, Binary32>],
    };
    let mut raised = 0;
    for mode in Rounding::ALL {
        let expected = floats::expected(format, operation, operands, mode as u8);
        for (route, accrued) in [(integer, 0), (fast, 0), (fast, INEXACT)] {
            let mut flags = accrued;
            let bits = route(operation, operands, mode, &mut flags);
            let expected = Answer { flags: expected.flags | accrued, ..expected };
            assert_eq!(
                Answer { bits, flags },
                expected,
                "{format:?} {operation:?} {operands:08x?} {mode:?}, flags were {accrued}"
            );
        }
        raised |= expected.flags;
    }
    raised
}

/// The flags that an operation can raise. The cases are too tame if one never shows.
fn possible_flags(format: Format, operation: Operation) -> u32 {
    use Operation::*;
    use exact::{DIVIDE_BY_ZERO, INVALID, OVERFLOW, UNDERFLOW};
    match operation {
        FromI32 | FromU32 if format == Format::Double => 0,
        Convert if format == Format::Double => INVALID,
        Add | Sub => INVALID | OVERFLOW | INEXACT,
        Convert | Mul | MulAdd | MulSub | NegatedMulSub | NegatedMulAdd => INVALID | OVERFLOW | UNDERFLOW | INEXACT,
        Div => INVALID | DIVIDE_BY_ZERO | OVERFLOW | UNDERFLOW | INEXACT,
        Sqrt | ToI32 | ToU32 => INVALID | INEXACT,
        FromI32 | FromU32 => INEXACT,
        Min | Max | Eq | Lt | Le => INVALID,
        Classify => 0,
    }
}

#[test]
fn edge_biased_cases_match_softfloat() {
    let count = if thorough() { 10_000_000 } else { 200_000 };
    parallel_map(
        Format::ALL.into_iter().flat_map(|format| Operation::ALL.map(|it| (format, it))),
        |(format, operation)| {
            let cases = floats::cases(format, operation, 1).take(count);
            let raised = cases.fold(0, |raised, case| raised | check(format, operation, case));
            assert_eq!(raised, possible_flags(format, operation), "{format:?} {operation:?}");
        },
    );
}

#[test]
fn roots_match_softfloat_for_significands_under_both_parities_of_exponent() {
    for bits in (1f32.to_bits()..4f32.to_bits()).step_by(if thorough() { 1 } else { 101 }) {
        check(Format::Single, Operation::Sqrt, [bits.into(), 0, 0]);
    }
}

#[test]
fn only_five_numbers_name_a_rounding_mode() {
    let numbers: Vec<_> = (0..8).map(|bits| Rounding::from_bits(bits).map(|mode| mode as u32)).collect();
    assert_eq!(numbers, [Some(0), Some(1), Some(2), Some(3), Some(4), None, None, None]);
}
