//! A function's frame: its parameters, variables and labels.

use rustc_hash::FxHashMap;
use tickrv_ir::debug::{self, FunctionInfo};
use tickrv_ir::{self as ir, Access, Builder, Inlining, Scalar, Signature, Slot, Terminator, Value};

use super::ModuleLowering;
use super::place::Place;
use crate::limits;
use crate::source::Span;
use crate::tree::{Body, Global, LabelId, LocalId, Unit};
use crate::types::{Qualifiers, Type, Types};

#[derive(Clone, Copy)]
pub enum Storage {
    Slot(Slot),
    /// A parameter that arrives in memory.
    At(Value),
    /// A variable-length array: the slots that hold its address, and the stack's state before it.
    Dynamic {
        address: Slot,
        mark: Slot,
    },
}

pub struct Lowering<'m, 'u> {
    pub module: &'m mut ModuleLowering<'u>,
    pub unit: &'u Unit,
    pub types: &'u Types,
    pub builder: Builder,
    pub body: &'m Body,
    pub result: Type,
    /// Where a result in memory goes.
    pub result_address: Option<Value>,
    storage: FxHashMap<LocalId, Storage>,
    blocks: FxHashMap<LabelId, ir::Block>,
    pub debug: Option<FunctionInfo>,
    /// Under `optimize("O0")`, which is how every variable, and every loop over one, is kept.
    pub is_all_volatile: bool,
}

pub fn lower<'u>(module: &mut ModuleLowering<'u>, global: &'u Global, body: &Body) -> ir::Function {
    let (unit, types) = (module.unit, &module.unit.types);
    let function = types.function(global.ty).expect("only functions have bodies");
    let signature = Signature {
        params: body.parameters.iter().map(|&(_, passed_type)| types.abi_type(passed_type)).collect(),
        result: types.abi_result(function.result),
        variadic: function.is_variadic.then_some(body.parameters.len() as u32),
    };
    let returns_aggregate = signature.returns_aggregate();
    let mut builder = Builder::new(signature);
    builder.function.loc = module.loc(global.span, 0);
    let attributes = &global.attributes;
    let is_all_volatile = attributes.is_unoptimised == Some(true);
    let inlining = if global.is_inline { Inlining::Hint } else { Inlining::Default };
    builder.function.attributes = ir::Attributes {
        inlining: attributes.inlining.unwrap_or(if is_all_volatile { Inlining::Never } else { inlining }),
        naked: attributes.is_naked,
        interrupt: attributes.interrupt,
        cold: attributes.is_cold,
        restrict: Vec::new(),
    };
    let debug = module.context.options.debug.then(|| module.function_info(global, function.result));
    let result_address = returns_aggregate.then(|| builder.function.params()[0]);
    let (storage, blocks) = Default::default();
    let mut lowering = Lowering {
        module,
        unit,
        types,
        builder,
        body,
        result: function.result,
        result_address,
        storage,
        blocks,
        debug,
        is_all_volatile,
    };
    lowering.locate(global.span);
    if !attributes.is_naked {
        lowering.receive_parameters();
    }
    for &label in &body.labels {
        let (symbol, block) = (lowering.module.label(label), lowering.block_of(label));
        lowering.builder.bind_label(symbol, block);
    }
    lowering.block_contents(&body.block);
    lowering.locate(body.end);
    if attributes.is_naked {
        lowering.builder.terminate(Terminator::Unreachable);
    } else {
        lowering.return_value(None);
    }
    let mut function = lowering.builder.finish();
    function.debug = lowering.debug.map(Box::new);
    function
}

/// The size of a function, as the limits count it. A block takes the memory of several instructions.
pub fn operations(function: &ir::Function) -> usize {
    function.values.len() + 6 * function.blocks.len()
}

impl Lowering<'_, '_> {
    fn receive_parameters(&mut self) {
        for (position, &(local, passed_type)) in
            (usize::from(self.result_address.is_some())..).zip(&self.body.parameters)
        {
            let (value, ty) = (self.builder.function.params()[position], self.unit.locals[local].ty);
            if ty.qualifiers.contains(Qualifiers::RESTRICT) {
                self.builder.function.attributes.restrict.push(position as u32);
            }
            if self.types.scalar(ty).is_none()
                && self.debug.is_none()
                && self.types.align(ty) <= self.types.value_align(ty)
            {
                self.storage.insert(local, Storage::At(value));
            } else {
                let (place, value) = (self.local(local), self.convert(value, passed_type, ty));
                self.store_plain(&place, value);
            }
            self.describe_local(local, true);
        }
    }

    /// Reports it, if the code so far is more than the limits allow.
    pub fn is_over_limit(&self, span: Span) -> bool {
        let own = operations(&self.builder.function);
        let (whole, limit) = match () {
            () if own > limits::FUNCTION_OPERATIONS => ("function", limits::FUNCTION_OPERATIONS),
            () if own + self.module.operations > limits::OPERATIONS => ("file", limits::OPERATIONS),
            () => return false,
        };
        self.module.context.too_many_operations(span, whole, limit);
        true
    }

    /// Under `-g`, places what follows at `span`.
    pub fn locate(&mut self, span: Span) {
        if self.debug.is_some() {
            self.locate_always(span);
        }
    }

    /// For what the back end may have to complain of.
    pub fn locate_always(&mut self, span: Span) {
        self.builder.loc = self.module.loc(span, self.builder.loc.scope);
    }

    pub fn describe_local(&mut self, id: LocalId, is_parameter: bool) {
        let local = &self.unit.locals[id];
        let (Some(name), true) = (local.name, self.debug.is_some()) else { return };
        let storage = match self.storage(id) {
            Storage::Slot(slot) => debug::Storage::Slot(slot),
            Storage::Dynamic { address, .. } => debug::Storage::Indirect(address),
            Storage::At(_) => debug::Storage::OptimisedOut,
        };
        let variable = self.module.variable_info(name, local.ty, local.span, self.builder.loc.scope);
        self.debug
            .iter_mut()
            .for_each(|info| info.locals.push(debug::Local { variable: variable.clone(), storage, is_parameter }));
    }

    /// Made on first use, as a jump may pass over the declaration.
    pub fn storage(&mut self, id: LocalId) -> Storage {
        let local = &self.unit.locals[id];
        *self.storage.entry(id).or_insert_with(|| match self.types.size(local.ty) {
            Some(size) => {
                Storage::Slot(self.builder.new_slot(size, local.align.max(self.module.preferred_align(local.ty))))
            }
            None => Storage::Dynamic { address: self.builder.new_slot(4, 4), mark: self.builder.new_slot(4, 4) },
        })
    }

    pub fn local(&mut self, id: LocalId) -> Place {
        let (ty, mut align) = (self.unit.locals[id].ty, self.unit.locals[id].align);
        let address = match self.storage(id) {
            Storage::Slot(slot) => {
                align = self.builder.function[slot].align;
                self.builder.slot_address(slot, 0)
            }
            Storage::At(address) => address,
            Storage::Dynamic { address, .. } => self.load_slot(address),
        };
        Place::new(address, ty, align)
    }

    pub fn load_slot(&mut self, slot: Slot) -> Value {
        let address = self.builder.slot_address(slot, 0);
        self.builder.load(Access::new(Scalar::I32), address)
    }

    pub fn store_slot(&mut self, slot: Slot, value: Value) {
        let address = self.builder.slot_address(slot, 0);
        self.builder.store(Access::new(Scalar::I32), address, value);
    }

    pub fn temporary(&mut self, ty: Type) -> Place {
        let align = self.types.value_align(ty);
        let slot = self.builder.new_slot(self.types.bytes(ty), align);
        Place::new(self.builder.slot_address(slot, 0), ty.unqualified(), align)
    }

    pub fn block_of(&mut self, label: LabelId) -> ir::Block {
        *self.blocks.entry(label).or_insert_with(|| self.builder.new_block())
    }

    /// Falls into a label's block, if anything jumps there.
    pub fn continue_if_used(&mut self, label: LabelId) {
        if let Some(&block) = self.blocks.get(&label) {
            self.builder.continue_in(block);
        }
    }

    /// A result in memory has been stored already. With no value, a scalar result is zero, as `main` needs.
    pub fn return_value(&mut self, value: Option<Value>) {
        let value =
            self.types.scalar(self.result).map(|scalar| value.unwrap_or_else(|| self.builder.constant(scalar.ty(), 0)));
        self.builder.ret(value);
    }
}
