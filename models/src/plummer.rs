//! Plummer spheres, sampled by the method of Aarseth, Hénon and Wielen (1974) and scaled to standard units.
//!
//! Only operations that IEEE 754 rounds exactly are used, so a seed gives the same bits on every host.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use tickrv_diagnostic::{Diagnostic, Result};

use crate::{Body, MAX_BODIES, Reference, STANDARD_POTENTIAL_ENERGY, Vector, length_squared};

/// The sphere has no edge, so its outermost mass is left out.
const MASS_FRACTION: f64 = 0.999;
const STANDARD_KINETIC_ENERGY: f64 = 0.25;

/// `count` equal bodies of total mass 1, potential energy -0.5 and kinetic energy 0.25, centred and with no momentum.
pub fn plummer(count: usize, seed: u64) -> Result<Vec<Body>> {
    if !(2..=MAX_BODIES).contains(&count) {
        return Err(Diagnostic::error(format!("a sphere has from 2 to {MAX_BODIES} bodies, not {count}")));
    }
    let mut sampler = Sampler(ChaCha8Rng::seed_from_u64(seed));
    let mut bodies: Vec<Body> = (0..count).map(|_| sampler.body(1.0 / count as f64)).collect();
    for axis in 0..3 {
        let centre: f64 = bodies.iter().map(|body| body.mass * body.position[axis]).sum();
        let momentum: f64 = bodies.iter().map(|body| body.mass * body.velocity[axis]).sum();
        for body in &mut bodies {
            body.position[axis] -= centre;
            body.velocity[axis] -= momentum;
        }
    }
    let sums = Reference::new(&bodies, 0.0);
    let stretch = sums.potential_energy / STANDARD_POTENTIAL_ENERGY;
    let speed_up = (STANDARD_KINETIC_ENERGY / sums.kinetic_energy).sqrt();
    for body in &mut bodies {
        body.position = body.position.map(|value| value * stretch);
        body.velocity = body.velocity.map(|value| value * speed_up);
    }
    Ok(bodies)
}

struct Sampler(ChaCha8Rng);

impl Sampler {
    fn body(&mut self, mass: f64) -> Body {
        let radius = self.radius();
        let escape_speed = (2.0 / (1.0 + radius * radius).sqrt()).sqrt();
        let speed = self.fraction_of_escape_speed() * escape_speed;
        Body { mass, position: self.vector(radius), velocity: self.vector(speed) }
    }

    /// The mass within r is s³, where s = r / sqrt(1 + r²), and the largest of three uniform numbers is so distributed.
    fn radius(&mut self) -> f64 {
        loop {
            let s = self.uniform().max(self.uniform()).max(self.uniform());
            if s * s * s < MASS_FRACTION {
                return s / (1.0 - s * s).sqrt();
            }
        }
    }

    /// By rejection from the density q²(1 - q²)^3.5, which stays below 0.1.
    fn fraction_of_escape_speed(&mut self) -> f64 {
        loop {
            let q = self.uniform();
            let rest = 1.0 - q * q;
            if 0.1 * self.uniform() < q * q * rest * rest * rest * rest.sqrt() {
                return q;
            }
        }
    }

    fn vector(&mut self, length: f64) -> Vector {
        loop {
            let point: Vector = std::array::from_fn(|_| 2.0 * self.uniform() - 1.0);
            let squared = length_squared(point);
            if squared > 0.0 && squared <= 1.0 {
                return point.map(|value| value * length / squared.sqrt());
            }
        }
    }

    fn uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn spheres_are_in_standard_units() {
        for count in [2, 3, 17, 500] {
            let sums = Reference::new(&plummer(count, 7).unwrap(), 0.0);
            assert_abs_diff_eq!(sums.mass, 1.0, epsilon = 1e-13);
            assert_abs_diff_eq!(sums.potential_energy, -0.5, epsilon = 1e-13);
            assert_abs_diff_eq!(sums.kinetic_energy, 0.25, epsilon = 1e-13);
        }
    }

    #[test]
    fn the_mass_follows_plummers_profile() {
        let bodies = plummer(4000, 3).unwrap();
        let scale = 3.0 * std::f64::consts::PI / 16.0;
        for radius in [0.3, 0.77, 2.0] {
            let inside = bodies.iter().filter(|body| length_squared(body.position) < radius * radius).count();
            let expected = (radius / radius.hypot(scale)).powi(3);
            assert_abs_diff_eq!(inside as f64 / 4000.0, expected, epsilon = 0.02);
        }
    }

    #[test]
    fn counts_out_of_range_are_refused() {
        assert!(plummer(1, 0).is_err() && plummer(MAX_BODIES + 1, 0).is_err());
    }
}
