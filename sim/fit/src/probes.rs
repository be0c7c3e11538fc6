//! Programs that show each key of a core file by itself.
//!
//! A probe is a series of *experiments*: a few instructions between two markers, with `nop`s on both sides of each
//! marker. The time between the markers is thus the same at whichever stage a bench notes instructions. Most
//! experiments run twice, and the second time finds them in the caches.
//!
//! Probes use only x0 to x15, and read no data from their own image. a2 and a3 hold the operands, s0 points at
//! scratch memory, s1 counts the runs, and the markers write t2.

use std::fmt::Write;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_isa::Arch;
use tickrv_sim::MachineFile;

/// `li t2, 1` and `li t2, 2`.
pub(crate) const BEGIN: u32 = 0x0010_0393;
pub(crate) const END: u32 = 0x0020_0393;
pub(crate) const NOP: u32 = 0x13;

const LEAST_MEMORY: u64 = 4096;
/// No cache of up to half this size can hold all that the cache probes touch.
const MOST_SPAN: u64 = 128 << 10;

const SHIFTS: [&str; 3] = ["sll", "srl", "sra"];
const MULTIPLICATIONS: [&str; 4] = ["mul", "mulh", "mulhsu", "mulhu"];
const DIVISIONS: [&str; 4] = ["div", "divu", "rem", "remu"];

/// What a probe is for. Its name begins with this one's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    Pipeline,
    Operands,
    FetchCache,
    DataCache,
}

impl Subject {
    pub const ALL: [Self; 4] = [Self::Pipeline, Self::Operands, Self::FetchCache, Self::DataCache];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pipeline => "pipeline",
            Self::Operands => "operands",
            Self::FetchCache => "icache",
            Self::DataCache => "dcache",
        }
    }
}

/// Assembly, all in `.text`, for the machine's reset address.
pub struct Probe {
    pub name: String,
    pub source: String,
}

struct Writer {
    /// Those of M that the core has.
    long_operations: Vec<&'static str>,
    has_compressed: bool,
    csr: Option<u16>,
    start: u32,
    /// From the reset address to the end of its memory.
    code_bytes: u64,
    /// Sets s0.
    find_scratch: String,
    scratch_bytes: u64,
}

/// `csr` is one that the core can read, if accesses are to be timed.
pub fn probes(arch: &Arch, board: &MachineFile, csr: Option<u16>) -> Result<Vec<Probe>> {
    let start = board.reset.pc;
    let too_small =
        |what| Diagnostic::error(format!("probes need 4 KiB of {what}, which the machine `{}` lacks", board.name));
    let code = board.memory_at(start).filter(|memory| memory.end() - u64::from(start) >= LEAST_MEMORY - 256);
    let code = code.ok_or_else(|| too_small("memory at the reset address"))?;
    let code_bytes = code.end() - u64::from(start);
    let (find_scratch, scratch_bytes) = if code.writable {
        ("la s0, done + 512\nandi s0, s0, -256".into(), code_bytes / 2)
    } else {
        let ram =
            board.memories.iter().find(|it| it.writable && it.size >= LEAST_MEMORY).ok_or_else(|| too_small("RAM"))?;
        (format!("li s0, {:#x}", ram.base), ram.size)
    };
    let multiplications = MULTIPLICATIONS.into_iter().filter(|_| arch.contains("m") || arch.contains("zmmul"));
    let long_operations = multiplications.chain(DIVISIONS.into_iter().filter(|_| arch.contains("m"))).collect();
    let has_compressed = arch.contains("c") || arch.contains("zca");
    let writer = Writer { long_operations, has_compressed, csr, start, code_bytes, find_scratch, scratch_bytes };
    let pipeline = [writer.singles(), writer.hazards(), writer.neighbours(), writer.mixtures()].concat();
    let mut probes = writer.split(Subject::Pipeline, pipeline.iter().map(|(set_up, body)| twice(set_up, body)), "");
    probes.extend(writer.operands());
    probes.extend([writer.fetch_cache(), writer.data_cache()]);
    Ok(probes)
}

/// What runs before the first marker, and what between the two.
type Experiment = (String, String);

fn plain(body: impl Into<String>) -> Experiment {
    (String::new(), body.into())
}

fn nops(count: usize) -> String {
    "nop\n".repeat(count)
}

fn marked(body: &str) -> String {
    format!("{}li t2, 1\n{}{body}\n{}li t2, 2\n{}", nops(4), nops(2), nops(4), nops(3))
}

fn twice(set_up: &str, body: &str) -> String {
    format!("li s1, 2\n9: {set_up}\n{}addi s1, s1, -1\nbnez s1, 9b\n", marked(body))
}

/// A fixed stream of numbers, so that every release writes the same probes.
struct Dice(u32);

impl Dice {
    fn roll(&mut self) -> u32 {
        self.0 = [13, -17, 5].into_iter().fold(self.0, |x, by: i32| x ^ if by > 0 { x << by } else { x >> -by });
        self.0
    }

    fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.roll() as usize % choices.len()]
    }
}

impl Writer {
    fn probe(&self, name: String, text: &str, after: &str) -> Probe {
        let start = format!(
            ".option push\n.option norvc\n.text\n.globl _start, done\n_start:\n{}\nli a2, 1000003\nli a3, 7\n",
            self.find_scratch
        );
        let clear = "sw zero, 0(s0)\nsw zero, 4(s0)\nsw zero, 8(s0)\nli a0, 0\nli a4, 0\nli a5, 0\n";
        Probe { name, source: format!("{start}{clear}{text}\nj done\n{after}\ndone: j done\n{}.option pop\n", nops(4)) }
    }

    /// As many probes as it takes for each to fit in memory. All have `subroutines`.
    fn split(&self, subject: Subject, pieces: impl Iterator<Item = String>, subroutines: &str) -> Vec<Probe> {
        let bytes =
            |text: &str| 4 * (text.lines().count() + text.matches("la ").count() + text.matches("li a").count());
        let limit = self.code_bytes.min(256 << 10) as usize - 1024 - bytes(subroutines);
        let mut texts: Vec<(String, usize)> = Vec::new();
        for piece in pieces {
            match texts.last_mut().filter(|(_, size)| size + bytes(&piece) <= limit) {
                Some((text, size)) => (*size, _) = (*size + bytes(&piece), text.push_str(&piece)),
                None => texts.push((piece.clone(), bytes(&piece))),
            }
        }
        let name = |number: usize| {
            if texts.len() == 1 { subject.name().into() } else { format!("{}-{number}", subject.name()) }
        };
        texts.iter().zip(1..).map(|((text, _), number)| self.probe(name(number), text, subroutines)).collect()
    }

    /// Each instruction by itself, and each way that a branch can go.
    fn singles(&self) -> Vec<Experiment> {
        let mut all = vec![plain(nops(8))];
        let binary =
            ["add", "sub", "slt", "sltu", "xor", "or", "and"].iter().chain(&SHIFTS).chain(&self.long_operations);
        all.extend(binary.map(|name| plain(format!("{name} a0, a2, a3"))));
        let immediate = ["slti", "sltiu", "xori", "ori", "andi", "slli", "srli", "srai"];
        all.extend(immediate.map(|name| plain(format!("{name} a0, a2, 1"))));
        all.extend(["lui", "auipc"].map(|name| plain(format!("{name} a0, 1"))));
        all.extend(["lb", "lbu", "lh", "lhu", "lw"].map(|name| plain(format!("{name} a0, 0(s0)"))));
        all.extend(["sb", "sh", "sw"].map(|name| plain(format!("{name} a2, 0(s0)"))));
        let untaken = ["beq a2, a3", "bne a2, a2", "blt a2, a3", "bge a3, a2", "bltu a2, a3", "bgeu a3, a2"];
        all.extend(untaken.map(|branch| plain(format!("{branch}, 1f\nnop\n1:"))));
        all.extend(
            ["beq a2, a2,", "bltu a3, a2,", "jal a0,", "j"].map(|jump| plain(format!("{jump} 1f\n{}1:", nops(3)))),
        );
        all.push(("la a1, 1f".into(), format!("jalr a0, a1\n{}1:", nops(3))));
        all.extend(self.csr.map(|number| plain(format!("csrr a0, {number:#x}"))));
        all.push(plain("1: nop\nnop\nbeq a2, a3, 1b"));
        for (turns, length) in [(2, 4), (5, 4), (5, 0), (3, 1)] {
            all.push((format!("li a1, {turns}"), format!("1: addi a1, a1, -1\n{}bnez a1, 1b", nops(length))));
        }
        all.push(plain("jal 1f\nj 2f\n1: nop\nret\n2:"));
        if self.has_compressed {
            let short = |text: &str| format!(".option rvc\n{text}\n.option norvc\n");
            let (one, two) = (short("c.mv a5, a2"), short("c.mv a5, a2\nc.mv a4, a2"));
            all.extend(
                [two.clone(), format!("{one}nop\n{one}"), two.repeat(4), format!("{one}{}{one}", nops(4))].map(plain),
            );
            for jump in ["j", "beq a2, a2,"] {
                let targets = [format!("{one}1: nop\n{one}"), format!("{one}1: {one}"), format!("1: {two}")];
                all.extend(targets.map(|target| plain(format!("{jump} 1f\n{}{target}", nops(2)))));
                all.push(plain(format!("{one}{jump} 1f\n{one}{two}1:")));
                all.push(plain(format!("{one}{jump} 1f\nnop\n{one}1:")));
            }
        }
        all
    }

    /// A result and its use, at each distance.
    fn hazards(&self) -> Vec<Experiment> {
        let mut producers: Vec<String> =
            ["addi a0, a2, 1", "slli a0, a2, 1", "lw a0, 0(s0)", "jal a0, 1f\n1:"].map(String::from).into();
        let kinds = ["mul", "mulh", "div", "divu"].into_iter().filter(|name| self.long_operations.contains(name));
        producers.extend(kinds.map(|name| format!("{name} a0, a2, a3")));
        producers.extend(self.csr.map(|number| format!("csrr a0, {number:#x}")));
        let mut all = Vec::new();
        for producer in &producers {
            all.extend((0..5).map(|distance| plain(format!("{producer}\n{}addi a4, a0, 1", nops(distance)))));
            let users = ["add a4, a2, a0", "sw a0, 8(s0)", "bltu a0, zero, 1f\n1:", "addi a0, a2, 1"];
            all.extend(users.map(|user| plain(format!("{producer}\n{user}"))));
            // A long instruction lets a fetch queue fill, so that slow memory does not hide the delay.
            let long = self.long_operations.last().map(|name| format!("{name} a5, a2, a3\n"));
            all.push(plain(format!(
                "{}{producer}\naddi a4, a0, 1",
                long.unwrap_or_else(|| "sw a2, 8(s0)\n".repeat(4))
            )));
        }
        for (target, user) in
            [("mv a1, s0", "lw a4, 8(a0)"), ("mv a1, s0", "sw a2, 8(a0)"), ("la a1, 1f", "jr a0\nnop\n1:")]
        {
            for (producer, distance) in
                ["mv a0, a1", "lw a0, 4(s0)"].into_iter().flat_map(|it| (0..3).map(move |gap| (it, gap)))
            {
                all.push((
                    format!("{target}\nsw a1, 4(s0)\n{}", nops(4)),
                    format!("{producer}\n{}{user}", nops(distance)),
                ));
            }
        }
        all
    }

    /// Instructions that share no register, but a bus or a stage.
    fn neighbours(&self) -> Vec<Experiment> {
        let mut kinds =
            vec!["lw a0, 0(s0)", "sw a2, 8(s0)", "j 1f\nnop\n1:", "beq a2, a2, 1f\nnop\n1:", "beq a2, a3, 1f\n1:"];
        kinds.extend(self.long_operations.contains(&"mulh").then_some("mulh a4, a2, a3"));
        let mut all: Vec<_> =
            kinds.iter().flat_map(|a| kinds.iter().map(move |b| plain(format!("{a}\n{b}")))).collect();
        all.extend([3, 4, 6, 8].map(|count| plain("sw a2, 8(s0)\n".repeat(count))));
        all.push(plain("lw a0, 0(s0)\nlw a4, 4(s0)\nlw a5, 8(s0)\nlw a1, 0(s0)"));
        all.extend((0..4).map(|distance| plain(format!("sw a2, 0(s0)\n{}lw a0, 0(s0)", nops(distance)))));
        all
    }

    /// Random runs, for whatever the others do not think of.
    fn mixtures(&self) -> Vec<Experiment> {
        let mut lines = vec![
            "add RD, RS, RS",
            "addi RD, RS, 1",
            "xor RD, RS, a2",
            "slli RD, a2, 1",
            "lw RD, 0(s0)",
            "lw RD, 8(s0)",
            "sw RS, 8(s0)",
            "bgeu RS, zero, 1f\nlw RD, 0(s0)\naddi RD, RS, 1\n1:",
            "bltu RS, zero, 1f\n1:",
            "j 1f\nnop\n1:",
        ];
        lines.extend(self.long_operations.contains(&"mul").then_some("mul RD, a2, a3"));
        let short = [".option rvc\nc.add RD, RS\n.option norvc"; 3];
        lines.extend(short.into_iter().filter(|_| self.has_compressed));
        let mut dice = Dice(1);
        let mut mixture = |_| {
            let mut body = String::new();
            for _ in 0..10 {
                let [rd, rs] = [(); 2].map(|()| *dice.pick(&["a0", "a4", "a5"]));
                let _ = writeln!(body, "{}", dice.pick(&lines).replace("RD", rd).replace("RS", rs));
            }
            let is_odd = body.matches("c.add").count() % 2 == 1;
            plain(body + if is_odd { ".option rvc\nc.nop\n.option norvc" } else { "" })
        };
        (0..24).map(&mut mixture).collect()
    }

    /// Shifts by every amount, multiplications and divisions of numbers of every length and sign, and accesses to each
    /// part of a word.
    fn operands(&self) -> Vec<Probe> {
        let routine = |label: &str, names: &[&str]| {
            let experiments: String = names.iter().map(|name| marked(&format!("{name} a0, a2, a3"))).collect();
            format!("{label}:\n{experiments}ret\n")
        };
        let subroutines = routine("shifts", &SHIFTS) + &routine("long", &self.long_operations);
        let mut dice = Dice(2);
        // The first call of each only fills the caches, and any later one may be the first in its probe.
        let call = |label: &str, [a, b]: [u32; 2]| format!("li a2, {a:#x}\nli a3, {b:#x}\njal {label}\n");
        let mut pieces: Vec<_> = (0..34).map(|count| call("shifts", [dice.roll(), (count + 31) % 33])).collect();
        if !self.long_operations.is_empty() {
            let edges = [0, 1, 7, 1 << 31, u32::MAX];
            let mut pairs = vec![[1, 1]];
            pairs.extend(edges.into_iter().flat_map(|a| edges.map(|b| [a, b])));
            for length in 0..64 {
                let mut number = |shift: u32| {
                    let magnitude = (dice.roll() | 1 << 31) >> (shift % 32);
                    if dice.roll().is_multiple_of(3) { magnitude.wrapping_neg() } else { magnitude }
                };
                pairs.push([number(length * 11 + length / 32 * 5), number(length)]);
            }
            pieces.extend(pairs.into_iter().map(|pair| call("long", pair)));
        }
        for name in SHIFTS {
            let counts = [0, 2, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 22, 24, 31];
            pieces.extend(counts.map(|count| twice("", &format!("{name}i a0, a2, {count}"))));
        }
        for (name, size) in [("lb", 1), ("lbu", 1), ("lh", 2), ("lhu", 2), ("sb", 1), ("sh", 2)] {
            pieces.extend((0..4).step_by(size).map(|offset| twice("", &format!("{name} a0, {offset}(s0)"))));
        }
        self.split(Subject::Operands, pieces.into_iter(), &subroutines)
    }

    /// Visits `count` addresses a stride apart, for each stride that fits in `span` bytes from s0 on.
    fn conflicts(span: u64, visit: &str) -> String {
        let mut text = String::new();
        for count in [2, 3, 5, 9] {
            let body = format!("1: {visit}\nadd a1, a1, a4\naddi a5, a5, -1\nbnez a5, 1b");
            let _ = writeln!(text, "li a4, 64\nli a3, {}", span / count);
            let _ = writeln!(
                text,
                "8: {}slli a4, a4, 1\nbgeu a3, a4, 8b",
                twice(&format!("mv a1, s0\nli a5, {count}"), &body)
            );
        }
        text
    }

    fn span(bytes: u64) -> u64 {
        1 << bytes.min(MOST_SPAN).ilog2()
    }

    /// A long run of new code shows the length of a line, and returns from addresses a stride apart show the sets.
    fn fetch_cache(&self) -> Probe {
        const CODE: u32 = 2048;
        let span = Self::span(self.code_bytes - u64::from(CODE) - 512);
        let runs: String = [9, 24, 64].map(|count| twice("", &nops(count))).concat();
        let grid = (self.start + CODE).next_multiple_of(256) - self.start;
        let returns = format!(".org {grid}\ngrid:\n.rept {}\nret\n.fill 15, 4, {NOP}\n.endr", span / 64);
        self.probe(
            Subject::FetchCache.name().into(),
            &format!("{runs}la s0, grid\n{}", Self::conflicts(span, "jalr a1")),
            &returns,
        )
    }

    /// The same for loads.
    fn data_cache(&self) -> Probe {
        let span = Self::span(self.scratch_bytes);
        let sweep = "1: lw a0, 0(a1)\naddi a1, a1, 4\naddi a5, a5, -1\nbnez a5, 1b";
        let run = twice("addi a1, s0, 256\nli a5, 80", sweep);
        self.probe(Subject::DataCache.name().into(), &(run + &Self::conflicts(span, "lw a0, 0(a1)")), "")
    }
}

/// Whether a probe could have this name.
pub fn is_probe(name: &str) -> bool {
    let subject = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '-');
    Subject::ALL.iter().any(|known| known.name() == subject)
}
