//! Custom instructions, from a description.

use tickrv_testkit::{Sandbox, sandbox};

use crate::{gnu, linked_text, tickrv};

const DESCRIPTION: &str = "extension xacme 1.2
    operand small unsigned 26..25
    operand biased unsigned 29..27 bias 4
    operand far signed 31..25 scale 4
    operand near relative 31..25 scale 2
    csr acme_mode 0x7c0
    insn ac.mix rd, rs1, small, rs2, biased {
        encoding 31..30=0 14..12=7 6..2=0x1e 1..0=3
        rd = (rs1 << small) + (rs2 << biased)
    }
    insn ac.scale frd, far(rs1) {
        encoding 24..20=0 14..12=1 6..2=0x02 1..0=3
        frd = rs1 + far
    }
    insn ac.skip rs1, near {
        encoding 24..20=0 14..7=0 6..2=0x0a 1..0=3
    }
    insn ac.twice c_low {
        encoding 15..13=4 12..5=0 1..0=0
        c_low = c_low + c_low
    }";

const STATEMENTS: [&str; 6] = [
    "ac.mix\ta0,a1,3,a2,11",
    "ac.mix\tzero,t6,0,t6,4",
    "ac.scale\tfa0,-256(sp)",
    "ac.skip\ta0,0 <start>",
    "csrr\ta0,acme_mode",
    "ac.twice\ta5",
];

fn with_description() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("xacme.isa", DESCRIPTION);
    sandbox
}

#[test]
fn they_assemble_to_their_fields_and_disassemble_back() {
    let sandbox = with_description();
    sandbox.write("a.s", format!("start:\n{}\n", STATEMENTS.join("\n").replace("0 <start>", "start")));
    tickrv(&sandbox, "as --extension xacme.isa -march=rv32imfc a.s -o a.o").assert_success();
    let fields = ".insn r 0x7b, 7, 7 << 2 | 3, a0, a1, a2; .insn r 0x7b, 7, 0, zero, t6, t6
        .insn r 0x0b, 1, 0x40, fa0, sp, x0; .insn r 0x2b, 0, 0x7a, x0, a0, x0; csrr a0, 0x7c0; .insn 0x801c\n";
    sandbox.write("fields.s", fields);
    gnu(&sandbox, "as -march=rv32imfc fields.s -o fields.o");
    assert_eq!(linked_text(&sandbox, "a.o"), linked_text(&sandbox, "fields.o"));

    let listing = tickrv(&sandbox, "objdump -d --extension xacme.isa a.o").assert_success().stdout();
    assert_eq!(listing.lines().filter_map(|line| line.splitn(3, '\t').nth(2)).collect::<Vec<_>>(), STATEMENTS);
    tickrv(&sandbox, "objdump -d a.o").assert_success().assert_stdout_has(".4byte\t0x3ec5f57b");
}

#[test]
fn an_operand_out_of_range_is_an_error() {
    let sandbox = with_description();
    for (statement, message) in [
        ("ac.mix a0, a1, 4, a2, 4", "from 0 to 3"),
        ("ac.mix a0, a1, 0, a2, 3", "from 4 to 11"),
        ("ac.mix a0, a1, 0, a2, 12", "from 4 to 11"),
        ("ac.scale fa0, 2(sp)", "a multiple of 4 from -256 to 252"),
        ("ac.skip a0, . + 128", "from -128 to 126"),
        ("ac.twice a6", "from 8 to 15"),
    ] {
        sandbox.write("a.s", statement);
        tickrv(&sandbox, "as --extension xacme.isa a.s").assert_status(1).assert_stderr_has(message);
    }
}

#[test]
fn compression_can_be_turned_off_though_an_extension_implies_it() {
    let sandbox = with_description();
    sandbox.write("a.s", ".option norvc\nnop\n.option arch, +zbb\nnop\n.option rvc\nnop\nnop\n");
    tickrv(&sandbox, "as --extension xacme.isa a.s -o a.o").assert_success();
    assert_eq!(linked_text(&sandbox, "a.o"), [0x13, 0, 0, 0, 0x13, 0, 0, 0, 1, 0, 1, 0]);
}

#[test]
fn vendor_names_reach_the_attributes() {
    let sandbox = with_description();
    sandbox.write("a.s", "nop\n");
    sandbox.write("compiled.s", ".attribute arch, \"rv32i2p1\"\nac.mix a0, a0, 0, a0, 4\n");
    for flags in ["-march=rv32i a.s", "-march=rv32i_xacme a.s", "-march=rv32i_Xacme1p2 a.s", "compiled.s"] {
        tickrv(&sandbox, &format!("as --extension xacme.isa {flags}")).assert_success();
        // Its float operand and its 16-bit encoding imply F and C.
        assert!(gnu(&sandbox, "readelf -A a.out").contains("\"rv32i2p1_f2p2_c2p0_zicsr2p0_xacme1p2\""), "{flags}");
    }
}
