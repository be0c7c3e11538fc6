//! What the timing model has said. Many instructions differ only in their addresses and immediates, which it ignores.

use rustc_hash::FxHashMap;
use tickrv_timing::{Core, Issue, Outcome};

use super::{Context, Key, typed_index};
use crate::Budget;
use crate::float::FloatMode;

typed_index!(pub(super) IssueId);
typed_index!(pub(super) TransitionId);

#[derive(Clone, Copy)]
pub(super) struct Transition {
    pub outcome: Outcome,
    pub float: FloatMode,
    pub cost: Budget,
    /// The next context, at address 0.
    pub next: Key,
}

#[derive(Default)]
pub(super) struct Transitions {
    contexts: Vec<Context>,
    context_numbers: FxHashMap<Context, u32>,
    issues: Vec<Issue>,
    issue_ids: FxHashMap<Issue, IssueId>,
    all: Vec<Transition>,
    /// By issue, the context's number and the answer when it was last asked about. Most have only one.
    recent: Vec<(u32, TransitionId)>,
    /// By the number of the context before, and the float mode after.
    ids: FxHashMap<(u32, IssueId, Outcome, FloatMode), TransitionId>,
}

impl Transitions {
    #[inline]
    pub fn context(&self, key: Key) -> &Context {
        &self.contexts[key.context_number() as usize]
    }

    pub fn key(&mut self, context: Context) -> Key {
        let number = *self.context_numbers.entry(context).or_insert_with(|| {
            self.contexts.push(context);
            self.contexts.len() as u32 - 1
        });
        Key(u64::from(number) << 32)
    }

    #[inline]
    pub fn issue(&self, id: IssueId) -> &Issue {
        &self.issues[id.index()]
    }

    pub fn issue_id(&mut self, issue: &Issue) -> IssueId {
        *self.issue_ids.entry(issue.without_place()).or_insert_with_key(|issue| {
            self.issues.push(*issue);
            self.recent.push((u32::MAX, TransitionId::default()));
            IssueId::new(self.issues.len() - 1)
        })
    }

    #[inline]
    pub fn get(&self, id: TransitionId) -> &Transition {
        &self.all[id.index()]
    }

    #[inline]
    pub fn find(&mut self, core: &Core, from: Key, issue: IssueId, outcome: Outcome, float: FloatMode) -> TransitionId {
        let (context, id) = self.recent[issue.index()];
        if context == from.context_number() && self.get(id).outcome == outcome && self.get(id).float == float {
            return id;
        }
        let id = self.search(core, from, issue, outcome, float);
        self.recent[issue.index()] = (from.context_number(), id);
        id
    }

    fn search(&mut self, core: &Core, from: Key, issue: IssueId, outcome: Outcome, float: FloatMode) -> TransitionId {
        let question = (from.context_number(), issue, outcome, float);
        self.ids.get(&question).copied().unwrap_or_else(|| {
            let goes_on = self.issue(issue).is_partial && !outcome.trapped;
            let micro_op = if goes_on { self.context(from).micro_op + 1 } else { 0 };
            let mut context = Context { float, micro_op, ..*self.context(from) };
            let cycles = core.step(&mut context.pipeline, self.issue(issue), &outcome).total();
            let next = if context == *self.context(from) { from.at(0) } else { self.key(context) };
            self.all.push(Transition {
                outcome,
                float,
                cost: Budget::cost(cycles, (!outcome.trapped && !goes_on).into()),
                next,
            });
            *self.ids.entry(question).or_insert(TransitionId::new(self.all.len() - 1))
        })
    }
}
