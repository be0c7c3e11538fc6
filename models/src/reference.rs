//! Gravity by direct summation in double precision: what the guest's results are judged by.

use tickrv_diagnostic::{Diagnostic, Result};

use crate::{Body, Model, Precision, Vector, length, length_squared};

/// The sums for one body.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Field {
    pub acceleration: Vector,
    pub potential: f64,
    /// The sum of the pulls' sizes. The pulls may cancel, so rounding errors scale with this, not with their sum.
    pub pull: f64,
}

#[derive(Clone, Debug)]
pub struct Reference {
    pub mass: f64,
    pub potential_energy: f64,
    pub kinetic_energy: f64,
    pub(crate) fields: Vec<Field>,
}

impl Reference {
    pub fn new(bodies: &[Body], softening: f64) -> Self {
        let blocks: Vec<Block> = bodies.chunks(LANES).map(Block::new).collect();
        let mut fields = vec![Field::default(); bodies.len()];
        let fill = |first: usize, fields: &mut [Field]| {
            for (index, fields) in (first..).zip(fields.chunks_mut(LANES)) {
                fields.copy_from_slice(&blocks[index].fields(index, bodies, softening)[..fields.len()]);
            }
        };
        // Each body's sum has a fixed order, so the number of threads changes no bit.
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let share = blocks.len().div_ceil(threads).max(FEWEST_BLOCKS_A_THREAD);
        std::thread::scope(|scope| {
            let mut shares = fields.chunks_mut(share * LANES).enumerate();
            let own = shares.next();
            for (index, fields) in shares {
                scope.spawn(move || fill(index * share, fields));
            }
            own.into_iter().for_each(|(_, fields)| fill(0, fields));
        });
        Self {
            mass: bodies.iter().map(|body| body.mass).sum(),
            potential_energy: bodies.iter().zip(&fields).map(|(body, field)| 0.5 * body.mass * field.potential).sum(),
            kinetic_energy: bodies.iter().map(|body| 0.5 * body.mass * length_squared(body.velocity)).sum(),
            fields,
        }
    }

    /// The sums for the model as the guest receives it, rounded to its precision.
    /// Refuses units in which the guest's arithmetic would overflow or underflow.
    pub fn for_guest(model: &Model, softening: f64) -> Result<Self> {
        let round = |value: f64| model.precision.round(value);
        let rounded = model.bodies.iter().map(|body| Body {
            mass: round(body.mass),
            position: body.position.map(round),
            velocity: body.velocity.map(round),
        });
        let bodies: Vec<Body> = rounded.collect();
        let sums = Self::new(&bodies, round(softening));
        let size = bodies.iter().map(|body| length(body.position)).fold(round(softening), f64::max);
        let pulls = || sums.fields.iter().map(|field| field.pull);
        let magnitudes = [
            ("squared distances", (4.0 * size * size).max(f64::MIN_POSITIVE)),
            ("energies", sums.potential_energy.abs()),
            ("energies", sums.kinetic_energy),
            ("accelerations", pulls().fold(0.0, f64::max)),
            ("accelerations", pulls().fold(f64::INFINITY, f64::min)),
            ("masses over cubed distances", sums.mass / bodies.len() as f64 / size.powi(3).max(f64::MIN_POSITIVE)),
        ];
        // The margin is for the terms of each sum, which are smaller than the sum.
        let range = if model.precision == Precision::Single { 1e-34..1e37 } else { 1e-290..1e300 };
        let fits = |value: f64| value == 0.0 || range.contains(&value);
        match magnitudes.into_iter().find(|&(_, value)| size > 0.0 && !fits(value)) {
            None => Ok(sums),
            Some((what, value)) => Err(Diagnostic::error(format!(
                "in these units the {what} come to {value:.1e}, beyond what {} precision can work with",
                model.precision
            ))
            .in_file(&model.name)
            .with_note("scale the model so that its total mass and its size are near 1; G is 1")),
        }
    }
}

/// Bodies summed side by side, for the host's vector instructions.
const LANES: usize = 4;
const FEWEST_BLOCKS_A_THREAD: usize = 128;

struct Block([[f64; LANES]; 3]);

impl Block {
    fn new(bodies: &[Body]) -> Self {
        Self(std::array::from_fn(|axis| std::array::from_fn(|lane| bodies[lane % bodies.len()].position[axis])))
    }

    fn fields(&self, index: usize, bodies: &[Body], softening: f64) -> [Field; LANES] {
        let Self([x, y, z]) = self;
        let [mut ax, mut ay, mut az, mut potential, mut pull] = [[0.0; LANES]; 5];
        let mut add = |lane: usize, other: &Body| {
            let [dx, dy, dz] = [other.position[0] - x[lane], other.position[1] - y[lane], other.position[2] - z[lane]];
            let inverse = 1.0 / (softening * softening + dx * dx + dy * dy + dz * dz).sqrt();
            let depth = other.mass * inverse;
            let scale = depth * inverse * inverse;
            potential[lane] -= depth;
            pull[lane] += depth * inverse;
            ax[lane] += scale * dx;
            ay[lane] += scale * dy;
            az[lane] += scale * dz;
        };
        let (before, rest) = bodies.split_at(index * LANES);
        let (own, after) = rest.split_at(rest.len().min(LANES));
        for others in [before, after] {
            for other in others {
                (0..LANES).for_each(|lane| add(lane, other));
            }
        }
        for (own_lane, other) in own.iter().enumerate() {
            (0..own.len()).filter(|&lane| lane != own_lane).for_each(|lane| add(lane, other));
        }
        std::array::from_fn(|lane| Field {
            acceleration: [ax[lane], ay[lane], az[lane]],
            potential: potential[lane],
            pull: pull[lane],
        })
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;
    use crate::{plummer, read};

    #[test]
    fn two_bodies_attract_as_newton_says() {
        let model = read("m", "2 0 0 0 0 0 1\n3 0 3 0 0 0 0", Precision::Single).unwrap();
        let sums = Reference::new(&model.bodies, 4.0);
        assert_abs_diff_eq!(sums.potential_energy, -6.0 / 5.0, epsilon = 1e-15);
        assert_abs_diff_eq!(sums.fields[0].acceleration[..], [0.0, 9.0 / 125.0, 0.0], epsilon = 1e-15);
        assert_abs_diff_eq!(sums.fields[1].acceleration[..], [0.0, -6.0 / 125.0, 0.0], epsilon = 1e-15);
        assert_eq!((sums.mass, sums.kinetic_energy), (5.0, 1.0));
    }

    #[test]
    fn every_lane_and_thread_sums_over_all_other_bodies() {
        let bodies = plummer(1031, 2).unwrap();
        let sums = Reference::new(&bodies, 0.0);
        for (body, field) in bodies.iter().zip(&sums.fields) {
            let distance =
                |other: &Body| length_squared([0, 1, 2].map(|k| other.position[k] - body.position[k])).sqrt();
            let others = bodies.iter().filter(|other| *other != body);
            let potential: f64 = others.map(|other| -other.mass / distance(other)).sum();
            assert_abs_diff_eq!(field.potential, potential, epsilon = 1e-12);
        }
    }

    #[test]
    fn units_beyond_single_precision_are_refused() {
        let model = |precision| read("m", "2e30 0 0 0 0 0 0\n6e24 1.5e11 0 0 0 0 0", precision).unwrap();
        Reference::for_guest(&model(Precision::Double), 0.0).unwrap();
        assert!(
            Reference::for_guest(&model(Precision::Single), 0.0)
                .unwrap_err()
                .message
                .contains("energies come to 8.0e43")
        );
    }
}
