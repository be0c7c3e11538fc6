//! Symbolic execution. Code without loops becomes terms over its inputs: straight-line IR, in which paths are joined
//! by selects, and memory is a list of the bytes written. The IR's evaluator, or z3, then says whether two are equal.

use std::collections::HashMap;

use tickrv_ir::{Binary::*, Type::*, *};

/// Far from every number that the inputs hold, as the symbols are.
pub const STACK: u32 = 0x7a5c_3000;

pub fn address_of(name: &str) -> u32 {
    0x5b00_0000 + (name.bytes().fold(0u32, |hash, byte| (hash * 31 + u32::from(byte)) % 0xfff1) << 12)
}

#[derive(Clone, Copy)]
pub struct Write {
    /// The condition of the path that made it.
    guard: Value,
    pub address: Value,
    byte: Value,
    /// Whether it is data that was there before the code ran.
    pub is_initial: bool,
}

/// The parameters of `f` are the words of the input.
pub struct Terms {
    pub f: Function,
    shared: HashMap<(Op, Type, Flags, Values), Value>,
    pub writes: Vec<Write>,
    pub guard: Value,
}

impl Terms {
    pub fn new(words: usize) -> Self {
        let mut f = Function::new(Signature::scalars(&vec![Scalar::I32; words], None));
        Self { guard: f.i32(1), f, shared: HashMap::new(), writes: Vec::new() }
    }

    fn term(&mut self, inst: Inst) -> Value {
        if let (Op::Select, Some(bits)) = (&inst.op, self.f.bits(inst.args[0])) {
            return inst.args[if bits != 0 { 1 } else { 2 }];
        }
        if let Some(bits) = evaluate(&self.f, &inst, |arg| self.f.bits(arg)) {
            return self.f.constant(inst.ty, bits);
        }
        let key = (inst.op.clone(), inst.ty, inst.flags, inst.args.clone());
        *self.shared.entry(key).or_insert_with(|| self.f.values.push(inst))
    }

    pub fn op(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.term(Inst::new(op, ty, args))
    }

    pub fn number(&mut self, number: u32) -> Value {
        self.f.i32(number as i32)
    }

    pub fn unary(&mut self, op: Unary, ty: Type, x: Value) -> Value {
        self.op(Op::Unary(op), ty, &[x])
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.op(Op::Binary(op), self.f.ty(a), &[a, b])
    }

    pub fn binary_imm(&mut self, op: Binary, a: Value, number: u32) -> Value {
        let b = self.number(number);
        if number == 0 && (op == Add || op.is_shift()) { a } else { self.binary(op, a, b) }
    }

    pub fn compare(&mut self, cond: Cond, a: Value, b: Value) -> Value {
        self.op(Op::Compare(cond), I32, &[a, b])
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.op(Op::Select, self.f.ty(a), &[condition, a, b])
    }

    /// The same bits as a `ty`.
    pub fn cast(&mut self, x: Value, ty: Type) -> Value {
        match self.f.as_unary(x, Unary::Bitcast) {
            _ if self.f.ty(x) == ty => x,
            Some(inner) => inner,
            None => self.unary(Unary::Bitcast, ty, x),
        }
    }

    pub fn words(&mut self, values: &[Value]) -> Vec<Value> {
        let mut words = Vec::new();
        for &value in values {
            if self.f.ty(value).bytes() == 4 {
                words.push(self.cast(value, I32));
            } else {
                let whole = self.cast(value, I64);
                let high = self.binary_imm(LShr, whole, 32);
                words.extend([whole, high].map(|it| self.unary(Unary::Trunc, I32, it)));
            }
        }
        words
    }

    /// Takes a `ty` from the front of `words`.
    pub fn take(&mut self, words: &mut &[Value], ty: Type) -> Value {
        let whole = match *words.split_off(..ty.bytes() as usize / 4).unwrap() {
            [low, high] => {
                let [low, high] = [low, high].map(|it| self.unary(Unary::ZExt, I64, it));
                let high = self.binary_imm(Shl, high, 32);
                self.binary(Or, low, high)
            }
            ref one => one[0],
        };
        self.cast(whole, ty)
    }

    /// Joins what `path` gives for true and for false.
    pub fn fork(&mut self, condition: Value, mut path: impl FnMut(&mut Self, bool) -> Vec<Value>) -> Vec<Value> {
        if let Some(bits) = self.f.bits(condition) {
            return path(self, bits != 0);
        }
        let (outer, zero) = (self.guard, self.number(0));
        let [first, second] = [(true, Cond::Ne), (false, Cond::Eq)].map(|(side, cond)| {
            let holds = self.compare(cond, condition, zero);
            self.guard = self.select(outer, holds, zero);
            path(self, side)
        });
        self.guard = outer;
        first.into_iter().zip(second).map(|(a, b)| self.select(condition, a, b)).collect()
    }

    /// What was never written is a hash of its address.
    pub fn byte_at(&mut self, writes: &[Write], address: Value) -> Value {
        let (hash, zero) = (self.binary_imm(Mul, address, 0x9e37_79b1), self.number(0));
        writes.iter().fold(self.binary_imm(LShr, hash, 24), |byte, write| {
            let is_here = self.compare(Cond::Eq, write.address, address);
            let applies = self.select(is_here, write.guard, zero);
            self.select(applies, write.byte, byte)
        })
    }

    pub fn load(&mut self, scalar: Scalar, address: Value) -> Value {
        let mut words = vec![self.number(0); scalar.bytes().div_ceil(4) as usize];
        for at in 0..scalar.bytes() {
            let address = self.binary_imm(Add, address, at);
            let byte = self.byte_at(&self.writes.clone(), address);
            let moved = self.binary_imm(Shl, byte, 8 * at % 32);
            words[at as usize / 4] = self.binary(Or, words[at as usize / 4], moved);
        }
        match scalar {
            Scalar::I8 => self.unary(Unary::SExt8, I32, words[0]),
            Scalar::I16 => self.unary(Unary::SExt16, I32, words[0]),
            _ => self.take(&mut &words[..], scalar.ty()),
        }
    }

    pub fn store(&mut self, bytes: u32, address: Value, value: Value) {
        let words = self.words(&[value]);
        for at in 0..bytes {
            let moved = self.binary_imm(LShr, words[at as usize / 4], 8 * at % 32);
            let (address, byte) = (self.binary_imm(Add, address, at), self.binary_imm(And, moved, 0xff));
            self.writes.push(Write { guard: self.guard, address, byte, is_initial: false });
        }
    }

    fn bulk(&mut self, is_copy: bool, args: &[Value]) {
        for at in 0..self.f.bits(args[2]).expect("a fixed size") as u32 {
            let [to, from] = [args[0], args[1]].map(|it| self.binary_imm(Add, it, at));
            let byte = if is_copy { self.load(Scalar::U8, from) } else { args[1] };
            self.store(1, to, byte);
        }
    }

    /// What the support routine `name` gives for the `words` of its arguments, as GCC's manual defines it.
    pub fn routine(&mut self, name: &str, mut words: &[Value]) -> Vec<Value> {
        let modes = [("si", I32), ("di", I64), ("sf", F32), ("df", F64)];
        let (mut stem, mut types) = (name.trim_start_matches('_').trim_end_matches(['2', '3']), Vec::new());
        while let Some((rest, ty)) = modes.iter().find_map(|(mode, ty)| Some((stem.strip_suffix(mode)?, *ty))) {
            stem = rest;
            types.insert(0, ty);
        }
        if types.is_empty() {
            types.push(if stem.ends_with('f') { F32 } else { F64 });
            stem = stem.trim_end_matches('f');
        }
        let (from, to) = (types[0], types[types.len() - 1]);
        let order =
            [("eq", Cond::FEq, 0, 1), ("ne", Cond::FEq, 0, 1), ("lt", Cond::FLt, -1, 0), ("le", Cond::FLe, 0, 1)];
        let mut order = order.into_iter().chain([
            ("gt", Cond::FGt, 1, 0),
            ("ge", Cond::FGe, 0, -1),
            ("unord", Cond::FUnordered, 1, 0),
        ]);
        let (op, count) = match stem {
            "memcpy" | "memset" => {
                self.bulk(stem == "memcpy", words);
                return Vec::new();
            }
            _ if let Some((_, cond, if_so, if_not)) = order.find(|it| it.0 == stem) => {
                let [a, b] = [(); 2].map(|()| self.take(&mut words, from));
                let (holds, if_so, if_not) = (self.compare(cond, a, b), self.f.i32(if_so), self.f.i32(if_not));
                return vec![self.select(holds, if_so, if_not)];
            }
            "fma" => (Op::Fma, 3),
            "extend" | "trunc" => (Op::Unary(Unary::FConvert), 1),
            "float" => (Op::Unary(Unary::SToF), 1),
            "floatun" => (Op::Unary(Unary::UToF), 1),
            "fix" => (Op::Unary(Unary::FToS), 1),
            "fixuns" => (Op::Unary(Unary::FToU), 1),
            "clz" | "sqrt" => (Op::Unary(Unary::from_name(stem).unwrap()), 1),
            "add" | "sub" | "mul" | "div" if from.is_float() => {
                (Op::Binary(Binary::from_name(&format!("f{stem}")).unwrap()), 2)
            }
            "div" => (Op::Binary(SDiv), 2),
            "mod" => (Op::Binary(SRem), 2),
            "umod" => (Op::Binary(URem), 2),
            _ => (Op::Binary(Binary::from_name(stem).expect(name)), 2),
        };
        let args: Vec<Value> = (0..count).map(|_| self.take(&mut words, from)).collect();
        let result = self.op(op, to, &args);
        self.words(&[result])
    }

    pub fn initialise(&mut self, address: u32, bytes: u32, value: u32) {
        let (address, value) = (self.number(address), self.number(value));
        self.store(bytes, address, value);
        self.writes.iter_mut().rev().take(bytes as usize).for_each(|write| write.is_initial = true);
    }

    /// Starts memory afresh, with the read-only data that `f` names.
    pub fn reset(&mut self, module: &Module, f: &Function) {
        self.writes.clear();
        for inst in f.values.values() {
            let Op::Addr(id, _) = inst.op else { continue };
            let (Definition::Data(data), start) = (&module[id].definition, address_of(&module[id].name)) else {
                continue;
            };
            let bytes = (0..module[id].size).map(|at| (at, 1, data.bytes.get(at as usize).map_or(0, |&it| it.into())));
            let addresses = data
                .relocations
                .iter()
                .map(|it| (it.offset, 4, address_of(&module[it.symbol].name) + it.addend as u32));
            for (at, size, value) in bytes.chain(addresses).filter(|_| module[id].read_only) {
                self.initialise(start + at, size, value);
            }
        }
    }

    /// The words that `f` returns.
    pub fn run(&mut self, module: &Module, f: &Function) -> Vec<Value> {
        self.reset(module, f);
        let constant = |inst: &Inst| match inst.op {
            Op::Const(bits) => vec![self.f.constant(inst.ty, bits)],
            Op::Addr(id, offset) => vec![self.number(address_of(&module[id].name).wrapping_add_signed(offset))],
            Op::SlotAddr(_, offset) => vec![self.number((STACK - 64).wrapping_add_signed(offset))],
            _ => Vec::new(),
        };
        let mut values = f.values.values().map(constant).collect();
        let mut inputs = &self.f.params().to_vec()[..];
        let args = f.params().iter().map(|&param| self.take(&mut inputs, f.ty(param))).collect();
        self.block((module, f), &mut values, Function::ENTRY, args)
    }

    /// An instruction with several results has a term for each.
    fn block(
        &mut self,
        code: (&Module, &Function),
        values: &mut Vec<Vec<Value>>,
        block: Block,
        args: Vec<Value>,
    ) -> Vec<Value> {
        let (module, f) = code;
        f[block].params.iter().zip(args).for_each(|(param, arg)| values[param.index()] = vec![arg]);
        let read =
            |values: &[Vec<Value>], args: &[Value]| args.iter().map(|arg| values[arg.index()][0]).collect::<Vec<_>>();
        for &inst in &f[block].insts {
            let (args, ty) = (read(values, &f[inst].args), f.ty(inst));
            values[inst.index()] = match f[inst].op {
                Op::Load(access) => {
                    let address = self.binary_imm(Add, args[0], access.offset as u32);
                    vec![self.load(access.scalar, address)]
                }
                Op::Store(access) => {
                    let address = self.binary_imm(Add, args[0], access.offset as u32);
                    self.store(access.scalar.bytes(), address, args[1]);
                    Vec::new()
                }
                Op::MemCopy(_) => self.routine("memcpy", &args),
                Op::MemSet(_) => self.routine("memset", &args),
                Op::Call(_) => {
                    let words = self.words(&args[1..]);
                    let words = self.routine(&module[f.callee(inst).unwrap()].name, &words);
                    if ty == Void { words } else { vec![self.take(&mut &words[..], ty)] }
                }
                Op::Result(index) => vec![values[f[inst].args[0].index()][index as usize]],
                Op::Copy => args,
                _ => vec![self.term(Inst { args: args.into(), ..f[inst].clone() })],
            };
        }
        let operands = read(values, f[block].terminator.operands());
        let mut follow = |this: &mut Self, edge: &Edge| {
            let args = read(values, &edge.args);
            this.block(code, values, edge.block, args)
        };
        match &f[block].terminator {
            Terminator::Jump(edge) => follow(self, edge),
            Terminator::Branch { edges, .. } => {
                self.fork(operands[0], |this, holds| follow(this, &edges[usize::from(!holds)]))
            }
            Terminator::Switch { cases, edges, .. } => {
                let numbers: Vec<u64> = cases.iter().map(|case| case.0).collect();
                self.switch(operands[0], &numbers, &mut |this, case| {
                    follow(this, &edges[case.map_or(0, |at| cases[at].1 as usize)])
                })
            }
            _ => self.words(&operands),
        }
    }

    /// Joins what `path` gives for the index of each of the `cases` that `value` may equal, and for none.
    pub fn switch(
        &mut self,
        value: Value,
        cases: &[u64],
        path: &mut dyn FnMut(&mut Self, Option<usize>) -> Vec<Value>,
    ) -> Vec<Value> {
        let Some((&last, rest)) = cases.split_last() else { return path(self, None) };
        let last = self.f.constant(self.f.ty(value), last);
        let matches = self.compare(Cond::Eq, value, last);
        self.fork(
            matches,
            |this, holds| if holds { path(this, Some(rest.len())) } else { this.switch(value, rest, path) },
        )
    }

    /// The terms that `roots` depend on, each after its arguments.
    pub fn needed(&self, roots: impl Iterator<Item = Value>) -> Vec<Value> {
        let mut is_needed = vec![false; self.f.values.len()];
        roots.for_each(|root| is_needed[root.index()] = true);
        for value in self.f.values.keys().rev() {
            if is_needed[value.index()] {
                self.f[value].args.iter().for_each(|arg| is_needed[arg.index()] = true);
            }
        }
        self.f.values.keys().filter(|value| is_needed[value.index()]).collect()
    }

    /// The bits of the `needed` terms. `None` is unspecified, as after a division by zero or a forbidden overflow.
    pub fn evaluate(&self, needed: &[Value], inputs: &[u32], bits: &mut [Option<u64>]) {
        for &value in needed {
            let inst = &self.f[value];
            let signed = |at: usize| Some(i128::from((bits[inst.args[at].index()]? << (64 - inst.ty.bits())) as i64));
            let overflows = || {
                let exact = if inst.op == Op::Binary(Sub) { signed(0)? - signed(1)? } else { signed(0)? + signed(1)? };
                Some(i64::try_from(exact).is_err())
            };
            bits[value.index()] = match inst.op {
                Op::Param => Some(inputs[value.index()].into()),
                Op::Const(bits) => Some(bits),
                _ if inst.flags.no_signed_wrap && overflows() == Some(true) => None,
                _ => evaluate(&self.f, inst, |arg| bits[arg.index()]),
            };
        }
    }
}
