//! What all GNU-style tools share, seen through objcopy.

use tickrv_testkit::{sandbox, tickrv_path};

use crate::{gnu_flat, link_sample, words};

#[test]
#[cfg(unix)]
fn a_link_named_for_a_tool_is_that_tool() {
    let sandbox = sandbox!();
    link_sample(&sandbox, 0x80, ":");
    let [objcopy, unknown] = ["objcopy", "gprof"].map(|tool| {
        let link = sandbox.path(format!("riscv32-unknown-elf-{tool}"));
        std::os::unix::fs::symlink(tickrv_path!(), &link).unwrap();
        sandbox.command(link)
    });
    objcopy.args(words("p.elf -Obinary out")).succeed();
    assert_eq!(sandbox.read("out"), gnu_flat(&sandbox));
    unknown.run().assert_status(1).assert_stderr_has("no `gprof`");
}

#[test]
fn tools_show_in_help_and_have_their_own() {
    let sandbox = sandbox!();
    sandbox.tickrv(["--help"]).assert_success().assert_stdout_has("objcopy");
    sandbox.tickrv(["help", "objcopy"]).assert_success().assert_stdout_has("--gap-fill");
    sandbox.tickrv(["objcopy", "--help"]).assert_success().assert_stdout_has("--gap-fill");
    sandbox.tickrv(["objcopy", "--version"]).assert_success().assert_stdout_has(env!("CARGO_PKG_VERSION"));
}

#[test]
fn arguments_come_from_nested_files() {
    let sandbox = sandbox!();
    link_sample(&sandbox, 0x80, ":");
    sandbox.write("outer", "\u{feff}-O binary\r\n@inner");
    sandbox.write("inner", "p.elf 'my ö.bin'");
    sandbox.tickrv(["objcopy", "@outer"]).assert_success();
    assert_eq!(sandbox.read("my ö.bin"), gnu_flat(&sandbox));
}

#[test]
fn every_error_is_status_1_and_changes_no_file() {
    let sandbox = sandbox!();
    link_sample(&sandbox, 0x80, ":");
    let elf = sandbox.read("p.elf");
    std::fs::hard_link(sandbox.path("p.elf"), sandbox.path("same.elf")).unwrap();
    sandbox.write("loop", "@loop @loop");
    sandbox.write("flags", "-O binary");
    for (line, cause) in [
        ("-O binary --frobnicate p.elf out", "--frobnicate"),
        ("-O coff p.elf out", "binary, ihex, srec, verilog"),
        ("-O binary --gap-fill 256 p.elf out", "too large"),
        ("-O verilog --verilog-data-width 32 p.elf out", "counts bytes"),
        ("p.elf out -O", "-O"),
        ("-O binary p.elf", "an output file"),
        ("-O binary missing.elf out", "missing.elf"),
        ("-O binary in.ld out", "-I binary"),
        ("-O binary in.o out", "both load at 0x0"),
        ("-O binary -j .text -R .t* p.elf out", "both -j and -R"),
        ("-O binary p.elf same.elf", "overwrite an input"),
        ("@flags p.elf flags", "overwrite an input"),
        ("-O binary p.elf no/such/out", "cannot write"),
        ("@loop", "name itself"),
    ] {
        sandbox.tickrv(words(&format!("objcopy {line}"))).assert_status(1).assert_stderr_has(cause);
        assert!(!sandbox.path("out").exists() && sandbox.read("p.elf") == elf, "{line}");
    }
}
