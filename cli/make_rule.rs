//! The rule that tells make which files an output was made from.

use std::path::Path;

/// `targets` are as make is to read them.
pub fn rule(targets: &str, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    let needs: String = inputs.into_iter().map(|path| format!(" {}", quoted(path.as_ref()))).collect();
    format!("{targets}:{needs}\n")
}

/// As a linker writes it: each input has an empty rule too, so that make goes on when one is deleted.
pub fn with_empty_rules(target: &Path, inputs: &[impl AsRef<Path>]) -> String {
    let empty_rules = inputs.iter().map(|input| format!("\n{}:\n", quoted(input.as_ref())));
    rule(&quoted(target), inputs) + &empty_rules.collect::<String>()
}

pub fn quoted(path: &Path) -> String {
    path.display().to_string().replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#")
}
