//! Reads a model in any of the usual text layouts, which it tells apart by the shape of the first body.
//!
//! A file is: titles and perhaps a header, then perhaps a count and a time, then the bodies, either three lines or
//! one row each. Whatever fits none of these is refused at its line; nothing is skipped once the numbers have begun.

mod columns;
mod lines;
#[cfg(test)]
mod tests;

use columns::Columns;
use lines::{Line, Reader};
use tickrv_diagnostic::{Diagnostic, Result};

use crate::{Body, MAX_BODIES, Model, Precision, Vector};

const LAYOUTS: &str = "a body is three lines (mass; x y z; vx vy vz), or a row of `m x y z vx vy vz`, perhaps after an \
                       id, or a row under a header that names the columns";

/// `name` is the file's, for messages.
pub fn read(name: &str, text: &str, precision: Precision) -> Result<Model> {
    if text.contains('\0') {
        return Err(Diagnostic::error("this is a binary file, and a model is text").in_file(name).with_note(LAYOUTS));
    }
    let mut reader = Reader::new(name, text, precision);
    let mut header = None;
    let mut leading = Vec::new();
    let first = loop {
        let Some(line) = reader.next() else {
            return Err(match leading.pop() {
                Some(last) => Line::error(&last, "the file ends before its first body is complete"),
                None => Diagnostic::error("there are no bodies in this file").in_file(name).with_note(LAYOUTS),
            });
        };
        let is_first_row = header.as_ref().is_some_and(Columns::is_header) && line.has_numbers();
        if line.is_text() && !is_first_row {
            // A row of units may follow the names.
            if Columns::known_names(&line) >= header.as_ref().map_or(0, Columns::known_names).min(4) {
                header = Some(line);
            }
        } else if line.fields.len() > 2 {
            break line;
        } else if leading.len() == 3 {
            return Err(line.error("expected a position of 3 numbers").with_note(LAYOUTS));
        } else {
            leading.push(line);
        }
    };

    let mut model =
        Model { name: name.to_owned(), bodies: Vec::new(), precision, has_velocities: true, lines: Vec::new() };
    let first_mass = if first.fields.len() == 3 { leading.pop() } else { None };
    let count = stated_count(&mut reader, &leading)?;
    match first_mass {
        Some(mass) => read_triples(&mut reader, mass, first, &mut model)?,
        None => read_rows(&mut reader, header.as_ref(), first, &mut model)?,
    }
    match count {
        Some(count) if count != model.bodies.len() => {
            Err(leading[0].error(format!("this line promises {count} bodies, but the file has {}", model.bodies.len())))
        }
        _ => Ok(model),
    }
}

/// The lines before the first body may hold a count, and then a time.
fn stated_count(reader: &mut Reader, leading: &[Line]) -> Result<Option<usize>> {
    let fields = leading.iter().flat_map(|line| (0..line.fields.len()).map(move |index| (line, index)));
    let mut count = None;
    for (order, (line, index)) in fields.enumerate() {
        let value = reader.number(line, index)?;
        match order {
            0 if value > MAX_BODIES as f64 => return Err(too_many(line)),
            0 if value >= 1.0 && value.fract() == 0.0 => count = Some(value as usize),
            0 => return Err(line.error_in(index, "expected the number of bodies").with_note(LAYOUTS)),
            1 => {}
            _ => return Err(line.error("only a count and a time may come before the bodies").with_note(LAYOUTS)),
        }
    }
    Ok(count)
}

fn read_triples<'a>(reader: &mut Reader<'a>, mass: Line<'a>, position: Line<'a>, model: &mut Model) -> Result<()> {
    let (mut next_mass, mut first_position) = (Some(mass), Some(position));
    while let Some(mass) = next_mass {
        let number = model.bodies.len() + 1;
        let cut = |last: &Line, what: &str| last.error(format!("the file ends before the {what} of body {number}"));
        mass.expect_fields(1, &format!("the mass of body {number}"))?;
        let position = first_position.take().or_else(|| reader.next()).ok_or_else(|| cut(&mass, "position"))?;
        position.expect_fields(3, &format!("the position of body {number}"))?;
        let velocity = reader.next().ok_or_else(|| cut(&position, "velocity"))?;
        velocity.expect_fields(3, &format!("the velocity of body {number}"))?;
        let body = Body {
            mass: read_mass(reader, &mass, 0)?,
            position: read_vector(reader, &position, [0, 1, 2])?,
            velocity: read_vector(reader, &velocity, [0, 1, 2])?,
        };
        push(model, body, &position)?;
        next_mass = reader.next();
    }
    Ok(())
}

fn read_rows<'a>(reader: &mut Reader<'a>, header: Option<&Line>, first: Line<'a>, model: &mut Model) -> Result<()> {
    let columns = Columns::find(header, reader.comments_before(&first), &first)?;
    model.has_velocities = columns.velocity.is_some();
    let mut next = Some(first);
    while let Some(row) = next {
        columns.fit(&row)?;
        if columns.has_unnamed_id && reader.number(&row, 0)?.fract() != 0.0 {
            let error = row.error_in(0, "a row of 8 numbers starts with an id, and this is not a whole number");
            return Err(error.with_note(LAYOUTS));
        }
        let body = Body {
            mass: read_mass(reader, &row, columns.mass)?,
            position: read_vector(reader, &row, columns.position)?,
            velocity: columns.velocity.map_or(Ok([0.0; 3]), |velocity| read_vector(reader, &row, velocity))?,
        };
        push(model, body, &row)?;
        next = reader.next();
    }
    Ok(())
}

fn read_mass(reader: &mut Reader, line: &Line, index: usize) -> Result<f64> {
    let mass = reader.number(line, index)?;
    if mass < 0.0 {
        return Err(line.error_in(index, "this mass is negative").with_note(LAYOUTS));
    }
    if mass > 0.0 && !reader.precision.is_normal(mass) {
        return Err(line.error_in(index, format!("this mass is too small for {} precision", reader.precision)));
    }
    Ok(mass)
}

fn read_vector(reader: &mut Reader, line: &Line, [x, y, z]: [usize; 3]) -> Result<Vector> {
    Ok([reader.number(line, x)?, reader.number(line, y)?, reader.number(line, z)?])
}

fn push(model: &mut Model, body: Body, position: &Line) -> Result<()> {
    if model.bodies.len() == MAX_BODIES {
        return Err(too_many(position));
    }
    model.bodies.push(body);
    model.lines.push(position.number);
    Ok(())
}

fn too_many(line: &Line) -> Diagnostic {
    line.error(format!("a model may have at most {MAX_BODIES} bodies"))
}
