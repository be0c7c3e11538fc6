//! `.if` and its relatives.

use super::macros::squeezed;
use super::{Cursor, Origin};
use crate::Fallible;
use crate::assembler::Assembler;
use crate::sections::SectionKey;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Taken,
    /// No branch has been taken yet.
    Waiting,
    /// One has been, or the whole conditional lies in skipped text.
    Done,
}

struct Condition {
    state: State,
    had_else: bool,
    origin: Origin,
}

#[derive(Default)]
pub struct Conditions(Vec<Condition>);

impl Conditions {
    pub fn skipping(&self) -> bool {
        self.0.last().is_some_and(|condition| condition.state != State::Taken)
    }

    pub fn depth(&self) -> usize {
        self.0.len()
    }

    pub fn truncate(&mut self, depth: usize) {
        self.0.truncate(depth);
    }

    pub fn unclosed(&self) -> Option<Origin> {
        self.0.last().map(|condition| condition.origin)
    }
}

/// Whether `name` is a directive that counts even in skipped text.
fn is_conditional(name: &[u8]) -> bool {
    name.starts_with(b".if") || matches!(name, b".else" | b".elsec" | b".elseif" | b".endif" | b".endc")
}

impl Assembler<'_> {
    /// A section's name is a symbol too.
    fn is_known_name(&self, name: &[u8]) -> bool {
        self.symbols.is_defined(name)
            || self.sections.by_key.contains_key(&SectionKey { name: name.into(), ..SectionKey::default() })
    }

    /// A statement in skipped text.
    pub fn skip(&mut self, cursor: &mut Cursor) -> Fallible {
        cursor.directive().and_then(|name| self.conditional(&name, cursor)).unwrap_or(Ok(()))
    }

    /// Carries out the directive `name` if it is a conditional one.
    pub fn conditional(&mut self, name: &[u8], cursor: &mut Cursor) -> Option<Fallible> {
        is_conditional(name).then(|| {
            if name.starts_with(b".if") {
                let skipping = self.conditions.skipping();
                self.conditions.0.push(Condition { state: State::Done, had_else: false, origin: self.input.origin });
                return self.branch(!skipping, name, cursor);
            }
            let Some(condition) = self.conditions.0.last_mut() else { return Err("this has no `.if`".to_owned()) };
            if name.starts_with(b".end") {
                self.conditions.0.pop();
                return Ok(());
            }
            if std::mem::replace(&mut condition.had_else, name != b".elseif") {
                return Err("this conditional has had its `.else`".to_owned());
            }
            let waiting = std::mem::replace(&mut condition.state, State::Done) == State::Waiting;
            self.branch(waiting, name, cursor)
        })
    }

    /// Decides the innermost conditional, which is `Done` until then, so that an error skips all its branches.
    fn branch(&mut self, open: bool, name: &[u8], cursor: &mut Cursor) -> Fallible {
        if open {
            let state = if self.holds(name, cursor)? { State::Taken } else { State::Waiting };
            self.conditions.0.last_mut().expect("the caller has one open").state = state;
        } else {
            cursor.take_rest();
        }
        Ok(())
    }

    fn holds(&mut self, name: &[u8], cursor: &mut Cursor) -> Fallible<bool> {
        Ok(match name {
            b".else" | b".elsec" => true,
            b".if" | b".ifne" | b".elseif" => self.constant(cursor)? != 0,
            b".ifeq" => self.constant(cursor)? == 0,
            b".iflt" => self.constant(cursor)? < 0,
            b".ifle" => self.constant(cursor)? <= 0,
            b".ifgt" => self.constant(cursor)? > 0,
            b".ifge" => self.constant(cursor)? >= 0,
            b".ifdef" => self.is_known_name(&cursor.name()?),
            b".ifndef" | b".ifnotdef" => !self.is_known_name(&cursor.name()?),
            b".ifb" => cursor.take_rest().is_empty(),
            b".ifnb" => !cursor.take_rest().is_empty(),
            b".ifc" | b".ifnc" => {
                let first = cursor.take_until(|byte| byte == b',');
                cursor.expect(b',')?;
                (squeezed(first) == squeezed(cursor.take_rest())) == (name == b".ifc")
            }
            b".ifeqs" | b".ifnes" => {
                let first = cursor.string()?;
                cursor.expect(b',')?;
                (first == cursor.string()?) == (name == b".ifeqs")
            }
            _ => return Err(format!("unknown directive `{}`", super::shown(name))),
        })
    }
}
