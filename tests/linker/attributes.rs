//! `.riscv.attributes`, merged by the psABI's policies.

use tickrv_image::attributes::{self, Attribute, TAGS_PRIV_SPEC};
use tickrv_testkit::{Sandbox, sandbox};

use crate::{assert_links_as_gnu, assert_refused, ld, with_objects, words};

/// Of `a.out`; 0 if it is absent.
fn attribute(sandbox: &Sandbox, tag: u64) -> u64 {
    let elf = tickrv_image::ElfFile::parse(sandbox.read("a.out")).unwrap();
    let mut all = attributes::read(elf.contents(elf.section(".riscv.attributes").unwrap()));
    all.find_map(|it| if let (true, Attribute::Number(number)) = (it.0 == tag, it.1) { Some(number) } else { None })
        .unwrap_or(0)
}

#[test]
fn each_pair_of_values_merges_or_conflicts() {
    let stack = [(0, 16, Ok(16)), (16, 16, Ok(16)), (4, 16, Err("aligns the stack to 4 bytes"))];
    let atomics = [(0, 3, Ok(3)), (1, 2, Ok(1)), (2, 3, Ok(3)), (1, 3, Err("the atomic ABI A6C"))];
    let x3 = [(0, 1, Ok(1)), (0, 2, Ok(2)), (3, 3, Ok(3)), (1, 2, Err("shadow stack")), (0, 3, Err("a temporary"))];
    for (tag, cases) in [(4, &stack[..]), (6, &[(0, 1, Ok(1))]), (14, &atomics), (16, &x3)] {
        for &(a, b, expected) in cases {
            let sources = [a, b].map(|value| format!(".attribute {tag}, {value}; nop"));
            let sandbox = with_objects(&[&sources[0], &sources[1]]);
            for files in ["-e 0 a.o b.o", "-e 0 b.o a.o"] {
                match expected {
                    Ok(value) => {
                        ld(&sandbox, files).assert_success();
                        assert_eq!(attribute(&sandbox, tag), value, "tag {tag}: {a} and {b}");
                    }
                    Err(cause) => {
                        assert_refused(&sandbox, files, &[cause, "a.o", "b.o"]);
                        ld(&sandbox, &format!("--no-warn-mismatch {files}")).assert_success();
                    }
                }
            }
        }
    }
}

#[test]
fn the_privileged_version_is_one_objects() {
    let sandbox =
        with_objects(&[".attribute 8, 1; .attribute 10, 9; .attribute 12, 1", ".attribute 8, 1; .attribute 10, 11"]);
    ld(&sandbox, "-e 0 a.o b.o").assert_success();
    assert_eq!(TAGS_PRIV_SPEC.map(|tag| attribute(&sandbox, tag)), [1, 11, 0]);
}

#[test]
fn gp_is_left_alone_when_x3_has_another_use() {
    for usage in 0..4 {
        let source = format!(".attribute 16, {usage}; lw a0, value; .data; .zero 64; value: .word 1");
        let sandbox = with_objects(&[&source]);
        ld(&sandbox, "-e 0 a.o").assert_success();
        assert_eq!(sandbox.gnu("objdump", ["-d", "a.out"]).stdout().contains("(gp)"), usage <= 1, "{usage}");
    }
}

#[test]
fn a_rule_for_every_section_takes_each_objects_attributes() {
    let sandbox = with_objects(&["nop; .data; .word 1", "ret"]);
    sandbox.write("s.ld", "SECTIONS { .image 0x100 : { *(.text) *(*) } }");
    assert_links_as_gnu(&sandbox, "-e 0 -T s.ld a.o b.o");
}

#[test]
fn isas_and_abis_mix_only_where_one_core_could_run_both() {
    let cases = [
        ("rv32gc", "rv32imf", Err("ilp32d")),
        ("rv32e", "rv32i", Err("ilp32e")),
        ("rv32if -mabi=ilp32", "rv32i_zfinx", Err("`zfinx`")),
        ("rv32gc", "rv32ifd_zcmp", Err("includes `zcd`")),
        ("rv32ec", "rv32e_zfinx", Ok("rv32ec_zicsr_zfinx")),
        ("rv32ec", "rv32im -mabi=ilp32e", Ok("rv32imc_zmmul")),
        ("rv32ic", "rv32ifd_zcmp -mabi=ilp32", Ok("rv32ifd_zicsr_zca_zcmp")),
        ("rv32e_zfinx", "data", Ok("rv32e_zicsr_zfinx")),
        ("rv32e", "data", Ok("rv32e")),
    ];
    for (a, b, expected) in cases {
        let sandbox = sandbox!();
        for (name, target) in [("a", a), ("b", b)] {
            let (text, march) = if target == "data" { (".data; .word 1\n", "rv32imf") } else { ("nop\n", target) };
            sandbox.write("a.s", text);
            sandbox.tickrv(words(&format!("as -march={march} a.s -o {name}.o"))).assert_success();
        }
        for files in ["-e 0 a.o b.o", "-e 0 b.o a.o"] {
            let Ok(merged) = expected.inspect_err(|cause| assert_refused(&sandbox, files, &[cause, "a.o", "b.o"]))
            else {
                continue;
            };
            ld(&sandbox, files).assert_success();
            let elf = tickrv_image::ElfFile::parse(sandbox.read("a.out")).unwrap();
            let arch: tickrv_isa::Arch = elf.arch().unwrap().parse().unwrap();
            assert_eq!(arch.without_versions().to_string(), merged);
        }
    }
}

#[test]
fn zca_alone_lets_calls_become_halfwords_as_with_lld() {
    let sandbox = sandbox!();
    sandbox.write("a.s", ".globl _start; _start: call f; tail f; .balign 16; f: cm.push {ra}, -16; call _start\n");
    sandbox.tickrv(words("as -march=rv32e_zcmp a.s -o a.o")).assert_success();
    ld(&sandbox, "-Ttext=0x1000 a.o -o our.elf").assert_success();
    sandbox.command("ld.lld-19").args(words("-Ttext=0x1000 a.o -o lld.elf")).succeed();
    let [ours, theirs] = ["our.elf", "lld.elf"].map(|elf| {
        sandbox.gnu("objcopy", ["-O", "binary", "-j", ".text", elf, "image"]);
        sandbox.read("image")[..20].to_vec()
    });
    assert_eq!(ours, theirs);
    assert_eq!(ours[16..18], 0xb842u16.to_le_bytes());
}
