//! What the timing model has said.
//!
//! It ignores addresses and immediates, and cares only which registers are the same. So each question is asked with its
//! registers renamed in order of appearance, and a few hundred answers serve a whole program.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;
use tickrv_isa::Class;
use tickrv_isa::register::{self, Register};
use tickrv_timing::{Core, Lookahead, Lookup, Lookups, Outcome};

use super::{Context, Key, TranslationFlags, typed_index};
use crate::Budget;
use crate::words::WordIssue;

typed_index!(pub(super) SurroundingsId);
typed_index!(pub(super) TransitionId);

/// What the timing model is told of the place where an instruction lies.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Surroundings {
    pub fetch_wait: u8,
    pub fall_through: Option<Class>,
    pub lookahead: Option<Lookahead>,
}

#[derive(Clone, Copy)]
pub(super) struct Transition {
    pub outcome: Outcome,
    pub flags: TranslationFlags,
    pub cost: Budget,
    /// The next context, at address 0.
    pub next: Key,
    /// Its place in [`Transitions::lookups`].
    lookups: u32,
}

/// Registers in order of appearance. The name of each is its place here, counted from 1 in its own file.
#[derive(Clone, Copy, Default)]
struct Names {
    registers: [Register; 16],
    count: u8,
}

impl Names {
    #[inline(always)]
    fn of(&mut self, register: Register) -> Register {
        if register == register::ZERO {
            return register;
        }
        let known = self.registers[..self.count.into()].iter().position(|&it| it == register);
        let place = known.unwrap_or(self.count.into());
        (self.registers[place], self.count) = (register, self.count + u8::from(known.is_none()));
        register & register::F0 | (place as u8 + 1)
    }

    #[inline(always)]
    fn register(&self, name: Register) -> Register {
        self.registers.get(usize::from(name % register::F0).wrapping_sub(1)).copied().unwrap_or(register::ZERO)
    }
}

struct ContextRow {
    context: Context,
    /// The number of the same context with its registers renamed, and those. `None` if the model does not allow that.
    renamed: Option<(u32, Names)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Question {
    context: u32,
    issue: WordIssue,
    /// Of the instruction's address, the offset within a word.
    offset: u8,
    surroundings: SurroundingsId,
    outcome: Outcome,
    flags: TranslationFlags,
}

impl Hash for Question {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Self { context, issue: WordIssue { class, sources, destination, .. }, offset, outcome, .. } = *self;
        let [a, b, d] = [sources[0], sources[1], destination].map(|it| it.unwrap_or(u8::MAX));
        let kind = offset | u8::from(outcome.taken) << 2 | self.issue.length << 3;
        let side = outcome.side.fetch_misses as u8 ^ outcome.data_wait;
        hasher.write_u64(u64::from_le_bytes([class as u8, a, b, d, kind, outcome.latency as u8, side, 0]));
        hasher.write_u64(u64::from(context) << 32 | self.surroundings.index() as u64);
    }
}

#[derive(Default)]
pub(super) struct Transitions {
    contexts: Vec<ContextRow>,
    context_numbers: FxHashMap<Context, u32>,
    surroundings: Vec<Surroundings>,
    surroundings_ids: FxHashMap<Surroundings, SurroundingsId>,
    all: Vec<Transition>,
    /// The next contexts of these have the names that the question used.
    answers: FxHashMap<Question, TransitionId>,
    /// By such an answer, and the registers that its names stand for.
    instances: FxHashMap<(TransitionId, u128), TransitionId>,
    /// What steps do to the caches. Few lists differ.
    lookups: Vec<Lookups>,
    lookup_numbers: FxHashMap<Lookups, u32>,
}

impl Transitions {
    #[inline]
    pub fn context(&self, key: Key) -> &Context {
        &self.contexts[key.context_number() as usize].context
    }

    pub fn key(&mut self, context: Context) -> Key {
        let number = self.context_numbers.get(&context).copied().unwrap_or_else(|| self.add_context(context));
        Key(u64::from(number) << 32)
    }

    fn add_context(&mut self, context: Context) -> u32 {
        let (number, mut names) = (self.contexts.len() as u32, Names::default());
        self.contexts.push(ContextRow { context, renamed: None });
        self.context_numbers.insert(context, number);
        if let Some(pipeline) = context.pipeline.with_registers(|register| names.of(register)) {
            self.contexts[number as usize].renamed =
                Some((self.key(Context { pipeline, ..context }).context_number(), names));
        }
        number
    }

    #[inline]
    pub fn surroundings(&self, id: SurroundingsId) -> &Surroundings {
        &self.surroundings[id.index()]
    }

    #[inline]
    pub fn surroundings_id(&mut self, surroundings: &Surroundings) -> SurroundingsId {
        if self.surroundings.first() == Some(surroundings) {
            return SurroundingsId::new(0);
        }
        self.surroundings_ids.get(surroundings).copied().unwrap_or_else(|| {
            self.surroundings.push(*surroundings);
            *self.surroundings_ids.entry(*surroundings).or_insert(SurroundingsId::new(self.surroundings.len() - 1))
        })
    }

    #[inline]
    pub fn get(&self, id: TransitionId) -> &Transition {
        &self.all[id.index()]
    }

    #[inline]
    pub fn lookups(&self, id: TransitionId) -> &[Lookup] {
        &self.lookups[self.get(id).lookups as usize]
    }

    #[inline]
    pub fn find(
        &mut self,
        core: &Core,
        (from, issue, surroundings): (Key, &WordIssue, SurroundingsId),
        outcome: Outcome,
        flags: TranslationFlags,
    ) -> TransitionId {
        let (context, offset) = (from.context_number(), from.pc() as u8 % 4);
        let asked = Question { context, issue: *issue, offset, surroundings, outcome, flags };
        // What lies ahead names registers too.
        let renamed =
            self.contexts[context as usize].renamed.filter(|_| self.surroundings(surroundings).lookahead.is_none());
        let Some((context, mut names)) = renamed else { return self.answer(core, &asked) };
        let mut rename = |register: Option<Register>| register.map(|it| names.of(it));
        let [a, b, c] = issue.sources;
        let (sources, destination) = ([rename(a), rename(b), rename(c)], rename(issue.destination));
        let issue = WordIssue { sources, destination, unused_source: rename(issue.unused_source), ..*issue };
        let answer = self.answer(core, &Question { context, issue, ..asked });
        let id = self.instance(answer, &names);
        debug_assert!(
            self.ask(core, &asked) == (self.get(id).cost, *self.context(self.get(id).next), self.lookups(id).into())
        );
        id
    }

    #[inline]
    fn answer(&mut self, core: &Core, question: &Question) -> TransitionId {
        self.answers.get(question).copied().unwrap_or_else(|| self.add_answer(core, question))
    }

    #[inline(never)]
    fn add_answer(&mut self, core: &Core, question: &Question) -> TransitionId {
        let (cost, context, list) = self.ask(core, question);
        let next = self.key(context);
        let lookups = *self.lookup_numbers.entry(list).or_insert_with_key(|list| {
            self.lookups.push(list.clone());
            self.lookups.len() as u32 - 1
        });
        self.all.push(Transition { outcome: question.outcome, flags: question.flags, cost, next, lookups });
        *self.answers.entry(*question).or_insert(TransitionId::new(self.all.len() - 1))
    }

    fn ask(&self, core: &Core, question: &Question) -> (Budget, Context, Lookups) {
        let Question { issue, outcome, flags, .. } = *question;
        let (before, goes_on) =
            (self.contexts[question.context as usize].context, issue.is_partial && !outcome.trapped);
        let issue = issue.at(question.offset.into(), self.surroundings(question.surroundings));
        let mut pipeline = before.pipeline;
        let (cost, lookups) = core.step_with_lookups(&mut pipeline, &issue, &outcome);
        let context = Context { flags, micro_op: if goes_on { before.micro_op + 1 } else { 0 }, pipeline };
        (Budget::cost(cost.total(), (!outcome.trapped && !goes_on).into()), context, lookups)
    }

    /// The answer, with registers in place of names.
    #[inline]
    fn instance(&mut self, answer: TransitionId, names: &Names) -> TransitionId {
        let next = &self.contexts[self.get(answer).next.context_number() as usize];
        let Some((_, kept)) = next.renamed.filter(|(_, kept)| kept.count > 0) else { return answer };
        let kept = kept.registers[..kept.count.into()]
            .iter()
            .fold(0, |all, &name| all << 8 | u128::from(names.register(name)));
        self.instances.get(&(answer, kept)).copied().unwrap_or_else(|| {
            let (transition, context) = (*self.get(answer), *self.context(self.get(answer).next));
            let pipeline = context.pipeline.with_registers(|name| names.register(name)).expect("it has been renamed");
            let next = self.key(Context { pipeline, ..context });
            self.all.push(Transition { next, ..transition });
            *self.instances.entry((answer, kept)).or_insert(TransitionId::new(self.all.len() - 1))
        })
    }
}
