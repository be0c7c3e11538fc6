//! The joint test: from the same assembly, our as, ld and objcopy give the flat image that GNU's give.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tickrv_testkit::assembly::{self, Case};
use tickrv_testkit::cache::{cached, files_with_extension, fingerprint};
use tickrv_testkit::linking::Libraries;
use tickrv_testkit::{Sandbox, oracles, packages, parallel_map, repository, sandbox, thorough};

use crate::{layout_of, words};

/// GNU's flat image; none if GNU ld refuses the link.
fn gnu_image(name: &str, arguments: &[String]) -> Option<Vec<u8>> {
    let scripts = arguments.iter().filter_map(|word| word.strip_prefix("-T")).map(|path| fingerprint(Path::new(path)));
    let portable: Vec<String> = arguments.iter().map(|word| word.replace(repository().to_str().unwrap(), "")).collect();
    let key = (portable, scripts.collect::<Vec<_>>(), oracles::version(&format!("{}ld", oracles::GNU_PREFIX)));
    let folder = cached(&format!("image-{name}"), key, |folder| {
        if oracles::gnu("ld").args(arguments).dir(folder).run().succeeded() {
            oracles::gnu("objcopy").args(["-O", "binary", "a.out", "image"]).dir(folder).succeed();
            std::fs::remove_file(folder.join("a.out")).unwrap();
        }
    });
    std::fs::read(folder.join("image")).ok()
}

fn assemble(sandbox: &Sandbox, flags: &[String], listings: &[PathBuf]) -> Vec<PathBuf> {
    let objects = listings.iter().enumerate().map(|(index, listing)| {
        let object = sandbox.path(format!("{index}.o"));
        sandbox.tickrv_command().arg("as").args(flags).arg(listing).arg("-o").arg(&object).succeed();
        object
    });
    objects.collect()
}

/// Whether there was an image to compare. Where GNU ld refuses, as it does a few torture programs, so must ours.
fn compare(sandbox: &Sandbox, arguments: &[String], expected: Option<Vec<u8>>) -> Result<bool, String> {
    let outcome = sandbox.tickrv_command().arg("ld").args(arguments).run();
    let Some(expected) = expected else {
        return if outcome.status() == 1 { Ok(false) } else { Err(format!("only GNU ld refuses: {outcome}")) };
    };
    if !outcome.succeeded() {
        return Err(outcome.to_string());
    }
    sandbox.tickrv(["objcopy", "-O", "binary", "a.out", "image"]).assert_success();
    let image = sandbox.read("image");
    let same = image.iter().zip(&expected).take_while(|(ours, theirs)| ours == theirs).count();
    if image == expected { Ok(true) } else { Err(format!("the images differ from byte {same:#x}")) }
}

#[track_caller]
fn assert_all_agree(results: &[Result<bool, String>], least_compared: usize) {
    let failures: Vec<&str> = results.iter().filter_map(|result| result.as_ref().err()).map(String::as_str).collect();
    assert!(failures.is_empty(), "{} of {} differ:\n{}", failures.len(), results.len(), failures.join("\n"));
    let compared = results.iter().filter(|result| **result == Ok(true)).count();
    println!("{compared} of {} links gave an image, and all equal GNU's", results.len());
    assert!(compared >= least_compared);
}

/// The layouts are spread over the cases, in a cycle that is out of step with that of the flags.
fn check_cases(cases: Vec<Case>) {
    let marches: BTreeSet<&str> = cases.iter().map(|case| case.march).collect();
    let libraries: BTreeMap<&str, Libraries> = marches.into_iter().map(|it| (it, Libraries::new(it))).collect();
    let least_compared = cases.len() * 9 / 10;
    let results = parallel_map(cases.into_iter().enumerate(), |(index, case)| {
        let layout = layout_of(&case, index + index / 12);
        let (libraries, listings) = (&libraries[case.march], case.build());
        if listings.is_empty() {
            return Ok(false);
        }
        let theirs: Vec<PathBuf> = listings.iter().map(|listing| listing.with_extension("o")).collect();
        let expected = gnu_image(&case.program.name, &libraries.arguments(layout, &theirs));
        let sandbox = sandbox!();
        let ours = assemble(&sandbox, &case.as_flags(), &listings);
        let outcome = compare(&sandbox, &libraries.arguments(layout, &ours), expected);
        outcome.map_err(|problem| format!("{}, {layout:?}, {}: {problem}", case.name(), theirs[0].display()))
    });
    assert_all_agree(&results, least_compared);
}

#[test]
fn coremark_dhrystone_lua_and_torture_programs() {
    check_cases(assembly::corpus());
}

#[test]
fn programs_for_ilp32d_and_ilp32e() {
    check_cases(assembly::other_abis());
}

#[test]
fn riscv_tests() {
    let environment = repository().join("tests/isa/env");
    let includes = [
        environment.clone(),
        packages::riscv_test_env(),
        packages::riscv_tests().join("isa/macros/scalar"),
        packages::ibex().join("dv/uvm/core_ibex/directed_tests"),
    ];
    let suites = ["rv32ui", "rv32um", "rv32uf", "rv32ua", "rv32uc", "rv32mi"];
    let sources =
        suites.iter().flat_map(|suite| files_with_extension(&packages::riscv_tests().join("isa").join(suite), "S"));
    let both = sources.flat_map(|source| ["rv32imaf", "rv32imafc"].map(|march| (source.clone(), march)));
    let cases: Vec<_> = both.step_by(if thorough() { 1 } else { 3 }).collect();
    let results = parallel_map(&cases, |(source, march)| {
        let name = source.file_stem().unwrap().to_str().unwrap();
        let flags = [format!("-march={march}_zicsr_zifencei"), "-mabi=ilp32".to_owned()];
        let folder =
            cached(&format!("assembly-{name}"), (fingerprint(source), &flags, fingerprint(&environment)), |folder| {
                let preprocess =
                    oracles::gnu("gcc").args(&flags).args(includes.iter().map(|it| format!("-I{}", it.display())));
                preprocess.arg(source).args(words("-E -o 0.s")).dir(folder).succeed();
                oracles::gnu("as").args(&flags).args(words("0.s -o 0.o")).dir(folder).succeed();
            });
        let arguments = |object: &Path| {
            [
                "-melf32lriscv".into(),
                format!("-T{}", environment.join("link.ld").display()),
                object.display().to_string(),
            ]
        };
        let sandbox = sandbox!();
        let ours = assemble(&sandbox, &flags, &[folder.join("0.s")]);
        let expected = gnu_image(name, &arguments(&folder.join("0.o")));
        compare(&sandbox, &arguments(&ours[0]), expected).map_err(|problem| format!("{name} for {march}: {problem}"))
    });
    assert_all_agree(&results, cases.len());
}

#[test]
fn the_recipe() {
    let sandbox = sandbox!();
    for name in ["start.s", "main.c", "link.ld"] {
        sandbox.write(name, std::fs::read(repository().join("tests/nbody/recipe").join(name)).unwrap());
    }
    sandbox.write("model0.bin", (0..2048).map(|index| index as u8).collect::<Vec<u8>>());
    let only =
        "-I elf32-littleriscv -j .rodata -j .srodata.cst4 -j .text -j .text.startup -j .data a.out -O binary image";
    for mix in assembly::Mix::all() {
        let (march, debug) = (format!("-march={} -mabi=ilp32f", mix.march()), if mix.debug { "-g" } else { "" });
        sandbox.gnu("gcc", words(&format!("{march} -S {} {debug} main.c", mix.level)));
        let steps = [
            format!("as {march} main.s -o main.o"),
            format!("as {march} start.s -o start.o"),
            "ld -m elf32lriscv -Tlink.ld start.o main.o".to_owned(),
            format!("objcopy {only}"),
            "objcopy -O binary a.out whole".to_owned(),
        ];
        steps.iter().map(|step| words(step)).for_each(|step| _ = sandbox.gnu(step[0], &step[1..]));
        let expected = ["image", "whole"].map(|name| sandbox.read(name));
        steps.iter().for_each(|step| _ = sandbox.tickrv(words(step)).assert_success());
        assert!(["image", "whole"].map(|name| sandbox.read(name)) == expected, "{mix:?}");
    }
}
