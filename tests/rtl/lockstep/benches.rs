//! Benches with the SystemVerilog module bound to their cores, and programs for them. The benchmark times them too.

use std::fs;
use std::path::{Path, PathBuf};

use tickrv_testkit::cache::{cached, fingerprint};
use tickrv_testkit::{Installation, Program, Runtime, Sandbox, Target, oracles};

use crate::rtl::{Design, folder, hex_words, verilate};

pub fn own(name: &str) -> PathBuf {
    folder().join("lockstep").join(name)
}

/// `replaced` are files that stand in for the design's own. With no installation, the RVFI port is left open.
pub fn bench(design: Design, replaced: &[PathBuf], installation: Option<&Installation>) -> PathBuf {
    let (mut files, defines, binding) = match design {
        Design::Picorv32 => (vec![own("picorv32_soc.v")], vec!["-DRISCV_FORMAL".to_owned()], "bind_picorv32.sv"),
        _ => {
            let files =
                ["bench_pkg", "bench", "answers", "ibex"].map(|name| folder().join(format!("benches/{name}.sv")));
            let reset = format!("-DRESET_ADDRESS=32'h{:x}", design.reset_address());
            (files.into(), vec!["-DRVFI".into(), "-DPARAMETERS=".into(), reset], "bind_ibex.sv")
        }
    };
    let mut options = defines;
    if let Some(installation) = installation {
        files.extend([installation.pkg_config(&["--variable=systemverilog"]).into(), own(binding)]);
        options.extend(["-LDFLAGS".into(), installation.pkg_config(&["--libs"])]);
    }
    files.extend_from_slice(replaced);
    let prints: Vec<u64> = files.iter().chain([&design.package()]).map(|file| fingerprint(file)).collect();
    let built = cached("lockstep-bench", (prints, &options, oracles::version("verilator")), |built| {
        let files = files.iter().map(|file| file.display().to_string());
        verilate(built, design, options.iter().cloned().chain(files));
    });
    built.join("Vbench")
}

/// Leaves `program`, with timer interrupts, in the sandbox as `image.hex`, and gives its ELF file.
pub fn load(design: Design, program: &Program, sandbox: &Sandbox) -> PathBuf {
    let (mut program, is_ibex) = (program.clone(), design == Design::Ibex);
    program.sources.push(if is_ibex { folder().join("guest/timed.c") } else { own("picorv32_ticks.S") });
    program.defines.extend(["COUNTER=0xb00".into(), "TIMER_PERIOD=1009".into()]);
    let target = Target::guest(if is_ibex { "rv32imac" } else { "rv32im" }, Runtime::Virt);
    let elf = program.build(&target, &["-O2", "-g", "-Wl,--wrap=main"]);
    sandbox.gnu("objcopy", [Path::new("-Obinary"), &elf, Path::new("image.bin")]).assert_success();
    let boot_code = if is_ibex { design.boot_code() } else { Vec::new() };
    sandbox.write("image.hex", hex_words(&[boot_code, fs::read(sandbox.path("image.bin")).unwrap()].concat()));
    elf
}

/// What the bench is run with, in that sandbox.
pub fn plusargs(design: Design, elf: &Path, options: &str) -> Vec<String> {
    let machine = (design == Design::Picorv32).then(|| format!("+tickrv_machine={}", own("picorv32.toml").display()));
    let program = format!("+tickrv_program={}", elf.display());
    ["+image=image.hex".into(), program, format!("+tickrv_options={options}")].into_iter().chain(machine).collect()
}
