//! The programs that the RTL and tickrv both run, as flat images for the benches.

use std::fs;
use std::path::Path;

use tickrv_testkit::cache::{cached, fingerprint};
use tickrv_testkit::{Program, Runtime, Sandbox, Target, oracles, programs, repository};

use crate::random::{self, FloatDivision, Mix};
use crate::rtl::{Design, Variant, folder};

pub struct Guest {
    pub name: String,
    /// From the reset address on.
    pub image: Vec<u8>,
}

/// How a C program is built.
#[derive(Clone, Copy, Debug)]
pub struct Build {
    pub compressed: bool,
    pub level: &'static str,
    /// Cycles between timer interrupts, if there are any.
    pub timer_period: Option<u32>,
}

pub const PLAIN: Build = Build { compressed: false, level: "-O2", timer_period: None };
pub const COMPRESSED: Build = Build { compressed: true, ..PLAIN };

pub fn own(name: &str) -> Program {
    Program::new(name, [folder().join(format!("guest/{name}.c"))])
}

pub fn nbody(bodies: u32) -> Program {
    let kernel = repository().join("firmware/nbody");
    let mut program = own("nbody").define(format!("BODIES={bodies}"));
    program.sources.push(kernel.join("gravity.c"));
    program.include(kernel)
}

pub fn libm(points: u32) -> Program {
    own("libm").define(format!("POINTS={points}"))
}

pub fn float_latency(cases: u32) -> Program {
    own("float_latency").define(format!("CASES={cases}"))
}

pub fn traps() -> Program {
    own("traps")
}

pub fn sleeper() -> Program {
    own("sleeper")
}

/// Every workload that `design` can run, each at a size that takes the RTL a few seconds at most.
pub fn workloads(design: Design) -> Vec<Program> {
    let mut all = vec![nbody(16), programs::coremark(1), programs::dhrystone(50), libm(12)];
    all.extend(programs::riscv_tests_benchmarks());
    // PicoRV32 halts at a trap, and VexRiscv has no `ebreak`.
    all.extend(matches!(design, Design::Cv32e40p | Design::Ibex).then(traps));
    all
}

impl Guest {
    pub fn new(name: String, design: Design, flat: &Path) -> Self {
        Self { name, image: [design.boot_code(), fs::read(flat).unwrap()].concat() }
    }

    /// `program`, printing the cycle counter before and after its `main`.
    pub fn compiled(design: Design, program: &Program, build: Build) -> Self {
        // GCC's compressed libraries are those for A as well, but nothing here calls for an atomic.
        let march = match (design == Design::Cv32e40p, build.compressed) {
            _ if design == Design::Vexriscv(Variant::Min) => "rv32i",
            (true, true) => "rv32imafc",
            (true, false) => "rv32imf",
            (false, true) => "rv32imac",
            (false, false) => "rv32im",
        };
        let mut program = program.clone().define(format!("COUNTER={}", design.counter()));
        program.sources.push(folder().join("guest/timed.c"));
        program.defines.extend(build.timer_period.map(|period| format!("TIMER_PERIOD={period}")));
        let place = format!("-Wl,-Ttext={:#x}", design.program_address());
        let elf = program.build(&Target::guest(march, Runtime::Virt), &[build.level, "-Wl,--wrap=main", &place]);
        let flat = cached("flat", fingerprint(&elf), |folder| flatten(&elf, folder));
        let timer = build.timer_period.map_or(String::new(), |period| format!(", interrupted every {period} cycles"));
        Self::new(format!("{} {march} {}{timer}", program.name, build.level), design, &flat.join("image.bin"))
    }

    /// A random program with all that `design` can run; `fdiv` and `fsqrt` only on request.
    pub fn random(design: Design, seed: u64, float_division: FloatDivision) -> Self {
        let mix = Mix {
            compressed: design.has_compressed() && !seed.is_multiple_of(3),
            system: design != Design::Picorv32,
            access_faults: design == Design::Ibex,
            floats: design == Design::Cv32e40p,
            float_division,
            counter: design.counter(),
            multiplies: design != Design::Vexriscv(Variant::Min),
            caches: matches!(design, Design::Vexriscv(_)),
            flushes: matches!(design, Design::Vexriscv(it) if !matches!(it, Variant::Lite | Variant::Min)),
            reservations: design == Design::Vexriscv(Variant::Imac),
            cfu: design == Design::Vexriscv(Variant::FullCfu),
        };
        let name = format!("random program {seed} (float division: {float_division:?})");
        Self::assembled(&name, design, &random::program(seed, mix))
    }

    pub fn assembled(name: &str, design: Design, source: &str) -> Self {
        let flat = cached("assembled", (source, design.program_address()), |folder| {
            let sandbox = Sandbox::new();
            flatten(&sandbox.assemble("guest.elf", design.program_address(), source), folder);
        });
        Self::new(name.to_owned(), design, &flat.join("image.bin"))
    }
}

pub fn flatten(elf: &Path, folder: &Path) {
    oracles::gnu("objcopy").args(["-O", "binary"]).arg(elf).arg(folder.join("image.bin")).succeed();
}
