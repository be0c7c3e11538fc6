//! The C header: for each instruction, a builtin that is a macro around an `asm` statement.
//!
//! `.insn r` can give any 32 bits, since a constant in a register's place can be written `x5`. So the compiler works
//! out the immediates' bits, and chooses the registers that lie in the usual places. Any other register is chosen
//! here, and is then one more constant.

use std::fmt::{self, Formatter};

use tickrv_isa::{Argument, Instruction, InstructionId, Meaning, Node, Operand, OperandKind, Piece, register};

use crate::described::{Described, Names, Usage, constant_name, fits, identifier, piece_after, scattered, written};
use crate::trial::some_values;

/// How the `asm` statements name instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// For any assembler.
    Insn,
    /// For an assembler that has the description.
    Mnemonic,
}

/// The highest and lowest bits of rd, rs1, rs2 and rs3.
const USUAL_PLACES: [(u8, u8); 4] = [(11, 7), (19, 15), (24, 20), (31, 27)];
/// Registers that a compiler can give up, those that need no saving first.
const CHOOSABLE: [u32; 26] =
    [10, 11, 12, 13, 14, 15, 16, 17, 5, 6, 7, 28, 29, 30, 31, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27];

#[derive(Clone, Copy)]
enum Role {
    /// With its number, unless the compiler chooses.
    Register(Usage, Option<u32>),
    Immediate,
    /// It takes no argument.
    Fixed(u32),
}

struct Builtin<'a> {
    instruction: &'a Instruction,
    name: String,
    roles: Vec<Role>,
    /// The macro's parameter for each operand, whether it is used or not.
    parameters: Vec<String>,
    /// The operand whose value it gives.
    result: Option<usize>,
    touches_memory: bool,
    is_pure: bool,
}

pub fn write(out: &mut Formatter<'_>, described: Described, spelling: Spelling) -> fmt::Result {
    let (name, (major, minor)) = (&described.extension.name, described.extension.version);
    let guard = format!("__TICKRV_{}_H", constant_name(name));
    writeln!(out, "/* The builtins of {} */", described.title())?;
    writeln!(out, "#ifndef {guard}\n#define {guard}\n#pragma GCC system_header\n")?;
    let version = 1_000_000 * u64::from(major) + 1000 * u64::from(minor);
    writeln!(out, "#ifndef __riscv_{name}\n#define __riscv_{name} {version}\n#endif\n")?;
    writeln!(out, "#ifdef __cplusplus\n#define __tickrv_assert static_assert")?;
    writeln!(out, "#else\n#define __tickrv_assert _Static_assert\n#endif\n")?;
    for (id, instruction) in described.instructions() {
        match Builtin::new(described, id, spelling) {
            Ok(builtin) => builtin.write(out, spelling)?,
            Err(why) => writeln!(out, "/* {} has no builtin: {why}. */\n", instruction.name())?,
        }
    }
    writeln!(out, "#endif")
}

fn compiler_can_choose(instruction: &Instruction, operand: &Operand, spelling: Spelling) -> bool {
    // Compilers do not choose x0, but f0 is like any other.
    let is_excepted = |&value: &u32| operand.register(value) != Some(register::ZERO);
    let takes_any = operand.range() == (0, 31) && !operand.except.iter().any(is_excepted);
    let is_in_place = instruction.length() == 4 && USUAL_PLACES.iter().any(|&place| operand.bits[..] == [place]);
    takes_any && (is_in_place || spelling == Spelling::Mnemonic)
}

impl<'a> Builtin<'a> {
    fn new(described: Described<'a>, id: InstructionId, spelling: Spelling) -> Result<Self, &'static str> {
        let (instruction, body) = (described.isa.instruction(id), described.isa.behaviour(id).1);
        if body.jump().is_some() {
            return Err("it jumps");
        }
        if let Meaning::Expands(template) = &instruction.meaning {
            let mut filled = template.arguments.iter().zip(&described.isa.instruction(template.id).syntax.operands);
            if filled.any(|(argument, operand)| {
                matches!(*argument, Argument::Constant(value) if operand.register(value).is_some_and(|it| it != 0))
            }) {
                return Err("it uses a register that is not an operand");
            }
        }
        let (mut roles, mut chosen) = (Vec::new(), Vec::new());
        for (index, operand) in instruction.syntax.operands.iter().enumerate() {
            let usage = described.usage(id, index);
            // A source is an argument even if the behaviour ignores it.
            let usage = Usage { reads: usage.reads || !usage.writes, ..usage };
            roles.push(match operand.kind {
                OperandKind::Relative | OperandKind::FenceSet => return Err("C has no value for one of its operands"),
                kind if kind.is_register() && compiler_can_choose(instruction, operand, spelling) => {
                    Role::Register(usage, None)
                }
                kind if kind.is_register() => {
                    let is_free = |&it: &u32| operand.insert(it).is_some() && !chosen.contains(&operand.register(it));
                    let number =
                        CHOOSABLE.into_iter().find(is_free).ok_or("it needs a register that C cannot spare")?;
                    chosen.push(operand.register(number));
                    Role::Register(usage, Some(number))
                }
                kind if operand.width() == 0 || matches!(kind, OperandKind::Rounding | OperandKind::Ordering) => {
                    Role::Fixed(some_values(operand).next().expect("the parser leaves every operand a value"))
                }
                _ => Role::Immediate,
            });
        }
        let result = roles.iter().position(|role| matches!(role, Role::Register(Usage { writes: true, .. }, _)));
        let touches_memory = body.loads() || body.stores();
        let is_hidden = |node: &Node| {
            matches!(node, Node::ReadState(_) | Node::ReadElement(..) | Node::System { .. } | Node::Pc | Node::NextPc)
        };
        let mut names = Names::default();
        Ok(Self {
            instruction,
            name: format!("__builtin_riscv_{}", identifier(instruction.name())),
            // The prefix keeps a name such as `int` from replacing words of the macro.
            parameters: instruction.syntax.operands.iter().map(|it| format!("p_{}", names.fresh(&it.name))).collect(),
            is_pure: result.is_some() && !touches_memory && !body.writes_state() && !body.nodes.iter().any(is_hidden),
            roles,
            result,
            touches_memory,
        })
    }

    fn operand(&self, index: usize) -> &'a Operand {
        &self.instruction.syntax.operands[index]
    }

    fn registers(&self) -> impl Iterator<Item = (usize, Usage, Option<u32>)> {
        self.roles.iter().enumerate().filter_map(|(index, role)| match *role {
            Role::Register(usage, number) => Some((index, usage, number)),
            _ => None,
        })
    }

    fn immediates(&self) -> impl Iterator<Item = usize> {
        (0..self.roles.len()).filter(|&index| matches!(self.roles[index], Role::Immediate))
    }

    fn takes_argument(&self, index: usize) -> bool {
        match self.roles[index] {
            Role::Register(usage, _) => usage.reads || self.result != Some(index),
            Role::Immediate => true,
            Role::Fixed(_) => false,
        }
    }

    /// A result after the first goes where its argument points.
    fn is_pointed_to(&self, index: usize) -> bool {
        matches!(self.roles[index], Role::Register(Usage { writes: true, .. }, _)) && self.result != Some(index)
    }

    fn c_type(&self, index: usize) -> &'static str {
        match (self.operand(index).kind, piece_after(&self.instruction.syntax, index)) {
            _ if self.operand(index).is_double => "double",
            (OperandKind::FloatRegister, _) => "float",
            (_, Some(Piece::Close)) => "void *",
            _ => "int",
        }
    }

    fn write(&self, out: &mut Formatter<'_>, spelling: Spelling) -> fmt::Result {
        let taken = || (0..self.roles.len()).filter(|&index| self.takes_argument(index));
        let declared = |index: usize| {
            let constant = if matches!(self.roles[index], Role::Immediate) { "const " } else { "" };
            let pointer = if self.is_pointed_to(index) { "*" } else { "" };
            format!("{constant}{} {pointer}{}", self.c_type(index), self.operand(index).name).replace("* ", "*")
        };
        let result = self.result.map_or("void", |index| self.c_type(index));
        writeln!(out, "/* {result} {}({}) */", self.name, taken().map(declared).collect::<Vec<_>>().join(", "))?;
        let parameters: Vec<&str> = taken().map(|index| self.parameters[index].as_str()).collect();
        writeln!(out, "#define {}({}) __extension__({{ \\", self.name, parameters.join(", "))?;
        self.statements(spelling).iter().try_for_each(|statement| writeln!(out, "    {statement}; \\"))?;
        writeln!(out, "}})\n")
    }

    fn statements(&self, spelling: Spelling) -> Vec<String> {
        let mut statements: Vec<String> = self.immediates().map(|index| self.assertion(index)).collect();
        if spelling == Spelling::Insn && self.immediates().next().is_some() {
            let bits = |index| format!(" | {}", scattered(self.operand(index), &self.value(index, "unsigned"), "u"));
            let bits: String = self.immediates().map(bits).collect();
            statements.push(format!("enum {{ __word = (int)({:#x}u{bits}) }}", self.known_bits()));
        }
        for (index, usage, _) in self.registers() {
            let (ty, mut argument) = (self.c_type(index), format!("({})", self.parameters[index]));
            if self.is_pointed_to(index) {
                statements.push(format!("__typeof__(*{argument}) *__to{index} = {argument}"));
                argument = format!("*__to{index}");
            }
            let start = if usage.reads { format!(" = ({ty}){argument}") } else { String::new() };
            statements.push(format!("{ty} __value{index}{start}"));
        }
        // No argument is worked out from here on, so nothing can disturb the chosen registers.
        let chosen = || self.registers().filter_map(|(index, usage, number)| Some((index, usage, number?)));
        for (index, usage, number) in chosen() {
            let name = register::NAMES[usize::from(self.operand(index).register(number).expect("it is a register"))];
            let start = if usage.reads { format!(" = __value{index}") } else { String::new() };
            statements.push(format!("register {} __held{index} __asm__(\"{name}\"){start}", self.c_type(index)));
        }
        statements.push(self.asm(spelling));
        statements
            .extend(chosen().filter(|it| it.1.writes).map(|(index, ..)| format!("__value{index} = __held{index}")));
        let pointed_to = (0..self.roles.len()).filter(|&index| self.is_pointed_to(index));
        statements.extend(pointed_to.map(|index| format!("*__to{index} = (__typeof__(*__to{index}))__value{index}")));
        statements.extend(self.result.map(|index| format!("__value{index}")));
        statements
    }

    /// An immediate's value, as the type `ty`.
    fn value(&self, index: usize, ty: &str) -> String {
        match self.operand(index).kind {
            OperandKind::Upper => format!("({ty})(int)((unsigned)({}) << 12)", self.parameters[index]),
            _ => format!("({ty})({})", self.parameters[index]),
        }
    }

    fn assertion(&self, index: usize) -> String {
        let operand = self.operand(index);
        let (mut test, mut subject) = (fits(operand, &self.value(index, "long long")), "it");
        if operand.kind == OperandKind::Upper {
            test = format!("(unsigned long long)({}) <= 0xfffff && {test}", self.parameters[index]);
            subject = "shifted left by 12, it";
        }
        let (builtin, name, values) = (&self.name, &operand.name, operand.values());
        format!("__tickrv_assert({test}, \"{builtin}: {name} is out of range: {subject} must be {values}\")")
    }

    /// The bits that no argument and no choice of the compiler's changes.
    fn known_bits(&self) -> u32 {
        self.roles.iter().enumerate().fold(self.instruction.pattern, |bits, (index, role)| match *role {
            Role::Register(_, Some(value)) | Role::Fixed(value) => bits | self.operand(index).scatter(value),
            _ => bits,
        })
    }

    fn asm(&self, spelling: Spelling) -> String {
        let (outputs, inputs): (Vec<_>, Vec<_>) = self.registers().partition(|(_, usage, _)| usage.writes);
        let mut operands = AsmOperands { texts: Vec::new(), registers: Vec::new() };
        for &(index, usage, number) in outputs.iter().chain(&inputs) {
            let direction = [["", ""], ["=", "+"]][usize::from(usage.writes)][usize::from(usage.reads)];
            let file = if self.operand(index).kind == OperandKind::FloatRegister { 'f' } else { 'r' };
            let variable = if number.is_some() { "__held" } else { "__value" };
            operands.texts.push(format!("\"{direction}{file}\"({variable}{index})"));
            operands.registers.push(index);
        }
        let template = match spelling {
            Spelling::Insn => self.insn(&mut operands),
            Spelling::Mnemonic => self.mnemonic(&mut operands),
        };
        let (outputs, inputs) = operands.texts.split_at(outputs.len());
        let volatile = if self.is_pure { "" } else { " __volatile__" };
        let clobbers = if self.touches_memory { " : \"memory\"" } else { "" };
        format!("__asm__{volatile}(\"{template}\" : {} : {}{clobbers})", outputs.join(", "), inputs.join(", "))
    }

    fn mnemonic(&self, operands: &mut AsmOperands) -> String {
        let mut suffix = "";
        let text =
            written(&self.instruction.syntax, ", ", |index| match (self.roles[index], self.operand(index).kind) {
                (Role::Register(..), _) => operands.register(index),
                (Role::Immediate, _) => operands.constant(&format!("(int)({})", self.parameters[index])),
                (Role::Fixed(OperandKind::DYNAMIC_ROUNDING), OperandKind::Rounding) => String::new(),
                (Role::Fixed(mode), OperandKind::Rounding) => OperandKind::ROUNDING_NAMES[mode as usize].to_owned(),
                (Role::Fixed(order), OperandKind::Ordering) => {
                    suffix = OperandKind::ORDERING_SUFFIXES[order as usize];
                    String::new()
                }
                (Role::Fixed(value), OperandKind::Upper) => (value >> 12).to_string(),
                (Role::Fixed(value), _) => (value as i32).to_string(),
            });
        format!("{}{suffix} {text}", self.instruction.name()).trim_end().to_owned()
    }

    fn insn(&self, operands: &mut AsmOperands) -> String {
        let immediate_bits = self.immediates().fold(0, |mask, index| mask | self.operand(index).mask());
        let field = |operands: &mut AsmOperands, (high, low): (u8, u8)| {
            let ones = u32::MAX >> (31 - (high - low));
            match immediate_bits >> low & ones {
                0 => (self.known_bits() >> low & ones).to_string(),
                _ => operands.constant(&format!("(unsigned)__word >> {low} & {ones:#x}")),
            }
        };
        if self.instruction.length() == 2 {
            return format!(".insn 2, {}", field(operands, (15, 0)));
        }
        let register_at = |place: (u8, u8)| {
            let mut unchosen = self.registers().filter(|(.., number)| number.is_none()).map(|(index, ..)| index);
            unchosen.find(|&index| self.operand(index).bits[..] == [place])
        };
        let (format, last_function, places) = match register_at(USUAL_PLACES[3]) {
            Some(_) => ("r4", (26, 25), &USUAL_PLACES[..]),
            None => ("r", (31, 25), &USUAL_PLACES[..3]),
        };
        let mut fields = [(6, 0), (14, 12), last_function].map(|bits| field(operands, bits)).to_vec();
        fields.extend(places.iter().map(|&place| match register_at(place) {
            Some(index) => operands.register(index),
            None => format!("x{}", field(operands, place)),
        }));
        format!(".insn {format} {}", fields.join(", "))
    }
}

/// The operands of an `asm` statement: outputs, input registers, then constants.
struct AsmOperands {
    texts: Vec<String>,
    /// Which operand of the instruction each of the first is.
    registers: Vec<usize>,
}

impl AsmOperands {
    fn register(&self, index: usize) -> String {
        format!("%{}", self.registers.iter().position(|&known| known == index).expect("every register is listed"))
    }

    fn constant(&mut self, value: &str) -> String {
        self.texts.push(format!("\"n\"({value})"));
        format!("%{}", self.texts.len() - 1)
    }
}
