//! An index of the [`Isa`]: every way to write each mnemonic, and the parts that other code needs by name.

use std::borrow::Cow;
use std::sync::Arc;

use object::elf::{self, RelocationType};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tickrv_isa::{InstructionId, Isa, Meaning, Operand, OperandKind, Syntax, Template, length_of, register};

use super::compress::{Compression, Shorter};
use super::pseudo::{self, Pseudo};

/// Instructions besides those with a CSR that make an object state its version of the privileged specification.
const PRIVILEGED: [&str; 5] = ["mret", "sret", "uret", "wfi", "sfence.vma"];

/// An instruction, or an alias of one.
#[derive(Clone, Copy)]
pub struct Form<'a> {
    pub syntax: &'a Syntax,
    pub id: InstructionId,
    pub template: Option<&'a Template>,
    pub compression: Compression,
    /// What the mnemonic's suffix gives an ordering operand.
    pub ordering: u32,
    pub privileged: bool,
}

#[derive(Default)]
pub struct Entry<'a> {
    pub forms: Vec<Form<'a>>,
    /// Tried when no form fits.
    pub pseudo: Option<Pseudo>,
}

/// Where the base ISA's formats keep a number or a distance. The psABI's relocations name these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Immediate,
    Store,
    Upper,
    Branch,
    Jump,
    ShortBranch,
    ShortJump,
}

const LAYOUTS: [(Layout, &str); 7] = [
    (Layout::Immediate, "imm"),
    (Layout::Store, "simm"),
    (Layout::Upper, "uimm"),
    (Layout::Branch, "branch"),
    (Layout::Jump, "jump"),
    (Layout::ShortBranch, "c_branch"),
    (Layout::ShortJump, "c_jump"),
];

impl Layout {
    pub fn of(relocation: RelocationType) -> Option<Self> {
        Some(match relocation {
            elf::R_RISCV_LO12_I => Self::Immediate,
            elf::R_RISCV_LO12_S => Self::Store,
            elf::R_RISCV_HI20 => Self::Upper,
            elf::R_RISCV_BRANCH => Self::Branch,
            elf::R_RISCV_JAL => Self::Jump,
            elf::R_RISCV_RVC_BRANCH => Self::ShortBranch,
            elf::R_RISCV_RVC_JUMP => Self::ShortJump,
            _ => return None,
        })
    }
}

pub struct Forms<'a> {
    pub isa: &'a Isa,
    entries: FxHashMap<Cow<'a, [u8]>, Entry<'a>>,
    registers: FxHashMap<Cow<'a, [u8]>, u8>,
    layouts: [&'a Operand; 7],
    /// The least and greatest value of each layout.
    pub(super) ranges: [(i64, i64); 7],
    /// By instruction.
    pub(super) shorter: Vec<Shorter>,
}

impl<'a> Forms<'a> {
    pub fn new(isa: &'a Isa) -> Self {
        let numeric =
            (0..register::COUNT as u8).map(|number| (register::numeric_name(number).into_bytes().into(), number));
        let named = register::NAMES.into_iter().chain(["fp"]);
        let named = named.filter_map(|name| Some((name.as_bytes().into(), register::from_name(name)?)));
        let mut forms = Self {
            isa,
            entries: FxHashMap::with_capacity_and_hasher(2 * isa.instructions.len(), Default::default()),
            registers: numeric.chain(named).collect(),
            layouts: LAYOUTS.map(|(_, name)| &**operand_named(isa, name)),
            ranges: LAYOUTS.map(|(_, name)| operand_named(isa, name).range()),
            shorter: isa.instructions.iter().map(Shorter::new).collect(),
        };
        for (instruction, id) in isa.instructions.iter().zip(0..) {
            forms.add(&instruction.syntax, id, None);
            if let (Meaning::Expands(long), 2) = (&instruction.meaning, instruction.length()) {
                forms.shorter[usize::from(long.id)].candidates.push(id);
            }
        }
        for alias in &isa.aliases {
            forms.add(&alias.syntax, alias.template.id, Some(&alias.template));
        }
        for (name, pseudo) in pseudo::ALL {
            let entry = forms.entries.entry(name.as_bytes().into()).or_default();
            // A user's description may have taken the place of `fld` or `fsd`.
            let is_standard = |form: &Form| !isa.extensions[usize::from(isa.instruction(form.id).extension)].is_custom;
            if !matches!(pseudo, Pseudo::Load(_) | Pseudo::Store(_)) || entry.forms.first().is_some_and(is_standard) {
                entry.pseudo = Some(pseudo);
            }
        }
        forms
    }

    fn add(&mut self, syntax: &'a Syntax, id: InstructionId, template: Option<&'a Template>) {
        let has = |kind| syntax.operands.iter().any(|operand| operand.kind == kind);
        let privileged = has(OperandKind::Csr) || PRIVILEGED.contains(&syntax.mnemonic.as_str());
        let form = Form { syntax, id, template, compression: Compression::of(syntax), ordering: 0, privileged };
        self.entries.entry(syntax.mnemonic.as_bytes().into()).or_default().forms.push(form);
        if has(OperandKind::Ordering) {
            for (suffix, ordering) in OperandKind::ORDERING_SUFFIXES.into_iter().zip(0..).skip(1) {
                let mnemonic = [syntax.mnemonic.as_bytes(), suffix.as_bytes()].concat();
                self.entries.entry(mnemonic.into()).or_default().forms.push(Form { ordering, ..form });
            }
        }
    }

    pub(super) fn entry(&self, mnemonic: &[u8]) -> Option<&Entry<'a>> {
        self.entries.get(mnemonic).filter(|entry| !entry.forms.is_empty() || entry.pseudo.is_some())
    }

    pub fn register(&self, name: &[u8]) -> Option<u8> {
        self.registers.get(name).copied()
    }

    /// A standard instruction. An instruction's own form comes before those of aliases.
    pub(super) fn id(&self, mnemonic: &str) -> InstructionId {
        self.entries[mnemonic.as_bytes()].forms[0].id
    }

    /// The bits of a standard instruction whose operands are all zero.
    pub(super) fn pattern(&self, mnemonic: &str) -> u32 {
        self.isa.instruction(self.id(mnemonic)).pattern
    }

    /// The layout that `operand` has, whatever its name.
    pub(super) fn layout_of(&self, operand: &Operand) -> Option<Layout> {
        fn shape(operand: &Operand) -> impl PartialEq {
            (operand.kind, &operand.bits, operand.shift, operand.bias, &operand.except)
        }
        let is_alike = |known: &&Operand| shape(known) == shape(operand);
        self.layouts.iter().position(is_alike).map(|index| LAYOUTS[index].0)
    }

    pub(super) fn field(&self, layout: Layout) -> &'a Operand {
        self.layouts[layout as usize]
    }

    /// The instruction bits that `relocation` makes of `value`, if it is one that the assembler works out.
    pub fn relocated_bits(&self, relocation: RelocationType, value: u32) -> Option<u32> {
        let layout = Layout::of(relocation)?;
        Some(self.field(layout).scatter(if layout == Layout::Upper {
            Operand::split_hi_lo(value as i32).0 as u32
        } else {
            value
        }))
    }

    /// What fills `length` bytes of code, as patterns with how often each comes.
    pub fn nops(&self, length: u32) -> [(SmallVec<[u8; 4]>, u32); 3] {
        let bytes = |bits: u32| SmallVec::from_slice(&bits.to_le_bytes()[..length_of(bits).into()]);
        let (short, long) = (bytes(self.pattern("c.nop")), bytes(self.pattern("addi")));
        [(SmallVec::from_slice(&[0]), length % 2), (short, length / 2 % 2), (long, length / 4)]
    }
}

/// A standard operand, even if an extension has declared another of its name.
pub fn operand_named<'a>(isa: &'a Isa, name: &str) -> &'a Arc<Operand> {
    isa.operands.iter().find(|operand| operand.name == name).expect("the standard descriptions declare it")
}
