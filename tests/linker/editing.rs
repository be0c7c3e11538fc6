//! objcopy's changes to sections and symbols, beside GNU's.

use tickrv_testkit::{Sandbox, oracles};

use crate::inspection::{assert_none, written_difference};
use crate::{with_objects, words};

const PROGRAM: &str = "
    .globl _start, value, spare, hidden; .weak soft; .hidden hidden
    .type _start, @function
    _start: lw a0, value; li a7, 93; .Lnear: beqz a7, .Lnear; ecall
    helper: hidden: soft: ret
    .section .rodata; spare: .ascii \"0123456789abcdefghijklmn\"
    .data; .balign 4; value: .word 42, helper
    .bss; .zero 32
    .section .extra; .word 7";

fn program() -> Sandbox {
    let sandbox = with_objects(&[PROGRAM]);
    sandbox.write("s.ld", "SECTIONS { .text 0x10000 : { *(.text) } .rodata : { *(.rodata) } .data 0x20000 : AT(0x10100) { *(.data) } .bss : { *(.bss) } }");
    sandbox.gnu("ld", words("-melf32lriscv -T s.ld a.o"));
    sandbox.write("some-data.bin", "twelve bytes");
    sandbox.write("names", "# two\r\nvalue\r\nspare # and a note\r\n");
    sandbox.write("pairs", "value worth\nspare extra\n");
    sandbox
}

#[test]
fn elf_output_is_gnus_byte_for_byte() {
    let sandbox = program();
    let for_both = [
        "-S",
        "-g",
        "-X",
        "-x",
        "-R .extra",
        "-S -K _start",
        "-N spare",
        "-X --strip-unneeded-symbol spare --strip-unneeded-symbol value",
        "-L spare -W value",
        "-G _start",
        "--localize-hidden",
        "--globalize-symbol helper",
        "--weaken",
        "-w -L s* -L !soft",
        "--localize-symbols names",
        "--keep-global-symbols names",
        "--redefine-sym value=worth",
        "--redefine-syms pairs",
        "--prefix-symbols p_",
        "--add-symbol new=.text:4,global,function --add-symbol abs=5,local",
        "--rename-section .rodata=.flash",
        "--rename-section .extra=.more,readonly,contents,exclude",
        "--prefix-sections .p",
        "--prefix-alloc-sections .p",
        "--add-section .blob=some-data.bin",
        "--update-section .extra=some-data.bin",
        "--set-section-flags .extra=contents",
        "--set-section-alignment .extra=8",
        "--add-gnu-debuglink names",
        "--set-start 8 --change-start 2",
        "--only-keep-debug",
        "-g --keep-file-symbols",
        "-R .e* --keep-section .extra",
    ];
    let both = for_both.iter().flat_map(|flags| ["a.o", "a.out"].map(|file| format!("{flags} {file}")));
    let others = [
        "--remove-relocations .data a.o",
        "--set-section-flags .bss=alloc,load,contents a.o",
        "--change-section-vma .data=0x100 a.o",
        "-R .rodata a.o",
        "--change-addresses 0x1000 a.o",
        "--update-section .rodata=some-data.bin a.out",
        "--gap-fill 0xff a.out",
        "-I binary -O elf32-littleriscv -B riscv some-data.bin",
        "-I binary -O elf32-littleriscv --rename-section .data=.rodata,alloc,load,readonly,data,contents some-data.bin",
    ];
    let lines = both.chain(others.map(String::from));
    assert_none(lines.filter_map(|line| written_difference(&sandbox, &format!("objcopy {line} OUT"))));
}

#[test]
fn images_follow_the_changes() {
    let sandbox = program();
    let flags = [
        "-i 4 -b 0 -j .text",
        "-i4 -b3 -j .rodata",
        "--interleave=4 --byte 2 --interleave-width 2 -j .text",
        "-i 8 -b 1 -j .rodata",
        "--set-section-flags .bss=alloc,load,contents",
        "--set-section-flags .rodata=noload",
        "-j .extra --set-section-flags .extra=alloc,load",
        "--change-section-vma .data=0",
        "--change-section-address .data=0x10200",
        "--update-section .data=some-data.bin",
        "--add-section .blob=some-data.bin --set-section-flags .blob=alloc,load --change-section-address .blob=0x10300",
    ];
    let lines = flags
        .iter()
        .flat_map(|flags| ["binary", "ihex", "verilog"].map(|to| format!("objcopy -O {to} {flags} a.out OUT")));
    assert_none(lines.filter_map(|line| written_difference(&sandbox, &line)));
    assert_none(written_difference(&sandbox, "objcopy -O verilog -i 4 -b 1 a.out OUT"));
    // GNU's flat file puts only the first section at its divided address.
    sandbox.tickrv(words("objcopy -O binary -i 4 -b 1 a.out lane")).assert_success();
    sandbox.gnu("objcopy", words("-O binary a.out whole"));
    assert_eq!(sandbox.read("lane"), sandbox.read("whole").into_iter().skip(1).step_by(4).collect::<Vec<u8>>());
    assert_none(written_difference(&sandbox, "objcopy --dump-section .rodata=OUT a.out /dev/null"));
}

/// Segments are ours to choose here, so the judges are the image that they load, and QEMU.
#[test]
fn moved_sections_load_where_they_are_told() {
    let sandbox = program();
    for flags in [
        "--change-section-lma .data=0x30000",
        "-R .rodata",
        "-j .text -j .data",
        "--change-addresses 0x1000",
        "--change-section-address .rodata=0x18004",
        "--add-section .blob=some-data.bin --set-section-flags .blob=alloc,load --change-section-address .blob=0x40000",
    ] {
        sandbox.tickrv(words(&format!("objcopy {flags} a.out moved"))).assert_success();
        sandbox.gnu("objcopy", words(&format!("-O ihex {flags} a.out gnu.hex")));
        let bytes = |file| {
            let program = tickrv_image::Program::parse(file, sandbox.read(file)).unwrap();
            program
                .segments
                .iter()
                .flat_map(|it| (it.address..).zip(it.bytes.clone()))
                .filter(|it| it.1 != 0)
                .collect::<Vec<_>>()
        };
        assert_eq!(bytes("moved"), bytes("gnu.hex"), "{flags}");
        oracles::qemu_user(&sandbox.path("moved")).run().assert_status(42);
    }
}

#[test]
fn impossible_changes_are_refused() {
    let sandbox = program();
    let before = sandbox.read("a.o");
    for (flags, cause) in [
        ("-R .text", "`helper` would be removed, but `.data` refers to it"),
        ("--add-section .text=names", "already"),
        ("--update-section .bss=names", "no section `.bss` with contents"),
        ("--dump-section .text=a.o", "overwrite an input"),
        ("--set-section-flags .text=fast", "the flags are"),
        ("-i 4", "needs `--byte`"),
        ("-b 0", "give an output file"),
        ("-O binary", "give an output file"),
    ] {
        sandbox.tickrv(words(&format!("objcopy {flags} a.o"))).assert_status(1).assert_stderr_has(cause);
        assert_eq!(sandbox.read("a.o"), before);
    }
}
