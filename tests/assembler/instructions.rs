//! Every instruction, to bits and back.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickrv_isa::{Isa, Operand, OperandKind, Piece, Syntax, register};
use tickrv_testkit::{Sandbox, sandbox, thorough};

use crate::{assert_assembles_as_gnu, assert_same_lines, gnu, linked_text, tickrv};

/// All that both tickrv and GNU's version 2.40 have.
const MARCH: &str = "rv32imafd_zicbom_zicbop_zicboz_zicsr_zifencei_zihintpause_zba_zbb_zbc_zbs_zbkb_zbkx";
/// What that excludes, and instructions under the second of their two extensions.
const OTHER_MARCH: &str = "rv32e_zicbop_zicsr_zifencei_zihintpause_zfinx_zbkb_zbkc";

fn march(compressed: bool) -> String {
    if compressed { MARCH.replace("d_zicbom", "dc_zicbom") } else { MARCH.to_owned() }
}

/// An operand's ends, and the values at which compression begins and ends, as they are written.
fn edges(operand: &Operand) -> Vec<String> {
    let (least, greatest) = operand.range();
    let step = 1 << operand.shift;
    let others: &[i64] = match operand.kind {
        OperandKind::IntegerRegister => &[1, 2, 8, 15, 16],
        OperandKind::FloatRegister => &[8],
        OperandKind::Rounding | OperandKind::Ordering => &[1, 2, 3, 4],
        OperandKind::Csr => &[1, 2, 3, 0x300, 0xc00, 0xc82],
        OperandKind::Upper => &[0, 0x1000, -0x1000, 0x1f000, 0x20000, -0x20000, -0x21000],
        OperandKind::Relative => &[0, 2, -2, 254, 256, -256, -258, 2046, 2048],
        _ => &[0, 1, -1, 2, 4, 16, 31, 32, -32, -33, 124, 128, 252, 255, 256, 496, 512, -512, -528, 1020, 1024],
    };
    let mut values = [&[least, greatest, (least + step).min(greatest)], others].concat();
    values.sort_unstable();
    values.dedup();
    values
        .retain(|&value| operand.insert(value as u32).is_some() && (operand.kind, value) != (OperandKind::FenceSet, 0));
    let written = |value: i64| match operand.kind {
        OperandKind::IntegerRegister => register::NAMES[value as usize].to_owned(),
        OperandKind::FloatRegister => format!("f{value}"),
        OperandKind::Upper => format!("{:#x}", value as u32 >> 12),
        OperandKind::Relative => format!(". + {value}"),
        OperandKind::Rounding => OperandKind::ROUNDING_NAMES[value as usize].to_owned(),
        OperandKind::Ordering => OperandKind::ORDERING_SUFFIXES[value as usize].to_owned(),
        OperandKind::FenceSet => {
            "iorw".char_indices().filter(|(bit, _)| value & 8 >> bit != 0).map(|it| it.1).collect()
        }
        _ => value.to_string(),
    };
    values.into_iter().map(written).collect()
}

/// A line for each combination of its operands' edges.
fn statements(syntax: &Syntax) -> Vec<String> {
    let mut lines = vec![syntax.mnemonic.clone()];
    let mut gap = " ";
    for &piece in &syntax.pieces {
        let operand = if let Piece::Operand(index) = piece { Some(&syntax.operands[usize::from(index)]) } else { None };
        let is_suffix = operand.is_some_and(|operand| operand.kind == OperandKind::Ordering);
        let gap = if is_suffix { "" } else { std::mem::take(&mut gap) };
        let endings = match piece {
            Piece::Comma => vec![", ".to_owned()],
            Piece::Open => vec!["(".to_owned()],
            Piece::Close => vec![")".to_owned()],
            Piece::Operand(_) => edges(operand.expect("it is one")),
        };
        lines =
            lines.iter().flat_map(|line| endings.iter().map(move |ending| format!("{line}{gap}{ending}"))).collect();
    }
    lines
}

/// The statements of each instruction and alias that an ISA has, and that `is_wanted` by its mnemonic.
pub fn statements_for(march: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let isa = Isa::standard();
    let enabled = isa.parse_arch(march).unwrap();
    let has = |id: u16| enabled.includes(isa.instruction(id).needs);
    let instructions = isa.instructions.iter().zip(0..).filter(|it| has(it.1)).map(|it| &it.0.syntax);
    let aliases = isa.aliases.iter().filter(|it| has(it.template.id) && enabled.contains(it.extension));
    let syntaxes = instructions.chain(aliases.map(|alias| &alias.syntax));
    let mut lines: Vec<String> = syntaxes.filter(|it| is_wanted(&it.mnemonic)).flat_map(statements).collect();
    let is_upper = |word: &str| register::from_name(word).is_some_and(|it| (16..32).contains(&it));
    lines.retain(|line| !isa.has(enabled, "e") || !line.split([' ', ',', '(', ')']).any(is_upper));
    lines
}

#[test]
fn every_instruction_and_alias_with_edge_operands_is_encoded_as_by_gnu() {
    let sandbox = sandbox!();
    for (march, least) in [(march(true), 50_000), (march(false), 50_000), (OTHER_MARCH.to_owned(), 10_000)] {
        let mut lines = statements_for(&march, |_| true);
        // GNU calls shifts by zero `c.slli64` and the like, and gives exact conversions no rounding mode.
        let is_any = |line: &str, names: &[&str]| names.iter().any(|name| line.starts_with(name));
        lines.retain(|line| !(is_any(line, &["c.slli", "c.srli", "c.srai"]) && line.ends_with(" 0")));
        lines.iter_mut().filter(|line| line.starts_with("fcvt.d.")).for_each(|line| line.truncate(line.len() - 5));
        assert!(lines.len() > least, "{}", lines.len());
        assert_assembles_as_gnu(&sandbox, &sandbox.write("all.s", lines.join("\n") + "\n"), &format!("-march={march}"));
    }
}

/// Every 16-bit encoding, and 32-bit ones: each instruction's own with random operands, then with one bit flipped.
pub fn encodings(compressed: bool) -> Vec<u32> {
    if compressed {
        return (0..=0xffff).filter(|bits| bits & 3 != 3).collect();
    }
    let (isa, mut random) = (Isa::standard(), ChaCha8Rng::seed_from_u64(1));
    // `pause` and `unimp`, which chance would seldom give.
    let mut all = vec![0x0100_000f, 0xc000_1073];
    for instruction in isa.instructions.iter().filter(|instruction| instruction.length() == 4) {
        for _ in 0..if thorough() { 5000 } else { 150 } {
            // Aliases need fields of all zeros or all ones.
            let fields =
                [7, 15, 20, 25].map(|low| [0, 31, 1, random.random_range(0..32)][random.random_range(0..4)] << low);
            let free = fields.iter().sum::<u32>() | random.random::<u32>() & 0x7000;
            let free = [free, random.random(), free | 0xfe00_0000][random.random_range(0..3)];
            let bits = instruction.pattern | free & !instruction.mask;
            all.extend([bits, bits ^ 1 << random.random_range(2..32)]);
        }
    }
    // The rest begin longer instructions.
    all.retain(|bits| bits & 0x1f != 0x1f);
    all
}

/// Makes `bits.o`.
fn object_of(sandbox: &Sandbox, encodings: &[u32], march: &str) {
    sandbox.write("bits.s", encodings.iter().map(|bits| format!(".insn {bits:#x}\n")).collect::<String>());
    gnu(sandbox, &format!("as -march={march} bits.s -o bits.o"));
}

#[test]
fn disassembly_is_gnus() {
    let sandbox = sandbox!();
    for (compressed, march) in [(true, march(true)), (false, march(false)), (false, OTHER_MARCH.to_owned())] {
        let mut encodings = encodings(compressed);
        encodings.retain(|&bits| !gnu_differs(bits));
        object_of(&sandbox, &encodings, &march);
        for flags in ["-dz", "-dz -M no-aliases,numeric"] {
            let command = format!("objdump {flags} bits.o");
            assert_same_lines(
                &tickrv(&sandbox, &command).assert_success().stdout(),
                &gnu(&sandbox, &command),
                &command,
            );
        }
    }
}

/// docs/assembler.md gives the reasons.
fn gnu_differs(bits: u32) -> bool {
    let field = |high: u32, low: u32| bits >> low & ((2 << (high - low)) - 1);
    if bits & 3 != 3 {
        let is_shift = bits & 0xe003 == 0x0002 || bits & 0xe803 == 0x8001;
        let is_empty_frame = bits == 0x6101;
        return is_shift && (field(12, 12) == 1 || field(6, 2) == 0) || is_empty_frame;
    }
    match (field(6, 0), field(14, 12)) {
        (0x13, 1 | 5) => field(25, 25) == 1,
        (0x73, 0) => ![0x73, 0x10_0073, 0x3020_0073, 0x1050_0073].contains(&bits),
        (0x73, _) => {
            !matches!(field(31, 20), 1..=3 | 0x300..=0x306 | 0x340..=0x344 | 0xb00..=0xc1f | 0xc23..=0xcff | 0xfff)
        }
        (0x43..=0x53, 5 | 6) => true,
        (0x53, 1..) => matches!(field(31, 20), 0x420 | 0xd20 | 0xd21),
        _ => false,
    }
}

#[test]
fn disassembly_assembles_back_to_the_same_bits() {
    let sandbox = sandbox!();
    for (compressed, flags) in [(true, "-M no-aliases"), (false, "-M no-aliases,numeric"), (false, "")] {
        object_of(&sandbox, &encodings(compressed), &march(compressed));
        let listing = tickrv(&sandbox, &format!("objdump -dz --no-addresses --no-show-raw-insn {flags} bits.o"));
        let lines = listing.assert_success().stdout();
        let statements = lines.lines().filter_map(|line| line.strip_prefix('\t'));
        let text: String = statements.map(|line| line.replace("<.text", "start").replace('>', "") + "\n").collect();
        assert!(text.lines().filter(|line| !line.starts_with('.')).count() > 20_000);
        sandbox.write("back.s", format!("start:\n{text}"));
        tickrv(&sandbox, &format!("as -march={} back.s -o back.o", march(compressed))).assert_success();
        let [first, second] = ["bits.o", "back.o"].map(|object| linked_text(&sandbox, object));
        let size = if compressed { 2 } else { 4 };
        for ((first, second), line) in first.chunks(size).zip(second.chunks(size)).zip(text.lines()) {
            assert_eq!(first, second, "{line}");
        }
        assert_eq!(first.len(), second.len());
    }
}

#[test]
fn every_csr_name_has_gnus_number() {
    let isa = Isa::standard().with_foreign_names().unwrap();
    let sandbox = sandbox!();
    let text: String = isa.csrs.iter().map(|csr| format!("csrr a0, {}\n", csr.name)).collect();
    assert_assembles_as_gnu(&sandbox, &sandbox.write("names.s", text), &format!("-march={MARCH}"));
}
