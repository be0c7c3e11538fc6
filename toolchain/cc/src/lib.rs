//! The C front end: C17 and the GNU C that firmware uses, from source text to the IR.
//!
//! ```
//! let compiled = tickrv_cc::compile("answer.c".as_ref(), b"int answer(void) { return 42; }", &Default::default());
//! assert!(compiled.unwrap().product.find("answer").is_some());
//! ```
//!
//! The phases are `preprocess`, `parse` (to `syntax`), `check` (to `tree`) and `lower`.

mod check;
mod constant;
mod constant_list;
mod context;
mod float;
mod lexer;
pub mod limits;
mod literal;
mod lower;
mod names;
mod options;
mod parse;
mod preprocess;
mod source;
mod syntax;
mod tree;
mod types;
mod warnings;

use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_ir::Module;

use context::Context;
pub use options::*;
pub use warnings::Warnings;

/// What a run without errors gives.
#[derive(Debug)]
pub struct Output<T> {
    pub product: T,
    pub warnings: Vec<Diagnostic>,
    /// Each header that was read, once, in order: what `-MD` lists after the source itself.
    pub dependencies: Vec<Dependency>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependency {
    pub path: PathBuf,
    /// `-MMD` leaves these out.
    pub is_system: bool,
}

/// Preprocesses `source`, the content of the file at `path`, to text. An error holds every diagnostic of the run:
/// the first error, and the others among its `related`.
pub fn preprocess(path: &Path, source: &[u8], options: &Options) -> Result<Output<Vec<u8>>> {
    run(path, source, options, |context, output| {
        let mut text = if options.list_macros { Vec::new() } else { preprocess::print::text(context, &output.tokens) };
        text.extend(output.definitions);
        Ok(text)
    })
}

/// Compiles `source` to IR that has not been optimised. Errors are as for [`preprocess()`].
pub fn compile(path: &Path, source: &[u8], options: &Options) -> Result<Output<Module>> {
    run(path, source, options, |context, output| {
        let (tokens, pragmas) = parse::prepare(context, output.tokens);
        let unit = check::run(context, tokens, &pragmas)?;
        lower::run(context, &unit, path.to_string_lossy().into())
    })
}

/// Preprocesses and then calls `finish`, on a stack that is deep enough for any nesting within the limit.
fn run<T: Send>(
    path: &Path,
    source: &[u8],
    options: &Options,
    finish: impl FnOnce(&mut Context, preprocess::Output) -> context::Result<T> + Send,
) -> Result<Output<T>> {
    let work = || {
        let mut context = Context::new(options);
        let outcome = preprocess::run(&mut context, path, source).and_then(|mut output| {
            let dependencies = std::mem::take(&mut output.dependencies);
            Ok((finish(&mut context, output)?, dependencies))
        });
        let mut diagnostics = context.into_diagnostics();
        let Ok((product, dependencies)) = outcome else {
            let first = diagnostics.iter().position(|found| found.severity == tickrv_diagnostic::Severity::Error);
            let mut error = diagnostics.remove(first.expect("a failure comes with an error"));
            error.related.append(&mut diagnostics);
            return Err(error);
        };
        Ok(Output { product, warnings: diagnostics, dependencies })
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(limits::STACK_BYTES).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|cause| Diagnostic::error(format!("cannot start the compiler's thread: {cause}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
