//! Random programs, full of the loops, flags and overlapping accesses that the passes look for, do the same before and
//! after each pipeline, and after passes in any order.

use crate::machine::Machine;
use crate::{FULL, cases, run};
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use tickrv_ir::{Binary::*, Cond::*, *};

const ARRAYS: [SymbolId; 2] = [SymbolId(0), SymbolId(1)];
const OUTSIDE: SymbolId = SymbolId(2);
const HELPER: SymbolId = SymbolId(3);
const MAIN: SymbolId = SymbolId(4);
/// Pointers start this far into their arrays, so that small negative indices are valid.
const MIDDLE: i32 = 192;

/// Both functions take two pointers, one that may be null, and a number below 8.
fn signature() -> Signature {
    Signature::scalars(&[Scalar::I32; 4], Some(Scalar::I32))
}

struct Writer<'a> {
    b: Builder,
    rng: &'a mut ChaCha8Rng,
    id: SymbolId,
    variables: Vec<Value>,
    array: Value,
    /// The counters of the loops around, which stay between -4 and 20.
    counters: Vec<Value>,
    /// Where `break` and `continue` may go.
    targets: Vec<Block>,
}

impl Writer<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(self.rng).unwrap()
    }

    fn number(&mut self, range: std::ops::Range<i32>) -> Value {
        self.b.i32(self.rng.random_range(range))
    }

    fn slot(&mut self, size: u32) -> Value {
        let slot = self.b.new_slot(size, 4);
        self.b.slot_address(slot, 0)
    }

    fn get(&mut self, variable: Value) -> Value {
        self.b.load(Access::new(Scalar::I32), variable)
    }

    fn set(&mut self, variable: Value, value: Value) {
        self.b.store(Access::new(Scalar::I32), variable, value);
    }

    fn variable(&mut self) -> Value {
        *self.variables.choose(self.rng).unwrap()
    }

    /// Between -4 and 20.
    fn small(&mut self) -> Value {
        match (self.rng.random_range(0..6), self.counters.choose(self.rng)) {
            (0, _) => self.b.function.params()[3],
            (2.., Some(&counter)) => self.get(counter),
            _ => self.number(0..3),
        }
    }

    fn place(&mut self) -> (Access, Value) {
        let scalar = self.pick(&[Scalar::I32, Scalar::I32, Scalar::I32, Scalar::I16, Scalar::U8]);
        let base = match self.rng.random_range(0..5) {
            at @ 0..2 => self.b.function.params()[at],
            at @ 2..4 => self.b.address(ARRAYS[at - 2], MIDDLE),
            _ => self.array,
        };
        let (mut index, other) = (self.small(), self.small());
        let op = self.pick(&[Add, Sub, Mul, Or, Or, Or]);
        if op == Mul {
            let factor = self.b.binary_imm(And, other, 3);
            index = self.b.binary(Mul, index, factor);
        } else if op != Or {
            index = self.b.binary(op, index, other);
        }
        let offset = self.b.binary_imm(Mul, index, scalar.bytes().into());
        (Access::new(scalar), self.b.binary(Add, base, offset))
    }

    fn expression(&mut self, depth: u32) -> Value {
        match self.rng.random_range(if depth == 0 { 0..5 } else { 0..10 }) {
            0 => self.number(-2..5),
            1 => self.small(),
            2 | 3 => {
                let variable = self.variable();
                self.get(variable)
            }
            4 => {
                let (access, address) = self.place();
                self.b.load(access, address)
            }
            5 => {
                let (scalar, x) =
                    (self.pick(&[Scalar::I8, Scalar::I16, Scalar::U8, Scalar::U16]), self.expression(depth - 1));
                self.b.narrow(scalar, x)
            }
            6 => self.condition(),
            _ => {
                let op = self.pick(&[Add, Add, Sub, Mul, And, Or, Xor, Shl, LShr, AShr]);
                let (a, b) = (self.expression(depth - 1), self.expression(depth - 1));
                self.b.binary(op, a, b)
            }
        }
    }

    fn condition(&mut self) -> Value {
        let cond = self.pick(&[Eq, Eq, Ne, Ne, SLt, SLe, SGt, SGe, ULt, ULe, UGt, UGe]);
        let a = if self.rng.random() { self.get(self.variables[0]) } else { self.expression(0) };
        let b = if self.rng.random_ratio(1, 4) { self.expression(0) } else { self.number(-1..4) };
        self.b.compare(cond, a, b)
    }

    fn statements(&mut self, depth: u32) {
        (0..self.rng.random_range(1..4)).for_each(|_| self.statement(depth));
    }

    fn guarded(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let (then, end) = (self.b.new_block(), self.b.new_block());
        self.b.branch(condition, then, end);
        self.b.switch_to(then);
        body(self);
        self.b.continue_in(end);
    }

    fn statement(&mut self, depth: u32) {
        let variable = self.variable();
        match self.rng.random_range(if depth == 0 { 0..13 } else { 0..24 }) {
            0 | 1 => {
                let value = self.expression(2);
                self.set(variable, value);
            }
            2 | 3 => {
                let value = self.number(0..4);
                self.set(variable, value);
            }
            4 => {
                let (old, step) = (self.get(variable), self.number(-1..3));
                let new = self.b.binary(Add, old, step);
                self.set(variable, new);
            }
            5..10 => {
                let ((access, address), mut value) = (self.place(), self.expression(1));
                if self.rng.random() {
                    let old = self.b.load(access, address);
                    value = self.b.binary(Add, old, value);
                }
                self.b.store(Access { volatile: self.rng.random_ratio(1, 20), ..access }, address, value);
            }
            10 if self.rng.random() => {
                let pointer = self.b.function.params()[2];
                self.guarded(pointer, |it| {
                    let value = it.get(pointer);
                    it.set(variable, value);
                });
            }
            10 | 11 if self.rng.random() => {
                let (callee, signature, arguments) = if self.id == MAIN && self.rng.random() {
                    let params = self.b.function.params();
                    (HELPER, signature(), vec![params[1], self.array, params[2], params[3]])
                } else {
                    (
                        OUTSIDE,
                        Signature::scalars(&[Scalar::I32; 2], Some(Scalar::I32)),
                        vec![self.place().1, self.expression(1)],
                    )
                };
                let callee = self.b.address(callee, 0);
                let result = self.b.call(Call { signature, ..Call::default() }, callee, &arguments);
                self.set(variable, result);
            }
            10..13 => {
                if let Some(&target) = self.targets.choose(self.rng) {
                    let condition = self.condition();
                    self.guarded(condition, |it| it.b.jump(target, &[]));
                }
            }
            13..17 => {
                let [then, otherwise, end] = [(); 3].map(|()| self.b.new_block());
                for _ in 0..self.rng.random_range(0..2) {
                    let (condition, next, early) =
                        (self.condition(), self.b.new_block(), self.pick(&[then, otherwise]));
                    self.b.branch(condition, next, early);
                    self.b.switch_to(next);
                }
                let condition = self.condition();
                self.b.branch(condition, then, otherwise);
                for arm in [then, otherwise] {
                    self.b.switch_to(arm);
                    (0..self.rng.random_range(0..3)).for_each(|_| self.statement(depth - 1));
                    self.b.jump(end, &[]);
                }
                self.b.switch_to(end);
            }
            17 | 18 => {
                let (value, end) = (self.get(variable), self.b.new_block());
                let cases: Vec<(u64, Block)> =
                    (0..self.rng.random_range(2..7)).map(|it| (it, self.b.new_block())).collect();
                self.b.switch(value, &cases, end);
                for (_, block) in cases {
                    self.b.continue_in(block);
                    self.statement(0);
                    if self.rng.random_ratio(3, 4) {
                        let state = self.number(0..5);
                        self.set(variable, state);
                        self.b.jump(end, &[]);
                    }
                }
                self.b.continue_in(end);
            }
            _ => self.counted_loop(depth),
        }
    }

    fn counted_loop(&mut self, depth: u32) {
        let (counter, step) = (self.slot(4), self.pick(&[1, 1, 1, 1, -1, -1, 2, -2, 3]));
        let low = self.number(0..3);
        let high = if self.rng.random() { self.b.function.params()[3] } else { self.number(0..18) };
        let (first, bound) = if step > 0 { (low, high) } else { (high, low) };
        let is_exact = step == 1 && self.b.function.int(low) == Some(0);
        let cond = self.pick(&[SLt, SLt, SLe, if step > 0 { ULt } else { SLt }, if is_exact { Ne } else { SLe }]);
        let cond = if step > 0 { cond } else { cond.swapped() };
        let [head, body, next, end] = [(); 4].map(|()| self.b.new_block());
        self.set(counter, first);
        match self.rng.random_range(0..10) {
            0 | 1 if cond != Ne => self.b.jump(body, &[]),
            2 if cond != Ne => {
                let condition = self.condition();
                self.b.branch(condition, body, head);
            }
            _ => self.b.jump(head, &[]),
        }
        self.b.switch_to(head);
        let count = self.get(counter);
        let goes_on = self.b.compare(cond, count, bound);
        self.b.branch(goes_on, body, end);
        self.b.switch_to(body);
        self.counters.push(counter);
        self.targets.extend([next, end]);
        self.statements(depth - 1);
        self.targets.truncate(self.targets.len() - 2);
        self.b.continue_in(next);
        let (count, step) = (self.get(counter), self.b.i32(step));
        let count = self.b.binary_with(Add, Flags::NO_SIGNED_WRAP, count, step);
        self.set(counter, count);
        self.b.jump(head, &[]);
        self.b.switch_to(end);
        if self.rng.random_ratio(1, 4) {
            self.statement(0);
        }
        self.counters.pop();
    }

    /// Calls the function itself with a smaller number, and returns the result, or something made from it.
    fn recurse(&mut self) {
        let params = self.b.function.params().to_vec();
        self.guarded(params[3], |it| {
            let (other, less, callee) = (it.expression(1), it.b.binary_imm(Sub, params[3], 1), it.b.address(it.id, 0));
            let call = Call { signature: signature(), ..Call::default() };
            let result = it.b.call(call, callee, &[params[1], params[0], params[2], less]);
            let result =
                it.pick(&[None, Some(Add), Some(Mul), Some(Sub)]).map_or(result, |op| it.b.binary(op, other, result));
            it.b.ret(Some(result));
        });
    }
}

fn function(rng: &mut ChaCha8Rng, id: SymbolId) -> Function {
    let mut b = Builder::new(signature());
    let array = b.address(ARRAYS[0], MIDDLE);
    let mut it = Writer { b, rng, id, variables: Vec::new(), array, counters: Vec::new(), targets: Vec::new() };
    if it.rng.random_ratio(1, 3) {
        let slot = it.slot(512);
        (0..128).for_each(|word| {
            let zero = it.b.i32(0);
            it.b.store(Access { offset: 4 * word, ..Access::new(Scalar::I32) }, slot, zero);
        });
        it.array = it.b.binary_imm(Add, slot, MIDDLE.into());
    }
    for _ in 0..3 {
        let (variable, value) = (it.slot(4), it.small());
        it.set(variable, value);
        it.variables.push(variable);
    }
    let depth = it.rng.random_range(1..if id == MAIN { 4 } else { 2 });
    it.statements(depth);
    if id == HELPER && it.rng.random() {
        it.recurse();
    }
    let result = it.expression(2);
    it.b.ret(Some(result));
    it.b.finish()
}

fn program(rng: &mut ChaCha8Rng) -> Module {
    let mut module = Module::default();
    for name in ["a", "b"] {
        let definition = Definition::Data(Data::default());
        module.add(Symbol { definition, size: 512, align: 4, ..Symbol::new(name, Linkage::External) });
    }
    module.add(Symbol::new("outside", Linkage::External));
    for (id, name, linkage) in [(HELPER, "helper", Linkage::Internal), (MAIN, "main", Linkage::External)] {
        module.add(Symbol {
            definition: Definition::Function(Box::new(function(rng, id))),
            ..Symbol::new(name, linkage)
        });
    }
    module
}

fn behaviour(module: &Module) -> Vec<(u32, Vec<u32>, [Vec<u8>; 2])> {
    let [a, b] = ARRAYS.map(|array| Machine::address(array) + MIDDLE as u32);
    let observe = |arguments: [u32; 4]| {
        let mut machine = Machine::new(module);
        let result = machine.call(MAIN, &arguments);
        (result, machine.events.clone(), ARRAYS.map(|array| machine.contents(array).to_vec()))
    };
    [[a, b, 0, 7], [a, a, a + 4, 5], [b + 4, b, b, 0], [a + 8, a, 0, 1]].map(observe).into()
}

#[test]
fn optimised_programs_behave_alike() {
    const SHUFFLED: [&str; 14] = [
        "simplify",
        "inline",
        "thread",
        "branches",
        "rotate",
        "hoist",
        "scalars",
        "flatten",
        "strength",
        "unroll",
        "narrow",
        "sink",
        "dead-stores",
        "cleanup",
    ];
    for seed in 0..cases(1500) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let original = program(rng);
        let (bit_manipulation, conditional_zero) = (rng.random_ratio(1, 4), rng.random_ratio(1, 4));
        let target = Target { bit_manipulation, rotate: bit_manipulation, conditional_zero, ..FULL };
        let level = *[Level::O1, Level::O2, Level::O2, Level::O2, Level::O3, Level::Os].choose(rng).unwrap();
        let passes: Vec<&str> = if rng.random_ratio(2, 3) {
            Pass::list("optimise,legalise", level).unwrap().iter().map(|pass| pass.name).collect()
        } else {
            ["tidy"].into_iter().chain((0..10).map(|_| *SHUFFLED.choose(rng).unwrap())).collect()
        };
        let (expected, options) = (behaviour(&original), Options { level, target });
        let mut module = original.clone();
        run(&mut module, &passes.join(","), &options);
        if std::panic::catch_unwind(|| behaviour(&module)).is_ok_and(|found| found == expected) {
            continue;
        }
        let mut module = original;
        for pass in passes {
            let before = module.clone();
            run(&mut module, pass, &options);
            let is_alike = std::panic::catch_unwind(|| behaviour(&module)).is_ok_and(|found| found == expected);
            assert!(is_alike, "seed {seed}: `{pass}` changes the behaviour of\n{before}\ninto that of\n{module}");
        }
    }
}

/// Few random programs come to such a switch.
#[test]
fn a_switch_among_constants_gives_them_from_its_table() {
    let text = "function @choose(i32) -> i32 {
        b0(%0: i32):
            switch %0, b1(9), b1(2) [1], b1(-300) [2], b1(0) [3], b1(70) [5]
        b1(%1: i32):
            return %1
        }";
    let mut module = parse("choose.ir", text).unwrap();
    run(&mut module, "tables", &Options { level: Level::O2, target: FULL });
    assert!(module.to_string().contains("load i16"), "{module}");
    let results = [-1, 0, 1, 2, 3, 4, 5, 6].map(|n: i32| Machine::new(&module).call(SymbolId(0), &[n as u32]) as i32);
    assert_eq!(results, [9, 9, 2, -300, 0, 9, 70, 9]);
}
