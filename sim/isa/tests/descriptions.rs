use tickrv_isa::{Isa, Style};

fn text(isa: &Isa, bits: u32) -> String {
    isa.disassemble(&isa.decode(bits).unwrap(), 0x100, Style::default()).to_string()
}

fn mistake(body: &str) -> String {
    Isa::standard().with_extension("x.isa", &format!("extension xtest 1.0\n{body}")).unwrap_err().to_string()
}

#[test]
fn every_kind_of_operand_is_written() {
    let isa = Isa::standard();
    for (bits, expected) in [
        (0xffc4_2503, "lw a0,-4(s0)"),
        (0xfe05_0ee3, "beqz a0,fc"),
        (0x7501, "lui a0,0xfffe0"),
        (0x0ff0_000f, "fence"),
        (0x0310_000f, "fence rw,w"),
        (0x06b6_252f, "amoadd.w.aqrl a0,a1,(a2)"),
        (0xc005_1553, "fcvt.w.s a0,fa0,rtz"),
        (0x1940_f7d3, "fdiv.s fa5,ft1,fs4"),
        (0x3000_2573, "csrr a0,mstatus"),
        (0x0025_1513, "slli a0,a0,0x2"),
    ] {
        assert_eq!(text(&isa, bits), expected);
    }
}

#[test]
fn every_compressed_instruction_encodes_back_and_expands_to_an_encodable_one() {
    let isa = Isa::standard();
    let mut valid = 0;
    for bits in (0..=0xffff).filter(|bits| bits & 3 != 3) {
        let Some(decoded) = isa.decode(bits) else { continue };
        assert_eq!(isa.instruction(decoded.id).encode(&decoded.operands), Ok(bits));
        let expanded = isa.expand(&decoded);
        assert!(isa.instruction(expanded.id).encode(&expanded.operands).is_ok(), "{bits:#x}");
        valid += 1;
    }
    assert!(valid > 35_000);
    assert_eq!(isa.decode(0), None);
}

#[test]
fn sources_follow_the_encoding_not_the_syntax() {
    let isa = Isa::standard();
    let store = isa.decode(0x00b4_1323).unwrap();
    assert_eq!(isa.instruction(store.id).sources(&store.operands).as_slice(), [8, 11]);
}

#[test]
fn mistakes_name_their_line() {
    assert_eq!(mistake("insn a rd {\nencoding 31..14=0 6..0=0x0b\n}"), "x.isa:3: unassigned bits: 13, 12");
    assert_eq!(mistake("insn a rd {\nencoding 31..11=0 6..0=0x0b\n}"), "x.isa:3: bit 11 is assigned twice");
    assert_eq!(mistake("insn a rd {\nencoding 31..12=0 6..0=0x0b\nrd = rs1 }"), "x.isa:4: unknown name `rs1`");
    assert!(mistake("operand big x 12..7").contains("within 0 to 31"));
}

#[test]
fn a_later_format_is_refused_before_its_new_words_are() {
    let load = |text: &str| Isa::standard().with_extension("x.isa", text).map(drop).map_err(|it| it.to_string());
    assert_eq!(load("# Ours.\nformat 1\nextension xtest 1.0"), Ok(()));
    let refusal = "x.isa:1: this extension file has format 2, and this tickrv reads up to format 1: upgrade tickrv";
    assert_eq!(load("format 2\nvector extension xtest").unwrap_err(), refusal);
    assert!(load("format 0\nextension xtest 1.0").unwrap_err().contains("counted from 1"));
    assert!(mistake("format 1").contains("first line"));
}
