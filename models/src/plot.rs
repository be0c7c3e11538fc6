//! Draws the bodies, and the drift of the total energy, as SVG.

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::Vector;

const PANEL: u32 = 520;
/// More would make a file that viewers are slow to open, and no better a picture.
const MOST_BODIES_DRAWN: usize = 10_000;
/// A sphere's few far bodies would otherwise shrink the rest to a dot.
const FRACTION_IN_VIEW: f64 = 0.95;
const INK: RGBColor = RGBColor(0x1f, 0x5f, 0xa8);
const FAINT_INK: RGBColor = RGBColor(0xe0, 0x9a, 0x40);
const GRID: RGBColor = RGBColor(0xe8, 0xe8, 0xe8);
const FONT: &str = "sans-serif";

type Panel<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// `end` and `drift`, which holds (time, relative change of energy), are empty if the bodies did not move.
pub fn plot(start: &[Vector], end: &[Vector], drift: &[(f64, f64)]) -> String {
    let mut svg = String::new();
    let draw = |page: Panel| -> Drawn {
        page.fill(&WHITE)?;
        let (left, right) = page.split_horizontally(PANEL);
        if end.is_empty() {
            draw_bodies(&left, 1, &[(start, "", INK)])?;
            draw_bodies(&right, 2, &[(start, "", INK)])?;
        } else {
            draw_bodies(&left, 1, &[(start, "start", FAINT_INK), (end, "end", INK)])?;
            draw_drift(&right, drift)?;
        }
        page.present()
    };
    draw(SVGBackend::with_string(&mut svg, (2 * PANEL, PANEL)).into_drawing_area()).expect("a String takes any text");
    svg
}

fn chart<'a, 'b>(panel: &'a Panel<'b>, caption: &str, label_width: u32) -> ChartBuilder<'a, 'a, SVGBackend<'b>> {
    let mut chart = ChartBuilder::on(panel);
    chart.caption(caption, (FONT, 20)).margin(16).x_label_area_size(40).y_label_area_size(label_width);
    chart
}

/// Draws x against the axis `upward`.
fn draw_bodies(panel: &Panel, upward: usize, sets: &[(&[Vector], &str, RGBColor)]) -> Drawn {
    let first = sets[0].0;
    let centre = [0, upward].map(|axis| quantile(first.iter().map(|at| at[axis]), 0.5));
    let offset = |at: &Vector| (at[0] - centre[0]).abs().max((at[upward] - centre[1]).abs());
    let reach = 1.2 * quantile(sets.iter().flat_map(|set| set.0).map(offset), FRACTION_IN_VIEW);
    let reach = if reach > 0.0 { reach } else { centre[0].abs().max(centre[1].abs()).max(1.0) };
    let stride = first.len().div_ceil(MOST_BODIES_DRAWN).max(1);
    let in_view = |set: &[Vector]| -> Vec<_> {
        set.iter().step_by(stride).filter(|at| offset(at) <= reach).map(|at| (at[0], at[upward])).collect()
    };

    let caption = format!("{} of {} bodies", in_view(sets[sets.len() - 1].0).len(), first.len());
    let [across, up] = centre.map(|middle| middle - reach..middle + reach);
    let mut chart = chart(panel, &caption, 64).build_cartesian_2d(across, up)?;
    let mut mesh = chart.configure_mesh();
    mesh.x_desc("x").y_desc(["x", "y", "z"][upward]).x_labels(7).y_labels(7);
    mesh.label_style((FONT, 15)).max_light_lines(0).bold_line_style(GRID).draw()?;
    let radius = if first.len() > 2000 { 1 } else { 2 };
    for &(set, label, colour) in sets {
        let dots = in_view(set).into_iter().map(|at| Circle::new(at, radius, colour.mix(0.8).filled()));
        chart.draw_series(dots)?.label(label).legend(move |(x, y)| Circle::new((x + 10, y), 4, colour.filled()));
    }
    if sets.len() > 1 {
        let mut legend = chart.configure_series_labels();
        legend.position(SeriesLabelPosition::UpperRight).label_font((FONT, 15)).background_style(WHITE).draw()?;
    }
    Ok(())
}

fn draw_drift(panel: &Panel, drift: &[(f64, f64)]) -> Drawn {
    let points = || drift.iter().copied().filter(|(_, change)| change.is_finite());
    let reach = 1.1 * points().map(|(_, change)| change.abs()).fold(f32::EPSILON.into(), f64::max);
    let duration = drift.last().map_or(1.0, |&(time, _)| time);
    let mut chart = chart(panel, "Energy drift", 84).build_cartesian_2d(0.0..duration, -reach..reach)?;
    let label = |change: &f64| if change.abs() < 1e-6 * reach { "0".to_owned() } else { format!("{change:.1e}") };
    let mut mesh = chart.configure_mesh();
    mesh.x_desc("time").y_desc("(E - E₀) / |E₀|").x_labels(7).y_labels(7).y_label_formatter(&label);
    mesh.label_style((FONT, 15)).max_light_lines(0).bold_line_style(GRID).draw()?;
    chart.draw_series(LineSeries::new(points(), INK.stroke_width(2)))?;
    Ok(())
}

fn quantile(values: impl Iterator<Item = f64>, fraction: f64) -> f64 {
    let mut values: Vec<f64> = values.filter(|value| value.is_finite()).collect();
    values.sort_unstable_by(f64::total_cmp);
    values.get((values.len() as f64 * fraction) as usize).copied().unwrap_or(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_body_and_a_run_that_blew_up_are_still_drawn() {
        assert_eq!(plot(&[[3.0; 3]], &[], &[]).matches("<circle").count(), 2);
        let svg = plot(&[[0.0; 3], [1.0; 3]], &[[f64::NAN; 3], [2.0; 3]], &[(0.0, 0.0), (1.0, f64::NAN)]);
        assert!(svg.contains("1 of 2 bodies") && !svg.contains("NaN"));
    }
}
