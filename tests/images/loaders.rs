//! `tickrv-image` on files that GNU's tools made, as they are and as people save or damage them.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickrv_image::{Format, Placement, Program};
use tickrv_testkit::{Sandbox, oracles, thorough};

use crate::{gnu_flat, link_sample, words};

const FPGA: Placement = Placement { base: None, reset: 0x80, memory_base: 0 };
const VIRT: Placement = Placement { base: None, reset: 0x8000_0000, memory_base: 0x8000_0000 };

fn parse(bytes: impl Into<Vec<u8>>) -> Program {
    Program::parse("f", bytes.into()).unwrap_or_else(|error| panic!("{error}"))
}

fn placed(bytes: impl Into<Vec<u8>>, placement: Placement) -> Program {
    let mut program = parse(bytes);
    program.place(placement).unwrap();
    program
}

#[track_caller]
fn assert_refused(bytes: impl Into<Vec<u8>>, message: &str) {
    let error = Program::parse("f", bytes.into()).expect_err(message).to_string();
    assert!(error.contains(message), "{error}");
}

/// The stored bytes from the lowest address on, without the zeros that complete a last word.
fn flatten(program: &Program) -> (u32, Vec<u8>) {
    let mut flat = Vec::new();
    for segment in program.segments.iter().filter(|segment| !segment.bytes.is_empty()) {
        flat.resize((segment.address - program.lowest_address()) as usize, 0);
        flat.extend(&segment.bytes);
    }
    while flat.pop_if(|byte| *byte == 0).is_some() {}
    (program.lowest_address(), flat)
}

#[test]
fn every_format_loads_the_bytes_of_gnus_flat_image() {
    for placement in [FPGA, VIRT] {
        let sandbox = Sandbox::new();
        let start = placement.reset;
        link_sample(&sandbox, start, &format!("0x90000000 : AT({})", start + 0x40));
        let expected = (start, gnu_flat(&sandbox));
        for (flags, format, entry) in [
            ("", Format::Elf, Some(start)),
            ("-O binary", Format::Flat, None),
            ("-O ihex", Format::IntelHex, Some(start)),
            ("-O srec", Format::SRecord, Some(start)),
            ("-O verilog", Format::Readmemh, None),
            ("-O verilog --verilog-data-width 2", Format::Readmemh, None),
            ("-O verilog --verilog-data-width 4", Format::Readmemh, None),
        ] {
            sandbox.gnu("objcopy", words(&format!("{flags} p.elf out")));
            let program = placed(sandbox.read("out"), placement);
            assert_eq!((program.format, program.entry, &flatten(&program)), (format, entry, &expected), "{flags}");
        }
    }
}

#[test]
fn bss_is_zeroed_where_it_runs_and_elf_headers_are_not_loaded() {
    let sandbox = Sandbox::new();
    link_sample(&sandbox, 0x80, "0x20000 : AT(0x100)");
    let program = parse(sandbox.read("p.elf"));
    let (last, zeros) = (program.segments.last().unwrap(), oracles::symbol(&sandbox.path("p.elf"), "zeros"));
    assert!(last.bytes.is_empty() && last.range().contains(&zeros.into()) && last.range().end == u64::from(zeros) + 64);
    let data = program.section_at(0x20000).unwrap();
    assert_eq!((&*data.name, data.load_address, data.is_writable()), (".data", 0x100, true));

    sandbox.gnu("ld", words("-m elf32lriscv -Ttext 0x80000000 in.o -o headers.elf"));
    assert_eq!(parse(sandbox.read("headers.elf")).lowest_address(), 0x8000_0000);
}

#[test]
fn symbols_lines_and_the_isa_come_from_the_elf() {
    let sandbox = Sandbox::new();
    link_sample(&sandbox, 0x80, ":");
    let program = parse(sandbox.read("p.elf"));
    for name in ["_start", "helper", "table", "value", "zeros"] {
        assert_eq!(program.symbol(name).unwrap().address, oracles::symbol(&sandbox.path("p.elf"), name));
    }
    assert_eq!(program.symbol("help"), None);
    let names =
        [0x7c, 0x80, 0x84, 0x8c, 0x91, 0x5000].map(|at| program.symbol_at(at).map_or("-".into(), |it| it.to_string()));
    assert_eq!(names, ["-", "_start", "_start+0x4", "helper+0x4", "table+0x1", "-"]);
    for address in [0x80, 0x84, 0x8c] {
        let expected = sandbox.gnu("addr2line", ["-e", "p.elf", &format!("{address:x}")]).stdout();
        assert_eq!(program.source_line(address).unwrap().to_string(), expected.trim());
    }
    let attributes = sandbox.gnu("readelf", ["-A", "p.elf"]).stdout();
    assert!(attributes.contains(&format!("\"{}\"", program.arch().unwrap())), "{attributes}");
}

#[test]
fn files_without_addresses_go_where_they_make_sense() {
    let start = |bytes: &[u8], placement| placed(bytes, placement).lowest_address();
    let whole_memory = [&[0; 0x80][..], &[0x6f, 0, 0, 0]].concat();
    assert_eq!(start(&[0x6f, 0, 0, 0], FPGA), 0x80);
    assert_eq!(start(&whole_memory, FPGA), 0);
    assert_eq!(start(&whole_memory, Placement { base: Some(0x1000), ..FPGA }), 0x1000);
    assert_eq!(start(b"0000006f\n", FPGA), 0x80);
    assert_eq!(start(b"@0 0000006f\n", FPGA), 0);
    assert_eq!(start(b"@2 0000_006f\n", VIRT), 0x8000_0008);
    let error = parse([0; 8]).place(Placement { base: Some(0xffff_fffc), ..FPGA }).unwrap_err();
    assert!(error.message.contains("4 bytes past"), "{error}");
}

#[test]
fn code_that_starts_like_text_is_flat() {
    for code in [&b"7A\0\0"[..], b"#  \0", b":\x85\x01\xa0", b"S0\x10\0", b"//\x05\x08", b"\xff\xff\xff\xff"] {
        assert_eq!(parse(code).format, Format::Flat, "{code:x?}");
    }
}

#[test]
fn hex_files_read_the_same_as_people_save_them() {
    let sandbox = Sandbox::new();
    link_sample(&sandbox, 0x80, ":");
    for format in ["ihex", "srec", "verilog"] {
        sandbox.gnu("objcopy", ["-O", format, "p.elf", "out"]);
        let text = sandbox.text("out");
        let clean = parse(text.clone());
        let saved: [Vec<u8>; _] = [
            text.replace("\r\n", "\n").into(),
            text.replace("\r\n", "\r").into(),
            text.replace("\r\n", " \t\r\n\n  ").into(),
            text.replace("\r\n", " // a note\n").into(),
            text.trim_end().into(),
            text.to_lowercase().into(),
            format!("\u{feff}{text}\x1a").into(),
            format!("{text}{text}").into(),
            [b"# caf\xe9\n// made today\n", text.as_bytes()].concat(),
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ];
        for (index, bytes) in saved.into_iter().enumerate() {
            let program = parse(bytes);
            assert_eq!((&program.segments, program.entry), (&clean.segments, clean.entry), "{format} {index}");
        }
    }
}

#[test]
fn later_readmemh_words_replace_earlier_ones() {
    let program = parse("/* two\nlines */ @2 3 4 @0 0001 2/**/ff");
    assert_eq!(flatten(&program), (0, vec![1, 0, 2, 0, 0xff, 0, 4]));
}

#[test]
fn faults_in_hex_files_name_their_line() {
    for (text, message) in [
        (":0100000001FE\n:0100010001FC\n:00000001FF", "f:2: the checksum is FC, but the record's bytes give FD"),
        (":0100000001FE\n:01000100", "f:2: the record has 8 digits, but its count calls for 12"),
        (":0100000001FE\n", "f:1: the Intel HEX file has no end record"),
        (":0100000001FE\n:01000O0001FE", "f:2: 'O' is not"),
        (":0100000001FE\n:0100000002FD\n:00000001FF", "f:1: a later record gives address 0x0 another value"),
        (":02000004FFFFFC\n:02FFFF000102FD", "f:2: the data runs past"),
        (":020000040001F9\n:020000020100FB\n:0100000001FE", "f:3: address records of types 02 and 04"),
        (":020000020100FB\n:020000040000FA\n:0100000001FE", "may load at 0x0 or at 0x1000"),
        (":00000001FF", "nothing to load"),
        ("S104000001FA\r\nS104000101F8", "f:2: the checksum is F8"),
        ("S104000001FA\nS5030002FA", "f:2: this counts 2 data records, but 1"),
        ("S104000001FA\nS100", "f:2: "),
        ("00000013\n\n0000001g", "f:3: 'g' is not"),
        ("xxxxxxxx\n", "f:1: 'x' leaves bits undefined"),
        ("0x13\n", "take no `0x`"),
        ("13\n/* open", "f:2: this comment never closes"),
        ("@80000000\n00000013", "f:2: with 32-bit words, the data runs past"),
        ("memory_initialization_radix=16;\n", "this is text"),
        ("", "nothing to load"),
    ] {
        assert_refused(text, message);
    }
}

#[test]
fn elf_files_that_cannot_run_say_why() {
    let sandbox = Sandbox::new();
    link_sample(&sandbox, 0x80, ":");
    assert_refused(sandbox.read("in.o"), "relocatable");
    for (flags, message) in [("-march=rv64i", "64-bit"), ("-march=rv32i -mbig-endian", "big-endian")] {
        sandbox.gnu("as", words(&format!("{flags} in.s -o other.o")));
        assert_refused(sandbox.read("other.o"), message);
    }
    let mut elf = sandbox.read("p.elf");
    (4..elf.len()).for_each(|length| assert_refused(&elf[..length], "cut short"));
    elf[18] = 40;
    assert_refused(elf, "for ARM, not RISC-V");
}

#[test]
fn damaged_files_are_refused_or_keep_the_invariants() {
    let sandbox = Sandbox::new();
    link_sample(&sandbox, 0x80, "0x20000 : AT(0x100)");
    sandbox.gnu("ld", words("-m elf32lriscv -n -T in.ld in.o -o small.elf"));
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for flags in ["", "-O ihex", "-O srec", "-O verilog"] {
        sandbox.gnu("objcopy", words(&format!("{flags} small.elf out")));
        let whole = sandbox.read("out");
        for _ in 0..if thorough() { 500_000 } else { 10_000 } {
            let mut bytes = whole.clone();
            for _ in 0..rng.random_range(1..6) {
                bytes[rng.random_range(0..whole.len())] = [0, 0xff, b'0', rng.random()][rng.random_range(0..4)];
            }
            let Ok(program) = Program::parse("f", bytes) else { continue };
            assert!(program.segments.is_sorted_by(|a, b| a.range().end <= b.range().start));
            assert!(program.segments.iter().all(|it| !it.range().is_empty() && it.range().end <= 1 << 32));
            assert!(program.segments.iter().map(|it| it.bytes.len()).sum::<usize>() <= 64 * whole.len());
            let _ = (program.symbol("value"), program.symbol_at(0x84), program.source_line(0x84), program.arch());
        }
    }
}
