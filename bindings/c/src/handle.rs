//! Keeps what happens in a call from the host: its stack, its float mode, and any panic.

use std::cell::RefCell;
use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use corosensei::stack::DefaultStack;
use tickrv_sim::lockstep::Checker;
use tickrv_sim::{DefaultFloatMode, Diagnostic, Result, Simulator};

use crate::settings::Settings;
use crate::types::{Status, TICKRV_BUSY, TICKRV_ERROR};

/// Only the pages that are touched take memory. A bench's thread or coroutine may have very little of its own.
const STACK_BYTES: usize = 8 << 20;

/// A simulator.
pub struct Handle(RefCell<Inner>);

struct Inner {
    stack: DefaultStack,
    has_panicked: bool,
    /// It is too large to pass through the host's stack.
    state: Box<State>,
}

#[derive(Default)]
pub struct State {
    pub settings: Settings,
    pub simulator: Option<Simulator>,
    pub checker: Option<Checker>,
    pub retired: tickrv_sim::Retired,
    pub exit_code: Option<i32>,
    message: CString,
}

impl State {
    pub fn simulator(&mut self) -> Result<&mut Simulator> {
        loaded(&mut self.simulator)
    }

    /// Leaves a message, and gives `status`.
    pub fn say(&mut self, status: Status, message: impl ToString) -> Status {
        self.message = CString::new(message.to_string().replace('\0', "\\0")).unwrap_or_default();
        status
    }
}

#[inline]
pub fn loaded(simulator: &mut Option<Simulator>) -> Result<&mut Simulator> {
    simulator.as_mut().ok_or_else(|| Diagnostic::error("no program has been loaded"))
}

impl Handle {
    pub fn new() -> Option<Self> {
        let mut stack = DefaultStack::new(STACK_BYTES).ok()?;
        let state = corosensei::on_stack(&mut stack, Box::default);
        Some(Self(RefCell::new(Inner { stack, has_panicked: false, state })))
    }

    #[inline]
    pub fn enter(&self, work: impl FnOnce(&mut State) -> Result<Status>) -> Status {
        let Ok(mut inner) = self.0.try_borrow_mut() else { return TICKRV_BUSY };
        let Inner { stack, has_panicked, state } = &mut *inner;
        if *has_panicked {
            return TICKRV_ERROR;
        }
        let _float_mode = DefaultFloatMode::enter();
        corosensei::on_stack(stack, || {
            let outcome =
                catch_unwind(AssertUnwindSafe(|| work(state).unwrap_or_else(|it| state.say(TICKRV_ERROR, it))));
            outcome.unwrap_or_else(|payload| {
                *has_panicked = true;
                let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
                state.say(TICKRV_ERROR, format!("internal error in tickrv: {}", text.unwrap_or("a panic")))
            })
        })
    }

    /// It lasts until the next call that leaves a message.
    pub fn message(&self) -> *const std::ffi::c_char {
        self.0.try_borrow().map_or(c"the simulator is in use".as_ptr(), |inner| inner.state.message.as_ptr())
    }

    pub fn free(self) {
        let Inner { mut stack, state, .. } = self.0.into_inner();
        corosensei::on_stack(&mut stack, || drop(catch_unwind(AssertUnwindSafe(|| drop(state)))));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::TICKRV_OK;

    #[test]
    fn a_panic_becomes_an_error_that_lasts() {
        let handle = Handle::new().unwrap();
        assert_eq!(handle.enter(|_| Ok(TICKRV_OK)), TICKRV_OK);
        assert_eq!(handle.enter(|_| panic!("a slip")), TICKRV_ERROR);
        assert_eq!(handle.enter(|_| Ok(TICKRV_OK)), TICKRV_ERROR);
        assert_eq!(handle.0.borrow().state.message, c"internal error in tickrv: a slip");
        handle.free();
    }
}
