//! `tickrv machine import`, on files of our own.

use tickrv_testkit::{Outcome, Sandbox, sandbox};

use crate::run;

const SVD: &str = include_str!("chip.svd");
const CSV: &str = "# A SoC
csr_base,spi,0xf0000800,,
csr_register,spi_mosi,0xf0000800,2,rw
csr_register,spi_done,0xf0000808,1,ro
constant,config_clock_frequency,48000000,,
memory_region,sram,0x00000000,8192,cached
memory_region,csr,0xf0000000,65536,io
";

fn import(sandbox: &Sandbox, name: &str, text: impl AsRef<[u8]>) -> Outcome {
    sandbox.write(name, text);
    sandbox.tickrv(["machine", "import", name, "-o", "soc.toml"])
}

#[test]
fn an_svd_file_gives_names_reset_values_and_access_rules() {
    let sandbox = sandbox!();
    let outcome = import(&sandbox, "chip.svd", SVD).assert_success();
    outcome
        .assert_stderr_has("TIM2, TIM1")
        .assert_stderr_has("`TIM1_ALT` is left out")
        .assert_stderr_has("1 of `TIM2`");
    sandbox.write("soc.toml", sandbox.text("soc.toml") + "[constants]\nTIM1.SR.LOCK = 1\n");
    sandbox.assemble("guest.elf", 0, "li s0, 0x40000000; li t0, 4; sh t0, 0(s0); lhu a0, 0(s0); li a7, 93; ecall");
    let expected = [
        ("TIM1.SR:x16", "0x205"),
        ("TIM2.SR:x16", "0xf7"),
        ("0x40000402:x16", "1"),
        ("TIM2.CH1_CMPHI:x32", "0xcafe0001"),
        ("0x40000438:x32", "6"),
        ("TIM1.CH0_TIME_H:x32", "5"),
    ];
    let checks = expected.map(|(place, value)| format!("--expect {place}={value}")).join(" ");
    let (outcome, report) = run(&sandbox, &format!("--machine soc.toml {checks} guest.elf"), "");
    assert_eq!(
        (&report["exit_code"], report["failed_expectations"].as_array().unwrap().len()),
        (&0x2f5.into(), 0),
        "{outcome}"
    );
}

#[test]
fn an_unknown_litex_peripheral_is_a_stub_and_is_listed() {
    let sandbox = sandbox!();
    import(&sandbox, "csr.csv", CSV).assert_success().assert_stderr_has("`spi` is a stub");
    let source = "li s0, 0xf0000800; li t0, 9; sw t0, 4(s0); sw t0, 8(s0); lw a0, 4(s0); lw t0, 8(s0); add a0, a0, t0; li a7, 93; ecall";
    sandbox.assemble("guest.elf", 0, source);
    run(&sandbox, "--machine soc.toml guest.elf", "").0.assert_status(9).assert_stderr_has("48 MHz");
}

#[test]
fn a_file_as_windows_saves_it_gives_the_same_machine() {
    let sandbox = sandbox!();
    for text in [SVD, CSV] {
        import(&sandbox, "map", text).assert_success();
        let (expected, marked) = (sandbox.text("soc.toml"), format!("\u{feff}{}", text.replace('\n', "\r\n")));
        for bytes in [marked.encode_utf16().flat_map(u16::to_le_bytes).collect(), marked.into_bytes()] {
            import(&sandbox, "map", bytes).assert_success();
            assert_eq!(sandbox.text("soc.toml"), expected);
        }
    }
}

#[test]
fn old_line_ends_and_undefined_digits_are_read() {
    let sandbox = sandbox!();
    let reset =
        |digits: &str| SVD.replace("<addressOffset>", &format!("<resetValue>{digits}</resetValue><addressOffset>"));
    for (clean, other) in [(CSV.into(), CSV.replace('\n', "\r")), (reset("0x02"), reset("0xX2"))] {
        let [expected, found] = [clean, other].map(|text: String| {
            import(&sandbox, "map", text).assert_success();
            sandbox.text("soc.toml")
        });
        assert_eq!(found, expected);
    }
}

#[test]
fn a_wrong_file_gets_a_message_with_its_place_and_no_output() {
    let cases = [
        ("{\n\"csr_bases\": {\n\"uart\": -1 } }".into(), "map:3", "invalid value"),
        ("\n".into(), "map", "is empty"),
        ("{}".into(), "map:1", "missing field `csr_bases`"),
        (CSV.replace("0xf0000800,,", "zero,,"), "map:2", "expected a row"),
        (CSV.replace("config_clock", "other"), "map", "config_clock_frequency"),
        (CSV.replace("0x00000000", "0x00000001"), "map", "multiple of 4"),
        (SVD.replace("0x40000400", "0x4000_04G0"), "map:8", "must be a number"),
        (SVD.replacen("TIM1", "TIM3", 1), "map:8", "nothing is named \"TIM3\""),
        (SVD.replace("<peripheral>", "<peripheral derivedFrom=\"TIM2\">"), "map:8", "circle"),
        (SVD.replace("[7:4]", "[4:7]"), "map:20", "no range"),
        (
            SVD.replace("<dim>2</dim><dimIncrement>0x10", "<dim>4000000000</dim><dimIncrement>0x10"),
            "map:26",
            "more than",
        ),
        (SVD.replace("</fields>", ""), "map:23", "fields"),
        ("<a>".repeat(100_000), "map:1", "nested more than 64"),
    ];
    let sandbox = sandbox!();
    for (text, place, words) in cases {
        import(&sandbox, "map", text).assert_status(2).assert_stderr_has(place).assert_stderr_has(words);
        assert!(!sandbox.path("soc.toml").exists());
    }
}
