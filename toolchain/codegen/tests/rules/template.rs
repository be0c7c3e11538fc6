//! The patterns of cases.txt, and the functions that they stand for.
//!
//! | Notation | Meaning |
//! |---|---|
//! | `(op args...)` | An operation by its name in the IR's text, with flags, types and an alignment after dots |
//! | `(if c t e)`, `(switch x case value ... default)`, `(do ...)` | Branches, and a sequence |
//! | `(move to from n)`, `(fill to byte n)` | Block copies and fills |
//! | `a b c`, `w v`, `f g h`, `d e` | Parameters of types `i32`, `i64`, `f32` and `f64` |
//! | `x y` | Parameters that are `i32` in one instance, and `i64` in another |
//! | `S`, `M`, `P` | Every shift count; every mask of one run of ones or zeros; every power of two |
//! | `N`, `K`, `D`, `R` | Edge numbers; -8 to 8; divisors; edge floats. A digit after a letter makes another variable |
//! | `p\|q` | Each of them |
//!
//! A number takes its type from the operand beside it, or from `copy.TYPE`. The same text twice is the same value.

use std::collections::HashMap;

use tickrv_ir::*;

const SHORTHANDS: [(&str, &str); 3] = [
    ("FCOND", "feq|fne|flt|fle|fgt|fge|funordered"),
    ("COND", "eq|ne|slt|sle|sgt|sge|ult|ule|ugt|uge"),
    ("FLOAT", "fadd|fsub|fmul|fdiv|copysign|fmin|fmax"),
];

pub const REALS: [f64; 14] =
    [0.0, -0.0, 1.0, -1.0, 0.5, -4.0, 3.0, 0.1, 1e-40, 16777217.0, 2147483648.0, -3e38, f64::INFINITY, f64::NAN];

/// Numbers at and around the limits of immediates and of each integer type.
pub fn edge_numbers(bits: u32) -> Vec<i64> {
    let powers = [0, 1, 2, 3, 5, 7, 8, 11, 12, 15, 16, 20, 31, 32, 33, 63].into_iter().filter(|&power| power < bits);
    let near = powers.flat_map(|power| [-1, 0, 1].map(|step| (1i64 << power).wrapping_add(step)));
    let mut numbers: Vec<i64> =
        near.chain([10, 100, 4094, 0x1234_5678]).flat_map(|it| [it, it.wrapping_neg()]).collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

fn values_of(variable: char, bits: u32) -> Vec<String> {
    let numbers: Vec<i64> = match variable {
        'R' => return REALS.iter().map(|real| format!("{real:?}")).collect(),
        'S' => (0..bits.into()).collect(),
        'P' => (0..bits).map(|power| 1 << power).collect(),
        'K' => (-8..=8).collect(),
        'D' => (3..300).chain([641, 1000, 6700417, 1_000_000_007, 0x7fff_fffe]).collect(),
        'N' => edge_numbers(bits),
        _ => {
            let runs =
                (0..bits).flat_map(|low| (1..=bits - low).map(move |width| (u64::MAX >> (64 - width) << low) as i64));
            runs.flat_map(|run| [run, !run]).collect()
        }
    };
    numbers.iter().map(i64::to_string).collect()
}

/// A pattern at one integer type.
pub struct Template {
    words: Vec<String>,
    ty: Type,
    /// Each with all of its values.
    variables: Vec<(String, Vec<String>)>,
}

impl Template {
    pub fn all(pattern: &str) -> Vec<Self> {
        let pattern = SHORTHANDS.iter().fold(pattern.to_owned(), |text, (short, long)| text.replace(short, long));
        let words: Vec<String> = pattern.replace('(', "( ").replace(')', " )").split(' ').map(String::from).collect();
        let atoms = || words.iter().flat_map(|word| word.split('|'));
        let is_wide = atoms().any(|atom| matches!(atom, "w" | "v"));
        let types = [(Type::I32, !is_wide), (Type::I64, is_wide || atoms().any(|atom| atom == "x"))];
        let template = |(ty, _): (Type, bool)| {
            let mut names: Vec<&str> = atoms().filter(|atom| atom.starts_with(char::is_uppercase)).collect();
            names.sort_unstable();
            names.dedup();
            let with_values = |name: &str| (name.to_owned(), values_of(name.chars().next().unwrap(), ty.bits()));
            Self { words: words.clone(), ty, variables: names.into_iter().map(with_values).collect() }
        };
        types.into_iter().filter(|it| it.1).map(template).collect()
    }

    pub fn instances(&self) -> u64 {
        let choices = self.words.iter().map(|word| word.split('|').count());
        choices.chain(self.variables.iter().map(|it| it.1.len())).map(|count| count as u64).product()
    }

    /// The text of an instance, and its function.
    pub fn instance(&self, mut index: u64) -> (String, Function) {
        let mut pick = |count: usize| {
            let chosen = index % count as u64;
            index /= count as u64;
            chosen as usize
        };
        let bound: Vec<(&str, &str)> =
            self.variables.iter().map(|(name, all)| (&name[..], &all[pick(all.len())][..])).collect();
        let chosen = self.words.iter().map(|word| word.split('|').nth(pick(word.split('|').count())).unwrap());
        let words: Vec<&str> =
            chosen.map(|word| bound.iter().find(|it| it.0 == word).map_or(word, |it| it.1)).collect();
        let types = [("abc", Type::I32), ("wv", Type::I64), ("fgh", Type::F32), ("de", Type::F64), ("xy", self.ty)];
        let params = types.into_iter().flat_map(|(names, ty)| (0..names.len()).map(move |at| (&names[at..=at], ty)));
        let (names, params): (Vec<&str>, Vec<Scalar>) =
            params.filter(|it| words.contains(&it.0)).map(|(name, ty)| (name, Scalar::of(ty))).unzip();
        let b = Builder::new(Signature::scalars(&params, None));
        let known = names.iter().map(|name| vec![*name]).zip(b.function.params().iter().copied()).collect();
        let mut reader = Reader { b, words: &words, ty: self.ty, known };
        let result = reader.value(self.ty);
        let ty = reader.b.ty(result);
        reader.b.function.signature.result = (ty != Type::Void).then(|| AbiType::Scalar(Scalar::of(ty)));
        reader.b.ret((ty != Type::Void).then_some(result));
        (format!("{} at {}", words.join(" "), self.ty), reader.b.finish())
    }
}

/// A module with just the symbols that patterns can name.
pub fn empty_module() -> Module {
    let text = r#"data @variable = "" size=64 align=16
        data @constant = "\81\02\f3\84\05\96\a7\08\00\00\00\00\fd\0e", 8: @variable+4 size=64 align=4 read_only"#;
    parse("symbols", text).unwrap()
}

#[derive(Clone, Copy)]
enum Operand {
    Value(Value),
    Integer(i64),
    Real(f64),
}

struct Reader<'a> {
    b: Builder,
    words: &'a [&'a str],
    ty: Type,
    /// By its words, each expression that dominates this place.
    known: HashMap<Vec<&'a str>, Value>,
}

impl<'a> Reader<'a> {
    fn typed(&mut self, operand: Operand, ty: Type) -> Value {
        match operand {
            Operand::Value(value) => value,
            Operand::Integer(number) => self.b.constant(ty, number as u64),
            Operand::Real(real) if ty == Type::F32 => self.b.constant(ty, (real as f32).to_bits().into()),
            Operand::Real(real) => self.b.constant(ty, real.to_bits()),
        }
    }

    fn value(&mut self, ty: Type) -> Value {
        let operand = self.operand();
        self.typed(operand, ty)
    }

    fn word(&mut self) -> &'a str {
        self.words.split_off_first().unwrap()
    }

    fn operand(&mut self) -> Operand {
        let mut depth = 0;
        let ends = |word: &&str| {
            depth += i32::from(*word == "(") - i32::from(*word == ")");
            depth == 0
        };
        let (own, rest) = self.words.split_at(1 + self.words.iter().position(ends).unwrap());
        let operand = match self.word() {
            _ if let Some(&value) = self.known.get(own) => Operand::Value(value),
            "(" => self.operation(),
            "@variable" => Operand::Value(self.b.address(SymbolId::new(0), 0)),
            "@constant" => Operand::Value(self.b.address(SymbolId::new(1), 0)),
            "&slot" => {
                let slot = self.b.new_slot(64, 16);
                Operand::Value(self.b.slot_address(slot, 0))
            }
            word => word.parse().map_or_else(|_| Operand::Real(word.parse().expect(word)), Operand::Integer),
        };
        if let Operand::Value(value) = operand {
            self.known.insert(own.to_vec(), value);
        }
        self.words = rest;
        operand
    }

    /// An edge to `join` with the next expression, through blocks of its own if it needs any.
    fn arm(&mut self, join: Block) -> Edge {
        let (known, block) = (self.known.clone(), self.b.new_block());
        self.b.switch_to(block);
        let value = self.value(Type::I32);
        if self.b.function[join].params.is_empty() {
            self.b.add_param(join, self.b.ty(value));
        }
        let is_empty = self.b.current_block() == block && self.b.function[block].insts.is_empty();
        self.b.jump(join, &[value]);
        self.known = known;
        if is_empty { Edge::new(join, &[value]) } else { block.into() }
    }

    fn control(&mut self, name: &str) -> Value {
        let value = self.value(Type::I32);
        let (start, join) = (self.b.current_block(), self.b.new_block());
        let terminator = if name == "if" {
            Terminator::Branch { condition: value, edges: [self.arm(join), self.arm(join)], likely: None }
        } else {
            let (mut cases, mut edges) = (Vec::new(), Vec::new());
            while self.words[1] != ")" {
                let case = self.value(self.b.ty(value));
                edges.push(self.arm(join));
                cases.push((self.b.function.bits(case).unwrap(), edges.len() as u32));
            }
            edges.insert(0, self.arm(join));
            cases.sort_unstable();
            Terminator::Switch { value, cases, edges }
        };
        self.b.switch_to(start);
        self.b.terminate(terminator);
        self.b.switch_to(join);
        self.b.function[join].params[0]
    }

    fn operation(&mut self) -> Operand {
        let parts: Vec<&str> = self.word().split('.').collect();
        let name = parts[0];
        if matches!(name, "if" | "switch") {
            return Operand::Value(self.control(name));
        }
        let mut operands = Vec::new();
        while self.words[0] != ")" {
            operands.push(self.operand());
        }
        match (name, &operands[..]) {
            ("add", &[Operand::Integer(a), Operand::Integer(b)]) => return Operand::Integer(a.wrapping_add(b)),
            ("sub", &[Operand::Integer(a), Operand::Integer(b)]) => return Operand::Integer(a.wrapping_sub(b)),
            ("mul", &[Operand::Integer(a), Operand::Integer(b)]) => return Operand::Integer(a.wrapping_mul(b)),
            ("do", _) => return operands[operands.len() - 1],
            _ => {}
        }
        let binary = Binary::from_name(name);
        let is_word = |index: usize| match name {
            "select" | "load" | "store" => index == 0,
            _ => matches!(name, "move" | "fill") || index == 1 && binary.is_some_and(Binary::is_shift),
        };
        let own = operands.iter().enumerate().find_map(|(index, operand)| match *operand {
            Operand::Value(value) if !is_word(index) => Some(self.b.ty(value)),
            _ => None,
        });
        let scalar = parts.iter().find_map(|part| Scalar::from_name(part));
        let ty = own.or(scalar.filter(|_| name == "copy").map(Scalar::ty)).unwrap_or(self.ty);
        let args: Vec<Value> = (operands.iter().enumerate())
            .map(|(at, &it)| self.typed(it, if is_word(at) { Type::I32 } else { ty }))
            .collect();
        let align = parts.iter().find_map(|part| part.parse().ok());
        let natural = Access::new(scalar.unwrap_or(Scalar::of(ty)));
        let (access, bulk) = (
            Access { align: align.unwrap_or(natural.align), ..natural },
            Bulk { align: align.unwrap_or(1), volatile: false },
        );
        let (op, ty) = match name {
            _ if let Some(op) = binary => (Op::Binary(op), ty),
            _ if let Some(cond) = Cond::from_name(name) => (Op::Compare(cond), Type::I32),
            _ if let Some(op) = Unary::from_name(name) => (Op::Unary(op), scalar.map_or(converted(op, ty), Scalar::ty)),
            "copy" => (Op::Copy, ty),
            "fma" => (Op::Fma, ty),
            "select" => (Op::Select, ty),
            "load" => (Op::Load(access), access.scalar.ty()),
            "store" => (Op::Store(access), Type::Void),
            "move" => (Op::MemCopy(bulk), Type::Void),
            "fill" => (Op::MemSet(bulk), Type::Void),
            _ => panic!("there is no operation `{name}`"),
        };
        let value = self.b.inst(op, ty, &args);
        self.b.function[value].flags =
            Flags { no_signed_wrap: parts.contains(&"nsw"), contract: parts.contains(&"contract") };
        Operand::Value(value)
    }
}

fn converted(op: Unary, from: Type) -> Type {
    match (op, from) {
        (Unary::SExt | Unary::ZExt, _) | (Unary::Bitcast, Type::F64) => Type::I64,
        (Unary::Trunc, _) | (Unary::Bitcast, Type::F32) => Type::I32,
        (Unary::FConvert, Type::F64) | (Unary::Bitcast, Type::I32) => Type::F32,
        (Unary::FConvert | Unary::Bitcast, _) => Type::F64,
        _ => from,
    }
}
