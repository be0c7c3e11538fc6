//! Passes over the whole module that ask who refers to what.

use crate::analysis::Cfg;
use crate::analysis::alias::{Aliases, Origin};
use crate::*;
use rustc_hash::FxHashSet;

/// Visits the symbols that a definition refers to, and says whether each reference is a direct call.
pub fn references(symbol: &Symbol, mut visit: impl FnMut(SymbolId, bool)) {
    match &symbol.definition {
        Definition::Function(f) => {
            let mut value = |value: Value, is_callee: bool| {
                if let Op::Addr(id, offset) = f[value].op {
                    visit(id, is_callee && offset == 0);
                }
            };
            for block in f.blocks.values() {
                for &inst in &block.insts {
                    let is_call = matches!(f[inst].op, Op::Call(_));
                    f[inst].args.iter().enumerate().for_each(|(index, &arg)| value(arg, is_call && index == 0));
                }
                block.terminator.for_each_use(|arg| value(arg, false));
            }
            f.labels.iter().for_each(|&label| visit(label, false));
        }
        Definition::Data(data) => {
            data.relocations
                .iter()
                .flat_map(|it| it.minus.into_iter().chain([it.symbol]))
                .for_each(|id| visit(id, false));
        }
        Definition::Alias(target) => visit(*target, false),
        Definition::Extern | Definition::Label => {}
    }
}

/// Which symbols are within reach of code that this module does not show: other files, start-up code and assembly.
pub fn exposed(module: &Module) -> PrimaryMap<SymbolId, bool> {
    let mut texts: Vec<&str> = module.asm.iter().map(String::as_str).collect();
    for (_, f) in module.functions() {
        texts.extend(
            f.insts().filter_map(|inst| if let Op::Asm(asm) = &f[inst].op { Some(&asm.template[..]) } else { None }),
        );
    }
    let is_separator = |letter: char| !letter.is_alphanumeric() && !matches!(letter, '_' | '.' | '$');
    let named: FxHashSet<&str> = texts.iter().flat_map(|text| text.split(is_separator)).collect();
    let is_exposed = |it: &Symbol| match it.linkage {
        Linkage::InlineOnly => false,
        Linkage::Internal => it.used || it.constructor.or(it.destructor).is_some() || named.contains(&it.name[..]),
        _ => true,
    };
    module.symbols.values().map(is_exposed).collect()
}

/// Drops the internal definitions that nothing refers to. Without optimisation, variables stay for the debugger.
pub fn remove_unused(module: &mut Module, options: &Options) {
    let mut live = exposed(module);
    let mut owners = filled(module.symbols.len(), None);
    for (id, symbol) in module.symbols.iter() {
        let is_variable = matches!(symbol.definition, Definition::Data(_)) && !symbol.read_only;
        live[id] |=
            options.level == Level::O0 && (is_variable || symbol.debug.is_some() && symbol.function().is_none());
        symbol.function().iter().flat_map(|f| &f.labels).for_each(|&label| owners[label] = Some(id));
    }
    let mut work: Vec<SymbolId> = live.keys().filter(|&id| live[id]).collect();
    while let Some(id) = work.pop() {
        let mut reach = |id: SymbolId| work.extend((!std::mem::replace(&mut live[id], true)).then_some(id));
        references(&module[id], |id, _| reach(id));
        owners[id].into_iter().for_each(&mut reach);
        if options.level == Level::O0 {
            for local in module[id].function().iter().flat_map(|f| &f.debug).flat_map(|debug| &debug.locals) {
                if let debug::Storage::Static(id) = local.storage {
                    reach(id);
                }
            }
        }
    }
    for id in live.keys() {
        if !live[id] {
            (module[id].definition, module[id].debug) = (Definition::Extern, None);
        }
        for local in
            module[id].function_mut().into_iter().flat_map(|f| &mut f.debug).flat_map(|debug| &mut debug.locals)
        {
            if matches!(local.storage, debug::Storage::Static(id) if !live[id]) {
                local.storage = debug::Storage::OptimisedOut;
            }
        }
    }
}

/// What was not inlined calls the definition in some other file.
pub fn drop_inline_only(module: &mut Module) {
    for symbol in module.symbols.values_mut().filter(|symbol| symbol.linkage == Linkage::InlineOnly) {
        (symbol.linkage, symbol.definition, symbol.debug) = (Linkage::External, Definition::Extern, None);
    }
}

/// Marks as read-only the internal variables that are never written, and whose addresses go nowhere.
pub fn find_constants(module: &mut Module) {
    let mut may_change = exposed(module);
    for symbol in module.symbols.values() {
        let Some(f) = symbol.function() else {
            references(symbol, |id, _| may_change[id] = true);
            continue;
        };
        let aliases = Aliases::new(f, &Cfg::new(f), module);
        references(symbol, |id, _| may_change[id] |= aliases.has_escaped(Origin::Symbol(id)));
        for inst in f.insts().filter(|&inst| f.effects(module, inst) == Effects::Any) {
            let addresses = match f[inst].op {
                Op::MemCopy(bulk) if bulk.volatile => 2,
                Op::Load(_) | Op::Store(_) | Op::MemCopy(_) | Op::MemSet(_) => 1,
                _ => 0,
            };
            for &address in &f[inst].args[..addresses] {
                if let Origin::Symbol(id) = aliases.origin(f, address) {
                    may_change[id] = true;
                }
            }
        }
    }
    for id in module.symbols.keys().filter(|&id| !may_change[id]) {
        let symbol = &mut module[id];
        // A large object of zeros would move from memory that start-up code clears into the image.
        let is_compact = matches!(&symbol.definition, Definition::Data(data) if symbol.size <= 8 || data.bytes.iter().any(|&byte| byte != 0) || !data.relocations.is_empty());
        symbol.read_only |= is_compact && symbol.section.is_none() && !symbol.thread_local;
    }
}

/// What a call of `f` may do. A function that might never return counts as having effects.
pub fn effects_of(f: &Function, module: &Module) -> Effects {
    let cfg = Cfg::new(f);
    let may_not_return = |&block: &Block| cfg.closes_cycle(block) || f[block].terminator == Terminator::Trap;
    if f.attributes.naked || cfg.order.iter().any(may_not_return) {
        return Effects::Any;
    }
    let effects = |inst: Value| match f[inst].op {
        Op::Load(access) | Op::Store(access)
            if !access.volatile && matches!(f[f[inst].args[0]].op, Op::SlotAddr(..)) =>
        {
            Effects::None
        }
        Op::FrameAddress | Op::ReturnAddress => Effects::Any,
        _ => f.effects(module, inst),
    };
    f.insts().map(effects).max().unwrap_or(Effects::None)
}

/// Gives an internal function the constants that all of its calls pass.
pub fn propagate_arguments(module: &mut Module) {
    let mut is_open = exposed(module);
    module.symbols.values().for_each(|symbol| references(symbol, |id, is_call| is_open[id] |= !is_call));
    type Constant = Option<(Op, Type)>;
    let mut agreed: PrimaryMap<SymbolId, Option<Vec<Constant>>> = filled(module.symbols.len(), None);
    for (_, f) in module.functions() {
        for inst in f.insts() {
            let Op::Call(call) = &f[inst].op else { continue };
            let Some(id) = f.callee(inst).filter(|&id| !is_open[id]) else { continue };
            is_open[id] |= module[id].function().is_none_or(|callee| callee.signature != call.signature);
            let skipped = 1 + usize::from(call.signature.returns_aggregate());
            let constant = |(&arg, param): (&Value, &AbiType)| {
                let is_shared = matches!((&f[arg].op, param), (Op::Const(_) | Op::Addr(..), AbiType::Scalar(_)));
                is_shared.then(|| (f[arg].op.clone(), f.ty(arg)))
            };
            let here: Vec<Constant> =
                f[inst].args[skipped..].iter().zip(&call.signature.params).map(constant).collect();
            let before = agreed[id].get_or_insert_with(|| here.clone());
            before.iter_mut().zip(here).filter(|(before, here)| *before != here).for_each(|(before, _)| *before = None);
        }
    }
    let mut spare_addresses: PrimaryMap<SymbolId, Vec<usize>> = filled(module.symbols.len(), Vec::new());
    for id in
        module.symbols.keys().filter(|&id| !is_open[id] && module[id].linkage == Linkage::Internal).collect::<Vec<_>>()
    {
        let (Some(f), Some(constants)) = (module[id].function_mut(), agreed[id].take()) else { continue };
        let mut replacements = edit::Replacements::default();
        // Assembly may read an argument straight from its register.
        let may_peek = f.is_unoptimisable() || f.insts().any(|inst| matches!(f[inst].op, Op::Asm(_)));
        let params = f.params().to_vec().into_iter().enumerate().skip(f.signature.returns_aggregate().into());
        for ((index, param), (op, ty)) in params.zip(constants).filter_map(|(param, it)| Some((param, it?))) {
            if f.ty(param) == ty {
                spare_addresses[id].extend((matches!(op, Op::Addr(..)) && !may_peek).then_some(1 + index));
                replacements.insert(param, f.intern(op, ty));
            }
        }
        replacements.apply(f);
    }
    // An address that is no longer passed no longer escapes.
    for f in module.symbols.values_mut().filter_map(Symbol::function_mut) {
        let calls = f.insts().filter(|&inst| matches!(f[inst].op, Op::Call(_)));
        for (call, callee) in calls.filter_map(|inst| Some((inst, f.callee(inst)?))).collect::<Vec<_>>() {
            for &index in &spare_addresses[callee] {
                f[call].args[index] = f.intern(Op::Const(0), Type::I32);
            }
        }
    }
}
