//! Particle models: reading, generating and packing them, and judging a guest's gravity by sums in double precision.

mod check;
mod plot;
mod plummer;
mod precision;
mod read;
mod reference;

use std::fmt::Write;

pub use check::{Check, GuestField, Worst};
pub use plot::plot;
pub use plummer::plummer;
pub use precision::Precision;
pub use read::read;
pub use reference::Reference;
use tickrv_diagnostic::{Diagnostic, Place, Result};

/// The firmware's arrays for this many bodies fit in the `fpga` machine's 16 MiB.
pub const MAX_BODIES: usize = 250_000;

/// The total potential energy of a model in standard units.
pub const STANDARD_POTENTIAL_ENERGY: f64 = -0.5;

pub type Vector = [f64; 3];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Body {
    pub mass: f64,
    pub position: Vector,
    pub velocity: Vector,
}

#[derive(Clone, Debug)]
pub struct Model {
    /// The file's name, for messages.
    pub name: String,
    /// As the file has them, not yet rounded.
    pub bodies: Vec<Body>,
    /// That of the guest, whose range holds every number here.
    pub precision: Precision,
    /// False for a table with no velocity columns, whose bodies are then at rest.
    pub has_velocities: bool,
    /// The line of each body's position.
    lines: Vec<usize>,
}

impl Model {
    /// The built-in Plummer sphere of 128 bodies. Its seed gives no close encounter in the first unit of time.
    pub fn embedded(precision: Precision) -> Self {
        read("the built-in model", include_str!("../plummer128.txt"), precision)
            .expect("a test reads the built-in model")
    }

    /// Refuses two bodies that the guest's precision puts in one place: without softening their force is infinite.
    pub fn check_apart(&self) -> Result<()> {
        // Adding zero makes -0 and +0 the same place.
        let place = |body: &Body| body.position.map(|value| (self.precision.round(value) + 0.0).to_bits());
        let mut places: Vec<_> = self.bodies.iter().map(place).zip(self.lines.iter().copied()).collect();
        places.sort_unstable();
        let clashes = places.windows(2).filter(|pair| pair[0].0 == pair[1].0);
        match clashes.map(|pair| (pair[1].1, pair[0].1)).min() {
            None => Ok(()),
            Some((later, earlier)) => Err(Diagnostic::error(format!(
                "this body is in the same place as the one on line {earlier}, so the force between them is infinite"
            ))
            .at(Place::line(&self.name, later))
            .with_note(format!(
                "positions are compared in {} precision; with `--softening`, bodies may coincide",
                self.precision
            ))),
        }
    }

    /// The little-endian arrays `x[n] y[n] z[n] m[n]`.
    pub fn pack(&self) -> Vec<u8> {
        let positions = (0..3).flat_map(|axis| self.bodies.iter().map(move |body| body.position[axis]));
        self.precision.pack(positions.chain(self.bodies.iter().map(|body| body.mass)))
    }

    /// The little-endian arrays `vx[n] vy[n] vz[n]`.
    pub fn pack_velocities(&self) -> Vec<u8> {
        self.precision.pack((0..3).flat_map(|axis| self.bodies.iter().map(move |body| body.velocity[axis])))
    }
}

/// Three lines a body (mass, position, velocity), with digits enough to read back exactly.
pub fn to_text(bodies: &[Body]) -> String {
    let mut text = String::new();
    for Body { mass, position: [x, y, z], velocity: [vx, vy, vz] } in bodies {
        writeln!(text, "{mass:.16e}\n{x:.16e} {y:.16e} {z:.16e}\n{vx:.16e} {vy:.16e} {vz:.16e}")
            .expect("a String takes any text");
    }
    text
}

/// It neither overflows nor underflows on the way.
fn length([x, y, z]: Vector) -> f64 {
    x.hypot(y).hypot(z)
}

fn length_squared([x, y, z]: Vector) -> f64 {
    x * x + y * y + z * z
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_model_is_the_sphere_of_its_seed_on_every_host() {
        assert_eq!(Model::embedded(Precision::Single).bodies, plummer(128, 25).unwrap());
    }

    #[test]
    fn packing_gives_one_array_after_another() {
        let model = read("m", "1 2 3 4 5 6 7\n11 12 13 14 15 16 17", Precision::Single).unwrap();
        let bytes = |values: &[f32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
        assert_eq!(model.pack(), bytes(&[2.0, 12.0, 3.0, 13.0, 4.0, 14.0, 1.0, 11.0]));
        assert_eq!(model.pack_velocities(), bytes(&[5.0, 15.0, 6.0, 16.0, 7.0, 17.0]));
    }

    #[test]
    fn bodies_that_single_precision_cannot_tell_apart_are_refused() {
        let model =
            |precision| read("m", "1 0 1 2 0 0 0\n1 5 5 5 0 0 0\n\n1 -0 1.00000000001 2 0 0 0", precision).unwrap();
        model(Precision::Double).check_apart().unwrap();
        let error = model(Precision::Single).check_apart().unwrap_err().to_string();
        assert!(error.starts_with("m:4: this body is in the same place as the one on line 1"), "{error}");
        Model::embedded(Precision::Single).check_apart().unwrap();
    }
}
