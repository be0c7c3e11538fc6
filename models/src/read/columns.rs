//! Finds which column of a table holds what.

use std::collections::BTreeSet;

use tickrv_diagnostic::Result;

use super::LAYOUTS;
use super::lines::Line;

/// The first four are needed; the velocities come together or not at all.
const NAMES: [&[&str]; 7] = [
    &["m", "mass"],
    &["x", "posx", "xpos", "positionx", "rx"],
    &["y", "posy", "ypos", "positiony", "ry"],
    &["z", "posz", "zpos", "positionz", "rz"],
    &["vx", "velx", "xvel", "velocityx"],
    &["vy", "vely", "yvel", "velocityy"],
    &["vz", "velz", "zvel", "velocityz"],
];

const SUMMARIES: [&str; 6] = ["total", "totals", "grand total", "sum", "mean", "average"];

pub struct Columns {
    pub mass: usize,
    pub position: [usize; 3],
    pub velocity: Option<[usize; 3]>,
    pub has_unnamed_id: bool,
    width: usize,
}

impl Columns {
    /// `text` is the last line of words above the table, which may be only a title.
    pub fn find<'a>(text: Option<&Line>, comments: impl Iterator<Item = Line<'a>>, first_row: &Line) -> Result<Self> {
        let width = first_row.fields.len();
        if let Some(header) = text.filter(|line| Self::is_header(line)) {
            return Self::named(header, &labels(header));
        }
        // NumPy and others write the header as a comment, perhaps after some words of introduction.
        let commented = comments.filter_map(|comment| {
            let labels = labels(&comment);
            Self::named(&comment, &labels[labels.len().checked_sub(width)?..]).ok()
        });
        match commented.last() {
            Some(columns) if columns.velocity.is_some() || width < 7 => Ok(columns),
            _ if matches!(width, 7 | 8) => {
                let [mass, x, y, z, vx, vy, vz] = std::array::from_fn(|index| index + width - 7);
                Ok(Self { mass, position: [x, y, z], velocity: Some([vx, vy, vz]), has_unnamed_id: width == 8, width })
            }
            _ => Err(first_row.error(format!("cannot tell what these {width} numbers are")).with_note(LAYOUTS)),
        }
    }

    pub fn known_names(line: &Line) -> usize {
        line.fields.iter().filter_map(|field| quantity(field)).collect::<BTreeSet<_>>().len()
    }

    /// Whether a line of words seems meant to name columns, even if it does not name them all.
    pub fn is_header(line: &Line) -> bool {
        let is_one_word = |field: &&str| !field.contains(' ');
        Self::known_names(line) >= 2
            || (line.is_delimited() && line.fields.len() >= 7 && line.fields.iter().all(is_one_word))
    }

    fn named(header: &Line, labels: &[usize]) -> Result<Self> {
        let mut found = [None; NAMES.len()];
        for (column, &field) in labels.iter().enumerate() {
            let Some(quantity) = quantity(header.fields[field]) else { continue };
            if found[quantity].replace(column).is_some() {
                return Err(header.error_in(field, format!("this is a second column for `{}`", NAMES[quantity][0])));
            }
        }
        let column = |quantity: usize| {
            let missing = || header.error(format!("the header has no column `{}`", NAMES[quantity][0]));
            found[quantity].ok_or_else(|| missing().with_note("the columns are m (or mass), x, y, z, vx, vy and vz"))
        };
        let has_velocity = found[4..].iter().any(Option::is_some);
        Ok(Self {
            mass: column(0)?,
            position: [column(1)?, column(2)?, column(3)?],
            velocity: if has_velocity { Some([column(4)?, column(5)?, column(6)?]) } else { None },
            has_unnamed_id: false,
            width: labels.len(),
        })
    }

    /// Refuses a row of totals, or of the wrong width. Between delimiters, the cells of unused columns may be empty.
    pub fn fit(&self, row: &Line) -> Result<()> {
        let is_summary =
            |field: &&str| SUMMARIES.iter().any(|word| field.trim_end_matches(':').eq_ignore_ascii_case(word));
        if let Some(index) = row.fields.iter().position(is_summary) {
            return Err(row.error_in(index, "this row sums up the others, and is not a body: remove it"));
        }
        let used = self.position.iter().chain(self.velocity.iter().flatten()).fold(self.mass, |a, &b| a.max(b)) + 1;
        if row.is_delimited() && (used..self.width).contains(&row.fields.len()) {
            return Ok(());
        }
        row.expect_fields(self.width, "one for each column")
    }
}

/// The fields of a header that stand over a column: between blanks, a unit such as `[kpc]` is a field of its own.
fn labels(header: &Line) -> Vec<usize> {
    let is_unit = |index: &usize| !header.is_delimited() && header.fields[*index].starts_with(['(', '[']);
    (0..header.fields.len()).filter(|index| !is_unit(index)).collect()
}

/// Case, punctuation and a unit in brackets do not matter.
fn quantity(label: &str) -> Option<usize> {
    let name = label.split(['(', '[']).next().unwrap_or(label);
    let name: String = name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    NAMES.iter().position(|names| names.contains(&name.as_str()))
}
