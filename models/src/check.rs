//! Judges a kernel's results.
//!
//! Computing one pair's term costs at most about 20 roundings, and adding N terms at most N more, each
//! relative to the sum of the terms' sizes. That worst case is the tolerance: no correct kernel fails, in any order
//! of summation, with or without fused multiply-adds. A rounding is 2⁻²⁴ in single precision. In double it is 2⁻⁵³,
//! and counts twice, since the host's sum rounds as often and as much.

use approx::abs_diff_eq;

use crate::{Precision, Reference, STANDARD_POTENTIAL_ENERGY, Vector, length};

const ROUNDINGS_A_TERM: usize = 20;

/// How far from standard units the digits of a file may leave a model.
const STANDARD_UNITS_SLACK: f64 = 1e-6;

/// What a kernel left in memory.
#[derive(Clone, Debug)]
pub struct GuestField {
    pub accelerations: Vec<Vector>,
    pub potentials: Vec<f64>,
    pub potential_energy: f64,
}

/// The largest relative error of one quantity. A NaN counts as an infinite error.
#[derive(Clone, Copy, Debug, Default)]
pub struct Worst {
    /// Counted from 0.
    pub body: usize,
    pub error: f64,
    /// How many bodies are beyond the tolerance.
    pub failures: usize,
}

#[derive(Clone, Debug)]
pub struct Check {
    /// Relative; it follows from the number of bodies.
    pub tolerance: f64,
    pub accelerations: Worst,
    pub potentials: Worst,
    /// The model is unsoftened and in standard units, so that its energy is known beforehand.
    pub is_standard: bool,
    /// -0.5 for a standard model, and otherwise the host's sum.
    pub expected_energy: f64,
    /// Absolute.
    pub energy_tolerance: f64,
    pub energy_holds: bool,
}

impl Check {
    pub fn new(guest: &GuestField, host: &Reference, precision: Precision, is_softened: bool) -> Self {
        let rounding = if precision == Precision::Single { f64::from(f32::EPSILON) / 2.0 } else { f64::EPSILON };
        let tolerance = (host.fields.len() + ROUNDINGS_A_TERM) as f64 * rounding;
        let accelerations = guest.accelerations.iter().zip(&host.fields).map(|(ours, field)| {
            let difference = [0, 1, 2].map(|axis| ours[axis] - field.acceleration[axis]);
            (length(difference), field.pull)
        });
        let potentials = guest.potentials.iter().zip(&host.fields);
        let potentials = potentials.map(|(&ours, field)| (ours - field.potential, field.potential.abs()));

        let is_standard = !is_softened
            && abs_diff_eq!(host.potential_energy, STANDARD_POTENTIAL_ENERGY, epsilon = STANDARD_UNITS_SLACK);
        let expected_energy = if is_standard { STANDARD_POTENTIAL_ENERGY } else { host.potential_energy };
        let energy_tolerance = tolerance * expected_energy.abs() + (host.potential_energy - expected_energy).abs();
        Self {
            tolerance,
            accelerations: worst(accelerations, tolerance),
            potentials: worst(potentials, tolerance),
            is_standard,
            expected_energy,
            energy_tolerance,
            energy_holds: abs_diff_eq!(guest.potential_energy, expected_energy, epsilon = energy_tolerance),
        }
    }

    pub fn passed(&self) -> bool {
        self.energy_holds && self.accelerations.failures == 0 && self.potentials.failures == 0
    }
}

/// Takes each body's difference from the host, and the size that it is relative to.
fn worst(differences: impl Iterator<Item = (f64, f64)>, tolerance: f64) -> Worst {
    let mut worst = Worst::default();
    for (body, (difference, size)) in differences.enumerate() {
        let error = if difference.is_nan() { f64::INFINITY } else { difference.abs() / size.max(f64::MIN_POSITIVE) };
        worst.failures += usize::from(!abs_diff_eq!(error, 0.0, epsilon = tolerance));
        if error > worst.error {
            (worst.body, worst.error) = (body, error);
        }
    }
    worst
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Model;

    fn check_with(spoil: impl FnOnce(&mut GuestField)) -> Check {
        let host = Reference::for_guest(&Model::embedded(Precision::Single), 0.0).unwrap();
        let mut guest = GuestField {
            accelerations: host
                .fields
                .iter()
                .map(|field| field.acceleration.map(|value| Precision::Single.round(value)))
                .collect(),
            potentials: host.fields.iter().map(|field| Precision::Single.round(field.potential)).collect(),
            potential_energy: -0.5,
        };
        spoil(&mut guest);
        Check::new(&guest, &host, Precision::Single, false)
    }

    #[test]
    fn the_hosts_own_sums_pass() {
        let check = check_with(|_| ());
        assert!(check.passed() && check.is_standard);
    }

    #[test]
    fn one_wrong_value_fails_and_is_named() {
        let check = check_with(|guest| guest.accelerations[77][2] *= -1.0);
        assert_eq!((check.passed(), check.accelerations.body, check.accelerations.failures), (false, 77, 1));
        let check = check_with(|guest| guest.potentials[5] = f64::NAN);
        assert_eq!((check.passed(), check.potentials.body, check.potentials.failures), (false, 5, 1));
        assert!(!check_with(|guest| guest.potential_energy = -0.50001).passed());
        assert!(!check_with(|guest| guest.potential_energy = f64::NAN).passed());
    }
}
