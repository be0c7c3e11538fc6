//! `tickrv ld` beside GNU ld.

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

pub fn run(bench: &Bench) {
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
