//! Lowers what the target has no instructions for. `pipeline.rs` gives the order.

pub mod arithmetic;
pub mod bits;
pub mod floats;
pub mod memory;
pub mod selects;
pub mod switches;
pub mod tables;
pub mod wide;

use crate::*;
use rustc_hash::FxHashMap;

/// Calls the support routines that GCC's ABI names, and declares them when first used.
pub struct Libcalls<'a> {
    pub module: &'a mut Module,
    pub options: &'a Options,
    symbols: FxHashMap<String, SymbolId>,
}

impl<'a> Libcalls<'a> {
    /// Runs `lower` on each function.
    pub fn lower(module: &'a mut Module, options: &'a Options, lower: fn(&mut Function, &mut Libcalls)) {
        let mut symbols = FxHashMap::default();
        edit::each_function(module, |f, module| {
            let mut libcalls = Libcalls { module, options, symbols: std::mem::take(&mut symbols) };
            lower(f, &mut libcalls);
            symbols = libcalls.symbols;
        });
    }

    /// A routine that only computes.
    pub fn call(&mut self, b: &mut Builder, name: &str, result: Type, args: &[Value]) -> Value {
        self.call_with(b, name, Effects::None, result, args)
    }

    pub fn call_with(&mut self, b: &mut Builder, name: &str, effects: Effects, result: Type, args: &[Value]) -> Value {
        let module = &mut *self.module;
        let declare = || module.find(name).unwrap_or_else(|| module.add(Symbol::new(name, Linkage::External)));
        let callee = b.address(*self.symbols.entry(name.into()).or_insert_with(declare), 0);
        let params: Vec<Scalar> = args.iter().map(|&arg| Scalar::of(b.ty(arg))).collect();
        let signature = Signature::scalars(&params, (result != Type::Void).then(|| Scalar::of(result)));
        b.call(Call { signature, effects, ..Call::default() }, callee, args)
    }
}

/// GCC's name for the machine mode of `ty`.
fn mode(ty: Type) -> &'static str {
    match ty {
        Type::I64 => "di",
        Type::F32 => "sf",
        Type::F64 => "df",
        Type::I32 | Type::Void => "si",
    }
}
