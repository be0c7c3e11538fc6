//! The calls that led to where a machine has stopped.

mod rules;

use rustc_hash::FxHashMap;
use tickrv_image::{Program, SourceLine};
use tickrv_isa::register::SP;
use tickrv_machine::{Machine, Stop};

use crate::code::StaticInstruction;
use crate::{Functions, printable};
use rules::{Rules, Saved, UnwindRule};

/// Of a longer list, so many entries are shown from each end.
const ENDS: usize = 16;
/// More than fit in the memory of any built-in machine but `open`.
const MOST_FRAMES: usize = 1 << 24;

/// One line for each call, the innermost first. It begins at the trap, if `stop` has one.
pub fn lines(machine: &Machine, program: &Program, stop: Stop) -> Vec<String> {
    let (pc, registers) = match stop {
        Stop::Idle { handling: Some(trap) } => (trap.pc, machine.registers_at_trap()),
        Stop::Trapped(trap) if trap.pc != machine.pc() => (trap.pc, machine.registers_at_trap()),
        _ => (machine.pc(), std::array::from_fn(|index| machine.register(index as u8))),
    };
    lines_from(machine, program, pc, registers)
}

/// The same from `pc`, with x0 to x31 as they were there.
pub fn lines_from(machine: &Machine, program: &Program, pc: u32, registers: [u32; 32]) -> Vec<String> {
    let functions = Functions::of(program, machine.isa());
    let frames = unwind(machine, &Rules::new(machine, program, &functions), pc, registers);
    let source = program.source_lines();
    let (mut lines, mut depth) = (Vec::new(), 0);
    for (index, &(pc, times)) in frames.iter().enumerate() {
        if index == ENDS && frames.len() > 2 * ENDS {
            lines.push("...".to_owned());
        }
        if index < ENDS || index + ENDS >= frames.len() {
            // A return address may belong to the next line, or even the next function.
            let address = if index == 0 { pc } else { pc - 1 };
            let at = |line: Option<SourceLine>| line.map_or(String::new(), |it| printable(&format!(" at {it}")));
            let mut calls = source.iter().flat_map(|source| source.inlined_calls(address)).collect::<Vec<_>>();
            let own_line = calls.pop().and_then(|(_, line)| line);
            for (name, line) in calls {
                lines.push(format!("#{depth:<2} {:10} in {}{}", "(inlined)", printable(&name), at(line)));
            }
            let name = &functions.get(functions.at(address)).name;
            let repeats = if times > 1 { format!(", {times} times") } else { String::new() };
            lines.push(format!("#{depth:<2} {pc:#010x} in {name}{}{repeats}", at(own_line)));
        }
        depth += times;
    }
    lines
}

/// The pc, then return addresses, each with the number of times that it comes in a row.
fn unwind(machine: &Machine, rules: &Rules<'_>, pc: u32, mut registers: [u32; 32]) -> Vec<(u32, usize)> {
    let word = |address: u32| Some(u32::from_le_bytes(machine.read(address, 4)?.try_into().ok()?));
    let follows_call = |address: u32| {
        let is_call = |length: u8| {
            let operation = address.checked_sub(length.into()).and_then(|at| StaticInstruction::at(machine, at));
            operation.is_some_and(|it| it.is_call() && it.length == length)
        };
        is_call(4) || is_call(2)
    };
    let mut frames = vec![(pc, 1)];
    let mut callers: FxHashMap<u32, Option<Option<UnwindRule>>> = FxHashMap::default();
    let mut rule = rules.at(pc, pc);
    for depth in 0..MOST_FRAMES {
        let Some(UnwindRule { base, offset, link, saved }) = &rule else { break };
        let (inner, frame) = (registers, registers[usize::from(*base)].wrapping_add_signed(*offset));
        for &(register, place) in saved {
            registers[usize::from(register)] = match place {
                Saved::InFrame(offset) => word(frame.wrapping_add_signed(offset)).unwrap_or(0),
                Saved::InRegister(other) => inner[usize::from(other)],
            };
        }
        registers[usize::from(SP)] = frame;
        let return_to = registers[usize::from(*link)];
        // Only the innermost function can have left its return address in the link register, and have no frame.
        let is_stuck = depth > 0 && (frame <= inner[usize::from(SP)] || saved.iter().all(|(it, _)| it != link));
        let find = || follows_call(return_to).then(|| rules.at(return_to - 1, return_to));
        let Some(next) = callers.entry(return_to).or_insert_with(find).as_ref().filter(|_| !is_stuck) else { break };
        match frames[1..].last_mut() {
            Some((last, times)) if *last == return_to => *times += 1,
            _ => frames.push((return_to, 1)),
        }
        rule = next.clone();
    }
    frames
}
