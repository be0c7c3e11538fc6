//! Every option that GNU's `--help` lists is implemented, accepted or refused with a reason.

use tickrv_testkit::{parallel_map, sandbox};

/// The options at the start of a line of help, each with a value if one is written after `=`.
fn listed(line: &str) -> Vec<String> {
    let line = line.trim_start();
    let words = line.split([' ', '\t', ',', '|', '{', '}']).filter(|word| !word.is_empty());
    let is_value = |word: &&str| word.starts_with(['<', '[', '=']) || !word.contains(char::is_lowercase);
    let spellings = words.take_while(|word| word.starts_with('-') || is_value(word) || *word == "or");
    let spell = |word: &str| {
        let word = word.replace("[no-]", "no-").replace("[section-]", "").replace("<N>", "4");
        let name = word.split(['[', '=', '<']).next().unwrap_or_default();
        if word[name.len()..].starts_with('=') { format!("{name}=1") } else { name.to_owned() }
    };
    match line.strip_prefix("-z ") {
        Some(rest) if !rest.starts_with('-') => {
            vec![format!("-z{}", rest.split([' ', '=']).next().unwrap_or_default())]
        }
        _ if line.starts_with(['-', '{']) => {
            spellings.filter(|it| it.len() > 1 && it.starts_with('-')).map(spell).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn each_is_in_our_tables() {
    let tools = [
        ("as", 60),
        ("ld", 200),
        ("objcopy", 110),
        ("strip", 35),
        ("readelf", 60),
        ("addr2line", 25),
        ("nm", 45),
        ("size", 15),
        ("objdump", 70),
        ("ranlib", 8),
    ];
    let unknown = parallel_map(tools, |(tool, at_least)| {
        let sandbox = sandbox!();
        let options: Vec<String> =
            sandbox.gnu(tool, ["--help"]).stdout().lines().flat_map(listed).filter(|it| it != "-?").collect();
        assert!(options.len() >= at_least, "{tool}: only {options:?}");
        let is_unknown = |option: &String| {
            let stderr = sandbox.tickrv([tool, option, "1"]).stderr();
            stderr.contains("is not an option") || stderr.contains("panicked")
        };
        options.into_iter().filter(is_unknown).map(|option| format!("{tool} {option}")).collect::<Vec<_>>()
    });
    assert_eq!(unknown.concat(), [""; 0]);
}

#[test]
fn a_refusal_gives_its_reason_and_help_lists_it() {
    let sandbox = sandbox!();
    sandbox
        .tickrv(["ld", "-shared"])
        .assert_status(1)
        .assert_stderr_has("`-shared` is not supported: tickrv links static");
    sandbox.tickrv(["ld", "--frobnicate"]).assert_status(1).assert_stderr_has("is not an option of `ld`");
    sandbox.tickrv(["ld", "--help"]).assert_stdout_has("Not supported:\n  -shared").assert_stdout_has("without effect");
}

#[test]
fn build_systems_recognise_the_versions() {
    let sandbox = sandbox!();
    for (line, start) in
        [("ld --version", "GNU ld "), ("ld -v", "GNU ld "), ("as --version", "GNU assembler "), ("ar -V", "GNU ar ")]
    {
        let text = sandbox.tickrv(crate::words(line)).assert_success().stdout();
        assert!(text.starts_with(&format!("{start}(tickrv) 2.40\ntickrv ")), "{text}");
    }
    sandbox.tickrv(["ar", "-h"]).assert_stdout_has("[D]");
}
