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
    &["vx", "velx", "xvel", "velocityx", "xdot"],
    &["vy", "vely", "yvel", "velocityy", "ydot"],
    &["vz", "velz", "zvel", "velocityz", "zdot"],
];
const POSITION: usize = 1;
const VELOCITY: usize = 4;

/// Alone, these mean other things, as `u` does internal energy. So they count only as a whole vector that has no other.
const VECTOR_NAMES: [(usize, [&str; 3]); 4] = [
    (POSITION, ["x1", "x2", "x3"]),
    (POSITION, ["r1", "r2", "r3"]),
    (VELOCITY, ["u", "v", "w"]),
    (VELOCITY, ["v1", "v2", "v3"]),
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
    /// `text` is the last line of words above the table, which may be only a title. `comments` come nearest first.
    pub fn find<'a>(text: Option<&Line>, comments: impl Iterator<Item = Line<'a>>, first_row: &Line) -> Result<Self> {
        let width = first_row.fields.len();
        if let Some(header) = text.filter(|line| Self::is_header(line)) {
            return Self::named(header, &labels(header));
        }
        let comments: Vec<Line> = comments.collect();
        if let Some(columns) = comments.iter().find_map(|comment| Self::commented(comment, width)) {
            return Ok(columns);
        }
        if !matches!(width, 7 | 8) {
            return Err(first_row.error(format!("cannot tell what these {width} numbers are")).with_note(LAYOUTS));
        }
        let mut words: Vec<&Line> = comments.iter().chain(text).collect();
        words.sort_by_key(|line| line.number);
        if let Some(line) = contradiction(&words, width) {
            let error = line.error(format!("this describes the columns, but is no header for rows of {width} numbers"));
            return Err(
                error.with_note("name each column, on one line: m (or mass), x, y, z, vx, vy, vz and any others")
            );
        }
        let [mass, x, y, z, vx, vy, vz] = std::array::from_fn(|index| index + width - 7);
        Ok(Self { mass, position: [x, y, z], velocity: Some([vx, vy, vz]), has_unnamed_id: width == 8, width })
    }

    /// NumPy and others write the header as a comment, perhaps after some words of introduction.
    fn commented(comment: &Line, width: usize) -> Option<Self> {
        let labels = labels(comment);
        let (introduction, labels) = labels.split_at(labels.len().checked_sub(width)?);
        let columns = Self::named(comment, labels).ok()?;
        // A sentence can hold `x`, `y`, `z` and `m` by chance.
        let is_no_sentence = introduction.last().is_none_or(|&field| comment.fields[field].ends_with(':'));
        (is_no_sentence || columns.velocity.is_some() || width < 7).then_some(columns)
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
        for (first, names) in VECTOR_NAMES {
            let columns = names.map(|name| labels.iter().position(|&field| bare(header.fields[field]) == name));
            let vector = &mut found[first..first + 3];
            if vector.iter().all(Option::is_none) && columns.iter().all(Option::is_some) {
                vector.copy_from_slice(&columns);
            }
        }
        let column = |quantity: usize| {
            let missing = || header.error(format!("the header has no column `{}`", NAMES[quantity][0]));
            found[quantity].ok_or_else(|| missing().with_note("the columns are m (or mass), x, y, z, vx, vy and vz"))
        };
        let has_velocity = found[VELOCITY..].iter().any(Option::is_some);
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

/// The line of titles and comments, if any, that says that the columns are not `m x y z vx vy vz`, perhaps after an id.
fn contradiction<'a>(lines: &[&'a Line<'a>], width: usize) -> Option<&'a Line<'a>> {
    // What has been mentioned, in order, since a description may take a line for each column.
    let mut order = Vec::new();
    lines.iter().copied().find(|line| {
        let labels: Vec<&str> = labels(line).into_iter().map(|field| line.fields[field]).collect();
        let known = || labels.iter().enumerate().filter_map(|(column, label)| Some((column, quantity(label)?)));
        let is_terse = labels.iter().all(|label| quantity(label).is_some() || bare(label).len() <= 3);
        let is_misplaced = labels.len() == width
            && (is_terse || known().count() >= 3)
            && known().any(|(column, quantity)| column + 7 != quantity + width);

        let words = labels.iter().flat_map(|label| without_unit(label).split(|it: char| !it.is_alphanumeric()));
        let mentions: Vec<Option<usize>> =
            words.filter(|word| word.contains(char::is_alphabetic)).map(mention).collect();
        let mentioned = mentions.iter().flatten().count();
        // A list, or one column's entry, and not a sentence that happens to name a quantity.
        let is_entry = mentioned == 1 && labels.iter().take(2).any(|label| bare(label).parse::<u8>().is_ok());
        if is_entry || 2 * mentioned >= mentions.len() {
            for quantity in mentions.into_iter().flatten() {
                if !order.contains(&quantity) {
                    order.push(quantity);
                }
            }
        }
        is_misplaced || order.contains(&0) && order.contains(&POSITION) && !order.is_sorted()
    })
}

/// As [`quantity`], and a vector's name stands for its first component.
fn mention(word: &str) -> Option<usize> {
    match bare(word).as_str() {
        "masses" => Some(0),
        "pos" | "position" | "positions" => Some(POSITION),
        "vel" | "velocity" | "velocities" => Some(VELOCITY),
        _ => quantity(word),
    }
}

/// The fields of a header that stand over a column. Between blanks, a unit such as `[1e6 Msun]` and a comment's mark
/// such as `%` are fields too.
fn labels(header: &Line) -> Vec<usize> {
    let mut depth = 0;
    let is_label = |&index: &usize| {
        let field = header.fields[index];
        let is_unit = depth > 0 || field.starts_with(['(', '[']);
        depth = (depth + field.matches(['(', '[']).count()).saturating_sub(field.matches([')', ']']).count());
        header.is_delimited() || !is_unit && (index > 0 || field.contains(char::is_alphanumeric))
    };
    (0..header.fields.len()).filter(is_label).collect()
}

fn without_unit(label: &str) -> &str {
    label.split(['(', '[']).next().unwrap_or(label)
}

/// Case, punctuation and a unit in brackets do not matter.
fn bare(label: &str) -> String {
    without_unit(label).chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn quantity(label: &str) -> Option<usize> {
    let name = bare(label);
    NAMES.iter().position(|names| names.contains(&name.as_str()))
}
