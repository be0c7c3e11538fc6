//! Compares what one instruction did on each side.

use tickrv_debug::trace::log::{Commit, Effect};
use tickrv_debug::{disassemble, writes_double};
use tickrv_isa::register::{self, Register};
use tickrv_isa::{Isa, length_of};
use tickrv_machine::{Access, Retired, Trap, cause};

use super::mismatch::{Aspect, Difference};
use super::{Accesses, Lanes, Options, Record};
use crate::Machine;

type Outcome = Result<(), Box<Difference>>;

/// A wrong load is named before the wrong result that comes of it.
#[inline]
pub(super) fn compare(machine: &Machine, retired: &Retired, record: &Record, options: &Options) -> Outcome {
    let isa = machine.isa();
    if let Some(bits) = record.bits.filter(|&bits| bits != retired.bits && retired.length != 0) {
        compare_bits(isa, retired, bits)?;
    }
    if retired.trap.is_some() || record.trap == Some(true) {
        return compare_traps(machine, retired.trap, record.trap);
    }
    match &record.accesses {
        Some(Accesses::Lanes(lanes)) if !options.ignores_memory => compare_lanes(retired, lanes)?,
        Some(Accesses::Listed(listed)) if !options.ignores_memory => compare_listed(isa, retired, listed)?,
        _ => {}
    }
    if let Some(writes) = &record.writes {
        compare_writes(isa, retired, writes, record.has_all_writes)?;
    }
    let mut csr_writes = record.csr_writes.iter().filter(|_| !options.ignores_csrs);
    csr_writes.try_for_each(|&(number, value)| compare_csr(machine, number, value))
}

/// Some cores leave the next instruction's bits above a compressed one.
#[cold]
fn compare_bits(isa: &Isa, retired: &Retired, bits: u32) -> Outcome {
    if length_of(bits) == 2 && bits & 0xffff == retired.bits {
        return Ok(());
    }
    let text = |bits| format!("runs {bits:#010x}, `{}`", disassemble(isa, bits, retired.pc, |_| None));
    Err(Difference::of(Aspect::Instruction, [bits, retired.bits].map(text)))
}

/// RVFI does not say whether `ecall` and `ebreak` count as traps, and PicoRV32 turns any trap that it can into an
/// interrupt. Where the next instruction is will show.
#[cold]
fn compare_traps(machine: &Machine, own: Option<Trap>, theirs: Option<bool>) -> Outcome {
    let is_request = |trap: Trap| cause::is_call(trap.cause) || trap.cause == cause::BREAKPOINT;
    let sides = match (own, theirs) {
        (None, _) => ["traps".to_owned(), "does not trap".to_owned()],
        (Some(trap), Some(false)) if !is_request(trap) && machine.board().picorv32.is_none() => {
            ["does not trap".to_owned(), format!("traps: {}", cause::name(trap.cause))]
        }
        _ => return Ok(()),
    };
    Err(Difference::of(Aspect::Trap, sides))
}

#[inline]
fn compare_lanes(retired: &Retired, lanes: &Lanes) -> Outcome {
    let holds = |access: &Access, mask: u8, data: u32| {
        let offset = access.address.wrapping_sub(lanes.address);
        let needed = ((1u32 << access.width.bytes()) - 1).checked_shl(offset).filter(|&bits| bits != 0 && offset < 4);
        needed.is_some_and(|needed| {
            let has_bytes =
                if access.is_store { u32::from(mask) == needed } else { u32::from(mask) & needed == needed };
            has_bytes && access.width.truncate(data >> (8 * offset)) == access.value
        })
    };
    let (load, store) = match &retired.accesses[..] {
        [] => (None, None),
        [only] if only.is_store => (None, Some(only)),
        [only] => (Some(only), None),
        [load, store] if !load.is_store && store.is_store => (Some(load), Some(store)),
        _ => return Ok(()),
    };
    if load.is_some_and(|load| !holds(load, lanes.read_mask, lanes.read_data)) {
        let difference = lanes_differ(["loads", "from"], lanes.address, lanes.read_mask, lanes.read_data, load);
        return Err(difference.with_hint("if a device is at that address, the checker must be told so"));
    } else if !store.map_or(lanes.write_mask == 0, |store| holds(store, lanes.write_mask, lanes.write_data)) {
        return Err(lanes_differ(["stores", "to"], lanes.address, lanes.write_mask, lanes.write_data, store));
    }
    Ok(())
}

#[cold]
fn lanes_differ(
    [verb, preposition]: [&str; 2],
    address: u32,
    mask: u8,
    data: u32,
    own: Option<&Access>,
) -> Box<Difference> {
    let text = |address: u32, mask: u8, data: u32| {
        if mask == 0 {
            return format!("{verb} nothing");
        }
        let byte =
            |lane: u32| if mask >> lane & 1 != 0 { format!("{:02x}", data >> (8 * lane) & 0xff) } else { "..".into() };
        let digits: String = (mask.trailing_zeros()..=mask.ilog2()).rev().map(byte).collect();
        format!("{verb} 0x{digits} {preposition} {:#x}", address.wrapping_add(mask.trailing_zeros()))
    };
    let (own_address, own_mask, own_data) =
        own.map_or((0, 0, 0), |it| (it.address, (1 << it.width.bytes()) - 1, it.value));
    Difference::of(Aspect::Memory, [text(address, mask, data), text(own_address, own_mask, own_data)])
}

fn compare_listed(isa: &Isa, retired: &Retired, listed: &[Effect]) -> Outcome {
    let commit = if retired.accesses.is_empty() { None } else { Commit::of(isa, retired) };
    let own: Vec<Effect> = commit.into_iter().flat_map(|commit| commit.effects).filter(Effect::is_access).collect();
    if own == listed {
        return Ok(());
    }
    let text = |effects: &[Effect]| format!("makes {}", listing(effects.iter().map(Effect::to_string), "no access"));
    Err(Difference::of(Aspect::Memory, [text(listed), text(&own)]))
}

#[inline]
pub(super) fn compare_writes(isa: &Isa, retired: &Retired, writes: &[(Register, u64)], has_all: bool) -> Outcome {
    match (&retired.writes[..], writes) {
        ([], []) => Ok(()),
        (&[(own, value)], &[theirs]) if (own, value.into()) == theirs && !register::is_float(own) => Ok(()),
        _ => compare_any_writes(isa, retired, writes, has_all),
    }
}

fn compare_any_writes(isa: &Isa, retired: &Retired, writes: &[(Register, u64)], has_all: bool) -> Outcome {
    let is_double = has_all && !retired.float_writes.is_empty() && writes_double(isa, retired.bits);
    let whole = |&(number, value): &(Register, u32)| {
        let double = retired.float_writes.iter().rfind(|(written, _)| is_double && *written == number);
        double.copied().unwrap_or((number, value.into()))
    };
    let own = || retired.writes.iter().map(whole);
    let is_required =
        |&(number, _): &(Register, u64)| has_all || retired.writes.len() == 1 && !register::is_float(number);
    if writes.iter().all(|&write| own().any(|it| it == write))
        && own().filter(is_required).all(|it| writes.contains(&it))
    {
        return Ok(());
    }
    let name = |number: Register| register::NAMES.get(usize::from(number)).unwrap_or(&"?");
    let text = |writes: &mut dyn Iterator<Item = (Register, u64)>| {
        let each = writes.map(|(number, value)| format!("{value:#010x} to {}", name(number)));
        format!("writes {}", listing(each, "no register"))
    };
    Err(Difference::of(Aspect::Result, [text(&mut writes.iter().copied()), text(&mut own())]))
}

/// Spike logs writes to some CSRs that a hart here does not have.
fn compare_csr(machine: &Machine, number: u16, value: u32) -> Outcome {
    let Some(own) = machine.csr(number).filter(|&own| own != value && !machine.inner.follows_csr(number)) else {
        return Ok(());
    };
    let name = machine.isa().csr(number).map_or_else(|| format!("CSR {number:#x}"), |csr| csr.name.to_string());
    Err(Difference::of(Aspect::Result, [value, own].map(|value| format!("leaves {value:#010x} in {name}"))))
}

fn listing(items: impl Iterator<Item = String>, none: &str) -> String {
    items.reduce(|all, item| format!("{all}, {item}")).unwrap_or_else(|| none.to_owned())
}
