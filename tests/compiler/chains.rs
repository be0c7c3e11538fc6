//! Random short chains of shifts, masks, casts, comparisons, selects, bit-fields and arithmetic by constants, in 32 and
//! 64 bits. These are what the rewrite rules match, and what whole programs seldom put side by side. Clang's build,
//! run by QEMU, is the judge.

use std::fmt::Write;
use std::fs;

use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use tickrv_testkit::cache::cached;
use tickrv_testkit::{Runtime, Sandbox, Target, oracles, sandbox, thorough};

use crate::{check_all, output_of};

const FUNCTIONS_PER_PROGRAM: usize = 1000;

/// Each program is built in two of these ways.
const SETTINGS: [&str; 8] = [
    "-O2 -march=rv32imf",
    "-O0 -march=rv32imf",
    "-O2 -march=rv32im_zba_zbb_zbs_zicond",
    "-Os -march=rv32imc",
    "-O2 -march=rv32i",
    "-O0 -march=rv32im_zba_zbb_zbs_zicond",
    "-O3 -march=rv32imac_zbb -g",
    "-O1 -march=rv32im_zbs_zicond",
];

const PRELUDE: &str = r#"int printf(const char *, ...);
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
"#;

/// Prints a hash of what each function gives. Half of the inputs lie at an edge, or are a few bits.
const MAIN: &str = r#"
static u64 input(void) {
    static u64 state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    u64 bit = (u64)1 << (state >> 40 & (state >> 50 & 1 ? 63 : 31)), step = (state >> 32 & 3) - 1;
    switch (state >> 61) {
    case 0: return step;
    case 1: return bit + step;
    case 2: return -bit + step;
    case 3: return state >> 20 & 255;
    default: return state ^ state >> 29;
    }
}
int main(void) {
    static u64 inputs[64];
    for (int i = 0; i < 64; i++) inputs[i] = input();
    for (unsigned f = 0; f < sizeof functions / sizeof *functions; f++) {
        u32 hash = 0;
        for (int i = 0; i < 32; i++) {
            u64 result = functions[f](inputs[(i + f) % 64], inputs[(i * 7 + f / 64) % 64]);
            hash = ((hash ^ hash >> 15) * 1000003 + (u32)result) * 31 + (u32)(result >> 32);
        }
        printf("%x\n", hash);
    }
    return 0;
}
"#;

#[derive(Clone, Copy)]
struct Type {
    is_signed: bool,
    bits: u32,
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}{}", if self.is_signed { 'i' } else { 'u' }, self.bits)
    }
}

struct Generator {
    rng: ChaCha8Rng,
    /// Of the variables so far, which are `v0` and so on.
    types: Vec<Type>,
    text: String,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.rng).unwrap()
    }

    fn count(&mut self, bits: u32) -> u32 {
        let any = self.rng.random_range(0..bits);
        self.pick(&[any, any, any, 1, 2, 8, 16, bits - 8, bits - 1]) % bits
    }

    fn constant(&mut self, ty: Type) -> String {
        let (low, width, small) = (self.count(ty.bits), 1 + self.count(ty.bits), self.rng.random_range(0..20));
        let (run, any) = (u64::MAX >> (64 - width), self.rng.random());
        let edge = self.pick(&[127, 255, 2047, 2048, 4095, 32767, 65535, 1000, 0x7fff_ffff]);
        let number = self.pick(&[run, run << low, run << low, 1 << low, (1 << low) + 1, small, small, edge, any]);
        format!(
            "({ty}){:#x}u",
            self.pick(&[number, number, number, !number, number.wrapping_neg()]) << (64 - ty.bits) >> (64 - ty.bits)
        )
    }

    fn variable(&mut self) -> String {
        format!("v{}", self.rng.random_range(0..self.types.len()))
    }

    fn operand(&mut self, ty: Type) -> String {
        if self.rng.random_ratio(2, 3) { self.constant(ty) } else { format!("({ty}){}", self.variable()) }
    }

    fn test(&mut self, x: &str, ty: Type) -> String {
        let (relation, other) = (self.pick(&["==", "!=", "<", "<=", ">", ">="]), self.operand(ty));
        match self.rng.random_range(0..6) {
            0 => format!("({x} & {other})"),
            1 => format!("({x} {relation} {other} {} {})", self.pick(&["&&", "||", "&", "|"]), self.test(x, ty)),
            _ => format!("({x} {relation} {other})"),
        }
    }

    /// Reads or writes a bit-field of `x`.
    fn bit_field(&mut self, x: &str, ty: Type) -> String {
        let below = self.count(ty.bits);
        let (width, own) = (1 + self.count(ty.bits) % (ty.bits - below), Type { is_signed: self.rng.random(), ..ty });
        let padding = if below > 0 { format!("{ty} below : {below};") } else { String::new() };
        let union = format!("union {{ {ty} all; struct {{ {padding} {own} field : {width}; }}; }} u = {{{x}}};");
        match self.rng.random_range(0..4) {
            0 => format!("({{ {union} u.field = {}; u.all; }})", self.operand(ty)),
            1 => format!("({{ {union} u.field ^= {}; u.all; }})", self.operand(ty)),
            _ => format!("({{ {union} ({own})u.field; }})"),
        }
    }

    /// An expression of the last variable, with no undefined behaviour.
    fn step(&mut self) -> String {
        let own = self.types[self.types.len() - 1];
        let ty = if own.bits < 32 { Type { is_signed: true, bits: 32 } } else { own };
        let (x, unsigned) = (format!("v{}", self.types.len() - 1), Type { is_signed: false, ..ty });
        let (count, other, mask) = (self.count(ty.bits), self.variable(), ty.bits - 1);
        match self.rng.random_range(0..22) {
            0..3 => format!("{x} >> {count}"),
            3..5 => format!("({unsigned}){x} << {count}"),
            5 => format!("({unsigned}){x} {} ({other} & {mask})", self.pick(&["<<", ">>"])),
            6 => format!("({unsigned}){x} << {count} | ({unsigned}){x} >> {}", (ty.bits - count) % ty.bits),
            7..10 => format!("{x} {} {}", self.pick(&["&", "&", "&", "|", "^", "& ~"]), self.operand(ty)),
            10 | 11 if own.bits < 32 => {
                format!("{x} {} {}", self.pick(&["*", "*", "+", "-"]), self.pick(&[2, 3, 4, 10, 256, -8, 4097]))
            }
            10 | 11 => format!("({unsigned}){x} {} {}", self.pick(&["*", "*", "+", "-"]), self.operand(unsigned)),
            12 => format!("{} - ({unsigned}){x}", self.operand(unsigned)),
            13 | 14 => {
                let (op, divisor) = (self.pick(&["/", "%"]), self.operand(ty));
                format!("{divisor} == 0 || {divisor} == ({ty})-1 ? 0 : {x} {op} {divisor}")
            }
            15 => format!("!{}", self.test(&x, ty)),
            16 | 17 => {
                let (test, arms) = (
                    self.test(&x, ty),
                    [self.operand(ty), self.operand(ty), x.clone(), format!("({unsigned}){x} + 1")],
                );
                format!("{test} ? {} : {}", arms.choose(&mut self.rng).unwrap(), arms.choose(&mut self.rng).unwrap())
            }
            18 | 19 => self.bit_field(&x, ty),
            _ => x,
        }
    }

    fn declare(&mut self, ty: Type, value: &str) {
        write!(self.text, " {ty} v{} = {value};", self.types.len()).unwrap();
        self.types.push(ty);
    }

    fn function(&mut self, number: usize) -> String {
        let wide = self.pick(&[32, 32, 64]);
        (self.types, self.text) = (Vec::new(), format!("static u64 f{number}(u64 a, u64 b) {{"));
        for step in 0..self.rng.random_range(4..9) {
            let value = if step < 2 { ["b", "a"][step].to_owned() } else { self.step() };
            let ty = Type { is_signed: self.rng.random(), bits: self.pick(&[8, 16, 32, wide, wide, wide, wide, wide]) };
            self.declare(ty, &value);
        }
        let also = if self.rng.random_ratio(1, 5) { format!(" + (u64){}", self.variable()) } else { String::new() };
        format!("{} return v{}{also}; }}\n", self.text, self.types.len() - 1)
    }
}

fn clangs_output(source: &str) -> String {
    let folder = cached("chains/output", (source, oracles::version("clang-19")), |folder| {
        let sandbox = Sandbox::new();
        sandbox.write("chains.c", source);
        let flags = ["--target=riscv32-unknown-elf", "-march=rv32im", "-w", "-c", "chains.c"];
        sandbox.command("clang-19").args(flags).succeed();
        Target::guest("rv32im", Runtime::User).link_command(["chains.o"], &["-w"]).dir(sandbox.root()).succeed();
        fs::write(folder.join("output"), oracles::qemu_user(&sandbox.path("a.out")).succeed().stdout()).unwrap();
    });
    fs::read_to_string(folder.join("output")).unwrap()
}

#[test]
fn random_chains_agree_with_clang() {
    let asked = std::env::var("TICKRV_CHAINS").ok().map(|count| count.parse().expect("a number of functions"));
    let functions: usize = asked.unwrap_or(if thorough() { 1_000_000 } else { 4000 });
    check_all(0..functions.div_ceil(FUNCTIONS_PER_PROGRAM), |seed| {
        let mut generator =
            Generator { rng: ChaCha8Rng::seed_from_u64(seed as u64), types: vec![], text: String::new() };
        let functions: Vec<String> = (0..FUNCTIONS_PER_PROGRAM).map(|number| generator.function(number)).collect();
        let names: String = (0..functions.len()).map(|number| format!("f{number},")).collect();
        let source =
            format!("{PRELUDE}{}static u64 (*const functions[])(u64, u64) = {{{names}}};{MAIN}", functions.concat());
        let (expected, sandbox) = (clangs_output(&source), sandbox!());
        assert_eq!(expected.lines().count(), functions.len());
        sandbox.write("chains.c", source);
        for settings in [0, 1].map(|turn| SETTINGS[(2 * seed + turn) % SETTINGS.len()]) {
            let ours = output_of(&sandbox, "builtin", settings.split(' ').chain(["-w", "chains.c"]))?;
            if ours != expected {
                let wrong = ours.lines().zip(expected.lines()).zip(&functions).filter(|((ours, its), _)| ours != its);
                return Err(wrong
                    .take(3)
                    .fold(format!("seed {seed}, {settings}:\n"), |text, (_, function)| text + function));
            }
        }
        Ok(())
    });
}
