//! The shell-style patterns with which GNU's tools name sections.

/// Whether all of `name` fits `pattern`, in which `*`, `?`, `[a-z]`, `[!a-z]` and `\` mean what they do in a shell.
pub fn wildcard_matches(pattern: &str, name: &str) -> bool {
    let (mut pattern, mut name) = (pattern.as_bytes(), name.as_bytes());
    // Only the last `*` ever needs to take more.
    let mut last_star = None;
    loop {
        if let [b'*', rest @ ..] = pattern {
            pattern = rest;
            last_star = Some((pattern, name));
            continue;
        }
        let Some((&byte, name_rest)) = name.split_first() else { return pattern.is_empty() };
        if let Some(pattern_rest) = match_one(pattern, byte) {
            (pattern, name) = (pattern_rest, name_rest);
        } else if let Some((after_star, [_, longer @ ..])) = last_star {
            (pattern, name) = (after_star, longer);
            last_star = Some((pattern, name));
        } else {
            return false;
        }
    }
}

/// Whether `patterns` take the name, make an exception of it with a leading `!`, or say nothing of it.
pub fn verdict(patterns: &[String], name: &str) -> Option<bool> {
    let opinion = |pattern: &String| match pattern.strip_prefix('!') {
        Some(exception) => wildcard_matches(exception, name).then_some(false),
        None => wildcard_matches(pattern, name).then_some(true),
    };
    patterns.iter().filter_map(opinion).min()
}

/// The rest of `pattern`, if its first element matches `byte`.
fn match_one(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    let (matched, rest) = match pattern {
        [] => return None,
        [b'?', rest @ ..] => (true, rest),
        [b'[', rest @ ..] => match_class(rest, byte).unwrap_or((byte == b'[', rest)),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (*literal == byte, rest),
    };
    matched.then_some(rest)
}

/// None if the class never closes. A `]` in first place is a member.
fn match_class(class: &[u8], byte: u8) -> Option<(bool, &[u8])> {
    let negated = matches!(class, [b'!' | b'^', ..]);
    let class = &class[usize::from(negated)..];
    let end = 1 + class.iter().skip(1).position(|&it| it == b']')?;
    let (mut members, mut found) = (&class[..end], false);
    while let [low, b'-', high, rest @ ..] | [low @ high, rest @ ..] = members {
        found |= (*low..=*high).contains(&byte);
        members = rest;
    }
    Some((found != negated, &class[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::wildcard_matches;

    #[test]
    fn patterns_match_as_in_a_shell() {
        let yes = [("*", ""), (".t*", ".text"), ("*.a*b", "x.a.ab"), ("[a-c]?", "bz"), ("[!a]", "b"), ("[]]", "]")];
        for (pattern, name) in yes.into_iter().chain([("a\\*", "a*"), ("[a", "[a"), ("[a-]", "-")]) {
            assert!(wildcard_matches(pattern, name), "{pattern} {name}");
        }
        for (pattern, name) in [("", "a"), ("?", ""), (".text", ".text.a"), ("*a", "ab"), ("[^a-c]", "b")] {
            assert!(!wildcard_matches(pattern, name), "{pattern} {name}");
        }
    }
}
