//! `tickrv model`, and the files that it and `tickrv nbody` refuse.

use tickrv_testkit::sandbox;

const ROWS: &str = "0.5 1 2 3 4 5 6\n0.25 -1 -2 -3 -4 -5 -6\n";

#[test]
fn a_generated_sphere_of_any_size_passes() {
    let sandbox = sandbox!();
    for count in ["2", "37", "600"] {
        sandbox.tickrv(["model", "plummer", "-n", count, "--seed", "9", "-o", "sphere.txt"]).assert_success();
        sandbox
            .tickrv(["nbody", "sphere.txt"])
            .assert_success()
            .assert_stderr_has(&format!("{count} bodies, in standard units"));
    }
    sandbox.tickrv(["model", "plummer", "-n", "250001"]).assert_status(2).assert_stderr_has("from 2 to 250000");
}

#[test]
fn a_file_converts_alike_however_it_was_saved() {
    let sandbox = sandbox!();
    let expected: Vec<u8> =
        [1f32, -1.0, 2.0, -2.0, 3.0, -3.0, 0.5, 0.25].into_iter().flat_map(f32::to_le_bytes).collect();
    let marked = format!("\u{feff}{}", ROWS.replace('\n', "\r\n"));
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [ROWS.trim_end().into(), marked.into_bytes(), utf16, [b"# caf\xe9\n", ROWS.as_bytes()].concat()] {
        sandbox.write("modèle 1.txt", bytes);
        sandbox.tickrv(["model", "convert", "modèle 1.txt", "-o", "model0.bin"]).assert_success();
        assert_eq!(sandbox.read("model0.bin"), expected);
    }
}

#[test]
fn bad_models_are_refused_with_file_and_line() {
    let sandbox = sandbox!();
    for (text, place) in [
        (format!("{ROWS}0.1 7 8"), "bad.txt:3"),
        (format!("3\n{ROWS}"), "bad.txt:1"),
        (ROWS.replace("-2", "nan"), "bad.txt:2"),
        (format!("{ROWS}0.1 1 2 3 0 0 0"), "bad.txt:3"),
    ] {
        sandbox.write("bad.txt", text);
        sandbox.tickrv(["nbody", "bad.txt"]).assert_status(2).assert_stderr_has(place);
        sandbox.tickrv(["model", "convert", "bad.txt", "-o", "out.bin"]).assert_status(2).assert_stderr_has(place);
        assert!(!sandbox.path("out.bin").exists());
    }
    sandbox.tickrv(["nbody", "--softening", "0.1", "bad.txt"]).assert_success();
}

#[test]
fn no_output_overwrites_the_model() {
    let sandbox = sandbox!();
    sandbox.write("m", ROWS);
    for arguments in ["model convert m -o m", "nbody m --json m", "nbody m --plot m"] {
        sandbox.tickrv(arguments.split(' ')).assert_status(2).assert_stderr_has("would overwrite an input");
    }
    assert_eq!(sandbox.text("m"), ROWS);
}
