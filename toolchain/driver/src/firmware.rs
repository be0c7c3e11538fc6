//! The sources of the runtime, and which of them defines each symbol.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use tickrv_diagnostic::{Diagnostic, Result};

/// A line that starts with this defines one of the runtime's symbols; firmware/start/export.h has the rule.
const EXPORT: &str = "EXPORT ";

/// The files under firmware/, by their paths from there.
#[derive(Hash)]
pub struct Firmware {
    files: BTreeMap<String, &'static str>,
}

/// The built-in tools read the runtime's files from memory, under this name.
pub(crate) const FIRMWARE_ROOT: &str = "<tickrv>";

impl Firmware {
    pub fn new(files: impl IntoIterator<Item = (String, &'static str)>) -> Self {
        Self { files: files.into_iter().collect() }
    }

    pub(crate) fn get(&self, path: &str) -> Option<&'static str> {
        self.files.get(path).copied()
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.files.iter().map(|(path, &text)| (path.as_str(), text))
    }

    /// The text of a file, by the name that any of the toolchains has given it in debug information.
    pub fn source_named(&self, name: &str) -> Option<&'static str> {
        let (_, path) = name.rsplit_once(FIRMWARE_ROOT).or_else(|| name.rsplit_once("tickrv/firmware"))?;
        self.get(path.strip_prefix('/')?)
    }

    /// The text of a file that the firmware is known to have.
    pub fn text(&self, path: &str) -> &'static str {
        self.files[path]
    }

    /// What the sources in these folders define.
    pub(crate) fn exports(&self, folders: &[&str]) -> Exports<'_> {
        let is_wanted = |path: &str| !path.ends_with(".h") && folders.iter().any(|it| Path::new(path).starts_with(it));
        let mut exports = Exports::default();
        for (path, text) in self.files.iter().filter(|(path, _)| is_wanted(path)) {
            exports.names.extend(text.lines().filter_map(exported).map(|name| (name, path.as_str())));
            let prefixes =
                text.lines().filter_map(|line| line.strip_prefix("// ")?.strip_prefix(EXPORT)?.strip_suffix('*'));
            exports.prefixes.extend(prefixes.map(|prefix| (prefix, path.as_str())));
        }
        exports
    }

    pub(crate) fn fingerprint(&self) -> u64 {
        crate::cache::hash(self)
    }

    /// Writes the chosen files under `root`.
    pub(crate) fn write(&self, root: &Path, is_chosen: impl Fn(&str) -> bool) -> Result<()> {
        for (path, text) in self.files.iter().filter(|(path, _)| is_chosen(path)) {
            let path = root.join(path);
            let written = fs::create_dir_all(path.parent().unwrap_or(root)).and_then(|()| fs::write(&path, text));
            written.map_err(|cause| Diagnostic::io("write", &path, &cause))?;
        }
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Exports<'a> {
    names: BTreeMap<&'a str, &'a str>,
    prefixes: Vec<(&'a str, &'a str)>,
}

impl<'a> Exports<'a> {
    pub fn source_of(&self, symbol: &str) -> Option<&'a str> {
        let by_prefix =
            || self.prefixes.iter().find(|(prefix, _)| symbol.starts_with(prefix)).map(|&(_, source)| source);
        self.names.get(symbol).copied().or_else(by_prefix)
    }
}

/// The name is the last word before the parameters, the dimensions, the value or the end.
fn exported(line: &str) -> Option<&str> {
    let head = line.strip_prefix(EXPORT)?.split(['(', '[', '=', ';']).next()?;
    head.trim_end().rsplit([' ', '*']).next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exports_are_found_in_c_and_assembly() {
        let c = "EXPORT void *copy(void *to) {\nstatic int no(void);\nEXPORT int errno;\nEXPORT FILE *const out = &a;";
        let files =
            [("libc/a.c", c), ("libc/b.S", "EXPORT setjmp\n// EXPORT made_*"), ("libcx/c.c", "EXPORT int other;")];
        let firmware = Firmware::new(files.map(|(path, text)| (path.to_owned(), text)));
        let exports = firmware.exports(&["libc"]);
        let sources = ["copy", "errno", "out", "setjmp", "made_4", "no", "other"].map(|name| exports.source_of(name));
        let (a, b) = (Some("libc/a.c"), Some("libc/b.S"));
        assert_eq!(sources, [a, a, a, b, b, None, None]);
    }
}
