//! Loaders, `tickrv objcopy` and `tickrv image`, judged by GNU's tools and Icarus Verilog.

mod loaders;
mod memory_images;
mod objcopy;
mod tool_frame;

use tickrv_testkit::Sandbox;

/// Assembles `source` and links it under `script` with GNU's tools, as `p.elf`.
fn link(sandbox: &Sandbox, source: &str, script: &str, flags: &str) {
    sandbox.write("in.s", format!("{source}\n"));
    sandbox.write("in.ld", script);
    sandbox.gnu("as", ["-march=rv32imf", "-g", "in.s", "-o", "in.o"]);
    sandbox.gnu("ld", words(&format!("-m elf32lriscv {flags} -T in.ld in.o -o p.elf")));
}

const SAMPLE: &str = "
    .globl _start
    .type helper, @function
_start: li a0, 1
1:      j 1b
helper: addi a0, a0, 1
.Lmid:  ret
    .size helper, . - helper
    .section .rodata
table:  .byte 1, 2, 3, 4, 5
    .data
    .balign 16
value:  .word 0x11223344
    .section .sdata, \"aw\"
small:  .byte 0xaa, 0xbb, 0xcc
    .bss
    .balign 4
zeros:  .space 64";

/// Links [`SAMPLE`] as `p.elf`. `data` is the script's text between `.data` and its `{`.
fn link_sample(sandbox: &Sandbox, text: u32, data: &str) {
    let script = format!(
        "ENTRY(_start) SECTIONS {{ . = {text:#x}; .text : {{ *(.text) }} .rodata : {{ *(.rodata) }}
            .data {data} {{ *(.data) }} .sdata : {{ *(.sdata) }} .bss : {{ *(.bss) }} }}"
    );
    link(sandbox, SAMPLE, &script, "");
}

/// GNU's flat image of `p.elf`.
fn gnu_flat(sandbox: &Sandbox) -> Vec<u8> {
    sandbox.gnu("objcopy", ["-O", "binary", "p.elf", "p.bin"]);
    sandbox.read("p.bin")
}

/// A command line whose words hold no spaces.
fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}
