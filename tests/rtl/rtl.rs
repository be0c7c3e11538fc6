//! The cores' RTL under Verilator: building each bench, and running an image on it.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tickrv_testkit::cache::{cached, fingerprint};
use tickrv_testkit::{Command, oracles, packages, repository};

const TIME_LIMIT: Duration = Duration::from_secs(1800);

/// From the reset address to the program. Ibex can start only 0x80 past a 256-byte boundary.
const BOOT_BYTES: u32 = 0x80;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Design {
    Cv32e40p,
    Ibex,
    Picorv32,
    Vexriscv(Variant),
}

/// As LiteX has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variant {
    Standard,
    Full,
    FullCfu,
    Lite,
    Min,
    Imac,
}

/// A design with its parameters, and the core file that claims to describe it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rtl {
    pub design: Design,
    pub parameters: &'static str,
    /// A built-in core, or a file in this repository.
    pub core: &'static str,
}

pub const CV32E40P: Rtl = Rtl { design: Design::Cv32e40p, parameters: ".FPU(1)", core: "cv32e40p" };
pub const IBEX: Rtl = Rtl { design: Design::Ibex, parameters: "", core: "ibex" };
pub const PICORV32: Rtl =
    Rtl { design: Design::Picorv32, parameters: ".ENABLE_MUL(1),.ENABLE_DIV(1),.BARREL_SHIFTER(1)", core: "picorv32" };

pub const PICORV32_C: Rtl =
    Rtl { parameters: ".ENABLE_MUL(1),.ENABLE_DIV(1),.COMPRESSED_ISA(1)", core: "picorv32-c", ..PICORV32 };

pub const CORES: [Rtl; 3] = [CV32E40P, IBEX, PICORV32];

const fn vexriscv(variant: Variant, core: &'static str) -> Rtl {
    Rtl { design: Design::Vexriscv(variant), parameters: "", core }
}

pub const VEXRISCV: Rtl = vexriscv(Variant::Standard, "vexriscv");
pub const VEXRISCV_FULL: Rtl = vexriscv(Variant::Full, "vexriscv-full");
pub const VEXRISCV_CFU: Rtl = vexriscv(Variant::FullCfu, "vexriscv-cfu");
pub const VEXRISCV_LITE: Rtl = vexriscv(Variant::Lite, "vexriscv-lite");
pub const VEXRISCV_MIN: Rtl = vexriscv(Variant::Min, "vexriscv-min");
pub const VEXRISCV_IMAC: Rtl = vexriscv(Variant::Imac, "vexriscv-imac");
pub const VEXRISCVS: [Rtl; 6] = [VEXRISCV, VEXRISCV_FULL, VEXRISCV_CFU, VEXRISCV_LITE, VEXRISCV_MIN, VEXRISCV_IMAC];

/// The size of the bench's memory.
pub const MEMORY_BYTES: u32 = 4 << 20;

/// The wait states of the first `slow_bytes` of the bench's memory. The rest has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Waits {
    pub fetch: u8,
    pub data: u8,
    pub slow_bytes: u32,
    /// For Wishbone: those of a cache line's later words, and whether the two ports share the bus.
    pub burst: Option<u8>,
    pub is_shared: bool,
}

impl Waits {
    pub const NONE: Self = Self::everywhere(0, 0);

    pub const fn everywhere(fetch: u8, data: u8) -> Self {
        Self { fetch, data, slow_bytes: MEMORY_BYTES, burst: None, is_shared: false }
    }
}

pub const WAITS: [Waits; 4] =
    [Waits::everywhere(0, 1), Waits::everywhere(0, 3), Waits::everywhere(1, 1), Waits::everywhere(3, 3)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// An instruction begins to execute, so many cycles after the first did.
    Start { pc: u32, cycle: u32 },
    /// Registers from 32 on are floats. Only the writes to one register come in the order of their instructions.
    Write { register: u8, value: u32 },
}

/// What a whole run comes to, on the RTL or on tickrv.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Totals {
    pub status: u64,
    pub output: String,
    pub cycles: u64,
}

/// In a packed trace, the tag of a start. Any other is a register.
const START: u8 = u8::MAX;

pub fn folder() -> PathBuf {
    repository().join("tests/rtl")
}

/// Builds `Vbench` in the folder `built`, with the top module `bench`. Our own files must draw no warning. A file among
/// `arguments` takes the place of the design's of that name.
pub fn verilate(built: &Path, design: Design, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) {
    // The wrappers leave unused ports open, and each is a module `hart` in a file named for its core.
    let waived =
        ["BLKANDNBLK", "PINMISSING", "UNUSEDSIGNAL", "DECLFILENAME", "TIMESCALEMOD", "UNOPTFLAT", "SYNCASYNCNET"];
    let (ours, arguments): (_, Vec<OsString>) =
        (folder().join("benches"), arguments.into_iter().map(|it| it.as_ref().into()).collect());
    let is_replaced =
        |own: &Path| own.is_file() && arguments.iter().any(|it| Path::new(it).file_name() == own.file_name());
    let outcome = Command::new("verilator")
        .args(["--cc", "--exe", "--build", "-O3", "--no-timing", "--Mdir", ".", "--top-module", "bench"])
        .args(["-MAKEFLAGS", "OPT_FAST=-O1", "-Wall", "-Wno-fatal"])
        .args(waived.map(|warning| format!("-Wno-{warning}")))
        .arg(ours.join("main.cpp"))
        .args(design.arguments().into_iter().filter(|own| !is_replaced(own.as_ref())))
        .args(&arguments)
        .dir(built)
        .time_limit(TIME_LIMIT)
        .succeed();
    let (messages, ours) = (outcome.stderr(), format!(": {}", ours.display()));
    let warnings: Vec<&str> = messages.lines().filter(|line| line.starts_with('%') && line.contains(&ours)).collect();
    assert!(warnings.is_empty(), "{}", warnings.join("\n"));
}

impl Design {
    /// Ibex has only `mcycle`, and PicoRV32 only `cycle`.
    pub fn counter(self) -> u16 {
        if self == Self::Picorv32 { 0xc00 } else { 0xb00 }
    }

    /// VexRiscv caches no data from 0x8000_0000 on.
    pub fn program_address(self) -> u32 {
        if let Self::Vexriscv(_) = self { 0x4000_0000 } else { 0x8000_0000 }
    }

    pub fn reset_address(self) -> u32 {
        self.program_address() - BOOT_BYTES
    }

    pub fn has_compressed(self) -> bool {
        matches!(self, Self::Cv32e40p | Self::Ibex | Self::Vexriscv(Variant::Imac))
    }

    /// The boot code: a jump to the program, which on CV32E40P first lets the counters run.
    pub fn boot_code(self) -> Vec<u8> {
        let start_counters = 0x3200_5073; // csrwi mcountinhibit, 0
        let mut words: Vec<u32> = if self == Self::Cv32e40p { vec![start_counters] } else { vec![] };
        let distance = BOOT_BYTES - 4 * words.len() as u32;
        words.push(distance << 20 | 0x6f); // j
        words.resize((BOOT_BYTES / 4) as usize, 0);
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    pub fn package(self) -> PathBuf {
        match self {
            Self::Cv32e40p => packages::cv32e40p(),
            Self::Ibex => packages::ibex(),
            Self::Picorv32 => packages::picorv32(),
            Self::Vexriscv(_) => packages::vexriscv(),
        }
    }

    /// What Verilator must be told to find the design, unmodified.
    fn arguments(self) -> Vec<String> {
        let package = self.package();
        let path = |name: &str| package.join(name).display().to_string();
        match self {
            Self::Cv32e40p => {
                let manifest = fs::read_to_string(path("cv32e40p_fpu_manifest.flist")).unwrap();
                let wanted =
                    |line: &&str| line.contains("${") && !line.contains("tb_wrapper") && !line.contains("tracer");
                manifest.lines().filter(wanted).map(|line| line.replace("${DESIGN_RTL_DIR}", &path("rtl"))).collect()
            }
            Self::Ibex => {
                let (wrappers, primitives) = ("dv/uvm/core_ibex/common/prim", "vendor/lowrisc_ip/ip/prim/rtl");
                let (generic, macros) = ("vendor/lowrisc_ip/ip/prim_generic/rtl", "vendor/lowrisc_ip/dv/sv/dv_utils");
                let folders = ["rtl", wrappers, primitives, generic, macros].map(|name| format!("-I{}", path(name)));
                let names = ["ram_1p", "ram_2p", "secded", "util", "mubi", "count", "cipher"];
                let packages = names.map(|name| path(&format!("{primitives}/prim_{name}_pkg.sv")));
                let rest = [path(&format!("{wrappers}/prim_pkg.sv")), path("rtl/ibex_pkg.sv"), "-DSYNTHESIS".into()];
                folders.into_iter().chain(packages).chain(rest).collect()
            }
            Self::Picorv32 => vec![path("picorv32.v")],
            Self::Vexriscv(variant) => {
                let (file, define) = match variant {
                    Variant::Standard => ("VexRiscv.v", None),
                    Variant::Full => ("VexRiscv_Full.v", Some("-DCOUNTS_IN_RESET")),
                    Variant::FullCfu => ("VexRiscv_FullCfu.v", None),
                    Variant::Lite => ("VexRiscv_Lite.v", None),
                    Variant::Min => ("VexRiscv_Min.v", None),
                    Variant::Imac => ("VexRiscv_IMAC.v", Some("-DCOUNTS_IN_RESET")),
                };
                [path(file)].into_iter().chain(["-DWISHBONE"].into_iter().chain(define).map(String::from)).collect()
            }
        }
    }
}

impl Rtl {
    pub fn has_compressed(&self) -> bool {
        self.design.has_compressed() || *self == PICORV32_C
    }

    pub fn bench(&self) -> PathBuf {
        let cfu = (*self == VEXRISCV_CFU).then(|| folder().join("coprocessor/cfu.sv"));
        self.bench_with(cfu.as_slice())
    }

    /// With the files of a module `coprocessor`, if there are any.
    pub fn bench_with(&self, coprocessor: &[PathBuf]) -> PathBuf {
        let design = format!("{:?}", self.design).to_lowercase();
        let name = design.split('(').next().unwrap();
        let files = ["bench_pkg", "bench", "answers", name].map(|file| folder().join(format!("benches/{file}.sv")));
        let files = [coprocessor, &files].concat();
        let prints: Vec<_> = files.iter().map(|file| fingerprint(file)).collect();
        let sources = (prints, fingerprint(&self.design.package()));
        let variant = if let Design::Vexriscv(_) = self.design { &design } else { self.parameters };
        let key = (sources, variant, fingerprint(&folder().join("benches/main.cpp")), oracles::version("verilator"));
        let built = cached(&format!("bench-{name}"), key, |built| {
            let mut defines = vec![format!("-DPARAMETERS={}", self.parameters)];
            defines.push(format!("-DRESET_ADDRESS=32'h{:x}", self.design.reset_address()));
            defines.extend(coprocessor.first().map(|_| "-DCOPROCESSOR".to_owned()));
            verilate(
                built,
                self.design,
                files.iter().map(|file| file.as_os_str()).chain(defines.iter().map(OsStr::new)),
            );
        });
        built.join("Vbench")
    }

    /// The bench, set to run `image` in `folder`.
    pub fn command(&self, image: &[u8], waits: Waits, folder: &Path) -> Command {
        command(&self.bench(), image, waits, folder)
    }

    /// Runs an image that begins at the reset address, or recalls having done so.
    pub fn run(&self, image: &[u8], waits: Waits) -> Run {
        Run(cached("rtl-run", (fingerprint(&self.bench()), image, waits), |folder| {
            let outcome = self.command(image, waits, folder).arg("+trace=trace.txt").succeed();
            fs::write(folder.join("output"), outcome.stdout()).unwrap();
            fs::write(folder.join("trace"), pack(&fs::read_to_string(folder.join("trace.txt")).unwrap())).unwrap();
            fs::remove_file(folder.join("trace.txt")).unwrap();
        }))
    }

    /// As [`Self::run`], with no trace. A core that halts is reset, and keeps its registers.
    pub fn run_with_restarts(&self, image: &[u8]) -> Totals {
        let run = cached("rtl-restarts", (fingerprint(&self.bench()), image), |folder| {
            let outcome = self.command(image, Waits::NONE, folder).arg("+restart").succeed();
            fs::write(folder.join("output"), outcome.stdout()).unwrap();
        });
        Run(run).totals()
    }
}

pub fn command(bench: &Path, image: &[u8], waits: Waits, folder: &Path) -> Command {
    fs::write(folder.join("image.hex"), hex_words(image)).unwrap();
    Command::new(bench)
        .args(["+image=image.hex", &format!("+fetch_wait={}", waits.fetch), &format!("+data_wait={}", waits.data)])
        .arg(format!("+slow_bytes={}", waits.slow_bytes))
        .args(waits.burst.map(|burst| format!("+burst_wait={burst}")))
        .args(waits.is_shared.then_some("+shared_bus"))
        .dir(folder)
        .time_limit(TIME_LIMIT)
}

/// For `$readmemh`.
pub fn hex_words(image: &[u8]) -> String {
    let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
    image.chunks(4).map(|bytes| format!("{:x}\n", word(bytes))).collect()
}

/// Nine bytes an event: a tag and two words.
fn pack(trace: &str) -> Vec<u8> {
    let event = |line: &str| {
        let (first, second) = line[2..].split_once(' ').unwrap();
        let [first, second] = [first, second].map(|field| u32::from_str_radix(field, 16).unwrap());
        let tag = if line.starts_with('s') { START } else { first as u8 };
        [tag].into_iter().chain(first.to_le_bytes()).chain(second.to_le_bytes())
    };
    trace.lines().flat_map(event).collect()
}

pub fn totals(stdout: &str) -> Totals {
    let (output, ending) = stdout.rsplit_once("\nend ").expect("the bench's last line");
    let numbers: Vec<u64> = ending.split_whitespace().map_while(|field| field.parse().ok()).collect();
    Totals { status: numbers[0], output: output.to_owned(), cycles: numbers[2] }
}

/// A finished run, in the cache.
pub struct Run(PathBuf);

impl Run {
    pub fn totals(&self) -> Totals {
        totals(&fs::read_to_string(self.0.join("output")).unwrap())
    }

    pub fn events(&self) -> Vec<Event> {
        let event = |bytes: &[u8]| {
            let [first, second] = [1, 5].map(|at| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()));
            match bytes[0] {
                START => Event::Start { pc: first, cycle: second },
                register => Event::Write { register, value: second },
            }
        };
        fs::read(self.0.join("trace")).unwrap().chunks_exact(9).map(event).collect()
    }
}
