//! Joins the objects' ISA strings, and refuses those that no core could run together.

use rustc_hash::{FxHashMap, FxHashSet};
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_isa::Arch;

use super::Object;

/// Pairs that give different meanings to the same encodings.
const CONFLICTS: [[&str; 2]; 3] = [["f", "zfinx"], ["zcd", "zcmp"], ["zcd", "zcmt"]];
/// The parts of C that come with a float extension.
const FLOAT_PARTS: [(&str, &str); 2] = [("zcf", "f"), ("zcd", "d")];

fn has(arch: &Arch, name: &str) -> bool {
    let is_in_c = |&(part, float): &(&str, &str)| part == name && arch.contains("c") && arch.contains(float);
    arch.contains(name) || FLOAT_PARTS.iter().any(is_in_c)
}

/// Every extension of any of the ISA strings, at its highest version. Each comes with whether its object has code.
pub fn merge_arch(stated: &[(&Object<'_>, &str, bool)]) -> Result<String> {
    // Data suits any core. Its assembler may well have been given no ISA, so it counts only where it fits the code's.
    let mut stated = stated.to_vec();
    stated.sort_by_key(|&(.., has_code)| !has_code);
    let (mut merged, mut seen) = (Arch::default(), FxHashSet::default());
    let mut first_users: FxHashMap<&str, &Object<'_>> = FxHashMap::default();
    for (object, text, has_code) in stated.into_iter().filter(|&(_, text, _)| seen.insert(text)) {
        let arch: Arch = text.parse().map_err(|error: Diagnostic| error.in_file(object.to_string()))?;
        let mut pairs = CONFLICTS.into_iter().flat_map(|[a, b]| [[a, b], [b, a]]).filter(|[ours, _]| has(&arch, ours));
        match pairs.find_map(|pair| Some((pair, first_users.get(pair[1])?))) {
            Some(([ours, theirs], earlier)) if has_code => {
                let message = format!("{earlier} is built for `{theirs}`, but {object} for `{ours}`");
                let note = if ours == "zcd" || theirs == "zcd" { "; `c` with `d` includes `zcd`" } else { "" };
                return Err(Diagnostic::error(message).with_note(format!("no core has both{note}")));
            }
            Some(_) => {}
            None if !has_code && merged.contains("e") && arch.contains("i") => {}
            None => {
                merged.merge(&arch);
                let names = CONFLICTS.into_iter().flatten().chain(["zcf"]).filter(|name| has(&arch, name));
                names.for_each(|name| _ = first_users.entry(name).or_insert(object));
            }
        }
    }
    // I has all that E has.
    if merged.contains("i") {
        merged.retain(|name| name != "e");
    }
    // One object's C and another's D would imply Zcd, which neither uses.
    if has(&merged, "zcd") && CONFLICTS.iter().any(|&[part, other]| part == "zcd" && merged.contains(other)) {
        merged.retain(|name| name != "c");
        let parts = ["zca"].into_iter().chain(first_users.contains_key("zcf").then_some("zcf"));
        parts.for_each(|name| merged.insert(name, Some((1, 0))));
    }
    Ok(merged.to_string())
}
