//! A Makefile as firmware projects have them, written for GCC, run with `CC="tickrv cc"`.

use tickrv_testkit::{sandbox, tickrv_path};

use crate::cache_folder;

const MAKEFILE: &str = "\
CC = riscv32-unknown-elf-gcc
ARCH = -march=rv32imac_zicsr -mabi=ilp32 -mcmodel=medany
CFLAGS = $(ARCH) -std=gnu11 -Os -g3 -Wall -Wextra -Werror -ffreestanding -fno-common -ffunction-sections \\
    -fdata-sections -Iinclude -DGREETING='\"hello, board\"' -MMD -MP
LDFLAGS = $(ARCH) -nostartfiles -nostdlib -T build/link.ld -Wl,--gc-sections,-Map=build/firmware.map

build/firmware.elf: build/start.o build/main.o build/libuart.a build/link.ld
\t$(CC) $(LDFLAGS) $(filter %.o,$^) -Lbuild -luart -lgcc -o $@
build/libuart.a: build/uart.o
\t$(AR) rcs $@ $^
build/link.ld: link.ld.in | build
\t$(CC) -E -P -x c -Iinclude $< -o $@
build/%.o: %.c | build
\t$(CC) $(CFLAGS) -c $< -o $@
build/%.o: %.S | build
\t$(CC) $(CFLAGS) -c $< -o $@
build:
\tmkdir $@
-include $(wildcard build/*.d)
";

const FILES: [(&str, &str); 7] = [
    ("Makefile", MAKEFILE),
    ("include/board.h", "#define RAM 0x80000000\n#define UART 0x10000000\n#define FINISHER 0x100000\n"),
    ("include/uart.h", "#include <stdint.h>\nvoid print(const char *text, uint64_t number);\n"),
    (
        "link.ld.in",
        "#include \"board.h\"
        ENTRY(_start)
        SECTIONS {
            . = RAM;
            .text : { KEEP(*(.text.start)) *(.text*) *(.rodata*) }
            .data : { __global_pointer$ = . + 0x800; *(.srodata*) *(.sdata*) *(.data*) *(.sbss*) *(.bss*) }
            stack_top = ALIGN(16) + 4K;
        }",
    ),
    (
        "start.S",
        "#include \"board.h\"
        .section .text.start, \"ax\"
        .globl _start
        _start:
            .option push
            .option norelax
            la gp, __global_pointer$
            .option pop
            la sp, stack_top # the script's symbol
            call main
            li t0, FINISHER
            sw a0, 0(t0)
        ",
    ),
    (
        "main.c",
        "#include \"uart.h\"\nint shift = 40;\nint main(void) { print(GREETING, 1ULL << shift); return 0x5555; }",
    ),
    (
        "uart.c",
        "#include \"board.h\"
        #include \"uart.h\"
        static void put(char byte) { *(volatile uint8_t *)UART = byte; }
        static void decimal(uint64_t number) { if (number > 9) decimal(number / 10); put('0' + number % 10); }
        void print(const char *text, uint64_t number) { while (*text) put(*text++); put(' '); decimal(number); }
        void unused(void) { put('?'); }",
    ),
];

#[test]
fn a_makefile_for_gcc_builds_and_tracks_its_headers() {
    let sandbox = sandbox!();
    FILES.iter().for_each(|(name, text)| _ = sandbox.write(name, text));
    let path = format!("{}:{}", tickrv_path!().parent().unwrap().display(), std::env::var("PATH").unwrap());
    let make = |args: &[&str]| {
        let make = sandbox.command("make").env("PATH", &path).env("TICKRV_CACHE_DIR", cache_folder());
        make.env("MAKEFLAGS", "").args(["CC=tickrv cc", "AR=tickrv ar"]).args(args).succeed()
    };
    assert_eq!(make(&[]).stderr(), "");
    sandbox.tickrv(["run", "build/firmware.elf"]).assert_success().assert_stdout("hello, board 1099511627776");
    assert!(sandbox.text("build/firmware.map").contains("libuart.a(uart.o)"));
    let symbols = sandbox.gnu("nm", ["build/firmware.elf"]).stdout();
    assert!(symbols.contains(" print\n") && !symbols.contains("unused"), "{symbols}");

    make(&["--question"]);
    let commands = make(&["--what-if", "include/board.h"]).stdout();
    let rebuilt = ["start.S", "uart.c", "main.c"].map(|source| commands.contains(&format!("-c {source}")));
    assert_eq!(rebuilt, [true, true, false], "{commands}");
}
