//! `tickrv as` and `tickrv objdump` beside GNU's.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use tickrv_testkit::cache::cached;
use tickrv_testkit::oracles::{self, GNU_PREFIX};
use tickrv_testkit::{Runtime, Sandbox, Target, programs};

use crate::measure::Best;
use crate::table::{Table, millions, milliseconds, ratio};
use crate::{Bench, keep};

const MARCH: &str = "rv32imafc";
const COLUMNS: &[&str] = &["tickrv ms", "peak MB", "GNU ms", "GNU MB", "time / GNU"];

/// Each row's name, whether it has debug information, and how many copies of Lua it is.
const ROWS: [(&str, bool, usize); 5] = [
    ("tiny", false, 0),
    ("lua", false, 1),
    ("lua-10-times", false, 10),
    ("lua-g", true, 1),
    ("lua-g-10-times", true, 10),
];

/// All of Lua as one file of GCC's assembly.
fn lua(debug: bool) -> String {
    let program = programs::lua("print(6 * 7)");
    let folder =
        cached("lua-assembly", (program.key(), debug, oracles::version(&format!("{GNU_PREFIX}gcc"))), |folder| {
            let includes: String =
                program.sources.iter().map(|path| format!("#include \"{}\"\n", path.display())).collect();
            fs::write(folder.join("lua.c"), format!("#define LUA_CORE\n#define LUA_LIB\n{includes}"))
                .expect("a writable cache");
            let compiler = Target::guest(MARCH, Runtime::User).compile_command().args(program.flags());
            compiler.args(["-S", "-w", "-O2", "lua.c"]).args(debug.then_some("-g")).dir(folder).succeed();
        });
    fs::read_to_string(folder.join("lua.s")).expect("GCC's output")
}

/// `text`, and then copies of it in which the symbols that it defines have other names.
fn repeated(text: &str, copies: usize) -> String {
    let is_gap = |letter: char| !letter.is_alphanumeric() && !"_.$".contains(letter);
    let defined: HashSet<&str> = text.lines().filter_map(|line| line.strip_suffix(':')).collect();
    let mut all = text.to_owned();
    for copy in 1..copies {
        for line in
            text.split_inclusive('\n').filter(|line| !line.starts_with("\t.attribute") && !line.starts_with("\t.file"))
        {
            for (index, piece) in line.split_inclusive(is_gap).enumerate() {
                let word = piece.trim_end_matches(is_gap);
                let is_mnemonic = index == 1 && line.starts_with('\t');
                all += word;
                if !is_mnemonic && (word.starts_with(".L") || defined.contains(word)) {
                    all += &format!("_{copy}");
                }
                all += &piece[word.len()..];
            }
        }
    }
    all
}

fn source(sandbox: &Sandbox, (name, debug, copies): (&str, bool, usize)) -> PathBuf {
    let text = if copies == 0 { "_start: call _start\n".to_owned() } else { repeated(&lua(debug), copies) };
    keep(&sandbox.write("source.s", text), &format!("{name}.s"))
}

fn add_row(table: &mut Table, name: &str, [ours, gnu]: &[Best; 2]) {
    let cells = [ours, gnu].map(|best| [milliseconds(best.usage.wall), millions(best.usage.peak_bytes)]);
    table.row(name, &[cells.as_flattened(), &[ratio(gnu.speed_against(ours))]].concat());
}

pub fn run(bench: &Bench) {
    let (sandbox, march) = (Sandbox::new(), format!("-march={MARCH}"));
    let rounds = |copies: usize| if copies > 1 { bench.runs } else { 5 * bench.runs };
    let contenders = |tool: &'static str, arguments: Vec<String>| {
        let (root, others) = (sandbox.root(), arguments.clone());
        (
            move || bench.tickrv().arg(tool).args(&arguments).dir(root),
            move || oracles::gnu(tool).args(&others).dir(root),
        )
    };

    let mut table = Table::new("Assembling", COLUMNS);
    for row @ (name, _, copies) in ROWS.into_iter().filter(|(name, ..)| bench.wants("assembler", name)) {
        let source = source(&sandbox, row).display().to_string();
        let (ours, gnu) = contenders("as", vec![march.clone(), source, "-o".into(), "out.o".into()]);
        add_row(&mut table, name, &bench.race_rounds(rounds(copies), [&ours, &gnu]));
        let code = [ours(), gnu()].map(|assembler| {
            assembler.succeed();
            sandbox.gnu("objcopy", ["-O", "binary", "-j", ".text", "out.o", "code"]);
            sandbox.read("code")
        });
        assert!(code[0] == code[1], "{name}: the code differs");
    }

    // GNU's takes minutes on the larger files.
    let mut table = Table::new("Disassembling with `-dr`", &["tickrv ms", "GNU ms", "time / GNU"]);
    for row @ (name, _, copies) in ROWS.into_iter().take(2).filter(|(name, ..)| bench.wants("objdump", name)) {
        oracles::gnu("as").arg(&march).arg(source(&sandbox, row)).args(["-o", "in.o"]).dir(sandbox.root()).succeed();
        let (ours, gnu) = contenders("objdump", vec!["-dr".into(), "in.o".into()]);
        let best = bench.race_rounds(if copies > 0 { bench.runs } else { rounds(copies) }, [&ours, &gnu]);
        best[0].assert_prints_as(&best[1], name);
        let [ours, gnu] = &best;
        table.row(name, &[milliseconds(ours.usage.wall), milliseconds(gnu.usage.wall), ratio(gnu.speed_against(ours))]);
    }
}
