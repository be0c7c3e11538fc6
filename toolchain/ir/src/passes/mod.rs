//! The optimisations. `pipeline.rs` names them and gives their order.

pub mod cleanup;
pub mod dead_code;
pub mod evaluate;
pub mod hints;
pub mod inline;
pub mod promote;
pub mod simplify;
pub mod symbols;

use crate::{Function, Module, Options};

/// What a pass over one function may read. The function itself is out of the module meanwhile.
pub struct Context<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
}

/// The cheap passes that bring a function near its final size.
fn tidy(f: &mut Function, context: &Context) {
    cleanup::cleanup(f);
    promote::promote(f, context.module);
    hints::apply_expectations(f);
    simplify::simplify(f, context);
    // A variable that held another's address is gone now, which may free that one.
    crate::edit::compact(f);
    if !f.slots.is_empty() {
        promote::promote(f, context.module);
        simplify::simplify(f, context);
    }
}
