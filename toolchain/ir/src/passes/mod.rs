//! The optimisations. `pipeline.rs` names them and gives their order.

pub mod branches;
pub mod cleanup;
pub mod dead_code;
pub mod dead_stores;
pub mod evaluate;
pub mod hints;
pub mod inline;
pub mod loops;
pub mod narrow;
pub mod promote;
pub mod simplify;
pub mod sink;
pub mod symbols;
pub mod tail_calls;
pub mod thread;

use crate::{Function, Module, Options};

/// What a pass over one function may read. The function itself is out of the module meanwhile.
pub struct Context<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
}

/// The cheap passes that bring a function near its final size.
pub fn tidy(f: &mut Function, context: &Context) {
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
