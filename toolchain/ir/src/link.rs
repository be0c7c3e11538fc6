//! Joins modules into one, for optimisation across files.

use crate::debug::{Loc, TypeId, TypeInfo, UnitInfo, VariableInfo};
use crate::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tickrv_diagnostic::{Diagnostic, Result};

/// Resolves symbols as a linker would. Internal symbols whose names clash get new ones.
pub fn link(modules: Vec<Module>) -> Result<Module> {
    let mut linked = Module::default();
    let mut public: FxHashMap<String, SymbolId> = FxHashMap::default();
    let all = modules.iter().flat_map(|module| module.symbols.values());
    let mut taken: FxHashSet<String> =
        all.filter(|it| it.linkage != Linkage::Internal).map(|it| it.name.clone()).collect();
    for mut module in modules {
        let mut place = |symbol: &Symbol| {
            // A weak reference is the least that any mention of a name can be.
            let placeholder = |name: &str| Symbol::new(name, Linkage::Weak);
            if symbol.linkage != Linkage::Internal {
                return *public.entry(symbol.name.clone()).or_insert_with_key(|name| linked.add(placeholder(name)));
            }
            let mut name = symbol.name.clone();
            while !taken.insert(name.clone()) {
                name = format!("{name}.{}", linked.symbols.len());
            }
            linked.add(placeholder(&name))
        };
        let ids: PrimaryMap<SymbolId, SymbolId> = module.symbols.values().map(&mut place).collect();
        let types = linked.debug.as_ref().map_or(0, |unit| unit.types.len() as u32);
        let shift = Renumbering { files: linked.files.len() as u16, types };
        linked.files.append(&mut module.files);
        if linked.files.len() > u16::MAX.into() {
            return Err(Diagnostic::error(format!("cannot optimise more than {} source files together", u16::MAX)));
        }
        linked.asm.append(&mut module.asm);
        linked.reserved_registers.append(&mut module.reserved_registers);
        if let Some(unit) = module.debug {
            let joined =
                linked.debug.get_or_insert_with(|| UnitInfo { directory: unit.directory, ..UnitInfo::default() });
            joined.types.extend(unit.types.into_iter().map(|(_, info)| shift.type_info(info)));
        }
        for (id, mut symbol) in module.symbols {
            shift.symbol(&mut symbol, &ids);
            merge(&mut linked[ids[id]], symbol)?;
        }
    }
    Ok(linked)
}

/// Makes internal every definition but those that `is_needed` names, once it is known what else refers to the module.
pub fn internalise(module: &mut Module, is_needed: impl Fn(&str) -> bool) {
    for symbol in module.symbols.values_mut().filter(|it| it.is_final() && it.linkage == Linkage::External) {
        // A linker script may keep a section, and legalisation calls library routines by name.
        let is_routine =
            symbol.name.starts_with("__") || ["mem", "sqrt", "fm"].iter().any(|it| symbol.name.starts_with(it));
        if !is_needed(&symbol.name) && symbol.section.is_none() && !is_routine && !symbol.used {
            symbol.linkage = Linkage::Internal;
        }
    }
}

/// Leaves just which symbols a module defines and refers to, which is all that a linker asks of an object that will be
/// compiled again: each function only reads from the outside symbols that it named. Says whether it could, as `asm`
/// statements may define and name symbols of their own.
pub fn outline(module: &mut Module) -> bool {
    if module.functions().any(|(_, f)| f.insts().any(|inst| matches!(f[inst].op, Op::Asm(_)))) {
        return false;
    }
    module.debug = None;
    for id in module.symbols.keys() {
        let mut named = std::collections::BTreeSet::new();
        passes::symbols::references(&module[id], |symbol, _| _ = named.insert(symbol));
        named.retain(|&it| {
            matches!(module[it].definition, Definition::Extern) || module[it].linkage == Linkage::InlineOnly
        });
        let Some(f) = module[id].function_mut() else { continue };
        let mut b = Builder::new(Signature::default());
        for symbol in named {
            let address = b.address(symbol, 0);
            b.load(Access { volatile: true, ..Access::new(Scalar::U8) }, address);
        }
        b.function.labels = std::mem::take(&mut f.labels);
        *f = b.finish();
        module[id].used = true;
    }
    true
}

fn strength(symbol: &Symbol) -> u8 {
    match (&symbol.definition, symbol.linkage) {
        (Definition::Extern, Linkage::Weak) => 0,
        (Definition::Extern, _) => 1,
        (_, Linkage::InlineOnly) => 2,
        (_, Linkage::Weak) => 3,
        (_, Linkage::Common) => 4,
        _ => 5,
    }
}

fn merge(old: &mut Symbol, new: Symbol) -> Result<()> {
    let used = old.used || new.used;
    match (strength(old), strength(&new)) {
        (5, 5) => return Err(Diagnostic::error(format!("multiple definition of `{}`", old.name))),
        (4, 4) => (old.size, old.align) = (old.size.max(new.size), old.align.max(new.align)),
        (before, after) if after > before || before == 0 => {
            *old = Symbol { name: std::mem::take(&mut old.name), ..new }
        }
        _ => {}
    }
    old.used = used;
    Ok(())
}

/// How far a module's files and types move.
struct Renumbering {
    files: u16,
    types: u32,
}

impl Renumbering {
    fn loc(&self, loc: &mut Loc) {
        loc.file = loc.file.wrapping_add(self.files);
    }

    fn ty(&self, ty: &mut TypeId) {
        ty.0 = ty.0.wrapping_add(self.types);
    }

    fn variable(&self, variable: &mut VariableInfo) {
        self.ty(&mut variable.ty);
        self.loc(&mut variable.loc);
    }

    fn type_info(&self, mut info: TypeInfo) -> TypeInfo {
        match &mut info {
            TypeInfo::Pointer(ty) | TypeInfo::Const(ty) | TypeInfo::Volatile(ty) | TypeInfo::Typedef { ty, .. } => {
                ty.iter_mut().for_each(|ty| self.ty(ty));
            }
            TypeInfo::Array { element, .. } => self.ty(element),
            TypeInfo::Record { members, .. } => members.iter_mut().for_each(|member| self.ty(&mut member.ty)),
            TypeInfo::Function { result, params, .. } => result.iter_mut().chain(params).for_each(|ty| self.ty(ty)),
            TypeInfo::Base { .. } | TypeInfo::Enum { .. } => {}
        }
        info
    }

    fn symbol(&self, symbol: &mut Symbol, ids: &PrimaryMap<SymbolId, SymbolId>) {
        symbol.debug.iter_mut().for_each(|variable| self.variable(variable));
        match &mut symbol.definition {
            Definition::Function(f) => {
                edit::renumber(f, |id| ids[id]);
                self.loc(&mut f.loc);
                f.values.values_mut().for_each(|inst| self.loc(&mut inst.loc));
                f.blocks.values_mut().for_each(|block| self.loc(&mut block.terminator_loc));
                if let Some(debug) = &mut f.debug {
                    debug.result.iter_mut().for_each(|ty| self.ty(ty));
                    debug.locals.iter_mut().for_each(|local| self.variable(&mut local.variable));
                    debug.inlined.iter_mut().for_each(|inlined| self.loc(&mut inlined.call));
                }
            }
            Definition::Data(data) => {
                for relocation in &mut data.relocations {
                    (relocation.symbol, relocation.minus) =
                        (ids[relocation.symbol], relocation.minus.map(|id| ids[id]));
                }
            }
            Definition::Alias(target) => *target = ids[*target],
            Definition::Extern | Definition::Label => {}
        }
    }
}
