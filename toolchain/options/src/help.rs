//! A table as `--help` shows it.

use crate::{Action, Row, Table};

const WIDTH: usize = 120;
const TEXT_COLUMN: usize = 34;

impl<T> Table<T> {
    /// The options under their headings; then those without effect, and those that are refused.
    pub fn help(&self) -> String {
        let (mut help, rows) = (String::new(), self.all_rows());
        for row in &rows {
            match row.action {
                Action::Heading => help += &format!("\n{}:\n", row.text),
                Action::Set(_) | Action::TrySet(_) => help += &lines(row),
                Action::Include(_) | Action::Ignore | Action::Refuse => {}
            }
        }
        let ignored = rows.iter().copied().filter(|row| matches!(row.action, Action::Ignore)).map(lines).collect();
        let refused = rows.iter().copied().filter(|row| matches!(row.action, Action::Refuse)).map(lines).collect();
        let groups: [(&str, String); 2] = [("Accepted without effect", ignored), ("Not supported", refused)];
        help.extend(
            groups.iter().filter(|(_, rows)| !rows.is_empty()).map(|(name, rows)| format!("\n{name}:\n{rows}")),
        );
        help
    }
}

fn lines<T>(row: &Row<T>) -> String {
    let mut lines = vec![String::from("  ")];
    let fill = |lines: &mut Vec<String>, indent: usize, piece: &str| match lines.last_mut() {
        Some(line) if line.len() + piece.trim_end().len() <= WIDTH => line.push_str(piece),
        _ => lines.push(format!("{:indent$}{piece}", "")),
    };
    row.spellings.split_inclusive(", ").for_each(|spelling| fill(&mut lines, 2, spelling));
    let fits_beside = lines.len() == 1 && lines[0].len() + 2 <= TEXT_COLUMN;
    let start = if fits_beside { lines.remove(0) } else { String::new() };
    lines.push(format!("{start:TEXT_COLUMN$}"));
    row.text.split_inclusive(' ').for_each(|word| fill(&mut lines, TEXT_COLUMN, word));
    lines.iter().map(|line| line.trim_end()).filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
}
