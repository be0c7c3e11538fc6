//! Names for the rewrite rules: each simplification, legalisation and selection pattern passes its result through
//! [`rule`]. The tests in `toolchain/codegen/tests/rules` check every name by itself, and fail if one never fires.

use std::cell::RefCell;
use std::collections::BTreeSet;

thread_local! {
    static FIRED: RefCell<Option<BTreeSet<&'static str>>> = const { RefCell::new(None) };
}

/// Gives `result` back, and notes that the rule `name` made it.
#[inline]
pub fn rule<T>(name: &'static str, result: T) -> T {
    FIRED.with_borrow_mut(|fired| fired.as_mut().map(|fired| fired.insert(name)));
    result
}

/// Does `work`, and tells which rules fired.
pub fn record_rules<T>(work: impl FnOnce() -> T) -> (T, BTreeSet<&'static str>) {
    FIRED.set(Some(BTreeSet::new()));
    (work(), FIRED.take().unwrap_or_default())
}
