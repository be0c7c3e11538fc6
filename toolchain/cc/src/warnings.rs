//! Which warnings are wanted where: the options, as changed by `#pragma GCC diagnostic`.

use tickrv_diagnostic::Severity;

/// Every warning, by what follows `-W`. Where GCC has a name for it, this is that name.
const NAMES: [&str; 17] = [
    "attributes",
    "cpp",
    "discarded-qualifiers",
    "div-by-zero",
    "empty-case-range",
    "excess-initializers",
    "implicit-function-declaration",
    "implicit-int",
    "incompatible-pointer-types",
    "int-conversion",
    "macro-redefined",
    "missing-declarations",
    "overflow",
    "pragmas",
    "return-type",
    "tentative-definition-array",
    "varargs",
];

#[derive(Clone, Debug, Default)]
pub struct Warnings {
    /// `-w`
    pub silent: bool,
    /// `-Werror`
    pub are_errors: bool,
    /// By name, and the last wins: `-Wno-NAME` is `None`, `-Werror=NAME` an error, `-Wno-error=NAME` a warning.
    pub overrides: Vec<(String, Option<Severity>)>,
}

/// For each of the names, where `None` is off.
type Severities = [Option<Severity>; NAMES.len()];

pub struct WarningStates {
    first: Severities,
    /// Each holds from a place on. See [`crate::source::Sources::reading_order`].
    changes: Vec<(Vec<u32>, Severities)>,
    pushed: Vec<Severities>,
    is_silent: bool,
}

impl WarningStates {
    pub fn new(options: &Warnings) -> Self {
        let usual = if options.are_errors { Severity::Error } else { Severity::Warning };
        let chosen = |flag| options.overrides.iter().rfind(|(name, _)| name == flag).map_or(Some(usual), |it| it.1);
        Self { first: NAMES.map(chosen), changes: Vec::new(), pushed: Vec::new(), is_silent: options.silent }
    }

    /// Carries out `#pragma GCC diagnostic ACTION "FLAG"`.
    pub fn change(&mut self, place: Vec<u32>, action: &str, flag: &str) {
        let mut state = self.changes.last().map_or(self.first, |last| last.1);
        match (action, NAMES.iter().position(|&name| flag.strip_prefix("-W") == Some(name))) {
            ("push", _) => return self.pushed.push(state),
            ("pop", _) => state = self.pushed.pop().unwrap_or(self.first),
            ("ignored", Some(index)) => state[index] = None,
            ("warning", Some(index)) => state[index] = Some(Severity::Warning),
            ("error", Some(index)) => state[index] = Some(Severity::Error),
            _ => return,
        }
        if state != self.changes.last().map_or(self.first, |last| last.1) {
            self.changes.push((place, state));
        }
    }

    pub fn severity(&self, place: &[u32], name: &str) -> Option<Severity> {
        let before = &self.changes[..self.changes.partition_point(|(start, _)| start[..] <= *place)];
        let index = NAMES.iter().position(|&known| known == name).expect("every warning is listed");
        before.last().map_or(self.first, |last| last.1)[index].filter(|_| !self.is_silent)
    }
}
