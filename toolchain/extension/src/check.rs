//! Finds what is wrong with a description that parses.
//!
//! The encodings and CSRs that are left to vendors are those of the two ISA manuals. The names are those of "RISC-V
//! Toolchain Conventions", under "Conventions for vendor extensions".

use std::ops::Range;

use tickrv_diagnostic::{Diagnostic, Severity};
use tickrv_isa::{ExtensionId, Instruction, Isa, Rule};

use crate::described::Described;
use crate::examples;

/// Each costs a pass over the text to place.
const MAX_PROBLEMS: usize = 100;

/// As (mask, pattern).
const CUSTOM_ENCODINGS: [(u32, u32); 7] = [
    // custom-0 to custom-3.
    (0x7f, 0x0b),
    (0x7f, 0x2b),
    (0x7f, 0x5b),
    (0x7f, 0x7b),
    // The custom part of SYSTEM.
    (0x8c00_707f, 0x8c00_0073),
    // On RV32, `c.slli`, and `c.srli` and `c.srai`, by 32 or more.
    (0xf003, 0x1002),
    (0xf803, 0x9001),
];

/// The prefixes that the conventions list, with their vendors and how those vendors' extensions' names begin.
const VENDORS: [(&str, &str, &[&str]); 8] = [
    ("ct", "CHERIoT", &["xct", "xcheriot"]),
    ("cv", "OpenHW", &["xcv"]),
    ("nds", "Andes", &["xnds", "xandes"]),
    ("sf", "SiFive", &["xsf", "xsifive"]),
    ("th", "T-Head", &["xth"]),
    ("tt", "Tenstorrent", &["xtt", "xtenstorrent"]),
    ("vt", "Ventana", &["xvt", "xventana"]),
    ("xl", "Nuclei", &["xxl", "xnuclei"]),
];

#[derive(Clone, Debug)]
pub struct Report {
    /// Errors and warnings, in the order of their lines.
    pub problems: Vec<Diagnostic>,
    /// Whether the check stopped early.
    pub has_more: bool,
    pub instructions: usize,
    pub csrs: usize,
    pub examples: usize,
}

impl Report {
    pub fn passes(&self) -> bool {
        self.problems.iter().all(|problem| problem.severity != Severity::Error)
    }
}

/// A breach of a convention.
struct Breach<'a> {
    rule: Rule,
    severity: Severity,
    message: String,
    span: &'a Range<usize>,
}

/// Checks an extension that [`Isa::with_draft`] has added.
pub fn check(isa: &Isa, id: ExtensionId) -> Report {
    let described = Described::new(isa, id);
    let extension = described.extension;
    let is_allowed = |rule: Rule| extension.allowed.contains(&rule);
    let overlaps = isa.overlaps(id).filter(|overlap| !(overlap.is_special_case && is_allowed(Rule::StandardSpace)));
    let mut breaches: Vec<Breach> = names(described).chain(spaces(described)).collect();
    breaches.retain(|breach| !is_allowed(breach.rule));
    // Errors first, so that none is lost behind warnings.
    breaches.sort_by_key(|breach| breach.severity != Severity::Error);
    let breaches = breaches.into_iter().map(|Breach { rule, severity, message, span }| {
        let error = Diagnostic::error(format!("{message} [allow {}]", rule.name())).at(extension.place(span));
        Diagnostic { severity, ..error }
    });
    let failures = described.examples().filter_map(|example| examples::check(described, example).err());
    let mut all = overlaps.map(|overlap| overlap.diagnostic(isa)).chain(failures).chain(breaches);
    let mut problems: Vec<Diagnostic> = all.by_ref().take(MAX_PROBLEMS).collect();
    problems.sort_by_key(|problem| problem.place.as_ref().and_then(|place| place.line));
    Report {
        problems,
        has_more: all.next().is_some(),
        instructions: described.instructions().count(),
        csrs: described.csrs().count(),
        examples: described.examples().count(),
    }
}

/// At least two letters, before a dot.
fn prefix_of(name: &str) -> Option<String> {
    let (prefix, rest) = name.split_once('.')?;
    let is_prefix = prefix.len() >= 2 && prefix.bytes().all(|byte| byte.is_ascii_alphabetic()) && !rest.is_empty();
    is_prefix.then(|| prefix.to_ascii_lowercase())
}

fn names(described: Described<'_>) -> impl Iterator<Item = Breach<'_>> {
    let (own, mut breaches) = (&described.extension.name, Vec::new());
    let mut report = |rule, severity, span, message| breaches.push(Breach { rule, severity, message, span });
    if !own.starts_with('x') || own.len() == 1 {
        let message = format!("`{own}` is a name for a standard extension: a vendor's is `x`, then the vendor's name");
        report(Rule::Names, Severity::Error, &described.extension.span, message);
    }
    let first = described.instructions().find_map(|(_, instruction)| prefix_of(instruction.name()));
    for (_, instruction @ Instruction { span, .. }) in described.instructions() {
        let (name, prefix) = (instruction.name(), prefix_of(instruction.name()));
        let is_taken = |(taken, _, starts): &&(&str, &str, &[&str])| {
            prefix.as_deref() == Some(taken) && !starts.iter().any(|start| own.starts_with(start))
        };
        let (severity, message) = match (&prefix, &first, VENDORS.iter().find(is_taken)) {
            (None, ..) => (Severity::Error, format!("`{name}` lacks a vendor prefix: two or more letters, and a dot")),
            (.., Some((taken, vendor, _))) => (Severity::Warning, format!("the prefix `{taken}.` belongs to {vendor}")),
            (Some(prefix), Some(first), _) if prefix != first => {
                (Severity::Warning, format!("`{name}` has another vendor prefix than the earlier `{first}.`"))
            }
            _ => continue,
        };
        report(Rule::Names, severity, span, message);
    }
    for csr in described.csrs() {
        if prefix_of(&csr.name).is_none_or(|prefix| first.as_ref().is_some_and(|first| *first != prefix)) {
            let prefix = first.as_ref().map_or(String::new(), |first| format!(" `{first}.`"));
            let message = format!("the name of the CSR `{}` lacks the vendor prefix{prefix}", csr.name);
            report(Rule::CsrNames, Severity::Warning, &csr.span, message);
        }
    }
    breaches.into_iter()
}

fn spaces(described: Described<'_>) -> impl Iterator<Item = Breach<'_>> {
    let breach = |span, message| Breach { rule: Rule::StandardSpace, severity: Severity::Error, message, span };
    let instructions =
        described.instructions().filter(|(_, it)| !is_custom_encoding(it)).map(move |(_, instruction)| {
            let free = match instruction.length() {
                2 => "only the encodings of `c.slli`, `c.srli` and `c.srai` with bit 12 set",
                _ => "`6..2=` 0x02, 0x0a, 0x16 and 0x1e, which are custom-0 to custom-3",
            };
            breach(
                &instruction.span,
                format!("`{}` uses standard opcode space: vendors have {free}", instruction.name()),
            )
        });
    let csrs = described.csrs().filter(|csr| !is_custom_csr(csr.number)).map(move |csr| {
        let free = "0x7c0 to 0x7ff, 0xbc0 to 0xbff and 0x800 to 0x8ff, and read-only ones from 0xfc0";
        breach(&csr.span, format!("the CSR {:#x} lies in standard space: vendors have {free}", csr.number))
    });
    instructions.chain(csrs)
}

fn is_custom_encoding(instruction: &Instruction) -> bool {
    let lies_within =
        |&(mask, pattern): &(u32, u32)| instruction.mask & mask == mask && instruction.pattern & mask == pattern;
    CUSTOM_ENCODINGS.iter().any(lies_within)
}

fn is_custom_csr(number: u16) -> bool {
    // The last quarter of each block of 256, but for the first five blocks.
    matches!(number, 0x800..=0x8ff) || number >= 0x500 && number & 0xc0 == 0xc0
}
