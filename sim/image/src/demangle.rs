//! The names of C++ and Rust as their source spells them.

use std::borrow::Cow;
use std::fmt::{self, Write};

/// Back-references let a short name stand for an enormous one.
const MAX_BYTES: usize = 1 << 16;
const MAX_RETRIES: usize = 32;

/// How `cpp_demangle` opens the names of tables, and how GNU's tools do.
const TABLES: [(&str, &str); 2] = [("{vtable(", "vtable for "), ("{vtt(", "VTT for ")];
const THUNKS: [(&str, &str); 2] = [("_ZTh", "non-virtual thunk to "), ("_ZTv", "virtual thunk to ")];

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

/// `name` in the words of GNU's tools; none if it is not mangled.
pub fn demangle(name: &str) -> Option<String> {
    let mut plain = Bounded(String::new());
    if name.starts_with("_R") || has_rust_hash(name) {
        return write!(plain, "{:#}", rustc_demangle::try_demangle(name).ok()?).ok().map(|()| plain.0);
    }
    if let Some((offsets, words)) = THUNKS.iter().find_map(|(start, words)| Some((name.strip_prefix(start)?, words))) {
        let function = offsets.trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, 'n' | '_'));
        let function = Some(function).filter(|it| !it.starts_with('T')).and_then(|it| demangle(&format!("_Z{it}")))?;
        return Some(format!("{words}{function}"));
    }
    if !name.starts_with("_Z") {
        return None;
    }
    let Ok(symbol) = cpp_demangle::BorrowedSymbol::new(name.as_bytes()) else {
        // GCC names the group of a constructor's or a destructor's variants as a fifth variant.
        let at = name.rfind("C5").max(name.rfind("D5")).filter(|_| name.matches('5').count() <= MAX_RETRIES)?;
        return demangle(&format!("{}1{}", &name[..=at], &name[at + 2..]));
    };
    symbol.structured_demangle(&mut plain, &cpp_demangle::DemangleOptions::default()).ok()?;
    let table =
        TABLES.iter().find_map(|(start, words)| Some((words, plain.0.strip_prefix(start)?.strip_suffix(")}")?)));
    Some(table.map(|(words, class)| format!("{words}{class}")).unwrap_or(plain.0))
}

/// `name`, demangled if it can be.
pub fn demangled(name: &str) -> Cow<'_, str> {
    demangle(name).map_or(name.into(), Cow::Owned)
}

/// Rust's older names are those of C++ variables whose last part is `h` and 16 digits.
fn has_rust_hash(name: &str) -> bool {
    let hash = name.strip_prefix("_ZN").and_then(|rest| rest.rsplit_once("17h"));
    hash.is_some_and(|(_, hash)| hash.as_bytes().get(16) == Some(&b'E'))
}
