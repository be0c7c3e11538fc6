//! The manual's examples work, and its links lead somewhere.
//!
//! A block whose first line is a comment with a file's name is saved under that name. In a `console` block, the shell
//! runs each line after `$ `, which must succeed and print the lines that follow. `...` there stands for any text.

use std::fs;
use std::path::{Path, PathBuf};

use tickrv_testkit::cache::files_with_extension;
use tickrv_testkit::{Installation, Sandbox, parallel_map, repository, sandbox, tickrv_path};

fn pages() -> Vec<PathBuf> {
    ["", "docs", "docs/internals"]
        .into_iter()
        .flat_map(|it| files_with_extension(&repository().join(it), "md"))
        .collect()
}

fn matches(expected: &str, found: &str) -> bool {
    match expected.split_once("...") {
        None => expected == found,
        Some((start, rest)) => found.strip_prefix(start).is_some_and(|found| {
            (0..=found.len()).any(|skipped| found.get(skipped..).is_some_and(|found| matches(rest, found)))
        }),
    }
}

fn file_name(block: &str) -> Option<&str> {
    let first = block.lines().next()?;
    first.strip_prefix("// ").or(first.strip_prefix("# ")).filter(|name| name.contains('.') && !name.contains(' '))
}

/// Gives the number of commands.
fn follow(sandbox: &Sandbox, page: &Path, session: &str) -> usize {
    let installation = Installation::of(tickrv_path!());
    let session = format!("\n{session}");
    let exchanges: Vec<&str> = session.split("\n$ ").skip(1).collect();
    for exchange in &exchanges {
        let (command, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
        let shell = installation.reach(sandbox.command("sh")).env("TICKRV_CACHE_DIR", sandbox.path(".cache"));
        let found = shell.args(["-c", &format!("exec 2>&1; {command}")]).succeed().stdout().replace('\r', "");
        // A line of `...` may stand for no lines.
        let pattern = format!("\n{}\n", expected.trim_end()).replace("\n...\n", "\n...");
        assert!(matches(&pattern, &format!("\n{}\n", found.trim_end())), "{}: {command}\n{found}", page.display());
    }
    exchanges.len()
}

#[test]
fn examples_print_what_the_pages_show() {
    let counts = parallel_map(pages(), |page| {
        let (sandbox, text) = (sandbox!(), fs::read_to_string(&page).unwrap());
        let mut commands = 0;
        for (language, block) in text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
            if language == "console" {
                commands += follow(&sandbox, &page, block);
            } else if let Some(name) = file_name(block) {
                sandbox.write(name, block);
            }
        }
        commands
    });
    assert!(counts.iter().sum::<usize>() >= 30, "{counts:?}");
}

fn anchor(heading: &str) -> String {
    heading.trim().to_lowercase().replace(' ', "-").replace(|it: char| !it.is_alphanumeric() && it != '-', "")
}

#[test]
fn links_lead_to_files_and_headings() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2)).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", page.display());
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line.trim_start_matches('#')) == heading)
            };
            assert!(heading.is_empty() || has_heading(), "{}: {link}", page.display());
        }
    }
}
