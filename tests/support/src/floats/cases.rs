//! Operands that lean towards where arithmetic goes wrong: ties, cancellation, and both ends of the range.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Operation;

const SIGN: u32 = 1 << 31;
const MIN_NORMAL: u32 = 0x0080_0000;
const MAX_FINITE: u32 = 0x7f7f_ffff;

/// Zero, the ends of the subnormals and of the normals, a half, one, infinity, and both kinds of NaN.
const LANDMARKS: [u32; 11] = [
    0,
    1,
    MIN_NORMAL - 1,
    MIN_NORMAL,
    0x3f00_0000,
    0x3f80_0000,
    MAX_FINITE,
    0x7f80_0000,
    0x7f80_0001,
    0x7fc0_0000,
    0x7fff_ffff,
];

/// An endless run of operands for one operation, the same for the same seed.
pub fn cases(operation: Operation, seed: u64) -> impl Iterator<Item = [u32; 3]> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed << 8 | operation as u64);
    std::iter::repeat_with(move || {
        let independent = [value(&mut rng), value(&mut rng), value(&mut rng)];
        if rng.random() { independent } else { related(operation, independent, &mut rng) }
    })
}

fn value(rng: &mut impl Rng) -> u32 {
    let exponent: u32 = match rng.random_range(0..8) {
        0 => return LANDMARKS.choose(rng).expect("landmarks") | sign(rng),
        1 => rng.random_range(0..3),
        2 => rng.random_range(252..256),
        3..=5 => rng.random_range(100..162),
        _ => rng.random_range(0..256),
    };
    sign(rng) | exponent << 23 | pattern(rng) >> 9
}

fn sign(rng: &mut impl Rng) -> u32 {
    rng.random::<u32>() & SIGN
}

/// Bits with long runs, which make ties, exact results and far carries.
fn pattern(rng: &mut impl Rng) -> u32 {
    let [high, low] = [(); 2].map(|()| u32::MAX >> rng.random_range(0..32));
    match rng.random_range(0..6) {
        0 => high ^ low,
        1 => !(high ^ low),
        2 => !high,
        3 => rng.random::<u32>() & !high,
        _ => rng.random(),
    }
}

/// A value within a few units in the last place.
fn near(value: f32, rng: &mut impl Rng) -> u32 {
    value.to_bits().wrapping_add_signed(rng.random_range(-2..=2))
}

/// Operands chosen together, so that the result is the hard thing.
fn related(operation: Operation, [a, b, c]: [u32; 3], rng: &mut impl Rng) -> [u32; 3] {
    use Operation::*;
    let (x, y) = (f32::from_bits(a), f32::from_bits(b));
    let goal = f32::from_bits(*[1, MIN_NORMAL, MIN_NORMAL, MAX_FINITE, c].choose(rng).expect("goals"));
    // A value up to 50 binary places below another.
    let below =
        |other: f32, places: u32| (other.to_bits() & 0x7f80_0000).saturating_sub(places << 23) | c & 0x807f_ffff;
    match operation {
        Add | Sub if rng.random() => [a, below(x, rng.random_range(0..28)), c],
        Add | Sub | Min | Max | Eq | Lt | Le => [a, near(x, rng) ^ sign(rng), c],
        Mul => [a, near(goal / x, rng), c],
        Div => [near(goal * y, rng), b, c],
        Sqrt | Classify => [near(f32::from_bits(a & !0xfff).powi(2), rng), b, c],
        MulAdd | MulSub | NegatedMulSub | NegatedMulAdd => match rng.random_range(0..4) {
            0 => [a, b, near(x * y, rng) ^ sign(rng)],
            1 => [a, b, below(x * y, rng.random_range(0..50))],
            2 => [a, near(goal / x, rng), c & 0x8000_0003],
            // A product of about half a unit in the addend's last place, where rounding twice goes wrong.
            _ => [a, near(f32::from_bits((c & 0x7f80_0000).saturating_sub(24 << 23)) / x, rng), c],
        },
        ToI32 | ToU32 => {
            let halves = (pattern(rng) >> rng.random_range(0..32)) as f32 / *[1.0, 2.0].choose(rng).expect("divisors");
            [near(halves, rng) ^ sign(rng), b, c]
        }
        FromI32 | FromU32 => [pattern(rng) >> rng.random_range(0..10), b, c],
    }
}
