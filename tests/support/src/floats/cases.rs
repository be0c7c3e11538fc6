//! Operands that lean towards where arithmetic goes wrong: ties, cancellation, and both ends of the range.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Format, Operation};

/// An endless run of operands for one operation, the same for the same seed.
pub fn cases(format: Format, operation: Operation, seed: u64) -> impl Iterator<Item = [u64; 3]> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed << 8 | operation as u64);
    let of_operands = match operation {
        Operation::Convert => format.other(),
        Operation::FromI32 | Operation::FromU32 => Format::Single,
        _ => format,
    };
    std::iter::repeat_with(move || {
        let independent = [(); 3].map(|()| of_operands.any(&mut rng));
        if rng.random() { independent } else { of_operands.related(operation, independent, &mut rng) }
    })
}

/// Bits with long runs, which make ties, exact results and far carries.
fn pattern(bits: u32, rng: &mut impl Rng) -> u64 {
    let all = u64::MAX >> (64 - bits);
    let [high, low] = [(); 2].map(|()| all >> rng.random_range(0..bits));
    all & match rng.random_range(0..6) {
        0 => high ^ low,
        1 => !(high ^ low),
        2 => !high,
        3 => rng.random::<u64>() & !high,
        _ => rng.random(),
    }
}

impl Format {
    fn min_normal(self) -> u64 {
        1 << self.fraction_bits()
    }

    fn infinity(self) -> u64 {
        self.sign() - self.min_normal()
    }

    fn any_sign(self, rng: &mut impl Rng) -> u64 {
        rng.random::<u64>() & self.sign()
    }

    fn any(self, rng: &mut impl Rng) -> u64 {
        let (normal, infinity, top) = (self.min_normal(), self.infinity(), self.infinity() >> self.fraction_bits());
        // Zero, the ends of the subnormals and of the normals, a half, one, infinity, and both kinds of NaN.
        let finite = [0, 1, normal - 1, normal, self.bits(0.5), self.bits(1.0), infinity - 1];
        let landmarks = [&finite[..], &[infinity, infinity + 1, infinity + normal / 2, self.sign() - 1]];
        let exponent = match rng.random_range(0..8) {
            0 => return landmarks.concat().choose(rng).expect("landmarks") | self.any_sign(rng),
            1 => rng.random_range(0..3),
            2 => rng.random_range(top - 3..=top),
            3..=5 => rng.random_range(top / 2 - 27..top / 2 + 35),
            _ => rng.random_range(0..=top),
        };
        self.any_sign(rng) | exponent << self.fraction_bits() | pattern(self.fraction_bits(), rng)
    }

    /// A value within a few units in the last place.
    fn near(self, value: f64, rng: &mut impl Rng) -> u64 {
        self.bits(value).wrapping_add_signed(rng.random_range(-2..=2)) & (self.sign() | (self.sign() - 1))
    }

    /// Operands chosen together, so that the result is the hard thing.
    fn related(self, operation: Operation, [a, b, c]: [u64; 3], rng: &mut impl Rng) -> [u64; 3] {
        use Operation::*;
        let (x, y, digits) = (self.value(a), self.value(b), self.fraction_bits() + 1);
        let goals = |format: Self| {
            [1, format.min_normal(), format.min_normal(), format.infinity() - 1].map(|it| format.value(it))
        };
        let goal = goals(self).get(rng.random_range(0..5)).copied().unwrap_or(self.value(c));
        // A power of two that lies this many binary places below a value.
        let below =
            |other: u64, places: u32| (other & self.infinity()).saturating_sub(u64::from(places) * self.min_normal());
        let digits_of_c = c & !self.infinity();
        match operation {
            Add | Sub if rng.random() => [a, below(a, rng.random_range(0..digits + 4)) | digits_of_c, c],
            Add | Sub | Min | Max | Eq | Lt | Le => [a, self.near(x, rng) ^ self.any_sign(rng), c],
            Mul => [a, self.near(goal / x, rng), c],
            Div => [self.near(goal * y, rng), b, c],
            Sqrt | Classify => [self.near(self.value(a >> (digits / 2) << (digits / 2)).powi(2), rng), b, c],
            MulAdd | MulSub | NegatedMulSub | NegatedMulAdd => match rng.random_range(0..4) {
                0 => [a, b, self.near(x * y, rng) ^ self.any_sign(rng)],
                1 => [a, b, below(self.bits(x * y), rng.random_range(0..2 * digits + 2)) | digits_of_c],
                2 => [a, self.near(goal / x, rng), c & (self.sign() | 3)],
                // A product of about half a unit in the addend's last place, where rounding twice goes wrong.
                _ => [a, self.near(self.value(below(c, digits)) / x, rng), c],
            },
            ToI32 | ToU32 => {
                let halves =
                    (pattern(33, rng) >> rng.random_range(0..33)) as f64 / *[1.0, 2.0].choose(rng).expect("divisors");
                [self.near(halves, rng) ^ self.any_sign(rng), b, c]
            }
            FromI32 | FromU32 => [pattern(32, rng) >> rng.random_range(0..10), b, c],
            // A single, or the midpoint of two.
            Convert => {
                let single = if rng.random() {
                    Self::Single.any(rng)
                } else {
                    Self::Single.bits(*goals(Self::Single).choose(rng).expect("goals"))
                };
                let neighbour = single.saturating_add_signed(rng.random_range(-1..=1));
                [self.near(f64::midpoint(Self::Single.value(single), Self::Single.value(neighbour)), rng), b, c]
            }
        }
    }
}
