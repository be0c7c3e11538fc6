//! The kinds of error message seen so far. A refused input is built upon only if it gives a new kind.

use std::collections::{HashMap, HashSet};

const QUOTES: [char; 2] = ['`', '"'];
/// Each kind keeps an input, so this bounds the search's own memory, which counts against the target's cap.
const MOST_KINDS: usize = 10_000;
/// Quoted input may hold quotation marks itself. It then passes for the message's own words, in endless variety.
const MOST_PER_OPENING: usize = 500;

#[derive(Default)]
pub struct Messages {
    /// By the words that come before any quotation.
    kinds: HashMap<String, HashSet<String>>,
    count: usize,
}

impl Messages {
    /// Whether the message is of a new kind, for which there is room.
    pub fn insert(&mut self, message: &str) -> bool {
        if self.count == MOST_KINDS {
            return false;
        }
        let unquoted = message.split(QUOTES).step_by(2);
        let alike = self.kinds.entry(gist(unquoted.clone().take(1))).or_default();
        let is_new = alike.len() < MOST_PER_OPENING && alike.insert(gist(unquoted));
        self.count += usize::from(is_new);
        is_new
    }
}

/// The first plain words, without names or counts.
fn gist<'a>(pieces: impl Iterator<Item = &'a str>) -> String {
    let words = pieces.flat_map(str::split_whitespace);
    words.filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase())).take(12).collect()
}

#[test]
fn what_is_quoted_or_counted_makes_no_new_kind() {
    let mut messages = Messages::default();
    assert!(messages.insert("`a` has 3 parts"));
    assert!(!messages.insert("`b c` has 4 parts"));
    assert!(messages.insert("`a` is not defined"));
}

#[test]
fn input_that_passes_for_a_messages_words_is_bounded() {
    let words =
        || (0..2 * MOST_KINDS).map(|n| n.to_string().bytes().map(|digit| char::from(digit + 49)).collect::<String>());
    let mut messages = Messages::default();
    let quoted = words().filter(|word| messages.insert(&format!(r#"bad string "\" {word} ""#))).count();
    assert_eq!(quoted, MOST_PER_OPENING);
    assert!(messages.insert("expected a block"));
    let unquoted = words().filter(|word| messages.insert(&format!("no file {word}"))).count();
    assert_eq!(quoted + 1 + unquoted, MOST_KINDS);
}
