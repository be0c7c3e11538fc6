//! `readelf`, `addr2line`, `strip` and ELF `objcopy` on the programs of the link corpus, beside GNU's.

use std::path::Path;

use tickrv_testkit::assembly::{self, Case};
use tickrv_testkit::linking::Libraries;
use tickrv_testkit::{Sandbox, oracles, parallel_map, sandbox, thorough};

use crate::mangled_names::with_cxx_object;
use crate::{layout_of, with_objects, words};

/// What differs between the two tools' standard output, if anything.
pub fn printed_difference(sandbox: &Sandbox, line: &str) -> Option<String> {
    let words = words(line);
    let (ours, theirs) =
        (sandbox.tickrv(&words).assert_success().stdout(), sandbox.gnu(words[0], &words[1..]).stdout());
    let mut pairs = ours.lines().chain(["(the end)"]).zip(theirs.lines().chain(["(the end)"]));
    let difference = pairs
        .find(|(ours, theirs)| ours != theirs && !(words[0] == "addr2line" && is_gnus_mistake(sandbox, ours, theirs)));
    difference.map(|(ours, theirs)| format!("{line:.60}\n  ours {ours}\n  GNU  {theirs}"))
}

/// If the first code of a DWARF 5 sequence comes from an included file, GNU addr2line names the including one. GNU
/// readelf does not, and so decides.
fn is_gnus_mistake(sandbox: &Sandbox, ours: &str, theirs: &str) -> bool {
    let [Some((our_start, file, end)), Some((their_start, _, their_end))] = [ours, theirs].map(|line| {
        let (path, end) = line.rsplit_once(':')?;
        let (start, file) = path.rsplit_once(['/', ' '])?;
        Some((start.split('/').next()?, file, end))
    }) else {
        return false;
    };
    let rows = || sandbox.gnu("readelf", words("-W --debug-dump=decodedline a.out")).stdout();
    (our_start, end) == (their_start, their_end)
        && rows().lines().any(|row| words(row).starts_with(&[file, words(end)[0]]))
}

/// The same for the file `OUT` that they write.
pub fn written_difference(sandbox: &Sandbox, line: &str) -> Option<String> {
    let [ours, theirs] = ["ours", "gnus"].map(|name| line.replace("OUT", name));
    sandbox.tickrv(words(&ours)).assert_success();
    sandbox.gnu(words(&theirs)[0], &words(&theirs)[1..]);
    (sandbox.read("ours") != sandbox.read("gnus")).then(|| {
        let [ours, theirs] =
            ["ours", "gnus"].map(|file| oracles::gnu("readelf").arg("-aW").arg(sandbox.path(file)).run().stdout());
        let lines = ours.lines().zip(theirs.lines()).filter(|(ours, theirs)| ours != theirs).take(5);
        lines.fold(line.to_owned(), |all, (ours, theirs)| format!("{all}\n  ours {ours}\n  GNU  {theirs}"))
    })
}

#[track_caller]
pub fn assert_none(differences: impl IntoIterator<Item = String>) {
    let differences: Vec<String> = differences.into_iter().collect();
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
}

/// About 300 addresses in the code of `a.out`, and one that lies nowhere.
fn code_addresses(sandbox: &Sandbox) -> String {
    let elf = tickrv_image::ElfFile::parse(sandbox.read("a.out")).unwrap();
    let text = elf.section(".text").unwrap().range();
    let step = ((text.end - text.start) / 600).max(1) as usize * 2;
    text.step_by(step).chain([0xffff_fff0]).map(|address| format!(" {address:x}")).collect()
}

fn differences(index: usize, case: &Case) -> Vec<String> {
    let objects: Vec<_> = case.build().iter().map(|listing| listing.with_extension("o")).collect();
    let (sandbox, layout) = (sandbox!(), layout_of(case, index));
    let link = oracles::gnu("ld").args(Libraries::new(case.march).arguments(layout, &objects)).dir(sandbox.root());
    if objects.is_empty() || !link.run().succeeded() {
        return Vec::new();
    }
    std::fs::copy(&objects[0], sandbox.path("a.o")).unwrap();
    let addresses = code_addresses(&sandbox);
    let printed = [
        "readelf -a a.out a.o".into(),
        "readelf -aW -x .text -p .comment a.out".into(),
        format!("addr2line -afi {addresses}"),
        format!("addr2line -fips {addresses}"),
    ];
    let written = [
        "strip -o OUT",
        "strip -g -o OUT",
        "strip --strip-unneeded -o OUT",
        "strip -x -o OUT",
        "strip --only-keep-debug -o OUT",
    ];
    let written = written.iter().flat_map(|line| ["a.out", "a.o"].map(|file| format!("{line} {file}")));
    let written = written.chain(["objcopy a.out OUT".into(), "objcopy a.o OUT".into()]);
    let printed = printed.iter().filter_map(|line| printed_difference(&sandbox, line));
    let all = printed.chain(written.filter_map(|line| written_difference(&sandbox, &line)));
    all.map(|difference| format!("{}, {layout:?}: {difference}", case.name())).collect()
}

/// A sample of the corpus with every mix of flags and every ABI. A thorough run takes most programs, each in one mix:
/// a case starts dozens of processes, so all mixes would take hours.
pub fn sample() -> Vec<Case> {
    let mut cases = assembly::corpus();
    cases.retain(|case| thorough() || !case.program.name.contains("lua"));
    let step = if thorough() { 13 } else { (cases.len() / 12) | 1 };
    let others = assembly::other_abis().into_iter().step_by(if thorough() { 5 } else { 13 });
    cases.into_iter().step_by(step).chain(others).collect()
}

#[test]
fn the_corpus() {
    let found = parallel_map(sample().iter().enumerate(), |(index, case)| differences(index, case));
    assert_none(found.concat());
}

#[test]
fn nested_functions_and_thread_zeros_after_an_odd_address() {
    let source = ".type outer, @function; .type inner, @function
        outer: nop
        inner: nop; .size inner, . - inner
        nop; .size outer, . - outer
        .data; .byte 1; .section .tbss, \"awT\", @nobits; .balign 4; .zero 8; .bss; .balign 4; .zero 8\n";
    let sandbox = sandbox!();
    sandbox.write("a.s", source);
    sandbox.write("a.ld", "SECTIONS { . = 0x100; .text : { *(.text) } .data : { *(.data) } .tbss : { *(.tbss) } }");
    sandbox.gnu("as", words("-march=rv32i -g a.s -o a.o"));
    sandbox.gnu("ld", words("-melf32lriscv -T a.ld a.o"));
    let printed = printed_difference(&sandbox, "addr2line -f 100 104 108");
    assert_none(printed.into_iter().chain(written_difference(&sandbox, "objcopy a.out OUT")));
}

#[test]
fn objects_of_cxx_and_archives() {
    let sandbox = with_cxx_object();
    sandbox.gnu("ar", words("rc lib.a uart.o"));
    sandbox.gnu("ld", words("-melf32lriscv -e 0 --build-id --unresolved-symbols=ignore-all uart.o"));
    let addresses = code_addresses(&sandbox);
    let printed = [
        "readelf -a lib.a",
        "readelf -sCW -gr uart.o",
        "readelf -tT -s uart.o",
        "readelf -nlS a.out",
        "readelf -nW a.out",
        "readelf -x .bss -x .text -p .debug_str -p .strtab uart.o",
        "nm -CW uart.o",
        "size -G uart.o a.out",
        "size -Gt lib.a",
        "addr2line -e uart.o -j .text -fC 0 20 40 80 10000",
        "addr2line -f _ZN4Uart3putEc+8",
        &format!("addr2line -Cfp {addresses}"),
    ];
    assert_none(printed.into_iter().filter_map(|line| printed_difference(&sandbox, line)));
    let written = [
        "strip -o OUT uart.o",
        "strip -g -o OUT lib.a",
        "strip --strip-unneeded -o OUT uart.o",
        "strip -o OUT a.out",
        "objcopy uart.o OUT",
    ];
    assert_none(written.into_iter().filter_map(|line| written_difference(&sandbox, line)));
}

#[test]
fn addresses_come_from_standard_input_and_nm_finds_declarations() {
    let sandbox = sandbox!();
    sandbox.write("p.c", "int total;\nstatic int step = 2;\nint\nadd(void)\n{\n  return total += step;\n}\n");
    sandbox.gnu("gcc", words("-march=rv32imf -mabi=ilp32f -g -nostdlib -Wl,-e,add,-Ttext=0x100 p.c"));
    let answers = sandbox.tickrv_command().args(["addr2line", "-sf"]).stdin("0x100\r\n\n10c").succeed();
    answers.assert_stdout("add\np.c:5\n??\n??:0\nadd\np.c:6\n");
    let listing = sandbox.tickrv(["nm", "-l", "a.out"]).assert_success().stdout();
    for (name, line) in [("add", 4), ("total", 1), ("step", 2)] {
        assert!(
            listing.lines().any(|it| it.contains(&format!(" {name}\t")) && it.ends_with(&format!("p.c:{line}"))),
            "{listing}"
        );
    }
}

#[test]
fn strip_works_in_place_and_a_failure_changes_nothing() {
    let sandbox = with_objects(&["local: call far", "ret"]);
    let before = sandbox.read("a.o");
    sandbox.tickrv(words("strip -N far a.o")).assert_status(1).assert_stderr_has("a relocation refers to it");
    assert_eq!(sandbox.read("a.o"), before);
    sandbox.tickrv(words("strip -p -x missing.o a.o")).assert_status(1);
    assert_eq!(sandbox.gnu("nm", [Path::new("a.o")]).stdout().trim(), "U far");
}

#[test]
fn damaged_files_are_refused_or_handled() {
    use rand::{Rng, SeedableRng};
    use tickrv_objdump::locator::{DebugSections, Locator, Style};
    use tickrv_objdump::readelf::{Listing, Options};
    use tickrv_object::objcopy::{self, Conversion, Input, OutputFormat};

    let sandbox = with_objects(&[
        ".file 1 \"a.c\"; .text; .loc 1 1; .globl f; f: .cfi_startproc; call g; .cfi_endproc; .comm c, 4; .data; .word f, c",
        ".section .text.g, \"axG\", @progbits, g, comdat; .weak g; g: ret; .section .tbss, \"awT\"; .zero 4",
    ]);
    sandbox.gnu("ld", words("-melf32lriscv -r a.o b.o -o both.o"));
    sandbox.gnu("ld", words("-melf32lriscv -n -e f --build-id both.o"));
    let all = Options {
        file_header: true,
        sections: true,
        groups: true,
        segments: true,
        relocations: true,
        symbols: true,
        notes: true,
        attributes: true,
        hex_dumps: vec!["1".into()],
        string_dumps: vec!["2".into()],
        ..Options::default()
    };
    let edits = [
        objcopy::Options::default(),
        objcopy::Options {
            strip: objcopy::Strip::Unneeded,
            remove: vec![".data".into()],
            address_change: 4,
            ..Default::default()
        },
    ];
    let (mut random, mut rewritten) = (rand_chacha::ChaCha8Rng::seed_from_u64(1), 0);
    let (files, rounds) =
        (["both.o", "a.out"].map(|name| sandbox.read(name)), if thorough() { 500_000 } else { 10_000 });
    for round in 0..rounds {
        let mut bytes = files[round % 2].clone();
        for _ in 0..random.random_range(1..5) {
            let at = random.random_range(16..bytes.len());
            bytes[at] = [0, 0xff, 1, random.random()][random.random_range(0..4)];
        }
        let inputs = vec![tickrv_ld::Input::Bytes { name: "a.o".into(), bytes: bytes.clone() }];
        _ = tickrv_ld::link(&tickrv_ld::Options { inputs, relocatable: true, ..Default::default() });
        let Ok(elf) = tickrv_image::ElfFile::parse(bytes) else { continue };
        if let (Ok(listing), Ok(file)) =
            (Listing::new(&elf, &all), tickrv_objdump::File::of_elf(&elf, &Default::default()))
        {
            listing.write(&mut std::io::sink()).unwrap();
            let (debug, style) =
                (DebugSections::new(&file), Style { functions: true, inlines: true, ..Style::default() });
            Locator::new(&file, &debug, true, true).describe(elf.entry.into(), None, style);
        }
        if let Ok(conversion) = Conversion::new(&Input::Elf(elf), OutputFormat::Elf, &edits[round / 2 % 2]) {
            tickrv_image::open_elf(&conversion.into_bytes()).unwrap();
            rewritten += 1;
        }
    }
    assert!(rewritten > rounds / 3, "only {rewritten} were rewritten");
}
