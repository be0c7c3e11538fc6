//! The programs that are timed, and how they are built. Each is sized to take QEMU about half a second.

use std::fs;
use std::path::PathBuf;

use tickrv_testkit::cache::cached;
use tickrv_testkit::{Program, Runtime, Sandbox, Target, programs, repository};

use crate::{Bench, keep};

/// The usual flags of firmware, and of the host's copy: it too does without vectors and calls no library for a root.
const FLAGS: [&str; 3] = ["-O2", "-fno-math-errno", "-fno-tree-vectorize"];

pub const COREMARK_ITERATIONS: u32 = 4000;

/// What sets a workload apart when results are summed up.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The simulator may be tuned on it.
    Tuning,
    /// It shows how tuning carries over, so nobody should profile it.
    HeldOut,
    /// The host has hardware for what the guest does in software, so it stays out of the mean against native code.
    NoNativePeer,
    /// The main job, which is reported by itself.
    Headline,
    /// The same, at a size that takes QEMU about a minute.
    Long,
}

pub struct Workload {
    pub name: &'static str,
    pub role: Role,
    pub march: &'static str,
    /// A definition that steers QEMU's build round a weakness which would flatter us.
    pub qemu_define: Option<&'static str>,
    pub program: fn(&Bench) -> Program,
}

const fn workload(name: &'static str, role: Role, program: fn(&Bench) -> Program) -> Workload {
    Workload { name, role, march: "rv32imf", qemu_define: None, program }
}

pub const INTEGER: [Workload; 27] = [
    workload("coremark", Role::Tuning, |_| programs::coremark(COREMARK_ITERATIONS)),
    workload("dhrystone", Role::Tuning, |_| programs::dhrystone(2_000_000)),
    workload("lua", Role::Tuning, |_| lua(300)),
    workload("search", Role::Tuning, |_| own("search", 320)),
    workload("pointers", Role::Tuning, |_| own("pointers", 1200)),
    workload("division", Role::Tuning, |_| own("division", 10_000)),
    workload("calls", Role::Tuning, |_| own("calls", 100_000)),
    workload("sha256", Role::Tuning, |_| own("sha256", 600_000)),
    Workload { march: "rv32imafc", ..workload("compressed", Role::Tuning, |_| own("huffman", 200)) },
    workload("alignment", Role::Tuning, |_| own("alignment", 3000)),
    workload("lukewarm", Role::Tuning, |_| own("lukewarm", 4000)),
    workload("soft-double", Role::NoNativePeer, |_| own("soft_double", 1500)),
    Workload {
        qemu_define: Some("APART"),
        ..workload("data-beside-code", Role::Tuning, |_| own("beside_code", 12_000_000))
    },
    workload("sqlite", Role::Tuning, |_| programs::sqlite(4)),
    workload("littlefs", Role::Tuning, |_| programs::littlefs(40)),
    workload("zlib", Role::HeldOut, |_| programs::zlib(80)),
    workload("patterns", Role::HeldOut, |_| own("patterns", 25_000)),
    workload("routes", Role::HeldOut, |_| own("routes", 250)),
    workload("viterbi", Role::HeldOut, |_| own("viterbi", 800)),
    workload("records", Role::HeldOut, |_| own("records", 80)),
    workload("packets", Role::HeldOut, |_| own("packets", 120_000)),
    workload("zstd", Role::HeldOut, |_| programs::zstd(27)),
    workload("bzip2", Role::HeldOut, |_| programs::bzip2(20)),
    workload("queens", Role::HeldOut, |_| own("queens", 100)),
    workload("json", Role::HeldOut, |_| own("json", 15_000)),
    workload("bignum", Role::HeldOut, |_| own("bignum", 25_000)),
    workload("adpcm", Role::HeldOut, |_| own("adpcm", 1200)),
];

pub const FLOAT: [Workload; 6] = [
    workload("nbody-1024", Role::Headline, |bench| nbody(bench, 1024, 4)),
    Workload {
        march: "rv32imfd",
        ..workload("nbody-double", Role::Headline, |bench| nbody(bench, 1024, 4).define("GRAVITY_DOUBLE"))
    },
    workload("nbody-16384", Role::Long, |bench| nbody(bench, 16_384, 1)),
    workload("exact-floats", Role::Tuning, |_| own("signal", 400)),
    workload("fft", Role::Tuning, |_| own("fft", 1000)),
    workload("rays", Role::HeldOut, |_| own("rays", 220)),
];

pub fn source(file: &str) -> PathBuf {
    repository().join("benches/programs").join(file)
}

/// One of `benches/programs`.
pub fn own(name: &str, size: u32) -> Program {
    Program::new(name, [source(&format!("{name}.c"))]).define(format!("SIZE={size}"))
}

pub fn lua(size: u32) -> Program {
    let script = fs::read_to_string(source("mixed.lua")).expect("the Lua script");
    programs::lua(&format!("local SIZE = {size}\n{script}"))
}

/// The four arrays of a Plummer sphere, as the recipe's image holds them.
pub fn packed_model(bench: &Bench, bodies: u32) -> Vec<u8> {
    let sandbox = Sandbox::with_tickrv(&bench.tickrv);
    sandbox.tickrv(["model", "plummer", "-n", &bodies.to_string(), "--seed", "1", "-o", "model.txt"]).assert_success();
    sandbox.tickrv(["model", "convert", "model.txt", "-o", "model.bin"]).assert_success();
    sandbox.read("model.bin")
}

pub fn nbody(bench: &Bench, bodies: u32, evaluations: u32) -> Program {
    let packed = packed_model(bench, bodies);
    let model = cached("bodies", &packed, |folder| {
        let values: String =
            packed.as_chunks().0.iter().map(|&word| format!("{:e}f,", f32::from_le_bytes(word))).collect();
        let source = format!(
            "#include <gravity.h>\nconst int body_count = {bodies};\ngravity_real arrays[11 * {bodies}] = {{{values}}};\n"
        );
        fs::write(folder.join("model.c"), source).expect("a writable cache");
    });
    let mut program = own("nbody", evaluations);
    program.sources.extend([repository().join("firmware/nbody/gravity.c"), model.join("model.c")]);
    program.include(repository().join("firmware/nbody"))
}

/// Builds a guest program, and keeps it as `NAME.elf`.
pub fn guest(name: &str, program: &Program, march: &str, runtime: Runtime) -> PathBuf {
    keep(&program.build(&Target::guest(march, runtime), &FLAGS), &format!("{name}.elf"))
}

/// Builds a program for this processor, and keeps it as `NAME.native`.
pub fn native(name: &str, program: &Program) -> PathBuf {
    // The guest has fused multiply-add, and x86-64's baseline does not.
    #[cfg(target_arch = "x86_64")]
    let fused = is_x86_feature_detected!("fma").then_some("-mfma");
    #[cfg(not(target_arch = "x86_64"))]
    let fused = None;
    let flags: Vec<&str> = FLAGS.into_iter().chain(fused).collect();
    keep(&program.build(&Target::Host, &flags), &format!("{name}.native"))
}
