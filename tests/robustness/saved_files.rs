//! A file as an editor or a spreadsheet saves it gives what the clean one gives.

use tickrv_testkit::{Sandbox, parallel_map};

use crate::{suite, tickrv};

/// A name, a text in which `NOTE` marks a comment, and a command that reads `FILE` and writes `out`.
const SAMPLES: &[(&str, &str, &str)] = &[
    ("m.txt", "# NOTE\n0.5 -0.5 0 0 0 0.5 0\n0.5 0.5 0 0 0 -0.5 0.25\n", "model convert FILE -o out"),
    (
        "a.c",
        "#define SUM(a, b) \\\n  (a + b) // NOTE\n/* NOTE */ const char text[] = \"a\\\nb\";\n\
        int main(void) { return SUM(text[1], __LINE__); }\n// NOTE\n",
        "run --json out FILE",
    ),
    (
        "a.S",
        "#define STATUS \\\n 7\n.macro leave code # NOTE\nli a0, \\code\n.endm\n\
        .globl main\nmain: leave STATUS /* NOTE */\nret\n",
        "run --json out FILE",
    ),
    ("a.s", ".globl main # NOTE\n.rept 2\nnop\n.endr\nmain: li a0, 'A' /* NOTE */\nret\n", "as FILE -o out"),
    (
        "a.ld",
        "ENTRY(_start) /* NOTE */\nSECTIONS {\n  . = 0x80;\n  .text : { *(.text) }\n}\n",
        "ld -s -T FILE a.o -o out",
    ),
    ("flags", "-s\n-Ttext 80\n-n\n", "ld @FILE a.o -o out"),
    (
        "machine.toml",
        "# NOTE\nname = 'mine'\nreset.pc = 0x80\n[[memory]]\nname = 'ram' # NOTE\nbase = 0\nsize = '4 KiB'\nfetch_wait = 2\n",
        "run --json out --machine FILE three.bin",
    ),
    (
        "core.toml",
        concat!("# NOTE\n", include_str!("../../sim/timing/cores/picorv32.toml")),
        "run --json out --core FILE three.bin",
    ),
    (
        "a.isa",
        "# NOTE\nextension xmine 1.0\ninsn my.op rd { # NOTE\n  encoding 31..12=0 6..0=0x0b\n  rd = 7\n}\n",
        "as --extension FILE custom.s -o out",
    ),
    ("a.hex", ":0C008000130570009308D0057300000009\n:00000001FF\n", "run --json out FILE"),
    ("a.srec", "S10F0080130570009308D0057300000005\nS90300807C\n", "run --json out FILE"),
    ("a.mem", "// NOTE\n@20\n00700513 /* NOTE */\n05d00893\n00000073\n", "run --json out FILE"),
    (
        "s.toml",
        "# NOTE\n[[test]]\nname = 'a'\nprogram = 'FOLDER/three.bin'\nstatus = 3\nstdout = '''\n'''\n",
        "test --json out FILE",
    ),
    (
        "b.toml",
        "# NOTE\nformat = 1\n[cycles.'pass.bin']\ncv32e40p = 1234\n",
        "test --json out --baseline FILE suite.toml",
    ),
];

fn forms(name: &str, text: &str) -> Vec<(&'static str, String, Vec<u8>)> {
    let same_name = |form: &'static str, bytes: &[u8]| (form, name.to_owned(), bytes.to_vec());
    let latin1 =
        |text: &str| text.split("NOTE").map(str::as_bytes).collect::<Vec<_>>().join(&b"caf\xe9 \xb5s \xff"[..]);
    let windows = text.replace('\n', "\r\n");
    vec![
        same_name("CRLF", windows.as_bytes()),
        same_name("a byte-order mark", format!("\u{feff}{text}").as_bytes()),
        same_name("no final newline", text.trim_end().as_bytes()),
        same_name("Latin-1 in comments", &latin1(text)),
        ("all at once, under an odd path", format!("Zoë's files (2)/模型 {name}"), {
            [&b"\xef\xbb\xbf"[..], &latin1(windows.trim_end())].concat()
        }),
    ]
}

fn result(sandbox: &Sandbox, command: &str, name: &str, bytes: &[u8]) -> (i32, Vec<u8>) {
    sandbox.write(name, bytes);
    let _ = std::fs::remove_file(sandbox.path("out"));
    let outcome = sandbox.tickrv(command.split(' ').map(|word| word.replace("FILE", name)));
    assert!(sandbox.path("out").exists(), "{:?}: {outcome}", String::from_utf8_lossy(bytes));
    (outcome.status(), sandbox.read("out"))
}

#[test]
fn every_kind_of_file_reads_the_same_however_it_was_saved() {
    parallel_map(SAMPLES, |&(name, text, command)| {
        let sandbox = suite("[[test]]\nprogram = 'pass.bin'");
        sandbox.write("custom.s", "my.op a0\n");
        sandbox.write("start.s", ".globl _start\n_start: j _start\n");
        tickrv(&sandbox, "as start.s -o a.o").assert_success();
        let text = text.replace("FOLDER", sandbox.root().to_str().unwrap());
        let clean = result(&sandbox, command, name, text.as_bytes());
        for (form, name, bytes) in forms(name, &text) {
            assert!(result(&sandbox, command, &name, &bytes) == clean, "{name} with {form}");
        }
    });
}

#[test]
fn a_model_from_a_spreadsheet_reads_rightly() {
    let sandbox = suite("");
    let convert = |text: &str| result(&sandbox, "model convert FILE -o out", "m.csv", text.as_bytes());
    let floats = [-0.5, 1.5, 0.0, 0.25, 0.0, 0.0, 0.75, 0.25].map(f32::to_le_bytes).concat();
    for title in ["", "Two bodies, run 7\r\n", "Zwei Körper;;;\r\n;;;\r\n"] {
        assert_eq!(convert(&format!("{title}m;x;y;z\r\n0,75;-0,5;0;0\r\n0,25;1,5;0,25;0\r\n")), (0, floats.clone()));
    }
}
