//! Follows docs/tutorial.md: its description, its change to the kernel, and its commands.

use std::fs;

use tickrv_testkit::{repository, sandbox};

/// The lines of the page's blocks in `language`.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let inside = page.split("```").skip(1).step_by(2);
    inside.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).flat_map(str::lines).collect()
}

#[test]
fn a_reciprocal_square_root_saves_cycles_and_keeps_the_energy() {
    let (sandbox, page) = (sandbox!(), fs::read_to_string(repository().join("docs/tutorial.md")).unwrap());
    sandbox.write("xgravity.isa", blocks(&page, "isa").join("\n"));
    let kernel = fs::read_to_string(repository().join("firmware/nbody/gravity.c")).unwrap();
    let [old, new] =
        ['-', '+'].map(|mark| blocks(&page, "diff").into_iter().find_map(|it| it.strip_prefix(mark)).unwrap());
    assert!(kernel.contains(old), "the kernel has no line `{old}`");
    sandbox.write("gravity.c", kernel.replace(old, new));

    let commands = [blocks(&page, "console"), blocks(&page, "sh")].concat();
    let commands = commands.iter().filter_map(|line| line.trim_start_matches("$ ").strip_prefix("tickrv "));
    let words = commands.map(|command| command.split('#').next().unwrap().split_whitespace().collect::<Vec<_>>());
    let (runs, others): (Vec<_>, Vec<_>) = words.partition(|words| words[0] == "nbody");
    assert!(others.len() >= 2);
    for words in others {
        sandbox.tickrv(words).assert_success();
    }
    for toolchain in ["builtin", "gcc", "clang"] {
        let reports = runs.iter().map(|words| {
            let (outcome, report) = sandbox.tickrv_json("nbody", [&words[1..], &["--toolchain", toolchain]].concat());
            outcome.assert_success();
            approx::assert_abs_diff_eq!(report["potential_energy"].as_f64().unwrap(), -0.5, epsilon = 1e-5);
            report["cycles"].as_u64().unwrap()
        });
        let [before, after] = reports.collect::<Vec<_>>().try_into().unwrap();
        assert!(3 * after < 2 * before, "{toolchain}: from {before} cycles to {after}");
    }
}
