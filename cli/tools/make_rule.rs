//! The rule that tells make which files an output was made from.

use std::path::Path;

/// `targets` are as make is to read them.
pub fn rule(targets: &str, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    let needs: String = inputs.into_iter().map(|path| format!(" {}", quoted(path.as_ref()))).collect();
    format!("{targets}:{needs}\n")
}

pub fn quoted(path: &Path) -> String {
    path.display().to_string().replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#")
}
