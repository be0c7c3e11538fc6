//! The front end alone. What compiled programs do is tested at the root, in `tests/compiler`.

mod attributes;
mod constant_lists;
mod diagnostics;
mod embed;
mod language;
mod limits;
mod options;
mod preprocessor;
mod saved_files;
mod warnings;

use std::io::ErrorKind;
use std::path::Path;

use tickrv_cc::Options;
use tickrv_diagnostic::{Diagnostic, Result};

/// Calls `work` with options under which only these headers exist.
fn with_headers<T>(headers: &[(&str, &[u8])], work: impl FnOnce(Options) -> T) -> T {
    let read = |path: &Path| {
        let found = headers.iter().find(|(name, _)| Path::new(name) == path);
        found.map(|(_, text)| text.to_vec()).ok_or_else(|| ErrorKind::NotFound.into())
    };
    work(Options { read_file: &read, ..Options::default() })
}

/// The default options, with these flags for warnings.
fn with_flags(flags: &str) -> Options<'static> {
    let mut options = Options::default();
    flags.split(' ').for_each(|flag| options.warnings.add_flag(flag));
    options
}

/// The verified IR as text, and the warnings.
fn compile_with(source: impl AsRef<[u8]>, options: &Options) -> Result<(String, Vec<Diagnostic>)> {
    let output = tickrv_cc::compile("main.c".as_ref(), source.as_ref(), options)?;
    tickrv_ir::verify(&output.product).unwrap();
    Ok((output.product.to_string(), output.warnings))
}

/// The IR of a source that draws no diagnostic.
#[track_caller]
fn ir(source: impl AsRef<[u8]>) -> String {
    let (ir, warnings) = compile_with(source, &Options::default()).map_err(|error| error.to_string()).unwrap();
    assert_eq!(warnings, []);
    ir
}

/// Every diagnostic of a source that is refused, one to a line.
#[track_caller]
fn errors(source: impl AsRef<[u8]>) -> String {
    let error = compile_with(&source, &Options::default()).err();
    let Some(error) = error else { panic!("accepted: {:.300}", String::from_utf8_lossy(source.as_ref())) };
    error.to_string()
}

/// Each source is refused with a message that holds its words.
#[track_caller]
fn assert_refused(cases: &[(impl AsRef<str>, &str)]) {
    for (source, words) in cases {
        let (source, message) = (source.as_ref(), errors(source.as_ref()));
        assert!(message.contains(words), "{source:.300}\ngave: {message:.600}\nand not: {words}");
    }
}
