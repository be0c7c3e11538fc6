//! Which warnings are wanted where: the options, as changed by `#pragma GCC diagnostic`.

use tickrv_diagnostic::Severity;

/// Warnings that are on unless turned off, by what follows `-W`. Where GCC has a name for one, this is that name.
const DEFAULTS: [&str; 17] = [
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

/// The part of `return-type` that has to be asked for.
pub const MISSING_RETURN: &str = "missing-return";

/// The others, each with the flags that stand for it, from the most specific to the least. As in GCC, the first of
/// these that is given decides, whatever their order on the command line.
const OPTIONAL: [(&str, &[&str]); 15] = [
    ("dangling-else", &["dangling-else", "parentheses", "all"]),
    ("format", &["format", "all"]),
    ("format-extra-args", &["format-extra-args", "format", "all"]),
    ("maybe-uninitialized", &["maybe-uninitialized", "uninitialized", "all"]),
    (MISSING_RETURN, &["return-type", "all"]),
    ("parentheses", &["parentheses", "all"]),
    ("uninitialized", &["uninitialized", "all"]),
    ("unused-but-set-variable", &["unused-but-set-variable", "unused", "all"]),
    ("unused-const-variable", &["unused-const-variable", "unused-variable", "unused", "all"]),
    ("unused-function", &["unused-function", "unused", "all"]),
    ("unused-label", &["unused-label", "unused", "all"]),
    ("unused-parameter", &["unused-parameter"]),
    ("unused-result", &["unused-result", "unused", "all"]),
    ("unused-value", &["unused-value", "unused", "all"]),
    ("unused-variable", &["unused-variable", "unused", "all"]),
];

const COUNT: usize = DEFAULTS.len() + OPTIONAL.len();

/// The flags that stand for a warning, by its index.
fn flags_of(index: usize) -> &'static [&'static str] {
    index.checked_sub(DEFAULTS.len()).map_or_else(|| &DEFAULTS[index..=index], |index| OPTIONAL[index].1)
}

fn index_of(name: &str) -> usize {
    let mut names = DEFAULTS.into_iter().chain(OPTIONAL.map(|(name, _)| name));
    names.position(|known| known == name).expect("every warning is listed")
}

/// What follows `-W` in the flag that a message names.
pub fn flag_of(name: &str) -> &'static str {
    flags_of(index_of(name))[0]
}

#[derive(Clone, Debug, Default)]
pub struct Warnings {
    /// `-w`
    pub silent: bool,
    are_errors: bool,
    /// `-WNAME` and `-Wno-NAME`, in order.
    enabled: Vec<(String, bool)>,
    /// `-Werror=NAME` and `-Wno-error=NAME`, in order.
    errors: Vec<(String, bool)>,
}

impl Warnings {
    /// Takes `-w`, or any of GCC's flags that start with `-W` and concern warnings. Unknown names change nothing.
    pub fn add_flag(&mut self, flag: &str) {
        let Some(name) = flag.strip_prefix("-W") else { return self.silent |= flag == "-w" };
        let (name, is_on) = name.strip_prefix("no-").map_or((name, true), |name| (name, false));
        if name == "error" {
            return self.are_errors = is_on;
        }
        let error = name.strip_prefix("error=").or_else(|| name.strip_prefix("error-"));
        let name = error.unwrap_or(if name.is_empty() { "extra" } else { name });
        let (name, level) = name.split_once('=').unwrap_or((name, "1"));
        if error.is_some() {
            self.errors.push((name.to_owned(), is_on));
        }
        if error.is_none() || is_on {
            self.enabled.push((name.to_owned(), is_on && level != "0"));
        }
    }

    fn severity(&self, index: usize) -> Option<Severity> {
        let chosen = |choices: &[(String, bool)], flags: &[&str]| {
            flags.iter().find_map(|flag| choices.iter().rfind(|(name, _)| name == flag)).map(|&(_, is_on)| is_on)
        };
        let is_on = |flags| chosen(&self.enabled, flags);
        let flags = flags_of(index);
        let by_default = match flags {
            ["unused-parameter"] => is_on(&["extra"]) == Some(true) && is_on(&["unused", "all"]) == Some(true),
            _ => index < DEFAULTS.len(),
        };
        let is_error = chosen(&self.errors, flags).unwrap_or(self.are_errors);
        is_on(flags).unwrap_or(by_default).then_some(if is_error { Severity::Error } else { Severity::Warning })
    }
}

/// For each warning, where `None` is off.
type Severities = [Option<Severity>; COUNT];

pub struct WarningStates {
    first: Severities,
    /// Each holds from a place on. See [`crate::source::Sources::reading_order`].
    changes: Vec<(Vec<u32>, Severities)>,
    pushed: Vec<Severities>,
    is_silent: bool,
    /// Whether any optional warning is on anywhere.
    has_optional: bool,
}

impl WarningStates {
    pub fn new(options: &Warnings) -> Self {
        let first: Severities = std::array::from_fn(|index| options.severity(index));
        let has_optional = first[DEFAULTS.len()..].iter().any(Option::is_some);
        Self { first, changes: Vec::new(), pushed: Vec::new(), is_silent: options.silent, has_optional }
    }

    /// If not, the analyses behind the optional warnings are skipped.
    pub fn wants_optional(&self) -> bool {
        self.has_optional && !self.is_silent
    }

    /// Carries out `#pragma GCC diagnostic ACTION "FLAG"`.
    pub fn change(&mut self, place: Vec<u32>, action: &str, flag: &str) {
        let before = self.changes.last().map_or(self.first, |last| last.1);
        let mut state = before;
        let name = flag.strip_prefix("-W").and_then(|name| name.split('=').next()).unwrap_or("");
        let mut set = |severity| {
            (0..COUNT).filter(|&index| flags_of(index).contains(&name)).for_each(|index| state[index] = severity);
        };
        match action {
            "push" => return self.pushed.push(state),
            "pop" => state = self.pushed.pop().unwrap_or(self.first),
            "ignored" => set(None),
            "warning" => set(Some(Severity::Warning)),
            "error" => set(Some(Severity::Error)),
            _ => return,
        }
        if state != before {
            self.has_optional |= state[DEFAULTS.len()..].iter().any(Option::is_some);
            // The changes that one macro makes must stay in order.
            let place = place.max(self.changes.last().map_or_else(Vec::new, |last| last.0.clone()));
            self.changes.push((place, state));
        }
    }

    pub fn severity(&self, place: &[u32], name: &str) -> Option<Severity> {
        let before = &self.changes[..self.changes.partition_point(|(start, _)| start[..] <= *place)];
        before.last().map_or(&self.first, |last| &last.1)[index_of(name)].filter(|_| !self.is_silent)
    }
}
