//! Each file under passes/ opens with `; run: PASS,PASS`, and has check lines for what those passes print.

use crate::{FULL, run};
use tickrv_ir::*;

fn files() -> Vec<(String, String)> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/ir/passes")).unwrap();
    let paths = folder.map(|entry| entry.unwrap().path());
    paths.map(|path| (path.display().to_string(), std::fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn passes_print_what_the_check_lines_say() {
    let mut failures = Vec::new();
    for (name, text) in files() {
        let passes = text.lines().next().and_then(|line| line.strip_prefix("; run: ")).expect(&name);
        let mut module = parse(&name, &text).unwrap_or_else(|fault| panic!("{fault}"));
        run(&mut module, passes, &Options { level: Level::O2, target: FULL });
        let checker = filecheck::CheckerBuilder::new().text(&text).unwrap().finish();
        assert!(!checker.is_empty(), "{name} checks nothing");
        let (passed, explanation) = checker.explain(&module.to_string(), filecheck::NO_VARIABLES).unwrap();
        failures.extend((!passed).then(|| format!("{name}\n{explanation}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_pipeline_gives_text_that_parses_back() {
    for (name, text) in files() {
        for level in [Level::O0, Level::O2, Level::Os] {
            for target in [FULL, Target::default()] {
                let mut module = parse(&name, &text).unwrap();
                for step in [|_: &mut Module, _: &Options| {}, optimise, legalise] {
                    step(&mut module, &Options { level, target });
                    let printed = module.to_string();
                    let parsed = parse(&name, &printed).unwrap_or_else(|fault| panic!("{fault}\n{printed}"));
                    assert_eq!(parsed.to_string(), printed, "{name}");
                }
            }
        }
    }
}
