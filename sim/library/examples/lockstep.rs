//! Steps tickrv beside a core's RTL, and stops at the first instruction that differs in address, cycle or result.
//!
//! `cargo run -p tickrv-sim --example lockstep -- path/to/Vbench PROGRAM`
//!
//! The bench is tests/rtl/benches/bench.sv around PicoRV32, as docs/library.md builds it. It reports `s PC CYCLE` as
//! each instruction starts and `w REGISTER VALUE` for each write, and the pipe keeps it from running far ahead.

use std::collections::VecDeque;
use std::error::Error;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use tickrv_sim::isa::Style;
use tickrv_sim::{Config, Core, MachineFile, Retired, Simulator, register};

/// The bench's memory map. The core starts 0x80 bytes below where programs for `virt` do.
const BENCH: &str = "
    timer_divisor = 1
    reset.pc = 0x7fff_ff80
    memory = [{ name = 'ram', base = 0x7fff_ff80, size = '4 MiB' }]
    device = [
        { kind = 'finisher', base = 0x10_0000 },
        { kind = 'clint', base = 0x200_0000 },
        { kind = 'uart16550', base = 0x1000_0000 },
    ]";

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let [_, bench, program] = &arguments[..] else {
        eprintln!("usage: lockstep BENCH PROGRAM");
        return ExitCode::from(2);
    };
    match lockstep(Path::new(bench), Path::new(program), "picorv32") {
        Ok(instructions) => println!("the RTL and tickrv agree on {instructions} instructions"),
        Err(difference) => {
            eprintln!("{difference}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

/// Gives the number of instructions compared.
pub fn lockstep(bench: &Path, program: &Path, core: &str) -> Result<u64, Box<dyn Error>> {
    let board = MachineFile::parse("bench", BENCH)?;
    let (reset, size) = (board.reset.pc, board.memories[0].size as u32);
    let config = Config { board: Some(board), core: Core::builtin(core), ..Config::default() };
    let mut simulator = Simulator::load(program, config)?;
    if let Some(distance @ 4..0x800) = simulator.machine.pc().checked_sub(reset) {
        let jump = distance << 20 | 0x6f;
        simulator.machine.write(reset, &jump.to_le_bytes());
        simulator.machine.set_pc(reset);
    }

    // The RTL is given the very memory that tickrv has loaded.
    let words = simulator.machine.read(reset, size).ok_or("the bench has that memory")?.as_chunks().0;
    let used = words.iter().rposition(|word| *word != [0; 4]).map_or(0, |last| last + 1);
    let mut image = tempfile::NamedTempFile::new()?;
    let text: String = words[..used].iter().map(|&word| format!("{:x}\n", u32::from_le_bytes(word))).collect();
    image.write_all(text.as_bytes())?;
    let mut rtl = Command::new(bench)
        .args([&format!("+image={}", image.path().display()), "+trace=/dev/stderr"])
        .stderr(Stdio::piped())
        .spawn()?;
    let outcome = compare(&mut simulator, BufReader::new(rtl.stderr.take().ok_or("a pipe")?));
    if outcome.is_err() {
        rtl.kill()?;
    }
    rtl.wait()?;
    outcome
}

fn compare(simulator: &mut Simulator, events: impl BufRead) -> Result<u64, Box<dyn Error>> {
    // The instructions whose result the RTL has yet to write.
    let mut unwritten: VecDeque<Retired> = VecDeque::new();
    let (mut count, mut origin) = (0, None);
    for line in events.lines() {
        let line = line?;
        let [kind @ ("s" | "w"), first, second] = line.split(' ').collect::<Vec<_>>()[..] else {
            return Err(format!("the bench says: {line}").into());
        };
        let (first, second) = (u32::from_str_radix(first, 16)?, u32::from_str_radix(second, 16)?);
        if kind == "s" {
            let retired = simulator.step().map_err(|stop| format!("the RTL goes on at {first:#x}, after {stop:?}"))?;
            let start = retired.cycle + u64::from(retired.cost.stalled());
            let start = start - *origin.get_or_insert(start);
            if (retired.pc, start) != (first, second.into()) {
                let rtl = format!("the RTL starts {first:#x} in cycle {second}");
                return Err(format!("{} starts in cycle {start}, but {rtl}", name(simulator, &retired)).into());
            }
            count += 1;
            unwritten.extend(Some(retired).filter(|it| !it.writes.is_empty()));
        } else if first != 0 {
            let retired = unwritten.pop_front().ok_or_else(|| format!("only the RTL writes x{first}"))?;
            let (written, value) = retired.writes[0];
            if (written.into(), value) != (first, second) {
                let (written, rtl) = (register::numeric_name(written), format!("the RTL {second:#x} to x{first}"));
                return Err(format!("{} writes {value:#x} to {written}, and {rtl}", name(simulator, &retired)).into());
            }
        }
    }
    match simulator.step() {
        Ok(retired) => Err(format!("the RTL has ended, and tickrv goes on with {}", name(simulator, &retired)).into()),
        Err(_) => Ok(count),
    }
}

fn name(simulator: &Simulator, retired: &Retired) -> String {
    let isa = simulator.machine.isa();
    let text = isa.decode(retired.bits).map(|it| isa.disassemble(&it, retired.pc, Style::default()));
    let symbol = simulator.program.symbol_at(retired.pc).map_or(String::new(), |place| format!(" ({place})"));
    format!("`{}` at {:#x}{symbol}", text.unwrap_or_default(), retired.pc)
}
