//! Other people's projects, built unchanged through prefixed links. Each must print what GCC's build prints.

use std::path::Path;

use tickrv_testkit::cache::{cached, fingerprint};
use tickrv_testkit::{Command, oracles, packages, repository, thorough};

use crate::toolchain::{PREFIX, Toolchain};

fn copy(toolchain: &Toolchain, project: &Path) {
    toolchain.command("cp").arg("-R").arg(project.join(".")).arg(".").succeed();
}

/// Without the lines that hold any of `words`, which tell of time or size.
fn without(text: &str, words: &[&str]) -> String {
    text.split_inclusive('\n').filter(|line| !words.iter().any(|word| line.contains(word))).collect()
}

#[test]
fn picorv32s_firmware_runs_on_its_rtl() {
    let project = packages::picorv32();
    let bench = cached("picorv32-testbench", (fingerprint(&project), oracles::version("verilator")), |folder| {
        Command::new("cp").arg("-R").arg(project.join(".")).arg(folder).succeed();
        let make = Command::new("make").args(["testbench_verilator", "VERILATOR=verilator --no-timing -Wno-fatal"]);
        make.dir(folder).time_limit(std::time::Duration::from_secs(1800)).succeed();
    });
    let output = Toolchain::agree_on(|toolchain| {
        copy(toolchain, &project);
        toolchain.shell(&format!("make firmware/firmware.hex TOOLCHAIN_PREFIX={PREFIX}"));
        let output = toolchain.command(bench.join("testbench_verilator")).succeed().stdout();
        without(&output, &["counter", "CPI", "Number of", "after", "EBREAK instruction at", "pc ", " x1", " x2", " x3"])
    });
    assert!(output.contains("ALL TESTS PASSED") && output.contains("checksum: 1772A48F OK"), "{output}");
}

#[test]
fn picosocs_firmware_runs_on_its_rtl() {
    let (project, top) = (packages::picorv32(), repository().join("tests/build/projects/picosoc.sv"));
    let key = (fingerprint(&project), fingerprint(&top), oracles::version("verilator"));
    let bench = cached("picosoc-bench", key, |folder| {
        let sources = ["picosoc/picosoc.v", "picosoc/spimemio.v", "picosoc/simpleuart.v", "picorv32.v"];
        Command::new("verilator")
            .args("--cc --exe --build --no-timing -Wno-fatal -Wno-lint --Mdir . --top-module bench".split(' '))
            .args([&top, &repository().join("tests/rtl/benches/main.cpp")])
            .args(sources.map(|name| project.join(name)))
            .dir(folder)
            .time_limit(std::time::Duration::from_secs(1800))
            .succeed();
    });
    let output = Toolchain::agree_on(|toolchain| {
        copy(toolchain, &project.join("picosoc"));
        toolchain.shell(&format!("make hx8kdemo_fw.hex hx8kdemo_fw.bin icebreaker_fw.hex CROSS={PREFIX}"));
        toolchain.command(bench.join("Vbench")).succeed().stdout()
    });
    assert!(output.contains("Total memory: 0 KiB") && output.contains("Command> "), "{output}");
}

#[test]
fn cmake_finds_the_same_features_for_zlib_ng_which_packs_the_same_bytes() {
    let project = packages::zlib().with_file_name("zlib-ng");
    let output = Toolchain::agree_on(|toolchain| {
        toolchain.sandbox.write("a.c", include_str!("projects/on_zlib_ng.c"));
        let flags = "-march=rv32imac -mabi=ilp32 --specs=picolibc.specs --oslib=semihost --crt0=hosted";
        let memory = "-Wl,--defsym=__flash=0x80000000,--defsym=__flash_size=2M,\
                      --defsym=__ram=0x80200000,--defsym=__ram_size=4M";
        toolchain.shell(&format!(
            "CC=${{CROSS}}gcc CFLAGS='{flags}' cmake -S '{}' -B out -DCMAKE_SYSTEM_NAME=Generic \
                -DCMAKE_SYSTEM_PROCESSOR=riscv32 -DCMAKE_INSTALL_PREFIX=$PWD/root -DBUILD_TESTING=OFF -DBUILD_SHARED_LIBS=OFF
            cmake --build out; cmake --install out
            ${{CROSS}}gcc {flags} {memory} -O2 -Iroot/include a.c -Lroot/lib -lz-ng",
            project.display()
        ));
        toolchain.shell("grep ^HAVE_ out/CMakeCache.txt")
            + &toolchain.sandbox.tickrv(["run", "a.out"]).assert_success().stdout()
    });
    assert!(output.contains("HAVE_BUILTIN_CTZ:INTERNAL=1") && output.contains("level 9: "), "{output}");
}

#[test]
fn litex_builds_its_bios_and_demo_with_its_own_picolibc() {
    if !thorough() {
        return;
    }
    let output = Toolchain::agree_on(|toolchain| {
        // LiteX writes into its picolibc's sources.
        toolchain.command("cp").arg("-R").arg(packages::litex()).arg("litex").succeed();
        let meson = packages::meson().display().to_string();
        toolchain.shell(&format!(
            "export PYTHONPATH=$PWD/litex:{meson} PATH=$PWD/litex/bin:{meson}/bin:$PATH
            litex_soc_gen --cpu-type vexriscv --integrated-rom-size 0x20000 --integrated-main-ram-size 0x10000 \\
                --no-compile-gateware --output-dir out
            litex_bare_metal_demo --build-path=out --with-cxx"
        ));
        let sandbox = &toolchain.sandbox;
        sandbox.write("soc.toml", include_str!("projects/litex.toml"));
        let run = |program: &str, commands: &str, last_words: &str| {
            let words = ["run", "--machine", "soc.toml", "--max-cycles", "2e9", "--until", last_words, program];
            sandbox.tickrv_command().args(words).stdin(commands).succeed().stdout()
        };
        let commands = "help\nmem_write 0x40000000 0x64636261 9\nmem_read 0x40000000 40\ncrc 0x40000000 36\nlast\n";
        let bios = run("out/software/bios/bios.bin", commands, "Command not found");
        let demo = run("demo/demo.elf", "helloc\nhellocpp\n", "C++: Hello, world!");
        without(&(bios + &demo), &["built ", "CRC passed", "speed", "ROM:"])
    });
    assert!(output.contains("Memtest OK") && output.contains("abcdabcd"), "{output}");
}

#[test]
fn newlib_builds_and_serves_a_program() {
    if !thorough() {
        return;
    }
    let output = Toolchain::agree_on(|toolchain| {
        toolchain.sandbox.write("a.c", include_str!("projects/on_newlib.c"));
        let (target, flags) = (PREFIX.trim_end_matches('-'), "-O2 -march=rv32imac -mabi=ilp32");
        toolchain.shell(&format!(
            "tar -xf /usr/src/newlib/newlib-*.tar.xz; mkdir build; cd build
            ../newlib-*/configure --target={target} --disable-multilib --prefix=$PWD/../root CFLAGS_FOR_TARGET='{flags}'
            make -j2 MAKEINFO=true; make install MAKEINFO=true; cd ..
            ${{CROSS}}gcc {flags} -B root/{target}/lib -isystem root/{target}/include a.c -lm"
        ));
        toolchain.sandbox.tickrv(["run", "a.out", "word"]).assert_status(2).stdout()
    });
    assert!(output.starts_with("newlib 3."), "{output}");
}
