//! Guesses which key of a core file a difference is due to.

use tickrv_isa::register::Register;
use tickrv_isa::{Class, Isa};
use tickrv_sim::Cause;

use super::Row;

/// An excess this large, where nothing else explains it, looks like a refill.
const REFILL: i64 = 6;

/// `rows` end with the instruction whose interval is `excess` cycles longer on the RTL. That interval holds the cycles
/// of the instruction `owner_distance` before it. Also gives the address of the instruction to blame.
pub(super) fn likely(isa: &Isa, rows: &[Row], owner_distance: usize, excess: i64) -> (String, u32) {
    let back = |distance: usize| &rows[(rows.len() - 1).saturating_sub(distance)];
    let (last, before, owner) = (back(0), back(owner_distance.max(1)), back(owner_distance));
    let has = |row: &Row, cause| row.cost.of(cause) > 0;
    let class = owner.kind.class;
    let own_cycles = || (format!("`{}` (cycles.{})", mnemonic(isa, owner), class.name()), owner.pc);
    let jump = match before.kind.class {
        Class::Branch if has(before, Cause::Mispredict) => Some("a mispredicted branch ([branches])".into()),
        Class::Branch if before.kind.jumps => Some("a taken branch (cycles.taken_branch, [branches])".into()),
        Class::Branch => Some("a branch not taken (cycles.branch, [branches])".into()),
        Class::Illegal => Some("a trap (cycles.illegal and its kin)".into()),
        class => before.kind.jumps.then(|| format!("`{}` (cycles.{}, [fetch])", mnemonic(isa, before), class.name())),
    };
    if has(last, Cause::FetchMiss) || has(before, Cause::FetchMiss) {
        ("an instruction cache miss ([icache], wait states)".into(), last.pc)
    } else if has(owner, Cause::DataMiss) {
        ("a data cache miss ([dcache], wait states)".into(), owner.pc)
    } else if !matches!(class, Class::Alu | Class::Shift | Class::Load | Class::Store | Class::Branch)
        && !owner.kind.jumps
    {
        own_cycles()
    } else if excess >= REFILL && class == Class::Load {
        ("a slow load ([dcache], wait states)".into(), owner.pc)
    } else if excess >= REFILL && class != Class::Shift && (last.pc.is_multiple_of(16) || before.kind.jumps) {
        ("a slow fetch ([icache], wait states)".into(), last.pc)
    } else if let Some(jump) = jump {
        (jump, before.pc)
    } else if let Some(producer) = producer(isa, &rows[..rows.len() - owner_distance.saturating_sub(1)]) {
        let name = producer.kind.class.name();
        (format!("a use of the result of a `{name}` (hazards.result_delay.{name}, cycles.{name})"), producer.pc)
    } else {
        own_cycles()
    }
}

fn mnemonic<'a>(isa: &'a Isa, row: &Row) -> &'a str {
    isa.decode(row.bits).map_or("?", |decoded| isa.instruction(isa.expand(&decoded).id).name())
}

/// The nearest of the two instructions before the last whose result it reads, unless that is a simple one.
fn producer<'a>(isa: &Isa, rows: &'a [Row]) -> Option<&'a Row> {
    let registers = |row: &Row, are_sources: bool| -> Vec<Register> {
        let Some(decoded) = isa.decode(row.bits).map(|written| isa.expand(&written)) else { return Vec::new() };
        let (instruction, operands) = (isa.instruction(decoded.id), &decoded.operands);
        if are_sources { instruction.sources(operands).to_vec() } else { instruction.destinations(operands).to_vec() }
    };
    let (last, earlier) = rows.split_last()?;
    let sources = registers(last, true);
    let feeds = |row: &&Row| registers(row, false).iter().any(|register| *register != 0 && sources.contains(register));
    earlier.iter().rev().take(2).filter(feeds).find(|row| row.kind.class != Class::Alu)
}
