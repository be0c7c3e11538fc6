//! The built-in compiler's own time, beside GCC's: one process for each file, one after another, as `make` runs them.

use std::ffi::OsStr;

use tickrv_testkit::oracles::GNU_PREFIX;
use tickrv_testkit::{Program, Sandbox, programs};

use crate::Bench;
use crate::table::{Table, milliseconds, ratio};

const FLAGS: [&str; 5] = ["-march=rv32imf", "-mabi=ilp32f", "--specs=picolibc.specs", "-w", "-c"];
const EACH_SOURCE: &str = r#"while IFS= read -r source; do "$@" "$source" || exit; done"#;

pub fn run(bench: &Bench) {
    type Make = fn() -> Program;
    let programs: [(&str, Make); 3] =
        [("coremark", || programs::coremark(1)), ("lua", || programs::lua("")), ("zlib", || programs::zlib(1))];
    let mut table = Table::new("`tickrv cc -c`, beside GCC", &["tickrv ms", "CPU ms", "GCC ms", "time / GCC"]);
    for (level, (name, program)) in ["-O2", "-O0"].into_iter().flat_map(|level| programs.map(|it| (level, it))) {
        let name = format!("{name}{level}");
        if !bench.wants("compile", &name) {
            continue;
        }
        let (program, sandbox) = (program(), Sandbox::new());
        let sources: String = program.sources.iter().map(|source| format!("{}\n", source.display())).collect();
        let compile = |compiler: &[&OsStr]| {
            let shell = sandbox.command("sh").args(["-c", EACH_SOURCE, "sh"]).stdin(sources.clone());
            shell.args(compiler).args(FLAGS).arg(level).args(program.flags())
        };
        let [ours, gcc] = bench.race([&|| compile(&[bench.tickrv.as_ref(), "cc".as_ref()]), &|| {
            compile(&[format!("{GNU_PREFIX}gcc").as_ref()])
        }]);
        let times = [ours.usage.wall, ours.usage.cpu, gcc.usage.wall].map(milliseconds);
        table.row(&name, &[&times[..], &[ratio(gcc.speed_against(&ours))]].concat());
    }
}
