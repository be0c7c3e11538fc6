//! One extension's part of an [`Isa`], and the names that other languages give to its parts.

use std::collections::BTreeSet;

use tickrv_isa::{
    Argument, Body, Csr, Example, Extension, ExtensionId, Instruction, InstructionId, Isa, Meaning, Operand, Piece,
    Syntax,
};

#[derive(Clone, Copy)]
pub struct Described<'a> {
    pub isa: &'a Isa,
    pub id: ExtensionId,
    pub extension: &'a Extension,
}

/// What an instruction does with a register operand.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub reads: bool,
    pub writes: bool,
}

impl<'a> Described<'a> {
    pub fn new(isa: &'a Isa, id: ExtensionId) -> Self {
        Self { isa, id, extension: &isa.extensions[usize::from(id)] }
    }

    /// The first line of an export, without the marks of a comment.
    pub fn title(self) -> String {
        let (major, minor) = self.extension.version;
        format!("{} {major}.{minor}, written by tickrv from its description.", self.extension.name)
    }

    pub fn instructions(self) -> impl Iterator<Item = (InstructionId, &'a Instruction)> + Clone {
        (0..).zip(&self.isa.instructions).filter(move |(_, instruction)| instruction.extension == self.id)
    }

    pub fn bodies(self) -> impl Iterator<Item = &'a Body> + Clone {
        self.instructions().map(move |(id, _)| self.isa.behaviour(id).1)
    }

    pub fn csrs(self) -> impl Iterator<Item = &'a Csr> {
        self.isa.csrs.iter().filter(move |csr| csr.extension == self.id)
    }

    pub fn examples(self) -> impl Iterator<Item = &'a Example> {
        self.isa.examples.iter().filter(move |example| self.isa.instruction(example.instruction).extension == self.id)
    }

    /// Each operand that its instructions use, with an identifier of its own.
    pub fn operands(self) -> Vec<(String, &'a Operand)> {
        let (mut names, mut operands) = (Names::default(), Vec::<(String, &Operand)>::new());
        for operand in self.instructions().flat_map(|(_, instruction)| &instruction.syntax.operands) {
            if operands.iter().all(|(_, known)| **known != **operand) {
                operands.push((names.fresh(&operand.name), operand));
            }
        }
        operands
    }

    pub fn usage(self, id: InstructionId, operand: usize) -> Usage {
        let body = self.isa.behaviour(id).1;
        let places: Vec<usize> = match &self.isa.instruction(id).meaning {
            Meaning::Behaviour { .. } => vec![operand],
            Meaning::Expands(template) => (0..template.arguments.len())
                .filter(|&place| template.arguments[place] == Argument::Operand(operand as u8))
                .collect(),
        };
        Usage { reads: places.iter().any(|&it| body.reads(it)), writes: places.iter().any(|&it| body.writes(it)) }
    }
}

pub fn identifier(name: &str) -> String {
    name.replace('.', "_").to_ascii_lowercase()
}

pub fn constant_name(name: &str) -> String {
    identifier(name).to_ascii_uppercase()
}

/// Identifiers that differ even where the names that they come from do not.
#[derive(Default)]
pub struct Names(BTreeSet<String>);

impl Names {
    pub fn fresh(&mut self, name: &str) -> String {
        let plain = identifier(name);
        let mut candidates = std::iter::once(plain.clone()).chain((2..).map(|number| format!("{plain}_{number}")));
        candidates.find(|candidate| self.0.insert(candidate.clone())).expect("the numbers do not run out")
    }
}

/// The operands as they are written, with `comma` between them. One that is spelt as nothing takes no comma.
pub fn written(syntax: &Syntax, comma: &str, mut spell: impl FnMut(usize) -> String) -> String {
    let groups = syntax.pieces.split(|&piece| piece == Piece::Comma).map(|group| {
        let pieces = group.iter().map(|piece| match *piece {
            Piece::Operand(index) => spell(index.into()),
            Piece::Open => "(".to_owned(),
            Piece::Close | Piece::Comma => ")".to_owned(),
        });
        pieces.collect::<String>()
    });
    groups.filter(|group| !group.is_empty()).collect::<Vec<_>>().join(comma)
}

/// The piece that follows an operand: `Open` after an offset, and `Close` after a base.
pub fn piece_after(syntax: &Syntax, operand: usize) -> Option<Piece> {
    syntax.pieces.iter().skip_while(|&&piece| piece != Piece::Operand(operand as u8)).nth(1).copied()
}

/// Some bits of an operand's value, less its bias, that lie together in the instruction.
#[derive(Clone, Copy)]
pub struct Run {
    pub in_value: u32,
    pub in_word: u32,
    pub ones: u32,
}

pub fn runs(operand: &Operand) -> impl Iterator<Item = Run> {
    operand.bits.iter().rev().scan(u32::from(operand.shift), |next, &(high, low)| {
        let run = Run { in_value: *next, in_word: low.into(), ones: u32::MAX >> (31 - (high - low)) };
        *next += run.ones.count_ones();
        Some(run)
    })
}

/// An expression, in C or for GNU as, for the bits that an operand of this value sets. `suffix` follows each mask.
pub fn scattered(operand: &Operand, value: &str, suffix: &str) -> String {
    let field = if operand.bias == 0 { value.to_owned() } else { format!("({value} - {})", operand.bias as i32) };
    let part =
        |Run { in_value, in_word, ones }| format!("((({field} >> {in_value}) & {ones:#x}{suffix}) << {in_word})");
    runs(operand).map(part).reduce(|low, high| format!("{high} | {low}")).unwrap_or_else(|| "0".to_owned())
}

/// An expression, in C or for GNU as, that holds if the operand can take this value, which has 64 bits.
pub fn fits(operand: &Operand, value: &str) -> String {
    let (least, greatest) = operand.range();
    let mut tests = vec![format!("({value} >= {least})"), format!("({value} <= {greatest})")];
    tests.extend((operand.shift > 0).then(|| format!("(({value} - ({least})) % {} == 0)", 1u64 << operand.shift)));
    tests.extend(operand.except.iter().map(|&excepted| format!("({value} != {})", excepted as i32)));
    tests.join(" && ")
}

/// Whether two operands lie in the same bits and mean the same by them.
pub fn same_layout(a: &Operand, b: &Operand) -> bool {
    (a.kind, &a.bits, a.shift, a.bias) == (b.kind, &b.bits, b.shift, b.bias)
}

pub fn standard_operand<'a>(isa: &'a Isa, name: &str) -> &'a Operand {
    isa.operands.iter().find(|operand| operand.name == name).expect("the standard descriptions declare it")
}
