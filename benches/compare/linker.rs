//! `tickrv ld`, and the tools that read and change its output, beside GNU's.

use tickrv_testkit::assembly::{Case, Mix};
use tickrv_testkit::linking::{Layout, Libraries};
use tickrv_testkit::{Program, Sandbox, oracles, programs};

use crate::Bench;
use crate::table::{Table, millions, milliseconds, ratio};

const MIX: Mix = Mix { level: "-Os", compressed: true, debug: true };

type Row = (&'static str, fn(&Sandbox) -> Vec<String>);

const ROWS: [Row; 5] = [
    ("tiny", tiny),
    ("coremark-picolibc", |_| against_picolibc(programs::coremark(1), Layout::Picolibc, 1)),
    ("lua-picolibc", |_| against_picolibc(lua(), Layout::Picolibc, 1)),
    ("lua", |_| against_picolibc(lua(), Layout::Runtime, 1)),
    ("lua-10-times", |_| against_picolibc(lua(), Layout::Runtime, 10)),
];

fn tiny(sandbox: &Sandbox) -> Vec<String> {
    sandbox.write("tiny.s", ".globl _start\n_start: call _start\n");
    sandbox.gnu("as", ["-march=rv32i", "tiny.s", "-o", "tiny.o"]);
    vec!["-melf32lriscv".into(), sandbox.path("tiny.o").display().to_string()]
}

fn lua() -> Program {
    programs::lua("print(6 * 7)")
}

fn against_picolibc(program: Program, layout: Layout, copies: usize) -> Vec<String> {
    let listings = Case::new(program, MIX).build();
    let objects: Vec<_> = (0..copies).flat_map(|_| &listings).map(|listing| listing.with_extension("o")).collect();
    let mut arguments = Libraries::new(MIX.march()).arguments(layout, &objects);
    arguments.push("--allow-multiple-definition".into());
    arguments
}

/// Each is run on one instruction and on Lua. `OUT` is a file that both tools must write alike.
const TOOL_ROWS: [(&str, &str); 8] = [
    ("readelf", "readelf -aW a.out"),
    ("readelf-object", "readelf -aW joined.o"),
    ("strip", "strip -o OUT a.out"),
    ("objcopy", "objcopy --prefix-symbols p_ -g joined.o OUT"),
    ("addr2line", "addr2line -fi _start"),
    ("addr2line-many", "addr2line -fi @addresses"),
    ("nm", "nm -Cn a.out"),
    ("ld-r", "ld -melf32lriscv -r @objects -o again.o"),
];

pub fn run(bench: &Bench) {
    links(bench);
    tools(bench);
}

fn tools(bench: &Bench) {
    let mut table = Table::new("Binary utilities", &["tickrv ms", "GNU ms", "speed / GNU"]);
    for (size, arguments) in [ROWS[0], ROWS[3]] {
        let rows = TOOL_ROWS.map(|(tool, line)| (format!("{tool}-{size}"), line));
        let rows: Vec<_> = rows.into_iter().filter(|(name, _)| bench.wants("binutils", name)).collect();
        if rows.is_empty() {
            continue;
        }
        let sandbox = Sandbox::new();
        prepare_tools(&sandbox, &arguments(&sandbox));
        for (name, line) in rows {
            let [our_line, their_line] = ["ours", "gnus"].map(|file| line.replace("OUT", file));
            let (tool, their_words) = their_line.split_once(' ').expect("a tool and its words");
            let ours = || bench.tickrv().args(our_line.split(' ')).dir(sandbox.root());
            let theirs = || oracles::gnu(tool).args(their_words.split(' ')).dir(sandbox.root());
            let [ours, theirs] = bench.sprint([&ours, &theirs]);
            assert_eq!(ours.stdout.lines().count(), theirs.stdout.lines().count(), "{name}");
            assert!(!line.contains("OUT") || sandbox.read("ours") == sandbox.read("gnus"), "{name}: the files differ");
            table.row(
                &name,
                &[milliseconds(ours.usage.wall), milliseconds(theirs.usage.wall), ratio(ours.speed_against(&theirs))],
            );
        }
    }
}

fn prepare_tools(sandbox: &Sandbox, arguments: &[String]) {
    sandbox.gnu("ld", arguments);
    sandbox.write(
        "objects",
        arguments.iter().filter(|word| word.ends_with(".o")).map(|path| format!("'{path}'\n")).collect::<String>(),
    );
    sandbox.gnu("ld", ["-melf32lriscv", "-r", "@objects", "-o", "joined.o"]);
    let start = oracles::symbol(&sandbox.path("a.out"), "_start");
    sandbox.write(
        "addresses",
        (start..).step_by(50).take(2000).map(|address| format!("{address:x}\n")).collect::<String>(),
    );
}

fn links(bench: &Bench) {
    let mut table = Table::new("Linking", &["tickrv ms", "peak MB", "GNU ms", "GNU MB", "speed / GNU"]);
    for (name, arguments) in ROWS.into_iter().filter(|(name, _)| bench.wants("linker", name)) {
        let sandbox = Sandbox::new();
        let arguments = arguments(&sandbox);
        let [our_file, their_file] = ["our.elf", "gnu.elf"].map(|file| sandbox.path(file));
        let ours = || bench.tickrv().arg("ld").args(&arguments).arg("-o").arg(&our_file);
        let theirs = || oracles::gnu("ld").args(&arguments).arg("-o").arg(&their_file);
        let [ours, theirs] = bench.sprint([&ours, &theirs]);
        let images = ["our.elf", "gnu.elf"].map(|file| {
            sandbox.gnu("objcopy", ["-O", "binary", file, "image"]);
            sandbox.read("image")
        });
        assert!(images[0] == images[1], "{name}: the images differ");
        table.row(
            name,
            &[
                milliseconds(ours.usage.wall),
                millions(ours.usage.peak_bytes),
                milliseconds(theirs.usage.wall),
                millions(theirs.usage.peak_bytes),
                ratio(ours.speed_against(&theirs)),
            ],
        );
    }
}
