//! GCC's assembly output for outside programs, with GNU as's objects beside it. Each is built once, into the cache.

use std::path::{Path, PathBuf};

use crate::cache::{cached, files_with_extension};
use crate::oracles::{self, GNU_PREFIX};
use crate::{Program, Runtime, Target, packages, programs, thorough};

/// Without `make verify`, one torture program in this many is used.
const TORTURE_STRIDE: usize = 7;

/// The flags of one compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mix {
    pub level: &'static str,
    pub compressed: bool,
    pub debug: bool,
}

impl Mix {
    /// -O0, -O3 and -Os, each with and without C and `-g`.
    pub fn all() -> [Self; 12] {
        std::array::from_fn(|index| Self {
            level: ["-O0", "-O3", "-Os"][index % 3],
            compressed: index % 2 == 1,
            debug: index % 4 >= 2,
        })
    }

    /// Both have libraries.
    pub fn march(self) -> &'static str {
        if self.compressed { "rv32imafc" } else { "rv32imf" }
    }
}

/// A program with one mix of flags.
#[derive(Clone, Debug)]
pub struct Case {
    pub program: Program,
    pub mix: Mix,
    /// Usually the mix's.
    pub march: &'static str,
    /// Some torture programs need flags or headers that they do not get here.
    optional: bool,
}

impl Case {
    pub fn new(program: Program, mix: Mix) -> Self {
        Self { program, mix, march: mix.march(), optional: false }
    }

    pub fn name(&self) -> String {
        let Mix { level, debug, .. } = self.mix;
        format!("{} {} {level}{}", self.program.name, self.march, if debug { " -g" } else { "" })
    }

    pub fn target(&self) -> Target {
        Target::guest(self.march, Runtime::User)
    }

    /// What both assemblers are told.
    pub fn as_flags(&self) -> [String; 3] {
        [format!("-march={}", self.march), format!("-mabi={}", Target::abi(self.march)), "-misa-spec=2.2".to_owned()]
    }

    /// The `.s` files, each with a `.o` beside it. There are none if GCC or GNU as rejects a torture program.
    pub fn build(&self) -> Vec<PathBuf> {
        let key = (self.program.key(), self.mix, oracles::version(&format!("{GNU_PREFIX}gcc")));
        let isa = if self.march == self.mix.march() { String::new() } else { format!("-{}", self.march) };
        let folder = cached(&format!("assembly-{}{isa}", self.program.name), key, |folder| {
            self.program.sources.iter().enumerate().for_each(|(index, source)| self.translate(index, source, folder));
        });
        let listings: Vec<PathBuf> =
            (0..self.program.sources.len()).map(|index| folder.join(format!("{index}.s"))).collect();
        if listings.iter().all(|listing| listing.with_extension("o").exists()) { listings } else { Vec::new() }
    }

    fn translate(&self, index: usize, source: &Path, folder: &Path) {
        let (listing, object) = (format!("{index}.s"), format!("{index}.o"));
        let step = if source.extension().is_some_and(|extension| extension == "S") { "-E" } else { "-S" };
        let compiler = self.target().compile_command().args([step, "-w", self.mix.level]);
        let compiler = compiler.args(self.mix.debug.then_some("-g")).args(self.program.flags());
        let mut outcome = compiler.arg(source).args(["-o", &listing]).dir(folder).run();
        if outcome.succeeded() {
            outcome = oracles::gnu("as").args(self.as_flags()).args([&listing, "-o", &object]).dir(folder).run();
        }
        assert!(outcome.succeeded() || self.optional, "{outcome}");
    }
}

/// CoreMark, Dhrystone, riscv-tests' benchmarks, Lua and GCC's torture programs.
///
/// The mixes are spread over the programs. In `make verify` every program gets every mix.
pub fn corpus() -> Vec<Case> {
    let mixes = Mix::all();
    let mut cases = Vec::new();
    let mut add = |program: Program, count: usize, optional: bool| {
        for _ in 0..if thorough() { mixes.len() } else { count } {
            cases.push(Case { optional, ..Case::new(program.clone(), mixes[cases.len() % mixes.len()]) });
        }
    };
    add(programs::coremark(1), 12, false);
    add(programs::dhrystone(100), 11, false);
    add(programs::lua("print(6 * 7)"), 1, false);
    programs::riscv_tests_benchmarks().into_iter().for_each(|program| add(program, 2, false));
    torture_programs().step_by(if thorough() { 1 } else { TORTURE_STRIDE }).for_each(|program| add(program, 1, true));
    cases
}

/// CoreMark and torture programs for ilp32d and ilp32e.
pub fn other_abis() -> Vec<Case> {
    let stride = if thorough() { 1 } else { 5 * TORTURE_STRIDE };
    let programs = vec![programs::coremark(1); 4].into_iter().chain(torture_programs().step_by(stride));
    let case = |(index, (program, mix)): (usize, (Program, Mix))| {
        let marches = if mix.compressed { ["rv32imafdc", "rv32emac"] } else { ["rv32imfd", "rv32e"] };
        Case { program, mix, march: marches[(index / 2 + index / 12) % 2], optional: index >= 4 }
    };
    programs.zip(Mix::all().into_iter().cycle()).enumerate().map(case).collect()
}

/// Every torture program, with the mixes spread over them.
pub fn torture() -> Vec<Case> {
    let mixes = Mix::all().into_iter().cycle();
    torture_programs().zip(mixes).map(|(program, mix)| Case { optional: true, ..Case::new(program, mix) }).collect()
}

fn torture_programs() -> impl Iterator<Item = Program> {
    let folder = packages::gcc_torture();
    let sources = [files_with_extension(&folder, "c"), files_with_extension(&folder.join("ieee"), "c")].concat();
    sources.into_iter().map(|source| {
        let name = source.file_stem().expect("a file's name").to_string_lossy().into_owned();
        Program::new(&name, [source])
    })
}
