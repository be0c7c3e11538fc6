//! How to find a function's caller: from DWARF's call frame information, or else from the function's prologue.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tickrv_image::Program;
use tickrv_image::gimli::{
    self, BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, EndianSlice, LittleEndian, RegisterRule,
    UnwindContext, UnwindSection,
};
use tickrv_isa::Class;
use tickrv_isa::register::{RA, Register, SP};
use tickrv_machine::Machine;

use crate::Functions;
use crate::code::{StaticInstruction, sweep};

/// Code with no symbols may pass for one huge function.
const LONGEST_FUNCTION: u64 = 1 << 18;

#[derive(Clone, Copy)]
pub enum Saved {
    InFrame(i32),
    InRegister(Register),
}

/// The caller's `sp`, which is the frame's address, is `base` plus `offset`. All registers are integer ones.
#[derive(Clone)]
pub struct UnwindRule {
    pub base: Register,
    pub offset: i32,
    pub link: Register,
    pub saved: SmallVec<[(Register, Saved); 16]>,
}

pub struct Rules<'a> {
    machine: &'a Machine,
    program: &'a Program,
    functions: &'a Functions,
}

impl<'a> Rules<'a> {
    pub fn new(machine: &'a Machine, program: &'a Program, functions: &'a Functions) -> Self {
        Self { machine, program, functions }
    }

    /// The rule for the code at `address`, which has run up to `pc`. None if it has no caller.
    pub fn at(&self, address: u32, pc: u32) -> Option<UnwindRule> {
        let range = self.functions.get(self.functions.at(address)).range.clone();
        let code = sweep(self.machine, range.start..range.end.min(range.start + LONGEST_FUNCTION));
        let code: Vec<_> = code
            .flat_map(|(at, bits)| StaticInstruction::micro_ops(self.machine.isa(), bits, at).map(move |it| (at, it)))
            .collect();
        // What a trap handler finds in `ra` is the interrupted code's.
        if code.iter().any(|(_, it)| it.class == Class::TrapReturn) && !range.is_empty() {
            return None;
        }
        self.described(address).unwrap_or_else(|| Some(from_prologue(&code, pc)))
    }

    fn described(&self, address: u32) -> Option<Option<UnwindRule>> {
        let elf = self.program.elf()?;
        let (mut debug, mut eh) =
            (DebugFrame::from(elf.debug_section(".debug_frame")), EhFrame::from(elf.debug_section(".eh_frame")));
        debug.set_address_size(4);
        eh.set_address_size(4);
        let bases = BaseAddresses::default().set_eh_frame(elf.section(".eh_frame").map_or(0, |it| it.address.into()));
        let is_code = |start: u64| self.program.section_at(start as u32).is_some_and(|it| it.is_executable());
        from_section(&debug, &bases, address, is_code).or_else(|| from_section(&eh, &bases, address, is_code))
    }
}

/// None if the section says nothing of `address`.
fn from_section<'a, S: UnwindSection<EndianSlice<'a, LittleEndian>>>(
    section: &S,
    bases: &BaseAddresses,
    address: u32,
    is_code: impl Fn(u64) -> bool,
) -> Option<Option<UnwindRule>> {
    let mut entries = section.entries(bases);
    let entries = std::iter::from_fn(|| entries.next().ok()?).filter_map(|entry| match entry {
        CieOrFde::Fde(partial) => partial.parse(S::cie_from_offset).ok(),
        CieOrFde::Cie(_) => None,
    });
    // The entries of functions that the linker dropped begin at 0, and may reach over real code.
    let entries = entries.filter(|entry| entry.contains(address.into()) && is_code(entry.initial_address()));
    let entry = entries.max_by_key(|entry| entry.initial_address())?;
    let mut context = UnwindContext::new();
    let row = entry.unwind_info_for_address(section, bases, &mut context, address.into()).ok()?;
    let integer = |register: gimli::Register| (register.0 < 32).then_some(register.0 as Register);
    let link = entry.cie().return_address_register();
    let CfaRule::RegisterAndOffset { register: base, offset } = *row.cfa() else { return None };
    let saved = row.registers().filter_map(|(register, rule)| {
        let place = match *rule {
            RegisterRule::Offset(offset) => Saved::InFrame(offset as i32),
            RegisterRule::Register(other) => Saved::InRegister(integer(other)?),
            _ => return None,
        };
        Some((integer(*register)?, place))
    });
    let rule = UnwindRule { base: integer(base)?, offset: offset as i32, link: integer(link)?, saved: saved.collect() };
    Some((row.register(link) != Some(RegisterRule::Undefined)).then_some(rule))
}

/// Follows what a function's instructions before `pc` have pushed. An epilogue counts only until the next jump, since the
/// code after it is reached some other way. A branch may lead past the prologue, to code that has no frame.
fn from_prologue(code: &[(u32, StaticInstruction<'_>)], pc: u32) -> UnwindRule {
    let mut rule = UnwindRule { base: SP, offset: 0, link: RA, saved: SmallVec::new() };
    let mut has_popped = false;
    let mut at_targets: FxHashMap<u32, UnwindRule> = FxHashMap::default();
    for (at, operation) in code.iter().take_while(|(at, _)| *at < pc) {
        match (operation.mnemonic, operation.destination, &operation.sources[..]) {
            ("addi", Some(SP), [SP]) if operation.immediate < 0 => rule.offset -= operation.immediate,
            ("addi", Some(SP), [SP]) => has_popped = true,
            ("sw", _, &[SP, register]) if rule.saved.iter().all(|&(known, _)| known != register) => {
                rule.saved.push((register, Saved::InFrame(operation.immediate - rule.offset)));
            }
            _ => has_popped &= !operation.jumps,
        }
        if let Some(target) = operation.target.filter(|_| operation.class == Class::Branch) {
            at_targets.entry(target).or_insert_with(|| rule.clone());
        } else if operation.jumps && !operation.is_call() {
            rule = at_targets.remove(&at.wrapping_add(operation.length.into())).unwrap_or(rule);
        }
    }
    if has_popped { UnwindRule { offset: 0, saved: SmallVec::new(), ..rule } } else { rule }
}
