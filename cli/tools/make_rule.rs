//! The rule that tells make which files an output was made from.

use std::path::{Path, PathBuf};

pub fn make_rule(output: &Path, inputs: &[PathBuf]) -> String {
    let quoted = |path: &Path| path.display().to_string().replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#");
    let needs: String = inputs.iter().map(|path| format!(" {}", quoted(path))).collect();
    format!("{}:{needs}\n", quoted(output))
}
